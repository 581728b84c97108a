//! Where the program meets C. Our addresses count cells and C's count bytes, so each value that a
//! signature declares as a pointer is converted on its way in or out.

use cfgopt_analysis::{DefUse, Node};
use cfgopt_ir::{
    Address, BinaryOp, Block, Call, Condition, Const, Cursor, Declaration, Function, Inst, InstId, Module,
    Operand, Pos, Raw, Signature, Site, Symbol, Terminator, Type, Var,
};
use rustc_hash::FxHashMap;

use super::runtime::{Runtime, word};
use crate::{CELL_SHIFT, libc};

/// Makes an `extern` of each function that is called but not declared. Its arguments keep their types.
pub(super) fn declare_unknown_callees(module: &mut Module) {
    for func in &mut module.functions {
        for constant in func.pooled_consts().collect::<Vec<_>>() {
            let Const::External(name) = constant else { continue };
            let unknown = Declaration::Extern {
                signature: Signature::new(Vec::new(), Some(Type::INT)),
                param_names: Vec::new(),
            };
            let symbol = module.symbols.declare(func.text(name), unknown).unwrap_or_else(|earlier| earlier);
            let (old, new) = (func.constant(constant), func.constant(Const::Symbol(symbol)));
            func.map_all_operands(|operand| if operand == old { new } else { operand });
        }
    }
}

/// Adds `call`, whose callee is C's function `name`.
pub(super) fn call_c(at: &mut Cursor<'_>, runtime: &Runtime, name: &str, signature: &Signature, call: Call) {
    let mut args = at.func.operands(call.args).to_vec();
    for (index, arg) in args.iter_mut().enumerate() {
        let ty = signature.params.get(index).copied().unwrap_or(at.func.type_of(*arg));
        if ty.is_pointer() {
            *arg = at.compute_with(BinaryOp::Shl, *arg, CELL_SHIFT);
        } else if ty == Type::STR {
            *arg = c_string(at, runtime, *arg);
        }
    }
    let callee = runtime.find_hidden(at, name).unwrap_or(call.callee);
    let fixed =
        at.func.fixed_arguments(call.args).or(libc::fixed_params(name).filter(|_| !signature.is_variadic));
    let call =
        Call { callee, args: at.func.new_arguments(&args, fixed.map(|fixed| fixed.min(args.len()))), ..call };

    // C leaves the upper bits of a narrow result undefined, so they are shifted out.
    let (left, right) = match signature.result.unwrap_or_default() {
        Type::BOOL => (56, 56),
        ty if ty.is_pointer() => (0, CELL_SHIFT),
        Type::INT if libc::returns_c_int(name) => (32, 32),
        _ => (0, 0),
    };
    let Some(dest) = call.dest.expand().filter(|&dest| right > 0 && at.func[dest].ty != Type::FLOAT) else {
        return at.push(Inst::Call(call));
    };
    let raw = at.func.new_temp(at.func[dest].ty);
    at.push(Inst::Call(Call { dest: raw.into(), ..call }));
    let lhs = if left > 0 { at.compute_with(BinaryOp::Shl, raw.into(), left) } else { raw.into() };
    let rhs = at.func.int(right);
    at.push(Inst::Binary { op: BinaryOp::Shr, dest, lhs, rhs });
}

/// The empty string is the word 0, which C would take for no string.
pub(super) fn c_string(at: &mut Cursor<'_>, runtime: &Runtime, string: Operand) -> Operand {
    let (text, word) = (at.func.new_temp(Type::INT), word(at, string));
    at.copy(text, word);
    at.when(Condition::Compare(BinaryOp::Eq, word, Operand::ZERO), |at| {
        let cells = runtime.address(at, "rt.empty");
        let bytes = at.compute_with(BinaryOp::Shl, cells, CELL_SHIFT);
        at.copy(text, bytes);
    });
    text.into()
}

fn has_pointers(signature: &Signature) -> bool {
    signature.params.iter().chain(&signature.result).any(|ty| ty.is_pointer())
}

/// A new function that calls `target`: for C to call if that is ours, and for us if it is C's.
fn wrap(module: &mut Module, target: Symbol) -> Symbol {
    let is_ours = matches!(module.symbols[target], Declaration::Function(_));
    let signature = module.symbols[target].signature().cloned().expect("only functions are wrapped");
    let name = format!("{}.wrapper", module.symbols.name(target));
    let symbol = super::declare(module, &name, Declaration::Function(signature.clone()));
    let mut func = Function::new(module.symbols.name(symbol), symbol);
    let params: Vec<Var> = signature.params.iter().map(|&ty| func.new_temp(ty)).collect();
    Raw(&mut func).set_params(params.clone());
    let mut at = Cursor { block: func.first_block(), func: &mut func, pos: Pos::NONE };
    let convert = |at: &mut Cursor<'_>, op, value: Operand| {
        if is_ours && at.func.type_of(value).is_pointer() {
            at.compute_with(op, value, CELL_SHIFT)
        } else {
            value
        }
    };
    let args: Vec<Operand> =
        params.into_iter().map(|param| convert(&mut at, BinaryOp::Shr, param.into())).collect();
    let callee = at.func.constant(Const::Symbol(target));
    let result = at.call(signature.result.unwrap_or_default(), callee, &args);
    let result = convert(&mut at, BinaryOp::Shl, result);
    at.terminate(Terminator::Return(Some(result)), &[Block::EXIT]);
    module.functions.push(func);
    symbol
}

/// The name of each symbol, with what C should get for it.
pub(super) fn export(module: &mut Module, symbols: &[Symbol]) -> Vec<(String, Symbol)> {
    let entry = |&symbol: &Symbol| {
        let name = module.symbols.name(symbol).to_owned();
        let converts = module.symbols[symbol].signature().is_some_and(has_pointers);
        (name, if converts { wrap(module, symbol) } else { symbol })
    };
    symbols.iter().map(entry).collect()
}

/// Puts a wrapper in place of a function whose address crosses the boundary, in the first `count`
/// functions: one of C's that is used as a value, or one of ours that is an argument to one of C's.
pub(super) fn wrap_addresses(module: &mut Module, count: usize) {
    let mut wrappers = FxHashMap::default();
    let needs_wrapper = |module: &Module, symbol: Symbol| match &module.symbols[symbol] {
        Declaration::Extern { signature, .. } => {
            has_pointers(signature) || libc::returns_c_int(module.symbols.name(symbol))
        }
        declared => declared.signature().is_some_and(has_pointers),
    };
    for index in 0..count {
        for Crossing { id, nth, symbol } in crossings(module, &module.functions[index]) {
            if !needs_wrapper(module, symbol) {
                continue;
            }
            let wrapper = *wrappers.entry(symbol).or_insert_with(|| wrap(module, symbol));
            let (func, mut position) = (&mut module.functions[index], 0..);
            let address = func.constant(Const::Symbol(wrapper));
            match func[id].inst {
                Inst::AddressOf { dest, .. } => func.replace(id, Inst::Copy { dest, src: address }),
                _ => func
                    .map_operands(id, |operand| if position.next() == Some(nth) { address } else { operand }),
            }
        }
    }
}

/// The address of `symbol`, as operand number `nth` of a statement.
struct Crossing {
    id: InstId,
    nth: usize,
    symbol: Symbol,
}

fn crossings(module: &Module, func: &Function) -> Vec<Crossing> {
    let is_c = |symbol: &Symbol| matches!(module.symbols[*symbol], Declaration::Extern { .. });
    let mut found = Vec::new();
    if !func.pooled_consts().any(|constant| constant.symbol().as_ref().is_some_and(is_c))
        && !func.all_stmts().any(|stmt| matches!(stmt.inst, Inst::AddressOf { .. }))
    {
        return found;
    }
    let graph = func.analysis::<DefUse>();
    let address_in = |mut node: Node| loop {
        let Site::Stmt(id) = graph.site(node) else { return None };
        match (func[id].inst, graph.inputs(node)) {
            (Inst::AddressOf { target: Address::Symbol(symbol), .. }, _) => return Some(symbol),
            (Inst::Copy { .. }, &[source]) if source < node => node = source,
            (Inst::Copy { src, .. }, _) => return func.symbol_of(src),
            _ => return None,
        }
    };
    for node in graph.nodes() {
        let Site::Stmt(id) = graph.site(node) else { continue };
        let (inst, mut inputs, mut nth) = (func[id].inst, graph.inputs(node).iter(), 0);
        let calls_c =
            matches!(inst, Inst::Call(call) if func.symbol_of(call.callee).as_ref().is_some_and(is_c));
        if let Inst::AddressOf { target: Address::Symbol(symbol), .. } = inst
            && is_c(&symbol)
        {
            found.push(Crossing { id, nth: 0, symbol });
        }
        func.each_operand(&inst, |operand| {
            let source = operand.var().filter(|&var| func.is_register(var)).and_then(|_| inputs.next());
            let known = func.symbol_of(operand);
            let address = if calls_c { known.or_else(|| address_in(*source?)) } else { known };
            if let Some(symbol) = address.filter(|symbol| is_c(symbol) != calls_c) {
                found.push(Crossing { id, nth, symbol });
            }
            nth += 1;
        });
    }
    found
}
