//! The values of a loop that are polynomials in the number of the trip.
//!
//! A polynomial is kept as its factors for C(k, 0), C(k, 1), C(k, 2) and so on, because summing it over the
//! trips then only moves each factor up one place (Bachmann, Wang and Zima, 1994).

use cfgopt_ir::{BinaryOp, Inst, Operand, UnaryOp, Var};
use cfgopt_target::Description;
use rustc_hash::FxHashMap;

use crate::support::counters::{Counters, Cycle, is_plain_integer};
use crate::support::formula::Formula;

/// Enough for a sum of squares.
const MAX_DEGREE: usize = 3;
/// How many definitions are followed back from a value, and from a phi's next value to the phi.
const MAX_DEPTH: usize = 16;
const MAX_ADDENDS: usize = 4;
const MAX_OPERATIONS: usize = 64;
/// Multiplying a multiple of 3 by this divides it by 3, even after it has wrapped.
const INVERSE_OF_3: i64 = 0xaaaa_aaaa_aaaa_aaab_u64 as i64;

#[derive(Clone)]
pub(super) struct Polynomial(pub(super) Vec<Formula>);

impl Polynomial {
    pub(super) fn degree(&self) -> usize {
        self.0.len() - 1
    }

    /// Its value after `k` trips. Above degree 1, `k` must be below 2^63.
    pub(super) fn at(&self, k: &Formula, target: &Description) -> Formula {
        let k = || k.clone();
        let half = match target.has_machine_operators {
            true => k().apply(BinaryOp::UShr, 1),
            false => k().apply(BinaryOp::Div, 2),
        };
        // k (k - 1) / 2 with the even factor halved first, since the product may wrap.
        let rest = k() - half.clone();
        let pairs = half * (rest.clone() + rest - 1);
        let triples = pairs.clone() * (k() - 2) * INVERSE_OF_3;
        let terms = self.0.iter().zip([1.into(), k(), pairs, triples]);
        terms.fold(0.into(), |sum: Formula, (factor, binomial)| sum + binomial * factor.clone())
    }

    pub(super) fn combined(&self, op: BinaryOp, other: &Self) -> Self {
        let factor = |of: &Self, index: usize| of.0.get(index).cloned().unwrap_or(0.into());
        let places = 0..self.0.len().max(other.0.len());
        Self(places.map(|index| factor(self, index).apply(op, factor(other, index))).collect())
    }

    fn times(&self, other: &Self) -> Option<Self> {
        let product = |a: &Formula, b: &Formula| a.clone() * b.clone();
        Some(Self(match (&self.0[..], &other.0[..]) {
            ([scale], factors) | (factors, [scale]) => {
                factors.iter().map(|each| product(each, scale)).collect()
            }
            // k² = C(k, 1) + 2 C(k, 2).
            ([a, b], [c, d]) => {
                vec![product(a, c), product(a, d) + product(b, c) + product(b, d), product(b, d) * 2]
            }
            _ => return None,
        }))
    }
}

pub(super) struct Recurrences<'a> {
    pub(super) counters: &'a Counters<'a>,
    pub(super) cycle: Cycle,
    known: FxHashMap<Var, Option<Polynomial>>,
    depth: usize,
}

impl<'a> Recurrences<'a> {
    pub(super) fn new(counters: &'a Counters<'a>, cycle: Cycle) -> Self {
        Self { counters, cycle, known: FxHashMap::default(), depth: 0 }
    }

    pub(super) fn of(&mut self, value: Operand) -> Option<Polynomial> {
        let func = self.counters.func;
        if !is_plain_integer(func.type_of(value)) {
            return None;
        }
        let Some(var) = value.var().filter(|_| self.counters.varies(self.cycle.of, value)) else {
            return Some(Polynomial(vec![Formula::bits_of(func, value)]));
        };
        if self.depth < MAX_DEPTH && !self.known.contains_key(&var) {
            // A value that needs itself in any other way than as a sum is no polynomial.
            self.known.insert(var, None);
            self.depth += 1;
            let found = self.derive(var).filter(|found| {
                found.degree() <= MAX_DEGREE && found.0.iter().all(|each| each.operations() <= MAX_OPERATIONS)
            });
            self.depth -= 1;
            self.known.insert(var, found);
        }
        self.known.get(&var)?.clone()
    }

    fn derive(&mut self, var: Var) -> Option<Polynomial> {
        let (func, cycle) = (self.counters.func, self.cycle);
        let bits = func.scalar_of(var).bits();
        match self.counters.def(var.into()) {
            None => {
                let index = self.counters.phi_index(cycle, var.into())?;
                let mut factors = self.gain(var, func.args(cycle.back)[index], MAX_ADDENDS)?.0;
                factors.insert(0, Formula::bits_of(func, func.args(cycle.entry)[index]));
                Some(Polynomial(factors))
            }
            Some(Inst::Binary { op: op @ (BinaryOp::Add | BinaryOp::Sub), lhs, rhs, .. }) => {
                Some(self.of(lhs)?.combined(op, &self.of(rhs)?))
            }
            Some(Inst::Binary { op: BinaryOp::Mul, lhs, rhs, .. }) => self.of(lhs)?.times(&self.of(rhs)?),
            Some(Inst::Binary { op: BinaryOp::Shl, lhs, rhs, .. }) => {
                let count = func.word_of(rhs)?.rem_euclid(bits.into());
                self.of(lhs)?.times(&Polynomial(vec![(1 << count).into()]))
            }
            Some(Inst::Unary { op: UnaryOp::AsInt, arg, .. }) if func.scalar_of(arg).bits() >= bits => {
                self.of(arg)
            }
            _ => None,
        }
    }

    /// `value - phi`, where `value` is a sum that has the phi among its terms.
    fn gain(&mut self, phi: Var, value: Operand, addends: usize) -> Option<Polynomial> {
        if value == phi.into() {
            return Some(Polynomial(vec![0.into()]));
        }
        let Inst::Binary { op: op @ (BinaryOp::Add | BinaryOp::Sub), lhs, rhs, .. } =
            self.counters.def(value)?
        else {
            return None;
        };
        let addends = addends.checked_sub(1)?;
        match self.gain(phi, lhs, addends) {
            Some(gain) => Some(gain.combined(op, &self.of(rhs)?)),
            None if op == BinaryOp::Add => Some(self.gain(phi, rhs, addends)?.combined(op, &self.of(lhs)?)),
            None => None,
        }
    }
}
