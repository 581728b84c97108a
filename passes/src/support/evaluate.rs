//! What an instruction computes.

use cfgopt_ir::{
    Address, BinaryOp, Block, Builtin, Edge, Function, Inst, Operand, Terminator, Type, UnaryOp,
};
use cfgopt_target::Description;

/// The result of a copy or operator, if `word_of` knows its operands, it does not fault, and the target is
/// sure to compute the same.
#[inline]
pub(crate) fn evaluate(
    func: &Function,
    inst: Inst,
    target: &Description,
    word_of: impl Fn(Operand) -> Option<i64>,
) -> Option<i64> {
    target.exact(cfgopt_analysis::evaluate(func, inst, |operand| target.exact(word_of(operand)?))?)
}

/// The edge that the block's branch or switch takes, if `word_of` knows what it tests.
#[inline]
pub(crate) fn edge_taken(
    func: &Function,
    block: Block,
    word_of: impl Fn(Operand) -> Option<i64>,
) -> Option<Edge> {
    let slot = match func.terminator(block) {
        Terminator::Branch(condition) => {
            let (op, lhs, rhs) = condition.comparison();
            usize::from(op.eval(word_of(lhs)?, word_of(rhs)?) == Ok(0))
        }
        Terminator::Switch { value, cases } => {
            let (value, cases) = (word_of(value)?, func.operands(cases));
            cases.iter().position(|&case| func.word_of(case) == Some(value)).unwrap_or(cases.len())
        }
        _ => return None,
    };
    Some(func.succs(block)[slot])
}

/// Equal for two instructions that always give the same value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Expression {
    Unary(UnaryOp, Type, Operand),
    Binary(BinaryOp, Type, Operand, Operand),
    Address(Type, Address),
    Select([Operand; 3]),
}

impl Expression {
    #[inline]
    pub(crate) fn of(func: &Function, inst: Inst) -> Option<Self> {
        Some(match inst {
            Inst::Unary { op, dest, arg } => Self::Unary(op, func[dest].ty, arg),
            Inst::Binary { op, dest, lhs, rhs } => match op.swapped() {
                Some(swapped) if lhs > rhs => Self::Binary(swapped, func[dest].ty, rhs, lhs),
                _ => Self::Binary(op, func[dest].ty, lhs, rhs),
            },
            Inst::AddressOf { dest, target } => Self::Address(func[dest].ty, target),
            Inst::Builtin { op: Builtin::Select, args, .. } => Self::Select(func.three_operands(args)),
            _ => return None,
        })
    }
}

/// Whether a pass may bring in the operators of machines. A function that has their types loses no reader by
/// that.
pub(crate) fn is_for_machine(func: &Function, target: &Description) -> bool {
    target.has_machine_operators || func.vars().any(|var| func[var].ty.is_machine())
}
