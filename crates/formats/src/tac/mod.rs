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
pub(crate) use common::literal::quoted_len;
pub use stream::{Reader, stream};
pub use write::{
    Line, Shows, Writer, computation_text, constant_text, operand_text, plain_computation, plain_operand,
    write,
};

use crate::{Diagnostics, ReadOptions, quads, spelling};

/// Reads a whole file.
pub fn read(text: &str, options: &ReadOptions) -> Result<Module, Diagnostics> {
    strict::read(text, options).map_or_else(|| read_loose(text, options), Ok)
}

/// Reads a file without trying the strict reader first.
pub fn read_loose(text: &str, options: &ReadOptions) -> Result<Module, Diagnostics> {
    let spellings = spelling::all(&options.spellings, text);
    if spellings.is_empty() {
        return read_any_notation(text, options);
    }
    let respelled = spelling::respell(text, &spellings);
    respelled.read_with(|text| read_any_notation(text, &ReadOptions { spellings, ..options.clone() }))
}

/// Infix statements are by far the most common, so other lines are looked for only if those do not do.
fn read_any_notation(text: &str, options: &ReadOptions) -> Result<Module, Diagnostics> {
    loose::refuse_foreign(text)?;
    let infix = (!quads::are_in(text)).then(|| loose::read(text, options));
    match infix {
        Some(Ok(module)) => Ok(module),
        _ => match quads::rewrite(text, options)? {
            Some(rewritten) => rewritten.read(options),
            None => infix.unwrap_or_else(|| loose::read(text, options)),
        },
    }
}

/// Whether `text` is one name, plain or in backticks.
pub(crate) fn is_name(text: &str) -> bool {
    common::quotes::name_len(text) == Some(text.len())
}
