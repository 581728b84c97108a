//! The statements that a front end can add.

use super::value::Repr;
use super::{FunctionBuilder, Label, Misuse, Value, Variable};
use crate::{
    Address, BinaryOp, Call, Condition, Declaration, Inst, Scalar, Storage, Symbol, Terminator, Type, UnaryOp,
};

/// Values, memory, calls, input and output.
impl FunctionBuilder<'_> {
    pub fn assign(&mut self, variable: Variable, value: impl Into<Value>) {
        let Some(dest) = self.operand(variable).var() else { return };
        let src = self.typed(value, self.func[dest].ty, "the assigned value");
        self.push(Inst::Copy { dest, src });
    }

    /// The value as it is now, whatever is assigned later.
    pub fn copy(&mut self, value: impl Into<Value>) -> Value {
        let src = self.operand(value);
        self.result(self.func.type_of(src), |dest| Inst::Copy { dest, src })
    }

    /// An operation on two floats or two integers, of one width. The integer operator serves for both.
    pub fn binary(&mut self, op: BinaryOp, lhs: impl Into<Value>, rhs: impl Into<Value>) -> Value {
        let (lhs, rhs) = (lhs.into(), rhs.into());
        let ty = self.type_of_pair(lhs, rhs);
        let is_shared =
            ty.representation().is_narrow() && !op.shifts() && !matches!(op, BinaryOp::And | BinaryOp::Or);
        let [lhs, rhs] = [lhs, rhs]
            .map(|side| if is_shared { self.typed(side, ty, "an operand") } else { self.operand(side) });
        let [left, right] = [lhs, rhs].map(|operand| self.func.scalar_of(operand));
        let op = op.for_floats().filter(|_| left.is_float()).unwrap_or(op);
        if left.is_integer() && right.is_integer() && !op.takes_floats() && !op.takes(left, right) {
            self.fail(Misuse::Mismatch {
                what: "an operand",
                wanted: Type::of(left),
                found: Type::of(right),
            });
        } else if !op.takes(left, right) {
            self.fail(Misuse::BadOperands(op.symbol().to_owned()));
        }
        let is_offset = matches!(op, BinaryOp::Add | BinaryOp::Sub) && !self.func.type_of(rhs).is_pointer();
        let ty = Some(self.func.type_of(lhs))
            .filter(|ty| is_offset && ty.is_pointer())
            .unwrap_or(op.result_for(left));
        self.result(ty, |dest| Inst::Binary { op, dest, lhs, rhs })
    }

    /// An operation on one value. A conversion gives 64 bits; for fewer, see [`cast`](Self::cast).
    /// [`UnaryOp::Neg`] and [`UnaryOp::Abs`] serve for floats too.
    pub fn unary(&mut self, op: UnaryOp, arg: impl Into<Value>) -> Value {
        let arg = self.operand(arg);
        let from = self.func.scalar_of(arg);
        let op = op.for_operand(from);
        if from == Scalar::Str && !op.takes(from) {
            self.fail(Misuse::Mismatch { what: "the operand", wanted: Type::INT, found: Type::STR });
        } else if !op.takes(from) {
            self.fail(Misuse::BadOperands(format!("{op:?}")));
        }
        self.result(Type::of(op.result_for(from)), |dest| Inst::Unary { op, dest, arg })
    }

    /// The address of the variable, which is valid until the function returns.
    pub fn address_of(&mut self, variable: Variable) -> Value {
        let Some(var) = self.operand(variable).var() else { return 0.into() };
        if self.func.is_register(var) {
            crate::Raw(&mut self.func).set_storage(var, Storage::Addressed);
        }
        self.result(Type::INT, |dest| Inst::AddressOf { dest, target: Address::Var(var) })
    }

    /// The address of new, zeroed cells. A cell holds one value of any type, and addresses count cells.
    pub fn alloc(&mut self, cells: impl Into<Value>) -> Value {
        let cells = self.typed(cells, Type::INT, "the number of cells");
        self.result(Type::INT, |dest| Inst::Alloc { dest, cells })
    }

    pub fn free(&mut self, address: impl Into<Value>) {
        let pointer = self.typed(address, Type::INT, "the address");
        self.push(Inst::Free { pointer });
    }

    /// `base[index]`, which holds a `ty`.
    pub fn load(&mut self, ty: Type, base: impl Into<Value>, index: impl Into<Value>) -> Value {
        let (addressing, base, index) = self.cell(base.into(), index.into());
        self.result(ty, |dest| Inst::Load { addressing, dest, base, index })
    }

    /// `base[index] = value`
    pub fn store(&mut self, base: impl Into<Value>, index: impl Into<Value>, value: impl Into<Value>) {
        let ((addressing, base, index), value) = (self.cell(base.into(), index.into()), self.operand(value));
        self.push(Inst::Store { addressing, base, index, value });
    }

    pub fn call(&mut self, function: Symbol, args: &[Value]) -> Value {
        let (ty, call) = self.direct_call(function, args);
        self.result(ty, |dest| Inst::Call(call).with_dest(dest))
    }

    /// Calls the function at an address, which is what its [`Symbol`] is as a value.
    pub fn call_indirect(&mut self, result: Type, address: impl Into<Value>, args: &[Value]) -> Value {
        let (callee, args) = (self.typed(address, Type::INT, "the callee"), self.operands(args));
        self.result(result, |dest| Inst::Call(Call { dest: dest.into(), callee, args }))
    }

    /// Like [`call`](Self::call), but goes to `handler` if the callee throws.
    pub fn try_call(&mut self, function: Symbol, args: &[Value], handler: Label) -> Value {
        let (ty, call) = self.direct_call(function, args);
        let (dest, next) = (self.func.new_temp(ty), self.label(""));
        self.end(Terminator::Invoke(Call { dest: dest.into(), ..call }), &[next, handler]);
        self.place(next);
        Value(Repr::Local(self.symbol, dest.into()))
    }

    /// What was thrown. It must come first after a label that is used only as a handler.
    pub fn catch(&mut self, ty: Type) -> Value {
        self.result(ty, |dest| Inst::Catch { dest })
    }

    /// The next word of the input, as any type but a string.
    pub fn read(&mut self, ty: Type) -> Value {
        if ty == Type::STR {
            self.fail(Misuse::Mismatch { what: "what is read", wanted: Type::INT, found: ty });
        }
        self.result(ty, |dest| Inst::Read { dest })
    }

    /// Prints a line, with spaces between the values.
    pub fn print(&mut self, values: &[Value]) {
        let args = self.operands(values);
        self.push(Inst::Print { format: crate::Format::default(), args });
    }
}

/// Jumps, and the ways out. All but the conditional jumps must be followed by a label.
impl FunctionBuilder<'_> {
    pub fn jump(&mut self, target: Label) {
        self.end(Terminator::Jump, &[target]);
    }

    /// Jumps to `on_true` unless the condition is 0.
    pub fn branch(&mut self, condition: impl Into<Value>, on_true: Label, on_false: Label) {
        let condition = self.tested(condition);
        self.end(Terminator::Branch(Condition::NonZero(condition)), &[on_true, on_false]);
    }

    /// Jumps unless the condition is 0, and otherwise goes on.
    pub fn jump_if(&mut self, condition: impl Into<Value>, target: Label) {
        let next = self.label("");
        self.branch(condition, target, next);
        self.place(next);
    }

    /// Jumps if the condition is 0, and otherwise goes on.
    pub fn jump_unless(&mut self, condition: impl Into<Value>, target: Label) {
        let next = self.label("");
        self.branch(condition, next, target);
        self.place(next);
    }

    pub fn switch(&mut self, value: impl Into<Value>, cases: &[(i64, Label)], default: Label) {
        let (value, mut seen, mut values) =
            (self.tested(value), rustc_hash::FxHashSet::default(), Vec::new());
        let ty =
            Some(self.func.type_of(value)).filter(|ty| ty.representation().is_narrow()).unwrap_or_default();
        for &(case, _) in cases {
            let fitted = self.typed(case, ty, "a case");
            let word = self.func.word_of(fitted).unwrap_or(case);
            if !seen.insert(word) {
                self.fail(Misuse::RepeatedCase(case));
            }
            values.push(word.into());
        }
        let switch = Terminator::Switch { value, cases: self.operands(&values) };
        self.end(switch, &cases.iter().map(|&(_, label)| label).chain([default]).collect::<Vec<_>>());
    }

    /// A value for [`computed_jump`](Self::computed_jump).
    pub fn label_address(&mut self, label: Label) -> Value {
        let block = self.target(label);
        self.first_jumps.entry(block).or_insert(self.pos);
        self.result(Type::INT, |dest| Inst::AddressOf { dest, target: Address::Label(block) })
    }

    /// Jumps to whichever of `targets` the address is of.
    pub fn computed_jump(&mut self, address: impl Into<Value>, targets: &[Label]) {
        let address = self.typed(address, Type::INT, "the address");
        self.end(Terminator::ComputedJump(address), targets);
    }

    pub fn ret(&mut self, value: impl Into<Value>) {
        let signature = self.module.module.symbols.get(self.symbol).and_then(Declaration::signature);
        let value = self.typed(
            value,
            signature.and_then(|signature| signature.result).unwrap_or_default(),
            "the returned value",
        );
        self.leave(Terminator::Return(Some(value)));
    }

    /// Unwinds to the nearest [`try_call`](Self::try_call). If there is none, it is a fault that shows the
    /// value.
    pub fn throw(&mut self, value: impl Into<Value>) {
        let value = self.operand(value);
        self.leave(Terminator::Throw(value));
    }

    /// Ends the program with status 0.
    pub fn halt(&mut self) {
        self.leave(Terminator::Halt);
    }
}
