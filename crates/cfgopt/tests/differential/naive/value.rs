//! Values, and what the manual says that each operator makes of them.

use cfgopt::ir::{BinaryOp, Block, Symbol, UnaryOp};

use crate::outcome::{End, Fault};

/// The only NaN that arithmetic gives.
const THE_NAN: i64 = 0x7ff8_0000_0000_0000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Value {
    /// An integer, truth value or character, the bits of a float, or the number of a string.
    Word(i64),
    Address {
        object: usize,
        offset: i64,
    },
    Function(Symbol),
    Label(Block),
    /// What the manual leaves open, such as the distance between two objects.
    Unspecified,
}

impl Value {
    /// The word of a value on which the run now depends.
    pub(super) fn observe(self) -> Result<i64, End> {
        if let Self::Word(word) = self { Ok(word) } else { Err(End::Unspecified) }
    }

    fn truth(holds: bool) -> Self {
        Self::Word(if holds { 1 } else { 0 })
    }

    pub(super) fn float(number: f64) -> Self {
        Self::Word(number.to_bits() as i64)
    }
}

pub(super) fn as_float(word: i64) -> f64 {
    f64::from_bits(word as u64)
}

pub(super) fn unary(op: UnaryOp, arg: Value) -> Value {
    let Value::Word(a) = arg else {
        return if op == UnaryOp::AsInt { arg } else { Value::Unspecified };
    };
    match op {
        UnaryOp::Neg => Value::Word(-i128::from(a) as i64),
        UnaryOp::BitNot => Value::Word(-1 - a),
        UnaryOp::Not => Value::truth(a == 0),
        UnaryOp::FNeg => Value::Word(a ^ i64::MIN),
        UnaryOp::IntToFloat => Value::float(a as f64),
        UnaryOp::FloatToInt => Value::Word(match as_float(a) {
            number if number.is_nan() => 0,
            number => (number.trunc() as i128).clamp(i64::MIN.into(), i64::MAX.into()) as i64,
        }),
        UnaryOp::AsInt | UnaryOp::AsChar | UnaryOp::Bitcast => arg,
        _ => todo!(),
    }
}

pub(super) fn binary(op: BinaryOp, lhs: Value, rhs: Value) -> Result<Value, End> {
    use BinaryOp::*;
    use Value::{Address, Word};
    if matches!(op, Div | Rem | FloorDiv) && rhs.observe()? == 0 {
        return Err(End::Faulted(Fault::ZeroDivisor));
    }
    Ok(match (op, lhs, rhs) {
        (_, Word(a), Word(b)) => on_words(op, a, b),
        (Add, Address { object, offset }, Word(cells)) | (Add, Word(cells), Address { object, offset }) => {
            Address { object, offset: offset.wrapping_add(cells) }
        }
        (Sub, Address { object, offset }, Word(cells)) => {
            Address { object, offset: offset.wrapping_sub(cells) }
        }
        (Sub | Eq | Ne, Address { object, offset: a }, Address { object: other, offset: b })
            if object == other =>
        {
            on_words(op, a, b)
        }
        _ => Value::Unspecified,
    })
}

/// Integers are computed exactly in 128 bits, and then wrapped.
fn on_words(op: BinaryOp, a: i64, b: i64) -> Value {
    use BinaryOp::*;
    let (x, y) = (as_float(a), as_float(b));
    let (a, b) = (i128::from(a), i128::from(b));
    let rounded = |number: f64| if number.is_nan() { Value::Word(THE_NAN) } else { Value::float(number) };
    let wrapped = |exact: i128| Value::Word(exact as i64);
    match op {
        Add => wrapped(a + b),
        Sub => wrapped(a - b),
        Mul => wrapped(a * b),
        Div => wrapped(a / b),
        Rem => wrapped(a - a / b * b),
        FloorDiv => wrapped((a * b.signum()).div_euclid(b.abs())),
        BitAnd => wrapped(a & b),
        BitOr => wrapped(a | b),
        BitXor => wrapped(a ^ b),
        Shl => wrapped(a * (1 << b.rem_euclid(64))),
        Shr => wrapped(a.div_euclid(1 << b.rem_euclid(64))),
        And => Value::truth(a != 0 && b != 0),
        Or => Value::truth(a != 0 || b != 0),
        Lt => Value::truth(a < b),
        Le => Value::truth(a <= b),
        Gt => Value::truth(a > b),
        Ge => Value::truth(a >= b),
        Eq => Value::truth(a == b),
        Ne => Value::truth(a != b),
        FAdd => rounded(x + y),
        FSub => rounded(x - y),
        FMul => rounded(x * y),
        FDiv => rounded(x / y),
        FLt => Value::truth(x < y),
        FLe => Value::truth(x <= y),
        FGt => Value::truth(x > y),
        FGe => Value::truth(x >= y),
        FEq => Value::truth(x == y),
        FNe => Value::truth(x != y),
        _ => todo!(),
    }
}
