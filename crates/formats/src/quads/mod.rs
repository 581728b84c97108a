//! Quadruples, as tuples, as columns under a header or as JSON. They are rewritten as infix TAC.

mod columns;
mod json;
mod meaning;
mod tuples;

use std::borrow::Cow;

use cfgopt_ir::Pos;

use self::columns::Columns;
use crate::Diagnostics;
use crate::rewritten::{Rewritten, trimmed_lines};

/// How far into a file its first quadruple or header may be.
const LINES_SEARCHED: usize = 100;

/// An operand, or an empty string if the slot is not used.
type Slot<'a> = Cow<'a, str>;

#[derive(Default)]
struct Quad<'a> {
    /// The statement's number or label, as it would stand before an infix statement.
    prefix: Cow<'a, str>,
    op: Cow<'a, str>,
    arg1: Slot<'a>,
    arg2: Slot<'a>,
    /// Only JSON has a third.
    arg3: Slot<'a>,
    result: Slot<'a>,
}

enum Row<'a> {
    Quad(Quad<'a>),
    /// A line that is left for the infix reader: a title, a comment, a label or a statement.
    Other(&'a str),
}

fn slot(text: &str) -> &str {
    let is_filler = text.chars().all(|c| "_-–—/".contains(c))
        || ["null", "none", "nil"].iter().any(|word| text.eq_ignore_ascii_case(word));
    if is_filler { "" } else { text }
}

pub(crate) fn are_in(text: &str) -> bool {
    let lines = trimmed_lines(text).map(|(_, line)| line).filter(|line| !line.is_empty());
    let mut before_any_brace = lines.take(LINES_SEARCHED).take_while(|line| !line.ends_with('{'));
    json::is_json(text)
        || before_any_brace.any(|line| Columns::from_header(line).is_some() || tuples::parse(line).is_some())
}

pub(crate) fn rewrite(text: &str) -> Result<Rewritten, Diagnostics> {
    let rows = if json::is_json(text) { json::rows(text)? } else { text_rows(text)? };
    meaning::rewrite(&rows)
}

fn text_rows(text: &str) -> Result<Vec<(Pos, Row<'_>)>, Diagnostics> {
    let (mut rows, mut errors, mut columns) = (Vec::new(), Vec::new(), None::<Columns>);
    for ((pos, line), whole) in trimmed_lines(text).zip(text.lines()) {
        if let Some(header) = Columns::from_header(whole) {
            columns = Some(header);
            continue;
        }
        let quad = tuples::parse(line).or_else(|| columns.as_ref()?.parse(whole));
        match quad {
            None => rows.push((pos, Row::Other(line))),
            Some(Ok(quad)) if let Some(columns) = columns.as_ref().filter(|_| line.ends_with(')')) => {
                rows.push((pos, Row::Quad(columns.reorder(quad))))
            }
            Some(Ok(quad)) => rows.push((pos, Row::Quad(quad))),
            Some(Err(message)) => errors.push(crate::Diagnostic::new(pos, message)),
        }
    }
    Diagnostics::check(errors).map(|()| rows)
}

/// The pieces of `text` between the separators that are in no quotes or brackets, with their offsets.
fn split(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<(usize, &str)> {
    let (mut pieces, mut start, mut depth, mut quote, mut is_escaped) = (Vec::new(), 0, 0_u32, None, false);
    for (at, c) in text.char_indices() {
        match (quote, c) {
            (Some(open), _) => quote = quote.filter(|_| is_escaped || c != open),
            (None, '"' | '\'') => quote = Some(c),
            (None, '(' | '[') => depth += 1,
            (None, ')' | ']') => depth = depth.saturating_sub(1),
            _ if depth == 0 && is_separator(c) => {
                pieces.push((start, &text[std::mem::replace(&mut start, at + c.len_utf8())..at]))
            }
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    pieces.push((start, &text[start..]));
    pieces
}
