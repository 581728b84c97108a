//! The operations that only machines have, and the literals of their types.

use cfgopt_ir::{Addressing, Builtin, Const, Inst, Operand, Scalar, Type, UnaryOp};
use smallvec::SmallVec;

use super::{Reader, no_dest};

impl Reader<'_> {
    /// An operand in a place of type `place`, which an integer literal takes if it fits.
    #[inline]
    pub(in crate::tac::strict) fn fitted(&mut self, operand: Operand, place: Type) -> Operand {
        let func = &mut self.flow.func;
        if place.is_machine()
            && let Some(literal @ Const::Int(_)) = func.const_of(operand)
            && let Some(narrow) = literal.converted(place).filter(|_| place != Type::F32)
        {
            self.scope.note_type(place);
            return func.constant(narrow);
        }
        operand
    }

    /// An operand after a word that could also be a variable.
    fn after_word(&mut self) -> Option<Operand> {
        if self.cursor.is_before_subtraction() { None } else { self.operand() }
    }

    /// What follows the `(` of a cast.
    pub(super) fn cast(&mut self) -> Option<Inst> {
        let is_textbook =
            ["int)", "float)", "char)"].iter().any(|ty| self.cursor.rest().starts_with(ty.as_bytes()));
        let to = self.cursor.type_name().filter(|to| is_textbook || to.representation().is_machine())?;
        self.cursor.expect(") ")?;
        let arg = if is_textbook { self.operand()? } else { self.after_word()? };
        let from = self.flow.func.scalar_of(arg);
        (self.named_type, self.needs_verifying) = (Some(to), true);
        (from != Scalar::Str).then_some(Inst::Unary {
            op: UnaryOp::cast(from, to.representation()),
            dest: no_dest(),
            arg,
        })
    }

    /// A right side that starts with `word` and a blank.
    pub(super) fn machine_value(&mut self, word: &str) -> Option<Inst> {
        self.needs_verifying = true;
        if word == "load" {
            let (addressing, ty, [base, index]) = self.bytes_at()?;
            self.named_type = Some(ty);
            return Some(Inst::Load { addressing, dest: no_dest(), base, index });
        }
        let Some(op) = UnaryOp::named(word) else {
            let op = Builtin::named(word).filter(|op| op.result().is_some())?;
            if op == Builtin::VaArg {
                self.named_type = Some(self.cursor.type_name().filter(|_| self.cursor.eat(" "))?);
            }
            return Some(self.builtin(op)?.with_dest(no_dest()));
        };
        if op.converts() {
            self.named_type = Some(self.sized_type()?);
        }
        let arg = self.after_word()?;
        Some(Inst::Unary { op: op.for_operand(self.flow.func.scalar_of(arg)), dest: no_dest(), arg })
    }

    /// A statement that starts with `word` and assigns nothing.
    pub(super) fn machine_statement(&mut self, word: &str) -> Option<()> {
        self.needs_verifying = true;
        let inst = if word == "store" {
            let (addressing, ty, [base, index]) = self.bytes_at()?;
            self.cursor.expect(", ")?;
            let value = self.operand().map(|value| self.fitted(value, ty))?;
            (self.flow.func.scalar_of(value).sized_name() == ty.representation().sized_name())
                .then_some(())?;
            Inst::Store { addressing, base, index, value }
        } else {
            self.builtin(Builtin::named(word).filter(|op| op.result().is_none())?)?
        };
        self.flow.push(inst, self.pos);
        Some(())
    }

    /// With the blank after it.
    fn sized_type(&mut self) -> Option<Type> {
        Scalar::sized(self.cursor.name()?).filter(|_| self.cursor.eat(" ")).map(Type::of)
    }

    fn bytes_at(&mut self) -> Option<(Addressing, Type, [Operand; 2])> {
        let addressing = if self.cursor.eat("volatile ") { Addressing::Volatile } else { Addressing::Bytes };
        let (ty, base) = (self.sized_type()?, self.operand()?);
        Some((addressing, ty, [base, if self.cursor.eat(" + ") { self.operand()? } else { Operand::ZERO }]))
    }

    fn builtin(&mut self, op: Builtin) -> Option<Inst> {
        let mut args = SmallVec::<[Operand; 3]>::new();
        for index in 0..op.operands().len() {
            args.push(if index == 0 {
                self.after_word()?
            } else {
                self.cursor.expect(", ").and_then(|()| self.operand())?
            });
        }
        Some(Inst::Builtin { op, dest: None.into(), args: self.flow.func.new_operands(&args) })
    }
}
