//! Jumps among quadruples, whose target may stand at either end.

use rustc_hash::FxHashSet;

use super::meaning::operand;
use super::operators::{Op, comparison};
use super::{Layout, Quad, is_count};

/// What the file as a whole says about the targets of its jumps.
pub(super) struct Targets<'a> {
    labels: &'a FxHashSet<String>,
    /// Whether some conditional jump shows that its target is first, and whether one shows that it is last.
    shown: [bool; 2],
}

/// Whether the operand could be a statement's number.
pub(super) fn is_number(operand: &str) -> bool {
    is_count(operand.trim_matches(['(', ')', '[', ']']))
}

impl<'a> Targets<'a> {
    pub(super) fn new<'q>(labels: &'a FxHashSet<String>, quads: impl Iterator<Item = &'q Quad<'q>>) -> Self {
        let mut targets = Self { labels, shown: [false; 2] };
        for quad in quads.filter(|quad| quad.op.takes_label() && quad.operands.len() > 1) {
            if let Some(is_first) = targets.shows_target_first(&quad.used()) {
                targets.shown[usize::from(!is_first)] = true;
            }
        }
        targets
    }

    /// `None` if there are numbers at both ends.
    fn shows_target_first(&self, operands: &[&str]) -> Option<bool> {
        let ends = [operands[0], operands[operands.len() - 1]];
        match (ends.map(|end| self.labels.contains(end)), ends.map(is_number)) {
            ([true, false], _) => Some(true),
            ([_, true], _) => Some(false),
            (_, [true, true]) => None,
            (_, [is_first, _]) => Some(is_first),
        }
    }

    /// `None` if the operands do not fit the operator.
    pub(super) fn statement(&self, quad: &Quad<'_>) -> Option<Result<String, String>> {
        let mut used = quad.used();
        let is_target = |name: &str| self.labels.contains(name) || quad.op == Op::Branch && is_number(name);
        let word = if quad.op == Op::Test(false) { "ifFalse" } else { "if" };
        match (quad.op, &used[..]) {
            (Op::Label, &[label]) => return Some(Ok(format!("{}:", label.trim_end_matches(':')))),
            (Op::Goto | Op::Branch, &[target]) => return Some(Ok(format!("goto {target}"))),
            (Op::Test(_) | Op::Branch, &[test, target, other]) if is_target(target) && is_target(other) => {
                return Some(Ok(format!("{word} {test} goto {target} else goto {other}")));
            }
            (Op::Label | Op::Goto, _) | (_, [] | [_]) => return None,
            _ => {}
        }
        let is_first = match (self.shows_target_first(&used), self.shown) {
            (Some(is_first), _) => is_first,
            (None, [true, false]) => true,
            (None, [false, is_last]) if is_last || quad.layout != Layout::Open => false,
            (None, _) => {
                let (first, last) = (used[0], used[used.len() - 1]);
                return Some(Err(format!("either {first} or {last} could be the target; write `if … goto`")));
            }
        };
        let target = used.remove(if is_first { 0 } else { used.len() - 1 });
        let sign = |word: &str| comparison(&word.to_lowercase());
        let (a, op, b) = match (quad.op, &used[..]) {
            (Op::Test(_) | Op::Branch, &[test]) => return Some(Ok(format!("{word} {test} goto {target}"))),
            (Op::Test(_), &[op, a, b])
                if let Some(op) = sign(op).filter(|_| op.len() > 1 || !op.contains(char::is_alphabetic)) =>
            {
                (a, op, b)
            }
            (Op::Test(_), &[a, op, b]) => (a, sign(op)?, b),
            (Op::Compare(op), &[a, b]) => (a, op, b),
            (Op::CompareWithZero(op), &[a]) => (a, op, "0"),
            _ => return None,
        };
        Some(Ok(format!("{word} {} {} {} goto {target}", operand(a), op.symbol(), operand(b))))
    }
}
