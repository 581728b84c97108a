//! One self-contained HTML page for stepping through a pipeline. All that it shows is worked out
//! here; `page.js` only arranges it.

mod snapshot;

use std::io::Write;

use cfgopt_ir::{Function, Module};
use serde::Serialize;

use self::snapshot::Snapshot;
use super::Trace;
use crate::{Error, Options};

const MAX_BLOCKS: usize = 2000;
const MAX_STATEMENTS: usize = 20_000;

pub struct Page {
    trace: Trace,
    data: Data,
}

#[derive(Serialize)]
struct Data {
    title: String,
    /// The name of each step; the first is the input.
    steps: Vec<&'static str>,
    functions: Vec<History>,
}

#[derive(Serialize)]
struct History {
    name: String,
    /// One for each step that changed the function.
    snapshots: Vec<Snapshot>,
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
        let data = Data { title: title.to_owned(), steps: Vec::new(), functions: Vec::new() };
        let mut page = Self { trace: Trace::new(options), data };
        page.after("input", module);
        Ok(page)
    }

    /// Adds a step, with `module` as `pass` has left it.
    pub fn after(&mut self, pass: &'static str, module: &Module) {
        let Data { steps, functions, .. } = &mut self.data;
        let snapshots = self.trace.advance(module, |change| Snapshot::new(steps.len(), &change));
        let new = self.trace.functions.values().skip(functions.len());
        functions.extend(new.map(|followed| History { name: followed.title.clone(), snapshots: Vec::new() }));
        for (number, snapshot) in snapshots {
            functions[number].snapshots.push(snapshot);
        }
        steps.push(pass);
    }

    pub fn write(&self, out: &mut dyn Write) -> std::io::Result<()> {
        // Without a `<`, nothing in the data can end its element or open a comment.
        let data = serde_json::to_string(&self.data)?.replace('<', "\\u003c");
        write!(
            out,
            include_str!("page.html"),
            title = html_escape::encode_text(&self.data.title),
            style = [crate::picture::svg::STYLE, include_str!("page.css")].concat(),
            data = data,
            script = include_str!("page.js"),
        )
    }
}
