//! Like `dce`, but a branch too is needed only if something needed depends on which way it goes
//! (Cytron et al., 1991).
//!
//! Loops always count as needed, so an endless one stays. Needs SSA. Near-linear.

use cfgopt_analysis::{DefUse, Dominators, Postdominators};
use cfgopt_ir::{Block, Edge, Function, Site, Symbols, Terminator};

use crate::support::{dead_code, remove_unreachable, take_always};
use crate::{At, Context, Needs, Pass};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("adce", "Remove dead code, and the branches that only dead code depends on", run)
        .needs(Needs::Ssa)
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    remove_unreachable(func, context);
    if func.blocks().all(|block| func.succs(block).len() < 2) {
        return dead_code::remove(func, context);
    }
    let (dominators, postdominators) = (func.analysis::<Dominators>(), func.analysis::<Postdominators>());
    if !postdominators.fake_sources().is_empty() {
        context.declined(
            func,
            At::Function,
            "functions with an endless loop, whose branches all stay",
            |_| "all branches stay: the code has a loop with no way out".to_owned(),
        );
        return dead_code::remove(func, context);
    }
    let def_use = func.analysis::<DefUse>();
    let (mut terminators, mut pending) = (func.block_table(None), Vec::new());
    for node in def_use.nodes() {
        let is_root = match def_use.site(node) {
            Site::Stmt(id) => dead_code::must_stay(func, context.purity, func[id].inst),
            Site::Terminator => {
                terminators[def_use.block(node)] = Some(node);
                terminator_must_stay(func, &dominators, def_use.block(node))
            }
            site => site == Site::Outputs,
        };
        if is_root {
            pending.push(node);
        }
    }

    let (mut is_needed, mut needed_blocks) = (def_use.table(false), func.block_set());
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
        if needed_blocks.insert(block) {
            controllers.visit_new(block, |controller| pending.extend(terminators[controller]));
        }
    }

    dead_code::sweep(func, &def_use, &is_needed, context);
    let is_dead = |&block: &Block| {
        func.terminator(block) != Terminator::Jump && terminators[block].is_some_and(|node| !is_needed[node])
    };
    let any_way: Vec<Edge> = func.blocks().filter(is_dead).map(|block| func.succs(block)[0]).collect();
    for block in any_way.iter().map(|&edge| func.source(edge)) {
        context.changed(func, At::End(block), "branches removed", |say| {
            format!("removed {}: nothing that is needed depends on which way it goes", say.end(block))
        });
    }
    take_always(func, &any_way, context);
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
