//! The types of values. Every value is one 64-bit word: a narrow integer with its sign extended, and an `f32`
//! as the double of the same value. So a comparison never needs to know the width.

use std::fmt;

use crate::Layout;

/// A type that is not a pointer to cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Scalar {
    #[default]
    Int,
    Float,
    Bool,
    Char,
    Str,
    I8,
    I16,
    I32,
    F32,
    /// The byte address of a struct, which calls pass by value.
    Struct(Layout),
}

impl Scalar {
    /// The types that bytes in memory can have, by the names that say their width.
    pub const SIZED: [(&'static str, Self); 6] = [
        ("i8", Self::I8),
        ("i16", Self::I16),
        ("i32", Self::I32),
        ("i64", Self::Int),
        ("f32", Self::F32),
        ("f64", Self::Float),
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Int => "int",
            Self::Float => "float",
            Self::Bool => "bool",
            Self::Char => "char",
            Self::Str => "str",
            Self::Struct(_) => "struct",
            Self::I8 | Self::I16 | Self::I32 | Self::F32 => self.sized_name(),
        }
    }

    /// One of the types of textbook TAC.
    pub fn named(name: &str) -> Option<Self> {
        [Self::Int, Self::Float, Self::Bool, Self::Char, Self::Str]
            .into_iter()
            .find(|scalar| scalar.name() == name)
    }

    /// Its name in [`SIZED`](Self::SIZED). Any other word counts as an `i64`.
    pub fn sized_name(self) -> &'static str {
        Self::SIZED.iter().find(|&&(_, scalar)| scalar == self).map_or("i64", |&(name, _)| name)
    }

    pub fn sized(name: &str) -> Option<Self> {
        Self::SIZED.iter().find(|&&(own, _)| own == name).map(|&(_, scalar)| scalar)
    }

    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::I8 => 8,
            Self::I16 => 16,
            Self::I32 | Self::F32 => 32,
            _ => 64,
        }
    }

    /// How many bytes a load or store of it takes.
    #[inline]
    pub fn size(self) -> u32 {
        self.bits() / 8
    }

    #[inline]
    pub fn is_narrow(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::F32)
    }

    /// Whether textbook TAC lacks it.
    #[inline]
    pub fn is_machine(self) -> bool {
        self.is_narrow() || matches!(self, Self::Struct(_))
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::F32)
    }

    /// Whether it takes part in integer arithmetic, at any width.
    #[inline]
    pub fn is_integer(self) -> bool {
        !matches!(self, Self::Float | Self::F32 | Self::Str)
    }

    /// An integer of 64 bits, an address, a truth value or a character.
    #[inline]
    pub fn is_word(self) -> bool {
        self.is_integer() && !self.is_narrow()
    }

    /// Whether C could pass it for `...`.
    pub fn is_promoted(self) -> bool {
        !matches!(self, Self::I8 | Self::I16 | Self::F32)
    }

    /// The integer of this width that has the low bits of `word`.
    #[inline(always)]
    pub fn wrap(self, word: i64) -> i64 {
        let spare = 64 - self.bits();
        word << spare >> spare
    }

    /// An integer of this width, read as unsigned.
    #[inline(always)]
    pub fn unsigned(self, word: i64) -> u64 {
        word as u64 & u64::MAX >> (64 - self.bits())
    }

    /// The least and the greatest signed integer of this width.
    pub fn range(self) -> std::ops::RangeInclusive<i64> {
        let spare = 64 - self.bits();
        i64::MIN >> spare..=i64::MAX >> spare
    }

    /// What a value is in memory, in the low [`size`](Self::size) bytes of the result.
    #[inline(always)]
    pub fn bytes_of(self, word: i64) -> u64 {
        let double = f64::from_bits(word as u64);
        match self {
            // A machine's conversion would change the bits of a NaN.
            Self::F32 if double.is_nan() => (word as u64 >> 63 << 31) | (word as u64 >> 29 & 0x7fff_ffff),
            Self::F32 => (double as f32).to_bits().into(),
            _ => self.unsigned(word),
        }
    }

    /// The value that the low bytes of `bytes` are in memory.
    #[inline(always)]
    pub fn word_from(self, bytes: u64) -> i64 {
        let single = f32::from_bits(bytes as u32);
        match self {
            Self::F32 if single.is_nan() => {
                (bytes >> 31 << 63 | 7 << 60 | (bytes & 0x7fff_ffff) << 29) as i64
            }
            Self::F32 => f64::from(single).to_bits() as i64,
            _ => self.wrap(bytes as i64),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Struct(layout) = self { layout.fmt(f) } else { f.write_str(self.name()) }
    }
}

/// A scalar behind any number of pointers to cells.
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
    pub const I8: Self = Self::of(Scalar::I8);
    pub const I16: Self = Self::of(Scalar::I16);
    pub const I32: Self = Self::of(Scalar::I32);
    pub const F32: Self = Self::of(Scalar::F32);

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

    /// Whether textbook TAC lacks it, or what it points to.
    #[inline]
    pub fn is_machine(self) -> bool {
        self.scalar.is_machine()
    }

    /// What a call copies, if this is the type of a struct.
    #[inline]
    pub fn layout(self) -> Option<Layout> {
        if let Scalar::Struct(layout) = self.representation() { Some(layout) } else { None }
    }

    /// How the word is read and printed. An address is an integer, so values with the same
    /// representation may stand in for each other.
    #[inline]
    pub fn representation(self) -> Scalar {
        if self.pointers > 0 { Scalar::Int } else { self.scalar }
    }
}

impl From<Layout> for Type {
    fn from(layout: Layout) -> Self {
        Self::of(Scalar::Struct(layout))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let depth = usize::from(self.pointers);
        write!(f, "{}{}{}", "ptr<".repeat(depth), self.scalar, ">".repeat(depth))
    }
}

#[cfg(test)]
#[test]
fn an_f32_keeps_its_bits_in_a_word() {
    for bits in [0, 1, 0x8000_0000, 0x3fc0_0000, 0x7f80_0000, 0x7f80_0001, 0xffc0_0000, 0xffff_ffff] {
        let word = Scalar::F32.word_from(bits);
        assert_eq!(Scalar::F32.bytes_of(word), bits);
        assert_eq!(f64::from_bits(word as u64).is_nan(), f32::from_bits(bits as u32).is_nan());
    }
}
