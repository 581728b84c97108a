//! Replaces a linear function of a loop counter by a counter of its own, and merges counters that
//! run in step (after Cooper, Simpson and Vick, 2001).
//!
//! ```text
//!   i.1 = phi(0, i.2)          i.1 = phi(0, i.2);  t.1 = phi(8, t.2)
//!   t = 4 * i.1 + 8      ⇒
//!   i.2 = i.1 + 1              i.2 = i.1 + 1;  t.2 = t.1 + 4
//! ```
//!
//! Both sides agree under wrap-around. Tests need not, so the old counter goes only if its multiple provably
//! cannot wrap. A factor that the target's addresses apply for nothing gets no counter. Needs SSA. Linear: a
//! counter's web of phis and additions is capped.

mod build;
mod eliminate;
mod find;

use cfgopt_analysis::Loops;
use cfgopt_ir::{Function, Symbols};
use rustc_hash::FxHashMap;

use crate::support::loops::{has_loops, loop_entry, only_back_edge};
use crate::support::{Defs, Substitution, induction};
use crate::{At, Context, Needs, Pass, copyprop, dce, preheaders};

pub(crate) fn pass() -> Pass {
    Pass::on_functions(
        "strength-reduce",
        "Turn multiples of loop counters into counters, and merge equal counters",
        run,
    )
    .needs(Needs::Ssa)
    .only_if(has_loops)
    .after(preheaders::unlabelled())
    .after(copyprop::pass())
    .then(dce::pass())
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    merge_counters(func, context);
    let reductions = find::reductions(func, &context.target.costs);
    if reductions.is_empty() {
        return;
    }
    for reduction in &reductions {
        context.changed(func, reduction.pos, "counters made", |say| {
            let (code, counter) = (say.definition(reduction.chain[0].dest), say.value(reduction.web[0].var));
            format!("replaced {code} by a counter of its own: it goes in step with {counter}")
        });
    }
    let tests = eliminate::moved_tests(func, &reductions, context);
    build::apply(func, &reductions, &tests, context.target);
}

/// Replaces each counter that starts and steps like an earlier one of its loop.
fn merge_counters(func: &mut Function, context: &Context<'_>) {
    let (loops, defs, mut substitution) = (func.analysis::<Loops>(), Defs::of(func), Substitution::default());
    for each in loops.iter() {
        let Some((entry, back)) = loop_entry(func, &loops, each).zip(only_back_edge(func, &loops, each))
        else {
            continue;
        };
        let mut counters = FxHashMap::default();
        for (index, &param) in func.block_params(loops.header(each)).iter().enumerate() {
            let Some(step) = induction::step(func, &defs, back, index) else { continue };
            let first = *counters.entry((func.args(entry)[index], step, func[param].ty)).or_insert(param);
            if first != param {
                context.changed(func, At::Block(loops.header(each)), "counters merged", |say| {
                    let (old, new) = (say.value(param), say.value(first));
                    format!("replaced the counter {old} by {new}: the two start and step alike")
                });
                substitution.replace(param, first.into());
            }
        }
    }
    substitution.apply(func);
}
