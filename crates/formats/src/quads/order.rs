//! Settles whether results stand first or last, from the whole file.
//!
//! Operations all have one order, and each kind of copy may have its own. Every combination is tried, and
//! those with more flaws than another drop out: first for what cannot be assigned, then for temporaries that
//! are read before they are assigned, and for those that are never read. Last, one that needs no inputs beats
//! the rest.

use std::cmp::Reverse;
use std::str::FromStr;

use cfgopt_ir::Pos;
use rustc_hash::FxHashSet;

use super::flaws::{Flaws, Walk};
use super::operators::Op;
use super::{Layout, Quad, Row, fields};
use crate::Diagnostic;
use crate::spelling::comment_values;

const RESULT: &str = "result:";
/// Each doubles the work. Any further ones share the order of the last.
const MAX_KINDS: usize = 5;

/// Where quadruples and mnemonics have their result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultPlace {
    First,
    Last,
    /// Last in operations, and first in copies.
    Mixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("write `first`, `last` or `mixed`")]
pub struct UnknownPlace;

impl FromStr for ResultPlace {
    type Err = UnknownPlace;

    fn from_str(text: &str) -> Result<Self, UnknownPlace> {
        let places = [("first", Self::First), ("last", Self::Last), ("mixed", Self::Mixed)];
        places.into_iter().find(|&(name, _)| name == text).map(|(_, place)| place).ok_or(UnknownPlace)
    }
}

/// What a comment of the text says.
pub(super) fn stated_in(text: &str) -> Option<ResultPlace> {
    comment_values(text, RESULT).find_map(|value| value.parse().ok())
}

/// The quadruples that have one order.
#[derive(Clone, PartialEq, Eq)]
enum Kind {
    Operation,
    Copy { op: Op, word: String, is_last_slot_used: bool },
}

/// A bit for each kind, which is set if its result stands first. The lowest is for operations.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Reading(u8);

impl Reading {
    const ALL_LAST: Self = Self(0);

    fn is_first(self, kind: usize) -> bool {
        self.0 >> kind & 1 == 1
    }
}

struct Listing<'r, 'a> {
    rows: &'r [(Pos, Row<'a>)],
    kinds: Vec<Kind>,
    /// For each row whose order is open, its kind.
    kind_of: Vec<Option<usize>>,
    is_numbered: bool,
}

/// For each row, whether its result stands first.
pub(super) fn settle(rows: &[(Pos, Row<'_>)], stated: Option<ResultPlace>) -> Result<Vec<bool>, Diagnostic> {
    let listing = Listing::new(rows);
    let reading = listing.settle(stated)?;
    Ok(listing.kind_of.iter().map(|kind| kind.is_some_and(|kind| reading.is_first(kind))).collect())
}

/// Keeps those whose flaws all the others have too, if there are any such.
fn keep_best<'a, T: Eq + std::hash::Hash>(
    readings: &mut Vec<(Reading, Flaws<'a>)>,
    flaws: impl for<'f> Fn(&'f Flaws<'a>) -> &'f FxHashSet<T>,
) {
    let is_best = |own: &Flaws<'a>| readings.iter().all(|(_, other)| flaws(own).is_subset(flaws(other)));
    let best: Vec<Reading> =
        readings.iter().filter(|(_, own)| is_best(own)).map(|&(reading, _)| reading).collect();
    prefer(readings, |(reading, _)| best.contains(reading));
}

fn prefer<'a>(
    readings: &mut Vec<(Reading, Flaws<'a>)>,
    is_preferred: impl Fn(&(Reading, Flaws<'a>)) -> bool,
) {
    if readings.iter().any(&is_preferred) {
        readings.retain(is_preferred);
    }
}

impl<'r, 'a> Listing<'r, 'a> {
    fn new(rows: &'r [(Pos, Row<'a>)]) -> Self {
        let mut kinds = vec![Kind::Operation];
        let mut kind_of = |quad: &Quad<'_>| {
            let kind = match quad.layout {
                _ if !quad.op.has_result() || quad.operands.len() < 2 => return None,
                Layout::Stated => return None,
                // Tables put the parts of a copy wherever they fit.
                _ if quad.op.copies() || !quad.is_last_slot_used => Kind::Copy {
                    op: quad.op,
                    word: quad.word.to_lowercase(),
                    is_last_slot_used: quad.is_last_slot_used,
                },
                Layout::Named => return None,
                Layout::Tuple | Layout::Open => Kind::Operation,
            };
            if !kinds.contains(&kind) && kinds.len() < MAX_KINDS {
                kinds.push(kind.clone());
            }
            Some(kinds.iter().position(|known| *known == kind).unwrap_or(MAX_KINDS - 1))
        };
        let quads = || rows.iter().map(|(_, row)| if let Row::Quad(quad) = row { Some(quad) } else { None });
        let kind_of = quads().map(|quad| kind_of(quad?)).collect();
        let is_numbered = quads().flatten().any(|quad| fields::number(quad.prefix.trim_start()).0.is_some());
        Self { rows, kinds, kind_of, is_numbered }
    }

    /// The quadruples whose order is open, each with its row and kind.
    fn open(&self) -> impl Iterator<Item = (usize, &'r Quad<'a>, usize)> {
        self.rows.iter().zip(&self.kind_of).enumerate().filter_map(|(index, ((_, row), &kind))| match row {
            Row::Quad(quad) => Some((index, quad, kind?)),
            _ => None,
        })
    }

    fn settle(&self, stated: Option<ResultPlace>) -> Result<Reading, Diagnostic> {
        let has_operations = self.open().any(|(.., kind)| kind == 0);
        let all =
            (0..1 << self.kinds.len()).map(Reading).filter(|reading| has_operations || !reading.is_first(0));
        let mut readings: Vec<_> = all.map(|reading| (reading, self.flaws(reading))).collect();
        let least = readings
            .iter()
            .map(|(_, flaws)| &flaws.impossible)
            .min_by_key(|rows| (rows.len(), Reverse(rows.iter().min())));
        if let Some(&row) = least.and_then(|rows| rows.iter().min()) {
            return Err(self.impossible(row));
        }
        readings.retain(|(_, flaws)| flaws.impossible.is_empty());
        if let Some(place) = stated {
            return self.as_stated(readings, place);
        }
        keep_best(&mut readings, |flaws| &flaws.early_temporaries);
        // Literals may rule out one order and temporaries the other, where the file has both.
        let (best, other) = (&readings[0].1, self.flaws(Reading(readings[0].0.0 ^ 1)));
        if let Some(&row) = other.impossible.iter().min()
            && other.early_temporaries.len() <= best.early_temporaries.len()
            && !best.early_temporaries.is_subset(&other.early_temporaries)
        {
            return Err(self.impossible(row));
        }
        let has_usual = |readings: &[(Reading, Flaws<'_>)]| {
            readings[0].0 == Reading::ALL_LAST && self.open().all(|(_, quad, _)| quad.fills_result_slot())
        };
        let was_usual = has_usual(&readings);
        keep_best(&mut readings, |flaws| &flaws.unread_temporaries);
        if was_usual {
            return if has_usual(&readings) {
                Ok(Reading::ALL_LAST)
            } else {
                Err(self.doubt(Reading::ALL_LAST, readings[0].0))
            };
        }
        if has_operations {
            self.prefer_one_order(&mut readings);
        }
        // A fragment may have inputs, so it says little that one reading has fewer, unless it has none.
        let operands: FxHashSet<&str> = self.open().flat_map(|(_, quad, _)| quad.used()).collect();
        prefer(&mut readings, |(_, flaws)| flaws.without_value.is_disjoint(&operands));
        match readings[..] {
            [(one, _), .., (other, _)] => Err(self.doubt(one, other)),
            _ => Ok(readings[0].0),
        }
    }

    fn as_stated(
        &self,
        mut readings: Vec<(Reading, Flaws<'_>)>,
        place: ResultPlace,
    ) -> Result<Reading, Diagnostic> {
        prefer(&mut readings, |(reading, _)| reading.is_first(0) == (place == ResultPlace::First));
        for kind in 1..self.kinds.len() {
            prefer(&mut readings, |(reading, _)| reading.is_first(kind) == (place != ResultPlace::Last));
        }
        let reading = readings[0].0;
        let contradicts = |&(_, _, kind): &(usize, &Quad<'_>, usize)| {
            kind == 0 && reading.is_first(0) != (place == ResultPlace::First)
        };
        match self.open().find(contradicts) {
            Some(_) => {
                Err(self
                    .impossible(self.flaws(Reading(reading.0 ^ 1)).impossible.into_iter().min().unwrap_or(0)))
            }
            None => Ok(reading),
        }
    }

    /// Where operations have their result first, so do copies. A copy with an empty slot between its operands
    /// has its result in the same slot as they do.
    fn prefer_one_order(&self, readings: &mut Vec<(Reading, Flaws<'_>)>) {
        for kind in 1..self.kinds.len() {
            let mut copies = self.open().filter(|&(.., own)| own == kind).map(|(_, quad, _)| quad);
            if copies.all(|quad| quad.has_empty_slot() && quad.is_last_slot_used) {
                prefer(readings, |(reading, _)| reading.is_first(kind) == reading.is_first(0));
            } else if !matches!(self.kinds[kind], Kind::Copy { op: Op::Store, .. }) {
                prefer(readings, |(reading, _)| reading.is_first(kind) || !reading.is_first(0));
            }
        }
    }

    fn doubt(&self, one: Reading, other: Reading) -> Diagnostic {
        let differs = |&(.., kind): &(usize, &Quad<'_>, usize)| one.is_first(kind) != other.is_first(kind);
        let (row, quad, kind) = self.open().find(differs).expect("every kind has a row");
        let (first, last) = (&quad.operands[0], &quad.operands[quad.operands.len() - 1]);
        let message = format!(
            "either `{first}` or `{last}` could be the result, and the rest of the file does not say which"
        );
        let for_first = if kind == 0 || other.is_first(0) { "first" } else { "mixed" };
        let help = format!(
            "give `--result {for_first}` for `{first}` or `--result last` for `{last}`, or a line such as \
             `# {RESULT} last`"
        );
        Diagnostic::new(self.rows[row].0, message).help(help)
    }

    fn impossible(&self, row: usize) -> Diagnostic {
        let (pos, row) = &self.rows[row];
        match row {
            Row::Quad(quad) if matches!(quad.op, Op::Load | Op::Store) => {
                Diagnostic::new(*pos, format!("`{}` could copy here, or go through an address", quad.word))
                    .help("write `x = y`, `x = *p` or `*p = x`")
            }
            _ => Diagnostic::new(*pos, "this has a literal where the other lines have their result"),
        }
    }

    fn flaws(&self, reading: Reading) -> Flaws<'r> {
        let mut walk = Walk::new(self.is_numbered);
        for (index, ((_, row), kind)) in self.rows.iter().zip(&self.kind_of).enumerate() {
            match row {
                Row::Quad(quad) => walk.quad(index, quad, kind.is_some_and(|kind| reading.is_first(kind))),
                Row::Kept(line) => walk.statement(line),
                Row::Made(line) => walk.statement(line),
            }
        }
        walk.finish()
    }
}
