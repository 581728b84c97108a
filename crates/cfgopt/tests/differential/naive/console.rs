//! Values as text: strings, `read` and `print`.

use cfgopt::ir::Scalar;

use super::value::{Value, as_float};
use crate::outcome::{End, Fault};

pub(super) struct Console<'a> {
    pub(super) unread: &'a str,
    pub(super) output: String,
    /// The empty string comes first, since a string starts as 0.
    strings: Vec<String>,
}

impl<'a> Console<'a> {
    pub(super) fn new(input: &'a str) -> Self {
        Self { unread: input, output: String::new(), strings: vec![String::new()] }
    }

    pub(super) fn string(&mut self, text: &str) -> Value {
        if !self.strings.iter().any(|known| known == text) {
            self.strings.push(text.to_owned());
        }
        Value::Word(self.strings.iter().position(|known| known == text).unwrap() as i64)
    }

    pub(super) fn parse(&mut self, text: &str, ty: Scalar) -> Result<Value, End> {
        let value = match ty {
            Scalar::Int => text.parse().ok().map(Value::Word),
            Scalar::Float => text.parse().ok().map(Value::float),
            Scalar::Bool => text.parse::<bool>().ok().map(|truth| Value::Word(truth.into())),
            Scalar::Char => text.parse::<char>().ok().map(|letter| Value::Word(letter as i64)),
            Scalar::Str => Some(self.string(text)),
            _ => panic!("no program reads a value of type {ty}"),
        };
        value.filter(|_| !text.is_empty()).ok_or(End::Faulted(Fault::BadInput))
    }

    pub(super) fn read(&mut self, ty: Scalar) -> Result<Value, End> {
        let (word, rest) = self.unread.split_once(' ').unwrap_or((self.unread, ""));
        self.unread = rest;
        self.parse(word, ty)
    }

    /// Writes what C does, and gives its length. Only ASCII is followed.
    pub(super) fn write(&mut self, bytes: &[u8]) -> Result<usize, End> {
        self.output += str::from_utf8(bytes).ok().filter(|text| text.is_ascii()).ok_or(End::Unspecified)?;
        Ok(bytes.len())
    }

    pub(super) fn show(&self, value: Value, ty: Scalar) -> Result<String, End> {
        let word = value.observe()?;
        Ok(match ty {
            Scalar::Int | Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::Struct(_) => word.to_string(),
            Scalar::F32 => self.show(Value::float(f32::from_bits(word as u32).into()), Scalar::Float)?,
            Scalar::Float => format!("{:?}", as_float(word)).replace("inf", "Infinity"),
            Scalar::Bool => (word != 0).to_string(),
            Scalar::Char => u32::try_from(word).ok().and_then(char::from_u32).unwrap_or('\u{fffd}').into(),
            Scalar::Str => self.strings.get(word as usize).ok_or(End::Unspecified)?.clone(),
        })
    }
}
