//! Removes the blocks that `ENTRY` cannot reach.
//!
//! Works in either form. Linear in edges.

use cfgopt_ir::{Block, Function, Terminator};

use crate::{Context, Pass};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("unreachable", "Remove blocks that ENTRY cannot reach", |func, _, context| {
        run(func, context)
    })
}

pub(crate) fn run(func: &mut Function, context: &mut Context<'_>) {
    let mut is_reached = func.block_table(false);
    let mut reached = Vec::with_capacity(func.block_capacity());
    reached.push(Block::ENTRY);
    let mut next = 0;
    while let Some(&block) = reached.get(next) {
        reached
            .extend(func.succ_blocks(block).filter(|&succ| !std::mem::replace(&mut is_reached[succ], true)));
        next += 1;
    }
    func.recount_taken_addresses(&reached);
    let is_bare_label = |block| {
        func.is_address_taken(block)
            && func.stmts(block).is_empty()
            && func.terminator(block) == Terminator::Halt
            && func.preds(block).is_empty()
    };
    let dead: Vec<Block> =
        func.blocks().filter(|&block| !is_reached[block] && !is_bare_label(block)).collect();
    func.remove_blocks(&dead);
    context.count("unreachable blocks removed", dead.len());
}
