//! The little that is taken from metadata: source lines, and which way a branch rarely goes.

use cfgopt_ir::{Lines, Location, Sources};
use rustc_hash::FxHashMap;

use crate::cursor::{Cursor, decoded};

/// A direction is rare if the other is taken this many times as often. `__builtin_expect` gives 2,000.
const RARITY: u64 = 1000;

/// Nodes are read only when asked for, and one that is malformed says nothing.
#[derive(Clone, Copy)]
pub(crate) struct Metadata<'a> {
    pub(crate) text: &'a str,
    pub(crate) offsets: &'a FxHashMap<u64, usize>,
}

/// From line `start` of the IR on, the code was written at this place.
pub(crate) struct Origin<'a> {
    start: u32,
    /// With its escapes.
    file: &'a str,
    line: u32,
}

impl<'a> Metadata<'a> {
    /// After the bracket that opens the node.
    fn open(self, node: u64) -> Option<Cursor<'a>> {
        let mut cursor = Cursor::at(self.text, *self.offsets.get(&node)?);
        cursor.eat_word("distinct");
        cursor.skip().ok()?;
        (cursor.eat(b'(') || cursor.eat(b'{')).then_some(cursor)
    }

    /// At the value of `name: value`.
    fn field(mut cursor: Cursor<'a>, name: &str) -> Option<Cursor<'a>> {
        while !(cursor.eat_word(name) && cursor.eat(b':')) {
            cursor.skip().ok()?;
        }
        Some(cursor)
    }

    fn reference(node: Cursor<'a>, name: &str) -> Option<u64> {
        let mut value = Self::field(node, name)?;
        value.eat(b'!').then(|| value.number().ok())?
    }

    fn file_of(self, scope: u64) -> Option<&'a str> {
        let file = Self::reference(self.open(scope)?, "file")?;
        Self::field(self.open(file)?, "filename")?.string().ok()
    }

    /// `marks` has lines of one function, each with its `!dbg` node. The first may be the function's own.
    pub(crate) fn origins(self, marks: &[(u32, u64)]) -> Vec<Origin<'a>> {
        let mut files = FxHashMap::default();
        let origin = |&(start, node): &(u32, u64)| {
            let fields = self.open(node)?;
            let line =
                u32::try_from(Self::field(fields, "line")?.number().ok()?).ok().filter(|&line| line != 0)?;
            let is_location = Self::field(fields, "file").is_none();
            let scope = if is_location { Self::reference(fields, "scope")? } else { node };
            let file = (*files.entry(scope).or_insert_with(|| self.file_of(scope)))?;
            Some(Origin { start, file, line })
        };
        let mut origins: Vec<Origin<'a>> = marks.iter().filter_map(origin).collect();
        origins.dedup_by_key(|origin| (origin.line, origin.file));
        origins
    }

    /// The index of the rare one of two successors, from the `!prof` node of their branch.
    pub(crate) fn rare_direction(self, node: u64) -> Option<usize> {
        let mut cursor = self.open(node)?;
        (cursor.eat(b'!') && cursor.string().ok()? == "branch_weights").then_some(())?;
        let mut weight = || {
            while !cursor.eat_word("i32") {
                cursor.skip().ok()?;
            }
            cursor.word().parse::<i64>().ok().map(|weight| u64::from(weight as u32))
        };
        let weights = [weight()?, weight()?];
        (0..2).find(|&index| weights[1 - index] >= RARITY * weights[index].max(1))
    }
}

/// Adds the origins of a function, after which lines are the IR's own again from line `end` on.
pub(crate) fn add_origins(sources: &mut Sources, origins: &[Origin<'_>], end: u32) {
    for &Origin { start, file, line } in origins {
        sources.add(start, Location { file: Some(&decoded(file)), line }, Lines::Same);
    }
    if !origins.is_empty() {
        sources.add(end, Location { file: None, line: end }, Lines::Counting);
    }
}
