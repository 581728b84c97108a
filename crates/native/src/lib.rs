//! Native code for cfgopt: object files and executables through Cranelift, and LLVM IR.
//!
//! Both start from a [`Program`], in which exceptions, input and output, checks and the conversions
//! for C have been spelt out in our own IR. `docs/native.md` is the reference.

mod clif;
mod libc;
mod link;
mod llvm;
mod lower;

pub use link::link;
pub use lower::Program;

/// Shifting left by this turns a number of cells into bytes.
const CELL_SHIFT: i64 = 3;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`--set {name}={text}` names no input of the program, or is not a value of its type")]
    BadInput { name: String, text: String },
    #[error("`{0}` cannot be exported, since the runtime needs C's function of that name")]
    NameClash(String),
    #[error("Cranelift failed: {0}")]
    Codegen(String),
    #[error(
        "cannot run the linker `{linker}`: {cause}; install a C compiler or name one in `CC`, \
         or write an object file with `-c`"
    )]
    NoLinker { linker: String, cause: std::io::Error },
    #[error("the linker `{linker}` failed:\n{messages}")]
    Link { linker: String, messages: String },
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
