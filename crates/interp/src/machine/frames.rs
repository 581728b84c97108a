//! What lives as long as a call, and the ways to leave several calls at once.

use cfgopt_ir::{Scalar, Type};

use super::{Machine, Position};
use crate::FaultKind;
use crate::code::{Pc, Reg, Slot};
use crate::fault::Stop;
use crate::heap::Kind;
use crate::libc::Task;

const ALLOCA_ALIGN: u32 = 16;

/// Something that belongs to the call with `depth` callers.
pub(super) struct Owned<T> {
    pub(super) depth: usize,
    pub(super) item: T,
}

/// An object of bytes, and the op after the one that made it.
pub(super) struct Made {
    pub(super) address: i64,
    pub(super) by: Pc,
}

/// Where a call of `setjmp` returns to.
struct Landing {
    /// What its buffers hold. Later landings have greater ones.
    token: i64,
    at: Position,
    dest: Reg,
}

/// Each list has the innermost call's entries last.
#[derive(Default)]
pub(super) struct Frames {
    /// The objects of cells, of which each routine has a fixed number.
    pub(super) locals: Vec<i64>,
    pub(super) slots: Vec<Owned<Made>>,
    allocas: Vec<Owned<i64>>,
    landings: Vec<Owned<Landing>>,
    landings_made: i64,
    /// Each with the type that its caller takes as the result.
    pub(super) tasks: Vec<Owned<(Task, Option<Type>)>>,
}

/// Tokens start far from what a buffer that was never set is likely to hold.
const FIRST_TOKEN: i64 = 0x5e71_3b00 << 20;

impl Machine<'_> {
    pub(super) fn depth(&self) -> usize {
        self.callers.len()
    }

    #[inline]
    pub(super) fn release_locals(&mut self, count: u32) {
        let locals = &mut self.frames.locals;
        for local in locals.drain(locals.len() - count as usize..) {
            self.heap.release(local);
        }
    }

    /// Makes the object of the op that is running, in place of any that it has made in this call.
    pub(super) fn new_slot(&mut self, slot: Slot, dest: Reg) -> Result<(), Stop> {
        let (depth, by) = (self.depth(), self.at.pc as Pc);
        let address = self.heap.allocate_bytes(slot.size.into(), slot.align, Kind::Plain)?;
        // The register has no first value, so what it leads to has to prove that it is this op's.
        let index = self.reg(slot.index) as usize;
        match self.frames.slots.get_mut(index) {
            Some(earlier) if earlier.depth == depth && earlier.item.by == by => {
                self.heap.release_bytes(std::mem::replace(&mut earlier.item.address, address));
            }
            _ => {
                self.set(slot.index, self.frames.slots.len() as i64);
                self.frames.slots.push(Owned { depth, item: Made { address, by } });
            }
        }
        self.set(dest, address);
        Ok(())
    }

    pub(super) fn alloca(&mut self, size: i64, dest: Reg) -> Result<(), Stop> {
        let address = self.heap.allocate_bytes(size as u64, ALLOCA_ALIGN, Kind::Plain)?;
        self.frames.allocas.push(Owned { depth: self.depth(), item: address });
        self.set(dest, address);
        Ok(())
    }

    pub(super) fn release_alloca(&mut self, address: i64) -> Result<(), Stop> {
        let allocas = &self.frames.allocas;
        let mut own = allocas.iter().enumerate().rev().take_while(|(_, alloca)| alloca.depth == self.depth());
        let (kept, _) = own.find(|(_, alloca)| alloca.item == address).ok_or(FaultKind::BadRelease)?;
        self.keep_allocas(kept);
        Ok(())
    }

    fn keep_allocas(&mut self, count: usize) {
        for alloca in self.frames.allocas.drain(count.min(self.frames.allocas.len())..) {
            self.heap.release_bytes(alloca.item);
        }
    }

    /// Ends all that the current call owns, but for its locals.
    pub(super) fn end_frame(&mut self) {
        let depth = self.depth();
        while let Some(slot) = take_own(&mut self.frames.slots, depth) {
            self.heap.release_bytes(slot.address);
        }
        while let Some(alloca) = take_own(&mut self.frames.allocas, depth) {
            self.heap.release_bytes(alloca);
        }
        while take_own(&mut self.frames.landings, depth).is_some() {}
    }

    /// Abandons calls until the current one has `depth` callers.
    fn leave_until(&mut self, depth: usize) {
        while self.depth() > depth {
            if take_own(&mut self.frames.tasks, self.callers.len()).is_none() {
                self.release_locals(self.program.routines[self.program.routine_at(self.at.pc - 1)].locals);
                self.end_frame();
            }
            self.at = self.callers.pop().expect("the depth is not 0").position();
        }
    }

    /// Moves to the nearest handler. If there is none nothing changes, so the fault shows the thrower.
    pub(super) fn unwind(&mut self) -> bool {
        let handlers = &self.program.handlers;
        // A `throw` does not pass through C.
        let floor = self.frames.tasks.last().map_or(0, |task| task.depth);
        let found = self.callers[floor..].iter().rposition(|caller| handlers.contains_key(&caller.resume));
        let Some(above) = found else { return false };
        self.leave_until(floor + above);
        self.at.pc = handlers[&(self.at.pc as Pc)] as usize;
        true
    }

    /// Fills in `buffer`, for the call of `setjmp` that is running.
    pub(super) fn set_jump(&mut self, buffer: i64, dest: Reg) -> Result<(), Stop> {
        let (depth, at) = (self.depth(), self.at);
        if !self.program.routines[self.program.routine_at(at.pc - 1)].calls_setjmp {
            return Err(FaultKind::Misuse("it must be called by its name".into()).into());
        }
        let frames = &mut self.frames;
        let mut own = frames.landings.iter().rev().take_while(|landing| landing.depth == depth);
        let token = own.find(|landing| landing.item.at.pc == at.pc).map(|landing| landing.item.token);
        let token = token.unwrap_or_else(|| {
            frames.landings_made += 1;
            let token = FIRST_TOKEN + frames.landings_made;
            frames.landings.push(Owned { depth, item: Landing { token, at, dest } });
            token
        });
        let words = [token, frames.allocas.len() as i64].map(i64::to_le_bytes);
        Ok(self.heap.write(buffer, words.as_flattened())?)
    }

    pub(super) fn long_jump(&mut self, buffer: i64, value: i64) -> Result<(), Stop> {
        let token = self.heap.load_bytes(buffer, Scalar::Int)?;
        let allocas = self.heap.load_bytes(buffer + 8, Scalar::Int)? as usize;
        let landings = &self.frames.landings;
        let Ok(index) = landings.binary_search_by_key(&token, |landing| landing.item.token) else {
            let was_set = (FIRST_TOKEN + 1..=FIRST_TOKEN + self.frames.landings_made).contains(&token);
            let problem = match was_set {
                true => "the function that called `setjmp` has returned",
                false => "`setjmp` has not filled in the buffer",
            };
            return Err(FaultKind::Misuse(problem.into()).into());
        };
        let Owned { depth, item: Landing { at, dest, .. } } = landings[index];
        self.leave_until(depth);
        self.keep_allocas(allocas);
        self.at = at;
        self.set(dest, value);
        Ok(())
    }
}

#[inline]
fn take_own<T>(list: &mut Vec<Owned<T>>, depth: usize) -> Option<T> {
    list.pop_if(|last| last.depth == depth).map(|last| last.item)
}
