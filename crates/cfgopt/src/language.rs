//! The languages that cfgopt reads and writes.

use std::ffi::OsStr;
use std::path::Path;

use cfgopt_formats::bril::{self, Positions};
use cfgopt_formats::{Diagnostic, Diagnostics, ReadOptions, nju, tac};
use cfgopt_ir::{Module, Pos};
use cfgopt_passes::Target;

/// How much of a file may decide its language.
const SNIFFED_BYTES: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Language {
    /// Three-address code
    Tac,
    /// Bril's text form
    Bril,
    /// Bril's JSON form
    BrilJson,
    /// The IR of Nanjing University's C-- course
    Nju,
    /// TIP, from "Static Program Analysis"; only read
    Tip,
    /// LLVM IR, as text
    Llvm,
}

impl Language {
    /// The language of a file: by its extension if that names one, else by its first lines. TAC's
    /// extensions are also used for its relatives, and `.json` for quadruples.
    pub fn detect(path: &Path, text: &str) -> Self {
        let text = &*cfgopt_formats::with_line_feeds(&text[..text.floor_char_boundary(SNIFFED_BYTES)]);
        let is_list = text.trim_start_matches('\u{feff}').trim_start().starts_with('[');
        let json = || {
            if is_list || text.contains("\"arg1\"") && !text.contains("\"instrs\"") {
                Self::Tac
            } else {
                Self::BrilJson
            }
        };
        match path.extension().map(OsStr::to_ascii_lowercase).as_deref().and_then(OsStr::to_str) {
            Some("bril") => return Self::Bril,
            Some("tip") => return Self::Tip,
            Some("ll") => return Self::Llvm,
            Some("json") => return json(),
            _ if nju::is_nju(text) => return Self::Nju,
            Some("tac") => return Self::Tac,
            _ if cfgopt_llvm::is_llvm(text) => return Self::Llvm,
            _ if cfgopt_tip::is_tip(text) => return Self::Tip,
            _ => {}
        }
        let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let first = lines.find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or("");
        match first.as_bytes() {
            [b'{', ..] if !is_block(text) => json(),
            [b'@', ..] if !first.split(['{', '#']).next().is_some_and(|header| header.contains('=')) => {
                Self::Bril
            }
            _ if first.starts_with("from \"") => Self::Bril,
            _ => Self::Tac,
        }
    }

    /// What passes should aim at, for a result in this language.
    pub fn target(self) -> Target {
        match self {
            Self::Tac | Self::Tip | Self::Llvm => Target::Tac,
            Self::Bril | Self::BrilJson => Target::Bril,
            Self::Nju => Target::Nju,
        }
    }

    /// The usual extension of its files.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Tac => "tac",
            Self::Bril => "bril",
            Self::BrilJson => "json",
            Self::Nju => "ir",
            Self::Tip => "tip",
            Self::Llvm => "ll",
        }
    }

    /// Reads a module that can at least be analysed. One of LLVM IR may have opaque statements.
    pub fn read(self, text: &str, options: &ReadOptions) -> Result<Module, Diagnostics> {
        self.read_for(text, options, None)
    }

    /// The same for code that is to run on the machine that `triple` names. LLVM IR for another is refused.
    pub fn read_for(
        self,
        text: &str,
        options: &ReadOptions,
        triple: Option<&str>,
    ) -> Result<Module, Diagnostics> {
        let text = &*cfgopt_formats::with_line_feeds(text);
        match self {
            Self::Tac => tac::read(text, options),
            _ if options.live_out.is_some() => {
                Err(Diagnostic::new(Pos::NONE, "`--live-out` is for a fragment of TAC").into())
            }
            _ if !options.spellings.is_empty() => {
                Err(Diagnostic::new(Pos::NONE, "`--spelling` is for TAC").into())
            }
            Self::Tip => cfgopt_tip::read(text),
            Self::Llvm => cfgopt_llvm::read(text, triple),
            Self::Nju => nju::read(text, options),
            Self::Bril => bril::read_text(text),
            Self::BrilJson => bril::read_json(text),
        }
    }

    /// Makes sure that a module which was read in this language can be run, compiled and written.
    pub fn refuse_opaque(self, module: &mut Module) -> Result<(), Diagnostics> {
        if self == Self::Llvm { cfgopt_llvm::refuse_opaque(module) } else { Ok(()) }
    }

    /// Writes a module that has been through a pipeline for this language's [`target`](Self::target).
    /// TIP is written as TAC. LLVM IR is for this machine, and needs the feature `native`.
    pub fn write(self, module: &Module, positions: Positions) -> Result<String, Diagnostics> {
        if !matches!(self, Self::Tac | Self::Tip) {
            cfgopt_formats::refuse_doubts(module, "writing another language")?;
        }
        match self {
            Self::Tac | Self::Tip => Ok(tac::write(module)),
            Self::Nju => nju::write(module),
            Self::Bril => bril::write_text(module),
            Self::BrilJson => bril::write_json(module, positions),
            Self::Llvm => write_llvm(module).map_err(|message| Diagnostic::new(Pos::NONE, message).into()),
        }
    }
}

/// Whether the first brace is followed by statements, and not by JSON.
fn is_block(text: &str) -> bool {
    text.split_once('{').is_some_and(|(_, rest)| !rest.trim_start().starts_with(['"', '}']))
}

#[cfg(feature = "native")]
fn write_llvm(module: &Module) -> Result<String, String> {
    let program = cfgopt_native::Program::new(module.clone(), &[]);
    program.map(|program| program.llvm()).map_err(|error| error.to_string())
}

#[cfg(not(feature = "native"))]
fn write_llvm(_: &Module) -> Result<String, String> {
    Err("writing LLVM IR needs cfgopt's feature `native`".to_owned())
}
