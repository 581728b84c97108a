//! What globals hold when a program starts.

use crate::{Const, Scalar, Symbol, Type};

/// Bytes with a name, which is their byte address.
#[derive(Clone, Debug, PartialEq)]
pub struct Data {
    /// They follow each other without padding. Imported data has none.
    pub items: Vec<Item>,
    /// A power of two.
    pub align: u32,
    /// Whether writing to it is a fault.
    pub is_const: bool,
}

impl Data {
    pub const MAX_SIZE: u64 = 1 << 31;
    pub const USUAL_ALIGN: u32 = 8;

    /// Linear in the items.
    pub fn size(&self) -> u64 {
        self.items.iter().map(Item::size).fold(0, u64::saturating_add)
    }
}

/// A piece of [`Data`], or the first value of one cell of a global array.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    /// In data, a number.
    Value(Literal),
    /// Only in data.
    Text(Box<[u8]>),
    /// That many bytes, only in data.
    Zeros(u64),
    /// In data, a byte address. In a cell, what the name is in code, and the offset is in its units.
    Address { symbol: Symbol, offset: i64 },
}

impl Item {
    /// How many bytes of data it is.
    pub fn size(&self) -> u64 {
        match self {
            Self::Value(value) => value.ty().representation().size().into(),
            Self::Text(bytes) => bytes.len() as u64,
            Self::Zeros(count) => *count,
            Self::Address { .. } => 8,
        }
    }

    pub fn symbol(&self) -> Option<Symbol> {
        if let Self::Address { symbol, .. } = *self { Some(symbol) } else { None }
    }
}

/// The first value of a global.
#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Int(i64),
    Float(f64),
    Bool(bool),
    Char(char),
    Str(Box<str>),
    /// The word of an `i8`, `i16`, `i32` or `f32`.
    Narrow(Scalar, i64),
}

impl Literal {
    /// A number, truth value or character.
    pub fn of(constant: Const) -> Option<Self> {
        Some(match constant {
            Const::Float(bits) => Self::Float(f64::from_bits(bits)),
            Const::Bool(value) => Self::Bool(value),
            Const::Char(value) => Self::Char(value),
            Const::Narrow(ty, word) => Self::Narrow(ty, word),
            _ => Self::Int(constant.word()?),
        })
    }

    /// `None` for a string, which only a function can hold.
    pub fn constant(&self) -> Option<Const> {
        Const::from_word(self.word().ok()?, self.ty())
    }
    /// The value that a user means by typing `text`.
    pub fn parse(text: &str, ty: Scalar) -> Option<Self> {
        match ty {
            Scalar::Int => text.parse().ok().map(Self::Int),
            Scalar::Float => text.parse().ok().map(Self::Float),
            Scalar::Bool => text.parse().ok().map(Self::Bool),
            Scalar::Char => text.parse().ok().map(Self::Char),
            Scalar::Str => Some(Self::Str(text.into())),
            Scalar::I8 | Scalar::I16 | Scalar::I32 => Self::parse(text, Scalar::Int)?.converted(Type::of(ty)),
            Scalar::F32 => Self::of(Const::from(text.parse::<f32>().ok()?)),
            Scalar::Struct(_) => None,
        }
    }

    /// The word that it is at run time, or else its text.
    pub fn word(&self) -> Result<i64, &str> {
        match *self {
            Self::Int(value) | Self::Narrow(_, value) => Ok(value),
            Self::Float(value) => Ok(value.to_bits() as i64),
            Self::Bool(value) => Ok(value.into()),
            Self::Char(value) => Ok(u32::from(value).into()),
            Self::Str(ref text) => Err(text),
        }
    }

    /// The same value as a `ty`, if no cast is needed for that.
    pub fn converted(&self, ty: Type) -> Option<Self> {
        if self.ty().representation() == ty.representation() {
            return Some(self.clone());
        }
        Self::of(self.constant()?.converted(ty)?)
    }

    pub fn ty(&self) -> Type {
        match self {
            Self::Int(_) => Type::INT,
            Self::Float(_) => Type::FLOAT,
            Self::Bool(_) => Type::BOOL,
            Self::Char(_) => Type::CHAR,
            Self::Str(_) => Type::STR,
            &Self::Narrow(ty, _) => Type::of(ty),
        }
    }
}
