//! Spells out the operations that Bril lacks, and converts between `int` and `bool`.

use cfgopt_ir::{
    BinaryOp, Block, Call, Condition, Const, Function, Inst, Notation, Operand, Pos, Raw, Symbols,
    Terminator, Type, UnaryOp, Var,
};

use super::{MAX_EXACT_LITERAL, Source};

pub(super) fn lower(func: &mut Function, symbols: &Symbols, source: Source) {
    retype_truth_values(func);
    let result = func.symbol().and_then(|symbol| symbols[symbol].signature()?.result);
    if result.is_some() && source == Source::Tac {
        // Running off the end returns 0, which Bril has to say.
        for edge in func.preds(Block::EXIT).to_vec() {
            if let Ok(end) = func.split_edge(edge) {
                func.terminate(end, Terminator::Return(None), func.terminator_pos(end), &[Block::EXIT]);
            }
        }
    }
    for block in func.blocks().collect::<Vec<_>>() {
        let stmts = func.stmts(block).to_vec();
        func.retain(block, |_, _| false);
        let mut lowering = Lowering { func, symbols, source, block, pos: Pos::NONE };
        for stmt in stmts {
            lowering.pos = stmt.pos;
            lowering.inst(stmt.inst);
        }
        lowering.terminator(result);
    }
}

/// Makes a `bool` of each `int` that only ever holds and is tested for a truth value.
fn retype_truth_values(func: &mut Function) {
    let (mut holds_truth, mut is_number) = (func.var_table(false), func.var_table(false));
    let mut number = |operand: Operand| operand.var().into_iter().for_each(|var| is_number[var] = true);
    func.params().iter().for_each(|&param| number(param.into()));
    for block in func.blocks() {
        for &cfgopt_ir::Stmt { inst, .. } in func.stmts(block) {
            match inst.dest() {
                Some(dest) if inst.gives_truth() => holds_truth[dest] = true,
                dest => dest.into_iter().for_each(|dest| number(dest.into())),
            }
            if !matches!(
                inst,
                Inst::Unary { op: UnaryOp::Not, .. } | Inst::Binary { op: BinaryOp::And | BinaryOp::Or, .. }
            ) {
                func.each_operand(&inst, &mut number);
            }
        }
        match func.terminator(block) {
            Terminator::Branch(condition)
                if let (BinaryOp::Eq | BinaryOp::Ne, _, Operand::ZERO) = condition.comparison() => {}
            _ => func.each_terminator_operand(block, &mut number),
        }
    }
    func.vars()
        .filter(|&var| holds_truth[var] && !is_number[var])
        .for_each(|var| Raw(func).set_type(var, Type::BOOL));
}

/// Appends to `block`, which moves on when a conversion needs a branch.
struct Lowering<'a> {
    func: &'a mut Function,
    symbols: &'a Symbols,
    source: Source,
    block: Block,
    pos: Pos,
}

impl Lowering<'_> {
    fn push(&mut self, inst: Inst) {
        self.func.push(self.block, inst, self.pos);
    }

    fn compute(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Operand {
        let ty = if op.gives_truth() { Type::BOOL } else { self.func.type_of(lhs) };
        let dest = self.func.new_temp(ty);
        self.inst(Inst::Binary { op, dest, lhs, rhs });
        dest.into()
    }

    fn as_bool(&mut self, operand: Operand) -> Operand {
        if self.func.type_of(operand) == Type::BOOL {
            operand
        } else {
            self.compute(BinaryOp::Ne, operand, Operand::ZERO)
        }
    }

    /// A `bool` or `char` as an `int`, and a literal that is too large as a sum. Anything else stays.
    fn as_number(&mut self, operand: Operand) -> Operand {
        let ty = self.func.type_of(operand);
        match self.func.word_of(operand).filter(|_| ty != Type::FLOAT) {
            Some(word) if word.unsigned_abs() > MAX_EXACT_LITERAL && self.source == Source::Tac => {
                let [high, unit, low] =
                    [word >> 32, 1 << 32, word & 0xffff_ffff].map(|part| self.func.int(part));
                let shifted = self.compute(BinaryOp::Mul, high, unit);
                self.compute(BinaryOp::Add, shifted, low)
            }
            Some(word) => self.func.int(word),
            None if matches!(ty, Type::BOOL | Type::CHAR) => {
                let dest = self.func.new_temp(Type::INT);
                self.inst(Inst::Unary { op: UnaryOp::AsInt, dest, arg: operand });
                dest.into()
            }
            None => operand,
        }
    }

    /// An operand that keeps its type.
    fn value(&mut self, operand: Operand) -> Operand {
        if self.func.type_of(operand) == Type::INT { self.as_number(operand) } else { operand }
    }

    /// Runs `body` once or, if it `repeats`, for as long as `condition` holds.
    fn conditional(
        &mut self,
        repeats: bool,
        condition: impl FnOnce(&mut Self) -> Operand,
        body: impl FnOnce(&mut Self),
    ) {
        let end_of = |this: &mut Self| this.func.split_block(this.block, this.func.stmts(this.block).len());
        if repeats {
            self.block = end_of(self);
        }
        let (test, after) = (self.block, end_of(self));
        let condition = condition(self);
        self.block = end_of(self);
        self.func.terminate(
            test,
            Terminator::Branch(Condition::NonZero(condition)),
            self.pos,
            &[self.block, after],
        );
        body(self);
        self.func.jump(self.block, if repeats { test } else { after }, &[]);
        self.block = after;
    }

    fn inst(&mut self, inst: Inst) {
        let dest_type = inst.dest().map(|dest| self.func[dest].ty);
        let lowered = match inst {
            _ if let Some(dest) =
                inst.dest().filter(|_| inst.gives_truth() && dest_type != Some(Type::BOOL)) =>
            {
                let truth = self.func.new_temp(Type::BOOL);
                self.inst(inst.with_dest(truth));
                return self.unary(UnaryOp::AsInt, dest, truth.into());
            }
            Inst::Unary { op, dest, arg } => return self.unary(op, dest, arg),
            Inst::Binary { op, dest, lhs, rhs } => return self.binary(op, dest, lhs, rhs),
            Inst::Copy { dest, src } => Inst::Copy { dest, src: self.value(src) },
            Inst::Load { dest, base, index, .. } => Inst::Load {
                notation: Notation::Pointer,
                dest,
                base: self.address(base, index),
                index: Operand::ZERO,
            },
            Inst::Store { base, index, value, .. } => Inst::Store {
                notation: Notation::Pointer,
                base: self.address(base, index),
                index: Operand::ZERO,
                value: self.value(value),
            },
            Inst::Alloc { dest, cells } if self.source == Source::Tac && self.func[dest].ty.is_pointer() => {
                return self.alloc_zeroed(dest, cells);
            }
            Inst::Print { format, args } => Inst::Print { format, args: self.values(args) },
            Inst::Call(call) => return self.call(call),
            _ => inst,
        };
        self.push(lowered);
    }

    fn values(&mut self, list: cfgopt_ir::Operands) -> cfgopt_ir::Operands {
        let values: Vec<Operand> =
            self.func.operands(list).to_vec().into_iter().map(|operand| self.value(operand)).collect();
        self.func.new_operands(&values)
    }

    fn address(&mut self, base: Operand, index: Operand) -> Operand {
        if index == Operand::ZERO || base.is_const() {
            base
        } else {
            self.compute(BinaryOp::Add, base, index)
        }
    }

    fn call(&mut self, call: Call) {
        let call = Call { args: self.values(call.args), ..call };
        let signature = self.func.symbol_of(call.callee).and_then(|callee| self.symbols[callee].signature());
        match (call.dest.expand(), signature.map(|signature| signature.result)) {
            (None, Some(Some(ty))) => {
                let unused = self.func.new_temp(ty);
                self.push(Inst::Call(call).with_dest(unused));
            }
            (Some(dest), Some(None)) => {
                self.push(Inst::Call(Call { dest: None.into(), ..call }));
                self.push(Inst::Copy { dest, src: Operand::ZERO });
            }
            _ => self.push(Inst::Call(call)),
        }
    }

    /// Bril's new cells are unreadable, and there must be at least one.
    fn alloc_zeroed(&mut self, dest: Var, cells: Operand) {
        let index = self.func.new_temp(Type::INT);
        self.inst(Inst::Binary { op: BinaryOp::Add, dest: index, lhs: cells, rhs: Operand::ONE });
        self.push(Inst::Alloc { dest, cells: index.into() });
        let Some(cell) = self.func[dest].ty.pointee().filter(|cell| !cell.is_pointer()) else { return };
        let value = self.func.zero(cell);
        self.conditional(
            true,
            |this| this.compute(BinaryOp::Gt, index.into(), Operand::ZERO),
            |this| {
                this.push(Inst::Binary {
                    op: BinaryOp::Sub,
                    dest: index,
                    lhs: index.into(),
                    rhs: Operand::ONE,
                });
                this.inst(Inst::Store {
                    notation: Notation::Index,
                    base: dest.into(),
                    index: index.into(),
                    value,
                });
            },
        );
    }

    fn unary(&mut self, op: UnaryOp, dest: Var, arg: Operand) {
        let (op, lhs, rhs) = match (op, self.func.type_of(arg)) {
            (UnaryOp::AsInt, Type::BOOL) => {
                self.push(Inst::Copy { dest, src: Operand::ZERO });
                return self.conditional(
                    false,
                    |_| arg,
                    |this| this.push(Inst::Copy { dest, src: Operand::ONE }),
                );
            }
            (UnaryOp::Not, Type::INT | Type::CHAR) => (BinaryOp::Eq, arg, Operand::ZERO),
            (UnaryOp::Neg, _) => (BinaryOp::Sub, Operand::ZERO, arg),
            (UnaryOp::BitNot, _) => (BinaryOp::Sub, self.func.int(-1), arg),
            (UnaryOp::FNeg, _) => (BinaryOp::FMul, arg, self.func.constant(Const::float(-1.0))),
            _ => {
                let arg = self.value(arg);
                return self.push(Inst::Unary { op, dest, arg });
            }
        };
        self.binary(op, dest, lhs, rhs);
    }

    fn binary(&mut self, op: BinaryOp, dest: Var, lhs: Operand, rhs: Operand) {
        use BinaryOp::*;
        let types = [lhs, rhs].map(|operand| self.func.type_of(operand));
        let power_of_two =
            self.func.word_of(rhs).filter(|count| (0..63).contains(count)).map(|count| 1 << count);
        let (op, lhs, rhs) = match op {
            And | Or => (op, self.as_bool(lhs), self.as_bool(rhs)),
            Ne if types[0] == Type::BOOL && rhs == Operand::ZERO => {
                return self.push(Inst::Copy { dest, src: lhs });
            }
            Ne | FNe => {
                let arg = self.compute(if op == Ne { Eq } else { FEq }, lhs, rhs);
                return self.push(Inst::Unary { op: UnaryOp::Not, dest, arg });
            }
            _ if op.is_comparison() && types == [Type::CHAR; 2] => (op, lhs, rhs),
            Add if types[1].is_pointer() && !types[0].is_pointer() => return self.binary(op, dest, rhs, lhs),
            Sub if types[0].is_pointer() && !types[1].is_pointer() => {
                (Add, lhs, self.compute(Sub, Operand::ZERO, rhs))
            }
            Shl | Shr if let Some(factor) = power_of_two => {
                let factor = self.func.int(factor);
                return self.binary(if op == Shl { Mul } else { FloorDiv }, dest, lhs, factor);
            }
            Rem => {
                let (lhs, rhs) = (self.as_number(lhs), self.as_number(rhs));
                let quotient = self.compute(Div, lhs, rhs);
                (Sub, lhs, self.compute(Mul, quotient, rhs))
            }
            FloorDiv => {
                let (lhs, rhs) = (self.as_number(lhs), self.as_number(rhs));
                let (quotient, remainder) = (self.compute(Div, lhs, rhs), self.compute(Rem, lhs, rhs));
                let [falls, rises] = [(Lt, Gt), (Gt, Lt)].map(|(remainder_is, divisor_is)| {
                    let signs = (
                        self.compute(remainder_is, remainder, Operand::ZERO),
                        self.compute(divisor_is, rhs, Operand::ZERO),
                    );
                    self.compute(And, signs.0, signs.1)
                });
                let was_rounded_up = self.compute(Or, falls, rises);
                (Sub, quotient, self.as_number(was_rounded_up))
            }
            _ => (op, self.as_number(lhs), self.as_number(rhs)),
        };
        self.push(Inst::Binary { op, dest, lhs, rhs });
    }

    fn terminator(&mut self, result: Option<Type>) {
        self.pos = self.func.terminator_pos(self.block);
        match self.func.terminator(self.block) {
            Terminator::Branch(condition) => self.branch(condition),
            Terminator::Return(value) if self.source == Source::Tac => {
                let value = value.or(result.map(|ty| self.func.zero(ty))).map(|value| self.value(value));
                self.func.replace_terminator(self.block, Terminator::Return(value));
            }
            Terminator::Switch { value, cases } => {
                let (value, cases) = (self.as_number(value), self.func.operands(cases).to_vec());
                let targets: Vec<Block> = self.func.succ_blocks(self.block).collect();
                self.func.jump(self.block, targets[cases.len()], &[]);
                for (case, target) in cases.into_iter().zip(targets) {
                    let matches =
                        Terminator::Branch(Condition::NonZero(self.compute(BinaryOp::Eq, value, case)));
                    let rest = self.func.split_block(self.block, self.func.stmts(self.block).len());
                    self.func.terminate(
                        std::mem::replace(&mut self.block, rest),
                        matches,
                        self.pos,
                        &[target, rest],
                    );
                }
            }
            _ => {}
        }
    }

    fn branch(&mut self, condition: Condition) {
        let (op, lhs, rhs) = condition.comparison();
        let is_truth = self.func.type_of(lhs) == Type::BOOL && self.func.word_of(rhs) == Some(0);
        let (truth, is_inverted) = match op {
            BinaryOp::Ne | BinaryOp::Eq if is_truth => (lhs, op == BinaryOp::Eq),
            BinaryOp::Ne => (self.compute(BinaryOp::Eq, lhs, rhs), true),
            BinaryOp::FNe => (self.compute(BinaryOp::FEq, lhs, rhs), true),
            _ => (self.compute(op, lhs, rhs), false),
        };
        if is_inverted {
            self.func.invert_branch(self.block, Condition::NonZero(truth));
        } else {
            self.func.replace_terminator(self.block, Terminator::Branch(Condition::NonZero(truth)));
        }
    }
}
