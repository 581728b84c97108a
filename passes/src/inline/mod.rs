//! Inlines small functions, and those with a single caller, from the leaves of the call graph up.
//!
//! On the way it records what each function may do, which lets other passes treat calls as pure,
//! and it removes the functions that `main` can no longer reach. Recursive calls stay, except that
//! for native code a small function is inlined into itself. Needs SSA. Linear: the module's growth is capped.

mod call_graph;
mod effects;
mod splice;

use cfgopt_ir::{Address, Block, Const, Function, Inst, Module, Stmt, Symbols, Terminator, Unassigned};

use self::call_graph::CallGraph;
use crate::{Context, Needs, Param, Pass, Target};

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
/// The module may grow by this many budgets, and by a quarter of its size.
const GROWTH_IN_BUDGETS: usize = 6;
/// In machine code a call also saves and restores registers, so more is worth copying.
const NATIVE_FACTOR: usize = 3;

pub(crate) fn pass() -> Pass {
    Pass::on_module(
        "inline",
        "Inline small and once-called functions, find pure ones, and remove unused ones",
        run,
    )
    .param(BUDGET)
    .needs(Needs::Ssa)
}

fn run(module: &mut Module, context: &mut Context<'_>) {
    // An indirect call becomes direct once its address is a constant.
    let is_indirect = |stmt: &Stmt| matches!(stmt.inst, Inst::Call(call) if !call.callee.is_const());
    for func in module.functions.iter_mut().filter(|func| func.all_stmts().any(is_indirect)) {
        crate::copyprop::run(func, &module.symbols, context);
    }
    remove_unused(module, context);
    let graph = CallGraph::of(module);
    let is_closed = module.start().is_some();
    let is_native = context.target == Target::Native;
    let budget = context.get(BUDGET) * if is_native { NATIVE_FACTOR } else { 1 };
    let mut sizes: Vec<Option<usize>> = vec![None; module.functions.len()];
    let mut growth_left = module.size() / 4 + GROWTH_IN_BUDGETS * budget;
    let mut moves_left = MOVES_PER_STATEMENT * module.size() + MAX_FREE_MOVES;
    for &caller in &graph.bottom_up {
        // A split leaves the rest of the block behind, so its calls are taken last to first.
        for block in module.functions[caller].blocks().collect::<Vec<Block>>() {
            for index in (0..module.functions[caller].stmts(block).len()).rev() {
                let func = &module.functions[caller];
                let Inst::Call(call) = func.stmts(block)[index].inst else { continue };
                let Some(callee) =
                    module.symbols.direct_callee(func, call).and_then(|(symbol, _)| graph.index[symbol])
                else {
                    continue;
                };
                let Some(size) =
                    sizes[callee].filter(|_| !(func.is_fragment() && halts(&module.functions[callee])))
                else {
                    continue;
                };
                let is_moved = is_closed
                    && graph.mentions[callee] == 1
                    && size <= moves_left.min(SOLE_CALLER_FACTOR * budget);
                let growth = if is_moved { 0 } else { size.saturating_sub(2) };
                if !is_moved && size > budget || growth > growth_left {
                    context.count("calls over the budget", 1);
                    continue;
                }
                growth_left -= growth;
                moves_left = moves_left.saturating_sub(size);
                let [func, callee] =
                    module.functions.get_disjoint_mut([caller, callee]).expect("recursive calls stay");
                splice::splice(func, block, index, callee, context.target);
                context.count("calls inlined", 1);
            }
        }
        let func = &mut module.functions[caller];
        if is_native && graph.is_recursive[caller] && can_inline(func) {
            growth_left -= inline_into_itself(func, &module.symbols, growth_left.min(2 * budget), context);
        }
        if func.revision() != graph.revisions[caller] {
            crate::copyprop::run(func, &module.symbols, context);
            crate::merge::run(func, context);
        }
        let effects = effects::of(func, &module.symbols, graph.is_recursive[caller]);
        module.symbols.effects.extend(func.symbol().map(|symbol| (symbol, effects)));
        func.forget_analyses();
        sizes[caller] = (!graph.is_recursive[caller] && can_inline(func)).then(|| func.size());
    }
    remove_unused(module, context);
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
    let calls_itself = |func: &Function, stmt: &Stmt| matches!(stmt.inst, Inst::Call(call) if symbols.direct_callee(func, call).is_some_and(|(callee, _)| Some(callee) == func.symbol()));
    for _ in 0..MAX_ROUNDS {
        let in_block = |block| (0..func.stmts(block).len()).rev().map(move |index| (block, index));
        let calls: Vec<(Block, usize)> = func
            .blocks()
            .flat_map(in_block)
            .filter(|&(block, index)| calls_itself(func, &func.stmts(block)[index]))
            .collect();
        if growth + calls.len() * body.size() > room {
            break;
        }
        growth += calls.len() * body.size();
        context.count("recursive calls inlined", calls.len());
        calls
            .into_iter()
            .for_each(|(block, index)| splice::splice(func, block, index, &body, context.target));
    }
    growth
}

fn halts(func: &Function) -> bool {
    func.pred_blocks(Block::EXIT).any(|block| func.terminator(block) == Terminator::Halt)
}

/// Labels, inputs and undeclared arrays belong to one function, and cannot be copied into another.
fn can_inline(func: &Function) -> bool {
    func.unassigned() != Unassigned::Input
        && !func.pooled_consts().any(|constant| matches!(constant, Const::Array(_)))
        && !func
            .all_stmts()
            .any(|stmt| matches!(stmt.inst, Inst::AddressOf { target: Address::Label(_), .. }))
        && !func.edges().any(|edge| func.is_preserved(edge))
}

fn remove_unused(module: &mut Module, context: &mut Context<'_>) {
    if let Some(is_used) = call_graph::used_from_start(module) {
        let mut is_used = is_used.into_iter();
        let before = module.functions.len();
        module.functions.retain(|_| is_used.next() == Some(true));
        context.count("functions removed", before - module.functions.len());
    }
}
