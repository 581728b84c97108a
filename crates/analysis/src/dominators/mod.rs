//! The dominator tree, by the algorithm of Lengauer and Tarjan unless another is asked for.
//!
//! O(edges × log blocks) to build. Dominance is a test on preorder intervals, so queries are O(1).

mod iterative;
mod search;
mod semidominators;

use cfgopt_ir::{Analysis, Block, DependsOn, Function, PackedOption, Table};

use self::search::Search;

const NONE: u32 = u32::MAX;

/// All give the same tree, and the others are there to be timed against the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DominatorAlgorithm {
    #[default]
    LengauerTarjan,
    SemiNca,
    CooperHarveyKennedy,
}

#[derive(Clone, Copy, Debug)]
struct TreeNode {
    idom: PackedOption<Block>,
    /// The index in the tree's preorder, or `NONE` for an unreachable block.
    rank: u32,
    /// The number of blocks dominated, the block itself included.
    size: u32,
}

#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: Table<Block, TreeNode>,
    preorder: Vec<Block>,
    has_cycle: bool,
}

impl Analysis for Dominators {
    const DEPENDS_ON: DependsOn = DependsOn::Graph;

    fn compute(func: &Function) -> Self {
        Self::by(DominatorAlgorithm::default(), func)
    }
}

impl Dominators {
    pub fn by(algorithm: DominatorAlgorithm, func: &Function) -> Self {
        Self::of_graph(algorithm, func, Block::ENTRY, |block| func.succ_blocks(block))
    }
    /// The immediate dominator; `None` for the root and for unreachable blocks.
    #[inline]
    pub fn idom(&self, block: Block) -> Option<Block> {
        self.nodes[block].idom.expand()
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block].rank != NONE
    }

    /// Whether every path to `block` passes `dominator`. False if either is unreachable.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let TreeNode { rank, size, .. } = self.nodes[dominator];
        let other = self.nodes[block].rank;
        other != NONE && other.wrapping_sub(rank) < size
    }

    /// The reachable blocks, each before those that it dominates. Siblings are in reverse
    /// postorder, so only edges that close a cycle point backward in this order.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The index of a reachable block in [`preorder`](Self::preorder).
    #[inline]
    pub fn rank(&self, block: Block) -> u32 {
        self.nodes[block].rank
    }

    /// The rank just past the blocks that `block` dominates.
    #[inline]
    pub fn subtree_end(&self, block: Block) -> u32 {
        self.nodes[block].rank + self.nodes[block].size
    }

    /// The blocks whose immediate dominator is the reachable `block`.
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> {
        let child_at =
            move |rank: u32| (rank < self.subtree_end(block)).then(|| self.preorder[rank as usize]);
        std::iter::successors(child_at(self.rank(block) + 1), move |&child| child_at(self.subtree_end(child)))
    }

    /// Whether any reachable block can reach itself.
    pub fn has_cycle(&self) -> bool {
        self.has_cycle
    }

    /// The deepest block that dominates both reachable blocks. Linear in the distance from `a`.
    pub fn common(&self, mut a: Block, b: Block) -> Block {
        while !self.dominates(a, b) {
            a = self.idom(a).expect("the root dominates every reachable block");
        }
        a
    }

    /// The dominators of any graph over the blocks of `func`.
    pub(crate) fn of_graph<S: DoubleEndedIterator<Item = Block>>(
        algorithm: DominatorAlgorithm,
        func: &Function,
        root: Block,
        succs: impl Fn(Block) -> S,
    ) -> Self {
        let mut search = Search::run(func, root, succs);
        match algorithm {
            DominatorAlgorithm::LengauerTarjan => search.lengauer_tarjan(),
            DominatorAlgorithm::SemiNca => search.semi_nca(),
            DominatorAlgorithm::CooperHarveyKennedy => search.cooper_harvey_kennedy(),
        }
        search.into_tree()
    }
}
