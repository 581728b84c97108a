//! Readers and writers for cfgopt, one folder per language.

pub mod bril;
mod diagnostic;
mod doubts;
mod flow;
mod names;
pub mod nju;
mod quads;
mod rewritten;
mod spelling;
pub mod tac;
mod webs;
pub mod weights;

use std::borrow::Cow;

pub use diagnostic::{Diagnostic, Diagnostics, Span};
pub use doubts::refuse_doubts;
pub use names::spelling::is_temporary;
pub use names::{NameHistory, Names};
pub use quads::{ResultPlace, UnknownPlace};
pub use spelling::{BadSpelling, Spelling};

/// What a reader needs to know besides the text.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The number of the first statement, where jumps name numbers that are not printed; 1 by default.
    pub first_line: Option<u32>,
    /// The outputs of a fragment, in place of those that it would have by itself.
    pub live_out: Option<Vec<String>>,
    /// The words of the text's own, besides those that its comments teach.
    pub spellings: Vec<Spelling>,
    /// Where quadruples and mnemonics have their result. By default the text as a whole settles that.
    pub result: Option<ResultPlace>,
}

fn refuse_machine_features(module: &cfgopt_ir::Module, language: &str) -> Result<(), Diagnostics> {
    let Some(pos) = module.first_machine_feature() else { return Ok(()) };
    let message = format!("{language} has none of the types, operations and calls of machines");
    Err(Diagnostic::new(pos, message).help("write TAC with `--emit tac`").into())
}

/// `text` with a line feed in place of each carriage return that ends a line by itself. Readers
/// expect that, or a comment would run on to the end of the file. No offset changes.
pub fn with_line_feeds(text: &str) -> Cow<'_, str> {
    let mut lone =
        memchr::memchr_iter(b'\r', text.as_bytes()).filter(|&at| !text[at..].starts_with("\r\n")).peekable();
    if lone.peek().is_none() {
        return text.into();
    }
    let mut bytes = text.as_bytes().to_vec();
    for at in lone {
        bytes[at] = b'\n';
    }
    String::from_utf8(bytes).expect("one ASCII byte replaced another").into()
}
