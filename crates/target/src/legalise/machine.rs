//! Spells out the operators of machines that a target lacks, and arithmetic on 8 and 16 bits.

use cfgopt_ir::BinaryOp::{self, *};
use cfgopt_ir::UnaryOp::{self, AsInt, ZeroExtend};
use cfgopt_ir::{Builtin, Cursor, Function, Inst, Operand, Type, Var};

use super::operators::Operators;

impl Operators<'_> {
    /// The result of an operator that keeps the type of its operand, in a new temporary.
    pub(super) fn compute_unary(&self, at: &mut Cursor<'_>, op: UnaryOp, arg: Operand) -> Operand {
        let dest = at.func.new_temp(Type::of(op.result_for(at.func.scalar_of(arg))));
        self.unary(at, op, dest, arg);
        dest.into()
    }

    fn compute_with(&self, at: &mut Cursor<'_>, op: BinaryOp, lhs: Operand, rhs: i64) -> Operand {
        let rhs = at.func.int_as(rhs, at.func.scalar_of(lhs));
        self.compute(at, op, lhs, rhs)
    }

    pub(super) fn extreme(&self, at: &mut Cursor<'_>, op: BinaryOp, dest: Var, lhs: Operand, rhs: Operand) {
        let test = match op {
            Min => Lt,
            Max => Gt,
            UMin => ULt,
            _ => UGt,
        };
        let is_first = self.compute(at, test, lhs, rhs);
        at.builtin(Builtin::Select, Some(dest), &[is_first, lhs, rhs]);
    }

    /// Exchanges neighbouring bytes, then pairs of them, and then halves.
    pub(super) fn swap_bytes(&self, at: &mut Cursor<'_>, dest: Var, mut value: Operand) {
        let steps = [(8, 0x00ff_00ff_00ff_00ff), (16, 0x0000_ffff_0000_ffff), (32, 0xffff_ffff)];
        let bits = i64::from(at.func.scalar_of(value).bits());
        for (distance, mask) in steps.into_iter().filter(|&(distance, _)| distance < bits) {
            let (low, high) =
                (self.compute_with(at, BitAnd, value, mask), self.compute_with(at, UShr, value, distance));
            let (raised, lowered) =
                (self.compute_with(at, Shl, low, distance), self.compute_with(at, BitAnd, high, mask));
            value = self.compute(at, BitOr, raised, lowered);
        }
        at.copy(dest, value);
    }

    pub(super) fn high_half(&self, at: &mut Cursor<'_>, op: BinaryOp, dest: Var, a: Operand, b: Operand) {
        let ty = at.func.scalar_of(a);
        if ty.is_narrow() {
            let [a, b] =
                [a, b].map(|side| at.unary(if op == MulHigh { AsInt } else { ZeroExtend }, Type::INT, side));
            let product = at.compute(Mul, a, b);
            let arg = at.compute_with(UShr, product, ty.bits().into());
            return at.push(Inst::Unary { op: AsInt, dest, arg });
        }
        // Long multiplication, with digits of 32 bits.
        let digits = |at: &mut Cursor<'_>, word| {
            (at.compute_with(UShr, word, 32), at.compute_with(BitAnd, word, 0xffff_ffff))
        };
        let multiply_add = |at: &mut Cursor<'_>, x, y, carry| {
            let product = at.compute(Mul, x, y);
            at.compute(Add, product, carry)
        };
        let ((a_high, a_low), (b_high, b_low)) = (digits(at, a), digits(at, b));
        let lowest = at.compute(Mul, a_low, b_low);
        let carry = at.compute_with(UShr, lowest, 32);
        let first = multiply_add(at, a_high, b_low, carry);
        let (first_high, first_low) = digits(at, first);
        let second = multiply_add(at, a_low, b_high, first_low);
        let (carry, highest) =
            (at.compute_with(UShr, second, 32), multiply_add(at, a_high, b_high, first_high));
        let mut high = at.compute(Add, highest, carry);
        if op == MulHigh {
            // A negative factor was taken to be 2⁶⁴ more than it is.
            for (factor, other) in [(a, b), (b, a)] {
                let sign = at.compute_with(Shr, factor, 63);
                let excess = at.compute(BitAnd, sign, other);
                high = at.compute(Sub, high, excess);
            }
        }
        at.copy(dest, high);
    }

    fn lacks_width(&self, ty: Type) -> bool {
        !self.target.has_short_arithmetic && matches!(ty, Type::I8 | Type::I16)
    }

    pub(super) fn lacks_width_for_binary(&self, op: BinaryOp, ty: Type) -> bool {
        self.lacks_width(ty) && !op.gives_truth() && !matches!(op, BitAnd | BitOr | BitXor)
    }

    pub(super) fn lacks_width_for_unary(
        &self,
        func: &Function,
        op: UnaryOp,
        dest: Var,
        arg: Operand,
    ) -> bool {
        use UnaryOp::*;
        match op {
            LeadingZeros | TrailingZeros | CountOnes | UnsignedToFloat => self.lacks_width(func.type_of(arg)),
            FloatToInt | FloatToUnsigned => self.lacks_width(func[dest].ty),
            _ => false,
        }
    }

    /// Computes with 32 bits, and keeps the low ones.
    pub(super) fn widen_binary(
        &self,
        at: &mut Cursor<'_>,
        op: BinaryOp,
        dest: Var,
        lhs: Operand,
        rhs: Operand,
    ) {
        let bits = i64::from(at.func.scalar_of(lhs).bits());
        let is_unsigned = matches!(op, UDiv | URem | UShr | RotateLeft | RotateRight);
        let [lhs, mut rhs] = [(lhs, is_unsigned), (rhs, is_unsigned && !op.shifts())]
            .map(|(side, is_unsigned)| widened(at, side, if is_unsigned { ZeroExtend } else { AsInt }));
        if op.shifts() {
            rhs = at.compute_with(BitAnd, rhs, bits - 1);
        }
        let arg = match op {
            RotateLeft | RotateRight => {
                // Side by side, each copy has the bits that are shifted out of the other.
                let twice = at.compute_with(Mul, lhs, (1 << bits) + 1);
                let shifted = at.compute(if op == RotateLeft { Shl } else { UShr }, twice, rhs);
                if op == RotateLeft { at.compute_with(UShr, shifted, bits) } else { shifted }
            }
            _ => self.compute(at, op, lhs, rhs),
        };
        at.push(Inst::Unary { op: AsInt, dest, arg });
    }

    pub(super) fn widen_unary(&self, at: &mut Cursor<'_>, op: UnaryOp, dest: Var, arg: Operand) {
        use UnaryOp::*;
        let (bits, result) = (i64::from(at.func.scalar_of(arg).bits()), at.func.scalar_of(dest));
        let arg = if at.func.scalar_of(arg).is_float() { arg } else { widened(at, arg, ZeroExtend) };
        let arg = match op {
            UnsignedToFloat => return at.push(Inst::Unary { op, dest, arg }),
            FloatToInt => {
                let (wide, (least, greatest)) = (at.unary(op, Type::I32, arg), result.range().into_inner());
                let raised = self.compute_with(at, Max, wide, least);
                self.compute_with(at, Min, raised, greatest)
            }
            FloatToUnsigned => {
                let wide = at.unary(op, Type::I32, arg);
                self.compute_with(at, UMin, wide, result.unsigned(-1) as i64)
            }
            LeadingZeros => {
                let count = at.unary(op, Type::I32, arg);
                at.compute_with(Sub, count, 32 - bits)
            }
            TrailingZeros => {
                let bounded = at.compute_with(BitOr, arg, 1 << bits);
                at.unary(op, Type::I32, bounded)
            }
            _ => at.unary(op, Type::I32, arg),
        };
        at.push(Inst::Unary { op: AsInt, dest, arg });
    }
}

/// An integer as an `i32`. A literal stays one, so that a division by it needs no test.
fn widened(at: &mut Cursor<'_>, value: Operand, extension: UnaryOp) -> Operand {
    let (from, to) = (at.func.scalar_of(value), Type::I32.representation());
    match at.func.word_of(value) {
        Some(word) => at.func.int_as(extension.eval_as(from, to, word), to),
        None => at.unary(extension, Type::I32, value),
    }
}
