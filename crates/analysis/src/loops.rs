//! The loop nesting forest, irreducible loops included.
//!
//! Havlak's algorithm (1997) with Ramalingam's correction (1999), which holds an edge back until
//! both its ends are below the header in hand and so stays near-linear on irreducible graphs.
//! Loops are numbered in preorder and own a slice of one block array, so containment is O(1).

use cfgopt_ir::{
    Analysis, Block, DependsOn, Edge, EntityRef, Function, PackedOption, PrimaryMap, Table, entity_impl,
};

use crate::{DisjointSets, Dominators};

const NONE: u32 = u32::MAX;

/// A loop. Outer loops have smaller handles than the loops inside them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Debug)]
struct LoopData {
    header: Block,
    parent: PackedOption<Loop>,
    depth: u32,
    is_irreducible: bool,
    first_block: u32,
    size: Size,
}

/// What a loop holds.
#[derive(Clone, Copy, Debug, Default)]
struct Size {
    /// Itself included.
    loops: u32,
    blocks: u32,
    /// Those in no nested loop.
    own_blocks: u32,
}

/// Where the next loop inside some loop goes, and how many are around it.
#[derive(Clone, Copy, Default)]
struct Slot {
    number: u32,
    first_block: u32,
    depth: u32,
}

#[derive(Clone, Debug)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: Table<Block, PackedOption<Loop>>,
    blocks: Vec<Block>,
}

impl Analysis for Loops {
    const DEPENDS_ON: DependsOn = DependsOn::Graph;

    fn compute(func: &Function) -> Self {
        let dominators = func.analysis::<Dominators>();
        let mut forest =
            Self { loops: PrimaryMap::new(), innermost: func.block_table(None.into()), blocks: Vec::new() };
        if dominators.has_cycle() {
            let mut search = Search::run(func);
            search.collapse_loops(func, &dominators);
            forest.number(&search, &dominators);
        }
        forest
    }
}

impl Loops {
    /// Every loop, outer ones first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    pub fn table<V: Clone>(&self, value: V) -> Table<Loop, V> {
        Table::new(self.loops.len(), value)
    }

    /// The innermost loop around the block. A block newer than the analysis is in none.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost.get(block)?.expand()
    }

    /// The loop that the block heads.
    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&found| self.header(found) == block)
    }

    /// The number of loops around the block.
    #[inline]
    pub fn depth_of(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |found| self.depth(found))
    }

    /// For an irreducible loop, the entry that the depth-first search met first.
    #[inline]
    pub fn header(&self, of: Loop) -> Block {
        self.loops[of].header
    }

    #[inline]
    pub fn parent(&self, of: Loop) -> Option<Loop> {
        self.loops[of].parent.expand()
    }

    /// 1 for an outermost loop.
    #[inline]
    pub fn depth(&self, of: Loop) -> u32 {
        self.loops[of].depth
    }

    /// Whether the loop can be entered other than through its header.
    pub fn is_irreducible(&self, of: Loop) -> bool {
        self.loops[of].is_irreducible
    }

    pub fn is_innermost(&self, of: Loop) -> bool {
        self.loops[of].size.loops == 1
    }

    /// Whether `inner` is `outer` or nested in it.
    #[inline]
    pub fn encloses(&self, outer: Loop, inner: Loop) -> bool {
        inner.0.wrapping_sub(outer.0) < self.loops[outer].size.loops
    }

    #[inline]
    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        self.innermost(block).is_some_and(|inner| self.encloses(outer, inner))
    }

    /// The innermost loop that contains both blocks.
    pub(crate) fn around_both(&self, a: Block, b: Block) -> Option<Loop> {
        let (shallow, deep) = if self.depth_of(a) <= self.depth_of(b) { (a, b) } else { (b, a) };
        std::iter::successors(self.innermost(shallow), |&inner| self.parent(inner))
            .find(|&outer| self.contains(outer, deep))
    }

    /// The loop's [own blocks](Self::own_blocks), then those of nested loops.
    pub fn blocks(&self, of: Loop) -> &[Block] {
        &self.blocks[self.loops[of].first_block as usize..][..self.loops[of].size.blocks as usize]
    }

    /// The blocks that are in no nested loop, in the preorder of the dominator tree.
    pub fn own_blocks(&self, of: Loop) -> &[Block] {
        &self.blocks(of)[..self.loops[of].size.own_blocks as usize]
    }

    /// Whether the edge leads from inside a loop to its header.
    pub fn is_back_edge(&self, func: &Function, edge: Edge) -> bool {
        self.headed_by(func.target(edge)).is_some_and(|headed| self.contains(headed, func.source(edge)))
    }

    /// Whether the edge leaves at least one loop.
    pub fn is_exit(&self, func: &Function, edge: Edge) -> bool {
        self.innermost(func.source(edge)).is_some_and(|inner| !self.contains(inner, func.target(edge)))
    }

    fn number(&mut self, search: &Search, dominators: &Dominators) {
        let vertices = &search.vertices;
        let mut sizes = vec![Size::default(); vertices.len()];
        for (v, vertex) in vertices.iter().enumerate().rev() {
            let size = &mut sizes[v];
            size.loops += u32::from(vertex.is_header);
            size.blocks += 1;
            size.own_blocks += 1;
            let size = *size;
            if let Some(outer) = sizes.get_mut(vertex.header as usize) {
                outer.loops += size.loops;
                outer.blocks += size.blocks;
                outer.own_blocks += u32::from(!vertex.is_header);
            }
        }

        // One for each header, and last for the whole function.
        let mut free = vec![Slot::default(); vertices.len() + 1];
        let mut numbered: Vec<(Loop, LoopData)> = Vec::new();
        for (v, vertex) in vertices.iter().enumerate() {
            let outer = (vertex.header as usize).min(vertices.len());
            let parent = vertices.get(outer).and_then(|outer| self.innermost(outer.block));
            if !vertex.is_header {
                self.innermost[vertex.block] = parent.into();
                continue;
            }
            let (size, Slot { number, first_block, depth }) = (sizes[v], free[outer]);
            free[outer] = Slot { number: number + size.loops, first_block: first_block + size.blocks, depth };
            let depth = depth + 1;
            free[v] = Slot { number: number + 1, first_block: first_block + size.own_blocks, depth };
            self.innermost[vertex.block] = Loop(number).into();
            let Vertex { block: header, is_irreducible, .. } = *vertex;
            let data = LoopData { header, parent: parent.into(), depth, is_irreducible, first_block, size };
            numbered.push((Loop(number), data));
        }
        numbered.sort_unstable_by_key(|&(number, _)| number);
        self.loops = numbered.into_iter().map(|(_, data)| data).collect();

        self.blocks = vec![Block::ENTRY; free[vertices.len()].first_block as usize];
        let mut next_index: Vec<u32> = self.loops.values().map(|data| data.first_block).collect();
        for &block in dominators.preorder() {
            if let Some(inner) = self.innermost(block) {
                self.blocks[next_index[inner.index()] as usize] = block;
                next_index[inner.index()] += 1;
            }
        }
    }
}

/// A block in the depth-first search. Vertices refer to each other by preorder number.
#[derive(Clone, Copy)]
struct Vertex {
    block: Block,
    /// The number just past its descendants, or `NONE` while the search is among them.
    end: u32,
    /// The header of the innermost loop around it, other than its own.
    header: u32,
    is_header: bool,
    is_irreducible: bool,
    /// The list of the edges whose ends have this vertex as their lowest common ancestor.
    held: u32,
    /// The list of the released edges into it, or into the loop that it heads.
    entries: u32,
}

/// An edge that is no back edge, as a link of one list or the other.
#[derive(Clone, Copy)]
struct Link {
    source: u32,
    target: u32,
    next: u32,
}

struct Search {
    number: Table<Block, u32>,
    vertices: Vec<Vertex>,
    links: Vec<Link>,
}

impl Search {
    fn run(func: &Function) -> Self {
        let mut search = Self {
            number: func.block_table(NONE),
            vertices: Vec::with_capacity(func.block_capacity()),
            links: Vec::with_capacity(func.edge_capacity()),
        };
        // A finished vertex joins its parent, so a set's root is its lowest ancestor on the stack.
        let mut finished = DisjointSets::new(func.block_capacity());
        let mut stack = vec![(search.discover(Block::ENTRY), func.succ_blocks(Block::ENTRY))];
        while let Some((source, pending)) = stack.last_mut() {
            let source = *source;
            let Some(succ) = pending.next() else {
                search.vertices[source as usize].end = search.vertices.len() as u32;
                stack.pop();
                finished.attach(source, stack.last().map_or(source, |&(parent, _)| parent));
                continue;
            };
            let ancestor = match search.number[succ] {
                NONE => {
                    stack.push((search.discover(succ), func.succ_blocks(succ)));
                    source
                }
                target if search.vertices[target as usize].end == NONE => continue,
                target => finished.find(target),
            };
            let next =
                std::mem::replace(&mut search.vertices[ancestor as usize].held, search.links.len() as u32);
            search.links.push(Link { source, target: search.number[succ], next });
        }
        search
    }

    fn discover(&mut self, block: Block) -> u32 {
        self.number[block] = self.vertices.len() as u32;
        self.vertices.push(Vertex {
            block,
            end: NONE,
            header: NONE,
            is_header: false,
            is_irreducible: false,
            held: NONE,
            entries: NONE,
        });
        self.number[block]
    }

    fn collapse_loops(&mut self, func: &Function, dominators: &Dominators) {
        let mut collapsed = DisjointSets::new(self.vertices.len());
        let mut pending = Vec::new();
        for header in (0..self.vertices.len() as u32).rev() {
            let Vertex { block, end, mut held, .. } = self.vertices[header as usize];
            while let Some(link) = self.links.get_mut(held as usize) {
                let entries = &mut self.vertices[collapsed.find(link.target) as usize].entries;
                // The link moves from the head of one list to the head of the other.
                (held, link.next, *entries) = (link.next, *entries, held);
            }
            for latch in func.pred_blocks(block).filter(|&pred| (header..end).contains(&self.number[pred])) {
                self.vertices[header as usize].is_header = true;
                self.vertices[header as usize].is_irreducible |= !dominators.dominates(block, latch);
                pending.push(self.number[latch]);
            }
            while let Some(vertex) = pending.pop() {
                let member = collapsed.find(vertex);
                if member == header {
                    continue;
                }
                collapsed.attach(member, header);
                self.vertices[member as usize].header = header;
                let mut entry = self.vertices[member as usize].entries;
                while let Some(link) = self.links.get(entry as usize) {
                    pending.push(link.source);
                    entry = link.next;
                }
            }
        }
    }
}
