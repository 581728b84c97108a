//! Where the program meets C. Afterwards every call of C has exactly the types that C expects.
//!
//! Our addresses count cells and C's count bytes. One that is declared as a pointer is always converted.
//! One in a plain integer is known by its [tag](crate::CELL_TAG), wherever C's prototype wants a pointer.

mod callbacks;
mod callee;
mod calls;
mod flow;
mod reach;
mod values;

use cfgopt_ir::{Address, Const, Declaration, Function, Inst, Module, Pos, Symbol, Table};
use cfgopt_support::map_by_size;
use cfgopt_target::c_library;

use self::callbacks::Callbacks;
use self::callee::{Callee, UNDECLARED};
use self::calls::Calls;
pub(super) use self::values::c_string;
use super::runtime::Runtime;
use crate::{Error, Machine, System};

/// Why a program cannot be compiled as it is.
struct Refusal {
    pos: Pos,
    message: String,
}

/// The functions of C that a module names.
type Callees = Table<Symbol, Option<Callee>>;

pub(super) struct Boundary<'a> {
    runtime: &'a Runtime,
    machine: Machine,
    file: &'a str,
    callees: Callees,
    /// Whether any value can be the address of a cell.
    has_cells: bool,
    /// The module starts with this many functions of the program's.
    own_functions: usize,
}

impl<'a> Boundary<'a> {
    /// Declares each function that is called without being declared. Errors name `file`.
    pub(super) fn new(
        module: &mut Module,
        own_functions: usize,
        runtime: &'a Runtime,
        machine: Machine,
        file: &'a str,
    ) -> Self {
        let first_undeclared = module.symbols.count();
        declare_unknown_callees(module);
        let is_exact = module.conventions.promises.calls_c_exactly;
        let callee = |(index, (symbol, name, declared)): (usize, (Symbol, &str, &Declaration))| {
            let Declaration::Extern { signature, param_names } = declared else { return None };
            let of_runtime = runtime.c_name(symbol);
            let name = of_runtime.unwrap_or(name);
            (of_runtime.is_some() || !is_exact).then(|| Callee {
                name: name.to_owned(),
                declared: (index < first_undeclared).then(|| signature.clone()),
                param_names: param_names.clone(),
                prototype: c_library::prototype(name).map(|prototype| prototype.signature),
                is_of_runtime: of_runtime.is_some(),
            })
        };
        let callees = module.symbols.iter().enumerate().map(callee).collect();
        let has_cells = !is_exact && has_cells(module, own_functions, runtime);
        Self { runtime, machine, file, callees, has_cells, own_functions }
    }

    /// The name of each symbol, with what C should get for it.
    pub(super) fn export(
        &self,
        module: &mut Module,
        symbols: &[Symbol],
    ) -> Result<Vec<(String, Symbol)>, Error> {
        let mut exports = Vec::new();
        for &symbol in symbols {
            let entry = callbacks::entry(self, module, symbol, None).map_err(|message| {
                let func = module.functions.iter().find(|func| func.symbol() == Some(symbol));
                self.error(module, Refusal { pos: func.map_or(Pos::NONE, |func| func.pos), message })
            });
            exports.push((module.symbols.name(symbol).to_owned(), entry?));
        }
        Ok(exports)
    }

    pub(super) fn make_calls_exact(&self, module: &mut Module) -> Result<(), Error> {
        self.try_make_calls_exact(module).map_err(|refusal| self.error(module, refusal))
    }

    fn try_make_calls_exact(&self, module: &mut Module) -> Result<(), Refusal> {
        // A wrong declaration is reported first, since it may be why an address goes astray.
        let addresses = flow::check(self, module);
        callbacks::wrap_addresses_of_c(self, module);

        // Wrappers are added to the module while these are rewritten.
        let mut calls = Calls { boundary: self, callbacks: Callbacks::new(self, module) };
        let mut functions = std::mem::take(&mut module.functions);
        let names_c = map_by_size(functions.iter().collect(), |func| func.size(), |func| self.names_c(func));
        for (func, _) in functions.iter_mut().zip(names_c).filter(|&(_, names_c)| names_c) {
            calls.function(module, func)?;
        }
        module.functions.splice(..0, functions);

        for (symbol, callee) in self.callees.iter() {
            if let (Some(callee), Declaration::Extern { signature, .. }) =
                (callee, &mut module.symbols[symbol])
            {
                *signature = callee.exact();
            }
        }
        addresses
    }

    /// What the linker knows an imported function as, if that is not its name in the module.
    pub(super) fn link_name(&self, symbol: Symbol) -> Option<&str> {
        let name = &self.callee(symbol)?.name;
        let is_linux = self.machine.platform().is_some_and(|platform| platform.system == System::Linux);
        let prototype = c_library::prototype(name).filter(|_| is_linux);
        Some(prototype.map_or(name, |prototype| prototype.glibc_symbol))
    }

    /// Whether only its calls say what an imported function takes.
    pub(super) fn is_unknown(&self, symbol: Symbol) -> bool {
        self.callee(symbol).is_some_and(|callee| callee.declared.is_none() && callee.prototype.is_none())
    }

    fn callee(&self, symbol: Symbol) -> Option<&Callee> {
        self.callees.get(symbol)?.as_ref()
    }

    /// Those that the program names itself.
    fn own_callees(&self) -> impl Iterator<Item = &Callee> {
        self.callees.iter().filter_map(|(_, callee)| callee.as_ref()).filter(|callee| !callee.is_of_runtime)
    }

    fn names_c(&self, func: &Function) -> bool {
        let is_c = |symbol| self.callee(symbol).is_some();
        let takes_address = |inst| match inst {
            Inst::AddressOf { target: Address::Symbol(symbol), .. } => is_c(symbol),
            _ => false,
        };
        func.pooled_consts().filter_map(Const::symbol).any(is_c)
            || func.all_stmts().any(|stmt| takes_address(stmt.inst))
    }

    fn error(&self, module: &Module, Refusal { pos, message }: Refusal) -> Error {
        Error::CallOfC { place: super::place(module, self.file, pos), message }
    }
}

fn declare_unknown_callees(module: &mut Module) {
    for func in &mut module.functions {
        for constant in func.pooled_consts().collect::<Vec<_>>() {
            let Const::External(name) = constant else { continue };
            let unknown = Declaration::Extern { signature: UNDECLARED, param_names: Vec::new() };
            let symbol = module.symbols.declare(func.text(name), unknown).unwrap_or_else(|earlier| earlier);
            let (old, new) = (func.constant(constant), func.constant(Const::Symbol(symbol)));
            func.map_all_operands(|operand| if operand == old { new } else { operand });
        }
    }
}

fn has_cells(module: &Module, own_functions: usize, runtime: &Runtime) -> bool {
    let makes_address = |func: &Function| {
        func.pooled_consts().any(|constant| matches!(constant, Const::Array(_)))
            || (func.all_stmts()).any(|stmt| {
                matches!(stmt.inst, Inst::Alloc { .. } | Inst::AddressOf { target: Address::Var(_), .. })
            })
    };
    let gives_address = |declared: &Declaration| {
        matches!(declared, Declaration::Array { .. })
            || declared.signature().is_some_and(values::has_pointers)
    };
    module.functions[..own_functions].iter().any(makes_address)
        || module
            .symbols
            .iter()
            .any(|(symbol, _, declared)| gives_address(declared) && !runtime.defines(symbol))
}
