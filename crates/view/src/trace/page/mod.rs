//! The record of a pipeline that the page and the playground step through. All that they show is worked
//! out here, and the scripts in `web/` only arrange it.
//!
//! Most lines and blocks outlast most steps, so each is kept once, in a pool, and a version of a function
//! lists those that it has. Laying graphs out takes most of the time, so it waits until they are asked for.

mod calls;
mod code;
mod html;
mod pool;
mod snapshot;

use std::collections::BTreeMap;

use cfgopt_formats::tac::Line;
use cfgopt_ir::{Function, Module};
use cfgopt_passes::{Explanation, Pass, Verdict};
use serde::Serialize;

use self::calls::Callers;
use self::code::CodeLine;
use self::pool::Pool;
use self::snapshot::{BlockFacts, Delta, Run, Snapshot, runs};
use super::{Trace, differences};
use crate::picture::sketch::Sketch;
use crate::{Error, Options};

const MAX_BLOCKS: usize = 2000;
const MAX_STATEMENTS: usize = 20_000;

pub struct Page {
    trace: Trace,
    /// As the last step left them.
    callers: Callers,
    data: Data,
    sketches: Vec<Sketch>,
}

/// `web/trace.js` has the same types.
#[derive(Default, Serialize)]
struct Data {
    title: String,
    /// The first is the input.
    steps: Vec<Step>,
    lines: Pool<CodeLine>,
    blocks: Pool<BlockFacts>,
    functions: Vec<History>,
}

#[derive(Serialize)]
struct Step {
    name: &'static str,
    summary: &'static str,
    /// What it says about globals, which are in no function's code, unless functions have been chosen.
    notes: Vec<String>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct History {
    name: String,
    /// The variable that each name is a version of, where that has another name.
    families: BTreeMap<String, String>,
    /// One for each step that changed the function.
    versions: Vec<Version>,
    /// How the last version differs from the input.
    overall: Vec<Run>,
    reasons: Vec<Reason>,
    /// If it has been removed, the functions that its code went into.
    inlined_into: Vec<String>,
    #[serde(skip)]
    input: Vec<Line>,
}

#[derive(Serialize)]
struct Version {
    step: usize,
    changes: Vec<Run>,
    lines: Vec<isize>,
    blocks: Vec<isize>,
    reaching: Vec<Delta<isize>>,
    /// The index of its graph, unless the function has been removed.
    figure: Option<usize>,
}

#[derive(Serialize)]
struct Reason {
    step: usize,
    /// The line and column, as in [`CodeLine`].
    source: [u32; 2],
    verdict: &'static str,
    text: String,
}

impl Page {
    /// Starts from `module` as it is before the first pass.
    pub fn new(title: &str, module: &Module, options: &Options) -> Result<Self, Error> {
        options.check_functions(module)?;
        let total = |size: fn(&Function) -> usize| {
            module.functions.iter().filter(|func| options.shows(func)).map(size).sum()
        };
        for (what, found, limit) in [
            ("blocks", total(|func| func.blocks().count()), MAX_BLOCKS),
            ("statements", total(|func| func.all_stmts().count()), MAX_STATEMENTS),
        ] {
            if found > limit {
                return Err(Error::TooLargeForPage { what, found, limit });
            }
        }
        let data = Data { title: title.to_owned(), ..Data::default() };
        let mut page =
            Self { trace: Trace::new(options), callers: Callers::default(), data, sketches: Vec::new() };
        page.add_step("input", "The program as it was read", module);
        for (history, followed) in page.data.functions.iter_mut().zip(page.trace.functions.values()) {
            history.input = followed.lines.clone();
        }
        Ok(page)
    }

    /// Adds a step, with `module` as `pass` has left it and what the pass said of its work.
    pub fn after(&mut self, pass: &Pass, explanations: Vec<Explanation>, module: &Module) {
        let step = self.data.steps.len();
        self.add_step(pass.name, pass.summary, module);
        for Explanation { verdict, symbol, function, pos, text, times, .. } in explanations {
            let text = if times > 1 { format!("{text} ({times} times)") } else { text };
            let verdict = match verdict {
                Verdict::Changed => "changed",
                Verdict::Declined => "declined",
                Verdict::Unseen => "unseen",
                Verdict::Unexplained => continue,
            };
            if function.is_none() {
                self.data.steps[step].notes.extend(self.trace.options.functions.is_empty().then_some(text));
            } else if let Some(number) = self.trace.functions.get_index_of(&symbol) {
                let source = [pos.line, pos.column];
                self.data.functions[number].reasons.push(Reason { step, source, verdict, text });
            }
        }
    }

    fn add_step(&mut self, name: &'static str, summary: &'static str, module: &Module) {
        let snapshots = self.trace.advance(module, |change| Snapshot::new(&change));
        let new = self.trace.functions.values().skip(self.data.functions.len());
        let new = new.map(|followed| History { name: followed.title.clone(), ..History::default() });
        self.data.functions.extend(new);
        let earlier = std::mem::replace(&mut self.callers, Callers::of(module));
        for (number, snapshot) in snapshots {
            if let Some((&symbol, _)) = self.trace.functions.get_index(number)
                && snapshot.sketch.is_none()
            {
                self.data.functions[number].inlined_into = earlier.hosts(symbol, &self.callers);
            }
            self.add_version(number, snapshot);
        }
        self.data.steps.push(Step { name, summary, notes: Vec::new() });
    }

    fn add_version(&mut self, number: usize, snapshot: Snapshot) {
        let Snapshot { changes, lines, families, blocks, reaching, sketch } = snapshot;
        let history = &mut self.data.functions[number];
        let previous = history.versions.last().and_then(|version| version.figure);
        let figure = sketch.map(|sketch| {
            previous.filter(|&index| self.sketches[index] == sketch).unwrap_or_else(|| {
                self.sketches.push(sketch);
                self.sketches.len() - 1
            })
        });
        let (lines, blocks) = (self.data.lines.add(lines), self.data.blocks.add(blocks));
        history.families.extend(families);
        history.versions.push(Version {
            step: self.data.steps.len(),
            changes,
            lines,
            blocks,
            reaching,
            figure,
        });
    }

    /// All but the layouts of the graphs, as JSON.
    pub fn data(&mut self) -> String {
        for (history, followed) in self.data.functions.iter_mut().zip(self.trace.functions.values()) {
            history.overall = runs(&differences(&history.input, &followed.lines));
        }
        serde_json::to_string(&self.data).expect("every key is a string")
    }

    /// The layout of a graph that the [`data`](Self::data) numbers, as JSON; `null` if it is too large.
    pub fn figure(&self, index: usize) -> String {
        let geometry = self.sketches.get(index).and_then(Sketch::geometry);
        serde_json::to_string(&geometry).expect("every key is a string")
    }
}
