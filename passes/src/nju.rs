//! Restates a function in the terms of the Nanjing IR, which has four operators, compares only to
//! jump, and divides rounding down. What it cannot express is left for its writer to name.
//!
//! Needs ordinary variables. Linear.

use cfgopt_analysis::DefUse;
use cfgopt_ir::{
    BinaryOp, Block, Condition, Cursor, Function, Inst, Notation, Operand, Stmt, Terminator, Type, UnaryOp,
    Unassigned,
};

use crate::{Needs, Pass};

pub(crate) fn pass() -> Pass {
    let summary = "Restate the code in the terms of the Nanjing IR; added whenever that is written";
    Pass::on_functions("lower-nju", summary, |func, _, _| run(func)).needs(Needs::NoSsa)
}

fn run(func: &mut Function) {
    if func.unassigned() == Unassigned::Zero {
        let unassigned = func
            .analysis::<DefUse>()
            .live_on_entry()
            .filter(|var| !func.params().contains(var))
            .collect::<Vec<_>>();
        for dest in unassigned {
            let (first, src) = (func.first_block(), func.zero(func[dest].ty));
            func.prepend(first, &[Stmt { inst: Inst::Copy { dest, src }, pos: func.pos }]);
        }
    }
    Cursor::rewrite(func, lower, lower_switch);
}

fn lower(at: &mut Cursor<'_>, inst: Inst) {
    use BinaryOp::{Add, And, Div, Eq, FloorDiv, Lt, Mul, Ne, Or, Rem, Shl, Shr, Sub};
    const ZERO: Operand = Operand::ZERO;
    let is_int = inst.dest().is_none_or(|dest| at.func[dest].ty == Type::INT);
    let lowered = match inst {
        _ if !is_int => inst,
        Inst::Load { dest, base, index, .. } if index != ZERO => {
            Inst::Load { notation: Notation::Pointer, dest, base: at.compute(Add, base, index), index: ZERO }
        }
        Inst::Store { base, index, value, .. } if index != ZERO => Inst::Store {
            notation: Notation::Pointer,
            base: at.compute(Add, base, index),
            index: ZERO,
            value,
        },
        Inst::Unary { op: UnaryOp::Neg, dest, arg } => Inst::Binary { op: Sub, dest, lhs: ZERO, rhs: arg },
        Inst::Unary { op: UnaryOp::BitNot, dest, arg } => {
            Inst::Binary { op: Sub, dest, lhs: at.func.int(-1), rhs: arg }
        }
        Inst::Unary { op: UnaryOp::Not, dest, arg } => {
            Inst::Copy { dest, src: truth(at, &[(Eq, arg, ZERO)]) }
        }
        Inst::Binary { op, dest, lhs, rhs } => match op {
            Shl | Shr if let Some(count @ 0..63) = at.func.word_of(rhs) => Inst::Binary {
                op: if op == Shl { Mul } else { FloorDiv },
                dest,
                lhs,
                rhs: at.func.int(1 << count),
            },
            Div | Rem => {
                let floor = at.compute(FloorDiv, lhs, rhs);
                let product = at.compute(Mul, floor, rhs);
                let was_rounded_away = truth(at, &[(Lt, floor, ZERO), (Ne, product, lhs)]);
                let quotient = at.compute(Add, floor, was_rounded_away);
                if op == Div {
                    Inst::Copy { dest, src: quotient }
                } else {
                    Inst::Binary { op: Sub, dest, lhs, rhs: at.compute(Mul, quotient, rhs) }
                }
            }
            And => Inst::Copy { dest, src: truth(at, &[(Ne, lhs, ZERO), (Ne, rhs, ZERO)]) },
            Or => Inst::Binary {
                op: Sub,
                dest,
                lhs: Operand::ONE,
                rhs: truth(at, &[(Eq, lhs, ZERO), (Eq, rhs, ZERO)]),
            },
            _ if op.is_comparison() => Inst::Copy { dest, src: truth(at, &[(op, lhs, rhs)]) },
            _ => inst,
        },
        _ => inst,
    };
    at.push(lowered);
}

/// 1 if one or two tests all hold, else 0.
fn truth(at: &mut Cursor<'_>, tests: &[(BinaryOp, Operand, Operand)]) -> Operand {
    let (dest, test) = (at.func.new_temp(Type::INT), |&(op, lhs, rhs)| Condition::Compare(op, lhs, rhs));
    at.copy(dest, Operand::ZERO);
    at.when(test(&tests[0]), |at| match tests.get(1) {
        Some(second) => at.when(test(second), |at| at.copy(dest, Operand::ONE)),
        None => at.copy(dest, Operand::ONE),
    });
    dest.into()
}

fn lower_switch(at: &mut Cursor<'_>) {
    let Terminator::Switch { value, cases } = at.func.terminator(at.block) else { return };
    let targets: Vec<Block> = at.func.succ_blocks(at.block).collect();
    for (case, &target) in at.func.operands(cases).to_vec().into_iter().zip(&targets) {
        let next = at.func.new_block_after(at.block);
        at.terminate(Terminator::Branch(Condition::Compare(BinaryOp::Eq, value, case)), &[target, next]);
        at.block = next;
    }
    at.terminate(Terminator::Jump, &targets[targets.len() - 1..]);
}
