//! Inlines small functions, and those with a single caller, from the leaves of the call graph up.
//!
//! It also removes the functions that nothing can call any more. Recursive calls stay, except that where
//! calls are costly a small function is inlined into itself. Needs SSA. Linear: the module's growth is
//! capped.

mod splice;

use cfgopt_analysis::{CallGraph, Callee, Components};
use cfgopt_ir::{
    Address, Block, Builtin, Const, Function, Inst, Module, Stmt, Symbol, Symbols, Table, Terminator,
    Unassigned,
};

use self::splice::splice;
use crate::{Context, Needs, Param, Pass, copyprop, merge};

const BUDGET: Param = Param {
    name: "budget",
    default: 24,
    max: 1 << 20,
    summary: "the most statements in a function that is copied",
};
/// A function with one caller is moved rather than copied, but huge functions are slow to optimise.
const SOLE_CALLER_FACTOR: usize = 16;
/// Down a chain of such calls the same code moves again at every level, so the total is capped.
const MOVES_PER_STATEMENT: usize = 2;
const MAX_FREE_MOVES: usize = 10_000;
/// The most that the slots of an inlined function may take.
const MAX_FRAME_BYTES: i64 = 512;
/// The module may grow by this many budgets, and by a quarter of its size.
const GROWTH_IN_BUDGETS: usize = 6;

pub(crate) fn pass() -> Pass {
    Pass::on_module("inline", "Inline small and once-called functions, and remove unused ones", run)
        .param(BUDGET)
        .needs(Needs::Ssa)
        // An indirect call becomes direct once its address is a constant.
        .after(copyprop::pass().only_if(has_indirect_call))
        .then(copyprop::pass())
        .then(merge::pass())
        .then(Pass::purity())
}

fn has_indirect_call(func: &Function) -> bool {
    func.all_stmts().any(|stmt| matches!(stmt.inst, Inst::Call(call) if !call.callee.is_const()))
}

fn run(module: &mut Module, context: &mut Context<'_>) {
    remove_unused(module, context);
    let Calls { index, bottom_up, is_recursive, mentions } = Calls::of(module);

    let budget = context.get(BUDGET) * context.target.costs.call;
    let mut growth_left = module.size() / 4 + GROWTH_IN_BUDGETS * budget;
    let mut moves_left = MOVES_PER_STATEMENT * module.size() + MAX_FREE_MOVES;
    let mut bodies: Vec<Option<Body>> = vec![None; module.functions.len()];
    for caller in bottom_up {
        for CallSite { block, at, callee } in call_sites(&module.functions[caller], &module.symbols) {
            let Some((callee, body)) = index[callee].and_then(|callee| Some((callee, bodies[callee]?)))
            else {
                continue;
            };
            let is_moved = mentions[callee] == 1 && body.size <= moves_left.min(SOLE_CALLER_FACTOR * budget);
            // A `halt` in a fragment would show its outputs.
            let changes_meaning = body.halts && module.functions[caller].is_fragment();
            let multiplies_memory =
                body.allocates && context.target.allocates_by_text && (!is_moved || is_recursive[caller]);
            // A frame that grows could make a recursion overflow the stack.
            let swells_frame =
                body.frame_bytes > MAX_FRAME_BYTES && module.functions[caller].name() != "main";
            if changes_meaning || multiplies_memory || swells_frame {
                continue;
            }
            let growth = if is_moved { 0 } else { body.size.saturating_sub(2) };
            if !is_moved && body.size > budget || growth > growth_left {
                context.count("calls over the budget", 1);
                continue;
            }
            growth_left -= growth;
            moves_left = moves_left.saturating_sub(module.functions[callee].size());
            let [func, callee] =
                module.functions.get_disjoint_mut([caller, callee]).expect("recursive calls stay");
            splice(func, block, at, callee, context.target);
            context.count("calls inlined", 1);
        }
        let func = &mut module.functions[caller];
        if !is_recursive[caller] {
            bodies[caller] = Body::of(func, &module.symbols);
        } else if context.target.costs.call > 1
            && Body::of(func, &module.symbols).is_some_and(|body| body.frame_bytes == 0)
        {
            growth_left -= inline_into_itself(func, &module.symbols, growth_left.min(2 * budget), context);
        }
    }
    remove_unused(module, context);
}

/// Which functions mention which, by calling them or by taking their address.
struct Calls {
    /// The place in the module of each function that has a body.
    index: Table<Symbol, Option<usize>>,
    /// Callees before callers, except within a cycle.
    bottom_up: Vec<usize>,
    is_recursive: Vec<bool>,
    /// One that can be called from outside counts as mentioned many times.
    mentions: Vec<usize>,
}

impl Calls {
    fn of(module: &Module) -> Self {
        let (graph, count) = (CallGraph::of(module), module.functions.len());
        let mentioned = |caller: usize| graph.mentions[caller].all().filter_map(Callee::index);
        let mut mentions = vec![0; count];
        for entry in entry_points(module) {
            mentions[entry] += 2;
        }
        for callee in (0..count).flat_map(mentioned) {
            mentions[callee] += 1;
        }
        let components = Components::of(count, mentioned);
        Self {
            bottom_up: components.iter().flatten().copied().collect(),
            is_recursive: (0..count).map(|each| components.is_on_cycle(each, mentioned(each))).collect(),
            index: graph.index,
            mentions,
        }
    }
}

/// A function that can be inlined.
#[derive(Clone, Copy)]
struct Body {
    /// Without the copies and jumps that the clean-up will remove.
    size: usize,
    halts: bool,
    allocates: bool,
    frame_bytes: i64,
}

impl Body {
    fn of(func: &Function, symbols: &Symbols) -> Option<Self> {
        let signature = symbols[func.symbol()?].signature()?;
        // Each of these needs a frame of its own.
        if signature.is_variadic
            || signature.has_structs()
            || func.returns_twice
            || func.all_stmts().any(|stmt| matches!(stmt.inst, Inst::Builtin { op: Builtin::Alloca, .. }))
        {
            return None;
        }
        let slot_size = |stmt: &Stmt| match stmt.inst {
            Inst::Builtin { op: Builtin::Slot, args, .. } => func.word_of(func.operands(args)[0]),
            _ => None,
        };
        let has = |test: fn(Inst) -> bool| func.all_stmts().any(|stmt| test(stmt.inst));
        // Labels, inputs and undeclared arrays belong to one function, and cannot be copied into another.
        if func.unassigned() == Unassigned::Input
            || func.pooled_consts().any(|constant| matches!(constant, Const::Array(_)))
            || has(|inst| matches!(inst, Inst::AddressOf { target: Address::Label(_), .. }))
            || func.edges().any(|edge| func.is_preserved(edge))
        {
            return None;
        }
        let size_of = |block| {
            let work =
                func.stmts(block).iter().filter(|stmt| !matches!(stmt.inst, Inst::Copy { .. })).count();
            let next = func.jump_edge(block).map(|edge| func.target(edge)).filter(|next| next.is_real());
            work + usize::from(next.is_none_or(|next| work > 0 && func.preds(next).len() > 1))
        };
        Some(Self {
            size: func.blocks().map(size_of).sum(),
            halts: func.pred_blocks(Block::EXIT).any(|block| func.terminator(block) == Terminator::Halt),
            allocates: has(|inst| matches!(inst, Inst::Alloc { .. })),
            frame_bytes: func.all_stmts().filter_map(slot_size).sum(),
        })
    }
}

struct CallSite {
    block: Block,
    at: usize,
    callee: Symbol,
}

/// The direct calls. Inlining one moves the rest of its block, so those of a block come last to first.
fn call_sites(func: &Function, symbols: &Symbols) -> Vec<CallSite> {
    let site = |block, (at, stmt): (usize, &Stmt)| {
        let Inst::Call(call) = stmt.inst else { return None };
        Some(CallSite { block, at, callee: symbols.direct_callee(func, call)?.0 })
    };
    func.blocks()
        .flat_map(|block| {
            func.stmts(block).iter().enumerate().rev().filter_map(move |stmt| site(block, stmt))
        })
        .collect()
}

/// Replaces all of the function's calls to itself by its body, for as many rounds as `room` allows,
/// and gives the growth. Most calls in a recursion are to its base cases, and these become tests.
fn inline_into_itself(
    func: &mut Function,
    symbols: &Symbols,
    room: usize,
    context: &mut Context<'_>,
) -> usize {
    const MAX_ROUNDS: usize = 3;
    let (body, mut growth) = (func.clone(), 0);
    for _ in 0..MAX_ROUNDS {
        let mut calls = call_sites(func, symbols);
        calls.retain(|call| Some(call.callee) == func.symbol());
        if growth + calls.len() * body.size() > room {
            break;
        }
        growth += calls.len() * body.size();
        context.count("recursive calls inlined", calls.len());
        for CallSite { block, at, .. } in calls {
            splice(func, block, at, &body, context.target);
        }
    }
    growth
}

/// The places in the module of the functions that can be called from outside, and of the fragment.
fn entry_points(module: &Module) -> Vec<usize> {
    let entries = module.entry_points();
    let is_entry = |&index: &usize| module.functions[index].symbol().is_none_or(|own| entries.contains(own));
    (0..module.functions.len()).filter(is_entry).collect()
}

fn remove_unused(module: &mut Module, context: &mut Context<'_>) {
    let entries = entry_points(module);
    if entries.len() < module.functions.len() {
        context.count("functions removed", CallGraph::remove_unused(module, entries));
    }
}
