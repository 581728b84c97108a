//! Where the author of a program wrote each of its lines, if not in the text that was read.

use std::fmt;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::Pos;

/// Maps the line of a [`Pos`] to a file and a line in it. The default leaves every line as it is.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: IndexSet<Box<str>, FxBuildHasher>,
    /// In the order of their starts. Each lasts until the next.
    stretches: Vec<Stretch>,
}

#[derive(Clone, Copy, Debug)]
struct Stretch {
    start: u32,
    file: Option<u32>,
    line: u32,
    lines: Lines,
}

/// How the lines of a stretch map to those of its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lines {
    /// All to the same one.
    Same,
    /// One after another.
    Counting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location<'a> {
    /// `None` for the text that was read.
    pub file: Option<&'a str>,
    pub line: u32,
}

/// `prog.c:40`, or else `line 40`.
impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.file {
            Some(file) => write!(f, "{file}:{}", self.line),
            None => write!(f, "line {}", self.line),
        }
    }
}

impl Sources {
    /// Whether every line is its own.
    pub fn is_empty(&self) -> bool {
        self.stretches.is_empty()
    }

    /// Says where the lines from `start` on were written. No earlier call may have had a greater start.
    pub fn add(&mut self, start: u32, origin: Location<'_>, lines: Lines) {
        self.stretches.pop_if(|last| last.start == start);
        debug_assert!(self.stretches.last().is_none_or(|last| last.start < start));
        let mut intern =
            |name| self.files.get_index_of(name).unwrap_or_else(|| self.files.insert_full(Box::from(name)).0);
        let file = origin.file.map(|name: &str| intern(name) as u32);
        self.stretches.push(Stretch { start, file, line: origin.line, lines });
    }

    /// `None` for code that has no source.
    pub fn locate(&self, pos: Pos) -> Option<Location<'_>> {
        let own = pos.known_line()?;
        let before = self.stretches.partition_point(|stretch| stretch.start <= own);
        let Some(stretch) = self.stretches[..before].last() else {
            return Some(Location { file: None, line: own });
        };
        let passed = if stretch.lines == Lines::Counting { own - stretch.start } else { 0 };
        Some(self.location(stretch, passed)).filter(|location| location.line != 0)
    }

    /// Adds the map of another text, named `name`, whose lines now follow line `offset`.
    pub fn append(&mut self, other: &Self, name: &str, offset: u32) {
        self.add(offset + 1, Location { file: Some(name), line: 1 }, Lines::Counting);
        for stretch in &other.stretches {
            let origin = other.location(stretch, 0);
            let origin = Location { file: origin.file.or(Some(name)), ..origin };
            self.add(offset + stretch.start.max(1), origin, stretch.lines);
        }
    }

    /// The line at which the last stretch starts, or 0.
    pub fn last_start(&self) -> u32 {
        self.stretches.last().map_or(0, |last| last.start)
    }

    fn location(&self, stretch: &Stretch, passed: u32) -> Location<'_> {
        let file = stretch.file.map(|index| &*self.files[index as usize]);
        Location { file, line: stretch.line.saturating_add(passed) }
    }
}
