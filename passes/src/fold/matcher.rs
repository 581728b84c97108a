//! Finds the rules whose pattern a statement has.

use cfgopt_ir::{BinaryOp, Builtin, Const, Function, Inst, Operand, Scalar, Table, Type, UnaryOp, Var};
use cfgopt_target::{Description, Truth};

use super::index::{self, Rules};
use super::syntax::{Meaning, NAMES, Op, Rule, Term};

/// An operand, where a literal has the type of the operation that it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Value {
    Unknown(Operand),
    Literal(i64, Scalar),
}

/// An operation as patterns see it.
#[derive(Clone, Copy)]
pub(super) struct View {
    op: Op,
    operands: [Value; 3],
}

impl View {
    #[inline]
    pub(super) fn of(func: &Function, inst: Inst) -> Option<Self> {
        let value = |operand: Operand, ty: Scalar| match func.const_of(operand).and_then(Const::word) {
            Some(word) => Value::Literal(word, ty),
            None => Value::Unknown(operand),
        };
        let own = |operand| value(operand, func.scalar_of(operand));
        let (op, first, second) = match inst {
            Inst::Binary { op, .. } if op.takes_floats() => return None,
            Inst::Binary { op, lhs, rhs, .. } => {
                let ty = func.scalar_of(if lhs.is_const() { rhs } else { lhs });
                match (
                    op,
                    if op.is_comparison() {
                        [lhs, rhs].map(|side| value(side, ty))
                    } else {
                        [lhs, rhs].map(own)
                    },
                ) {
                    (BinaryOp::Sub, [x, Value::Literal(c, ty)]) => {
                        (Op::Binary(BinaryOp::Add), x, Value::Literal(ty.wrap(c.wrapping_neg()), ty))
                    }
                    (BinaryOp::Sub, [Value::Literal(0, _), x]) => (Op::Unary(UnaryOp::Neg), x, x),
                    (_, [a, b]) => (Op::Binary(op), a, b),
                }
            }
            Inst::Unary { op, dest, arg } => {
                let (from, to) = (func.scalar_of(arg), func.scalar_of(dest));
                let (op, other) = match op {
                    UnaryOp::Not => (Op::Binary(BinaryOp::Eq), 0),
                    UnaryOp::BitNot => (Op::Binary(BinaryOp::BitXor), -1),
                    UnaryOp::AsInt if to.bits() < from.bits() => (Op::Low, 0),
                    UnaryOp::AsInt if to.bits() > from.bits() => (Op::SignExtend, 0),
                    UnaryOp::ZeroExtend => (Op::ZeroExtend, 0),
                    _ => (Op::Unary(op), 0),
                };
                (op, own(arg), Value::Literal(other, from))
            }
            Inst::Builtin { op: Builtin::Select, args, .. } => {
                return Some(Self { op: Op::Select, operands: func.three_operands(args).map(own) });
            }
            _ => return None,
        };
        Some(Self { op, operands: [first, second, second] })
    }

    fn exchanged(self) -> Option<Self> {
        let (Op::Binary(op), [a, b, _]) = (self.op, self.operands) else { return None };
        Some(Self { op: Op::Binary(op.swapped()?), operands: [b, a, a] })
    }
}

/// What a pattern has matched.
#[derive(Clone, Copy, Default)]
pub(super) struct Match {
    pub(super) values: [Option<Value>; NAMES.len()],
    /// How many operations inside the pattern nothing else reads, and how many live on.
    pub(super) dying: u8,
    pub(super) surviving: u8,
}

/// The code that patterns look into.
#[derive(Clone, Copy)]
pub(super) struct Matcher<'a> {
    pub(super) func: &'a Function,
    /// `Nop` where there is none.
    pub(super) defs: &'a Table<Var, Inst>,
    pub(super) uses: &'a Table<Var, u32>,
    pub(super) target: &'a Description,
}

/// The terms that still have to match, once those in hand have.
struct Pending<'a> {
    terms: &'a [Term],
    values: &'a [Value],
    next: Option<&'a Pending<'a>>,
    /// Whether operations in these terms stay, because one around them does.
    survives: bool,
}

impl Matcher<'_> {
    /// What `accept` first gives, for a rule and a way in which `view` matches it.
    #[inline]
    pub(super) fn find<'r, T>(
        &self,
        rules: &'r Rules,
        view: View,
        mut accept: impl FnMut(&'r Rule, &Match) -> Option<T>,
    ) -> Option<T> {
        let [straight, exchanged] = index::of_operands(view.operands[0], view.operands[1], self.defs);
        for rule in rules.that_may_match(view.op, straight) {
            if let found @ Some(_) = self.try_rule(rule, view, &mut accept) {
                return found;
            }
        }
        let view = view.exchanged()?;
        rules.that_may_match(view.op, exchanged).find_map(|rule| self.try_rule(rule, view, &mut accept))
    }

    #[inline(never)]
    fn try_rule<'r, T>(
        &self,
        rule: &'r Rule,
        view: View,
        accept: &mut impl FnMut(&'r Rule, &Match) -> Option<T>,
    ) -> Option<T> {
        let Term::Apply(op, terms) = &rule.pattern else { return None };
        let (all, mut found) = (Pending { terms, values: &view.operands, next: None, survives: false }, None);
        if *op == view.op {
            self.search(Some(&all), Match::default(), &mut |matched| {
                found = accept(rule, matched);
                found.is_some()
            });
        }
        found
    }

    #[inline]
    fn definition(&self, value: Value) -> Option<View> {
        let Value::Unknown(operand) = value else { return None };
        View::of(self.func, *self.defs.get(operand.var()?)?)
    }

    /// Whether the value is always 0 or 1. Only where memory is typed does `bool` say so.
    fn is_truth(&self, value: Value, depth_left: u32) -> bool {
        let operand = match value {
            Value::Literal(word, ty) => return ty.is_word() && matches!(word, 0 | 1),
            Value::Unknown(operand) => operand,
        };
        match operand.var().and_then(|var| self.defs.get(var)) {
            Some(def) if def.gives_truth() => true,
            Some(&Inst::Binary {
                op: BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor,
                lhs,
                rhs,
                ..
            }) => {
                depth_left > 0
                    && [lhs, rhs].into_iter().all(|side| self.is_truth(Value::Unknown(side), depth_left - 1))
            }
            _ => self.target.truth == Truth::Bool && self.func.type_of(operand) == Type::BOOL,
        }
    }

    /// Returns whether `accept` took a match. Its depth is that of a pattern.
    fn search(
        &self,
        pending: Option<&Pending<'_>>,
        mut so_far: Match,
        accept: &mut dyn FnMut(&Match) -> bool,
    ) -> bool {
        let Some(pending) = pending else { return accept(&so_far) };
        let Some((term, terms)) = pending.terms.split_first() else {
            return self.search(pending.next, so_far, accept);
        };
        let (value, rest) = (pending.values[0], Pending { terms, values: &pending.values[1..], ..*pending });
        let is_match = match *term {
            Term::Number(number) => {
                matches!(value, Value::Literal(word, ty) if word == number && ty.is_integer())
            }
            Term::Name(name) => {
                *so_far.values[name.0].get_or_insert(value) == value
                    && match name.meaning() {
                        Meaning::Anything => true,
                        Meaning::Literal => matches!(value, Value::Literal(..)),
                        Meaning::Truth => self.is_truth(value, 2),
                    }
            }
            Term::Apply(op, ref terms) => {
                let (Some(inner), Value::Unknown(operand)) = (self.definition(value), value) else {
                    return false;
                };
                let survives = pending.survives || operand.var().is_none_or(|var| self.uses[var] != 1);
                *(if survives { &mut so_far.surviving } else { &mut so_far.dying }) += 1;
                return [Some(inner), inner.exchanged()].into_iter().flatten().any(|inner| {
                    let operands = Pending { terms, values: &inner.operands, next: Some(&rest), survives };
                    inner.op == op && self.search(Some(&operands), so_far, accept)
                });
            }
        };
        is_match && self.search(Some(&rest), so_far, accept)
    }
}
