//! Works out the result of a rule for one match: what is literal at once, and the rest as steps.

use cfgopt_ir::{BinaryOp, Function, Scalar, UnaryOp};
use smallvec::SmallVec;

use super::matcher::{Match, Value};
use super::syntax::{Op, Rule, Term};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Value(Value),
    /// The result of the step with this index.
    Step(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Unary(UnaryOp, Source),
    Binary(BinaryOp, Source, Source),
    Select([Source; 3]),
}

pub(super) struct Plan {
    /// Each with the type of its result. If there are any, the last gives the plan's.
    pub(super) steps: SmallVec<[(Operation, Scalar); 3]>,
    pub(super) result: Source,
}

impl Plan {
    /// `None` if the rule's condition does not hold, or the types do not work out as `ty`.
    pub(super) fn new(func: &Function, rule: &Rule, matched: &Match, ty: Scalar) -> Option<Self> {
        let mut planner = Planner { func, matched, steps: SmallVec::new(), root: ty };
        if let Some(condition) = &rule.condition {
            planner
                .source(condition, Scalar::Int)
                .filter(|&holds| matches!(holds, Source::Value(Value::Literal(1, _))))?;
        }
        let result = planner.source(&rule.result, ty)?;
        Some(Self { result, steps: planner.steps })
    }
}

struct Planner<'a> {
    func: &'a Function,
    matched: &'a Match,
    steps: SmallVec<[(Operation, Scalar); 3]>,
    /// The type of the statement, which serves where nothing else gives one.
    root: Scalar,
}

impl Planner<'_> {
    fn type_of(&self, source: Source) -> Scalar {
        match source {
            Source::Value(Value::Literal(_, ty)) => ty,
            Source::Value(Value::Unknown(operand)) => self.func.scalar_of(operand),
            Source::Step(index) => self.steps[index].1,
        }
    }

    /// `None` for a term that takes the type of its place.
    fn own_type(&self, term: &Term) -> Option<Scalar> {
        match term {
            Term::Name(name) => Some(self.type_of(Source::Value(self.matched.values[name.0]?))),
            Term::Apply(Op::Binary(op), _) if op.gives_truth() => Some(Scalar::Int),
            Term::Apply(Op::Binary(op), terms) if !op.shifts() => self.first_type(terms),
            Term::Apply(Op::Binary(_) | Op::Unary(_) | Op::Like, terms) => self.own_type(&terms[0]),
            Term::Apply(Op::Select, terms) => self.first_type(&terms[1..]),
            Term::Number(_) | Term::Apply(..) => None,
        }
    }

    fn first_type(&self, terms: &[Term]) -> Option<Scalar> {
        terms.iter().find_map(|term| self.own_type(term))
    }

    /// `place` is the type that the term takes if it has none of its own.
    fn source(&mut self, term: &Term, place: Scalar) -> Option<Source> {
        let literal = |word: i64, ty: Scalar| Some(Source::Value(Value::Literal(ty.wrap(word), ty)));
        let (op, terms) = match term {
            Term::Name(name) => return self.matched.values[name.0].map(Source::Value),
            &Term::Number(number) => return literal(number, place),
            Term::Apply(op, terms) => (*op, terms),
        };
        let ty = self.own_type(term).unwrap_or(place);
        let operation = match op {
            Op::Bits => return literal(self.own_type(&terms[0])?.bits().into(), place),
            Op::Least => return literal(*self.own_type(&terms[0])?.range().start(), place),
            Op::Greatest => return literal(*self.own_type(&terms[0])?.range().end(), place),
            Op::Low | Op::SignExtend | Op::ZeroExtend | Op::Like => {
                let arg = self.source(&terms[terms.len() - 1], Scalar::Int)?;
                match self.type_of(arg).bits() {
                    bits if bits == ty.bits() => return Some(arg),
                    bits if bits < ty.bits() && op == Op::ZeroExtend => {
                        Operation::Unary(UnaryOp::ZeroExtend, arg)
                    }
                    _ => Operation::Unary(UnaryOp::AsInt, arg),
                }
            }
            Op::Unary(op) => Operation::Unary(op, self.source(&terms[0], ty)?),
            Op::Binary(op) => {
                let ty = if op.gives_truth() { self.first_type(terms).unwrap_or(self.root) } else { ty };
                Operation::Binary(op, self.source(&terms[0], ty)?, self.source(&terms[1], ty)?)
            }
            Op::Select => Operation::Select([
                self.source(&terms[0], Scalar::Int)?,
                self.source(&terms[1], ty)?,
                self.source(&terms[2], ty)?,
            ]),
        };
        match operation {
            Operation::Unary(op, Source::Value(Value::Literal(a, from))) => {
                literal(op.eval_as(from, ty, a), ty)
            }
            Operation::Binary(
                op,
                Source::Value(Value::Literal(a, from)),
                Source::Value(Value::Literal(b, _)),
            ) => literal(op.eval_as(from, a, b).ok()?, ty),
            _ => {
                self.steps.push((operation, ty));
                Some(Source::Step(self.steps.len() - 1))
            }
        }
    }
}
