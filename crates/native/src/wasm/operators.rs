//! Arithmetic, comparisons and conversions. The legaliser has left those that are an instruction or two.

use cfgopt_ir::{BinaryOp, Condition, Inst, Operand, Type, UnaryOp};
use wasm_encoder::Instruction::{self, *};
use wasm_encoder::ValType;

use super::body::Body;
use super::value_type;
use crate::CELL_SHIFT;
use crate::lower::compared_type;

/// The first for a type of 32 bits or fewer, and else the second.
fn by_width<T>(ty: Type, [narrow, wide]: [T; 2]) -> T {
    if ty.representation().is_narrow() { narrow } else { wide }
}

fn instruction(op: BinaryOp, ty: Type) -> Instruction<'static> {
    use BinaryOp::*;
    let both = match op {
        Add => [I32Add, I64Add],
        Sub => [I32Sub, I64Sub],
        Mul => [I32Mul, I64Mul],
        Div => [I32DivS, I64DivS],
        Rem => [I32RemS, I64RemS],
        UDiv => [I32DivU, I64DivU],
        URem => [I32RemU, I64RemU],
        BitAnd => [I32And, I64And],
        BitOr => [I32Or, I64Or],
        BitXor => [I32Xor, I64Xor],
        Shl => [I32Shl, I64Shl],
        Shr => [I32ShrS, I64ShrS],
        UShr => [I32ShrU, I64ShrU],
        RotateLeft => [I32Rotl, I64Rotl],
        RotateRight => [I32Rotr, I64Rotr],
        Lt => [I32LtS, I64LtS],
        Le => [I32LeS, I64LeS],
        Gt => [I32GtS, I64GtS],
        Ge => [I32GeS, I64GeS],
        ULt => [I32LtU, I64LtU],
        ULe => [I32LeU, I64LeU],
        UGt => [I32GtU, I64GtU],
        UGe => [I32GeU, I64GeU],
        Eq => [I32Eq, I64Eq],
        Ne => [I32Ne, I64Ne],
        FAdd => [F32Add, F64Add],
        FSub => [F32Sub, F64Sub],
        FMul => [F32Mul, F64Mul],
        FDiv => [F32Div, F64Div],
        FMin => [F32Min, F64Min],
        FMax => [F32Max, F64Max],
        FLt => [F32Lt, F64Lt],
        FLe => [F32Le, F64Le],
        FGt => [F32Gt, F64Gt],
        FGe => [F32Ge, F64Ge],
        FEq => [F32Eq, F64Eq],
        FNe => [F32Ne, F64Ne],
        _ => unreachable!("{op:?} has been spelt out"),
    };
    by_width(ty, both)
}

fn unary_instruction(op: UnaryOp, from: Type, to: Type) -> Instruction<'static> {
    use UnaryOp::*;
    let both = match op {
        LeadingZeros => [I32Clz, I64Clz],
        TrailingZeros => [I32Ctz, I64Ctz],
        CountOnes => [I32Popcnt, I64Popcnt],
        FNeg => [F32Neg, F64Neg],
        FAbs => [F32Abs, F64Abs],
        Sqrt => [F32Sqrt, F64Sqrt],
        Floor => [F32Floor, F64Floor],
        Ceil => [F32Ceil, F64Ceil],
        Trunc => [F32Trunc, F64Trunc],
        Nearest => [F32Nearest, F64Nearest],
        ResizeFloat => [F64PromoteF32, F32DemoteF64],
        Bitcast if to.representation().is_float() => [F32ReinterpretI32, F64ReinterpretI64],
        Bitcast => [I32ReinterpretF32, I64ReinterpretF64],
        IntToFloat => by_width(to, [[F32ConvertI32S, F32ConvertI64S], [F64ConvertI32S, F64ConvertI64S]]),
        UnsignedToFloat => by_width(to, [[F32ConvertI32U, F32ConvertI64U], [F64ConvertI32U, F64ConvertI64U]]),
        FloatToInt => by_width(to, [[I32TruncSatF32S, I32TruncSatF64S], [I64TruncSatF32S, I64TruncSatF64S]]),
        FloatToUnsigned => {
            by_width(to, [[I32TruncSatF32U, I32TruncSatF64U], [I64TruncSatF32U, I64TruncSatF64U]])
        }
        _ => unreachable!("{op:?} has been spelt out"),
    };
    by_width(from, both)
}

impl Body<'_> {
    /// Makes a `ty` of the low bits of the `i32` on the stack.
    pub(super) fn extend_sign(&mut self, ty: Type) {
        match ty {
            Type::I8 => self.push(I32Extend8S),
            Type::I16 => self.push(I32Extend16S),
            _ => {}
        }
    }

    /// An integer's low bits, or its sign extended.
    pub(super) fn resized(&mut self, arg: Operand, to: Type) {
        let from = self.func.type_of(arg);
        self.value_as(arg, to);
        if arg.is_const() {
            return;
        }
        match (value_type(from), value_type(to)) {
            (ValType::I64, ValType::I32) => self.push(I32WrapI64),
            (ValType::I32, ValType::I64) => self.push(I64ExtendI32S),
            _ => {}
        }
        if to.representation().bits() < from.representation().bits() {
            self.extend_sign(to);
        }
    }

    pub(super) fn unary(&mut self, op: UnaryOp, arg: Operand, to: Type) {
        let from = self.func.type_of(arg);
        if let UnaryOp::AsInt | UnaryOp::AsChar | UnaryOp::Expose = op {
            return self.resized(arg, to);
        }
        self.value(arg);
        match op {
            UnaryOp::Bytes => self.extend([I64Const(CELL_SHIFT), I64Shl]),
            UnaryOp::ZeroExtend => {
                match (from, self.code.last_mut()) {
                    (Type::I8, Some(last @ &mut I32Load8S(access))) => *last = I32Load8U(access),
                    (Type::I16, Some(last @ &mut I32Load16S(access))) => *last = I32Load16U(access),
                    (Type::I32, _) => {}
                    _ => self.extend([I32Const(from.representation().unsigned(-1) as i32), I32And]),
                }
                if value_type(to) == ValType::I64 {
                    self.push(I64ExtendI32U);
                }
            }
            _ => self.push(unary_instruction(op, from, to)),
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) {
        if op.is_comparison() {
            self.compare(op, lhs, rhs);
            return self.push(I64ExtendI32U);
        }
        let ty = self.func.type_of(lhs);
        self.value(lhs);
        if op.shifts() {
            self.resized(rhs, ty)
        } else {
            self.value_as(rhs, ty)
        }
        self.push(instruction(op, ty));
    }

    /// Gives 0 or 1, as an `i32`.
    fn compare(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) {
        let ty = compared_type(self.func, lhs, rhs);
        self.value_as(lhs, ty);
        if (op, self.func.word_of(rhs)) == (BinaryOp::Eq, Some(0)) {
            return self.push(by_width(ty, [I32Eqz, I64Eqz]));
        }
        self.value_as(rhs, ty);
        self.push(instruction(op, ty));
    }

    /// Gives an `i32` that is 0 unless the condition holds, or unless it does not.
    pub(super) fn test(&mut self, condition: Condition, is_negated: bool) {
        let (op, lhs, rhs) = condition.comparison();
        if matches!(op, BinaryOp::Eq | BinaryOp::Ne) && self.func.word_of(rhs) == Some(0) {
            return self.test_value(lhs, is_negated != (op == BinaryOp::Eq));
        }
        let opposite = op.negated().filter(|_| is_negated);
        self.compare(opposite.unwrap_or(op), lhs, rhs);
        if is_negated && opposite.is_none() {
            self.push(I32Eqz);
        }
    }

    fn test_value(&mut self, value: Operand, is_negated: bool) {
        match self.tree(value) {
            Some(Inst::Binary { op, lhs, rhs, .. }) if op.is_comparison() => {
                self.test(Condition::Compare(op, lhs, rhs), is_negated);
            }
            _ if self.func.scalar_of(value).is_narrow() || self.is_truth(value) => {
                self.low_half(value);
                if is_negated {
                    self.push(I32Eqz);
                }
            }
            _ => self.compare(if is_negated { BinaryOp::Eq } else { BinaryOp::Ne }, value, Operand::ZERO),
        }
    }

    /// Whether its tree only combines the results of comparisons.
    fn is_truth(&self, value: Operand) -> bool {
        match self.tree(value) {
            Some(Inst::Binary {
                op: BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor,
                lhs,
                rhs,
                ..
            }) => self.is_truth(lhs) && self.is_truth(rhs),
            Some(Inst::Binary { op, .. }) => op.is_comparison(),
            _ => false,
        }
    }

    /// As an `i32`. Operations on bits need no more of their operands.
    fn low_half(&mut self, value: Operand) {
        match self.tree(value) {
            Some(Inst::Binary {
                op: op @ (BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor),
                lhs,
                rhs,
                ..
            }) => {
                self.low_half(lhs);
                self.low_half(rhs);
                self.push(instruction(op, Type::I32));
            }
            _ => self.resized(value, Type::I32),
        }
    }

    pub(super) fn select(&mut self, [condition, yes, no]: [Operand; 3], ty: Type) {
        self.value_as(yes, ty);
        self.value_as(no, ty);
        self.test_value(condition, false);
        self.push(Select);
    }
}
