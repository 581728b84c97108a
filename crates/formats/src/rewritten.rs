//! A text that was made from another line by line, so that one reader serves several notations.

use cfgopt_ir::{Module, Pos, Raw};

use crate::tac::loose;
use crate::{Diagnostics, ReadOptions, Span};

#[derive(Default)]
pub(crate) struct Rewritten {
    text: String,
    origins: Vec<Origin>,
}

/// Where a line came from.
#[derive(Clone, Copy)]
enum Origin {
    /// It is this line of the first text, so columns correspond too.
    Kept(u32),
    Made(Pos),
}

impl Rewritten {
    /// `line` must have no line end in it.
    pub(crate) fn push(&mut self, origin: Pos, line: impl AsRef<str>) {
        self.text.extend([line.as_ref(), "\n"]);
        self.origins.push(Origin::Made(origin));
    }

    /// Adds a whole line of the first text.
    pub(crate) fn keep(&mut self, origin: Pos, line: &str) {
        self.text.extend([line, "\n"]);
        self.origins.push(Origin::Kept(origin.line));
    }

    /// Reads it as infix TAC.
    pub(crate) fn read(&self, options: &ReadOptions) -> Result<Module, Diagnostics> {
        self.read_with(|text| loose::read(text, options))
    }

    /// The positions of code and of errors are those in the first text.
    pub(crate) fn read_with(
        &self,
        read: impl FnOnce(&str) -> Result<Module, Diagnostics>,
    ) -> Result<Module, Diagnostics> {
        let mut module = read(&self.text).map_err(|errors| errors.relocated(|span| self.origin(span)))?;
        let origin = |pos: Pos| self.origin(pos.into()).pos;
        for func in &mut module.functions {
            Raw(func).map_positions(origin);
        }
        for doubt in &mut module.symbols.doubts {
            doubt.pos = origin(doubt.pos);
        }
        Ok(module)
    }

    fn origin(&self, span: Span) -> Span {
        match span.pos.known_line().and_then(|line| self.origins.get(line as usize - 1)) {
            Some(&Origin::Kept(line)) => Span { pos: Pos { line, ..span.pos }, ..span },
            Some(&Origin::Made(pos)) => pos.into(),
            None => Pos::NONE.into(),
        }
    }
}

/// Each line with the position of its first character, and without the space around it.
pub(crate) fn trimmed_lines(text: &str) -> impl Iterator<Item = (Pos, &str)> {
    (1..).zip(text.lines()).map(|(line, whole)| {
        let rest = whole.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        (Pos { line, column: (whole.len() - rest.len()) as u32 + 1 }, rest.trim_end())
    })
}
