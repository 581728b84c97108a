//! What the algorithms share: the depth-first search before them, and the numbering of the tree after.

use cfgopt_ir::{Block, Function, Table};

use super::semidominators::Candidate;
use super::{Dominators, NONE, TreeNode};

/// A block in the depth-first search. Other vertices are named by their preorder numbers.
#[derive(Clone, Copy)]
pub(super) struct Vertex {
    pub(super) block: Block,
    /// The parent in the search tree, until path compression shortens it.
    pub(super) ancestor: u32,
    /// The least semidominator on the compressed path, with its vertex.
    pub(super) best: Candidate,
    /// At first the least predecessor.
    pub(super) semi: u32,
    /// At first the parent.
    pub(super) idom: u32,
    /// The list in `links` of the predecessors with greater numbers. Once that is used up, the next
    /// vertex in the same bucket.
    pub(super) link: u32,
    /// The list of the vertices whose semidominator this is.
    pub(super) bucket: u32,
}

/// The graph is walked once, and all that any algorithm needs of it is noted on the way.
pub(super) struct Search {
    /// Until the end, a rank is a number of the search.
    pub(super) nodes: Table<Block, TreeNode>,
    pub(super) vertices: Vec<Vertex>,
    /// A vertex, and the next link of its list.
    pub(super) links: Vec<(u32, u32)>,
    pub(super) postorder: Vec<Block>,
    has_cycle: bool,
}

impl Search {
    pub(super) fn run<S: DoubleEndedIterator<Item = Block>>(
        func: &Function,
        root: Block,
        succs: impl Fn(Block) -> S,
    ) -> Self {
        let capacity = func.block_capacity();
        let mut nodes = func.block_table(TreeNode { idom: None.into(), rank: NONE, size: 0 });
        let (mut vertices, mut links) = (Vec::with_capacity(capacity), Vec::with_capacity(capacity / 2));
        let (mut postorder, mut stack) = (Vec::with_capacity(capacity), Vec::with_capacity(capacity));
        let vertex = |block, parent| Vertex {
            block,
            ancestor: parent,
            best: Candidate::NONE,
            semi: parent,
            idom: parent,
            link: NONE,
            bucket: NONE,
        };
        // A block has no size until the search has left it.
        let mut has_cycle = false;
        nodes[root].rank = 0;
        vertices.push(vertex(root, 0));
        let (mut current, mut pending) = (0, succs(root));
        loop {
            let Some(succ) = pending.next_back() else {
                let block = vertices[current as usize].block;
                postorder.push(block);
                nodes[block].size = 1;
                let Some(parent) = stack.pop() else { break };
                (current, pending) = parent;
                continue;
            };
            let node = &mut nodes[succ];
            has_cycle |= (node.rank != NONE) & (node.size == 0);
            match vertices.get_mut(node.rank as usize) {
                Some(known) if current <= node.rank => known.semi = known.semi.min(current),
                Some(known) => links.push((current, std::mem::replace(&mut known.link, links.len() as u32))),
                None => {
                    node.rank = vertices.len() as u32;
                    vertices.push(vertex(succ, current));
                    stack.push((current, std::mem::replace(&mut pending, succs(succ))));
                    current = node.rank;
                }
            }
        }
        Self { nodes, vertices, links, postorder, has_cycle }
    }

    /// Records the result for the vertex `w`.
    #[inline]
    pub(super) fn set_idom(&mut self, w: usize, idom: u32) {
        self.vertices[w].idom = idom;
        self.nodes[self.vertices[w].block].idom = self.vertices[idom as usize].block.into();
    }

    pub(super) fn into_tree(self) -> Dominators {
        let Self { mut nodes, vertices, postorder: mut order, has_cycle, .. } = self;
        // A subtree is complete before its root in postorder, and siblings fill their parent's
        // range from its end. For now a rank is the distance from that end.
        for &block in &order {
            if let Some(idom) = nodes[block].idom.expand() {
                nodes[idom].size += nodes[block].size;
                nodes[block].rank = nodes[idom].size - 1;
            }
        }
        for Vertex { block, .. } in vertices {
            if let Some(idom) = nodes[block].idom.expand() {
                nodes[block].rank = nodes[idom].rank + nodes[idom].size - nodes[block].rank;
            }
            order[nodes[block].rank as usize] = block;
        }
        Dominators { nodes, preorder: order, has_cycle }
    }
}
