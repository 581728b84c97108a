//! The syntax of the operations that only compute a value, as instructions and as constant expressions.

use cfgopt_ir::{BinaryOp, UnaryOp};

use super::floats::FloatTest;
use super::opcode::{Operation, skip_flags};
use super::{Parts, Reader, Value};
use crate::cursor::Result;
use crate::types::{Foreign, Ty, Types};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Instruction,
    /// The operands are in brackets, and each has its type.
    Constant,
}

/// Whether `ty` or its elements pass `test`. Those of a scalable vector are not known.
#[inline]
pub(super) fn has_elements(types: &Types<'_>, ty: Ty, test: impl Fn(Ty) -> bool) -> bool {
    test(types.element(ty)) || ty == Ty::Foreign(Foreign::Unsized)
}

impl Reader<'_> {
    /// All that follows the opcode, which is `word`.
    #[inline]
    pub(super) fn operation(&mut self, operation: Operation, word: &str, form: Form) -> Result<Value> {
        let is_exact =
            matches!(operation, Operation::Arithmetic(BinaryOp::Div)) && self.cursor.eat_word("exact");
        skip_flags(&mut self.cursor);
        let predicate = self.cursor;
        if matches!(operation, Operation::CompareIntegers | Operation::CompareFloats) {
            self.cursor.word();
        }
        if form == Form::Constant {
            if self.cursor.eat_word("inrange") {
                self.cursor.skip()?;
            }
            self.cursor.expect(b'(')?;
        }
        let value = match operation {
            Operation::ElementPointer => self.element_pointer()?,
            Operation::Arithmetic(op) => self.arithmetic(op, is_exact, word, form)?,
            Operation::CompareIntegers => {
                let op = integer_predicate(predicate.peek_word());
                self.compare_integers(
                    op.ok_or_else(|| predicate.expected("a comparison such as `eq` or `slt`"))?,
                    form,
                )?
            }
            Operation::CompareFloats => {
                let test = FloatTest::named(predicate.peek_word());
                let test = test.ok_or_else(|| predicate.expected("a comparison such as `oeq` or `olt`"))?;
                let [a, b] = self.pair(form, "a float", Ty::is_float)?;
                let ty = self.types.shaped_like(a.ty, Ty::BOOL);
                self.lanewise(word, ty, [&a, &b], |reader, [a, b]| {
                    Some(Value::scalar(Ty::BOOL, reader.test_floats(test, a.operand(), b.operand())))
                })
            }
            Operation::FloatRemainder => {
                let [a, b] = self.pair(form, "a float", Ty::is_float)?;
                self.lanewise(word, a.ty, [&a, &b], |reader, [a, b]| reader.call_math("fmod", a.ty, &[a, b]))
            }
            Operation::FloatNegation => {
                let a =
                    self.typed_value_that("a float", |types, ty| has_elements(types, ty, Ty::is_float))?;
                self.lanewise(word, a.ty, [&a], |reader, [a]| {
                    Some(Value::scalar(a.ty, reader.unary(UnaryOp::FNeg, a.operand())))
                })
            }
            Operation::Cast(cast) => self.cast(cast, word)?,
            Operation::Select => self.select_values()?,
            // No value is ever undefined.
            Operation::Freeze => self.typed_value()?,
            Operation::ExtractValue => self.extract_value()?,
            Operation::InsertValue => self.insert_value()?,
            Operation::ExtractElement => self.extract_element()?,
            Operation::InsertElement => self.insert_element()?,
            Operation::Shuffle => self.shuffle()?,
        };
        if form == Form::Constant {
            self.cursor.expect(b')')?;
        }
        Ok(value)
    }

    /// Two operands of one type.
    #[inline]
    fn pair(&mut self, form: Form, what: &str, suits: impl Fn(Ty) -> bool) -> Result<[Value; 2]> {
        let first = self.typed_value_that(what, |types, ty| has_elements(types, ty, suits))?;
        let second = if form == Form::Constant {
            self.next_value_like(first.ty)?
        } else {
            self.cursor.expect(b',')?;
            self.value(first.ty)?
        };
        Ok([first, second])
    }

    #[inline]
    fn arithmetic(&mut self, op: BinaryOp, is_exact: bool, word: &str, form: Form) -> Result<Value> {
        let [a, b] = if op.takes_floats() {
            self.pair(form, "a float", Ty::is_float)?
        } else {
            self.pair(form, "an integer", Ty::is_integer)?
        };
        Ok(self.lanewise(word, a.ty, [&a, &b], |reader, [a, b]| match a.ty.lane() {
            // So C takes the distance between two pointers.
            Some(lane)
                if is_exact
                    && !lane.is_odd()
                    && let Some(size @ 1..) = reader.func.word_of(b.operand())
                    && size.count_ones() == 1 =>
            {
                let count = reader.func.int(size.ilog2().into());
                Some(Value::scalar(a.ty, reader.compute(BinaryOp::Shr, a.operand(), count)))
            }
            // What the program says is kept as it is, and left for the passes to fold.
            Some(lane) if !lane.is_odd() => {
                Some(Value::scalar(a.ty, reader.compute(op, a.operand(), b.operand())))
            }
            _ => reader.integer_op(op, a, b),
        }))
    }

    #[inline]
    fn compare_integers(&mut self, op: BinaryOp, form: Form) -> Result<Value> {
        let [a, b] = self.pair(form, "an integer or a pointer", |ty| ty.is_integer() || ty.is_pointer())?;
        let ty = self.types.shaped_like(a.ty, Ty::BOOL);
        let result = self.lanewise("icmp", ty, [&a, &b], |reader, [a, b]| {
            Some(Value::scalar(Ty::BOOL, reader.compare(op, a, b)))
        });
        if let Some((expected, word)) = self.expectation
            && a.parts[..] == [expected]
            && let Some(other) = self.func.word_of(b.operand())
        {
            self.expectation = op.eval(word, other).ok().map(|outcome| (result.operand(), outcome));
        }
        Ok(result)
    }

    fn select_values(&mut self) -> Result<Value> {
        let condition =
            self.typed_value_that("`i1`", |types, ty| has_elements(types, ty, |ty| ty == Ty::BOOL))?;
        self.cursor.expect(b',')?;
        let count = self.types.vector(condition.ty).map(|(_, count)| count);
        let suits = |types: &Types<'_>, ty| {
            ty != Ty::Void && count.is_none_or(|count| types.vector(ty).is_some_and(|own| own.1 == count))
        };
        let a = self.typed_value_that("a type that suits the condition", suits)?;
        let b = self.next_value_like(a.ty)?;
        Ok(match condition.ty {
            Ty::BOOL => self.choose(condition.operand(), &a, &b),
            _ => self.lanewise("select", a.ty, [&condition, &a, &b], |reader, [condition, a, b]| {
                Some(reader.choose(condition.operand(), a, b))
            }),
        })
    }

    pub(super) fn choose(&mut self, condition: cfgopt_ir::Operand, a: &Value, b: &Value) -> Value {
        let parts = a.parts.iter().zip(&b.parts).map(|(&a, &b)| self.select(condition, a, b)).collect();
        Value { ty: a.ty, parts }
    }

    /// Applies `each` to scalars, or to each position of vectors. A scalar among vectors is at every one.
    #[inline]
    pub(super) fn lanewise<const N: usize>(
        &mut self,
        what: &str,
        ty: Ty,
        inputs: [&Value; N],
        mut each: impl FnMut(&mut Self, [&Value; N]) -> Option<Value>,
    ) -> Value {
        self.translate(what, ty, &inputs, |reader| {
            reader.map_lanes(ty, &inputs, |reader, lanes| {
                each(reader, lanes.try_into().expect("one for each input"))
            })
        })
    }

    /// The same, for types that can be computed. It fails if the counts or the type of the result do not fit.
    #[inline]
    pub(super) fn map_lanes(
        &mut self,
        ty: Ty,
        inputs: &[&Value],
        mut each: impl FnMut(&mut Self, &[&Value]) -> Option<Value>,
    ) -> Option<Parts> {
        let Some((element, count)) = self.types.vector(ty) else {
            return each(self, inputs).filter(|value| value.ty == ty).map(|value| value.parts);
        };
        let mut parts = Parts::new();
        for index in 0..count {
            let lane = |input: &&Value| match self.types.vector(input.ty) {
                Some((_, own)) => (own == count).then(|| self.element_at(input, index)),
                None => Some((*input).clone()),
            };
            let lanes: Vec<Value> = inputs.iter().map(lane).collect::<Option<_>>()?;
            parts.extend(
                each(self, &lanes.iter().collect::<Vec<_>>()).filter(|value| value.ty == element)?.parts,
            );
        }
        Some(parts)
    }
}

#[inline]
fn integer_predicate(word: &str) -> Option<BinaryOp> {
    Some(match word {
        "eq" => BinaryOp::Eq,
        "ne" => BinaryOp::Ne,
        "slt" => BinaryOp::Lt,
        "sle" => BinaryOp::Le,
        "sgt" => BinaryOp::Gt,
        "sge" => BinaryOp::Ge,
        "ult" => BinaryOp::ULt,
        "ule" => BinaryOp::ULe,
        "ugt" => BinaryOp::UGt,
        "uge" => BinaryOp::UGe,
        _ => return None,
    })
}
