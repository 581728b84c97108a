//! What the branches taken so far say about comparisons.

use cfgopt_ir::{BinaryOp, Condition, Edge, EdgeKind, Function, Inst, Operand, Terminator, UnaryOp};
use rustc_hash::FxHashMap;

use super::Defs;

// The outcomes that comparing two values can have, as bits. Integers of opposite signs have one order as
// signed numbers and the other as unsigned ones.
const LESS_BOTH_WAYS: u8 = 1;
const LESS_BUT_ABOVE: u8 = 2;
const EQUAL: u8 = 4;
const GREATER_BUT_BELOW: u8 = 8;
const GREATER_BOTH_WAYS: u8 = 16;
/// Only floats, when one is NaN.
const UNORDERED: u8 = 32;

const LESS: u8 = LESS_BOTH_WAYS | LESS_BUT_ABOVE;
const GREATER: u8 = GREATER_BOTH_WAYS | GREATER_BUT_BELOW;
const BELOW: u8 = LESS_BOTH_WAYS | GREATER_BUT_BELOW;
const ABOVE: u8 = GREATER_BOTH_WAYS | LESS_BUT_ABOVE;

/// The least and the greatest of some integers.
type Range = (i64, i64);

const EMPTY: Range = (i64::MAX, i64::MIN);

/// Each outcome that comparing an integer in `range` with `bound` can have, and the integers that give it.
#[inline(always)]
fn outcomes_within(range: Range, bound: i64) -> impl Iterator<Item = (u8, Range)> {
    let (opposite, (least, greatest), others) = match bound {
        0.. => (LESS_BUT_ABOVE, (0, i64::MAX), (i64::MIN, -1)),
        _ => (GREATER_BUT_BELOW, (i64::MIN, -1), (0, i64::MAX)),
    };
    let less = bound.checked_sub(1).map_or(EMPTY, |high| (least, high));
    let greater = bound.checked_add(1).map_or(EMPTY, |low| (low, greatest));
    let within = |outcome, (low, high): Range| {
        let (low, high) = (low.max(range.0), high.min(range.1));
        (low <= high).then_some((outcome, (low, high)))
    };
    let unequal = within(LESS_BOTH_WAYS, less).into_iter().chain(within(GREATER_BOTH_WAYS, greater));
    unequal.chain(within(EQUAL, (bound, bound))).chain(within(opposite, others))
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Fact {
    outcomes: u8,
    /// For a variable paired with itself: the least and greatest value that it can have.
    range: Range,
}

const NOTHING: Fact = Fact { outcomes: LESS | EQUAL | GREATER | UNORDERED, range: (i64::MIN, i64::MAX) };

#[derive(Default)]
pub(crate) struct Facts {
    known: FxHashMap<(Operand, Operand), Fact>,
    undo: Vec<((Operand, Operand), Fact)>,
}

/// A comparison with its operands in a fixed order, which puts a constant last.
#[derive(Clone, Copy)]
struct Test {
    pair: (Operand, Operand),
    true_for: u8,
    possible: u8,
}

impl Test {
    fn new((op, lhs, rhs): (BinaryOp, Operand, Operand)) -> Self {
        use BinaryOp::*;
        let (op, pair) = if lhs > rhs { (op.swapped().unwrap_or(op), (rhs, lhs)) } else { (op, (lhs, rhs)) };
        let true_for = match op {
            Lt | FLt => LESS,
            Le | FLe => LESS | EQUAL,
            Gt | FGt => GREATER,
            Ge | FGe => GREATER | EQUAL,
            ULt => BELOW,
            ULe => BELOW | EQUAL,
            UGt => ABOVE,
            UGe => ABOVE | EQUAL,
            Eq | FEq => EQUAL,
            Ne | FNe => LESS | GREATER | UNORDERED,
            _ => unreachable!("{op:?} is no comparison"),
        };
        Self {
            pair,
            true_for,
            possible: if op.takes_floats() { NOTHING.outcomes } else { LESS | EQUAL | GREATER },
        }
    }

    fn integer_bound(self, func: &Function) -> Option<i64> {
        func.word_of(self.pair.1).filter(|_| self.possible & UNORDERED == 0)
    }
}

/// The test whose truth is that of `operand != 0`, one definition further back, and whether it is negated.
fn defining_test(func: &Function, defs: &Defs, test: Test) -> Option<(Test, bool)> {
    let is_negated = match (test.true_for & test.possible, test.integer_bound(func)?) {
        (EQUAL, 0) => true,
        (outcomes, 0) if outcomes == LESS | GREATER => false,
        _ => return None,
    };
    match defs.inst(func, test.pair.0)? {
        Inst::Binary { op, lhs, rhs, .. } if op.is_comparison() => {
            Some((Test::new((op, lhs, rhs)), is_negated))
        }
        Inst::Unary { op: UnaryOp::Not, arg, .. } => {
            Some((Test::new((BinaryOp::Eq, arg, Operand::ZERO)), is_negated))
        }
        _ => None,
    }
}

/// How many definitions back a truth value is followed.
const LOOK_BACK: usize = 3;

impl Facts {
    /// A point to [`forget_since`](Self::forget_since).
    pub(crate) fn mark(&self) -> usize {
        self.undo.len()
    }

    pub(crate) fn forget_since(&mut self, mark: usize) {
        for (pair, old) in self.undo.drain(mark..).rev() {
            if old == NOTHING {
                self.known.remove(&pair);
            } else {
                self.known.insert(pair, old);
            }
        }
    }

    /// Learns what taking the edge implies.
    pub(crate) fn take_edge(&mut self, func: &Function, defs: &Defs, edge: Edge) {
        let Terminator::Branch(condition) = func.terminator(func.source(edge)) else { return };
        let mut next = Some((Test::new(condition.comparison()), func.edge_kind(edge) == EdgeKind::True));
        for _ in 0..LOOK_BACK {
            let Some((test, holds)) = next else { break };
            self.assume(func, test, holds);
            next = defining_test(func, defs, test).map(|(inner, is_negated)| (inner, holds != is_negated));
        }
    }

    fn assume(&mut self, func: &Function, test: Test, holds: bool) {
        let outcomes = test.possible & if holds { test.true_for } else { !test.true_for };
        self.update(test.pair, |fact| fact.outcomes &= outcomes);
        if let Some(bound) = test.integer_bound(func).filter(|_| outcomes != LESS | GREATER) {
            self.update((test.pair.0, test.pair.0), |fact| {
                let left = outcomes_within(fact.range, bound).filter(|(outcome, _)| outcome & outcomes != 0);
                let hull = left.fold(EMPTY, |hull, (_, range)| (hull.0.min(range.0), hull.1.max(range.1)));
                if hull != EMPTY {
                    fact.range = hull;
                }
            });
        }
    }

    fn update(&mut self, pair: (Operand, Operand), change: impl FnOnce(&mut Fact)) {
        let fact = self.known.entry(pair).or_insert(NOTHING);
        self.undo.push((pair, *fact));
        change(fact);
    }

    /// The truth of the condition, if the facts settle it.
    pub(crate) fn decide(&self, func: &Function, defs: &Defs, condition: Condition) -> Option<bool> {
        let (mut test, mut is_negated) = (Test::new(condition.comparison()), false);
        for _ in 0..LOOK_BACK {
            if let Some(holds) = self.decide_test(func, test) {
                return Some(holds != is_negated);
            }
            let (inner, flips) = defining_test(func, defs, test)?;
            (test, is_negated) = (inner, is_negated != flips);
        }
        None
    }

    fn decide_test(&self, func: &Function, test: Test) -> Option<bool> {
        let mut outcomes = test.possible & self.known.get(&test.pair).unwrap_or(&NOTHING).outcomes;
        if let Some(bound) = test.integer_bound(func) {
            let exact = func.word_of(test.pair.0).map(|word| (word, word));
            let range = exact
                .unwrap_or_else(|| self.known.get(&(test.pair.0, test.pair.0)).unwrap_or(&NOTHING).range);
            outcomes &= outcomes_within(range, bound).fold(0, |all, (outcome, _)| all | outcome);
        }
        match outcomes & test.true_for {
            0 => Some(false),
            agreeing => (agreeing == outcomes).then_some(true),
        }
    }
}
