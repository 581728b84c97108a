//! What is odd about a listing in one reading of it. Its lines are taken from top to bottom, whatever the
//! jumps.

use rustc_hash::FxHashSet;

use super::operators::{Op, op};
use super::{Layout, Quad, fields, is_count, names};
use crate::names::spelling::is_temporary;
use crate::tac::loose::{Keyword, keyword};

#[derive(Default)]
pub(super) struct Flaws<'a> {
    /// The rows that assign a literal, or may go through an address.
    pub(super) impossible: FxHashSet<usize>,
    pub(super) early_temporaries: FxHashSet<&'a str>,
    pub(super) unread_temporaries: FxHashSet<&'a str>,
    /// The other names that are read before they are assigned.
    pub(super) without_value: FxHashSet<&'a str>,
}

#[derive(Default)]
pub(super) struct Walk<'a> {
    flaws: Flaws<'a>,
    is_numbered: bool,
    assigned: FxHashSet<&'a str>,
    /// The temporaries whose last value has not been read so far.
    unread: FxHashSet<&'a str>,
}

/// Whether a compiler made the name up, as a temporary or a register.
fn is_generated(name: &str) -> bool {
    is_temporary(name)
        || name.trim_start_matches(['%', '$', '_']).strip_prefix(['r', 'R']).is_some_and(is_count)
}

fn is_literal(operand: &str) -> bool {
    operand.starts_with(|c: char| c.is_ascii_digit() || "-&\"'".contains(c))
        || matches!(keyword(operand), Some(Keyword::Literal(_)))
}

/// Whether the operands of a statement with this operator get values there.
fn gives_values(op: Op) -> bool {
    matches!(op, Op::Func | Op::Keyword | Op::Statement("read" | "var" | "PopParam" | "formal" | "getretval"))
}

impl<'a> Walk<'a> {
    pub(super) fn new(is_numbered: bool) -> Self {
        Self { is_numbered, ..Self::default() }
    }

    pub(super) fn finish(mut self) -> Flaws<'a> {
        self.flaws.unread_temporaries.extend(self.unread);
        self.flaws
    }

    fn read(&mut self, text: &'a str) {
        for name in names(text) {
            self.unread.remove(name);
            if !self.assigned.contains(name) {
                let Flaws { early_temporaries, without_value, .. } = &mut self.flaws;
                if is_generated(name) { early_temporaries } else { without_value }.insert(name);
            }
        }
    }

    fn assign(&mut self, place: &'a str) {
        if place.contains(['[', '*']) {
            return self.read(place);
        }
        self.assigned.insert(place);
        if is_generated(place) && !self.unread.insert(place) {
            self.flaws.unread_temporaries.insert(place);
        }
    }

    pub(super) fn quad(&mut self, row: usize, quad: &'a Quad<'_>, is_result_first: bool) {
        let used = quad.used();
        let split = if is_result_first { used.split_first() } else { used.split_last() };
        let Some((&result, sources)) =
            split.filter(|(_, sources)| quad.op.has_result() && !sources.is_empty())
        else {
            // Which operand of a call is its result is settled later.
            let may_assign = gives_values(quad.op) || quad.op == Op::Call || used.contains(&"RET");
            for operand in used {
                if may_assign && !self.assigned.contains(operand) {
                    self.assign(operand)
                } else {
                    self.read(operand)
                }
            }
            return;
        };
        let is_jump = matches!(quad.op, Op::Binary(op) if op.is_comparison())
            && is_count(result.trim_matches(['(', ')']))
            && (self.is_numbered || quad.layout != Layout::Open);
        let may_be_indirect = match quad.op {
            Op::Load => is_generated(sources[0]) || self.unread.contains(result),
            Op::Store => is_generated(result),
            _ => false,
        };
        if may_be_indirect || is_literal(result) && !is_jump {
            self.flaws.impossible.insert(row);
        }
        for &source in sources.iter().chain(matches!(quad.op, Op::Update(_)).then_some(&result)) {
            self.read(source);
        }
        self.assign(result);
    }

    /// An infix statement, of which only the names matter.
    pub(super) fn statement(&mut self, line: &'a str) {
        let code = fields::code_and_tail(fields::prefix(line.trim()).1).0;
        let first = names(code).next().unwrap_or_default();
        let rest = code.strip_prefix(first).unwrap_or_default().trim_start();
        if rest.starts_with(":=") || rest.starts_with('=') && !rest.starts_with("==") {
            self.read(rest);
            self.assign(first);
        } else if gives_values(op(first)) || code.ends_with("):") {
            self.assigned.extend(names(code));
        } else {
            self.read(code);
        }
    }
}
