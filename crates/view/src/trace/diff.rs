//! What each pass changed, as a unified diff with ANSI colours.

use std::fmt::Write as _;

use anstyle::{AnsiColor, Style};
use cfgopt_formats::tac::Line;
use cfgopt_ir::Module;
use similar::DiffTag;

use super::{Change, Trace};
use crate::{Error, Options};

const CONTEXT_LINES: usize = 3;

pub struct Diff(Trace);

impl Diff {
    /// Starts from `module` as it is before the first pass.
    pub fn new(module: &Module, options: &Options) -> Result<Self, Error> {
        options.check_functions(module)?;
        let mut trace = Trace::new(options);
        trace.advance(module, |_| ());
        Ok(Self(trace))
    }

    /// The difference that `pass` has made: one line if there is none.
    pub fn after(&mut self, pass: &str, module: &Module) -> String {
        let (bold, dim) = (Style::new().bold(), Style::new().dimmed());
        let changes = self.0.advance(module, hunks);
        if changes.is_empty() {
            return format!("{dim}{pass}: no change{dim:#}\n");
        }
        let heading = format!("{bold}--- before {pass}{bold:#}\n{bold}+++ after {pass}{bold:#}\n");
        std::iter::once(heading).chain(changes.into_iter().map(|(_, hunks)| hunks)).collect()
    }
}

fn hunks(Change { title, old, new, ops, .. }: Change<'_>) -> String {
    let [cyan, red, green] = [AnsiColor::Cyan, AnsiColor::Red, AnsiColor::Green].map(AnsiColor::on_default);
    let mut out = String::new();
    for hunk in similar::group_diff_ops(ops, CONTEXT_LINES) {
        _ = writeln!(out, "{cyan}{} {title}{cyan:#}", similar::udiff::UnifiedHunkHeader::new(&hunk));
        let mut show = |sign: char, style: Style, lines: &[Line]| {
            lines.iter().for_each(|line| _ = writeln!(out, "{style}{sign}{}{style:#}", line.text));
        };
        for (tag, before, after) in hunk.iter().map(similar::DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                show(' ', Style::new(), &new[after]);
            } else {
                show('-', red, &old[before]);
                show('+', green, &new[after]);
            }
        }
    }
    out
}
