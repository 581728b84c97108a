//! A Bril program as it is written.

use std::borrow::Cow;

use cfgopt_ir::{Pos, Type};
use smallvec::SmallVec;

pub(super) type Name<'a> = Cow<'a, str>;

pub(super) struct Func<'a> {
    /// Comment lines, which only the text form can hold.
    pub(super) notes: &'a [String],
    pub(super) name: Name<'a>,
    pub(super) params: Vec<(Name<'a>, Type)>,
    pub(super) result: Option<Type>,
    pub(super) lines: Vec<Line<'a>>,
    pub(super) place: Place,
}

/// Where something stands in the text that was read, and in the source that this text was made from.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) text: Pos,
    pub(super) source: Pos,
}

impl From<Pos> for Place {
    fn from(pos: Pos) -> Self {
        Self { text: pos, source: pos }
    }
}

pub(super) enum Line<'a> {
    Label(Name<'a>, Place),
    Instr(Instr<'a>, Place),
}

#[derive(Default)]
pub(super) struct Instr<'a> {
    pub(super) op: Name<'a>,
    pub(super) dest: Option<Name<'a>>,
    pub(super) ty: Option<Type>,
    pub(super) args: SmallVec<[Name<'a>; 2]>,
    pub(super) funcs: Vec<Name<'a>>,
    pub(super) labels: Vec<Name<'a>>,
    pub(super) value: Option<Value>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    Int(i64),
    Float(f64),
    Bool(bool),
    Char(char),
}

/// The type that is not a pointer and has this name, or why there is none.
pub(super) fn scalar_type(name: &str) -> Result<Type, String> {
    match name {
        "int" => Ok(Type::INT),
        "float" => Ok(Type::FLOAT),
        "bool" => Ok(Type::BOOL),
        "char" => Ok(Type::CHAR),
        "any" => Err("the `any` type belongs to Bril's dynamic extension, which is not read".to_owned()),
        _ => Err(format!("unknown type `{name:.40}`")),
    }
}

pub(super) const NO_IMPORTS: &str =
    "Bril's import extension is not read; link the program into one file first";
