//! Gives a way into a join its own copy of the code there, where the literals that it brings fold some of it.
//!
//! ```text
//!   r = 1;  L: r = r * b;  …  goto L    ⇒    r = b;  …  L: r = r * b;  …  goto L        (`peel`)
//!   x = 0;  goto J;  …  J: s = s + x    ⇒    …  J: s = s + x                            (`split-joins`)
//! ```
//!
//! `peel` copies the first trips of an innermost loop, and `split-joins` one block that heads no loop. Both
//! are for targets where each instruction counts, and leave the folding to `fold`. Needs SSA. Linear: the
//! copies are capped in size and in number.

use cfgopt_analysis::{Dominators, Loops};
use cfgopt_ir::{BinaryOp, Block, Edge, Function, Inst, Operand, Symbols, Terminator, Var};
use cfgopt_target::Description;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::support::counters::{Counters, Cycle};
use crate::support::loops::{can_copy_loop, has_loops, lead_to, loop_size};
use crate::support::{Duplicator, can_duplicate, evaluate, remove_unreachable, use_counts};
use crate::{At, Context, Needs, Pass, copyprop, fold, merge, preheaders, ranges, unroll_partly};

const MAX_LOOP_SIZE: usize = 80;
const MAX_FOLDED_TRIPS: usize = 3;
const MAX_JOIN_SIZE: usize = 24;
/// Each may need phis all through the function.
const MAX_COPIES: usize = 128;

pub(crate) fn peel() -> Pass {
    let summary = "Where instructions are counted: copy a loop's first trip, if its first values fold";
    Pass::on_functions("peel", summary, peel_loops)
        .needs(Needs::Ssa)
        .only_for(|target| target.costs.counts_instructions)
        .only_if(has_loops)
        // It decides the guards that rotation has made of outer counters.
        .after(ranges::pass())
        .after(copyprop::pass())
        .after(merge::pass())
        .after(preheaders::unlabelled())
        .then(copyprop::pass())
        .then(fold::pass())
        .then(merge::pass())
}

pub(crate) fn split_joins() -> Pass {
    let summary = "Where instructions are counted: copy a join for a way in whose literals fold there";
    Pass::on_functions("split-joins", summary, copy_joins)
        .needs(Needs::Ssa)
        .only_for(|target| target.costs.counts_instructions)
        .then(copyprop::pass())
        .then(fold::pass())
        .then(merge::pass())
}

/// What becomes of some blocks that run one after another, when they are entered by one edge.
#[derive(Default)]
struct Folding {
    words: FxHashMap<Var, i64>,
    known_phis: usize,
    /// The results that are then simply one of their operands.
    copies: FxHashSet<Var>,
    /// How many statements go.
    folded: usize,
    /// The known values that the other code reads, and the literals that it had anyway.
    wanted: FxHashSet<i64>,
    literals: FxHashSet<i64>,
}

impl Folding {
    /// `before` is what has become of the code that `edge` comes from.
    fn of(func: &Function, edge: Edge, before: &Self, blocks: &[Block], target: &Description) -> Self {
        let phis = func.block_params(func.target(edge)).iter().zip(func.args(edge));
        let words: FxHashMap<Var, i64> =
            phis.filter_map(|(&phi, &arg)| Some((phi, before.word(func, arg)?))).collect();
        let mut folding = Self { known_phis: words.len(), words, ..Self::default() };
        for &block in if folding.known_phis == 0 { &[] } else { blocks } {
            for stmt in func.stmts(block) {
                folding.stmt(func, stmt.inst, target);
            }
            func.each_terminator_operand(block, |operand| folding.read(func, operand));
        }
        folding
    }

    fn word(&self, func: &Function, operand: Operand) -> Option<i64> {
        operand.var().map_or_else(|| func.word_of(operand), |var| self.words.get(&var).copied())
    }

    fn read(&mut self, func: &Function, operand: Operand) {
        let word = self.word(func, operand);
        if operand.is_const() { self.literals.extend(word) } else { self.wanted.extend(word) }
    }

    fn stmt(&mut self, func: &Function, inst: Inst, target: &Description) {
        let word = |operand| self.word(func, operand);
        let result = evaluate(func, inst, target, word).or(match inst {
            Inst::Binary { op: BinaryOp::Mul, lhs, rhs, .. } if [lhs, rhs].map(word).contains(&Some(0)) => {
                Some(0)
            }
            _ => None,
        });
        let is_copy = match inst {
            Inst::Binary { op: BinaryOp::Add, lhs, rhs, .. } => [lhs, rhs].map(word).contains(&Some(0)),
            Inst::Binary { op: BinaryOp::Mul, lhs, rhs, .. } => [lhs, rhs].map(word).contains(&Some(1)),
            Inst::Binary { op: BinaryOp::Sub, rhs, .. } => word(rhs) == Some(0),
            Inst::Binary { op: BinaryOp::Div, rhs, .. } => word(rhs) == Some(1),
            _ => false,
        };
        match inst.dest() {
            Some(dest) if let Some(result) = result => _ = self.words.insert(dest, result),
            Some(dest) if is_copy => _ = self.copies.insert(dest),
            _ => return func.each_operand(&inst, |operand| self.read(func, operand)),
        }
        func.each_operand(&inst, |operand| self.literals.extend(func.word_of(operand)));
        self.folded += 1;
    }

    /// How many literals need an instruction that did not before.
    fn new_literals(&self) -> usize {
        self.wanted.difference(&self.literals).count()
    }

    fn is_folded(&self, value: Operand) -> bool {
        value.var().is_none_or(|var| self.words.contains_key(&var) || self.copies.contains(&var))
    }
}

/// How many trips save instructions by having a copy of their own, and how many those are.
fn savings(counters: &Counters<'_>, cycle: Cycle) -> (usize, usize) {
    let Counters { func, ref loops, ref dominators, target, .. } = *counters;
    let blocks = loops.blocks(cycle.of).iter().copied();
    let every_trip: Vec<Block> = blocks.filter(|&block| dominators.dominates(block, cycle.latch)).collect();
    let (mut trip, mut trips, mut total) = (Folding::default(), 0, 0);
    while trips < MAX_FOLDED_TRIPS {
        trip =
            Folding::of(func, if trips == 0 { cycle.entry } else { cycle.back }, &trip, &every_trip, target);
        // The first values for the next trip take instructions, as those for this one did.
        let starts = func.args(cycle.back).iter().filter(|&&next| trip.is_folded(next)).count();
        let saved = (trip.folded + trip.known_phis).saturating_sub(starts + trip.new_literals());
        if trip.folded == 0 || saved <= trips {
            break;
        }
        (trips, total) = (trips + 1, total + saved);
    }
    (trips, total)
}

fn peel_loops(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let (counters, loops) = (Counters::of(func, context.target), func.analysis::<Loops>());
    let mut plans = Vec::new();
    for cycle in counters.innermost_cycles().filter(|cycle| !func.is_cold(cycle.header)).take(MAX_COPIES) {
        if loop_size(func, &loops, cycle.of) > MAX_LOOP_SIZE
            || !can_copy_loop(func, &loops, cycle.of, context.target)
        {
            continue;
        }
        let (folding, saved) = savings(&counters, cycle);
        // Each trip has also saved a jump back, and together they must pay for the start of an unrolled loop.
        let paying = match unroll_partly::runs_ahead(&counters, cycle) {
            true => unroll_partly::COST_OF_AHEAD.saturating_sub(saved + 1).max(1),
            false => 0,
        };
        let trips = paying.max(folding);
        if trips > 0 {
            context.changed(func, At::Block(cycle.header), "loops peeled", |_| {
                let reason = if trips > folding {
                    "a short run then pays nothing for unrolling"
                } else {
                    "its first values fold there"
                };
                format!("copied {trips} of the loop's trips ahead of it: {reason}")
            });
            plans.push((cycle.of, cycle.entry, trips));
        }
    }
    if plans.is_empty() {
        return;
    }
    let mut duplicator = Duplicator::new(func);
    for (each, mut entry, trips) in plans {
        let mut anchor = func.source(entry);
        for _ in 0..trips {
            entry = duplicator.peel(func, loops.blocks(each), entry, &mut anchor);
        }
    }
    duplicator.finish(func, context);
}

fn copy_joins(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    remove_unreachable(func, context);
    let (loops, dominators, uses) =
        (func.analysis::<Loops>(), func.analysis::<Dominators>(), use_counts(func));
    let mut plans = Vec::new();
    // A copy takes the successors that its original has then, so later blocks go first.
    for &join in dominators.preorder().iter().rev().filter(|&&join| loops.headed_by(join).is_none()) {
        let is_last = func.succ_blocks(join).all(|next| next == Block::EXIT);
        let is_small = func.stmts(join).len().max(func.block_params(join).len()) <= MAX_JOIN_SIZE;
        let ends_well = is_last || matches!(func.terminator(join), Terminator::Branch(_));
        if func.preds(join).len() < 2 || !is_small || !ends_well || !can_duplicate(func, join, context.target)
        {
            continue;
        }
        // A literal that later code needs would still take an instruction, and perhaps a jump too.
        let is_local = |phi: Var| {
            let mut reads = 0;
            let mut note = |operand: Operand| reads += u32::from(operand == phi.into());
            func.stmts(join).iter().for_each(|stmt| func.each_operand(&stmt.inst, &mut note));
            func.each_terminator_operand(join, &mut note);
            reads == uses[phi]
        };
        for &edge in func.preds(join).iter().filter(|&&edge| func.check_movable(edge).is_ok()) {
            let mut phis = func.block_params(join).iter().zip(func.args(edge));
            if plans.len() == MAX_COPIES {
                break;
            }
            let folding = Folding::of(func, edge, &Folding::default(), &[join], context.target);
            let returns_value = matches!(func.terminator(join), Terminator::Return(Some(_)));
            let is_saving = folding.folded > 0 && phis.all(|(&phi, arg)| !arg.is_const() || is_local(phi));
            if is_saving || returns_value && folding.known_phis > 0 {
                context.changed(func, At::Block(join), "joins split", |say| {
                    let (join, from) = (say.block(join), say.block(func.source(edge)));
                    format!("copied {join} for the way from {from}: that brings literals")
                });
                plans.push((edge, join));
            }
        }
    }
    if plans.is_empty() {
        return;
    }
    let mut duplicator = Duplicator::new(func);
    for (edge, join) in plans {
        let copy = duplicator.copy(func, join, func.prev_block(join).expect("ENTRY is no join"));
        lead_to(func, edge, copy);
    }
    duplicator.finish(func, context);
    remove_unreachable(func, context);
}
