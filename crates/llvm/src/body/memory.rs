//! `alloca`, `load` and `store`. An access touches exactly the bytes of its leaves.

use cfgopt_ir::{Addressing, BinaryOp, Block, Builtin, Inst, Operand, Scalar};
use smallvec::smallvec;

use super::opcode::Sign;
use super::{Parts, Reader, Value};
use crate::cursor::Result;
use crate::types::{Lane, Leaf, Ty};

/// That of every `Builtin::Alloca`.
const STACK_ALIGN: u64 = 16;

/// The accesses that make up an integer which does not fill its variable, each with its offset.
fn pieces(bits: u32) -> impl Iterator<Item = (Scalar, u32)> {
    let size = bits.div_ceil(8);
    let present = [Scalar::Int, Scalar::I32, Scalar::I16, Scalar::I8]
        .into_iter()
        .filter(move |piece| size & piece.size() != 0);
    present.map(move |piece| (piece, size & !(2 * piece.size() - 1)))
}

impl Reader<'_> {
    pub(super) fn alloca(&mut self) -> Result<Value> {
        _ = self.cursor.eat_word("inalloca") | self.cursor.eat_word("swifterror");
        let ty = self.read_value_type()?;
        let count = if self.cursor.eat_operand_comma() {
            self.integer()?
        } else {
            Value::scalar(Ty::WORD, Operand::ONE)
        };
        let trailer = self.trailer()?;
        let align = trailer.align.unwrap_or(self.types.align(ty));
        let result = if trailer.is_in_other_address_space {
            Ty::Foreign(crate::types::Foreign::FarPointer)
        } else {
            Ty::Ptr
        };
        self.has_objects_or_exposures = true;
        Ok(self.translate("alloca", result, &[&count], |reader| {
            let (count, each) = (reader.as_word(&count, Sign::Unsigned), reader.types.size(ty)?);
            let size = reader.binary_with(BinaryOp::Mul, count, each as i64);
            Some(smallvec![reader.allocate(size, align)])
        }))
    }

    fn allocate(&mut self, size: Operand, align: u64) -> Operand {
        // Elsewhere, each execution has to give a new object.
        let runs_once = self.func.next_block(Block::ENTRY) == Some(self.block);
        match self.func.word_of(size) {
            Some(size @ 0..=Builtin::MAX_SLOT_SIZE) if runs_once && align <= Builtin::MAX_ALIGN as u64 => {
                self.slot(size, align as i64)
            }
            _ if align <= STACK_ALIGN => self.builtin(Builtin::Alloca, Scalar::Int, &[size]),
            _ => {
                let slack = (align - 1) as i64;
                let padded = self.binary_with(BinaryOp::Add, size, slack);
                let start = self.builtin(Builtin::Alloca, Scalar::Int, &[padded]);
                let last = self.binary_with(BinaryOp::Add, start, slack);
                self.binary_with(BinaryOp::BitAnd, last, !slack)
            }
        }
    }

    /// `atomic volatile`, and whether the first of those is there.
    #[inline]
    fn access_kind(&mut self) -> (Addressing, bool) {
        let (is_atomic, is_volatile) = (self.cursor.eat_word("atomic"), self.cursor.eat_word("volatile"));
        (if is_atomic || is_volatile { Addressing::Volatile } else { Addressing::Bytes }, is_atomic)
    }

    #[inline]
    pub(super) fn load(&mut self) -> Result<Value> {
        let (addressing, is_atomic) = self.access_kind();
        let ty = self.read_value_type()?;
        self.cursor.expect(b',')?;
        let address = self.pointer()?;
        if is_atomic {
            let is_ordered = self.ordering()?;
            return Ok(self.atomically("load atomic", ty, ty, &[&address], is_ordered, |reader| {
                Some(reader.load_leaves(address.operand(), &reader.types.leaves(ty), addressing))
            }));
        }
        if let (Some(lane), Ty::Ptr) = (ty.lane(), address.ty) {
            return Ok(Value::scalar(ty, self.load_lane(lane, address.operand(), 0, addressing)));
        }
        Ok(self.translate("load", ty, &[&address], |reader| {
            let stored = reader.stored_type(ty)?;
            let parts = reader.load_leaves(address.operand(), &reader.types.leaves(stored), addressing);
            Some(reader.reinterpret(&Value { ty: stored, parts }, ty))
        }))
    }

    /// A type with the same bits whose leaves are where memory has them.
    fn stored_type(&self, ty: Ty) -> Option<Ty> {
        if !self.types.is_bit_packed(ty) {
            return Some(ty);
        }
        let (element, count) = self.types.vector(ty)?;
        Some(Ty::Int(element.bits() * count as u32))
    }

    pub(super) fn load_leaves(&mut self, base: Operand, leaves: &[Leaf], addressing: Addressing) -> Parts {
        leaves.iter().map(|leaf| self.load_lane(leaf.lane, base, leaf.offset, addressing)).collect()
    }

    #[inline]
    pub(super) fn load_lane(
        &mut self,
        lane: Lane,
        base: Operand,
        offset: u64,
        addressing: Addressing,
    ) -> Operand {
        let load = |reader: &mut Self, ty: Scalar, offset: u64| {
            let (dest, index) = (reader.temp(ty), reader.func.int(offset as i64));
            reader.push(Inst::Load { addressing, dest, base, index });
            Operand::from(dest)
        };
        if !lane.is_odd() {
            return load(self, lane.scalar(), offset);
        }
        let mut whole = self.literal(0, lane.scalar());
        for (ty, start) in pieces(lane.bits()) {
            let piece = load(self, ty, offset + u64::from(start));
            let widened = self.resize(piece, lane.scalar(), Sign::Unsigned);
            let placed = self.binary_with(BinaryOp::Shl, widened, (8 * start).into());
            whole = self.binary(BinaryOp::BitOr, whole, placed);
        }
        if lane.bits().is_multiple_of(8) { whole } else { self.truncate(whole, lane.bits()) }
    }

    #[inline]
    pub(super) fn store(&mut self) -> Result<Value> {
        let (addressing, is_atomic) = self.access_kind();
        let ty = self.read_value_type()?;
        let is_aggregate = matches!(ty, Ty::Compound(_)) && self.types.vector(ty).is_none();
        // Small compilers clear whole arrays like this.
        let is_cleared =
            is_aggregate && addressing == Addressing::Bytes && self.cursor.eat_word("zeroinitializer");
        let value = if is_cleared { Value::VOID } else { self.value(ty)? };
        self.cursor.expect(b',')?;
        let address = self.pointer()?;
        if is_cleared {
            return Ok(self.translate("store", Ty::Void, &[&address], |reader| {
                let size = reader.func.int(reader.types.size(ty)? as i64);
                reader.effect(Builtin::MemFill, &[address.operand(), Operand::ZERO, size]);
                Some(Parts::new())
            }));
        }
        if !is_atomic {
            return Ok(self.store_value(&address, &value, addressing));
        }
        let is_ordered = self.ordering()?;
        Ok(self.atomically("store atomic", Ty::Void, ty, &[&value, &address], is_ordered, |reader| {
            Some(reader.store_value(&address, &value, addressing).parts)
        }))
    }

    #[inline]
    pub(super) fn store_value(&mut self, address: &Value, value: &Value, addressing: Addressing) -> Value {
        if let (Some(lane), Ty::Ptr) = (value.ty.lane(), address.ty) {
            self.store_lane(lane, address.operand(), 0, value.operand(), addressing);
            return Value::VOID;
        }
        self.translate("store", Ty::Void, &[value, address], |reader| {
            let stored = reader.stored_type(value.ty)?;
            let parts = reader.reinterpret(value, stored);
            reader.store_leaves(address.operand(), &reader.types.leaves(stored), &parts, addressing);
            Some(Parts::new())
        })
    }

    pub(super) fn store_leaves(
        &mut self,
        base: Operand,
        leaves: &[Leaf],
        parts: &[Operand],
        addressing: Addressing,
    ) {
        for (leaf, &part) in leaves.iter().zip(parts) {
            self.store_lane(leaf.lane, base, leaf.offset, part, addressing);
        }
    }

    #[inline]
    fn store_lane(&mut self, lane: Lane, base: Operand, offset: u64, value: Operand, addressing: Addressing) {
        let store = |reader: &mut Self, value: Operand, offset: u64| {
            let index = reader.func.int(offset as i64);
            reader.push(Inst::Store { addressing, base, index, value });
        };
        if !lane.is_odd() {
            return store(self, value, offset);
        }
        for (ty, start) in pieces(lane.bits()) {
            let lowered = self.binary_with(BinaryOp::UShr, value, (8 * start).into());
            let piece = self.resize(lowered, ty, Sign::Unsigned);
            store(self, piece, offset + u64::from(start));
        }
    }
}
