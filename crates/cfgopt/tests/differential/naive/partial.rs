//! Values of which only some bits are specified, as when a struct is moved in words with its padding.

use cfgopt::ir::{BinaryOp, Scalar, UnaryOp};

use super::arithmetic;
use super::value::Value;

/// The bits of a value as they would lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Partial {
    /// Those that are not specified are 0.
    pub(super) bits: u64,
    pub(super) unspecified: u64,
}

fn all_bits(ty: Scalar) -> u64 {
    u64::MAX >> (64 - ty.bits())
}

impl Partial {
    fn of_integer(value: Value, ty: Scalar) -> Self {
        match value {
            Value::Word(word) => Self { bits: word as u64 & all_bits(ty), unspecified: 0 },
            Value::Partial(partial) => partial,
            _ => Self { bits: 0, unspecified: all_bits(ty) },
        }
    }

    /// The value that its low bits are.
    pub(super) fn value(self, ty: Scalar) -> Value {
        let (bits, unspecified) = (self.bits & all_bits(ty), self.unspecified & all_bits(ty));
        match unspecified {
            0 => Value::Word(arithmetic::from_bits(bits as i64, ty)),
            _ if unspecified == all_bits(ty) => Value::Unspecified,
            _ => Value::Partial(Self { bits, unspecified }),
        }
    }

    pub(super) fn byte(self, index: usize) -> Option<u8> {
        (self.unspecified.to_le_bytes()[index] == 0).then(|| self.bits.to_le_bytes()[index])
    }
}

/// For an operand that is no word.
pub(super) fn unary(op: UnaryOp, arg: Value, from: Scalar, to: Scalar) -> Value {
    let only_moves_bits = matches!(op, UnaryOp::ZeroExtend | UnaryOp::Bitcast)
        || op == UnaryOp::AsInt && to.size() <= from.size();
    if only_moves_bits { Partial::of_integer(arg, from).value(to) } else { Value::Unspecified }
}

/// For operands that are not both words.
pub(super) fn binary(op: BinaryOp, lhs: Value, rhs: Value, ty: Scalar) -> Value {
    // What is known of an address is for the memory to say.
    if [lhs, rhs].iter().any(|value| matches!(value, Value::Address(_) | Value::Apart(_))) {
        return Value::Unspecified;
    }
    let (a, b) = (Partial::of_integer(lhs, ty), Partial::of_integer(rhs, ty));
    let (bits, unspecified) = match (op, rhs) {
        (BinaryOp::Shl | BinaryOp::UShr, Value::Word(count)) => {
            let count = count as u32 % ty.bits();
            let shift = |bits: u64| if op == BinaryOp::Shl { bits << count } else { bits >> count };
            (shift(a.bits), shift(a.unspecified))
        }
        (BinaryOp::BitOr, _) => (a.bits | b.bits, (a.unspecified | b.unspecified) & !(a.bits | b.bits)),
        (BinaryOp::BitAnd, _) => {
            (a.bits & b.bits, (a.bits | a.unspecified) & (b.bits | b.unspecified) & !(a.bits & b.bits))
        }
        _ => return Value::Unspecified,
    };
    Partial { bits, unspecified }.value(ty)
}
