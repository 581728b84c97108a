//! Removes unreachable blocks, and every instruction and phi whose result is never needed.
//!
//! It marks what effects and branches need and sweeps the rest, so dead cycles go too. Branches
//! stay, and so do endless loops. Works in either form. Near-linear.

use crate::Pass;
use crate::support::{dead_code, remove_unreachable};

pub(crate) fn pass() -> Pass {
    let summary = "Remove unreachable blocks and instructions whose result is never needed";
    Pass::on_functions("dce", summary, |func, _, context| {
        remove_unreachable(func, context);
        dead_code::remove(func, context);
    })
}
