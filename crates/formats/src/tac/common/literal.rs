//! The text of numbers, characters and strings.

use cfgopt_ir::{Const, Literal};

use crate::names::spelling::tail_len;

/// Starts the 16 hexadecimal digits of a float that has no decimal form.
const FLOAT_BITS: &str = "0d";

/// The length of the number that `text` starts with. Letters are taken too, so that `12ab` is one bad
/// number and not two tokens.
pub(crate) fn number_len(text: &str) -> usize {
    let (len, bytes) = (tail_len(text), text.as_bytes());
    let has_signed_exponent = matches!(bytes[len - 1..], [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..]);
    if has_signed_exponent && !matches!(bytes[1], b'x' | b'X' | b'd') {
        len + 1 + tail_len(&text[len + 1..])
    } else {
        len
    }
}

/// The length of `text` up to and with the quote that closes its first byte, if that is on the line.
pub(crate) fn quoted_len(text: &str) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    loop {
        at += match bytes[at..] {
            [] | [b'\n', ..] => return None,
            [b'\\', escaped, ..] if escaped != b'\n' => 2,
            [byte, ..] if byte == bytes[0] => return Some(at + 1),
            _ => 1,
        };
    }
}

/// `digits` with a minus sign before it if `negative`, or why it is no number.
#[inline]
pub(crate) fn number(digits: &str, negative: bool) -> Result<Const, &'static str> {
    const TOO_LARGE: &str = "this integer does not fit in 64 bits";
    const MALFORMED: &str = "this is not a number";
    if let Ok(value) = digits.parse::<i64>() {
        return Ok(Const::Int(if negative { -value } else { value }));
    }
    if let Some(bits) = digits.strip_prefix(FLOAT_BITS).filter(|bits| bits.len() == 16 && !negative) {
        return u64::from_str_radix(bits, 16).map(Const::Float).map_err(|_| MALFORMED);
    }
    let (body, radix) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        _ => (digits, 10),
    };
    if !body.is_empty() && body.chars().all(|c| c.is_digit(radix)) {
        let magnitude = u64::from_str_radix(body, radix).map_err(|_| TOO_LARGE)?;
        let value = match (negative, radix) {
            (true, _) => 0_i64.checked_sub_unsigned(magnitude),
            (false, 16) => Some(magnitude.cast_signed()),
            (false, _) => i64::try_from(magnitude).ok(),
        };
        return value.map(Const::Int).ok_or(TOO_LARGE);
    }
    match digits.parse::<f64>() {
        Ok(value) if value.is_finite() => Ok(Const::float(if negative { -value } else { value })),
        Ok(_) => Err("this number is too large for a float"),
        Err(_) => Err(MALFORMED),
    }
}

/// The text between the quotes of `quoted`, with its escapes resolved.
pub(crate) fn unescape(quoted: &str) -> Result<String, &'static str> {
    const UNKNOWN: &str = r#"unknown escape; the escapes are \n \r \t \0 \\ \' \" and \u{…}"#;
    let mut chars = quoted[1..quoted.len() - 1].chars();
    let mut text = String::new();
    while let Some(c) = chars.next() {
        text.push(match c {
            '\\' => match chars.next() {
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                Some('0') => '\0',
                Some(c @ ('\\' | '\'' | '"' | '`')) => c,
                Some('u') => {
                    let (hex, rest) = chars
                        .as_str()
                        .strip_prefix('{')
                        .and_then(|rest| rest.split_once('}'))
                        .ok_or(UNKNOWN)?;
                    chars = rest.chars();
                    u32::from_str_radix(hex, 16).ok().and_then(char::from_u32).ok_or(UNKNOWN)?
                }
                _ => return Err(UNKNOWN),
            },
            c => c,
        });
    }
    Ok(text)
}

/// A number, truth value or character as the first value of a global.
pub(crate) fn of_const(constant: Const) -> Option<Literal> {
    Some(match constant {
        Const::Float(bits) => Literal::Float(f64::from_bits(bits)),
        Const::Bool(value) => Literal::Bool(value),
        Const::Char(value) => Literal::Char(value),
        _ => Literal::Int(constant.word()?),
    })
}

pub(crate) fn text(literal: &Literal) -> String {
    // Rust's escapes and its shortest exact floats are a subset of what the readers take.
    match literal {
        Literal::Int(value) => value.to_string(),
        Literal::Float(value) if value.is_finite() => format!("{value:?}"),
        Literal::Float(value) => format!("{FLOAT_BITS}{:016x}", value.to_bits()),
        Literal::Bool(value) => value.to_string(),
        Literal::Char(value) => format!("{value:?}"),
        Literal::Str(value) => format!("{value:?}"),
        &cfgopt_ir::Literal::Narrow(_, _) => todo!(),
    }
}
