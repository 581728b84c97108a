//! Makes a function that calls `setjmp` safe for every pass and back end.
//!
//! `longjmp` comes back along no edge of the graph. So each variable that lives across the call goes to
//! memory for good, where no pass drops an assignment or keeps a copy.

use cfgopt_analysis::Liveness;
use cfgopt_ir::{Function, Inst, Operand, Set, Symbols, Var};

use super::memory_variables;

pub(crate) fn protect(func: &mut Function, symbols: &Symbols) {
    if func.returns_twice && func.is_ssa() || !func.calls_setjmp(symbols) {
        return;
    }
    func.returns_twice = true;
    let vars: Vec<Var> = live_across(func, symbols).iter().filter(|&var| func.is_register(var)).collect();
    memory_variables::spill(func, &vars);
    if !func.is_ssa() {
        memory_variables::rejoin(func);
    }
}

fn live_across(func: &Function, symbols: &Symbols) -> Set<Var> {
    let is_setjmp = |inst: Inst| matches!(inst, Inst::Call(call) if func.const_of(call.callee).is_some_and(|callee| func.is_setjmp(callee, symbols)));
    let (liveness, mut across) = (func.analysis::<Liveness>(), func.var_set());
    for block in func.blocks().filter(|&block| func.insts_and_call(block).any(|(inst, _)| is_setjmp(inst))) {
        let mut live: rustc_hash::FxHashSet<Var> = liveness.at_end(block).collect();
        func.each_terminator_operand(block, |operand: Operand| live.extend(operand.var()));
        for (inst, _) in func.insts_and_call(block).rev() {
            if let Some(dest) = inst.dest() {
                live.remove(&dest);
            }
            if is_setjmp(inst) {
                across.extend(live.iter().copied());
            }
            func.each_operand(&inst, |operand| live.extend(operand.var()));
        }
    }
    across
}
