//! The frame, loads and stores, and the variables that are not in locals.

use cfgopt_ir::{Addressing, BinaryOp, Builtin, Function, Inst, InstId, Operand, Scalar, Storage, Table};
use cfgopt_ir::{Type, Var};
use rustc_hash::FxHashMap;
use wasm_encoder::Instruction::{self, *};
use wasm_encoder::{BlockType, MemArg, ValType};

use super::body::Body;
use super::layout::{Home, STACK_ALIGN, UNUSED_BYTES, cell_address};
use super::trees::Trees;
use crate::{CELL_SHIFT, CELL_TAG};

/// What a call keeps in memory, by offset.
pub(super) struct Frame {
    cells: Table<Var, Option<u64>>,
    pub(super) slots: FxHashMap<InstId, u64>,
    /// The variables that only ever hold the address of one slot, and so need no local.
    pub(super) addresses: Table<Var, Option<u64>>,
    size: u64,
    align: u64,
    /// The numbers of two more variables: where the frame starts, and where the stack ended before.
    base: u32,
    outer: u32,
}

impl Frame {
    /// The types of those two.
    pub(super) const LOCALS: [ValType; 2] = [ValType::I32; 2];

    /// The `evicted` are registers for which there is no local.
    pub(super) fn of(func: &Function, trees: &Trees, evicted: &[Var]) -> Self {
        let (cells, addresses, base) = (func.var_table(None), func.var_table(None), func.var_count() as u32);
        let slots = FxHashMap::default();
        let mut frame = Self { cells, slots, addresses, size: 0, align: STACK_ALIGN, base, outer: base + 1 };
        let addressed =
            func.vars().filter(|&var| matches!(func[var].storage, Storage::Addressed | Storage::Spilled));
        for var in addressed.chain(evicted.iter().copied()) {
            frame.cells[var] = Some(frame.reserve(8, 8));
        }
        for id in func.blocks().flat_map(|block| func.inst_ids(block)) {
            if let Inst::Builtin { op: Builtin::Slot, dest, args } = func[id].inst {
                let count =
                    |index: usize| func.word_of(func.operands(args)[index]).expect("it is a literal") as u64;
                let (dest, offset) =
                    (dest.expect("a slot has an address"), frame.reserve(count(0), count(1)));
                frame.slots.insert(id, offset);
                frame.addresses[dest] =
                    (trees.definitions[dest] == 1 && func.is_register(dest)).then_some(offset);
            }
        }
        frame.size = frame.size.next_multiple_of(STACK_ALIGN);
        frame
    }

    /// Even no bytes have an address of their own.
    fn reserve(&mut self, size: u64, align: u64) -> u64 {
        let offset = self.size.next_multiple_of(align);
        (self.size, self.align) = (offset + size.max(1), self.align.max(align));
        offset
    }

    /// The most that it takes of the stack.
    pub(super) fn reach(&self) -> u64 {
        self.size + self.align - STACK_ALIGN
    }
}

/// Where a variable lives.
enum Place {
    Local,
    Global(u32),
    /// At this offset from what the instruction gives.
    Memory(Instruction<'static>, u64),
}

fn access(ty: Type, offset: u64) -> MemArg {
    let align = ty.representation().size().ilog2();
    MemArg { offset, align, target: wasm_encoder::MemArgTarget::Memory(0), ordering: None }
}

fn load(ty: Type, offset: u64) -> Instruction<'static> {
    let load = match ty.representation() {
        Scalar::I8 => I32Load8S,
        Scalar::I16 => I32Load16S,
        Scalar::I32 => I32Load,
        Scalar::F32 => F32Load,
        Scalar::Float => F64Load,
        _ => I64Load,
    };
    load(access(ty, offset))
}

fn store(ty: Type, offset: u64) -> Instruction<'static> {
    let store = match ty.representation() {
        Scalar::I8 => I32Store8,
        Scalar::I16 => I32Store16,
        Scalar::I32 => I32Store,
        Scalar::F32 => F32Store,
        Scalar::Float => F64Store,
        _ => I64Store,
    };
    store(access(ty, offset))
}

impl Body<'_> {
    /// Makes the frame, and gives the variables that live in memory their first values.
    pub(super) fn enter_frame(&mut self) {
        let (&Frame { size, align, base, outer, .. }, layout, func) = (&self.frame, self.layout, self.func);
        if size == 0 {
            return;
        }
        let least = (layout.data_end + self.frame.reach()) as i32;
        self.extend([GlobalGet(layout.stack_pointer), LocalTee(outer), I32Const(least), I32LtU]);
        self.extend([If(BlockType::Empty), Unreachable, End, LocalGet(outer), I32Const(size as i32), I32Sub]);
        if align > STACK_ALIGN {
            self.extend([I32Const(-(align as i32)), I32And]);
        }
        self.extend([LocalTee(base), GlobalSet(layout.stack_pointer)]);

        let mut params = func.var_set();
        params.extend(func.params().iter().copied());
        for var in func.vars().filter(|&var| !func.is_register(var)) {
            let Some(offset) = self.frame.cells[var] else { continue };
            if !params.contains(var) || func.scalar_of(var).is_narrow() {
                self.extend([LocalGet(base), I64Const(0), store(Type::INT, offset)]);
            }
            if params.contains(var) {
                self.assign(var, |body| body.push(LocalGet(var.as_u32())));
            }
        }
    }

    pub(super) fn leave_frame(&mut self) {
        if self.frame.size > 0 {
            self.extend([LocalGet(self.frame.outer), GlobalSet(self.layout.stack_pointer)]);
        }
    }

    pub(super) fn frame_address(&mut self, offset: u64) {
        self.push(LocalGet(self.frame.base));
        if offset > 0 {
            self.extend([I32Const(offset as i32), I32Add]);
        }
        self.push(I64ExtendI32U);
    }

    fn place(&self, var: Var) -> Place {
        match (self.func[var].storage, self.frame.cells[var]) {
            (Storage::Global(symbol), _) => match self.layout.homes[symbol] {
                Home::Global(index) => Place::Global(index),
                _ => Place::Memory(I32Const(self.layout.value_of(symbol) as i32), 0),
            },
            (_, Some(offset)) => Place::Memory(LocalGet(self.frame.base), offset),
            (_, None) => Place::Local,
        }
    }

    pub(super) fn read(&mut self, var: Var) {
        let ty = self.func[var].ty;
        match self.place(var) {
            Place::Local => self.push(LocalGet(var.as_u32())),
            Place::Global(index) => self.push(GlobalGet(index)),
            Place::Memory(base, offset) => self.extend([base, load(ty, offset)]),
        }
    }

    /// Gives `var` what `value` pushes.
    pub(super) fn assign(&mut self, var: Var, value: impl FnOnce(&mut Self)) {
        let last = match self.place(var) {
            Place::Local => LocalSet(var.as_u32()),
            Place::Global(index) => GlobalSet(index),
            Place::Memory(base, offset) => {
                self.push(base);
                store(self.func[var].ty, offset)
            }
        };
        value(self);
        self.push(last);
    }

    pub(super) fn cell_address(&mut self, var: Var) {
        match (self.func[var].storage, self.frame.cells[var]) {
            (Storage::Global(symbol), _) => self.push(I64Const(cell_address(self.layout.value_of(symbol)))),
            (_, offset) => {
                self.frame_address(offset.expect("a variable whose address is taken has a cell"));
                self.extend([I64Const(CELL_SHIFT), I64ShrU, I64Const(CELL_TAG), I64Or]);
            }
        }
    }

    pub(super) fn load(&mut self, addressing: Addressing, terms: [Operand; 2], ty: Type) {
        let offset = self.address(addressing, terms);
        self.push(load(ty, offset));
    }

    pub(super) fn store(&mut self, addressing: Addressing, terms: [Operand; 2], value: Operand) {
        let offset = self.address(addressing, terms);
        self.value(value);
        self.push(store(self.func.type_of(value), offset));
    }

    /// Pushes the address that is the sum of two operands, less the offset that it returns.
    fn address(&mut self, addressing: Addressing, operands: [Operand; 2]) -> u64 {
        let mut terms = Vec::new();
        let constant = operands.into_iter().fold(0, |sum, operand| self.split_sum(operand, &mut terms, sum));
        let bytes = (constant as u32).wrapping_mul(addressing.scale());
        if let [only] = terms[..]
            && let Some(slot) = only.var().and_then(|var| self.frame.addresses[var])
            && addressing.counts_bytes()
        {
            self.push(LocalGet(self.frame.base));
            return (slot as u32).wrapping_add(bytes).into();
        }
        let Some((&first, rest)) = terms.split_first() else {
            self.push(I32Const(bytes as i32));
            return 0;
        };
        self.resized(first, Type::INT);
        for &term in rest {
            self.resized(term, Type::INT);
            self.push(I64Add);
        }
        self.push(I32WrapI64);
        if !addressing.counts_bytes() {
            self.extend([I32Const(CELL_SHIFT as i32), I32Shl]);
        }
        // An offset does not wrap. Since nothing lies so low, a small one never has to.
        if u64::from(bytes) < UNUSED_BYTES {
            return bytes.into();
        }
        self.extend([I32Const(bytes as i32), I32Add]);
        0
    }

    /// Adds the constant terms of a tree to `sum`, and the others to `terms`.
    fn split_sum(&self, operand: Operand, terms: &mut Vec<Operand>, sum: i64) -> i64 {
        match (self.word(operand), self.tree(operand)) {
            (Some(word), _) => sum.wrapping_add(word),
            (_, Some(Inst::Binary { op: BinaryOp::Add, lhs, rhs, .. }))
                if self.func.scalar_of(lhs).is_word() =>
            {
                let sum = self.split_sum(lhs, terms, sum);
                self.split_sum(rhs, terms, sum)
            }
            _ => {
                terms.push(operand);
                sum
            }
        }
    }
}
