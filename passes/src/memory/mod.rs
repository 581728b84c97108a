//! Takes work out of memory: private objects become variables, stored and loaded values are reused,
//! and stores that nothing can read go.
//!
//! Needs SSA. Linear: the number of cells tracked at once is capped.

mod forward;
mod promote;

use cfgopt_ir::{Function, Inst, Symbols};

use crate::support::alias::Aliases;
use crate::{Context, Needs, Param, Pass};

const CELLS: Param =
    Param { name: "cells", default: 32, max: 1024, summary: "the largest object to turn into variables" };

pub(crate) fn pass() -> Pass {
    Pass::on_functions(
        "memory",
        "Promote private objects, forward stores, and remove redundant loads and dead stores",
        run,
    )
    .param(CELLS)
    .needs(Needs::Ssa)
}

fn run(func: &mut Function, symbols: &Symbols, context: &mut Context<'_>) {
    let touches_memory = |inst| {
        matches!(
            inst,
            Inst::Load { .. }
                | Inst::Store { .. }
                | Inst::LoadVar { .. }
                | Inst::StoreVar { .. }
                | Inst::Alloc { .. }
        )
    };
    if !func.all_stmts().any(|stmt| touches_memory(stmt.inst)) {
        return;
    }
    crate::unreachable::run(func, context);
    let mut aliases = Aliases::of(func);
    if aliases.has_private_object(func) && promote::run(func, symbols, &aliases, context.get(CELLS), context)
    {
        crate::ssa::rebuild(func, context);
        crate::copyprop::run(func, symbols, context);
        aliases = Aliases::of(func);
    }
    forward::run(func, symbols, &aliases, context);
}
