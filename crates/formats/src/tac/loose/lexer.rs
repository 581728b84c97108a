//! Splits TAC into tokens, one statement at a time. Nothing is allocated per token.

use std::ops::{ControlFlow, Range};

use cfgopt_ir::{BinaryOp, Pos};

use super::machine::{self, doubts::Words};
use super::spellings::{Keyword, keyword};
use crate::names::spelling::{common_name_len, starts_name, tail_len};
use crate::tac::common::literal::{number_len, quoted_len};
use crate::tac::common::quotes::name_len;
use crate::tac::common::scanner::Problem;
use crate::{Diagnostic, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)] // A plain tag compares faster than one packed into the operator.
pub(super) enum Kind {
    Name,
    Number,
    Str,
    Char,
    /// `=`, which is also equality in a condition.
    Equals,
    /// `:=` or `←`.
    Assign,
    Operator(BinaryOp),
    Bang,
    Tilde,
    Colon,
    Comma,
    Ellipsis,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    /// A character that means nothing, or a quote or comment that is never closed.
    Invalid,
    /// Follows the last token of a statement.
    End,
}

impl Kind {
    fn ends_operand(self) -> bool {
        matches!(
            self,
            Self::Name | Self::Number | Self::Str | Self::Char | Self::CloseParen | Self::CloseBracket
        )
    }
}

/// A stretch of the text. It is small because statements are copied around as tokens.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub(super) kind: Kind,
    start: u32,
    end: u32,
}

impl Token {
    #[inline(always)]
    fn new(kind: Kind, start: usize, end: usize) -> Self {
        Self { kind, start: start as u32, end: end as u32 }
    }

    #[inline(always)]
    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Whether `next` follows with no space between.
    pub(super) fn touches(self, next: Self) -> bool {
        self.end == next.start
    }
}

/// The line of a statement, which gives its tokens their text and place.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub(super) source: &'a str,
    pub(super) number: u32,
    pub(super) start: u32,
}

impl<'a> Line<'a> {
    #[inline(always)]
    pub(super) fn text(self, token: Token) -> &'a str {
        &self.source[token.range()]
    }

    #[inline(always)]
    pub(super) fn span(self, token: Token) -> Span {
        Span {
            pos: Pos { line: self.number, column: token.start - self.start + 1 },
            len: token.end - token.start,
        }
    }

    /// The error for a problem on this line or a later one.
    pub(super) fn diagnostic(self, Problem { at, message }: Problem) -> Diagnostic {
        let passed = &self.source[self.start as usize..at];
        let (line, column) = (passed.matches('\n').count(), passed.rsplit('\n').next().map_or(0, str::len));
        Diagnostic::new(Pos { line: self.number + line as u32, column: column as u32 + 1 }, message)
    }
}

/// What ended a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending<'a> {
    Line,
    Semicolon,
    /// The text after `#`, or after a `;` that starts a line.
    Comment(&'a str),
    /// The text after `//`, which may have been meant as a division.
    Slashes(&'a str),
    /// A `}`, which is not consumed.
    Brace,
}

/// A place in the text from which lexing can resume.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor {
    pub(super) offset: usize,
    pub(super) line: u32,
    pub(super) line_start: usize,
}

impl Cursor {
    pub(super) const START: Self = Self { offset: 0, line: 1, line_start: 0 };

    pub(super) fn pos(self) -> Pos {
        Pos { line: self.line, column: (self.offset - self.line_start) as u32 + 1 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SkippedAs {
    Title,
    Comment,
    /// A comment after a string and `;`, where BASIC's `PRINT` has its next operand.
    CommentAfterString,
}

/// The rest of a line, which was taken for something other than code.
#[derive(Clone, Copy)]
pub(super) struct Skipped<'a> {
    pub(super) role: SkippedAs,
    pub(super) pos: Pos,
    pub(super) text: &'a str,
}

pub(super) struct Lexer<'a> {
    text: &'a str,
    pub(super) cursor: Cursor,
    /// The current statement, closed by an `End` token.
    pub(super) tokens: Vec<Token>,
    pub(super) line: Line<'a>,
    pub(super) ending: Ending<'a>,
    pub(super) skipped: Vec<Skipped<'a>>,
    pub(super) words: Words,
    /// Whether a number has been written as `#5` so far.
    marks_numbers: bool,
}

impl<'a> Lexer<'a> {
    /// Reads `text` from `cursor` to its end.
    pub(super) fn new(text: &'a str, cursor: Cursor) -> Self {
        Self {
            text,
            cursor,
            tokens: Vec::with_capacity(32),
            line: Line { source: text, number: cursor.line, start: cursor.line_start as u32 },
            ending: Ending::Line,
            skipped: Vec::new(),
            words: Words::OfMachines,
            marks_numbers: false,
        }
    }

    pub(super) fn is_done(&self) -> bool {
        self.cursor.offset >= self.text.len()
    }

    /// Reads up to the next line end, `;`, `}` or comment. A `{` or a `}` at the start ends the
    /// statement too, and is its last token.
    #[inline(always)]
    pub(super) fn next_statement(&mut self) {
        (self.line.number, self.line.start) = (self.cursor.line, self.cursor.line_start as u32);
        self.tokens.clear();
        let mut at = self.cursor.offset;
        self.ending = loop {
            let rest = &self.text.as_bytes()[at.min(self.text.len())..];
            let (kind, len) = match *rest {
                [] | [b'\n', ..] => {
                    self.start_line(at + 1);
                    break Ending::Line;
                }
                [b' ', ..] => {
                    at += if rest.starts_with(b"    ") { 4 } else { 1 };
                    continue;
                }
                [b'=', b' ', ..] => (Kind::Equals, 1),
                _ if let Some(len) = common_name_len(rest) => (Kind::Name, len),
                _ => match self.other_token(at) {
                    ControlFlow::Continue(end) => {
                        at = end;
                        continue;
                    }
                    ControlFlow::Break(ending) => break ending,
                },
            };
            self.tokens.push(Token::new(kind, at, at + len));
            at += len + usize::from(rest[len] == b' ');
        };
        let end = self.tokens.last().map_or(self.line.start, |last| last.end);
        self.tokens.push(Token { kind: Kind::End, start: end, end });
    }

    /// Handles whatever stands at `at`, and returns its end unless the statement is over.
    fn other_token(&mut self, at: usize) -> ControlFlow<Ending<'a>, usize> {
        let is_first = self.tokens.is_empty();
        let (kind, end) = match self.text.as_bytes()[at..] {
            [b'#', b'0'..=b'9', ..] | [b'#', b'-', b'0'..=b'9', ..] if self.needs_number() => {
                self.marks_numbers = true;
                return ControlFlow::Continue(at + 1);
            }
            [b'#', ..] => return ControlFlow::Break(Ending::Comment(self.rest_of_line(at + 1))),
            [b'/', b'/', ..] => return ControlFlow::Break(Ending::Slashes(self.rest_of_line(at + 2))),
            [b';', ..] if is_first && self.cursor.offset == self.cursor.line_start => {
                return ControlFlow::Break(Ending::Comment(self.rest_of_line(at + 1)));
            }
            [b';', ..] => return self.stop_at(at + 1, Ending::Semicolon),
            [b'}', ..] if !is_first => return self.stop_at(at, Ending::Brace),
            [b'/', b'*', ..] => match self.text[at + 2..].find("*/") {
                Some(len) => {
                    self.cursor.offset = at;
                    self.advance_to(at + len + 4);
                    let is_same_line = self.cursor.line == self.line.number;
                    return if is_same_line {
                        ControlFlow::Continue(at + len + 4)
                    } else {
                        ControlFlow::Break(Ending::Line)
                    };
                }
                None => (Kind::Invalid, at + 2),
            },
            [b'.', b'.', b'.', ..] => (Kind::Ellipsis, at + 3),
            [b'{', ..] => (Kind::OpenBrace, at + 1),
            [b'}', ..] => (Kind::CloseBrace, at + 1),
            [first @ (b'%' | b'.' | b'`'), ..]
                if (first != b'%' || self.expects_operand(at))
                    && let Some(len) = name_len(&self.text[at..]) =>
            {
                (Kind::Name, at + len)
            }
            [b'0'..=b'9', ..] if is_first && let Some(end) = self.dotted_number_end(at) => {
                (Kind::Number, end)
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, at + number_len(&self.text[at..])),
            [b'"', ..] => self.quoted(at, Kind::Str),
            [b'\'', ..] => self.quoted(at, Kind::Char),
            [first, ref rest @ ..]
                if let Some((kind, len)) = punctuation(first, rest.first().copied().unwrap_or(0)) =>
            {
                (kind, at + len)
            }
            _ => match self.text[at..].chars().next().expect("the text has not ended") {
                c if c.is_whitespace() || c == '\u{feff}' => return ControlFlow::Continue(at + c.len_utf8()),
                c if starts_name(c) => (Kind::Name, at + tail_len(&self.text[at..])),
                c => (typeset_symbol(c), at + c.len_utf8()),
            },
        };
        self.tokens.push(Token::new(kind, at, end));
        if matches!(kind, Kind::OpenBrace | Kind::CloseBrace) {
            self.stop_at(end, Ending::Line)
        } else {
            ControlFlow::Continue(end)
        }
    }

    /// Whether a `#` before digits marks a number, because the statement cannot end here or others have such
    /// marks.
    fn needs_number(&self) -> bool {
        use Kind::{Assign, Equals, OpenBracket, OpenParen, Operator};
        let is_assignment = || self.tokens.iter().any(|token| matches!(token.kind, Equals | Assign));
        let Some(&last) = self.tokens.last() else { return false };
        match last.kind {
            Operator(_) if let [.., before, _] = self.tokens[..] => before.kind != last.kind,
            Equals | Assign | OpenBracket | OpenParen => true,
            Kind::Name if !is_assignment() => match keyword(self.line.text(last)) {
                Some(Keyword::Param | Keyword::PushParam) => true,
                Some(Keyword::Return | Keyword::Print) => self.marks_numbers,
                _ => false,
            },
            _ => false,
        }
    }

    /// Whether a `%` here starts a name, as in `%t1`, and is no remainder.
    fn expects_operand(&self, at: usize) -> bool {
        let word = |token: Token| keyword(self.line.text(token));
        let leads_machine_operand = |token: Token| {
            self.words == Words::OfMachines
                && token.range().end < at
                && machine::leads_operand(self.line.text(token))
        };
        match self.tokens[..] {
            [.., open, ty, Token { kind: Kind::CloseParen, .. }] => {
                open.kind == Kind::OpenParen
                    && (matches!(word(ty), Some(Keyword::Type(_))) || leads_machine_operand(ty))
                    || ty.kind == Kind::Operator(BinaryOp::Gt)
                    || ty.kind == Kind::Operator(BinaryOp::Shr)
            }
            [ref before @ .., last @ Token { kind: Kind::Name, .. }] => match word(last) {
                None if before.last().is_some_and(|token| token.kind.ends_operand())
                    && BinaryOp::named(self.line.text(last)).is_some() =>
                {
                    true
                }
                None => leads_machine_operand(last) || self.starts_declaration(before, last),
                Some(Keyword::Binary(_)) if before.last().is_some_and(|token| token.kind.ends_operand()) => {
                    true
                }
                Some(word) => {
                    word.leads_operand() && last.range().end < at
                        || before.iter().all(|token| token.kind != Kind::Equals)
                }
            },
            _ => self.tokens.last().is_none_or(|last| !last.kind.ends_operand()),
        }
    }

    /// Whether the name of what is declared follows `word`, which is no keyword.
    fn starts_declaration(&self, before: &[Token], word: Token) -> bool {
        before.iter().all(|&token| matches!(self.line.text(token), "export" | "private" | "extern"))
            && matches!(self.line.text(word), "data" | "const" | "constructor" | "void")
    }

    /// The end of the statement number in `1.x = 2`.
    fn dotted_number_end(&self, start: usize) -> Option<usize> {
        let rest = self.text[start..].trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix('.')?;
        rest.starts_with(starts_name).then_some(self.text.len() - rest.len())
    }

    fn stop_at(&mut self, offset: usize, ending: Ending<'a>) -> ControlFlow<Ending<'a>, usize> {
        self.cursor.offset = offset;
        ControlFlow::Break(ending)
    }

    /// Drops the current statement, and what is left of its line.
    pub(super) fn skip_line(&mut self, role: SkippedAs) {
        let first = self.tokens[0];
        let text = self.text[first.range().start..].lines().next().unwrap_or_default();
        self.skipped.push(Skipped { role, pos: self.line.span(first).pos, text });
        if self.cursor.line == self.line.number {
            self.rest_of_line(self.cursor.offset);
        }
    }

    /// Moves forward to `offset`, counting the lines on the way.
    pub(super) fn advance_to(&mut self, offset: usize) {
        let skipped = &self.text.as_bytes()[self.cursor.offset..offset];
        if let Some(last) = memchr::memrchr(b'\n', skipped) {
            self.cursor.line += memchr::memchr_iter(b'\n', skipped).count() as u32;
            self.cursor.line_start = self.cursor.offset + last + 1;
        }
        self.cursor.offset = offset;
    }

    #[inline]
    fn start_line(&mut self, offset: usize) {
        self.cursor = Cursor { offset, line: self.cursor.line + 1, line_start: offset };
    }

    fn rest_of_line(&mut self, from: usize) -> &'a str {
        let rest = &self.text[from..];
        let rest = &rest[..memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len())];
        self.start_line(from + rest.len() + 1);
        rest.trim()
    }

    fn quoted(&self, start: usize, kind: Kind) -> (Kind, usize) {
        let rest = &self.text[start..];
        match quoted_len(rest) {
            Some(len) => (kind, start + len),
            None => (Kind::Invalid, start + rest.find('\n').unwrap_or(rest.len())),
        }
    }
}

/// The operator or bracket that starts with these two bytes, and its length.
#[inline(always)]
fn punctuation(first: u8, second: u8) -> Option<(Kind, usize)> {
    use BinaryOp::*;
    Some(match [first, second] {
        [b'=', b'='] => (Kind::Operator(Eq), 2),
        [b'=', _] => (Kind::Equals, 1),
        [b':', b'='] => (Kind::Assign, 2),
        [b':', _] => (Kind::Colon, 1),
        [b',', _] => (Kind::Comma, 1),
        [b'(', _] => (Kind::OpenParen, 1),
        [b')', _] => (Kind::CloseParen, 1),
        [b'[', _] => (Kind::OpenBracket, 1),
        [b']', _] => (Kind::CloseBracket, 1),
        [b'+', _] => (Kind::Operator(Add), 1),
        [b'-', _] => (Kind::Operator(Sub), 1),
        [b'*', _] => (Kind::Operator(Mul), 1),
        [b'/', _] => (Kind::Operator(Div), 1),
        [b'%', _] => (Kind::Operator(Rem), 1),
        [b'^', _] => (Kind::Operator(BitXor), 1),
        [b'&', b'&'] => (Kind::Operator(And), 2),
        [b'&', _] => (Kind::Operator(BitAnd), 1),
        [b'|', b'|'] => (Kind::Operator(Or), 2),
        [b'|', _] => (Kind::Operator(BitOr), 1),
        [b'<', b'<'] => (Kind::Operator(Shl), 2),
        [b'<', b'='] => (Kind::Operator(Le), 2),
        [b'<', b'>'] | [b'!', b'='] => (Kind::Operator(Ne), 2),
        [b'<', _] => (Kind::Operator(Lt), 1),
        [b'>', b'>'] => (Kind::Operator(Shr), 2),
        [b'>', b'='] => (Kind::Operator(Ge), 2),
        [b'>', _] => (Kind::Operator(Gt), 1),
        [b'!', _] => (Kind::Bang, 1),
        [b'~', _] => (Kind::Tilde, 1),
        _ => return None,
    })
}

/// What a character copied from a book or slide stands for.
fn typeset_symbol(c: char) -> Kind {
    match c {
        '←' => Kind::Assign,
        '≤' => Kind::Operator(BinaryOp::Le),
        '≥' => Kind::Operator(BinaryOp::Ge),
        '≠' => Kind::Operator(BinaryOp::Ne),
        '–' | '−' | '‐' | '‑' => Kind::Operator(BinaryOp::Sub),
        '×' | '∗' => Kind::Operator(BinaryOp::Mul),
        '÷' => Kind::Operator(BinaryOp::Div),
        '∧' => Kind::Operator(BinaryOp::And),
        '∨' => Kind::Operator(BinaryOp::Or),
        '¬' => Kind::Bang,
        _ => Kind::Invalid,
    }
}
