//! Objects. An address names its object, so no offset can lead to another.

use std::collections::BTreeMap;

use super::value::Value;
use crate::outcome::{End, Fault};

/// No machine has this many cells, while the limits below it differ.
const IMPOSSIBLE_CELLS: i64 = 1 << 56;
/// Every machine has this many, in an object or to each side of an undeclared array's cell 0.
const CERTAIN_CELLS: i64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Allocated(i64),
    /// A variable or a global array.
    Declared(i64),
    Undeclared,
    Dead,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Memory {
    objects: Vec<Kind>,
    /// The cells that have been written, by object and offset.
    cells: BTreeMap<(usize, i64), Value>,
}

impl Memory {
    pub(super) fn create(&mut self, kind: Kind) -> Value {
        self.objects.push(kind);
        Value::Address { object: self.objects.len() - 1, offset: 0 }
    }

    pub(super) fn destroy(&mut self, address: Value) {
        if let Value::Address { object, .. } = address {
            self.objects[object] = Kind::Dead;
        }
    }

    pub(super) fn alloc(&mut self, cells: i64) -> Result<Value, End> {
        match cells {
            0..CERTAIN_CELLS => Ok(self.create(Kind::Allocated(cells))),
            CERTAIN_CELLS..IMPOSSIBLE_CELLS => Err(End::Unspecified),
            _ => Err(End::Faulted(Fault::FailedAlloc)),
        }
    }

    pub(super) fn free(&mut self, address: Value) -> Result<(), End> {
        match address {
            Value::Address { object, offset: 0 } if matches!(self.objects[object], Kind::Allocated(_)) => {
                self.destroy(address);
                Ok(())
            }
            _ => Err(End::Faulted(Fault::BadAddress)),
        }
    }

    pub(super) fn load(&self, address: Value) -> Result<Value, End> {
        Ok(self.cells.get(&self.cell(address)?).copied().unwrap_or(Value::Word(0)))
    }

    pub(super) fn store(&mut self, address: Value, value: Value) -> Result<(), End> {
        self.cells.insert(self.cell(address)?, value);
        Ok(())
    }

    fn cell(&self, address: Value) -> Result<(usize, i64), End> {
        let Value::Address { object, offset } = address else { return Err(End::Faulted(Fault::BadAddress)) };
        match self.objects[object] {
            Kind::Allocated(cells) | Kind::Declared(cells) if (0..cells).contains(&offset) => {}
            Kind::Undeclared if (-CERTAIN_CELLS..CERTAIN_CELLS).contains(&offset) => {}
            Kind::Undeclared => return Err(End::Unspecified),
            _ => return Err(End::Faulted(Fault::BadAddress)),
        }
        Ok((object, offset))
    }
}
