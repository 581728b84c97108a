//! Atomic operations, as volatile accesses, fences and loops around `cas`. Every ordering that is not relaxed
//! becomes the strongest.

use cfgopt_ir::{Addressing, BinaryOp, Builtin, Condition, Inst, Operand, Terminator, UnaryOp};
use smallvec::smallvec;

use super::integer_intrinsics::integer_operator;
use super::{Parts, Reader, Value};
use crate::cursor::Result;
use crate::types::{Lane, Ty};

impl Reader<'_> {
    /// Reads a scope and an ordering, and says whether that orders other accesses.
    pub(super) fn ordering(&mut self) -> Result<bool> {
        if self.cursor.eat_word("syncscope") {
            self.cursor.skip()?;
        }
        let start = self.cursor;
        match self.cursor.word() {
            "unordered" | "monotonic" => Ok(false),
            "acquire" | "release" | "acq_rel" | "seq_cst" => Ok(true),
            _ => Err(start.expected("an ordering such as `seq_cst`")),
        }
    }

    pub(super) fn fenced_if<T>(&mut self, is_fenced: bool, access: impl FnOnce(&mut Self) -> T) -> T {
        if !is_fenced {
            return access(self);
        }
        self.effect(Builtin::Fence, &[]);
        let result = access(self);
        self.effect(Builtin::Fence, &[]);
        result
    }

    /// Like `translate`, if one access can take all of a value of type `accessed`.
    pub(super) fn atomically(
        &mut self,
        what: &str,
        result: Ty,
        accessed: Ty,
        inputs: &[&Value],
        is_fenced: bool,
        access: impl FnOnce(&mut Self) -> Option<Parts>,
    ) -> Value {
        self.translate(what, result, inputs, |reader| {
            accessed.lane().filter(|lane| !lane.is_odd()).and_then(|_| reader.fenced_if(is_fenced, access))
        })
    }

    pub(super) fn fence(&mut self) -> Result<Value> {
        self.ordering()?;
        self.effect(Builtin::Fence, &[]);
        Ok(Value::VOID)
    }

    pub(super) fn compare_exchange(&mut self) -> Result<Value> {
        _ = self.cursor.eat_word("weak") | self.cursor.eat_word("volatile");
        let address = self.pointer()?;
        self.cursor.expect(b',')?;
        let expected =
            self.typed_value_that("an integer or a pointer", |_, ty| ty.is_integer() || ty.is_pointer())?;
        let new = self.next_value_like(expected.ty)?;
        self.ordering()?;
        self.ordering()?;
        let ty = self.types.new_struct(&[new.ty, Ty::BOOL], false);
        Ok(self.atomically("cmpxchg", ty, new.ty, &[&address, &expected, &new], false, |reader| {
            let args = [&address, &expected, &new].map(Value::operand);
            let found = reader.builtin(Builtin::Cas, new.ty.lane()?.scalar(), &args);
            Some(smallvec![found, reader.binary(BinaryOp::Eq, found, expected.operand())])
        }))
    }

    pub(super) fn read_modify_write(&mut self) -> Result<Value> {
        self.cursor.eat_word("volatile");
        let (operator, address) = (self.cursor.word(), self.pointer()?);
        self.cursor.expect(b',')?;
        let value = self.typed_value()?;
        self.ordering()?;
        let what = format!("atomicrmw {operator}");
        Ok(self.atomically(&what, value.ty, value.ty, &[&address, &value], false, |reader| {
            reader.update_until_undisturbed(operator, address.operand(), &value).map(|old| smallvec![old])
        }))
    }

    fn update_until_undisturbed(
        &mut self,
        operator: &str,
        address: Operand,
        value: &Value,
    ) -> Option<Operand> {
        let lane = Lane::Int(value.ty.bits());
        let guess = self.load_lane(lane, address, 0, Addressing::Volatile);
        let attempt = self.add_block();
        self.func.terminate(self.block, Terminator::Jump, self.pos, &[attempt]);
        self.block = attempt;

        let old = if value.ty.is_float() { self.unary(UnaryOp::Bitcast, guess) } else { guess };
        let new = self.updated(operator, old, value)?;
        let new = self.float_as_bits(new);
        let found = self.builtin(Builtin::Cas, lane.scalar(), &[address, guess, new]);
        let is_done = self.binary(BinaryOp::Eq, found, guess);
        self.push(Inst::Copy { dest: guess.var()?, src: found });
        let done = self.add_block();
        self.func.terminate(
            attempt,
            Terminator::Branch(Condition::NonZero(is_done)),
            self.pos,
            &[done, attempt],
        );
        self.block = done;
        Some(if value.ty.is_float() { old } else { found })
    }

    fn updated(&mut self, operator: &str, old: Operand, value: &Value) -> Option<Operand> {
        Some(match operator {
            "xchg" => value.operand(),
            _ if value.ty.is_float() => self.float_pair(operator, old, value.operand())?,
            "nand" => {
                let both = self.binary(BinaryOp::BitAnd, old, value.operand());
                self.unary(UnaryOp::BitNot, both)
            }
            _ => self.binary(integer_operator(operator)?, old, value.operand()),
        })
    }
}
