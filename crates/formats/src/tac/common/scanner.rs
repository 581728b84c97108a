//! Reads the lists that may be spaced in any way and may span lines: initialisers and the fields of structs.

use cfgopt_ir::Const;

use super::literal::{self, number_len, quoted_len};
use super::quotes::name_len;

/// What is wrong, and at which offset of the text.
pub(crate) struct Problem {
    pub(crate) at: usize,
    pub(crate) message: String,
}

pub(crate) type Scanned<T> = Result<T, Problem>;

#[derive(Clone, Copy)]
pub(crate) struct Scanner<'a> {
    text: &'a str,
    pub(crate) at: usize,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(text: &'a str, at: usize) -> Self {
        Self { text, at }
    }

    /// What is left after any space and comments.
    pub(super) fn rest(&mut self) -> &'a str {
        loop {
            let rest = self.text[self.at..].trim_start();
            let skipped = match rest.as_bytes() {
                [b'#', ..] | [b'/', b'/', ..] => rest.find('\n').or(Some(rest.len())),
                [b'/', b'*', ..] => rest[2..].find("*/").map(|len| len + 4),
                _ => None,
            };
            self.at = self.text.len() - rest.len() + skipped.unwrap_or(0);
            if skipped.is_none() {
                return rest;
            }
        }
    }

    pub(super) fn problem(&self, message: impl Into<String>) -> Problem {
        Problem { at: self.at, message: message.into() }
    }

    pub(super) fn eat(&mut self, symbol: char) -> bool {
        let is_next = self.rest().starts_with(symbol);
        self.at += usize::from(is_next);
        is_next
    }

    pub(super) fn expect(&mut self, symbol: char, wanted: &str) -> Scanned<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.problem(format!("expected {wanted}"))) }
    }

    fn take(&mut self, len: impl FnOnce(&str) -> Option<usize>) -> Option<&'a str> {
        let rest = self.rest();
        let len = len(rest)?;
        self.at += len;
        Some(&rest[..len])
    }

    pub(super) fn name(&mut self) -> Option<&'a str> {
        self.take(name_len)
    }

    /// A string or character, with its quotes.
    pub(super) fn quoted(&mut self) -> Scanned<&'a str> {
        self.take(quoted_len).ok_or_else(|| self.problem("this quote is never closed"))
    }

    pub(super) fn is_before_number(&mut self) -> bool {
        matches!(self.rest().as_bytes(), [b'-' | b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..])
    }

    pub(super) fn number(&mut self) -> Scanned<Const> {
        let (is_negative, start) = (self.eat('-'), *self);
        let is_number = self.is_before_number() && !self.rest().starts_with('-');
        let digits = self.take(|rest| is_number.then(|| number_len(rest)));
        let digits = digits.ok_or_else(|| self.problem("expected a number"))?;
        literal::number(digits, is_negative).map_err(|message| start.problem(message))
    }

    /// An integer that is not negative.
    pub(super) fn count(&mut self) -> Scanned<u64> {
        self.rest();
        let start = *self;
        let count = if let Const::Int(count) = self.number()? { u64::try_from(count).ok() } else { None };
        count.ok_or_else(|| start.problem("expected a whole number that is not negative"))
    }
}
