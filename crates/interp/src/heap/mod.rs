//! Checked memory.
//!
//! An object is made either of cells or of bytes, and has addresses of that kind. Converting such an
//! address gives the object a twin of the other kind: a view that holds nothing, and ends when it does.

mod bytes;
mod cells;
mod strings;
mod twins;

use rustc_hash::FxHashMap;

pub(crate) use self::bytes::Kind;
pub(crate) use self::cells::Origin;
use crate::fault::{FaultKind, MAX_HEAP_CELLS};

/// The box keeps the result of an access small.
pub(crate) type Checked<T> = Result<T, Box<FaultKind>>;

const CELL_BYTES: usize = 8;

/// A word as an offset or a length. One that is negative or too wide for a `usize` is past every end.
#[inline(always)]
pub(crate) fn to_index(word: i64) -> usize {
    usize::try_from(word as u64).unwrap_or(usize::MAX)
}

#[derive(Default)]
pub(crate) struct Heap {
    objects: Vec<cells::Object>,
    free_slots: Vec<u32>,
    /// The far cells of undeclared arrays, by the array's base and then the cell's address.
    sparse: FxHashMap<i64, FxHashMap<i64, cells::Cell>>,
    regions: Vec<bytes::Region>,
    spare_regions: bytes::Spare,
    /// From the base of each twin to that of the other.
    twins: FxHashMap<i64, i64>,
    /// The names of the imports that nothing provides, by their bases.
    missing: FxHashMap<i64, String>,
    strings: strings::Strings,
    cells_in_use: u64,
}

impl Heap {
    /// Says that the empty object at `base` stands for something that is defined elsewhere.
    pub(crate) fn mark_missing(&mut self, base: i64, name: &str) {
        self.missing.insert(base, name.to_owned());
    }

    fn check_defined(&self, base: i64) -> Checked<()> {
        self.missing.get(&base).map_or(Ok(()), |name| Err(FaultKind::ExternalData(name.clone()).into()))
    }
}

fn reserve(in_use: &mut u64, cells: u64) -> Result<(), FaultKind> {
    if cells > MAX_HEAP_CELLS - *in_use {
        return Err(FaultKind::OutOfMemory);
    }
    *in_use += cells;
    Ok(())
}
