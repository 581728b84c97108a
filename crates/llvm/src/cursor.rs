//! The scanner. It always stands at the start of a token, and is cheap to copy, so nothing is buffered.

use std::borrow::Cow;

use cfgopt_formats::{Diagnostic, Span};
use cfgopt_ir::Pos;

pub(crate) type Result<T> = std::result::Result<T, Diagnostic>;

/// How far types and constants may nest, since they are read by recursion.
pub(crate) const MAX_DEPTH: u32 = 100;

/// The bytes of keywords, numbers and names without quotes.
const IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 128 {
        table[byte] =
            matches!(byte as u8, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'$' | b'-');
        byte += 1;
    }
    table
};

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    text: &'a str,
    at: usize,
    line: u32,
    line_start: usize,
}

/// A name without its sigil or quotes. Its escapes are still in it.
#[derive(Clone, Copy)]
pub(crate) struct Ident<'a> {
    pub(crate) text: &'a str,
    pub(crate) is_quoted: bool,
    pub(crate) pos: Pos,
}

impl Ident<'_> {
    /// `%7` has one, and `%"7"` has not.
    #[inline]
    pub(crate) fn number(self) -> Option<u32> {
        let digit =
            |number: u32, byte: u8| byte.is_ascii_digit().then(|| number * 10 + u32::from(byte - b'0'));
        if self.is_quoted || self.text.len() > 9 { None } else { self.text.bytes().try_fold(0, digit) }
    }

    pub(crate) fn span(self) -> Span {
        Span { pos: self.pos, len: self.text.len() as u32 + if self.is_quoted { 3 } else { 1 } }
    }

    pub(crate) fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.span(), message)
    }
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let at = text.len() - text.trim_start_matches('\u{feff}').len();
        let mut cursor = Self { text, at, line: 1, line_start: 0 };
        cursor.advance(0);
        cursor
    }

    /// One that does not know its line.
    pub(crate) fn at(text: &'a str, at: usize) -> Self {
        let mut cursor = Self { text, at, line: 0, line_start: at };
        cursor.advance(0);
        cursor
    }

    #[inline]
    pub(crate) fn offset(&self) -> usize {
        self.at
    }

    #[inline]
    pub(crate) fn pos(&self) -> Pos {
        Pos { line: self.line, column: (self.at - self.line_start) as u32 + 1 }
    }

    pub(crate) fn is_at_end(&self) -> bool {
        self.at == self.text.len()
    }

    #[inline(always)]
    pub(crate) fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// 0 at the end.
    #[inline(always)]
    pub(crate) fn peek(&self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    /// Passes `len` bytes of one line, and then any space and comments.
    #[inline(always)]
    pub(crate) fn advance(&mut self, len: usize) {
        self.at += len;
        self.at += usize::from(self.peek() == b' ');
        if self.peek() <= b' ' || self.peek() == b';' {
            self.skip_space();
        }
    }

    fn skip_space(&mut self) {
        loop {
            match self.peek() {
                b' ' | b'\t' | b'\r' => self.at += 1,
                b'\n' => {
                    self.at += 1;
                    (self.line, self.line_start) = (self.line + 1, self.at);
                }
                b';' => self.at += self.rest_of_line(),
                _ => return,
            }
        }
    }

    fn rest_of_line(&self) -> usize {
        memchr::memchr(b'\n', self.rest()).unwrap_or(self.rest().len())
    }

    pub(crate) fn skip_line(&mut self) {
        self.advance(self.rest_of_line());
    }

    /// Passes `len` bytes of any number of lines.
    fn leap(&mut self, len: usize) {
        let passed = &self.rest()[..len];
        if let Some(last) = memchr::memrchr(b'\n', passed) {
            self.line += memchr::memchr_iter(b'\n', passed).count() as u32;
            self.line_start = self.at + last + 1;
        }
        self.advance(len);
    }

    #[inline(always)]
    pub(crate) fn eat(&mut self, mark: u8) -> bool {
        let is_there = self.peek() == mark;
        if is_there {
            self.advance(1);
        }
        is_there
    }

    #[inline(always)]
    pub(crate) fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected_token(char::from(mark))) }
    }

    /// Whether a list has another item. Passes the comma before that, or else the `close`.
    #[inline]
    pub(crate) fn next_item(&mut self, is_first: bool, close: u8) -> Result<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if is_first || self.eat(b',') {
            Ok(true)
        } else {
            Err(self.expected(&format!("`,` or `{}`", close as char)))
        }
    }

    #[inline(always)]
    fn word_from(&self, start: usize) -> &'a str {
        let bytes = self.text.as_bytes();
        let mut end = start;
        while end < bytes.len() && IN_WORD[usize::from(bytes[end])] {
            end += 1;
        }
        &self.text[start..end]
    }

    /// Empty if no word is next.
    #[inline(always)]
    pub(crate) fn peek_word(&self) -> &'a str {
        self.word_from(self.at)
    }

    #[inline(always)]
    pub(crate) fn word(&mut self) -> &'a str {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub(crate) fn is_word(&self, word: &str) -> bool {
        let rest = self.rest();
        rest.starts_with(word.as_bytes())
            && !rest.get(word.len()).is_some_and(|&next| IN_WORD[usize::from(next)])
    }

    #[inline(always)]
    pub(crate) fn eat_word(&mut self, word: &str) -> bool {
        let is_there = self.is_word(word);
        if is_there {
            self.advance(word.len());
        }
        is_there
    }

    #[inline(always)]
    pub(crate) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_token(word)) }
    }

    /// Passes a comma, unless what follows it is an alignment or metadata.
    #[inline]
    pub(crate) fn eat_operand_comma(&mut self) -> bool {
        let mut ahead = *self;
        let is_there = ahead.eat(b',') && !matches!(ahead.peek(), b'!' | b'a');
        if is_there {
            *self = ahead;
        }
        is_there
    }

    #[inline]
    pub(crate) fn number(&mut self) -> Result<u64> {
        let word = self.peek_word();
        let number = word.parse().map_err(|_| self.expected("a number"))?;
        self.advance(word.len());
        Ok(number)
    }

    pub(crate) fn alignment(&mut self) -> Result<u64> {
        let start = *self;
        Some(self.number()?)
            .filter(|align| align.is_power_of_two())
            .ok_or_else(|| start.expected("a power of two"))
    }

    /// A decimal float, whose exponent may have a `+`.
    pub(crate) fn float_word(&mut self) -> &'a str {
        let len = self.rest().iter().take_while(|&&byte| IN_WORD[usize::from(byte)] || byte == b'+').count();
        let word = &self.text[self.at..self.at + len];
        self.advance(len);
        word
    }

    /// What is between the quotes.
    pub(crate) fn string(&mut self) -> Result<&'a str> {
        let [b'"', rest @ ..] = self.rest() else { return Err(self.expected("a string")) };
        let len = memchr::memchr(b'"', rest).ok_or_else(|| self.error("this string has no end"))?;
        let string = &self.text[self.at + 1..][..len];
        self.leap(len + 2);
        Ok(string)
    }

    /// The name after `sigil`.
    #[inline(always)]
    pub(crate) fn ident(&mut self, sigil: u8) -> Result<Ident<'a>> {
        if self.peek() != sigil {
            return Err(self.expected(&format!("a name that starts with `{}`", char::from(sigil))));
        }
        let (pos, text) = (self.pos(), self.word_from(self.at + 1));
        if text.is_empty() {
            return self.quoted_ident();
        }
        self.advance(1 + text.len());
        Ok(Ident { text, is_quoted: false, pos })
    }

    fn quoted_ident(&mut self) -> Result<Ident<'a>> {
        let pos = self.pos();
        if !matches!(self.rest(), [_, b'"', first, ..] if *first != b'"') {
            return Err(self.expected("a name"));
        }
        self.at += 1;
        Ok(Ident { text: self.string()?, is_quoted: true, pos })
    }

    /// Passes `name:`, if that is next.
    #[inline]
    pub(crate) fn label(&mut self) -> Option<Ident<'a>> {
        let (mut ahead, is_quoted) = (*self, self.peek() == b'"');
        let text = if is_quoted { ahead.string().ok()? } else { ahead.word() };
        let label = Ident { text, is_quoted, pos: self.pos() };
        (!text.is_empty() && ahead.eat(b':')).then(|| {
            *self = ahead;
            label
        })
    }

    /// Passes one token, or all up to the bracket that closes the one here.
    pub(crate) fn skip(&mut self) -> Result<()> {
        let (start, mut depth) = (*self, 0_usize);
        loop {
            match self.peek() {
                _ if self.is_at_end() && depth > 0 => return Err(start.error("this bracket is never closed")),
                _ if self.is_at_end() => return Err(self.expected("more")),
                b'"' => _ = self.string()?,
                b'(' | b'[' | b'{' | b'<' => {
                    depth += 1;
                    self.advance(1);
                }
                b')' | b']' | b'}' | b'>' => {
                    depth = depth.checked_sub(1).ok_or_else(|| self.error("this closes no bracket"))?;
                    self.advance(1);
                }
                _ => self.advance(self.token_len()),
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    #[inline]
    fn token_len(&self) -> usize {
        match self.peek() {
            b'%' | b'@' | b'!' | b'#' | b'^' => 1 + self.word_from(self.at + 1).len(),
            byte if IN_WORD[usize::from(byte)] => self.peek_word().len(),
            _ => self.text.ceil_char_boundary(self.at + 1) - self.at,
        }
    }

    /// Passes a function's body from its `{`. Only braces and quotes are looked at, and those are rare.
    pub(crate) fn skip_body(&mut self) -> Result<()> {
        let (bytes, mut at, mut depth) = (self.rest(), 0, 0_usize);
        let unclosed = || self.error("this function has no closing `}`");
        let after = |mark: u8, at: usize| memchr::memchr(mark, &bytes[at..]).map(|len| at + len + 1);
        loop {
            let found = at + memchr::memchr3(b'{', b'}', b'"', &bytes[at..]).ok_or_else(unclosed)?;
            let before = &bytes[at..found];
            at = found + 1;
            match bytes[found] {
                _ if memchr::memrchr2(b';', b'\n', before).is_some_and(|last| before[last] == b';') => {
                    at = after(b'\n', at).ok_or_else(unclosed)?;
                }
                b'"' => at = after(b'"', at).ok_or_else(unclosed)?,
                b'{' => depth += 1,
                _ if depth > 1 => depth -= 1,
                _ => break,
            }
        }
        self.leap(at);
        Ok(())
    }

    /// An error about the next token.
    #[cold]
    pub(crate) fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Span { pos: self.pos(), len: self.token_len() as u32 }, message)
    }

    #[cold]
    pub(crate) fn expected(&self, what: &str) -> Diagnostic {
        match &self.text[self.at..self.at + self.token_len()] {
            "" => self.error(format!("expected {what}, but the file ends")),
            found => self.error(format!("expected {what}, but found `{}`", found.escape_debug())),
        }
    }

    #[cold]
    fn expected_token(&self, token: impl std::fmt::Display) -> Diagnostic {
        self.expected(&format!("`{token}`"))
    }
}

/// The bytes of a string, in which `\\` is a backslash and `\0A` any byte.
pub(crate) fn unescaped(string: &str) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::with_capacity(string.len()), string.as_bytes());
    let digit = |byte: u8| char::from(byte).to_digit(16);
    loop {
        let (byte, len) = match *rest {
            [] => return bytes,
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if let (Some(high), Some(low)) = (digit(high), digit(low)) => {
                ((high * 16 + low) as u8, 3)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[len..];
    }
}

/// The text of a name. One that is not UTF-8 keeps its escapes.
#[inline]
pub(crate) fn decoded(name: &str) -> Cow<'_, str> {
    if name.contains('\\') {
        String::from_utf8(unescaped(name)).map_or(name.into(), Cow::Owned)
    } else {
        name.into()
    }
}
