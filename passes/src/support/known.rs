//! What is known of an integer, and what follows from that for the result of each operator.

use cfgopt_ir::{BinaryOp, Scalar, UnaryOp};

/// Bounds and bits of a value whose sign is extended to 64 bits. Each half holds what the other implies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Known {
    pub(crate) min: i64,
    pub(crate) max: i64,
    pub(crate) zeros: i64,
    pub(crate) ones: i64,
}

fn low_bits(count: u32) -> i64 {
    !(-1_i64).unbounded_shl(count)
}

impl Known {
    pub(crate) const NOTHING: Self = Self { min: i64::MIN, max: i64::MAX, zeros: 0, ones: 0 };

    #[inline]
    pub(crate) fn any(ty: Scalar) -> Self {
        let spare = if ty.is_integer() { 64 - ty.bits() } else { 0 };
        Self { min: i64::MIN >> spare, max: i64::MAX >> spare, ..Self::NOTHING }
    }

    #[inline]
    pub(crate) fn exactly(word: i64) -> Self {
        Self { min: word, max: word, zeros: !word, ones: word }
    }

    #[inline]
    pub(crate) fn between(min: i64, max: i64) -> Self {
        let shared = !low_bits(64 - (min ^ max).leading_zeros());
        Self { min, max, zeros: !min & shared, ones: min & shared }
    }

    /// Only the type's own bits of the two masks count.
    #[inline]
    pub(crate) fn with_bits(ty: Scalar, zeros: i64, ones: i64) -> Self {
        let (zeros, ones, any) = (ty.wrap(zeros), ty.wrap(ones), Self::any(ty));
        let open_sign = if (zeros | ones) < 0 { 0 } else { any.min };
        Self { min: ones | open_sign, max: !zeros & !open_sign, zeros, ones }
    }

    #[inline]
    pub(crate) fn word(self) -> Option<i64> {
        (self.min == self.max).then_some(self.min)
    }

    /// What holds of a value that is one or the other.
    #[inline]
    pub(crate) fn or(self, other: Self) -> Self {
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        Self { min, max, zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    /// What holds of a value that is both. If there is none, the code never runs, and any answer will do.
    #[inline]
    pub(crate) fn and(self, other: Self) -> Self {
        let bounds = Self::between(self.min.max(other.min), self.max.min(other.max));
        let (zeros, ones) = (self.zeros | other.zeros | bounds.zeros, self.ones | other.ones | bounds.ones);
        let bits = Self::with_bits(Scalar::Int, zeros, ones);
        let (min, max) = (bounds.min.max(bits.min), bounds.max.min(bits.max));
        if min <= max && zeros & ones == 0 { Self { min, max, zeros, ones } } else { self }
    }

    /// The bounds as unsigned numbers of 64 bits.
    fn unsigned(self) -> (u64, u64) {
        if self.min < 0 && self.max >= 0 { (0, u64::MAX) } else { (self.min as u64, self.max as u64) }
    }

    /// From exact results, which say nothing if one would wrap.
    #[inline]
    fn spanning<const N: usize>(ty: Scalar, results: [Option<i64>; N]) -> Option<Self> {
        let (min, max) = results.into_iter().try_fold((i64::MAX, i64::MIN), |(min, max), result| {
            result.filter(|&word| ty.wrap(word) == word).map(|word| (min.min(word), max.max(word)))
        })?;
        Some(Self::between(min, max))
    }

    /// The bounds of a sum, difference or product that cannot wrap.
    #[inline]
    pub(crate) fn without_wrapping(op: BinaryOp, ty: Scalar, a: Self, b: Self) -> Option<Self> {
        match op {
            BinaryOp::Add => Self::spanning(ty, [a.min.checked_add(b.min), a.max.checked_add(b.max)]),
            BinaryOp::Sub => Self::spanning(ty, [a.min.checked_sub(b.max), a.max.checked_sub(b.min)]),
            _ => Self::spanning(
                ty,
                [(a.min, b.min), (a.min, b.max), (a.max, b.min), (a.max, b.max)]
                    .map(|(a, b)| a.checked_mul(b)),
            ),
        }
    }

    pub(crate) fn unary(op: UnaryOp, from: Scalar, to: Scalar, a: Self) -> Self {
        use UnaryOp::*;
        match op {
            _ if !from.is_integer() || !to.is_integer() => Self::any(to),
            AsInt if Self::spanning(to, [Some(a.min), Some(a.max)]).is_some() => a,
            AsInt => Self::with_bits(to, a.zeros, a.ones),
            ZeroExtend if a.min >= 0 => a,
            ZeroExtend => {
                Self::with_bits(to, a.zeros | !low_bits(from.bits()), a.ones & low_bits(from.bits()))
            }
            Neg => Self::binary(BinaryOp::Sub, to, Self::exactly(0), a),
            BitNot => Self { min: !a.max, max: !a.min, zeros: a.ones, ones: a.zeros },
            Not => Self::binary(BinaryOp::Eq, from, a, Self::exactly(0)),
            Abs if a.min > Self::any(from).min => Self::between(0, a.max.max(-a.min)),
            LeadingZeros | TrailingZeros | CountOnes => Self::between(0, from.bits().into()),
            _ => Self::any(to),
        }
    }

    /// `ty` is the type of `a`.
    #[inline]
    pub(crate) fn binary(op: BinaryOp, ty: Scalar, a: Self, b: Self) -> Self {
        use BinaryOp::*;
        let (any, count) = (Self::any(ty), b.word().map(|count| count as u32 % ty.bits()));
        match op {
            _ if op.gives_truth() => {
                Self::decide(op, a, b).map_or(Self::between(0, 1), |is| Self::exactly(is.into()))
            }
            Add | Sub | Mul => {
                // The low bits of the result depend only on those of the operands.
                let low = low_bits(((a.zeros | a.ones) & (b.zeros | b.ones)).trailing_ones());
                let word = op.eval(a.ones, b.ones).expect("it does not divide");
                let twos = if op == Mul { a.zeros.trailing_ones() + b.zeros.trailing_ones() } else { 0 };
                let bits = Self::with_bits(ty, !word & low | low_bits(twos), word & low);
                Self::without_wrapping(op, ty, a, b).map_or(bits, |bounds| bounds.and(bits))
            }
            BitAnd => {
                let limit = |side: Self| if side.min >= 0 { Self::between(0, side.max) } else { any };
                Self::with_bits(ty, a.zeros | b.zeros, a.ones & b.ones).and(limit(a)).and(limit(b))
            }
            BitOr => Self::with_bits(ty, a.zeros & b.zeros, a.ones | b.ones),
            BitXor => {
                Self::with_bits(ty, a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros)
            }
            Shl if let Some(count) = count => {
                let bits = Self::with_bits(ty, a.zeros << count | low_bits(count), a.ones << count);
                let bounds =
                    Self::without_wrapping(Mul, ty, a, Self::exactly(1 << count)).filter(|_| count < 63);
                bounds.map_or(bits, |bounds| bounds.and(bits))
            }
            UShr if a.min < 0 => count.map_or(any, |count| {
                let kept = low_bits(ty.bits() - count);
                Self::with_bits(ty, a.zeros >> count | !kept, a.ones >> count & kept)
            }),
            Shr | UShr if let Some(count) = count => Self {
                min: a.min >> count,
                max: a.max >> count,
                zeros: a.zeros >> count,
                ones: a.ones >> count,
            },
            Shr | UShr => Self::between(a.min.min(0), a.max.max(0)),
            Div if b.min > 0 => {
                Self::between((a.min / b.min).min(a.min / b.max), (a.max / b.min).max(a.max / b.max))
            }
            UDiv if a.min >= 0 => Self::between(0, a.max / b.min.max(1)),
            UDiv if b.min > 1 => Self::between(0, (ty.unsigned(-1) / b.min as u64) as i64),
            Rem if b.min >= 0 && b.max > 0 => {
                Self::between(a.min.clamp(1 - b.max, 0), a.max.clamp(0, b.max - 1))
            }
            URem if b.min >= 0 && b.max > 0 => Self::between(0, b.max - 1),
            Rem | URem if a.min >= 0 => Self::between(0, a.max),
            Min => Self::between(a.min.min(b.min), a.max.min(b.max)),
            Max => Self::between(a.min.max(b.min), a.max.max(b.max)),
            UMin if a.min >= 0 || b.min >= 0 => Self::between(0, a.unsigned().1.min(b.unsigned().1) as i64),
            UMin | UMax => a.or(b),
            _ => any,
        }
    }

    /// The result of a comparison of integers, if it is always the same.
    #[inline]
    pub(crate) fn decide(op: BinaryOp, a: Self, b: Self) -> Option<bool> {
        use BinaryOp::*;
        let either = |is_true: bool, is_false: bool| (is_true || is_false).then_some(is_true);
        match op {
            Lt => either(a.max < b.min, a.min >= b.max),
            ULt => either(a.unsigned().1 < b.unsigned().0, a.unsigned().0 >= b.unsigned().1),
            Eq => either(
                a.word().is_some() && a.word() == b.word(),
                a.max < b.min || a.min > b.max || a.zeros & b.ones | a.ones & b.zeros != 0,
            ),
            Gt | UGt => Self::decide(op.swapped()?, b, a),
            Ge | Le | UGe | ULe | Ne => Self::decide(op.negated()?, a, b).map(|is| !is),
            _ => None,
        }
    }

    /// What is known of this value where `self OP other` holds.
    #[inline]
    pub(crate) fn given(self, op: BinaryOp, other: Self) -> Self {
        use BinaryOp::*;
        let (below, above) = (other.max.saturating_sub(1), other.min.saturating_add(1));
        self.and(match op {
            Eq => other,
            Ne if other.word() == Some(self.min) => Self::between(above, i64::MAX),
            Ne if other.word() == Some(self.max) => Self::between(i64::MIN, below),
            Lt => Self::between(i64::MIN, below),
            Le => Self::between(i64::MIN, other.max),
            Gt => Self::between(above, i64::MAX),
            Ge => Self::between(other.min, i64::MAX),
            ULt if other.min >= 0 => Self::between(0, below),
            ULe if other.min >= 0 => Self::between(0, other.max),
            UGt if self.min >= 0 => Self::between(above, i64::MAX),
            UGe if self.min >= 0 => Self::between(other.min, i64::MAX),
            _ => Self::NOTHING,
        })
    }
}

#[cfg(test)]
mod tests {
    use cfgopt_ir::BinaryOp::*;
    use cfgopt_ir::Scalar::{I8, I16, Int};

    use super::*;

    const TEXTBOOK: [BinaryOp; 19] =
        [Add, Sub, Mul, Div, Rem, FloorDiv, BitAnd, BitOr, BitXor, Shl, Shr, And, Or, Lt, Le, Gt, Ge, Eq, Ne];

    fn admits(known: Known, word: i64) -> bool {
        (known.min..=known.max).contains(&word) && word & known.zeros == 0 && !word & known.ones == 0
    }

    /// Bounds and masks made of the awkward numbers, each with those of `words` that it admits.
    fn samples(ty: Scalar, words: &[i64]) -> Vec<(Known, Vec<i64>)> {
        let Known { min, max, .. } = Known::any(ty);
        let marks = [min, min + 1, -9, -1, 0, 1, 6, 63, max - 1, max];
        let pairs = marks.into_iter().flat_map(|a| marks.map(|b| (a, b)));
        let bounds = pairs.clone().filter(|(a, b)| a <= b).map(|(a, b)| Known::between(a, b));
        let masks = pairs.filter(|(a, b)| a & b == 0).map(|(a, b)| Known::with_bits(ty, a, b));
        let members = |known| words.iter().copied().filter(|&word| admits(known, word)).collect();
        bounds.chain(masks).map(|known| (known, members(known))).collect()
    }

    fn check(ty: Scalar, words: &[i64]) {
        let samples = samples(ty, words);
        let pairs = samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b)));
        for ((a, xs), (b, ys)) in pairs {
            for op in TEXTBOOK.into_iter().chain(BinaryOp::MACHINE) {
                let (result, narrowed) = (Known::binary(op, ty, *a, *b), a.given(op, *b));
                if result == Known::any(ty) {
                    continue;
                }
                for (x, y) in xs.iter().flat_map(|&x| ys.iter().map(move |&y| (x, y))) {
                    let Ok(word) = op.eval_as(ty, x, y) else { continue };
                    assert!(admits(result, word), "{x} {op:?} {y} from {a:?} and {b:?}");
                    assert!(word == 0 || admits(narrowed, x), "{x} {op:?} {y} narrows {a:?} by {b:?}");
                }
            }
        }
    }

    #[test]
    #[ignore = "it takes a minute"]
    fn binary_operators_admit_every_result_at_8_bits() {
        check(I8, &I8.range().collect::<Vec<_>>());
    }

    #[test]
    fn binary_operators_admit_the_results_of_awkward_numbers() {
        for ty in [I8, Int] {
            let Known { min, max, .. } = Known::any(ty);
            check(ty, &[min, min + 1, -9, -2, -1, 0, 1, 2, 6, 63, max - 1, max]);
        }
    }

    #[test]
    fn unary_operators_admit_every_result() {
        use UnaryOp::*;
        let same = [Neg, BitNot, Not, Abs, LeadingZeros, TrailingZeros, CountOnes].map(|op| (op, I8, I8));
        for (op, from, to) in
            [(AsInt, I8, I16), (AsInt, I16, I8), (ZeroExtend, I8, Int)].into_iter().chain(same)
        {
            for (a, xs) in samples(from, &from.range().collect::<Vec<_>>()) {
                let result = Known::unary(op, from, to, a);
                assert!(xs.iter().all(|&x| admits(result, op.eval_as(from, to, x))), "{op:?} of {a:?}");
            }
        }
    }
}
