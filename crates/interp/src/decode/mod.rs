//! Translates a module into the dense form.

mod builtins;
mod calls;
mod control;
mod copies;
mod frame;
mod globals;
mod routine;

use cfgopt_ir::{
    Block, Const, EntityRef, Function, FunctionProfile, Module, Operand, Profile, Symbol, Table, Type,
};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::code::{
    External, FIRST_EXTERNAL_ADDRESS, FIRST_FUNCTION_ADDRESS, Op, Pc, Program, QUICK_PARAMS, Rare, Routine,
    Shape, TASK_RESULT, Width,
};
use crate::heap::{Heap, to_index};
use crate::start::Start;
use crate::{FaultKind, Options, libc};

/// What decoding any function may need.
struct Context<'a> {
    options: &'a Options,
    symbols: &'a cfgopt_ir::Symbols,
    program: Program,
    heap: &'a mut Heap,
    /// The address of each function and global.
    addresses: Table<Symbol, i64>,
    externals: FxHashMap<Box<str>, i64>,
    shapes: IndexSet<SmallVec<[Width; 16]>, FxBuildHasher>,
    /// How many functions have a body.
    bodies: usize,
    /// How many label addresses are given out.
    labels: i64,
    /// Why the program cannot even start.
    start_fault: Option<FaultKind>,
}

impl Context<'_> {
    /// The word of a constant that is the same in every call.
    fn word(&mut self, func: &Function, constant: Operand) -> i64 {
        match func.const_of(constant) {
            Some(Const::Symbol(symbol) | Const::Function(symbol)) => self.addresses[symbol],
            Some(Const::Str(text)) => self.heap.str_word(func.text(text)),
            Some(Const::External(name)) => self.external(func.text(name)),
            literal => literal.and_then(Const::word).unwrap_or(0),
        }
    }

    /// The address of a function that is defined elsewhere.
    fn external(&mut self, name: &str) -> i64 {
        *self.externals.entry(name.into()).or_insert_with(|| {
            let external = External { name: name.to_owned(), function: libc::function(name) };
            FIRST_EXTERNAL_ADDRESS + i64::from(append(&mut self.program.externals, external))
        })
    }

    /// The index of the function's routine, if it has a body.
    fn routine(&self, symbol: Symbol) -> Option<usize> {
        Some(to_index(self.addresses[symbol].wrapping_sub(FIRST_FUNCTION_ADDRESS)))
            .filter(|&index| index < self.bodies)
    }

    fn is_variadic(&self, func: &Function) -> bool {
        func.symbol()
            .and_then(|own| self.symbols[own].signature())
            .is_some_and(|signature| signature.is_variadic)
    }

    fn shape(&mut self, types: &[Type]) -> Shape {
        let widths = types.iter().map(|ty| Width::of(ty.representation())).collect();
        Shape::MIN.saturating_add(self.shapes.insert_full(widths).0 as u32)
    }
}

/// Adds an entry to one of the program's tables, and gives its index.
fn append<T>(table: &mut Vec<T>, entry: T) -> u32 {
    table.push(entry);
    table.len() as u32 - 1
}

pub(crate) fn decode(
    module: &Module,
    options: &Options,
    start: &Start,
    heap: &mut Heap,
    library: &mut libc::State,
) -> Program {
    let mut context = Context {
        options,
        symbols: &module.symbols,
        program: Program::default(),
        heap,
        addresses: Table::new(module.symbols.count(), 0),
        externals: FxHashMap::default(),
        shapes: IndexSet::default(),
        bodies: module.functions.len(),
        labels: 0,
        start_fault: None,
    };
    for (address, func) in (FIRST_FUNCTION_ADDRESS..).zip(&module.functions) {
        if let Some(symbol) = func.symbol() {
            context.addresses[symbol] = address;
        }
    }
    context.start_fault = context.set_up_globals(library).err().map(|fault| *fault);
    for (index, func) in module.functions.iter().enumerate() {
        routine::decode(&mut context, func, (index == start.function).then_some(start));
    }
    let ops = &mut context.program.ops;
    let entry = ops.len() as Pc;
    ops.extend([Op::Rare(Rare::Continue), Op::Jump { target: entry }, Op::Return { value: TASK_RESULT }]);
    context.program.task_routine = Routine { entry, frame_words: 1, ..Routine::default() };
    ops.resize(ops.len().next_power_of_two(), Op::Rare(Rare::Halt));
    context.program.lists.extend([0; QUICK_PARAMS]);
    context.program
}

/// Reads back the counters, which are one per edge, function by function.
pub(crate) fn profile(module: &Module, mut counters: &[u64]) -> Profile {
    let functions = module.functions.iter().map(|func| {
        let (mut blocks, mut edges) = (func.block_table(0), func.edge_table(0));
        let own = counters.split_off(..func.edge_capacity()).expect("every edge has a counter");
        for edge in func.edges() {
            edges[edge] = own[edge.index()];
            blocks[func.target(edge)] += edges[edge];
        }
        blocks[Block::ENTRY] = edges[func.succs(Block::ENTRY)[0]];
        FunctionProfile { blocks, edges }
    });
    Profile { functions: functions.collect() }
}
