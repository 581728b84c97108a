//! What the two readers and the writer share. Nothing here guesses.

pub(super) mod directives;
pub(super) mod initialiser;
pub(super) mod interface;
pub(crate) mod line_directives;
pub(super) mod literal;
pub(super) mod name_table;
pub(super) mod phis;
pub(super) mod quotes;
pub(super) mod scanner;
pub(super) mod structs;
pub(super) mod typing;
pub(super) mod verbatim;

/// A typical statement's length in bytes, to size tables by.
pub(super) const STATEMENT_BYTES: usize = 20;
