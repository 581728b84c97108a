//! Infix TAC that was made from a text in another notation, so that one reader serves all.

use cfgopt_ir::{Module, Pos, Raw};

use crate::tac::loose;
use crate::{Diagnostics, ReadOptions};

#[derive(Default)]
pub(crate) struct Rewritten {
    text: String,
    /// Where each line came from.
    origins: Vec<Pos>,
}

impl Rewritten {
    /// `line` must have no line end in it.
    pub(crate) fn push(&mut self, origin: Pos, line: impl AsRef<str>) {
        self.text.push_str(line.as_ref());
        self.text.push('\n');
        self.origins.push(origin);
    }

    /// The positions of code and of errors are those in the first text.
    pub(crate) fn read(&self, options: &ReadOptions) -> Result<Module, Diagnostics> {
        let origin = |pos: Pos| {
            pos.known_line()
                .and_then(|line| self.origins.get(line as usize - 1))
                .copied()
                .unwrap_or(Pos::NONE)
        };
        let mut module = loose::read(&self.text, options).map_err(|errors| errors.relocated(origin))?;
        for func in &mut module.functions {
            Raw(func).map_positions(origin);
        }
        Ok(module)
    }
}

/// Each line with the position of its first character, and without the space around it.
pub(crate) fn trimmed_lines(text: &str) -> impl Iterator<Item = (Pos, &str)> {
    (1..).zip(text.lines()).map(|(line, whole)| {
        let rest = whole.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        (Pos { line, column: (whole.len() - rest.len()) as u32 + 1 }, rest.trim_end())
    })
}
