//! Native code for cfgopt: object files and executables through Cranelift, LLVM IR, and [`Wasm`].
//!
//! All start from a [`Program`], in which exceptions, input and output, checks and the conversions
//! for C have been spelt out in our own IR. `docs/native.md` is the reference.

mod cases;
mod clif;
mod convention;
mod data;
mod joining;
mod link;
mod llvm;
mod lower;
mod platform;
mod wasm;

pub use joining::check_joinable;
pub use link::{Linker, drop_exports, link};
pub use lower::Program;
pub use platform::{Arch, Machine, Platform, System};
pub use wasm::Wasm;

/// How a [`Program`] is made.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The names and values of a fragment's inputs, as they would be typed. Any other is 0.
    pub inputs: Vec<(String, String)>,
    /// By default, the one that this process runs on.
    pub platform: Option<Platform>,
    /// How LLVM IR spells that. Without either it names none, since clang warns at any other spelling.
    pub triple: Option<String>,
    pub debugging: Debugging,
    /// The file that the module was read from, for debug information, assembly and errors.
    pub file: Option<String>,
}

/// Whether there is debug information.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Debugging {
    #[default]
    Off,
    /// For the same code as without it.
    Optimized,
    /// For code that runs its statements in their order.
    LineByLine,
}

/// Shifting left by this turns a number of cells into bytes.
const CELL_SHIFT: i64 = 3;
/// The address of a cell has this bit, which tells it from a byte address. Shifting to bytes drops it.
const CELL_TAG: i64 = 1 << 61;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`--set {name}={text}` names no input of the program, or is not a value of its type")]
    BadInput { name: String, text: String },
    #[error("`{0}` cannot be exported, since the runtime needs C's function of that name")]
    NameClash(String),
    #[error("the name {0:?} has a control character, so it cannot be imported or exported")]
    UnlinkableName(String),
    #[error(
        "cannot compile for `{0}`; the targets are x86_64-linux-gnu, aarch64-linux-gnu, \
         arm64-apple-darwin, x86_64-apple-darwin and wasm32-wasi"
    )]
    UnknownTarget(String),
    #[error("{place}cannot compile {what}")]
    Opaque {
        /// Empty, or such as `line 3: `.
        place: String,
        what: String,
    },
    #[error("the slots of `{0}` take more than 1,000 MiB; use `alloca` or `data` for the largest")]
    FrameTooLarge(String),
    /// The program and C disagree about a function. The message has the declaration to write.
    #[error("{place}: {message}")]
    CallOfC { place: String, message: String },
    /// Something that WebAssembly lacks, or has a limit on.
    #[error("{place}: {message}")]
    NotInWasm { place: String, message: String },
    #[error("Cranelift failed: {0}")]
    Codegen(String),
    #[error(
        "cannot run the linker `{linker}`: {cause}; install a C compiler or name one in `CC`, \
         or write an object file with `-c`"
    )]
    NoLinker { linker: String, cause: std::io::Error },
    #[error(
        "nothing here can link for {0}; write an object file with `-c` or assembly with `-S`, \
         or name a cross compiler in `CC`"
    )]
    NoLinkerFor(Platform),
    #[error("the linker `{linker}` is for {own}, not {platform}; name another in `CC`, or unset that")]
    WrongLinker { linker: String, own: Platform, platform: Platform },
    #[error(
        "nothing defines {}; add the file that does, and if that is compiled on its own, \
         write `export` before the definition",
        listed(.0)
    )]
    Undefined(Vec<String>),
    #[error(
        "more than one file defines {}; keep one definition with `export` before it, \
         and declare it with `extern` in the others",
        listed(.0)
    )]
    DefinedTwice(Vec<String>),
    #[error("the linker `{linker}` failed:\n{messages}")]
    Link { linker: String, messages: String },
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

fn listed(names: &[String]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
