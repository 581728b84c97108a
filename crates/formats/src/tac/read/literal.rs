//! The values of number, character and string tokens.

use cfgopt_ir::Const;

/// `digits` with a minus sign before it if `negative`, or why it is no number.
#[inline]
pub(super) fn number(digits: &str, negative: bool) -> Result<Const, &'static str> {
    const TOO_LARGE: &str = "this integer does not fit in 64 bits";
    const MALFORMED: &str = "this is not a number";
    if let Ok(value) = digits.parse::<i64>() {
        return Ok(Const::Int(if negative { -value } else { value }));
    }
    let (body, radix) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        _ => (digits, 10),
    };
    if !body.is_empty() && body.chars().all(|c| c.is_digit(radix)) {
        let magnitude = u64::from_str_radix(body, radix).map_err(|_| TOO_LARGE)?;
        let value =
            if negative { 0_i64.checked_sub_unsigned(magnitude) } else { i64::try_from(magnitude).ok() };
        return value.map(Const::Int).ok_or(TOO_LARGE);
    }
    match digits.parse::<f64>() {
        Ok(value) if value.is_finite() => Ok(Const::float(if negative { -value } else { value })),
        Ok(_) => Err("this number is too large for a float"),
        Err(_) => Err(MALFORMED),
    }
}

/// The text between the quotes of `quoted`, with its escapes resolved.
pub(super) fn unescape(quoted: &str) -> Result<String, &'static str> {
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
                Some(c @ ('\\' | '\'' | '"')) => c,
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
