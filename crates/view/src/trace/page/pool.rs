//! Keeps each of many equal records once.

use std::hash::Hash;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Serialize, Serializer};

pub(super) struct Pool<T>(IndexSet<T, FxBuildHasher>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(IndexSet::default())
    }
}

impl<T: Hash + Eq> Pool<T> {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// How far each record's index is from that of the one before. That is mostly 1, which packs well.
    pub(super) fn add(&mut self, records: Vec<T>) -> Vec<isize> {
        let mut previous = 0;
        let stride = |record| {
            let index = self.0.insert_full(record).0 as isize;
            index - std::mem::replace(&mut previous, index)
        };
        records.into_iter().map(stride).collect()
    }
}

impl<T: Serialize> Serialize for Pool<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&self.0)
    }
}
