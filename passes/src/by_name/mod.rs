//! The passes of textbooks, which work on the variables as they are written and never enter SSA.

mod copies;
pub(crate) mod global_cse;
pub(crate) mod lazy_code_motion;
pub(crate) mod local_cse;
mod near_misses;
pub(crate) mod propagate_copies;
mod sharing;

use cfgopt_ir::Function;

use crate::{At, Context, Needs, Pass};

/// Each round solves its dataflow problems again, and gets one statement further along a chain.
const MAX_ROUNDS: usize = 64;

/// How far a pass looks for what it reuses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Block,
    Function,
}

fn pass(name: &'static str, summary: &'static str, run: fn(&mut Function, &Context<'_>)) -> Pass {
    let pass = Pass::on_functions(name, summary, move |func, _, context| {
        // `longjmp` comes back along no edge, so no variable may be given a longer life.
        if func.returns_twice {
            context.declined(func, At::Function, None, |_| {
                "left the function alone: it calls `setjmp`".to_owned()
            });
        } else {
            run(func, context);
        }
    });
    pass.needs(Needs::NoSsa)
}

/// Runs `round` for as long as it says that it has changed something.
fn to_fixed_point(func: &mut Function, context: &Context<'_>, mut round: impl FnMut(&mut Function) -> bool) {
    if (0..MAX_ROUNDS).all(|_| round(func)) {
        context.declined(func, At::Function, "stopped at the limit", |_| {
            format!("stopped after {MAX_ROUNDS} rounds: running the pass again may find more")
        });
    }
}
