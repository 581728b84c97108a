//! Removes the blocks that `ENTRY` cannot reach.
//!
//! Works in either form. Linear in edges.

use crate::Pass;
use crate::support::remove_unreachable;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("unreachable", "Remove blocks that ENTRY cannot reach", |func, _, context| {
        remove_unreachable(func, context);
    })
}
