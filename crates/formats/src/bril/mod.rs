//! Bril, the teaching IR of Cornell's CS 6120, as text and as JSON. `docs/bril.md` has the details.
//!
//! Both forms are read into one syntax tree and written from it. The writers take a module that the
//! `lower-bril` pass has put into Bril's terms, and report whatever it could not.

mod json;
mod lower;
mod ops;
mod raise;
mod syntax;
mod text;

use cfgopt_ir::Module;

use crate::Diagnostics;
use crate::names::{Dialect, SymbolNames};

const DIALECT: Dialect = Dialect::Limited(text::legal_name);

/// Whether written JSON says where each instruction came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Positions {
    #[default]
    Omit,
    Include,
}

pub fn read_text(source: &str) -> Result<Module, Diagnostics> {
    lower::lower(text::parse(source)?)
}

pub fn read_json(source: &str) -> Result<Module, Diagnostics> {
    lower::lower(json::parse(source)?)
}

pub fn write_text(module: &Module) -> Result<String, Diagnostics> {
    let symbols = SymbolNames::new(&module.symbols, DIALECT);
    Ok(raise::each_function(module, &symbols, |func| func.to_string())?.join("\n"))
}

pub fn write_json(module: &Module, positions: Positions) -> Result<String, Diagnostics> {
    let symbols = SymbolNames::new(&module.symbols, DIALECT);
    let functions = raise::each_function(module, &symbols, |func| json::print(func, positions))?;
    Ok(format!("{{\"functions\": [\n{}\n]}}\n", functions.join(",\n")))
}
