//! Converts single values between our types and C's.

use cfgopt_ir::{
    BinaryOp, Builtin, Condition, Const, Cursor, Inst, Operand, Scalar, Signature, Type, UnaryOp,
};
use cfgopt_target::c_library::CType;

use super::super::runtime::{Runtime, word};
use crate::{CELL_SHIFT, CELL_TAG};

/// A byte address has at most 48 bits.
const CELL_ADDRESS_BITS: i64 = 48 - CELL_SHIFT;

pub(super) fn has_pointers(signature: &Signature) -> bool {
    signature.params.iter().chain(&signature.result).any(|ty| ty.is_pointer())
}

pub(super) fn is_address(ty: &CType) -> bool {
    matches!(ty, CType::Pointer | CType::Function(_) | CType::VaList)
}

/// Whether a value converts between the two without losing its meaning.
pub(super) fn suits(ours: Type, theirs: &CType) -> bool {
    let scalar = ours.representation();
    match theirs {
        CType::Narrow { .. } => scalar.is_integer() && ours.layout().is_none() && !ours.is_pointer(),
        CType::I64 => scalar.is_integer() && ours.layout().is_none(),
        CType::F32 | CType::F64 => scalar.is_float(),
        CType::Pointer => matches!(scalar, Scalar::Int | Scalar::Str),
        CType::Function(_) | CType::VaList => scalar == Scalar::Int,
        CType::Struct(_) => ours.layout().is_some(),
        CType::Void | CType::LongDouble => false,
    }
}

/// The type that C's value has, where `ours` is what the program has in its place.
pub(super) fn type_in_c(theirs: Option<&CType>, ours: Type) -> Type {
    match theirs {
        Some(CType::Narrow { bits: 8, .. }) => Type::I8,
        Some(CType::Narrow { bits: 16, .. }) => Type::I16,
        Some(CType::Narrow { .. }) => Type::I32,
        Some(CType::F32) => Type::F32,
        Some(CType::F64) => Type::FLOAT,
        None if ours == Type::BOOL => Type::I8,
        None | Some(CType::Struct(_)) if ours.representation().is_machine() || ours == Type::FLOAT => ours,
        _ => Type::INT,
    }
}

/// C promotes an argument for `...`.
pub(super) fn promoted(ty: Type) -> Type {
    match ty {
        Type::I8 | Type::I16 => Type::I32,
        Type::F32 => Type::FLOAT,
        Type::BOOL => Type::INT,
        _ => type_in_c(None, ty),
    }
}

/// The type of an argument in its register. Only a caller that knows the sign can extend a narrow one.
pub(super) fn argument_type(theirs: Option<&CType>, ours: Type) -> Type {
    match theirs {
        Some(CType::Narrow { .. }) => Type::I32,
        _ => type_in_c(theirs, ours),
    }
}

pub(super) fn cast(at: &mut Cursor<'_>, value: Operand, to: Type) -> Operand {
    match (at.func.scalar_of(value), to.representation()) {
        (from, to) if from == to => value,
        (_, Scalar::Bool) => {
            let dest = at.func.new_temp(Type::BOOL);
            at.push(Inst::Binary { op: BinaryOp::Ne, dest, lhs: value, rhs: Operand::ZERO });
            dest.into()
        }
        (from, Scalar::Char) if from.is_narrow() => {
            let code = cast(at, value, Type::INT);
            cast(at, code, to)
        }
        (from, scalar) => at.unary(UnaryOp::cast(from, scalar), to, value),
    }
}

/// A value that has C's type `theirs`, as a `ty`. An integer is extended as its sign in C says.
fn resize(at: &mut Cursor<'_>, value: Operand, theirs: Option<&CType>, ty: Type) -> Operand {
    let is_unsigned = matches!(theirs, Some(CType::Narrow { is_signed: false, .. }));
    let is_wider = ty.representation().bits() > at.func.scalar_of(value).bits();
    let value = if is_unsigned && is_wider { at.unary(UnaryOp::ZeroExtend, Type::INT, value) } else { value };
    cast(at, value, ty)
}

/// What C gave, as the `ours` that the program declares.
pub(super) fn from_c(at: &mut Cursor<'_>, value: Operand, theirs: Option<&CType>, ours: Type) -> Operand {
    if !ours.is_pointer() {
        return resize(at, value, theirs, ours);
    }
    let cells = at.compute_with(BinaryOp::UShr, value, CELL_SHIFT);
    let tagged = at.compute_with(BinaryOp::BitOr, cells, CELL_TAG);
    select(at, value, tagged, Operand::ZERO)
}

/// A value that the program declares as `ours`, as C wants it in a register of type `exact`.
pub(super) fn to_c(
    at: &mut Cursor<'_>,
    runtime: &Runtime,
    value: Operand,
    (ours, theirs): (Type, Option<&CType>),
    exact: Type,
) -> Operand {
    match theirs {
        _ if ours.is_pointer() => bytes(at, value),
        _ if ours == Type::STR => c_string(at, runtime, value),
        Some(CType::Narrow { .. }) => {
            let narrow = cast(at, value, type_in_c(theirs, ours));
            resize(at, narrow, theirs, exact)
        }
        _ => cast(at, value, exact),
    }
}

/// The byte address of a cell. The tag is shifted out, and 0 stays 0.
pub(super) fn bytes(at: &mut Cursor<'_>, cells: Operand) -> Operand {
    at.compute_with(BinaryOp::Shl, cells, CELL_SHIFT)
}

pub(super) fn is_tagged(at: &mut Cursor<'_>, value: Operand) -> Operand {
    let top = at.compute_with(BinaryOp::UShr, value, CELL_ADDRESS_BITS);
    at.compute_with(BinaryOp::Eq, top, CELL_TAG >> CELL_ADDRESS_BITS)
}

/// The byte address for an address of either kind.
pub(super) fn bytes_if_tagged(at: &mut Cursor<'_>, address: Operand) -> Operand {
    let (is_cell, bytes) = (is_tagged(at, address), bytes(at, address));
    select(at, is_cell, bytes, address)
}

fn select(at: &mut Cursor<'_>, condition: Operand, yes: Operand, no: Operand) -> Operand {
    let dest = at.func.new_temp(Type::INT);
    at.builtin(Builtin::Select, Some(dest), &[condition, yes, no]);
    dest.into()
}

/// The empty string is the word 0, which C would take for no string.
pub(in crate::lower) fn c_string(at: &mut Cursor<'_>, runtime: &Runtime, string: Operand) -> Operand {
    let word = word(at, string);
    if matches!(at.func.const_of(string), Some(Const::Str(text)) if !at.func.text(text).is_empty()) {
        return word;
    }
    let text = at.func.new_temp(Type::INT);
    at.copy(text, word);
    at.when(Condition::Compare(BinaryOp::Eq, word, Operand::ZERO), |at| {
        let empty = runtime.address(at, "rt.empty");
        at.copy(text, empty);
    });
    text.into()
}
