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

use crate::support::{Duplicator, can_duplicate, remove_unreachable};
use crate::{Context, Needs, Param, Pass};

const MAX: Param = Param {
    name: "max",
    default: 4,
    max: 1000,
    summary: "the most statements in a block to copy; twice that in a loop",
};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("tail-duplicate", "Replace jumps to short blocks by copies of them", run)
        .param(MAX)
        .needs(Needs::NoSsa)
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let remaining_jump = |func: &Function, block: Block| {
        func.jump_edge(block).filter(|&edge| func.fallthrough(block).is_none() && !func.is_preserved(edge))
    };
    let mut jumps: Vec<Edge> = func.blocks().filter_map(|block| remaining_jump(func, block)).collect();
    if jumps.is_empty() {
        return;
    }
    let frequencies = Frequencies::with_weights(func, context.weights);
    jumps.sort_by_key(|&edge| std::cmp::Reverse(frequencies.edges[edge].to_bits()));
    let mut budget = func.size() / 4 + 2 * context.get(MAX);
    let mut duplicator = Duplicator::new(func);
    for edge in jumps {
        let (source, target) = (func.source(edge), func.target(edge));
        let limit = match frequencies.edges[edge] {
            frequency if frequency > 1.0 => 2 * context.get(MAX),
            _ if context.target.costs.every_jump_counts => context.get(MAX),
            _ => 0,
        };
        // A copy that ends in a jump of its own saves nothing, unless the original also has one.
        let saves = matches!(func.terminator(target), Terminator::Branch(_) | Terminator::Return(_))
            || remaining_jump(func, target).is_some();
        if !saves
            || source == target
            || func.stmts(target).len() > limit
            || !can_duplicate(func, target, context.target)
        {
            continue;
        }
        let Some(left) = budget.checked_sub(func.stmts(target).len()) else {
            context.count("jumps left at the size budget", 1);
            continue;
        };
        budget = left;
        let copy = duplicator.copy(func, target, source);
        func.redirect(edge, copy, &[]).expect("a plain jump is movable");
        func.merge_successor(source);
        context.count("jumps replaced", 1);
    }
    remove_unreachable(func, context);
    func.drop_jumps_to_next_line();
}
