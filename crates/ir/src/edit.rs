//! Edits of the graph. Each keeps predecessors, arguments and cached analyses right.

use cranelift_entity::EntityList;
use smallvec::SmallVec;

use crate::graph::{BlockData, EdgeData};
use crate::{Block, Const, Edge, EdgeKind, Function, Inst, Name, Operand, Pos, Terminator, Var};

/// Why an edge cannot be moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Pinned {
    #[error("the edge is a computed jump")]
    Computed,
    #[error("the edge unwinds, or would enter a handler without unwinding")]
    Unwind,
    #[error("the edge leaves the function")]
    Leaves,
    #[error("the edge is marked `preserve`")]
    Preserved,
}

impl Function {
    /// Adds an empty, unterminated block after `anchor` in the layout.
    #[inline]
    pub fn new_block_after(&mut self, anchor: Block) -> Block {
        let block = self.blocks.push(BlockData::between(None, None));
        self.link_block(block, anchor);
        self.touch_graph();
        block
    }

    /// Adds an empty, unterminated block before `anchor`; before `EXIT` is the end of the function.
    #[inline]
    pub fn new_block_before(&mut self, anchor: Block) -> Block {
        self.new_block_after(self.prev_block(anchor).expect("no block precedes ENTRY"))
    }

    #[inline]
    pub fn set_label(&mut self, block: Block, label: Name) {
        self.touch_code();
        self.blocks[block].label = label;
    }

    #[inline]
    pub fn set_block_pos(&mut self, block: Block, pos: Pos) {
        self.blocks[block].pos = pos;
    }

    /// Changes the layout only. No edge moves; the writer adds the jumps that this needs.
    #[inline]
    pub fn move_block_after(&mut self, block: Block, anchor: Block) {
        if block != anchor && self.next_block(anchor) != Some(block) {
            self.unlink_block(block);
            self.link_block(block, anchor);
            self.touch_around_stmts();
        }
    }

    /// Replaces the block's terminator and outgoing edges. Arguments of the new edges start undefined.
    #[inline]
    pub fn terminate(&mut self, block: Block, terminator: Terminator, pos: Pos, targets: &[Block]) {
        self.remove_succs(block);
        for &target in targets {
            self.add_edge(block, target);
        }
        self.blocks[block].terminator = terminator;
        self.blocks[block].terminator_pos = pos;
    }

    /// Ends the block with a jump to `target`, and returns the edge.
    pub fn jump(&mut self, block: Block, target: Block, args: &[Operand]) -> Edge {
        self.terminate(block, Terminator::Jump, self.terminator_pos(block), &[target]);
        let edge = self.succs(block)[0];
        self.set_args(edge, args);
        edge
    }

    #[inline]
    pub fn set_args(&mut self, edge: Edge, args: &[Operand]) {
        assert_eq!(args.len(), self.block_params(self.target(edge)).len(), "one argument per parameter");
        self.touch_around_stmts();
        self.edges[edge].args.clear(&mut self.arg_lists);
        self.edges[edge].args = EntityList::from_slice(args, &mut self.arg_lists);
    }

    #[inline]
    pub(crate) fn set_written(&mut self, edge: Edge, written: bool) {
        if std::mem::replace(&mut self.edges[edge].written, written) != written {
            self.touch_around_stmts();
        }
    }

    /// Lets every jump to the next block fall through, and returns how many did not before.
    pub fn drop_jumps_to_next_line(&mut self) -> usize {
        let (mut dropped, mut block) = (0, Block::ENTRY);
        while let Some(next) = self.next_block(block) {
            if matches!(self.terminator(block), Terminator::Jump | Terminator::Branch(_))
                && self.fallthrough(block).is_none()
            {
                for slot in 0..self.succs(block).len() {
                    let edge = self.succs(block)[slot];
                    if self.target(edge) == next {
                        self.set_written(edge, false);
                    }
                }
                dropped += usize::from(self.fallthrough(block).is_some());
            }
            block = next;
        }
        dropped
    }

    /// Forbids redirecting, splitting or merging the edge. It may still go if it is never taken.
    pub fn preserve(&mut self, edge: Edge) {
        self.touch_code();
        self.edges[edge].preserved = true;
    }

    /// Whether [`redirect`](Self::redirect) may move the edge.
    #[inline]
    pub fn check_movable(&self, edge: Edge) -> Result<(), Pinned> {
        match self.edge_kind(edge) {
            _ if self.is_preserved(edge) => Err(Pinned::Preserved),
            EdgeKind::Computed => Err(Pinned::Computed),
            EdgeKind::Leave => Err(Pinned::Leaves),
            EdgeKind::Unwind => Err(Pinned::Unwind),
            _ => Ok(()),
        }
    }

    /// Whether [`split_edge`](Self::split_edge) may put a block on the edge.
    pub fn check_splittable(&self, edge: Edge) -> Result<(), Pinned> {
        let target = self.target(edge);
        match self.check_movable(edge) {
            // Splitting one edge into a `catch` moves all of them.
            Err(Pinned::Unwind)
                if self.catches(target) && self.preds(target).iter().any(|&e| self.is_preserved(e)) =>
            {
                Err(Pinned::Preserved)
            }
            Err(Pinned::Unwind) => Ok(()),
            verdict => verdict,
        }
    }

    /// Points the edge at another block, with arguments for that block's parameters.
    pub fn redirect(&mut self, edge: Edge, target: Block, args: &[Operand]) -> Result<(), Pinned> {
        self.check_movable(edge)?;
        if self.catches(target) {
            return Err(Pinned::Unwind);
        }
        self.retarget(edge, target);
        self.set_args(edge, args);
        Ok(())
    }

    /// Puts a new block on the edge and returns it. The edge now ends there, and the new block's
    /// jump carries the arguments.
    ///
    /// A `catch` must come straight after unwinding, so when the target has one, every edge into it
    /// gets a block with its own `catch`.
    pub fn split_edge(&mut self, edge: Edge) -> Result<Block, Pinned> {
        self.check_splittable(edge)?;
        let target = self.target(edge);
        if self.catches(target) {
            self.split_handler(target);
        } else {
            self.interpose(edge);
        }
        Ok(self.target(edge))
    }

    pub(crate) fn interpose(&mut self, edge: Edge) -> Block {
        let (source, target) = (self.source(edge), self.target(edge));
        let before_target = self.prev_block(target).expect("no edge enters ENTRY");
        // The new block must not come between a block and the one that it falls into.
        let anchor = if self.fallthrough(before_target).is_none() && source != Block::ENTRY {
            before_target
        } else {
            source
        };
        let middle = self.new_block_after(anchor);
        let args = self.edges[edge].args.take();
        self.retarget(edge, middle);
        self.terminate(middle, Terminator::Jump, self.terminator_pos(source), &[target]);
        let onward = self.succs(middle)[0];
        self.edges[onward].args.clear(&mut self.arg_lists);
        self.edges[onward].args = args;
        middle
    }

    fn split_handler(&mut self, handler: Block) {
        let catch = self.stmts(handler)[0];
        let caught = catch.inst.dest().expect("a catch has a destination");
        self.retain(handler, |_, stmt| !matches!(stmt.inst, Inst::Catch { .. }));
        let mut versions = rustc_hash::FxHashMap::default();
        for edge in self.preds(handler).to_vec() {
            let pad = self.interpose(edge);
            let onward = self.succs(pad)[0];
            // The pad's arguments are read after its `catch`, so that must not overwrite one.
            let joins = self.is_ssa() || !self.block_params(handler).is_empty();
            let dest = if joins { self.new_version(caught) } else { caught };
            self.push(pad, Inst::Catch { dest }, catch.pos);
            versions.insert(onward, dest);
        }
        if self.is_ssa() {
            self.add_param(handler, caught, |edge| versions[&edge].into());
        } else if !self.block_params(handler).is_empty() {
            let joined = self.new_version(caught);
            self.add_param(handler, joined, |edge| versions[&edge].into());
            self.prepend(
                handler,
                &[crate::Stmt { inst: Inst::Copy { dest: caught, src: joined.into() }, ..catch }],
            );
        }
    }

    /// A block that runs first and only once, made if the function has none.
    pub fn first_block(&mut self) -> Block {
        let start = self.succs(Block::ENTRY)[0];
        crate::Raw(self).block_starting(start)
    }

    /// Moves the statements from number `index` on, and the terminator, to a new block that
    /// follows. Returns that block; the old one jumps to it.
    pub fn split_block(&mut self, block: Block, index: usize) -> Block {
        let tail = self.new_block_after(block);
        self.blocks[tail].stmts = self.blocks[block].stmts.split_off(index);
        self.move_terminator(block, tail);
        self.blocks[tail].pos = self.stmts(tail).first().map_or(self.terminator_pos(tail), |stmt| stmt.pos);
        self.terminate(block, Terminator::Jump, Pos::NONE, &[tail]);
        tail
    }

    /// The block that [`merge_successor`](Self::merge_successor) would append to `block`.
    #[inline]
    pub(crate) fn mergeable_successor(&self, block: Block) -> Option<Block> {
        let edge = self.jump_edge(block)?;
        let next = self.target(edge);
        let joined = block.is_real() && next.is_real() && next != block && self.preds(next).len() == 1;
        (joined && !self.is_preserved(edge) && !self.is_address_taken(next)).then_some(next)
    }

    /// Appends the block's only successor to it, if nothing else leads there. The successor's
    /// parameters become copies. Returns whether it did.
    pub fn merge_successor(&mut self, block: Block) -> bool {
        let Some(next) = self.mergeable_successor(block) else { return false };
        if !self.block_params(next).is_empty() {
            let args = self.args(self.succs(block)[0]);
            let moves: Vec<(Var, Operand)> =
                self.block_params(next).iter().copied().zip(args.iter().copied()).collect();
            for inst in self.sequence_copies(&moves) {
                self.push(block, inst, Pos::NONE);
            }
        }
        self.move_stmts(next, block);
        self.move_terminator(next, block);
        if self.blocks[block].pos == Pos::NONE {
            self.blocks[block].pos = self.blocks[next].pos;
        }
        self.unlink_block(next);
        true
    }

    /// Makes the edge's source jump along it always, and removes its other edges.
    pub fn keep_only(&mut self, edge: Edge) {
        let block = self.source(edge);
        let others: SmallVec<[Edge; 2]> =
            self.succs(block).iter().copied().filter(|&other| other != edge).collect();
        for other in others {
            self.unlink_edge(other);
        }
        let data = &mut self.blocks[block];
        data.succs.clear(&mut self.edge_lists);
        data.succs.push(edge, &mut self.edge_lists);
        data.terminator = Terminator::Jump;
        self.edges[edge].written = false;
        self.touch_graph();
    }

    /// Removes blocks that only each other lead to. One whose address was taken stays as a label
    /// with a `halt`, so that the address remains distinct.
    pub fn remove_blocks(&mut self, blocks: &[Block]) {
        for &block in blocks {
            self.remove_succs(block);
        }
        for &block in blocks {
            assert!(block.is_real() && self.preds(block).is_empty(), "{block} is still in use");
            self.retain_params(block, |_, _| false);
            self.retain(block, |_, _| false);
            if self.is_address_taken(block) {
                self.terminate(block, Terminator::Halt, self.block_pos(block), &[Block::EXIT]);
            } else {
                self.unlink_block(block);
            }
        }
    }

    fn move_terminator(&mut self, from: Block, to: Block) {
        self.remove_succs(to);
        let source = &mut self.blocks[from];
        let moved = (std::mem::replace(&mut source.terminator, Terminator::Open), source.terminator_pos);
        let succs = std::mem::take(&mut source.succs);
        for &edge in succs.as_slice(&self.edge_lists) {
            self.edges[edge].source = to;
        }
        let data = &mut self.blocks[to];
        (data.terminator, data.terminator_pos) = moved;
        data.succs = succs;
    }

    #[inline]
    fn add_edge(&mut self, source: Block, target: Block) {
        let mut args = EntityList::new();
        for index in 0..self.block_params(target).len() {
            let undefined = self.constant(Const::Undefined(self[self.block_params(target)[index]].ty));
            args.push(undefined, &mut self.arg_lists);
        }
        let edge = self.edges.next_key();
        let pred_index = self.blocks[target].preds.push(edge, &mut self.edge_lists) as u32;
        self.edges.push(EdgeData {
            source,
            target,
            args,
            pred_index,
            written: false,
            preserved: false,
            executable: false,
        });
        self.blocks[source].succs.push(edge, &mut self.edge_lists);
    }

    #[inline]
    fn remove_succs(&mut self, block: Block) {
        self.touch_graph();
        for slot in 0..self.succs(block).len() {
            self.unlink_edge(self.succs(block)[slot]);
        }
        self.blocks[block].succs.clear(&mut self.edge_lists);
        self.blocks[block].terminator = Terminator::Open;
    }

    fn retarget(&mut self, edge: Edge, target: Block) {
        self.touch_graph();
        self.unlink_edge(edge);
        let pred_index = self.blocks[target].preds.push(edge, &mut self.edge_lists) as u32;
        let data = &mut self.edges[edge];
        (data.target, data.pred_index, data.written) = (target, pred_index, false);
    }

    /// Takes the edge out of its target's predecessors.
    #[inline]
    fn unlink_edge(&mut self, edge: Edge) {
        let EdgeData { target, pred_index, .. } = self.edges[edge];
        let preds = &mut self.blocks[target].preds;
        preds.swap_remove(pred_index as usize, &mut self.edge_lists);
        if let Some(&moved) = preds.as_slice(&self.edge_lists).get(pred_index as usize) {
            self.edges[moved].pred_index = pred_index;
        }
    }

    #[inline]
    fn link_block(&mut self, block: Block, anchor: Block) {
        let next = self.next_block(anchor).expect("no block follows EXIT");
        self.blocks[anchor].next = block.into();
        self.blocks[next].prev = block.into();
        let data = &mut self.blocks[block];
        (data.prev, data.next) = (anchor.into(), next.into());
        self.block_count += 1;
        self.links_made += 1;
    }

    #[inline]
    fn unlink_block(&mut self, block: Block) {
        let data = &mut self.blocks[block];
        let (prev, next) = (data.prev.take(), data.next.take());
        let (prev, next) = prev.zip(next).expect("ENTRY and EXIT stay where they are");
        self.blocks[prev].next = next.into();
        self.blocks[next].prev = prev.into();
        self.block_count -= 1;
    }
}
