//! The ways in which a program can go wrong.

use std::fmt;

/// The most calls that may be under way at once.
pub(crate) const MAX_CALL_DEPTH: usize = 1 << 24;
/// The most words that the variables of those calls may take.
pub(crate) const MAX_STACK_WORDS: usize = 1 << 28;
/// The most cells and objects that may be allocated at once.
pub(crate) const MAX_HEAP_CELLS: u64 = 1 << 29;
pub(crate) const MAX_OBJECTS: usize = 1 << 25;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    #[error("division by zero")]
    DivisionByZero,
    #[error("bad address: {0} points into no object")]
    BadAddress(i64),
    #[error("bad address: cell {index} of an object of {cells} cells")]
    OutOfBounds { index: i64, cells: usize },
    #[error("use after free: the object was freed, or its function has returned")]
    UseAfterFree,
    #[error("`free` of an address that `alloc` did not return")]
    BadFree,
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
    #[error("`{callee}` has {wanted} parameters, but the call gives {given}")]
    WrongArity { callee: String, wanted: usize, given: usize },
    #[error("computed jump to an address that is none of its labels")]
    BadJump,
}

/// Consecutive calls that were under way at the same place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackEntry {
    pub function: String,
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
    pub fn line(&self) -> Option<u32> {
        self.stack.first()?.line
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        for StackEntry { function, line, calls } in &self.stack {
            write!(f, "\n  in {function}")?;
            if let Some(line) = line {
                write!(f, ", line {line}")?;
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
