//! Rules by their operator and by what their operands look like, so that few have to be tried.

use cfgopt_ir::{BinaryOp, Builtin, Inst, Table, UnaryOp, Var};

use super::matcher::Value;
use super::syntax::{Meaning, Op, Rule, Term};

/// A set of what an operand may be. The bits below those with names are the operators that may define it.
type Looks = u64;

const ZERO: Looks = 1 << 58;
const ONE: Looks = 1 << 59;
const MINUS_ONE: Looks = 1 << 60;
const OTHER_LITERAL: Looks = 1 << 61;
const VARIABLE: Looks = 1 << 62;
const SAME_AS_FIRST: Looks = 1 << 63;

/// Operators without a bit of their own share one.
#[inline]
fn number(op: Op) -> usize {
    match op {
        Op::Low => 0,
        Op::SignExtend => 1,
        Op::ZeroExtend => 2,
        Op::Select => 3,
        Op::Binary(op) => 5 + op as usize,
        _ => 4,
    }
}

#[inline]
fn literal(word: i64) -> Looks {
    match word {
        0 => ZERO,
        1 => ONE,
        -1 => MINUS_ONE,
        _ => OTHER_LITERAL,
    }
}

/// It covers every way in which [`View`](super::matcher::View) can see the definition.
#[inline]
fn of_value(value: Value, defs: &Table<Var, Inst>) -> Looks {
    let operand = match value {
        Value::Literal(word, _) => return literal(word),
        Value::Unknown(operand) => operand,
    };
    let (bit, binary) = (|op| 1 << number(op), |op| 1 << number(Op::Binary(op)));
    VARIABLE
        | match operand.var().and_then(|var| defs.get(var)) {
            Some(Inst::Binary { op: BinaryOp::Sub, .. }) => {
                binary(BinaryOp::Sub) | binary(BinaryOp::Add) | bit(Op::Unary(UnaryOp::Neg))
            }
            Some(&Inst::Binary { op, .. }) => binary(op) | op.swapped().map_or(0, binary),
            Some(Inst::Unary { op: UnaryOp::Not, .. }) => binary(BinaryOp::Eq),
            Some(Inst::Unary { op: UnaryOp::BitNot, .. }) => binary(BinaryOp::BitXor),
            Some(Inst::Unary { op: UnaryOp::AsInt, .. }) => bit(Op::Low) | bit(Op::SignExtend),
            Some(Inst::Unary { op: UnaryOp::ZeroExtend, .. }) => bit(Op::ZeroExtend),
            Some(&Inst::Unary { op, .. }) => bit(Op::Unary(op)),
            Some(Inst::Builtin { op: Builtin::Select, .. }) => bit(Op::Select),
            _ => 0,
        }
}

fn of_term(terms: &[Term], index: usize) -> Looks {
    match (terms.get(index), &terms[0]) {
        (Some(Term::Name(name)), Term::Name(first)) if index > 0 && name == first => SAME_AS_FIRST,
        (Some(Term::Name(name)), _) if name.meaning() == Meaning::Literal => {
            ZERO | ONE | MINUS_ONE | OTHER_LITERAL
        }
        (Some(&Term::Number(word)), _) => literal(word),
        (Some(&Term::Apply(op, _)), _) => 1 << number(op),
        _ => Looks::MAX,
    }
}

#[derive(Default)]
struct Group {
    /// For each rule, its operator and what it needs of the first two operands.
    needs: Vec<(Op, [Looks; 2])>,
    rules: Vec<Rule>,
}

pub(super) struct Rules(Vec<Group>);

impl Rules {
    pub(super) fn new(rules: impl IntoIterator<Item = Rule>) -> Self {
        let mut groups = Vec::new();
        for rule in rules {
            let Term::Apply(op, ref terms) = rule.pattern else { panic!("a pattern is an operation") };
            groups.resize_with(groups.len().max(number(op) + 1), Group::default);
            groups[number(op)].needs.push((op, [0, 1].map(|index| of_term(terms, index))));
            groups[number(op)].rules.push(rule);
        }
        Self(groups)
    }

    #[inline]
    pub(super) fn that_may_match<'a>(
        &'a self,
        op: Op,
        [a, b, _]: [Value; 3],
        defs: &Table<Var, Inst>,
    ) -> impl Iterator<Item = &'a Rule> + use<'a> {
        let (first, second) = (of_value(a, defs), of_value(b, defs) | if a == b { SAME_AS_FIRST } else { 0 });
        let (needs, rules) =
            self.0.get(number(op)).map_or((&[][..], &[][..]), |group| (&group.needs, &group.rules));
        let fits = move |&(own, [one, other]): &(Op, [Looks; 2])| {
            one & first != 0 && other & second != 0 && own == op
        };
        needs.iter().zip(rules).filter(move |(needs, _)| fits(needs)).map(|(_, rule)| rule)
    }
}
