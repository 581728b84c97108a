//! Like `dce`, but a branch too is needed only if something needed depends on which way it goes
//! (Cytron et al., 1991).
//!
//! Loops always count as needed, so an endless one stays. Needs SSA. Near-linear.

use cfgopt_analysis::{Dominators, Postdominators};
use cfgopt_ir::{Block, Edge, Function, Symbols, Terminator};

use crate::support::marks::Marks;
use crate::support::{dead_code, remove_unreachable, take_always};
use crate::{At, Context, Needs, Pass};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("adce", "Remove dead code, and the branches that only dead code depends on", run)
        .needs(Needs::Ssa)
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    remove_unreachable(func, context);
    let dominators = func.analysis::<Dominators>();
    let mut marks = Marks::of(func, context.purity, |marks, block| {
        terminator_must_stay(func, &dominators, block) || plainly_decides(func, marks, block)
    });
    let is_undecided = |&block: &Block| !marks.has_terminator(block) && func.jump_edge(block).is_none();
    let mut dead: Vec<Block> = func.blocks().filter(is_undecided).collect();
    if dead.iter().all(|&block| plainly_decides(func, &marks, block)) {
        keep(&mut marks, &dead);
    } else {
        keep_controllers(func, &mut marks, &dead, context);
    }
    dead.retain(|&block| !marks.has_terminator(block));
    let any_way: Vec<Edge> = dead.iter().map(|&block| func.succs(block)[0]).collect();
    let dead_code = marks.into_dead();
    dead_code::sweep(func, &dead_code, context);
    for block in any_way.iter().map(|&edge| func.source(edge)) {
        context.changed(func, At::End(block), "branches removed", |say| {
            format!("removed {}: nothing that is needed depends on which way it goes", say.end(block))
        });
    }
    take_always(func, &any_way, context);
}

/// Whether something needed depends on the branch, as far as its successors show. That settles most, and
/// spares the postdominators. Two blocks cannot both postdominate it, and one that only it leads to does so
/// only if the branch ends a loop.
fn plainly_decides(func: &Function, marks: &Marks<'_>, block: Block) -> bool {
    let mut needed = func.succ_blocks(block).filter(|&succ| marks.has_block(succ));
    func.succs(block).len() > 1
        && needed
            .next()
            .is_some_and(|first| func.preds(first).len() == 1 || needed.any(|other| other != first))
}

fn keep(marks: &mut Marks<'_>, branches: &[Block]) {
    for &block in branches {
        marks.mark_terminator(block);
    }
    marks.settle();
}

/// Keeps each of `undecided` that a needed block depends on.
fn keep_controllers(func: &Function, marks: &mut Marks<'_>, undecided: &[Block], context: &Context<'_>) {
    let postdominators = func.analysis::<Postdominators>();
    if !postdominators.fake_sources().is_empty() {
        let figure = "functions with an endless loop, whose branches all stay";
        context.declined(func, At::Function, figure, |_| {
            "all branches stay: the code has a loop with no way out".to_owned()
        });
        return keep(marks, undecided);
    }
    let mut controllers = postdominators.frontiers(func);
    while let Some(block) = marks.found_blocks.pop() {
        controllers.visit_new(block, |controller| marks.mark_terminator(controller));
        marks.settle();
    }
}

/// Every cycle has an edge that points backward in the order of the dominator tree.
fn terminator_must_stay(func: &Function, dominators: &Dominators, block: Block) -> bool {
    let must_stay = |&edge: &Edge| {
        func.is_preserved(edge) || dominators.rank(func.target(edge)) <= dominators.rank(block)
    };
    match func.terminator(block) {
        Terminator::Jump | Terminator::Branch(_) | Terminator::Switch { .. } => {
            func.succs(block).iter().any(must_stay)
        }
        _ => true,
    }
}
