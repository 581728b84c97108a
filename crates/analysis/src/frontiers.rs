//! Dominance frontiers, found on demand. Stored, they would be quadratic on ladders and nests.
//!
//! An edge `u → v` puts `v` in the frontier of each dominator of `u` that lies below `idom(v)`.
//! With the edges sorted by the rank of their source, those that leave a dominator subtree form a
//! range. Each edge gets a threshold: the rank of `idom(v)`, or of the source of the previous edge
//! to `v` if that is greater. The frontier of `b` is then the targets in its range with a threshold
//! below `b`'s rank, each exactly once, and a tree of minima finds each in O(log edges).

use std::sync::Arc;

use cfgopt_ir::{Block, Function};

use crate::Dominators;

/// Below this many edges, reading a range beats searching the tree.
const SHORT_RANGE: usize = 32;

pub struct Frontiers {
    dominators: Arc<Dominators>,
    /// For each rank, the index of the first edge whose source has at least that rank.
    first_edge: Vec<u32>,
    targets: Vec<Block>,
    /// An implicit binary tree of minima, with the thresholds as its second half.
    minima: Vec<u32>,
    /// The old values of the entries of `minima` that the current search has changed.
    undo: Vec<(usize, u32)>,
}

impl Frontiers {
    pub fn new(func: &Function) -> Self {
        Self::of_graph(func, func.analysis(), |block| func.succ_blocks(block))
    }

    pub(crate) fn of_graph<S: Iterator<Item = Block>>(
        func: &Function,
        dominators: Arc<Dominators>,
        succs: impl Fn(Block) -> S,
    ) -> Self {
        let mut first_edge = Vec::with_capacity(dominators.preorder().len() + 1);
        let mut targets = Vec::with_capacity(first_edge.capacity());
        let mut thresholds = Vec::with_capacity(first_edge.capacity());
        let mut last_source = func.block_table(0);
        for (rank, &source) in dominators.preorder().iter().enumerate() {
            first_edge.push(targets.len() as u32);
            for target in succs(source) {
                if let Some(idom) = dominators.idom(target).filter(|&idom| idom != source) {
                    let previous = std::mem::replace(&mut last_source[target], rank as u32);
                    thresholds.push(dominators.rank(idom).max(previous));
                    targets.push(target);
                }
            }
        }
        first_edge.push(targets.len() as u32);

        let leaves = targets.len().next_power_of_two();
        let mut minima = vec![u32::MAX; 2 * leaves];
        minima[leaves..leaves + targets.len()].copy_from_slice(&thresholds);
        for node in (1..leaves).rev() {
            minima[node] = minima[2 * node].min(minima[2 * node + 1]);
        }
        Self { dominators, first_edge, targets, minima, undo: Vec::new() }
    }

    /// The frontier of one block. An unreachable block has none.
    pub fn of(&mut self, block: Block) -> Vec<Block> {
        let mut frontier = Vec::new();
        if self.dominators.is_reachable(block) {
            self.visit_new(block, |member| frontier.push(member));
            self.restart();
        }
        frontier
    }

    /// Visits the frontier of the reachable `block`, but may skip members that were visited since
    /// the last [`restart`](Self::restart). That keeps an iterated frontier near-linear.
    #[inline]
    pub fn visit_new(&mut self, block: Block, mut visit: impl FnMut(Block)) {
        let rank = self.dominators.rank(block);
        let mut low = self.first_edge[rank as usize] as usize;
        let mut high = self.first_edge[self.dominators.subtree_end(block) as usize] as usize;
        let leaves = self.minima.len() / 2;
        if high - low <= SHORT_RANGE {
            for (&threshold, &target) in self.minima[leaves + low..].iter().zip(&self.targets[low..high]) {
                if threshold < rank {
                    visit(target);
                }
            }
            return;
        }
        (low, high) = (low + leaves, high + leaves);
        while low < high {
            if low % 2 == 1 {
                self.drain(low, rank, &mut visit);
            }
            if high % 2 == 1 {
                self.drain(high - 1, rank, &mut visit);
            }
            (low, high) = (low.div_ceil(2), high / 2);
        }
    }

    pub fn restart(&mut self) {
        while let Some((node, minimum)) = self.undo.pop() {
            self.minima[node] = minimum;
        }
    }

    /// Reports and hides the edges under `node` with a threshold below `rank`. The minima above
    /// `node` may stay too low; the next search that they mislead corrects them.
    fn drain(&mut self, node: usize, rank: u32, visit: &mut impl FnMut(Block)) {
        if self.minima[node] >= rank {
            return;
        }
        self.undo.push((node, self.minima[node]));
        self.minima[node] = if let Some(edge) = node.checked_sub(self.minima.len() / 2) {
            visit(self.targets[edge]);
            u32::MAX
        } else {
            self.drain(2 * node, rank, visit);
            self.drain(2 * node + 1, rank, visit);
            self.minima[2 * node].min(self.minima[2 * node + 1])
        };
    }
}
