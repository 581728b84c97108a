//! Objects and their bytes. An address names its object, so no offset can lead to another.

use std::collections::BTreeMap;

use cfgopt::ir::{BinaryOp, Scalar};

use super::arithmetic;
use super::partial::Partial;
use super::value::{Address, Unit, Value};
use crate::outcome::{End, Fault};

/// No machine has this many cells, while the limits below it differ.
const IMPOSSIBLE_CELLS: i64 = 1 << 56;
/// Every machine has this many, in an object or to each side of an undeclared array's cell 0.
const CERTAIN_CELLS: i64 = 1 << 20;
/// Longer objects of bytes and longer copies are not worth following.
const MAX_BYTES: i64 = 1 << 17;

const BAD_ADDRESS: End = End::Faulted(Fault::BadAddress);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Allocated,
    /// A variable, a global array or data.
    Declared,
    Undeclared,
    Const,
    /// A slot, an `alloca` or the copy of a struct.
    Frame,
    FromMalloc,
    Dead,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Object {
    kind: Kind,
    /// In bytes.
    size: i64,
    align: i64,
    is_exposed: bool,
}

/// One of the eight bytes of a value, counted from the least.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Byte(Value, u8);

impl Byte {
    pub(super) const UNSPECIFIED: Self = Self(Value::Unspecified, 0);

    pub(super) fn of(number: u8) -> Self {
        Self(Value::Word(number.into()), 0)
    }

    pub(super) fn observe(self) -> Result<u8, End> {
        match self.0 {
            Value::Partial(partial) => partial.byte(self.1.into()).ok_or(End::Unspecified),
            value => Ok(value.observe()?.to_le_bytes()[usize::from(self.1)]),
        }
    }
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Memory {
    objects: Vec<Object>,
    /// Each eight bytes of which one has been written, by object and offset.
    cells: BTreeMap<(usize, i64), [Byte; 8]>,
}

impl Memory {
    fn create(&mut self, kind: Kind, size: i64, align: i64, unit: Unit) -> Value {
        self.objects.push(Object { kind, size, align, is_exposed: false });
        Value::Address(Address { object: self.objects.len() - 1, offset: 0, unit })
    }

    pub(super) fn cells(&mut self, kind: Kind, count: i64) -> Value {
        self.create(kind, 8 * count, 1, Unit::Cell)
    }

    pub(super) fn bytes(&mut self, kind: Kind, size: i64, align: i64) -> Result<Value, End> {
        if (0..MAX_BYTES).contains(&size) {
            Ok(self.create(kind, size, align, Unit::Byte))
        } else {
            Err(End::Unspecified)
        }
    }

    pub(super) fn set_kind(&mut self, address: Value, kind: Kind) {
        if let Value::Address(at) = address {
            self.objects[at.object].kind = kind;
        }
    }

    pub(super) fn destroy(&mut self, address: Value) {
        self.set_kind(address, Kind::Dead);
    }

    pub(super) fn expose(&mut self, address: Value) {
        if let Value::Address(at) = address {
            self.objects[at.object].is_exposed = true;
        }
    }

    pub(super) fn alloc(&mut self, cells: i64) -> Result<Value, End> {
        match cells {
            0..CERTAIN_CELLS => Ok(self.cells(Kind::Allocated, cells)),
            CERTAIN_CELLS..IMPOSSIBLE_CELLS => Err(End::Unspecified),
            _ => Err(End::Faulted(Fault::FailedAlloc)),
        }
    }

    /// Ends an object that must be of this `kind`.
    pub(super) fn free(&mut self, address: Value, kind: Kind) -> Result<(), End> {
        let unit = if kind == Kind::Allocated { Unit::Cell } else { Unit::Byte };
        match address {
            Value::Address(at) if (at.offset, at.unit, self.objects[at.object].kind) == (0, unit, kind) => {
                self.destroy(address);
                Ok(())
            }
            Value::Unspecified | Value::Apart(_) | Value::Partial(_) if unit == Unit::Byte => {
                Err(End::Unspecified)
            }
            _ => Err(BAD_ADDRESS),
        }
    }

    /// What follows for byte addresses from their being a machine's: order, alignment, and not being null.
    pub(super) fn on_addresses(&self, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Value> {
        use BinaryOp::*;
        let inside = |value| match value {
            Value::Address(at) if at.unit == Unit::Byte => Some((at, self.objects[at.object]))
                .filter(|(_, object)| (0..=object.size).contains(&at.offset)),
            _ => None,
        };
        let on_words = |a, b| Some(Value::Word(arithmetic::binary(op, a, b, Scalar::Int)));
        match (op, inside(lhs), inside(rhs), lhs, rhs) {
            (ULt | ULe | UGt | UGe, Some((a, _)), Some((b, _)), ..) if a.object == b.object => {
                on_words(a.offset, b.offset)
            }
            (Eq | Ne, Some(_), _, _, Value::Word(0)) | (Eq | Ne, _, Some(_), Value::Word(0), _) => {
                on_words(1, 0)
            }
            (BitAnd, Some((at, object)), _, _, Value::Word(mask))
            | (BitAnd, _, Some((at, object)), Value::Word(mask), _)
                if (0..object.align).contains(&mask) =>
            {
                on_words(at.offset, mask)
            }
            (Sub, Some((to, first)), Some((from, second)), ..) if first.is_exposed && second.is_exposed => {
                Some(Value::Distance {
                    from: from.object as u32,
                    to: to.object as u32,
                    offset: to.offset - from.offset,
                })
            }
            // Objects do not overlap, and lie neither in the first page nor near the sign bit.
            (Sub, Some(_), Some((from, object)), ..) => Some(Value::Apart(object.size - from.offset)),
            (UGe | ULt, _, _, Value::Apart(least), Value::Word(size)) if (0..=least).contains(&size) => {
                on_words(1, 0)
            }
            (ULt | ULe | UGt | UGe, Some(_), _, _, Value::Word(far)) if !(4096..1 << 62).contains(&far) => {
                on_words(4096, far)
            }
            (Add, Some((at, _)), _, _, Value::Distance { from, to, offset })
            | (Add, _, Some((at, _)), Value::Distance { from, to, offset }, _)
                if at.object == from as usize =>
            {
                Some(Value::Address(Address { object: to as usize, ..at }).plus(offset))
            }
            _ => None,
        }
    }

    pub(super) fn load(&self, address: Value, unit: Unit, ty: Scalar) -> Result<Value, End> {
        let bytes = self.read(address, unit, ty.size().into())?;
        if bytes.len() == 8 && (0..).zip(&bytes).all(|(index, &byte)| byte == Byte(bytes[0].0, index)) {
            return Ok(bytes[0].0);
        }
        let mut loaded = Partial { bits: 0, unspecified: 0 };
        for (index, byte) in bytes.iter().enumerate() {
            match byte.observe() {
                Ok(number) => loaded.bits |= u64::from(number) << (8 * index),
                Err(_) => loaded.unspecified |= 0xff << (8 * index),
            }
        }
        Ok(loaded.value(ty))
    }

    pub(super) fn store(&mut self, address: Value, unit: Unit, value: Value, ty: Scalar) -> Result<(), End> {
        let bytes: [Byte; 8] = std::array::from_fn(|index| Byte(value, index as u8));
        self.write(address, unit, &bytes[..ty.size() as usize])
    }

    pub(super) fn copy(&mut self, to: Value, from: Value, size: i64) -> Result<(), End> {
        let bytes = self.read(from, Unit::Byte, size)?;
        self.write(to, Unit::Byte, &bytes)
    }

    pub(super) fn fill(&mut self, to: Value, byte: Byte, size: i64) -> Result<(), End> {
        self.place(to, Unit::Byte, size)?;
        self.write(to, Unit::Byte, &vec![byte; size as usize])
    }

    /// The bytes of a string of C's, without its 0.
    pub(super) fn text(&self, address: Value) -> Result<Vec<u8>, End> {
        let bytes = (0..).map(|index| self.read(address.plus(index), Unit::Byte, 1)?[0].observe());
        bytes.take_while(|byte| *byte != Ok(0)).collect()
    }

    pub(super) fn write_text(&mut self, address: Value, text: &[u8]) -> Result<(), End> {
        self.write(address, Unit::Byte, &text.iter().copied().map(Byte::of).collect::<Vec<_>>())
    }

    pub(super) fn read(&self, address: Value, unit: Unit, size: i64) -> Result<Vec<Byte>, End> {
        let (object, start) = self.place(address, unit, size)?;
        let byte = |offset: i64| match self.cells.get(&(object, offset >> 3)) {
            Some(cell) => cell[offset as usize & 7],
            None => self.unwritten(object),
        };
        Ok((start..start + size).map(byte).collect())
    }

    pub(super) fn write(&mut self, address: Value, unit: Unit, bytes: &[Byte]) -> Result<(), End> {
        let (object, start) = self.place(address, unit, bytes.len() as i64)?;
        if self.objects[object].kind == Kind::Const {
            return Err(if bytes.is_empty() { End::Unspecified } else { BAD_ADDRESS });
        }
        let unwritten = self.unwritten(object);
        for (offset, &byte) in (start..).zip(bytes) {
            self.cells.entry((object, offset >> 3)).or_insert([unwritten; 8])[offset as usize & 7] = byte;
        }
        Ok(())
    }

    fn unwritten(&self, object: usize) -> Byte {
        if let Kind::Frame | Kind::FromMalloc = self.objects[object].kind {
            Byte::UNSPECIFIED
        } else {
            Byte::of(0)
        }
    }

    /// The object and the first byte of an access.
    fn place(&self, address: Value, unit: Unit, size: i64) -> Result<(usize, i64), End> {
        // The manual does not say whether an access of nothing needs an object.
        let fault = if size == 0 { End::Unspecified } else { BAD_ADDRESS };
        let at = match address {
            _ if !(0..MAX_BYTES).contains(&size) => return Err(End::Unspecified),
            Value::Address(at) if at.unit == unit => at,
            Value::Unspecified | Value::Apart(_) | Value::Partial(_) if unit == Unit::Byte => {
                return Err(End::Unspecified);
            }
            _ => return Err(fault),
        };
        let object = self.objects[at.object];
        let start = i128::from(at.offset) * if unit == Unit::Cell { 8 } else { 1 };
        match object.kind {
            Kind::Dead => Err(fault),
            Kind::Undeclared if start.abs() >= (8 * CERTAIN_CELLS).into() => Err(End::Unspecified),
            Kind::Undeclared => Ok((at.object, start as i64)),
            _ if (0..=i128::from(object.size - size)).contains(&start) => Ok((at.object, start as i64)),
            // It may lead into another exposed object.
            _ if object.is_exposed => Err(End::Unspecified),
            _ => Err(fault),
        }
    }
}
