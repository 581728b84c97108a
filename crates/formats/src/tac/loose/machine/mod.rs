//! The part of TAC that only machines have. None of its words is a keyword: each counts only where a variable
//! of that name could not stand, or where the rest of the body [shows](doubts) that it is none.

pub(super) mod declarations;
pub(super) mod doubts;
mod grammar;
mod lower;

use cfgopt_ir::{Builtin, Scalar, UnaryOp};

/// Whether an operand follows this word, if it is a machine's.
pub(super) fn leads_operand(word: &str) -> bool {
    UnaryOp::named(word).is_some() || Builtin::named(word).is_some() || Scalar::sized(word).is_some()
}
