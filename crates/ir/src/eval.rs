//! What operators compute, for the interpreter and for constant folding alike.

use crate::{BinaryOp, Scalar, UnaryOp};

/// The only way in which an operator can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("division by zero")]
pub struct DivisionByZero;

impl UnaryOp {
    /// The result where both it and the operand have 64 bits.
    #[inline(always)]
    pub fn eval(self, a: i64) -> i64 {
        self.eval_as(Scalar::Int, Scalar::Int, a)
    }

    /// The result, of type `to`, for an operand of type `from`.
    #[inline(always)]
    pub fn eval_as(self, from: Scalar, to: Scalar, a: i64) -> i64 {
        let spare = 64 - from.bits();
        match self {
            Self::Neg => to.wrap(a.wrapping_neg()),
            Self::Abs => to.wrap(a.wrapping_abs()),
            Self::Not => (a == 0).into(),
            Self::BitNot => !a,
            Self::LeadingZeros => (from.unsigned(a).leading_zeros() - spare).into(),
            Self::TrailingZeros => a.trailing_zeros().min(from.bits()).into(),
            Self::CountOnes => from.unsigned(a).count_ones().into(),
            Self::SwapBytes => a.swap_bytes() >> spare,
            Self::FNeg => a ^ i64::MIN,
            Self::FAbs => a & i64::MAX,
            Self::Sqrt => result(to, float(a).sqrt()),
            Self::Floor => result(to, float(a).floor()),
            Self::Ceil => result(to, float(a).ceil()),
            Self::Trunc => result(to, float(a).trunc()),
            Self::Nearest => result(to, float(a).round_ties_even()),
            // Going through a double would round twice.
            Self::IntToFloat if to == Scalar::F32 => result(to, (a as f32).into()),
            Self::IntToFloat => result(to, a as f64),
            Self::UnsignedToFloat if to == Scalar::F32 => result(to, (from.unsigned(a) as f32).into()),
            Self::UnsignedToFloat => result(to, from.unsigned(a) as f64),
            Self::FloatToInt => (float(a) as i64).clamp(*to.range().start(), *to.range().end()),
            Self::FloatToUnsigned => to.wrap((float(a) as u64).min(to.unsigned(-1)) as i64),
            Self::ResizeFloat => result(to, float(a)),
            Self::AsInt => to.wrap(a),
            Self::ZeroExtend => from.unsigned(a) as i64,
            Self::Bitcast => to.word_from(from.bytes_of(a)),
            Self::Bytes => a << 3,
            Self::AsChar | Self::Expose => a,
        }
    }
}

impl BinaryOp {
    /// The result for operands of 64 bits. That of a comparison is right for any.
    #[inline(always)]
    pub fn eval(self, a: i64, b: i64) -> Result<i64, DivisionByZero> {
        self.eval_as(Scalar::Int, a, b)
    }

    /// The result where the left operand has type `ty`.
    #[inline(always)]
    pub fn eval_as(self, ty: Scalar, a: i64, b: i64) -> Result<i64, DivisionByZero> {
        let (ua, ub, count) = (ty.unsigned(a), ty.unsigned(b), b as u32 % ty.bits());
        let rotated = |left: u32| ty.wrap((ua << left | ua.unbounded_shr(ty.bits() - left)) as i64);
        Ok(match self {
            _ if self.divides() && b == 0 => return Err(DivisionByZero),
            Self::Add => ty.wrap(a.wrapping_add(b)),
            Self::Sub => ty.wrap(a.wrapping_sub(b)),
            Self::Mul => ty.wrap(a.wrapping_mul(b)),
            Self::MulHigh => ((i128::from(a) * i128::from(b)) >> ty.bits()) as i64,
            Self::UMulHigh => ty.wrap(((u128::from(ua) * u128::from(ub)) >> ty.bits()) as i64),
            Self::Div => ty.wrap(a.wrapping_div(b)),
            Self::Rem => a.wrapping_rem(b),
            Self::FloorDiv => {
                ty.wrap(a.wrapping_div(b) - i64::from(a.wrapping_rem(b) != 0 && (a < 0) != (b < 0)))
            }
            Self::UDiv => ty.wrap((ua / ub) as i64),
            Self::URem => ty.wrap((ua % ub) as i64),
            Self::BitAnd => a & b,
            Self::BitOr => a | b,
            Self::BitXor => a ^ b,
            Self::Shl => ty.wrap(a << count),
            Self::Shr => a >> count,
            Self::UShr => ty.wrap((ua >> count) as i64),
            Self::RotateLeft => rotated(count),
            Self::RotateRight => rotated((ty.bits() - count) % ty.bits()),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            // Extending the sign keeps the unsigned order too.
            Self::UMin => (a as u64).min(b as u64) as i64,
            Self::UMax => (a as u64).max(b as u64) as i64,
            Self::ULt => ((a as u64) < b as u64).into(),
            Self::ULe => (a as u64 <= b as u64).into(),
            Self::UGt => (a as u64 > b as u64).into(),
            Self::UGe => (a as u64 >= b as u64).into(),
            Self::And => (a != 0 && b != 0).into(),
            Self::Or => (a != 0 || b != 0).into(),
            Self::Lt => (a < b).into(),
            Self::Le => (a <= b).into(),
            Self::Gt => (a > b).into(),
            Self::Ge => (a >= b).into(),
            Self::Eq => (a == b).into(),
            Self::Ne => (a != b).into(),
            // A double has enough bits that rounding its result to an `f32` gives what an `f32` would.
            Self::FAdd => result(ty, float(a) + float(b)),
            Self::FSub => result(ty, float(a) - float(b)),
            Self::FMul => result(ty, float(a) * float(b)),
            Self::FDiv => result(ty, float(a) / float(b)),
            Self::FMin | Self::FMax if float(a).is_nan() || float(b).is_nan() => NAN,
            Self::FMin => std::cmp::min_by(float(a), float(b), f64::total_cmp).to_bits() as i64,
            Self::FMax => std::cmp::max_by(float(a), float(b), f64::total_cmp).to_bits() as i64,
            Self::FLt => (float(a) < float(b)).into(),
            Self::FLe => (float(a) <= float(b)).into(),
            Self::FGt => (float(a) > float(b)).into(),
            Self::FGe => (float(a) >= float(b)).into(),
            Self::FEq => (float(a) == float(b)).into(),
            Self::FNe => (float(a) != float(b)).into(),
        })
    }
}

/// Machines differ in which NaN they give, and so do two orders of the operands. Here there is one.
const NAN: i64 = 0x7ff8 << 48;

#[inline(always)]
fn float(word: i64) -> f64 {
    f64::from_bits(word as u64)
}

#[inline(always)]
fn result(ty: Scalar, float: f64) -> i64 {
    let rounded = if ty == Scalar::F32 { (float as f32).into() } else { float };
    if float.is_nan() { NAN } else { rounded.to_bits() as i64 }
}

#[cfg(test)]
mod tests {
    use super::BinaryOp::*;
    use super::*;

    #[test]
    fn division_rounds_and_wraps_as_documented() {
        let results = |a, b| [Div, Rem, FloorDiv].map(|op| op.eval(a, b));
        assert_eq!(results(-7, 2), [Ok(-3), Ok(-1), Ok(-4)]);
        assert_eq!(results(7, -2), [Ok(-3), Ok(1), Ok(-4)]);
        assert_eq!(results(-8, 2), [Ok(-4), Ok(0), Ok(-4)]);
        assert_eq!(results(i64::MIN, -1), [Ok(i64::MIN), Ok(0), Ok(i64::MIN)]);
        assert_eq!(results(1, 0), [Err(DivisionByZero); 3]);
    }

    #[test]
    fn shift_counts_are_taken_modulo_the_width() {
        assert_eq!(Shl.eval(1, 65), Ok(2));
        assert_eq!(Shl.eval(1, -1), Ok(i64::MIN));
        assert_eq!(Shr.eval(-8, 1), Ok(-4));
        assert_eq!(Shl.eval_as(Scalar::I8, 1, 15), Ok(-128));
        assert_eq!(UShr.eval_as(Scalar::I32, -1, 33), Ok(i32::MAX.into()));
    }

    #[test]
    fn float_to_int_saturates() {
        let words = [1e300, -1e300, f64::NAN, -2.9].map(|x: f64| x.to_bits() as i64);
        assert_eq!(words.map(|x| UnaryOp::FloatToInt.eval(x)), [i64::MAX, i64::MIN, 0, -2]);
        let to_byte = |op: UnaryOp| words.map(|x| op.eval_as(Scalar::Float, Scalar::I8, x));
        assert_eq!(to_byte(UnaryOp::FloatToInt), [127, -128, 0, -2]);
        assert_eq!(to_byte(UnaryOp::FloatToUnsigned), [-1, 0, 0, 0]);
    }
}
