//! Edge flags, named as in GCC. They are derived on request, so they cannot go stale.

use cfgopt_ir::{Edge, EdgeKind, Function, Terminator};

use crate::Loops;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct EdgeFlags: u32 {
        /// The printed code takes the edge by running into the next block.
        const FALLTHRU = 1;
        const TRUE_VALUE = 1 << 1;
        const FALSE_VALUE = 1 << 2;
        /// It returns to a block that the depth-first search has not finished: a loop header.
        const DFS_BACK = 1 << 3;
        const LOOP_EXIT = 1 << 4;
        const CRITICAL = 1 << 5;
        /// A computed jump.
        const ABNORMAL = 1 << 6;
        /// An exception takes the edge.
        const EH = 1 << 7;
        /// A call unwinds along the edge.
        const ABNORMAL_CALL = 1 << 8;
        const PRESERVE = 1 << 9;
        /// `sccp` found that the edge can be taken.
        const EXECUTABLE = 1 << 10;
    }
}

impl EdgeFlags {
    pub fn of(func: &Function, loops: &Loops, edge: Edge) -> Self {
        let source = func.source(edge);
        let mut flags = match func.edge_kind(edge) {
            EdgeKind::True => Self::TRUE_VALUE,
            EdgeKind::False => Self::FALSE_VALUE,
            EdgeKind::Computed => Self::ABNORMAL,
            EdgeKind::Unwind => Self::EH | Self::ABNORMAL_CALL,
            EdgeKind::Leave if matches!(func.terminator(source), Terminator::Throw(_)) => Self::EH,
            _ => Self::empty(),
        };
        flags.set(Self::FALLTHRU, func.fallthrough(source) == Some(edge));
        flags.set(Self::DFS_BACK, loops.is_back_edge(func, edge));
        flags.set(Self::LOOP_EXIT, loops.is_exit(func, edge));
        flags.set(Self::CRITICAL, func.is_critical(edge));
        flags.set(Self::PRESERVE, func.is_preserved(edge));
        flags.set(Self::EXECUTABLE, func.is_executable(edge));
        flags
    }

    /// The flags in lower case, as tables and JSON spell them.
    pub fn names(self) -> impl Iterator<Item = String> {
        self.iter_names().map(|(name, _)| name.to_ascii_lowercase())
    }
}
