//! Simplifies the graph until nothing is left to do:
//!
//! ```text
//!   join a straight line      bypass a lone jump       fold a pointless branch
//!      A → B   ⇒   AB        A → · → B  ⇒  A → B        A ⇉ B   ⇒   A → B
//! ```
//!
//! Last it drops jumps to the next line. Works in either form. Near-linear: a chain of jumps is
//! shortened as it is followed.

use cfgopt_ir::{Block, Edge, Function, Operand, Set, Symbols, Terminator};
use smallvec::SmallVec;

use crate::support::drop_jumps_to_next_line;
use crate::{At, Context, Pass};

/// Bypassing a block copies its jump's arguments to each of its predecessors; this caps the copies.
const MAX_COPIED_ARGS: usize = 4096;

pub(crate) fn pass() -> Pass {
    Pass::on_functions(
        "merge",
        "Join straight-line blocks, bypass lone jumps and fold pointless branches",
        run,
    )
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let mut pending: Vec<Block> = func.blocks().collect();
    pending.reverse();
    let mut merger = Merger {
        settled: func.block_set(),
        on_chain: func.block_set(),
        func,
        context,
        pending,
        chain: Vec::new(),
    };
    while let Some(block) = merger.pending.pop() {
        merger.settled.insert(block);
        if merger.func.contains(block) {
            merger.simplify(block);
        }
    }
    drop_jumps_to_next_line(func, "jumps to the next line dropped", context);
}

struct Merger<'a, 'c> {
    func: &'a mut Function,
    context: &'a mut Context<'c>,
    pending: Vec<Block>,
    /// The blocks that are not pending.
    settled: Set<Block>,
    chain: Vec<Block>,
    on_chain: Set<Block>,
}

impl Merger<'_, '_> {
    fn revisit(&mut self, block: Block) {
        if self.settled.contains(block) {
            self.settled.remove(block);
            self.pending.push(block);
        }
    }

    /// Revisits the block that could now absorb `block`.
    fn revisit_only_pred(&mut self, block: Block) {
        if let &[edge] = self.func.preds(block) {
            self.revisit(self.func.source(edge));
        }
    }

    fn simplify(&mut self, block: Block) {
        loop {
            self.fold_branch(block);
            let next = self.func.jump_edge(block).map(|edge| self.func.target(edge));
            let Some(next) = next.filter(|_| self.func.merge_successor(block)) else { break };
            self.context.changed(self.func, self.func.block_pos(next), "blocks joined", |say| {
                format!("joined {} to its predecessor: no other block leads there", say.block(next))
            });
        }
        if self.lone_jump(block).is_some() {
            self.bypass_chain(block);
        }
    }

    fn fold_branch(&mut self, block: Block) {
        let func = &*self.func;
        let (Terminator::Branch(_) | Terminator::Switch { .. }, [first, others @ ..]) =
            (func.terminator(block), func.succs(block))
        else {
            return;
        };
        let is_same = |&other: &Edge| {
            func.target(other) == func.target(*first) && func.args(other) == func.args(*first)
        };
        // Its cases are redirected first to last, so testing from the back fails early.
        if others.iter().rev().all(is_same) && !func.succs(block).iter().any(|&edge| func.is_preserved(edge))
        {
            self.context.changed(func, At::End(block), "branches folded", |say| {
                format!("removed {}: every way leads to {}", say.end(block), say.block(func.target(*first)))
            });
            self.func.keep_only(*first);
        }
    }

    /// The edge of a block that does nothing but take it. The block at the very end has no jump to save.
    fn lone_jump(&self, block: Block) -> Option<Edge> {
        let func = &*self.func;
        let edge = func
            .jump_edge(block)
            .filter(|_| func.stmts(block).is_empty() && func.block_params(block).is_empty())?;
        let is_cheap = func.preds(block).len().saturating_sub(1) * func.args(edge).len() <= MAX_COPIED_ARGS;
        (func.target(edge) != Block::EXIT
            && func.target(edge) != block
            && !func.is_preserved(edge)
            && is_cheap)
            .then_some(edge)
    }

    /// Bypasses the lone jumps from `first` on, last one first, so that no edge moves twice.
    fn bypass_chain(&mut self, first: Block) {
        let mut block = first;
        while let Some(edge) = self.lone_jump(block).filter(|_| self.on_chain.insert(block)) {
            self.chain.push(block);
            block = self.func.target(edge);
        }
        while let Some(block) = self.chain.pop() {
            self.on_chain.remove(block);
            if let Some(edge) = self.lone_jump(block) {
                self.bypass(block, edge);
            }
        }
    }

    fn bypass(&mut self, block: Block, onward: Edge) {
        let target = self.func.target(onward);
        let (args, ways_in): (SmallVec<[Operand; 4]>, _) =
            (self.func.args(onward).into(), self.func.preds(block).len());
        for edge in SmallVec::<[Edge; 4]>::from(self.func.preds(block)) {
            let source = self.func.source(edge);
            // The code has to start with this jump unless its target comes next.
            let is_needed = source == Block::ENTRY && self.func.next_block(block) != Some(target);
            if !is_needed && self.func.redirect(edge, target, &args).is_ok() {
                self.revisit(source);
            }
        }
        let is_unused = self.func.preds(block).is_empty() && !self.func.is_address_taken(block);
        if is_unused || self.func.preds(block).len() < ways_in {
            let figure = is_unused.then_some("jumps bypassed");
            self.context.changed(self.func, self.func.block_pos(block), figure, |say| {
                format!("bypassed {}: it only leads on to {}", say.block(block), say.block(target))
            });
        }
        if is_unused {
            self.func.remove_blocks(&[block]);
        }
        self.revisit_only_pred(target);
    }
}
