//! Words of a text's own, which the user teaches. Each is replaced by its meaning before the text is read.

use std::str::FromStr;

use crate::names::spelling::tail_len;
use crate::rewritten::{Rewritten, trimmed_lines};
use crate::tac::quoted_len;

pub(crate) const SPELLING: &str = "spelling:";

/// A word, and the TAC that it stands for. It is parsed from text such as `write_nl=print`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spelling {
    word: String,
    meaning: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("write a word and its meaning on one line, as in `write_nl=print`")]
pub struct BadSpelling;

impl FromStr for Spelling {
    type Err = BadSpelling;

    fn from_str(text: &str) -> Result<Self, BadSpelling> {
        // The word may itself start with `=`.
        let text = text.trim();
        let (sign, _) = text.match_indices('=').find(|&(at, _)| at > 0).ok_or(BadSpelling)?;
        if text.contains(['\n', '\r']) {
            return Err(BadSpelling);
        }
        Ok(Self { word: text[..sign].trim().to_owned(), meaning: text[sign + 1..].trim().to_owned() })
    }
}

impl Spelling {
    /// Whether `text` starts with the whole word, in any letter case.
    fn starts(&self, text: &str) -> bool {
        text.split_at_checked(self.word.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(&self.word)
                && (tail_len(rest) == 0 || !self.word.ends_with(|c: char| c.is_alphanumeric() || c == '_'))
        })
    }
}

/// What the comments with this key say. Each stands on a line of its own.
pub(crate) fn comment_values<'a>(text: &'a str, key: &'static str) -> impl Iterator<Item = &'a str> {
    let text = if memchr::memmem::find(text.as_bytes(), key.as_bytes()).is_some() { text } else { "" };
    trimmed_lines(text).filter_map(move |(_, line)| {
        let comment = line.strip_prefix(['#', ';']).or(line.strip_prefix("//"))?;
        // A spreadsheet fills the row with empty cells.
        Some(comment.trim_start().strip_prefix(key)?.trim_end_matches(',').trim())
    })
}

/// Those that are `given`, which come first, and those of the text's comments.
pub(crate) fn all(given: &[Spelling], text: &str) -> Vec<Spelling> {
    let own = comment_values(text, SPELLING).filter_map(|value| value.parse().ok());
    given.iter().cloned().chain(own).collect()
}

pub(crate) fn meaning_of<'a>(word: &str, spellings: &'a [Spelling]) -> Option<&'a str> {
    let taught = spellings.iter().find(|spelling| spelling.word.eq_ignore_ascii_case(word))?;
    Some(&taught.meaning)
}

/// `text` with the words replaced, except in quotes and comments.
pub(crate) fn respell(text: &str, spellings: &[Spelling]) -> Rewritten {
    let mut respelled = Rewritten::default();
    for ((pos, _), line) in trimmed_lines(text).zip(text.lines()) {
        match respell_line(line, spellings) {
            new if new == line => respelled.keep(pos, line),
            new => respelled.push(pos, new),
        }
    }
    respelled
}

fn respell_line(mut rest: &str, spellings: &[Spelling]) -> String {
    let mut line = String::new();
    while let Some(first) = rest.chars().next() {
        if let Some(Spelling { word, meaning }) = spellings.iter().find(|spelling| spelling.starts(rest)) {
            rest = &rest[word.len()..];
            // A meaning that is a word must not run into its neighbours.
            let gap_before = if line.ends_with(char::is_alphanumeric) { " " } else { "" };
            line.extend([gap_before, meaning, if tail_len(rest) > 0 { " " } else { "" }]);
            continue;
        }
        let len = match first {
            '#' if !rest[1..].starts_with(|c: char| c.is_ascii_digit()) => rest.len(),
            '/' if rest.starts_with("//") => rest.len(),
            '"' | '\'' | '`' => quoted_len(rest).unwrap_or(1),
            _ if first.is_ascii_digit() => 1,
            '.' => 1,
            _ => tail_len(rest).max(first.len_utf8()),
        };
        line += &rest[..len];
        rest = &rest[len..];
    }
    line
}

/// The help for an unknown word. `usual` is the meaning to show if the word itself suggests none.
pub(crate) fn offer(word: &str, usual: &str) -> String {
    const STEMS: [(&str, &str); 9] = [
        ("print", "print"),
        ("write", "print"),
        ("read", "read"),
        ("input", "read"),
        ("jump", "goto"),
        ("goto", "goto"),
        ("call", "call"),
        ("ret", "return"),
        ("param", "param"),
    ];
    let lower = word.to_lowercase();
    let meaning = STEMS.iter().find(|(stem, _)| lower.contains(stem)).map_or(usual, |(_, meaning)| meaning);
    let word = word.escape_debug().to_string();
    format!(
        "if it is a word of your own, say what it means, as in `--spelling {word:.40}={meaning}` \
         or a line `# {SPELLING} {word:.40}={meaning}`"
    )
}
