//! Values, and what operators make of those that are no numbers.

use cfgopt::ir::{BinaryOp, Block, Scalar, Symbol, UnaryOp};

use super::arithmetic;
use super::partial::{self, Partial};
use crate::outcome::{End, Fault};

/// What an address counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    Cell,
    Byte,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Address {
    pub(super) object: usize,
    pub(super) offset: i64,
    pub(super) unit: Unit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Value {
    /// An integer, truth value or character, the bits of a float, or the number of a string.
    Word(i64),
    Address(Address),
    /// The byte address of one exposed object less that of another, and an offset.
    Distance {
        from: u32,
        to: u32,
        offset: i64,
    },
    /// The byte address of one object less that of another: as an unsigned number, at least this much.
    Apart(i64),
    Function(Symbol),
    Label(Block),
    /// In a `va_list`: the number of a call's list, and the index of the next argument in it.
    Arguments(usize, usize),
    /// In a `jmp_buf`: the number of a call of `setjmp`.
    Jump(usize),
    Partial(Partial),
    /// What the manual leaves open, such as the distance between two objects.
    Unspecified,
}

impl Value {
    /// The word of a value on which the run now depends.
    pub(super) fn observe(self) -> Result<i64, End> {
        if let Self::Word(word) = self { Ok(word) } else { Err(End::Unspecified) }
    }

    pub(super) fn float(number: f64) -> Self {
        Self::Word(number.to_bits() as i64)
    }

    pub(super) fn plus(self, distance: i64) -> Self {
        match self {
            Self::Word(word) => Self::Word(word.wrapping_add(distance)),
            Self::Address(at) => Self::Address(Address { offset: at.offset.wrapping_add(distance), ..at }),
            Self::Distance { from, to, offset } => {
                Self::Distance { from, to, offset: offset.wrapping_add(distance) }
            }
            _ => Self::Unspecified,
        }
    }

    /// The byte address of a cell.
    pub(super) fn in_bytes(self) -> Self {
        match self {
            Self::Address(Address { object, offset, unit: Unit::Cell })
                if let Some(offset) = offset.checked_mul(8) =>
            {
                Self::Address(Address { object, offset, unit: Unit::Byte })
            }
            _ => Self::Unspecified,
        }
    }
}

pub(super) fn as_float(word: i64) -> f64 {
    f64::from_bits(word as u64)
}

pub(super) fn unary(op: UnaryOp, arg: Value, from: Scalar, to: Scalar) -> Value {
    match (op, arg) {
        (UnaryOp::Expose, _) => arg,
        (UnaryOp::Bytes, _) => arg.in_bytes(),
        (_, Value::Word(word)) => Value::Word(arithmetic::unary(op, word, from, to)),
        (UnaryOp::AsInt, _) if to.size() == 8 && from.size() == 8 => arg,
        _ => partial::unary(op, arg, from, to),
    }
}

/// `ty` is the type of the operands.
pub(super) fn binary(op: BinaryOp, lhs: Value, rhs: Value, ty: Scalar) -> Result<Value, End> {
    use BinaryOp::*;
    use Value::{Address as At, Word};
    if matches!(op, Div | Rem | FloorDiv | UDiv | URem) && rhs.observe()? == 0 {
        return Err(End::Faulted(Fault::ZeroDivisor));
    }
    Ok(match (op, lhs, rhs) {
        (_, Word(a), Word(b)) => Word(arithmetic::binary(op, a, b, ty)),
        (Add, base, Word(distance)) | (Add, Word(distance), base) => base.plus(distance),
        (Sub, base, Word(distance)) => base.plus(distance.wrapping_neg()),
        (Sub | Eq | Ne, At(a), At(b)) if (a.object, a.unit) == (b.object, b.unit) => {
            Word(arithmetic::binary(op, a.offset, b.offset, ty))
        }
        _ => partial::binary(op, lhs, rhs, ty),
    })
}
