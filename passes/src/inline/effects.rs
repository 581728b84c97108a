//! The most that a call of a function may do.

use cfgopt_analysis::Loops;
use cfgopt_ir::{Call, Effects, Function, Inst, Symbols, Terminator, Unassigned};

/// The callees must have theirs already, unless they are in a cycle with `func`.
pub(super) fn of(func: &Function, symbols: &Symbols, is_recursive: bool) -> Effects {
    let of_call = |call: Call| {
        if func.symbol_of(call.callee) == func.symbol() && func.symbol().is_some() {
            Effects::Pure
        } else {
            symbols.effects_of(func, call)
        }
    };
    let of_stmts = func.all_stmts().map(|stmt| match stmt.inst {
        Inst::Load { .. } | Inst::LoadVar { .. } => Effects::Reads,
        Inst::Print { .. } | Inst::Read { .. } => Effects::Observable,
        Inst::Call(call) => of_call(call),
        Inst::Store { .. }
        | Inst::StoreVar { .. }
        | Inst::Alloc { .. }
        | Inst::Free { .. }
        | Inst::AddressOf { .. } => Effects::Any,
        _ => Effects::Pure,
    });
    let of_terminators = func.blocks().map(|block| match func.terminator(block) {
        Terminator::Invoke(call) => of_call(call),
        Terminator::Throw(_) | Terminator::Halt => Effects::Observable,
        _ => Effects::Pure,
    });
    let effects = of_stmts.chain(of_terminators).max().unwrap_or(Effects::Pure);
    let may_not_end =
        || is_recursive || func.unassigned() == Unassigned::Input || !func.analysis::<Loops>().is_empty();
    if effects < Effects::Observable && may_not_end() { Effects::Observable } else { effects }
}
