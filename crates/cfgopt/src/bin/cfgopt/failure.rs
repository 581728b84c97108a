//! Why a command stopped, and the exit status for it.

use std::io;
use std::process::ExitCode;

use crate::output::to_stderr;

pub(crate) type Outcome = Result<ExitCode, Failure>;

pub(crate) enum Failure {
    Usage(String),
    /// A file cannot be read or written, or a pass broke the IR.
    Other(String),
    /// Errors in the input, already rendered.
    Source(String),
    /// Whoever reads our output has had enough.
    ClosedPipe,
}

impl From<cfgopt::view::Error> for Failure {
    fn from(error: cfgopt::view::Error) -> Self {
        match error {
            cfgopt::view::Error::NoSuchFunction { .. } => Self::Usage(error.to_string()),
            _ => Self::Other(error.to_string()),
        }
    }
}

impl Failure {
    pub(crate) fn writing(name: impl std::fmt::Display, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Other(format!("cannot write {name}: {error}")),
        }
    }

    pub(crate) fn report(self) -> ExitCode {
        let style = clap::builder::Styles::styled().get_error().to_owned();
        let titled = |message| format!("{style}error:{style:#} {message}\n");
        let (text, status) = match self {
            Self::Usage(message) => (titled(message), 2),
            Self::Other(message) => (titled(message), 1),
            Self::Source(rendered) => (rendered + "\n", 1),
            Self::ClosedPipe => return ExitCode::SUCCESS,
        };
        to_stderr(&text);
        ExitCode::from(status)
    }
}
