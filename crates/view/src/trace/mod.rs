//! Follows the text of each function through a pipeline, for the views that show what passes did.

mod diff;
mod page;

use cfgopt_formats::NameHistory;
use cfgopt_formats::tac::{Line, Writer};
use cfgopt_ir::{Module, Symbol, map_in_parallel};
pub use diff::Diff;
use indexmap::IndexMap;
pub use page::Page;
use similar::{Algorithm, DiffOp};

use crate::Options;
use crate::subject::Subject;

/// A function as it was last seen. One that has been removed has no lines.
#[derive(Default)]
struct Followed {
    title: String,
    names: NameHistory,
    lines: Vec<Line>,
}

/// How one function differs from when it was last seen.
struct Change<'a> {
    title: &'a str,
    /// `None` if it has been removed.
    subject: Option<&'a Subject<'a>>,
    old: &'a [Line],
    new: &'a [Line],
    ops: Vec<DiffOp>,
}

struct Trace {
    options: Options,
    functions: IndexMap<Option<Symbol>, Followed>,
}

impl Trace {
    fn new(options: &Options) -> Self {
        Self { options: options.clone(), functions: IndexMap::new() }
    }

    /// What `describe` makes of each function whose text has changed, with the function's number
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
            subject.iter_mut().for_each(|subject| subject.names.follow(&mut followed.names));
            let (old, new) = (&followed.lines[..], subject.as_ref().map_or(&[][..], Subject::lines));
            // A fragment is indented only while it has labels.
            fn texts(lines: &[Line]) -> Vec<&str> {
                lines.iter().map(|line| line.text.trim_start()).collect()
            }
            let (old_texts, new_texts) = (texts(old), texts(new));
            if old_texts == new_texts {
                return None;
            }
            let ops = similar::capture_diff_slices(Algorithm::Myers, &old_texts, &new_texts);
            let described =
                describe(Change { title: &followed.title, subject: subject.as_ref(), old, new, ops });
            followed.lines = new.to_vec();
            Some((number, described))
        });
        changes.into_iter().flatten().collect()
    }
}
