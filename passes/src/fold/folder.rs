//! Applies the rules to one statement or branch, where the result is legal and no worse.

use cfgopt_ir::{BinaryOp, Block, Builtin, Condition, Function, Inst, Operand, Scalar, Symbols, Table};
use cfgopt_ir::{Terminator, Type, UnaryOp, Var};
use cfgopt_target::Description;
use smallvec::SmallVec;

use super::index::Rules;
use super::matcher::{Match, Matcher, Value, View};
use super::plan::{Operation, Plan, Source};
use super::syntax::Rule;
use crate::support::{evaluate, use_counts};

/// Why an operation became simpler.
#[derive(Clone, Copy)]
pub(super) enum Ground<'a> {
    Constants,
    Rule(&'a Rule),
    /// One that is in no table.
    Identity,
}

impl Ground<'_> {
    pub(super) fn text(self) -> String {
        match self {
            Self::Constants => "its operands are constants".to_owned(),
            Self::Rule(rule) => format!("the rule is `{}`", rule.text()),
            Self::Identity => "the result is the same for all operands".to_owned(),
        }
    }
}

pub(super) struct Folder<'a> {
    pub(super) func: &'a mut Function,
    symbols: &'a Symbols,
    target: &'a Description,
    rules: &'a Rules,
    is_for_machine: bool,
    /// The operations so far, by their results.
    defs: Table<Var, Inst>,
    uses: Table<Var, u32>,
    /// The statements that have to come before the one in hand.
    pub(super) added: Vec<Inst>,
    /// That of the latest simplification.
    pub(super) ground: Ground<'a>,
}

impl<'a> Folder<'a> {
    pub(super) fn new(
        func: &'a mut Function,
        symbols: &'a Symbols,
        target: &'a Description,
        rules: &'a Rules,
        is_for_machine: bool,
    ) -> Self {
        let (defs, uses) = (func.var_table(Inst::Nop), use_counts(func));
        Self {
            func,
            symbols,
            target,
            rules,
            is_for_machine,
            defs,
            uses,
            added: Vec::new(),
            ground: Ground::Identity,
        }
    }

    #[inline]
    pub(super) fn define(&mut self, inst: Inst) {
        if let Some(dest) = inst.dest() {
            self.defs[dest] = inst;
        }
    }

    /// Notes that whatever read `copy` now reads `src`.
    #[inline]
    pub(super) fn pass_uses(&mut self, copy: Var, src: Operand) {
        if let Some(src) = src.var() {
            self.uses[src] += self.uses[copy].saturating_sub(1);
        }
    }

    fn def(&self, operand: Operand) -> Option<Inst> {
        operand.var().map(|var| self.defs[var])
    }

    #[inline]
    pub(super) fn simplify(&mut self, inst: Inst) -> Option<Inst> {
        let (Inst::Unary { .. } | Inst::Binary { .. } | Inst::Builtin { op: Builtin::Select, .. }) = inst
        else {
            return None;
        };
        let dest = inst.dest()?;
        if let Some(word) = evaluate(self.func, inst, self.target, |operand| self.func.word_of(operand)) {
            self.ground = Ground::Constants;
            return self
                .target
                .literal(self.func, word, self.func[dest].ty)
                .map(|src| Inst::Copy { dest, src });
        }
        let simpler = self.by_rule(inst, Some(dest)).or_else(|| self.on_floats_and_characters(inst))?;
        self.count_uses(inst, simpler);
        Some(simpler)
    }

    /// The edges keep their meaning, so that a profile still fits.
    pub(super) fn simplify_branch(&mut self, block: Block) -> Option<Condition> {
        let Terminator::Branch(condition) = self.func.terminator(block) else { return None };
        let (op, lhs, rhs) = condition.comparison();
        let test = Inst::Binary { op, dest: Var::from_u32(0), lhs, rhs };
        let simpler = match (op, self.def(lhs), rhs) {
            (BinaryOp::Eq | BinaryOp::Ne, Some(Inst::Unary { op: UnaryOp::Not, arg, .. }), Operand::ZERO) => {
                self.ground = Ground::Identity;
                op.negated().map(|op| Condition::Compare(op, arg, Operand::ZERO))
            }
            // `fuse` puts a comparison into its branch, once other passes have had the chance to share it.
            (_, Some(def), Operand::ZERO) if def.gives_truth() => None,
            _ => self.by_rule(test, None).and_then(|simpler| match simpler {
                Inst::Binary { op, lhs, rhs, .. } => Some(Condition::Compare(op, lhs, rhs)),
                Inst::Copy { src, .. } => Some(Condition::NonZero(src)),
                _ => None,
            }),
        };
        let simpler = simpler.filter(|simpler| simpler.comparison() != (op, lhs, rhs))?;
        let (op, lhs, rhs) = simpler.comparison();
        self.count_uses(test, Inst::Binary { op, dest: Var::from_u32(0), lhs, rhs });
        Some(simpler)
    }

    /// What `old` alone read is now dead, and so are its own reads.
    fn count_uses(&mut self, old: Inst, new: Inst) {
        let Self { func, uses, defs, .. } = self;
        func.each_operand(&new, |operand| {
            if let Some(var) = operand.var() {
                uses[var] += 1;
            }
        });
        let mut dead = vec![old];
        while let Some(inst) = dead.pop() {
            func.each_operand(&inst, |operand| {
                let Some(var) = operand.var().filter(|&var| uses[var] > 0) else { return };
                uses[var] -= 1;
                if uses[var] == 0 && View::of(func, defs[var]).is_some() {
                    dead.push(defs[var]);
                }
            });
        }
    }

    /// A branch has no `dest`.
    #[inline]
    fn by_rule(&mut self, inst: Inst, dest: Option<Var>) -> Option<Inst> {
        let (func, ty) = (&*self.func, dest.map_or(Type::INT, |dest| self.func[dest].ty));
        let matcher = Matcher { func, defs: &self.defs, uses: &self.uses, target: self.target };
        let (rule, plan) = matcher.find(self.rules, View::of(func, inst)?, |rule, matched| {
            Plan::new(func, rule, matched, ty.representation())
                .filter(|plan| self.pays(plan, matched) && self.is_legal(plan, dest))
                .map(|plan| (rule, plan))
        })?;
        self.ground = Ground::Rule(rule);
        self.carry_out(&plan, dest.unwrap_or(Var::from_u32(0)), ty, dest.is_some())
    }

    /// An operation that stays keeps its result alive, so its operands would then live on for nothing. On a
    /// machine, one of them may at least take the place of that result.
    fn pays(&self, plan: &Plan, matched: &Match) -> bool {
        let unknowns = matched.values.iter().filter(|value| matches!(value, Some(Value::Unknown(_)))).count();
        let is_cast_of_step =
            |step: &&(Operation, Scalar)| matches!(step.0, Operation::Unary(UnaryOp::AsInt, Source::Step(_)));
        plan.steps.len() - plan.steps.iter().filter(is_cast_of_step).count() <= 1 + usize::from(matched.dying)
            && (plan.steps.is_empty()
                || matched.surviving == 0
                || self.is_for_machine && (unknowns == 1 || matched.dying > 0))
    }

    /// Nothing is gained by making an operator that has to be spelt out again.
    fn is_legal(&self, plan: &Plan, dest: Option<Var>) -> bool {
        let ty = |source| match source {
            Source::Value(Value::Literal(_, ty)) => ty,
            Source::Value(Value::Unknown(operand)) => self.func.scalar_of(operand),
            Source::Step(index) => plan.steps[index].1,
        };
        let is_pointer = dest.is_some_and(|dest| self.func[dest].ty.is_pointer());
        let is_legal = |&(operation, result): &(Operation, Scalar)| match operation {
            Operation::Unary(op, a) => !self.target.lacks_unary.contains(&op) && op.suits(ty(a), result),
            Operation::Binary(op, a, b) => {
                !self.target.lacks_binary.contains(&op)
                    && op.takes(ty(a), ty(b))
                    && (!is_pointer || op == BinaryOp::Add)
            }
            Operation::Select([_, a, b]) => ty(a) == result && ty(b) == result,
        };
        let wanted = dest.map_or(Scalar::Int, |dest| self.func.scalar_of(dest));
        let fits = match (plan.result, plan.steps.last()) {
            (Source::Step(_), Some(&(Operation::Binary(op, a, _), _))) => {
                op.gives(ty(a), wanted) && (dest.is_some() || op.is_comparison())
            }
            (Source::Value(Value::Literal(_, ty)), _) => ty.bits() == wanted.bits(),
            // A copy must not change how the value is printed.
            (result, last) => ty(result) == wanted && (dest.is_some() || last.is_none()),
        };
        fits && plan.steps.iter().all(is_legal)
    }

    /// Adds all steps but the last, and returns that.
    fn carry_out(&mut self, plan: &Plan, dest: Var, ty: Type, is_statement: bool) -> Option<Inst> {
        let mut insts = SmallVec::<[Inst; 3]>::new();
        for (index, &(operation, scalar)) in plan.steps.iter().enumerate() {
            let dest =
                if plan.result == Source::Step(index) { dest } else { self.func.new_temp(Type::of(scalar)) };
            let mut operand = |source| self.operand(source, &insts);
            let inst = match operation {
                Operation::Unary(op, a) => Inst::Unary { op, dest, arg: operand(a)? },
                // People would rather read `x - 1` than `x + -1`.
                Operation::Binary(BinaryOp::Add, a, Source::Value(Value::Literal(c @ ..0, own)))
                    if !ty.is_pointer() =>
                {
                    let distance = Source::Value(Value::Literal(c.wrapping_neg(), own));
                    Inst::Binary { op: BinaryOp::Sub, dest, lhs: operand(a)?, rhs: operand(distance)? }
                }
                Operation::Binary(op, a, b) => Inst::Binary { op, dest, lhs: operand(a)?, rhs: operand(b)? },
                Operation::Select([c, a, b]) => {
                    let args = [operand(c)?, operand(a)?, operand(b)?];
                    Inst::Builtin {
                        op: Builtin::Select,
                        dest: dest.into(),
                        args: self.func.new_operands(&args),
                    }
                }
            };
            insts.push(inst);
        }
        let last = match plan.result {
            Source::Step(_) => insts.pop()?,
            Source::Value(Value::Literal(word, _)) => {
                Inst::Copy { dest, src: self.target.literal(self.func, word, ty)? }
            }
            Source::Value(Value::Unknown(src)) => Inst::Copy { dest, src },
        };
        debug_assert!(!is_statement || self.func.check_types(last, self.symbols).is_ok());
        self.defs.grow(self.func.var_count(), Inst::Nop);
        self.uses.grow(self.func.var_count(), 0);
        for inst in insts {
            self.count_uses(Inst::Nop, inst);
            self.define(inst);
            self.added.push(inst);
        }
        Some(last)
    }

    fn operand(&mut self, source: Source, steps: &[Inst]) -> Option<Operand> {
        match source {
            Source::Value(Value::Unknown(operand)) => Some(operand),
            Source::Value(Value::Literal(word, ty)) => {
                self.target.literal(self.func, word, if ty.is_word() { Type::INT } else { Type::of(ty) })
            }
            Source::Step(index) => steps[index].dest().map(Operand::from),
        }
    }

    /// The few identities that are not of integers.
    fn on_floats_and_characters(&mut self, inst: Inst) -> Option<Inst> {
        use BinaryOp::{FDiv, FEq, FGt, FLt, FMul, FNe, FSub};
        use UnaryOp::{AsChar, AsInt, Bitcast, FNeg, IntToFloat, Not};
        const ONE: i64 = 1.0_f64.to_bits() as i64;
        self.ground = Ground::Identity;
        let (dest, src) = match inst {
            Inst::Unary { op, dest, arg } => match (op, self.def(arg)?) {
                (FNeg | Bitcast, Inst::Unary { op: inner, arg, .. }) if inner == op => (dest, arg),
                (AsInt, Inst::Unary { op: AsChar, arg, .. })
                | (AsChar, Inst::Unary { op: AsInt, arg, .. }) => (dest, arg),
                (Not, Inst::Binary { op: op @ (FEq | FNe), dest: truth, lhs, rhs })
                    if self.uses[truth] == 1 =>
                {
                    let op = op.negated().filter(|op| !self.target.lacks_binary.contains(op))?;
                    return Some(Inst::Binary { op, dest, lhs, rhs });
                }
                _ => return None,
            },
            Inst::Binary { op: FLt | FGt, dest, lhs, rhs } if lhs == rhs => {
                (dest, self.target.literal(self.func, 0, self.func[dest].ty)?)
            }
            Inst::Binary { op: op @ (FSub | FMul | FDiv), dest, lhs, rhs } => {
                let (x, c) = if op == FMul && lhs.is_const() { (rhs, lhs) } else { (lhs, rhs) };
                // Arithmetic changes the bits of a NaN, unless arithmetic made it.
                let is_computed =
                    matches!(self.def(x)?, Inst::Binary { .. } | Inst::Unary { op: IntToFloat, .. });
                (is_computed && self.func.word_of(c)? == if op == FSub { 0 } else { ONE })
                    .then_some((dest, x))?
            }
            _ => return None,
        };
        (self.func.scalar_of(src) == self.func.scalar_of(dest)).then_some(Inst::Copy { dest, src })
    }
}
