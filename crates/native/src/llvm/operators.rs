//! Arithmetic, comparisons and conversions, none of which may give poison.

use cfgopt_ir::{BinaryOp, Operand, Type, UnaryOp};

use super::body::{Body, Value};
use super::spell::Number;
use super::terms::{Operation, Term, Typed, type_name};
use crate::CELL_SHIFT;
use crate::lower::compared_type;

fn instruction(op: BinaryOp) -> &'static str {
    use BinaryOp::*;
    match op {
        Add => "add",
        Sub => "sub",
        Mul => "mul",
        Div => "sdiv",
        Rem => "srem",
        UDiv => "udiv",
        URem => "urem",
        BitAnd => "and",
        BitOr => "or",
        BitXor => "xor",
        Shl => "shl",
        Shr => "ashr",
        UShr => "lshr",
        Lt => "icmp slt",
        Le => "icmp sle",
        Gt => "icmp sgt",
        Ge => "icmp sge",
        ULt => "icmp ult",
        ULe => "icmp ule",
        UGt => "icmp ugt",
        UGe => "icmp uge",
        Eq => "icmp eq",
        Ne => "icmp ne",
        FAdd => "fadd",
        FSub => "fsub",
        FMul => "fmul",
        FDiv => "fdiv",
        FLt => "fcmp olt",
        FLe => "fcmp ole",
        FGt => "fcmp ogt",
        FGe => "fcmp oge",
        FEq => "fcmp oeq",
        FNe => "fcmp une",
        _ => unreachable!("{op:?} is no instruction"),
    }
}

/// A type as it is in the name of an intrinsic.
fn suffix(ty: Type) -> &'static str {
    ty.representation().sized_name()
}

fn bits(ty: Type) -> u32 {
    ty.representation().bits()
}

impl<'a> Body<'a> {
    /// An integer's low bits, or its sign extended.
    pub(super) fn resize(&mut self, arg: Operand, to: Type) -> Term<'a> {
        let from = self.func.type_of(arg);
        if bits(from) == bits(to)
            || self.func.word_of(arg).is_some()
            || matches!(self.value(arg), Value::Truth(_))
        {
            return self.number_as(arg, to);
        }
        let (cast, arg) = (if bits(to) < bits(from) { "trunc" } else { "sext" }, self.typed(arg));
        self.convert(Operation::Cast(cast, arg, type_name(to)))
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: Operand, to: Type) -> Value<'a> {
        use UnaryOp::*;
        let (from, ty) = (self.func.type_of(operand), type_name(to));
        match (op, self.value(operand)) {
            (Bytes, Value::Cell(pointer)) => return Value::Bytes(pointer),
            (AsInt | AsChar, value) if bits(from) == bits(to) => return value,
            (AsInt | ZeroExtend, truth @ Value::Truth(_)) => return truth,
            (AsInt | Expose, _) => return Value::Number(self.resize(operand, to)),
            (SwapBytes, value) if to == Type::I8 => return value,
            _ => {}
        }
        let arg = self.typed(operand);
        let cast = |body: &mut Self, name| body.define(Operation::Cast(name, arg, ty));
        let intrinsic = |body: &mut Self, name: &str, args: &[Typed<'a>]| {
            let call = body.intrinsic(ty, (name, ".", suffix(from)), args);
            body.define(call)
        };
        // Without it, 0 or the least integer would give poison.
        let is_defined = Typed::flag(false);
        Value::Number(match op {
            Neg => self.define(Operation::Binary("sub", Term::Integer(0).typed(ty), arg.term)),
            FNeg => self.define(("fneg ", arg)),
            BitNot => self.define(Operation::Binary("xor", arg, Term::Integer(-1))),
            Bytes => self.define(Operation::Binary("shl", arg, Term::Integer(CELL_SHIFT))),
            IntToFloat => cast(self, "sitofp"),
            UnsignedToFloat => cast(self, "uitofp"),
            ResizeFloat => cast(self, if to == Type::F32 { "fptrunc" } else { "fpext" }),
            ZeroExtend => cast(self, "zext"),
            Bitcast => cast(self, "bitcast"),
            FloatToInt => intrinsic(self, &format!("fptosi.sat.{ty}"), &[arg]),
            FloatToUnsigned => intrinsic(self, &format!("fptoui.sat.{ty}"), &[arg]),
            Abs => intrinsic(self, "abs", &[arg, is_defined]),
            LeadingZeros => intrinsic(self, "ctlz", &[arg, is_defined]),
            TrailingZeros => intrinsic(self, "cttz", &[arg, is_defined]),
            CountOnes => intrinsic(self, "ctpop", &[arg]),
            SwapBytes => intrinsic(self, "bswap", &[arg]),
            FAbs => intrinsic(self, "fabs", &[arg]),
            Sqrt => intrinsic(self, "sqrt", &[arg]),
            Floor => intrinsic(self, "floor", &[arg]),
            Ceil => intrinsic(self, "ceil", &[arg]),
            Trunc => intrinsic(self, "trunc", &[arg]),
            Nearest => intrinsic(self, "nearbyint", &[arg]),
            Not | AsInt | AsChar | Expose => unreachable!("{op:?} has been dealt with"),
        })
    }

    /// Gives an `i1`.
    pub(super) fn compare(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Term<'a> {
        let ty = compared_type(self.func, lhs, rhs);
        let (lhs, rhs) = (self.typed_as(lhs, ty), self.number_as(rhs, ty));
        self.define(Operation::Binary(instruction(op), lhs, rhs))
    }

    pub(super) fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Value<'a> {
        use BinaryOp::*;
        if op.is_comparison() {
            return Value::Truth(self.compare(op, lhs, rhs));
        }
        if let (Add, Value::Bytes(start), Some(_)) = (op, self.value(lhs), self.func.word_of(rhs)) {
            return Value::Bytes(self.element("i8", start, rhs));
        }
        let ty = self.func.type_of(lhs);
        let a = self.typed(lhs);
        let b = if op.shifts() { self.count(rhs, ty) } else { self.number(rhs) }.typed(a.ty);
        let mut intrinsic = |name: &str, args: &[Typed<'a>]| {
            let call = self.intrinsic(a.ty, (name, ".", suffix(ty)), args);
            self.define(call)
        };
        Value::Number(match op {
            RotateLeft => intrinsic("fshl", &[a, a, b]),
            RotateRight => intrinsic("fshr", &[a, a, b]),
            Min => intrinsic("smin", &[a, b]),
            Max => intrinsic("smax", &[a, b]),
            UMin => intrinsic("umin", &[a, b]),
            UMax => intrinsic("umax", &[a, b]),
            MulHigh => self.high_half("sext", ty, [a, b]),
            UMulHigh => self.high_half("zext", ty, [a, b]),
            FMin => self.extreme("fcmp olt", "or", ty, [a, b]),
            FMax => self.extreme("fcmp ogt", "and", ty, [a, b]),
            _ => self.define(Operation::Binary(instruction(op), a, b.term)),
        })
    }

    /// A count of bits as a `ty`, modulo the width of that.
    fn count(&mut self, count: Operand, ty: Type) -> Term<'a> {
        let mask = i64::from(bits(ty) - 1);
        if let Some(count) = self.func.word_of(count) {
            return Term::literal(count & mask, ty);
        }
        let count = self.resize(count, ty).typed(type_name(ty));
        self.convert(Operation::Binary("and", count, Term::Integer(mask)))
    }

    fn high_half(&mut self, extend: &str, ty: Type, factors: [Typed<'a>; 2]) -> Term<'a> {
        let wide = &("i", Number(2 * bits(ty)));
        let [a, b] = factors.map(|factor| self.define((extend, " ", factor, " to ", wide)));
        let product = self.define(("mul ", wide, " ", a, ", ", b));
        let high = self.define(("lshr ", wide, " ", product, ", ", Number(bits(ty))));
        self.define(("trunc ", wide, " ", high, " to ", type_name(ty)))
    }

    /// `llvm.minimum` and `llvm.maximum` mean this, but older releases cannot compile them for x86-64.
    /// Of two equal numbers only the signs of zeros can differ, and `merge` chooses between those.
    fn extreme(
        &mut self,
        test: &'static str,
        merge: &'static str,
        ty: Type,
        [a, b]: [Typed<'a>; 2],
    ) -> Term<'a> {
        let (float, int) = (a.ty, if ty == Type::F32 { "i32" } else { "i64" });
        let [is_first, is_equal, is_nan] =
            [test, "fcmp oeq", "fcmp uno"].map(|test| self.define(Operation::Binary(test, a, b.term)));
        let [x, y] = [a, b].map(|side| self.define(Operation::Cast("bitcast", side, int)));
        let merged = self.define(Operation::Binary(merge, x.typed(int), y));
        let merged = self.define(Operation::Cast("bitcast", merged.typed(int), float));
        let chosen = self.select(is_first, a, b);
        let number = self.select(is_equal, merged.typed(float), chosen.typed(float));
        self.select(is_nan, Term::Float(f64::NAN.to_bits() as i64).typed(float), number.typed(float))
    }
}
