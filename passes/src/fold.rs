//! Algebraic identities, and reassociation of integers. Every rule holds under wrap-around, and none
//! reorders float arithmetic.
//!
//! A rule looks into the definition of an operand only if that then dies or the result is simply a
//! value, so that no lifetime grows for nothing. Needs SSA. Linear.

use cfgopt_analysis::Dominators;
use cfgopt_ir::{
    BinaryOp, Block, Condition, Function, Inst, Operand, Symbols, Table, Terminator, Type, UnaryOp, Var,
};
use cfgopt_target::{Description, Truth};

use crate::support::induction::addition;
use crate::support::{Defs, Substitution, edge_taken, evaluate, take_always, use_counts};
use crate::{Context, Needs, Pass};

/// How many rules may apply to one statement in a row.
const MAX_REWRITES: usize = 4;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("fold", "Apply algebraic identities and reassociate integers", run).needs(Needs::Ssa)
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let dominators = func.analysis::<Dominators>();
    let mut substitution = Substitution::new(func);
    let mut folder = Folder { defs: Defs::of(func), uses: use_counts(func), target: context.target, func };
    let (mut rewritten, mut decided) = (0, Vec::new());
    for &block in dominators.preorder() {
        for id in folder.func.inst_ids(block) {
            folder.func.map_operands(id, |operand| substitution.resolve(operand));
            for _ in 0..MAX_REWRITES {
                let Some(simpler) = folder.simplify(folder.func[id].inst) else { break };
                folder.func.replace(id, simpler);
                rewritten += 1;
            }
            if let Inst::Copy { dest, src } = folder.func[id].inst
                && context.target.may_stand_for(folder.func, src, dest)
                && !folder.func.is_undefined(src)
            {
                if let Some(src) = src.var() {
                    folder.uses[src] += folder.uses[dest].saturating_sub(1);
                }
                substitution.replace(dest, src);
            }
        }
        folder.func.map_terminator_operands(block, |operand| substitution.resolve(operand));
        rewritten += (0..MAX_REWRITES).take_while(|_| folder.simplify_branch(block)).count();
        decided.extend(edge_taken(folder.func, block, |operand| folder.func.word_of(operand)));
    }
    substitution.apply(func);
    take_always(func, &decided, context);
    context.count("rules applied", rewritten + decided.len());
}

struct Folder<'a> {
    func: &'a mut Function,
    defs: Defs,
    uses: Table<Var, u32>,
    target: &'a Description,
}

impl Folder<'_> {
    fn def(&self, operand: Operand) -> Option<Inst> {
        self.defs.inst(self.func, operand)
    }

    /// The definition of an operand that nothing else reads.
    fn dying_def(&self, operand: Operand) -> Option<Inst> {
        self.def(operand).filter(|_| operand.var().is_some_and(|var| self.uses[var] == 1))
    }

    /// Whether the operand is always 0 or 1. Only where memory is typed does `bool` say so.
    fn is_truth(&self, operand: Operand) -> bool {
        self.def(operand).is_some_and(|def| def.gives_truth())
            || self.target.truth == Truth::Bool && self.func.type_of(operand) == Type::BOOL
    }

    /// An integer of the width of `other`.
    fn int(&mut self, word: i64, other: Operand) -> Option<Operand> {
        let ty = Some(self.func.scalar_of(other)).filter(|ty| ty.is_narrow()).unwrap_or_default();
        self.target.literal(self.func, word, Type::of(ty))
    }

    fn word(&mut self, dest: Var, word: i64) -> Option<Inst> {
        self.target.literal(self.func, word, self.func[dest].ty).map(|src| Inst::Copy { dest, src })
    }

    /// `dest = src`, unless that would change how the value is printed.
    fn copy(&self, dest: Var, src: Operand) -> Option<Inst> {
        (self.func.type_of(src).representation() == self.func[dest].ty.representation())
            .then_some(Inst::Copy { dest, src })
    }

    #[inline]
    fn simplify(&mut self, inst: Inst) -> Option<Inst> {
        match inst {
            Inst::Unary { dest, .. } | Inst::Binary { dest, .. }
                if let Some(word) =
                    evaluate(self.func, inst, self.target, |operand| self.func.word_of(operand)) =>
            {
                self.word(dest, word)
            }
            Inst::Unary { op, dest, arg } => self.unary(op, dest, arg),
            Inst::Binary { op, dest, lhs, rhs } => {
                // The rules expect a literal on the right, but a statement that none applies to stays as
                // written.
                let swapped = op.swapped().filter(|_| self.func.word_of(lhs).is_some());
                let (op, lhs, rhs) = swapped.map_or((op, lhs, rhs), |op| (op, rhs, lhs));
                match self.func.word_of(rhs) {
                    Some(word) => self.with_literal(op, dest, lhs, word),
                    None => self.with_variables(op, dest, lhs, rhs),
                }
            }
            _ => None,
        }
    }

    fn unary(&mut self, op: UnaryOp, dest: Var, arg: Operand) -> Option<Inst> {
        use UnaryOp::*;
        match (op, self.def(arg)?) {
            (Neg | FNeg | BitNot | Bitcast, Inst::Unary { op: inner, arg, .. }) if inner == op => {
                self.copy(dest, arg)
            }
            (AsInt, Inst::Unary { op: AsChar, arg, .. }) | (AsChar, Inst::Unary { op: AsInt, arg, .. }) => {
                self.copy(dest, arg)
            }
            (Not, Inst::Unary { op: Not, arg, .. }) if self.is_truth(arg) => self.copy(dest, arg),
            (Not, Inst::Binary { op, lhs, rhs, .. }) if self.dying_def(arg).is_some() => {
                self.comparison(op.negated()?, dest, lhs, rhs)
            }
            _ => None,
        }
    }

    /// Nothing is gained by making an operator that has to be spelt out again.
    fn comparison(&self, op: BinaryOp, dest: Var, lhs: Operand, rhs: Operand) -> Option<Inst> {
        (!self.target.lacks_binary.contains(&op)).then_some(Inst::Binary { op, dest, lhs, rhs })
    }

    /// `dest = x OP c`.
    fn with_literal(&mut self, op: BinaryOp, dest: Var, x: Operand, c: i64) -> Option<Inst> {
        use BinaryOp::*;
        const FLOAT_ONE: i64 = 1.0_f64.to_bits() as i64;
        match (op, c) {
            (Add | Sub | BitOr | BitXor | Shl | Shr, 0) | (Mul | Div | FloorDiv, 1) | (BitAnd, -1) => {
                self.copy(dest, x)
            }
            // Arithmetic changes the bits of a NaN, unless arithmetic made it.
            (FSub, 0) | (FMul | FDiv, FLOAT_ONE)
                if matches!(
                    self.def(x),
                    Some(Inst::Binary { .. } | Inst::Unary { op: UnaryOp::IntToFloat, .. })
                ) =>
            {
                self.copy(dest, x)
            }
            (Mul | BitAnd | And, 0) | (Rem, 1 | -1) | (Lt, i64::MIN) | (Gt, i64::MAX) => self.word(dest, 0),
            (BitOr, -1) => self.word(dest, -1),
            (Or, ..0 | 1..) | (Ge, i64::MIN) | (Le, i64::MAX) => self.word(dest, 1),
            (Ne | Or | Gt, 0) | (Eq | BitAnd, 1) | (And, _) if self.is_truth(x) => self.copy(dest, x),
            (Eq, 0) | (Ne | BitXor, 1) if self.is_truth(x) && self.func[dest].ty == self.func.type_of(x) => {
                self.unary(UnaryOp::Not, dest, x)
            }
            (Eq | Ne, _) => {
                let (lhs, rhs) = self.equality(x, c)?;
                Some(Inst::Binary { op, dest, lhs, rhs })
            }
            (Add | Sub, _) => {
                let (base, offset) = addition(self.func, self.dying_def(x)?)?;
                let sum = if op == Add { offset.wrapping_add(c) } else { offset.wrapping_sub(c) };
                let sum = self.func.scalar_of(dest).wrap(sum);
                let (op, distance) = if sum < 0 && !self.func[dest].ty.is_pointer() {
                    (Sub, sum.wrapping_neg())
                } else {
                    (Add, sum)
                };
                Some(Inst::Binary { op, dest, lhs: base, rhs: self.int(distance, base)? })
            }
            (Mul | BitAnd | BitOr | BitXor, _) => {
                let Inst::Binary { op: inner, lhs, rhs, .. } = self.dying_def(x)? else { return None };
                let (base, first) = self
                    .func
                    .word_of(rhs)
                    .map(|word| (lhs, word))
                    .or(self.func.word_of(lhs).map(|word| (rhs, word)))?;
                (inner == op).then_some(Inst::Binary {
                    op,
                    dest,
                    lhs: base,
                    rhs: self.int(op.eval(first, c).ok()?, base)?,
                })
            }
            _ => None,
        }
    }

    /// Two simpler operands that are equal exactly when `x == c`.
    fn equality(&mut self, x: Operand, c: i64) -> Option<(Operand, Operand)> {
        match self.dying_def(x)? {
            def if let Some((base, offset)) = addition(self.func, def) => {
                Some((base, self.int(c.wrapping_sub(offset), base)?))
            }
            Inst::Binary { op: BinaryOp::Sub | BinaryOp::BitXor, lhs, rhs, .. } if c == 0 => Some((lhs, rhs)),
            _ => None,
        }
    }

    fn with_variables(&mut self, op: BinaryOp, dest: Var, a: Operand, b: Operand) -> Option<Inst> {
        use BinaryOp::*;
        let parts = |operand, wanted| match self.def(operand)? {
            Inst::Binary { op, lhs, rhs, .. } if op == wanted => Some((lhs, rhs)),
            _ => None,
        };
        let other_than =
            |(x, y): (Operand, Operand), known| if x == known { Some(y) } else { (y == known).then_some(x) };
        match op {
            Sub | BitXor | Ne | Lt | Gt | FLt | FGt if a == b => self.word(dest, 0),
            Eq | Le | Ge if a == b => self.word(dest, 1),
            BitAnd | BitOr if a == b => self.copy(dest, a),
            And | Or if a == b && self.is_truth(a) => self.copy(dest, a),
            Sub if let Some(rest) = parts(a, Add).and_then(|sum| other_than(sum, b)) => self.copy(dest, rest),
            Sub if let Some((_, rest)) = parts(b, Sub).filter(|&(x, _)| x == a) => self.copy(dest, rest),
            BitXor if let Some(rest) = parts(a, BitXor).and_then(|both| other_than(both, b)) => {
                self.copy(dest, rest)
            }
            Add if let Some((whole, _)) =
                parts(a, Sub).filter(|&(_, y)| y == b).or(parts(b, Sub).filter(|&(_, y)| y == a)) =>
            {
                self.copy(dest, whole)
            }
            Add | Sub
                if let Some(positive) = self.negated(b).filter(|_| !self.func[dest].ty.is_pointer()) =>
            {
                Some(Inst::Binary { op: if op == Add { Sub } else { Add }, dest, lhs: a, rhs: positive })
            }
            _ => None,
        }
    }

    /// `x`, if `operand` is `-x` and nothing else reads it.
    fn negated(&self, operand: Operand) -> Option<Operand> {
        match self.dying_def(operand)? {
            Inst::Unary { op: UnaryOp::Neg, arg: x, .. }
            | Inst::Binary { op: BinaryOp::Sub, lhs: Operand::ZERO, rhs: x, .. } => Some(x),
            Inst::Binary { op: BinaryOp::Mul, lhs, rhs, .. } if self.func.word_of(rhs) == Some(-1) => {
                Some(lhs)
            }
            Inst::Binary { op: BinaryOp::Mul, lhs, rhs, .. } if self.func.word_of(lhs) == Some(-1) => {
                Some(rhs)
            }
            _ => None,
        }
    }

    /// Returns whether a rule applied. The edges keep their meaning, so that a profile still fits.
    fn simplify_branch(&mut self, block: Block) -> bool {
        let Terminator::Branch(condition) = self.func.terminator(block) else { return false };
        let (op @ (BinaryOp::Eq | BinaryOp::Ne), x, c) = condition.comparison() else { return false };
        let simpler = match (self.def(x), self.func.word_of(c)) {
            (Some(Inst::Unary { op: UnaryOp::Not, arg, .. }), Some(0)) => {
                op.negated().map(|op| Condition::Compare(op, arg, Operand::ZERO))
            }
            (_, Some(c)) => self.equality(x, c).map(|(lhs, rhs)| Condition::Compare(op, lhs, rhs)),
            _ => None,
        };
        let Some(simpler) = simpler else { return false };
        self.func.replace_terminator(block, Terminator::Branch(simpler));
        true
    }
}
