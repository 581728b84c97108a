//! Typed indices into the arenas, and side tables keyed by them.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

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
