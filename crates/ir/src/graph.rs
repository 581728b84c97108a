//! Blocks and edges, and the ways to walk them.

use std::iter::successors;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityList, EntityRef};

use crate::code::Span;
use crate::edge_list::EdgeList;
use crate::{Block, Edge, Function, Inst, Name, Operand, Pos, Set, Table, Terminator, Var};

#[derive(Clone, Debug)]
pub(crate) struct BlockData {
    pub(crate) label: Name,
    pub(crate) pos: Pos,
    pub(crate) params: EntityList<Var>,
    pub(crate) stmts: Span,
    pub(crate) terminator: Terminator,
    pub(crate) terminator_pos: Pos,
    pub(crate) succs: EdgeList,
    pub(crate) preds: EdgeList,
    /// The neighbours in layout order. A removed block has neither.
    pub(crate) prev: PackedOption<Block>,
    pub(crate) next: PackedOption<Block>,
    pub(crate) address_taken: bool,
    pub(crate) is_cold: bool,
}

impl BlockData {
    #[inline]
    pub(crate) fn between(prev: Option<Block>, next: Option<Block>) -> Self {
        Self {
            label: Name::NONE,
            pos: Pos::NONE,
            params: EntityList::new(),
            stmts: Span::default(),
            terminator: Terminator::Open,
            terminator_pos: Pos::NONE,
            succs: EdgeList::default(),
            preds: EdgeList::default(),
            prev: prev.into(),
            next: next.into(),
            address_taken: false,
            is_cold: false,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct EdgeData {
    pub(crate) source: Block,
    pub(crate) target: Block,
    /// One operand for each parameter of the target.
    pub(crate) args: EntityList<Operand>,
    /// The edge's index among the target's predecessors, which makes unlinking O(1).
    pub(crate) pred_index: u32,
    pub(crate) written: bool,
    pub(crate) preserved: bool,
    pub(crate) executable: bool,
}

/// Why control takes an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeKind {
    Jump,
    True,
    False,
    /// A case of a switch, or its default.
    Case,
    Computed,
    /// A call that could unwind returns.
    CallReturns,
    Unwind,
    /// `return`, `throw` or `halt`.
    Leave,
}

impl Function {
    /// The blocks of the program in layout order, without `ENTRY` and `EXIT`.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = Block> + '_ {
        successors(self.next_block(Block::ENTRY), |&block| self.next_block(block))
            .take_while(|block| block.is_real())
    }

    /// `ENTRY`, the blocks in layout order, and `EXIT`.
    #[inline]
    pub fn all_blocks(&self) -> impl Iterator<Item = Block> + '_ {
        successors(Some(Block::ENTRY), |&block| self.next_block(block))
    }

    /// The same blocks as they lie in memory, which is quicker for a function that is not in the cache.
    pub fn blocks_in_any_order(&self) -> impl Iterator<Item = Block> + '_ {
        self.blocks.keys().filter(|&block| self.contains(block))
    }

    /// The blocks in the order of the numbers that their printed names come from. That is the layout until
    /// [`fix_block_numbers`](Self::fix_block_numbers). From then on a block keeps its number, even once it is
    /// removed, and a new one takes the next.
    pub fn blocks_by_number(&self) -> impl Iterator<Item = Block> + '_ {
        let fixed = self.numbered.iter().flat_map(|(layout, first_new)| {
            layout.iter().copied().chain((*first_new..self.blocks.len()).map(Block::new))
        });
        fixed.chain(self.blocks().take_while(|_| self.numbered.is_none()))
    }

    /// Only the first call counts.
    pub fn fix_block_numbers(&mut self) {
        if self.numbered.is_none() {
            let mut layout = Vec::with_capacity(self.blocks.len());
            layout.extend(self.blocks());
            self.numbered = Some((layout, self.blocks.len()));
        }
    }

    /// Every edge, by the layout order of its source.
    pub fn edges(&self) -> impl Iterator<Item = Edge> + '_ {
        self.all_blocks().flat_map(|block| self.succs(block).iter().copied())
    }

    /// The blocks that `ENTRY` reaches, each before its successors except along back edges.
    ///
    /// Successors are explored last first, so that the first one comes first in the result.
    pub fn reverse_postorder(&self) -> Vec<Block> {
        let mut order = Vec::with_capacity(self.blocks.len());
        let mut seen = self.block_set();
        let mut stack = vec![(Block::ENTRY, self.succs(Block::ENTRY))];
        while let Some((block, pending)) = stack.last_mut() {
            if let Some(&edge) = pending.split_off_last() {
                let target = self.target(edge);
                if seen.insert(target) {
                    stack.push((target, self.succs(target)));
                }
            } else {
                order.push(*block);
                stack.pop();
            }
        }
        order.reverse();
        order
    }

    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.blocks[block].next.expand()
    }

    #[inline]
    pub fn prev_block(&self, block: Block) -> Option<Block> {
        self.blocks[block].prev.expand()
    }

    /// Whether the block is still part of the function.
    #[inline]
    pub fn contains(&self, block: Block) -> bool {
        self.blocks[block].next.is_some() || block == Block::EXIT
    }

    /// How many [`blocks`](Self::blocks) there are.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.block_count
    }

    /// A bound on block handles, removed ones included.
    #[inline]
    pub fn block_capacity(&self) -> usize {
        self.blocks.len()
    }

    /// A bound on edge handles, removed ones included.
    pub fn edge_capacity(&self) -> usize {
        self.edges.len()
    }

    pub fn block_table<V: Clone>(&self, value: V) -> Table<Block, V> {
        Table::new(self.blocks.len(), value)
    }

    pub fn block_set(&self) -> Set<Block> {
        Set::new(self.blocks.len())
    }

    pub fn edge_table<V: Clone>(&self, value: V) -> Table<Edge, V> {
        Table::new(self.edges.len(), value)
    }

    #[inline]
    pub fn label(&self, block: Block) -> Name {
        self.blocks[block].label
    }

    /// Where the block starts in the source: its label or first statement.
    pub fn block_pos(&self, block: Block) -> Pos {
        self.blocks[block].pos
    }

    /// Whether `&&label` was ever applied to the block, which must then keep its identity.
    #[inline]
    pub fn is_address_taken(&self, block: Block) -> bool {
        self.takes_label_addresses && self.blocks[block].address_taken
    }

    /// Whether the block is known to run rarely: it was marked so, or it ends the program.
    pub fn is_cold(&self, block: Block) -> bool {
        self.blocks[block].is_cold
            || matches!(self.terminator(block), Terminator::Halt | Terminator::Unreachable)
    }

    /// Whether the block starts with `catch`.
    #[inline]
    pub fn catches(&self, block: Block) -> bool {
        matches!(self.stmts(block).first(), Some(stmt) if matches!(stmt.inst, Inst::Catch { .. }))
    }

    /// The variables that incoming edges assign, all at once: the block's phis.
    #[inline]
    pub fn block_params(&self, block: Block) -> &[Var] {
        self.blocks[block].params.as_slice(&self.var_lists)
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Terminator {
        self.blocks[block].terminator
    }

    #[inline]
    pub fn terminator_pos(&self, block: Block) -> Pos {
        self.blocks[block].terminator_pos
    }

    /// The outgoing edges, in the order that [`Terminator`] describes.
    #[inline]
    pub fn succs(&self, block: Block) -> &[Edge] {
        self.blocks[block].succs.as_slice(&self.edge_lists)
    }

    /// The incoming edges, in no particular order.
    #[inline]
    pub fn preds(&self, block: Block) -> &[Edge] {
        self.blocks[block].preds.as_slice(&self.edge_lists)
    }

    #[inline]
    pub fn succ_blocks(
        &self,
        block: Block,
    ) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + '_ {
        self.succs(block).iter().map(|&edge| self.target(edge))
    }

    #[inline]
    pub fn pred_blocks(
        &self,
        block: Block,
    ) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + '_ {
        self.preds(block).iter().map(|&edge| self.source(edge))
    }

    /// The block's only edge, if it ends in a plain jump.
    #[inline]
    pub fn jump_edge(&self, block: Block) -> Option<Edge> {
        matches!(self.blocks[block].terminator, Terminator::Jump).then(|| self.succs(block)[0])
    }

    #[inline]
    pub fn source(&self, edge: Edge) -> Block {
        self.edges[edge].source
    }

    #[inline]
    pub fn target(&self, edge: Edge) -> Block {
        self.edges[edge].target
    }

    /// The values that the edge gives to the parameters of its target.
    #[inline]
    pub fn args(&self, edge: Edge) -> &[Operand] {
        self.edges[edge].args.as_slice(&self.arg_lists)
    }

    #[inline]
    pub fn edge_kind(&self, edge: Edge) -> EdgeKind {
        let source = self.source(edge);
        let is_first = || self.succs(source)[0] == edge;
        match self.blocks[source].terminator {
            Terminator::Jump | Terminator::Open => EdgeKind::Jump,
            Terminator::Branch(_) if is_first() => EdgeKind::True,
            Terminator::Branch(_) => EdgeKind::False,
            Terminator::Switch { .. } => EdgeKind::Case,
            Terminator::ComputedJump(_) => EdgeKind::Computed,
            Terminator::Invoke(_) if is_first() => EdgeKind::CallReturns,
            Terminator::Invoke(_) => EdgeKind::Unwind,
            Terminator::Return(_) | Terminator::Throw(_) | Terminator::Halt | Terminator::Unreachable => {
                EdgeKind::Leave
            }
        }
    }

    /// Whether its kind is [`EdgeKind::Unwind`], without telling the others apart.
    #[inline]
    pub fn unwinds(&self, edge: Edge) -> bool {
        let source = self.source(edge);
        matches!(self.blocks[source].terminator, Terminator::Invoke(_)) && self.succs(source)[0] != edge
    }

    /// The result of a call, if it is assigned on this edge.
    #[inline]
    pub fn assigned_on(&self, edge: Edge) -> Option<Var> {
        let source = self.source(edge);
        self.blocks[source].terminator.dest().filter(|_| self.succs(source)[0] == edge)
    }

    /// Whether the edge leaves a block with several successors for one with several predecessors.
    pub fn is_critical(&self, edge: Edge) -> bool {
        self.succs(self.source(edge)).len() > 1 && self.preds(self.target(edge)).len() > 1
    }

    /// Whether the source spelt this jump out, so that it is printed even if it leads to the next line.
    #[inline]
    pub fn is_written(&self, edge: Edge) -> bool {
        self.edges[edge].written
    }

    #[inline]
    pub fn is_preserved(&self, edge: Edge) -> bool {
        self.edges[edge].preserved
    }

    /// Whether an analysis has found that the edge can be taken.
    pub fn is_executable(&self, edge: Edge) -> bool {
        self.edges[edge].executable
    }

    /// Whether some order of the blocks would make the edge the [`fallthrough`](Self::fallthrough).
    #[inline]
    pub fn can_fall_through(&self, edge: Edge) -> bool {
        use EdgeKind::{CallReturns, False, Jump, True};
        matches!(self.edge_kind(edge), Jump | True | False | CallReturns)
            && self.source(edge) != self.target(edge)
    }

    /// The outgoing edge that the printed code takes by running into the next block.
    #[inline]
    pub fn fallthrough(&self, block: Block) -> Option<Edge> {
        let next = self.next_block(block)?;
        let falls = |&edge: &Edge| self.target(edge) == next && !self.is_written(edge);
        match (self.terminator(block), self.succs(block)) {
            (Terminator::Jump | Terminator::Invoke(_), &[first, ..]) => Some(first).filter(falls),
            (Terminator::Branch(_), &[on_true, on_false]) if self.target(on_false) != next => {
                Some(on_true).filter(falls)
            }
            (Terminator::Branch(_), &[_, on_false]) => Some(on_false).filter(falls),
            _ => None,
        }
    }
}
