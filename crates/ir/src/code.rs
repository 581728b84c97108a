//! Reading and editing the statements of blocks. Nothing here changes an edge's ends.

use std::ops::{Index, Range};

use cranelift_entity::{EntityList, EntityRef};

use crate::{Address, Block, Edge, Function, Inst, InstId, Operand, Pos, Stmt, Terminator, Var};

/// A block's run of the statement arena. A block that outgrows it moves to the arena's end.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    start: u32,
    len: u32,
    capacity: u32,
}

impl Span {
    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }

    /// Cuts the span in two after `len` statements, and returns the second part.
    pub(crate) fn split_off(&mut self, len: usize) -> Self {
        let len = len as u32;
        let tail = Self { start: self.start + len, len: self.len - len, capacity: self.capacity - len };
        (self.len, self.capacity) = (len, len);
        tail
    }
}

const FILLER: Stmt = Stmt { inst: Inst::Nop, pos: Pos::NONE };

impl Index<InstId> for Function {
    type Output = Stmt;

    #[inline]
    fn index(&self, id: InstId) -> &Stmt {
        &self.stmts[id.index()]
    }
}

impl Function {
    #[inline]
    pub fn stmts(&self, block: Block) -> &[Stmt] {
        &self.stmts[self.blocks[block].stmts.range()]
    }

    /// The places of the block's statements, in order. Later ones have greater handles.
    #[inline]
    pub fn inst_ids(
        &self,
        block: Block,
    ) -> impl DoubleEndedIterator<Item = InstId> + ExactSizeIterator + use<> {
        self.blocks[block].stmts.range().map(InstId::new)
    }

    /// Every statement, in layout order.
    pub fn all_stmts(&self) -> impl Iterator<Item = &Stmt> {
        self.blocks().flat_map(|block| self.stmts(block))
    }

    /// The block's statements, and then the call that ends it, if one does.
    pub fn insts_and_call(&self, block: Block) -> impl DoubleEndedIterator<Item = (Inst, Pos)> {
        let call = if let Terminator::Invoke(call) = self.terminator(block) { Some(call) } else { None };
        let last = call.map(|call| (Inst::Call(call), self.terminator_pos(block)));
        self.stmts(block).iter().map(|stmt| (stmt.inst, stmt.pos)).chain(last)
    }

    /// The number of statements and terminators.
    #[inline]
    pub fn size(&self) -> usize {
        self.stmt_count + self.block_count
    }

    /// Visits what `inst` reads, from left to right.
    #[inline(always)]
    pub fn each_operand(&self, inst: &Inst, visit: impl FnMut(Operand)) {
        inst.each_operand(&self.operand_lists, visit);
    }

    /// Visits what the block's terminator reads. Edge arguments are not included.
    #[inline(always)]
    pub fn each_terminator_operand(&self, block: Block, visit: impl FnMut(Operand)) {
        self.blocks[block].terminator.each_operand(&self.operand_lists, visit);
    }

    /// Visits everything that the block reads: statements, terminator and outgoing arguments.
    #[inline]
    pub fn each_block_operand(&self, block: Block, mut visit: impl FnMut(Operand)) {
        for stmt in self.stmts(block) {
            self.each_operand(&stmt.inst, &mut visit);
        }
        self.each_end_operand(block, visit);
    }

    /// Visits what the block's terminator reads, and the arguments of its edges.
    #[inline]
    pub fn each_end_operand(&self, block: Block, mut visit: impl FnMut(Operand)) {
        self.each_terminator_operand(block, &mut visit);
        for &edge in self.succs(block) {
            for &arg in self.args(edge) {
                visit(arg);
            }
        }
    }

    /// Visits everything that the block assigns: parameters, statements and terminator.
    #[inline]
    pub fn each_block_dest(&self, block: Block, mut visit: impl FnMut(Var)) {
        for &param in self.block_params(block) {
            visit(param);
        }
        for dest in self.stmts(block).iter().filter_map(|stmt| stmt.inst.dest()) {
            visit(dest);
        }
        if let Some(result) = self.terminator(block).dest() {
            visit(result);
        }
    }

    #[inline(always)]
    pub fn push(&mut self, block: Block, inst: Inst, pos: Pos) {
        self.note_new(inst);
        let span = &mut self.blocks[block].stmts;
        if span.range().end == self.stmts.len() {
            span.len += 1;
            span.capacity = span.len;
            self.stmt_count += 1;
            self.stmts.push(Stmt { inst, pos });
        } else {
            let at = self.grow(block, 1);
            self.stmts[at] = Stmt { inst, pos };
        }
    }

    /// Puts `stmts` before the block's statement number `index`.
    pub fn insert(&mut self, block: Block, index: usize, stmts: &[Stmt]) {
        for stmt in stmts {
            self.note_new(stmt.inst);
        }
        let old_end = self.grow(block, stmts.len());
        let at = self.blocks[block].stmts.start as usize + index;
        self.stmts.copy_within(at..old_end, at + stmts.len());
        self.stmts[at..at + stmts.len()].copy_from_slice(stmts);
    }

    /// Puts `stmts` as early in the block as they may stand, which is after any `catch`.
    pub fn prepend(&mut self, block: Block, stmts: &[Stmt]) {
        self.insert(block, usize::from(self.catches(block)), stmts);
    }

    pub fn set_stmts(&mut self, block: Block, stmts: &[Stmt]) {
        self.truncate(block, 0);
        self.insert(block, 0, stmts);
    }

    /// Keeps only the block's first `len` statements.
    #[inline]
    pub fn truncate(&mut self, block: Block, len: usize) {
        self.touch_around_stmts();
        let span = &mut self.blocks[block].stmts;
        let removed = span.len.saturating_sub(len as u32);
        span.len -= removed;
        self.stmt_count -= removed as usize;
    }

    /// Moves all statements of `from` to the end of `to`.
    pub(crate) fn move_stmts(&mut self, from: Block, to: Block) {
        let moved = std::mem::take(&mut self.blocks[from].stmts);
        self.stmt_count -= moved.len as usize;
        let span = &mut self.blocks[to].stmts;
        if span.start + span.capacity == moved.start {
            span.capacity += moved.capacity;
        }
        let at = self.grow(to, moved.len as usize);
        self.stmts.copy_within(moved.range(), at);
    }

    pub(crate) fn repack(&mut self) {
        // Waiting until half the room is idle keeps the total linear.
        if self.stmts.len() >= 2 * self.stmt_count + self.block_count + 64 {
            self.pack_stmts();
        }
    }

    pub(crate) fn pack_stmts(&mut self) {
        self.touch_around_stmts();
        let (mut stmts, mut next) = (Vec::with_capacity(self.stmt_count), Some(Block::ENTRY));
        while let Some(block) = next {
            let span = &mut self.blocks[block].stmts;
            let start = stmts.len() as u32;
            stmts.extend_from_slice(&self.stmts[span.range()]);
            *span = Span { start, len: span.len, capacity: span.len };
            next = self.next_block(block);
        }
        self.stmts = stmts;
    }

    /// Lengthens the block by `extra` unset statements, and returns the arena index of the first.
    fn grow(&mut self, block: Block, extra: usize) -> usize {
        let span = &mut self.blocks[block].stmts;
        let len = span.len + extra as u32;
        if len > span.capacity {
            if (span.start + span.capacity) as usize != self.stmts.len() {
                let start = self.stmts.len() as u32;
                self.stmts.extend_from_within(span.range());
                span.start = start;
            }
            span.capacity = len + span.len / 2;
            self.stmts.resize((span.start + span.capacity) as usize, FILLER);
        }
        let first_new = span.range().end;
        span.len = len;
        self.stmt_count += extra;
        first_new
    }

    /// Deletes the statements that `keep` rejects, and returns how many those were.
    #[inline]
    pub fn retain(&mut self, block: Block, mut keep: impl FnMut(InstId, &Stmt) -> bool) -> usize {
        let range = self.blocks[block].stmts.range();
        let mut end = range.start;
        for index in range.clone() {
            let stmt = self.stmts[index];
            if keep(InstId::new(index), &stmt) {
                self.stmts[end] = stmt;
                end += 1;
            }
        }
        if end != range.end {
            self.truncate(block, end - range.start);
        }
        range.end - end
    }

    /// Replaces an instruction, keeping its source position.
    #[inline]
    pub fn replace(&mut self, id: InstId, inst: Inst) {
        self.note_new(inst);
        self.stmts[id.index()].inst = inst;
    }

    #[inline]
    fn note_new(&mut self, inst: Inst) {
        self.touch_code();
        if let Inst::AddressOf { target: Address::Label(block), .. } = inst {
            self.blocks[block].address_taken = true;
            self.takes_label_addresses = true;
        }
    }

    /// Replaces a terminator by one of the same kind, which keeps the edges as they are.
    pub fn replace_terminator(&mut self, block: Block, terminator: Terminator) {
        let old = &mut self.blocks[block].terminator;
        assert_eq!(std::mem::discriminant(old), std::mem::discriminant(&terminator));
        *old = terminator;
        self.touch_around_stmts();
    }

    /// Replaces each operand of a statement by what `map` gives for it, from left to right.
    #[inline(always)]
    pub fn map_operands(&mut self, id: InstId, map: impl FnMut(Operand) -> Operand) {
        let revision = &mut self.revision.code;
        self.stmts[id.index()].inst.each_operand_mut(&mut self.operand_lists, replacer(revision, map));
    }

    #[inline]
    pub fn map_terminator_operands(&mut self, block: Block, map: impl FnMut(Operand) -> Operand) {
        let revision = &mut self.revision.code;
        self.blocks[block].terminator.each_operand_mut(&mut self.operand_lists, replacer(revision, map));
    }

    /// Maps what the block's terminator reads, and the arguments of its edges.
    #[inline]
    pub fn map_end_operands(&mut self, block: Block, mut map: impl FnMut(Operand) -> Operand) {
        self.map_terminator_operands(block, &mut map);
        let mut replace = replacer(&mut self.revision.code, map);
        for &edge in self.blocks[block].succs.as_slice(&self.edge_lists) {
            for arg in self.edges[edge].args.as_mut_slice(&mut self.arg_lists) {
                replace(arg);
            }
        }
    }

    /// Maps everything that [`each_block_operand`](Self::each_block_operand) visits.
    #[inline]
    pub fn map_block_operands(&mut self, block: Block, mut map: impl FnMut(Operand) -> Operand) {
        for id in self.inst_ids(block) {
            self.map_operands(id, &mut map);
        }
        self.map_end_operands(block, map);
    }

    /// Maps the operands of the whole function.
    #[inline]
    pub fn map_all_operands(&mut self, mut map: impl FnMut(Operand) -> Operand) {
        let mut next = Some(Block::ENTRY);
        while let Some(block) = next {
            self.map_block_operands(block, &mut map);
            next = self.next_block(block);
        }
    }

    #[inline]
    pub fn set_arg(&mut self, edge: Edge, index: usize, value: Operand) {
        self.touch_code();
        self.edges[edge].args.as_mut_slice(&mut self.arg_lists)[index] = value;
    }

    /// Gives `block` a new last parameter, with the argument that `arg` gives for each incoming edge.
    pub fn add_param(&mut self, block: Block, param: Var, mut arg: impl FnMut(Edge) -> Operand) {
        self.touch_code();
        self.blocks[block].params.push(param, &mut self.var_lists);
        for &edge in self.blocks[block].preds.as_slice(&self.edge_lists) {
            self.edges[edge].args.push(arg(edge), &mut self.arg_lists);
        }
    }

    /// Deletes the parameters that `keep` rejects, with their arguments. Returns how many went.
    #[inline]
    pub fn retain_params(&mut self, block: Block, mut keep: impl FnMut(usize, Var) -> bool) -> usize {
        let params = self.block_params(block);
        if params.is_empty() {
            return 0;
        }
        let kept: smallvec::SmallVec<[usize; 8]> =
            (0..params.len()).filter(|&i| keep(i, params[i])).collect();
        let removed = params.len() - kept.len();
        if removed > 0 {
            self.touch_code();
            select(&mut self.blocks[block].params, &kept, &mut self.var_lists);
            for &edge in self.blocks[block].preds.as_slice(&self.edge_lists) {
                select(&mut self.edges[edge].args, &kept, &mut self.arg_lists);
            }
        }
        removed
    }
}

/// Turns a mapping into an in-place update that counts as an edit only where it changes something.
#[inline(always)]
fn replacer(revision: &mut u64, mut map: impl FnMut(Operand) -> Operand) -> impl FnMut(&mut Operand) {
    move |operand| {
        let new = map(*operand);
        *revision += u64::from(new != *operand);
        *operand = new;
    }
}

/// Keeps the elements at the ascending indices `kept`.
fn select<T>(list: &mut EntityList<T>, kept: &[usize], pool: &mut cranelift_entity::ListPool<T>)
where
    T: EntityRef + cranelift_entity::packed_option::ReservedValue,
{
    let elements = list.as_mut_slice(pool);
    for (to, &from) in kept.iter().enumerate() {
        elements[to] = elements[from];
    }
    list.truncate(kept.len(), pool);
}
