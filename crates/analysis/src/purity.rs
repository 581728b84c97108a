//! The most that a call of each function may do. Linear.

use cfgopt_ir::{Builtin, Call, Function, Inst, Module, Signature, Symbol, Terminator, Unassigned};
use cfgopt_support::map_in_parallel;
use rustc_hash::FxHashMap;

use crate::{Components, Dominators};

/// The most that a call may do besides computing its result, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effects {
    /// Nothing, and it always returns unless it faults.
    Pure,
    /// It also reads memory.
    Reads,
    /// It may also print, read input, throw, halt or run for ever, but writes no memory.
    Observable,
    Any,
}

/// It stays true for as long as no function gains an effect. The default knows nothing.
#[derive(Clone, Debug, Default)]
pub struct Purity(FxHashMap<Symbol, (Effects, Signature)>);

impl Purity {
    pub fn of(module: &Module) -> Self {
        let index: FxHashMap<Symbol, usize> = module
            .functions
            .iter()
            .enumerate()
            .filter_map(|(index, func)| Some((func.symbol()?, index)))
            .collect();
        // A call that copies a struct uses memory, whatever its callee does.
        let callee = |func: &Function, call| {
            let (symbol, signature) = module.symbols.direct_callee(func, call)?;
            index.get(&symbol).copied().filter(|_| !signature.has_structs())
        };
        let mut bodies =
            map_in_parallel(module.functions.iter().collect(), module.size(), |func| Body::of(func, callee));
        let components = Components::of(bodies.len(), |caller| bodies[caller].callees.iter().copied());
        for cycle in components.iter() {
            let callees = || cycle.iter().flat_map(|&member| &bodies[member].callees).copied();
            let least =
                if components.is_on_cycle(cycle[0], callees()) { Effects::Observable } else { Effects::Pure };
            let reached = cycle.iter().copied().chain(callees());
            let effects = reached.map(|each| bodies[each].effects).fold(least, Effects::max);
            for &member in cycle {
                bodies[member].effects = effects;
            }
        }
        let known = index.into_iter().filter(|&(_, index)| bodies[index].effects != Effects::Any);
        let entry = |(symbol, index): (Symbol, usize)| {
            let signature =
                module.symbols[symbol].signature().filter(|signature| !signature.has_structs())?;
            Some((symbol, (bodies[index].effects, signature.clone())))
        };
        Self(known.filter_map(entry).collect())
    }

    /// The most that a call in `func` may do.
    #[inline]
    pub fn of_call(&self, func: &Function, call: Call) -> Effects {
        match func.symbol_of(call.callee).and_then(|callee| self.0.get(&callee)) {
            Some((effects, signature)) if signature.fits(func, call) => *effects,
            _ => Effects::Any,
        }
    }
}

/// What a function does itself, and which others it calls.
struct Body {
    effects: Effects,
    callees: Vec<usize>,
}

impl Body {
    fn of(func: &Function, callee: impl Fn(&Function, Call) -> Option<usize>) -> Self {
        let mut body = Self { effects: Effects::Pure, callees: Vec::new() };
        for (inst, _) in func.blocks().flat_map(|block| func.insts_and_call(block)) {
            let effects = match inst {
                Inst::Nop
                | Inst::Copy { .. }
                | Inst::Unary { .. }
                | Inst::Binary { .. }
                | Inst::Builtin { op: Builtin::Select, .. }
                | Inst::Catch { .. } => continue,
                Inst::Call(call) if let Some(callee) = callee(func, call) => {
                    body.callees.push(callee);
                    continue;
                }
                Inst::Load { .. } | Inst::LoadVar { .. } if !inst.has_effect() => Effects::Reads,
                Inst::Print { .. } | Inst::Read { .. } => Effects::Observable,
                _ => return Self { effects: Effects::Any, ..body },
            };
            body.effects = body.effects.max(effects);
        }
        // Outside SSA, any statement may name a global.
        if !func.is_ssa() && func.vars().any(|var| !func.is_register(var)) {
            body.effects = Effects::Any;
        }
        let stops = func
            .blocks()
            .any(|block| matches!(func.terminator(block), Terminator::Throw(_) | Terminator::Halt));
        if stops || func.unassigned() == Unassigned::Input || func.analysis::<Dominators>().has_cycle(func) {
            body.effects = body.effects.max(Effects::Observable);
        }
        body
    }
}
