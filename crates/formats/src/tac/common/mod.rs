//! What the two readers and the writer share. Nothing here guesses.

pub(super) mod directives;
pub(super) mod interface;
pub(super) mod literal;
pub(super) mod name_table;
pub(super) mod phis;
pub(super) mod quotes;
pub(super) mod typing;

/// A typical statement's length in bytes, to size tables by.
pub(super) const STATEMENT_BYTES: usize = 20;
