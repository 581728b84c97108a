//! Restates a function in the terms of the Nanjing IR, which has four operators, compares only to
//! jump, and divides rounding down. What it cannot express is left for its writer to name.
//!
//! Needs ordinary variables. Linear.

use cfgopt_analysis::DefUse;
use cfgopt_ir::{
    BinaryOp, Block, Condition, Function, Inst, Notation, Operand, Pos, Stmt, Terminator, Type, UnaryOp,
    Unassigned, Var,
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
    for block in func.blocks().collect::<Vec<_>>() {
        let stmts = func.stmts(block).to_vec();
        func.truncate(block, 0);
        let mut lowering = Lowering { func, block, pos: Pos::NONE };
        for stmt in stmts {
            lowering.pos = stmt.pos;
            lowering.inst(stmt.inst);
        }
        lowering.switch();
    }
}

/// Appends to `block`, which moves on after each branch.
struct Lowering<'a> {
    func: &'a mut Function,
    block: Block,
    pos: Pos,
}

impl Lowering<'_> {
    fn inst(&mut self, inst: Inst) {
        use BinaryOp::{Add, And, Div, Eq, FloorDiv, Lt, Mul, Ne, Or, Rem, Shl, Shr, Sub};
        const ZERO: Operand = Operand::ZERO;
        let is_int = inst.dest().is_none_or(|dest| self.func[dest].ty == Type::INT);
        let lowered = match inst {
            _ if !is_int => inst,
            Inst::Load { dest, base, index, .. } if index != ZERO => Inst::Load {
                notation: Notation::Pointer,
                dest,
                base: self.compute(Add, base, index),
                index: ZERO,
            },
            Inst::Store { base, index, value, .. } if index != ZERO => Inst::Store {
                notation: Notation::Pointer,
                base: self.compute(Add, base, index),
                index: ZERO,
                value,
            },
            Inst::Unary { op: UnaryOp::Neg, dest, arg } => {
                Inst::Binary { op: Sub, dest, lhs: ZERO, rhs: arg }
            }
            Inst::Unary { op: UnaryOp::BitNot, dest, arg } => {
                Inst::Binary { op: Sub, dest, lhs: self.func.int(-1), rhs: arg }
            }
            Inst::Unary { op: UnaryOp::Not, dest, arg } => {
                return self.inst(Inst::Binary { op: Eq, dest, lhs: arg, rhs: ZERO });
            }
            Inst::Binary { op, dest, lhs, rhs } => match op {
                Shl | Shr if let Some(count @ 0..63) = self.func.word_of(rhs) => Inst::Binary {
                    op: if op == Shl { Mul } else { FloorDiv },
                    dest,
                    lhs,
                    rhs: self.func.int(1 << count),
                },
                Div => {
                    let quotient = self.func.new_temp(Type::INT);
                    self.inst(Inst::Binary { op: FloorDiv, dest: quotient, lhs, rhs });
                    let product = self.compute(Mul, quotient.into(), rhs);
                    self.when(&[(Lt, quotient.into(), ZERO), (Ne, product, lhs)], quotient);
                    Inst::Copy { dest, src: quotient.into() }
                }
                Rem => {
                    let quotient = self.compute(Div, lhs, rhs);
                    Inst::Binary { op: Sub, dest, lhs, rhs: self.compute(Mul, quotient, rhs) }
                }
                And => Inst::Copy { dest, src: self.truth(&[(Ne, lhs, ZERO), (Ne, rhs, ZERO)]) },
                Or => Inst::Binary {
                    op: Sub,
                    dest,
                    lhs: Operand::ONE,
                    rhs: self.truth(&[(Eq, lhs, ZERO), (Eq, rhs, ZERO)]),
                },
                _ if op.is_comparison() => Inst::Copy { dest, src: self.truth(&[(op, lhs, rhs)]) },
                _ => inst,
            },
            _ => inst,
        };
        self.func.push(self.block, lowered, self.pos);
    }

    fn compute(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Operand {
        let dest = self.func.new_temp(Type::INT);
        self.inst(Inst::Binary { op, dest, lhs, rhs });
        dest.into()
    }

    fn truth(&mut self, tests: &[(BinaryOp, Operand, Operand)]) -> Operand {
        let dest = self.func.new_temp(Type::INT);
        self.inst(Inst::Copy { dest, src: Operand::ZERO });
        self.when(tests, dest);
        dest.into()
    }

    /// Adds 1 to `counter` if all the tests hold.
    fn when(&mut self, tests: &[(BinaryOp, Operand, Operand)], counter: Var) {
        let after = self.func.split_block(self.block, self.func.stmts(self.block).len());
        for &(op, lhs, rhs) in tests {
            let next = self.func.new_block_after(self.block);
            self.func.terminate(
                self.block,
                Terminator::Branch(Condition::Compare(op, lhs, rhs)),
                self.pos,
                &[next, after],
            );
            self.block = next;
        }
        self.inst(Inst::Binary { op: BinaryOp::Add, dest: counter, lhs: counter.into(), rhs: Operand::ONE });
        self.func.jump(self.block, after, &[]);
        self.block = after;
    }

    fn switch(&mut self) {
        let Terminator::Switch { value, cases } = self.func.terminator(self.block) else { return };
        let (pos, targets) =
            (self.func.terminator_pos(self.block), self.func.succ_blocks(self.block).collect::<Vec<_>>());
        for (case, &target) in self.func.operands(cases).to_vec().into_iter().zip(&targets) {
            let next = self.func.new_block_after(self.block);
            self.func.terminate(
                self.block,
                Terminator::Branch(Condition::Compare(BinaryOp::Eq, value, case)),
                pos,
                &[target, next],
            );
            self.block = next;
        }
        self.func.jump(self.block, targets[targets.len() - 1], &[]);
    }
}
