//! Follows the text and graph of each function through a pipeline, to show what passes did.

mod diff;
mod page;

use cfgopt_formats::NameHistory;
use cfgopt_formats::tac::{Line, Writer};
use cfgopt_ir::{Block, Module, Symbol};
use cfgopt_support::map_in_parallel;
pub use diff::Diff;
use indexmap::IndexMap;
pub use page::Page;
use similar::{Algorithm, DiffOp};

use crate::Options;
use crate::subject::Subject;
use crate::table::list;

/// A function as it was last seen. One that has been removed has no lines.
#[derive(Default)]
struct Followed {
    title: String,
    names: NameHistory,
    lines: Vec<Line>,
    outline: Vec<String>,
}

/// How one function differs from when it was last seen.
struct Change<'a> {
    title: &'a str,
    /// `None` if it has been removed.
    subject: Option<&'a Subject<'a>>,
    old: &'a [Line],
    new: &'a [Line],
    /// From `old` to `new`.
    ops: Vec<DiffOp>,
    old_outline: &'a [String],
    new_outline: &'a [String],
}

struct Trace {
    options: Options,
    functions: IndexMap<Option<Symbol>, Followed>,
}

impl Trace {
    fn new(options: &Options) -> Self {
        Self { options: options.clone(), functions: IndexMap::new() }
    }

    /// What `describe` makes of each function that has changed, with the function's number
    /// in the order of first appearance.
    fn advance<R: Send>(
        &mut self,
        module: &Module,
        describe: impl Fn(Change<'_>) -> R + Sync,
    ) -> Vec<(usize, R)> {
        let (options, writer) = (&self.options, Writer::new(module));
        let mut present = Vec::new();
        for func in module.functions.iter().filter(|func| options.shows(func)) {
            let entry = self.functions.entry(func.symbol());
            present.resize(present.len().max(entry.index() + 1), None);
            present[entry.index()] = Some(func);
            entry.or_insert_with(|| Followed { title: crate::subject::title(func), ..Followed::default() });
        }
        present.resize(self.functions.len(), None);
        let work = self.functions.values_mut().zip(present).enumerate().collect();
        let changes = map_in_parallel(work, 100 * module.size(), |(number, (followed, func))| {
            let mut subject = func.map(|func| Subject::new(func, &writer, options));
            if let Some(subject) = &mut subject {
                subject.names.follow(&mut followed.names);
            }
            let subject = subject.as_ref();
            let (old, new) = (&followed.lines[..], subject.map_or(&[][..], Subject::lines));

            let outline = subject.map(outline).unwrap_or_default();
            if unindented(old) == unindented(new) && followed.outline == outline {
                return None;
            }
            let ops = differences(old, new);
            let (title, old_outline) = (&followed.title, &followed.outline);
            let described =
                describe(Change { title, subject, old, new, ops, old_outline, new_outline: &outline });
            (followed.lines, followed.outline) = (new.to_vec(), outline);
            Some((number, described))
        });
        changes.into_iter().flatten().collect()
    }
}

fn differences(old: &[Line], new: &[Line]) -> Vec<DiffOp> {
    similar::capture_diff_slices(Algorithm::Myers, &unindented(old), &unindented(new))
}

/// Indentation is no change, since a fragment is indented only while it has labels.
fn unindented(lines: &[Line]) -> Vec<&str> {
    lines.iter().map(|line| line.text.trim_start()).collect()
}

/// The graph, as a line for each block. The text does not show a block that is only fallen into.
fn outline(subject: &Subject<'_>) -> Vec<String> {
    let Subject { func, names, .. } = subject;
    let describe = |block| {
        let successors = list(func.succ_blocks(block).map(|next| names.block(next)));
        format!("{} [{}] -> {successors}", names.block(block), subject.code_of(block).count())
    };
    func.all_blocks().filter(|&block| block != Block::EXIT).map(describe).collect()
}
