//! Reads source files.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use cfgopt::ir::Module;
use cfgopt::passes::{Pipeline, Runner, Target};
use cfgopt::view::{Diff, Page};
use cfgopt::{Error, Language};

use crate::common::Common;
use crate::failure::Failure;
use crate::output::to_stderr;

const MAX_BYTES: u64 = 1 << 30;

pub(crate) struct Input {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) language: Language,
}

impl Input {
    pub(crate) fn load(path: &Path, common: &Common) -> Result<Self, Failure> {
        let is_stdin = path == "-";
        let name = if is_stdin { "<stdin>".to_owned() } else { path.display().to_string() };
        // They start up while the file is being read.
        common.start_threads(std::fs::metadata(path).map_or(0, |file| file.len() as usize));
        let bytes = if is_stdin { read_limited(io::stdin().lock(), 0) } else { read_file(path) };
        let bytes = bytes.map_err(|error| Failure::Other(format!("cannot read {name}: {error}")))?;
        let text = String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let (line, column) = (1..)
                .zip(valid.split(|&byte| byte == b'\n'))
                .last()
                .map_or((1, 0), |(n, line)| (n, line.len()));
            Failure::Other(format!(
                "{name}:{line}:{}: the text is not UTF-8; save it in that encoding",
                column + 1
            ))
        })?;
        common.start_threads(text.len());
        Ok(Self { language: common.from.unwrap_or_else(|| Language::detect(path, &text)), name, text })
    }

    pub(crate) fn failure(&self, error: impl Into<Error>) -> Failure {
        match error.into() {
            Error::Input(diagnostics) => Failure::Source(diagnostics.render(&self.name, &self.text)),
            Error::Pass(broken) => Failure::Other(format!("{}: {broken}", self.name)),
        }
    }

    pub(crate) fn read(&self, common: &Common) -> Result<Module, Failure> {
        self.language
            .read(&self.text, &common.options(Target::default())?.read)
            .map_err(|error| self.failure(error))
    }

    pub(crate) fn optimize(
        &self,
        module: &mut Module,
        pipeline: &Pipeline,
        common: &Common,
        target: Target,
    ) -> Result<(), Failure> {
        self.optimize_watched(module, pipeline, common, target, None)
    }

    /// Also adds each step to `page`.
    pub(crate) fn optimize_watched(
        &self,
        module: &mut Module,
        pipeline: &Pipeline,
        common: &Common,
        target: Target,
        mut page: Option<&mut Page>,
    ) -> Result<(), Failure> {
        let runner = Runner::new(pipeline, common.options(target)?.run);
        let mut diff = if common.diff { Some(Diff::new(module, &common.view_options()?)?) } else { None };
        let outcome = if diff.is_none() && page.is_none() {
            runner.module(module)
        } else {
            runner.module_stepwise(module, |pass, module| {
                diff.iter_mut().for_each(|diff| to_stderr(&diff.after(pass, module)));
                page.iter_mut().for_each(|page| page.after(pass, module));
            })
        };
        outcome.map_err(|error| self.failure(error))?;
        common.show(&runner.into_report());
        Ok(())
    }
}

/// Reads a file that cfgopt saved.
pub(crate) fn load_saved<T, E: Display>(
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<T, Failure> {
    let failure = |error: &dyn Display| Failure::Other(format!("cannot use {}: {error}", path.display()));
    let text = std::fs::read_to_string(path).map_err(|error| failure(&error))?;
    parse(text.trim_start_matches('\u{feff}')).map_err(|error| failure(&error))
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    read_limited(file, size)
}

fn read_limited(source: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other("it is larger than the limit of 1 GiB");
    if expected > MAX_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(expected as usize + 1);
    if source.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(too_large());
    }
    Ok(bytes)
}
