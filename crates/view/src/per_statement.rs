//! Splits a function into one block for each statement, as many courses draw it.

use cfgopt_ir::{Block, Claim, Function, Terminator};

/// Blocks keep their labels, and the others are named after the number of their statement.
pub(crate) fn split(func: &mut Function) {
    let has_written_end = |func: &Function, block| {
        func.terminator(block) != Terminator::Jump || func.fallthrough(block).is_none()
    };
    for block in func.blocks().collect::<Vec<Block>>() {
        // Phis act at once, and stay with the `catch` that an unwinding edge needs.
        let first = usize::from(func.block_params(block).is_empty() || func.catches(block));
        for index in (first..func.stmts(block).len() + usize::from(has_written_end(func, block))).rev() {
            func.split_block(block, index);
        }
    }
    let mut number = 1;
    for block in func.blocks().collect::<Vec<Block>>() {
        if func.label(block).is_none() {
            let label = func.new_name(&format!("S{number}"), Claim::Preferred);
            func.set_label(block, label);
        }
        number += func.block_params(block).len()
            + func.stmts(block).len()
            + usize::from(has_written_end(func, block));
    }
}
