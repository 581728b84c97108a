//! Readers and writers for cfgopt, one folder per language.

pub mod bril;
mod diagnostic;
mod flow;
mod names;
pub mod tac;
mod webs;
pub mod weights;

pub use diagnostic::{Diagnostic, Diagnostics, Span};
pub use names::{Dialect, Names, SymbolNames};

/// What a reader needs to know besides the text.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The outputs of a fragment, in place of those that it would have by itself.
    pub live_out: Option<Vec<String>>,
}
