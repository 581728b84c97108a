//! Gives each natural loop a preheader: a block that only jumps to the header, and through which
//! every entry to the loop passes.
//!
//! ```text
//!   A   B              A   B
//!    ↘ ↙                ↘ ↙
//!     H ⟲      ⇒         P → H ⟲
//! ```
//!
//! A loop that a computed jump enters gets none. Works in either form. Near-linear.

use std::sync::Arc;

use cfgopt_analysis::{Dominators, Loops};
use cfgopt_ir::{Block, Edge, EdgeKind, Function, Operand, Pinned, Terminator};
use rustc_hash::FxHashMap;

use crate::{Context, Pass};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("preheaders", "Give each natural loop a preheader", |func, _, context| {
        run(func, context)
            .into_iter()
            .for_each(|preheader| crate::support::show(func, preheader, "preheader"));
    })
}

/// Returns the new preheaders.
fn run(func: &mut Function, context: &mut Context<'_>) -> Vec<Block> {
    let dominators = func.analysis::<Dominators>();
    let mut needy = Vec::new();
    for &header in dominators.preorder() {
        let is_back = |&edge: &Edge| dominators.dominates(header, func.source(edge));
        if func.preds(header).iter().any(is_back) {
            let entries: Vec<Edge> =
                func.preds(header).iter().copied().filter(|edge| !is_back(edge)).collect();
            if !matches!(entries[..], [only] if is_preheader(func, func.source(only))) {
                needy.push((header, entries));
            }
        }
    }
    let mut preheaders = Vec::new();
    for (header, entries) in needy {
        let added = add_preheader(func, header, entries);
        context
            .count(if added.is_ok() { "preheaders added" } else { "loops whose entries cannot be moved" }, 1);
        preheaders.extend(added);
    }
    preheaders
}

/// The function's loops, if it has any, after giving them preheaders.
pub(crate) fn loops_with_preheaders(func: &mut Function, context: &mut Context<'_>) -> Option<Arc<Loops>> {
    if !func.analysis::<Dominators>().has_cycle(func) {
        return None;
    }
    crate::unreachable::run(func, context);
    run(func, context);
    Some(func.analysis())
}

pub(crate) fn is_preheader(func: &Function, block: Block) -> bool {
    block.is_real() && func.terminator(block) == Terminator::Jump
}

fn add_preheader(func: &mut Function, header: Block, mut entries: Vec<Edge>) -> Result<Block, Pinned> {
    entries.iter().try_for_each(|&edge| func.check_splittable(edge))?;
    for entry in &mut entries {
        if func.edge_kind(*entry) == EdgeKind::Unwind {
            let pad =
                if func.target(*entry) == header { func.split_edge(*entry)? } else { func.target(*entry) };
            *entry = func.succs(pad)[0];
        }
    }
    if matches!(entries[..], [only] if is_preheader(func, func.source(only))) {
        return Ok(func.source(entries[0]));
    }

    // It goes right before the header, unless the loop's own code falls in from there.
    let above = func.prev_block(header).expect("ENTRY heads no loop");
    let falls_in_from_loop = func.fallthrough(above).is_some_and(|edge| !entries.contains(&edge));
    let preheader = func.new_block_after(if falls_in_from_loop { func.source(entries[0]) } else { above });
    let incoming: FxHashMap<Edge, Vec<Operand>> =
        entries.iter().map(|&edge| (edge, func.args(edge).to_vec())).collect();
    entries.iter().try_for_each(|&edge| func.redirect(edge, preheader, &[]))?;

    let mut args = incoming[&entries[0]].clone();
    for (index, arg) in args.iter_mut().enumerate() {
        if incoming.values().any(|other| other[index] != *arg) {
            let param = func.new_version(func.block_params(header)[index]);
            func.add_param(preheader, param, |edge| incoming[&edge][index]);
            *arg = param.into();
        }
    }
    func.jump(preheader, header, &args);
    Ok(preheader)
}
