//! The tokens of TIP.

use cfgopt_formats::Span;
use cfgopt_ir::Pos;
use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[\s\u{feff}]+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
#[rustfmt::skip]
pub(crate) enum Kind {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")] Name,
    #[regex("[0-9]+")] Number,
    #[token("alloc")] Alloc,
    #[token("else")] Else,
    #[token("error")] Error,
    #[token("if")] If,
    #[token("input")] Input,
    #[token("null")] Null,
    #[token("output")] Output,
    #[token("return")] Return,
    #[token("var")] Var,
    #[token("while")] While,
    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("*")] Star,
    #[token("/")] Slash,
    #[token(">")] Greater,
    #[token("==")] Equal,
    #[token("!=")] NotEqual,
    #[token("=")] Assign,
    #[token("&")] Ampersand,
    #[token(".")] Dot,
    #[token(",")] Comma,
    #[token(":")] Colon,
    #[token(";")] Semicolon,
    #[token("(")] OpenParen,
    #[token(")")] CloseParen,
    #[token("{")] OpenBrace,
    #[token("}")] CloseBrace,
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub(crate) kind: Kind,
    pub(crate) text: &'a str,
    pub(crate) span: Span,
}

pub(crate) fn tokens(source: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut line, mut line_start, mut counted) = (1, 0, 0);
    Kind::lexer(source).spanned().map(move |(kind, range)| {
        for (at, _) in source[counted..range.start].match_indices('\n') {
            (line, line_start) = (line + 1, counted + at + 1);
        }
        counted = range.start;
        let pos = Pos { line, column: (range.start - line_start) as u32 + 1 };
        let span = Span { pos, len: range.len() as u32 };
        Token { kind: kind.unwrap_or(Kind::Invalid), text: &source[range], span }
    })
}
