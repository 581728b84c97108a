//! Gives every call the type of the function that it reaches, since WebAssembly traps on any other.
//!
//! An indirect call may have more arguments than its callee, and other widths. So the address of a function
//! has a number for its type above its index in the table, and a call that could find another type tests it:
//!
//! ```text
//!   x = call *p(a, b)   ⇒   if p >> 32 == TYPE:  x = call *p(a, b)
//!                           else:  passed[0] = a;  passed[1] = b;  x = call *(p + 1)()
//! ```
//!
//! The entry after a function is its adapter, which takes what it needs from `passed`. Linear.

use cfgopt_ir::{
    BinaryOp, Block, Call, Condition, Const, Cursor, Data, Declaration, Function, Inst, Item, map_functions,
};
use cfgopt_ir::{Module, Operand, Raw, Scalar, Set, Signature, Symbol, Symbols, Terminator, Type, Var};
use indexmap::IndexSet;

use super::super::declare;
use super::super::runtime::{Runtime, assign_word, word};
use super::super::start::define;

/// Keeps the address of a function from being that of anything else, or a likely integer.
const FUNCTION_TAG: i64 = 1 << 60;

/// The functions that can be called indirectly.
#[derive(Default)]
pub(crate) struct FunctionTable {
    /// From index [`FIRST`](Self::FIRST) on.
    pub(crate) entries: Vec<Symbol>,
    pub(crate) addresses: Vec<(Symbol, i64)>,
}

impl FunctionTable {
    /// A call through a null address finds nothing, and neither does its search for an adapter.
    pub(crate) const FIRST: usize = 2;
}

/// A signature, with `int` for every kind of word.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub(super) params: Vec<Type>,
    pub(super) result: Option<Type>,
}

fn plain(ty: Type) -> Type {
    let scalar = ty.representation();
    if scalar.is_narrow() || scalar == Scalar::Float { ty } else { Type::INT }
}

impl Shape {
    fn of(signature: &Signature) -> Self {
        Self {
            params: signature.params.iter().copied().map(plain).collect(),
            result: signature.result.map(plain),
        }
    }

    /// Without a destination it expects an `int`, which is what a function with no result is made to give.
    pub(super) fn of_call(func: &Function, call: Call) -> Self {
        let params = func.operands(call.args).iter().map(|&arg| plain(func.type_of(arg))).collect();
        Self { params, result: Some(call.dest.expand().map_or(Type::INT, |dest| plain(func[dest].ty))) }
    }
}

fn calls(func: &Function) -> impl Iterator<Item = Call> {
    func.all_stmts().filter_map(|stmt| if let Inst::Call(call) = stmt.inst { Some(call) } else { None })
}

/// TAC cannot say that a function has no result, but an import has to. So an `int` that nothing reads is
/// none.
pub(super) fn drop_unread_results(
    module: &mut Module,
    used: &Set<Symbol>,
    taken: &IndexSet<Symbol>,
    exports: &[(String, Symbol)],
) {
    let mut wanted = Set::new(module.symbols.count());
    wanted.extend(taken.iter().copied().chain(exports.iter().map(|&(_, symbol)| symbol)));
    for func in &mut module.functions {
        let mut read = func.var_set();
        func.blocks().for_each(|block| func.each_block_operand(block, |operand| read.extend(operand.var())));
        for id in func.blocks().flat_map(|block| func.inst_ids(block)).collect::<Vec<_>>() {
            let Inst::Call(call) = func[id].inst else { continue };
            let (Some(callee), Some(dest)) = (func.symbol_of(call.callee), call.dest.expand()) else {
                continue;
            };
            if read.contains(dest) || !func.is_register(dest) {
                wanted.insert(callee);
            } else {
                func.replace(id, Inst::Call(Call { dest: None.into(), ..call }));
            }
        }
    }
    for symbol in used.iter().filter(|&symbol| !wanted.contains(symbol)) {
        if let Declaration::Function(signature) | Declaration::Extern { signature, .. } =
            &mut module.symbols[symbol]
        {
            signature.result.take_if(|result| *result == Type::INT);
        }
    }
}

pub(super) fn make_exact(module: &mut Module, runtime: &Runtime, taken: &IndexSet<Symbol>) -> FunctionTable {
    let symbols = &module.symbols;
    let with_shape = |symbol: Symbol| Some((symbol, Shape::of(symbols[symbol].signature()?)));
    let taken: Vec<(Symbol, Shape)> = taken.iter().copied().filter_map(with_shape).collect();
    // The runtime's own indirect calls are exact, and no other reaches its functions.
    let (internal, own): (Vec<_>, Vec<_>) =
        taken.into_iter().partition(|&(symbol, _)| runtime.is_internal(symbols, symbol));
    let shapes: IndexSet<Shape> = own.iter().map(|(_, shape)| shape.clone()).collect();
    let may_differ = |symbols: &Symbols, func: &Function, call: Call| {
        func.symbol_of(call.callee).is_none()
            && !func.symbol().is_some_and(|own| runtime.is_internal(symbols, own))
            && (shapes.len() > 1 || shapes.first().is_some_and(|only| *only != Shape::of_call(func, call)))
    };
    let most_arguments = |func: &Function| {
        calls(func)
            .filter(|&call| may_differ(symbols, func, call))
            .map(|call| func.operands(call.args).len())
            .max()
    };
    let passed = module.functions.iter().filter_map(most_arguments).max().map(|most| {
        let words = shapes.iter().map(|shape| shape.params.len()).fold(most, usize::max);
        let data = Data { items: vec![Item::Zeros(8 * words as u64)], align: 8, is_const: false };
        declare(module, "rt.passed", Declaration::Data(data))
    });

    let mut table = FunctionTable::default();
    for (symbol, shape) in own.into_iter().chain(internal) {
        let index = (FunctionTable::FIRST + table.entries.len()) as i64;
        table.addresses.push((symbol, tag(&shapes, &shape) << 32 | index));
        table.entries.push(symbol);
        if let Some(passed) = passed.filter(|_| !runtime.is_internal(&module.symbols, symbol)) {
            table.entries.push(adapter(module, symbol, &shape, passed));
        }
    }
    let symbols = &module.symbols;
    map_functions(&mut module.functions, |func| {
        let inst = |at: &mut Cursor<'_>, inst| match (inst, passed) {
            (Inst::Call(call), _)
                if let Some(signature) =
                    at.func.symbol_of(call.callee).and_then(|own| symbols[own].signature()) =>
            {
                direct(at, call, signature);
            }
            (Inst::Call(call), Some(passed)) if may_differ(symbols, at.func, call) => {
                indirect(at, call, tag(&shapes, &Shape::of_call(at.func, call)), passed);
            }
            _ => at.push(inst),
        };
        if calls(func).next().is_some() {
            Cursor::rewrite(func, inst, |_| {});
        }
    });
    table
}

/// The upper half of the address of a function that has this shape.
fn tag(shapes: &IndexSet<Shape>, shape: &Shape) -> i64 {
    FUNCTION_TAG >> 32 | shapes.get_index_of(shape).unwrap_or(shapes.len()) as i64
}

/// The value of type `ty` that has the same word, as under `run`.
fn convert(at: &mut Cursor<'_>, value: Operand, ty: Type) -> Operand {
    if plain(at.func.type_of(value)) == plain(ty) {
        return value;
    }
    let (word, dest) = (word(at, value), at.func.new_temp(plain(ty)));
    assign_word(at, dest, word);
    dest.into()
}

fn direct(at: &mut Cursor<'_>, mut call: Call, signature: &Signature) {
    let given = at.func.operands(call.args).iter().map(|&arg| plain(at.func.type_of(arg)));
    if !given.eq(signature.params.iter().copied().map(plain)) {
        let given = at.func.operands(call.args).to_vec().into_iter().chain(std::iter::repeat(Operand::ZERO));
        let args: Vec<Operand> =
            given.zip(&signature.params).map(|(arg, &ty)| convert(at, arg, ty)).collect();
        call.args = at.func.new_operands(&args);
    }
    let differs = |&dest: &Var| signature.result.map(plain) != Some(plain(at.func[dest].ty));
    let Some(dest) = call.dest.expand().filter(differs) else { return at.push(Inst::Call(call)) };
    let result = signature.result.map(|ty| at.func.new_temp(ty));
    at.push(Inst::Call(Call { dest: result.into(), ..call }));
    let result = convert(at, result.map_or(Operand::ZERO, Operand::from), at.func[dest].ty);
    at.copy(dest, result);
}

fn indirect(at: &mut Cursor<'_>, call: Call, tag: i64, passed: Symbol) {
    let through_adapter = |at: &mut Cursor<'_>| {
        Raw(at.func).set_cold(at.block);
        let passed = at.func.constant(Const::Symbol(passed));
        for (offset, arg) in (0..).step_by(8).zip(at.func.operands(call.args).to_vec()) {
            let (offset, word) = (at.func.int(offset), word(at, arg));
            at.store(passed, offset, word);
        }
        let adapter = at.compute_with(BinaryOp::Add, call.callee, 1);
        let result = at.call(Type::INT, adapter, &[]);
        if let Some(dest) = call.dest.expand() {
            let result = convert(at, result, at.func[dest].ty);
            at.copy(dest, result);
        }
    };
    let (found, tag) = (at.compute_with(BinaryOp::UShr, call.callee, 32), at.func.int(tag));
    at.branch(Condition::Compare(BinaryOp::Eq, found, tag), |at| at.push(Inst::Call(call)), through_adapter);
}

/// Its call passes words, and is made exact with all the others.
fn adapter(module: &mut Module, target: Symbol, shape: &Shape, passed: Symbol) -> Symbol {
    define(module, &format!("{}.adapter", module.symbols.name(target)), &[], Some(Type::INT), |at, _| {
        let [passed, callee] = [passed, target].map(|symbol| at.func.constant(Const::Symbol(symbol)));
        let load = |index| {
            let offset = at.func.int(8 * index as i64);
            at.load(Type::INT, passed, offset)
        };
        let args: Vec<Operand> = (0..shape.params.len()).map(load).collect();
        let result = at.call(Type::INT, callee, &args);
        at.terminate(Terminator::Return(Some(result)), &[Block::EXIT]);
    })
}
