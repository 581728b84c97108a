//! What a source text leaves open, and only some jobs need to know.

use crate::Pos;

/// The code is kept in a form that is right for every answer, as long as no pass looks across calls. It can
/// be analysed and written as TAC, but not run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Doubt {
    pub question: Question,
    /// The function, variable or array in question.
    pub name: Box<str>,
    pub pos: Pos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    /// Which of a function's names take its arguments. It is kept as variadic, and those names as inputs.
    Parameters,
    /// Whether its arguments are written first to last.
    ArgumentOrder,
    /// Whether a name is global or local. It is kept as a global.
    Scope,
    /// Whether a name carries a function's result. It is kept as a global.
    Result,
    /// Whether an unused label starts a function or dead code. It is kept as a function.
    UnusedLabel,
    /// Whether the code before a function runs on into it.
    Start,
    /// Whether the code after a function's `return` is part of it. It is kept in the fragment.
    End,
    /// How long the rows of an array are. Each row is kept as an array of its own.
    Rows,
}

impl Doubt {
    /// Whether it makes its name a global.
    pub fn is_kept_as_global(&self) -> bool {
        matches!(self.question, Question::Scope | Question::Result)
    }
}
