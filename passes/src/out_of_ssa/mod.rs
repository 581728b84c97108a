//! Leaves SSA, and gives variables their own names back.
//!
//! Versions whose lifetimes do not overlap share a variable, the phis on hot edges choosing first.
//! What remains of a phi is a parallel copy on its edge, which is safe from the swap and lost-copy
//! problems. Near-linear, within a budget on the length of lifetimes.

mod coalesce;
mod lifetimes;
mod memory_variables;

use cfgopt_ir::{Block, Edge, EdgeKind, Form, Function, Inst, Operand, Raw, Stmt, Var};

use crate::{Context, Pass};

pub(crate) const NAME: &str = "out-of-ssa";

pub(crate) fn pass() -> Pass {
    Pass::on_functions(NAME, "Leave SSA form, coalescing phis and restoring names", |func, _, context| {
        run(func, context)
    })
}

fn run(func: &mut Function, context: &mut Context<'_>) {
    let has_phis = |func: &Function, block: Block| !func.block_params(block).is_empty();
    if !func.is_ssa() {
        if !func.all_blocks().any(|block| has_phis(func, block)) {
            return;
        }
        // Phis that were written by hand need not obey SSA.
        crate::ssa::enter(func, context);
    }
    crate::unreachable::run(func, context);
    Raw(func).set_form(Form::Mutable);
    memory_variables::name_directly(func);
    coalesce::rename(func, context);
    for block in func.all_blocks().filter(|&block| has_phis(func, block)).collect::<Vec<_>>() {
        let copies = remove_phis(func, block);
        context.count("copies inserted", copies);
    }
}

fn moves_on(func: &Function, edge: Edge) -> Vec<(Var, Operand)> {
    let pairs = func.block_params(func.target(edge)).iter().copied().zip(func.args(edge).iter().copied());
    pairs.filter(|&(param, arg)| arg != param.into() && !func.is_undefined(arg)).collect()
}

/// Whether code at the end of the edge's source runs on this edge only.
fn is_only_way_out(func: &Function, edge: Edge) -> bool {
    func.source(edge).is_real() && matches!(func.edge_kind(edge), EdgeKind::Jump | EdgeKind::Leave)
}

/// Returns the number of copies that took their place.
fn remove_phis(func: &mut Function, block: Block) -> usize {
    let needs_copies = |func: &Function, edge: Edge| !moves_on(func, edge).is_empty();
    if let Some(&edge) =
        func.preds(block).iter().find(|&&edge| func.catches(block) && needs_copies(func, edge))
    {
        // This moves the `catch` and adds a phi for it, so it comes before any copy is placed.
        _ = func.split_edge(edge);
    }
    let is_stuck = |&edge: &Edge| func.edge_kind(edge) == EdgeKind::Computed && needs_copies(func, edge);
    if func.preds(block).iter().any(is_stuck) {
        pass_through_temporaries(func, block);
    }
    let (mut copies, mut computed_from) = (0, rustc_hash::FxHashSet::default());
    let mut edges = func.preds(block).to_vec();
    edges.sort_unstable();
    for edge in edges {
        let (moves, source) = (moves_on(func, edge), func.source(edge));
        let is_computed = func.edge_kind(edge) == EdgeKind::Computed;
        // Of several computed edges between two blocks, only the first is ever taken.
        if is_computed && !computed_from.insert(source) || moves.is_empty() {
            continue;
        }
        let pos = func.terminator_pos(source);
        let insts = func.sequence_copies(&moves);
        copies += insts.len();
        let stmts: Vec<Stmt> = insts.into_iter().map(|inst| Stmt { inst, pos }).collect();
        if is_computed || is_only_way_out(func, edge) {
            func.insert(source, func.stmts(source).len(), &stmts);
        } else {
            let home = Raw(func).block_starting(edge);
            func.prepend(home, &stmts);
        }
    }
    func.retain_params(block, |_, _| false);
    copies
}

/// A computed edge has no room for copies. Those before the jump run whichever way it goes, so
/// they must write variables that nothing else reads.
fn pass_through_temporaries(func: &mut Function, block: Block) {
    let params = func.block_params(block).to_vec();
    let temporaries: Vec<Var> = params.iter().map(|&param| func.new_version(param)).collect();
    for (index, &temporary) in (0..).zip(&temporaries) {
        Raw(func).rename(block, cfgopt_ir::Site::Param(index), Some(temporary), std::iter::empty());
    }
    let copy = |(&dest, &src): (&Var, &Var)| Stmt {
        inst: Inst::Copy { dest, src: src.into() },
        pos: func.block_pos(block),
    };
    func.prepend(block, &params.iter().zip(&temporaries).map(copy).collect::<Vec<_>>());
}
