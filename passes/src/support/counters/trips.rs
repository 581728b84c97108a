//! Whether a test ever ends its loop, and after how many trips.

use cfgopt_ir::BinaryOp;

use super::{Counters, Test, View, is_plain_integer};
use crate::support::formula::{Formula, Proviso};

/// What a test allows, if no other exit is taken first.
pub(crate) struct Trips {
    /// How often the back edge is taken, as an unsigned number.
    pub(crate) repeats: Formula,
    /// The most that `repeats` can be.
    pub(crate) most: i128,
    /// What must be true on entry for those two to be right.
    pub(crate) provisos: Vec<Proviso>,
}

impl Counters<'_> {
    /// Whether the loop cannot go round for ever without failing the test.
    pub(crate) fn is_sure_to_fail(&self, test: Test) -> bool {
        // The counter passes every 2^k-th integer, k being its step's trailing zeros, so it cannot
        // skip a range of at least that many values.
        let stride = 1_i128 << test.counter.step.trailing_zeros();
        let (ty, view) = (self.func.scalar_of(test.counter.var), View::of(test.stays));
        let (mut limits, exact) = (view.limits(ty), &self.target.exact_integers);
        if view == View::Signed {
            limits.low = limits.low.max((*exact.start()).into());
            limits.high = limits.high.min((*exact.end()).into());
        }
        let bound = self.range(test.bound, ty, test.cycle.preheader).seen(view);
        let (mut above, mut below) = (limits.high - bound.high, bound.low - limits.low);
        if !test.bound.is_const() {
            (above, below) = (above.max(0), below.max(0));
        }
        let failing_values = match test.stays {
            BinaryOp::Lt | BinaryOp::ULt => above + 1,
            BinaryOp::Le | BinaryOp::ULe => above,
            BinaryOp::Gt | BinaryOp::UGt => below + 1,
            BinaryOp::Ge | BinaryOp::UGe => below,
            BinaryOp::Ne => 1,
            _ => stride,
        };
        failing_values >= stride
    }

    pub(crate) fn trips(&self, test: Test) -> Option<Trips> {
        let is_plain =
            is_plain_integer(self.func[test.counter.var].ty) && !self.func.type_of(test.bound).is_pointer();
        match (test.stays, test.counter.step) {
            _ if !is_plain || !self.target.wraps() => None,
            (BinaryOp::Ne, 1 | -1) => Some(self.trips_until_equal(test)),
            _ if test.approaches_bound() => self.trips_until_past(test),
            _ => None,
        }
    }

    fn trips_until_equal(&self, Test { counter, offset, bound, .. }: Test) -> Trips {
        let (first, bound) =
            (Formula::bits_of(self.func, counter.start) + offset, Formula::bits_of(self.func, bound));
        let distance = if counter.step > 0 { bound - first } else { first - bound };
        let mask = self.func.scalar_of(counter.var).unsigned(-1);
        Trips {
            repeats: distance.apply(BinaryOp::BitAnd, mask as i64),
            most: mask.into(),
            provisos: Vec::new(),
        }
    }

    /// Counts the values that pass the test, from an origin that passes it. A loop that tests after its step
    /// is guarded by a test of the value before, so then that is the origin.
    fn trips_until_past(&self, test: Test) -> Option<Trips> {
        let Test { cycle, counter, offset, stays, bound, .. } = test;
        let (ty, view, is_rising) = (self.func.scalar_of(counter.var), View::of(stays), counter.step > 0);
        let (limits, stride) = (view.limits(ty), counter.step.checked_abs()?);
        let (is_early, strictness) = (offset != 0, i64::from(test.is_strict()));
        let shift = if is_early { offset.checked_sub(counter.step)? } else { 0 };

        let [starts, mut bounds] =
            [counter.start, bound].map(|end| self.range(end, ty, cycle.preheader).seen(view));
        let origins = Some(starts.plus(shift.into())).filter(|origins| origins.is_within(limits))?;
        let [start, limit] = [counter.start, bound].map(|end| Formula::of(self.func, end, ty, view));
        let origin = start + shift;
        let mut provisos = Vec::new();
        if shift != 0 || !self.holds((stays, counter.start, bound), ty, cycle.preheader) {
            provisos.push(Proviso(stays, origin.clone(), limit.clone()));
        }
        // The first value to fail must come before the counter wraps.
        let (overshoot, literals) = (i128::from(stride - strictness), &self.target.exact_literals);
        if is_rising && bounds.high + overshoot > limits.high {
            bounds.high = (limits.high - i128::from(stride)).min((*literals.end()).into());
            provisos.push(Proviso(stays, limit.clone(), (bounds.high as i64).into()));
        } else if !is_rising && bounds.low - overshoot < limits.low {
            bounds.low = (limits.low + i128::from(stride)).max((*literals.start()).into());
            provisos.push(Proviso(stays, limit.clone(), (bounds.low as i64).into()));
        }
        let verdict = |Proviso(op, lhs, rhs): &Proviso| lhs.clone().apply(*op, rhs.clone()).word();
        provisos.retain(|proviso| verdict(proviso) != Some(1));
        if provisos.iter().any(|proviso| verdict(proviso).is_some()) {
            return None;
        }

        let (distance, longest) = match is_rising {
            true => (limit - origin, bounds.high - origins.low),
            false => (origin - limit, origins.high - bounds.low),
        };
        let divide = match self.target.has_machine_operators {
            true => BinaryOp::UDiv,
            false if stride == 1 || longest <= i64::MAX.into() => BinaryOp::Div,
            false => return None,
        };
        let uncounted = i64::from(!is_early);
        Some(Trips {
            repeats: (distance - strictness).apply(divide, stride) + uncounted,
            most: (longest - i128::from(strictness)).max(0) / i128::from(stride) + i128::from(uncounted),
            provisos,
        })
    }
}
