//! The ways in which a program can go wrong.

use std::{fmt, io};

use cfgopt_ir::Location;

use crate::Ending;

/// The limits are lower where addresses have 32 bits, as in a browser, so that they come before the machine's.
const SHRINK: u32 = if usize::BITS < 64 { 4 } else { 0 };
/// The most calls that may be under way at once.
pub(crate) const MAX_CALL_DEPTH: usize = 1 << (24 - SHRINK);
/// The most words that the variables of those calls may take.
pub(crate) const MAX_STACK_WORDS: usize = 1 << (28 - SHRINK);
/// The most cells and objects that may be allocated at once.
pub(crate) const MAX_HEAP_CELLS: u64 = 1 << (29 - SHRINK);
pub(crate) const MAX_OBJECTS: usize = 1 << (25 - SHRINK);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    #[error("division by zero")]
    DivisionByZero,
    #[error("bad address: {0} points into no object")]
    BadAddress(i64),
    #[error("bad address: cell {index} of an object of {cells} cells")]
    OutOfBounds { index: i64, cells: usize },
    #[error(
        "bad address: {len} byte{} at offset {offset} of an object of {size} bytes",
        if *.len == 1 { "" } else { "s" }
    )]
    BytesOutOfBounds { offset: i64, len: usize, size: usize },
    #[error("bad address: offset {0} from a null pointer")]
    NullAddress(i64),
    #[error("bad address: the object ends after {0} bytes, before the string does; end it with a 0")]
    Unterminated(usize),
    #[error("bad address: that of a cell is used as a byte address; convert it with `bytes`")]
    CellAddressAsBytes,
    #[error(
        "bad address: a byte address is used as that of a cell; use `load` and `store`, \
         or if it comes from C, declare it as a `ptr<…>`"
    )]
    ByteAddressAsCells,
    #[error("bad address: one that is declared as a `ptr<…>` lies between two cells; declare it as an `int`")]
    BetweenCells,
    #[error("write to a constant; declare it as `data`, or write to a copy")]
    WriteToConst,
    #[error("use of `{0}`, which is defined elsewhere; define it, or use `build`")]
    ExternalData(String),
    #[error("use after free: the object was freed, or its function has returned")]
    UseAfterFree,
    #[error("`free` of an address that `alloc` did not return; what `malloc` gave needs `call free(p)`")]
    BadFree,
    #[error("the address is not one that `malloc` returned")]
    NotFromMalloc,
    #[error("`alloca_release` of an address that no living `alloca` of this call gave")]
    BadRelease,
    #[error("cannot allocate {0} cells")]
    BadSize(i64),
    #[error("out of memory: past the limit of {MAX_HEAP_CELLS} cells or {MAX_OBJECTS} objects")]
    OutOfMemory,
    #[error(
        "stack overflow: past the limit of {MAX_CALL_DEPTH} calls or {MAX_STACK_WORDS} words of variables"
    )]
    StackOverflow,
    #[error("the run passed the limit of {0} steps")]
    TooManySteps(u64),
    #[error("uncaught throw of {0}")]
    UncaughtThrow(String),
    #[error("`read` at the end of input")]
    EndOfInput,
    #[error("`read` found `{found}` in the input, which is no `{wanted}`")]
    BadInput { found: String, wanted: &'static str },
    #[error("call of the external function `{0}`, which has no body to run")]
    ExternalCall(String),
    #[error("call through {0}, which is not the address of a function")]
    NotAFunction(i64),
    #[error(
        "`{callee}` has {wanted} parameter{}, but the call gives {given}",
        if *.wanted == 1 { "" } else { "s" }
    )]
    WrongArity { callee: String, wanted: usize, given: usize },
    #[error("computed jump to an address that is none of its labels")]
    BadJump,
    #[error("`unreachable` was reached")]
    Unreachable,
    #[error("more arguments are read than the call gave for its `...`")]
    NoMoreArguments,
    /// The program called `abort`, or one of its assertions failed.
    #[error("{0}")]
    Aborted(String),
    /// A function of C was called in a way that C forbids, or that `run` does not provide.
    #[error("{0}")]
    Misuse(String),
    #[error("in `{function}`: {cause}")]
    InLibrary { function: String, cause: Box<FaultKind> },
}

/// Why a run goes no further.
pub(crate) enum Stop {
    Ended(Ending),
    Fault(Box<FaultKind>),
    Io(io::Error),
}

impl From<Box<FaultKind>> for Stop {
    fn from(kind: Box<FaultKind>) -> Self {
        Self::Fault(kind)
    }
}

impl From<FaultKind> for Stop {
    fn from(kind: FaultKind) -> Self {
        Self::Fault(kind.into())
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Consecutive calls that were under way at the same place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackEntry {
    pub function: String,
    /// The author's file, if that is not the text that was read.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub calls: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Fault {
    pub kind: FaultKind,
    /// The innermost calls first.
    pub stack: Vec<StackEntry>,
    /// How many outer calls are left out of `stack`.
    pub more_calls: usize,
}

impl Fault {
    pub fn file(&self) -> Option<&str> {
        self.stack.first()?.file.as_deref()
    }
    pub fn line(&self) -> Option<u32> {
        self.stack.first()?.line
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        for StackEntry { function, file, line, calls } in &self.stack {
            write!(f, "\n  in {function}")?;
            if let Some(line) = *line {
                write!(f, ", {}", Location { file: file.as_deref(), line })?;
            }
            if *calls > 1 {
                write!(f, " ({calls} calls)")?;
            }
        }
        if self.more_calls > 0 {
            write!(f, "\n  … and {} more calls", self.more_calls)?;
        }
        Ok(())
    }
}
