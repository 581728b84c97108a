//! Typed indices into the arenas, and side tables keyed by them.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use bitvec::boxed::BitBox;
use cranelift_entity::{EntityRef, entity_impl};

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    };
}

handle!(
    /// A basic block of one function.
    Block, "block"
);
handle!(
    /// A control-flow edge. It keeps its identity when it is redirected or its source is merged,
    /// and two edges may join the same blocks.
    Edge, "edge"
);
handle!(
    /// A variable of one function.
    Var, "var"
);
handle!(
    /// The place of a statement, valid until its block gains or loses a statement.
    InstId, "inst"
);
handle!(
    /// A function or global of the module.
    Symbol, "symbol"
);
handle!(
    /// A string interned in one function.
    Text, "text"
);

impl Block {
    /// The empty block where every function starts.
    pub const ENTRY: Self = Self(0);
    /// The empty block where every function ends.
    pub const EXIT: Self = Self(1);

    /// Whether this is a block of the program: neither `ENTRY` nor `EXIT`.
    #[inline]
    pub fn is_real(self) -> bool {
        self.0 > 1
    }
}

/// A dense side table with one value per handle.
#[derive(Clone, Debug)]
pub struct Table<K, V> {
    values: Vec<V>,
    key: PhantomData<K>,
}

impl<K: EntityRef, V: Clone> Table<K, V> {
    pub fn new(len: usize, value: V) -> Self {
        Self { values: vec![value; len], key: PhantomData }
    }

    /// The value for `key`, or `None` if the handle is newer than the table.
    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.values.get(key.index())
    }

    /// Makes room for handles created since the table was.
    #[inline]
    pub fn grow(&mut self, len: usize, value: V) {
        if len > self.values.len() {
            self.values.resize(len, value);
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> {
        self.values.iter().enumerate().map(|(index, value)| (K::new(index), value))
    }
}

/// A dense set of handles. One that is newer than the set is not in it, and cannot be added.
#[derive(Clone, Debug)]
pub struct Set<K> {
    bits: BitBox,
    key: PhantomData<K>,
}

const WORD: usize = usize::BITS as usize;

// These go through whole words, since a reference to one bit takes twice as long.
impl<K: EntityRef> Set<K> {
    /// An empty set with room for `len` handles.
    pub fn new(len: usize) -> Self {
        Self { bits: BitBox::from_boxed_slice(vec![0; len.div_ceil(WORD)].into()), key: PhantomData }
    }

    #[inline]
    pub fn contains(&self, key: K) -> bool {
        self.bits
            .as_raw_slice()
            .get(key.index() / WORD)
            .is_some_and(|word| word >> (key.index() % WORD) & 1 == 1)
    }

    /// Returns whether the handle is new to the set.
    #[inline]
    pub fn insert(&mut self, key: K) -> bool {
        let (word, bit) = (&mut self.bits.as_raw_mut_slice()[key.index() / WORD], 1 << (key.index() % WORD));
        let is_new = *word & bit == 0;
        *word |= bit;
        is_new
    }

    #[inline]
    pub fn remove(&mut self, key: K) {
        self.bits.as_raw_mut_slice()[key.index() / WORD] &= !(1 << (key.index() % WORD));
    }

    pub fn iter(&self) -> impl Iterator<Item = K> {
        self.bits.iter_ones().map(K::new)
    }
}

impl<K: EntityRef> Extend<K> for Set<K> {
    #[inline]
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        for key in keys {
            self.insert(key);
        }
    }
}

impl<K, V> FromIterator<V> for Table<K, V> {
    /// Takes a value for each handle, in order.
    #[inline]
    fn from_iter<I: IntoIterator<Item = V>>(values: I) -> Self {
        Self { values: values.into_iter().collect(), key: PhantomData }
    }
}

impl<K: EntityRef, V> Index<K> for Table<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.values[key.index()]
    }
}

impl<K: EntityRef, V> IndexMut<K> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.values[key.index()]
    }
}
