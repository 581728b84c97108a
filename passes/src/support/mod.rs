//! What several passes share.

pub(crate) mod counters;
pub(crate) mod dead_code;
mod defs;
mod duplicate;
mod evaluate;
pub(crate) mod exits;
mod facts;
pub(crate) mod formula;
pub(crate) mod induction;
pub(crate) mod into_ssa;
pub(crate) mod known;
pub(crate) mod loops;
pub(crate) mod marks;
pub(crate) mod memory_variables;
mod reach;
pub(crate) mod setjmp;
mod substitution;
mod tell;
pub(crate) mod unused;

pub(crate) use cfgopt_analysis::{alias, is_speculable};
pub(crate) use defs::{Defs, use_counts};
pub(crate) use duplicate::{Duplicator, can_duplicate};
pub(crate) use evaluate::{Expression, edge_taken, evaluate, is_for_machine};
pub(crate) use facts::Facts;
pub(crate) use reach::{remove_unreachable, take_always};
pub(crate) use substitution::Substitution;
pub(crate) use tell::{drop_jumps_to_next_line, may_change_it, tell_decided, tell_propagated};
