//! What a linker and C's library would otherwise do for WebAssembly.
//!
//! Afterwards the only imports are those that the host has to give, and every call has the very type of the
//! function that it reaches.

mod blocks;
mod calls;
mod imports;

use cfgopt_ir::{Block, Const, Module, Operand, Symbol, Terminator, Type, UnaryOp};

pub(super) use self::blocks::spell_out_blocks;
pub(crate) use self::calls::FunctionTable;
use super::boundary::Boundary;
use super::linkage;
use super::linkage::Mentions;
use super::runtime::Runtime;
use super::start::define;
use crate::Error;

/// The last of `exports` is the C `main` of a program that is no library. WASI's entry takes its place.
pub(super) fn link(
    module: &mut Module,
    boundary: &Boundary<'_>,
    runtime: &Runtime,
    exports: &mut Vec<(String, Symbol)>,
    is_library: bool,
    file: &str,
) -> Result<FunctionTable, Error> {
    let constructor = module.symbols.constructors.pop();
    let start =
        exports.pop_if(|_| !is_library).map(|(_, main)| add_start(module, runtime, constructor, main));
    exports.extend(constructor.filter(|_| is_library).map(|symbol| ("_initialize".to_owned(), symbol)));
    imports::bind_to_library(module, boundary, runtime);

    let roots = exports.iter().map(|&(_, symbol)| symbol).chain(start).chain([runtime.symbol("rt.flush")]);
    let mut mentions = Mentions::of_each(module);
    let used = linkage::keep_used(module, &mut mentions, roots.collect());
    imports::check(module, boundary, &used, file)?;
    calls::drop_unread_results(module, &used, &linkage::taken(module, &used, &mentions), exports);
    imports::flush_before_leaving(module, runtime, &used, &mentions, exports);
    exports.extend(start.map(|start| ("_start".to_owned(), start)));
    // Wrappers have taken the place of some.
    let taken = linkage::taken(module, &used, &Mentions::of_each(module));
    linkage::give_results_to_indirect_callees(module, &taken);
    Ok(calls::make_exact(module, runtime, &taken))
}

fn add_start(module: &mut Module, runtime: &Runtime, constructor: Option<Symbol>, main: Symbol) -> Symbol {
    let takes_environment = module.symbols[main].signature().is_some_and(|own| own.params.len() > 2);
    define(module, "rt.launch", &[], None, |at, _| {
        runtime.call(at, "rt.detect_terminal", &[]);
        if let Some(constructor) = constructor {
            let callee = at.func.constant(Const::Symbol(constructor));
            at.call(Type::INT, callee, &[]);
        }
        let (argv, count) = (runtime.call(at, "rt.argv", &[]), runtime.global(at, "rt.string_count"));
        let mut args: Vec<Operand> = vec![at.unary(UnaryOp::AsInt, Type::I32, count.into()), argv];
        args.extend(takes_environment.then(|| runtime.call(at, "rt.environment", &[])));
        let callee = at.func.constant(Const::Symbol(main));
        let status = at.call(Type::INT, callee, &args);
        runtime.call(at, "rt.exit", &[status]);
        at.terminate(Terminator::Halt, &[Block::EXIT]);
    })
}
