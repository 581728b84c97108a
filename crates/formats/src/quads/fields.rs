//! Cuts one line into its number, labels, operator and slots, where no header says how.

use std::borrow::Cow;

use super::columns::{Column, Columns, column};
use super::operators::{Op, op};
use super::{Layout, Quad, is_count, is_filler, split, words};
use crate::names::spelling::{is_temporary, plain_len};
use crate::tac::loose::{is_numbered_label, keyword};
use crate::tac::quoted_len;

/// The statement's number, if it has one, and the rest: `1`, `1:`, `1.`, `1)`, `(1)`, `1,`, `| 1 |` or
/// `Line 1:`.
pub(super) fn number(line: &str) -> (Option<&str>, &str) {
    let numbered = || {
        let titled = ["quad", "line"].iter().find_map(|title| {
            line.split_at_checked(title.len()).filter(|(start, _)| start.eq_ignore_ascii_case(title))
        });
        let start = titled.map(|(_, rest)| rest).filter(|rest| rest.starts_with(' ')).unwrap_or(line);
        let start = start.trim_start_matches(['|', ' ']);
        let opened = start.strip_prefix(['(', '[']).map(str::trim_start);
        let start = opened.unwrap_or(start);
        let (digits, rest) = start.split_at(start.find(|c: char| !c.is_ascii_digit()).unwrap_or(start.len()));
        let rest = if opened.is_some() { rest.trim_start().strip_prefix([')', ']'])? } else { rest };
        if digits.is_empty() || opened.is_none() && rest.starts_with(|c: char| c.is_alphabetic() || c == '_')
        {
            return None;
        }
        let rest = rest.trim_start();
        let is_operator = rest.starts_with("||")
            || rest.strip_prefix(":=").is_some_and(|after| !after.starts_with(['=', '[']));
        let rest = rest.strip_prefix([':', '.', ')', ',', '|', ';']).filter(|_| !is_operator).unwrap_or(rest);
        Some((Some(digits), rest.trim_start()))
    };
    numbered().unwrap_or((None, line))
}

/// The number and labels as infix TAC has them, and the rest.
pub(super) fn prefix(line: &str) -> (String, &str) {
    let (number, mut rest) = number(line);
    let mut prefix = number.map_or_else(String::new, |number| format!("{number}: "));
    while let Some((label, after)) = plain_len(rest).map(|len| rest.split_at(len)) {
        let after = after.trim_start();
        let is_before_mnemonic = || {
            is_numbered_label(label) && plain_len(after).is_some_and(|len| op(&after[..len]) != Op::Unknown)
        };
        rest = match after.strip_prefix(':') {
            Some(code) if !code.starts_with('=') => code.trim_start(),
            None if is_before_mnemonic() => after,
            _ => break,
        };
        prefix.extend([label, ": "]);
    }
    (prefix, rest)
}

/// The code, and then any comment or further statement. A `#` also marks numbers and temporaries.
pub(super) fn code_and_tail(line: &str) -> (&str, &str) {
    let ends_code = |&at: &usize| match line.as_bytes()[at] {
        b'/' => at > 0 && line[at + 1..].starts_with(['/', '*']),
        b'#' => {
            let marked = line[at + 1..].trim_start_matches('-');
            !marked.starts_with(|c: char| c.is_ascii_digit())
                && !plain_len(marked).is_some_and(|len| is_temporary(&marked[..len]))
        }
        _ => true,
    };
    let pieces = split(line, |c| "#;/".contains(c));
    let end = pieces.iter().skip(1).map(|&(start, _)| start - 1).find(ends_code).unwrap_or(line.len());
    (line[..end].trim_end(), &line[end..])
}

/// What is in the brackets that `code` consists of, which a word such as `Quad` may precede.
fn bracketed(code: &str) -> Option<&str> {
    let code = code.trim_end_matches(',');
    let (name, rest) = code.split_at(code.find(|c: char| !c.is_ascii_alphabetic())?);
    let is_wrapper = ["", "tac", "quad", "quadruple", "instr", "instruction"]
        .iter()
        .any(|known| name.eq_ignore_ascii_case(known));
    let brackets = [('(', ')'), ('[', ']'), ('<', '>'), ('{', '}')];
    let inner = brackets.iter().find_map(|&(open, close)| rest.strip_prefix(open)?.strip_suffix(close))?;
    // Anything else after such a word is a call.
    let starts_with_operator =
        || op(inner.split(',').next().unwrap_or_default().trim_matches([' ', '\'', '"'])) != Op::Unknown;
    (name.is_empty() || is_wrapper && (starts_with_operator() || inner.starts_with("op"))).then_some(inner)
}

/// The tuples on a line of a list that Python printed, if it starts or ends the list or has several.
pub(super) fn listed_tuples(line: &str) -> Option<Vec<&str>> {
    let inner = line.strip_prefix('[').unwrap_or(line);
    let inner = inner.strip_suffix(']').unwrap_or(inner).trim_end_matches(',');
    let tuples: Vec<&str> = split(inner, |c| c == ',').iter().map(|(_, tuple)| tuple.trim()).collect();
    tuples.iter().all(|own| own.starts_with("('") && own.ends_with(')')).then_some(tuples)
}

/// A tuple that Python printed has quotes around every field.
fn unquoted(field: &str, quote: Option<char>) -> Cow<'_, str> {
    quote.and_then(|quote| field.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(field).trim().into()
}

fn quote_of(field: &str) -> Option<char> {
    field.chars().next().filter(|c| matches!(c, '\'' | '"'))
}

/// `(j<, a, b, 104)`. Under a header, four fields are in the header's order.
pub(super) fn tuple<'a>(line: &'a str, header: Option<&Columns>) -> Option<Quad<'a>> {
    let (code, tail) = code_and_tail(line);
    let mut fields: Vec<&str> =
        split(bracketed(code)?, |c| c == ',').iter().map(|(_, field)| field.trim()).collect();
    let number = (fields.len() > 2 && is_count(fields[0])).then(|| fields.remove(0));
    if fields.len() > 4 {
        fields.pop_if(|last| last.is_empty());
    }
    let quote = quote_of(fields.first().filter(|_| fields.len() > 1)?);
    let mut fields: Vec<_> = fields.into_iter().map(|field| unquoted(field, quote)).collect();
    let quad = match (header, fields.len()) {
        (Some(header), 4) => header.reorder(fields),
        (_, count) => {
            Quad::new(fields.remove(0), fields, if count == 4 { Layout::Tuple } else { Layout::Open })
        }
    };
    Some(Quad { prefix: number.map_or_else(String::new, |number| format!("{number}: ")), tail, ..quad })
}

/// `op: +, arg1: a, arg2: b, result: t`, in brackets or not.
pub(super) fn keyed(line: &str) -> Option<Quad<'_>> {
    let (code, tail) = code_and_tail(line);
    let mut cells = Vec::new();
    for (_, field) in split(bracketed(code).unwrap_or(code), |c| c == ',' || c == '\t') {
        let (key, value) = field.split_once([':', '='])?;
        cells.push((column(key)?, value.trim()));
    }
    let has = |wanted| cells.iter().find(|(column, _)| *column == wanted);
    let quote = quote_of(has(Column::Arg1).or(has(Column::Result)).and(has(Column::Op))?.1);
    let cells = cells.into_iter().map(|(column, value)| (column, unquoted(value, quote)));
    Some(Quad { tail, ..Quad::from_cells(cells) })
}

/// Whether `;` separates the slots of a quadruple, and does not end a statement.
pub(super) fn has_semicolons(line: &str) -> bool {
    line.matches(';').count() > 2 && line.split(';').next().is_some_and(|word| op(word.trim()) != Op::Unknown)
}

/// `ADD a b t`, `+,a,b,t`, `ADD a, b -> t` or `t = ADD a, b`. Its operator may be unknown.
pub(super) fn bare(line: &str) -> Option<Quad<'_>> {
    let (code, tail) = if has_semicolons(line) { (line, "") } else { code_and_tail(line) };
    let mut fields = fields(bracketed(code).unwrap_or(code));
    let mut result = None;
    if matches!(fields[..], [_, "=" | ":=", _, _, ..]) && op(fields[2]) != Op::Unknown {
        result = fields.drain(..2).next();
    } else if matches!(fields[..], [_, _, "=" | ":=" | "<-" | "←", _, ..]) && op(fields[0]).has_result() {
        result = fields.drain(1..3).next();
    } else if let Some(arrow) = fields.iter().position(|field| matches!(*field, "->" | "=>" | "→")) {
        fields.remove(arrow);
        result = if arrow + 1 == fields.len() && !op(fields[0]).takes_label() { fields.pop() } else { None };
    }
    let (&word, operands) = fields.split_first()?;
    let kind = op(word);
    let is_sign = |field: &str| matches!(kind, Op::Test(_)) && super::operators::comparison(field).is_some();
    if result.is_some() && !kind.has_result() && kind != Op::Call
        || !operands
            .iter()
            .chain(&result)
            .all(|field| is_filler(field) || is_operand(field) || is_sign(field))
    {
        return None;
    }
    let layout = if result.is_some() { Layout::Stated } else { Layout::Open };
    let slots = operands.iter().copied().chain(result).map(Cow::from).collect();
    Some(Quad { tail, ..Quad::new(word, slots, layout) })
}

/// Spaces always separate fields. Between two commas, bars or semicolons there is at least an empty one.
fn fields(code: &str) -> Vec<&str> {
    // `ADD(a, b, t)`. In lower case it is more likely a call.
    if let Some((word, rest)) = code.split_once('(')
        && let Some(inner) = rest.strip_suffix(')')
        && word.chars().all(|c| c.is_ascii_uppercase() || c == '_')
        && op(word) != Op::Unknown
    {
        return [word]
            .into_iter()
            .chain(split(inner, |c| c == ',').iter().map(|(_, field)| field.trim()))
            .collect();
    }
    let has_bars = split(code, |c| c == '|').len() > 2 && !code.contains(',');
    let unframed = code.strip_prefix('|').unwrap_or(code);
    let code = if has_bars { unframed.strip_suffix('|').unwrap_or(unframed) } else { code };
    let mut fields = Vec::new();
    for (_, cell) in split(code, |c| c == ',' || c == ';' || has_bars && c == '|') {
        let words = words(cell);
        fields.extend(words.iter().map(|&(_, word)| word).chain(words.is_empty().then_some("")));
    }
    fields
}

/// Whether `field` is one name, literal or cell, perhaps with a sign before it.
fn is_operand(field: &str) -> bool {
    let bare = field.strip_prefix(['-', '*', '&', '^']).unwrap_or(field);
    let start = bare.split('[').next().unwrap_or_default();
    let is_in_brackets =
        bare.strip_prefix(['(', '[']).and_then(|rest| rest.strip_suffix([')', ']'])).is_some_and(is_count);
    field.starts_with(['"', '\'', '`']) && quoted_len(field) == Some(field.len())
        || is_in_brackets
        || start.contains(char::is_alphanumeric)
            && start
                .trim_end_matches(':')
                .replace("#-", "")
                .chars()
                .all(|c| c.is_alphanumeric() || "_.$@%#".contains(c))
            && (start == bare || bare.ends_with(']'))
}

impl Quad<'_> {
    /// Whether its operator is a word that an infix statement may start with.
    pub(super) fn may_be_infix(&self) -> bool {
        self.layout == Layout::Stated || keyword(&self.word).is_some() && !self.op.has_result()
    }
}
