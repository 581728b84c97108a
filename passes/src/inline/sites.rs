//! The direct calls of a function, with how often each runs and what it passes. Linear.

use cfgopt_analysis::{Counts, Dominators, Loops};
use cfgopt_ir::{Block, Builtin, Function, Inst, Operand, Set, Symbol, Symbols, Terminator};

use super::body::Params;
use crate::Context;
use crate::support::alias::Aliases;

/// A call that a profile has seen this often is hot.
const HOT_COUNT: u64 = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Heat {
    /// It is on a way to an error, or a profile never saw it.
    Cold,
    Plain,
    InLoop,
    Hot,
}

pub(super) struct CallSite {
    pub(super) block: Block,
    pub(super) at: usize,
    pub(super) callee: Symbol,
    pub(super) heat: Heat,
    pub(super) arguments: usize,
    pub(super) constants: Params,
    /// The arguments that point into objects of the caller's own.
    pub(super) locals: Params,
}

/// Inlining a call moves the rest of its block, so those of a block come last to first.
pub(super) fn call_sites(
    func: &Function,
    symbols: &Symbols,
    context: &Context<'_>,
    is_wanted: impl Fn(Symbol) -> bool,
) -> Vec<CallSite> {
    let (mut calls, mut has_objects) = (Vec::new(), false);
    for block in func.blocks() {
        for (at, stmt) in func.stmts(block).iter().enumerate().rev() {
            match stmt.inst {
                Inst::Call(call) if let Some((callee, _)) = symbols.direct_callee(func, call) => {
                    calls.extend(is_wanted(callee).then_some((block, at, callee, call.args)));
                }
                Inst::Alloc { .. } | Inst::Builtin { op: Builtin::Slot, .. } => has_objects = true,
                _ => {}
            }
        }
    }
    if calls.is_empty() {
        return Vec::new();
    }
    let (loops, aliases) = (func.analysis::<Loops>(), has_objects.then(|| func.analysis::<Aliases>()));
    let counts = (!context.weights.is_empty()).then(|| Counts::new(func, context.weights));
    // Where every statement costs the same, a call that runs once is as well worth saving as any other.
    let doomed = (context.target.costs.call > 1).then(|| doomed_blocks(func));
    let heat = |block: Block| match counts.as_ref().and_then(|counts| counts.blocks[block]) {
        Some(0) => Heat::Cold,
        Some(HOT_COUNT..) => Heat::Hot,
        _ if doomed.as_ref().is_some_and(|doomed| doomed.contains(block)) => Heat::Cold,
        _ if loops.innermost(block).is_some() => Heat::InLoop,
        _ => Heat::Plain,
    };
    let is_local = |arg: Operand| {
        aliases
            .as_ref()
            .and_then(|aliases| aliases.object_of(func, arg))
            .is_some_and(|object| !object.is_const())
    };
    let site = |(block, at, callee, args)| {
        let args = func.operands(args);
        let those = |test: &dyn Fn(Operand) -> bool| {
            args.iter().zip(0..Params::BITS).map(|(&arg, index)| Params::from(test(arg)) << index).sum()
        };
        let (constants, locals) = (those(&Operand::is_const), those(&is_local));
        CallSite { block, at, callee, heat: heat(block), arguments: args.len(), constants, locals }
    };
    calls.into_iter().map(site).collect()
}

/// The blocks that are marked cold, and those that lead only to such or to `unreachable`.
fn doomed_blocks(func: &Function) -> Set<Block> {
    let mut doomed = func.block_set();
    for &block in func.analysis::<Dominators>().preorder().iter().rev().filter(|block| block.is_real()) {
        let is_cold = func.is_cold(block) && func.terminator(block) != Terminator::Halt;
        if is_cold || func.succ_blocks(block).all(|succ| doomed.contains(succ)) {
            doomed.insert(block);
        }
    }
    doomed
}
