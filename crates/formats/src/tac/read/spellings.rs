//! Every word that TAC gives a meaning to. None is reserved, and letter case does not matter.

use cfgopt_ir::{BinaryOp, Const, UnaryOp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keyword {
    // Words that start a line.
    Func,
    Extern,
    Global,
    Var,
    Goto,
    If,
    IfFalse,
    Switch,
    Return,
    Throw,
    Halt,
    Print,
    Free,
    Nop,
    // Words within a statement.
    Call,
    Else,
    Default,
    Unwind,
    Phi,
    Alloc,
    Unary(UnaryOp),
    Binary(BinaryOp),
    // Words that stand for a value unless they are assigned.
    Read,
    Catch,
    Literal(Const),
}

macro_rules! spellings {
    ($($($word:literal)|+ => $keyword:expr,)+) => {
        const WORDS: &[&str] = &[$($($word,)+)+];

        #[inline]
        fn lower_case_keyword(word: &str) -> Option<Keyword> {
            use Keyword::*;
            match word {
                $($($word)|+ => Some($keyword),)+
                _ => None,
            }
        }
    };
}

spellings! {
    "goto" => Goto,
    "if" => If,
    "else" => Else,
    "call" => Call,
    "return" => Return,
    "func" => Func,
    "extern" => Extern,
    "global" => Global,
    "var" => Var,
    "iffalse" => IfFalse,
    "switch" => Switch,
    "default" => Default,
    "throw" => Throw,
    "unwind" => Unwind,
    "halt" => Halt,
    "print" => Print,
    "alloc" => Alloc,
    "free" => Free,
    "nop" => Nop,
    "phi" => Phi,
    "bitcast" => Unary(UnaryOp::Bitcast),
    "floordiv" => Binary(BinaryOp::FloorDiv),
    "read" | "input" | "read_num" => Read,
    "catch" => Catch,
    "true" => Literal(Const::Bool(true)),
    "false" => Literal(Const::Bool(false)),
}

const LONGEST_WORD: usize = 8;

/// Most names are long or end in a digit, and no keyword is or does.
#[inline(always)]
pub(super) fn may_be_keyword(word: &[u8]) -> bool {
    word.len() <= LONGEST_WORD && word.last().is_some_and(u8::is_ascii_alphabetic)
}

#[inline(always)]
pub(super) fn keyword(word: &str) -> Option<Keyword> {
    if may_be_keyword(word.as_bytes()) { find_keyword(word) } else { None }
}

fn find_keyword(word: &str) -> Option<Keyword> {
    lower_case_keyword(word).or_else(|| {
        if !word.bytes().any(|byte| byte.is_ascii_uppercase()) {
            return None;
        }
        let mut buffer = [0; LONGEST_WORD];
        let lower = &mut buffer[..word.len()];
        lower.copy_from_slice(word.as_bytes());
        lower.make_ascii_lowercase();
        lower_case_keyword(str::from_utf8(lower).ok()?)
    })
}

pub(super) fn all_words() -> impl Iterator<Item = &'static str> {
    WORDS.iter().copied()
}

/// Whether `name` means something other than a variable where nothing assigns it.
#[inline(always)]
pub(crate) fn is_value_keyword(name: &str) -> bool {
    matches!(keyword(name), Some(Keyword::Read | Keyword::Catch | Keyword::Literal(_)))
}

/// Whether `name` looks like a compiler's temporary: `t1`, `T1`, `_t1`, `tmp1`, `temp_1`, `$t1.2`.
pub(crate) fn is_temporary(name: &str) -> bool {
    let name = name.trim_start_matches(['_', '$', '@']);
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | '_'));
    name[stem.len()..].trim_start_matches('_').starts_with(|c: char| c.is_ascii_digit())
        && ["t", "tmp", "temp"].iter().any(|known| stem.eq_ignore_ascii_case(known))
}
