//! How often each part of a program ran.

use std::collections::BTreeMap;

use crate::{Block, Edge, Function, Module, Pos, Table};

/// The counts of one run, for the module as it was then.
#[derive(Clone, Debug)]
pub struct Profile {
    /// One for each of the module's functions, in its order.
    pub functions: Vec<FunctionProfile>,
}

#[derive(Clone, Debug)]
pub struct FunctionProfile {
    pub blocks: Table<Block, u64>,
    pub edges: Table<Edge, u64>,
}

/// How often each direction of each branch was taken, by the branch's place in the source. Unlike
/// a [`Profile`] it stays meaningful while passes move and copy the branches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BranchWeights(pub BTreeMap<Pos, Vec<u64>>);

impl Profile {
    pub fn branch_weights(&self, module: &Module) -> BranchWeights {
        let mut weights = BranchWeights::default();
        for (func, counts) in module.functions.iter().zip(&self.functions) {
            for block in func
                .blocks()
                .filter(|&block| func.succs(block).len() > 1 && func.terminator_pos(block) != Pos::NONE)
            {
                let totals = weights
                    .0
                    .entry(func.terminator_pos(block))
                    .or_insert_with(|| vec![0; func.succs(block).len()]);
                for (total, &edge) in totals.iter_mut().zip(func.succs(block)) {
                    *total += counts.edges[edge];
                }
            }
        }
        weights
    }
}

impl BranchWeights {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
    /// A count for each successor of the block, if its branch was profiled.
    pub fn of(&self, func: &Function, block: Block) -> Option<&[u64]> {
        self.0
            .get(&func.terminator_pos(block))
            .map(Vec::as_slice)
            .filter(|counts| counts.len() == func.succs(block).len())
    }
}
