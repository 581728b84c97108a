//! Splits TAC into tokens, one statement at a time. Nothing is allocated per token.

use cfgopt_ir::{BinaryOp, Pos};

use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) text: &'a str,
    pub(super) column: u32,
}

impl Token<'_> {
    /// Whether `next` follows with no space between.
    pub(super) fn touches(self, next: Self) -> bool {
        self.column + self.text.len() as u32 == next.column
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
    pub(super) fn pos(self) -> Pos {
        Pos { line: self.line, column: (self.offset - self.line_start) as u32 + 1 }
    }
}

pub(super) struct Lexer<'a> {
    text: &'a str,
    pub(super) cursor: Cursor,
    /// The current statement, closed by an `End` token.
    pub(super) tokens: Vec<Token<'a>>,
    /// The line of the current statement.
    pub(super) line: u32,
    pub(super) ending: Ending<'a>,
}

pub(in crate::tac) fn starts_name(c: char) -> bool {
    matches!(c, '_' | '$' | '@') || unicode_ident::is_xid_start(c)
}

pub(in crate::tac) fn continues_name(c: char) -> bool {
    matches!(c, '.' | '$' | '@') || unicode_ident::is_xid_continue(c)
}

static CONTINUES_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0_u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'@');
        byte += 1;
    }
    table
};

impl<'a> Lexer<'a> {
    /// Reads `text` from `cursor` to its end.
    pub(super) fn new(text: &'a str, cursor: Cursor) -> Self {
        Self { text, cursor, tokens: Vec::with_capacity(32), line: cursor.line, ending: Ending::Line }
    }

    pub(super) fn is_done(&self) -> bool {
        self.cursor.offset >= self.text.len()
    }

    pub(super) fn span(&self, token: Token<'_>) -> Span {
        Span { pos: Pos { line: self.line, column: token.column }, len: token.text.len() as u32 }
    }

    /// Reads up to the next line end, `;`, `}` or comment. A `{` or a `}` at the start ends the
    /// statement too, and is its last token.
    #[inline]
    pub(super) fn next_statement(&mut self) {
        let bytes = self.text.as_bytes();
        let byte_at = |index: usize| bytes.get(index).copied().unwrap_or(b'\n');
        let line_start = self.cursor.line_start;
        let starts_line = self.cursor.offset == line_start;
        let mut at = self.cursor.offset;
        self.line = self.cursor.line;
        self.tokens.clear();
        let mut end_column = (at - line_start) as u32 + 1;
        self.ending = loop {
            while byte_at(at) == b' ' {
                at += 1;
            }
            let start = at;
            let byte = byte_at(at);
            let kind = match byte {
                b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | b'@' => {
                    at = self.name_end(at + 1);
                    Kind::Name
                }
                b'\n' => {
                    self.start_line(at + 1);
                    break Ending::Line;
                }
                b'0'..=b'9' => {
                    at = self.number_end(at + 1);
                    Kind::Number
                }
                b'\t' | b'\r' | 0x0c => {
                    at += 1;
                    continue;
                }
                b'#' => break Ending::Comment(self.rest_of_line(at + 1)),
                b'/' if byte_at(at + 1) == b'/' => break Ending::Slashes(self.rest_of_line(at + 2)),
                b';' if starts_line && self.tokens.is_empty() => {
                    break Ending::Comment(self.rest_of_line(at + 1));
                }
                b';' => {
                    self.cursor.offset = at + 1;
                    break Ending::Semicolon;
                }
                b'}' if !self.tokens.is_empty() => {
                    self.cursor.offset = at;
                    break Ending::Brace;
                }
                b'/' if byte_at(at + 1) == b'*'
                    && let Some(len) = self.text[at + 2..].find("*/") =>
                {
                    at += len + 4;
                    self.cursor.offset = start;
                    self.advance_to(at);
                    if self.cursor.line != self.line {
                        break Ending::Line;
                    }
                    continue;
                }
                _ => {
                    let (kind, len) = self.symbol(at);
                    at += len;
                    let Some(kind) = kind else { continue };
                    kind
                }
            };
            end_column = (at - line_start) as u32 + 1;
            self.tokens.push(Token {
                kind,
                text: &self.text[start..at],
                column: (start - line_start) as u32 + 1,
            });
            if matches!(byte, b'{' | b'}') {
                self.cursor.offset = at;
                break Ending::Line;
            }
        };
        self.tokens.push(Token { kind: Kind::End, text: "", column: end_column });
    }

    /// Drops what is left of the current statement's line.
    pub(super) fn skip_line(&mut self) {
        if self.cursor.line == self.line {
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

    #[inline(always)]
    fn name_end(&self, mut at: usize) -> usize {
        let bytes = self.text.as_bytes();
        while let Some(&byte) = bytes.get(at) {
            if !CONTINUES_NAME[usize::from(byte)] {
                return if byte.is_ascii() { at } else { self.wide_name_end(at) };
            }
            at += 1;
        }
        at
    }

    #[cold]
    fn wide_name_end(&self, at: usize) -> usize {
        self.text[at..].find(|c| !continues_name(c)).map_or(self.text.len(), |len| at + len)
    }

    /// Letters are taken too, so that `12ab` is one bad number and not two tokens.
    #[inline]
    fn number_end(&self, at: usize) -> usize {
        let end = self.name_end(at);
        let bytes = self.text.as_bytes();
        let has_signed_exponent = matches!(bytes[end - 1..], [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..]);
        if has_signed_exponent && !matches!(bytes[at], b'x' | b'X') { self.name_end(end + 1) } else { end }
    }

    /// The token at `at` that is neither a plain name nor a number, and its length. No kind means a space.
    #[inline]
    fn symbol(&self, at: usize) -> (Option<Kind>, usize) {
        use BinaryOp::*;
        let operator = |op, len| (Kind::Operator(op), len);
        let (kind, len) = match self.text.as_bytes()[at..] {
            [b'=', b'=', ..] => operator(Eq, 2),
            [b'=', ..] => (Kind::Equals, 1),
            [b':', b'=', ..] => (Kind::Assign, 2),
            [b':', ..] => (Kind::Colon, 1),
            [b',', ..] => (Kind::Comma, 1),
            [b'(', ..] => (Kind::OpenParen, 1),
            [b')', ..] => (Kind::CloseParen, 1),
            [b'[', ..] => (Kind::OpenBracket, 1),
            [b']', ..] => (Kind::CloseBracket, 1),
            [b'{', ..] => (Kind::OpenBrace, 1),
            [b'}', ..] => (Kind::CloseBrace, 1),
            [b'+', ..] => operator(Add, 1),
            [b'-', ..] => operator(Sub, 1),
            [b'*', ..] => operator(Mul, 1),
            [b'/', b'*', ..] => (Kind::Invalid, 2),
            [b'/', ..] => operator(Div, 1),
            [b'%', ..] => operator(Rem, 1),
            [b'^', ..] => operator(BitXor, 1),
            [b'&', b'&', ..] => operator(And, 2),
            [b'&', ..] => operator(BitAnd, 1),
            [b'|', b'|', ..] => operator(Or, 2),
            [b'|', ..] => operator(BitOr, 1),
            [b'<', b'<', ..] => operator(Shl, 2),
            [b'<', b'=', ..] => operator(Le, 2),
            [b'<', b'>', ..] | [b'!', b'=', ..] => operator(Ne, 2),
            [b'<', ..] => operator(Lt, 1),
            [b'>', b'>', ..] => operator(Shr, 2),
            [b'>', b'=', ..] => operator(Ge, 2),
            [b'>', ..] => operator(Gt, 1),
            [b'!', ..] => (Kind::Bang, 1),
            [b'~', ..] => (Kind::Tilde, 1),
            [b'.', b'0'..=b'9', ..] => (Kind::Number, self.number_end(at + 1) - at),
            [b'"', ..] => self.quoted(at, Kind::Str),
            [b'\'', ..] => self.quoted(at, Kind::Char),
            _ => return self.wide_symbol(at),
        };
        (Some(kind), len)
    }

    fn quoted(&self, start: usize, kind: Kind) -> (Kind, usize) {
        let bytes = &self.text.as_bytes()[start..];
        let mut at = 1;
        loop {
            at += match bytes[at..] {
                [] | [b'\n', ..] => return (Kind::Invalid, at),
                [b'\\', escaped, ..] if escaped != b'\n' => 2,
                [byte, ..] if byte == bytes[0] => return (kind, at + 1),
                _ => 1,
            };
        }
    }

    #[cold]
    fn wide_symbol(&self, at: usize) -> (Option<Kind>, usize) {
        let c = self.text[at..].chars().next().expect("the text has not ended");
        let kind = match c {
            '←' => Kind::Assign,
            '≤' => Kind::Operator(BinaryOp::Le),
            '≥' => Kind::Operator(BinaryOp::Ge),
            '≠' => Kind::Operator(BinaryOp::Ne),
            '–' | '−' => Kind::Operator(BinaryOp::Sub),
            '×' | '∗' => Kind::Operator(BinaryOp::Mul),
            _ if c.is_whitespace() || c == '\u{feff}' => return (None, c.len_utf8()),
            _ if starts_name(c) => return (Some(Kind::Name), self.wide_name_end(at + c.len_utf8()) - at),
            _ => Kind::Invalid,
        };
        (Some(kind), c.len_utf8())
    }
}
