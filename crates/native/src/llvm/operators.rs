//! Arithmetic, comparisons and conversions, none of which may give poison.

use cfgopt_ir::{BinaryOp, Operand, Type, UnaryOp};

use super::body::{Body, Value};
use super::{literal, type_name};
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

impl Body<'_> {
    /// An integer's low bits, or its sign extended.
    pub(super) fn resize(&mut self, arg: Operand, to: Type) -> String {
        let from = self.func.type_of(arg);
        if bits(from) == bits(to)
            || self.func.word_of(arg).is_some()
            || matches!(self.value(arg), Value::Truth(_))
        {
            return self.number_as(arg, to);
        }
        let (cast, arg) = (if bits(to) < bits(from) { "trunc" } else { "sext" }, self.typed(arg));
        self.convert(format!("{cast} {arg} to {}", type_name(to)))
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: Operand, to: Type) -> Value {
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
        let cast = |name: &str| format!("{name} {arg} to {ty}");
        let mut intrinsic = |name: &str, more: &[&str]| {
            let args: Vec<String> = [arg.as_str()].iter().chain(more).map(|&arg| arg.to_owned()).collect();
            self.intrinsic(ty, &format!("{name}.{}", suffix(from)), &args)
        };
        // Without it, 0 or the least integer would give poison.
        let is_defined = &["i1 false"];
        let text = match op {
            Neg => format!("sub {ty} 0, {}", self.number(operand)),
            FNeg => format!("fneg {arg}"),
            BitNot => format!("xor {arg}, -1"),
            Bytes => format!("shl {arg}, {CELL_SHIFT}"),
            IntToFloat => cast("sitofp"),
            UnsignedToFloat => cast("uitofp"),
            ResizeFloat => cast(if to == Type::F32 { "fptrunc" } else { "fpext" }),
            ZeroExtend => cast("zext"),
            Bitcast => cast("bitcast"),
            FloatToInt => intrinsic(&format!("fptosi.sat.{ty}"), &[]),
            FloatToUnsigned => intrinsic(&format!("fptoui.sat.{ty}"), &[]),
            Abs => intrinsic("abs", is_defined),
            LeadingZeros => intrinsic("ctlz", is_defined),
            TrailingZeros => intrinsic("cttz", is_defined),
            CountOnes => intrinsic("ctpop", &[]),
            SwapBytes => intrinsic("bswap", &[]),
            FAbs => intrinsic("fabs", &[]),
            Sqrt => intrinsic("sqrt", &[]),
            Floor => intrinsic("floor", &[]),
            Ceil => intrinsic("ceil", &[]),
            Trunc => intrinsic("trunc", &[]),
            Nearest => intrinsic("nearbyint", &[]),
            Not | AsInt | AsChar | Expose => unreachable!("{op:?} has been dealt with"),
        };
        Value::Number(self.define(text))
    }

    /// Gives an `i1`.
    pub(super) fn compare(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> String {
        let ty = compared_type(self.func, lhs, rhs);
        let (lhs, rhs) = (self.typed_as(lhs, ty), self.number_as(rhs, ty));
        self.define(format!("{} {lhs}, {rhs}", instruction(op)))
    }

    pub(super) fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Value {
        use BinaryOp::*;
        if op.is_comparison() {
            return Value::Truth(self.compare(op, lhs, rhs));
        }
        if let (Add, Value::Bytes(start), Some(_)) = (op, self.value(lhs), self.func.word_of(rhs)) {
            return Value::Bytes(self.element("i8", start, rhs));
        }
        let ty = self.func.type_of(lhs);
        let (a, b) = (self.number(lhs), if op.shifts() { self.count(rhs, ty) } else { self.number(rhs) });
        let mut intrinsic = |name: &str, args: &[&String]| {
            let args: Vec<String> = args.iter().map(|arg| format!("{} {arg}", type_name(ty))).collect();
            self.intrinsic(type_name(ty), &format!("{name}.{}", suffix(ty)), &args)
        };
        let text = match op {
            RotateLeft => intrinsic("fshl", &[&a, &a, &b]),
            RotateRight => intrinsic("fshr", &[&a, &a, &b]),
            Min => intrinsic("smin", &[&a, &b]),
            Max => intrinsic("smax", &[&a, &b]),
            UMin => intrinsic("umin", &[&a, &b]),
            UMax => intrinsic("umax", &[&a, &b]),
            MulHigh => self.high_half("sext", ty, [a, b]),
            UMulHigh => self.high_half("zext", ty, [a, b]),
            FMin => self.extreme("olt", "or", ty, [a, b]),
            FMax => self.extreme("ogt", "and", ty, [a, b]),
            _ => format!("{} {} {a}, {b}", instruction(op), type_name(ty)),
        };
        Value::Number(self.define(text))
    }

    /// A count of bits as a `ty`, modulo the width of that.
    fn count(&mut self, count: Operand, ty: Type) -> String {
        let mask = i64::from(bits(ty) - 1);
        if let Some(count) = self.func.word_of(count) {
            return literal(count & mask, ty);
        }
        let count = self.resize(count, ty);
        self.convert(format!("and {} {count}, {mask}", type_name(ty)))
    }

    fn high_half(&mut self, extend: &str, ty: Type, factors: [String; 2]) -> String {
        let (name, width, wide) = (type_name(ty), bits(ty), 2 * bits(ty));
        let [a, b] = factors.map(|factor| self.define(format!("{extend} {name} {factor} to i{wide}")));
        let product = self.define(format!("mul i{wide} {a}, {b}"));
        let high = self.define(format!("lshr i{wide} {product}, {width}"));
        format!("trunc i{wide} {high} to {name}")
    }

    /// `llvm.minimum` and `llvm.maximum` mean this, but older releases cannot compile them for x86-64.
    /// Of two equal numbers only the signs of zeros can differ, and `merge` chooses between those.
    fn extreme(&mut self, test: &str, merge: &str, ty: Type, [a, b]: [String; 2]) -> String {
        let (float, int) = (type_name(ty), format!("i{}", bits(ty)));
        let [is_first, is_equal, is_nan] =
            [test, "oeq", "uno"].map(|test| self.define(format!("fcmp {test} {float} {a}, {b}")));
        let [x, y] = [&a, &b].map(|side| self.define(format!("bitcast {float} {side} to {int}")));
        let merged = self.define(format!("{merge} {int} {x}, {y}"));
        let merged = self.define(format!("bitcast {int} {merged} to {float}"));
        let chosen = self.define(format!("select i1 {is_first}, {float} {a}, {float} {b}"));
        let number = self.define(format!("select i1 {is_equal}, {float} {merged}, {float} {chosen}"));
        format!("select i1 {is_nan}, {float} {}, {float} {number}", literal(f64::NAN.to_bits() as i64, ty))
    }
}
