//! Errors, with what the editor needs to mark them.

use std::fmt::Display;

use cfgopt::formats::{Diagnostic, Diagnostics};
use cfgopt::passes::BrokenInvariant;
use cfgopt::{CompareError, interp, view};
use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct Problems(Vec<Problem>);

#[derive(Default, Serialize)]
pub(crate) struct Problem {
    message: String,
    /// 0 if it has no place in the program.
    line: u32,
    /// In bytes, from 1.
    column: u32,
    length: u32,
    notes: Vec<String>,
    /// The name of the field that is wrong, if it is not the program.
    field: Option<&'static str>,
}

impl Problems {
    pub(crate) fn other(error: impl Display) -> Self {
        Self(vec![Problem { message: error.to_string(), ..Problem::default() }])
    }

    pub(crate) fn in_field(field: &'static str, error: impl Display) -> Self {
        Self(vec![Problem { message: error.to_string(), field: Some(field), ..Problem::default() }])
    }
}

impl From<Diagnostics> for Problems {
    fn from(errors: Diagnostics) -> Self {
        let problem = |error: &Diagnostic| Problem {
            message: error.message().to_owned(),
            line: error.pos().line,
            column: error.pos().column,
            length: error.span().len,
            notes: error.notes().collect(),
            field: None,
        };
        Self(errors.iter().map(problem).collect())
    }
}

impl From<cfgopt::Error> for Problems {
    fn from(error: cfgopt::Error) -> Self {
        match error {
            cfgopt::Error::Input(errors) => errors.into(),
            cfgopt::Error::Pass(broken) => broken.into(),
        }
    }
}

/// An error that has no place.
trait Placeless: Display {}

impl Placeless for BrokenInvariant {}
impl Placeless for CompareError {}
impl Placeless for interp::Error {}
impl Placeless for interp::StartError {}
impl Placeless for view::Error {}

impl<E: Placeless> From<E> for Problems {
    fn from(error: E) -> Self {
        Self::other(error)
    }
}
