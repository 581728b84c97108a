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

use cfgopt_analysis::Dominators;
use cfgopt_ir::{Block, Claim, Edge, EdgeKind, Function, Operand, Pinned};
use rustc_hash::FxHashMap;

use crate::support::loops::is_preheader;
use crate::support::remove_unreachable;
use crate::{At, Context, Pass};

const NAME: &str = "preheaders";

pub(crate) fn pass() -> Pass {
    Pass::on_functions(NAME, "Give each natural loop a preheader", |func, _, context| {
        // Without a label, one that only falls through would not show in the text.
        for preheader in run(func, At::Block, context) {
            let label = func.new_name("preheader", Claim::Derived);
            func.set_label(preheader, label);
        }
    })
}

/// The preparation for a pass on loops.
pub(crate) fn unlabelled() -> Pass {
    Pass::on_functions(NAME, "", |func, _, context| {
        remove_unreachable(func, context);
        run(func, |_| At::Nowhere, context);
    })
}

/// Returns the new preheaders. `place` gives where to tell of the one for a header.
fn run(func: &mut Function, place: fn(Block) -> At, context: &mut Context<'_>) -> Vec<Block> {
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
        match added {
            Ok(_) => context.changed(func, place(header), "preheaders added", |_| {
                "gave the loop a preheader: it had no block that runs just once before each entry".to_owned()
            }),
            Err(pinned) => {
                context.declined(func, At::Block(header), "loops whose entries cannot be moved", |_| {
                    format!("the loop gets no preheader: on one way in, {pinned}")
                })
            }
        }
        preheaders.extend(added);
    }
    preheaders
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
