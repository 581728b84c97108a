//! Decides what becomes of each `extern`: one of the runtime's own functions, an import, or a refusal.

use cfgopt_ir::{Block, Call, Const, Data, Declaration, Function, Inst, Item, Module, Operand, Pos};
use cfgopt_ir::{Set, Signature, Symbol, Terminator};
use rustc_hash::FxHashMap;

use super::super::boundary::Boundary;
use super::super::linkage::Mentions;
use super::super::place;
use super::super::runtime::Runtime;
use super::super::start::define;
use super::calls::Shape;
use crate::Error;

fn externs(module: &Module) -> impl Iterator<Item = (Symbol, &str)> {
    let symbols =
        module.symbols.iter().filter(|(.., declared)| matches!(declared, Declaration::Extern { .. }));
    symbols.map(|(symbol, name, _)| (symbol, name))
}

/// A host could not give the functions that share the heap and the streams with the runtime.
pub(super) fn bind_to_library(module: &mut Module, boundary: &Boundary<'_>, runtime: &Runtime) {
    let own = |(symbol, name)| {
        let name = match boundary.link_name(symbol).unwrap_or(name) {
            "memcpy" => "memmove",
            "_Exit" => "_exit",
            name => name.strip_suffix("_unlocked").unwrap_or(name),
        };
        Some((symbol, runtime.library_function(name)?))
    };
    let stand_ins = externs(module).filter_map(own).collect();
    replace(module, module.functions.len(), &stand_ins);
}

/// In data, and in the first `count` functions.
fn replace(module: &mut Module, count: usize, stand_ins: &FxHashMap<Symbol, Symbol>) {
    for func in &mut module.functions[..count] {
        let replaced = |old: Const| Some((old, Const::Symbol(*stand_ins.get(&old.symbol()?)?)));
        let pairs: Vec<(Const, Const)> = func.pooled_consts().filter_map(replaced).collect();
        let operands: FxHashMap<Operand, Operand> =
            pairs.into_iter().map(|(old, new)| (func.constant(old), func.constant(new))).collect();
        if !operands.is_empty() {
            func.map_all_operands(|operand| operands.get(&operand).copied().unwrap_or(operand));
        }
    }
    for holder in module.symbols.iter().map(|(symbol, ..)| symbol).collect::<Vec<_>>() {
        if let Declaration::Array { initial: items, .. } | Declaration::Data(Data { items, .. }) =
            &mut module.symbols[holder]
        {
            for item in items {
                if let Item::Address { symbol, .. } = item {
                    *symbol = stand_ins.get(symbol).copied().unwrap_or(*symbol);
                }
            }
        }
    }
}

/// Why no host can give C's function `name`.
fn impossible(name: &str) -> Option<&'static str> {
    match name.trim_start_matches('_') {
        "setjmp" | "sigsetjmp" | "longjmp" | "siglongjmp" | "longjmp_chk" => {
            Some("no call can return twice; use `throw` and `catch`")
        }
        "getcontext" | "setcontext" | "swapcontext" | "makecontext" => Some("it cannot switch stacks"),
        "fork" | "vfork" | "pthread_create" | "thrd_create" => {
            Some("a program has one process and one thread")
        }
        _ => None,
    }
}

/// Refuses what cannot be imported, and gives an undeclared function the signature of its calls.
pub(super) fn check(
    module: &mut Module,
    boundary: &Boundary<'_>,
    used: &Set<Symbol>,
    file: &str,
) -> Result<(), Error> {
    let refusal = |pos, message| Error::NotInWasm { place: place(module, file, pos), message };
    let mut signatures: FxHashMap<Symbol, Signature> = FxHashMap::default();
    for func in &module.functions {
        for stmt in func.all_stmts() {
            let Inst::Call(call) = stmt.inst else { continue };
            let Some(callee) = func.symbol_of(call.callee).filter(|&callee| boundary.is_unknown(callee))
            else {
                continue;
            };
            let Shape { params, result } = Shape::of_call(func, call);
            let signature = signatures.entry(callee).or_insert_with(|| Signature::new(params.clone(), None));
            signature.result = signature.result.or(call.dest.expand().and(result));
            if signature.params != params || call.dest.is_some() && signature.result != result {
                let name = module.symbols.name(callee);
                let message = format!(
                    "an import of WebAssembly has one type, and the calls of `{name}` differ; \
                     declare it with `extern`, and with `...` if it takes any arguments"
                );
                return Err(refusal(stmt.pos, message));
            }
        }
    }
    for (symbol, name) in externs(module).filter(|&(symbol, _)| used.contains(symbol)) {
        let message = match impossible(name) {
            Some(reason) => format!("WebAssembly has no `{name}`, since {reason}"),
            None if boundary.is_unknown(symbol) && !signatures.contains_key(&symbol) => {
                format!("an import of WebAssembly needs a type; declare `{name}` with `extern`")
            }
            None => continue,
        };
        return Err(refusal(first_mention(module, symbol), message));
    }
    for (symbol, found) in signatures {
        if let Declaration::Extern { signature, .. } = &mut module.symbols[symbol] {
            *signature = found;
        }
    }
    Ok(())
}

fn first_mention(module: &Module, symbol: Symbol) -> Pos {
    let within = |func: &Function| {
        let found = func.all_stmts().find(|stmt| {
            let mut mentions = false;
            func.each_operand(&stmt.inst, |operand| mentions |= func.symbol_of(operand) == Some(symbol));
            mentions
        });
        found.map(|stmt| stmt.pos)
    };
    module.functions.iter().find_map(within).unwrap_or(Pos::NONE)
}

/// The host may write too, or never come back. So a program that prints empties its buffer before it calls
/// an import, and before an export returns.
pub(super) fn flush_before_leaving(
    module: &mut Module,
    runtime: &Runtime,
    used: &Set<Symbol>,
    mentions: &[Mentions],
    exports: &mut [(String, Symbol)],
) {
    let writers = ["rt.put", "libc.putchar", "libc.puts"].map(|name| runtime.symbol(name));
    let own = module
        .functions
        .iter()
        .zip(mentions)
        .filter(|(func, _)| !func.symbol().is_some_and(|own| runtime.defines(own)));
    let stored = used.iter().flat_map(|symbol| module.symbols[symbol].items()).filter_map(Item::symbol);
    if !own.flat_map(|(_, mentions)| mentions.all()).chain(stored).any(|symbol| writers.contains(&symbol)) {
        return;
    }
    let imports = externs(module).map(|(symbol, _)| symbol);
    let imports: Vec<Symbol> =
        imports.filter(|&symbol| used.contains(symbol) && !runtime.defines(symbol)).collect();
    let count = module.functions.len();
    let wrappers = imports.into_iter().map(|import| (import, flushing(module, runtime, import))).collect();
    replace(module, count, &wrappers);
    for (_, symbol) in exports {
        *symbol = flushing(module, runtime, *symbol);
    }
}

/// A function that calls `target`, and flushes before that if it is an import, or else afterwards.
fn flushing(module: &mut Module, runtime: &Runtime, target: Symbol) -> Symbol {
    let Some(Signature { params, result, .. }) = module.symbols[target].signature().cloned() else {
        return target;
    };
    let is_import = matches!(module.symbols[target], Declaration::Extern { .. });
    define(module, &format!("{}.flushing", module.symbols.name(target)), &params, result, |at, params| {
        let flush = Inst::Call(Call {
            dest: None.into(),
            callee: runtime.address(at, "rt.flush"),
            args: Default::default(),
        });
        let args: Vec<Operand> = params.iter().map(|&param| param.into()).collect();
        let (callee, args) = (at.func.constant(Const::Symbol(target)), at.func.new_operands(&args));
        let dest = result.map(|ty| at.func.new_temp(ty));
        let call = Inst::Call(Call { dest: dest.into(), callee, args });
        for inst in if is_import { [flush, call] } else { [call, flush] } {
            at.push(inst);
        }
        at.terminate(Terminator::Return(dest.map(Operand::from)), &[Block::EXIT]);
    })
}
