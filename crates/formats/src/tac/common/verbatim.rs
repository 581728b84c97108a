//! The lines of a function that are spelt just as the writer would spell them. While no pass has done more
//! than move and remove statements, the writer copies those, which is a tenth of the main job's time.

use std::ops::Range;

use cfgopt_ir::{Function, Pos};

#[derive(Default)]
pub(crate) struct Verbatim<'a> {
    pub(crate) text: &'a str,
    first_line: u32,
    /// Each line with its indentation and its end. It is empty if the line has to be printed.
    lines: Vec<Range<u32>>,
    /// That of the function as it was read, if its lines may be copied at all.
    revision: Option<u64>,
}

impl<'a> Verbatim<'a> {
    pub(crate) fn new(text: &'a str, first_line: u32, expected_lines: usize) -> Self {
        Self { text, first_line, lines: Vec::with_capacity(expected_lines), revision: None }
    }

    /// Lines come in order.
    #[inline(always)]
    pub(crate) fn add(&mut self, line: u32, bytes: Range<usize>) {
        while self.lines.len() < (line - self.first_line) as usize {
            self.lines.push(0..0);
        }
        self.lines.push(bytes.start as u32..bytes.end as u32);
    }

    pub(crate) fn complete(&mut self, func: &Function) {
        self.revision = u32::try_from(self.text.len()).ok().map(|_| func.stmt_revision());
    }

    pub(crate) fn holds_for(&self, func: &Function) -> bool {
        self.revision == Some(func.stmt_revision())
    }

    /// The bytes of the statement at `pos`.
    #[inline(always)]
    pub(crate) fn line(&self, pos: Pos) -> Option<Range<usize>> {
        let bytes = self.lines.get(pos.line.wrapping_sub(self.first_line) as usize)?;
        (!bytes.is_empty()).then_some(bytes.start as usize..bytes.end as usize)
    }
}
