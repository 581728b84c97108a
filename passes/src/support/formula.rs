//! Integer expressions that a pass works out first, and turns into statements only if it goes ahead.
//!
//! They have 64 bits. Sums and products are right in their low bits whatever the high ones hold, so a narrow
//! result is a cast of the wide one.

use std::ops::{Add, Mul, Sub};
use std::rc::Rc;

use cfgopt_ir::{BinaryOp, Block, Condition, Cursor, Function, Operand, Scalar, Type, UnaryOp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::counters::View;

#[derive(Clone)]
pub(crate) enum Formula {
    Word(i64),
    /// A narrow one is extended as the view says.
    Value(Operand, View),
    Binary {
        op: BinaryOp,
        operands: Rc<[Formula; 2]>,
        operations: usize,
    },
}

impl Formula {
    /// `operand`, which has the type `ty` unless it is a literal.
    pub(crate) fn of(func: &Function, operand: Operand, ty: Scalar, view: View) -> Self {
        let literal = |word| Self::Word(view.number(ty, word) as i64);
        func.word_of(operand).map_or(Self::Value(operand, view), literal)
    }

    /// For where only the operand's own bits matter.
    pub(crate) fn bits_of(func: &Function, operand: Operand) -> Self {
        Self::of(func, operand, Scalar::Int, View::Signed)
    }

    pub(crate) fn word(&self) -> Option<i64> {
        if let Self::Word(word) = *self { Some(word) } else { None }
    }

    /// How many statements it takes, at most.
    pub(crate) fn operations(&self) -> usize {
        if let Self::Binary { operations, .. } = *self { operations } else { 0 }
    }

    /// How many instructions some formulas take together, where a literal takes one too.
    pub(crate) fn instructions<'a>(formulas: impl Iterator<Item = &'a Self>) -> usize {
        let (mut pending, mut literals, mut operations) =
            (Vec::from_iter(formulas), FxHashSet::default(), FxHashSet::default());
        while let Some(formula) = pending.pop() {
            match formula {
                // Some other code nearly always has these.
                Self::Word(-1..=1) | Self::Value(..) => {}
                Self::Word(word) => _ = literals.insert(word.unsigned_abs()),
                Self::Binary { operands, .. } if operations.insert(Rc::as_ptr(operands)) => {
                    pending.extend(&**operands)
                }
                Self::Binary { .. } => {}
            }
        }
        literals.len() + operations.len()
    }

    pub(crate) fn apply(self, op: BinaryOp, rhs: impl Into<Self>) -> Self {
        use BinaryOp::*;
        let rhs = rhs.into();
        match (op, self.word(), rhs.word()) {
            (_, Some(a), Some(b)) if let Ok(word) = op.eval(a, b) => Self::Word(word),
            (Add | Mul, Some(_), None) => rhs.apply(op, self),
            (Add, _, Some(0)) | (Mul | Div | UDiv, _, Some(1)) | (BitAnd, _, Some(-1)) => self,
            (Mul, _, Some(0)) => rhs,
            (Sub, _, Some(word)) => self.apply(Add, word.wrapping_neg()),
            (Add | Mul, _, Some(_))
                if let Self::Binary { op: inner, operands, .. } = &self
                    && *inner == op
                    && operands[1].word().is_some() =>
            {
                let [base, first] = (**operands).clone();
                base.apply(op, first.apply(op, rhs))
            }
            _ => {
                let operations = self.operations().saturating_add(rhs.operations()).saturating_add(1);
                Self::Binary { op, operands: Rc::new([self, rhs]), operations }
            }
        }
    }
}

impl From<i64> for Formula {
    fn from(word: i64) -> Self {
        Self::Word(word)
    }
}

macro_rules! operators {
    ($($op:ident $method:ident),*) => {$(
        impl<T: Into<Formula>> $op<T> for Formula {
            type Output = Self;

            fn $method(self, rhs: T) -> Self {
                self.apply(BinaryOp::$op, rhs)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul);

/// A comparison that only the running program can make.
#[derive(Clone)]
pub(crate) struct Proviso(pub(crate) BinaryOp, pub(crate) Formula, pub(crate) Formula);

/// Computes formulas at the end of a block, each operation once.
pub(crate) struct Emitter<'a> {
    /// It may move on only to blocks that the present one dominates.
    pub(crate) at: Cursor<'a>,
    known: FxHashMap<(BinaryOp, Operand, Operand), Operand>,
}

impl<'a> Emitter<'a> {
    pub(crate) fn new(func: &'a mut Function, block: Block, pos: cfgopt_ir::Pos) -> Self {
        Self { at: Cursor { func, block, pos }, known: FxHashMap::default() }
    }

    pub(crate) fn wide(&mut self, formula: &Formula) -> Operand {
        match *formula {
            Formula::Word(word) => self.at.func.int(word),
            Formula::Value(value, view) if self.at.func.scalar_of(value).is_narrow() => {
                self.at.unary(view.extension(), Type::INT, value)
            }
            Formula::Value(value, _) => value,
            Formula::Binary { op, ref operands, .. } => {
                let lhs = self.wide(&operands[0]);
                let (op, rhs) = match operands[1].word().and_then(i64::checked_neg) {
                    Some(loss @ 1..) if op == BinaryOp::Add => (BinaryOp::Sub, self.at.func.int(loss)),
                    _ => (op, self.wide(&operands[1])),
                };
                *self.known.entry((op, lhs, rhs)).or_insert_with(|| self.at.compute(op, lhs, rhs))
            }
        }
    }

    /// The formula's low bits, as a plain integer of type `ty`.
    pub(crate) fn value(&mut self, formula: &Formula, ty: Type) -> Operand {
        match *formula {
            Formula::Word(word) => self.at.func.int_as(word, ty.representation()),
            Formula::Value(value, _) if self.at.func.type_of(value) == ty => value,
            _ => match self.wide(formula) {
                wide if self.at.func.type_of(wide) == ty => wide,
                wide => self.at.unary(UnaryOp::AsInt, ty, wide),
            },
        }
    }

    pub(crate) fn condition(&mut self, Proviso(op, lhs, rhs): &Proviso) -> Condition {
        Condition::Compare(*op, self.wide(lhs), self.wide(rhs))
    }
}
