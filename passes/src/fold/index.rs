//! Rules by their operator and by what their operands look like, so that few have to be tried.

use cfgopt_ir::{BinaryOp, Builtin, Inst, Table, UnaryOp, Var};

use super::matcher::Value;
use super::syntax::{Meaning, Op, Rule, Term};

/// A set of what an operand may be. The bits below those with names are the operators that may define it.
pub(super) type Looks = u64;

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

/// How an operation's first two operands look, as they are and exchanged.
#[inline(always)]
pub(super) fn of_operands(a: Value, b: Value, defs: &Table<Var, Inst>) -> [[Looks; 2]; 2] {
    let (first, second, same) =
        (of_value(a, defs), of_value(b, defs), if a == b { SAME_AS_FIRST } else { 0 });
    [[first, second | same], [second, first | same]]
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

/// Some of a group's rules, a bit for each.
type Choice = u64;

struct Group {
    /// For each of the first two operands and each way that it may look, the rules that take that.
    takers: [[Choice; Looks::BITS as usize]; 2],
    rules: Vec<Rule>,
}

impl Group {
    #[inline(always)]
    fn taking(&self, operand: usize, looks: Looks) -> Choice {
        bits(looks).fold(0, |all, look| all | self.takers[operand][look % Looks::BITS as usize])
    }
}

#[inline(always)]
fn bits(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

pub(super) struct Rules(Vec<Group>);

impl Rules {
    pub(super) fn new(rules: impl IntoIterator<Item = Rule>) -> Self {
        let mut groups = Vec::new();
        for rule in rules {
            let Term::Apply(op, ref terms) = rule.pattern else { panic!("a pattern is an operation") };
            let empty = || Group { takers: [[0; _]; 2], rules: Vec::new() };
            groups.resize_with(groups.len().max(number(op) + 1), empty);
            let group = &mut groups[number(op)];
            let own = Choice::checked_shl(1, group.rules.len() as u32).expect("each rule has a bit");
            for (operand, takers) in group.takers.iter_mut().enumerate() {
                for look in bits(of_term(terms, operand)) {
                    takers[look] |= own;
                }
            }
            group.rules.push(rule);
        }
        Self(groups)
    }

    /// Some may be for another operator.
    #[inline(always)]
    pub(super) fn that_may_match<'a>(
        &'a self,
        op: Op,
        [first, second]: [Looks; 2],
    ) -> impl Iterator<Item = &'a Rule> + use<'a> {
        let (choice, rules) = match self.0.get(number(op)) {
            Some(group) => (group.taking(0, first) & group.taking(1, second), &group.rules[..]),
            None => (0, &[][..]),
        };
        bits(choice).map(|index| &rules[index])
    }
}
