//! Removes unreachable blocks, as every pass must that folds a branch.

use cfgopt_analysis::Dominators;
use cfgopt_ir::{Block, Edge, Function, Pos, Raw, Terminator};

use crate::{At, Context};

pub(crate) fn remove_unreachable(func: &mut Function, context: &mut Context<'_>) {
    // Nearly every pass wants these next, so they cost less than a search of its own.
    let dominators = func.analysis::<Dominators>();
    Raw(func).recount_taken_addresses(dominators.preorder());
    let ends = 1 + usize::from(dominators.is_reachable(Block::EXIT));
    if dominators.preorder().len() == func.block_count() + ends {
        return;
    }
    let is_bare_label = |block| {
        func.is_address_taken(block)
            && func.stmts(block).is_empty()
            && func.terminator(block) == Terminator::Halt
            && func.preds(block).is_empty()
    };
    let dead: Vec<Block> =
        func.blocks().filter(|&block| !dominators.is_reachable(block) && !is_bare_label(block)).collect();
    for &block in &dead {
        let is_written = func.block_pos(block) != Pos::NONE || !func.stmts(block).is_empty();
        let at = if is_written { At::Block(block) } else { At::Nowhere };
        context.changed(func, at, "unreachable blocks removed", |say| {
            format!("removed {}: no path from the start leads there", say.block(block))
        });
    }
    func.remove_blocks(&dead);
}

/// Makes each of `edges` the only way out of its block.
pub(crate) fn take_always(func: &mut Function, edges: &[Edge], context: &mut Context<'_>) {
    for &edge in edges {
        func.keep_only(edge);
    }
    if !edges.is_empty() {
        remove_unreachable(func, context);
    }
}
