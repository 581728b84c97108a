//! Reads constants. `undef` and `poison` are 0, so nothing that uses them can fault.

use cfgopt_ir::{Const, Operand, Scalar};
use smallvec::{SmallVec, smallvec};

use super::opcode::Operation;
use super::operations::Form;
use super::{Parts, Reader};
use crate::cursor::{Ident, MAX_DEPTH, Result, unescaped};
use crate::globals::{Global, block_address};
use crate::types::{Field, Foreign, Shape, Ty};

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn constant(&mut self, ty: Ty) -> Result<Parts> {
        if let Some(lane) = ty.lane()
            && let Some(word) = self.number(ty)?
        {
            return Ok(smallvec![self.literal(word, lane.scalar())]);
        }
        self.nested(|reader| reader.other_constant(ty))
    }

    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth > MAX_DEPTH {
            return Err(self.cursor.error(format!("constants and aliases may nest only {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// The word of a literal of a type that has a lane, if one is next.
    #[inline]
    pub(super) fn number(&mut self, ty: Ty) -> Result<Option<i64>> {
        let start = self.cursor;
        match ty {
            _ if !matches!(start.peek(), b'0'..=b'9' | b'-' | b'+') => Ok(None),
            Ty::Int(bits) => {
                let word = self.cursor.word();
                // Like LLVM, this keeps the low bits of a number that is too large.
                let low = word.parse().ok().or_else(|| Some(words_of(word, 1)?[0] as i64));
                let spare = 64 - bits;
                Ok(Some(((low.ok_or_else(|| start.expected("an integer"))? as u64) << spare >> spare) as i64))
            }
            Ty::F32 | Ty::F64 => {
                let word = self.cursor.float_word();
                let number = match word.strip_prefix("0x") {
                    Some(digits) => u64::from_str_radix(digits, 16).ok().map(f64::from_bits),
                    None => word.parse().ok(),
                };
                let (bits, scalar) =
                    (number.ok_or_else(|| start.expected("a float"))?.to_bits(), Scalar::F32);
                Ok(Some(if ty == Ty::F32 {
                    scalar.word_from(scalar.bytes_of(bits as i64))
                } else {
                    bits as i64
                }))
            }
            _ => Err(start.expected("a pointer, such as `null`")),
        }
    }

    fn other_constant(&mut self, ty: Ty) -> Result<Parts> {
        let start = self.cursor;
        let mismatch = |reader: &Self| Err(start.expected(&reader.types.describe(ty)));
        match start.peek() {
            b'@' if ty.is_pointer() => {
                let name = self.cursor.ident(b'@')?;
                return Ok(smallvec![self.global(name)?]);
            }
            _ if ty == Ty::Foreign(Foreign::Metadata) => {
                while !matches!(self.cursor.peek(), b',' | b')' | b']') {
                    self.cursor.skip()?;
                }
                return Ok(self.zeros(ty));
            }
            b'[' | b'{' | b'<' => return self.aggregate(ty),
            b'0'..=b'9' | b'-' | b'+' if ty.is_float() => {
                self.cursor.float_word();
                return Ok(self.zeros(ty));
            }
            _ => {}
        }
        match self.cursor.word() {
            "null" if !ty.is_pointer() => mismatch(self),
            "null" | "zeroinitializer" | "undef" | "poison" | "none" => Ok(self.zeros(ty)),
            "true" if ty == Ty::BOOL => Ok(smallvec![Operand::ONE]),
            "false" if ty == Ty::BOOL => Ok(smallvec![Operand::ZERO]),
            "c" => {
                let bytes = self.byte_string(ty)?;
                Ok(self.unless_huge(ty, |reader| {
                    bytes.iter().map(|&byte| reader.literal(byte.into(), Scalar::I8)).collect()
                }))
            }
            "splat" => self.splat(ty),
            "blockaddress" if ty.is_pointer() => {
                let (function, label) = block_address(&mut self.cursor)?;
                self.global(function)?;
                let number = self.context.label_numbers.get(&(function.text, label.text));
                Ok(smallvec![self.func.int(*number.ok_or_else(|| label.error("this label is unknown"))?)])
            }
            "dso_local_equivalent" | "no_cfi" => self.constant(ty),
            "ptrauth" => {
                self.cursor.skip()?;
                Ok(self.opaque("a signed pointer", ty, []).parts)
            }
            word if let Some(operation) = Operation::named(word) => {
                let value = self.operation(operation, word, Form::Constant)?;
                if self.types.agree(value.ty, ty) { Ok(value.parts) } else { mismatch(self) }
            }
            _ if ty.is_integer() && self.types.is_huge(ty) => Ok(self.zeros(ty)),
            word if let Ty::Int(bits) = ty
                && let Some(words) = words_of(word, bits.div_ceil(64) as usize) =>
            {
                let words: Parts = words.iter().map(|&word| self.func.int(word as i64)).collect();
                Ok(self.integer_from_words(&words, bits).parts)
            }
            _ => mismatch(self),
        }
    }

    fn unless_huge(&mut self, ty: Ty, parts: impl FnOnce(&mut Self) -> Parts) -> Parts {
        if self.types.is_huge(ty) { self.zeros(ty) } else { parts(self) }
    }

    /// What follows `c`.
    pub(super) fn byte_string(&mut self, ty: Ty) -> Result<Vec<u8>> {
        let start = self.cursor;
        let bytes = unescaped(self.cursor.string()?);
        match self.types.shape(ty) {
            Some(&Shape::Array { element: Ty::Int(8), count }) if count == bytes.len() as u64 => Ok(bytes),
            _ => Err(start.error(format!("this string has the type `[{} x i8]`", bytes.len()))),
        }
    }

    fn splat(&mut self, ty: Ty) -> Result<Parts> {
        self.cursor.expect(b'(')?;
        let vector = self.types.vector(ty);
        let suits =
            |_: &_, own| vector.map_or(ty == Ty::Foreign(Foreign::Unsized), |(element, _)| element == own);
        let element = self.typed_value_that("the type of the vector's elements", suits)?;
        self.cursor.expect(b')')?;
        Ok(match vector {
            Some((_, count)) => self.unless_huge(ty, |_| element.parts.repeat(count).into()),
            None => self.zeros(ty),
        })
    }

    fn aggregate(&mut self, ty: Ty) -> Result<Parts> {
        let mut parts = Parts::new();
        self.each_member(ty, |reader, field| {
            parts.extend(reader.value(field.ty)?.parts);
            Ok(())
        })?;
        Ok(self.unless_huge(ty, |_| parts))
    }

    /// Reads the brackets, commas and types of an aggregate, and leaves each value to `member`.
    pub(super) fn each_member(
        &mut self,
        ty: Ty,
        mut member: impl FnMut(&mut Self, Field) -> Result<()>,
    ) -> Result<()> {
        let start = self.cursor;
        let is_packed = matches!(self.types.shape(ty), Some(Shape::Struct(_))) && self.cursor.eat(b'<');
        let close = match (self.types.shape(ty), self.cursor.peek()) {
            (Some(Shape::Array { .. }), b'[') => b']',
            (Some(Shape::Vector { .. }), b'<') => b'>',
            (Some(Shape::Struct(_)), b'{') => b'}',
            _ => return Err(start.expected(&self.types.describe(ty))),
        };
        let miscounted = |reader: &Self, how: &str| {
            start.error(format!("this has too {how} members for {}", reader.types.describe(ty)))
        };
        self.cursor.advance(1);
        let mut index = 0;
        while self.cursor.next_item(index == 0, close)? {
            let field = self.types.member(ty, index).ok_or_else(|| miscounted(self, "many"))?;
            let (at_type, own) = (self.cursor, self.read_type()?);
            let are_compound = matches!((own, field.ty), (Ty::Compound(_), Ty::Compound(_)));
            if own != field.ty && !(are_compound && self.types.size(own) == self.types.size(field.ty)) {
                return Err(at_type.expected(&self.types.describe(field.ty)));
            }
            member(self, field)?;
            index += 1;
        }
        if self.types.member(ty, index).is_some() {
            return Err(miscounted(self, "few"));
        }
        if is_packed { self.cursor.expect(b'>') } else { Ok(()) }
    }

    pub(super) fn look_up(&self, name: Ident<'a>) -> Result<Global<'a>> {
        let names = &self.context.globals.names;
        names.get(name.text).copied().ok_or_else(|| {
            let mut known: Vec<&str> = names.keys().copied().collect();
            known.sort_unstable();
            name.error(format!("`@{}` is not declared", name.text)).suggest(name.text, known)
        })
    }

    /// The address that a name with `@` stands for.
    pub(super) fn global(&mut self, name: Ident<'a>) -> Result<Operand> {
        match self.look_up(name)? {
            Global::Symbol { symbol, .. } => {
                let address: Const = self.context.globals.symbols.address(symbol);
                Ok(self.func.constant(address))
            }
            Global::Alias(meaning) => {
                let here = std::mem::replace(&mut self.cursor, meaning);
                let address = self.constant(Ty::Ptr);
                self.cursor = here;
                Ok(address?[0])
            }
            Global::Opaque(what) => {
                Ok(self.opaque(&format!("{what} `@{}`", name.text), Ty::Ptr, []).operand())
            }
        }
    }
}

/// The lowest `count` words of an integer literal, the lowest first.
fn words_of(literal: &str, count: usize) -> Option<SmallVec<[u64; 2]>> {
    let (digits, radix) = literal
        .strip_prefix("u0x")
        .map_or((literal.strip_prefix('-').unwrap_or(literal), 10), |hex| (hex, 16));
    let mut words: SmallVec<[u64; 2]> = smallvec![0; count];
    for digit in digits.chars() {
        let mut carry = u128::from(digit.to_digit(radix)?);
        for word in &mut words {
            carry += u128::from(*word) * u128::from(radix);
            (*word, carry) = (carry as u64, carry >> 64);
        }
    }
    if literal.starts_with('-') {
        let mut carry = true;
        for word in &mut words {
            (*word, carry) = (!*word).overflowing_add(carry.into());
        }
    }
    (!digits.is_empty()).then_some(words)
}
