//! The languages that cfgopt reads and writes.

use std::path::Path;

use cfgopt_formats::bril::{self, Positions};
use cfgopt_formats::{Diagnostic, Diagnostics, ReadOptions, tac};
use cfgopt_ir::{Module, Pos};
use cfgopt_passes::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    /// Three-address code
    Tac,
    /// Bril's text form
    Bril,
    /// Bril's JSON form
    BrilJson,
}

impl Language {
    /// The language of a file: by its extension if that names one, else by its first lines.
    pub fn detect(path: &Path, text: &str) -> Self {
        match path
            .extension()
            .map(std::ffi::OsStr::to_ascii_lowercase)
            .as_deref()
            .and_then(std::ffi::OsStr::to_str)
        {
            Some("tac") => return Self::Tac,
            Some("bril") => return Self::Bril,
            Some("json") => return Self::BrilJson,
            _ => {}
        }
        let mut lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim);
        let first = lines.find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or("");
        match first.as_bytes() {
            [b'{', ..] => Self::BrilJson,
            [b'@', ..] if !first.split(['{', '#']).next().is_some_and(|header| header.contains('=')) => {
                Self::Bril
            }
            _ if first.starts_with("from \"") => Self::Bril,
            _ => Self::Tac,
        }
    }

    /// What passes should aim at, for a result in this language.
    pub fn target(self) -> Target {
        if self == Self::Tac { Target::Tac } else { Target::Bril }
    }

    pub fn read(self, text: &str, options: &ReadOptions) -> Result<Module, Diagnostics> {
        let text = &*cfgopt_formats::with_line_feeds(text);
        match self {
            Self::Tac => tac::read(text, options),
            _ if options.live_out.is_some() => {
                Err(Diagnostic::new(Pos::NONE, "`--live-out` is for a fragment of TAC").into())
            }
            Self::Bril => bril::read_text(text),
            Self::BrilJson => bril::read_json(text),
        }
    }

    /// Writes a module that has been through a pipeline for this language's [`target`](Self::target).
    pub fn write(self, module: &Module, positions: Positions) -> Result<String, Diagnostics> {
        match self {
            Self::Tac => Ok(tac::write(module)),
            Self::Bril => bril::write_text(module),
            Self::BrilJson => bril::write_json(module, positions),
        }
    }
}
