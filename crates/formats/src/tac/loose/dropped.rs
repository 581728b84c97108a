//! Refuses to drop a title, or a comment after `;`, that could be a statement with a mistake in it.
//! That shows in its shape, and in whether its words are the program's names.

use cfgopt_ir::{BinaryOp, Const, Function, Symbols};
use rustc_hash::FxHashSet;

use super::lexer::{Cursor, Kind, Lexer, Skipped, SkippedAs};
use super::spellings::{Keyword, keyword};
use crate::Diagnostic;
use crate::names::spelling::is_temporary;
use crate::tac::common::typing::scalar_named;

pub(super) fn doubts<'a>(
    skipped: &[Skipped<'_>],
    symbols: &'a Symbols,
    functions: impl Iterator<Item = &'a Function>,
) -> Vec<Diagnostic> {
    if skipped.is_empty() {
        return Vec::new();
    }
    let mut functions = functions.peekable();
    let mut titles = skipped.iter().filter(|line| !super::titles::is_rule(line.text));
    if let (None, Some(third)) = (functions.peek(), titles.nth(2)) {
        return vec![Diagnostic::new(third.pos, "no line of this file is a statement of TAC")];
    }
    let mut names: FxHashSet<&str> = symbols.iter().map(|(_, name, _)| name).collect();
    for func in functions {
        names.extend(func.vars().map(|var| func.var_name(var)));
        names.extend(func.blocks().map(|block| func.spelling(func.label(block))));
        for constant in func.pooled_consts() {
            if let Const::Array(name) | Const::External(name) = constant {
                names.insert(func.text(name));
            }
        }
    }
    let doubt = |line: &Skipped<'_>| {
        let kind = if line.role == SkippedAs::Title { "a title" } else { "a comment" };
        Diagnostic::new(line.pos, format!("this could be {kind}, or a statement with a mistake in it"))
            .help("correct the statement, or put `#` before it")
    };
    skipped.iter().filter(|line| could_be_code(line, &|word| names.contains(word))).map(doubt).collect()
}

/// Whether there are no doubts, whatever the program's names are.
pub(super) fn are_beyond_doubt(skipped: &[Skipped<'_>]) -> bool {
    !skipped.iter().any(|line| could_be_code(line, &|_| true))
}

fn could_be_code(line: &Skipped<'_>, is_name: &dyn Fn(&str) -> bool) -> bool {
    let mut lexer = Lexer::new(line.text, Cursor::START);
    while !lexer.is_done() {
        lexer.next_statement();
        let tokens: Vec<_> = lexer.tokens.iter().map(|&token| (token.kind, lexer.line.text(token))).collect();
        if could_be_statement(&tokens, line.role, is_name) {
            return true;
        }
    }
    false
}

fn could_be_statement(tokens: &[(Kind, &str)], role: SkippedAs, is_name: &dyn Fn(&str) -> bool) -> bool {
    let [(kind, first), (second, _), ..] = *tokens else { return false };
    let words = || tokens[1..].iter().filter(|(kind, _)| *kind == Kind::Name).map(|&(_, word)| word);
    let are_names = words().all(is_name);
    if starts_like_assignment(tokens) {
        let is_plain = |&(kind, word): &(Kind, &str)| kind == Kind::Name && keyword(word).is_none();
        return are_names || !tokens.windows(2).any(|pair| pair.iter().all(is_plain));
    }
    if kind != Kind::Name || second == Kind::Colon {
        return false;
    }
    let is_lower_title = role == SkippedAs::Title && first.starts_with(char::is_lowercase);
    let may_be_mnemonic = role == SkippedAs::Title
        && !first.contains(char::is_lowercase)
        && words().any(|word| word.starts_with(char::is_lowercase));
    match keyword(first) {
        Some(Keyword::If | Keyword::IfFalse) => {
            words().any(|word| keyword(word) == Some(Keyword::Goto))
                && words().all(|word| is_name(word) || keyword(word).is_some())
        }
        Some(word) if word.takes_operands() => {
            second != Kind::End && are_names || is_lower_title && words().any(is_name)
        }
        _ if second == Kind::End => role != SkippedAs::Comment && is_name(first),
        _ if crate::quads::computes(first) && role == SkippedAs::Title => words().any(is_name),
        _ if crate::quads::computes(first) => {
            let operands = tokens[1..].iter().filter(|(kind, _)| matches!(kind, Kind::Name | Kind::Number));
            operands.count() > 1 && words().all(|word| is_name(word) || is_temporary(word))
        }
        _ => {
            are_names
                && (is_lower_title
                    || may_be_mnemonic
                    || is_mistyped(first)
                    || second == Kind::OpenParen && is_name(first))
        }
    }
}

fn starts_like_assignment(tokens: &[(Kind, &str)]) -> bool {
    let kinds: Vec<Kind> = tokens.iter().map(|&(kind, _)| kind).collect();
    let is_sign = |kinds: &[Kind]| {
        matches!(
            kinds,
            [Kind::Equals | Kind::Assign, _] | [Kind::Operator(BinaryOp::Lt), Kind::Operator(BinaryOp::Sub)]
        )
    };
    let sign = kinds.windows(2).position(is_sign);
    match (&kinds[..], sign) {
        (_, None) => false,
        ([Kind::Name, Kind::Colon, ..], _) => scalar_named(tokens[2].1).is_some() || tokens[2].1 == "ptr",
        ([Kind::Name, Kind::OpenBracket, ..], Some(sign)) => {
            kinds[sign - 2..sign].contains(&Kind::CloseBracket)
        }
        ([Kind::Operator(BinaryOp::Mul), ..], _) | ([Kind::Name, ..], Some(1)) => true,
        (kinds, Some(sign)) => matches!(kinds[..sign], [Kind::Name, Kind::Operator(_)]),
    }
}

/// Whether `word` is a common keyword with its letters out of order, or without one of them.
fn is_mistyped(word: &str) -> bool {
    let is_made_of = |keyword: &str| {
        let count = |text: &str, letter| text.matches(letter).count();
        word.len() + 1 >= keyword.len()
            && word.chars().all(|letter| count(word, letter) <= count(keyword, letter))
    };
    word.len() > 3 && ["print", "return", "goto", "param"].into_iter().any(is_made_of)
}
