//! Objects of bytes, which are called regions here.
//!
//! The high bits of an address choose a slot. The regions that have that slot in turn each take the next
//! stretch of its addresses, so one test of the offset catches both a stale address and one out of bounds.

use std::collections::VecDeque;

use cfgopt_ir::Scalar;

use super::{CELL_BYTES, Checked, Heap, reserve, to_index};
use crate::fault::{FaultKind, MAX_OBJECTS};

const SLOT_SHIFT: u32 = 34;
/// Byte addresses lie above those of functions and labels, and below those of cells.
const FIRST_SLOT: u64 = 0x5a9;
/// A region's stretch is a multiple of this, and leaves at least a quarter of it free on each side.
const STRETCH: i64 = 1 << 24;
/// The largest region still fits after this much of a slot is used.
const USABLE: i64 = 1 << (SLOT_SHIFT - 1);
/// A slot whose addresses are used up starts over once this many others are waiting too.
const QUARANTINE: usize = 1 << 16;
/// A slot keeps a buffer up to this size for its next region.
const KEPT_BYTES: usize = 256;
/// An address below this is taken for a field or an element of the null pointer.
const NEAR_NULL: i64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Data, or something in a frame.
    Plain,
    Const,
    Malloc,
    /// The arguments for a `...`.
    Arguments,
    /// The twin of an object of cells.
    View,
    Freed,
}

pub(super) struct Region {
    pub(super) base: i64,
    /// Empty in a view, and once it is freed.
    bytes: Vec<u8>,
    size: usize,
    pub(super) kind: Kind,
    pub(super) has_twin: bool,
}

#[derive(Default)]
pub(super) struct Spare {
    ready: Vec<u32>,
    used_up: VecDeque<u32>,
}

impl Region {
    fn start(&self) -> i64 {
        self.base & -STRETCH
    }

    fn end(&self) -> i64 {
        ((self.base + STRETCH / 4) as u64 + self.size as u64).next_multiple_of(STRETCH as u64) as i64
    }

    fn overrun(&self, offset: i64, len: usize) -> Box<FaultKind> {
        Box::new(match self.kind {
            Kind::Arguments => FaultKind::NoMoreArguments,
            _ => FaultKind::BytesOutOfBounds { offset, len, size: self.size },
        })
    }
}

impl Heap {
    #[inline(always)]
    pub(crate) fn load_bytes(&mut self, address: i64, ty: Scalar) -> Checked<i64> {
        let (mut image, len) = ([0; CELL_BYTES], ty.size() as usize);
        image[..len].copy_from_slice(self.read(address, len)?);
        Ok(ty.word_from(u64::from_le_bytes(image)))
    }

    #[inline(always)]
    pub(crate) fn store_bytes(&mut self, address: i64, ty: Scalar, value: i64) -> Checked<()> {
        let len = ty.size() as usize;
        self.writable(address, len)?.copy_from_slice(&ty.bytes_of(value).to_le_bytes()[..len]);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn read(&mut self, address: i64, len: usize) -> Checked<&[u8]> {
        match self.usual_place(address, len) {
            Some((slot, offset)) => Ok(&self.regions[slot].bytes[offset..][..len]),
            None => Ok(&self.unusual_bytes(address, len, Access::Read)?[..len]),
        }
    }

    #[inline(always)]
    pub(crate) fn writable(&mut self, address: i64, len: usize) -> Checked<&mut [u8]> {
        match self.usual_place(address, len).filter(|&(slot, _)| self.regions[slot].kind != Kind::Const) {
            Some((slot, offset)) => Ok(&mut self.regions[slot].bytes[offset..][..len]),
            None => Ok(&mut self.unusual_bytes(address, len, Access::Write)?[..len]),
        }
    }

    pub(crate) fn write(&mut self, address: i64, bytes: &[u8]) -> Checked<()> {
        self.writable(address, bytes.len()).map(|place| place.copy_from_slice(bytes))
    }

    /// The two ranges may overlap.
    pub(crate) fn copy(&mut self, to: i64, from: i64, len: usize) -> Checked<()> {
        match (self.usual_place(to, len), self.usual_place(from, len)) {
            (Some((target, to)), Some((source, from))) if self.regions[target].kind != Kind::Const => {
                match self.regions.get_disjoint_mut([target, source]) {
                    Ok([target, source]) => {
                        target.bytes[to..][..len].copy_from_slice(&source.bytes[from..][..len]);
                    }
                    Err(_) => self.regions[target].bytes.copy_within(from..from + len, to),
                }
                Ok(())
            }
            _ => self.read(from, len).map(<[u8]>::to_vec).and_then(|bytes| self.write(to, &bytes)),
        }
    }

    /// The bytes from `address` to the end of its object, of which there is at least one.
    pub(crate) fn rest(&self, address: i64) -> Checked<&[u8]> {
        let region = self.live_region(address)?;
        let bytes = if region.kind == Kind::View { self.viewed_cells(region.base) } else { &region.bytes };
        let offset = address - region.base;
        bytes.get(to_index(offset)..).filter(|rest| !rest.is_empty()).ok_or_else(|| region.overrun(offset, 1))
    }

    #[inline(always)]
    fn usual_place(&self, address: i64, len: usize) -> Option<(usize, usize)> {
        let slot = slot_of(address);
        let region = self.regions.get(slot)?;
        let offset = to_index(address.wrapping_sub(region.base));
        (len <= region.bytes.len().checked_sub(offset)?).then_some((slot, offset))
    }

    #[cold]
    fn unusual_bytes(&mut self, address: i64, len: usize, access: Access) -> Checked<&mut [u8]> {
        if len == 0 {
            return Ok(&mut []);
        }
        let region = self.live_region(address)?;
        if region.kind == Kind::Const && access == Access::Write {
            return Err(FaultKind::WriteToConst.into());
        }
        let (base, offset) = (region.base, address - region.base);
        match to_index(offset).checked_add(len) {
            Some(end) if region.kind == Kind::View && end <= region.size => {
                Ok(&mut self.viewed_cells_up_to(base, end)?[offset as usize..])
            }
            _ => Err(region.overrun(offset, len)),
        }
    }

    /// The living region that `address` came from.
    pub(super) fn live_region(&self, address: i64) -> Checked<&Region> {
        let Some(region) = self.regions.get(slot_of(address)) else {
            return Err(Box::new(match address {
                0..NEAR_NULL => FaultKind::NullAddress(address),
                _ if self.is_cell_address(address) => FaultKind::CellAddressAsBytes,
                _ => FaultKind::BadAddress(address),
            }));
        };
        if !self.missing.is_empty() && region.size == 0 {
            self.check_defined(if region.has_twin { self.twins[&region.base] } else { region.base })?;
        }
        match region.kind {
            _ if address < region.start() => Err(FaultKind::UseAfterFree.into()),
            _ if address - region.end() > USABLE / 2 => Err(FaultKind::BadAddress(address).into()),
            Kind::Freed => Err(FaultKind::UseAfterFree.into()),
            _ => Ok(region),
        }
    }

    pub(super) fn is_byte_address(&self, address: i64) -> bool {
        slot_of(address) < self.regions.len()
    }

    pub(super) fn region_mut(&mut self, base: i64) -> &mut Region {
        &mut self.regions[slot_of(base)]
    }

    /// The address of a new region of zeros. `align` is a power of two, up to [`MAX_ALIGN`](Self::MAX_ALIGN).
    pub(crate) fn allocate_bytes(&mut self, size: u64, align: u32, kind: Kind) -> Checked<i64> {
        self.check_region_count()?;
        reserve(&mut self.cells_in_use, size.div_ceil(CELL_BYTES as u64))?;
        let base = self.new_region(size as usize, align, kind);
        let bytes = &mut self.region_mut(base).bytes;
        if size as usize <= bytes.capacity() {
            bytes.resize(size as usize, 0);
        } else {
            *bytes = vec![0; size as usize];
        }
        Ok(base)
    }

    pub(crate) const MAX_ALIGN: u32 = STRETCH as u32 / 4;

    /// A region that the run itself needs. It is never released, and does not count against the limits.
    pub(crate) fn provide(&mut self, bytes: Vec<u8>, kind: Kind) -> i64 {
        let base = self.new_region(bytes.len(), CELL_BYTES as u32, kind);
        self.region_mut(base).bytes = bytes;
        base
    }

    /// Makes a region that has been filled in a constant.
    pub(crate) fn seal(&mut self, base: i64) {
        self.region_mut(base).kind = Kind::Const;
    }

    pub(super) fn check_region_count(&self) -> Checked<()> {
        let Spare { ready, used_up } = &self.spare_regions;
        let is_full = self.regions.len() - ready.len() - used_up.len() >= MAX_OBJECTS;
        if is_full { Err(FaultKind::OutOfMemory.into()) } else { Ok(()) }
    }

    /// Gives out the addresses for a region, but no bytes.
    pub(super) fn new_region(&mut self, size: usize, align: u32, kind: Kind) -> i64 {
        let Spare { ready, used_up } = &mut self.spare_regions;
        let (slot, start) = if let Some(slot) = ready.pop() {
            (slot as usize, self.regions[slot as usize].end())
        } else if used_up.len() > QUARANTINE
            && let Some(slot) = used_up.pop_front()
        {
            (slot as usize, first_address(slot as usize))
        } else {
            self.regions.push(Region { base: 0, bytes: Vec::new(), size, kind, has_twin: false });
            (self.regions.len() - 1, first_address(self.regions.len() - 1))
        };
        // Programs hash the low bits of addresses, so those differ as far as the alignment allows.
        let scatter = ((start as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 42) as i64 & -i64::from(align);
        let region = &mut self.regions[slot];
        (region.base, region.size, region.kind) = (start + STRETCH / 4 + scatter, size, kind);
        region.base
    }

    /// The size of what C's `malloc` returned as `address`.
    pub(crate) fn malloc_size(&self, address: i64) -> Checked<usize> {
        let region = self.live_region(address)?;
        let is_own = region.kind == Kind::Malloc && region.base == address;
        if is_own { Ok(region.size) } else { Err(FaultKind::NotFromMalloc.into()) }
    }

    /// Moves what `malloc` gave to a new address. It keeps its buffer, so growing by steps takes linear time.
    pub(crate) fn reallocate(&mut self, old: i64, size: u64, align: u32) -> Checked<i64> {
        let [had, needs] =
            [self.region_mut(old).size as u64, size].map(|size| size.div_ceil(CELL_BYTES as u64));
        reserve(&mut self.cells_in_use, needs.saturating_sub(had))?;
        self.cells_in_use -= had.saturating_sub(needs);
        let mut bytes = std::mem::take(&mut self.region_mut(old).bytes);
        self.release_bytes(old);
        bytes.resize(size as usize, 0);
        bytes.shrink_to(2 * bytes.len());
        let base = self.new_region(bytes.len(), align, Kind::Malloc);
        self.region_mut(base).bytes = bytes;
        Ok(base)
    }

    /// Ends the life of the region that starts at `base`.
    pub(crate) fn release_bytes(&mut self, base: i64) {
        let slot = slot_of(base);
        let region = &mut self.regions[slot];
        self.cells_in_use -= region.bytes.len().div_ceil(CELL_BYTES) as u64;
        region.kind = Kind::Freed;
        region.bytes.clear();
        if region.bytes.capacity() > KEPT_BYTES {
            region.bytes = Vec::new();
        }
        if region.end() - first_address(slot) < USABLE {
            self.spare_regions.ready.push(slot as u32);
        } else {
            region.bytes = Vec::new();
            self.spare_regions.used_up.push_back(slot as u32);
        }
        if std::mem::take(&mut region.has_twin)
            && let Some(twin) = self.part_twins(base)
        {
            self.release(twin);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
}

#[inline(always)]
fn slot_of(address: i64) -> usize {
    (address as u64 >> SLOT_SHIFT).wrapping_sub(FIRST_SLOT) as usize
}

fn first_address(slot: usize) -> i64 {
    ((FIRST_SLOT + slot as u64) << SLOT_SHIFT) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stale_address_stays_stale_while_its_slot_is_used_up() {
        let mut heap = Heap::default();
        let mut stale = Vec::new();
        for round in 0..2000 {
            let (size, align) = ([8, 40, 3 << 22][round % 7 % 3], 1 << (round % 13));
            let base = heap.allocate_bytes(size, align, Kind::Plain).unwrap();
            assert_eq!(base % i64::from(align), 0);
            assert_eq!(heap.load_bytes(base, Scalar::Int), Ok(0));
            heap.store_bytes(base, Scalar::Int, -1).unwrap();
            for &old in stale.iter().rev().take(8).chain(stale.first()) {
                assert_eq!(heap.read(old, 1), Err(FaultKind::UseAfterFree.into()));
            }
            heap.release_bytes(base);
            stale.extend([base, base + size as i64 - 1]);
        }
        assert!(heap.regions.len() < 10 && heap.cells_in_use == 0);
    }
}
