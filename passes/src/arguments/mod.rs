//! Moves constant arguments into their functions and constant results out of them, and removes the
//! parameters and results that nothing needs.
//!
//! ```text
//!   func f(a, k, u) { return a * k }  x = call f(y, 2, z)   ⇒   func f(a) { return a * 2 }  x = call f(y)
//! ```
//!
//! A function is changed only if every call of it is in sight. Values are followed through calls that just
//! pass them on, recursive ones too. Needs SSA. Linear.

mod constants;
mod unused;

use cfgopt_analysis::{CallGraph, Callee};
use cfgopt_ir::{Call, Function, Inst, Module, Symbol, Symbols, Table, Var};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::{Context, Needs, Pass};

pub(crate) const NAME: &str = "arguments";

pub(crate) fn pass() -> Pass {
    let summary = "Propagate constant arguments and results, and remove unused ones";
    Pass::on_module(NAME, summary, run).needs(Needs::Ssa)
}

fn run(module: &mut Module, context: &mut Context<'_>) {
    let ports = Ports::of(module);
    constants::propagate(module, &ports, context);
    unused::remove(module, &ports, context);
}

/// The variables of a function that get their values from ports.
type Received = IndexMap<Var, usize, FxBuildHasher>;

/// A number for each parameter and result of the functions whose calls are all in sight.
struct Ports {
    /// That of the result. The parameters follow.
    first: Table<Symbol, Option<usize>>,
    count: usize,
}

impl Ports {
    fn of(module: &Module) -> Self {
        let (symbols, mut open) = (&module.symbols, module.entry_points());
        let taken = CallGraph::of(module).address_taken().into_iter().filter_map(Callee::index);
        open.extend(taken.filter_map(|index| module.functions[index].symbol()));
        for func in &module.functions {
            let misfits = calls(func).filter(|&call| symbols.direct_callee(func, call).is_none());
            open.extend(misfits.filter_map(|call| func.symbol_of(call.callee)));
        }
        let mut ports = Self { first: Table::new(symbols.count(), None), count: 0 };
        for func in &module.functions {
            if let Some(own) = func.symbol().filter(|&own| !open.contains(own) && !is_variadic(symbols, own))
            {
                ports.first[own] = Some(ports.count);
                ports.count += 1 + func.params().len();
            }
        }
        ports
    }

    fn result(&self, func: &Function) -> Option<usize> {
        self.first[func.symbol()?]
    }

    fn result_of_callee(&self, func: &Function, call: Call) -> Option<usize> {
        self.first[func.symbol_of(call.callee)?]
    }

    fn received(&self, func: &Function) -> Received {
        let params =
            self.result(func).into_iter().flat_map(|result| func.params().iter().copied().zip(result + 1..));
        let results =
            calls(func).filter_map(|call| call.dest.expand().zip(self.result_of_callee(func, call)));
        params.chain(results).filter(|&(var, _)| func.is_register(var)).collect()
    }
}

fn is_variadic(symbols: &Symbols, function: Symbol) -> bool {
    symbols[function].signature().is_some_and(|signature| signature.is_variadic)
}

fn calls(func: &Function) -> impl Iterator<Item = Call> {
    let insts = func.blocks().flat_map(|block| func.insts_and_call(block));
    insts.filter_map(|(inst, _)| if let Inst::Call(call) = inst { Some(call) } else { None })
}
