//! Loop counters.

use cfgopt_ir::{BinaryOp, Edge, Function, Inst, Operand};

use super::Defs;

/// How many additions are followed from a value back to its base.
pub(crate) const MAX_ADDITIONS: usize = 8;

/// `(x, c)` if `inst` computes `x + c` for a literal `c`.
pub(crate) fn addition(func: &Function, inst: Inst) -> Option<(Operand, i64)> {
    match inst {
        Inst::Binary { op: BinaryOp::Add, lhs, rhs, .. } => {
            func.word_of(rhs).map(|c| (lhs, c)).or(func.word_of(lhs).map(|c| (rhs, c)))
        }
        Inst::Binary { op: BinaryOp::Sub, lhs, rhs, .. } => {
            Some((lhs, func.scalar_of(lhs).wrap(func.word_of(rhs)?.wrapping_neg())))
        }
        _ => None,
    }
}

/// `value` as a base plus a constant.
pub(crate) fn split_offset(func: &Function, defs: &Defs, value: Operand) -> (Operand, i64) {
    let back = |&(value, offset): &(Operand, i64)| {
        addition(func, defs.inst(func, value)?)
            .map(|(base, more)| (base, func.scalar_of(base).wrap(offset.wrapping_add(more))))
    };
    std::iter::successors(Some((value, 0)), back).take(MAX_ADDITIONS).last().unwrap_or((value, 0))
}

/// What each trip along `back_edge` adds to the header's parameter number `index`, if that is constant.
pub(crate) fn step(func: &Function, defs: &Defs, back_edge: Edge, index: usize) -> Option<i64> {
    let (base, step) = split_offset(func, defs, func.args(back_edge)[index]);
    (base == func.block_params(func.target(back_edge))[index].into()).then_some(step)
}
