//! Loads, stores, and the copying and filling of blocks.

use cfgopt_ir::{Addressing, Inst, Operand, Storage, Var};
use cranelift_codegen::ir::types::{I8, I8X16, I16, I32, I64, I64X2};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, Value};

use super::frame::offset_by;
use super::origins::Extension;
use super::{Known, Translator, machine_type};
use crate::{CELL_SHIFT, CELL_TAG};

/// For an access that need not be aligned.
pub(super) const BYTES: MemFlagsData = MemFlagsData::new().with_notrap();
/// Larger blocks are left to C's library. All of a copy is in registers at once, since it may overlap.
const MAX_INLINE_COPY: i64 = 128;
const MAX_INLINE_FILL: i64 = 256;

/// A small block in the frame has mostly just been written field by field, and a load that spans two recent
/// stores waits for both to finish. Up to this size it is copied in words.
const MAX_COPY_BY_WORDS: i64 = 32;

/// The offsets and types of the fewest accesses that cover `size` bytes once.
fn chunks(size: i64, widest: ir::Type) -> impl Iterator<Item = (i32, ir::Type)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let ty = [widest, I64, I32, I16, I8].into_iter().find(|ty| i64::from(next + ty.bytes()) <= size)?;
        next += ty.bytes();
        Some(((next - ty.bytes()) as i32, ty))
    })
}

impl Translator<'_> {
    /// Gives the value if it is a load.
    pub(super) fn access(&mut self, inst: Inst) -> Option<Value> {
        let stored = match inst {
            Inst::Store { value, .. } => Some(self.value(value)),
            Inst::StoreVar { cell, value } => Some(self.value_as(value, self.func[cell].ty)),
            _ => None,
        };
        let (addressing, (base, offset)) = match inst {
            Inst::Load { addressing, base, index, .. } | Inst::Store { addressing, base, index, .. } => {
                (addressing, self.indexed(addressing, base, index))
            }
            Inst::LoadVar { cell, .. } | Inst::StoreVar { cell, .. } => (Addressing::Index, self.cell(cell)),
            _ => unreachable!("{inst:?} is no access"),
        };
        let flags = match addressing {
            Addressing::Pointer | Addressing::Index => MemFlagsData::trusted(),
            Addressing::Bytes => BYTES,
            // One that may trap stays even if nothing reads its value.
            Addressing::Volatile => MemFlagsData::new(),
        };
        self.isolate(addressing);
        let loaded = match stored {
            Some(value) => {
                self.builder.ins().store(flags, value, base, offset);
                None
            }
            None => inst.dest().map(|dest| self.load(dest, flags, base, offset)),
        };
        self.isolate(addressing);
        loaded
    }

    /// Cranelift joins a load with its extension only if nothing else reads it, and else holds both values.
    fn load(&mut self, dest: Var, flags: MemFlagsData, base: Value, offset: i32) -> Value {
        let (ty, ins) = (machine_type(self.func[dest].ty), self.builder.ins());
        let wide = match (self.origins.extension(dest), ty) {
            (Some(Extension::Zeros), I8) => ins.uload8(I64, flags, base, offset),
            (Some(Extension::Zeros), I16) => ins.uload16(I64, flags, base, offset),
            (Some(Extension::Zeros), I32) => ins.uload32(flags, base, offset),
            (Some(Extension::Sign), I8) => ins.sload8(I64, flags, base, offset),
            (Some(Extension::Sign), I16) => ins.sload16(I64, flags, base, offset),
            (Some(Extension::Sign), I32) => ins.sload32(flags, base, offset),
            _ => return ins.load(ty, flags, base, offset),
        };
        self.origins.note_load(dest, wide);
        self.builder.ins().ireduce(ty, wide)
    }

    /// A sequence point costs no instruction, and Cranelift's alias analysis forgets everything at one.
    fn isolate(&mut self, addressing: Addressing) {
        if addressing == Addressing::Volatile {
            self.builder.ins().sequence_point();
        }
    }

    /// The byte address of a variable in memory, as a base and an offset.
    pub(super) fn cell(&mut self, var: Var) -> (Value, i32) {
        match self.func[var].storage {
            Storage::Global(symbol) => (self.symbol(symbol), 0),
            _ => (self.frame.base(&mut self.builder), self.cells[var].expect("it has a cell")),
        }
    }

    /// The address of the cell at some bytes.
    pub(super) fn cell_address(&mut self, base: Value, offset: i32) -> Value {
        let bytes = self.builder.ins().iadd_imm_s(base, i64::from(offset));
        let untagged = self.builder.ins().ushr_imm_u(bytes, CELL_SHIFT);
        self.builder.ins().bor_imm_u(untagged, CELL_TAG)
    }

    /// A byte address as a base and an offset.
    pub(super) fn bytes(&mut self, address: Operand) -> (Value, i32) {
        match self.known(address) {
            Some(Known::Bytes(offset)) => (self.frame.base(&mut self.builder), offset),
            _ => {
                let (base, offset) = self.origins.sum(address).unwrap_or((address, 0));
                (self.value(base), offset)
            }
        }
    }

    /// The same for the address of a cell. Shifting drops its tag.
    pub(super) fn cells_as_bytes(&mut self, address: Operand) -> (Value, i32) {
        match (self.known(address), self.func.symbol_of(address)) {
            (Some(Known::Cell(offset)), _) => (self.frame.base(&mut self.builder), offset),
            (_, Some(array)) if self.program.is_array(array) => (self.symbol(array), 0),
            _ => {
                let cells = self.value(address);
                (self.builder.ins().ishl_imm_u(cells, CELL_SHIFT), 0)
            }
        }
    }

    /// Cells are scaled apart, so that the base can leave a loop and the index join the access.
    fn indexed(&mut self, addressing: Addressing, base: Operand, index: Operand) -> (Value, i32) {
        let scaled = if addressing.counts_bytes() { Self::bytes } else { Self::cells_as_bytes };
        let (base, offset) = scaled(self, base);
        let literal = self.func.word_of(index).map(|index| index.wrapping_mul(addressing.scale().into()));
        if let Some(offset) = literal.and_then(|bytes| offset_by(offset, bytes)) {
            return (base, offset);
        }
        let (index, more) = scaled(self, index);
        (self.builder.ins().iadd(base, index), offset.wrapping_add(more))
    }

    pub(super) fn copy(&mut self, to: Operand, from: Operand, size: Operand) {
        let Some(size @ 0..=MAX_INLINE_COPY) = self.func.word_of(size) else {
            let [to, from, size] = [to, from, size].map(|operand| self.value(operand));
            return self.builder.call_memmove(self.isa.frontend_config(), to, from, size);
        };
        let is_fresh = size <= MAX_COPY_BY_WORDS && matches!(self.known(from), Some(Known::Bytes(_)));
        let [(to, to_offset), (from, from_offset)] = [to, from].map(|address| self.bytes(address));
        let load = |(offset, ty)| (offset, self.builder.ins().load(ty, BYTES, from, from_offset + offset));
        for (offset, value) in chunks(size, if is_fresh { I64 } else { I8X16 }).map(load).collect::<Vec<_>>()
        {
            self.builder.ins().store(BYTES, value, to, to_offset + offset);
        }
    }

    pub(super) fn fill(&mut self, to: Operand, byte: Operand, size: Operand) {
        let byte = self.value(byte);
        let byte = self.resize(byte, I8);
        let Some(size @ 0..=MAX_INLINE_FILL) = self.func.word_of(size) else {
            let [to, size] = [to, size].map(|operand| self.value(operand));
            return self.builder.call_memset(self.isa.frontend_config(), to, byte, size);
        };
        let ((to, to_offset), byte) = (self.bytes(to), self.builder.ins().uextend(I64, byte));
        let word = self.builder.ins().imul_imm_u(byte, 0x0101_0101_0101_0101);
        for (offset, ty) in chunks(size, I8X16) {
            let value =
                if ty.is_vector() { self.builder.ins().splat(I64X2, word) } else { self.resize(word, ty) };
            self.builder.ins().store(BYTES, value, to, to_offset + offset);
        }
    }
}
