//! Calls that have parentheses although `param` statements give their arguments: `call f()`, `call f(2)` with
//! the count, or `call f(a, b)` with the arguments once more.

use cfgopt_ir::Pos;

use super::{Row, fields, split};
use crate::tac::loose::{Keyword, keyword};

/// What follows `keyword` in `code`, and what stands before it.
fn around(code: &str, wanted: Keyword) -> Option<(&str, &str)> {
    let (at, word) =
        super::words(code).into_iter().take(3).find(|&(_, word)| keyword(word) == Some(wanted))?;
    Some((&code[..at], code[at + word.len()..].trim()))
}

/// Gives each such call its count. In a file where other calls take `param` statements, or where all of those
/// could name parameters, parentheses mean what they always do.
pub(super) fn count_arguments(rows: &mut [(Pos, Row<'_>)]) {
    let (mut counted, mut waiting) = (Vec::new(), Vec::new());
    // Whether a parameter could be named here, and whether some `param` has stood elsewhere.
    let (mut follows_header, mut has_arguments) = (false, false);
    for (index, (_, row)) in rows.iter().enumerate() {
        let Row::Kept(line) = row else { continue };
        let (prefix, code) = fields::prefix(line.trim());
        let (code, tail) = fields::code_and_tail(code);
        if let Some(("", argument)) = around(code, Keyword::Param) {
            has_arguments |=
                !follows_header && prefix.is_empty() || argument.starts_with(|c: char| c.is_ascii_digit());
            waiting.push(argument);
        } else if let Some((before, call)) = around(code, Keyword::Call) {
            let Some((callee, listed)) = call.strip_suffix(')').and_then(|call| call.split_once('(')) else {
                return;
            };
            let listed: Vec<&str> =
                split(listed, |c| c == ',').iter().map(|(_, argument)| argument.trim()).collect();
            let count = match listed[..] {
                _ if waiting.ends_with(&listed) => listed.len(),
                [""] => waiting.len(),
                [count] if let Some(count) = count.parse().ok().filter(|&count| count <= waiting.len()) => {
                    count
                }
                _ => return,
            };
            waiting.truncate(waiting.len() - count);
            let indent = &line[..line.len() - line.trim_start().len()];
            counted.push((index, format!("{indent}{prefix}{before}call {callee}, {count} {tail}")));
            follows_header = false;
        } else if !code.is_empty() || !prefix.is_empty() {
            follows_header = !code.contains('=');
        }
    }
    if has_arguments {
        for (index, line) in counted {
            rows[index].1 = Row::Made(line);
        }
    }
}
