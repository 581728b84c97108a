//! Arithmetic on integers of any width. One that does not fill its variable has zeros in the spare bits.

use cfgopt_ir::{BinaryOp, Operand, Scalar, UnaryOp};

use super::opcode::Sign;
use super::{Parts, Reader, Value};
use crate::types::{Lane, Ty};

/// Whether the operator looks at the sign of its left operand.
fn is_signed(op: BinaryOp) -> bool {
    use BinaryOp::{Div, Ge, Gt, Le, Lt, Max, Min, Rem, Shr};
    matches!(op, Div | Rem | Shr | Min | Max | Lt | Le | Gt | Ge)
}

impl Reader<'_> {
    /// The low `bits` of an integer of any type, as that lane holds them.
    #[inline]
    pub(super) fn truncate(&mut self, value: Operand, bits: u32) -> Operand {
        let lane = Lane::Int(bits);
        let resized = self.resize(value, lane.scalar(), Sign::Signed);
        if lane.is_odd() {
            self.binary_with(BinaryOp::BitAnd, resized, (u64::MAX >> (64 - bits)) as i64)
        } else {
            resized
        }
    }

    /// An integer of `bits`, extended to all of the type `to`, or cut down to it.
    #[inline]
    pub(super) fn extend(&mut self, value: Operand, bits: u32, to: Scalar, sign: Sign) -> Operand {
        let spare = i64::from(Lane::Int(bits).scalar().bits() - bits);
        let filled = match sign {
            Sign::Signed if bits == 1 => self.unary(UnaryOp::Neg, value),
            Sign::Signed if spare > 0 => {
                let raised = self.binary_with(BinaryOp::Shl, value, spare);
                self.binary_with(BinaryOp::Shr, raised, spare)
            }
            _ => value,
        };
        self.resize(filled, to, sign)
    }

    /// An integer of at most 64 bits, with its sign in the spare bits of its variable.
    fn signed(&mut self, value: &Value) -> Operand {
        let bits = value.ty.bits();
        self.extend(value.operand(), bits, Lane::Int(bits).scalar(), Sign::Signed)
    }

    /// An integer or pointer of any width, as an `int`.
    #[inline]
    pub(super) fn as_word(&mut self, value: &Value, sign: Sign) -> Operand {
        self.extend(value.operand(), value.ty.bits().min(64), Scalar::Int, sign)
    }

    pub(super) fn integer_constant(&mut self, number: i64, bits: u32) -> Value {
        let words: Parts = (0..bits.div_ceil(64))
            .map(|index| self.func.int(if index == 0 { number } else { number >> 63 }))
            .collect();
        self.integer_from_words(&words, bits)
    }

    /// Truncates or extends an integer or a pointer.
    #[inline]
    pub(super) fn integer_cast(&mut self, value: &Value, to: u32, sign: Sign) -> Value {
        let from = value.ty.bits();
        let operand = match sign {
            _ if from == to => return Value { ty: Ty::Int(to), parts: value.parts.clone() },
            _ if to > 64 => {
                let words = self.words(value, to.div_ceil(64) as usize, sign);
                return self.integer_from_words(&words, to);
            }
            _ if to < from => self.truncate(value.operand(), to),
            Sign::Unsigned => self.resize(value.operand(), Lane::Int(to).scalar(), sign),
            Sign::Signed => {
                let extended = self.extend(value.operand(), from, Lane::Int(to).scalar(), sign);
                self.truncate(extended, to)
            }
        };
        Value::scalar(Ty::Int(to), operand)
    }

    /// One of LLVM's binary operators, or a minimum or maximum. `None` if the integers are too wide for it.
    pub(super) fn integer_op(&mut self, op: BinaryOp, a: &Value, b: &Value) -> Option<Value> {
        use BinaryOp::{BitAnd, BitOr, BitXor, Shr, UDiv, UMax, UMin, URem, UShr};
        let bits = a.ty.bits();
        if bits > 64 {
            return self.wide_op(op, a, b);
        }
        let lhs = if is_signed(op) { self.signed(a) } else { a.operand() };
        let rhs = if is_signed(op) && op != Shr { self.signed(b) } else { b.operand() };
        let result = self.binary(op, lhs, rhs);
        let keeps_zeros = matches!(op, BitAnd | BitOr | BitXor | UDiv | URem | UShr | UMin | UMax);
        Some(Value::scalar(a.ty, if keeps_zeros { result } else { self.truncate(result, bits) }))
    }

    pub(super) fn integer_op_with(&mut self, op: BinaryOp, a: &Value, number: i64) -> Option<Value> {
        let b = self.integer_constant(number, a.ty.bits());
        self.integer_op(op, a, &b)
    }

    #[inline]
    pub(super) fn compare(&mut self, op: BinaryOp, a: &Value, b: &Value) -> Operand {
        match a.ty.lane() {
            None => self.compare_wide(op, a, b),
            Some(lane) if lane.is_odd() && is_signed(op) => {
                let (lhs, rhs) = (self.signed(a), self.signed(b));
                self.compute(op, lhs, rhs)
            }
            Some(_) => self.compute(op, a.operand(), b.operand()),
        }
    }

    pub(super) fn is_negative(&mut self, value: &Value) -> Operand {
        let zero = self.integer_constant(0, value.ty.bits());
        self.compare(BinaryOp::Lt, value, &zero)
    }
}
