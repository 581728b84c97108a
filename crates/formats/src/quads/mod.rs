//! Lines with the operator first, which are rewritten as infix TAC: quadruples as tuples, in columns, in a
//! spreadsheet or as JSON, and mnemonics. Infix statements may stand among them.
//!
//! [`rows`] sorts the lines, [`order`] settles where results stand, and [`meaning`] writes each statement.

mod basic;
mod columns;
mod fields;
mod flaws;
mod habits;
mod json;
mod jumps;
mod meaning;
mod operators;
mod order;
mod repeated;
mod rows;
mod spreadsheet;
mod statements;

use std::borrow::Cow;

use cfgopt_ir::Pos;

use self::columns::Columns;
use self::operators::Op;
pub(crate) use self::operators::computes;
pub use self::order::{ResultPlace, UnknownPlace};
pub(crate) use self::rows::is_framed_row;
use crate::rewritten::{Rewritten, trimmed_lines};
use crate::tac::quoted_len;
use crate::{Diagnostics, ReadOptions, Spelling, spelling};

/// How far into a file its first quadruple or header may be.
const LINES_SEARCHED: usize = 100;

const TWO_LISTINGS: &str =
    "these quadruples could repeat the code above them, or go on from it; keep one listing";

/// What a line says about which of its operands is the result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    /// `t = ADD a, b` or `ADD a, b -> t`. The result has been moved to the end.
    Stated,
    /// A header or a key names each slot. The result's has been moved to the end.
    Named,
    /// Four fields in brackets, of which the last is usually the result.
    Tuple,
    Open,
}

struct Quad<'a> {
    /// The statement's indentation, number and labels, as they would stand before an infix statement.
    prefix: String,
    /// The operator as it is written.
    word: Cow<'a, str>,
    op: Op,
    /// Those of the slots that are used.
    operands: Vec<Cow<'a, str>>,
    slots: usize,
    is_last_slot_used: bool,
    layout: Layout,
    /// A comment, or what follows a `;`.
    tail: &'a str,
}

impl<'a> Quad<'a> {
    fn new(word: impl Into<Cow<'a, str>>, slots: Vec<Cow<'a, str>>, layout: Layout) -> Self {
        let word = word.into();
        Self {
            prefix: String::new(),
            op: operators::op(&word),
            word,
            slots: slots.len(),
            is_last_slot_used: slots.last().is_some_and(|last| !is_filler(last)),
            operands: slots.into_iter().filter(|slot| !is_filler(slot)).collect(),
            layout,
            tail: "",
        }
    }

    fn used(&self) -> Vec<&str> {
        self.operands.iter().map(|operand| &**operand).collect()
    }

    fn has_empty_slot(&self) -> bool {
        self.operands.len() < self.slots
    }

    /// Whether its last operand stands in a slot that is meant for the result.
    fn fills_result_slot(&self) -> bool {
        self.layout != Layout::Open && self.is_last_slot_used
    }

    /// Words in quotes have been passed over so far, and an operator may stand in them.
    fn respell(&mut self, spellings: &[Spelling]) {
        if let Some(meaning) = spelling::meaning_of(&self.word, spellings) {
            (self.op, self.word) = (operators::op(meaning), meaning.to_owned().into());
        }
    }
}

enum Row<'a> {
    Quad(Quad<'a>),
    /// A whole line that is left for the infix reader: a title, a comment, a label or a statement.
    Kept(&'a str),
    /// An infix statement for a line that had other words.
    Made(String),
}

type Rows<'a> = [(Pos, Row<'a>)];

fn quads<'r, 'a>(rows: &'r Rows<'a>) -> impl Iterator<Item = &'r Quad<'a>> + Clone {
    rows.iter().filter_map(|(_, row)| if let Row::Quad(quad) = row { Some(quad) } else { None })
}

/// Whether a slot only says that it is not used.
fn is_filler(slot: &str) -> bool {
    slot.chars().all(|c| "_-–—/ ".contains(c))
        || ["null", "none", "nil", "(null)", "n/a"].iter().any(|word| slot.eq_ignore_ascii_case(word))
}

fn is_count(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether the text has quadruples that show at a glance, so that it is not to be tried as infix TAC.
pub(crate) fn are_in(text: &str) -> bool {
    let lines = trimmed_lines(text).map(|(_, line)| line).filter(|line| !line.is_empty());
    let mut before_any_brace = lines.take(LINES_SEARCHED).take_while(|line| !line.ends_with('{'));
    let is_quad = |line: &str| {
        line.contains(',') && fields::tuple(fields::prefix(line).1, None).is_some()
            || fields::has_semicolons(fields::number(line).1)
    };
    json::is_json(text) || before_any_brace.any(|line| Columns::from_header(line).is_some() || is_quad(line))
}

/// `None` if no line has to change.
pub(crate) fn rewrite(text: &str, options: &ReadOptions) -> Result<Option<Rewritten>, Diagnostics> {
    let unquoted = if json::is_json(text) { None } else { spreadsheet::unquoted(text) };
    let text = unquoted.as_deref().unwrap_or(text);
    let renamed = statements::with_plain_temporaries(text);
    let text = renamed.as_deref().unwrap_or(text);
    let mut rows = if json::is_json(text) {
        json::rows(text)?
    } else {
        let rows = rows::of(text)?;
        if renamed.is_none() && rows.iter().all(|(_, row)| matches!(row, Row::Kept(_))) {
            return Ok(None);
        }
        rows
    };
    for (_, row) in &mut rows {
        if let Row::Quad(quad) = row {
            quad.respell(&options.spellings);
        }
    }
    let place = options.result.or_else(|| order::stated_in(text));
    meaning::rewrite(rows, place, !text.contains('$')).map(Some)
}

/// The pieces of `text` between the separators that are in no quotes or brackets, with their offsets.
fn split(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<(usize, &str)> {
    let (mut pieces, mut start, mut depth, mut quoted_to) = (Vec::new(), 0, 0_u32, 0);
    for (at, c) in text.char_indices() {
        match c {
            _ if at < quoted_to => {}
            '"' | '\'' | '`' => quoted_to = at + quoted_len(&text[at..]).unwrap_or(0),
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ if depth == 0 && is_separator(c) => {
                pieces.push((start, &text[std::mem::replace(&mut start, at + c.len_utf8())..at]))
            }
            _ => {}
        }
    }
    pieces.push((start, &text[start..]));
    pieces
}

/// The pieces of `text` between spaces, with their offsets.
fn words(text: &str) -> Vec<(usize, &str)> {
    split(text, char::is_whitespace).into_iter().filter(|(_, word)| !word.is_empty()).collect()
}

/// The names in `text`, outside its quotes.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split('"').step_by(2);
    let runs = parts.flat_map(|part| part.split(|c: char| !c.is_alphanumeric() && !"_$@%.".contains(c)));
    runs.filter(|run| run.contains(char::is_alphanumeric) && !run.starts_with(|c: char| c.is_ascii_digit()))
}
