//! Computes what a counted loop leaves behind without running it: the last values of counters, sums of
//! polynomials, and for native code fills and copies of memory.
//!
//! ```text
//!   L: s = s + k;  i = i + 1;  if i < n goto L    ⇒   s = s + k * (n - i)
//!   L: store i32 p + 4 * i, 0;  …                 ⇒   memfill p + 4 * i, 0, 4 * (n - i)
//! ```
//!
//! The results are exact under wrap-around. Where the count of trips, or that a copy does not run into
//! itself, depends on values, a test chooses between the closed form and the loop. Where each instruction
//! counts, copies of the loop make the runs that are too short to pay for the formulas. Needs SSA. Linear:
//! only innermost loops with one exit are tried, and formulas are capped.

mod blocks;
mod recurrences;
mod short_runs;

use cfgopt_analysis::{Loop, Loops};
use cfgopt_ir::{
    BinaryOp, Block, Builtin, Declaration, Edge, Function, Inst, Operand, Raw, Symbols, Table, Terminator,
    Var,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::blocks::BlockOperation;
use self::recurrences::Recurrences;
use crate::support::counters::{Counters, Cycle, MAX_PHIS, Trips};
use crate::support::formula::{Emitter, Formula, Proviso};
use crate::support::loops::has_loops;
use crate::support::{Duplicator, dead_code, remove_unreachable};
use crate::{At, Context, Needs, Pass, copyprop, dce, preheaders};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("closed-forms", "Replace counted loops by formulas, fills and copies", run)
        .needs(Needs::Ssa)
        .only_if(has_loops)
        .after(preheaders::unlabelled())
        .then(copyprop::pass())
        .then(dce::pass())
}

struct Plan {
    cycle: Cycle,
    exit: Edge,
    /// Values that the code after the loop reads.
    results: Vec<(Var, Formula)>,
    fate: Fate,
}

enum Fate {
    /// The loop has other work, and is only spared computing the results.
    Stays,
    /// It runs only if a proviso fails.
    /// A run of no more than `short_trips` leaves by a copy of the loop, before the formulas.
    Bypassed { provisos: Vec<Proviso>, operations: Vec<BlockOperation>, short_trips: usize },
}

fn run(func: &mut Function, symbols: &Symbols, context: &mut Context<'_>) {
    // Block operations become calls of these, so their own loops have to stay loops.
    let is_defined =
        |name| symbols.lookup(name).is_some_and(|it| matches!(symbols[it], Declaration::Function(_)));
    let has_blocks =
        context.target.has_machine_operators && !["memset", "memmove"].into_iter().any(is_defined);
    let counters = Counters::of(func, context.target);
    let planner = Planner { read_after: read_after(&counters), counters: &counters, context, has_blocks };
    let plans: Vec<Plan> = counters.innermost_cycles().filter_map(|cycle| planner.plan(cycle)).collect();
    if plans.is_empty() {
        return;
    }
    let (loops, mut renamed) = (func.analysis::<Loops>(), FxHashMap::default());
    for plan in &plans {
        tell(func, plan, context);
        if matches!(plan.fate, Fate::Bypassed { .. }) && context.target.costs.counts_instructions {
            // It is not worth copying any further.
            Raw(func).set_cold(plan.cycle.header);
        }

        renamed.extend(
            apply(func, plan).into_iter().map(|(old, new)| (Operand::from(old), (plan.cycle.of, new))),
        );
    }
    for block in func.blocks().collect::<Vec<_>>() {
        func.map_block_operands(block, |operand| match renamed.get(&operand) {
            Some(&(home, new)) if !loops.contains(home, block) => new.into(),
            _ => operand,
        });
    }
    let mut duplicator = None;
    for plan in &plans {
        if let Fate::Bypassed { short_trips: trips @ 1.., .. } = plan.fate {
            let duplicator = duplicator.get_or_insert_with(|| Duplicator::new(func));
            short_runs::keep(func, duplicator, &loops, plan.cycle, func.target(plan.exit), trips);
        }
    }
    if let Some(duplicator) = duplicator {
        duplicator.finish(func, context);
    }
    remove_unreachable(func, context);
}

fn tell(func: &Function, plan: &Plan, context: &Context<'_>) {
    let at = At::Block(plan.cycle.header);
    for &(var, _) in &plan.results {
        context.changed(func, at, "last values computed", |say| {
            format!("computed the last value of {} by a formula: it follows from the trips", say.value(var))
        });
    }
    let Fate::Bypassed { operations, provisos, short_trips } = &plan.fate else { return };
    if *short_trips > 0 {
        context.changed(func, at, None, |_| {
            format!("kept the loop's first {short_trips} trips: they cost less than the formulas")
        });
    }
    for operation in operations {
        context.changed(func, at, "block operations made", |_| {
            let name = if operation.op == Builtin::MemFill { "memfill" } else { "memcopy" };
            format!("made one `{name}` of a store in the loop: it visits adjacent places")
        });
    }
    context.changed(func, at, "loops bypassed", |_| match provisos.is_empty() {
        true => "removed the loop: nothing is left for it to do".to_owned(),
        false => "kept the loop only for the values that a test on entry finds unfit for that".to_owned(),
    });
}

/// For each loop, the values of its own blocks that are read outside it.
fn read_after(Counters { func, loops, defs, .. }: &Counters<'_>) -> Table<Loop, Vec<Var>> {
    let (mut values, mut seen) = (loops.table(Vec::new()), func.var_set());
    let mut note = |operand: Operand, reader: Block| {
        if let Some((var, home)) = operand.var().zip(loops.innermost(defs.block(operand)))
            && !loops.contains(home, reader)
            && seen.insert(var)
        {
            values[home].push(var);
        }
    };
    for block in func.blocks() {
        func.each_block_operand(block, |operand| note(operand, block));
        for &edge in func.succs(block) {
            func.args(edge).iter().for_each(|&arg| note(arg, func.target(edge)));
        }
    }
    values
}

struct Planner<'a> {
    counters: &'a Counters<'a>,
    context: &'a Context<'a>,
    read_after: Table<Loop, Vec<Var>>,
    has_blocks: bool,
}

impl Planner<'_> {
    fn plan(&self, cycle: Cycle) -> Option<Plan> {
        let Counters { func, ref loops, target, .. } = *self.counters;
        let blocks = loops.blocks(cycle.of);
        let mut exits =
            blocks.iter().flat_map(|&block| func.succs(block)).filter(|&&edge| loops.is_exit(func, edge));
        let exit = *exits.next().filter(|_| exits.next().is_none())?;
        let is_movable = |edge| func.check_movable(edge).is_ok();
        let test =
            self.counters.tests(cycle).next().filter(|_| is_movable(exit) && is_movable(cycle.entry))?;
        let mut trips = self.counters.trips(test)?;

        let (mut recurrences, wanted) = (Recurrences::new(self.counters, cycle), &self.read_after[cycle.of]);
        let closed = |&var: &Var| Some((var, last_value(&mut recurrences, var, &mut trips)?));
        let mut results: Vec<(Var, Formula)> = wanted.iter().filter_map(closed).collect();
        let is_certain = trips.provisos.is_empty();

        let insts = blocks.iter().flat_map(|&block| func.insts_and_call(block)).map(|(inst, _)| inst);
        let effects: Vec<Inst> =
            insts.filter(|&inst| dead_code::must_stay(func, self.context.purity, inst)).collect();
        if results.len() == wanted.len()
            && (is_certain || target.costs.keeps_two_versions)
            && (effects.is_empty() || self.has_blocks && blocks.len() == 1)
            && let Some(operations) = blocks::operations(&mut recurrences, &effects, &mut trips)
        {
            let formulas = results.iter().map(|(_, formula)| formula);
            let short_trips = match trips.repeats.word() {
                Some(_) => 0,
                None => short_runs::trips(self.counters, cycle, formulas, &trips.provisos),
            };
            return Some(Plan {
                cycle,
                exit,
                results,
                fate: Fate::Bypassed { provisos: trips.provisos, operations, short_trips },
            });
        }
        if !is_certain && !results.is_empty() {
            self.context.declined(func, At::Block(cycle.header), None, |say| {
                let counter = say.value(test.counter.var);
                format!("the loop gets no closed form: {counter} may start past its bound, or wrap around")
            });
        }
        if !is_certain || results.is_empty() {
            return None;
        }
        let needed = self.needed(cycle, &effects, &results);
        // Where each instruction counts, a formula can cost more than a few trips did.
        let is_cheap = |formula: &Formula| !target.costs.counts_instructions || formula.operations() == 0;
        results
            .retain(|(var, formula)| formula.word().is_some() || !needed.contains(var) && is_cheap(formula));
        (!results.is_empty()).then_some(Plan { cycle, exit, results, fate: Fate::Stays })
    }

    /// The values that the loop has to compute even if `results` come from elsewhere.
    fn needed(&self, cycle: Cycle, effects: &[Inst], results: &[(Var, Formula)]) -> FxHashSet<Var> {
        let Counters { func, ref loops, .. } = *self.counters;
        let closed: FxHashSet<Var> = results.iter().map(|&(var, _)| var).collect();
        let open = self.read_after[cycle.of].iter().filter(|var| !closed.contains(var));
        let mut pending: Vec<Operand> = open.map(|&var| var.into()).collect();
        for effect in effects {
            func.each_operand(effect, |operand| pending.push(operand));
        }
        for &block in loops.blocks(cycle.of) {
            func.each_terminator_operand(block, |operand| pending.push(operand));
            for &edge in func.preds(block).iter().filter(|_| block != cycle.header) {
                pending.extend(func.args(edge));
            }
        }
        let mut needed = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if self.counters.varies(cycle.of, value) && value.var().is_some_and(|var| needed.insert(var)) {
                match self.counters.def(value) {
                    Some(inst) => func.each_operand(&inst, |operand| pending.push(operand)),
                    None => pending
                        .extend(self.counters.phi_index(cycle, value).map(|at| func.args(cycle.back)[at])),
                }
            }
        }
        needed
    }
}

/// What `var` holds when the loop is left. It may add to the provisos.
fn last_value(recurrences: &mut Recurrences<'_>, var: Var, trips: &mut Trips) -> Option<Formula> {
    let (Counters { func, target, .. }, cycle) = (recurrences.counters, recurrences.cycle);
    let count = trips.repeats.clone() + 1;
    let own = recurrences.of(var.into())?;
    if own.degree() > 1 && trips.most >= i64::MAX.into() {
        trips.provisos.push(Proviso(BinaryOp::Gt, count.clone(), 0.into()));
        trips.most = (i64::MAX - 1).into();
    }
    // A phi's next value is also the phi one trip later, which is often the shorter formula.
    let phis = func.args(cycle.back).iter().zip(func.block_params(cycle.header));
    let phi = phis
        .take(MAX_PHIS)
        .find(|&(&next, _)| next == var.into())
        .and_then(|(_, &phi)| recurrences.of(phi.into()));
    let later = phi.filter(|phi| phi.degree() <= own.degree()).map(|phi| phi.at(&count, target));
    later.into_iter().chain([own.at(&trips.repeats, target)]).min_by_key(Formula::operations)
}

/// Returns the variables that stand for the results after the loop.
fn apply(func: &mut Function, Plan { cycle, exit, results, fate }: &Plan) -> Vec<(Var, Var)> {
    let pos = func.terminator_pos(func.source(*exit));
    let after = func.split_edge(*exit).expect("the exit was found movable");
    let renamed: Vec<(Var, Var)> = results.iter().map(|&(var, _)| (var, func.new_version(var))).collect();
    for &(old, new) in &renamed {
        func.add_param(after, new, |_| old.into());
    }
    let (way_in, provisos, operations) = match fate {
        Fate::Stays => (*exit, &[][..], &[][..]),
        Fate::Bypassed { provisos, operations, .. } => (cycle.entry, &provisos[..], &operations[..]),
    };
    let slow_way = func.split_edge(way_in).expect("both edges were found movable");
    let first = func.new_block_after(func.source(way_in));
    func.redirect(way_in, first, &[]).expect("both edges were found movable");

    let mut emitter = Emitter::new(func, first, pos);
    for proviso in provisos {
        let (condition, next) =
            (emitter.condition(proviso), emitter.at.func.new_block_after(emitter.at.block));
        emitter.at.terminate(Terminator::Branch(condition), &[next, slow_way]);
        emitter.at.block = next;
    }
    for BlockOperation { op, args } in operations {
        let args = args.each_ref().map(|arg| emitter.wide(arg));
        emitter.at.builtin(*op, None, &args);
    }
    let values: Vec<Operand> =
        results.iter().map(|(var, formula)| emitter.value(formula, emitter.at.func[*var].ty)).collect();
    let last = emitter.at.block;
    func.jump(last, after, &values);
    renamed
}
