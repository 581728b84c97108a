//! The languages that cfgopt reads and writes.

use std::path::Path;

use cfgopt_formats::{Diagnostics, ReadOptions, tac};
use cfgopt_ir::Module;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    /// Three-address code
    Tac,
}

impl Language {
    /// The language of a file: by its extension if that names one, else by its first lines.
    pub fn detect(_path: &Path, _text: &str) -> Self {
        Self::Tac
    }

    pub fn read(self, text: &str, options: &ReadOptions) -> Result<Module, Diagnostics> {
        match self {
            Self::Tac => tac::read(text, options),
        }
    }

    pub fn write(self, module: &Module) -> String {
        match self {
            Self::Tac => tac::write(module),
        }
    }
}
