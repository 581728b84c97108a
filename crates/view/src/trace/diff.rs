//! What each pass changed, as a unified diff with ANSI colours.

use std::fmt::Write as _;

use anstyle::{AnsiColor, Style};
use cfgopt_ir::Module;
use similar::{Algorithm, DiffOp, DiffTag};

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
        let changes = self.0.advance(module, describe);
        if changes.is_empty() {
            return format!("{dim}{pass}: no change{dim:#}\n");
        }
        let heading = format!("{bold}--- before {pass}{bold:#}\n{bold}+++ after {pass}{bold:#}\n");
        std::iter::once(heading).chain(changes.into_iter().map(|(_, hunks)| hunks)).collect()
    }
}

/// The graph is shown only where the text would show nothing.
fn describe(Change { title, old, new, ops, old_outline, new_outline, .. }: Change<'_>) -> String {
    if ops.iter().any(|op| op.tag() != DiffTag::Equal) {
        return hunks(title, ops, |index| &old[index].text, |index| &new[index].text);
    }
    let ops = similar::capture_diff_slices(Algorithm::Myers, old_outline, new_outline);
    hunks(&format!("the graph of {title}"), ops, |index| &old_outline[index], |index| &new_outline[index])
}

fn hunks<'a>(
    title: &str,
    ops: Vec<DiffOp>,
    old: impl Fn(usize) -> &'a str,
    new: impl Fn(usize) -> &'a str,
) -> String {
    let [cyan, red, green] = [AnsiColor::Cyan, AnsiColor::Red, AnsiColor::Green].map(AnsiColor::on_default);
    let mut out = String::new();
    for hunk in similar::group_diff_ops(ops, CONTEXT_LINES) {
        _ = writeln!(out, "{cyan}{} {title}{cyan:#}", similar::udiff::UnifiedHunkHeader::new(&hunk));
        for (tag, before, after) in hunk.iter().map(DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                out.extend(after.map(|index| format!(" {}\n", new(index))));
            } else {
                out.extend(before.map(|index| format!("{red}-{}{red:#}\n", old(index))));
                out.extend(after.map(|index| format!("{green}+{}{green:#}\n", new(index))));
            }
        }
    }
    out
}
