//! A function's slots and the cells of its variables. They share one of Cranelift's slots, since it would
//! otherwise keep the address of each in a register.

use cfgopt_ir::{Address, BinaryOp, Builtin, Inst, Operand, Storage, UnaryOp};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, Value};
use cranelift_frontend::FunctionBuilder;

use super::{Known, Translator};

/// That of the stack pointer, which is all that Cranelift can give a slot.
const ALIGN: u64 = 16;
/// Cranelift allows a frame of 1 GiB, with what it adds itself.
const MAX_SIZE: u64 = 1000 << 20;

pub(super) struct Frame {
    slot: ir::StackSlot,
    size: u64,
}

impl Frame {
    pub(super) fn new(builder: &mut FunctionBuilder<'_>) -> Self {
        let slot = ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, 0, ALIGN.ilog2() as u8);
        Self { slot: builder.create_sized_stack_slot(slot), size: 0 }
    }

    /// The offset of some new bytes. Even none have an address of their own.
    pub(super) fn reserve(&mut self, size: u64, align: u64) -> i32 {
        let offset = self.size.next_multiple_of(align);
        self.size = offset + size.max(1);
        offset.min(MAX_SIZE) as i32
    }

    pub(super) fn base(&self, builder: &mut FunctionBuilder<'_>) -> Value {
        builder.ins().stack_addr(I64, self.slot, 0)
    }

    /// `None` if it is too large.
    pub(super) fn finish(self, builder: &mut FunctionBuilder<'_>) -> Option<()> {
        (self.size <= MAX_SIZE).then(|| builder.func.sized_stack_slots[self.slot].size = self.size as u32)
    }
}

impl Translator<'_> {
    /// Gives the variables that live in memory their cells and first values.
    pub(super) fn make_cells(&mut self) {
        let func = self.func;
        for var in
            func.vars().filter(|&var| matches!(func[var].storage, Storage::Addressed | Storage::Spilled))
        {
            let offset = self.frame.reserve(8, 8);
            self.cells[var] = Some(offset);
            if func.scalar_of(var).is_narrow() {
                let (zero, base) = (self.literal(I64, 0), self.frame.base(&mut self.builder));
                self.builder.ins().store(MemFlagsData::trusted(), zero, base, offset);
            }
            self.inst(Inst::StoreVar { cell: var, value: var.into() });
        }
    }

    /// The result of a statement that gives a fixed address in the frame.
    pub(super) fn in_frame(&mut self, inst: Inst) -> Option<Known> {
        match inst {
            Inst::Builtin { op: Builtin::Slot, args, .. } => {
                let [size, align] = [0, 1].map(|index| self.count(self.func.operands(args)[index]));
                (align <= ALIGN).then(|| Known::Bytes(self.frame.reserve(size, align)))
            }
            Inst::AddressOf { target: Address::Var(var), .. } => self.cells[var].map(Known::Cell),
            Inst::Copy { src, .. } => self.known(src),
            Inst::Unary { op: UnaryOp::AsInt | UnaryOp::Expose, dest, arg }
                if self.func.scalar_of(dest).is_word() =>
            {
                self.known(arg).filter(|known| !matches!(known, Known::Value(_)))
            }
            Inst::Unary { op: UnaryOp::Bytes, arg, .. }
                if let Some(Known::Cell(offset)) = self.known(arg) =>
            {
                Some(Known::Bytes(offset))
            }
            Inst::Binary { op: BinaryOp::Add, lhs, rhs, .. }
                if let Some(Known::Bytes(offset)) = self.known(lhs) =>
            {
                offset_by(offset, self.func.word_of(rhs)?).map(Known::Bytes)
            }
            _ => None,
        }
    }

    pub(super) fn overaligned_slot(&mut self, size: Operand, align: Operand) -> Value {
        let (size, align) = (self.count(size), self.count(align));
        let offset = self.frame.reserve(size + align - ALIGN, ALIGN);
        let raised = self.frame_address(offset + (align - ALIGN) as i32);
        self.builder.ins().band_imm_s(raised, -(align as i64))
    }

    pub(super) fn frame_address(&mut self, offset: i32) -> Value {
        let base = self.frame.base(&mut self.builder);
        self.builder.ins().iadd_imm_s(base, i64::from(offset))
    }

    fn count(&self, literal: Operand) -> u64 {
        self.func.word_of(literal).expect("a slot has a literal size and alignment") as u64
    }
}

/// The sum, if an access can have it as its offset even once the frame's own is added.
pub(super) fn offset_by(offset: i32, more: i64) -> Option<i32> {
    let sum = more.checked_add(offset.into())?;
    (sum.unsigned_abs() <= MAX_SIZE).then_some(sum as i32)
}
