//! Builds pruned SSA. A variable with one definition keeps its name; the others get versions.
//!
//! Globals and addressed variables stay in memory, and are read and written by statements of their own. So
//! does a variable whose phis would make the function quadratic. A fragment's outputs become the parameters
//! of `EXIT`. Removes unreachable blocks. Near-linear.

use cfgopt_ir::Raw;

use crate::Pass;
use crate::support::into_ssa;

const NAME: &str = "ssa";

pub(crate) fn pass() -> Pass {
    Pass::on_functions(NAME, "Enter pruned SSA form, and print the result in it", |func, _, context| {
        into_ssa::enter(func, context);
        Raw(func).set_shows_ssa(true);
    })
}

/// The step that the driver adds for a pass, and undoes before the end.
pub(crate) fn unseen() -> Pass {
    Pass::on_functions(NAME, "", |func, _, context| into_ssa::enter(func, context))
}
