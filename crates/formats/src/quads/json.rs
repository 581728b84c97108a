//! A JSON list of `{"op", "arg1", "arg2", "result"}` objects, or of lists in that order.

use std::collections::BTreeMap;

use cfgopt_ir::Pos;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Quad, Row, slot};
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
    let fields: Vec<(String, Value)> =
        match serde_json::from_str(element.get()).map_err(|error| error.to_string())? {
            Value::Object(members) => members.into_iter().collect(),
            Value::Array(values) if values.len() == 4 => {
                ["op", "arg1", "arg2", "result"].map(str::to_owned).into_iter().zip(values).collect()
            }
            _ => return Err("a quadruple is an object, or a list of 4 values".to_owned()),
        };
    let (mut quad, mut label) = (Quad::default(), String::new());
    for (key, value) in fields {
        let text = match value {
            Value::Null => continue,
            Value::String(text) => text.trim().replace('\n', "\\n").replace('\r', "\\r"),
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => return Err(format!("`{}` should be a string, a number or null", key.escape_debug())),
        };
        let operand = slot(&text).to_owned();
        match key.to_lowercase().as_str() {
            "op" | "operator" | "operation" => quad.op = text.into(),
            "arg1" | "operand1" => quad.arg1 = operand.into(),
            "arg2" | "operand2" => quad.arg2 = operand.into(),
            "arg3" => quad.arg3 = operand.into(),
            "result" | "res" | "dest" | "target" => quad.result = operand.into(),
            "label" => label = operand,
            "index" | "id" => quad.prefix = operand.into(),
            "line" | "comment" => {}
            _ => {
                return Err(format!(
                    "unknown key `{}`; a quadruple has `op`, `arg1`, `arg2` and `result`",
                    key.escape_debug()
                ));
            }
        }
    }
    if !label.is_empty() {
        if super::meaning::takes_label(&quad.op) && quad.result.is_empty() {
            quad.result = label.into();
        } else {
            quad.prefix = format!("{} {label}:", quad.prefix).into();
        }
    }
    Ok(quad)
}
