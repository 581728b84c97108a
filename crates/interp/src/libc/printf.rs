//! Formats as `printf` does.

use cfgopt_ir::Scalar;

use super::call::Rest;
use super::float_text::{Digits, digits};
use super::process::error_text;
use super::{Call, Errno, NULL, Outcome, misuse};

/// The result of a call is an `int`.
const MAX_LENGTH: usize = i32::MAX as usize;

/// Formatted text, of which only the first `limit` bytes are kept.
pub(super) struct Text {
    pub(super) bytes: Vec<u8>,
    limit: usize,
    len: usize,
    error: Option<Errno>,
}

impl Text {
    /// What the function returns.
    pub(super) fn result(&self, call: &mut Call<'_, '_>) -> Outcome {
        self.error.map_or(super::size(self.len), |errno| call.fail(errno, -1))
    }

    /// Counts `count` more bytes, and says how many of them to keep.
    fn admit(&mut self, count: usize) -> usize {
        self.len = self.len.saturating_add(count);
        if self.len > MAX_LENGTH {
            self.error.get_or_insert(Errno::Overflow);
        }
        if self.error.is_some() { 0 } else { count.min(self.limit - self.bytes.len()) }
    }

    fn push(&mut self, bytes: &[u8]) {
        let kept = self.admit(bytes.len());
        self.bytes.extend_from_slice(&bytes[..kept]);
    }

    fn repeat(&mut self, byte: u8, count: usize) {
        let kept = self.admit(count);
        self.bytes.resize(self.bytes.len() + kept, byte);
    }

    fn field(&mut self, spec: &Spec, field: Field<'_>) {
        let Field { sign, prefix, leading_zeros, body, trailing_zeros, suffix, takes_zeros } = field;
        let len = sign.len() + prefix.len() + leading_zeros + body.len() + trailing_zeros + suffix.len();
        let padding = spec.width.saturating_sub(len);
        let (before, zeros, after) = match () {
            () if spec.is_left => (0, 0, padding),
            () if spec.pads_with_zeros && takes_zeros => (0, padding, 0),
            () => (padding, 0, 0),
        };
        self.repeat(b' ', before);
        self.push(sign.as_bytes());
        self.push(prefix.as_bytes());
        self.repeat(b'0', zeros + leading_zeros);
        self.push(body);
        self.repeat(b'0', trailing_zeros);
        self.push(suffix.as_bytes());
        self.repeat(b' ', after);
    }

    fn plain(&mut self, spec: &Spec, body: &[u8]) {
        self.field(spec, Field { body, ..Field::default() });
    }
}

/// One converted value, before it is padded to its width.
#[derive(Default)]
struct Field<'a> {
    sign: &'a str,
    prefix: &'a str,
    leading_zeros: usize,
    body: &'a [u8],
    trailing_zeros: usize,
    suffix: &'a str,
    /// Whether the flag `0` applies.
    takes_zeros: bool,
}

#[derive(Default)]
struct Spec {
    is_left: bool,
    is_alternate: bool,
    pads_with_zeros: bool,
    /// What stands before a signed number that is not negative.
    plus: &'static str,
    width: usize,
    precision: Option<usize>,
    length: Length,
}

/// The letters before a conversion.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Length {
    Char,
    Short,
    #[default]
    Usual,
    Long,
    /// For a float, a `long double`.
    LongLong,
}

impl Length {
    pub(super) fn integer(self) -> Scalar {
        match self {
            Self::Char => Scalar::I8,
            Self::Short => Scalar::I16,
            Self::Usual => Scalar::I32,
            Self::Long | Self::LongLong => Scalar::Int,
        }
    }

    pub(super) fn float(self) -> Outcome<Scalar> {
        match self {
            Self::LongLong => misuse("the format has a `long double`, which no type of ours can hold"),
            Self::Long => Ok(Scalar::Float),
            _ => Ok(Scalar::F32),
        }
    }
}

/// The rest of a format of `printf` or `scanf`, and which argument comes next.
pub(super) struct Format<'a> {
    pub(super) text: &'a [u8],
    next_argument: usize,
}

impl<'a> Format<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self { text, next_argument: 0 }
    }

    pub(super) fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.text) = self.text.split_at(self.text.iter().take_while(|&&byte| wanted(byte)).count());
        taken
    }

    pub(super) fn eat(&mut self, prefix: &str) -> bool {
        self.text.strip_prefix(prefix.as_bytes()).map(|rest| self.text = rest).is_some()
    }

    /// 0 if there are no digits.
    pub(super) fn number(&mut self) -> usize {
        let append =
            |number: usize, digit: &u8| (number * 10 + usize::from(digit - b'0')).min(MAX_LENGTH + 1);
        self.take_while(|byte| byte.is_ascii_digit()).iter().fold(0, append)
    }

    /// The index of the argument, if something like `2$` chooses one.
    pub(super) fn position(&mut self) -> Option<usize> {
        let before = self.text;
        let index = self.number().checked_sub(1).filter(|_| self.eat("$"));
        if index.is_none() {
            self.text = before;
        }
        index
    }

    pub(super) fn argument(&mut self, position: Option<usize>) -> usize {
        position.unwrap_or_else(|| {
            self.next_argument += 1;
            self.next_argument - 1
        })
    }

    pub(super) fn length(&mut self) -> Length {
        use Length::*;
        let letters = [("hh", Char), ("h", Short), ("ll", LongLong), ("L", LongLong), ("q", LongLong)];
        let longs = ["l", "j", "z", "Z", "t"].map(|letter| (letter, Long));
        letters
            .into_iter()
            .chain(longs)
            .find(|(letter, _)| self.eat(letter))
            .map_or(Usual, |(_, length)| length)
    }

    pub(super) fn conversion(&mut self) -> Outcome<u8> {
        self.text
            .split_off_first()
            .map_or_else(|| misuse("the format ends inside a `%`"), |&letter| Ok(letter))
    }
}

pub(super) fn unknown<T>(conversion: u8) -> Outcome<T> {
    misuse(format!("the format has `%{}`, which is no conversion", conversion.escape_ascii()))
}

/// Formats the argument with the index `format`.
pub(super) fn format(call: &mut Call<'_, '_>, format: usize, rest: Rest, limit: usize) -> Outcome<Text> {
    let format = call.string(format)?;
    let text = Text { bytes: Vec::with_capacity(format.len() + 32), limit, len: 0, error: None };
    let mut printer = Printer { call, rest, format: Format::new(&format), text };
    loop {
        printer.text.push(printer.format.take_while(|byte| byte != b'%'));
        if !printer.format.eat("%") || printer.text.error.is_some() {
            return Ok(printer.text);
        }
        printer.convert()?;
    }
}

struct Printer<'p, 'a, 'c> {
    call: &'p mut Call<'a, 'c>,
    rest: Rest,
    format: Format<'p>,
    text: Text,
}

impl Printer<'_, '_, '_> {
    fn spec(&mut self) -> Outcome<Spec> {
        let mut spec = Spec::default();
        for flag in self.format.take_while(|byte| b"-+ #0'I".contains(&byte)) {
            match flag {
                b'-' => spec.is_left = true,
                b'+' => spec.plus = "+",
                b' ' if spec.plus.is_empty() => spec.plus = " ",
                b'#' => spec.is_alternate = true,
                b'0' => spec.pads_with_zeros = true,
                _ => {}
            }
        }
        let width = self.amount()?;
        spec.is_left |= width < 0;
        spec.width = width.unsigned_abs() as usize;
        if self.format.eat(".") {
            spec.precision = self.amount()?.try_into().ok();
        }
        spec.length = self.format.length();
        Ok(spec)
    }

    /// A width or a precision.
    fn amount(&mut self) -> Outcome<i64> {
        if !self.format.eat("*") {
            return Ok(self.format.number() as i64);
        }
        let position = self.format.position();
        Ok((self.call.rest_long(self.rest, self.format.argument(position))? as i32).into())
    }

    fn convert(&mut self) -> Outcome<()> {
        let (position, spec, conversion) = (self.format.position(), self.spec()?, self.format.conversion()?);
        let index = if b"%m".contains(&conversion) { 0 } else { self.format.argument(position) };
        let (call, rest, text) = (&mut *self.call, self.rest, &mut self.text);
        let (ty, limit) = (spec.length.integer(), spec.precision.unwrap_or(usize::MAX));
        let is_wide = ty == Scalar::Int || conversion.is_ascii_uppercase();
        match conversion {
            b'%' => text.push(b"%"),
            b'd' | b'i' => {
                let value = ty.wrap(call.rest_long(rest, index)?);
                integer(text, &spec, if value < 0 { "-" } else { spec.plus }, value.unsigned_abs(), b'u');
            }
            b'u' | b'o' | b'x' | b'X' | b'b' | b'B' => {
                integer(text, &spec, "", ty.unsigned(call.rest_long(rest, index)?), conversion);
            }
            b'p' => match call.rest_pointer(rest, index)? {
                NULL => text.plain(&spec, b"(nil)"),
                address => {
                    integer(text, &Spec { is_alternate: true, ..spec }, spec.plus, address as u64, b'x')
                }
            },
            b'a' | b'e' | b'f' | b'g' | b'A' | b'E' | b'F' | b'G' => {
                spec.length.float()?;
                float(text, &spec, call.rest_double(rest, index)?, conversion);
            }
            b'c' | b'C' => match call.rest_long(rest, index)? {
                code if is_wide && code as u32 > 0x7f => text.error = Some(Errno::BadCharacter),
                code => text.plain(&spec, &[code as u8]),
            },
            b's' | b'S' => match call.rest_pointer(rest, index)? {
                NULL => text.plain(&spec, if limit < "(null)".len() { b"" } else { b"(null)" }),
                address if is_wide => match narrowed(call, address, limit)? {
                    Some(bytes) => text.plain(&spec, &bytes),
                    None => text.error = Some(Errno::BadCharacter),
                },
                address => text.plain(&spec, call.heap.bytes_before(address, limit, |byte| byte == 0)?),
            },
            b'm' => {
                let message = error_text(call.errno()?);
                text.plain(&spec, &message.as_bytes()[..limit.min(message.len())]);
            }
            b'n' => {
                let address = call.rest_pointer(rest, index)?;
                call.heap.store_bytes(address, ty, text.len as i64)?;
            }
            _ => return unknown(conversion),
        }
        Ok(())
    }
}

/// A string of `wchar_t`, unless it has a character beyond ASCII.
fn narrowed(call: &mut Call<'_, '_>, address: i64, limit: usize) -> Outcome<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    while bytes.len() < limit {
        match call.heap.load_bytes(address.wrapping_add(4 * bytes.len() as i64), Scalar::I32)? {
            0 => break,
            code @ 1..=0x7f => bytes.push(code as u8),
            _ => return Ok(None),
        }
    }
    Ok(Some(bytes))
}

fn integer(text: &mut Text, spec: &Spec, sign: &str, value: u64, conversion: u8) {
    let (body, prefix) = match conversion {
        _ if value == 0 => (String::new(), ""),
        b'o' => (format!("{value:o}"), ""),
        b'x' => (format!("{value:x}"), "0x"),
        b'X' => (format!("{value:X}"), "0X"),
        b'b' => (format!("{value:b}"), "0b"),
        b'B' => (format!("{value:b}"), "0B"),
        _ => (itoa::Buffer::new().format(value).to_owned(), ""),
    };
    let octal_mark = usize::from(spec.is_alternate && conversion == b'o');
    let field = Field {
        sign,
        prefix: if spec.is_alternate { prefix } else { "" },
        leading_zeros: spec.precision.unwrap_or(1).saturating_sub(body.len()).max(octal_mark),
        body: body.as_bytes(),
        takes_zeros: spec.precision.is_none(),
        ..Field::default()
    };
    text.field(spec, field);
}

fn float(text: &mut Text, spec: &Spec, value: f64, conversion: u8) {
    let sign = if value.is_sign_negative() { "-" } else { spec.plus };
    let cased =
        |text: &str| if conversion.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text.into() };
    if !value.is_finite() {
        let body = cased(if value.is_nan() { "nan" } else { "inf" });
        return text.field(spec, Field { sign, body: body.as_bytes(), ..Field::default() });
    }
    let conversion = conversion.to_ascii_lowercase();
    let Digits { head, zeros, exponent } = digits(value.abs(), conversion, spec.precision, spec.is_alternate);
    let [prefix, body, suffix] = [if conversion == b'a' { "0x" } else { "" }, &head, &exponent].map(cased);
    let (prefix, body, suffix) = (&prefix, body.as_bytes(), &suffix);
    text.field(
        spec,
        Field { sign, prefix, leading_zeros: 0, body, trailing_zeros: zeros, suffix, takes_zeros: true },
    );
}
