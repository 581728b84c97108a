//! Edge flags, named as in GCC. They are derived on request, so they cannot go stale.

use std::sync::Arc;

use cfgopt_ir::{Block, BranchWeights, Edge, EdgeKind, Function, Inst, Operand, Storage, Terminator};

use crate::{Counts, Loops, Postdominators};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct EdgeFlags: u32 {
        /// The printed code takes the edge by running into the next block.
        const FALLTHRU = 1;
        /// It would under some order of the blocks.
        const CAN_FALLTHRU = 1 << 1;
        const TRUE_VALUE = 1 << 2;
        const FALSE_VALUE = 1 << 3;
        /// It returns to a block that the depth-first search has not finished: a loop header.
        const DFS_BACK = 1 << 4;
        const LOOP_EXIT = 1 << 5;
        /// The innermost loop around both its ends has several entries.
        const IRREDUCIBLE_LOOP = 1 << 6;
        /// Our own: GCC tests for this, and has no flag.
        const CRITICAL = 1 << 7;
        /// No ordinary jump: a computed one, an exception or a sibling call.
        const ABNORMAL = 1 << 8;
        /// An exception takes the edge.
        const EH = 1 << 9;
        /// A call unwinds along the edge.
        const ABNORMAL_CALL = 1 << 10;
        /// It leaves the function straight after a call that could take over the frame.
        const SIBCALL = 1 << 11;
        /// It is never taken, and ties an endless loop to `EXIT`.
        const FAKE = 1 << 12;
        /// By a profile, one of its ends ran and the other never did.
        const CROSSING = 1 << 13;
        const PRESERVE = 1 << 14;
        /// `sccp` found that the edge can be taken.
        const EXECUTABLE = 1 << 15;
    }
}

impl EdgeFlags {
    /// The flags that keep an edge from being redirected like an ordinary jump.
    pub const COMPLEX: Self = Self::ABNORMAL.union(Self::ABNORMAL_CALL).union(Self::EH).union(Self::PRESERVE);

    /// The flags in lower case, as tables and JSON spell them, and then `complex` if it applies.
    pub fn names(self) -> impl Iterator<Item = String> {
        let complex = self.intersects(Self::COMPLEX).then_some("complex");
        self.iter_names().map(|(name, _)| name).chain(complex).map(str::to_ascii_lowercase)
    }
}

/// Its [names](EdgeFlags::names), separated by spaces.
impl std::fmt::Display for EdgeFlags {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.names().collect::<Vec<_>>().join(" "))
    }
}

/// A way out of a block.
#[derive(Clone, Copy, Debug)]
pub struct Successor {
    /// `None` for a fake edge, which is not part of the function.
    pub edge: Option<Edge>,
    pub target: Block,
    pub flags: EdgeFlags,
}

impl Successor {
    const FAKE: Self = Self { edge: None, target: Block::EXIT, flags: EdgeFlags::FAKE };
}

/// A function's edges with their flags.
pub struct FlaggedEdges<'a> {
    func: &'a Function,
    loops: Arc<Loops>,
    postdominators: Arc<Postdominators>,
    pub counts: Counts,
    /// Whether a callee might be handed the address of something in the frame.
    frame_must_stay: bool,
}

impl<'a> FlaggedEdges<'a> {
    /// Without a profile in `weights`, no edge is `crossing`.
    pub fn new(func: &'a Function, weights: &BranchWeights) -> Self {
        Self {
            func,
            loops: func.analysis(),
            postdominators: func.analysis(),
            counts: Counts::new(func, weights),
            frame_must_stay: func.is_fragment()
                || func.vars().any(|var| func[var].storage == Storage::Addressed),
        }
    }

    /// The block's edges, and then its fake edge if it has one.
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Successor> {
        let real =
            |&edge| Successor { edge: Some(edge), target: self.func.target(edge), flags: self.flags(edge) };
        let fake = self.postdominators.has_fake_edge(block).then_some(Successor::FAKE);
        self.func.succs(block).iter().map(real).chain(fake)
    }

    /// The source of each edge into the block, fake ones included.
    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        let fake = if block == Block::EXIT { self.postdominators.fake_sources() } else { &[] };
        self.func.pred_blocks(block).chain(fake.iter().copied())
    }

    pub fn flags(&self, edge: Edge) -> EdgeFlags {
        let Self { func, loops, counts, .. } = self;
        let (source, target) = (func.source(edge), func.target(edge));
        let mut flags = match func.edge_kind(edge) {
            EdgeKind::True => EdgeFlags::TRUE_VALUE,
            EdgeKind::False => EdgeFlags::FALSE_VALUE,
            EdgeKind::Computed => EdgeFlags::ABNORMAL,
            EdgeKind::Unwind => EdgeFlags::EH | EdgeFlags::ABNORMAL_CALL,
            EdgeKind::Leave if matches!(func.terminator(source), Terminator::Throw(_)) => EdgeFlags::EH,
            _ => EdgeFlags::empty(),
        };
        let is_irreducible =
            loops.around_both(source, target).is_some_and(|around| loops.is_irreducible(around));
        let crosses =
            source.is_real() && target.is_real() && counts.is_cold(source) != counts.is_cold(target);
        flags.set(EdgeFlags::FALLTHRU, func.fallthrough(source) == Some(edge));
        flags.set(EdgeFlags::CAN_FALLTHRU, func.can_fall_through(edge));
        flags.set(EdgeFlags::DFS_BACK, loops.is_back_edge(func, edge));
        flags.set(EdgeFlags::LOOP_EXIT, loops.is_exit(func, edge));
        flags.set(EdgeFlags::IRREDUCIBLE_LOOP, is_irreducible);
        flags.set(EdgeFlags::CRITICAL, func.is_critical(edge));
        flags.set(EdgeFlags::SIBCALL, target == Block::EXIT && self.ends_in_tail_call(source));
        if flags.intersects(EdgeFlags::EH | EdgeFlags::SIBCALL) {
            flags |= EdgeFlags::ABNORMAL;
        }
        flags.set(EdgeFlags::CROSSING, crosses);
        flags.set(EdgeFlags::PRESERVE, func.is_preserved(edge));
        flags.set(EdgeFlags::EXECUTABLE, func.is_executable(edge));
        flags
    }

    fn ends_in_tail_call(&self, block: Block) -> bool {
        let func = self.func;
        let Some(Inst::Call(call)) = func.stmts(block).last().map(|stmt| stmt.inst) else { return false };
        let returned = match func.terminator(block) {
            Terminator::Return(value) => value,
            Terminator::Jump => None,
            _ => return false,
        };
        let result = call.dest.expand();
        !self.frame_must_stay
            && result.is_none_or(|result| func.is_register(result))
            && returned.is_none_or(|value| Some(value) == result.map(Operand::from))
    }
}
