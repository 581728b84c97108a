//! Which way round to write a branch, since that is all that decides how Cranelift orders blocks.
//!
//! It puts the second target straight after the branch. But the moves that an edge needs come before either
//! target, and those of the first edge first.

use std::sync::Arc;

use cfgopt_analysis::Loops;
use cfgopt_ir::{Block, Edge, Function, Table};

use crate::Program;

pub(super) struct Order {
    loops: Arc<Loops>,
    /// The place of each block in the function's own layout.
    places: Table<Block, u32>,
}

impl Order {
    pub(super) fn of(func: &Function) -> Self {
        let mut places = func.block_table(0);
        for (place, block) in (0..).zip(func.blocks()) {
            places[block] = place;
        }
        Self { loops: func.analysis(), places }
    }

    pub(super) fn is_in_loop(&self, block: Block) -> bool {
        self.loops.innermost(block).is_some()
    }

    /// Whether `no` should be the first target. An edge that repeats a loop should. Otherwise the second is
    /// the one that is not cold, or that stays in the loop, or that comes sooner in the layout.
    pub(super) fn prefers_opposite(&self, program: &Program, func: &Function, [yes, no]: [Edge; 2]) -> bool {
        let key = |edge: Edge| {
            let (source, target) = (func.source(edge), func.target(edge));
            let distance = self.places[target].wrapping_sub(self.places[source]);
            let (repeats, leaves) = (self.loops.is_back_edge(func, edge), self.loops.is_exit(func, edge));
            (repeats, program.is_cold(func, target), leaves, distance)
        };
        key(no) > key(yes)
    }
}
