//! The IR of Nanjing University's C-- course. `docs/tac.md` is the reference.

mod read;
mod write;

pub use read::read;
pub use write::write;

use crate::rewritten::trimmed_lines;

fn is_comment(line: &str) -> bool {
    line.is_empty() || line.starts_with(['#', ';']) || line.starts_with("//")
}

/// Whether the text starts with `FUNCTION f :` and goes on in this language, not as other TAC does.
pub fn is_nju(text: &str) -> bool {
    let mut lines = trimmed_lines(text).map(|(_, line)| line).filter(|line| !is_comment(line));
    let is_header = |line: &str| match read::tokens(line)[..] {
        [word, _, ":"] => word.eq_ignore_ascii_case("function"),
        _ => false,
    };
    let Some(header) = lines.next().filter(|line| is_header(line)) else { return false };
    let (mut has_constant, mut has_bare_number) = (false, false);
    // The size of a `DEC` has no `#`.
    for token in lines.filter(|line| !line.starts_with("DEC ")).flat_map(read::tokens) {
        has_constant |= token.strip_prefix('#').is_some_and(|digits| digits.parse::<i64>().is_ok());
        has_bare_number |= token == "=" || token.starts_with(|c: char| c.is_ascii_digit());
        if has_constant {
            return true;
        }
    }
    header.starts_with("FUNCTION") && !has_bare_number
}
