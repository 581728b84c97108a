//! The intrinsics on integers, at any width.

use cfgopt_ir::{BinaryOp, Operand, UnaryOp};

use super::opcode::Sign;
use super::{Parts, Reader, Value};
use crate::types::Ty;

/// The operator of an intrinsic, a reduction or an atomic update.
pub(super) fn integer_operator(name: &str) -> Option<BinaryOp> {
    Some(match name {
        "add" => BinaryOp::Add,
        "sub" => BinaryOp::Sub,
        "mul" => BinaryOp::Mul,
        "and" => BinaryOp::BitAnd,
        "or" => BinaryOp::BitOr,
        "xor" => BinaryOp::BitXor,
        "smin" | "min" => BinaryOp::Min,
        "smax" | "max" => BinaryOp::Max,
        "umin" => BinaryOp::UMin,
        "umax" => BinaryOp::UMax,
        _ => return None,
    })
}

/// `sadd` is a signed `add`.
fn signed_operator(name: &str) -> Option<(Sign, BinaryOp)> {
    let (sign, operator) = name.split_at_checked(1)?;
    let op = integer_operator(operator)
        .filter(|op| matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul))?;
    Some((if sign == "s" { Sign::Signed } else { Sign::Unsigned }, op))
}

impl Reader<'_> {
    /// An intrinsic whose first argument is an integer, and whose result is one too.
    pub(super) fn integer_intrinsic(&mut self, name: &str, result: Ty, args: &[&Value]) -> Option<Value> {
        let (a, bits) = (args[0], args[0].ty.bits());
        match (name, args) {
            ("ctpop", [_]) | ("ctlz" | "cttz", [_, _]) => Some(self.count_bits(name, a)),
            ("abs", [_, _]) if a.ty.lane().is_some_and(|lane| !lane.is_odd()) => {
                Some(Value::scalar(a.ty, self.unary(UnaryOp::Abs, a.operand())))
            }
            ("abs", [_, _]) => {
                let (is_negative, zero) = (self.is_negative(a), self.integer_constant(0, bits));
                let negated = self.integer_op(BinaryOp::Sub, &zero, a)?;
                Some(self.choose(is_negative, &negated, a))
            }
            ("bswap", [_]) => self.reverse(a, &[]),
            ("bitreverse", [_]) => self.reverse(a, &[4, 2, 1]),
            _ if args.iter().any(|arg| arg.ty != a.ty) => None,
            ("fshl", [_, b, count]) => self.funnel(BinaryOp::RotateLeft, a, b, count),
            ("fshr", [_, b, count]) => self.funnel(BinaryOp::RotateRight, a, b, count),
            ("scmp" | "ucmp", [_, b]) if result.is_integer() => {
                let ops = if name == "scmp" {
                    [BinaryOp::Gt, BinaryOp::Lt]
                } else {
                    [BinaryOp::UGt, BinaryOp::ULt]
                };
                let [is_greater, is_less] = ops.map(|op| self.compare(op, a, b));
                let order = Value::scalar(Ty::WORD, self.binary(BinaryOp::Sub, is_greater, is_less));
                Some(self.integer_cast(&order, result.bits(), Sign::Signed))
            }
            (_, [_, b]) if let Some(operator) = name.strip_suffix(".sat") => self.saturating(operator, a, b),
            (_, [_, b]) => self.integer_op(integer_operator(name)?, a, b),
            _ => None,
        }
    }

    fn count_bits(&mut self, name: &str, value: &Value) -> Value {
        let mut total: Option<Operand> = None;
        let mut parts: Vec<_> = value.parts.iter().copied().zip(self.types.leaves(value.ty)).collect();
        // The part that is looked at first comes last here, and hides the others unless it is 0.
        if name == "cttz" {
            parts.reverse();
        }
        for (part, leaf) in parts {
            let (bits, spare) = (leaf.lane.bits(), leaf.lane.scalar().bits() - leaf.lane.bits());
            let count = match name {
                "ctpop" => self.unary(UnaryOp::CountOnes, part),
                "ctlz" => {
                    let count = self.unary(UnaryOp::LeadingZeros, part);
                    self.binary_with(BinaryOp::Sub, count, spare.into())
                }
                _ => {
                    let bounded =
                        self.binary_with(BinaryOp::BitOr, part, if spare > 0 { 1 << bits } else { 0 });
                    self.unary(UnaryOp::TrailingZeros, bounded)
                }
            };
            if value.parts.len() == 1 {
                return Value::scalar(value.ty, count);
            }
            let count = self.resize(count, cfgopt_ir::Scalar::Int, Sign::Unsigned);
            total = Some(total.map_or(count, |others| {
                let sum = self.binary(BinaryOp::Add, count, others);
                if name == "ctpop" { sum } else { self.select(part, count, sum) }
            }));
        }
        self.integer_cast(
            &Value::scalar(Ty::WORD, total.unwrap_or(Operand::ZERO)),
            value.ty.bits(),
            Sign::Unsigned,
        )
    }

    /// Reverses the bytes, and then exchanges neighbouring groups of each of these many bits.
    fn reverse(&mut self, value: &Value, groups: &[u32]) -> Option<Value> {
        let bits = value.ty.bits();
        let whole = value.ty.lane().map_or(bits.next_multiple_of(64), |lane| lane.scalar().bits());
        let widened = self.integer_cast(value, whole, Sign::Unsigned);
        let reversed = |&part: &Operand| {
            groups.iter().fold(self.unary(UnaryOp::SwapBytes, part), |word, &group| {
                let lower = (u64::MAX / ((1 << group) + 1)) as i64;
                let (low, high) = (
                    self.binary_with(BinaryOp::BitAnd, word, lower),
                    self.binary_with(BinaryOp::BitAnd, word, !lower),
                );
                let raised = self.binary_with(BinaryOp::Shl, low, group.into());
                let lowered = self.binary_with(BinaryOp::UShr, high, group.into());
                self.binary(BinaryOp::BitOr, raised, lowered)
            })
        };
        let reversed = Value { ty: widened.ty, parts: widened.parts.iter().rev().map(reversed).collect() };
        let lowered = self.integer_op_with(BinaryOp::UShr, &reversed, (whole - bits).into())?;
        Some(self.integer_cast(&lowered, bits, Sign::Unsigned))
    }

    /// One half of `high` and `low` shifted as one number. If they are the same, that is the `rotation`.
    fn funnel(&mut self, rotation: BinaryOp, high: &Value, low: &Value, count: &Value) -> Option<Value> {
        use BinaryOp::{BitAnd, BitOr, Shl, Sub, URem, UShr};
        let bits = high.ty.bits();
        if high.parts == low.parts && high.ty.lane().is_some_and(|lane| !lane.is_odd()) {
            return Some(Value::scalar(high.ty, self.binary(rotation, high.operand(), count.operand())));
        }
        let count = match bits.is_power_of_two() {
            true => self.integer_op_with(BitAnd, count, (bits - 1).into())?,
            false => self.integer_op_with(URem, count, bits.into())?,
        };
        let [(main, main_op), (other, other_op)] = if rotation == BinaryOp::RotateLeft {
            [(high, Shl), (low, UShr)]
        } else {
            [(low, UShr), (high, Shl)]
        };
        // The other half moves in two steps, since a count of 0 has to shift all of it out.
        let last = self.integer_constant((bits - 1).into(), bits);
        let (rest, once) = (self.integer_op(Sub, &last, &count)?, self.integer_op_with(other_op, other, 1)?);
        let (main, other) =
            (self.integer_op(main_op, main, &count)?, self.integer_op(other_op, &once, &rest)?);
        self.integer_op(BitOr, &main, &other)
    }

    /// The wrapped result of `sadd`, `umul` or the like, and whether it is not the true one.
    fn overflowing(&mut self, operator: &str, a: &Value, b: &Value) -> Option<(Value, Operand)> {
        use BinaryOp::{Add, Lt, Mul, MulHigh, Ne, Shr, Sub, ULt, UMulHigh};
        let ((sign, op), bits) = (signed_operator(operator)?, a.ty.bits());
        let result = self.integer_op(op, a, b)?;
        let has_overflowed = match (sign, op) {
            (Sign::Unsigned, Add) => self.compare(ULt, &result, a),
            (Sign::Unsigned, Sub) => self.compare(ULt, a, b),
            (Sign::Signed, Add | Sub) => {
                // It has to move in the direction that the sign of `b` says.
                let has_passed =
                    if op == Add { self.compare(Lt, &result, a) } else { self.compare(Lt, a, &result) };
                let is_negative = self.is_negative(b);
                self.binary(Ne, has_passed, is_negative)
            }
            _ if bits == 64 => {
                let high = self.binary(
                    if sign == Sign::Signed { MulHigh } else { UMulHigh },
                    a.operand(),
                    b.operand(),
                );
                let fill = if sign == Sign::Signed {
                    self.binary_with(Shr, result.operand(), 63)
                } else {
                    Operand::ZERO
                };
                self.binary(Ne, high, fill)
            }
            _ => {
                let [a, b, result] = [a, b, &result]
                    .map(|value| self.integer_cast(value, (2 * bits).next_multiple_of(64), sign));
                let product = self.integer_op(Mul, &a, &b)?;
                self.compare(Ne, &product, &result)
            }
        };
        Some((result, has_overflowed))
    }

    pub(super) fn with_overflow(
        &mut self,
        operator: &str,
        result: Ty,
        a: &Value,
        b: &Value,
    ) -> Option<Parts> {
        let [first, second] = [0, 1].map(|index| self.types.member(result, index).map(|field| field.ty));
        let is_well_typed =
            a.ty.is_integer() && b.ty == a.ty && first == Some(a.ty) && second == Some(Ty::BOOL);
        (is_well_typed && self.types.member(result, 2).is_none()).then_some(())?;
        let (Value { mut parts, .. }, has_overflowed) = self.overflowing(operator, a, b)?;
        parts.push(has_overflowed);
        Some(parts)
    }

    fn saturating(&mut self, operator: &str, a: &Value, b: &Value) -> Option<Value> {
        let ((sign, op), bits) = (signed_operator(operator)?, a.ty.bits());
        let (result, has_overflowed) = (op != BinaryOp::Mul).then(|| self.overflowing(operator, a, b))??;
        let ones = self.integer_constant(-1, bits);
        let bound = match (sign, op) {
            (Sign::Unsigned, BinaryOp::Add) => ones,
            (Sign::Unsigned, _) => self.integer_constant(0, bits),
            (Sign::Signed, _) => {
                let greatest = self.integer_op_with(BinaryOp::UShr, &ones, 1)?;
                let fill = self.integer_op_with(BinaryOp::Shr, a, (bits - 1).into())?;
                self.integer_op(BinaryOp::BitXor, &greatest, &fill)?
            }
        };
        Some(self.choose(has_overflowed, &bound, &result))
    }
}
