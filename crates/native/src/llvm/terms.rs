//! The operands of instructions, which stay small values until they are written.

use std::fmt::{self, Display, Formatter};

use cfgopt_ir::{Block, Scalar, Type, Var};

pub(super) const POINTER: &str = "ptr";

pub(super) fn type_name(ty: Type) -> &'static str {
    match ty.representation() {
        Scalar::Float => "double",
        Scalar::F32 => "float",
        integer => integer.sized_name(),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Global<'a> {
    Named(&'a str),
    /// A string literal, by its index.
    Text(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Term<'a> {
    Var(Var),
    /// Where a variable lies that lives in memory.
    Cell(Var),
    Temporary(u32),
    Block(Block),
    Integer(i64),
    /// LLVM too writes a `float` as the bits of the double that has its value.
    Float(i64),
    Keyword(&'static str),
    Global(Global<'a>),
    /// The same as an `i64`.
    AddressOf(Global<'a>),
}

impl<'a> Term<'a> {
    pub(super) fn literal(word: i64, ty: Type) -> Self {
        let scalar = ty.representation();
        if scalar.is_float() { Self::Float(word) } else { Self::Integer(scalar.wrap(word)) }
    }

    pub(super) fn typed(self, ty: &'static str) -> Typed<'a> {
        Typed { ty, term: self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Typed<'a> {
    pub(super) ty: &'static str,
    pub(super) term: Term<'a>,
}

impl Typed<'_> {
    pub(super) fn flag(is_set: bool) -> Self {
        Term::Keyword(if is_set { "true" } else { "false" }).typed("i1")
    }
}

/// An instruction whose result depends on its operands alone.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Operation<'a> {
    Cast(&'static str, Typed<'a>, &'static str),
    Binary(&'static str, Typed<'a>, Term<'a>),
    Element { ty: &'static str, start: Term<'a>, index: Term<'a> },
}

/// Its items, with commas between.
pub(super) struct List<I>(pub(super) I);

pub(super) struct Quoted<'a>(pub(super) &'a [u8]);

// What every line has is written piece by piece, since `write!` takes several times as long.

fn pieces<const N: usize>(f: &mut Formatter<'_>, pieces: [&str; N]) -> fmt::Result {
    pieces.into_iter().try_for_each(|piece| f.write_str(piece))
}

fn numbered(f: &mut Formatter<'_>, prefix: &str, number: impl itoa::Integer) -> fmt::Result {
    pieces(f, [prefix, itoa::Buffer::new().format(number)])
}

impl Display for Global<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_plain = |name: &str| {
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'))
                && !name.starts_with(char::is_numeric)
        };
        match *self {
            Self::Named(name) if is_plain(name) => pieces(f, ["@", name]),
            Self::Named(name) => write!(f, "@{}", Quoted(name.as_bytes())),
            Self::Text(index) => numbered(f, "@.text", index),
        }
    }
}

impl Display for Term<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Var(var) => numbered(f, "%v", var.as_u32()),
            Self::Cell(var) => numbered(f, "%cell", var.as_u32()),
            Self::Temporary(number) => numbered(f, "%t", number),
            Self::Block(block) => numbered(f, "%b", block.as_u32()),
            Self::Integer(value) => f.write_str(itoa::Buffer::new().format(value)),
            Self::Float(bits) => write!(f, "0x{bits:016X}"),
            Self::Keyword(word) => f.write_str(word),
            Self::Global(global) => global.fmt(f),
            Self::AddressOf(global) => write!(f, "ptrtoint (ptr {global} to i64)"),
        }
    }
}

impl Display for Typed<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        pieces(f, [self.ty, " "])?;
        self.term.fmt(f)
    }
}

impl Display for Operation<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cast(name, from, to) => write!(f, "{name} {from} to {to}"),
            Self::Binary(name, lhs, rhs) => write!(f, "{name} {lhs}, {rhs}"),
            Self::Element { ty, start, index } => write!(f, "getelementptr {ty}, ptr {start}, i64 {index}"),
        }
    }
}

impl<I: Iterator<Item: Display> + Clone> Display for List<I> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, item) in self.0.clone().enumerate() {
            if index > 0 {
                f.write_str(", ")?;
            }
            item.fmt(f)?;
        }
        Ok(())
    }
}

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("\"")?;
        for &byte in self.0 {
            match byte {
                b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).fmt(f)?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_str("\"")
    }
}
