//! WebAssembly: one module that needs no linker. `docs/wasm.md` is the reference.
//!
//! Each function leaves SSA, is made [`reducible`], and gets its [`structure`]. Its statements are joined
//! into [`trees`], and the variables that remain share [`locals`].

mod body;
mod layout;
mod locals;
mod memory;
mod operators;
mod reducible;
mod sections;
mod structure;
mod switches;
mod trees;
mod variables;

use cfgopt_ir::{Module, Pos, Scalar, Type, map_functions};
use wasm_encoder::ValType;

use self::layout::Layout;
use crate::lower::place;
use crate::{Error, Machine, Options, Program};

/// A module of WebAssembly for WASI's preview 1.
///
/// One that is made from a `main` or a fragment is a command. Any other exports its functions to the host.
pub struct Wasm(Vec<u8>);

impl Wasm {
    /// Of the options, only the inputs and the file matter.
    pub fn new(module: Module, options: &Options) -> Result<Self, Error> {
        let mut program = Program::lower(module, options, Machine::Wasm)?;
        prepare(&mut program.module);
        let layout = Layout::of(&program)?;
        let bodies = map_functions(&program.module.functions, |func| body::write(&layout, func));
        sections::write(&layout, &bodies).map(Self)
    }

    /// What a `.wasm` file holds.
    pub fn binary(&self) -> &[u8] {
        &self.0
    }

    /// The same module in the text format.
    pub fn text(&self) -> String {
        wasmprinter::print_bytes(&self.0).expect("the module is well formed")
    }
}

fn prepare(module: &mut Module) {
    variables::leave_ssa(module);
    map_functions(&mut module.functions, |func| {
        reducible::make_reducible(func);
        switches::make_tables(func);
    });
}

/// An `i8` or `i16` is held with its sign extended.
fn value_type(ty: Type) -> ValType {
    match ty.representation() {
        Scalar::I8 | Scalar::I16 | Scalar::I32 => ValType::I32,
        Scalar::F32 => ValType::F32,
        Scalar::Float => ValType::F64,
        _ => ValType::I64,
    }
}

fn refusal(program: &Program<Machine>, pos: Pos, message: String) -> Error {
    Error::NotInWasm { place: place(&program.module, &program.file, pos), message }
}
