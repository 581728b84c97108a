//! The post-dominator tree: the dominators of the reversed graph, from `EXIT`.
//!
//! Each endless loop gets one fake edge to `EXIT`, so that every block is in the tree. Near-linear.

use std::ops::Deref;
use std::sync::Arc;

use cfgopt_ir::{Analysis, Block, DependsOn, EntityRef, Function};

use crate::{Components, DominatorAlgorithm, Dominators, Frontiers};

#[derive(Clone, Debug)]
pub struct Postdominators {
    pub tree: Arc<Dominators>,
    /// In ascending order.
    fake_sources: Vec<Block>,
    /// The tree without the fake edges, if there are any.
    real_tree: Option<Dominators>,
}

impl Analysis for Postdominators {
    const DEPENDS_ON: DependsOn = DependsOn::Graph;

    fn compute(func: &Function) -> Self {
        Self::by(DominatorAlgorithm::default(), func)
    }
}

impl Postdominators {
    pub fn by(algorithm: DominatorAlgorithm, func: &Function) -> Self {
        let tree_with = |fake_sources: &[Block]| {
            Dominators::of_graph(algorithm, func, Block::EXIT, |block| preds(func, fake_sources, block))
        };
        let tree = tree_with(&[]);
        if func.all_blocks().all(|block| tree.is_reachable(block)) {
            return Self { tree: Arc::new(tree), fake_sources: Vec::new(), real_tree: None };
        }
        let fake_sources = dead_ends(func);
        Self { tree: Arc::new(tree_with(&fake_sources)), fake_sources, real_tree: Some(tree) }
    }
}

fn preds(func: &Function, fake_sources: &[Block], block: Block) -> impl DoubleEndedIterator<Item = Block> {
    let fake = if block == Block::EXIT { fake_sources } else { &[] };
    func.pred_blocks(block).chain(fake.iter().copied())
}

/// For each cycle that nothing leaves, the block where a depth-first search first turns back.
fn dead_ends(func: &Function) -> Vec<Block> {
    let succs = |index| func.succ_blocks(Block::new(index)).map(Block::index);
    let components = Components::of(func.block_capacity(), succs);
    let is_closed = |&(own, members): &(usize, &[usize])| {
        members.iter().flat_map(|&member| succs(member)).all(|succ| components.index_of(succ) == own)
    };
    let closed = components.iter().enumerate().filter(is_closed).map(|(_, members)| Block::new(members[0]));
    let mut ends: Vec<Block> = closed.filter(|&block| block != Block::EXIT && func.contains(block)).collect();
    ends.sort_unstable();
    ends
}

impl Postdominators {
    /// The blocks that have a fake edge to `EXIT`: one for each endless loop.
    pub fn fake_sources(&self) -> &[Block] {
        &self.fake_sources
    }

    pub fn has_fake_edge(&self, block: Block) -> bool {
        self.fake_sources.binary_search(&block).is_ok()
    }

    /// Whether a path of real edges leads from the block to `EXIT`.
    pub fn reaches_exit(&self, block: Block) -> bool {
        self.real_tree.as_ref().is_none_or(|tree| tree.is_reachable(block))
    }

    /// A block's frontier here is the branches that decide whether it runs.
    pub fn frontiers(&self, func: &Function) -> Frontiers {
        Frontiers::of_graph(func, Arc::clone(&self.tree), |block| preds(func, &self.fake_sources, block))
    }
}

impl Deref for Postdominators {
    type Target = Dominators;

    fn deref(&self) -> &Dominators {
        &self.tree
    }
}
