//! The memory of one call that is no `slot`: local arrays, and what `alloca` gives.
//!
//! Cranelift's frames have a fixed size, so `alloca` takes from a small reserve in the frame, and once that
//! is too small, blocks of the heap. The blocks of a call form a list, which is freed at every `return`.

use cfgopt_ir::{BinaryOp, Block, Builtin, Condition, Const, Cursor, Function, Inst, Operand, Raw, Storage};
use cfgopt_ir::{Terminator, Type, Var};
use rustc_hash::FxHashMap;

use super::runtime::Runtime;
use crate::{CELL_SHIFT, CELL_TAG, Machine};

/// An undeclared array has this many cells on each side of cell 0. Only those that are used take memory, but
/// all take addresses, of which WebAssembly has few.
fn open_array_reach(machine: Machine) -> i64 {
    if machine == Machine::Wasm { 1 << 20 } else { 1 << 24 }
}
/// The largest local array that is kept in the frame.
const MAX_FRAME_CELLS: u64 = 1024;
/// Every level of a recursion has this many bytes for `alloca`, whether or not it needs them.
const RESERVE_BYTES: u32 = 256;
const ALLOCA_ALIGN: u32 = 16;

/// A new variable for a word that is needed across calls, of which `setjmp` may be one.
pub(super) fn lasting_temp(func: &mut Function) -> Var {
    let var = func.new_temp(Type::INT);
    if func.returns_twice {
        Raw(func).set_storage(var, Storage::Spilled);
    }
    var
}

/// Adds what `add` adds before each `return`.
fn before_returns(func: &mut Function, mut add: impl FnMut(&mut Cursor<'_>)) {
    for block in func.pred_blocks(Block::EXIT).collect::<Vec<_>>() {
        if let Terminator::Return(_) = func.terminator(block) {
            add(&mut Cursor { block, pos: func.terminator_pos(block), func });
        }
    }
}

fn at_start(func: &mut Function) -> Cursor<'_> {
    let entry = func.succs(Block::ENTRY)[0];
    Cursor { block: Raw(func).interpose(entry), pos: func.pos, func }
}

/// Gives each local array its cells. Every way out of the function must be a `return`.
pub(super) fn local_arrays(func: &mut Function, runtime: &Runtime, machine: Machine) {
    let as_array = |constant| if let Const::Array(name) = constant { Some(name) } else { None };
    let arrays: Vec<_> = func.pooled_consts().filter_map(as_array).collect();
    if arrays.is_empty() {
        return;
    }
    let (mut bases, mut on_heap) = (FxHashMap::default(), Vec::new());
    let mut at = at_start(func);
    for array in arrays {
        let base = match at.func.array_cells(array) {
            Some(cells @ ..=MAX_FRAME_CELLS) => zeroed_slot(&mut at, cells as u32),
            declared => {
                let reach = open_array_reach(machine);
                let (before, after) = declared.map_or((reach, reach), |cells| (0, cells as i64));
                let args = [at.func.int(before + after), runtime.place(&mut at)];
                let (object, cells) = (lasting_temp(at.func), runtime.call(&mut at, "rt.alloc", &args));
                at.copy(object, cells);
                on_heap.push(object);
                at.compute_with(BinaryOp::Add, cells, before)
            }
        };
        let var = lasting_temp(at.func);
        at.copy(var, base);
        bases.insert(at.func.constant(Const::Array(array)), Operand::from(var));
    }
    func.map_all_operands(|operand| bases.get(&operand).copied().unwrap_or(operand));
    before_returns(func, |at| {
        for &object in &on_heap {
            runtime.free(at, object.into());
        }
    });
}

/// Returns the address of its first cell.
fn zeroed_slot(at: &mut Cursor<'_>, cells: u32) -> Operand {
    let size = cells << CELL_SHIFT;
    let (bytes, size) = (at.slot(size, 16), at.func.int(size.into()));
    at.builtin(Builtin::MemFill, None, &[bytes, Operand::ZERO, size]);
    let untagged = at.compute_with(BinaryOp::UShr, bytes, CELL_SHIFT);
    at.compute_with(BinaryOp::BitOr, untagged, CELL_TAG)
}

/// Spells out `alloca` and `alloca_release`. Every way out of the function must be a `return`.
pub(super) fn allocas(func: &mut Function, runtime: &Runtime) {
    let is_either = |inst| matches!(inst, Inst::Builtin { op: Builtin::Alloca | Builtin::AllocaRelease, .. });
    if !func.all_stmts().any(|stmt| is_either(stmt.inst)) {
        return;
    }
    let mut at = at_start(func);
    let reserve = at.slot(RESERVE_BYTES, ALLOCA_ALIGN);
    let allocas = Allocas { runtime, reserve, used: lasting_temp(at.func), newest: lasting_temp(at.func) };
    at.copy(allocas.used, Operand::ZERO);
    at.copy(allocas.newest, Operand::ZERO);
    let inst = |at: &mut Cursor<'_>, inst| match inst {
        Inst::Builtin { op: Builtin::Alloca, dest, args } => {
            allocas.take(at, dest.expect("an `alloca` has a result"), at.func.operands(args)[0]);
        }
        Inst::Builtin { op: Builtin::AllocaRelease, args, .. } => {
            allocas.release(at, at.func.operands(args)[0]);
        }
        _ => at.push(inst),
    };
    Cursor::rewrite(func, inst, |_| {});
    before_returns(func, |at| allocas.free_blocks(at, Operand::ZERO));
}

/// What `alloca` has given in one call. All that is in the reserve is older than all that is on the heap.
struct Allocas<'a> {
    runtime: &'a Runtime,
    reserve: Operand,
    /// How many of its bytes are given out.
    used: Var,
    /// The head of the list of blocks, or 0.
    newest: Var,
}

impl Allocas<'_> {
    fn take(&self, at: &mut Cursor<'_>, dest: Var, size: Operand) {
        let (whole, room) = (at.func.int(RESERVE_BYTES.into()), at.func.new_temp(Type::INT));
        let left = at.compute(BinaryOp::Sub, whole, self.used.into());
        at.builtin(Builtin::Select, Some(room), &[self.newest.into(), Operand::ZERO, left]);
        let from_reserve = |at: &mut Cursor<'_>| {
            // Even no bytes have an address of their own.
            let last = at.compute_with(BinaryOp::BitOr, size, i64::from(ALLOCA_ALIGN - 1));
            let taken = at.compute_with(BinaryOp::Add, last, 1);
            at.push(Inst::Binary { op: BinaryOp::Add, dest, lhs: self.reserve, rhs: self.used.into() });
            at.push(Inst::Binary { op: BinaryOp::Add, dest: self.used, lhs: self.used.into(), rhs: taken });
        };
        let from_heap = |at: &mut Cursor<'_>| {
            let args = [size, self.newest.into(), self.runtime.place(at)];
            let block = self.runtime.call(at, "rt.alloca", &args);
            at.copy(self.newest, block);
            at.copy(dest, block);
        };
        at.branch(Condition::Compare(BinaryOp::ULt, size, room.into()), from_reserve, from_heap);
    }

    fn release(&self, at: &mut Cursor<'_>, oldest: Operand) {
        self.free_blocks(at, oldest);
        let (offset, whole) = (at.compute(BinaryOp::Sub, oldest, self.reserve), RESERVE_BYTES.into());
        let is_in_reserve = Condition::Compare(BinaryOp::ULt, offset, at.func.int(whole));
        at.when(is_in_reserve, |at| at.copy(self.used, offset));
    }

    /// Frees them all if `oldest` is none of them.
    fn free_blocks(&self, at: &mut Cursor<'_>, oldest: Operand) {
        at.when(Condition::NonZero(self.newest.into()), |at| {
            let remaining = self.runtime.call(at, "rt.release", &[self.newest.into(), oldest]);
            at.copy(self.newest, remaining);
        });
    }
}
