//! Objects of cells.
//!
//! An address is an object's slot, the slot's generation and an offset, packed so that it can be
//! stored and offset like any integer. Subtracting the object's base and testing against its
//! length then catches a stale address and one out of bounds at once. What could still lead from
//! one object into another is the distance between them, so [`Heap::subtract`] never gives that.

use cfgopt_ir::Scalar;

use super::{CELL_BYTES, Checked, Heap, reserve, to_index};
use crate::fault::{FaultKind, MAX_OBJECTS};

const OFFSET_BITS: u32 = 30;
const GENERATION_BITS: u32 = 8;
const SLOT_SHIFT: u32 = OFFSET_BITS + GENERATION_BITS;

/// Addresses start above 10¹⁸ and at no round number, where a program's integers do not meet them.
const FIRST_SLOT: u64 = 0x3d_5a97;
/// Cell 0 is in the middle of the offsets, so that a small negative index stays with its object.
const FIRST_CELL: i64 = 1 << (OFFSET_BITS - 1);
/// An address this close to an object's cells is still recognised as that object's.
const MARGIN: i64 = 64;
/// How much too long the distance between two objects is made.
const DETOUR: i64 = 1 << 62;
/// An undeclared array keeps this many cells densely, and the rest in a map.
pub(super) const DENSE_CELLS: i64 = 1 << 20;
/// What an entry of that map counts for against the memory limit.
const CELLS_PER_SPARSE_ENTRY: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Alloc,
    /// A global, or a variable whose address is taken.
    Variable,
    /// An undeclared array, which has a cell at every index.
    Unbounded,
    /// The twin of an object of bytes.
    View,
    Freed,
}

/// Little-endian, as the object's twin shows it.
pub(super) type Cell = [u8; CELL_BYTES];

pub(super) struct Object {
    pub(super) base: i64,
    pub(super) cells: Vec<Cell>,
    pub(super) origin: Origin,
    pub(super) has_twin: bool,
    /// How many objects have had this slot.
    uses: u16,
}

impl Heap {
    /// A narrow value is in the low bytes of its cell.
    #[inline(always)]
    pub(crate) fn load(&mut self, address: i64, ty: Scalar) -> Checked<i64> {
        match self.usual_cell(address) {
            Some(cell) => Ok(ty.word_from(u64::from_le_bytes(*cell))),
            None => self.unusual_load(address, ty),
        }
    }

    #[inline(always)]
    pub(crate) fn store(&mut self, address: i64, ty: Scalar, value: i64) -> Checked<()> {
        match self.usual_cell(address) {
            Some(cell) => put(cell, ty, value),
            None => self.unusual_store(address, ty, value)?,
        }
        Ok(())
    }

    /// `a - b`, unless they are addresses in two objects. Then it has the right sign, but leads nowhere.
    #[inline(always)]
    pub(crate) fn subtract(&self, a: i64, b: i64) -> i64 {
        let distance = a.wrapping_sub(b);
        if slot_of(b) < self.objects.len() && self.are_apart(a, b) {
            return distance.wrapping_add(DETOUR * distance.signum());
        }
        distance
    }

    #[cold]
    fn are_apart(&self, a: i64, b: i64) -> bool {
        let is_address = |word: i64| {
            let index = word.rem_euclid(1 << OFFSET_BITS) - FIRST_CELL;
            let is_near = |object: &Object| (-MARGIN..object.cells.len() as i64 + MARGIN).contains(&index);
            self.object_of(word).is_some_and(is_near)
        };
        a >> OFFSET_BITS != b >> OFFSET_BITS && is_address(a) && is_address(b)
    }

    #[inline(always)]
    fn usual_cell(&mut self, address: i64) -> Option<&mut Cell> {
        let object = self.objects.get_mut(slot_of(address))?;
        object.cells.get_mut(to_index(address.wrapping_sub(object.base)))
    }

    #[cold]
    fn unusual_load(&mut self, address: i64, ty: Scalar) -> Checked<i64> {
        let slot = self.live_slot(address)?;
        if self.objects[slot].origin == Origin::View {
            let address = self.byte_address(address);
            return self.load_bytes(address, ty);
        }
        self.unusual_cell(slot, address).map(|cell| ty.word_from(u64::from_le_bytes(*cell)))
    }

    #[cold]
    fn unusual_store(&mut self, address: i64, ty: Scalar, value: i64) -> Checked<()> {
        let slot = self.live_slot(address)?;
        if self.objects[slot].origin == Origin::View {
            let address = self.byte_address(address);
            return self.store_bytes(address, ty, value);
        }
        self.unusual_cell(slot, address).map(|cell| put(cell, ty, value))
    }

    #[inline(always)]
    fn unusual_cell(&mut self, slot: usize, address: i64) -> Checked<&mut Cell> {
        let Object { base, origin, ref cells, .. } = self.objects[slot];
        let index = address - base;
        if origin != Origin::Unbounded {
            self.check_defined(base)?;
            return Err(FaultKind::OutOfBounds { index, cells: cells.len() }.into());
        }
        let object = &mut self.objects[slot];
        if (0..DENSE_CELLS).contains(&index) {
            reserve(&mut self.cells_in_use, index as u64 + 1 - object.cells.len() as u64)?;
            object.cells.resize(index as usize + 1, Cell::default());
            return Ok(&mut object.cells[index as usize]);
        }
        let far_cells = self.sparse.entry(object.base).or_default();
        if !far_cells.contains_key(&address) {
            reserve(&mut self.cells_in_use, CELLS_PER_SPARSE_ENTRY)?;
        }
        Ok(far_cells.entry(address).or_default())
    }

    /// What is now in the slot of `address`, if some object there has had such addresses.
    fn object_of(&self, address: i64) -> Option<&Object> {
        let object = self.objects.get(slot_of(address))?;
        let age = ((object.base >> OFFSET_BITS) - (address >> OFFSET_BITS)) as u8;
        (u16::from(age) < object.uses).then_some(object)
    }

    pub(super) fn is_cell_address(&self, address: i64) -> bool {
        self.object_of(address).is_some()
    }

    pub(super) fn object(&self, base: i64) -> &Object {
        &self.objects[slot_of(base)]
    }

    pub(super) fn object_mut(&mut self, base: i64) -> &mut Object {
        &mut self.objects[slot_of(base)]
    }

    /// The slot of the living object that `address` came from.
    #[inline]
    pub(super) fn live_slot(&self, address: i64) -> Result<usize, FaultKind> {
        let object = self.object_of(address).ok_or_else(|| {
            if self.is_byte_address(address) {
                FaultKind::ByteAddressAsCells
            } else {
                FaultKind::BadAddress(address)
            }
        })?;
        let is_live = object.origin != Origin::Freed && object.base >> OFFSET_BITS == address >> OFFSET_BITS;
        if is_live { Ok(slot_of(address)) } else { Err(FaultKind::UseAfterFree) }
    }

    /// The address of a new object of zeroed cells.
    pub(crate) fn allocate(&mut self, cells: i64, origin: Origin) -> Checked<i64> {
        if cells < 0 {
            return Err(FaultKind::BadSize(cells).into());
        }
        if self.free_slots.is_empty() && self.objects.len() == MAX_OBJECTS {
            return Err(FaultKind::OutOfMemory.into());
        }
        reserve(&mut self.cells_in_use, cells as u64)?;
        let slot = self.free_slots.pop().map_or(self.objects.len(), |slot| slot as usize);
        if slot == self.objects.len() {
            self.objects.push(Object { base: 0, cells: Vec::new(), origin, has_twin: false, uses: 0 });
        }
        let uses = self.objects[slot].uses + 1;
        // Neighbouring slots start at different generations, so a wild offset is unlikely to hit one.
        let generation = (slot as i64 * 167 + i64::from(uses)) % (1 << GENERATION_BITS);
        let base = ((FIRST_SLOT + slot as u64) << SLOT_SHIFT) as i64 | generation << OFFSET_BITS | FIRST_CELL;
        self.objects[slot] =
            Object { base, cells: vec![[0; CELL_BYTES]; cells as usize], origin, has_twin: false, uses };
        Ok(base)
    }

    /// What `free` does.
    pub(crate) fn free(&mut self, address: i64) -> Checked<()> {
        let slot = self.live_slot(address).map_err(|fault| match fault {
            FaultKind::ByteAddressAsCells => FaultKind::BadFree,
            other => other,
        })?;
        let object = &self.objects[slot];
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
        if object.has_twin
            && let Some(twin) = self.part_twins(base)
        {
            self.release_bytes(twin);
        }
    }
}

#[inline(always)]
fn slot_of(address: i64) -> usize {
    (address as u64 >> SLOT_SHIFT).wrapping_sub(FIRST_SLOT) as usize
}

#[inline(always)]
fn put(cell: &mut Cell, ty: Scalar, value: i64) {
    let kept = u64::from_le_bytes(*cell) & !ty.unsigned(-1);
    *cell = (kept | ty.bytes_of(value)).to_le_bytes();
}

#[cfg(test)]
#[test]
fn only_the_distance_between_two_objects_is_changed() {
    let mut heap = Heap::default();
    let [p, q] = [(); 2].map(|()| heap.allocate(4, Origin::Alloc).unwrap());
    for astray in [p + heap.subtract(q, p), p - heap.subtract(p, q)] {
        assert!(heap.load(astray, Scalar::Int).is_err());
    }
    assert!(heap.subtract(q, p) > 0 && heap.subtract(p, q) < 0);
    for (a, b) in [(p + 4, p), (p, 1 << 40), (i64::MIN, q), (q + 1000, p)] {
        assert_eq!(heap.subtract(a, b), a.wrapping_sub(b));
    }
}
