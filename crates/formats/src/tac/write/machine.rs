//! The text of the operations that only machines have, and of their literals.

use cfgopt_ir::{Addressing, BinaryOp, Builtin, Const, Inst, Operand, Scalar, Type, UnaryOp, Var};

use super::printer::Printer;
use crate::tac::common::typing::named_type;

impl Printer<'_> {
    /// An operand in a place of type `place`, where an integer need not repeat that.
    #[inline]
    pub(super) fn operand_as(&mut self, operand: Operand, place: Type) -> &mut Self {
        match self.func.const_of(operand) {
            Some(Const::Narrow(ty, _)) if ty.is_integer() && Type::of(ty) == place => self.word(operand),
            _ => self.operand(operand),
        }
    }

    /// An operand after a word that could also be a variable. A bare minus there would be a subtraction.
    fn after_word(&mut self, operand: Operand) -> &mut Self {
        let suffix = match self.func.const_of(operand) {
            Some(Const::Int(..0)) => "i64",
            Some(Const::Float(bits)) if (bits as i64) < 0 && f64::from_bits(bits).is_finite() => "f64",
            _ => "",
        };
        self.text(" ").operand(operand).text(suffix)
    }

    /// An operation on narrow operands, or one that is written as a word.
    #[inline(never)]
    pub(super) fn machine_binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> &mut Self {
        let [left, right] = [lhs, rhs].map(|operand| self.func.type_of(operand));
        let shares_type = !op.shifts() && !matches!(op, BinaryOp::And | BinaryOp::Or);
        self.operand_as(lhs, if shares_type && !rhs.is_const() { right } else { Type::INT });
        self.text(" ").text(op.symbol());
        if op.is_machine() && self.func.word_of(rhs).is_some_and(i64::is_negative) {
            return self.after_word(rhs);
        }
        self.text(" ").operand_as(
            rhs,
            if shares_type {
                left
            } else if op.shifts() {
                right
            } else {
                Type::INT
            },
        )
    }

    /// A cast to a machine's type, or an operator that is written as a word.
    pub(super) fn machine_unary(&mut self, op: UnaryOp, dest: Var, arg: Operand) -> &mut Self {
        let to = named_type(Inst::Unary { op, dest, arg }, self.func[dest].ty).representation();
        match op.word() {
            Some(word) if op.converts() => self.text(word).text(" ").text(to.sized_name()),
            Some(word) => self.text(word),
            None => self.text(&format!("({to})")),
        };
        self.after_word(arg)
    }

    /// `load i32 p + 4`, or the same start of a store.
    pub(super) fn bytes_at(
        &mut self,
        word: &str,
        addressing: Addressing,
        ty: Scalar,
        [base, index]: [Operand; 2],
    ) -> &mut Self {
        self.text(word).text(if addressing == Addressing::Volatile { " volatile " } else { " " });
        self.text(ty.sized_name()).text(" ").operand(base);
        if index == Operand::ZERO { self } else { self.text(" + ").operand(index) }
    }

    pub(super) fn builtin(&mut self, op: Builtin, dest: Option<Var>, args: &[Operand]) -> &mut Self {
        self.text(op.name());
        match dest.map(|dest| self.func.scalar_of(dest)).filter(|_| op == Builtin::VaArg) {
            Some(Scalar::Struct(layout)) => self.text(&format!(" {layout}")),
            Some(scalar) => self.text(" ").text(scalar.sized_name()),
            None => self,
        };
        for (index, &arg) in args.iter().enumerate() {
            if index == 0 {
                self.after_word(arg)
            } else {
                self.text(", ").operand(arg)
            };
        }
        self
    }
}
