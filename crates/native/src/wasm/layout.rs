//! Gives each symbol its index or address, and each type of function its index.
//!
//! Memory holds, in this order: nothing, the data, the stack, and the heap.

use cfgopt_ir::{Address, Call, Declaration, Function, Inst, Item, Pos, Set, Signature, Storage, Symbol};
use cfgopt_ir::{Symbols, Table, Type};
use indexmap::IndexSet;
use wasm_encoder::{FuncType, ValType};

use super::{refusal, value_type};
use crate::clif::Name;
use crate::data::Global;
use crate::lower::Linkage;
use crate::{CELL_SHIFT, CELL_TAG, Error, Machine, Program};

/// No object has a lower address.
pub(super) const UNUSED_BYTES: u64 = 4096;
pub(super) const STACK_ALIGN: u64 = 16;
/// The most that engines take.
const MAX_PARAMS: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Unused,
    /// The address is 0 unless it is taken.
    Function {
        index: u32,
        address: i64,
    },
    /// The runtime's name for `memory.grow`.
    Grow,
    /// A scalar whose address is not taken.
    Global(u32),
    Memory(u64),
}

pub(super) struct Layout<'a> {
    pub(super) program: &'a Program<Machine>,
    pub(super) homes: Table<Symbol, Home>,
    pub(super) types: IndexSet<FuncType>,
    /// By their indexes, so the imported ones first.
    pub(super) functions: Vec<Symbol>,
    pub(super) globals: Vec<Symbol>,
    /// The index of the global after those.
    pub(super) stack_pointer: u32,
    /// What is in memory, with its address.
    pub(super) data: Vec<(u64, Global<'a>)>,
    pub(super) data_end: u64,
    text_addresses: Vec<u64>,
}

pub(super) fn cell_address(bytes: i64) -> i64 {
    bytes >> CELL_SHIFT | CELL_TAG
}

pub(super) fn function_type(signature: &Signature) -> FuncType {
    FuncType::new(signature.params.iter().copied().map(value_type), signature.result.map(value_type))
}

/// Without a destination, an indirect call expects an `int`.
fn call_type(func: &Function, call: Call) -> FuncType {
    let params = func.operands(call.args).iter().map(|&arg| value_type(func.type_of(arg)));
    FuncType::new(params, [call.dest.expand().map_or(ValType::I64, |dest| value_type(func[dest].ty))])
}

impl<'a> Layout<'a> {
    pub(super) fn of(program: &'a Program<Machine>) -> Result<Self, Error> {
        let mut layout = Self {
            program,
            homes: Table::new(program.module.symbols.count(), Home::Unused),
            types: IndexSet::new(),
            functions: Vec::new(),
            globals: Vec::new(),
            stack_pointer: 0,
            data: Vec::new(),
            data_end: UNUSED_BYTES,
            text_addresses: vec![0; program.texts.len()],
        };
        layout.number_functions();
        layout.number_types()?;
        layout.number_globals()?;
        layout.place_data();
        Ok(layout)
    }

    pub(super) fn symbols(&self) -> &'a Symbols {
        &self.program.module.symbols
    }

    fn number_functions(&mut self) {
        let program = self.program;
        for (symbol, name, _, declared) in program.linked() {
            match declared {
                Declaration::Extern { .. }
                    if name == "memory.grow" && self.symbols().name(symbol) != name =>
                {
                    self.homes[symbol] = Home::Grow;
                }
                Declaration::Extern { .. } => self.functions.push(symbol),
                _ => {}
            }
        }
        self.functions.extend(program.module.functions.iter().filter_map(Function::symbol));
        for (index, &symbol) in (0..).zip(&self.functions) {
            self.homes[symbol] = Home::Function { index, address: 0 };
        }
        for &(symbol, taken) in &program.table.addresses {
            if let Home::Function { address, .. } = &mut self.homes[symbol] {
                *address = taken;
            }
        }
    }

    fn number_types(&mut self) -> Result<(), Error> {
        let (program, symbols) = (self.program, self.symbols());
        let mut add = |ty: FuncType, pos, what: &dyn Fn() -> String| {
            if ty.params().len() > MAX_PARAMS {
                let message =
                    format!("{} has more than the 1,000 parameters that WebAssembly allows", what());
                return Err(refusal(program, pos, message));
            }
            self.types.insert(ty);
            Ok(())
        };
        for &symbol in &self.functions {
            let signature = symbols[symbol].signature().expect("it is a function");
            add(function_type(signature), Pos::NONE, &|| format!("`{}`", symbols.name(symbol)))?;
        }
        for func in &program.module.functions {
            for stmt in func.all_stmts() {
                if let Inst::Call(call) = stmt.inst
                    && func.symbol_of(call.callee).is_none_or(|callee| symbols[callee].signature().is_none())
                {
                    add(call_type(func, call), stmt.pos, &|| "this call".to_owned())?;
                }
            }
        }
        Ok(())
    }

    /// The scalars whose addresses the code or the data has.
    fn addressed(&self) -> Set<Symbol> {
        let mut addressed = Set::new(self.symbols().count());
        addressed.extend(
            self.program.linked().flat_map(|(.., declared)| declared.items()).filter_map(Item::symbol),
        );
        for func in &self.program.module.functions {
            addressed.extend(func.pooled_consts().filter_map(|constant| constant.symbol()));
            for stmt in func.all_stmts() {
                if let Inst::AddressOf { target: Address::Var(var), .. } = stmt.inst
                    && let Storage::Global(symbol) = func[var].storage
                {
                    addressed.insert(symbol);
                }
            }
        }
        addressed
    }

    fn number_globals(&mut self) -> Result<(), Error> {
        let (program, addressed) = (self.program, self.addressed());
        for wanted in [Linkage::Import, Linkage::Local] {
            for (symbol, name, _, declared) in
                program.linked().filter(|&(_, _, linkage, _)| linkage == wanted)
            {
                if matches!(declared, Declaration::Scalar { .. }) && !addressed.contains(symbol) {
                    self.homes[symbol] = Home::Global(self.globals.len() as u32);
                    self.globals.push(symbol);
                } else if wanted == Linkage::Import && declared.signature().is_none() {
                    let message = format!(
                        "WebAssembly cannot import `{name}`, since the host has no part of the memory; \
                         define it, or make it a scalar whose address is not taken"
                    );
                    return Err(refusal(program, Pos::NONE, message));
                }
            }
        }
        self.stack_pointer = self.globals.len() as u32;
        Ok(())
    }

    fn place_data(&mut self) {
        for global in self.program.globals() {
            let address = self.data_end.next_multiple_of(global.align);
            match global.name {
                Name::Text(index) => self.text_addresses[index] = address,
                Name::Symbol(symbol) if self.homes[symbol] == Home::Unused => {
                    self.homes[symbol] = Home::Memory(address);
                }
                _ => continue,
            }
            self.data_end = address + global.size;
            self.data.push((address, global));
        }
        self.data_end = self.data_end.next_multiple_of(STACK_ALIGN);
    }

    /// What data holds for the name: a byte address, or the address of a function.
    pub(super) fn address_of(&self, name: Name) -> i64 {
        match name {
            Name::Text(index) => self.text_addresses[index] as i64,
            Name::Symbol(symbol) if let Home::Function { address, .. } = self.homes[symbol] => address,
            Name::Symbol(symbol) if let Home::Memory(address) = self.homes[symbol] => address as i64,
            _ => unreachable!("only what has an address is asked for one"),
        }
    }

    /// What the name is in code, where that of an array counts cells.
    pub(super) fn value_of(&self, symbol: Symbol) -> i64 {
        let address = self.address_of(Name::Symbol(symbol));
        if self.program.is_array(symbol) { cell_address(address) } else { address }
    }

    pub(super) fn text_address(&self, text: &str) -> i64 {
        self.program.texts.get_index_of(text).map_or(0, |index| self.address_of(Name::Text(index)))
    }

    /// The type and the first word of a global that is not in memory.
    pub(super) fn scalar(&self, symbol: Symbol) -> (Type, i64) {
        let Declaration::Scalar { ty, initial } = &self.symbols()[symbol] else {
            unreachable!("it is a scalar")
        };
        let initial = initial.as_ref().and_then(|initial| initial.converted(*ty));
        (*ty, initial.map_or(0, |initial| initial.word().unwrap_or_else(|text| self.text_address(text))))
    }

    pub(super) fn type_index(&self, ty: &FuncType) -> u32 {
        self.types.get_index_of(ty).expect("every type has been numbered") as u32
    }

    pub(super) fn type_of_call(&self, func: &Function, call: Call) -> u32 {
        self.type_index(&call_type(func, call))
    }
}
