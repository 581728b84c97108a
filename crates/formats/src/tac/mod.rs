//! Three-address code. `docs/tac.md` is the reference.
//!
//! The writer prints strict TAC, which [`strict`] reads in one pass. Whatever that refuses goes to
//! the loose reader, which knows the forms that people write and gives all error messages.

mod common;
pub(crate) mod loose;
mod stream;
pub mod strict;
mod write;

use cfgopt_ir::Module;
pub(crate) use common::line_directives::sources_of;
pub use stream::{Reader, stream};
pub use write::{
    Line, Shows, Writer, computation_text, constant_text, operand_text, plain_computation, plain_operand,
    write,
};

use crate::{Diagnostics, ReadOptions, quads};

/// Reads a whole file.
pub fn read(text: &str, options: &ReadOptions) -> Result<Module, Diagnostics> {
    strict::read(text, options).map_or_else(|| read_loose(text, options), Ok)
}

/// Reads a file without trying the strict reader first.
pub fn read_loose(text: &str, options: &ReadOptions) -> Result<Module, Diagnostics> {
    let module = if quads::are_in(text) {
        quads::rewrite(text).and_then(|infix| infix.read(options))
    } else {
        loose::read(text, options)
    };
    module.map_err(|errors| loose::foreign(text).unwrap_or(errors))
}
