//! The ways in which a front end can misuse the builder.

use std::fmt;

use crate::{NoConstructor, Type, UnaryOp};

/// What was wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Misuse {
    #[error("`{0}` is declared twice")]
    DeclaredTwice(String),
    #[error("`{0}` is declared, but `define` and `finish` never gave it a body")]
    NeverDefined(String),
    #[error("`{0}` has a body already, or was not declared with `function`")]
    CannotDefine(String),
    #[error("the array `{0}` has more than {max} cells", max = crate::Declaration::MAX_ARRAY_CELLS)]
    ArrayTooLarge(String),
    #[error("a variable, value or label of another function is used, or a symbol of another module")]
    Foreign,
    #[error("`{0}` is a global variable; get at it with `global`")]
    ScalarAsValue(String),
    #[error("`{0}` is not a global variable")]
    NotAScalar(String),
    #[error("`{0}` is not a function")]
    NotAFunction(String),
    #[error("`{callee}` takes {wanted} arguments, but the call gives {given}")]
    Arity { callee: String, wanted: usize, given: usize },
    #[error("{what} should be of type `{wanted}`, but is of type `{found}`{}", hint(*.wanted, *.found))]
    Mismatch { what: &'static str, wanted: Type, found: Type },
    #[error("`{0}` does not apply to these operands; convert them with `unary` first")]
    BadOperands(String),
    #[error("`{op:?}` cannot make a `{to}` of a `{from}`")]
    BadConversion { op: UnaryOp, from: Type, to: Type },
    #[error("the items, size or alignment of `{0}` do not suit it")]
    BadItems(String),
    #[error("only what the module defines can be private or exported, and `{0}` cannot have this linkage")]
    BadLinkage(String),
    #[error(transparent)]
    NoConstructor(NoConstructor),
    #[error("code is added after a jump or return; `place` a label first")]
    AfterTerminator,
    #[error("the label `{0}` is placed twice")]
    PlacedTwice(String),
    #[error("the label `{0}` is jumped to but never placed")]
    NeverPlaced(String),
    #[error("the function's last statement does not return or jump")]
    RunsOffTheEnd,
    #[error("the switch has two cases for {0}")]
    RepeatedCase(i64),
    /// What only the verifier notices, such as a `catch` that is not first after an unwind label.
    #[error("{0}")]
    Invalid(String),
}

fn hint(wanted: Type, found: Type) -> &'static str {
    if wanted.is_machine() || found.is_machine() { "; convert it with `cast`" } else { "" }
}

/// The first misuse of a builder, and where it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct BuildError {
    /// The function that was being built.
    pub function: Option<String>,
    /// The line last given to [`FunctionBuilder::at`](crate::FunctionBuilder::at).
    pub line: Option<u32>,
    pub misuse: Misuse,
}

impl BuildError {
    pub(super) fn outside(misuse: Misuse) -> Self {
        Self { function: None, line: None, misuse }
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.function, self.line) {
            (Some(function), Some(line)) => write!(f, "in `{function}`, line {line}: ")?,
            (Some(function), None) => write!(f, "in `{function}`: ")?,
            (None, _) => {}
        }
        self.misuse.fmt(f)
    }
}
