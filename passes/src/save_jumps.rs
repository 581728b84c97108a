//! Removes jumps by `layout` and `tail-duplicate`, but only for targets where each instruction counts.
//!
//! Leaving SSA can put copies on an edge that had no block, and that block needs a jump which the source did
//! not have. Needs ordinary variables. Near-linear.

use crate::{Needs, Pass, layout, tail_duplicate};

pub(crate) fn pass() -> Pass {
    let summary = "Where instructions are counted: reorder and copy blocks to save jumps";
    Pass::on_functions("save-jumps", summary, tail_duplicate::run)
        .needs(Needs::NoSsa)
        .only_for(|target| target.costs.counts_instructions)
        .after(layout::pass())
}
