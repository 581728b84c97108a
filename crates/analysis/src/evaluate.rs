//! What an instruction computes, and whether that is all it does.

use cfgopt_ir::{Builtin, Function, Inst, Operand, UnaryOp};

/// The result of a copy or operator, if `word_of` knows its operands and it does not fault.
#[inline]
pub fn evaluate(func: &Function, inst: Inst, word_of: impl Fn(Operand) -> Option<i64>) -> Option<i64> {
    match inst {
        Inst::Copy { src, .. } => word_of(src),
        Inst::Unary { op, dest, arg } => {
            let word = word_of(arg)?;
            Some(op.eval_as(func.scalar_of(arg), func.scalar_of(dest), word))
        }
        Inst::Binary { op, lhs, rhs, .. } => {
            let (a, b) = (word_of(lhs)?, word_of(rhs)?);
            op.eval_as(func.scalar_of(lhs), a, b).ok()
        }
        Inst::Builtin { op: Builtin::Select, args, .. } => {
            let [condition, a, b] = func.three_operands(args);
            word_of(if word_of(condition)? != 0 { a } else { b })
        }
        _ => None,
    }
}

/// Whether `inst` only computes a value from its operands, and cannot fault.
#[inline]
pub fn is_speculable(func: &Function, inst: Inst) -> bool {
    match inst {
        Inst::Binary { op, rhs, .. } => {
            !op.divides() || func.word_of(rhs).is_some_and(|divisor| divisor != 0)
        }
        // A target may stop at a number that is no character.
        Inst::Unary { op, .. } => op != UnaryOp::AsChar,
        Inst::Copy { .. } | Inst::AddressOf { .. } | Inst::Builtin { op: Builtin::Select, .. } => true,
        _ => false,
    }
}
