//! Gives a short innermost loop several copies of its body, so that it tests less often.
//!
//! ```text
//!   L: A;  i = i + 1;  if i < n goto L    ⇒    while i < n - 1 { A;  i = i + 1;  A;  i = i + 1 }
//!                                              if i < n { the old loop }
//! ```
//!
//! If the trips are a known number, the test stays in the one copy where it can fail and nothing is left
//! over. Where each instruction counts, a loop that would have to copy values for its next trip is doubled
//! with all its tests, so that the two halves can take turns with the variables. Needs SSA. Linear: each
//! loop's copies are capped, and so is the function's growth.

use cfgopt_analysis::Loops;
use cfgopt_ir::{BinaryOp, Block, Condition, Edge, Function, Inst, Operand, Symbols, Table, Terminator, Var};
use rustc_hash::FxHashMap;

use crate::out_of_ssa::order;
use crate::support::counters::{Counters, Cycle, MAX_PHIS, Test, View, is_plain_integer};
use crate::support::formula::{Emitter, Formula};
use crate::support::loops::{can_copy_loop, has_loops, lead_to, loop_size};
use crate::support::{Duplicator, use_counts};
use crate::{At, Context, Needs, Param, Pass, copyprop, dce, fold, merge, preheaders, strength_reduce};

const SIZE: Param = Param {
    name: "size",
    default: 0,
    max: 1 << 20,
    summary: "the most statements that a loop may become; 0 leaves it to the target",
};
/// The most copies. Where the trips are unknown, more would leave more of them to the old loop.
const MAX_IF_KNOWN: usize = 8;
const MAX_IF_UNKNOWN: usize = 4;
/// Where each instruction counts: the largest loop in which tests are worth a second loop, and what a run
/// that is too short for that pays for its limit and its test.
const MAX_SIZE_AHEAD: usize = 24;
pub(crate) const COST_OF_AHEAD: usize = 4;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("unroll-partly", "Repeat the bodies of short loops, so that they test less often", run)
        .param(SIZE)
        .needs(Needs::Ssa)
        .only_if(has_loops)
        .after(preheaders::unlabelled())
        // Once a counter has several steps, its multiples no longer pay for counters of their own.
        .after(strength_reduce::pass().only_for(|target| target.costs.counts_instructions))
        .then(copyprop::pass())
        .then(dce::pass())
        .then(merge::pass())
        .then(fold::pass())
        .then(dce::pass())
}

enum Scheme {
    /// Of the copies, only number `failing` keeps the test.
    Known {
        exit: Edge,
        failing: usize,
    },
    /// A new loop without the test runs while `counter STAYS limit`.
    Ahead {
        test: Test,
        stays: BinaryOp,
        limit: Formula,
        /// A literal that, compared with the old bound, says whether the new loop runs at all.
        last_of_first_round: Option<i64>,
    },
    TakingTurns,
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let costs = &context.target.costs;
    let max_size = Some(context.get(SIZE)).filter(|&size| size > 0).unwrap_or(costs.unrolled_size);
    if max_size == 0 {
        return;
    }
    if costs.counts_instructions {
        order::put_last_uses_first(func, context);
    }
    let (counters, loops) = (Counters::of(func, context.target), func.analysis::<Loops>());
    let (mut budget, mut plans) = (func.size() / 4 * costs.growth + 4 * max_size, Vec::new());
    let uses = costs.counts_instructions.then(|| use_counts(func));
    for cycle in counters.innermost_cycles() {
        let size = loop_size(func, &loops, cycle.of);
        let room = max_size.min(budget) / size;
        let mut insts = loops.blocks(cycle.of).iter().flat_map(|&block| func.insts_and_call(block));
        // Beside a call, a test is no cost worth more code.
        let is_worthwhile = costs.counts_instructions || !insts.any(|(inst, _)| is_call(inst));
        if room < 2 || !is_worthwhile || !can_copy_loop(func, &loops, cycle.of, context.target) {
            continue;
        }
        let counted = counters
            .tests(cycle)
            .find_map(|test| known(&counters, test, room).or_else(|| ahead(&counters, test, room)));
        let takes_turns = || uses.as_ref().is_some_and(|uses| copies_for_next_trip(&counters, cycle, uses));
        if let Some((factor, scheme)) = counted.or_else(|| takes_turns().then_some((2, Scheme::TakingTurns)))
        {
            context.changed(func, At::Block(cycle.header), "loops unrolled", |_| {
                let reason = match scheme {
                    Scheme::Known { .. } => "its trips are known, so one test does for them all",
                    Scheme::Ahead { .. } => {
                        "one test does for them all, and the old loop makes the last trips"
                    }
                    Scheme::TakingTurns => "they take turns with the variables, which saves copying those",
                };
                format!("gave the loop {factor} copies of its body: {reason}")
            });
            budget -= size * factor;
            plans.push((cycle, factor, scheme));
        }
    }
    if plans.is_empty() {
        return;
    }

    let mut duplicator = Duplicator::new(func);
    for (cycle, factor, scheme) in plans {
        let (blocks, mut anchor) = (loops.blocks(cycle.of), cycle.preheader);
        let mut copies: Vec<Copies> =
            (1..factor).map(|_| duplicator.copy_all(func, blocks, &mut anchor)).collect();
        copies.push(match scheme {
            Scheme::Ahead { .. } => duplicator.copy_all(func, blocks, &mut anchor),
            _ => blocks.iter().map(|&block| (block, block)).collect(),
        });
        connect(func, cycle, &copies, scheme);
    }
    duplicator.finish(func, context);
}

/// Whether the loop would get an unrolled one ahead of it.
pub(crate) fn runs_ahead(counters: &Counters<'_>, cycle: Cycle) -> bool {
    let is_unknown = |test| known(counters, test, MAX_IF_KNOWN).is_none();
    counters.tests(cycle).any(|test| is_unknown(test) && ahead(counters, test, MAX_IF_UNKNOWN).is_some())
}

fn is_call(inst: Inst) -> bool {
    matches!(inst, Inst::Call(_) | Inst::Print { .. } | Inst::Read { .. } | Inst::Alloc { .. })
        || matches!(inst, Inst::Builtin { op, .. } if op.has_effect())
}

fn known(counters: &Counters<'_>, test: Test, room: usize) -> Option<(usize, Scheme)> {
    let trips = counters.trips(test).filter(|trips| trips.provisos.is_empty())?;
    let (repeats, most) = (usize::try_from(trips.repeats.word()?).ok()?, room.min(MAX_IF_KNOWN));
    // If the copies divide the trips, the test stays at the bottom.
    let factor = (most / 2 + 1..=most).rfind(|factor| (repeats + 1) % factor == 0).unwrap_or(most);
    (repeats + 1 >= factor).then_some((factor, Scheme::Known { exit: test.exit, failing: repeats % factor }))
}

fn ahead(counters: &Counters<'_>, test: Test, room: usize) -> Option<(usize, Scheme)> {
    let Counters { func, target, .. } = *counters;
    let Test { cycle, counter, stays, .. } = test;
    let is_at_the_bottom = func.source(test.exit) == cycle.latch && test.offset == counter.step;
    let is_counted =
        is_plain_integer(func[counter.var].ty) && (test.approaches_bound() || stays == BinaryOp::Ne);
    if !is_at_the_bottom || !is_counted || !target.wraps() {
        return None;
    }
    let pays = if target.costs.counts_instructions {
        wins_back_limit(counters, cycle)
    } else {
        !is_search(counters, test)
    };
    if !pays {
        return None;
    }
    let factor = if room >= MAX_IF_UNKNOWN { MAX_IF_UNKNOWN } else { 2 };
    if counters.trips(test).is_some_and(|trips| trips.most < 2 * factor as i128) {
        return None;
    }
    let (ty, view) = (func.scalar_of(counter.var), View::of(stays));
    let span = counter.step.checked_mul(factor as i64)?;
    let [start, bound] = [counter.start, test.bound].map(|end| Formula::of(func, end, ty, view));
    let (lead, bounds) = (span - counter.step, counters.range(test.bound, ty, cycle.preheader).seen(view));
    // An unsigned bound may be an address, and a lesser one outside its object has no order.
    if stays != BinaryOp::Ne
        && view == View::Signed
        && bounds.plus(-i128::from(lead)).is_within(view.limits(ty))
    {
        // Then only a run that enters the new loop needs its limit.
        let last = start.word().and_then(|start| start.checked_add(lead));
        let last_of_first_round = last.filter(|last| {
            !target.has_literal_operands && ty.range().contains(last) && target.exact_literals.contains(last)
        });
        return Some((factor, Scheme::Ahead { test, stays, limit: bound - lead, last_of_first_round }));
    }

    // Otherwise the limit lies as many whole spans from the start as fit before the bound.
    let mut distance = if span > 0 { bound.clone() - start.clone() } else { start.clone() - bound.clone() };
    if stays == BinaryOp::Ne {
        distance = distance.apply(BinaryOp::BitAnd, ty.unsigned(-1) as i64);
    } else if !counters.holds((stays, counter.start, test.bound), ty, cycle.preheader) {
        distance = distance * start.clone().apply(stays, bound);
    }
    let limit = start + distance.apply(BinaryOp::UDiv, span.checked_abs()?) * span;
    target
        .has_machine_operators
        .then_some((factor, Scheme::Ahead { test, stays: BinaryOp::Ne, limit, last_of_first_round: None }))
}

/// Whether the loop has another way out, which it tends to take within a few trips.
fn is_search(counters: &Counters<'_>, test: Test) -> bool {
    let Counters { func, ref loops, .. } = *counters;
    let mut edges = loops.blocks(test.cycle.of).iter().flat_map(|&block| func.succs(block));
    edges.any(|&edge| edge != test.exit && loops.is_exit(func, edge) && !func.is_cold(func.target(edge)))
}

/// Whether a loop is likely to save more instructions than finding its limit takes. One without a guard has
/// saved no jumps for a short run to pay with.
fn wins_back_limit(counters: &Counters<'_>, cycle: Cycle) -> bool {
    let Counters { func, ref loops, .. } = *counters;
    loop_size(func, loops, cycle.of) <= MAX_SIZE_AHEAD
        && cycle.is_guarded(func)
        && !func.is_cold(cycle.header)
}

/// Whether some phi is still needed when its next value is made, or takes another phi's.
fn copies_for_next_trip(counters: &Counters<'_>, cycle: Cycle, uses: &Table<Var, u32>) -> bool {
    let Counters { func, ref loops, ref dominators, ref defs, .. } = *counters;
    let pairs = func.block_params(cycle.header).iter().zip(func.args(cycle.back));
    pairs.take(MAX_PHIS).filter(|&(_, &next)| counters.varies(cycle.of, next)).any(|(&phi, &next)| {
        let home = defs.block(next);
        if counters.def(next).is_none() {
            return home == cycle.header;
        }
        let (mut reads, mut is_read_later) = (0, false);
        for &block in loops.blocks(cycle.of) {
            let mut is_later = block != home && dominators.dominates(home, block);
            let mut note = |operand: Operand, is_later: bool| {
                reads += u32::from(operand == phi.into());
                is_read_later |= operand == phi.into() && is_later;
            };
            for stmt in func.stmts(block) {
                func.each_operand(&stmt.inst, |operand| note(operand, is_later));
                is_later |= stmt.inst.dest() == next.var();
            }
            func.each_terminator_operand(block, |operand| note(operand, is_later));
            func.succs(block).iter().flat_map(|&edge| func.args(edge)).for_each(|&arg| note(arg, is_later));
        }
        let leaves_later = |&block: &Block| {
            dominators.dominates(home, block)
                && func.succs(block).iter().any(|&edge| loops.is_exit(func, edge))
        };
        is_read_later || reads < uses[phi] && loops.blocks(cycle.of).iter().any(leaves_later)
    })
}

/// The copy of each of the loop's blocks.
type Copies = FxHashMap<Block, Block>;

/// Makes one loop of the copies, which so far each go round by themselves.
fn connect(func: &mut Function, cycle: Cycle, copies: &[Copies], scheme: Scheme) {
    let slot_of = |edge: Edge| func.succs(func.source(edge)).iter().position(|&each| each == edge);
    let back_slot = slot_of(cycle.back).expect("an edge leaves its source");
    let backs: Vec<Edge> = copies.iter().map(|copy| func.succs(copy[&cycle.latch])[back_slot]).collect();
    let (exit, keeper) = match scheme {
        Scheme::Known { exit, failing } => (Some(exit), failing),
        Scheme::Ahead { test, .. } => (Some(test.exit), copies.len() - 1),
        Scheme::TakingTurns => (None, 0),
    };
    if let Some((block, exit_slot)) = exit.map(|exit| func.source(exit)).zip(exit.and_then(slot_of)) {
        for (_, copy) in copies.iter().enumerate().filter(|&(number, _)| number != keeper) {
            func.keep_only(func.succs(copy[&block])[1 - exit_slot]);
        }
    }
    let (top, last_back) = (copies[0][&cycle.header], backs[backs.len() - 1]);
    for (&back, following) in backs.iter().zip(&copies[1..]) {
        lead_to(func, back, following[&cycle.header]);
    }
    let Scheme::Ahead { test, stays, limit, last_of_first_round } = scheme else {
        lead_to(func, cycle.entry, top);
        return lead_to(func, last_back, top);
    };

    let (pos, ty, latch) =
        (func.terminator_pos(cycle.latch), func[test.counter.var].ty, func.source(last_back));
    let home =
        if last_of_first_round.is_some() { func.new_block_after(cycle.preheader) } else { cycle.preheader };
    let limit = Emitter::new(func, home, pos).value(&limit, ty);
    lead_to(func, last_back, cycle.header);
    let old_test = func.split_block(latch, func.stmts(latch).len());
    let old_loop = func.split_edge(cycle.entry).expect("the loop's edges were found movable");
    let ways = [(cycle.preheader, func.succs(old_loop)[0], old_loop), (latch, last_back, old_test)];
    for (block, edge, otherwise) in ways {
        let args = func.args(edge).to_vec();
        if let Some(last) = last_of_first_round.filter(|_| block == cycle.preheader) {
            let condition = Condition::Compare(stays, func.int_as(last, ty.representation()), test.bound);
            func.terminate(block, Terminator::Branch(condition), pos, &[home, otherwise]);
            func.jump(home, top, &args);
        } else {
            let condition = Condition::Compare(stays, args[test.counter.index], limit);
            func.terminate(block, Terminator::Branch(condition), pos, &[top, otherwise]);
            func.set_args(func.succs(block)[0], &args);
        }
    }
}
