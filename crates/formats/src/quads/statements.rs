//! Infix statements and headers that start with the words of mnemonics.

use super::operators::{Op, op};
use super::{is_count, names};
use crate::names::spelling::plain_len;
use crate::tac::loose::{Keyword, keyword, names_a_place};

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

/// The header or end of a function, if the line has only its name and words that say so.
pub(super) fn boundary(line: &str) -> Option<String> {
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
        [false, ..] if names_a_place(name) || name.eq_ignore_ascii_case("code") => None,
        [_, false, true] => Some("endfunc".to_owned()),
        [true, _, false] | [_, true, false] => Some(format!("function {name}")),
        _ => None,
    }
}

/// `code` with TAC's word in place of its first, as for `push a + 1` or `LET x = 2`. It may still be no statement.
pub(super) fn respelled(code: &str) -> Option<String> {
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
        _ if word.eq_ignore_ascii_case("let") => operands.to_owned(),
        _ => return None,
    })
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
