//! Operands: variables and constants.

use std::fmt;

use cranelift_entity::EntityRef;

use crate::{Scalar, Symbol, Text, Type, Var};

/// A variable or a constant, in four bytes. Within one function, equal constants are equal operands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Operand(u32);

// The top two bits are 0x for a variable, 10 for an inline integer and 11 for a pooled constant.
const INLINE: u32 = 0b10 << 30;
const POOLED: u32 = 0b11 << 30;
const PAYLOAD: u32 = !POOLED;

impl Operand {
    pub const ZERO: Self = Self(INLINE);
    pub const ONE: Self = Self(INLINE | 1);

    #[inline]
    pub fn var(self) -> Option<Var> {
        (self.0 < INLINE).then(|| Var::from_u32(self.0))
    }

    #[inline]
    pub fn is_const(self) -> bool {
        self.0 >= INLINE
    }

    #[inline]
    pub(crate) fn inline(value: i64) -> Option<Self> {
        (-(1 << 29)..1 << 29).contains(&value).then_some(Self(INLINE | (value as u32 & PAYLOAD)))
    }

    #[inline]
    pub(crate) fn inline_value(self) -> Option<i64> {
        (self.0 & POOLED == INLINE).then_some(i64::from((self.0 << 2) as i32 >> 2))
    }

    #[inline]
    pub(crate) fn pooled(index: usize) -> Self {
        Self(POOLED | index as u32)
    }

    #[inline]
    pub(crate) fn pool_index(self) -> Option<usize> {
        (self.0 >= POOLED).then_some((self.0 & PAYLOAD) as usize)
    }
}

impl From<Var> for Operand {
    #[inline]
    fn from(var: Var) -> Self {
        Self(var.as_u32())
    }
}

// Lets operands live in pooled lists.
impl EntityRef for Operand {
    #[inline]
    fn new(bits: usize) -> Self {
        Self(bits as u32)
    }

    #[inline]
    fn index(self) -> usize {
        self.0 as usize
    }
}

impl cranelift_entity::packed_option::ReservedValue for Operand {
    #[inline]
    fn reserved_value() -> Self {
        Self(u32::MAX)
    }

    #[inline]
    fn is_reserved_value(&self) -> bool {
        self.0 == u32::MAX
    }
}

impl fmt::Debug for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.var(), self.inline_value()) {
            (Some(var), _) => write!(f, "{var}"),
            (_, Some(value)) => write!(f, "{value}"),
            _ => write!(f, "const{}", self.0 & PAYLOAD),
        }
    }
}

/// A value that does not change while a function runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Const {
    Int(i64),
    /// The bits of an IEEE double.
    Float(u64),
    Bool(bool),
    Char(char),
    Str(Text),
    /// The word of an `i8`, `i16`, `i32` or `f32`.
    Narrow(Scalar, i64),
    /// The address of a global array or of data, or the callee of a direct call, which must fit its signature.
    Symbol(Symbol),
    /// The address of a function as a value. It may become the callee of a call that does not fit.
    Function(Symbol),
    /// The address of a function that the module does not declare.
    External(Text),
    /// The address of a local array with unknown contents, and of any size unless it has
    /// [`array_cells`](crate::Function::array_cells).
    Array(Text),

    /// A value that nothing observes.
    Undefined(Type),
}

impl Const {
    pub fn float(value: f64) -> Self {
        Self::Float(value.to_bits())
    }

    /// The word that a number, truth value or character is at run time.
    #[inline]
    pub fn word(self) -> Option<i64> {
        match self {
            Self::Int(value) | Self::Narrow(_, value) => Some(value),
            Self::Float(bits) => Some(bits as i64),
            Self::Bool(value) => Some(value.into()),
            Self::Char(value) => Some(u32::from(value).into()),
            _ => None,
        }
    }

    /// The literal of type `ty` that is `word` at run time, if there is one. A narrow integer takes the low
    /// bits of `word`.
    #[inline]
    pub fn from_word(word: i64, ty: Type) -> Option<Self> {
        match ty.representation() {
            Scalar::Int => Some(Self::Int(word)),
            Scalar::Float => Some(Self::Float(word as u64)),
            Scalar::Bool => matches!(word, 0 | 1).then_some(Self::Bool(word == 1)),
            Scalar::Char => u32::try_from(word).ok().and_then(char::from_u32).map(Self::Char),
            narrow @ (Scalar::I8 | Scalar::I16 | Scalar::I32) => {
                Some(Self::Narrow(narrow, narrow.wrap(word)))
            }
            Scalar::F32 => Some(Self::Narrow(Scalar::F32, word)),
            Scalar::Str | Scalar::Struct(_) => None,
        }
    }

    /// The same literal as a `ty`, if no cast is needed for that. An integer must fit, as a signed or an
    /// unsigned number.
    pub fn converted(self, ty: Type) -> Option<Self> {
        let (word, to) = (self.word()?, ty.representation());
        match (self, to) {
            _ if self.ty().representation() == to => Some(self),
            (Self::Float(bits), Scalar::F32) => Some(Self::from(f64::from_bits(bits) as f32)),
            (Self::Float(_) | Self::Narrow(..), _) => None,
            (_, Scalar::Float) => Some(Self::float(word as f64)),
            (_, Scalar::F32) => Some(Self::from(word as f32)),
            (_, Scalar::Bool) => Some(Self::Bool(word != 0)),
            _ if to.wrap(word) != word && to.unsigned(word) != word as u64 => None,
            _ => Self::from_word(word, ty),
        }
    }

    /// The function or global array that it is the address of.
    #[inline]
    pub fn symbol(self) -> Option<Symbol> {
        match self {
            Self::Symbol(symbol) | Self::Function(symbol) => Some(symbol),
            _ => None,
        }
    }

    pub fn ty(self) -> Type {
        match self {
            Self::Int(_) | Self::Symbol(_) | Self::Function(_) | Self::External(_) | Self::Array(_) => {
                Type::INT
            }
            Self::Float(_) => Type::FLOAT,
            Self::Bool(_) => Type::BOOL,
            Self::Char(_) => Type::CHAR,
            Self::Str(_) => Type::STR,
            Self::Narrow(ty, _) => Type::of(ty),
            Self::Undefined(ty) => ty,
        }
    }
}

impl From<f32> for Const {
    fn from(value: f32) -> Self {
        Self::Narrow(Scalar::F32, Scalar::F32.word_from(value.to_bits().into()))
    }
}

/// Where a variable's value lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// Only statements that name the variable can see it.
    Register,
    /// Its address is taken, so loads, stores and calls can see it too.
    Addressed,
    /// Like a register, but SSA keeps it in memory, because its phis would be too many or it lives across a
    /// call of `setjmp`.
    Spilled,
    /// It stands for a global scalar.
    Global(Symbol),
}

/// How firmly a variable or block holds its name when it is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// Read from TAC, and known to clash with nothing.
    Exact,
    /// Used if it is legal and free; else it gets a suffix.
    Preferred,
    /// Always gets a suffix: a version or a copy of whatever has the name.
    Derived,
}

/// A slice of a function's name buffer; empty for an anonymous variable or block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    pub(crate) start: u32,
    pub(crate) len: u32,
    pub claim: Claim,
}

impl Name {
    pub const NONE: Self = Self { start: 0, len: 0, claim: Claim::Derived };

    pub fn is_none(self) -> bool {
        self.len == 0
    }

    #[must_use]
    pub fn with_claim(self, claim: Claim) -> Self {
        Self { claim, ..self }
    }
}

/// What a function knows about a variable.
#[derive(Clone, Copy, Debug)]
pub struct VarData {
    pub name: Name,
    pub ty: Type,
    pub storage: Storage,
    /// The source variable that this one is a version of, or the variable itself.
    pub origin: Var,
}
