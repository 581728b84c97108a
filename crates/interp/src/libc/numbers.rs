//! Numbers from text, and the arithmetic of `<stdlib.h>`.

use cfgopt_ir::Scalar;

use super::ctype::is_space;
use super::float_text::shift_to_nearest;
use super::{Answer, Call, Errno, Function, NULL, Outcome, int};
use crate::FaultKind;

pub(super) fn function(name: &str) -> Option<Function> {
    Some(match name {
        "atoi" => |c| int(read(c, NULL, |text| integer(text, 10, Signedness::Signed))? as i32),
        "atol" | "atoll" => |c| int(read(c, NULL, |text| integer(text, 10, Signedness::Signed))?),
        "atof" => |c| read_float(c, NULL, Scalar::Float),
        "strtol" | "strtoll" | "strtoimax" => |c| read_integer(c, Signedness::Signed),
        "strtoul" | "strtoull" | "strtoumax" => |c| read_integer(c, Signedness::Unsigned),
        "strtod" => |c| c.pointer(1).and_then(|end| read_float(c, end, Scalar::Float)),
        "strtof" => |c| c.pointer(1).and_then(|end| read_float(c, end, Scalar::F32)),
        "abs" => |c| int(c.int(0)?.wrapping_abs()),
        "labs" | "llabs" | "imaxabs" => |c| int(c.long(0)?.wrapping_abs()),
        "div" => |c| divide(c, Scalar::I32),
        "ldiv" | "lldiv" | "imaxdiv" => |c| divide(c, Scalar::Int),
        "ffs" => |c| int(first_set(c.int(0)?.into())),
        "ffsl" | "ffsll" => |c| int(first_set(c.long(0)?)),
        _ => return None,
    })
}

fn first_set(value: i64) -> u32 {
    if value == 0 { 0 } else { value.trailing_zeros() + 1 }
}

fn divide(call: &mut Call<'_, '_>, ty: Scalar) -> Outcome {
    let (a, b) = (ty.wrap(call.long(0)?), ty.wrap(call.long(1)?));
    if b == 0 {
        return Err(FaultKind::DivisionByZero.into());
    }
    let field = |value: i64| value.to_le_bytes().into_iter().take(ty.size() as usize);
    Ok(Answer::Struct(field(a.wrapping_div(b)).chain(field(a.wrapping_rem(b))).collect()))
}

fn read_integer(call: &mut Call<'_, '_>, signedness: Signedness) -> Outcome {
    match (call.pointer(1)?, call.int(2)?) {
        (end, base @ (0 | 2..=36)) => int(read(call, end, |text| integer(text, base as u32, signedness))?),
        _ => call.fail(Errno::Invalid, 0),
    }
}

fn read_float(call: &mut Call<'_, '_>, end: i64, ty: Scalar) -> Outcome {
    Ok(Answer::Float(f64::from_bits(read(call, end, |text| float(text, ty))? as u64)))
}

/// Parses the first argument, and stores where the number ends at `end` unless that is null.
fn read(call: &mut Call<'_, '_>, end: i64, parse: impl FnOnce(&[u8]) -> Parsed) -> Outcome<i64> {
    let start = call.pointer(0)?;
    let spaces = call.heap.bytes_before(start, usize::MAX, |byte| !is_space(byte))?.len();
    let text = call.heap.rest(start)?;
    let parsed = parse(&text[spaces..]);
    let len = if parsed.len == 0 { 0 } else { spaces + parsed.len };
    if len == text.len() {
        return Err(FaultKind::Unterminated(len).into());
    }
    if end != NULL {
        call.heap.store_bytes(end, Scalar::Int, start + len as i64)?;
    }
    if parsed.is_out_of_range {
        call.set_errno(Errno::Range)?;
    }
    Ok(parsed.word)
}

#[derive(Clone, Copy)]
pub(super) enum Signedness {
    Signed,
    Unsigned,
}

/// The longest number that a text starts with.
#[derive(Default)]
pub(super) struct Parsed {
    pub(super) word: i64,
    /// 0 if there is none.
    pub(super) len: usize,
    pub(super) is_out_of_range: bool,
}

/// Whether the text is negative, and what follows its sign.
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'+' | b'-'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

fn digits(text: &[u8], base: u32) -> impl Iterator<Item = u32> {
    text.iter().map_while(move |&byte| char::from(byte).to_digit(base))
}

/// What follows `word`, in either case.
fn after<'a>(text: &'a [u8], word: &str) -> Option<&'a [u8]> {
    text.split_at_checked(word.len())
        .filter(|(head, _)| head.eq_ignore_ascii_case(word.as_bytes()))
        .map(|(_, rest)| rest)
}

/// A base of 0 is chosen by the prefix.
pub(super) fn integer(text: &[u8], base: u32, signedness: Signedness) -> Parsed {
    let (is_negative, rest) = split_sign(text);
    let (base, rest) = match (base, after(rest, "0x")) {
        (0 | 16, Some(hex)) if digits(hex, 16).next().is_some() => (16, hex),
        (0, _) => (if rest.starts_with(b"0") { 8 } else { 10 }, rest),
        _ => (base, rest),
    };
    let count @ 1.. = digits(rest, base).count() else { return Parsed::default() };
    let append = |value: i128, digit: u32| (value * i128::from(base) + i128::from(digit)).min(1 << 64);
    let magnitude = digits(rest, base).fold(0, append);
    let exact = if is_negative { -magnitude } else { magnitude };
    let value = match signedness {
        Signedness::Signed => exact.clamp(i64::MIN.into(), i64::MAX.into()),
        Signedness::Unsigned if magnitude > u64::MAX.into() => -1,
        Signedness::Unsigned => exact,
    };
    Parsed { word: value as i64, len: text.len() - rest.len() + count, is_out_of_range: value != exact }
}

pub(super) fn float(text: &[u8], ty: Scalar) -> Parsed {
    let (is_negative, rest) = split_sign(text);
    let (magnitude, is_out_of_range, left) =
        if let Some(left) = after(rest, "infinity").or(after(rest, "inf")) {
            (f64::INFINITY, false, left)
        } else if let Some(left) = after(rest, "nan") {
            let is_inside = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
            let closed = after(left, "(")
                .and_then(|inside| after(&inside[inside.iter().take_while(is_inside).count()..], ")"));
            (f64::NAN, false, closed.unwrap_or(left))
        } else if let Some(number) = after(rest, "0x").and_then(|hex| Numeral::at(hex, 16, "p")) {
            let (value, is_exact) = number.binary_value(ty);
            (value, !is_exact && !is_normal(value, ty), number.left)
        } else if let Some(number) = Numeral::at(rest, 10, "e") {
            let text = str::from_utf8(&rest[..rest.len() - number.left.len()]).expect("it is ASCII");
            let value = if ty == Scalar::F32 { text.parse::<f32>().map(f64::from) } else { text.parse() };
            let value = value.expect("it is a numeral");
            let is_zero = number.whole.iter().chain(number.fraction).all(|&digit| digit == b'0');
            (value, !is_zero && !is_normal(value, ty), number.left)
        } else {
            return Parsed::default();
        };
    let value = if is_negative { -magnitude } else { magnitude };
    Parsed { word: value.to_bits() as i64, len: text.len() - left.len(), is_out_of_range }
}

fn is_normal(value: f64, ty: Scalar) -> bool {
    if ty == Scalar::F32 { (value as f32).is_normal() } else { value.is_normal() }
}

/// The parts of a finite float.
struct Numeral<'a> {
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i64,
    /// What follows it.
    left: &'a [u8],
}

impl<'a> Numeral<'a> {
    fn at(text: &'a [u8], base: u32, exponent_mark: &str) -> Option<Self> {
        let split = |text: &'a [u8]| text.split_at(digits(text, base).count());
        let (whole, left) = split(text);
        let (fraction, left) = after(left, ".").map_or((&[][..], left), split);
        let exponent = after(left, exponent_mark).map(|text| (text, integer(text, 10, Signedness::Signed)));
        let (exponent, left) = match exponent {
            Some((text, Parsed { word, len: len @ 1.., .. })) => (word, &text[len..]),
            _ => (0, left),
        };
        (whole.len() + fraction.len() > 0).then_some(Self { whole, fraction, exponent, left })
    }

    /// The nearest `ty` to a hexadecimal numeral, and whether that is exact.
    fn binary_value(&self, ty: Scalar) -> (f64, bool) {
        let (precision, least) = if ty == Scalar::F32 { (24, -149) } else { (53, -1074) };
        let mut exponent = self.exponent.clamp(-1 << 40, 1 << 40) - 4 * self.fraction.len() as i64;
        let mut mantissa = 0_u64;
        for digit in digits(self.whole, 16).chain(digits(self.fraction, 16)) {
            if mantissa >> 60 == 0 {
                mantissa = mantissa << 4 | u64::from(digit);
            } else {
                // Digits this far down can only break a tie.
                mantissa |= u64::from(digit != 0);
                exponent += 4;
            }
        }
        let dropped = (64 - i64::from(mantissa.leading_zeros()) - precision).max(least - exponent).max(0);
        let rounded = shift_to_nearest(mantissa, dropped.min(u32::MAX.into()) as u32);
        let value = libm::scalbn(rounded as f64, (exponent + dropped).min(i32::MAX.into()) as i32);
        let value = if ty == Scalar::F32 { (value as f32).into() } else { value };
        (value, mantissa == 0 || value.is_finite() && i64::from(mantissa.trailing_zeros()) >= dropped)
    }
}
