//! Replaces a jump to a short block by a copy of that block, which saves the jump.
//!
//! ```text
//!   goto L;  …  L: if x goto M   ⇒   if x goto M;  …  L: if x goto M
//! ```
//!
//! It belongs after `layout`, which decides which jumps remain. The most frequent go first.
//! Needs ordinary variables. Near-linear: the function's growth is capped.

use cfgopt_analysis::Frequencies;
use cfgopt_ir::{Block, Edge, Function, Symbols, Terminator};
use cfgopt_target::Description;

use crate::support::{Duplicator, can_duplicate, drop_jumps_to_next_line, remove_unreachable};
use crate::{At, Context, Needs, Param, Pass};

const MAX: Param = Param {
    name: "max",
    default: 4,
    max: 1000,
    summary: "the most statements in a block to copy; twice that in a loop",
};

/// How many blocks that fall into each other may be copied for one jump.
const MAX_BLOCKS: usize = 4;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("tail-duplicate", "Replace jumps to short blocks by copies of them", run)
        .param(MAX)
        .needs(Needs::NoSsa)
}

pub(crate) fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let mut jumps: Vec<Edge> = func.blocks().filter_map(|block| remaining_jump(func, block)).collect();
    if jumps.is_empty() {
        return;
    }
    let frequencies = Frequencies::with_weights(func, context.weights);
    jumps.sort_by_key(|&edge| std::cmp::Reverse(frequencies.edges[edge].to_bits()));
    let costs = &context.target.costs;
    let max = context.get(MAX) * costs.growth;
    let mut budget = (func.size() / 4 + 2 * context.get(MAX)) * costs.growth;
    let mut duplicator = Duplicator::new(func);
    for edge in jumps {
        let source = func.source(edge);
        let limit = match frequencies.edges[edge] {
            frequency if frequency > 1.0 => 2 * max,
            _ if costs.counts_instructions => max,
            _ => 0,
        };
        let Some((copies, size)) = way_to_save(func, source, limit, context.target) else { continue };
        let Some(left) = budget.checked_sub(size) else {
            context.declined(func, At::End(source), "jumps left at the size budget", |say| {
                format!("{} stays: the function has grown as much as it may", say.end(source))
            });
            continue;
        };
        budget = left;
        context.changed(func, At::End(source), "jumps replaced", |say| {
            format!("replaced {} by a copy of the code there: that is short", say.end(source))
        });
        for _ in 0..copies {
            let jump = func.succs(source)[0];
            let copy = duplicator.copy(func, func.target(jump), source);
            func.redirect(jump, copy, &[]).expect("a plain jump is movable");
            func.merge_successor(source);
        }
    }
    remove_unreachable(func, context);
    drop_jumps_to_next_line(func, None, context);
}

fn remaining_jump(func: &Function, block: Block) -> Option<Edge> {
    func.jump_edge(block).filter(|&edge| func.fallthrough(block).is_none() && !func.is_preserved(edge))
}

/// How many blocks and statements `source` has to take over to save its jump. A copy of a block that falls
/// into the next would need a jump of its own, so that one comes too.
fn way_to_save(func: &Function, source: Block, limit: usize, target: &Description) -> Option<(usize, usize)> {
    let (mut block, mut size) = (source, 0);
    for copies in 1..=if target.costs.counts_instructions { MAX_BLOCKS } else { 1 } {
        block = func.target(func.jump_edge(block)?);
        size += func.stmts(block).len();
        if block == source || size > limit || !can_duplicate(func, block, target) {
            return None;
        }
        let ends_well = matches!(func.terminator(block), Terminator::Branch(_) | Terminator::Return(_));
        if ends_well || remaining_jump(func, block).is_some() {
            return Some((copies, size));
        }
    }
    None
}
