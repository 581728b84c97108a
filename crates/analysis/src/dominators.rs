//! The dominator tree, by the simple algorithm of Lengauer and Tarjan (1979).
//!
//! O(edges × log blocks) to build. Dominance is a test on preorder intervals, so queries are O(1).

use cfgopt_ir::{Analysis, Block, DependsOn, Function, PackedOption, Table};

const NONE: u32 = u32::MAX;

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
}

impl Analysis for Dominators {
    const DEPENDS_ON: DependsOn = DependsOn::Graph;

    fn compute(func: &Function) -> Self {
        Self::of_graph(func, Block::ENTRY, |block| func.succ_blocks(block))
    }
}

impl Dominators {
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
    pub fn has_cycle(&self, func: &Function) -> bool {
        self.preorder
            .iter()
            .any(|&block| func.succ_blocks(block).any(|succ| self.rank(succ) <= self.rank(block)))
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
        func: &Function,
        root: Block,
        succs: impl Fn(Block) -> S,
    ) -> Self {
        let mut search = Search::run(func, root, succs);
        search.find_idoms();
        search.into_tree()
    }
}

/// A block in the depth-first search. Other vertices are named by their preorder numbers.
#[derive(Clone, Copy)]
struct Vertex {
    block: Block,
    /// The parent in the search tree, until path compression shortens it.
    ancestor: u32,
    /// The least semidominator on the compressed path, with its vertex.
    best: Candidate,
    /// At first the least predecessor.
    semi: u32,
    idom: u32,
    /// The list in `links` of the predecessors with greater numbers. Once that is used up, the next
    /// vertex in the same bucket.
    link: u32,
    /// The list of the vertices whose semidominator this is.
    bucket: u32,
}

/// A semidominator above its vertex in one word, so that the lesser of two takes no branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate(u64);

impl Candidate {
    const NONE: Self = Self(u64::MAX);

    fn new(semi: u32, vertex: u32) -> Self {
        Self(u64::from(semi) << 32 | u64::from(vertex))
    }

    fn semi(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn vertex(self) -> u32 {
        self.0 as u32
    }
}

/// The graph is walked once, and all that the algorithm needs of it is noted on the way.
struct Search {
    /// Until the end, a rank is a number of the search.
    nodes: Table<Block, TreeNode>,
    vertices: Vec<Vertex>,
    /// A vertex, and the next link of its list.
    links: Vec<(u32, u32)>,
    postorder: Vec<Block>,
}

impl Search {
    fn run<S: DoubleEndedIterator<Item = Block>>(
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
        (nodes[root].rank, nodes[root].size) = (0, 1);
        vertices.push(vertex(root, 0));
        let (mut current, mut pending) = (0, succs(root));
        loop {
            let Some(succ) = pending.next_back() else {
                postorder.push(vertices[current as usize].block);
                let Some(parent) = stack.pop() else { break };
                (current, pending) = parent;
                continue;
            };
            let node = &mut nodes[succ];
            match vertices.get_mut(node.rank as usize) {
                Some(known) if current <= node.rank => known.semi = known.semi.min(current),
                Some(known) => links.push((current, std::mem::replace(&mut known.link, links.len() as u32))),
                None => {
                    (node.rank, node.size) = (vertices.len() as u32, 1);
                    vertices.push(vertex(succ, current));
                    stack.push((current, std::mem::replace(&mut pending, succs(succ))));
                    current = node.rank;
                }
            }
        }
        Self { nodes, vertices, links, postorder }
    }

    fn find_idoms(&mut self) {
        for w in (0..self.vertices.len() as u32).rev() {
            let Vertex { idom: parent, mut semi, mut link, mut bucket, .. } = self.vertices[w as usize];
            while bucket != NONE {
                let best = self.best_above(bucket, w);
                let vertex = &mut self.vertices[bucket as usize];
                (vertex.idom, bucket) = (if best.semi() == w { w } else { best.vertex() }, vertex.link);
            }
            while let Some(&(pred, next)) = self.links.get(link as usize) {
                (semi, link) = (semi.min(self.best_above(pred, w).semi()), next);
            }
            // Where the parent is the semidominator it is the dominator too, and is already recorded.
            if semi != parent {
                link = std::mem::replace(&mut self.vertices[semi as usize].bucket, w);
            }
            let vertex = &mut self.vertices[w as usize];
            (vertex.semi, vertex.best, vertex.link) = (semi, Candidate::new(semi, w), link);
        }
        for w in 1..self.vertices.len() {
            let Vertex { block, idom, semi, .. } = self.vertices[w];
            let idom = if idom == semi { idom } else { self.vertices[idom as usize].idom };
            self.vertices[w].idom = idom;
            self.nodes[block].idom = self.vertices[idom as usize].block.into();
        }
    }

    /// The least semidominator among `v` and its ancestors, as far as they are numbered above
    /// `current`. The path is halved on the way, which needs no stack.
    #[inline(always)]
    fn best_above(&mut self, mut v: u32, current: u32) -> Candidate {
        let mut least = Candidate::NONE;
        while v > current {
            let Vertex { mut ancestor, mut best, .. } = self.vertices[v as usize];
            if ancestor > current {
                let above = &self.vertices[ancestor as usize];
                (ancestor, best) = (above.ancestor, best.min(above.best));
                (self.vertices[v as usize].ancestor, self.vertices[v as usize].best) = (ancestor, best);
            }
            (v, least) = (ancestor, least.min(best));
        }
        least
    }

    fn into_tree(self) -> Dominators {
        let Self { mut nodes, vertices, postorder: mut order, .. } = self;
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
        Dominators { nodes, preorder: order }
    }
}
