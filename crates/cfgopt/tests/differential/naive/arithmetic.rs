//! What the manual says that each operator makes of numbers, in Rust's own types of each width.
//!
//! A word holds an integer with its sign extended, or the bits of a float in its low end.

use cfgopt::ir::{BinaryOp, Scalar, UnaryOp};

/// The operators for one integer type, given with its unsigned twin.
macro_rules! integers {
    ($binary:ident, $unary:ident, $signed:ty, $unsigned:ty) => {
        fn $binary(op: BinaryOp, lhs: i64, rhs: i64) -> i64 {
            use BinaryOp::*;
            let (a, b, u, v) = (lhs as $signed, rhs as $signed, lhs as $unsigned, rhs as $unsigned);
            let count = rhs.rem_euclid(<$signed>::BITS.into()) as u32;
            let (wide_a, wide_b) = (i128::from(a), i128::from(b));
            let result: $signed = match op {
                Add => a.wrapping_add(b),
                Sub => a.wrapping_sub(b),
                Mul => a.wrapping_mul(b),
                Div => a.wrapping_div(b),
                Rem => a.wrapping_rem(b),
                FloorDiv => (wide_a * wide_b.signum()).div_euclid(wide_b.abs()) as _,
                UDiv => (u / v) as _,
                URem => (u % v) as _,
                BitAnd => a & b,
                BitOr => a | b,
                BitXor => a ^ b,
                Shl => a << count,
                Shr => a >> count,
                UShr => (u >> count) as _,
                RotateLeft => a.rotate_left(count),
                RotateRight => a.rotate_right(count),
                MulHigh => ((wide_a * wide_b) >> <$signed>::BITS) as _,
                UMulHigh => ((u128::from(u) * u128::from(v)) >> <$signed>::BITS) as _,
                Min => a.min(b),
                Max => a.max(b),
                UMin => u.min(v) as _,
                UMax => u.max(v) as _,
                And => (lhs != 0 && rhs != 0).into(),
                Or => (lhs != 0 || rhs != 0).into(),
                Lt => (a < b).into(),
                Le => (a <= b).into(),
                Gt => (a > b).into(),
                Ge => (a >= b).into(),
                Eq => (a == b).into(),
                Ne => (a != b).into(),
                ULt => (u < v).into(),
                ULe => (u <= v).into(),
                UGt => (u > v).into(),
                UGe => (u >= v).into(),
                _ => panic!("{op:?} takes no integers"),
            };
            result as i64
        }

        fn $unary(op: UnaryOp, word: i64, to: Scalar) -> i64 {
            use UnaryOp::*;
            let (a, u) = (word as $signed, word as $unsigned);
            match op {
                Neg => a.wrapping_neg() as i64,
                BitNot => !a as i64,
                Not => (a == 0).into(),
                Abs => a.wrapping_abs() as i64,
                LeadingZeros => a.leading_zeros().into(),
                TrailingZeros => a.trailing_zeros().into(),
                CountOnes => a.count_ones().into(),
                SwapBytes => a.swap_bytes() as i64,
                AsInt | AsChar | Bitcast => from_bits(a as i64, to),
                ZeroExtend => u as i64,
                IntToFloat if to == Scalar::F32 => single(a as f32),
                IntToFloat => double(a as f64),
                UnsignedToFloat if to == Scalar::F32 => single(u as f32),
                UnsignedToFloat => double(u as f64),
                _ => panic!("{op:?} takes no integer"),
            }
        }
    };
}

integers!(binary_i8, unary_i8, i8, u8);
integers!(binary_i16, unary_i16, i16, u16);
integers!(binary_i32, unary_i32, i32, u32);
integers!(binary_i64, unary_i64, i64, u64);

/// The operators for one float type, given with the type of its bits and what makes a word of a result.
macro_rules! floats {
    ($binary:ident, $unary:ident, $float:ty, $bits:ty, $result:ident) => {
        fn $binary(op: BinaryOp, lhs: i64, rhs: i64) -> i64 {
            use BinaryOp::*;
            let (x, y) = (<$float>::from_bits(lhs as $bits), <$float>::from_bits(rhs as $bits));
            match op {
                FAdd => $result(x + y),
                FSub => $result(x - y),
                FMul => $result(x * y),
                FDiv => $result(x / y),
                FMin | FMax if x.is_nan() || y.is_nan() => $result(<$float>::NAN),
                FMin => $result(std::cmp::min_by(x, y, <$float>::total_cmp)),
                FMax => $result(std::cmp::max_by(x, y, <$float>::total_cmp)),
                FLt => (x < y).into(),
                FLe => (x <= y).into(),
                FGt => (x > y).into(),
                FGe => (x >= y).into(),
                FEq => (x == y).into(),
                FNe => (x != y).into(),
                _ => panic!("{op:?} takes no floats"),
            }
        }

        fn $unary(op: UnaryOp, word: i64, to: Scalar) -> i64 {
            use UnaryOp::*;
            let (x, sign) = (<$float>::from_bits(word as $bits), 1 << (<$bits>::BITS - 1));
            match (op, to) {
                (FNeg, _) => word ^ sign,
                (FAbs, _) => word & !sign,
                (Sqrt, _) => $result(x.sqrt()),
                (Floor, _) => $result(x.floor()),
                (Ceil, _) => $result(x.ceil()),
                (Trunc, _) => $result(x.trunc()),
                (Nearest, _) => $result(x.round_ties_even()),
                (Bitcast, _) => from_bits(word, to),
                (ResizeFloat, Scalar::F32) => single(x as f32),
                (ResizeFloat, _) => double(x as f64),
                // Rust's `as` saturates, and gives 0 for NaN.
                (FloatToInt, Scalar::I8) => (x as i8).into(),
                (FloatToInt, Scalar::I16) => (x as i16).into(),
                (FloatToInt, Scalar::I32) => (x as i32).into(),
                (FloatToInt, _) => x as i64,
                (FloatToUnsigned, Scalar::I8) => (x as u8 as i8).into(),
                (FloatToUnsigned, Scalar::I16) => (x as u16 as i16).into(),
                (FloatToUnsigned, Scalar::I32) => (x as u32 as i32).into(),
                (FloatToUnsigned, _) => x as u64 as i64,
                _ => panic!("{op:?} takes no float"),
            }
        }
    };
}

floats!(binary_f32, unary_f32, f32, u32, single);
floats!(binary_f64, unary_f64, f64, u64, double);

/// The only NaNs that arithmetic gives.
const SINGLE_NAN: i64 = 0x7fc0_0000;
const DOUBLE_NAN: i64 = 0x7ff8_0000_0000_0000;

fn single(result: f32) -> i64 {
    if result.is_nan() { SINGLE_NAN } else { result.to_bits().into() }
}

pub(super) fn double(result: f64) -> i64 {
    if result.is_nan() { DOUBLE_NAN } else { result.to_bits() as i64 }
}

/// Whether arithmetic may have made this NaN, to which a real machine may give other bits.
pub(super) fn is_computed_nan(word: i64, ty: Scalar) -> bool {
    match ty {
        Scalar::F32 => unary_f32(UnaryOp::FAbs, word, ty) == SINGLE_NAN,
        Scalar::Float => unary_f64(UnaryOp::FAbs, word, ty) == DOUBLE_NAN,
        _ => false,
    }
}

/// The word of the value that has the low bits of `bits`.
pub(super) fn from_bits(bits: i64, ty: Scalar) -> i64 {
    match ty {
        Scalar::I8 => (bits as i8).into(),
        Scalar::I16 => (bits as i16).into(),
        Scalar::I32 => (bits as i32).into(),
        Scalar::F32 => (bits as u32).into(),
        _ => bits,
    }
}

/// Our word for a narrow literal of the IR, which keeps an `f32` as a double.
pub(super) fn narrow_literal(word: i64, ty: Scalar) -> i64 {
    let wide = f64::from_bits(word as u64);
    match ty {
        Scalar::F32 if wide.is_nan() => i64::from(word < 0) << 31 | 0x7f80_0000 | (word >> 29) & 0x7f_ffff,
        Scalar::F32 => single(wide as f32),
        _ => {
            assert_eq!(from_bits(word, ty), word, "a literal does not fit its type");
            word
        }
    }
}

/// A divisor is not 0.
pub(super) fn binary(op: BinaryOp, lhs: i64, rhs: i64, ty: Scalar) -> i64 {
    match ty {
        Scalar::I8 => binary_i8(op, lhs, rhs),
        Scalar::I16 => binary_i16(op, lhs, rhs),
        Scalar::I32 => binary_i32(op, lhs, rhs),
        Scalar::F32 => binary_f32(op, lhs, rhs),
        Scalar::Float => binary_f64(op, lhs, rhs),
        _ => binary_i64(op, lhs, rhs),
    }
}

pub(super) fn unary(op: UnaryOp, word: i64, from: Scalar, to: Scalar) -> i64 {
    match from {
        Scalar::I8 => unary_i8(op, word, to),
        Scalar::I16 => unary_i16(op, word, to),
        Scalar::I32 => unary_i32(op, word, to),
        Scalar::F32 => unary_f32(op, word, to),
        Scalar::Float => unary_f64(op, word, to),
        _ => unary_i64(op, word, to),
    }
}
