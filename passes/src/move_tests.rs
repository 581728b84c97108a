//! Moves a loop's test from a counter that has no other use to one that the loop needs anyway.
//!
//! ```text
//!   L: …;  t = t + 4;  i = i + 1;  if i < 20 goto L    ⇒    L: …;  t = t + 4;  if t < 80 goto L
//! ```
//!
//! The trips must be known on entry, and too few for the other counter to come round to a value twice. The
//! old counter is left for `dce`. Needs SSA. Linear.

use cfgopt_ir::{BinaryOp, Condition, EdgeKind, Function, Operand, Symbols, Table, Terminator, Var};

use crate::support::counters::{Counter, Counters, MAX_PHIS, Test, Trips, View, is_plain_integer};
use crate::support::formula::{Emitter, Formula};
use crate::support::loops::has_loops;
use crate::support::use_counts;
use crate::{Context, Needs, Pass, preheaders};

pub(crate) fn pass() -> Pass {
    Pass::on_functions(
        "move-tests",
        "Test a counter that a loop needs, rather than one that only counts",
        run,
    )
    .needs(Needs::Ssa)
    .only_if(has_loops)
    .after(preheaders::unlabelled())
}

/// The loop is to go on while `tested STAYS end`.
struct Move {
    old: Test,
    stays: BinaryOp,
    tested: Operand,
    end: Formula,
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let (counters, uses) = (Counters::of(func, context.target), use_counts(func));
    let tests = counters.loops.iter().filter_map(|each| counters.tests(counters.cycle(each)?).next());
    let moves: Vec<Move> = tests.filter_map(|test| plan(&counters, &uses, test)).collect();

    for Move { old, stays, tested, end } in moves {
        let (block, ty) = (func.source(old.exit), func.type_of(tested));
        let pos = func.terminator_pos(block);
        context.changed(func, pos, "tests moved", |say| {
            let (test, counter) = (say.end(block), say.value(old.counter.var));
            format!("moved {test} to {}: nothing else needs {counter}", say.value(tested))
        });
        let end = Emitter::new(func, old.cycle.preheader, pos).value(&end, ty);
        let op = stays.negated().filter(|_| func.edge_kind(old.exit) == EdgeKind::True).unwrap_or(stays);
        func.replace_terminator(block, Terminator::Branch(Condition::Compare(op, tested, end)));
    }
}

fn plan(counters: &Counters<'_>, uses: &Table<Var, u32>, test: Test) -> Option<Move> {
    let (func, cycle) = (counters.func, test.cycle);
    // A counter that only keeps itself going is read twice: by its step, and by the back edge.
    let other_uses =
        |counter: &Counter| uses[counter.var] + counter.next.var().map_or(0, |next| uses[next]) - 2;
    if other_uses(&test.counter) != 1 || test.offset != 0 && test.offset != test.counter.step {
        return None;
    }
    let trips = counters.trips(test).filter(|trips| trips.provisos.is_empty())?;
    let indexes = 0..func.block_params(cycle.header).len().min(MAX_PHIS);
    indexes
        .filter_map(|index| counters.counter_at(cycle, index))
        .filter(|other| other.var != test.counter.var && other_uses(other) > 0)
        .find_map(|other| move_to(counters, test, &trips, other))
}

fn move_to(counters: &Counters<'_>, old: Test, trips: &Trips, other: Counter) -> Option<Move> {
    let Counters { func, target, .. } = *counters;
    let ty = func.scalar_of(other.var);
    let period = 1_i128 << (ty.bits() - other.step.trailing_zeros());
    if !is_plain_integer(func[other.var].ty) || trips.most >= period {
        return None;
    }
    let is_stepped = counters.dominators.dominates(counters.defs.block(other.next), func.source(old.exit));
    let (tested, steps) = if is_stepped { (other.next, 1) } else { (other.var.into(), 0) };
    let (start, steps) = (Formula::bits_of(func, other.start), trips.repeats.clone() + steps);
    let end = start.clone() + steps.clone() * other.step;
    // Where each instruction counts, the end must cost no more than one trip saves, and be no address.
    if target.costs.counts_instructions && (end.operations() > 0 || start.word().is_none()) {
        return None;
    }
    // People expect an order, which is right if nothing wraps on the way.
    let last = start.word().zip(steps.word().filter(|&steps| steps > 0));
    let last = last.map(|(start, steps)| i128::from(start) + i128::from(steps) * i128::from(other.step));
    let limits = View::Signed.limits(ty);
    let stays = match last.is_some_and(|last| (limits.low..=limits.high).contains(&last)) {
        true if other.step > 0 => BinaryOp::Lt,
        true => BinaryOp::Gt,
        false => BinaryOp::Ne,
    };
    Some(Move { old, stays, tested, end })
}
