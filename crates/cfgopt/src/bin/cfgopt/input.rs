//! Reads source files, and those that cfgopt saved.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use cfgopt::{Error, Language, Source};
use rayon::prelude::*;

use crate::failure::Failure;

const MAX_BYTES: u64 = 1 << 30;
/// A smaller input is done before threads have paid for themselves.
pub(crate) const PARALLEL_BYTES: u64 = 1 << 16;
const PAGE_BYTES: usize = 4096;

pub(crate) struct Input {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) language: Language,
}

impl Input {
    pub(crate) fn load(path: &Path, language: Option<Language>) -> Result<Self, Failure> {
        let is_stdin = path == "-";
        let name = if is_stdin { "<stdin>".to_owned() } else { path.display().to_string() };
        let bytes = if is_stdin { read_limited(io::stdin().lock(), 0) } else { read_file(path) };
        let bytes = bytes.map_err(|error| Failure::Other(format!("cannot read {name}: {error}")))?;
        if cfgopt::llvm::is_bitcode(&bytes) {
            let file = if is_stdin { "FILE" } else { &name };
            return Err(Failure::Other(format!(
                "{name} is LLVM bitcode; turn it into text with `llvm-dis {file}`"
            )));
        }
        let Source { text, language } = Source::decode(path, bytes, language)
            .map_err(|error| Failure::Other(format!("{name}:{error}")))?;
        Ok(Self { name, text, language })
    }

    pub(crate) fn failure(&self, error: impl Into<Error>) -> Failure {
        match error.into() {
            Error::Input(diagnostics) => Failure::Source(diagnostics.render(&self.name, &self.text)),
            Error::Pass(broken) => Failure::Other(format!("{}: {broken}", self.name)),
        }
    }

    /// Whether a result in `language` is in this input's own. TIP and quadruples in JSON are only read,
    /// and LLVM IR loses too much to count as a new version.
    pub(crate) fn is_written_as(&self, language: Language) -> bool {
        match self.language {
            Language::Tip | Language::Llvm => false,
            Language::Tac if is_json(&self.text) => false,
            own => own == language,
        }
    }
}

/// A statement number in brackets, as in `[1] x = 2`, is not JSON.
fn is_json(text: &str) -> bool {
    let mut marks = text.trim_start_matches('\u{feff}').chars().filter(|c| !c.is_whitespace());
    matches!((marks.next(), marks.next()), (Some('['), Some('[' | '{')) | (Some('{'), Some('"')))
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
    if expected > PARALLEL_BYTES {
        // Getting the pages takes longer than filling them, and all threads can do that.
        bytes.spare_capacity_mut().par_chunks_mut(PAGE_BYTES).for_each(|page| _ = page[0].write(0));
    }
    if source.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(too_large());
    }
    Ok(bytes)
}
