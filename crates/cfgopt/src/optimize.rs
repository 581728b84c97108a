//! Text in, optimised text out.

use std::sync::atomic::{AtomicBool, Ordering};

use cfgopt_formats::bril::Positions;
use cfgopt_formats::tac::{Outline, Writer};
use cfgopt_formats::{Diagnostics, ReadOptions};
use cfgopt_passes::{BrokenInvariant, Pipeline, Report, RunOptions, Runner};

use crate::Language;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub read: ReadOptions,
    /// Its target is ignored in favour of that of the language written.
    pub run: RunOptions,
    pub positions: Positions,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Input(#[from] Diagnostics),
    #[error(transparent)]
    Pass(#[from] BrokenInvariant),
}

#[derive(Clone, Debug)]
pub struct Optimized {
    /// The output, in pieces so that a large one is never copied just to be joined.
    pub pieces: Vec<String>,
    /// Empty figures unless [`RunOptions::report`] asked for them.
    pub report: Report,
}

impl Optimized {
    pub fn text(&self) -> String {
        self.pieces.concat()
    }
}

/// Reads `text`, runs `pipeline` on it and writes the result, on all of rayon's threads.
pub fn optimize_text(
    text: &str,
    from: Language,
    to: Language,
    pipeline: &Pipeline,
    options: &Options,
) -> Result<Optimized, Error> {
    let runner = || Runner::new(pipeline, RunOptions { target: to.target(), ..options.run.clone() });
    let mut module = if (from, to) == (Language::Tac, Language::Tac) {
        let text = cfgopt_formats::with_line_feeds(text);
        let outline = Outline::new(&text, &options.read);
        if let Some(optimized) = stream(&outline, runner()) {
            return Ok(optimized?);
        }
        outline.into_module()?
    } else {
        from.read(text, &options.read)?
    };
    let runner = runner();
    runner.module(&mut module)?;
    Ok(Optimized { pieces: vec![to.write(&module, options.positions)?], report: runner.into_report() })
}

/// Takes each function from text to text on one thread, while it is in the cache and with no
/// module in memory. `None` if a pass, an error or a type calls for the whole module.
fn stream(outline: &Outline<'_>, runner: Runner) -> Option<Result<Optimized, BrokenInvariant>> {
    if !(outline.may_read_alone() && runner.is_per_function()) {
        return None;
    }
    let writer = Writer::for_ints(&outline.symbols, outline.float_style);
    let has_failed = AtomicBool::new(false);
    let functions = outline.map_bodies(|index| {
        let func = (!has_failed.load(Ordering::Relaxed)).then(|| outline.read_alone(index)).flatten();
        let Some(mut func) = func else {
            has_failed.store(true, Ordering::Relaxed);
            return None;
        };
        Some(runner.function(&mut func, &outline.symbols).map(|()| writer.function(&func)))
    });
    let functions: Result<Vec<String>, _> =
        functions.into_iter().collect::<Option<Vec<_>>>()?.into_iter().collect();
    Some(
        functions
            .map(|functions| Optimized { pieces: writer.assemble(functions), report: runner.into_report() }),
    )
}
