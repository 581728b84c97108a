//! Leaves SSA, and gives variables their own names back.
//!
//! Versions whose lifetimes do not overlap share a variable, the phis on hot edges choosing first.
//! What remains of a phi is a parallel copy on its edge, which is safe from the swap and lost-copy
//! problems. A back edge gets no jump for its copies: they stand before its branch, or fall into the
//! header. Near-linear, within a budget on the length of lifetimes.

mod coalesce;
mod lifetimes;
mod literals;
pub(crate) mod order;
mod share;

use cfgopt_analysis::Dominators;
use cfgopt_ir::{Block, Edge, EdgeKind, Form, Function, Inst, Operand, Raw, Stmt, Storage, Symbols, Var};
use rustc_hash::{FxHashMap, FxHashSet};

use self::coalesce::Classes;
use crate::support::{into_ssa, memory_variables, remove_unreachable};
use crate::{At, Context, Pass};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("out-of-ssa", "Leave SSA form, coalescing phis and restoring names", run)
        .only_if(has_work)
}

pub(crate) fn has_work(func: &Function) -> bool {
    func.is_ssa() || func.blocks_in_any_order().any(|block| !func.block_params(block).is_empty())
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    // Phis that were written by hand need not obey SSA.
    into_ssa::enter(func, context);
    remove_unreachable(func, context);
    context.changed(func, At::Nowhere, None, |_| "gave the variables their names back".to_owned());
    if !context.target.has_literal_operands {
        literals::share_with_tests(func, context);
    }
    order::put_last_uses_first(func, context);
    Raw(func).set_form(Form::Mutable);
    Raw(func).set_shows_ssa(false);
    memory_variables::rejoin(func);
    let keeps_names = context.target.costs.keeps_names;
    let mut classes = Classes::of(func, keeps_names);
    if share::share_copies(func, |param, arg| classes.are_one(param, arg)) {
        classes = Classes::of(func, keeps_names);
    }
    context.count("lifetimes overestimated at the budget", classes.overestimated);
    let joins: Vec<Block> = func.all_blocks().filter(|&block| !func.block_params(block).is_empty()).collect();
    let mut places = place_on_back_edges(func, &joins, &mut classes, context);
    // The user's own copy needed no block and no jump.
    for edge in std::mem::take(&mut classes.kept_apart) {
        if is_branch(func, edge) && classes.may_copy_early(func, edge) {
            places.insert(edge, Place::BeforeBranch);
        }
    }
    classes.rename(func);
    let entries = if context.explains() { loop_entries(func, &joins) } else { FxHashSet::default() };
    for block in joins {
        remove_phis(func, block, &places, |func, copy, edge| {
            tell_copy(func, copy, edge, &entries, context);
        });
    }
    for var in func.vars() {
        if func[var].storage == Storage::Spilled && !func.returns_twice {
            Raw(func).set_storage(var, Storage::Register);
        }
    }
}

/// Where the copies for an edge of a branch go, if not into a block on it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    BeforeBranch,
    /// In a block that falls into the header. The way into the loop then has the jump.
    BeforeHeader,
}

fn is_branch(func: &Function, edge: Edge) -> bool {
    matches!(func.edge_kind(edge), EdgeKind::True | EdgeKind::False)
}

fn place_on_back_edges(
    func: &Function,
    joins: &[Block],
    classes: &mut Classes,
    context: &Context<'_>,
) -> FxHashMap<Edge, Place> {
    let mut places = FxHashMap::default();
    for &header in joins {
        let dominators = func.analysis::<Dominators>();
        let is_back = |edge: Edge| dominators.dominates(header, func.source(edge));

        let above = func.prev_block(header).and_then(|above| func.fallthrough(above));
        let mut has_room = !above.is_some_and(is_back);
        for &edge in func.preds(header).iter().filter(|&&edge| is_branch(func, edge) && is_back(edge)) {
            let mut pairs = func.block_params(header).iter().zip(func.args(edge));
            if pairs.all(|(&param, arg)| arg.var().is_some_and(|arg| classes.are_one(param, arg))) {
                continue;
            }
            // Before the branch they would run on the last trip too.
            if !context.target.costs.counts_instructions && classes.may_copy_early(func, edge) {
                places.insert(edge, Place::BeforeBranch);
            } else if std::mem::take(&mut has_room) {
                places.insert(edge, Place::BeforeHeader);
            }
        }
    }
    places
}

fn moves_on(func: &Function, edge: Edge) -> Vec<(Var, Operand)> {
    let pairs = func.block_params(func.target(edge)).iter().copied().zip(func.args(edge).iter().copied());
    pairs.filter(|&(param, arg)| arg != param.into() && !func.is_undefined(arg)).collect()
}

/// Whether code at the end of the edge's source runs on this edge only.
fn is_only_way_out(func: &Function, edge: Edge) -> bool {
    func.source(edge).is_real() && matches!(func.edge_kind(edge), EdgeKind::Jump | EdgeKind::Leave)
}

fn loop_entries(func: &Function, joins: &[Block]) -> FxHashSet<Edge> {
    let dominators = func.analysis::<Dominators>();
    let is_back = |edge: &Edge| dominators.dominates(func.target(*edge), func.source(*edge));
    let headers = joins.iter().map(|&join| func.preds(join)).filter(|preds| preds.iter().any(is_back));
    headers.flatten().copied().filter(|edge| !is_back(edge)).collect()
}

/// A copy on the way into a loop is a first value, which the user wrote too.
#[inline]
fn tell_copy(func: &Function, copy: Inst, edge: Edge, entries: &FxHashSet<Edge>, context: &Context<'_>) {
    let Inst::Copy { dest, src } = copy else { return };
    let join = func.target(edge);
    let at = if func[dest].name.is_none() || entries.contains(&edge) { At::Nowhere } else { At::Block(join) };
    context.changed(func, at, "copies inserted", |say| {
        let (name, join) = (say.value(dest), say.block(join));
        match say.value(src) == name {
            true => format!("copied {name} on a way into {join}: two of its values are needed at once"),
            false if src.var().is_some_and(|src| func[src].name.is_none()) => {
                format!("copied a temporary to {name} on a way into {join}: values of {name} meet there")
            }
            false => format!("put {} on a way into {join}: values of {name} meet there", say.code(copy)),
        }
    });
}

fn remove_phis(
    func: &mut Function,
    block: Block,
    places: &FxHashMap<Edge, Place>,
    tell: impl Fn(&Function, Inst, Edge),
) {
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
    let mut computed_from = FxHashSet::default();
    let (mut edges, mut way_round) = (func.preds(block).to_vec(), None);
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
        for &copy in &insts {
            tell(func, copy, edge);
        }
        let stmts: Vec<Stmt> = insts.into_iter().map(|inst| Stmt { inst, pos }).collect();
        let place = places.get(&edge).copied();
        if is_computed || is_only_way_out(func, edge) || place == Some(Place::BeforeBranch) {
            func.insert(source, func.stmts(source).len(), &stmts);
        } else {
            let home = Raw(func).block_starting(edge);
            func.prepend(home, &stmts);
            if place == Some(Place::BeforeHeader) {
                way_round = Some(home);
            }
        }
    }
    func.retain_params(block, |_, _| false);
    if let Some(home) = way_round {
        // The jump into the loop needs a block to stand in.
        if func.prev_block(block) == Some(Block::ENTRY) {
            func.first_block();
        }
        func.move_block_after(home, func.prev_block(block).expect("ENTRY heads no loop"));
    }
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
