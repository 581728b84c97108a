//! The conversions between types.

use cfgopt_ir::{Operand, Scalar, Type, UnaryOp};

use super::opcode::{Cast, Sign};
use super::{Parts, Reader, Value};
use crate::cursor::Result;
use crate::types::{Foreign, Lane, Ty};

impl Reader<'_> {
    /// `type value to type`
    #[inline]
    pub(super) fn cast(&mut self, cast: Cast, word: &str) -> Result<Value> {
        let (start, value) = (self.cursor, self.typed_value()?);
        self.cursor.expect_word("to")?;
        let to = self.read_value_type()?;
        if !self.suits(cast, value.ty, to) {
            let (from, to) = (self.types.describe(value.ty), self.types.describe(to));
            return Err(start.error(format!("`{word}` cannot turn {from} into {to}")));
        }
        if cast == Cast::Bits {
            return Ok(self.translate(word, to, &[&value], |reader| Some(reader.reinterpret(&value, to))));
        }
        let element = self.types.element(to);
        Ok(self.lanewise(word, to, [&value], |reader, [value]| reader.convert_scalar(cast, value, element)))
    }

    #[inline]
    fn suits(&self, cast: Cast, from: Ty, to: Ty) -> bool {
        let shape = |ty| self.types.vector(ty).unwrap_or((ty, 0));
        let ((from, from_count), (to, to_count)) = (shape(from), shape(to));
        let is_scalar = |ty: Ty| ty.is_integer() || ty.is_float() || ty.is_pointer();
        match cast {
            _ if [from, to].contains(&Ty::Foreign(Foreign::Unsized)) => true,
            Cast::Bits => {
                let bits = |ty: Ty, count: usize| u64::from(ty.bits()) * count.max(1) as u64;
                is_scalar(from)
                    && is_scalar(to)
                    && from.is_pointer() == to.is_pointer()
                    && bits(from, from_count) == bits(to, to_count)
            }
            _ if from_count != to_count => false,
            Cast::Truncate => from.is_integer() && to.is_integer() && to.bits() < from.bits(),
            Cast::Extend(_) => from.is_integer() && to.is_integer() && to.bits() > from.bits(),
            Cast::ResizeFloat => from.is_float() && to.is_float() && (from != to || from.lane().is_none()),
            Cast::FloatToInt(_) => from.is_float() && to.is_integer(),
            Cast::IntToFloat(_) => from.is_integer() && to.is_float(),
            Cast::PointerToInt => from.is_pointer() && to.is_integer(),
            Cast::IntToPointer => from.is_integer() && to.is_pointer(),
        }
    }

    #[inline]
    fn convert_scalar(&mut self, cast: Cast, value: &Value, to: Ty) -> Option<Value> {
        let operand = match cast {
            Cast::Truncate => return Some(self.integer_cast(value, to.bits(), Sign::Unsigned)),
            Cast::Extend(sign) => return Some(self.integer_cast(value, to.bits(), sign)),
            Cast::PointerToInt => {
                self.has_objects_or_exposures = true;
                let address = Value::scalar(Ty::WORD, self.unary(UnaryOp::Expose, value.operand()));
                return Some(self.integer_cast(&address, to.bits(), Sign::Unsigned));
            }
            Cast::Bits => return Some(Value { ty: to, parts: self.reinterpret(value, to) }),
            Cast::FloatToInt(sign) => return self.float_to_integer(value, to.bits(), sign),
            Cast::IntToPointer => self.as_word(value, Sign::Unsigned),
            Cast::ResizeFloat => self.convert(UnaryOp::ResizeFloat, value.operand(), to.lane()?.scalar()),
            Cast::IntToFloat(sign) => self.integer_to_float(value, to, sign)?,
        };
        Some(Value::scalar(to, operand))
    }

    /// It saturates if the integer fills its variable.
    pub(super) fn float_to_integer(&mut self, value: &Value, bits: u32, sign: Sign) -> Option<Value> {
        if bits > 64 {
            let name =
                format!("__fix{}{}ti", if sign == Sign::Signed { "" } else { "uns" }, machine_mode(value.ty));
            let words = (bits <= 128).then(|| self.call_for_two_words(&name, &value.parts))??;
            return Some(self.integer_from_words(&words, bits));
        }
        let op = if sign == Sign::Signed { UnaryOp::FloatToInt } else { UnaryOp::FloatToUnsigned };
        let converted = self.convert(op, value.operand(), Lane::Int(bits).scalar());
        Some(Value::scalar(Ty::Int(bits), self.truncate(converted, bits)))
    }

    fn integer_to_float(&mut self, value: &Value, to: Ty, sign: Sign) -> Option<Operand> {
        let scalar = to.lane()?.scalar();
        let Some(lane) = value.ty.lane() else {
            let name =
                format!("__float{}ti{}", if sign == Sign::Signed { "" } else { "un" }, machine_mode(to));
            let words = (value.parts.len() == 2).then(|| self.words(value, 2, sign))?;
            return self.call_library(&name, &words, Some(Type::of(scalar)));
        };
        let integer = self.extend(value.operand(), lane.bits(), lane.scalar(), sign);
        Some(self.convert(
            if sign == Sign::Signed { UnaryOp::IntToFloat } else { UnaryOp::UnsignedToFloat },
            integer,
            scalar,
        ))
    }

    /// The same bits as a `to`. Both types are scalars or vectors, of one size.
    pub(super) fn reinterpret(&mut self, value: &Value, to: Ty) -> Parts {
        if value.ty == to {
            return value.parts.clone();
        }
        let (sources, targets) = (self.types.leaves(value.ty), self.types.leaves(to));
        let integers: Parts = value.parts.iter().map(|&part| self.float_as_bits(part)).collect();
        let is_regrouped =
            !sources.iter().map(|leaf| leaf.lane.bits()).eq(targets.iter().map(|leaf| leaf.lane.bits()));
        let words: Parts = integers
            .iter()
            .filter(|_| is_regrouped)
            .map(|&part| self.resize(part, Scalar::Int, Sign::Unsigned))
            .collect();
        let widths: Vec<u32> = sources.iter().map(|leaf| leaf.lane.bits()).collect();
        let (mut parts, mut start) = (Parts::new(), 0);
        for (index, leaf) in targets.iter().enumerate() {
            let bits = leaf.lane.bits();
            let integer = if is_regrouped {
                let word = self.bit_range(words.iter().copied().zip(widths.iter().copied()), start, bits);
                self.truncate(word, bits)
            } else {
                integers[index]
            };
            parts.push(if leaf.lane.scalar().is_float() {
                self.unary(UnaryOp::Bitcast, integer)
            } else {
                integer
            });
            start += i64::from(bits);
        }
        parts
    }

    /// An integer stays as it is.
    pub(super) fn float_as_bits(&mut self, operand: Operand) -> Operand {
        if self.func.scalar_of(operand).is_float() { self.unary(UnaryOp::Bitcast, operand) } else { operand }
    }
}

/// What the C compiler's own library calls a type of float.
pub(super) fn machine_mode(float: Ty) -> &'static str {
    if float == Ty::F32 { "sf" } else { "df" }
}
