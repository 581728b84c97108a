//! Copy propagation: a use of `x` reads `y` if every path to it has run `x = y` and assigned neither since.
//!
//! ```text
//!   x = y; a[i] = x   ⇒   x = y; a[i] = y
//! ```
//!
//! The copy stays, for `dce`. Needs ordinary variables. One bit-vector problem for each round, and the rounds
//! are capped.

use cfgopt_ir::Function;

use super::{Scope, copies, near_misses};
use crate::{Context, Pass};

pub(crate) fn pass() -> Pass {
    super::pass("propagate-copies", "Read `y` for `x` wherever the copy `x = y` is available", run)
}

fn run(func: &mut Function, context: &Context<'_>) {
    copies::propagate(func, Scope::Function, |_| true, context);
    if context.explains() {
        near_misses::of_copies(func, context);
    }
}
