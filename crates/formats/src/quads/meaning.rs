//! What each quadruple means, as an infix statement.

use std::borrow::Cow;

use cfgopt_ir::{BinaryOp, Pos};
use rustc_hash::FxHashSet;

use super::habits::Habits;
use super::jumps::{Targets, is_number};
use super::operators::{Op, op};
use super::{
    Layout, Quad, ResultPlace, Row, Rows, TWO_LISTINGS, fields, is_count, names, order, quads, statements,
};
use crate::names::spelling::{is_temporary, starts_name};
use crate::rewritten::Rewritten;
use crate::tac::loose::{Keyword, keyword};
use crate::{Diagnostic, Diagnostics};

/// `may_rename` says that no name starts with `$`, so temporaries that TAC cannot spell may.
pub(super) fn rewrite(
    mut rows: Vec<(Pos, Row<'_>)>,
    place: Option<ResultPlace>,
    may_rename: bool,
) -> Result<Rewritten, Diagnostics> {
    let habits = Habits::of(&rows);
    let mut errors = Vec::new();
    for (pos, row) in &mut rows {
        let Row::Quad(quad) = row else { continue };
        for operand in &mut quad.operands {
            clean(operand, may_rename);
        }
        habits.settle_operator(quad);
        errors.extend(habits.check(quad, *pos));
    }
    Diagnostics::check(errors)?;
    let results_first = order::settle(&rows, place)?;
    let mut writer = Writer::new(&rows, &results_first, &habits);
    let (mut infix, mut errors) = (Rewritten::default(), Vec::new());
    let mut above = first_assignment_above(&rows);
    for ((pos, row), is_result_first) in rows.iter().zip(results_first) {
        match row {
            Row::Kept(line) => infix.keep(*pos, line),
            Row::Made(line) => infix.push(*pos, line),
            Row::Quad(quad) => match writer.statement(quad, is_result_first) {
                Ok(statement)
                    if quad.op.has_result()
                        && above.take().is_some_and(|above| is_same(above, &statement)) =>
                {
                    errors.push(Diagnostic::new(*pos, TWO_LISTINGS));
                }
                Ok(statement) => infix.push(*pos, format!("{}{statement} {}", quad.prefix, quad.tail)),
                Err(message) => errors.push(Diagnostic::new(*pos, message)),
            },
        }
        writer.note_names(row);
    }
    Diagnostics::check(errors).map(|()| infix)
}

/// The first infix assignment, if it comes before any quadruple that has a result.
fn first_assignment_above<'a>(rows: &Rows<'a>) -> Option<&'a str> {
    let mut above =
        rows.iter().take_while(|(_, row)| !matches!(row, Row::Quad(quad) if quad.op.has_result()));
    above.find_map(|(_, row)| {
        let Row::Kept(line) = row else { return None };
        let code = fields::code_and_tail(fields::prefix(line.trim()).1).0;
        (code.contains('=') && code.starts_with(starts_name)).then_some(code)
    })
}

fn is_same(one: &str, other: &str) -> bool {
    let marks = |text: &str| text.replace([' ', '\t', ':'], "");
    marks(one) == marks(other)
}

/// Takes the mark off `#5` and the quotes off `'true'`, and makes names of `^1`, `#t1` and `t#1`.
fn clean(operand: &mut Cow<'_, str>, may_rename: bool) {
    let unmarked = operand.replacen(['#', '^'], "", 1);
    if matches!(&**operand, "'true'" | "'false'") {
        *operand = operand.trim_matches('\'').to_owned().into();
    } else if operand.starts_with('#') && unmarked.parse::<f64>().is_ok() {
        *operand = unmarked.into();
    } else if may_rename
        && unmarked != **operand
        && (is_temporary(&unmarked) || operand.starts_with('^') && is_count(&unmarked))
    {
        *operand = format!("${unmarked}").into();
    }
}

/// The slot as one operand, whatever stands beside it.
pub(super) fn operand(slot: &str) -> String {
    let is_simple =
        slot.trim_start_matches('-').chars().all(|c| c.is_alphanumeric() || "_.$@%[]".contains(c));
    if is_simple { slot.to_owned() } else { format!("({slot})") }
}

struct Writer<'a> {
    labels: &'a FxHashSet<String>,
    has_main: bool,
    targets: Targets<'a>,
    assigned: FxHashSet<&'a str>,
    arrays: FxHashSet<&'a str>,
    indexes: FxHashSet<&'a str>,
    /// The names in the function so far.
    seen: FxHashSet<&'a str>,
    /// Where `par t RET` has said that the next call leaves its result.
    result: Option<&'a str>,
}

impl<'a> Writer<'a> {
    fn new(rows: &'a Rows<'a>, results_first: &[bool], habits: &'a Habits) -> Self {
        let mut writer = Self {
            labels: &habits.labels,
            has_main: quads(rows).any(|quad| quad.used().contains(&"main")),
            targets: Targets::new(&habits.labels, quads(rows)),
            assigned: FxHashSet::default(),
            arrays: FxHashSet::default(),
            indexes: FxHashSet::default(),
            seen: FxHashSet::default(),
            result: None,
        };
        for ((_, row), &is_result_first) in rows.iter().zip(results_first) {
            let Row::Quad(quad) = row else { continue };
            let used = result_last(quad, is_result_first);
            if quad.op.has_result() || matches!(quad.op, Op::Call | Op::Statement("read")) {
                writer.assigned.extend(used.last());
            }
            if let (Op::Element, &[array, index, _]) = (quad.op, &used[..]) {
                writer.arrays.insert(array);
                writer.indexes.insert(index);
            }
            // This is how an index becomes an offset in bytes.
            if let (Op::Binary(BinaryOp::Mul), &[_, "4" | "8", dest] | &["4" | "8", _, dest]) =
                (quad.op, &used[..])
            {
                writer.indexes.extend(Some(dest).filter(|dest| is_temporary(dest)));
            }
        }
        writer
    }

    fn note_names(&mut self, row: &'a Row<'a>) {
        match row {
            Row::Quad(Quad { op: Op::Func | Op::Statement("return" | "endfunc"), .. }) => self.seen.clear(),
            Row::Quad(quad) => self.seen.extend(quad.used()),
            Row::Kept(line) => self.seen.extend(names(line)),
            Row::Made(line) => self.seen.extend(names(line)),
        }
    }

    fn statement(&mut self, quad: &'a Quad<'a>, is_result_first: bool) -> Result<String, String> {
        let used = result_last(quad, is_result_first);
        let misfit = || format!("`{}` does not take these {} operands", quad.word, used.len());
        Ok(match (quad.op, &used[..]) {
            (op, _) if op.takes_label() => self.targets.statement(quad).ok_or_else(misfit)??,
            (Op::Copy | Op::Load | Op::Store, &[value, dest]) => format!("{dest} = {value}"),
            (Op::Update(op), &[value, dest]) => operation(op, dest, value, dest),
            (Op::Update(op), &[a, b, dest]) if a == dest => operation(op, a, b, dest),
            (Op::Step(op), &[name] | &[name, _] | &[name, "1", _]) if used.last() == Some(&name) => {
                operation(op, name, "1", name)
            }
            (Op::Unary(sign), &[a, dest]) => format!("{dest} = {sign} {}", operand(a)),
            (Op::Binary(op), &[a, b, target]) if op.is_comparison() && is_number(target) => {
                format!("if {} {} {} goto {target}", operand(a), op.symbol(), operand(b))
            }
            (Op::Binary(op), &[_, last, dest])
                if op.is_comparison() && is_result_first && self.may_jump(quad, dest, last) =>
            {
                return Err(format!(
                    "this could assign `{dest}`, or jump to {last}; write it as an infix statement"
                ));
            }
            (Op::Binary(op), &[a, b, dest]) => operation(op, a, b, dest),
            (Op::FloatBinary(op), &[a, b, dest]) => {
                format!("{dest} = (float) {} {} (float) {}", operand(a), op.symbol(), operand(b))
            }
            (Op::Element, &[array, index, dest]) => format!("{dest} = {}[{index}]", operand(array)),
            (Op::SetElement, &[first, index, last]) => self.store(first, index, last)?,
            (Op::Call, _) => self.call(quad).ok_or_else(|| {
                "these could be the call's arguments or its result; write it as in `x = call f(a, b)`"
                    .to_owned()
            })?,
            (Op::Func, _) => header(quad).ok_or_else(misfit)?,
            (Op::Statement("param"), &[value, "CV"]) => format!("param {value}"),
            (Op::Statement("param"), &[dest, "RET"]) => {
                self.result = Some(dest);
                String::new()
            }
            (Op::Statement(word @ ("endfunc" | "nop")), _) | (Op::Statement(word @ "halt"), [] | ["0"]) => {
                word.to_owned()
            }
            (Op::Statement("var"), &[ty, name] | &[name, ty])
                if matches!(keyword(ty), Some(Keyword::Type(_))) =>
            {
                format!("{ty} {name}")
            }
            (Op::Statement("var"), &[name, size])
                if is_count(size) && quad.word.to_lowercase().contains("array") =>
            {
                format!("var {name}[{size}]")
            }
            (Op::Statement(word), [] | [_]) => format!("{word} {}", used.concat()),
            (Op::Keyword, [] | [_]) => {
                let line = format!("{} {}", quad.word.trim_matches('.'), used.concat());
                statements::boundary(&line, self.has_main).unwrap_or(line)
            }
            (Op::Unknown, _) if quad.word.is_empty() => String::new(),
            (Op::Unknown, _) => format!("{}:", quad.word.trim_end_matches(':')),
            _ => return Err(misfit()),
        })
    }

    /// Whether a comparison that seems to assign `first` could instead have the usual order of a jump.
    fn may_jump(&self, quad: &Quad<'_>, first: &str, last: &str) -> bool {
        is_count(last)
            && fields::number(quad.prefix.trim_start()).0.is_some()
            && self.seen.contains(first)
            && !is_temporary(first)
    }

    fn call(&mut self, quad: &Quad<'_>) -> Option<String> {
        let used = quad.used();
        if let (Layout::Stated, [callee, args @ .., dest]) = (quad.layout, &used[..])
            && args.first().is_some_and(|first| !is_count(first))
        {
            return Some(format!("{dest} = call {callee}({})", args.join(", ")));
        }
        let (counts, names): (Vec<&str>, Vec<&str>) =
            used.iter().filter(|&&slot| slot != "-1").partition(|slot| is_count(slot));
        let count = match counts[..] {
            [] => String::new(),
            [count] | [count, "0"] | ["0", count]
                if counts.len() == 1 || quad.slots == 3 && names.len() == 1 =>
            {
                format!(", {count}")
            }
            _ => return None,
        };
        let (callee, dest) = match names[..] {
            [callee] => (callee, self.result.take()),
            // What prints has no result.
            [callee, argument]
                if count.is_empty() && !quad.has_empty_slot() && op(callee) == Op::Statement("print") =>
            {
                return Some(format!("{callee}({argument})"));
            }
            [first, last] => {
                let is_callee = |name: &str, other: &str| {
                    self.labels.contains(name) && !self.labels.contains(other)
                        || is_temporary(other) && !is_temporary(name)
                };
                let (callee, dest) = if is_callee(last, first) { (last, first) } else { (first, last) };
                let is_in_slot = quad.fills_result_slot() && dest == last;
                let is_new = is_temporary(dest) && !self.seen.contains(dest);
                let is_result = is_in_slot
                    || is_new
                    || !count.is_empty() && (is_callee(callee, dest) || used[1] == counts[0]);
                (callee, Some(Some(dest).filter(|_| is_result)?))
            }
            _ => return None,
        };
        Some(format!("{}call {callee}{count}", dest.map_or_else(String::new, |dest| format!("{dest} = "))))
    }

    /// Courses put the array first or last, with the index in the middle.
    fn store(&self, first: &str, index: &str, last: &str) -> Result<String, String> {
        let may_be_array = |name: &str| name.parse::<f64>().is_err() && !self.assigned.contains(name);
        let either = |a, b, role| {
            Err(format!("either `{a}` or `{b}` could be the {role}; write the statement as `a[i] = x`"))
        };
        let (array, value) =
            match ([first, last].map(|name| self.arrays.contains(name)), [first, last].map(may_be_array)) {
                _ if self.arrays.contains(index) => return either(first, last, "index"),
                ([true, false], _) | ([false, false], [true, false]) => (first, last),
                ([false, true], _) | ([false, false], [false, true]) => (last, first),
                _ => return either(first, last, "array"),
            };
        if self.indexes.contains(value) && !self.indexes.contains(index) && !is_count(value) {
            return either(index, value, "index");
        }
        Ok(format!("{}[{index}] = {value}", operand(array)))
    }
}

fn result_last<'q>(quad: &'q Quad<'_>, is_result_first: bool) -> Vec<&'q str> {
    let mut used = quad.used();
    used.rotate_left(usize::from(is_result_first));
    used
}

fn operation(op: BinaryOp, a: &str, b: &str, dest: &str) -> String {
    format!("{dest} = {} {} {}", operand(a), op.symbol(), operand(b))
}

/// Numbers and types beside a function's name say nothing for sure. Other names are its parameters.
fn header(quad: &Quad<'_>) -> Option<String> {
    let is_name = |word: &&str| {
        word.parse::<i64>().is_err()
            && !matches!(keyword(word), Some(Keyword::Type(_)))
            && !word.eq_ignore_ascii_case("void")
    };
    let names: Vec<&str> = quad.used().into_iter().filter(is_name).collect();
    match names[..] {
        [] => Some("BeginFunc".to_owned()),
        [name] => Some(format!("function {name}")),
        [name, ref params @ ..] => (quad.layout == Layout::Open && !quad.has_empty_slot())
            .then(|| format!("function {name}({})", params.join(", "))),
    }
}
