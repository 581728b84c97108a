//! A JSON list of `{"op", "arg1", "arg2", "result"}` objects, or of lists in that order.

use std::borrow::Cow;
use std::collections::BTreeMap;

use cfgopt_ir::Pos;
use serde_json::Value;
use serde_json::value::RawValue;

use super::columns::{Column, column};
use super::{Layout, Quad, Row};
use crate::{Diagnostic, Diagnostics};

fn content(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

pub(super) fn is_json(text: &str) -> bool {
    let mut marks = content(text).chars().filter(|c| !c.is_whitespace());
    matches!((marks.next(), marks.next()), (Some('['), Some('{' | '[' | ']')) | (Some('{'), Some('"')))
}

pub(super) fn rows(text: &str) -> Result<Vec<(Pos, Row<'_>)>, Diagnostics> {
    let malformed = |error: serde_json::Error| {
        let pos = Pos { line: error.line() as u32, column: error.column() as u32 };
        Diagnostic::new(pos, format!("this is not a JSON list of quadruples: {error}"))
    };
    let mut list = content(text);
    if list.trim_start().starts_with('{') {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(list).map_err(malformed)?;
        let mut lists = members.into_values().map(RawValue::get).filter(|member| member.starts_with('['));
        let only = lists.next().filter(|_| lists.next().is_none());
        list = only.ok_or_else(|| {
            Diagnostic::new(Pos { line: 1, column: 1 }, "this object should hold one list, of quadruples")
        })?;
    }
    let elements: Vec<&RawValue> = serde_json::from_str(list).map_err(malformed)?;
    let (mut pos, mut offset) = (Pos { line: 1, column: 1 }, 0);
    let rows = elements.into_iter().map(|element| {
        let start = element.get().as_ptr().addr() - text.as_ptr().addr();
        for byte in text[std::mem::replace(&mut offset, start)..start].bytes() {
            pos = if byte == b'\n' {
                Pos { line: pos.line + 1, column: 1 }
            } else {
                Pos { column: pos.column + 1, ..pos }
            };
        }
        quad(element)
            .map(|quad| (pos, Row::Quad(quad)))
            .map_err(|message| vec![Diagnostic::new(pos, message)])
    });
    Diagnostics::collect(rows.collect())
}

fn quad(element: &RawValue) -> Result<Quad<'static>, String> {
    let members = match serde_json::from_str(element.get()).map_err(|error| error.to_string())? {
        Value::Object(members) => members,
        Value::Array(values) if values.len() == 4 => {
            let mut fields = values.iter().map(text).collect::<Result<Vec<_>, _>>()?;
            return Ok(Quad::new(fields.remove(0), fields, Layout::Tuple));
        }
        _ => return Err("a quadruple is an object, or a list of 4 values".to_owned()),
    };
    let mut cells = Vec::new();
    for (key, value) in &members {
        match (column(key), value) {
            (Some(column), _) => cells.push((column, text(value)?)),
            (None, Value::Array(args)) if key == "args" && args.len() <= 3 => {
                for (column, arg) in [Column::Arg1, Column::Arg2, Column::Arg3].into_iter().zip(args) {
                    cells.push((column, text(arg)?));
                }
            }
            _ => {
                let key = key.escape_debug();
                return Err(format!(
                    "unknown key `{key}`; a quadruple has `op`, `arg1`, `arg2` and `result`"
                ));
            }
        }
    }
    // The order of an object's members says nothing.
    cells.sort_by_key(|&(column, _)| column as u8);
    Ok(Quad::from_cells(cells.into_iter()))
}

fn text(value: &Value) -> Result<Cow<'static, str>, String> {
    Ok(match value {
        Value::Null => "".into(),
        Value::String(text) => text.trim().replace('\n', "\\n").replace('\r', "\\r").into(),
        Value::Number(_) | Value::Bool(_) => value.to_string().into(),
        _ => return Err("each part of a quadruple is a string, a number or null".to_owned()),
    })
}
