//! Puts an empty block on each edge that leaves a block with several successors for one with
//! several predecessors, which gives code that belongs on the edge a home.
//!
//! ```text
//!   ↙ A → B ← ·   ⇒   ↙ A → edge → B ← ·
//! ```
//!
//! Parallel edges are split separately; computed jumps cannot be. Works in either form. Linear in edges.

use cfgopt_ir::{Edge, Function, Symbols};

use crate::{Context, Pass};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("split-critical-edges", "Put an empty block on each critical edge", run)
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let critical: Vec<Edge> = func.edges().filter(|&edge| func.is_critical(edge)).collect();
    for edge in critical {
        // Splitting one edge into a handler splits them all.
        let is_split = !func.is_critical(edge) || func.split_edge(edge).is_ok();
        if is_split {
            // Without a label, a block that only falls through would not show in the text.
            let label = func.new_name("edge", cfgopt_ir::Claim::Derived);
            func.set_label(func.target(edge), label);
        }
        context.count(if is_split { "edges split" } else { "edges that cannot be split" }, 1);
    }
}
