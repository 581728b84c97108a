//! What each quadruple means, as an infix statement.

use cfgopt_ir::{BinaryOp, Pos, UnaryOp};
use rustc_hash::FxHashSet;

use super::{Quad, Row, split};
use crate::names::spelling::is_temporary;
use crate::rewritten::Rewritten;
use crate::tac::loose::{Keyword, keyword};
use crate::{Diagnostic, Diagnostics};

const SIGNS: [&str; 16] =
    ["+", "-", "–", "*", "×", "/", "%", "&", "|", "^", "<<", ">>", "&&", "||", "!", "~"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Op<'a> {
    Assign,
    Operator(&'a str),
    Load,
    Store,
    Label,
    Goto,
    /// `if` or `ifFalse`.
    Test(&'a str),
    /// A jump on a comparison.
    Compare(&'static str),
    Call,
    /// A statement that is its keyword and its operands.
    Statement(&'a str),
    Unknown,
}

fn comparison(word: &str) -> Option<&'static str> {
    Some(match word {
        "<" | "l" | "lt" => "<",
        "<=" | "≤" | "le" => "<=",
        ">" | "g" | "gt" => ">",
        ">=" | "≥" | "ge" => ">=",
        "=" | "==" | "e" | "eq" => "==",
        "!=" | "<>" | "≠" | "ne" => "!=",
        _ => return None,
    })
}

fn op(text: &str) -> Op<'_> {
    let word = text.to_lowercase().replace(' ', "");
    let jumps_on = ["if_", "j_", "if", "j", "b"].iter().find_map(|jump| comparison(word.strip_prefix(jump)?));
    match (word.as_str(), keyword(&word)) {
        ("=" | ":=" | "<-" | "←" | "assign" | "copy" | "mov" | "move", _) => Op::Assign,
        ("=[]" | "[]", _) => Op::Load,
        ("[]=", _) => Op::Store,
        ("j" | "br", _) | (_, Some(Keyword::Goto)) => Op::Goto,
        ("jt" | "jtrue" | "jmpt" | "if_goto" | "ifgoto", _) | (_, Some(Keyword::If)) => Op::Test("if"),
        ("jf" | "jfalse" | "jmpf" | "jez" | "gotof", _) | (_, Some(Keyword::IfFalse)) => Op::Test("ifFalse"),
        _ if let Some(comparison) = jumps_on => Op::Compare(comparison),
        ("@", _) => Op::Operator("-"),
        ("sys", _) => Op::Statement("halt"),
        (_, Some(Keyword::Label)) => Op::Label,
        (_, Some(Keyword::Call)) => Op::Call,
        (_, Some(Keyword::Unary(UnaryOp::Neg))) => Op::Operator("-"),
        (_, Some(Keyword::Unary(_) | Keyword::Binary(_))) => Op::Operator(text),
        _ if SIGNS.contains(&word.as_str()) => Op::Operator(text),
        _ if comparison(&word).is_some() && !word.contains(char::is_alphabetic) => Op::Operator(text),
        (_, Some(_)) => Op::Statement(text),
        _ => Op::Unknown,
    }
}

pub(super) fn takes_label(text: &str) -> bool {
    matches!(op(text), Op::Label | Op::Goto | Op::Test(_) | Op::Compare(_))
}

/// What the file as a whole says about its names, which settles the forms that differ between courses.
#[derive(Default)]
struct Evidence<'a> {
    labels: FxHashSet<&'a str>,
    assigned: FxHashSet<&'a str>,
    arrays: FxHashSet<&'a str>,
    indexes: FxHashSet<&'a str>,
    /// Whether `:=` assigns, so that `=` is free to compare.
    has_walrus: bool,
    /// Whether there are infix statements too, whose assignments are not known here.
    is_mixed: bool,
}

impl Quad<'_> {
    fn used(&self) -> Vec<&str> {
        [&self.arg1, &self.arg2, &self.arg3, &self.result]
            .into_iter()
            .map(|slot| &**slot)
            .filter(|slot| !slot.is_empty())
            .collect()
    }
}

pub(super) fn rewrite(rows: &[(Pos, Row<'_>)]) -> Result<Rewritten, Diagnostics> {
    let mut evidence = Evidence::default();
    for (_, row) in rows {
        evidence.add(row);
    }
    let (mut infix, mut errors) = (Rewritten::default(), Vec::new());
    let mut seen = FxHashSet::default();
    for (pos, row) in rows {
        if let Row::Quad(quad) = row
            && !evidence.is_mixed
        {
            errors.extend(check_order(quad, &mut seen).map(|error| Diagnostic::new(*pos, error)));
        }
        match row {
            Row::Other(line) => infix.push(*pos, line),
            Row::Quad(quad) => match evidence.statement(quad) {
                Ok(statement) => infix.push(*pos, format!("{} {statement}", quad.prefix)),
                Err(message) => errors.push(Diagnostic::new(*pos, message)),
            },
        }
    }
    Diagnostics::check(errors).map(|()| infix)
}

/// A temporary that is first seen in the first slot suggests that results come first in this file.
fn check_order<'a>(quad: &'a Quad<'_>, seen: &mut FxHashSet<&'a str>) -> Option<String> {
    let is_new = matches!(op(&quad.op), Op::Assign | Op::Operator(_))
        && is_temporary(&quad.arg1)
        && !seen.contains(&*quad.arg1);
    seen.extend(quad.used());
    let fix = "put results last, or add a header such as `Op Result Arg1 Arg2`";
    is_new.then(|| format!("`{}` has no value yet, so it could be the result; {fix}", quad.arg1))
}

/// The slot as one operand, whatever stands beside it.
fn operand(slot: &str) -> String {
    let is_simple = slot.trim_start_matches('-').chars().all(|c| c.is_alphanumeric() || "_.$@[]".contains(c));
    if is_simple { slot.to_owned() } else { format!("({slot})") }
}

fn is_number(slot: &str) -> bool {
    slot.parse::<f64>().is_ok() && !slot.starts_with(char::is_alphabetic)
}

impl<'a> Evidence<'a> {
    fn add(&mut self, row: &'a Row<'_>) {
        let quad = match row {
            Row::Quad(quad) => quad,
            Row::Other(line) => {
                self.is_mixed |= line.contains('=') && line.starts_with(char::is_alphanumeric);
                return self.labels.extend(line.strip_suffix(':'));
            }
        };
        self.labels.extend(quad.prefix.trim().strip_suffix(':').into_iter().chain(quad.op.strip_suffix(':')));
        self.has_walrus |= quad.op == ":=";
        match op(&quad.op) {
            Op::Label => self.labels.extend(quad.used()),
            Op::Statement(word) if !matches!(keyword(word), Some(Keyword::Read | Keyword::Scan)) => {}
            Op::Store | Op::Goto | Op::Test(_) | Op::Compare(_) => {}
            kind => {
                self.assigned.extend(quad.used().last());
                if kind == Op::Load {
                    self.arrays.insert(&quad.arg1);
                    self.indexes.insert(&quad.arg2);
                }
            }
        }
    }

    fn statement(&self, quad: &Quad<'_>) -> Result<String, String> {
        let (kind, used) = (op(&quad.op), quad.used());
        let is_cut = |slot: &&&str| {
            split(slot, |c| ";#{}".contains(c)).len() > 1
                || !slot.starts_with(['"', '\'']) && (slot.contains("//") || slot.contains("/*"))
        };
        if let Some(slot) = used.iter().find(is_cut).or([&*quad.prefix, &*quad.op].iter().find(is_cut)) {
            return Err(format!("`{:.40}` is not an operand", slot.escape_debug().to_string()));
        }
        let has_result = !quad.result.is_empty();
        Ok(match (kind, &used[..]) {
            (Op::Assign, &[value, dest]) if has_result => format!("{dest} = {value}"),
            (Op::Assign, &[a, b, dest]) if self.has_walrus && quad.op == "=" => {
                self.operation("==", a, b, dest)
            }
            (Op::Assign, &[_, _] | &[_, _, _]) => {
                return Err("an assignment has its value in the first slot, and its destination in the last"
                    .to_owned());
            }
            (Op::Operator(sign), &[a, dest]) if has_result => format!("{dest} = {sign} {}", operand(a)),
            (Op::Operator(sign), &[a, b, dest]) => self.operation(sign, a, b, dest),
            (Op::Load, &[array, index, dest]) => format!("{dest} = {}[{index}]", operand(array)),
            (Op::Load, &[element, dest]) | (Op::Store, &[element, dest])
                if element.contains('[') != dest.contains('[') =>
            {
                format!("{dest} = {element}")
            }
            (Op::Store, &[first, index, last]) => self.store(first, index, last)?,
            (Op::Label, &[label]) if is_number(label) => format!("{label}:"),
            (Op::Label, &[label]) => format!("label {label}"),
            (Op::Goto, &[target]) => format!("goto {target}"),
            // Some fill the empty slots with 0 or -1.
            (Op::Goto, &["0" | "-1", "0" | "-1", target]) => format!("goto {target}"),
            (Op::Test(word), &[condition, target] | &[condition, "0" | "-1" | "goto", target]) => {
                format!("{word} {condition} goto {target}")
            }
            (Op::Test(word), &[a, sign, b, target]) => {
                format!("{word} {} {sign} {} goto {target}", operand(a), operand(b))
            }
            (Op::Compare(sign), &[a, b, target]) => {
                format!("if {} {sign} {} goto {target}", operand(a), operand(b))
            }
            (Op::Call, &[callee]) => format!("call {callee}"),
            (Op::Call, &[callee, count] | &[count, callee]) if is_number(count) => {
                format!("call {callee}, {count}")
            }
            (Op::Call, &[callee, dest]) if has_result => format!("{dest} = call {callee}"),
            (Op::Call, &[callee, count, dest]) => format!("{dest} = call {callee}, {count}"),
            (Op::Statement(word), &[] | &[_]) => format!("{word} {}", used.concat()),
            (Op::Unknown, []) if quad.op == "main" || quad.op.ends_with(':') => {
                format!("{}:", quad.op.trim_end_matches(':'))
            }
            (Op::Unknown, _) => {
                return Err(format!("unknown operator `{:.40}`", quad.op.escape_debug().to_string()));
            }
            _ => {
                return Err(format!(
                    "`{}` does not take these {} operands in these slots",
                    quad.op,
                    used.len()
                ));
            }
        })
    }

    /// A comparison whose result is a label is a jump.
    fn operation(&self, sign: &str, a: &str, b: &str, result: &str) -> String {
        let compares = comparison(sign).is_some()
            || matches!(keyword(sign), Some(Keyword::Binary(op)) if BinaryOp::is_comparison(op));
        let value = format!("{} {sign} {}", operand(a), operand(b));
        if compares && (self.labels.contains(result) || is_number(result)) {
            format!("if {value} goto {result}")
        } else {
            format!("{result} = {value}")
        }
    }

    /// Courses put the array first or last, with the index in the middle.
    fn store(&self, first: &str, index: &str, last: &str) -> Result<String, String> {
        let may_be_array = |name: &str| !is_number(name) && !self.assigned.contains(name);
        let (array, value) =
            match ([first, last].map(|name| self.arrays.contains(name)), [first, last].map(may_be_array)) {
                ([true, false], _) | ([false, false], [true, false]) => (first, last),
                ([false, true], _) | ([false, false], [false, true]) => (last, first),
                _ => {
                    return Err(format!(
                        "either `{first}` or `{last}` could be the array; write the statement as `a[i] = x`"
                    ));
                }
            };
        if self.indexes.contains(value) && !self.indexes.contains(index) && !is_number(value) {
            return Err(format!(
                "either `{index}` or `{value}` could be the index; write the statement as `a[i] = x`"
            ));
        }
        Ok(format!("{}[{index}] = {value}", operand(array)))
    }
}
