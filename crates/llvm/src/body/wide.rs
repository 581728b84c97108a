//! Integers of more than 64 bits, as lists of words with the lowest first.

use cfgopt_ir::{BinaryOp, Fields, Operand, Scalar, Type, UnaryOp};

use super::opcode::Sign;
use super::{Parts, Reader, Value};
use crate::types::Ty;

/// A product takes statements in the square of its words.
const MAX_MULTIPLIED_WORDS: usize = 8;

impl Reader<'_> {
    /// An integer as `count` words, extended or cut down.
    pub(super) fn words(&mut self, value: &Value, count: usize, sign: Sign) -> Parts {
        let mut words = value.parts.clone();
        let top = words.len() - 1;
        if count > top {
            words[top] = self.extend(words[top], value.ty.bits() - 64 * top as u32, Scalar::Int, sign);
        }
        let is_signed = sign == Sign::Signed && count > words.len();
        let fill = if is_signed { self.binary_with(BinaryOp::Shr, words[top], 63) } else { Operand::ZERO };
        words.resize(count, fill);
        words
    }

    /// The integer that is the low `bits` of `words`.
    pub(super) fn integer_from_words(&mut self, words: &[Operand], bits: u32) -> Value {
        let part = |(&word, low): (&Operand, u32)| self.truncate(word, (bits - low).min(64));
        Value { ty: Ty::Int(bits), parts: words.iter().zip((0..bits).step_by(64)).map(part).collect() }
    }

    /// At least `len` bits from bit `start` of `pieces`, which are `int`s with their widths. All other
    /// positions have zeros.
    pub(super) fn bit_range(
        &mut self,
        pieces: impl Iterator<Item = (Operand, u32)>,
        start: i64,
        len: u32,
    ) -> Operand {
        let (mut word, mut low) = (Operand::ZERO, -start);
        for (piece, width) in pieces {
            if low > -i64::from(width) && low < len.into() {
                let moved =
                    self.binary_with(if low < 0 { BinaryOp::UShr } else { BinaryOp::Shl }, piece, low.abs());
                word = self.binary(BinaryOp::BitOr, word, moved);
            }
            low += i64::from(width);
        }
        word
    }

    pub(super) fn wide_op(&mut self, op: BinaryOp, a: &Value, b: &Value) -> Option<Value> {
        use BinaryOp::*;
        let count = a.parts.len();
        let sign = if matches!(op, Div | Rem | Shr) { Sign::Signed } else { Sign::Unsigned };
        let ordering =
            [(Min, Lt), (Max, Gt), (UMin, ULt), (UMax, UGt)].into_iter().find(|&(own, _)| own == op);
        if let Some((_, comparison)) = ordering {
            let is_first = self.compare_wide(comparison, a, b);
            return Some(self.choose(is_first, a, b));
        }
        let (lhs, rhs) = (self.words(a, count, sign), self.words(b, count, sign));
        let words = match op {
            BitAnd | BitOr | BitXor => lhs.iter().zip(rhs).map(|(&a, b)| self.binary(op, a, b)).collect(),
            Add | Sub => self.sum(op, &lhs, &rhs),
            Mul if count <= MAX_MULTIPLIED_WORDS => self.product(&lhs, &rhs),
            Shl | Shr | UShr => self.shift(op, lhs, rhs[0]),
            Div | Rem | UDiv | URem if count == 2 => {
                let name = [(Div, "__divti3"), (Rem, "__modti3"), (UDiv, "__udivti3")]
                    .into_iter()
                    .find(|&(own, _)| own == op);
                self.call_for_two_words(
                    name.map_or("__umodti3", |(_, name)| name),
                    &[&lhs[..], &rhs[..]].concat(),
                )?
            }
            _ => return None,
        };
        Some(self.integer_from_words(&words, a.ty.bits()))
    }

    /// Calls a function of the C compiler's own library that gives an `__int128`.
    pub(super) fn call_for_two_words(&mut self, name: &str, args: &[Operand]) -> Option<Parts> {
        let pair = Type::from(Fields::of(Scalar::Int).repeated(2).layout()?);
        let result = self.call_library(name, args, Some(pair))?;
        let address = self.convert(UnaryOp::AsInt, result, Scalar::Int);
        Some(self.load_leaves(address, &self.types.leaves(Ty::Int(128)), cfgopt_ir::Addressing::Bytes))
    }

    /// `op` is `Add` or `Sub`.
    fn sum(&mut self, op: BinaryOp, lhs: &[Operand], rhs: &[Operand]) -> Parts {
        let wrapped = if op == BinaryOp::Add { BinaryOp::ULt } else { BinaryOp::UGt };
        let (mut words, mut carry) = (Parts::new(), Operand::ZERO);
        for (&a, &b) in lhs.iter().zip(rhs) {
            let (mut word, terms) = (a, [b, std::mem::replace(&mut carry, Operand::ZERO)]);
            for term in terms.into_iter().filter(|&term| term != Operand::ZERO) {
                let before = word;
                word = self.binary(op, before, term);
                if words.len() + 1 < lhs.len() {
                    let has_wrapped = self.binary(wrapped, word, before);
                    carry = self.binary(BinaryOp::BitOr, carry, has_wrapped);
                }
            }
            words.push(word);
        }
        words
    }

    fn product(&mut self, lhs: &[Operand], rhs: &[Operand]) -> Parts {
        let count = lhs.len();
        let mut total: Parts = smallvec::smallvec![Operand::ZERO; count];
        for (row, &factor) in rhs.iter().enumerate() {
            for (op, first) in [(BinaryOp::Mul, row), (BinaryOp::UMulHigh, row + 1)] {
                let terms: Parts =
                    lhs[..count - first].iter().map(|&word| self.binary(op, word, factor)).collect();
                let upper = if row == 0 && first == 0 {
                    terms
                } else {
                    self.sum(BinaryOp::Add, &total[first..], &terms)
                };
                total[first..].copy_from_slice(&upper);
            }
        }
        total
    }

    fn shift(&mut self, op: BinaryOp, mut words: Parts, count: Operand) -> Parts {
        let bits = 64 * words.len() as i64;
        if let Some(count) = self.func.word_of(count) {
            return self.shift_by(op, &words, count.rem_euclid(bits));
        }
        // One step for each bit of the count that moves whole words.
        for step in (6..).map(|bit| 1 << bit).take_while(|&step| step < bits) {
            let (is_set, moved) =
                (self.binary_with(BinaryOp::BitAnd, count, step), self.shift_by(op, &words, step));
            words =
                moved.iter().zip(&words).map(|(&moved, &word)| self.select(is_set, moved, word)).collect();
        }
        // Two shifts bring in the neighbour's bits, since one by 64 would do nothing.
        let rest = self.unary(UnaryOp::BitNot, count);
        let (inner, back) =
            if op == BinaryOp::Shl { (op, BinaryOp::UShr) } else { (BinaryOp::UShr, BinaryOp::Shl) };
        let shifted = |index: usize| {
            let neighbour = if op == BinaryOp::Shl { index.wrapping_sub(1) } else { index + 1 };
            let Some(&neighbour) = words.get(neighbour) else { return self.binary(op, words[index], count) };
            let (own, once) = (self.binary(inner, words[index], count), self.binary_with(back, neighbour, 1));
            let incoming = self.binary(back, once, rest);
            self.binary(BinaryOp::BitOr, own, incoming)
        };
        (0..words.len()).map(shifted).collect()
    }

    fn shift_by(&mut self, op: BinaryOp, words: &[Operand], count: i64) -> Parts {
        let mut pieces = Parts::from_slice(words);
        if op == BinaryOp::Shr {
            pieces.resize(2 * words.len(), self.binary_with(op, words[words.len() - 1], 63));
        }
        let first = if op == BinaryOp::Shl { -count } else { count };
        let pieces = pieces.iter().map(|&word| (word, 64));
        (0..words.len() as i64).map(|index| self.bit_range(pieces.clone(), first + 64 * index, 64)).collect()
    }

    pub(super) fn compare_wide(&mut self, op: BinaryOp, a: &Value, b: &Value) -> Operand {
        use BinaryOp::*;
        let unsigned = [(Lt, ULt), (Le, ULe), (Gt, UGt), (Ge, UGe)].into_iter().find(|&(own, _)| own == op);
        let (unsigned, sign) =
            unsigned.map_or((op, Sign::Unsigned), |(_, unsigned)| (unsigned, Sign::Signed));
        let count = a.parts.len();
        let (lhs, rhs) = (self.words(a, count, sign), self.words(b, count, sign));
        // The highest words that differ decide.
        let mut outcome = self.binary(unsigned, lhs[0], rhs[0]);
        for index in 1..count {
            let here = self.binary(if index + 1 == count { op } else { unsigned }, lhs[index], rhs[index]);
            outcome = match op {
                Eq => self.binary(BitAnd, outcome, here),
                Ne => self.binary(BitOr, outcome, here),
                _ => {
                    let are_equal = self.binary(Eq, lhs[index], rhs[index]);
                    self.select(are_equal, outcome, here)
                }
            };
        }
        outcome
    }
}
