//! Removes the functions, globals and data that nothing outside the module leads to. Needs SSA. Linear.

use cfgopt_ir::{
    Address, Declaration, Function, Inst, Item, Module, Raw, Set, Storage, Symbol, Table, Var, map_functions,
};

use crate::{At, Context};

/// Returns the [`mentions`] of each function that stays.
pub(crate) fn remove(module: &mut Module, context: &Context<'_>) -> Vec<Vec<Symbol>> {
    let all = map_functions(&module.functions, mentions);
    let mut pending: Vec<Symbol> = module.seen_from_outside().iter().collect();
    let mut mentioned_by = Table::new(module.symbols.count(), &[][..]);
    for (func, mentions) in module.functions.iter().zip(&all) {
        match func.symbol() {
            Some(own) => mentioned_by[own] = mentions,
            None => pending.extend(mentions),
        }
    }
    let mut used = Set::new(module.symbols.count());
    while let Some(symbol) = pending.pop() {
        if used.insert(symbol) {
            pending.extend(mentioned_by[symbol]);
            pending.extend(module.symbols[symbol].items().iter().filter_map(Item::symbol));
        }
    }
    let is_used = |func: &Function| func.symbol().is_none_or(|own| used.contains(own));
    let kept = all.into_iter().zip(&module.functions).filter(|(_, func)| is_used(func));
    let kept = kept.map(|(mentions, _)| mentions).collect();
    for func in module.functions.extract_if(.., |func| !is_used(func)) {
        context.changed(&func, At::Function, "functions removed", |_| {
            format!("removed the function `{}`: no code that can run mentions it any more", func.name())
        });
    }

    let unused = module
        .symbols
        .iter()
        .filter(|&(symbol, _, declared)| !used.contains(symbol) && declared.signature().is_none());
    let unused: Vec<Symbol> = unused.map(|(symbol, ..)| symbol).collect();
    if unused.iter().any(|&symbol| matches!(module.symbols[symbol], Declaration::Scalar { .. })) {
        for func in &mut module.functions {
            for var in func.vars() {
                if global(func, var).is_some_and(|symbol| !used.contains(symbol)) {
                    Raw(func).set_storage(var, Storage::Register);
                }
            }
        }
    }
    for symbol in unused {
        context.changed_global(symbol, "globals removed", || {
            format!("removed the global `{}`: no code that can run mentions it", module.symbols.name(symbol))
        });
        module.symbols.remove(symbol);
    }
    kept
}

fn global(func: &Function, var: Var) -> Option<Symbol> {
    if let Storage::Global(symbol) = func[var].storage { Some(symbol) } else { None }
}

/// The symbols that the function's code names, each as often as it does.
pub(crate) fn mentions(func: &Function) -> Vec<Symbol> {
    let mut symbols: Vec<Symbol> = func.outputs().iter().filter_map(|&var| global(func, var)).collect();
    for block in func.all_blocks() {
        func.each_block_operand(block, |operand| symbols.extend(func.symbol_of(operand)));
        symbols.extend(func.stmts(block).iter().filter_map(|stmt| match stmt.inst {
            Inst::AddressOf { target: Address::Symbol(symbol), .. } => Some(symbol),
            Inst::AddressOf { target: Address::Var(cell), .. }
            | Inst::LoadVar { cell, .. }
            | Inst::StoreVar { cell, .. } => global(func, cell),
            _ => None,
        }));
    }
    symbols
}
