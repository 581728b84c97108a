//! Takes a branch on an invariant out of its loop, by giving each outcome a loop of its own.
//!
//! ```text
//!   loop { if c { A } else { B } }    ⇒    if c { loop { A } } else { loop { B } }
//! ```
//!
//! It belongs after `licm`. A run takes the most frequent such branch out of each innermost loop. Needs SSA.
//! Linear: each copy is capped, and so is the function's growth.

use cfgopt_analysis::{Frequencies, Loop, Loops};
use cfgopt_ir::{Block, Edge, Function, Symbols, Terminator};

use crate::support::loops::{can_copy_loop, has_loops, loop_entry, loop_size};
use crate::support::{Defs, Duplicator, remove_unreachable};
use crate::{At, Context, Needs, Param, Pass, copyprop, dce, merge, preheaders};

const SIZE: Param =
    Param { name: "size", default: 40, max: 1 << 20, summary: "the most statements in a loop to copy" };
/// The share of trips that must be expected to reach the branch.
const MIN_SHARE: f32 = 0.45;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("unswitch", "Take branches on invariants out of loops", run)
        .param(SIZE)
        .needs(Needs::Ssa)
        .only_if(has_loops)
        .after(preheaders::unlabelled())
        .then(copyprop::pass())
        .then(dce::pass())
        .then(merge::pass())
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let (loops, frequencies, defs) =
        (func.analysis::<Loops>(), func.analysis::<Frequencies>(), Defs::of(func));
    let max_size = context.get(SIZE) * context.target.costs.growth;
    let mut budget = func.size() / 4 + 2 * max_size;
    let mut plans: Vec<(Loop, Edge, Block)> = Vec::new();
    for each in loops.iter().filter(|&each| loops.is_innermost(each)) {
        let is_invariant_branch = |&block: &Block| {
            let mut varies = false;
            func.each_terminator_operand(block, |operand| {
                varies |= loops.contains(each, defs.block(operand))
            });
            !varies
                && matches!(func.terminator(block), Terminator::Branch(_))
                && frequencies.blocks[block] >= MIN_SHARE * frequencies.blocks[loops.header(each)]
        };
        let branches = loops.blocks(each).iter().copied().filter(is_invariant_branch);
        let hottest = branches.max_by_key(|&block| frequencies.blocks[block].to_bits());
        let Some((branch, entry)) = hottest.zip(loop_entry(func, &loops, each)) else { continue };
        let size = loop_size(func, &loops, each);
        if size > max_size.min(budget) {
            context.declined(func, At::End(branch), "loops too large", |say| {
                format!("{} stays in the loop: {size} statements are too many to copy", say.end(branch))
            });
        } else if can_copy_loop(func, &loops, each, context.target) {
            context.changed(func, At::End(branch), "loops unswitched", |say| {
                let test = say.end(branch);
                format!("moved {test} ahead of two copies of the loop: it is the same on every trip")
            });
            budget -= size;
            plans.push((each, entry, branch));
        }
    }
    if plans.is_empty() {
        return;
    }

    let mut duplicator = Duplicator::new(func);
    for (each, entry, branch) in plans {
        let (preheader, header, args) = (func.source(entry), loops.header(each), func.args(entry).to_vec());
        let copies = duplicator.copy_all(func, loops.blocks(each), &mut { preheader });
        func.terminate(
            preheader,
            func.terminator(branch),
            func.terminator_pos(branch),
            &[copies[&header], header],
        );
        for (slot, decided) in [copies[&branch], branch].into_iter().enumerate() {
            func.set_args(func.succs(preheader)[slot], &args);
            func.keep_only(func.succs(decided)[slot]);
        }
    }
    remove_unreachable(func, context);
    duplicator.finish(func, context);
}
