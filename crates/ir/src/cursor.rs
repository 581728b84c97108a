//! Appends code to a function, for passes that spell one statement out as several.

use crate::{
    Addressing, BinaryOp, Block, Builtin, Call, Condition, Function, Inst, Operand, Pos, Terminator, Type,
    UnaryOp, Var,
};

/// The end of a block, which moves on after each branch. The block's terminator moves with it.
pub struct Cursor<'a> {
    pub func: &'a mut Function,
    pub block: Block,
    /// The source position of what is added.
    pub pos: Pos,
}

impl<'a> Cursor<'a> {
    /// Takes the statements out of each block, and has `stmt` add what replaces each. Then `end`
    /// may replace the terminator.
    pub fn rewrite(
        func: &'a mut Function,
        mut stmt: impl FnMut(&mut Self, Inst),
        mut end: impl FnMut(&mut Self),
    ) {
        let blocks: Vec<Block> = func.blocks().collect();
        let mut cursor = Self { func, block: Block::ENTRY, pos: Pos::NONE };
        let mut stmts = Vec::new();
        for block in blocks {
            stmts.extend_from_slice(cursor.func.stmts(block));
            cursor.func.truncate(block, 0);
            cursor.block = block;
            for each in stmts.drain(..) {
                cursor.pos = each.pos;
                stmt(&mut cursor, each.inst);
            }
            cursor.pos = cursor.func.terminator_pos(cursor.block);
            end(&mut cursor);
        }
    }

    pub fn push(&mut self, inst: Inst) {
        self.func.push(self.block, inst, self.pos);
    }

    pub fn copy(&mut self, dest: Var, src: Operand) {
        self.push(Inst::Copy { dest, src });
    }

    /// The result of an operation, in a new temporary.
    pub fn compute(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Operand {
        let dest = self.func.new_temp(op.result_for(self.func.scalar_of(lhs)));
        self.push(Inst::Binary { op, dest, lhs, rhs });
        dest.into()
    }

    pub fn compute_with(&mut self, op: BinaryOp, lhs: Operand, rhs: i64) -> Operand {
        let rhs = self.func.int_as(rhs, self.func.scalar_of(lhs));
        self.compute(op, lhs, rhs)
    }

    /// The result of a conversion or another unary operation, in a new temporary.
    pub fn unary(&mut self, op: UnaryOp, result: Type, arg: Operand) -> Operand {
        let dest = self.func.new_temp(result);
        self.push(Inst::Unary { op, dest, arg });
        dest.into()
    }

    /// The bytes at `base + index`, in a new temporary.
    pub fn load(&mut self, ty: Type, base: Operand, index: Operand) -> Operand {
        let dest = self.func.new_temp(ty);
        self.push(Inst::Load { addressing: Addressing::Bytes, dest, base, index });
        dest.into()
    }

    pub fn store(&mut self, base: Operand, index: Operand, value: Operand) {
        self.push(Inst::Store { addressing: Addressing::Bytes, base, index, value });
    }

    pub fn builtin(&mut self, op: Builtin, dest: Option<Var>, args: &[Operand]) {
        let args = self.func.new_operands(args);
        self.push(Inst::Builtin { op, dest: dest.into(), args });
    }

    /// The byte address of a new object in the frame.
    pub fn slot(&mut self, size: u32, align: u32) -> Operand {
        let (dest, args) = (self.func.new_temp(Type::INT), [size, align].map(|n| self.func.int(n.into())));
        self.builtin(Builtin::Slot, Some(dest), &args);
        dest.into()
    }

    /// The result of a call, in a new temporary.
    pub fn call(&mut self, result: Type, callee: Operand, args: &[Operand]) -> Operand {
        let (dest, args) = (self.func.new_temp(result), self.func.new_operands(args));
        self.push(Inst::Call(Call { dest: dest.into(), callee, args }));
        dest.into()
    }

    pub fn terminate(&mut self, terminator: Terminator, targets: &[Block]) {
        self.func.terminate(self.block, terminator, self.pos, targets);
    }

    /// Adds what `then` and `otherwise` add, as the two arms of a branch. Either may end its arm
    /// with a terminator of its own.
    pub fn branch(
        &mut self,
        condition: Condition,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let after = self.split();
        let arms = [(); 2].map(|()| {
            let arm = self.func.new_block_before(after);
            self.func.jump(arm, after, &[]);
            arm
        });
        self.terminate(Terminator::Branch(condition), &arms);
        self.block = arms[0];
        then(self);
        self.block = arms[1];
        otherwise(self);
        self.block = after;
    }

    /// Adds what `body` adds, to run for as long as the condition holds. `test` must add no branch.
    pub fn repeat_while(&mut self, test: impl FnOnce(&mut Self) -> Condition, body: impl FnOnce(&mut Self)) {
        self.block = self.split();
        let top = self.block;
        let condition = test(self);
        self.when(condition, |at| {
            body(at);
            at.terminate(Terminator::Jump, &[top]);
        });
    }

    /// Moves the terminator to a new block that follows, and returns that.
    fn split(&mut self) -> Block {
        self.func.split_block(self.block, self.func.stmts(self.block).len())
    }

    /// Adds what `then` adds, to run only if the condition holds.
    pub fn when(&mut self, condition: Condition, then: impl FnOnce(&mut Self)) {
        let after = self.split();
        let arm = self.func.new_block_before(after);
        self.func.jump(arm, after, &[]);
        self.terminate(Terminator::Branch(condition), &[arm, after]);
        self.block = arm;
        then(self);
        self.block = after;
    }
}
