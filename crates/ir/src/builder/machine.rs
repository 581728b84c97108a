//! The statements for languages like C: conversions, bytes, the frame and variadic functions.

use super::value::Repr;
use super::{FunctionBuilder, Misuse, Value};
use crate::{Addressing, Builtin, Call, Inst, Operand, Role, Terminator, Type, UnaryOp};

/// Machine types and bytes. An integer or float literal takes the type that its place needs, if it fits.
impl FunctionBuilder<'_> {
    /// A literal of a given type, for where nothing else gives it one, as among the arguments for `...`.
    pub fn literal(&mut self, ty: Type, value: impl Into<Value>) -> Value {
        Value(Repr::Local(self.symbol, self.typed(value, ty, "the literal")))
    }

    /// What a cast does in TAC. Integers count as signed.
    pub fn cast(&mut self, ty: Type, value: impl Into<Value>) -> Value {
        let value = value.into();
        let operand = self.operand(value);
        match self.func.scalar_of(operand) {
            from if from == ty.representation() => self.result(ty, |dest| Inst::Copy { dest, src: operand }),
            from => self.convert(UnaryOp::cast(from, ty.representation()), ty, value),
        }
    }

    /// A conversion to `ty`, such as [`UnaryOp::ZeroExtend`].
    pub fn convert(&mut self, op: UnaryOp, ty: Type, value: impl Into<Value>) -> Value {
        let arg = self.operand(value);
        if !op.suits(self.func.scalar_of(arg), ty.representation()) {
            self.fail(Misuse::BadConversion { op, from: self.func.type_of(arg), to: ty });
        }
        self.result(ty, |dest| Inst::Unary { op, dest, arg })
    }

    /// `a` unless the condition is 0, and else `b`.
    pub fn select(&mut self, condition: impl Into<Value>, a: impl Into<Value>, b: impl Into<Value>) -> Value {
        let (a, b) = (a.into(), b.into());
        let ty = self.type_of_pair(a, b);
        self.builtin_value(Builtin::Select, ty, &[condition.into(), a, b])
    }

    /// The `ty` at the byte address `base + offset`.
    pub fn load_bytes(&mut self, ty: Type, base: impl Into<Value>, offset: impl Into<Value>) -> Value {
        self.load_from(Addressing::Bytes, ty, [base.into(), offset.into()])
    }

    pub fn store_bytes(
        &mut self,
        ty: Type,
        base: impl Into<Value>,
        offset: impl Into<Value>,
        value: impl Into<Value>,
    ) {
        self.store_to(Addressing::Bytes, ty, [base.into(), offset.into()], value.into());
    }

    /// A load that is never removed, repeated or reordered with other effects.
    pub fn load_volatile(&mut self, ty: Type, address: impl Into<Value>) -> Value {
        self.load_from(Addressing::Volatile, ty, [address.into(), 0.into()])
    }

    pub fn store_volatile(&mut self, ty: Type, address: impl Into<Value>, value: impl Into<Value>) {
        self.store_to(Addressing::Volatile, ty, [address.into(), 0.into()], value.into());
    }

    /// The byte address of an object in the frame, until the function returns or comes here again.
    pub fn slot(&mut self, size: u32, align: u32) -> Value {
        self.builtin_value(Builtin::Slot, Type::INT, &[i64::from(size).into(), i64::from(align).into()])
    }

    /// The byte address of a new object, until the function returns.
    pub fn alloca(&mut self, size: impl Into<Value>) -> Value {
        self.builtin_value(Builtin::Alloca, Type::INT, &[size.into()])
    }

    /// Ends the [`alloca`](Self::alloca) that gave the address, and every later one of this call.
    pub fn alloca_release(&mut self, address: impl Into<Value>) {
        self.builtin(Builtin::AllocaRelease, &[address.into()]);
    }

    /// The bytes may overlap.
    pub fn memcopy(&mut self, to: impl Into<Value>, from: impl Into<Value>, size: impl Into<Value>) {
        self.builtin(Builtin::MemCopy, &[to.into(), from.into(), size.into()]);
    }

    pub fn memfill(&mut self, to: impl Into<Value>, byte: impl Into<Value>, size: impl Into<Value>) {
        self.builtin(Builtin::MemFill, &[to.into(), byte.into(), size.into()]);
    }

    /// Atomically stores `new` if the address holds `expected`, and gives what it held.
    pub fn cas(
        &mut self,
        address: impl Into<Value>,
        expected: impl Into<Value>,
        new: impl Into<Value>,
    ) -> Value {
        let (expected, new) = (expected.into(), new.into());
        let ty = self.type_of_pair(expected, new);
        self.builtin_value(Builtin::Cas, ty, &[address.into(), expected, new])
    }

    pub fn fence(&mut self) {
        self.builtin(Builtin::Fence, &[]);
    }

    /// Fills the 32 bytes at `list` with the platform's `va_list`.
    pub fn va_start(&mut self, list: impl Into<Value>) {
        self.builtin(Builtin::VaStart, &[list.into()]);
    }

    pub fn va_arg(&mut self, ty: Type, list: impl Into<Value>) -> Value {
        self.builtin_value(Builtin::VaArg, ty, &[list.into()])
    }

    /// Like [`call_indirect`](Self::call_indirect), for a function that takes `more` for its `...`.
    pub fn call_variadic(
        &mut self,
        result: Type,
        address: impl Into<Value>,
        fixed: &[Value],
        more: &[Value],
    ) -> Value {
        let callee = self.typed(address, Type::INT, "the callee");
        let mut args: Vec<Operand> = fixed.iter().map(|&arg| self.operand(arg)).collect();
        args.extend(more.iter().map(|&arg| self.promoted(arg)));
        let args = self.func.new_arguments(&args, Some(fixed.len()));
        self.result(result, |dest| Inst::Call(Call { dest: dest.into(), callee, args }))
    }

    /// Ends the block with a fault, for a place that the program never gets to.
    pub fn unreachable(&mut self) {
        self.leave(Terminator::Unreachable);
    }

    /// An argument for `...`.
    pub(super) fn promoted(&mut self, value: Value) -> Operand {
        let operand = self.operand(value);
        match self.func.type_of(operand) {
            Type::I8 | Type::I16 => self.typed(value, Type::I32, "an argument for `...`"),
            Type::F32 => self.typed(value, Type::FLOAT, "an argument for `...`"),
            _ => operand,
        }
    }

    /// The type of the first that is no plain literal.
    pub(super) fn type_of_pair(&mut self, a: Value, b: Value) -> Type {
        let leader = self.operand(if matches!(a.0, Repr::Const(_)) { b } else { a });
        self.func.type_of(leader)
    }

    fn load_from(&mut self, addressing: Addressing, ty: Type, address: [Value; 2]) -> Value {
        let [base, index] = address.map(|part| self.word(part, "the address"));
        self.result(ty, |dest| Inst::Load { addressing, dest, base, index })
    }

    fn store_to(&mut self, addressing: Addressing, ty: Type, address: [Value; 2], value: Value) {
        let [base, index] = address.map(|part| self.word(part, "the address"));
        let value = self.typed(value, ty, "the stored value");
        self.push(Inst::Store { addressing, base, index, value });
    }

    fn word(&mut self, value: Value, what: &'static str) -> Operand {
        let operand = self.operand(value);
        if self.func.scalar_of(operand).is_word() { operand } else { self.typed(value, Type::INT, what) }
    }

    fn builtin(&mut self, op: Builtin, args: &[Value]) {
        let inst = self.builtin_inst(op, Type::INT, args);
        self.push(inst);
    }

    fn builtin_value(&mut self, op: Builtin, ty: Type, args: &[Value]) -> Value {
        let inst = self.builtin_inst(op, ty, args);
        self.result(ty, |dest| inst.with_dest(dest))
    }

    fn builtin_inst(&mut self, op: Builtin, ty: Type, args: &[Value]) -> Inst {
        let operand = |(&arg, role): (&Value, &Role)| match role {
            Role::Word => self.word(arg, "an address or size"),
            Role::Integer => self.tested(arg),
            Role::Value => self.typed(arg, ty, "an operand"),
        };
        let args: Vec<Operand> = args.iter().zip(op.operands()).map(operand).collect();
        Inst::Builtin { op, dest: None.into(), args: self.func.new_operands(&args) }
    }
}
