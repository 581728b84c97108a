//! The typing rules that the reader infers by and the writer annotates against.

use cfgopt_ir::{BinaryOp, Inst, Operand, Type, UnaryOp};

/// The type that a copy or operator gives to an unannotated destination; `None` for other instructions.
pub(in crate::tac) fn computed_type(inst: Inst, type_of: impl Fn(Operand) -> Type) -> Option<Type> {
    Some(match inst {
        Inst::Copy { src, .. } => type_of(src),
        Inst::Unary { op, arg, .. } => match (op, type_of(arg)) {
            (UnaryOp::Neg | UnaryOp::FNeg, Type::FLOAT) | (UnaryOp::IntToFloat, _) => Type::FLOAT,
            (UnaryOp::Bitcast, arg) if arg != Type::FLOAT => Type::FLOAT,
            (UnaryOp::Not, Type::BOOL) => Type::BOOL,
            (UnaryOp::AsChar, _) => Type::CHAR,
            _ => Type::INT,
        },
        Inst::Binary { op, lhs, rhs, .. } => match (op, type_of(lhs), type_of(rhs)) {
            (_, Type::FLOAT, _) | (_, _, Type::FLOAT) => {
                op.for_floats().map_or(Type::INT, BinaryOp::result_type)
            }
            (BinaryOp::And | BinaryOp::Or, Type::BOOL, Type::BOOL) => Type::BOOL,
            (BinaryOp::Add | BinaryOp::Sub, pointer, offset)
                if pointer.is_pointer() && !offset.is_pointer() =>
            {
                pointer
            }
            (BinaryOp::Add, offset, pointer) if pointer.is_pointer() && !offset.is_pointer() => pointer,
            _ => Type::INT,
        },
        _ => return None,
    })
}

/// The type that holds values of both types. Where none does it is `a`, and converting fails later.
pub(super) fn join(a: Type, b: Type) -> Type {
    let is_small = |ty| matches!(ty, Type::INT | Type::BOOL | Type::CHAR);
    match (is_small(a), is_small(b)) {
        (true, true) if a != b => Type::INT,
        (true, false) => b,
        _ => a,
    }
}

/// Whether reading a value of this type as an `int` would give nonsense.
pub(super) fn is_opaque(ty: Type) -> bool {
    matches!(ty, Type::FLOAT | Type::STR)
}

/// The type of the address of a `pointee`. It is only worth more than `int` if it leads to something opaque.
pub(super) fn address_type(pointee: Type) -> Type {
    if is_opaque(pointee) || pointee.is_pointer() { pointee.pointer() } else { Type::INT }
}
