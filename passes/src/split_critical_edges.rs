//! Puts an empty block on each edge that leaves a block with several successors for one with
//! several predecessors, which gives code that belongs on the edge a home.
//!
//! ```text
//!   ↙ A → B ← ·   ⇒   ↙ A → edge → B ← ·
//! ```
//!
//! Parallel edges are split separately; computed jumps cannot be. Works in either form. Linear in edges.

use cfgopt_ir::{Edge, Function, Symbols};

use crate::{At, Context, Pass};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("split-critical-edges", "Put an empty block on each critical edge", run)
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let critical: Vec<Edge> = func.edges().filter(|&edge| func.is_critical(edge)).collect();
    for edge in critical {
        let (at, target) = (At::End(func.source(edge)), func.target(edge));
        // Splitting one edge into a handler splits them all.
        if func.is_critical(edge)
            && let Err(pinned) = func.split_edge(edge)
        {
            context.declined(func, at, "edges that cannot be split", |say| {
                format!("the critical edge to {} stays: {pinned}", say.block(target))
            });
            continue;
        }
        context.changed(func, at, "edges split", |say| {
            format!("put a block on the edge to {}: it leads from a branch to a join", say.block(target))
        });
        // Without a label, a block that only falls through would not show in the text.
        let label = func.new_name("edge", cfgopt_ir::Claim::Derived);
        func.set_label(func.target(edge), label);
    }
}
