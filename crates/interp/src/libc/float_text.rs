//! The digits that `printf` writes for a finite number that is not negative.

/// After this many, every digit of a double is 0.
const EXACT_DIGITS: usize = 1100;
const FRACTION_BITS: u32 = 52;
const HEX_DIGITS: usize = 13;
const USUAL_PRECISION: usize = 6;

/// A number's text. The zeros that a huge precision asks for are only counted.
pub(super) struct Digits {
    pub(super) head: String,
    pub(super) zeros: usize,
    pub(super) exponent: String,
}

/// `conversion` is one of `aefg`. `is_alternate` is the flag `#`.
pub(super) fn digits(value: f64, conversion: u8, precision: Option<usize>, is_alternate: bool) -> Digits {
    let decimals = precision.unwrap_or(USUAL_PRECISION);
    let mut digits = match conversion {
        b'a' => hexadecimal(value, precision),
        b'e' => scientific(value, decimals).0,
        b'f' => fixed(value, decimals),
        _ => general(value, decimals.max(1)),
    };
    if is_alternate && !digits.head.contains('.') {
        digits.head.push('.');
    } else if conversion == b'g' && !is_alternate && digits.head.contains('.') {
        digits.head.truncate(digits.head.trim_end_matches('0').trim_end_matches('.').len());
        digits.zeros = 0;
    }
    digits
}

fn fixed(value: f64, decimals: usize) -> Digits {
    let exact = decimals.min(EXACT_DIGITS);
    Digits { head: format!("{value:.exact$}"), zeros: decimals - exact, exponent: String::new() }
}

fn scientific(value: f64, decimals: usize) -> (Digits, i64) {
    let exact = decimals.min(EXACT_DIGITS);
    let text = format!("{value:.exact$e}");
    let (head, exponent) = text.split_once('e').expect("the format has an exponent");
    let exponent: i64 = exponent.parse().expect("it is a number");
    (
        Digits { head: head.to_owned(), zeros: decimals - exact, exponent: format!("e{exponent:+03}") },
        exponent,
    )
}

fn general(value: f64, significant: usize) -> Digits {
    match scientific(value, significant - 1) {
        (_, exponent) if (-4..significant as i64).contains(&exponent) => {
            fixed(value, (significant as i64 - 1 - exponent) as usize)
        }
        (digits, _) => digits,
    }
}

fn hexadecimal(value: f64, precision: Option<usize>) -> Digits {
    let (biased, fraction) = (value.to_bits() >> FRACTION_BITS, value.to_bits() & ((1 << FRACTION_BITS) - 1));
    let exponent = if value == 0.0 { 0 } else { biased.max(1) as i64 - 1023 };
    let mantissa = u64::from(biased > 0) << FRACTION_BITS | fraction;
    let wanted = precision.unwrap_or(HEX_DIGITS.saturating_sub(fraction.trailing_zeros() as usize / 4));
    let shown = wanted.min(HEX_DIGITS);
    let rounded = shift_to_nearest(mantissa, 4 * (HEX_DIGITS - shown) as u32);
    let mut head = format!("{rounded:0width$x}", width = shown + 1);
    if shown > 0 {
        head.insert(1, '.');
    }
    Digits { head, zeros: wanted - shown, exponent: format!("p{exponent:+}") }
}

/// `value >> bits`, rounded with a tie going to even.
pub(super) fn shift_to_nearest(value: u64, bits: u32) -> u64 {
    let (value, unit) = (u128::from(value), 1_u128 << bits.min(65));
    let (kept, twice_dropped) = (value / unit, value % unit * 2);
    kept as u64 + u64::from(twice_dropped > unit || twice_dropped == unit && kept % 2 == 1)
}
