//! Whether the operands and the result of a statement suit it.

use crate::{
    BinaryOp, Builtin, Call, Condition, Const, Declaration, Function, Inst, Operand, Role, Scalar, Symbols,
    Terminator, Type, Var,
};

/// What is wrong, if anything.
type Checked = Result<(), &'static str>;

fn require(holds: bool, problem: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(problem) }
}

fn typed(holds: bool) -> Checked {
    require(holds, "an operand or the result has the wrong type")
}

impl Function {
    /// Says why `inst` could not be a statement of this function, if it could not.
    pub fn check_types(&self, inst: Inst, symbols: &Symbols) -> Checked {
        let is_word = |operand| self.scalar_of(operand).is_word();
        let is_int = |dest: Var| self.scalar_of(dest) == Scalar::Int;
        match inst {
            Inst::Copy { dest, src: value } | Inst::StoreVar { cell: dest, value } => {
                typed(self.scalar_of(value) == self.scalar_of(dest))
            }
            Inst::LoadVar { dest, cell } => typed(self.scalar_of(cell) == self.scalar_of(dest)),
            Inst::Unary { op, dest, arg } => typed(op.suits(self.scalar_of(arg), self.scalar_of(dest))),
            Inst::Binary { op, dest, lhs, rhs } => {
                typed(self.operands_suit(op, lhs, rhs) && op.gives(self.scalar_of(lhs), self.scalar_of(dest)))
            }
            Inst::Load { addressing, base, index, dest } => {
                let is_number = !matches!(self.scalar_of(dest), Scalar::Bool | Scalar::Char | Scalar::Str);
                self.check_access(base, index, dest.into())
                    .and(typed(is_number || !addressing.counts_bytes()))
            }
            Inst::Store { addressing, base, index, value } => {
                let is_text = self.scalar_of(value) == Scalar::Str;
                self.check_access(base, index, value).and(typed(!is_text || !addressing.counts_bytes()))
            }
            Inst::Alloc { dest, cells } => typed(is_word(cells) && is_int(dest)),
            Inst::AddressOf { dest, .. } => typed(is_int(dest)),
            Inst::Free { pointer } => typed(is_word(pointer)),
            Inst::Call(call) => self.check_call(call),
            Inst::Read { dest } => typed(self[dest].ty != Type::STR && !self.scalar_of(dest).is_machine()),
            Inst::Catch { dest } => typed(!self.scalar_of(dest).is_machine()),
            Inst::Builtin { op, dest, args } => {
                self.check_builtin(op, dest.expand(), self.operands(args), symbols)
            }
            Inst::Nop | Inst::Print { .. } => Ok(()),
        }
    }

    /// The same for a terminator.
    pub fn check_terminator_types(&self, terminator: Terminator, symbols: &Symbols) -> Checked {
        match terminator {
            Terminator::Branch(Condition::Compare(op, lhs, rhs)) => {
                typed(op.is_comparison() && self.operands_suit(op, lhs, rhs))
            }
            Terminator::Branch(Condition::NonZero(value)) => typed(self.scalar_of(value).is_integer()),
            Terminator::Switch { value, cases } => {
                let ty = self.scalar_of(value);
                typed(ty.is_integer())?;
                let fits = |&case: &Operand| self.word_of(case).is_some_and(|case| ty.wrap(case) == case);
                require(self.operands(cases).iter().all(fits), "a case does not fit the type of the value")
            }
            Terminator::ComputedJump(address) => typed(self.scalar_of(address).is_word()),
            Terminator::Invoke(call) => self.check_call(call),
            Terminator::Return(Some(value)) if !self.is_fragment() => {
                typed(symbols.result_of(self).map(Type::representation) == Some(self.scalar_of(value)))
            }
            Terminator::Throw(value) => typed(!self.scalar_of(value).is_machine()),
            _ => Ok(()),
        }
    }

    fn operands_suit(&self, op: BinaryOp, lhs: Operand, rhs: Operand) -> bool {
        let stands_for = |literal: Operand, other: Operand| {
            let ty = self.scalar_of(other);
            matches!(self.const_of(literal), Some(Const::Int(word)) if ty.wrap(word) == word)
                && op.takes(ty, ty)
        };
        op.takes(self.scalar_of(lhs), self.scalar_of(rhs))
            || op.is_comparison()
                && [lhs, rhs].iter().all(|&operand| self.scalar_of(operand).is_integer())
                && (stands_for(lhs, rhs) || stands_for(rhs, lhs))
    }

    fn check_access(&self, base: Operand, index: Operand, value: Operand) -> Checked {
        typed(self.scalar_of(base).is_word() && self.scalar_of(index).is_word())?;
        require(self.type_of(value).layout().is_none(), "a struct is copied with `memcopy`")
    }

    fn check_call(&self, call: Call) -> Checked {
        typed(self.scalar_of(call.callee).is_word())?;
        let count = self.operands(call.args).len();
        require(
            self.fixed_arguments(call.args).is_none_or(|fixed| fixed <= count),
            "`...` follows no argument",
        )
    }

    fn check_builtin(&self, op: Builtin, dest: Option<Var>, args: &[Operand], symbols: &Symbols) -> Checked {
        if op == Builtin::Opaque {
            return typed(matches!(args.first().and_then(|&text| self.const_of(text)), Some(Const::Str(_))));
        }
        let result = dest.map(|dest| self.scalar_of(dest));
        let suits = |(&arg, role): (&Operand, &Role)| match role {
            Role::Word => self.scalar_of(arg).is_word(),
            Role::Integer => self.scalar_of(arg).is_integer(),
            Role::Value => Some(self.scalar_of(arg)) == result,
        };
        typed(args.len() == op.operands().len() && args.iter().zip(op.operands()).all(suits))?;
        typed(match op.result() {
            Some(Role::Word) => result == Some(Scalar::Int),
            role => role.is_some() == result.is_some(),
        })?;
        let literal = |index: usize| self.word_of(args[index]).unwrap_or(-1);
        match (op, result.unwrap_or_default()) {
            (Builtin::Slot, _) => require(
                (0..=Builtin::MAX_SLOT_SIZE).contains(&literal(0))
                    && (1..=Builtin::MAX_ALIGN).contains(&literal(1))
                    && literal(1).count_ones() == 1,
                "a slot needs a literal size below 2 GiB, and a literal power of two up to 4096 as its alignment",
            ),
            (Builtin::VaStart, _) => require(
                matches!(self.symbol().and_then(|own| symbols.get(own)),
                    Some(Declaration::Function(signature)) if signature.is_variadic),
                "`va_start` needs a function whose parameters end with `...`",
            ),
            (Builtin::VaArg, ty) => require(
                matches!(ty, Scalar::Int | Scalar::I32 | Scalar::Float | Scalar::Struct(_)),
                "an argument for `...` is read as an `i32`, `i64`, `f64` or struct",
            ),
            (Builtin::Cas, ty) => typed(matches!(ty, Scalar::Int | Scalar::I8 | Scalar::I16 | Scalar::I32)),
            _ => Ok(()),
        }
    }
}
