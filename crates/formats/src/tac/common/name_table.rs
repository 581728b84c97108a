//! A map from the names in one body to their operands. Every name in a file is looked up here, so
//! short ones are hashed and compared as one word, straight from the source text.

use std::hash::BuildHasher;
use std::ops::Range;

use cfgopt_ir::{Const, Function, Operand, Symbols};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Key {
    /// The bytes of a short name, or the hash of a long one.
    digest: u64,
    len: u32,
}

const SHORT: usize = size_of::<u64>();

impl Key {
    #[inline(always)]
    fn new(source: &str, name: Range<usize>) -> Self {
        let len = name.end - name.start;
        let digest = match source.as_bytes().get(name.start..name.start + SHORT).and_then(<[u8]>::first_chunk)
        {
            Some(&window) if (1..=SHORT).contains(&len) => u64::from_le_bytes(window) << (8 * (SHORT - len)),
            _ if len > SHORT => FxBuildHasher.hash_one(&source.as_bytes()[name]),
            _ => source.as_bytes()[name].iter().fold(0, |digest, &byte| digest >> 8 | u64::from(byte) << 56),
        };
        Self { digest, len: len as u32 }
    }

    #[inline(always)]
    fn hash(self) -> u64 {
        let product = u128::from(self.digest) * 0x9e37_79b9_7f4a_7c15;
        (product >> 64) as u64 ^ product as u64
    }
}

struct Entry {
    digest: u64,
    len: u32,
    operand: Operand,
}

impl Entry {
    #[inline(always)]
    fn key(&self) -> Key {
        Key { digest: self.digest, len: self.len }
    }

    /// A long name is not stored here, so it is compared with that of the variable or symbol.
    #[inline(never)]
    fn is_named(&self, func: &Function, symbols: &Symbols, name: &str) -> bool {
        match (self.operand.var(), func.const_of(self.operand)) {
            (Some(var), _) => func.var_name(var) == name,
            (_, Some(Const::Array(text))) => func.text(text) == name,
            _ => func.symbol_of(self.operand).is_some_and(|symbol| symbols.name(symbol) == name),
        }
    }
}

pub(crate) struct NameTable(HashTable<Entry>);

impl NameTable {
    pub(crate) fn with_capacity(names: usize) -> Self {
        Self(HashTable::with_capacity(names))
    }

    /// The operand, or else the key to insert the name by.
    #[inline(always)]
    pub(crate) fn get(
        &self,
        func: &Function,
        symbols: &Symbols,
        source: &str,
        name: Range<usize>,
    ) -> Result<Operand, Key> {
        let key = Key::new(source, name.clone());
        let is_match = |entry: &Entry| {
            entry.key() == key
                && (key.len as usize <= SHORT || entry.is_named(func, symbols, &source[name.clone()]))
        };
        self.0.find(key.hash(), is_match).map(|entry| entry.operand).ok_or(key)
    }

    /// Adds a name that is not in the table.
    #[inline(always)]
    pub(crate) fn insert(&mut self, key: Key, operand: Operand) {
        self.0.insert_unique(key.hash(), Entry { digest: key.digest, len: key.len, operand }, |entry| {
            entry.key().hash()
        });
    }

    /// Gives a name that is in the table a new meaning.
    pub(crate) fn replace(&mut self, func: &Function, symbols: &Symbols, name: &str, operand: Operand) {
        let key = Key::new(name, 0..name.len());
        let entry = self.0.find_mut(key.hash(), |entry| entry.is_named(func, symbols, name));
        entry.expect("the name is in the table").operand = operand;
    }
}
