//! Checked memory.
//!
//! An address is an object's slot, the slot's generation and an offset, packed so that it can be
//! stored and offset like any integer. Subtracting the object's base and testing against its
//! length then catches a stale address and one out of bounds at once.

use rustc_hash::FxHashMap;

use crate::{FaultKind, MAX_HEAP_CELLS};

const OFFSET_BITS: u32 = 30;
const GENERATION_BITS: u32 = 8;
const SLOT_SHIFT: u32 = OFFSET_BITS + GENERATION_BITS;
pub(crate) const MAX_OBJECTS: usize = 1 << (63 - SLOT_SHIFT);
/// Cell 0 is in the middle of the offsets, so that a small negative index stays with its object.
const FIRST_CELL: i64 = 1 << (OFFSET_BITS - 1);
/// An undeclared array keeps this many cells densely, and the rest in a map.
const DENSE_CELLS: i64 = 1 << 20;
/// What an entry of that map counts for against the memory limit.
const CELLS_PER_SPARSE_ENTRY: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Alloc,
    /// A global, or a variable whose address is taken.
    Variable,
    /// An undeclared array, which has a cell at every index.
    Unbounded,
    Freed,
}

struct Object {
    base: i64,
    cells: Vec<i64>,
    origin: Origin,
    /// How many objects have had this slot.
    uses: u16,
}

pub(crate) struct Heap {
    objects: Vec<Object>,
    free_slots: Vec<u32>,
    /// The far cells of undeclared arrays, by the array's base and then the cell's address.
    sparse: FxHashMap<i64, FxHashMap<i64, i64>>,
    cells_in_use: u64,
}

impl Heap {
    /// Slot 0 is never used, so small integers are never addresses.
    pub(crate) fn new() -> Self {
        let null = Object { base: 0, cells: Vec::new(), origin: Origin::Freed, uses: 0 };
        Self { objects: vec![null], free_slots: Vec::new(), sparse: FxHashMap::default(), cells_in_use: 0 }
    }

    #[inline(always)]
    pub(crate) fn load(&mut self, address: i64) -> Result<i64, Box<FaultKind>> {
        let cell = self
            .objects
            .get(slot_of(address))
            .and_then(|object| object.cells.get(address.wrapping_sub(object.base) as usize));
        match cell {
            Some(&value) => Ok(value),
            None => self.unusual_cell(address).map(|cell| *cell),
        }
    }

    #[inline(always)]
    pub(crate) fn store(&mut self, address: i64, value: i64) -> Result<(), Box<FaultKind>> {
        let object = self.objects.get_mut(slot_of(address));
        match object.and_then(|object| object.cells.get_mut(address.wrapping_sub(object.base) as usize)) {
            Some(cell) => *cell = value,
            None => *self.unusual_cell(address)? = value,
        }
        Ok(())
    }

    #[cold]
    fn unusual_cell(&mut self, address: i64) -> Result<&mut i64, Box<FaultKind>> {
        let slot = self.live_slot(address)?;
        let object = &mut self.objects[slot];
        let index = address - object.base;
        if object.origin != Origin::Unbounded {
            return Err(FaultKind::OutOfBounds { index, cells: object.cells.len() }.into());
        }
        if (0..DENSE_CELLS).contains(&index) {
            reserve(&mut self.cells_in_use, index as u64 + 1 - object.cells.len() as u64)?;
            object.cells.resize(index as usize + 1, 0);
            return Ok(&mut object.cells[index as usize]);
        }
        let far_cells = self.sparse.entry(object.base).or_default();
        if !far_cells.contains_key(&address) {
            reserve(&mut self.cells_in_use, CELLS_PER_SPARSE_ENTRY)?;
        }
        Ok(far_cells.entry(address).or_default())
    }

    /// The slot of the living object that `address` came from.
    fn live_slot(&self, address: i64) -> Result<usize, FaultKind> {
        let slot = slot_of(address);
        let object = self.objects.get(slot).filter(|_| slot > 0).ok_or(FaultKind::BadAddress(address))?;
        let age = ((object.base >> OFFSET_BITS) - (address >> OFFSET_BITS)) as u8;
        match age {
            0 if object.origin != Origin::Freed => Ok(slot),
            age if u16::from(age) < object.uses => Err(FaultKind::UseAfterFree),
            _ => Err(FaultKind::BadAddress(address)),
        }
    }

    /// The address of a new object of zeroed cells.
    pub(crate) fn allocate(&mut self, cells: i64, origin: Origin) -> Result<i64, Box<FaultKind>> {
        if cells < 0 {
            return Err(FaultKind::BadSize(cells).into());
        }
        if self.free_slots.is_empty() && self.objects.len() == MAX_OBJECTS {
            return Err(FaultKind::OutOfMemory.into());
        }
        reserve(&mut self.cells_in_use, cells as u64)?;
        let slot = self.free_slots.pop().map_or(self.objects.len(), |slot| slot as usize);
        if slot == self.objects.len() {
            self.objects.push(Object { base: 0, cells: Vec::new(), origin, uses: 0 });
        }
        let uses = self.objects[slot].uses + 1;
        // Neighbouring slots start at different generations, so a wild offset is unlikely to hit one.
        let generation = (slot as i64 * 167 + i64::from(uses)) % (1 << GENERATION_BITS);
        let base = (slot as i64) << SLOT_SHIFT | generation << OFFSET_BITS | FIRST_CELL;
        self.objects[slot] = Object { base, cells: vec![0; cells as usize], origin, uses };
        Ok(base)
    }

    /// What `free` does.
    pub(crate) fn free(&mut self, address: i64) -> Result<(), Box<FaultKind>> {
        let object = &self.objects[self.live_slot(address)?];
        if object.origin != Origin::Alloc || object.base != address {
            return Err(FaultKind::BadFree.into());
        }
        self.release(address);
        Ok(())
    }

    /// Ends the life of the object that starts at `base`.
    pub(crate) fn release(&mut self, base: i64) {
        let object = &mut self.objects[slot_of(base)];
        self.cells_in_use -= std::mem::take(&mut object.cells).len() as u64;
        if std::mem::replace(&mut object.origin, Origin::Freed) == Origin::Unbounded {
            self.cells_in_use -=
                self.sparse.remove(&base).map_or(0, |cells| cells.len() as u64 * CELLS_PER_SPARSE_ENTRY);
        }
        // A slot that has run out of generations is retired, so that no stale address comes back to life.
        if object.uses < 1 << GENERATION_BITS {
            self.free_slots.push(slot_of(base) as u32);
        }
    }
}

#[inline(always)]
fn slot_of(address: i64) -> usize {
    (address as u64 >> SLOT_SHIFT) as usize
}

fn reserve(in_use: &mut u64, cells: u64) -> Result<(), FaultKind> {
    *in_use =
        in_use.checked_add(cells).filter(|&total| total <= MAX_HEAP_CELLS).ok_or(FaultKind::OutOfMemory)?;
    Ok(())
}
