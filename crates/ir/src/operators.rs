//! The operators, and the types that each takes. Widths belong to types, and signedness to operators.

use crate::{Scalar, Type};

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
    /// From one integer type to another, by extending the sign or keeping the low bits. Also the same word
    /// as an `int` from a `bool`, `char`, `str` or struct, and as a struct from an `int`.
    AsInt,
    /// The same word as a `char`.
    AsChar,
    /// The same bits, from a float to an integer or back.
    Bitcast,
    /// To a wider integer.
    ZeroExtend,
    UnsignedToFloat,
    /// Saturates, and turns NaN into 0.
    FloatToUnsigned,
    /// From `f32` to `float` or back.
    ResizeFloat,
    /// The least integer stays as it is.
    Abs,
    FAbs,
    /// The width, for 0.
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    SwapBytes,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    /// Rounds a tie to even.
    Nearest,
    /// The byte address of a cell, or of a string as C sees it.
    Bytes,
    /// The same number, from which an address in any other exposed object may be computed.
    Expose,
}

impl UnaryOp {
    /// The operators of machines that are written as a word before their operand.
    pub const WORDS: [(&'static str, Self); 16] = [
        ("abs", Self::Abs),
        ("abs", Self::FAbs),
        ("clz", Self::LeadingZeros),
        ("ctz", Self::TrailingZeros),
        ("popcount", Self::CountOnes),
        ("bswap", Self::SwapBytes),
        ("sqrt", Self::Sqrt),
        ("floor", Self::Floor),
        ("ceil", Self::Ceil),
        ("trunc", Self::Trunc),
        ("nearest", Self::Nearest),
        ("bytes", Self::Bytes),
        ("expose", Self::Expose),
        ("zext", Self::ZeroExtend),
        ("utof", Self::UnsignedToFloat),
        ("ftou", Self::FloatToUnsigned),
    ];

    pub fn word(self) -> Option<&'static str> {
        Self::WORDS.iter().find(|&&(_, op)| op == self).map(|&(word, _)| word)
    }

    pub fn named(word: &str) -> Option<Self> {
        Self::WORDS.iter().find(|&&(own, _)| own == word).map(|&(_, op)| op)
    }

    /// The conversion that a cast from one type to another is.
    pub fn cast(from: Scalar, to: Scalar) -> Self {
        match (from.is_float(), to.is_float()) {
            (true, true) => Self::ResizeFloat,
            (true, false) => Self::FloatToInt,
            (false, true) => Self::IntToFloat,
            (false, false) if to == Scalar::Char => Self::AsChar,
            (false, false) => Self::AsInt,
        }
    }

    /// Whether it is a cast, of any types.
    pub fn is_cast(self) -> bool {
        matches!(self, Self::ResizeFloat | Self::FloatToInt | Self::IntToFloat | Self::AsChar | Self::AsInt)
    }

    /// Whether its operand leaves the type of its result open.
    #[inline]
    pub fn converts(self) -> bool {
        self.is_cast() || matches!(self, Self::ZeroExtend | Self::UnsignedToFloat | Self::FloatToUnsigned)
    }

    /// The operator that is written like this one, for an operand of type `from`.
    pub fn for_operand(self, from: Scalar) -> Self {
        match self {
            Self::Neg if from.is_float() => Self::FNeg,
            Self::Abs if from.is_float() => Self::FAbs,
            _ => self,
        }
    }

    /// The type of the result, or for one that [`converts`](Self::converts), the type of 64 bits.
    pub fn result_for(self, from: Scalar) -> Scalar {
        match (self, from) {
            (Self::AsChar, _) => Scalar::Char,
            (Self::IntToFloat | Self::UnsignedToFloat | Self::ResizeFloat, _) => Scalar::Float,
            (Self::Not | Self::Bytes | Self::Expose, _) | (Self::Bitcast, Scalar::Float | Scalar::Str) => {
                Scalar::Int
            }
            _ if self.converts() => Scalar::Int,
            (Self::Bitcast, Scalar::F32) => Scalar::I32,
            (Self::Bitcast, Scalar::I32) => Scalar::F32,
            (Self::Bitcast, _) => Scalar::Float,
            _ if from.is_narrow() || from.is_float() => from,
            _ => Scalar::Int,
        }
    }

    /// Whether it takes an operand of type `from`.
    pub fn takes(self, from: Scalar) -> bool {
        use UnaryOp::*;
        match self {
            Neg | Not | BitNot | Abs | LeadingZeros | TrailingZeros | CountOnes | SwapBytes => {
                from.is_integer()
            }
            IntToFloat | UnsignedToFloat => from.is_integer(),
            FNeg | FAbs | Sqrt | Floor | Ceil | Trunc | Nearest => from.is_float(),
            FloatToInt | FloatToUnsigned | ResizeFloat => from.is_float(),
            AsInt => !from.is_float(),
            AsChar | Expose => from.is_word(),
            Bytes => from.is_word() || from == Scalar::Str,
            Bitcast => !matches!(from, Scalar::I8 | Scalar::I16 | Scalar::Str),
            ZeroExtend => from.is_integer() && from.is_narrow(),
        }
    }

    /// Whether it can make a `to` of a `from`.
    pub fn suits(self, from: Scalar, to: Scalar) -> bool {
        let is_number = matches!(to, Scalar::Int | Scalar::Char | Scalar::I8 | Scalar::I16 | Scalar::I32);
        self.takes(from)
            && match self {
                Self::AsInt if from == Scalar::Str => is_number && to.is_word(),
                Self::AsInt => is_number || from.is_word() && matches!(to, Scalar::Struct(_)),
                Self::FloatToInt | Self::FloatToUnsigned => is_number,
                Self::ZeroExtend => is_number && to.bits() > from.bits(),
                Self::IntToFloat | Self::UnsignedToFloat => to.is_float(),
                Self::ResizeFloat => to.is_float() && to != from,
                _ => holds(to, self.result_for(from), self == Self::Not),
            }
    }
}

/// Whether a variable of type `dest` can take the result of an operator.
fn holds(dest: Scalar, result: Scalar, is_truth: bool) -> bool {
    match result {
        Scalar::Int | Scalar::Char => {
            matches!(dest, Scalar::Int | Scalar::Char) || dest == Scalar::Bool && is_truth
        }
        _ => dest == result,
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
    ULt,
    ULe,
    UGt,
    UGe,
    FLt,
    FLe,
    FGt,
    FGe,
    FEq,
    FNe,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// NaN if either operand is, and −0 is less than 0.
    FMin,
    FMax,
    UDiv,
    URem,
    UShr,
    RotateLeft,
    RotateRight,
    /// The high half of the product.
    MulHigh,
    UMulHigh,
    Min,
    Max,
    UMin,
    UMax,
}

/// Each integer operator that also exists for floats, with its counterpart.
const FLOAT_FORMS: [(BinaryOp, BinaryOp); 12] = {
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
        (Min, FMin),
        (Max, FMax),
    ]
};

impl BinaryOp {
    /// The integer operators that textbook TAC lacks. Each is written as a word.
    pub const MACHINE: [Self; 15] = {
        use BinaryOp::*;
        [
            ULt,
            ULe,
            UGt,
            UGe,
            UDiv,
            URem,
            UShr,
            RotateLeft,
            RotateRight,
            MulHigh,
            UMulHigh,
            Min,
            Max,
            UMin,
            UMax,
        ]
    };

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
            Self::ULt => "ult",
            Self::ULe => "ule",
            Self::UGt => "ugt",
            Self::UGe => "uge",
            Self::UDiv => "udiv",
            Self::URem => "urem",
            Self::UShr => "ushr",
            Self::RotateLeft => "rotl",
            Self::RotateRight => "rotr",
            Self::MulHigh => "mulhi",
            Self::UMulHigh => "umulhi",
            Self::Min | Self::FMin => "min",
            Self::Max | Self::FMax => "max",
            Self::UMin => "umin",
            Self::UMax => "umax",
        }
    }

    /// One of [`MACHINE`](Self::MACHINE).
    pub fn named(word: &str) -> Option<Self> {
        Self::MACHINE.into_iter().find(|op| op.symbol() == word)
    }

    /// Whether textbook TAC lacks it.
    #[inline]
    pub fn is_machine(self) -> bool {
        self.is_unsigned_comparison() || self as u8 >= Self::FMin as u8
    }

    /// The same operation on floats, if there is one.
    pub fn for_floats(self) -> Option<Self> {
        FLOAT_FORMS.iter().find(|&&(int, float)| self == int || self == float).map(|&(_, float)| float)
    }

    #[inline]
    pub fn takes_floats(self) -> bool {
        use BinaryOp::*;
        matches!(self, FAdd | FSub | FMul | FDiv | FMin | FMax | FLt | FLe | FGt | FGe | FEq | FNe)
    }

    #[inline]
    pub fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(
            self,
            Lt | Le | Gt | Ge | Eq | Ne | ULt | ULe | UGt | UGe | FLt | FLe | FGt | FGe | FEq | FNe
        )
    }

    #[inline]
    pub fn is_unsigned_comparison(self) -> bool {
        matches!(self, Self::ULt | Self::ULe | Self::UGt | Self::UGe)
    }

    /// Whether the result is always 0 or 1.
    #[inline]
    pub fn gives_truth(self) -> bool {
        self.is_comparison() || matches!(self, Self::And | Self::Or)
    }

    #[inline]
    pub fn divides(self) -> bool {
        matches!(self, Self::Div | Self::Rem | Self::FloorDiv | Self::UDiv | Self::URem)
    }

    /// Whether the right operand is a count of bits, which may be an integer of any width.
    #[inline]
    pub fn shifts(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::UShr | Self::RotateLeft | Self::RotateRight)
    }

    /// The type of the result for operands of 64 bits, when nothing annotates it.
    pub fn result_type(self) -> Type {
        if self.takes_floats() && !self.is_comparison() { Type::FLOAT } else { Type::INT }
    }

    /// The same for a left operand of any type.
    #[inline]
    pub fn result_for(self, lhs: Scalar) -> Type {
        if lhs.is_narrow() && !self.gives_truth() { Type::of(lhs) } else { self.result_type() }
    }

    /// Whether it takes operands of these types. A comparison also takes an `int` literal beside a narrow
    /// integer that could equal it.
    pub fn takes(self, lhs: Scalar, rhs: Scalar) -> bool {
        match (lhs, rhs) {
            _ if self.takes_floats() => lhs.is_float() && lhs == rhs,
            (Scalar::Str, Scalar::Str) => matches!(self, Self::Eq | Self::Ne),
            _ if !lhs.is_integer() || !rhs.is_integer() => false,
            _ => lhs.bits() == rhs.bits() || self.shifts() || matches!(self, Self::And | Self::Or),
        }
    }

    /// Whether a variable of type `dest` can take its result, given its left operand's type.
    pub fn gives(self, lhs: Scalar, dest: Scalar) -> bool {
        holds(dest, self.result_for(lhs).representation(), self.gives_truth())
    }

    /// The operator that gives the same result with the operands exchanged.
    #[inline]
    pub fn swapped(self) -> Option<Self> {
        use BinaryOp::*;
        Some(match self {
            Add | Mul | BitAnd | BitOr | BitXor | And | Or | Eq | Ne | FAdd | FMul | FEq | FNe => self,
            MulHigh | UMulHigh | Min | Max | UMin | UMax | FMin | FMax => self,
            Lt => Gt,
            Le => Ge,
            Gt => Lt,
            Ge => Le,
            ULt => UGt,
            ULe => UGe,
            UGt => ULt,
            UGe => ULe,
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
            ULt => UGe,
            ULe => UGt,
            UGt => ULe,
            UGe => ULt,
            Eq => Ne,
            Ne => Eq,
            FEq => FNe,
            FNe => FEq,
            _ => return None,
        })
    }
}
