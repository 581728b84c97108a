//! The least and greatest value of an integer, from its definition, its loop's test and its guards.
//!
//! [`Known`] says what each operator gives. It has only signed bounds, and a counter that is tested without
//! sign needs the others too, so tests and steps are followed here in both views.

use cfgopt_ir::{BinaryOp, Block, Inst, Operand, Scalar, UnaryOp, Var};

use super::{Counter, Counters, Cycle, Test};
use crate::support::induction::addition;
use crate::support::known::Known;

/// How many definitions are followed back.
const MAX_DEPTH: usize = 12;

/// How bits are read as a number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum View {
    Signed,
    Unsigned,
}

impl View {
    pub(crate) const BOTH: [Self; 2] = [Self::Signed, Self::Unsigned];

    pub(crate) fn of(comparison: BinaryOp) -> Self {
        if comparison.is_unsigned_comparison() { Self::Unsigned } else { Self::Signed }
    }

    /// The conversion to a wider type that keeps the number.
    pub(crate) fn extension(self) -> UnaryOp {
        if self == Self::Signed { UnaryOp::AsInt } else { UnaryOp::ZeroExtend }
    }

    pub(crate) fn number(self, ty: Scalar, word: i64) -> i128 {
        if self == Self::Signed { word.into() } else { ty.unsigned(word).into() }
    }

    pub(crate) fn limits(self, ty: Scalar) -> Interval {
        match self {
            Self::Signed => Interval { low: (*ty.range().start()).into(), high: (*ty.range().end()).into() },
            Self::Unsigned => Interval { low: 0, high: ty.unsigned(-1).into() },
        }
    }
}

/// Both ends belong to it.
#[derive(Clone, Copy)]
pub(crate) struct Interval {
    pub(crate) low: i128,
    pub(crate) high: i128,
}

impl Interval {
    fn only(number: i128) -> Self {
        Self { low: number, high: number }
    }

    pub(crate) fn plus(self, amount: i128) -> Self {
        Self { low: self.low + amount, high: self.high + amount }
    }

    pub(crate) fn is_within(self, outer: Self) -> bool {
        outer.low <= self.low && self.high <= outer.high
    }

    /// Only code that never runs can have nothing in common, and there any answer will do.
    fn and(self, other: Self) -> Self {
        let both = Self { low: self.low.max(other.low), high: self.high.min(other.high) };
        if both.low <= both.high { both } else { self }
    }

    fn or(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The results of a sum, difference, product or left shift in type `ty`, if nothing were to wrap.
    pub(crate) fn apply(self, op: BinaryOp, other: Self, ty: Scalar) -> Option<Self> {
        let Self { low, high } = other;
        match op {
            BinaryOp::Add => {
                Some(Self { low: self.low.checked_add(low)?, high: self.high.checked_add(high)? })
            }
            BinaryOp::Sub => self.apply(BinaryOp::Add, Self { low: -high, high: -low }, ty),
            BinaryOp::Mul => self.times(other),
            BinaryOp::Shl if low == high && (0..ty.bits().into()).contains(&low) => {
                self.times(Self::only(1 << low))
            }
            _ => None,
        }
    }

    fn times(self, other: Self) -> Option<Self> {
        let (a, b) = (self.low.checked_mul(other.low)?, self.low.checked_mul(other.high)?);
        let (c, d) = (self.high.checked_mul(other.low)?, self.high.checked_mul(other.high)?);
        Some(Self { low: a.min(b).min(c).min(d), high: a.max(b).max(c).max(d) })
    }

    /// Its numbers `x` for which `x OP y` can hold with a `y` in `other`.
    fn such_that(self, op: BinaryOp, other: Self) -> Self {
        use BinaryOp::*;
        let differs_from = |end| op == Ne && (other.low, other.high) == (end, end);
        self.and(match op {
            Lt | ULt => Self { high: other.high - 1, ..self },
            Le | ULe => Self { high: other.high, ..self },
            Gt | UGt => Self { low: other.low + 1, ..self },
            Ge | UGe => Self { low: other.low, ..self },
            Eq => other,
            _ if differs_from(self.low) => Self { low: self.low + 1, ..self },
            _ if differs_from(self.high) => Self { high: self.high - 1, ..self },
            _ => self,
        })
    }
}

/// An interval for each view.
#[derive(Clone, Copy)]
pub(crate) struct Range([Interval; 2]);

impl Range {
    fn from_views(ty: Scalar, mut known: impl FnMut(View) -> Option<Interval>) -> Self {
        let [signed, unsigned] = View::BOTH.map(|view| known(view).unwrap_or(view.limits(ty)));
        let shared = Interval { low: 0, ..View::Signed.limits(ty) };
        let are_alike = signed.is_within(shared) || unsigned.is_within(shared);
        Self(if are_alike { [signed.and(unsigned), unsigned.and(signed)] } else { [signed, unsigned] })
    }

    fn known(self) -> Known {
        let Interval { low, high } = self.seen(View::Signed);
        Known::between(low as i64, high as i64)
    }

    pub(crate) fn seen(self, view: View) -> Interval {
        self.0[view as usize]
    }
}

impl Counters<'_> {
    /// The values that `operand`, of type `ty`, can have in `block`.
    pub(crate) fn range(&self, operand: Operand, ty: Scalar, block: Block) -> Range {
        let mut range = self.defined_range(operand, ty);
        if operand.is_const() || !self.target.wraps() {
            return range;
        }
        if let Some((view, narrow)) = self.extended(operand) {
            let known = self.range(narrow, self.func.scalar_of(narrow), block).seen(view);
            range = Range::from_views(ty, |each| Some(known).filter(|_| each == View::Signed));
        }
        for (op, lhs, rhs) in self.guards(block) {
            let (op, other) = match op.swapped() {
                _ if lhs == operand => (op, rhs),
                Some(swapped) if rhs == operand => (swapped, lhs),
                _ => continue,
            };
            let other = self.defined_range(other, ty);
            range = Range::from_views(ty, |view| {
                let applies = view == View::of(op) || matches!(op, BinaryOp::Eq | BinaryOp::Ne);
                Some(if applies {
                    range.seen(view).such_that(op, other.seen(view))
                } else {
                    range.seen(view)
                })
            });
        }
        range
    }

    /// Whether an inequality between values of type `ty` is sure to hold in `block`.
    pub(crate) fn holds(
        &self,
        (op, lhs, rhs): (BinaryOp, Operand, Operand),
        ty: Scalar,
        block: Block,
    ) -> bool {
        use BinaryOp::*;
        let implies =
            |known| known == op || matches!((known, op), (Lt, Le) | (Gt, Ge) | (ULt, ULe) | (UGt, UGe));
        let narrow = match (self.extended(lhs), self.extended(rhs)) {
            (Some((first, a)), Some((second, b))) if first == View::of(op) && second == first => (a, b),
            _ => (lhs, rhs),
        };
        let is_asked = |pair| pair == (lhs, rhs) || pair == narrow;
        let is_guarded = self.guards(block).any(|(known, a, b)| {
            is_asked((a, b)) && implies(known) || is_asked((b, a)) && known.swapped().is_some_and(implies)
        });
        is_guarded || {
            let [a, b] = [lhs, rhs].map(|operand| self.range(operand, ty, block).seen(View::of(op)));
            match op {
                Lt | ULt => a.high < b.low,
                Le | ULe => a.high <= b.low,
                Gt | UGt => a.low > b.high,
                Ge | UGe => a.low >= b.high,
                _ => false,
            }
        }
    }

    /// The narrower integer that `operand` extends, and how.
    pub(crate) fn extended(&self, operand: Operand) -> Option<(View, Operand)> {
        let Inst::Unary { op, dest, arg } = self.def(operand)? else { return None };
        let view = View::BOTH.into_iter().find(|view| view.extension() == op)?;
        (self.func.scalar_of(arg).bits() < self.func.scalar_of(dest).bits()).then_some((view, arg))
    }

    /// The values of the sum, difference, product or left shift that defines `var`, if that cannot wrap.
    pub(crate) fn without_wrapping(&self, var: Var, view: View) -> Option<Interval> {
        let inst @ Inst::Binary { op, lhs, rhs, .. } = self.def(var.into())? else { return None };
        let (ty, block) = (self.func.scalar_of(var), self.defs.block(var.into()));
        let of = |operand| self.range(operand, ty, block).seen(view);
        let exact = match addition(self.func, inst) {
            Some((base, amount)) => of(base).plus(amount.into()),
            None => of(lhs).apply(op, of(rhs), ty)?,
        };
        exact.is_within(view.limits(ty)).then_some(exact)
    }

    /// What holds wherever the operand is read.
    fn defined_range(&self, operand: Operand, ty: Scalar) -> Range {
        let Some(var) = operand.var().filter(|_| self.target.wraps() && self.depth.get() < MAX_DEPTH) else {
            let word = self.func.word_of(operand);
            return Range::from_views(ty, |view| word.map(|word| Interval::only(view.number(ty, word))));
        };
        if let Some(&known) = self.ranges.borrow().get(&var) {
            return known;
        }
        self.depth.set(self.depth.get() + 1);
        let range = Range::from_views(ty, |view| self.interval_of(var, ty, view));
        self.depth.set(self.depth.get() - 1);
        self.ranges.borrow_mut().insert(var, range);
        range
    }

    fn interval_of(&self, var: Var, ty: Scalar, view: View) -> Option<Interval> {
        use BinaryOp::*;
        let block = self.defs.block(var.into());
        let interval = match self.def(var.into()) {
            None => {
                let (cycle, counter) = self.counter(var.into())?;
                let is_own = |test: &Test| test.counter.var == var && View::of(test.stays) == view;
                let bounded = self.tests(cycle).filter(is_own).find_map(|test| self.counter_interval(test));
                bounded.or_else(|| self.interval_until_met(cycle, counter, view))?
            }
            Some(Inst::Unary { op: UnaryOp::AsInt | UnaryOp::ZeroExtend, arg, .. }) => {
                let kept = self.extended(var.into()).map_or(view, |(kept, _)| kept);
                self.range(arg, self.func.scalar_of(arg), block).seen(kept)
            }
            Some(Inst::Binary { op: Add | Sub | Mul | Shl, .. }) => self.without_wrapping(var, view)?,
            // The other view follows from this one, where anything does.
            Some(Inst::Binary { op, lhs, rhs, .. }) if view == View::Signed && !op.takes_floats() => {
                let [a, b] =
                    [lhs, rhs].map(|side| self.range(side, self.func.scalar_of(side), block).known());
                let Known { min, max, .. } = Known::binary(op, self.func.scalar_of(lhs), a, b);
                Interval { low: min.into(), high: max.into() }
            }
            _ => return None,
        };
        interval.is_within(view.limits(ty)).then_some(interval)
    }

    /// Between the starts of two counters, if the loop goes on only while they have not passed each other.
    fn interval_until_met(&self, cycle: Cycle, own: Counter, view: View) -> Option<Interval> {
        let ty = self.func.scalar_of(own.var);
        self.exits(cycle).find_map(|(_, (stays, lhs, rhs))| {
            let counter =
                |side| self.tested(cycle, side).filter(|&(it, offset)| offset == 0 || offset == it.step);
            let (rising, falling) = match (stays, counter(lhs)?.0, counter(rhs)?.0) {
                (BinaryOp::Lt | BinaryOp::Le, a, b) | (BinaryOp::Gt | BinaryOp::Ge, b, a) => (a, b),
                _ => return None,
            };
            let is_own = own.var == rising.var || own.var == falling.var;
            if view != View::Signed || !is_own || rising.step < 0 || falling.step > 0 {
                return None;
            }
            let [a, b] = [rising, falling].map(|it| self.range(it.start, ty, cycle.preheader).seen(view));
            let stepped = |all: Interval| all.plus(rising.step.into()).or(all.plus(falling.step.into()));
            Some(stepped(a.or(b))).filter(|&all| stepped(all).is_within(view.limits(ty)))
        })
    }

    /// From its start to the last value that the test lets through, if no step from there can wrap.
    fn counter_interval(&self, test: Test) -> Option<Interval> {
        let Test { cycle, counter, offset, .. } = test;
        let (ty, view, step) = (self.func.scalar_of(counter.var), View::of(test.stays), counter.step.into());
        if !test.approaches_bound() || offset != 0 && offset != counter.step {
            return None;
        }
        let [start, bound] =
            [counter.start, test.bound].map(|end| self.range(end, ty, cycle.preheader).seen(view));
        let passing = bound.plus(-i128::signum(step) * i128::from(test.is_strict()));
        let reached = if offset == 0 { passing.plus(step) } else { passing };
        let interval = match step {
            0.. => Interval { high: start.high.max(reached.high), ..start },
            _ => Interval { low: start.low.min(reached.low), ..start },
        };
        let stepped = if offset == 0 { interval } else { interval.plus(step) };
        stepped.is_within(view.limits(ty)).then_some(interval)
    }
}
