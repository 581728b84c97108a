//! `100 (j<, a, b, 104)`

use super::{Quad, slot, split};

/// `None` if the line is no tuple.
pub(super) fn parse(line: &str) -> Option<Result<Quad<'_>, String>> {
    let code = split(line, |c| c == '#' || c == ';')[0].1;
    let code = code.rfind(") //").map_or(code, |end| &code[..=end]).trim_end().trim_end_matches(',');
    let open = match code.chars().next_back()? {
        ')' => '(',
        ']' => '[',
        _ => return None,
    };
    // What comes before the tuple is a number, perhaps in brackets of its own, or a label.
    let is_prefix = |prefix: &str| {
        let is_number = prefix.chars().all(|c| c.is_ascii_digit() || "()[]:. \t".contains(c));
        is_number || prefix.trim_end().strip_suffix(':').is_some_and(|label| !label.contains([' ', '=']))
    };
    let is_number_in_brackets =
        |at: usize| code[at + 1..].trim_start_matches(|c: char| c.is_ascii_digit()).starts_with([')', ']']);
    let start = code
        .match_indices(open)
        .map(|(at, _)| at)
        .take(2)
        .find(|&at| !is_number_in_brackets(at))
        .filter(|&at| is_prefix(&code[..at]))?;
    let fields: Vec<&str> =
        split(&code[start + 1..code.len() - 1], |c| c == ',').iter().map(|(_, field)| field.trim()).collect();
    // A tuple that Python printed has quotes around every field.
    let quote = fields[0].chars().next().filter(|c| matches!(c, '\'' | '"'));
    fn unquoted(field: &str, quote: Option<char>) -> &str {
        quote.and_then(|quote| field.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(field)
    }
    Some(match fields[..] {
        [] | [_] => return None,
        [op, arg1, arg2, result] => {
            let [arg1, arg2, result] =
                [arg1, arg2, result].map(|field| slot(unquoted(field, quote).trim()).into());
            Ok(Quad {
                prefix: code[..start].into(),
                op: unquoted(op, quote).into(),
                arg1,
                arg2,
                result,
                ..Quad::default()
            })
        }
        _ => {
            Err(format!("a quadruple has 4 fields, and this has {}; write `_` in an empty one", fields.len()))
        }
    })
}
