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
        Self::of_graph(func, Block::ENTRY, |block| func.succ_blocks(block), |block| func.pred_blocks(block))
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
    pub(crate) fn of_graph<S, P>(
        func: &Function,
        root: Block,
        succs: impl Fn(Block) -> S,
        preds: impl Fn(Block) -> P,
    ) -> Self
    where
        S: DoubleEndedIterator<Item = Block>,
        P: Iterator<Item = Block>,
    {
        let mut search = Search::run(func, root, succs);
        search.find_idoms(preds);
        search.into_tree(func)
    }
}

/// A block in the depth-first search. Every field but `block` is a preorder number of that search.
#[derive(Clone, Copy)]
struct Vertex {
    block: Block,
    /// The parent in the search tree, until path compression shortens it.
    ancestor: u32,
    /// The vertex with the least semidominator on the compressed path.
    best: u32,
    semi: u32,
    idom: u32,
    /// The vertices whose semidominator this is, as a linked list.
    bucket: u32,
    next_in_bucket: u32,
}

struct Search {
    number: Table<Block, u32>,
    vertices: Vec<Vertex>,
    postorder: Vec<u32>,
    path: Vec<u32>,
}

impl Search {
    fn run<S: DoubleEndedIterator<Item = Block>>(
        func: &Function,
        root: Block,
        succs: impl Fn(Block) -> S,
    ) -> Self {
        let mut number = func.block_table(NONE);
        let mut vertices = Vec::with_capacity(func.block_capacity());
        let mut postorder = Vec::with_capacity(func.block_capacity());
        let mut stack = Vec::with_capacity(32);
        let mut discovered = Some((root, 0));
        loop {
            if let Some((block, parent)) = discovered.take() {
                let own = vertices.len() as u32;
                number[block] = own;
                let (bucket, next_in_bucket) = (NONE, NONE);
                vertices.push(Vertex {
                    block,
                    ancestor: parent,
                    best: own,
                    semi: own,
                    idom: parent,
                    bucket,
                    next_in_bucket,
                });
                stack.push((own, succs(block)));
            }
            let Some((current, pending)) = stack.last_mut() else { break };
            match pending.rfind(|&succ| number[succ] == NONE) {
                Some(succ) => discovered = Some((succ, *current)),
                None => {
                    postorder.push(*current);
                    stack.pop();
                }
            }
        }
        Self { number, vertices, postorder, path: Vec::new() }
    }

    fn find_idoms<P: Iterator<Item = Block>>(&mut self, preds: impl Fn(Block) -> P) {
        for w in (0..self.vertices.len() as u32).rev() {
            let Vertex { block, idom: parent, bucket, .. } = self.vertices[w as usize];
            let mut v = bucket;
            while v != NONE {
                let best = self.best_above(v, w);
                let is_semi = self.vertices[best as usize].semi == w;
                self.vertices[v as usize].idom = if is_semi { w } else { best };
                v = self.vertices[v as usize].next_in_bucket;
            }
            let mut semi = parent;
            for pred in preds(block) {
                if self.number[pred] != NONE {
                    let best = self.best_above(self.number[pred], w);
                    semi = semi.min(self.vertices[best as usize].semi);
                }
            }
            self.vertices[w as usize].semi = semi;
            // Where the parent is the semidominator it is the dominator too, and is already recorded.
            if semi != parent {
                let next = std::mem::replace(&mut self.vertices[semi as usize].bucket, w);
                self.vertices[w as usize].next_in_bucket = next;
            }
        }
        for w in 1..self.vertices.len() {
            let Vertex { idom, semi, .. } = self.vertices[w];
            if idom != semi {
                self.vertices[w].idom = self.vertices[idom as usize].idom;
            }
        }
    }

    /// The vertex with the least semidominator among `v` and its ancestors numbered above `current`.
    #[inline]
    fn best_above(&mut self, v: u32, current: u32) -> u32 {
        if v <= current {
            return v;
        }
        let mut top = v;
        while self.vertices[top as usize].ancestor > current {
            self.path.push(top);
            top = self.vertices[top as usize].ancestor;
        }
        let Vertex { ancestor, mut best, .. } = self.vertices[top as usize];
        while let Some(below) = self.path.pop() {
            let own = self.vertices[below as usize].best;
            if self.vertices[own as usize].semi <= self.vertices[best as usize].semi {
                best = own;
            }
            (self.vertices[below as usize].ancestor, self.vertices[below as usize].best) = (ancestor, best);
        }
        best
    }

    fn into_tree(self, func: &Function) -> Dominators {
        let vertices = self.vertices;
        let mut sizes = vec![1; vertices.len()];
        for w in (1..vertices.len()).rev() {
            sizes[vertices[w].idom as usize] += sizes[w];
        }
        let mut nodes = func.block_table(TreeNode { idom: None.into(), rank: NONE, size: 0 });
        let root = vertices[0].block;
        let mut preorder = vec![root; vertices.len()];
        nodes[root] = TreeNode { idom: None.into(), rank: 0, size: sizes[0] };
        // From here on a vertex's entry is the rank of its next child.
        let mut next_rank = sizes;
        next_rank[0] = 1;
        for &w in self.postorder.iter().rev().skip(1) {
            let Vertex { block, idom, .. } = vertices[w as usize];
            let (rank, size) = (next_rank[idom as usize], next_rank[w as usize]);
            next_rank[idom as usize] += size;
            next_rank[w as usize] = rank + 1;
            nodes[block] = TreeNode { idom: vertices[idom as usize].block.into(), rank, size };
            preorder[rank as usize] = block;
        }
        Dominators { nodes, preorder }
    }
}
