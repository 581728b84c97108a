//! The text of numbers, characters and strings.

use cfgopt_ir::{Const, Literal, Scalar, Type};

use crate::names::spelling::tail_len;

/// Starts the 16 hexadecimal digits of a float that has no decimal form.
const FLOAT_BITS: &str = "0d";
/// The same for the 8 of an `f32`.
const SINGLE_BITS: &str = "0f";

/// The length of the number that `text` starts with. Letters are taken too, so that `12ab` is one bad
/// number and not two tokens.
pub(crate) fn number_len(text: &str) -> usize {
    let (len, bytes) = (tail_len(text), text.as_bytes());
    let has_signed_exponent = matches!(bytes[len - 1..], [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..]);
    if has_signed_exponent && !matches!(bytes[1], b'x' | b'X' | b'd' | b'f') {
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
    if let Some(bits) = digits.strip_prefix(SINGLE_BITS).filter(|bits| bits.len() == 8 && !negative) {
        return u32::from_str_radix(bits, 16).map(|bits| f32::from_bits(bits).into()).map_err(|_| MALFORMED);
    }
    if let Some((digits, ty)) = split_suffix(digits) {
        return match (number(digits, negative)?, digits.parse::<f32>()) {
            (_, Ok(single)) if ty == Scalar::F32 && single.is_finite() => {
                Ok(Const::from(if negative { -single } else { single }))
            }
            (plain, _) => fitted(plain, Type::of(ty)).ok_or("this number does not fit in its type"),
        };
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

/// `5` and `i32`, for `5i32`.
pub(crate) fn split_suffix(number: &str) -> Option<(&str, Scalar)> {
    let is_hexadecimal = matches!(number.as_bytes(), [b'0', b'x' | b'X', ..]);
    let at = number.find(|c| c == 'i' || c == 'f' && !is_hexadecimal)?;
    Some((&number[..at], Scalar::sized(&number[at..])?))
}

/// A literal as a `ty`, if it converts without becoming infinite.
pub(crate) fn fitted(literal: Const, ty: Type) -> Option<Const> {
    let is_infinite = |value: Const| {
        value.ty().representation().is_float()
            && value.word().is_some_and(|word| f64::from_bits(word as u64).is_infinite())
    };
    literal.converted(ty).filter(|&value| is_infinite(literal) || !is_infinite(value))
}

const UNKNOWN_ESCAPE: &str = r#"unknown escape; the escapes are \n \r \t \0 \\ \' \" and \u{…}"#;

/// The text between the quotes of `quoted`, with its escapes resolved.
pub(crate) fn unescape(quoted: &str) -> Result<String, &'static str> {
    let mut chars = quoted[1..quoted.len() - 1].chars();
    let mut text = String::new();
    while let Some(c) = chars.next() {
        text.push(if c == '\\' { escaped(&mut chars).ok_or(UNKNOWN_ESCAPE)? } else { c });
    }
    Ok(text)
}

/// The same for a string in data, where `\xNN` is any byte.
pub(crate) fn unescape_bytes(quoted: &str) -> Result<Vec<u8>, &'static str> {
    let mut chars = quoted[1..quoted.len() - 1].chars();
    let mut bytes = Vec::new();
    while let Some(c) = chars.next() {
        if c == '\\'
            && let Some(rest) = chars.as_str().strip_prefix('x')
        {
            let digits = rest.get(..2).filter(|digits| !digits.starts_with('+'));
            let byte = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
            bytes.push(byte.ok_or("`\\x` takes two hexadecimal digits")?);
            chars = rest[2..].chars();
        } else {
            let c = if c == '\\' { escaped(&mut chars).ok_or(UNKNOWN_ESCAPE)? } else { c };
            bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }
    Ok(bytes)
}

/// What follows a backslash.
fn escaped(chars: &mut std::str::Chars<'_>) -> Option<char> {
    match chars.next()? {
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        '0' => Some('\0'),
        c @ ('\\' | '\'' | '"' | '`') => Some(c),
        'u' => {
            let (hex, rest) = chars.as_str().strip_prefix('{')?.split_once('}')?;
            *chars = rest.chars();
            u32::from_str_radix(hex, 16).ok().and_then(char::from_u32)
        }
        _ => None,
    }
}

/// A string for data.
pub(crate) fn bytes_text(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for chunk in bytes.utf8_chunks() {
        let valid = format!("{:?}", chunk.valid());
        text += &valid[1..valid.len() - 1];
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    text + "\""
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
        &Literal::Narrow(Scalar::F32, word) => match f32::from_bits(Scalar::F32.bytes_of(word) as u32) {
            single if single.is_finite() => format!("{single:?}f32"),
            single => format!("{SINGLE_BITS}{:08x}", single.to_bits()),
        },
        Literal::Narrow(ty, value) => format!("{value}{ty}"),
    }
}
