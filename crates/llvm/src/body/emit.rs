//! Adds single statements. Most of these fold what is constant, so that a translation which is written for
//! the general case leaves little in the common one.

use cfgopt_ir::{BinaryOp, Builtin, Call, Const, Inst, Operand, Scalar, Signature, Type, UnaryOp, Var};

use super::opcode::Sign;
use super::{Parts, Reader, Value};
use crate::types::Ty;

impl Reader<'_> {
    #[inline]
    pub(super) fn push(&mut self, inst: Inst) {
        self.func.push(self.block, inst, self.pos);
    }

    #[inline]
    pub(super) fn temp(&mut self, ty: Scalar) -> Var {
        self.func.new_temp(Type::of(ty))
    }

    /// New variables for a value.
    pub(super) fn fresh(&mut self, ty: Ty) -> Value {
        let parts = self.types.leaves(ty).iter().map(|leaf| self.temp(leaf.lane.scalar()).into()).collect();
        Value { ty, parts }
    }

    pub(super) fn zeros(&mut self, ty: Ty) -> Parts {
        self.types.leaves(ty).iter().map(|leaf| self.literal(0, leaf.lane.scalar())).collect()
    }

    /// `word` is as the IR holds it, except that an integer may have more bits.
    #[inline]
    pub(super) fn literal(&mut self, word: i64, ty: Scalar) -> Operand {
        self.func.constant(Const::from_word(word, Type::of(ty)).expect("the type is that of a number"))
    }

    /// The statement as it is, even if its operands are constant.
    #[inline]
    pub(super) fn compute(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Operand {
        let dest = self.func.new_temp(op.result_for(self.func.scalar_of(lhs)));
        self.push(Inst::Binary { op, dest, lhs, rhs });
        dest.into()
    }

    pub(super) fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Operand {
        use BinaryOp::{Add, BitAnd, BitOr, BitXor, Mul, Shl, Shr, Sub, UMulHigh, UShr};
        match (op, self.func.word_of(lhs), self.func.word_of(rhs)) {
            (_, Some(a), Some(b)) if let Ok(word) = op.eval_as(self.func.scalar_of(lhs), a, b) => {
                self.literal(word, op.result_for(self.func.scalar_of(lhs)).representation())
            }
            (Add | Sub | BitOr | BitXor | Shl | Shr | UShr, _, Some(0))
            | (Mul, _, Some(1))
            | (BitAnd, _, Some(-1)) => lhs,
            (Mul | UMulHigh | BitAnd | Shl | Shr | UShr, Some(0), _) => lhs,
            (Add | BitOr | BitXor, Some(0), _) | (Mul | UMulHigh | BitAnd, _, Some(0)) => rhs,
            _ => self.compute(op, lhs, rhs),
        }
    }

    /// With a literal of the same type on the right.
    #[inline]
    pub(super) fn binary_with(&mut self, op: BinaryOp, lhs: Operand, word: i64) -> Operand {
        let rhs = self.literal(word, self.func.scalar_of(lhs));
        self.binary(op, lhs, rhs)
    }

    pub(super) fn unary(&mut self, op: UnaryOp, arg: Operand) -> Operand {
        self.convert(op, arg, op.result_for(self.func.scalar_of(arg)))
    }

    #[inline]
    pub(super) fn convert(&mut self, op: UnaryOp, arg: Operand, to: Scalar) -> Operand {
        if let Some(word) = self.func.word_of(arg).filter(|_| !matches!(to, Scalar::Struct(_))) {
            return self.literal(op.eval_as(self.func.scalar_of(arg), to, word), to);
        }
        let dest = self.temp(to);
        self.push(Inst::Unary { op, dest, arg });
        dest.into()
    }

    /// From one integer type to any other.
    #[inline]
    pub(super) fn resize(&mut self, arg: Operand, to: Scalar, sign: Sign) -> Operand {
        match self.func.scalar_of(arg) {
            from if from == to => arg,
            from if from.bits() < to.bits() && sign == Sign::Unsigned => {
                self.convert(UnaryOp::ZeroExtend, arg, to)
            }
            _ => self.convert(UnaryOp::AsInt, arg, to),
        }
    }

    pub(super) fn select(&mut self, condition: Operand, on_true: Operand, on_false: Operand) -> Operand {
        match self.func.word_of(condition) {
            Some(0) => on_false,
            Some(_) => on_true,
            None if on_true == on_false => on_true,
            None => {
                self.builtin(Builtin::Select, self.func.scalar_of(on_true), &[condition, on_true, on_false])
            }
        }
    }

    pub(super) fn builtin(&mut self, op: Builtin, result: Scalar, args: &[Operand]) -> Operand {
        let (dest, args) = (self.temp(result), self.func.new_operands(args));
        self.push(Inst::Builtin { op, dest: dest.into(), args });
        dest.into()
    }

    /// A builtin without a result.
    pub(super) fn effect(&mut self, op: Builtin, args: &[Operand]) {
        let args = self.func.new_operands(args);
        self.push(Inst::Builtin { op, dest: None.into(), args });
    }

    pub(super) fn slot(&mut self, size: i64, align: i64) -> Operand {
        let args = [self.func.int(size), self.func.int(align)];
        self.builtin(Builtin::Slot, Scalar::Int, &args)
    }

    /// Calls a function of C's library or the compiler's, which the module need not declare.
    pub(super) fn call_library(
        &mut self,
        name: &str,
        args: &[Operand],
        result: Option<Type>,
    ) -> Option<Operand> {
        if self.library_calls.iter().all(|(known, _)| known != name) {
            let params = args.iter().map(|&arg| self.func.type_of(arg)).collect();
            self.library_calls.push((name.to_owned(), Signature::new(params, result)));
        }
        let (text, args) = (self.func.intern(name), self.func.new_operands(args));
        let (callee, dest) =
            (self.func.constant(Const::External(text)), result.map(|ty| self.func.new_temp(ty)));
        self.push(Inst::Call(Call { dest: dest.into(), callee, args }));
        dest.map(Operand::from)
    }

    /// What `translation` gives, or else an opaque statement. It is tried only if all types can be computed.
    #[inline]
    pub(super) fn translate(
        &mut self,
        what: &str,
        ty: Ty,
        inputs: &[&Value],
        translation: impl FnOnce(&mut Self) -> Option<Parts>,
    ) -> Value {
        let obstacle =
            self.types.obstacle(ty).or_else(|| inputs.iter().find_map(|input| self.types.obstacle(input.ty)));
        match obstacle.map_or_else(|| translation(self), |_| None) {
            Some(parts) => Value { ty, parts },
            None => self.untranslated(what, obstacle, ty, inputs),
        }
    }

    #[cold]
    fn untranslated(&mut self, what: &str, obstacle: Option<&str>, ty: Ty, inputs: &[&Value]) -> Value {
        let types = inputs.iter().map(|input| input.ty).chain([ty]);
        let widest = types.filter(|ty| ty.is_integer()).map(Ty::bits).max().filter(|&bits| bits > 64);
        let text = match (obstacle, widest) {
            (Some(obstacle), _) => format!("`{what}` with {obstacle}"),
            (None, Some(bits)) => format!("`{what}` with `i{bits}`"),
            (None, None) => format!("`{what}`"),
        };
        self.opaque(&text, ty, inputs.iter().flat_map(|input| input.parts.iter().copied()))
    }

    /// `text` is the subject of the message that refuses to run it.
    pub(super) fn opaque(
        &mut self,
        text: &str,
        ty: Ty,
        operands: impl IntoIterator<Item = Operand>,
    ) -> Value {
        let text = Const::Str(self.func.intern(text));
        let text = self.func.constant(text);
        let mut args: Vec<Operand> = [text].into_iter().chain(operands).collect();
        let mut parts = Parts::new();
        for leaf in self.types.leaves(ty) {
            parts.push(self.builtin(Builtin::Opaque, leaf.lane.scalar(), &args));
            // Further parts depend on the operands through the first.
            args = vec![text, parts[0]];
        }
        if parts.is_empty() {
            self.effect(Builtin::Opaque, &args);
        }
        Value { ty, parts }
    }
}
