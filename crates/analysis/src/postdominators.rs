//! The post-dominator tree: the dominators of the reversed graph, from `EXIT`.

use std::ops::Deref;

use cfgopt_ir::{Analysis, Block, DependsOn, Function};

use crate::{Dominators, Frontiers};

/// A block that cannot reach `EXIT` counts as unreachable here.
#[derive(Clone, Debug)]
pub struct Postdominators(Dominators);

impl Analysis for Postdominators {
    const DEPENDS_ON: DependsOn = DependsOn::Graph;

    fn compute(func: &Function) -> Self {
        Self(Dominators::of_graph(
            func,
            Block::EXIT,
            |block| func.pred_blocks(block),
            |block| func.succ_blocks(block),
        ))
    }
}

impl Postdominators {
    /// A block's frontier here is the branches that decide whether it runs.
    pub fn frontiers(&self, func: &Function) -> Frontiers<'_> {
        Frontiers::of_graph(func, self, |block| func.pred_blocks(block))
    }
}

impl Deref for Postdominators {
    type Target = Dominators;

    fn deref(&self) -> &Dominators {
        &self.0
    }
}
