//! A program and its pipeline, as they were typed.

use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use cfgopt::formats::ReadOptions;
use cfgopt::passes::{Pipeline, RunOptions, Runner};
use cfgopt::view::{self, Page};
use cfgopt::{Language, Module, Source};
use serde::{Deserialize, Serialize};

use crate::catalogue::{LEVELS, entry_of, language_named};
use crate::problem::Problems;

/// A field that is empty is not given. Those after `passes` are the command line's options.
#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Job {
    name: String,
    pub(crate) source: String,
    language: String,
    passes: String,
    function: String,
    live_out: String,
    first_line: String,
}

/// The items of a list with commas.
pub(crate) fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// The value of a field, unless it is empty.
pub(crate) fn parsed<T: FromStr<Err: Display>>(
    field: &'static str,
    text: &str,
) -> Result<Option<T>, Problems> {
    let text = text.trim();
    let refuse = |error| Problems::in_field(field, format!("cannot use `{text}`: {error}"));
    (!text.is_empty()).then(|| text.parse().map_err(refuse)).transpose()
}

impl Job {
    pub(crate) fn language(&self) -> Result<Language, Problems> {
        if self.language.is_empty() { Ok(language_of(&self.source)) } else { language_named(&self.language) }
    }

    pub(crate) fn pipeline(&self) -> Result<Pipeline, Problems> {
        let (registry, text) = (cfgopt::registry(), self.passes.trim());
        let text = if text.is_empty() { LEVELS[0].0 } else { text };
        match LEVELS.iter().find(|(name, _)| *name == text) {
            Some(&(_, level)) => Ok(registry.level(level)),
            None => registry.parse(text).map_err(|error| Problems::in_field("passes", error)),
        }
    }

    pub(crate) fn read_options(&self) -> Result<ReadOptions, Problems> {
        // As in a shell, `''` is a list of none.
        let live_out = items(self.live_out.trim_matches(['\'', '"', ' '])).map(str::to_owned).collect();
        Ok(ReadOptions {
            live_out: (!self.live_out.trim().is_empty()).then_some(live_out),
            first_line: parsed("firstLine", &self.first_line)?,
            ..ReadOptions::default()
        })
    }

    pub(crate) fn run_options(&self) -> Result<RunOptions, Problems> {
        Ok(RunOptions { target: self.language()?.target(), ..RunOptions::default() })
    }

    pub(crate) fn view_options(&self) -> view::Options {
        view::Options { functions: items(&self.function).map(str::to_owned).collect(), ..Default::default() }
    }

    pub(crate) fn read(&self) -> Result<Module, Problems> {
        Ok(self.language()?.read(&self.source, &self.read_options()?)?)
    }

    /// Refuses a pipeline that is not for this module.
    pub(crate) fn runner(&self, module: &Module, options: RunOptions) -> Result<Runner, Problems> {
        let runner = Runner::new(&self.pipeline()?, options);
        cfgopt::check_pipeline(module, &runner)?;
        Ok(runner)
    }

    pub(crate) fn optimized(&self) -> Result<Module, Problems> {
        let mut module = self.read()?;
        self.runner(&module, self.run_options()?)?.module(&mut module)?;
        Ok(module)
    }

    pub(crate) fn trace(&self) -> Result<Page, Problems> {
        let mut module = self.read()?;
        let runner = self.runner(&module, RunOptions { explain: true, ..self.run_options()? })?;
        let mut page = Page::new(&self.name, &module, &self.view_options())?;
        runner.module_stepwise(&mut module, |pass, module| {
            page.after(pass, runner.new_explanations(), module)
        })?;
        Ok(page)
    }
}

fn language_of(text: &str) -> Language {
    Language::detect(Path::new(""), text)
}

#[derive(Serialize)]
pub(crate) struct Opened {
    source: String,
    /// Empty if the text shows it, so that pasting another program over it still works.
    language: &'static str,
}

/// A file that the browser has decoded, which spares it downloading a decoder.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Decoded {
    name: String,
    text: String,
    is_lossy: bool,
    first_bytes: Vec<u8>,
}

pub(crate) fn open(Decoded { name, text, is_lossy, first_bytes }: Decoded) -> Result<Opened, Problems> {
    if cfgopt::llvm::is_bitcode(&first_bytes) {
        return Err(Problems::other(format!("{name} is LLVM bitcode; turn it into text with `llvm-dis`")));
    }
    let refuse = |error| Problems::other(format!("{name}:{error}"));
    let Source { text, language } =
        Source::decoded(Path::new(&name), text, is_lossy, None).map_err(refuse)?;
    let source = cfgopt::formats::with_line_feeds(text.trim_start_matches('\u{feff}')).into_owned();
    Ok(Opened {
        language: if language == language_of(&source) { "" } else { entry_of(language).name },
        source,
    })
}
