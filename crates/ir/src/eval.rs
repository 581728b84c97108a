//! Operators and what they compute, for the interpreter and for constant folding alike.

use crate::Type;

/// The only way in which an operator can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("division by zero")]
pub struct DivisionByZero;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Neg,
    FNeg,
    /// `!a`: 1 if `a` is 0, else 0.
    Not,
    BitNot,
    IntToFloat,
    /// Saturates, and turns NaN into 0.
    FloatToInt,
    /// The same word as an `int`, from a `bool`, `char` or `str`.
    AsInt,
    /// The same word as a `char`.
    AsChar,
    /// The same word, from `float` to `int` or back.
    Bitcast,
}

impl UnaryOp {
    #[inline(always)]
    pub fn eval(self, a: i64) -> i64 {
        match self {
            Self::Neg => a.wrapping_neg(),
            Self::FNeg => word(-float(a)),
            Self::Not => (a == 0).into(),
            Self::BitNot => !a,
            Self::IntToFloat => word(a as f64),
            Self::FloatToInt => float(a) as i64,
            Self::AsInt | Self::AsChar | Self::Bitcast => a,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// Truncates toward zero.
    Div,
    Rem,
    FloorDiv,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    /// Keeps the sign.
    Shr,
    /// `&&`. Both operands are already evaluated.
    And,
    Or,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FLt,
    FLe,
    FGt,
    FGe,
    FEq,
    FNe,
}

/// Each integer operator that also exists for floats, with its counterpart.
const FLOAT_FORMS: [(BinaryOp, BinaryOp); 10] = {
    use BinaryOp::*;
    [
        (Add, FAdd),
        (Sub, FSub),
        (Mul, FMul),
        (Div, FDiv),
        (Lt, FLt),
        (Le, FLe),
        (Gt, FGt),
        (Ge, FGe),
        (Eq, FEq),
        (Ne, FNe),
    ]
};

impl BinaryOp {
    #[inline(always)]
    pub fn eval(self, a: i64, b: i64) -> Result<i64, DivisionByZero> {
        Ok(match self {
            Self::Div | Self::Rem | Self::FloorDiv if b == 0 => return Err(DivisionByZero),
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::Div => a.wrapping_div(b),
            Self::Rem => a.wrapping_rem(b),
            Self::FloorDiv => a.wrapping_div(b) - i64::from(a.wrapping_rem(b) != 0 && (a < 0) != (b < 0)),
            Self::BitAnd => a & b,
            Self::BitOr => a | b,
            Self::BitXor => a ^ b,
            Self::Shl => a.wrapping_shl(b as u32),
            Self::Shr => a.wrapping_shr(b as u32),
            Self::And => (a != 0 && b != 0).into(),
            Self::Or => (a != 0 || b != 0).into(),
            Self::Lt => (a < b).into(),
            Self::Le => (a <= b).into(),
            Self::Gt => (a > b).into(),
            Self::Ge => (a >= b).into(),
            Self::Eq => (a == b).into(),
            Self::Ne => (a != b).into(),
            Self::FAdd => result(float(a) + float(b)),
            Self::FSub => result(float(a) - float(b)),
            Self::FMul => result(float(a) * float(b)),
            Self::FDiv => result(float(a) / float(b)),
            Self::FLt => (float(a) < float(b)).into(),
            Self::FLe => (float(a) <= float(b)).into(),
            Self::FGt => (float(a) > float(b)).into(),
            Self::FGe => (float(a) >= float(b)).into(),
            Self::FEq => (float(a) == float(b)).into(),
            Self::FNe => (float(a) != float(b)).into(),
        })
    }

    /// The operator's spelling in TAC.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add | Self::FAdd => "+",
            Self::Sub | Self::FSub => "-",
            Self::Mul | Self::FMul => "*",
            Self::Div | Self::FDiv => "/",
            Self::Rem => "%",
            Self::FloorDiv => "floordiv",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::Shl => "<<",
            Self::Shr => ">>",
            Self::And => "&&",
            Self::Or => "||",
            Self::Lt | Self::FLt => "<",
            Self::Le | Self::FLe => "<=",
            Self::Gt | Self::FGt => ">",
            Self::Ge | Self::FGe => ">=",
            Self::Eq | Self::FEq => "==",
            Self::Ne | Self::FNe => "!=",
        }
    }

    /// The same operation on floats, if there is one.
    pub fn for_floats(self) -> Option<Self> {
        FLOAT_FORMS.iter().find(|&&(int, float)| self == int || self == float).map(|&(_, float)| float)
    }

    #[inline]
    pub fn takes_floats(self) -> bool {
        use BinaryOp::*;
        matches!(self, FAdd | FSub | FMul | FDiv | FLt | FLe | FGt | FGe | FEq | FNe)
    }

    #[inline]
    pub fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Lt | Le | Gt | Ge | Eq | Ne | FLt | FLe | FGt | FGe | FEq | FNe)
    }

    /// Whether the result is always 0 or 1.
    #[inline]
    pub fn gives_truth(self) -> bool {
        self.is_comparison() || matches!(self, Self::And | Self::Or)
    }

    #[inline]
    pub fn divides(self) -> bool {
        matches!(self, Self::Div | Self::Rem | Self::FloorDiv)
    }

    /// The type of the result when nothing annotates it.
    pub fn result_type(self) -> Type {
        if self.takes_floats() && !self.is_comparison() { Type::FLOAT } else { Type::INT }
    }

    /// The operator that gives the same result with the operands exchanged.
    #[inline]
    pub fn swapped(self) -> Option<Self> {
        use BinaryOp::*;
        Some(match self {
            Add | Mul | BitAnd | BitOr | BitXor | And | Or | Eq | Ne | FAdd | FMul | FEq | FNe => self,
            Lt => Gt,
            Le => Ge,
            Gt => Lt,
            Ge => Le,
            FLt => FGt,
            FLe => FGe,
            FGt => FLt,
            FGe => FLe,
            _ => return None,
        })
    }

    /// The comparison that gives the opposite answer. Ordered float comparisons have none, because
    /// NaN fails them all.
    #[inline]
    pub fn negated(self) -> Option<Self> {
        use BinaryOp::*;
        Some(match self {
            Lt => Ge,
            Le => Gt,
            Gt => Le,
            Ge => Lt,
            Eq => Ne,
            Ne => Eq,
            FEq => FNe,
            FNe => FEq,
            _ => return None,
        })
    }
}

#[inline(always)]
fn float(word: i64) -> f64 {
    f64::from_bits(word as u64)
}

#[inline(always)]
fn word(float: f64) -> i64 {
    float.to_bits() as i64
}

/// Machines differ in which NaN they give, and so do two orders of the operands. Here there is one.
#[inline(always)]
fn result(float: f64) -> i64 {
    if float.is_nan() { 0x7ff8 << 48 } else { word(float) }
}

#[cfg(test)]
mod tests {
    use super::BinaryOp::*;
    use super::*;

    #[test]
    fn division_rounds_and_wraps_as_documented() {
        let results = |a, b| [Div, Rem, FloorDiv].map(|op| op.eval(a, b));
        assert_eq!(results(-7, 2), [Ok(-3), Ok(-1), Ok(-4)]);
        assert_eq!(results(7, -2), [Ok(-3), Ok(1), Ok(-4)]);
        assert_eq!(results(-8, 2), [Ok(-4), Ok(0), Ok(-4)]);
        assert_eq!(results(i64::MIN, -1), [Ok(i64::MIN), Ok(0), Ok(i64::MIN)]);
        assert_eq!(results(1, 0), [Err(DivisionByZero); 3]);
    }

    #[test]
    fn shift_counts_are_taken_modulo_64() {
        assert_eq!(Shl.eval(1, 65), Ok(2));
        assert_eq!(Shl.eval(1, -1), Ok(i64::MIN));
        assert_eq!(Shr.eval(-8, 1), Ok(-4));
    }

    #[test]
    fn float_to_int_saturates() {
        let converted = [1e300, -1e300, f64::NAN, -2.9].map(|x| UnaryOp::FloatToInt.eval(word(x)));
        assert_eq!(converted, [i64::MAX, i64::MIN, 0, -2]);
    }
}
