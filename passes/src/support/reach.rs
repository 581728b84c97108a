//! Removes unreachable blocks, as every pass must that folds a branch.

use cfgopt_ir::{Analysis, Block, DependsOn, Edge, Function, Pos, Raw, Set, Terminator};

use crate::{At, Context};

pub(crate) fn remove_unreachable(func: &mut Function, context: &mut Context<'_>) {
    let reachable = func.analysis::<Reachable>();
    Raw(func).recount_taken_addresses(&reachable.in_order);
    if reachable.is_everything {
        return;
    }
    let is_bare_label = |block| {
        func.is_address_taken(block)
            && func.stmts(block).is_empty()
            && func.terminator(block) == Terminator::Halt
            && func.preds(block).is_empty()
    };
    let dead: Vec<Block> =
        func.blocks().filter(|&block| !reachable.set.contains(block) && !is_bare_label(block)).collect();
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

/// An analysis, so that the many passes which start by removing unreachable blocks share one walk.
struct Reachable {
    in_order: Vec<Block>,
    set: Set<Block>,
    is_everything: bool,
}

impl Analysis for Reachable {
    const DEPENDS_ON: DependsOn = DependsOn::Graph;

    fn compute(func: &Function) -> Self {
        let (mut set, mut in_order) = (func.block_set(), Vec::with_capacity(func.block_capacity()));
        // Depth first and last successor first, which mostly follows the order in memory.
        let mut pending = vec![Block::ENTRY];
        while let Some(block) = pending.pop() {
            in_order.push(block);
            pending.extend(func.succ_blocks(block).filter(|&succ| set.insert(succ)));
        }
        Self { is_everything: func.blocks().all(|block| set.contains(block)), in_order, set }
    }
}
