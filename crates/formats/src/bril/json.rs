//! Bril's JSON form.
//!
//! Each function and instruction is first taken as a raw slice, whose offset gives errors a place.

use std::borrow::Cow;

use cfgopt_ir::{Pos, Type};
use cfgopt_support::map_in_parallel;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use smallvec::SmallVec;

use super::Positions;
use super::syntax::{Func, Instr, Line, NO_IMPORTS, Place, Value, scalar_type};
use crate::{Diagnostic, Diagnostics, Span};

/// A typical instruction's length in bytes.
const INSTRUCTION_BYTES: usize = 100;

#[derive(Deserialize)]
struct ProgramJson<'a> {
    #[serde(borrow)]
    functions: Vec<&'a RawValue>,
    #[serde(borrow, default)]
    imports: Vec<&'a RawValue>,
}

#[derive(Deserialize, Serialize)]
struct FuncJson<'a, L> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow, default, skip_serializing_if = "Vec::is_empty")]
    args: Vec<ParamJson<'a>>,
    #[serde(borrow, rename = "type", skip_serializing_if = "Option::is_none")]
    ty: Option<TypeJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pos: Option<PosJson>,
    #[serde(default = "Vec::new")]
    instrs: Vec<L>,
}

#[derive(Deserialize, Serialize)]
struct ParamJson<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow, rename = "type")]
    ty: TypeJson<'a>,
}

#[derive(Deserialize, Serialize)]
#[serde(untagged, expecting = "a type is a name or {\"ptr\": type}")]
enum TypeJson<'a> {
    Scalar(#[serde(borrow)] Cow<'a, str>),
    Pointer { ptr: Box<Self> },
}

#[derive(Clone, Copy, Deserialize, Serialize)]
struct PosJson {
    row: u32,
    col: u32,
}

/// A string that is borrowed where it has no escapes, even inside a list or option.
#[derive(Deserialize, Serialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct LineJson<'a> {
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    label: Option<Text<'a>>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    op: Option<Text<'a>>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    dest: Option<Text<'a>>,
    #[serde(borrow, rename = "type", skip_serializing_if = "Option::is_none")]
    ty: Option<TypeJson<'a>>,
    #[serde(borrow, skip_serializing_if = "Vec::is_empty")]
    funcs: Vec<Text<'a>>,
    #[serde(borrow, skip_serializing_if = "Vec::is_empty")]
    args: Vec<Text<'a>>,
    #[serde(borrow, skip_serializing_if = "Vec::is_empty")]
    labels: Vec<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pos: Option<PosJson>,
}

impl TypeJson<'_> {
    fn of(ty: Type) -> Self {
        match ty.pointee() {
            Some(pointee) => Self::Pointer { ptr: Box::new(Self::of(pointee)) },
            None => Self::Scalar(ty.representation().name().into()),
        }
    }

    /// The JSON reader limits how deep this recurses.
    fn resolve(&self, place: Place) -> Result<Type, Diagnostic> {
        match self {
            Self::Scalar(name) => scalar_type(name).map_err(|message| Diagnostic::new(place.text, message)),
            Self::Pointer { ptr } => ptr.resolve(place).map(Type::pointer),
        }
    }
}

/// Finds the positions of slices of the source, from front to back.
#[derive(Clone, Copy)]
struct Locator<'a> {
    /// The source from `pos` on.
    rest: &'a str,
    pos: Pos,
}

impl<'a> Locator<'a> {
    fn advance_to(&mut self, slice: &str) -> Self {
        let (skipped, rest) = self.rest.split_at(slice.as_ptr().addr() - self.rest.as_ptr().addr());
        self.pos = match skipped.rfind('\n') {
            Some(last) => {
                let lines = memchr::memchr_iter(b'\n', skipped.as_bytes()).count();
                Pos { line: self.pos.line + lines as u32, column: (skipped.len() - last) as u32 }
            }
            None => Pos { column: self.pos.column + skipped.len() as u32, ..self.pos },
        };
        self.rest = rest;
        *self
    }

    /// Parses `json`, which starts here.
    fn parse<T: Deserialize<'a>>(self, json: &'a str) -> Result<T, Diagnostic> {
        serde_json::from_str(json).map_err(|error| {
            let (line, column) = (error.line().max(1) as u32, error.column().max(1) as u32);
            let pos = Pos {
                line: self.pos.line + line - 1,
                column: if line == 1 { self.pos.column + column - 1 } else { column },
            };
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            Diagnostic::new(Span { pos, len: 1 }, format!("this is not Bril's JSON: {cause:.200}"))
        })
    }

    fn place(self, stated: Option<PosJson>) -> Place {
        Place {
            text: self.pos,
            source: stated.map_or(self.pos, |PosJson { row, col }| Pos { line: row, column: col }),
        }
    }
}

pub(super) fn parse(source: &str) -> Result<Vec<Func<'_>>, Diagnostics> {
    let json = source.trim_start_matches('\u{feff}');
    let mut locator = Locator { rest: source, pos: Pos { line: 1, column: 1 } }.advance_to(json);
    let program: ProgramJson<'_> = locator.parse(json)?;
    if let Some(import) = program.imports.first() {
        return Err(Diagnostic::new(locator.advance_to(import.get()).pos, NO_IMPORTS).into());
    }
    let located = program.functions.iter().map(|raw| (locator.advance_to(raw.get()), raw.get())).collect();
    Diagnostics::collect(map_in_parallel(located, source.len() / INSTRUCTION_BYTES, |(locator, json)| {
        function(locator, json).map_err(|error| vec![error])
    }))
}

fn function<'a>(mut locator: Locator<'a>, json: &'a str) -> Result<Func<'a>, Diagnostic> {
    let FuncJson::<&RawValue> { name, args, ty, pos, instrs } = locator.parse(json)?;
    let place = locator.place(pos);
    Ok(Func {
        notes: &[],
        name,
        params: args
            .into_iter()
            .map(|param| Ok((param.name, param.ty.resolve(place)?)))
            .collect::<Result<_, Diagnostic>>()?,
        result: ty.map(|ty| ty.resolve(place)).transpose()?,
        lines: instrs
            .iter()
            .map(|raw| line(locator.advance_to(raw.get()), raw.get()))
            .collect::<Result<_, _>>()?,
        place,
    })
}

fn line<'a>(locator: Locator<'a>, json: &'a str) -> Result<Line<'a>, Diagnostic> {
    let LineJson { label, op, dest, ty, funcs, args, labels, value, pos } = locator.parse(json)?;
    let place = locator.place(pos);
    let refuse = |message| Diagnostic::new(Span { pos: place.text, len: json.len() as u32 }, message);
    let op = match (label, op) {
        (Some(label), None) => return Ok(Line::Label(label.0, place)),
        (None, Some(op)) => op.0,
        _ => return Err(refuse("expected either a `label` or an `op`")),
    };
    let literal = |json: serde_json::Value| {
        let number = json.as_i64().map(Value::Int).or(json.as_f64().map(Value::Float));
        let other = json
            .as_bool()
            .map(Value::Bool)
            .or(json.as_str().and_then(|text| text.parse().ok()).map(Value::Char));
        number.or(other).ok_or_else(|| refuse("a `value` is a number, a truth value or one character"))
    };
    let names = |list: Vec<Text<'a>>| list.into_iter().map(|text| text.0);
    let instr = Instr {
        op,
        dest: dest.map(|dest| dest.0),
        ty: ty.map(|ty| ty.resolve(place)).transpose()?,
        args: names(args).collect::<SmallVec<_>>(),
        funcs: names(funcs).collect(),
        labels: names(labels).collect(),
        value: value.map(literal).transpose()?,
    };
    Ok(Line::Instr(instr, place))
}

/// One function, on one line.
pub(super) fn print(func: &Func<'_>, positions: Positions) -> String {
    let pos = |place: Place| {
        let row = place.source.known_line().filter(|_| positions == Positions::Include)?;
        Some(PosJson { row, col: place.source.column })
    };
    fn texts<'a>(names: &'a [Cow<'_, str>]) -> Vec<Text<'a>> {
        names.iter().map(|name| Text(Cow::Borrowed(name))).collect()
    }
    let instrs = func.lines.iter().map(|line| match line {
        Line::Label(label, place) => {
            LineJson { label: Some(Text(Cow::Borrowed(label))), pos: pos(*place), ..LineJson::default() }
        }
        Line::Instr(instr, place) => LineJson {
            label: None,
            op: Some(Text(Cow::Borrowed(&instr.op))),
            dest: instr.dest.as_deref().map(|dest| Text(dest.into())),
            ty: instr.ty.map(TypeJson::of),
            funcs: texts(&instr.funcs),
            args: texts(&instr.args),
            labels: texts(&instr.labels),
            value: instr.value.map(|value| match value {
                Value::Int(value) => value.into(),
                Value::Float(value) => value.into(),
                Value::Bool(value) => value.into(),
                Value::Char(value) => value.to_string().into(),
            }),
            pos: pos(*place),
        },
    });
    let args = func
        .params
        .iter()
        .map(|(name, ty)| ParamJson { name: Cow::Borrowed(name), ty: TypeJson::of(*ty) })
        .collect();
    let json = FuncJson {
        name: Cow::Borrowed(&func.name),
        args,
        ty: func.result.map(TypeJson::of),
        pos: pos(func.place),
        instrs: instrs.collect(),
    };
    serde_json::to_string(&json).expect("every key is a string")
}
