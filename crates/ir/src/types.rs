//! The types of values. Every value is one 64-bit word.

use std::fmt;

/// A type that is not a pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Scalar {
    #[default]
    Int,
    Float,
    Bool,
    Char,
    Str,
}

impl Scalar {
    const ALL: [Self; 5] = [Self::Int, Self::Float, Self::Bool, Self::Char, Self::Str];

    pub fn name(self) -> &'static str {
        match self {
            Self::Int => "int",
            Self::Float => "float",
            Self::Bool => "bool",
            Self::Char => "char",
            Self::Str => "str",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scalar| scalar.name() == name)
    }
}

/// A scalar behind any number of pointers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Type {
    scalar: Scalar,
    pointers: u8,
}

impl Type {
    pub const INT: Self = Self::of(Scalar::Int);
    pub const FLOAT: Self = Self::of(Scalar::Float);
    pub const BOOL: Self = Self::of(Scalar::Bool);
    pub const CHAR: Self = Self::of(Scalar::Char);
    pub const STR: Self = Self::of(Scalar::Str);

    /// The deepest nesting of `ptr<…>` that a type can hold.
    pub const MAX_POINTERS: u8 = u8::MAX;

    pub const fn of(scalar: Scalar) -> Self {
        Self { scalar, pointers: 0 }
    }

    /// `ptr<self>`.
    pub fn pointer(self) -> Self {
        Self { pointers: self.pointers.saturating_add(1), ..self }
    }

    /// `T`, if this is `ptr<T>`.
    pub fn pointee(self) -> Option<Self> {
        self.pointers.checked_sub(1).map(|pointers| Self { pointers, ..self })
    }

    pub fn is_pointer(self) -> bool {
        self.pointers > 0
    }

    /// How the word is read and printed. An address is an integer, so values with the same
    /// representation may stand in for each other.
    #[inline]
    pub fn representation(self) -> Scalar {
        if self.pointers > 0 { Scalar::Int } else { self.scalar }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let depth = usize::from(self.pointers);
        write!(f, "{}{}{}", "ptr<".repeat(depth), self.scalar.name(), ">".repeat(depth))
    }
}
