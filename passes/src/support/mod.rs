//! What several passes share.

pub(crate) mod counters;
pub(crate) mod dead_code;
mod defs;
mod duplicate;
mod evaluate;
mod facts;
pub(crate) mod formula;
pub(crate) mod induction;
pub(crate) mod into_ssa;
pub(crate) mod loops;
pub(crate) mod memory_variables;
mod reach;
pub(crate) mod setjmp;
mod substitution;
pub(crate) mod unused;

pub(crate) use cfgopt_analysis::alias;
pub(crate) use defs::{Defs, use_counts};
pub(crate) use duplicate::{Duplicator, can_duplicate};
pub(crate) use evaluate::{Expression, edge_taken, evaluate, is_for_machine, is_speculable};
pub(crate) use facts::Facts;
pub(crate) use reach::{remove_unreachable, take_always, tell_decided};
pub(crate) use substitution::Substitution;
