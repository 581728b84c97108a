//! The counters of loops, the tests on them, the values that they stay within and the trips that they make.
//!
//! Integers wrap, so each answer rests on the loop's own test and on the branches that lead to it. Needs SSA.
//! Answers are worked out on demand, each in a bounded number of steps.

mod ranges;
mod trips;

use std::cell::{Cell, RefCell};
use std::iter::successors;
use std::sync::Arc;

use cfgopt_analysis::{Dominators, Loop, Loops};
use cfgopt_ir::{BinaryOp, Block, Edge, EdgeKind, Function, Inst, Operand, Scalar, Terminator, Type, Var};
use cfgopt_target::Description;
use rustc_hash::FxHashMap;

pub(crate) use self::ranges::View;
pub(crate) use self::trips::Trips;
use super::loops::{loop_entry, only_back_edge};
use super::{Defs, induction};

/// How many dominators of a block are searched for tests and guards.
const MAX_DOMINATORS: usize = 24;
/// How many of a header's phis are searched for a counter.
pub(crate) const MAX_PHIS: usize = 128;

/// Whether values of the type are numbers and nothing else: no pointers, characters or truth values.
pub(crate) fn is_plain_integer(ty: Type) -> bool {
    !ty.is_pointer() && matches!(ty.representation(), Scalar::Int | Scalar::I8 | Scalar::I16 | Scalar::I32)
}

pub(crate) type Comparison = (BinaryOp, Operand, Operand);

/// A loop with one way in and one way round.
#[derive(Clone, Copy)]
pub(crate) struct Cycle {
    pub(crate) of: Loop,
    pub(crate) preheader: Block,
    pub(crate) entry: Edge,
    pub(crate) header: Block,
    pub(crate) latch: Block,
    pub(crate) back: Edge,
}

impl Cycle {
    /// Whether a branch comes just before it, as one does after rotation.
    pub(crate) fn is_guarded(self, func: &Function) -> bool {
        func.pred_blocks(self.preheader).any(|above| func.succs(above).len() > 1)
    }
}

/// A phi of a header to which each trip adds a constant other than 0.
#[derive(Clone, Copy)]
pub(crate) struct Counter {
    pub(crate) var: Var,
    /// Its place among the phis.
    pub(crate) index: usize,
    pub(crate) start: Operand,
    pub(crate) next: Operand,
    pub(crate) step: i64,
}

/// Every trip takes `exit` unless `counter + offset STAYS bound`, where the bound is invariant.
#[derive(Clone, Copy)]
pub(crate) struct Test {
    pub(crate) cycle: Cycle,
    pub(crate) exit: Edge,
    pub(crate) counter: Counter,
    pub(crate) offset: i64,
    pub(crate) stays: BinaryOp,
    pub(crate) bound: Operand,
}

impl Test {
    /// Whether it is an inequality that the counter moves toward failing.
    pub(crate) fn approaches_bound(&self) -> bool {
        use BinaryOp::*;
        match self.stays {
            Lt | Le | ULt | ULe => self.counter.step > 0,
            Gt | Ge | UGt | UGe => self.counter.step < 0,
            _ => false,
        }
    }

    pub(crate) fn is_strict(&self) -> bool {
        self.stays.eval(0, 0) == Ok(0)
    }
}

pub(crate) struct Counters<'a> {
    pub(crate) func: &'a Function,
    pub(crate) target: &'a Description,
    pub(crate) defs: Defs,
    pub(crate) loops: Arc<Loops>,
    pub(crate) dominators: Arc<Dominators>,
    cycles: cfgopt_ir::Table<Loop, Option<Cycle>>,
    ranges: RefCell<FxHashMap<Var, ranges::Range>>,
    /// How many definitions deep the search for a range now is.
    depth: Cell<usize>,
}

impl<'a> Counters<'a> {
    pub(crate) fn of(func: &'a Function, target: &'a Description) -> Self {
        let (defs, loops, dominators) = (Defs::of(func), func.analysis::<Loops>(), func.analysis());
        let cycle = |of| {
            let (entry, back) = loop_entry(func, &loops, of).zip(only_back_edge(func, &loops, of))?;
            let (preheader, latch) = (func.source(entry), func.source(back));
            Some(Cycle { of, preheader, entry, header: loops.header(of), latch, back })
        };
        let cycles = loops.iter().map(cycle).collect();
        Self {
            func,
            target,
            defs,
            loops,
            dominators,
            cycles,
            ranges: RefCell::default(),
            depth: Cell::new(0),
        }
    }

    pub(crate) fn cycle(&self, of: Loop) -> Option<Cycle> {
        self.cycles[of]
    }

    pub(crate) fn innermost_cycles(&self) -> impl Iterator<Item = Cycle> {
        self.loops.iter().filter(|&each| self.loops.is_innermost(each)).filter_map(|each| self.cycle(each))
    }

    pub(crate) fn varies(&self, of: Loop, operand: Operand) -> bool {
        self.loops.contains(of, self.defs.block(operand))
    }

    pub(crate) fn def(&self, operand: Operand) -> Option<Inst> {
        self.defs.inst(self.func, operand)
    }

    /// The place of `value` among the phis of the header.
    pub(crate) fn phi_index(&self, cycle: Cycle, value: Operand) -> Option<usize> {
        self.func.block_params(cycle.header).iter().take(MAX_PHIS).position(|&param| value == param.into())
    }

    pub(crate) fn counter_at(&self, cycle: Cycle, index: usize) -> Option<Counter> {
        let func = self.func;
        let step = induction::step(func, &self.defs, cycle.back, index).filter(|&step| step != 0)?;
        let (start, next) = (func.args(cycle.entry)[index], func.args(cycle.back)[index]);
        Some(Counter { var: func.block_params(cycle.header)[index], index, start, next, step })
    }

    /// The counter that `value` is, with its loop.
    pub(crate) fn counter(&self, value: Operand) -> Option<(Cycle, Counter)> {
        let cycle = self.cycle(self.loops.headed_by(self.defs.block(value))?)?;
        Some((cycle, self.counter_at(cycle, self.phi_index(cycle, value)?)?))
    }

    /// The last one first.
    pub(crate) fn tests(&self, cycle: Cycle) -> impl Iterator<Item = Test> {
        self.exits(cycle).filter_map(move |(exit, comparison)| self.test_at(cycle, exit, comparison))
    }

    /// The ways out that every trip passes, each with the comparison that keeps the trip from taking it.
    fn exits(&self, cycle: Cycle) -> impl Iterator<Item = (Edge, Comparison)> {
        let exit_of = move |block| {
            let &[first, second] = self.func.succs(block) else { return None };
            let leaves = |edge| self.loops.is_exit(self.func, edge);
            let (exit, onward) = if leaves(first) { (first, second) } else { (second, first) };
            Some((exit, self.comparison_on(onward).filter(|_| leaves(exit))?))
        };
        self.dominators_of(cycle.latch)
            .take_while(move |&block| self.loops.contains(cycle.of, block))
            .filter(move |&block| self.loops.innermost(block) == Some(cycle.of))
            .filter_map(exit_of)
    }

    /// `value` as one of the loop's counters plus a constant.
    fn tested(&self, cycle: Cycle, value: Operand) -> Option<(Counter, i64)> {
        let (base, offset) = induction::split_offset(self.func, &self.defs, value);
        Some((self.counter_at(cycle, self.phi_index(cycle, base)?)?, offset))
    }

    fn test_at(&self, cycle: Cycle, exit: Edge, (stays, lhs, rhs): Comparison) -> Option<Test> {
        let (stays, tested, bound) =
            if self.varies(cycle.of, rhs) { (stays.swapped()?, rhs, lhs) } else { (stays, lhs, rhs) };
        let (counter, offset) = self.tested(cycle, tested)?;
        let test = Test { cycle, exit, counter, offset, stays, bound };
        (!self.varies(cycle.of, bound)).then(|| Test { stays: self.as_order(test).unwrap_or(stays), ..test })
    }

    /// `i != n` is `i < n`, if `i` starts below `n` and skips nothing.
    fn as_order(&self, Test { cycle, counter, offset, stays, bound, .. }: Test) -> Option<BinaryOp> {
        use BinaryOp::*;
        let orders = match (stays, counter.step) {
            (Ne, 1) => [(Lt, Le), (ULt, ULe)],
            (Ne, -1) => [(Gt, Ge), (UGt, UGe)],
            _ => return None,
        };
        let ty = self.func.scalar_of(counter.var);
        let may_be_unsigned = ty.is_narrow() || self.target.has_machine_operators;
        let starts_well = |&(strict, loose): &(BinaryOp, BinaryOp)| {
            let needed = if offset == 0 { loose } else { strict };
            (offset == 0 || offset == counter.step)
                && (may_be_unsigned || !strict.is_machine())
                && self.holds((needed, counter.start, bound), ty, cycle.preheader)
        };
        orders.into_iter().find(starts_well).map(|(strict, _)| strict)
    }

    /// The comparison of integers that holds when the edge is taken.
    fn comparison_on(&self, edge: Edge) -> Option<Comparison> {
        let Terminator::Branch(condition) = self.func.terminator(self.func.source(edge)) else { return None };
        let (mut op, mut lhs, mut rhs) = condition.comparison();
        let mut is_true = self.func.edge_kind(edge) == EdgeKind::True;
        if let (BinaryOp::Eq | BinaryOp::Ne, Operand::ZERO) = (op, rhs)
            && let Some(Inst::Binary { op: inner, lhs: a, rhs: b, .. }) = self.def(lhs)
            && inner.is_comparison()
        {
            is_true ^= op == BinaryOp::Eq;
            (op, lhs, rhs) = (inner, a, b);
        }
        (!op.takes_floats()).then_some((if is_true { op } else { op.negated()? }, lhs, rhs))
    }

    /// The block and its nearest dominators.
    fn dominators_of(&self, block: Block) -> impl Iterator<Item = Block> {
        successors(Some(block), |&block| self.dominators.idom(block)).take(MAX_DOMINATORS)
    }

    /// Comparisons that hold whenever `block` runs.
    fn guards(&self, block: Block) -> impl Iterator<Item = Comparison> {
        self.dominators_of(block).filter_map(|block| match *self.func.preds(block) {
            [only] => self.comparison_on(only),
            _ => None,
        })
    }
}
