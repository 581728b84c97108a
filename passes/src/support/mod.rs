//! What several passes share.

pub(crate) mod alias;
mod defs;
mod duplicate;
mod facts;
pub(crate) mod induction;
mod substitution;

use cfgopt_analysis::{Loop, Loops};
use cfgopt_ir::{BinaryOp, Block, Const, Edge, Function, Inst, Operand, Table, Terminator, Type, Var};
pub(crate) use defs::Defs;
pub(crate) use duplicate::{Duplicator, can_duplicate};
pub(crate) use facts::Facts;
pub(crate) use substitution::Substitution;

use crate::Target;

/// The literal of type `ty` for `word`, if the target language can write it.
#[inline]
pub(crate) fn literal(func: &mut Function, word: i64, ty: Type, target: Target) -> Option<Operand> {
    let constant = Const::from_word(word, ty)?;
    let is_writable = match constant {
        Const::Float(bits) => f64::from_bits(bits).is_finite(),
        Const::Int(_) if target == Target::Bril => {
            !ty.is_pointer() && word.unsigned_abs() <= crate::bril::MAX_EXACT_LITERAL
        }
        _ => true,
    };
    is_writable.then(|| func.constant(constant))
}

/// Whether the uses of `var` may read `value` instead. Bril has no constant pointers.
#[inline]
pub(crate) fn may_stand_for(func: &Function, value: Operand, var: Var, target: Target) -> bool {
    !(target == Target::Bril && value.is_const() && func[var].ty.is_pointer())
}

/// The result of a copy or operator, if `word_of` knows its operands and it does not fault.
#[inline]
pub(crate) fn evaluate(inst: Inst, word_of: impl Fn(Operand) -> Option<i64>) -> Option<i64> {
    match inst {
        Inst::Copy { src, .. } => word_of(src),
        Inst::Unary { op, arg, .. } => Some(op.eval(word_of(arg)?)),
        Inst::Binary { op, lhs, rhs, .. } => op.eval(word_of(lhs)?, word_of(rhs)?).ok(),
        _ => None,
    }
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

/// Whether `inst` only computes a value from its operands, and cannot fault.
#[inline]
pub(crate) fn is_speculable(func: &Function, inst: Inst) -> bool {
    match inst {
        Inst::Binary { op, rhs, .. } => {
            !op.divides() || func.word_of(rhs).is_some_and(|divisor| divisor != 0)
        }
        // Bril's interpreters stop at a number that is no character.
        Inst::Unary { op: cfgopt_ir::UnaryOp::AsChar, .. } => false,
        Inst::Copy { .. } | Inst::Unary { .. } | Inst::AddressOf { .. } => true,
        _ => false,
    }
}

/// What an instruction computes: equal for two that always give the same value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Expression {
    Unary(cfgopt_ir::UnaryOp, Type, Operand),
    Binary(BinaryOp, Type, Operand, Operand),
    Address(Type, cfgopt_ir::Address),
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
            _ => return None,
        })
    }
}

/// How many times each variable is read.
pub(crate) fn use_counts(func: &Function) -> Table<Var, u32> {
    let mut counts = func.var_table(0);
    for block in func.all_blocks() {
        func.each_block_operand(block, |operand| operand.var().into_iter().for_each(|var| counts[var] += 1));
    }
    func.outputs().iter().for_each(|&output| counts[output] += 1);
    counts
}

/// The jump from the preheader of a natural loop, if it has one.
pub(crate) fn loop_entry(func: &Function, loops: &Loops, of: Loop) -> Option<Edge> {
    let mut entries =
        func.preds(loops.header(of)).iter().filter(|&&edge| !loops.contains(of, func.source(edge)));
    let entry = *entries.next().filter(|_| !loops.is_irreducible(of))?;
    (entries.next().is_none() && crate::preheaders::is_preheader(func, func.source(entry))).then_some(entry)
}

/// The loop's back edge, if it has only one.
pub(crate) fn only_back_edge(func: &Function, loops: &Loops, of: Loop) -> Option<Edge> {
    let mut back_edges =
        func.preds(loops.header(of)).iter().filter(|&&edge| loops.contains(of, func.source(edge)));
    back_edges.next().copied().filter(|_| back_edges.next().is_none())
}

/// Labels a block that the user asked for, which would not show in the text if it only fell through.
pub(crate) fn show(func: &mut Function, block: Block, label: &str) {
    let label = func.new_name(label, cfgopt_ir::Claim::Derived);
    func.set_label(block, label);
}
