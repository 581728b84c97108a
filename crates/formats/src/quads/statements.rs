//! Infix statements and headers that start with the words of mnemonics.

use super::operators::{Op, op};
use super::{is_count, names};
use crate::names::spelling::{is_temporary, plain_len, tail_len};
use crate::tac::loose::{Keyword, is_numbered_label, is_title, keyword, names_a_place};

/// What a word says in a line such as `Function start: main` or `main ENDP`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Function,
    Begin,
    End,
    Name,
}

fn part(word: &str) -> Part {
    match (&*word.to_ascii_lowercase(), op(word)) {
        ("begin" | "begins" | "start" | "starts" | "entry" | "enter", _) => Part::Begin,
        ("end" | "ends", _) | (_, Op::Statement("endfunc")) => Part::End,
        (_, Op::Func) => Part::Function,
        _ => Part::Name,
    }
}

/// The header or end of a function, if the line has only its name and words that say so. In a file without a
/// `main`, a mere `begin` or `end` may be that of a title.
pub(super) fn boundary(line: &str, has_main: bool) -> Option<String> {
    if line.trim_matches(['=', ' ']).contains(['=', '(', '"', '[']) {
        return None;
    }
    let words: Vec<_> = names(line)
        .filter(|word| !word.eq_ignore_ascii_case("of"))
        .take(5)
        .map(|word| (part(word), word))
        .collect();
    let mut own = words.iter().filter(|(part, _)| *part == Part::Name).map(|&(_, name)| name);
    let name = own.next().filter(|name| own.next().is_none() && keyword(name) != Some(Keyword::Program))?;
    let has = |wanted| words.iter().any(|&(part, _)| part == wanted);
    match [Part::Function, Part::Begin, Part::End].map(has) {
        [false, ..] if !has_main || names_a_place(name) || name != "main" && is_title(line) => None,
        [_, false, true] => Some("endfunc".to_owned()),
        [true, _, false] | [_, true, false] => Some(format!("function {name}")),
        _ => None,
    }
}

/// `code` with TAC's word in place of its first, as for `push a + 1` or `LET x = 2`. It may still be no
/// statement.
pub(super) fn respelled(code: &str) -> Option<String> {
    if let Some(label) = other_label(code) {
        return Some(format!("{label}:"));
    }
    if let Some((value, dest)) =
        code.rsplit_once(" -> ").filter(|(_, dest)| plain_len(dest) == Some(dest.len()))
    {
        return Some(format!("{dest} = {value}"));
    }
    let (word, rest) = code.split_at(plain_len(code)?);
    let operands = rest.trim_start_matches([' ', '\t', ',']);
    let second = plain_len(operands).map(|len| operands.split_at(len));
    Some(match op(word) {
        Op::Statement(stack @ ("PushParam" | "PopParam"))
            if let Some((second, rest)) = second.filter(|(_, rest)| !rest.trim().is_empty())
                && keyword(second) == Some(Keyword::Param) =>
        {
            format!("{stack} {rest}")
        }
        Op::Statement("halt") if operands.trim_matches(['(', ')', ';']) == "0" => "halt".to_owned(),
        Op::Statement(word) => format!("{word} {operands}"),
        Op::Test(when) => format!("{} {operands}", if when { "if" } else { "ifFalse" }),
        Op::Call => format!("call {operands}"),
        Op::Func => format!("function {operands}"),
        Op::Copy if operands.contains('=') => operands.to_owned(),

        _ if word.eq_ignore_ascii_case("define") && rest.contains('(') => format!("function {operands}"),
        _ if word.eq_ignore_ascii_case("let") => operands.to_owned(),
        _ => return None,
    })
}

/// `(L1):` or `Block 1:`.
fn other_label(code: &str) -> Option<String> {
    let label = code.strip_suffix(':')?.trim_matches(['(', ')', '[', ']']);
    let label = label.trim_start_matches("Basic ").replacen(' ', "", 1);
    is_numbered_label(&label).then_some(label)
}

/// `text` with `$t1` for each `#t1` and `t#1`, if it assigns such a temporary and reads it too. Otherwise `#`
/// starts a comment. No offset changes.
pub(super) fn with_plain_temporaries(text: &str) -> Option<String> {
    let marked = |(at, _): (usize, &str)| {
        let start = text[..at].trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
        let end = at + 1 + tail_len(&text[at + 1..]);
        let name = text[start..end].replacen('#', "", 1);
        is_temporary(&name).then_some((start..end, name))
    };
    let all: Vec<_> = text.match_indices('#').filter_map(marked).collect();
    let is_assigned = |end: usize| text[end..].trim_start_matches([' ', ':']).starts_with('=');
    let is_read = |start: usize| text[..start].trim_end_matches(' ').ends_with('=');
    if text.contains('$')
        || !all.iter().any(|(at, _)| is_assigned(at.end))
        || !all.iter().any(|(at, _)| is_read(at.start))
    {
        return None;
    }
    let mut bytes = text.as_bytes().to_vec();
    for (place, name) in all {
        bytes[place].copy_from_slice(format!("${name}").as_bytes());
    }
    String::from_utf8(bytes).ok()
}

/// For `x = pop` and `x = param 0`, where the function takes its next argument.
pub(super) fn formal(code: &str, next_index: &mut u64) -> Option<String> {
    let (name, value) = code.split_once('=')?;
    let (name, value) = (name.trim_end_matches([':', ' ']), value.trim().trim_end_matches(';'));
    if plain_len(name) != Some(name.len()) {
        return None;
    }
    if value.eq_ignore_ascii_case("pop") {
        return Some(format!("PopParam {name}"));
    }
    let (word, index) = value.split_once(' ')?;
    let is_param = matches!(op(word), Op::Statement("param" | "PushParam" | "PopParam")) && is_count(index);
    let index: u64 = index.parse().ok().filter(|&index| is_param && (index == 0 || index == *next_index))?;
    *next_index = index + 1;
    Some(format!("formal {name}"))
}
