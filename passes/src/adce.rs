//! Like `dce`, but a branch too is needed only if something needed depends on which way it goes
//! (Cytron et al., 1991).
//!
//! Loops always count as needed, so an endless one stays. Needs SSA. Near-linear.

use cfgopt_analysis::{DefUse, Dominators, Postdominators};
use cfgopt_ir::{Block, Function, Site, Symbols, Terminator};

use crate::{Context, Needs, Pass, dce, unreachable};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("adce", "Remove dead code, and the branches that only dead code depends on", run)
        .needs(Needs::Ssa)
}

fn run(func: &mut Function, symbols: &Symbols, context: &mut Context<'_>) {
    unreachable::run(func, context);
    if func.blocks().all(|block| func.succs(block).len() < 2) {
        return dce::run(func, symbols, context);
    }
    let (dominators, postdominators) = (func.analysis::<Dominators>(), func.analysis::<Postdominators>());
    if !postdominators.fake_sources().is_empty() {
        context.count("functions with an endless loop, whose branches all stay", 1);
        return dce::run(func, symbols, context);
    }

    let def_use = func.analysis::<DefUse>();
    let mut terminators = func.block_table(None);
    let mut pending = Vec::new();
    for node in def_use.nodes() {
        let block = def_use.block(node);
        let is_root = match def_use.site(node) {
            Site::Stmt(id) => dce::must_stay(func, symbols, func[id].inst),
            Site::Terminator => {
                terminators[block] = Some(node);
                let must_stay = |&edge| {
                    func.is_preserved(edge) || dominators.rank(func.target(edge)) <= dominators.rank(block)
                };
                !matches!(
                    func.terminator(block),
                    Terminator::Jump | Terminator::Branch(_) | Terminator::Switch { .. }
                ) || dominators.is_reachable(block) && func.succs(block).iter().any(must_stay)
            }
            site => site == Site::Outputs,
        };
        pending.extend(is_root.then_some(node));
    }
    let mut is_needed = def_use.table(false);
    let mut block_is_needed = func.block_table(false);
    let mut controllers = postdominators.frontiers(func);
    while let Some(node) = pending.pop() {
        if std::mem::replace(&mut is_needed[node], true) {
            continue;
        }
        pending.extend(def_use.inputs(node).iter().filter(|&&input| !is_needed[input]));
        let block = def_use.block(node);
        // Which argument a phi gets depends on which edge is taken.
        if let Site::Arg(..) = def_use.site(node) {
            pending.extend(terminators[block]);
        }
        if !std::mem::replace(&mut block_is_needed[block], true) {
            controllers.visit_new(block, |controller| pending.extend(terminators[controller]));
        }
    }
    drop(controllers);

    dce::sweep(func, &def_use, &is_needed, context);
    let is_dead = |&block: &Block| {
        func.terminator(block) != Terminator::Jump && terminators[block].is_some_and(|node| !is_needed[node])
    };
    let dead: Vec<Block> = func.blocks().filter(is_dead).collect();
    dead.iter().for_each(|&block| func.keep_only(func.succs(block)[0]));
    context.count("branches removed", dead.len());
    if !dead.is_empty() {
        unreachable::run(func, context);
    }
}
