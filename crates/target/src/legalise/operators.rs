//! Spells out the operators that a target lacks, and converts between numbers and truth values.

use cfgopt_ir::BinaryOp::{self, *};
use cfgopt_ir::{Condition, Const, Cursor, Inst, Operand, Set, Type, UnaryOp, Var};

use crate::{Description, Truth};

const ZERO: Operand = Operand::ZERO;

type Comparison = (BinaryOp, Operand, Operand);

pub(super) struct Operators<'a> {
    pub(super) target: &'a Description,
    /// The variables that only ever hold 0 or 1.
    pub(super) truths: Set<Var>,
    /// Whether a literal that the target might round has to be computed instead.
    pub(super) splits_literals: bool,
}

impl Operators<'_> {
    /// The result of an operation, in a new temporary.
    pub(super) fn compute(&self, at: &mut Cursor<'_>, op: BinaryOp, lhs: Operand, rhs: Operand) -> Operand {
        let ty = match at.func.type_of(lhs) {
            _ if op.gives_truth() && self.has_bools() => Type::BOOL,
            pointer if pointer.is_pointer() && op == Add => pointer,
            other => op.result_for(other.representation()),
        };
        let dest = at.func.new_temp(ty);
        self.binary(at, op, dest, lhs, rhs);
        dest.into()
    }

    pub(super) fn unary(&self, at: &mut Cursor<'_>, op: UnaryOp, dest: Var, arg: Operand) {
        let is_lacking = self.target.lacks_unary.contains(&op);
        let is_bool = |at: &Cursor<'_>, operand: Operand| at.func.type_of(operand) == Type::BOOL;
        let (op, lhs, rhs) = match op {
            UnaryOp::AsInt if self.has_bools() && is_bool(at, arg) => {
                return one_if(at, dest, &[Condition::NonZero(arg)]);
            }
            UnaryOp::Not if is_lacking || self.has_bools() && !is_bool(at, arg) => (Eq, arg, ZERO),
            UnaryOp::Not if self.has_bools() && !is_bool(at, dest.into()) => {
                let truth = at.func.new_temp(Type::BOOL);
                at.push(Inst::Unary { op, dest: truth, arg });
                return self.unary(at, UnaryOp::AsInt, dest, truth.into());
            }
            UnaryOp::Neg if is_lacking => (Sub, at.func.int_as(0, at.func.scalar_of(arg)), arg),
            UnaryOp::BitNot if is_lacking => (Sub, at.func.int_as(-1, at.func.scalar_of(arg)), arg),
            UnaryOp::Abs if is_lacking => (Max, arg, self.compute_unary(at, UnaryOp::Neg, arg)),
            UnaryOp::SwapBytes if is_lacking => return self.swap_bytes(at, dest, arg),
            _ if self.lacks_width_for_unary(at.func, op, dest, arg) => {
                return self.widen_unary(at, op, dest, arg);
            }
            UnaryOp::FNeg if is_lacking => (FMul, arg, at.func.constant(Const::float(-1.0))),
            _ => {
                let arg = self.value(at, arg);
                return at.push(Inst::Unary { op, dest, arg });
            }
        };
        self.binary(at, op, dest, lhs, rhs);
    }

    pub(super) fn binary(&self, at: &mut Cursor<'_>, op: BinaryOp, dest: Var, lhs: Operand, rhs: Operand) {
        let types = [lhs, rhs].map(|operand| at.func.type_of(operand));
        let (op, lhs, rhs) = match op {
            _ if op.gives_truth() && self.target.truth == Truth::BranchOnly => {
                return by_branches(at, op, dest, lhs, rhs);
            }
            _ if op.gives_truth() && self.has_bools() && at.func[dest].ty != Type::BOOL => {
                let truth = self.compute(at, op, lhs, rhs);
                return self.unary(at, UnaryOp::AsInt, dest, truth);
            }
            _ if self.target.lacks_binary.contains(&op) => return self.spell_out(at, op, dest, lhs, rhs),
            _ if self.lacks_width_for_binary(op, types[0]) => {
                return self.widen_binary(at, op, dest, lhs, rhs);
            }
            _ if !self.has_bools() => (op, lhs, rhs),
            // With types, an address takes only a number that is added to it.
            Add if types[1].is_pointer() && !types[0].is_pointer() => (Add, rhs, self.number(at, lhs)),
            Sub if types[0].is_pointer() && !types[1].is_pointer() => {
                (Add, lhs, self.compute(at, Sub, ZERO, rhs))
            }
            And | Or => (op, self.truth(at, lhs), self.truth(at, rhs)),
            _ if op.is_comparison() && types == [Type::CHAR; 2] => (op, lhs, rhs),
            _ => (op, self.number(at, lhs), self.number(at, rhs)),
        };
        at.push(Inst::Binary { op, dest, lhs, rhs });
    }

    fn spell_out(&self, at: &mut Cursor<'_>, op: BinaryOp, dest: Var, lhs: Operand, rhs: Operand) {
        let literal = at.func.word_of(rhs);
        let (op, lhs, rhs) = match (op, literal) {
            (Ne, Some(0)) if at.func.type_of(lhs) == Type::BOOL => return at.copy(dest, lhs),
            (Ne | FNe, _) => {
                let arg = self.compute(at, if op == Ne { Eq } else { FEq }, lhs, rhs);
                return at.push(Inst::Unary { op: UnaryOp::Not, dest, arg });
            }
            (And | Or, _) => {
                let op = if op == And { BitAnd } else { BitOr };
                let (lhs, rhs) = (self.truth(at, lhs), self.truth(at, rhs));
                return at.push(Inst::Binary { op, dest, lhs, rhs });
            }
            (Min | Max | UMin | UMax, _) => return self.extreme(at, op, dest, lhs, rhs),
            (MulHigh | UMulHigh, _) => return self.high_half(at, op, dest, lhs, rhs),
            (Shl, Some(count)) => (Mul, lhs, at.func.int(1 << (count & 63))),
            // 2⁶³ is no integer, and all that is left of the operand is its sign.
            (Shr, Some(count)) if count & 63 == 63 => (Sub, ZERO, self.compute(at, Lt, lhs, ZERO)),
            (Shr, Some(count)) => (FloorDiv, lhs, at.func.int(1 << (count & 63))),
            (FloorDiv, Some(divisor @ 1..))
                if divisor.count_ones() == 1 && !self.target.lacks_binary.contains(&Shr) =>
            {
                (Shr, lhs, at.func.int(divisor.trailing_zeros().into()))
            }
            (Rem | Div | FloorDiv, _) => {
                let (lhs, rhs) = (self.number(at, lhs), self.number(at, rhs));
                self.divide(at, op, lhs, rhs)
            }
            _ => return at.push(Inst::Binary { op, dest, lhs, rhs }),
        };
        self.binary(at, op, dest, lhs, rhs);
    }

    /// The last operation of one kind of division, in terms of another.
    fn divide(&self, at: &mut Cursor<'_>, op: BinaryOp, lhs: Operand, rhs: Operand) -> Comparison {
        let quotient = self.compute(at, if op == Div { FloorDiv } else { Div }, lhs, rhs);
        let product = self.compute(at, Mul, quotient, rhs);
        if op == Rem {
            return (Sub, lhs, product);
        }
        // The two quotients differ, by 1, if the true one is negative and no integer.
        if op == Div {
            let is_rounded_away = at.func.new_temp(Type::INT);
            let tests = [Condition::Compare(Lt, quotient, ZERO), Condition::Compare(Ne, product, lhs)];
            one_if(at, is_rounded_away, &tests);
            return (Add, quotient, is_rounded_away.into());
        }
        let [falls, rises] = [(Lt, Gt), (Gt, Lt)].map(|(remainder_is, divisor_is)| {
            let signs =
                (self.compute(at, remainder_is, lhs, product), self.compute(at, divisor_is, rhs, ZERO));
            self.compute(at, if self.has_bools() { And } else { BitAnd }, signs.0, signs.1)
        });
        let excess = self.compute(at, if self.has_bools() { Or } else { BitOr }, falls, rises);
        let ty = at.func.type_of(quotient);
        (Sub, quotient, if ty.is_machine() { at.unary(UnaryOp::AsInt, ty, excess) } else { excess })
    }

    /// What a branch has to test for a comparison, and whether that is its opposite.
    pub(super) fn condition(&self, at: &mut Cursor<'_>, (op, lhs, rhs): Comparison) -> (Condition, bool) {
        let tests_bool = at.func.type_of(lhs) == Type::BOOL && at.func.word_of(rhs) == Some(0);
        let (truth, is_opposite) = match op.negated() {
            _ if !self.has_bools() => return (Condition::Compare(op, lhs, rhs), false),
            _ if tests_bool && matches!(op, Eq | Ne) => (lhs, op == Eq),
            Some(opposite) if self.target.lacks_binary.contains(&op) => {
                (self.compute(at, opposite, lhs, rhs), true)
            }
            _ => (self.compute(at, op, lhs, rhs), false),
        };
        (Condition::NonZero(truth), is_opposite)
    }

    /// An operand that keeps its type.
    pub(super) fn value(&self, at: &mut Cursor<'_>, operand: Operand) -> Operand {
        if at.func.type_of(operand) == Type::INT { self.number(at, operand) } else { operand }
    }

    /// A `bool` or `char` as an `int` if that makes a difference, and a literal that is too large as a sum.
    pub(super) fn number(&self, at: &mut Cursor<'_>, operand: Operand) -> Operand {
        let ty = at.func.type_of(operand);
        let is_rounded =
            |word| !self.target.exact_literals.contains(&word) && self.target.exact(word).is_some();
        match at.func.word_of(operand).filter(|_| ty != Type::FLOAT && !ty.is_machine()) {
            Some(word) if self.splits_literals && is_rounded(word) => {
                let [high, unit, low] =
                    [word >> 32, 1 << 32, word & 0xffff_ffff].map(|part| at.func.int(part));
                let shifted = self.compute(at, Mul, high, unit);
                self.compute(at, Add, shifted, low)
            }
            Some(word) => at.func.int(word),
            None if self.has_bools() && matches!(ty, Type::BOOL | Type::CHAR) => {
                let dest = at.func.new_temp(Type::INT);
                self.unary(at, UnaryOp::AsInt, dest, operand);
                dest.into()
            }
            None => operand,
        }
    }

    /// Whether the operand is not 0, as 0 or 1.
    fn truth(&self, at: &mut Cursor<'_>, operand: Operand) -> Operand {
        let is_truth = match self.target.truth {
            Truth::Bool => at.func.type_of(operand) == Type::BOOL,
            _ => operand.var().is_some_and(|var| self.truths.contains(var)),
        };
        if is_truth { operand } else { self.compute(at, Ne, operand, ZERO) }
    }

    fn has_bools(&self) -> bool {
        self.target.truth == Truth::Bool
    }
}

fn by_branches(at: &mut Cursor<'_>, op: BinaryOp, dest: Var, lhs: Operand, rhs: Operand) {
    let both = |op| [lhs, rhs].map(|side| Condition::Compare(op, side, ZERO));
    let truth = at.func.new_temp(at.func[dest].ty);
    match op {
        And => one_if(at, truth, &both(Ne)),
        Or => choose(at, truth, [1, 0], &both(Eq)),
        _ => one_if(at, truth, &[Condition::Compare(op, lhs, rhs)]),
    }
    at.copy(dest, truth.into());
}

/// `dest` is 1 if all the tests hold, else 0. They must not read it.
fn one_if(at: &mut Cursor<'_>, dest: Var, tests: &[Condition]) {
    choose(at, dest, [0, 1], tests);
}

fn choose(at: &mut Cursor<'_>, dest: Var, words: [i64; 2], tests: &[Condition]) {
    fn when_all(at: &mut Cursor<'_>, tests: &[Condition], inst: Inst) {
        match tests {
            [] => at.push(inst),
            [first, rest @ ..] => at.when(*first, |at| when_all(at, rest, inst)),
        }
    }
    let [otherwise, src] = words.map(|word| {
        at.func.constant(Const::from_word(word, at.func[dest].ty).expect("a truth value is no string"))
    });
    at.copy(dest, otherwise);
    when_all(at, tests, Inst::Copy { dest, src });
}
