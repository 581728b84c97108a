//! Makes a value of one type into one of another, or says which cast is missing.

use cfgopt_ir::{BinaryOp, Inst, Operand, Scalar, Type, UnaryOp, Var};

use super::convert::Converter;
use crate::Diagnostic;
use crate::tac::common::literal::fitted;
use crate::tac::common::typing::is_opaque;

impl Converter<'_> {
    fn refuse(&mut self, value: Operand, to: Type) {
        let (func, from) = (&self.unit.func, self.type_of(value));
        let (own, wanted) = (from.representation(), to.representation());
        if let Some(word) = func.word_of(value).filter(|_| own.is_word() && wanted.is_narrow()) {
            return self.errors.push(Diagnostic::new(self.pos, format!("{word} does not fit in an `{to}`")));
        }
        let error =
            Diagnostic::new(self.pos, format!("a value of type `{from}` is used where `{to}` is needed"));
        let cast = if wanted.is_narrow() || wanted == Scalar::Float { wanted } else { Scalar::Int };
        let unsigned = match UnaryOp::cast(own, cast) {
            _ if !own.is_narrow() && !wanted.is_narrow() => None,
            UnaryOp::AsInt if cast.bits() > own.bits() => Some("zext"),
            UnaryOp::IntToFloat => Some("utof"),
            UnaryOp::FloatToInt => Some("ftou"),
            _ => None,
        };
        self.errors.push(match (own, wanted, unsigned) {
            (Scalar::Str, Scalar::Int, _) if !to.is_pointer() => error.help("its byte address is `bytes s`"),
            (Scalar::Int, Scalar::Str, _) => error.help("a byte address needs a place of type `int`"),
            (Scalar::Str, ..) | (_, Scalar::Str, _) => error,
            (.., Some(word)) => error.help(format!(
                "convert it with `({cast})`, or with `{word} {}` for unsigned numbers",
                cast.sized_name()
            )),
            (.., None) => error.help(format!("convert it with `({cast})`")),
        });
    }

    /// An operand that has 64 bits, such as an address.
    pub(super) fn word(&mut self, operand: Operand) -> Operand {
        if is_opaque(self.type_of(operand)) {
            self.refuse(operand, Type::INT);
        }
        operand
    }

    /// An operand of any width.
    pub(super) fn integer(&mut self, operand: Operand) -> Operand {
        if self.unit.func.scalar_of(operand).is_integer() { operand } else { self.word(operand) }
    }

    pub(super) fn truth(&mut self, operand: Operand) -> Operand {
        if self.unit.func.scalar_of(operand).is_float() {
            self.coerce(operand, Type::BOOL)
        } else {
            self.integer(operand)
        }
    }

    /// The literal `operand` as a `ty`, if it is one that converts.
    pub(super) fn literal(&mut self, operand: Operand, ty: Type) -> Option<Operand> {
        let converted = fitted(self.unit.func.const_of(operand)?, ty)?;
        Some(self.unit.func.constant(converted))
    }

    pub(super) fn coerce(&mut self, operand: Operand, ty: Type) -> Operand {
        if self.unit.func.scalar_of(operand) == ty.representation() {
            return operand;
        }
        self.literal(operand, ty).unwrap_or_else(|| {
            let temp = self.unit.func.new_temp(ty);
            self.assign(temp, operand);
            temp.into()
        })
    }

    pub(super) fn assign(&mut self, dest: Var, src: Operand) {
        let to = self.type_of(dest);
        let src = self.literal(src, to).unwrap_or(src);
        let inst = match (self.unit.func.scalar_of(src), to.representation()) {
            (from, to) if from == to => Inst::Copy { dest, src },
            (Scalar::Str, _) | (_, Scalar::Str) => return self.refuse(src, to),
            (from, Scalar::Bool) if from.is_float() => {
                Inst::Binary { op: BinaryOp::FNe, dest, lhs: src, rhs: self.unit.func.zero(Type::of(from)) }
            }
            (_, Scalar::Bool) => Inst::Binary { op: BinaryOp::Ne, dest, lhs: src, rhs: Operand::ZERO },
            // A truth value fits any integer.
            (Scalar::Bool, wanted) if wanted.is_integer() => {
                Inst::Unary { op: UnaryOp::cast(Scalar::Bool, wanted), dest, arg: src }
            }
            (from, wanted) if !from.is_word() || wanted.is_narrow() => return self.refuse(src, to),
            (from, to) => Inst::Unary { op: UnaryOp::cast(from, to), dest, arg: src },
        };
        self.emit(inst);
    }
}
