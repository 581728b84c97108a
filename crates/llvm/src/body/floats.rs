//! Comparisons of floats, and the intrinsics on them.

use cfgopt_ir::{Addressing, BinaryOp, Operand, Scalar, Type, UnaryOp};

use super::casts::machine_mode;
use super::opcode::Sign;
use super::{Parts, Reader, Value};
use crate::types::{Lane, Ty};

/// A predicate of `fcmp`. Each that holds for NaN is the opposite of one that does not.
#[derive(Clone, Copy)]
pub(super) struct FloatTest {
    relation: Relation,
    is_negated: bool,
}

#[derive(Clone, Copy)]
enum Relation {
    Operator(BinaryOp),
    LessOrGreater,
    Ordered,
    Never,
}

impl FloatTest {
    pub(super) fn named(word: &str) -> Option<Self> {
        use BinaryOp::{FEq, FGe, FGt, FLe, FLt, FNe};
        let relation = match word {
            "oeq" => Relation::Operator(FEq),
            "une" => Relation::Operator(FNe),
            "olt" | "uge" => Relation::Operator(FLt),
            "ole" | "ugt" => Relation::Operator(FLe),
            "ogt" | "ule" => Relation::Operator(FGt),
            "oge" | "ult" => Relation::Operator(FGe),
            "one" | "ueq" => Relation::LessOrGreater,
            "ord" | "uno" => Relation::Ordered,
            "false" | "true" => Relation::Never,
            _ => return None,
        };
        Some(Self { relation, is_negated: word.starts_with(['u', 't']) && word != "une" })
    }
}

impl Reader<'_> {
    pub(super) fn test_floats(&mut self, test: FloatTest, a: Operand, b: Operand) -> Operand {
        let holds = match test.relation {
            Relation::Operator(op) => self.compute(op, a, b),
            Relation::LessOrGreater => {
                let [is_less, is_greater] = [BinaryOp::FLt, BinaryOp::FGt].map(|op| self.binary(op, a, b));
                self.binary(BinaryOp::BitOr, is_less, is_greater)
            }
            Relation::Ordered => {
                let [first, second] = [a, b].map(|each| self.binary(BinaryOp::FEq, each, each));
                self.binary(BinaryOp::BitAnd, first, second)
            }
            Relation::Never => Operand::ZERO,
        };
        if test.is_negated { self.unary(UnaryOp::Not, holds) } else { holds }
    }

    /// Calls the function of C's library for the type of the first argument.
    pub(super) fn call_math(&mut self, name: &str, result: Ty, args: &[&Value]) -> Option<Value> {
        let name = if args[0].ty == Ty::F32 { format!("{name}f") } else { name.to_owned() };
        let operands: Parts = args.iter().map(|arg| arg.operand()).collect();
        Some(Value::scalar(
            result,
            self.call_library(&name, &operands, Some(Type::of(result.lane()?.scalar())))?,
        ))
    }

    /// An intrinsic whose first argument is a `float` or a `double`, and whose result is a scalar.
    pub(super) fn float_intrinsic(&mut self, name: &str, result: Ty, args: &[&Value]) -> Option<Value> {
        let (ty, a) = (args[0].ty, args[0].operand());
        let are_alike = result == ty && args.iter().all(|arg| arg.ty == ty);
        let operand = match (name, args) {
            ("is.fpclass", [_, classes]) => {
                let classes = self.func.word_of(*classes.parts.first()?)?;
                return Some(Value::scalar(Ty::BOOL, self.is_in_classes(a, classes)));
            }
            ("fptosi.sat" | "fptoui.sat", [value]) if result.is_integer() && !result.lane()?.is_odd() => {
                let sign = if name == "fptosi.sat" { Sign::Signed } else { Sign::Unsigned };
                return self.float_to_integer(value, result.bits(), sign);
            }
            ("lround" | "llround" | "lrint" | "llrint", [_]) if result.is_integer() => {
                let long = self.call_math(name, Ty::WORD, args)?;
                return Some(self.integer_cast(&long, result.bits(), Sign::Signed));
            }
            ("ldexp", [_, power]) if power.ty == Ty::Int(32) => return self.call_math(name, ty, args),
            ("powi", [_, power]) if power.ty == Ty::Int(32) => {
                let name = format!("__powi{}2", machine_mode(ty));
                self.call_library(&name, &[a, power.operand()], Some(self.func.type_of(a)))?
            }
            _ if !are_alike => return None,
            (_, [_]) if let Some(op) = float_operator(name) => self.unary(op, a),
            (_, _) if math_arity(name) == Some(args.len()) => return self.call_math(name, ty, args),
            ("canonicalize", [_]) => self.binary_with(BinaryOp::FMul, a, 1_f64.to_bits() as i64),
            ("arithmetic.fence", [_]) => a,
            ("fmuladd", [_, b, c]) => {
                let product = self.binary(BinaryOp::FMul, a, b.operand());
                self.binary(BinaryOp::FAdd, product, c.operand())
            }
            (_, [_, b]) => self.float_pair(name, a, b.operand())?,
            _ => return None,
        };
        Some(Value::scalar(ty, operand))
    }

    /// An intrinsic, or the operator of a reduction, on two floats of one type.
    pub(super) fn float_pair(&mut self, name: &str, a: Operand, b: Operand) -> Option<Operand> {
        Some(match name {
            "fadd" => self.binary(BinaryOp::FAdd, a, b),
            "fsub" => self.binary(BinaryOp::FSub, a, b),
            "fmul" => self.binary(BinaryOp::FMul, a, b),
            "minimum" | "fminimum" => self.binary(BinaryOp::FMin, a, b),
            "maximum" | "fmaximum" => self.binary(BinaryOp::FMax, a, b),
            "minnum" | "fmin" | "minimumnum" => self.ignoring_nan(BinaryOp::FMin, a, b),
            "maxnum" | "fmax" | "maximumnum" => self.ignoring_nan(BinaryOp::FMax, a, b),
            "copysign" => {
                let (magnitude, signed) = (self.unary(UnaryOp::FAbs, a), self.float_as_bits(b));
                let (is_negative, negated) =
                    (self.binary_with(BinaryOp::Lt, signed, 0), self.unary(UnaryOp::FNeg, magnitude));
                self.select(is_negative, negated, magnitude)
            }
            _ => return None,
        })
    }

    /// The result of `op`, or the other operand if one is NaN.
    fn ignoring_nan(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        let [a, b] = [(a, b), (b, a)].map(|(own, other)| {
            let is_number = self.binary(BinaryOp::FEq, own, own);
            self.select(is_number, own, other)
        });
        self.binary(op, a, b)
    }

    /// Each class is a range of the float's bits, and `classes` has a bit for each.
    fn is_in_classes(&mut self, float: Operand, classes: i64) -> Operand {
        let bits = self.float_as_bits(float);
        let ty = self.func.scalar_of(bits);
        let fraction = if ty == Scalar::I32 { 23 } else { 52 };
        let (greatest, normal) = (*ty.range().end(), 1_i64 << fraction);
        let (infinity, sign) = (greatest - (normal - 1), *ty.range().start());
        let quiet = infinity + normal / 2;
        // The class of the positive and of the negative floats from each magnitude on.
        let starts =
            [(0, 6, 5), (1, 7, 4), (normal, 8, 3), (infinity, 9, 2), (infinity + 1, 0, 0), (quiet, 1, 1)];
        let mut ranges: Vec<(i64, i64)> = Vec::new();
        for is_negative in [true, false] {
            for (index, &(start, positive, negative)) in starts.iter().enumerate() {
                let end = starts.get(index + 1).map_or(greatest, |next| next.0 - 1);
                let (class, offset) = if is_negative { (negative, sign) } else { (positive, 0) };
                match ranges.last_mut() {
                    _ if classes >> class & 1 == 0 => {}
                    Some((_, last)) if *last + 1 == start + offset => *last = end + offset,
                    _ => ranges.push((start + offset, end + offset)),
                }
            }
        }
        ranges.into_iter().fold(Operand::ZERO, |found, (first, last)| {
            let distance = self.binary_with(BinaryOp::Sub, bits, first);
            let is_within = self.binary_with(BinaryOp::ULe, distance, last.wrapping_sub(first));
            self.binary(BinaryOp::BitOr, found, is_within)
        })
    }

    /// An intrinsic that makes two results of a float.
    pub(super) fn split_float(&mut self, name: &str, result: Ty, value: &Value) -> Option<Parts> {
        let (own, leaves) = (value.ty.lane()?, self.types.leaves(result));
        let second = if name == "frexp" { Lane::Int(32) } else { own };
        leaves.iter().map(|leaf| leaf.lane).eq([own, second]).then_some(())?;
        if name == "sincos" {
            return ["sin", "cos"]
                .iter()
                .map(|name| Some(self.call_math(name, value.ty, &[value])?.operand()))
                .collect();
        }
        let place = Value::scalar(Ty::Ptr, self.slot(8, 8));
        let first = self.call_math(name, value.ty, &[value, &place])?.operand();
        Some(Parts::from_slice(&[first, self.load_lane(second, place.operand(), 0, Addressing::Bytes)]))
    }
}

fn float_operator(name: &str) -> Option<UnaryOp> {
    Some(match name {
        "fabs" => UnaryOp::FAbs,
        "sqrt" => UnaryOp::Sqrt,
        "floor" => UnaryOp::Floor,
        "ceil" => UnaryOp::Ceil,
        "trunc" => UnaryOp::Trunc,
        "roundeven" => UnaryOp::Nearest,
        _ => return None,
    })
}

/// For an intrinsic that is the function of C's library with its name.
fn math_arity(name: &str) -> Option<usize> {
    match name {
        "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" => Some(1),
        "exp" | "exp2" | "exp10" | "log" | "log2" | "log10" | "round" | "rint" | "nearbyint" => Some(1),
        "pow" | "atan2" => Some(2),
        "fma" => Some(3),
        _ => None,
    }
}
