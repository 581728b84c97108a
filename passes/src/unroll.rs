//! Unrolls innermost loops whose trips are few and known.
//!
//! ```text
//!   i = 0;  L: print i;  i = i + 1;  if i < 2 goto L   ⇒   print 0;  print 1
//! ```
//!
//! The count comes from running the loop on its constants, so it is right for any operator and
//! under wrap-around. The trips are peeled off with their tests, which `sccp` then folds. Needs SSA.
//! Linear: each loop's copies are capped, and so is the function's growth.

use cfgopt_analysis::{Dominators, Loop, Loops};
use cfgopt_ir::{Block, Edge, Function, Operand, Symbols, Var};
use rustc_hash::FxHashMap;

use crate::support::loops::{can_copy_loop, has_loops, loop_entry, loop_size, only_back_edge};
use crate::support::{Duplicator, edge_taken, evaluate};
use crate::{At, Context, Needs, Param, Pass, copyprop, merge, preheaders, sccp};

const MAX: Param = Param { name: "max", default: 16, max: 4096, summary: "the most trips" };
const SIZE: Param =
    Param { name: "size", default: 160, max: 1 << 20, summary: "the most statements that a loop may become" };

pub(crate) fn pass() -> Pass {
    Pass::on_functions("unroll", "Unroll loops with a small constant trip count", run)
        .param(MAX)
        .param(SIZE)
        .needs(Needs::Ssa)
        .only_if(has_loops)
        .after(preheaders::unlabelled())
        .after(copyprop::pass())
        .then(sccp::pass())
        .then(copyprop::pass())
        .then(merge::pass())
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let (loops, dominators) = (func.analysis::<Loops>(), func.analysis::<Dominators>());
    let max_size = context.get(SIZE) * context.target.costs.growth;
    let mut budget = func.size() + 2 * max_size;
    let mut plans = Vec::new();
    for each in loops.iter().filter(|&each| loops.is_innermost(each)) {
        let Some((entry, back)) = loop_entry(func, &loops, each).zip(only_back_edge(func, &loops, each))
        else {
            continue;
        };
        let (size, at) = (loop_size(func, &loops, each), At::Block(loops.header(each)));
        // Only an explanation needs to know of trips that there is no room for.
        let most = if context.is_heard() { usize::MAX } else { max_size / size.max(1) };
        let Some(repeats) = count_repeats(func, &loops, &dominators, each, (entry, back), most, context)
        else {
            context.declined(func, at, None, |_| {
                format!("the loop is not unrolled: no constants end it within {} trips", context.get(MAX))
            });
            continue;
        };
        if size * repeats > max_size.min(budget) {
            context.declined(func, at, "loops too large", |_| {
                format!("the loop is not unrolled: that would add {} statements", size * repeats)
            });
        } else if can_copy_loop(func, &loops, each, context.target) {
            context.changed(func, at, "loops unrolled", |_| {
                format!("unrolled the loop: constants settle that it jumps back at most {repeats} times")
            });
            budget -= size * repeats;
            plans.push((each, entry, repeats));
        }
    }
    if plans.is_empty() {
        return;
    }

    let mut duplicator = Duplicator::new(func);
    for (each, mut entry, repeats) in plans {
        let mut anchor = func.source(entry);
        for _ in 0..repeats {
            entry = duplicator.peel(func, loops.blocks(each), entry, &mut anchor);
        }
    }
    duplicator.finish(func, context);
}

/// How often the back edge is taken at most, if constants decide that within the most trips. It looks no
/// further than `most`.
fn count_repeats(
    func: &Function,
    loops: &Loops,
    dominators: &Dominators,
    of: Loop,
    (entry, back): (Edge, Edge),
    most: usize,
    context: &Context<'_>,
) -> Option<usize> {
    let max_trips = context.get(MAX);
    let every_trip: Vec<Block> = loops
        .blocks(of)
        .iter()
        .copied()
        .filter(|&block| dominators.dominates(block, func.source(back)))
        .collect();
    let mut words: FxHashMap<Var, i64> = FxHashMap::default();
    let word_of = |words: &FxHashMap<Var, i64>, operand: Operand| {
        operand.var().map_or_else(|| func.word_of(operand), |var| words.get(&var).copied())
    };
    for repeats in 0..=max_trips.min(most) {
        let args = func.args(if repeats == 0 { entry } else { back }).iter().map(|&arg| word_of(&words, arg));
        words = func
            .block_params(loops.header(of))
            .iter()
            .zip(args)
            .filter_map(|(&param, word)| Some((param, word?)))
            .collect();
        if words.is_empty() {
            return None;
        }
        for &block in &every_trip {
            for stmt in func.stmts(block) {
                words.extend(
                    stmt.inst
                        .dest()
                        .zip(evaluate(func, stmt.inst, context.target, |operand| word_of(&words, operand))),
                );
            }
            if edge_taken(func, block, |operand| word_of(&words, operand))
                .is_some_and(|edge| loops.is_exit(func, edge))
            {
                // A test at the top does not count as a trip of its own.
                return Some(repeats).filter(|_| repeats < max_trips || block != func.source(back));
            }
        }
    }
    None
}
