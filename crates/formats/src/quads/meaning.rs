//! What each quadruple means, as an infix statement.

use std::borrow::Cow;

use cfgopt_ir::{BinaryOp, Pos};
use rustc_hash::FxHashSet;

use super::jumps::{Targets, is_number};
use super::operators::{Op, op};
use super::{Layout, Quad, ResultPlace, Row, fields, is_count, names, order, split, statements};
use crate::names::spelling::is_temporary;
use crate::rewritten::Rewritten;
use crate::tac::loose::{Keyword, keyword};
use crate::{Diagnostic, Diagnostics, spelling};

type Rows<'a> = [(Pos, Row<'a>)];

fn quads<'r, 'a>(rows: &'r Rows<'a>) -> impl Iterator<Item = &'r Quad<'a>> + Clone {
    rows.iter().filter_map(|(_, row)| if let Row::Quad(quad) = row { Some(quad) } else { None })
}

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
        errors.extend(habits.check(quad).map(|error| error(*pos)));
    }
    Diagnostics::check(errors)?;
    let results_first = order::settle(&rows, place)?;
    let mut writer = Writer::new(&rows, &results_first, &habits);
    let (mut infix, mut errors) = (Rewritten::default(), Vec::new());
    for ((pos, row), is_result_first) in rows.iter().zip(results_first) {
        match row {
            Row::Kept(line) => infix.keep(*pos, line),
            Row::Made(line) => infix.push(*pos, line),
            Row::Quad(quad) => match writer.statement(quad, is_result_first) {
                Ok(statement) => infix.push(*pos, format!("{}{statement} {}", quad.prefix, quad.tail)),
                Err(message) => errors.push(Diagnostic::new(*pos, message)),
            },
        }
        writer.note_names(row);
    }
    Diagnostics::check(errors).map(|()| infix)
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

/// What the file as a whole says about its operators, which settles the forms that differ between courses.
struct Habits {
    /// The labels and functions that it defines.
    labels: FxHashSet<String>,
    /// Whether something else assigns, so that `=` is free to compare.
    assigns_otherwise: bool,
    /// Whether a copy has just its two operands, so that a 0 in another is not there to fill a slot.
    has_plain_copy: bool,
    /// Whether an operation has three operands, so that one with two does not assign one of them.
    has_three_addresses: bool,
    has_addresses: bool,
    /// Whether results are fetched after their calls, as on a stack, where arguments may go in either order.
    uses_stack: bool,
}

impl Habits {
    fn of(rows: &Rows<'_>) -> Self {
        let mut labels = FxHashSet::default();
        for (_, row) in rows {
            let line = match row {
                Row::Quad(quad) => {
                    let own =
                        matches!(quad.op, Op::Label | Op::Func).then(|| quad.used()).into_iter().flatten();
                    labels.extend(own.chain(quad.word.strip_suffix(':')).flat_map(names).map(str::to_owned));
                    &quad.prefix
                }
                Row::Kept(line) => *line,
                Row::Made(line) => line,
            };
            let (prefix, code) = fields::prefix(line.trim());
            let mut words = names(code);
            let defines = matches!(words.next().and_then(keyword), Some(Keyword::Label | Keyword::Func));
            let alone = Some(code).filter(|code| crate::tac::loose::is_numbered_label(code));
            labels.extend(
                names(&prefix).chain(words.next().filter(|_| defines)).chain(alone).map(str::to_owned),
            );
        }
        let any = |test: &dyn Fn(&Quad<'_>) -> bool| quads(rows).any(test);
        let is_address = |quad: &Quad<'_>| {
            quad.op == Op::Unary("&")
                || quad.word == "&"
                || quad.operands.iter().any(|operand| operand.starts_with('&'))
        };
        Self {
            labels,
            assigns_otherwise: any(&|quad| quad.op == Op::Copy && quad.word != "="),
            has_plain_copy: any(&|quad| quad.op == Op::Copy && quad.operands.len() == 2),
            has_three_addresses: any(&|quad| matches!(quad.op, Op::Binary(_)) && quad.operands.len() == 3),
            has_addresses: any(&is_address)
                || rows.iter().any(|(_, row)| matches!(row, Row::Kept(line) if line.contains("= &") || line.contains("alloc"))),
            uses_stack: any(&|quad| quad.word.eq_ignore_ascii_case("getretval")),
        }
    }

    /// Tells the operators apart that have one word, and drops the operands that only fill slots.
    fn settle_operator(&self, quad: &mut Quad<'_>) {
        if quad.op.takes_label() {
            let is_word = |operand: &str| matches!(keyword(operand), Some(Keyword::Goto | Keyword::Else));
            quad.operands.retain(|operand| !is_word(operand) || self.labels.contains(&**operand));
        }
        let (count, word) = (quad.operands.len(), quad.word.to_lowercase());
        let may_be_unary =
            count == 2 && (quad.has_empty_slot() || self.has_three_addresses || quad.layout != Layout::Open);
        quad.op = match quad.op {
            Op::Copy if count == 3 && word == "=" && self.assigns_otherwise => Op::Binary(BinaryOp::Eq),
            Op::Load if count == 3 => Op::Element,
            Op::Store if count == 3 => Op::SetElement,
            Op::Element if count == 2 && quad.operands.iter().any(|operand| operand.contains('[')) => {
                Op::Copy
            }
            Op::SetElement if count == 2 && quad.operands.iter().any(|operand| operand.contains('[')) => {
                Op::Copy
            }
            Op::Binary(BinaryOp::Sub)
                if may_be_unary && (!word.starts_with("sub") || quad.has_empty_slot()) =>
            {
                Op::Unary("-")
            }
            Op::Binary(BinaryOp::Mul) if may_be_unary && word == "*" => Op::Unary("*"),
            Op::Binary(BinaryOp::BitAnd) if may_be_unary && word == "&" => Op::Unary("&"),
            Op::Statement("param") if self.uses_stack => Op::Statement("PushParam"),
            op => op,
        };
        if let Op::Binary(op) = quad.op
            && op.is_comparison()
            && quad.operands.iter().step_by(2).any(|end| self.labels.contains(&**end))
        {
            quad.op = Op::Compare(op);
        }
        let needed = match quad.op {
            Op::Copy if self.has_plain_copy => return,
            Op::Test(_) => 2,
            op => *op.arity().end(),
        };
        let spare = quad.operands.len().saturating_sub(needed);
        let has = |filler: &&str| quad.operands.iter().filter(|operand| operand == filler).count() >= spare;
        // An operand may have a filler's value, but then there is one to spare.
        let middle = quad.operands.get(1).map(|middle| &**middle);
        let filler = ["0", "-1"].into_iter().filter(has).max_by_key(|&filler| middle == Some(filler));
        if let Some(filler) = filler.filter(|_| quad.slots == 3) {
            for _ in 0..spare {
                let at = (0..quad.operands.len()).rev().find(|&at| quad.operands[at] == filler);
                quad.is_last_slot_used &= at != Some(quad.operands.len() - 1);
                quad.operands.remove(at.expect("they have been counted"));
            }
        }
    }

    /// What is wrong with the quadruple in any order.
    fn check(&self, quad: &Quad<'_>) -> Option<impl FnOnce(Pos) -> Diagnostic + use<>> {
        let is_cut = |slot: &&str| {
            split(slot, |c| ";#{}".contains(c)).len() > 1
                || !slot.starts_with(['"', '\'']) && (slot.contains("//") || slot.contains("/*"))
        };
        let is_reference = |slot: &&str| !quad.op.takes_label() && is_number(slot) && !is_count(slot);
        let is_grouped = |slot: &&str| {
            slot.contains(',') && slot.chars().all(|c| c.is_ascii_digit() || "\"-,.".contains(c))
        };
        let shown = |text: &str| format!("{:.40}", text.escape_debug().to_string());
        let (used, word, mut help) = (quad.used(), shown(&quad.word), None);
        let compares = matches!(quad.op, Op::Binary(op) if op.is_comparison());
        let message = match quad.op {
            _ if let Some(slot) = used.iter().copied().chain([&*quad.prefix]).find(is_cut) => {
                format!("`{}` is not an operand", shown(slot))
            }
            _ if let Some(slot) = used[..used.len() - usize::from(compares && used.len() == 3)]
                .iter()
                .copied()
                .find(is_reference) =>
            {
                format!("`{slot}` refers to a triple, which is not read; give each result a name")
            }
            _ if let Some(slot) = used
                .iter()
                .copied()
                .find(is_grouped)
                .filter(|_| quad.op.has_result() && quad.layout == Layout::Named) =>
            {
                format!(
                    "`{}` could be a number with a comma in it; write numbers as in `1200.5`",
                    shown(slot)
                )
            }
            Op::Unknown
                if used.is_empty() && (matches!(&*quad.word, "main" | "") || quad.word.ends_with(':')) =>
            {
                return None;
            }
            Op::Unknown => {
                help = Some(spelling::offer(&quad.word, if used.len() == 3 { "+" } else { "print" }));
                format!("unknown operator `{word}`")
            }
            Op::Load | Op::Store if self.has_addresses => {
                format!(
                    "`{word}` could copy here, or go through an address; write `x = y`, `x = *p` or `*p = x`"
                )
            }
            Op::Binary(_) | Op::FloatBinary(_) | Op::Element if used.len() != 3 => {
                format!("`{word}` takes two operands and a result, and this has {} in all", used.len())
            }
            _ => return None,
        };
        Some(move |pos| help.into_iter().fold(Diagnostic::new(pos, message), Diagnostic::help))
    }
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
