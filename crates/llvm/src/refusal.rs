//! Refuses a module whose opaque statements could be reached.

use cfgopt_formats::{Diagnostic, Diagnostics};
use cfgopt_ir::{Block, Function, Module, Raw, Set, Symbol, Terminator};
use rustc_hash::FxHashMap;

/// Makes sure that a module can be run, compiled and written. A function that no
/// [entry point](Module::entry_points) leads to may have anything in it, and then loses its body.
pub fn refuse_opaque(module: &mut Module) -> Result<(), Diagnostics> {
    if module.first_opaque().is_none() {
        return Ok(());
    }
    let reached = reached_symbols(module);
    for func in &mut module.functions {
        if let Some(symbol) = func.symbol().filter(|&symbol| !reached.contains(symbol)) {
            *func = without_body(func, symbol);
        }
    }
    let Some((what, pos)) = module.first_opaque() else { return Ok(()) };
    let error = Diagnostic::new(pos, format!("{what} can be analysed, but not run, compiled or rewritten"));
    Err(match module.sources.locate(pos).filter(|origin| origin.file.is_some()) {
        Some(origin) => error.help(format!("it comes from {origin}")).into(),
        None => error.into(),
    })
}

fn reached_symbols(module: &Module) -> Set<Symbol> {
    let bodies: FxHashMap<_, _> = module.functions.iter().map(|func| (func.symbol(), func)).collect();
    let mut reached = module.entry_points();
    let mut pending: Vec<Symbol> = reached.iter().collect();
    while let Some(symbol) = pending.pop() {
        let mentioned = bodies.get(&Some(symbol)).into_iter().flat_map(|func| func.pooled_consts());
        pending
            .extend(mentioned.filter_map(|constant| constant.symbol()).filter(|&next| reached.insert(next)));
    }
    reached
}

fn without_body(func: &Function, symbol: Symbol) -> Function {
    let mut empty = Function::new(func.name(), symbol);
    empty.pos = func.pos;
    let params = func.params().iter().map(|&param| empty.new_temp(func[param].ty)).collect();
    Raw(&mut empty).set_params(params);
    let block = empty.first_block();
    empty.terminate(block, Terminator::Unreachable, func.pos, &[Block::EXIT]);
    empty
}
