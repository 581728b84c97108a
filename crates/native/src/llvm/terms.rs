//! The operands of instructions, which stay small values until they are written.

use cfgopt_ir::{Block, Scalar, Type, Var};

use super::spell::{Number, Spell};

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

pub(super) struct Quoted<'a>(pub(super) &'a [u8]);

impl Spell for Global<'_> {
    fn spell(&self, out: &mut String) {
        let is_plain = |name: &str| {
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'))
                && !name.starts_with(char::is_numeric)
        };
        match *self {
            Self::Named(name) if is_plain(name) => ("@", name).spell(out),
            Self::Named(name) => ("@", Quoted(name.as_bytes())).spell(out),
            Self::Text(index) => ("@.text", Number(index)).spell(out),
        }
    }
}

impl Spell for Term<'_> {
    fn spell(&self, out: &mut String) {
        match *self {
            Self::Var(var) => ("%v", Number(var.as_u32())).spell(out),
            Self::Cell(var) => ("%cell", Number(var.as_u32())).spell(out),
            Self::Temporary(number) => ("%t", Number(number)).spell(out),
            Self::Block(block) => ("%b", Number(block.as_u32())).spell(out),
            Self::Integer(value) => Number(value).spell(out),
            Self::Float(bits) => format_args!("0x{bits:016X}").spell(out),
            Self::Keyword(word) => word.spell(out),
            Self::Global(global) => global.spell(out),
            Self::AddressOf(global) => ("ptrtoint (ptr ", global, " to i64)").spell(out),
        }
    }
}

impl Spell for Typed<'_> {
    fn spell(&self, out: &mut String) {
        (self.ty, " ", &self.term).spell(out);
    }
}

impl Spell for Operation<'_> {
    fn spell(&self, out: &mut String) {
        match self {
            Self::Cast(name, from, to) => (name, " ", from, " to ", to).spell(out),
            Self::Binary(name, lhs, rhs) => (name, " ", lhs, ", ", rhs).spell(out),
            Self::Element { ty, start, index } => {
                ("getelementptr ", ty, ", ptr ", start, ", i64 ", index).spell(out);
            }
        }
    }
}

impl Spell for Quoted<'_> {
    fn spell(&self, out: &mut String) {
        out.push('"');
        for &byte in self.0 {
            match byte {
                b' '..=b'~' if !b"\"\\".contains(&byte) => out.push(byte.into()),
                _ => format_args!("\\{byte:02X}").spell(out),
            }
        }
        out.push('"');
    }
}
