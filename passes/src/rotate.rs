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

use cfgopt_analysis::{Loop, Loops};
use cfgopt_ir::{Block, Edge, Function, Symbols, Terminator};

use crate::support::loops::{has_loops, loop_entry};
use crate::support::{Duplicator, can_duplicate};
use crate::{At, Context, Needs, Param, Pass, copyprop, merge, preheaders};

const MAX: Param =
    Param { name: "max", default: 8, max: 1000, summary: "the most statements in a header to copy" };

pub(crate) fn pass() -> Pass {
    Pass::on_functions("rotate", "Move the tests of loops to the bottom", run)
        .param(MAX)
        .needs(Needs::Ssa)
        .only_if(has_loops)
        .after(preheaders::unlabelled())
        .then(copyprop::pass())
        .then(merge::pass())
}

struct Rotation {
    entry: Edge,
    header: Block,
    /// The block that the header should follow from now on.
    last_latch: Option<Block>,
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let (loops, mut rotations) = (func.analysis::<Loops>(), Vec::new());
    for each in loops.iter().filter(|&each| tests_at_the_top(func, &loops, each)) {
        let header = loops.header(each);
        let Some(entry) = loop_entry(func, &loops, each) else { continue };
        if !can_duplicate(func, header, context.target) || func.check_movable(entry).is_err() {
            continue;
        }
        if func.stmts(header).len() > context.get(MAX) {
            context.declined(func, At::End(header), "headers too large", |say| {
                format!("{} stays at the top: more than `max` statements come before it", say.end(header))
            });
            continue;
        }
        let jumps_back =
            |&block: &Block| func.jump_edge(block).is_some_and(|edge| func.target(edge) == header);
        let last_latch = loops.own_blocks(each)[1..].iter().copied().rfind(jumps_back);
        context.changed(func, At::End(header), "loops rotated", |say| {
            format!(
                "moved {} to the loop's bottom, with a copy on the way in: that saves a jump",
                say.end(header)
            )
        });
        rotations.push(Rotation { entry, header, last_latch });
    }
    if rotations.is_empty() {
        return;
    }

    let mut duplicator = Duplicator::new(func);
    for Rotation { entry, header, last_latch } in rotations {
        let (guard, args) = (duplicator.copy(func, header, func.source(entry)), func.args(entry).to_vec());
        func.redirect(entry, guard, &args).expect("the edge was found movable");
        if let Some(latch) = last_latch {
            func.move_block_after(header, latch);
        }
    }
    duplicator.finish(func, context);
}

/// Whether the header can leave the loop, and no latch can.
fn tests_at_the_top(func: &Function, loops: &Loops, of: Loop) -> bool {
    let header = loops.header(of);
    let can_leave = |block| func.succ_blocks(block).any(|succ| !loops.contains(of, succ));
    matches!(func.terminator(header), Terminator::Branch(_))
        && can_leave(header)
        && !func.pred_blocks(header).any(|pred| loops.contains(of, pred) && can_leave(pred))
}
