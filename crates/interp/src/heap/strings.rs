//! Values of type `str`, and the strings of C.
//!
//! A `str` is the byte address of its text as C sees it, or 0 if it is empty. Equal texts share one address.

use std::borrow::Cow;
use std::rc::Rc;

use cfgopt_ir::Literal;
use rustc_hash::FxHashMap;

use super::{Checked, Heap, Kind};
use crate::FaultKind;

/// What stands for a NUL inside a `str`.
const INNER_NUL: [u8; 2] = [0xc0, 0x80];

#[derive(Default)]
pub(super) struct Strings {
    addresses: FxHashMap<Rc<str>, i64>,
    texts: FxHashMap<i64, Rc<str>>,
}

impl Heap {
    pub(crate) fn str_word(&mut self, text: &str) -> i64 {
        if text.is_empty() { 0 } else { self.constant_string(text) }
    }

    pub(crate) fn literal_word(&mut self, literal: &Literal) -> i64 {
        literal.word().unwrap_or_else(|text| self.str_word(text))
    }

    /// The byte address of a `str`.
    pub(crate) fn str_address(&mut self, word: i64) -> i64 {
        if word == 0 { self.constant_string("") } else { word }
    }

    /// The `str` with the text of a string of C.
    pub(crate) fn str_from_c(&mut self, address: i64) -> Checked<i64> {
        if address == 0 {
            return Ok(0);
        }
        self.check_region_count()?;
        let text = decoded(self.c_string(address)?);
        Ok(self.str_word(&text))
    }

    pub(crate) fn str_text(&self, word: i64) -> Cow<'_, str> {
        match self.strings.texts.get(&word) {
            Some(text) => Cow::Borrowed(text),
            None if word == 0 => Cow::Borrowed(""),
            None => self.c_string(word).map_or("\u{fffd}".into(), |bytes| decoded(bytes).into()),
        }
    }

    pub(crate) fn constant_string(&mut self, text: &str) -> i64 {
        if let Some(&address) = self.strings.addresses.get(text) {
            return address;
        }
        let mut bytes = text.split('\0').map(str::as_bytes).collect::<Vec<_>>().join(&INNER_NUL[..]);
        bytes.push(0);
        let (address, text) = (self.provide(bytes, Kind::Const), Rc::<str>::from(text));
        self.strings.addresses.insert(text.clone(), address);
        self.strings.texts.insert(address, text);
        address
    }

    /// Without its terminator.
    pub(crate) fn c_string(&self, address: i64) -> Checked<&[u8]> {
        self.bytes_before(address, usize::MAX, |byte| byte == 0)
    }

    /// The bytes before the first that `ends` them, but no more than `limit`. Nothing further is read.
    pub(crate) fn bytes_before(
        &self,
        address: i64,
        limit: usize,
        ends: impl Fn(u8) -> bool,
    ) -> Checked<&[u8]> {
        if limit == 0 {
            return Ok(&[]);
        }
        let rest = self.rest(address)?;
        let len = rest.iter().take(limit).position(|&byte| ends(byte)).unwrap_or(limit);
        rest.get(..len).ok_or_else(|| FaultKind::Unterminated(rest.len()).into())
    }
}

fn decoded(mut bytes: &[u8]) -> String {
    let mut text = String::new();
    while let Some(at) = bytes.array_windows().position(|pair| *pair == INNER_NUL) {
        text.extend([&*String::from_utf8_lossy(&bytes[..at]), "\0"]);
        bytes = &bytes[at + INNER_NUL.len()..];
    }
    text + &String::from_utf8_lossy(bytes)
}
