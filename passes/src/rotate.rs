//! Moves a loop's test to the bottom, by giving the way in a copy of the header.
//!
//! ```text
//!   top: if i >= n goto done              if i >= n goto done
//!        …                     ⇒    body: …
//!        goto top                         if i < n goto body
//! ```
//!
//! That saves a jump on every trip, and makes the body certain to run once the loop is entered,
//! which lets `licm` move more. Needs SSA. Near-linear.

use cfgopt_analysis::Loops;
use cfgopt_ir::{Function, Operand, Terminator};

use crate::support::{Duplicator, can_duplicate, loop_entry};
use crate::{Context, Needs, Param, Pass, preheaders};

const MAX: Param =
    Param { name: "max", default: 8, max: 1000, summary: "the most statements in a header to copy" };

pub(crate) fn pass() -> Pass {
    Pass::on_functions("rotate", "Move the tests of loops to the bottom", run).param(MAX).needs(Needs::Ssa)
}

fn run(func: &mut Function, symbols: &cfgopt_ir::Symbols, context: &mut Context<'_>) {
    let Some(loops) = preheaders::loops_with_preheaders(func, context) else { return };
    let mut plans = Vec::new();
    for each in loops.iter().filter(|&each| tests_at_the_top(func, &loops, each)) {
        let header = loops.header(each);
        match loop_entry(func, &loops, each)
            .filter(|&entry| can_duplicate(func, header) && func.check_movable(entry).is_ok())
        {
            Some(_) if func.stmts(header).len() > context.get(MAX) => context.count("headers too large", 1),
            Some(entry) => plans.push((
                entry,
                header,
                loops.own_blocks(each)[1..]
                    .iter()
                    .copied()
                    .rfind(|&block| func.jump_edge(block).is_some_and(|edge| func.target(edge) == header)),
            )),
            None => {}
        }
    }
    if plans.is_empty() {
        return;
    }
    context.count("loops rotated", plans.len());
    let mut duplicator = Duplicator::new(func);
    for (entry, header, latch) in plans {
        let guard = duplicator.copy(func, header, func.source(entry));
        let args: Vec<Operand> = func.args(entry).into();
        func.redirect(entry, guard, &args).expect("the edge was found movable");
        latch.into_iter().for_each(|latch| func.move_block_after(header, latch));
    }
    duplicator.finish(func, context);
    crate::copyprop::run(func, symbols, context);
    crate::merge::run(func, context);
}

/// Whether the header can leave the loop, and no latch can.
fn tests_at_the_top(func: &Function, loops: &Loops, of: cfgopt_analysis::Loop) -> bool {
    let header = loops.header(of);
    let can_leave = |block| func.succ_blocks(block).any(|succ| !loops.contains(of, succ));
    matches!(func.terminator(header), Terminator::Branch(_))
        && can_leave(header)
        && !func.pred_blocks(header).any(|pred| loops.contains(of, pred) && can_leave(pred))
}
