//! How often each block and edge ran, worked out from a profile's branch counts: what flows into a
//! block flows out of it. Linear.
//!
//! Copies of a branch share its counts, so after passes that copy code the figures are upper bounds.

use std::collections::VecDeque;

use cfgopt_ir::{Block, BranchWeights, Edge, Function, Table};

/// `None` where the profile does not say, as in a function without branches.
#[derive(Clone, Debug)]
pub struct Counts {
    pub blocks: Table<Block, Option<u64>>,
    pub edges: Table<Edge, Option<u64>>,
}

/// The edges into a block, or those out of it.
#[derive(Clone, Copy)]
struct Side {
    unknown: usize,
    sum: u64,
}

impl Counts {
    pub fn new(func: &Function, weights: &BranchWeights) -> Self {
        let mut counts = Self { blocks: func.block_table(None), edges: func.edge_table(None) };
        // Measured edges come first in the queue, so nothing inferred overrides them.
        let mut found: VecDeque<(Edge, u64)> = VecDeque::new();
        for block in func.blocks().filter(|&block| func.succs(block).len() > 1) {
            let taken = weights.of(func, block).unwrap_or_default();
            found.extend(func.succs(block).iter().copied().zip(taken.iter().copied()));
        }
        let edges_of = |block| [func.preds(block), func.succs(block)];
        let mut sides = func.block_table([Side { unknown: 0, sum: 0 }; 2]);
        for block in func.all_blocks() {
            sides[block] = edges_of(block).map(|edges| Side { unknown: edges.len(), sum: 0 });
        }
        while let Some((edge, count)) = found.pop_front() {
            if counts.edges[edge].is_some() {
                continue;
            }
            counts.edges[edge] = Some(count);
            for (block, which) in [(func.target(edge), 0), (func.source(edge), 1)] {
                let side = &mut sides[block][which];
                *side = Side { unknown: side.unknown - 1, sum: side.sum.saturating_add(count) };
                let is_new = side.unknown == 0 && counts.blocks[block].is_none();
                if is_new {
                    counts.blocks[block] = Some(side.sum);
                }
                let Some(total) = counts.blocks[block] else { continue };
                // A side with one unknown edge gives it the rest of the block's count.
                for (each, side) in sides[block].iter().enumerate() {
                    if side.unknown == 1 && (is_new || each == which) {
                        let last = edges_of(block)[each].iter().filter(|&&edge| counts.edges[edge].is_none());
                        found.extend(last.map(|&edge| (edge, total.saturating_sub(side.sum))));
                    }
                }
            }
        }
        counts
    }

    /// Whether the block never ran although its function did.
    pub fn is_cold(&self, block: Block) -> bool {
        block.is_real() && self.blocks[block] == Some(0) && self.blocks[Block::ENTRY] != Some(0)
    }
}
