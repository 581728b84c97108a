//! TIP, the language of Møller and Schwartzbach's *Static Program Analysis*.
//!
//! This front end uses only what any other could: [`cfgopt_ir::ModuleBuilder`], and
//! [`cfgopt_formats::Diagnostic`] for its messages. `docs/tip.md` is the reference.

mod ast;
mod lexer;
mod lower;
mod names;
mod parser;
mod shapes;

use cfgopt_formats::Diagnostics;
use cfgopt_ir::Module;

/// Compiles a program.
pub fn read(text: &str) -> Result<Module, Diagnostics> {
    let program = parser::parse(text)?;
    let names = names::resolve(&program)?;
    let shapes = shapes::infer(&program, &names)?;
    lower::lower(&program, &names, &shapes)
}

/// The syntax tree of a valid program, a node to a line.
pub fn tree(text: &str) -> Result<String, Diagnostics> {
    read(text)?;
    Ok(parser::parse(text)?.to_string())
}

/// Whether the text starts as only TIP does: `name(…) {`, after any comments.
pub fn is_tip(text: &str) -> bool {
    use lexer::Kind::{CloseParen, Comma, Name, OpenBrace, OpenParen};
    let mut kinds = lexer::tokens(text).map(|token| token.kind);
    [Name, OpenParen].into_iter().all(|kind| kinds.next() == Some(kind))
        && kinds.find(|kind| !matches!(kind, Name | Comma)) == Some(CloseParen)
        && kinds.next() == Some(OpenBrace)
}
