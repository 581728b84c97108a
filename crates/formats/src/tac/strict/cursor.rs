//! A place in the text, and the smallest pieces of the grammar.

use std::ops::Range;

use cfgopt_ir::{BinaryOp, Literal, Pos, Scalar, Type};

use crate::names::spelling::common_name_len;
use crate::tac::common::literal::{self, number_len, quoted_len, unescape};
use crate::tac::common::quotes::name_len;
use crate::tac::common::scanner::{Scanned, Scanner};
use crate::tac::common::structs;
use crate::tac::common::typing::scalar_named;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub(super) text: &'a str,
    /// What is left of the text. As an offset it would need a bounds check at every step.
    rest: &'a [u8],
    line: u32,
    /// How much was left at the start of the line.
    line_rest: usize,
    /// Whether it has passed a name in backticks.
    pub(super) has_quotes: bool,
    /// Whether the line has something that the writer might spell in another way.
    pub(super) is_unusual: bool,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self {
            text,
            rest: text.as_bytes(),
            line: 1,
            line_rest: text.len(),
            has_quotes: false,
            is_unusual: false,
        }
    }

    #[inline(always)]
    pub(super) fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    #[inline(always)]
    fn advance(&mut self, len: usize) {
        self.rest = &self.rest[len..];
    }

    #[inline(always)]
    pub(super) fn pos(&self) -> Pos {
        Pos { line: self.line, column: (self.line_rest - self.rest.len()) as u32 + 1 }
    }

    #[inline(always)]
    pub(super) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text.as_bytes());
        if is_next {
            self.advance(text.len());
        }
        is_next
    }

    #[inline(always)]
    pub(super) fn expect(&mut self, text: &str) -> Option<()> {
        self.eat(text).then_some(())
    }

    #[inline(always)]
    pub(super) fn skip_blanks(&mut self) {
        self.eat("    ");
        while let [b' ' | b'\t' | b'\r', ..] = self.rest() {
            self.advance(1);
        }
    }

    /// Moves to the next line, if only blanks are left of this one.
    #[inline(always)]
    pub(super) fn end_line(&mut self) -> Option<()> {
        if !self.eat("\n") {
            self.skip_blanks();
            if !self.eat("\n") {
                return self.rest().is_empty().then_some(());
            }
        }
        (self.line, self.line_rest) = (self.line + 1, self.rest.len());
        Some(())
    }

    /// The line's bytes, if they are the usual indentation, a statement at `start`, and a line feed here.
    #[inline(always)]
    pub(super) fn usual_line(&mut self, start: Pos) -> Option<Range<usize>> {
        let first = self.text.len() - self.line_rest;
        let is_indented = start.column == 5 && self.text.as_bytes()[first..].starts_with(b"    ");
        let is_usual = !std::mem::take(&mut self.is_unusual) && is_indented && self.rest.starts_with(b"\n");
        is_usual.then(|| first..self.offset() + 1)
    }

    /// Skips indentation and empty lines. Returns whether any text is left.
    #[inline(always)]
    pub(super) fn next_line_with_text(&mut self) -> bool {
        loop {
            self.skip_blanks();
            match self.rest() {
                [] => return false,
                [b'\n', ..] => self.end_line(),
                _ => return true,
            };
        }
    }

    /// Moves to the end of the line, and returns what it passed.
    pub(super) fn rest_of_line(&mut self) -> &'a str {
        let start = self.offset();
        self.advance(memchr::memchr(b'\n', self.rest()).unwrap_or(self.rest().len()));
        self.text[start..self.offset()].trim()
    }

    /// Moves past the next `}` that starts a line, and returns its offset.
    pub(super) fn skip_to_closing_brace(&mut self) -> Option<usize> {
        let rest = self.rest();
        let line_start = |brace: usize| {
            let indent = rest[..brace].iter().rev().take_while(|&&byte| matches!(byte, b' ' | b'\t')).count();
            matches!(rest[..brace - indent], [] | [.., b'\n']).then_some((brace - indent, brace))
        };
        let (line_start, brace) = memchr::memchr_iter(b'}', rest).find_map(line_start)?;
        self.line += memchr::memchr_iter(b'\n', &rest[..brace]).count() as u32;
        self.line_rest = rest.len() - line_start;
        self.advance(brace + 1);
        Some(self.offset() - 1)
    }

    /// The word that starts a declaration, with its blank. A variable may have the same name.
    pub(super) fn declaration_keyword(&mut self) -> Option<&'static str> {
        let is_assigned = |keyword: &str| self.rest()[keyword.len()..].starts_with(b"=");
        let is_next = |keyword: &&str| self.rest().starts_with(keyword.as_bytes()) && !is_assigned(keyword);
        let keywords =
            ["func ", "extern ", "global ", "export ", "private ", "data ", "const ", "constructor "];
        keywords.into_iter().find(is_next).filter(|keyword| self.eat(keyword))
    }

    /// Has `read` take what comes next, which may span lines.
    pub(super) fn scan<T>(&mut self, read: impl FnOnce(&mut Scanner<'a>) -> Scanned<T>) -> Option<T> {
        let mut scanner = Scanner::new(self.text, self.offset());
        let value = read(&mut scanner).ok()?;
        let passed = &self.rest[..scanner.at - self.offset()];
        if let Some(last) = memchr::memrchr(b'\n', passed) {
            self.line += memchr::memchr_iter(b'\n', passed).count() as u32;
            self.line_rest = self.rest.len() - last - 1;
        }
        self.advance(passed.len());
        Some(value)
    }

    /// Whether a list has another item after `count` of them; if not, `close` is passed.
    #[inline]
    pub(super) fn next_item(&mut self, count: usize, close: &str) -> Option<bool> {
        if self.eat(close) { Some(false) } else { (count == 0 || self.eat(", ")).then_some(true) }
    }

    /// Where the name here lies, with its quotes if it has any.
    #[inline(always)]
    pub(super) fn word(&mut self) -> Option<Range<usize>> {
        let start = self.offset();
        let len = match common_name_len(self.rest()) {
            Some(len) => len,
            None => self.rare_name_len()?,
        };
        self.advance(len);
        Some(start..start + len)
    }

    #[inline(never)]
    fn rare_name_len(&mut self) -> Option<usize> {
        self.has_quotes |= self.rest().starts_with(b"`");
        name_len(&self.text[self.offset()..])
    }

    #[inline]
    pub(super) fn name(&mut self) -> Option<&'a str> {
        self.word().map(|word| &self.text[word])
    }

    /// Whether a type comes next, after a colon. If not, the colon ends a label.
    #[inline]
    pub(super) fn is_before_type(mut self) -> bool {
        self.eat(":");
        self.skip_blanks();
        !self.rest().starts_with(b"\n")
            && self.name().is_some_and(|word| {
                scalar_named(word).or(Scalar::sized(word)).is_some() || word.eq_ignore_ascii_case("ptr")
            })
    }

    /// `: type`, if that comes next.
    #[inline(always)]
    pub(super) fn stated_type(&mut self) -> Option<Option<Type>> {
        if !self.eat(": ") {
            return Some(None);
        }
        self.is_unusual = true;
        self.type_name().map(Some)
    }

    pub(super) fn type_name(&mut self) -> Option<Type> {
        let mut pointers = 0;
        while pointers < Type::MAX_POINTERS && self.eat("ptr<") {
            pointers += 1;
        }
        let scalar = match self.rest().starts_with(b"struct<") {
            true => self.scan(structs::layout)?.into(),
            false => self.name().and_then(|word| scalar_named(word).or(Scalar::sized(word))).map(Type::of)?,
        };
        (0..pointers).try_fold(scalar, |ty, _| self.eat(">").then(|| ty.pointer()))
    }

    /// A decimal integer that is too short to overflow, if one comes next.
    #[inline(always)]
    pub(super) fn short_integer(&mut self) -> Option<i64> {
        let sign = usize::from(self.rest().starts_with(b"-"));
        let (mut value, mut len) = (0, 0);
        for &byte in self.rest()[sign..].iter().take(18) {
            match byte {
                b'0'..=b'9' => (value, len) = (value * 10 + i64::from(byte - b'0'), len + 1),
                b' ' | b'\n' | b',' | b')' | b']' | b':' if len > 0 => {
                    self.is_unusual |= self.rest[sign] == b'0' && sign + len > 1;
                    self.advance(sign + len);
                    return Some(if sign == 1 { -value } else { value });
                }
                _ => break,
            }
        }
        None
    }

    pub(super) fn integer(&mut self) -> Option<i64> {
        self.short_integer()
            .or_else(|| if let Literal::Int(value) = self.literal()? { Some(value) } else { None })
    }

    pub(super) fn literal(&mut self) -> Option<Literal> {
        self.is_unusual = true;
        let negative = self.eat("-");
        let rest = &self.text[self.offset()..];
        let (literal, len) = match *rest.as_bytes().first()? {
            b'0'..=b'9' => {
                let len = number_len(rest);
                (Literal::of(literal::number(&rest[..len], negative).ok()?)?, len)
            }
            _ if negative => return None,
            quote @ (b'"' | b'\'') => {
                let len = quoted_len(rest)?;
                let text = unescape(&rest[..len]).ok()?;
                (
                    if quote == b'"' { Literal::Str(text.into()) } else { Literal::Char(text.parse().ok()?) },
                    len,
                )
            }
            _ => return self.name()?.parse().ok().map(Literal::Bool),
        };
        self.advance(len);
        Some(literal)
    }

    /// A binary operator with a blank on each side, if one comes next.
    #[inline(always)]
    pub(super) fn operator(&mut self) -> Option<BinaryOp> {
        use BinaryOp::*;
        let (op, len) = match *self.rest() {
            [b' ', b'+', b' ', ..] => (Add, 3),
            [b' ', b'-', b' ', ..] => (Sub, 3),
            [b' ', b'*', b' ', ..] => (Mul, 3),
            [b' ', b'/', b' ', ..] => (Div, 3),
            [b' ', b'%', b' ', ..] => (Rem, 3),
            [b' ', b'&', b' ', ..] => (BitAnd, 3),
            [b' ', b'|', b' ', ..] => (BitOr, 3),
            [b' ', b'^', b' ', ..] => (BitXor, 3),
            [b' ', b'<', b' ', ..] => (Lt, 3),
            [b' ', b'>', b' ', ..] => (Gt, 3),
            [b' ', b'<', b'<', b' ', ..] => (Shl, 4),
            [b' ', b'>', b'>', b' ', ..] => (Shr, 4),
            [b' ', b'&', b'&', b' ', ..] => (And, 4),
            [b' ', b'|', b'|', b' ', ..] => (Or, 4),
            [b' ', b'<', b'=', b' ', ..] => (Le, 4),
            [b' ', b'>', b'=', b' ', ..] => (Ge, 4),
            [b' ', b'=', b'=', b' ', ..] => (Eq, 4),
            [b' ', b'!', b'=', b' ', ..] => (Ne, 4),
            [b' ', b'f', ..] => return self.eat(" floordiv ").then_some(FloorDiv),
            [b' ', b'm' | b'r' | b'u', ..] => return self.word_operator(),
            _ => return None,
        };
        self.advance(len);
        Some(op)
    }

    #[inline(never)]
    fn word_operator(&mut self) -> Option<BinaryOp> {
        let mut after = *self;
        after.expect(" ")?;
        let op =
            BinaryOp::named(after.name()?).filter(|_| after.eat(" ") && !after.is_before_subtraction())?;
        *self = Self { is_unusual: true, ..after };
        Some(op)
    }

    /// Whether a minus comes next that would subtract, if the word before it were a variable.
    pub(super) fn is_before_subtraction(mut self) -> bool {
        if !self.eat("-") {
            return false;
        }
        let rest = &self.text[self.offset()..];
        !rest.starts_with(|c: char| c.is_ascii_digit())
            || literal::split_suffix(&rest[..number_len(rest)]).is_none()
    }
}
