//! Why a command stopped, how that is said, and the exit status for it.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use cfgopt::{native, view};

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

/// Colour is kept only on a terminal. A failure here has nowhere to be reported.
pub(crate) fn to_stderr(text: &str) {
    _ = anstream::stderr().write_all(text.as_bytes());
}

impl From<view::Error> for Failure {
    fn from(error: view::Error) -> Self {
        if let view::Error::NoSuchFunction { .. } = error { Self::usage(error) } else { Self::other(error) }
    }
}

impl From<native::Error> for Failure {
    fn from(error: native::Error) -> Self {
        if let native::Error::BadInput { .. } = error { Self::usage(error) } else { Self::other(error) }
    }
}

impl Failure {
    pub(crate) fn usage(message: impl Display) -> Self {
        Self::Usage(message.to_string())
    }

    pub(crate) fn other(message: impl Display) -> Self {
        Self::Other(message.to_string())
    }

    pub(crate) fn writing(name: impl Display, error: &io::Error) -> Self {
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
