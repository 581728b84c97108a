//! Analysis results for people and programs to read.

mod json;
mod profile;
mod subject;
mod table;
mod tables;

use cfgopt_formats::{SymbolNames, tac};
use cfgopt_ir::{Function, Module, Symbols};
pub use json::write_json;
pub use profile::write_profile;
use subject::Subject;

/// An analysis that can be printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Cfg,
    Dominators,
    Loops,
    Liveness,
    Reaching,
}

impl View {
    pub const ALL: [Self; 5] = [Self::Cfg, Self::Dominators, Self::Loops, Self::Liveness, Self::Reaching];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cfg => "cfg",
            Self::Dominators => "dominators",
            Self::Loops => "loops",
            Self::Liveness => "liveness",
            Self::Reaching => "reaching",
        }
    }

    pub fn summary(self) -> &'static str {
        match self {
            Self::Cfg => "Blocks, edges and edge flags",
            Self::Dominators => "The dominator tree",
            Self::Loops => "The loop nesting forest, with irreducible loops flagged",
            Self::Liveness => "The variables that are live into and out of each block",
            Self::Reaching => "The definitions that reach the start and end of each block",
        }
    }

    /// The analysis of one function, as a titled table.
    pub fn table(self, func: &Function, symbols: &Symbols) -> String {
        let mut out = Vec::new();
        let symbols = SymbolNames::new(symbols, tac::DIALECT);
        tables::write(&mut out, self, &Subject::new(func, &symbols)).expect("writing to memory cannot fail");
        String::from_utf8(out).expect("a table is made of strings")
    }
}

/// Writes a table for each function and view, row by row.
pub fn write_tables(out: &mut impl std::io::Write, module: &Module, views: &[View]) -> std::io::Result<()> {
    let symbols = SymbolNames::new(&module.symbols, tac::DIALECT);
    let mut separator = "";
    for func in &module.functions {
        let subject = Subject::new(func, &symbols);
        for &view in views {
            out.write_all(std::mem::replace(&mut separator, "\n").as_bytes())?;
            tables::write(out, view, &subject)?;
        }
    }
    Ok(())
}
