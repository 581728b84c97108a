//! Control dependences (Ferrante, Ottenstein and Warren, 1987), found on demand since all of them
//! together can be quadratic. O(log edges) for each one found.

use std::sync::Arc;

use cfgopt_ir::{Block, Edge, Function};

use crate::{Frontiers, Postdominators};

pub struct ControlDeps {
    postdominators: Arc<Postdominators>,
    controllers: Frontiers,
    /// Each edge after its source and the rank of its target, so that a wide switch is searched
    /// and not scanned.
    edges: Vec<(Block, u32, Edge)>,
}

impl ControlDeps {
    pub fn new(func: &Function) -> Self {
        let postdominators = func.analysis::<Postdominators>();
        let keyed = |edge| (func.source(edge), postdominators.rank(func.target(edge)), edge);
        let mut edges: Vec<_> = func.edges().map(keyed).collect();
        edges.sort_unstable();
        Self { controllers: postdominators.frontiers(func), postdominators, edges }
    }

    /// The edges that make `block` sure to run, where their source alone did not. A block that
    /// runs in every call depends on the edge out of `ENTRY`.
    pub fn of(&mut self, block: Block) -> Vec<Edge> {
        let tree = &self.postdominators;
        let mut controllers = self.controllers.of(block);
        if block.is_real() && tree.dominates(block, Block::ENTRY) {
            controllers.push(Block::ENTRY);
        }
        let deciding = |controller| {
            let position =
                |rank| self.edges.partition_point(|&(source, own, _)| (source, own) < (controller, rank));
            let edges = &self.edges[position(tree.rank(block))..position(tree.subtree_end(block))];
            edges.iter().map(|&(_, _, edge)| edge)
        };
        controllers.into_iter().flat_map(deciding).collect()
    }
}
