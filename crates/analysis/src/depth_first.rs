//! A depth-first spanning tree, the kinds of edge that it gives, and the natural loop of a back edge.
//!
//! The search takes successors in their own order, as that for [`Loops`](crate::Loops) does. `ENTRY` and
//! `EXIT` get no numbers. Linear.

use std::sync::Arc;

use cfgopt_ir::{Analysis, Block, DependsOn, Edge, Function, Table};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::Dominators;

pub struct DepthFirst {
    visits: Table<Block, Option<Visit>>,
    count: u32,
    dominators: Arc<Dominators>,
}

/// When the search met a block and when it left it, both from 1.
#[derive(Clone, Copy, Debug)]
pub struct Visit {
    pub by: Edge,
    pub preorder: u32,
    pub postorder: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeClass {
    Tree,
    /// To a descendant, but not in the tree.
    Advancing,
    /// To an ancestor, or to its source, which dominates that source.
    Back,
    /// To an ancestor that does not. Only an irreducible graph has one.
    Retreating,
    Cross,
}

impl Analysis for DepthFirst {
    const DEPENDS_ON: DependsOn = DependsOn::Graph;

    fn compute(func: &Function) -> Self {
        let (mut visits, mut count, mut finished) = (func.block_table(None::<Visit>), 0, 0);
        let mut path = vec![(Block::ENTRY, func.succs(Block::ENTRY).iter())];
        while let Some((block, pending)) = path.last_mut() {
            let is_new =
                |edge: &&Edge| func.target(**edge).is_real() && visits[func.target(**edge)].is_none();
            if let Some(&by) = pending.find(is_new) {
                count += 1;
                visits[func.target(by)] = Some(Visit { by, preorder: count, postorder: 0 });
                path.push((func.target(by), func.succs(func.target(by)).iter()));
                continue;
            }
            if let Some(visit) = &mut visits[*block] {
                finished += 1;
                visit.postorder = finished;
            }
            path.pop();
        }
        Self { visits, count, dominators: func.analysis() }
    }
}

impl DepthFirst {
    /// `None` for an unreachable block.
    pub fn visit(&self, block: Block) -> Option<Visit> {
        self.visits[block]
    }

    /// The block's place in the depth-first order, which is the reverse of postorder.
    pub fn number(&self, block: Block) -> Option<u32> {
        Some(self.count + 1 - self.visit(block)?.postorder)
    }

    /// `None` unless both ends have numbers.
    pub fn class(&self, func: &Function, edge: Edge) -> Option<EdgeClass> {
        let (source, target) = (func.source(edge), func.target(edge));
        let (from, to) = (self.visit(source)?, self.visit(target)?);
        Some(match () {
            () if to.by == edge => EdgeClass::Tree,
            () if from.preorder < to.preorder => EdgeClass::Advancing,
            () if to.postorder < from.postorder => EdgeClass::Cross,
            () if self.dominators.dominates(target, source) => EdgeClass::Back,
            () => EdgeClass::Retreating,
        })
    }

    /// The header of a back edge, and the reachable blocks that lead to the edge without passing that. `None`
    /// if they are more than `limit`.
    pub fn natural_loop(&self, func: &Function, back_edge: Edge, limit: usize) -> Option<Vec<Block>> {
        let mut body = IndexSet::<Block, FxBuildHasher>::default();
        body.extend([func.target(back_edge), func.source(back_edge)]);
        let mut next = 1;
        while let Some(&block) = body.get_index(next) {
            for pred in func.pred_blocks(block).filter(|&pred| self.dominators.is_reachable(pred)) {
                if body.insert(pred) && body.len() > limit {
                    return None;
                }
            }
            next += 1;
        }
        Some(body.into_iter().collect())
    }
}
