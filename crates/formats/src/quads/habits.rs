//! What the file as a whole says about its operators, which settles the forms that differ between courses.

use cfgopt_ir::{BinaryOp, Pos};
use rustc_hash::FxHashSet;

use super::jumps::is_number;
use super::operators::Op;
use super::{Layout, Quad, Row, Rows, fields, is_count, names, quads, split};
use crate::tac::loose::{Keyword, is_numbered_label, keyword};
use crate::{Diagnostic, spelling};

pub(super) struct Habits {
    /// The labels and functions that it defines.
    pub(super) labels: FxHashSet<String>,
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
    pub(super) fn of(rows: &Rows<'_>) -> Self {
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
            let alone = Some(code).filter(|code| is_numbered_label(code));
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
        let gives_address = |line: &str| line.contains("= &") || line.contains("alloc");
        Self {
            labels,
            assigns_otherwise: any(&|quad| quad.op == Op::Copy && quad.word != "="),
            has_plain_copy: any(&|quad| quad.op == Op::Copy && quad.operands.len() == 2),
            has_three_addresses: any(&|quad| matches!(quad.op, Op::Binary(_)) && quad.operands.len() == 3),
            has_addresses: any(&is_address)
                || rows.iter().any(|(_, row)| matches!(row, Row::Kept(line) if gives_address(line))),
            uses_stack: any(&|quad| quad.word.eq_ignore_ascii_case("getretval")),
        }
    }

    /// Tells the operators apart that have one word, and drops the operands that only fill slots.
    pub(super) fn settle_operator(&self, quad: &mut Quad<'_>) {
        if quad.op.takes_label() {
            let is_word = |operand: &str| matches!(keyword(operand), Some(Keyword::Goto | Keyword::Else));
            quad.operands.retain(|operand| !is_word(operand) || self.labels.contains(&**operand));
        }
        let (count, word) = (quad.operands.len(), quad.word.to_lowercase());
        let may_be_unary = count == 2
            && quad.layout != Layout::Stated
            && (quad.has_empty_slot() || self.has_three_addresses || quad.layout != Layout::Open);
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
    pub(super) fn check(&self, quad: &Quad<'_>, pos: Pos) -> Option<Diagnostic> {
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
        Some(help.into_iter().fold(Diagnostic::new(pos, message), Diagnostic::help))
    }
}
