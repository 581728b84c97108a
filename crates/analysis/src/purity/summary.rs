//! What a call may do, in a few words of memory.

use std::ops::{BitOr, BitOrAssign};

use cfgopt_ir::{EntityRef, Symbol};

/// The most that a call may do besides computing its result, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effects {
    /// Nothing, and it always returns unless it faults.
    Pure,
    /// It also reads memory.
    Reads,
    /// It may also print, read input, throw, halt or run for ever, but writes no memory.
    Observable,
    Any,
}

/// Places in a list of arguments. All the late ones count as one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ParamSet(pub(super) u32);

impl ParamSet {
    pub(super) const ALL: Self = Self(u32::MAX);

    pub(super) fn insert(&mut self, index: usize) {
        self.0 |= 1 << index.min(31);
    }

    #[inline]
    pub(crate) fn contains(self, index: usize) -> bool {
        self.0 >> index.min(31) & 1 == 1
    }
}

/// A set that may seem to hold more globals than were put in, since they share 64 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct GlobalSet(u64);

impl GlobalSet {
    pub(super) const ALL: Self = Self(u64::MAX);

    pub(crate) fn insert(&mut self, global: Symbol) {
        self.0 |= 1 << (global.index() % 64);
    }

    #[inline]
    pub(crate) fn may_contain(self, global: Symbol) -> bool {
        self.0 >> (global.index() % 64) & 1 == 1
    }

    pub(crate) fn may_meet(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for GlobalSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Some of the memory that exists before a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Reach {
    /// The objects that these arguments point into.
    pub(crate) params: ParamSet,
    pub(crate) globals: GlobalSet,
    /// Whatever an unknown pointer can lead to.
    pub(crate) shared: bool,
}

impl Reach {
    pub(super) const ALL: Self = Self { params: ParamSet::ALL, globals: GlobalSet::ALL, shared: true };

    pub(crate) fn is_empty(self) -> bool {
        self == Self::default()
    }
}

impl BitOrAssign for Reach {
    fn bitor_assign(&mut self, other: Self) {
        self.params.0 |= other.params.0;
        self.globals.0 |= other.globals.0;
        self.shared |= other.shared;
    }
}

/// The memory that a call may read and write. One that may not come back counts as reading all of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    pub(crate) reads: Reach,
    pub(crate) writes: Reach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Summary {
    pub(crate) effects: Effects,
    pub(crate) footprint: Footprint,
    /// The arguments whose objects it may reach beyond its footprint, or let others reach.
    pub(crate) captures: ParamSet,
    pub(crate) gives_new_object: bool,
}

impl Summary {
    pub(super) const UNKNOWN: Self = Self {
        effects: Effects::Any,
        footprint: Footprint { reads: Reach::ALL, writes: Reach::ALL },
        captures: ParamSet::ALL,
        gives_new_object: false,
    };

    pub(super) fn pure() -> Self {
        let (footprint, captures) = Default::default();
        Self { effects: Effects::Pure, footprint, captures, gives_new_object: false }
    }

    #[inline]
    pub(crate) fn is_unknown(&self) -> bool {
        *self == Self::UNKNOWN
    }

    /// Raises the effects to those that the footprint implies.
    pub(super) fn settle(&mut self) {
        if !self.footprint.writes.is_empty() {
            self.effects = Effects::Any;
        } else if !self.footprint.reads.is_empty() {
            self.effects = self.effects.max(Effects::Reads);
        }
    }
}
