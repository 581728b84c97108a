//! Removes the blocks that `ENTRY` cannot reach.
//!
//! Works in either form. Linear in edges.

use cfgopt_ir::{Analysis, Block, DependsOn, Function, Raw, Table, Terminator};

use crate::{Context, Pass};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("unreachable", "Remove blocks that ENTRY cannot reach", |func, _, context| {
        run(func, context)
    })
}

pub(crate) fn run(func: &mut Function, context: &mut Context<'_>) {
    let reachable = func.analysis::<Reachable>();
    Raw(func).recount_taken_addresses(&reachable.blocks);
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
        func.blocks().filter(|&block| !reachable.contains[block] && !is_bare_label(block)).collect();
    func.remove_blocks(&dead);
    context.count("unreachable blocks removed", dead.len());
}

/// An analysis, so that the many passes which start by removing unreachable blocks share one walk.
struct Reachable {
    blocks: Vec<Block>,
    contains: Table<Block, bool>,
    is_everything: bool,
}

impl Analysis for Reachable {
    const DEPENDS_ON: DependsOn = DependsOn::Graph;

    fn compute(func: &Function) -> Self {
        let mut contains = func.block_table(false);
        let mut blocks = Vec::with_capacity(func.block_capacity());
        // Depth first and last successor first, which mostly follows the order in memory.
        let mut pending = vec![Block::ENTRY];
        while let Some(block) = pending.pop() {
            blocks.push(block);
            pending.extend(
                func.succ_blocks(block).filter(|&succ| !std::mem::replace(&mut contains[succ], true)),
            );
        }
        Self { is_everything: func.blocks().all(|block| contains[block]), blocks, contains }
    }
}
