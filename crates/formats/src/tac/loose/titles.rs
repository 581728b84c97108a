//! The lines around a listing that are not code, and the languages that only look like TAC.

use cfgopt_ir::Pos;

use super::spellings::{all_words, keyword};
use crate::names::spelling::is_temporary;
use crate::rewritten::trimmed_lines;
use crate::{Diagnostic, Diagnostics};

/// The words that titles of listings are made of.
const VOCABULARY: [&str; 26] = [
    "3ac",
    "address",
    "after",
    "before",
    "code",
    "codes",
    "example",
    "generated",
    "generation",
    "icg",
    "instructions",
    "intermediate",
    "ir",
    "listing",
    "of",
    "optimised",
    "optimized",
    "output",
    "program",
    "quadruples",
    "quads",
    "representation",
    "table",
    "tac",
    "three",
    "total",
];

fn is_decoration(c: char) -> bool {
    "=-*_~+|`".contains(c) || matches!(c, '─'..='╿' | '—' | '–')
}

/// A line such as `-------`.
pub(super) fn is_rule(line: &str) -> bool {
    line.chars().all(|c| is_decoration(c) || c.is_whitespace() || c == ':')
        && line.chars().filter(|&c| is_decoration(c)).count() >= 3
}

fn words(line: &str) -> Vec<&str> {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect()
}

fn in_vocabulary(words: &[&str]) -> usize {
    words.iter().filter(|word| VOCABULARY.iter().any(|known| word.eq_ignore_ascii_case(known))).count()
}

/// Whether the line is a title even if it parses, as `Output Code` does.
pub(super) fn is_plain_title(line: &str) -> bool {
    let words = words(line);
    line.starts_with(|c: char| c.is_uppercase())
        && line.chars().all(|c| c.is_alphanumeric() || " -:".contains(c))
        && (words.len() > 1 || ["Quadruples:", "QUADRUPLES:", "TAC:"].contains(&line))
        && in_vocabulary(&words) == words.len()
}

/// Whether a line that does not parse is a title, and not an attempt at a statement.
pub(crate) fn is_title(line: &str) -> bool {
    let text = line.trim_matches(|c: char| is_decoration(c) || c.is_whitespace());
    let is_framed = line.starts_with(is_decoration)
        && line.ends_with(is_decoration)
        && line.chars().count() >= text.chars().count() + 4;
    let words = words(text);
    let Some(first) = words.first().filter(|_| !text.contains(['=', '←']) && !text.contains("<-")) else {
        return false;
    };
    let is_prose = !text.contains(['[', '*', '+', '<', '>'])
        && !words.iter().any(|word| word.eq_ignore_ascii_case("goto"));
    let could_be_keyword =
        || keyword(first).is_some() || cfgopt_support::nearest(first, all_words()).is_some();
    let is_sentence = first.starts_with(|c: char| !c.is_lowercase() && c.is_alphabetic())
        && !words.iter().any(|word| word.len() < 2 || is_temporary(word))
        && (words.len() > 2 && text.contains(char::is_lowercase)
            || text.ends_with([':', '：'])
            || !first.contains(|c: char| c.is_ascii()));
    is_framed
        || is_prose
            && match in_vocabulary(&words) {
                0 => is_sentence && !could_be_keyword(),
                1 if in_vocabulary(&words[..1]) == 1 => words.len() == 1 || is_sentence,
                1 => is_sentence && !could_be_keyword(),
                _ => true,
            }
}

/// Refuses a text in a language that is not read. Other TAC borrows Decaf's words, but not its runtime as
/// well.
pub(crate) fn refuse_foreign(text: &str) -> Result<(), Diagnostics> {
    const OF_DECAF: [&str; 9] = [
        "VTable ",
        "ACall ",
        "LCall _Print",
        "LCall _Read",
        "LCall _Alloc",
        "LCall _Halt",
        "LCall _String",
        "_t0 =",
        "_tmp0 =",
    ];
    let line_of = |mark: &str, goes_on: fn(&str) -> bool| {
        memchr::memmem::find(text.as_bytes(), mark.as_bytes())?;
        trimmed_lines(text).find(|(_, line)| line.strip_prefix(mark).is_some_and(goes_on)).map(|(pos, _)| pos)
    };
    let is_frame_size =
        |rest: &str| rest.strip_suffix(';').is_some_and(|size| size.trim().parse::<u64>().is_ok());
    let decaf =
        line_of("BeginFunc ", is_frame_size).filter(|_| OF_DECAF.iter().any(|mark| text.contains(mark)));
    let (pos, language) = match (decaf, line_of("#start_function", |_| true)) {
        (Some(pos), _) => (pos, "Stanford Decaf"),
        (_, Some(pos)) => (pos, "Tiger-IR"),
        _ => return Ok(()),
    };
    let error =
        Diagnostic::new(Pos { column: 1, ..pos }, format!("this is {language}, which cfgopt does not read"));
    let help = "its integers have 32 bits and its arguments another order, \
                so reading it as TAC would change its meaning";
    Err(error.help(help).into())
}
