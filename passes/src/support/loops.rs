//! The ways into and around a loop.

use cfgopt_analysis::{Dominators, Loop, Loops};
use cfgopt_ir::{Block, Edge, Function, Terminator};
use cfgopt_target::Description;

use super::can_duplicate;

pub(crate) fn has_loops(func: &Function) -> bool {
    func.analysis::<Dominators>().has_cycle()
}

pub(crate) fn is_preheader(func: &Function, block: Block) -> bool {
    block.is_real() && func.terminator(block) == Terminator::Jump
}

/// The jump from the preheader of a natural loop, if it has one.
pub(crate) fn loop_entry(func: &Function, loops: &Loops, of: Loop) -> Option<Edge> {
    let mut entries =
        func.preds(loops.header(of)).iter().filter(|&&edge| !loops.contains(of, func.source(edge)));
    let entry = *entries.next().filter(|_| !loops.is_irreducible(of))?;
    (entries.next().is_none() && is_preheader(func, func.source(entry))).then_some(entry)
}

/// The loop's back edge, if it has only one.
pub(crate) fn only_back_edge(func: &Function, loops: &Loops, of: Loop) -> Option<Edge> {
    let mut back_edges =
        func.preds(loops.header(of)).iter().filter(|&&edge| loops.contains(of, func.source(edge)));
    back_edges.next().copied().filter(|_| back_edges.next().is_none())
}

/// The number of its statements and terminators.
pub(crate) fn loop_size(func: &Function, loops: &Loops, of: Loop) -> usize {
    loops.blocks(of).iter().map(|&block| func.stmts(block).len() + 1).sum()
}

/// Whether its blocks can be copied, and the edges into them moved.
pub(crate) fn can_copy_loop(func: &Function, loops: &Loops, of: Loop, target: &Description) -> bool {
    loops.blocks(of).iter().all(|&block| {
        can_duplicate(func, block, target)
            && func.preds(block).iter().all(|&edge| func.check_movable(edge).is_ok())
    })
}

/// Points a movable edge at a block that has the same parameters as its target, such as a copy of that.
pub(crate) fn lead_to(func: &mut Function, edge: Edge, block: Block) {
    let args = func.args(edge).to_vec();
    func.redirect(edge, block, &args).expect("the edge was found movable");
}
