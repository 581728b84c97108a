//! An estimate of how often each block and edge runs in one call.
//!
//! Without a profile, branches are even except that loops are rarely left, and a loop makes a fixed
//! number of trips. Linear in edges.

use cfgopt_ir::{Analysis, Block, BranchWeights, DependsOn, Edge, Function, Table};

use crate::{Dominators, Loops};

const TRIPS: f32 = 8.0;
/// Keeps deep nests finite.
const MAX_FREQUENCY: f32 = 1e30;

#[derive(Clone, Debug)]
pub struct Frequencies {
    pub blocks: Table<Block, f32>,
    pub edges: Table<Edge, f32>,
}

impl Analysis for Frequencies {
    const DEPENDS_ON: DependsOn = DependsOn::Graph;

    fn compute(func: &Function) -> Self {
        Self::with_weights(func, &BranchWeights::default())
    }
}

impl Frequencies {
    /// Follows `weights` at the branches that they cover.
    pub fn with_weights(func: &Function, weights: &BranchWeights) -> Self {
        let (dominators, loops) = (func.analysis::<Dominators>(), func.analysis::<Loops>());
        let (mut blocks, mut edges) = (func.block_table(0.0_f32), func.edge_table(0.0));
        blocks[Block::ENTRY] = 1.0;
        for &block in dominators.preorder() {
            if loops.headed_by(block).is_some() {
                blocks[block] = (blocks[block] * TRIPS).min(MAX_FREQUENCY);
            }
            let counts = weights.of(func, block).filter(|counts| counts.iter().any(|&count| count > 0));
            let weight = |(slot, &edge): (usize, &Edge)| match counts {
                Some(counts) => counts[slot] as f32,
                None if func.unwinds(edge) => 0.01,
                None if loops.is_exit(func, edge) => 1.0 / (TRIPS - 1.0),
                None => 1.0,
            };
            let mut total = 0.0;
            for (slot, edge) in func.succs(block).iter().enumerate() {
                edges[*edge] = weight((slot, edge));
                total += edges[*edge];
            }
            for &edge in func.succs(block) {
                edges[edge] = blocks[block] * (edges[edge] / total);
                if dominators.rank(func.target(edge)) > dominators.rank(block) {
                    blocks[func.target(edge)] += edges[edge];
                }
            }
        }
        Self { blocks, edges }
    }
}
