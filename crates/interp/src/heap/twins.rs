//! Converts between the two kinds of address, and reaches an object through its twin.

use super::cells::DENSE_CELLS;
use super::{CELL_BYTES, Checked, Heap, Kind, Origin, reserve};
use crate::FaultKind;

impl Heap {
    /// What `bytes` gives. It has no effect and so never faults: a bad address gives another.
    pub(crate) fn byte_address(&mut self, address: i64) -> i64 {
        let Ok(slot) = self.live_slot(address) else {
            return if self.is_cell_address(address) { self.stale_bytes() } else { address.wrapping_shl(3) };
        };
        let object = &mut self.objects[slot];
        let (base, index) = (object.base, address - object.base);
        if !std::mem::replace(&mut object.has_twin, true) {
            let is_unbounded = object.origin == Origin::Unbounded;
            let cells = if is_unbounded { DENSE_CELLS as usize } else { object.cells.len() };
            let view = self.new_region(cells * CELL_BYTES, CELL_BYTES as u32, Kind::View);
            self.region_mut(view).has_twin = true;
            self.twins.extend([(base, view), (view, base)]);
        }
        self.twins[&base] + index * CELL_BYTES as i64
    }

    /// An address that C is given, of either kind, as a byte address.
    pub(crate) fn c_address(&mut self, address: i64) -> Checked<i64> {
        if !self.is_cell_address(address) {
            return Ok(address);
        }
        let converted = self.byte_address(address);
        // A string in an undeclared array ends at the first cell that was never written.
        if let Ok(slot) = self.live_slot(address)
            && let object = &self.objects[slot]
            && object.origin == Origin::Unbounded
        {
            let written =
                object.cells.iter().rposition(|cell| *cell != [0; CELL_BYTES]).map_or(0, |last| last + 1);
            let last = (address - object.base).max(written as i64).min(DENSE_CELLS - 1);
            self.viewed_cells_up_to(self.twins[&object.base], (last as usize + 1) * CELL_BYTES)?;
        }
        Ok(converted)
    }

    /// The address of the cell at a byte address that C gives.
    pub(crate) fn cell_address(&mut self, address: i64) -> Checked<i64> {
        if !self.is_byte_address(address) {
            return Ok(address >> 3);
        }
        let region = self.live_region(address)?;
        let (base, offset) = (region.base, address - region.base);
        if offset % CELL_BYTES as i64 != 0 {
            return Err(FaultKind::BetweenCells.into());
        }
        if !region.has_twin {
            let view = self.allocate(0, Origin::View)?;
            self.object_mut(view).has_twin = true;
            self.region_mut(base).has_twin = true;
            self.twins.extend([(base, view), (view, base)]);
        }
        Ok(self.twins[&base] + offset / CELL_BYTES as i64)
    }

    fn stale_bytes(&mut self) -> i64 {
        let base = self.new_region(0, CELL_BYTES as u32, Kind::Plain);
        self.release_bytes(base);
        base
    }

    /// The twin that `base` had until now.
    pub(super) fn part_twins(&mut self, base: i64) -> Option<i64> {
        let twin = self.twins.remove(&base)?;
        self.twins.remove(&twin);
        Some(twin)
    }

    /// The bytes behind the view that starts at `base`.
    pub(super) fn viewed_cells(&self, base: i64) -> &[u8] {
        self.object(self.twins[&base]).cells.as_flattened()
    }

    /// The same, once an undeclared array has grown to `end` bytes.
    pub(super) fn viewed_cells_up_to(&mut self, base: i64, end: usize) -> Checked<&mut [u8]> {
        let (owner, needed) = (self.twins[&base], end.div_ceil(CELL_BYTES));
        if let Some(more @ 1..) = needed.checked_sub(self.object(owner).cells.len()) {
            reserve(&mut self.cells_in_use, more as u64)?;
            self.object_mut(owner).cells.resize(needed, [0; CELL_BYTES]);
        }
        Ok(self.object_mut(owner).cells.as_flattened_mut())
    }
}
