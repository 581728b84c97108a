//! Gives each line of each source file a line of the module's own, which is all that a position holds.

use rustc_hash::FxHashMap;

use crate::{Lines, Location, Sources};

#[derive(Default)]
pub(super) struct Places {
    file: Option<Box<str>>,
    /// The module's line for each line of the current file that has one.
    lines: FxHashMap<u32, u32>,
    last_line: u32,
}

impl Places {
    pub(super) fn enter(&mut self, file: &str) {
        if self.file.as_deref() != Some(file) {
            (self.file, self.lines) = (Some(file.into()), FxHashMap::default());
        }
    }

    /// Until a file is named, each line is its own.
    pub(super) fn line(&mut self, line: u32, sources: &mut Sources) -> u32 {
        if self.file.is_none() || line == 0 {
            self.last_line = self.last_line.max(line);
            return line;
        }
        *self.lines.entry(line).or_insert_with(|| {
            self.last_line = self.last_line.saturating_add(1);
            sources.add(self.last_line, Location { file: self.file.as_deref(), line }, Lines::Same);
            self.last_line
        })
    }
}
