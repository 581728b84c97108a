//! Takes aggregates and vectors apart and puts them together, which is mostly choosing operands.

use std::ops::Range;

use cfgopt_ir::BinaryOp;

use super::opcode::Sign;
use super::operations::has_elements;
use super::{Parts, Reader, Value};
use crate::cursor::Result;
use crate::types::{Foreign, Ty};

impl Reader<'_> {
    /// `, 0, 2`: the type of the member that the indices choose, and which leaves are its.
    fn member_path(&mut self, mut ty: Ty) -> Result<(Ty, Range<usize>)> {
        let mut first = 0_u64;
        self.cursor.expect(b',')?;
        loop {
            let start = self.cursor;
            let field = self.types.member(ty, self.cursor.number()?);
            let field = field
                .ok_or_else(|| start.error(format!("{} has no such member", self.types.describe(ty))))?;
            (ty, first) = (field.ty, first.saturating_add(field.first_leaf));
            if !self.cursor.eat_operand_comma() {
                return Ok((ty, first as usize..first.saturating_add(self.types.leaf_count(ty)) as usize));
            }
        }
    }

    pub(super) fn extract_value(&mut self) -> Result<Value> {
        let whole = self.typed_value()?;
        let (ty, leaves) = self.member_path(whole.ty)?;
        if self.types.is_huge(whole.ty) {
            return Ok(self.translate("extractvalue", ty, &[&whole], |_| None));
        }
        Ok(Value { ty, parts: Parts::from_slice(&whole.parts[leaves]) })
    }

    pub(super) fn insert_value(&mut self) -> Result<Value> {
        let mut whole = self.typed_value()?;
        self.cursor.expect(b',')?;
        let (start, member) = (self.cursor, self.typed_value()?);
        let (ty, leaves) = self.member_path(whole.ty)?;
        if !self.types.agree(ty, member.ty) {
            return Err(start.expected(&self.types.describe(ty)));
        }
        if self.types.is_huge(whole.ty) {
            return Ok(self.translate("insertvalue", whole.ty, &[&whole, &member], |_| None));
        }
        whole.parts[leaves].copy_from_slice(&member.parts);
        Ok(whole)
    }

    fn vector(&mut self) -> Result<Value> {
        self.typed_value_that("a vector", |types, ty| {
            types.vector(ty).is_some() || ty == Ty::Foreign(Foreign::Unsized)
        })
    }

    /// Of a vector that is not opaque.
    pub(super) fn element_at(&self, vector: &Value, index: usize) -> Value {
        let ty = self.types.element(vector.ty);
        let len = self.types.leaf_count(ty) as usize;
        Value { ty, parts: Parts::from_slice(&vector.parts[index * len..][..len]) }
    }

    pub(super) fn extract_element(&mut self) -> Result<Value> {
        let (mut at_type, vector) = (self.cursor, self.vector()?);
        self.cursor.expect(b',')?;
        let index = self.integer()?;
        let ty = match self.types.vector(vector.ty) {
            Some((element, _)) => element,
            None => self.types.scalable_element(&mut at_type)?,
        };
        Ok(self.translate("extractelement", ty, &[&vector, &index], |reader| {
            let ((_, count), index) =
                (reader.types.vector(vector.ty)?, reader.as_word(&index, Sign::Unsigned));
            let chosen = (1..count).fold(reader.element_at(&vector, 0), |chosen, position| {
                let is_here = reader.binary_with(BinaryOp::Eq, index, position as i64);
                reader.choose(is_here, &reader.element_at(&vector, position), &chosen)
            });
            Some(chosen.parts)
        }))
    }

    pub(super) fn insert_element(&mut self) -> Result<Value> {
        let vector = self.vector()?;
        let element = match self.types.vector(vector.ty) {
            Some((element, _)) => self.next_value_like(element)?,
            None => self.cursor.expect(b',').and_then(|()| self.typed_value())?,
        };
        self.cursor.expect(b',')?;
        let index = self.integer()?;
        Ok(self.translate("insertelement", vector.ty, &[&vector, &element, &index], |reader| {
            let ((_, count), index) =
                (reader.types.vector(vector.ty)?, reader.as_word(&index, Sign::Unsigned));
            let updated = |position: usize| {
                let is_here = reader.binary_with(BinaryOp::Eq, index, position as i64);
                reader.choose(is_here, &element, &reader.element_at(&vector, position)).parts
            };
            Some((0..count).flat_map(updated).collect())
        }))
    }

    pub(super) fn shuffle(&mut self) -> Result<Value> {
        let first = self.vector()?;
        let second = self.next_value_like(first.ty)?;
        self.cursor.expect(b',')?;
        let is_mask =
            |types: &_, ty| ty != Ty::Int(32) && has_elements(types, ty, |element| element == Ty::Int(32));
        let mask = self.typed_value_that("a vector of `i32`", is_mask)?;
        let ty = match self.types.vector(first.ty) {
            Some((element, _)) if self.types.vector(mask.ty).is_some() => {
                self.types.shaped_like(mask.ty, element)
            }
            _ => first.ty,
        };
        Ok(self.translate("shufflevector", ty, &[&first, &second, &mask], |reader| {
            let ((_, count), mut parts) = (reader.types.vector(first.ty)?, Parts::new());
            for &choice in &mask.parts {
                let index = usize::try_from(reader.func.word_of(choice)?).ok()?;
                parts.extend(reader.element_at([&first, &second].get(index / count)?, index % count).parts);
            }
            Some(parts)
        }))
    }
}
