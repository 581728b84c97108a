//! `getelementptr`, as arithmetic. The constant part is added last, where an access can take it as its index.

use cfgopt_ir::BinaryOp;
use smallvec::SmallVec;

use super::opcode::Sign;
use super::operations::has_elements;
use super::{Reader, Value};
use crate::cursor::Result;
use crate::types::{Foreign, Shape, Ty};

/// An index that is not a constant, and how many bytes one step of it is.
struct Term {
    index: Value,
    scale: Option<u64>,
}

impl Reader<'_> {
    pub(super) fn element_pointer(&mut self) -> Result<Value> {
        let mut ty = self.read_value_type()?;
        self.cursor.expect(b',')?;
        let base = self.typed_value_that("a pointer", |types, ty| has_elements(types, ty, Ty::is_pointer))?;
        let (mut terms, mut offset, mut is_first) = (SmallVec::<[Term; 2]>::new(), 0_u64, true);
        while self.cursor.eat_operand_comma() {
            if self.cursor.is_word("inrange") {
                self.cursor.word();
            }
            let start = self.cursor;
            let index_type =
                self.read_type_that("an integer", |types, ty| has_elements(types, ty, Ty::is_integer))?;
            let (index, constant) = self.index(index_type)?;
            match self.types.shape(ty) {
                _ if std::mem::take(&mut is_first) => {}
                Some(&Shape::Array { element, .. } | &Shape::Vector { element, .. }) => ty = element,
                _ if ty == Ty::Foreign(Foreign::Unsized) => {}
                _ => {
                    let field = constant.and_then(|index| self.types.member(ty, index as u64));
                    let field = field.ok_or_else(|| {
                        start.error(format!("{} has no such member", self.types.describe(ty)))
                    })?;
                    (ty, offset) = (field.ty, offset.wrapping_add(field.offset));
                    if self.types.vector(index_type).is_some() {
                        terms.extend(index.map(|index| Term { index, scale: Some(0) }));
                    }
                    continue;
                }
            }
            match (index, constant, self.types.size(ty)) {
                (None, Some(0), _) => {}
                (None, Some(steps), Some(scale)) => {
                    offset = offset.wrapping_add(scale.wrapping_mul(steps as u64))
                }
                (index, constant, scale) => {
                    let index = index.unwrap_or_else(|| self.integer_constant(constant.unwrap_or(0), 64));
                    terms.push(Term { index, scale });
                }
            }
        }
        Ok(self.offset_pointer(&base, &terms, offset as i64))
    }

    /// A literal is only a number. Anything else is a value, and also a number if all its parts are that.
    #[inline]
    fn index(&mut self, ty: Ty) -> Result<(Option<Value>, Option<i64>)> {
        if let Ty::Int(bits @ ..=64) = ty
            && let Some(word) = self.number(ty)?
        {
            return Ok((None, Some(word << (64 - bits) >> (64 - bits))));
        }
        let value = self.value(ty)?;
        let is_uniform = value.parts.iter().all(|&part| part == value.operand());
        let constant = self.func.word_of(value.operand()).filter(|_| is_uniform);
        Ok((Some(value), constant))
    }

    #[inline]
    fn offset_pointer(&mut self, base: &Value, terms: &[Term], offset: i64) -> Value {
        if terms.is_empty() && base.ty == Ty::Ptr {
            return Value::scalar(Ty::Ptr, self.add_offset(base.operand(), offset));
        }
        let inputs: SmallVec<[&Value; 4]> =
            [base].into_iter().chain(terms.iter().map(|term| &term.index)).collect();
        let model = inputs
            .iter()
            .map(|input| input.ty)
            .find(|&ty| self.types.vector(ty).is_some() || ty == Ty::Foreign(Foreign::Unsized));
        let ty = match model {
            Some(scalable @ Ty::Foreign(_)) => scalable,
            Some(vector) => self.types.shaped_like(vector, self.types.element(base.ty)),
            None => base.ty,
        };
        self.translate("getelementptr", ty, &inputs, |reader| {
            reader.map_lanes(ty, &inputs, |reader, lanes| {
                let mut address = lanes[0].operand();
                for (index, term) in lanes[1..].iter().zip(terms) {
                    let steps = reader.as_word(index, Sign::Signed);
                    let bytes = reader.binary_with(BinaryOp::Mul, steps, term.scale? as i64);
                    address = reader.binary(BinaryOp::Add, address, bytes);
                }
                Some(Value::scalar(Ty::Ptr, reader.add_offset(address, offset)))
            })
        })
    }

    #[inline]
    fn add_offset(&mut self, address: cfgopt_ir::Operand, offset: i64) -> cfgopt_ir::Operand {
        let offset = self.func.int(offset);
        self.binary(BinaryOp::Add, address, offset)
    }
}
