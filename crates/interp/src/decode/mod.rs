//! Translates a module into the dense form.

mod control;
mod copies;
mod frame;
mod routine;

use cfgopt_ir::{
    Block, Const, Declaration, EntityRef, Function, FunctionProfile, Module, Operand, Profile, Symbol, Table,
};

use crate::code::{FIRST_FUNCTION_ADDRESS, Op, Program, Rare};
use crate::heap::{Heap, Origin};
use crate::io::Strings;
use crate::start::Start;
use crate::{FaultKind, Options};

/// What decoding any function may need.
struct Context<'a> {
    options: &'a Options,
    symbols: &'a cfgopt_ir::Symbols,
    program: Program,
    strings: &'a mut Strings,
    /// The address of each function and global.
    addresses: Table<Symbol, i64>,
    /// How many functions have a body.
    bodies: u32,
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
            Some(Const::Str(text)) => self.strings.word(func.text(text)),
            literal => literal.and_then(Const::word).unwrap_or(0),
        }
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
    strings: &mut Strings,
) -> Program {
    let mut program = Program::default();
    let mut addresses = Table::new(module.symbols.count(), 0);
    for (address, func) in (FIRST_FUNCTION_ADDRESS..).zip(&module.functions) {
        program.names.push(if func.is_fragment() { "the fragment" } else { func.name() }.to_owned());
        if let Some(symbol) = func.symbol() {
            addresses[symbol] = address;
        }
    }
    let mut start_fault = None;
    for (symbol, name, declaration) in module.symbols.iter() {
        let address = match declaration {
            _ if addresses[symbol] != 0 => continue,
            Declaration::Function(_) | Declaration::Extern { .. } => {
                Ok(FIRST_FUNCTION_ADDRESS + i64::from(append(&mut program.names, name.to_owned())))
            }
            Declaration::Array { cells, .. } => heap.allocate(*cells as i64, Origin::Variable),
            Declaration::Scalar { initial, .. } => heap.allocate(1, Origin::Variable).and_then(|cell| {
                heap.store(cell, initial.as_ref().map_or(0, |literal| strings.of_literal(literal)))?;
                Ok(cell)
            }),
            &Declaration::Data(_) => todo!(),
        };
        match address {
            Ok(address) => addresses[symbol] = address,
            Err(fault) => start_fault = Some(*fault),
        }
    }
    let mut context = Context {
        options,
        symbols: &module.symbols,
        program,
        strings,
        addresses,
        bodies: module.functions.len() as u32,
        labels: 0,
        start_fault,
    };
    for (index, func) in module.functions.iter().enumerate() {
        routine::decode(&mut context, func, (index == start.function).then_some(start));
    }
    let ops = &mut context.program.ops;
    ops.resize(ops.len().next_power_of_two(), Op::Rare(Rare::Halt));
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
