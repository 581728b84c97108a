//! Turns the bytes of a file into text.

use std::path::Path;

use cfgopt_ir::Pos;

use crate::Language;

/// A program's text, and the language to read it in.
#[derive(Clone, Debug)]
pub struct Source {
    pub text: String,
    pub language: Language,
}

/// The place of a byte that is part of no character, and of no comment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{}: the text is not UTF-8; save it in that encoding", .0.line, .0.column)]
pub struct Undecodable(pub Pos);

impl Source {
    /// Takes UTF-8, or UTF-16 with a byte-order mark. Comments may be in any encoding. Without a `language`,
    /// one is [detected](Language::detect).
    pub fn decode(path: &Path, bytes: Vec<u8>, language: Option<Language>) -> Result<Self, Undecodable> {
        // Text that needs no decoding is not even copied.
        let (text, is_lossy) = match String::from_utf8(bytes) {
            Ok(text) => (text, false),
            Err(other) => {
                let (text, _, is_lossy) = encoding_rs::UTF_8.decode(other.as_bytes());
                (text.into_owned(), is_lossy)
            }
        };
        Self::decoded(path, text, is_lossy, language)
    }

    /// The same for text that something else has decoded, such as a browser. If it `is_lossy`, it has
    /// replacement characters for the bytes that could not be.
    pub fn decoded(
        path: &Path,
        text: String,
        is_lossy: bool,
        language: Option<Language>,
    ) -> Result<Self, Undecodable> {
        let language = language.unwrap_or_else(|| Language::detect(path, &text));
        if is_lossy && let Some(pos) = first_loss(&cfgopt_formats::with_line_feeds(&text), language) {
            return Err(Undecodable(pos));
        }
        Ok(Self { text, language })
    }
}

/// What starts a comment in the language.
fn comment_marks(language: Language) -> &'static [&'static str] {
    match language {
        Language::Tac | Language::Nju => &["#", "//", "/*", ";", "REM ", "rem "],
        Language::Bril => &["#"],
        Language::BrilJson => &[],
        Language::Tip => &["//", "/*"],
        Language::Llvm => &[";"],
    }
}

/// The first replacement character outside a comment.
fn first_loss(text: &str, language: Language) -> Option<Pos> {
    let mut rest = text;
    // In TAC, code may follow these marks. Its reader refuses the character there, except in quotes.
    let mut may_be_comment = false;
    while let Some(first) = rest.chars().next() {
        let before = &text[..text.len() - rest.len()];
        let line = || &rest[..rest.find('\n').unwrap_or(rest.len())];
        let len = match comment_marks(language).iter().find(|mark| rest.starts_with(**mark)) {
            Some(&"/*") => rest.find("*/").map_or(rest.len(), |end| end + 2),
            Some(&mark) if language == Language::Tac && may_precede_code(mark, before) => {
                may_be_comment = true;
                mark.len()
            }
            Some(_) => line().len(),
            None => {
                let len = quoted_len(rest).unwrap_or(first.len_utf8());
                let loss = rest[..len].find(char::REPLACEMENT_CHARACTER);
                if let Some(at) = loss.filter(|&at| at > 0 || !may_be_comment) {
                    return Some(end_of(&text[..before.len() + at]));
                }
                may_be_comment &= first != '\n';
                len
            }
        };
        rest = &rest[len..];
    }
    None
}

fn may_precede_code(mark: &str, before: &str) -> bool {
    let before = before.trim_end_matches(|c: char| c.is_ascii_digit() || c == ' ' || c == '\t');
    !matches!(mark, "#" | "//") && !before.is_empty() && !before.ends_with('\n')
}

/// The length of the quotation that `text` starts with, if it closes on that line.
fn quoted_len(text: &str) -> Option<usize> {
    let quote = text.bytes().next().filter(|quote| b"\"'`".contains(quote))?;
    let mut is_escaped = true;
    let closes = |byte: u8| {
        let was_escaped = is_escaped;
        is_escaped = byte == b'\\' && !was_escaped;
        byte == quote && !was_escaped
    };
    text.bytes().take_while(|&byte| byte != b'\n').position(closes).map(|at| at + 1)
}

fn end_of(text: &str) -> Pos {
    let column = text.rsplit('\n').next().map_or(0, str::len) + 1;
    Pos { line: text.split('\n').count() as u32, column: column as u32 }
}
