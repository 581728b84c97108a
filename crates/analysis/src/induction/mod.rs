//! The induction variables of a natural loop, as textbooks define them.
//!
//! A basic one is only ever given its own value plus an invariant. A derived one has one assignment in the
//! loop, which gives it `factor * i + offset` for a basic `i`. Temporaries are seen through wherever their
//! assignments are available, so `t = i + 1; i = t` counts. Linear in the loop, nested ones included.

mod polynomial;

use std::cell::Cell;

use cfgopt_ir::{BinaryOp, Function, Inst, Operand, Pos, Scalar, UnaryOp, Var};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

pub use self::polynomial::Polynomial;
use crate::{AvailableAssignments, Holdings, Loop, Loops};

/// How many assignments one right side is followed through.
const MAX_ASSIGNMENTS: u32 = 24;
const MAX_TERMS: usize = 16;
/// Each level of a nest is scanned once for every loop around it.
const MAX_LEVELS: u32 = 32;

#[derive(Clone, Debug)]
pub struct InductionVariable {
    pub var: Var,
    /// The variable itself, if it is basic.
    pub basic: Var,
    /// Just after its assignment, it is `factor * basic + offset`.
    pub factor: Polynomial,
    pub offset: Polynomial,
    /// Its assignments in the loop.
    pub positions: Vec<Pos>,
    /// What each assignment of the basic variable adds to that sum.
    pub steps: Vec<Polynomial>,
}

/// Why a loop has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotAnalysed {
    Irreducible,
    /// It has a nest of more than 32 levels inside.
    TooDeep,
}

/// For each loop, its basic variables and then the derived ones.
pub fn induction_variables(
    func: &Function,
) -> impl Iterator<Item = (Loop, Result<Vec<InductionVariable>, NotAnalysed>)> {
    let loops = func.analysis::<Loops>();
    let mut levels = loops.table(0);
    for inner in loops.iter().rev() {
        if let Some(outer) = loops.parent(inner) {
            levels[outer] = levels[outer].max(levels[inner] + 1);
        }
    }
    loops.iter().map(move |each| {
        if loops.is_irreducible(each) {
            return (each, Err(NotAnalysed::Irreducible));
        }
        if levels[each] > MAX_LEVELS {
            return (each, Err(NotAnalysed::TooDeep));
        }
        let available = func.analysis::<AvailableAssignments>();
        (each, Ok(Body::of(func, &loops, each, &available).variables()))
    })
}

struct Assignment<'a> {
    pos: Pos,
    /// The statement and what holds before it. `None` for a call, or a phi of values from within one trip.
    code: Option<(Inst, Holdings<'a>)>,
}

struct Body<'a> {
    func: &'a Function,
    assignments: IndexMap<Var, Vec<Assignment<'a>>, FxBuildHasher>,
    may_write_memory: bool,
}

impl<'a> Body<'a> {
    fn of(func: &'a Function, loops: &Loops, of: Loop, available: &'a AvailableAssignments) -> Self {
        let mut body = Self { func, assignments: IndexMap::default(), may_write_memory: false };
        let header = loops.header(of);
        for &block in loops.blocks(of) {
            for &param in func.block_params(block).iter().filter(|_| block != header) {
                body.add(param, func.block_pos(block), None);
            }
            let mut holdings = available.at_start(func, block);
            for (inst, pos) in func.insts_and_call(block) {
                if let Some(dest) = crate::assigned(inst) {
                    body.add(dest, pos, Some((inst, holdings.clone())));
                }
                let is_store_to_array = crate::dataflow::named_array(func, inst).is_some();
                body.may_write_memory |= inst.may_write_memory() && !is_store_to_array;
                holdings.step(inst);
            }
            for &edge in func.succs(block).iter().filter(|&&edge| func.target(edge) == header) {
                for (&dest, &src) in func.block_params(header).iter().zip(func.args(edge)) {
                    body.add(
                        dest,
                        func.block_pos(header),
                        Some((Inst::Copy { dest, src }, holdings.clone())),
                    );
                }
            }
        }
        body
    }

    fn add(&mut self, var: Var, pos: Pos, code: Option<(Inst, Holdings<'a>)>) {
        self.assignments.entry(var).or_default().push(Assignment { pos, code });
    }

    /// Whether only the statements that name `var` change it.
    fn sees_all_of(&self, var: Var) -> bool {
        self.func.is_register(var) || !self.may_write_memory
    }

    fn variables(&self) -> Vec<InductionVariable> {
        let is_candidate = |&var: &Var| self.sees_all_of(var) && self.func.scalar_of(var).is_integer();
        let candidates = || self.assignments.keys().copied().filter(is_candidate);
        let basics: IndexMap<Var, InductionVariable, FxBuildHasher> =
            candidates().filter_map(|var| Some((var, self.basic(var)?))).collect();
        let counters = basics.keys().copied().collect();
        let derived = candidates().filter(|var| !basics.contains_key(var)).filter_map(|var| {
            let [only] = &self.assignments[&var][..] else { return None };
            let Linear { counter, factor, offset } = self.value(var, only, &counters)?;
            let steps =
                basics[&counter?].steps.iter().map(|step| factor.times(step, self.func.scalar_of(var)));
            let (steps, positions) = (steps.collect(), vec![only.pos]);
            Some(InductionVariable { var, basic: counter?, factor, offset, positions, steps })
        });
        let mut all: Vec<_> = basics.values().cloned().chain(derived).collect();
        all.sort_by_key(|found| (found.var != found.basic, found.positions[0]));
        all
    }

    fn basic(&self, var: Var) -> Option<InductionVariable> {
        let (one, itself) = (Polynomial::literal(1), FxHashSet::from_iter([var]));
        let mut updates = Vec::new();
        for assignment in &self.assignments[&var] {
            let value = self.value(var, assignment, &itself).filter(|value| value.factor == one)?;
            updates.push((assignment.pos, value.offset));
        }
        updates.sort_by_key(|&(pos, _)| pos);
        let (positions, steps): (Vec<Pos>, Vec<Polynomial>) = updates.into_iter().unzip();
        let moves = !steps.iter().all(Polynomial::is_zero);
        moves.then(|| InductionVariable {
            var,
            basic: var,
            factor: one,
            offset: Polynomial::default(),
            positions,
            steps,
        })
    }

    fn value(&self, var: Var, assignment: &Assignment<'_>, counters: &FxHashSet<Var>) -> Option<Linear> {
        let (inst, holdings) = assignment.code.as_ref()?;
        let (ty, steps_left) = (self.func.scalar_of(var), Cell::new(MAX_ASSIGNMENTS));
        Expansion { body: self, holdings, counters, ty, steps_left }.inst(*inst)
    }
}

/// `factor * counter + offset`. The factor is 0 just if there is no counter.
struct Linear {
    counter: Option<Var>,
    factor: Polynomial,
    offset: Polynomial,
}

impl Linear {
    fn invariant(offset: Polynomial) -> Self {
        Self { counter: None, factor: Polynomial::default(), offset }
    }

    fn new(counter: Option<Var>, factor: Polynomial, offset: Polynomial) -> Option<Self> {
        let is_small = factor.terms().chain(offset.terms()).count() <= MAX_TERMS;
        is_small.then(|| Self { counter: counter.filter(|_| !factor.is_zero()), factor, offset })
    }

    fn plus(self, other: Self, ty: Scalar) -> Option<Self> {
        if self.counter.zip(other.counter).is_some_and(|(ours, theirs)| ours != theirs) {
            return None;
        }
        let (factor, offset) = (self.factor.plus(&other.factor, ty), self.offset.plus(&other.offset, ty));
        Self::new(self.counter.or(other.counter), factor, offset)
    }

    fn times(self, other: Self, ty: Scalar) -> Option<Self> {
        match (self.counter, other.counter) {
            (_, None) => self.scaled(&other.offset, ty),
            (None, _) => other.scaled(&self.offset, ty),
            _ => None,
        }
    }

    fn scaled(self, by: &Polynomial, ty: Scalar) -> Option<Self> {
        Self::new(self.counter, self.factor.times(by, ty), self.offset.times(by, ty))
    }
}

/// Spells a right side out in terms of the `counters` and of invariants, all as they are at one point.
struct Expansion<'a> {
    body: &'a Body<'a>,
    holdings: &'a Holdings<'a>,
    counters: &'a FxHashSet<Var>,
    ty: Scalar,
    steps_left: Cell<u32>,
}

impl Expansion<'_> {
    fn inst(&self, inst: Inst) -> Option<Linear> {
        let scaled = |operand, by: i64| self.operand(operand)?.scaled(&Polynomial::literal(by), self.ty);
        match inst {
            Inst::Copy { src, .. } => self.operand(src),
            Inst::Unary { op: UnaryOp::Neg, arg, .. } => scaled(arg, -1),
            Inst::Binary { op, lhs, rhs, .. } => match op {
                BinaryOp::Add => self.operand(lhs)?.plus(self.operand(rhs)?, self.ty),
                BinaryOp::Sub => self.operand(lhs)?.plus(scaled(rhs, -1)?, self.ty),
                BinaryOp::Mul => self.operand(lhs)?.times(self.operand(rhs)?, self.ty),
                BinaryOp::Shl => scaled(lhs, op.eval_as(self.ty, 1, self.body.func.word_of(rhs)?).ok()?),
                _ => None,
            },
            _ => None,
        }
    }

    fn operand(&self, operand: Operand) -> Option<Linear> {
        let Body { func, assignments, .. } = self.body;
        let symbol = || Linear::invariant(Polynomial::symbol(operand));
        let Some(var) = operand.var() else {
            return Some(
                func.word_of(operand)
                    .map_or_else(symbol, |word| Linear::invariant(Polynomial::literal(word))),
            );
        };
        if !self.body.sees_all_of(var) || func.scalar_of(var).bits() != self.ty.bits() {
            return None;
        }
        if self.counters.contains(&var) {
            return Linear::new(Some(var), Polynomial::literal(1), Polynomial::default());
        }
        let Some(assignments) = assignments.get(&var) else { return Some(symbol()) };
        self.steps_left.set(self.steps_left.get().checked_sub(1)?);
        let held = self.holdings.held_by(var)?;
        self.inst(held).or_else(|| (assignments.len() == 1 && self.is_invariant(held)).then(symbol))
    }

    fn is_invariant(&self, inst: Inst) -> bool {
        let mut is_invariant = matches!(inst, Inst::Unary { .. } | Inst::Binary { .. });
        self.body.func.each_operand(&inst, |operand| {
            is_invariant = is_invariant && self.operand(operand).is_some_and(|value| value.counter.is_none());
        });
        is_invariant
    }
}
