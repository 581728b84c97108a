//! Arithmetic, comparisons and conversions. Cranelift's mean what ours do, once divisors have been checked.

use cfgopt_ir::{BinaryOp, Operand, UnaryOp};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, I8, I32};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, Value};

use super::Translator;
use crate::lower::compared_type;

impl Translator<'_> {
    /// An integer's low bits, or its sign extended.
    pub(super) fn resize(&mut self, value: Value, to: ir::Type) -> Value {
        match to.bits().cmp(&self.type_of(value).bits()) {
            std::cmp::Ordering::Less => self.builder.ins().ireduce(to, value),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.builder.ins().sextend(to, value),
        }
    }

    pub(super) fn unary(&mut self, op: UnaryOp, arg: Operand, to: ir::Type) -> Value {
        use UnaryOp::*;
        if op == Bytes {
            let (base, offset) = self.cells_as_bytes(arg);
            return self.builder.ins().iadd_imm_s(base, i64::from(offset));
        }
        if let Some(wide) = self.origins.extended(op, arg) {
            return self.resize(wide, to);
        }
        let arg = self.value(arg);
        let ins = self.builder.ins();
        match op {
            Neg => ins.ineg(arg),
            FNeg => ins.fneg(arg),
            BitNot => ins.bnot(arg),
            Abs => ins.iabs(arg),
            FAbs => ins.fabs(arg),
            LeadingZeros => ins.clz(arg),
            TrailingZeros => ins.ctz(arg),
            CountOnes => ins.popcnt(arg),
            SwapBytes if to == I8 => arg,
            SwapBytes => ins.bswap(arg),
            Sqrt => ins.sqrt(arg),
            Floor => ins.floor(arg),
            Ceil => ins.ceil(arg),
            Trunc => ins.trunc(arg),
            Nearest => ins.nearest(arg),
            IntToFloat => ins.fcvt_from_sint(to, arg),
            UnsignedToFloat => ins.fcvt_from_uint(to, arg),
            FloatToInt | FloatToUnsigned if to.bits() < 32 => self.saturate(op, arg, to),
            FloatToInt => ins.fcvt_to_sint_sat(to, arg),
            FloatToUnsigned => ins.fcvt_to_uint_sat(to, arg),
            ResizeFloat if to == F32 => ins.fdemote(to, arg),
            ResizeFloat => ins.fpromote(to, arg),
            Bitcast => ins.bitcast(to, MemFlagsData::new(), arg),
            ZeroExtend => ins.uextend(to, arg),
            AsInt | AsChar | Expose => self.resize(arg, to),
            Not | Bytes => unreachable!("{op:?} has been dealt with"),
        }
    }

    /// Machines convert a float to no fewer than 32 bits.
    fn saturate(&mut self, op: UnaryOp, float: Value, to: ir::Type) -> Value {
        let half = 1 << (to.bits() - 1);
        let bounds = if op == UnaryOp::FloatToInt { [-half, half - 1] } else { [0, 2 * half - 1] };
        let [least, greatest] = bounds.map(|bound| self.literal(I32, bound));
        let wide = self.builder.ins().fcvt_to_sint_sat(I32, float);
        let raised = self.builder.ins().smax(wide, least);
        let clamped = self.builder.ins().smin(raised, greatest);
        self.builder.ins().ireduce(to, clamped)
    }

    /// Gives an `i8`.
    pub(super) fn compare(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Value {
        use BinaryOp::*;
        let ty = compared_type(self.func, lhs, rhs);
        let (a, b) = (self.value_as(lhs, ty), self.value_as(rhs, ty));
        let ins = self.builder.ins();
        match op {
            Lt => ins.icmp(IntCC::SignedLessThan, a, b),
            Le => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
            Gt => ins.icmp(IntCC::SignedGreaterThan, a, b),
            Ge => ins.icmp(IntCC::SignedGreaterThanOrEqual, a, b),
            ULt => ins.icmp(IntCC::UnsignedLessThan, a, b),
            ULe => ins.icmp(IntCC::UnsignedLessThanOrEqual, a, b),
            UGt => ins.icmp(IntCC::UnsignedGreaterThan, a, b),
            UGe => ins.icmp(IntCC::UnsignedGreaterThanOrEqual, a, b),
            Eq => ins.icmp(IntCC::Equal, a, b),
            Ne => ins.icmp(IntCC::NotEqual, a, b),
            FLt => ins.fcmp(FloatCC::LessThan, a, b),
            FLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            FGt => ins.fcmp(FloatCC::GreaterThan, a, b),
            FGe => ins.fcmp(FloatCC::GreaterThanOrEqual, a, b),
            FEq => ins.fcmp(FloatCC::Equal, a, b),
            FNe => ins.fcmp(FloatCC::NotEqual, a, b),
            _ => unreachable!("{op:?} is no comparison"),
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Value {
        use BinaryOp::*;
        let (a, b) = (self.value(lhs), self.value(rhs));
        let ins = self.builder.ins();
        match op {
            Add => ins.iadd(a, b),
            Sub => ins.isub(a, b),
            Mul => ins.imul(a, b),
            MulHigh => ins.smulhi(a, b),
            UMulHigh => ins.umulhi(a, b),
            Div => ins.sdiv(a, b),
            Rem => ins.srem(a, b),
            UDiv => ins.udiv(a, b),
            URem => ins.urem(a, b),
            BitAnd => ins.band(a, b),
            BitOr => ins.bor(a, b),
            BitXor => ins.bxor(a, b),
            Shl => ins.ishl(a, b),
            Shr => ins.sshr(a, b),
            UShr => ins.ushr(a, b),
            RotateLeft => ins.rotl(a, b),
            RotateRight => ins.rotr(a, b),
            Min => ins.smin(a, b),
            Max => ins.smax(a, b),
            UMin => ins.umin(a, b),
            UMax => ins.umax(a, b),
            FAdd => ins.fadd(a, b),
            FSub => ins.fsub(a, b),
            FMul => ins.fmul(a, b),
            FDiv => ins.fdiv(a, b),
            FMin => ins.fmin(a, b),
            FMax => ins.fmax(a, b),
            _ => unreachable!("{op:?} has been lowered"),
        }
    }
}
