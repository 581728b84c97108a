//! `<ctype.h>`, and the tables that glibc's macros read.

use super::{Call, Function, Outcome, int};
use crate::heap::Kind;

// The bits of glibc's table, which its functions return too.
const BLANK: u16 = 1;
const CONTROL: u16 = 1 << 1;
const PUNCTUATION: u16 = 1 << 2;
const ALPHANUMERIC: u16 = 1 << 3;
const UPPER: u16 = 1 << 8;
const LOWER: u16 = 1 << 9;
const ALPHABETIC: u16 = 1 << 10;
const DIGIT: u16 = 1 << 11;
const HEX_DIGIT: u16 = 1 << 12;
const SPACE: u16 = 1 << 13;
const PRINTABLE: u16 = 1 << 14;
const GRAPHIC: u16 = 1 << 15;

/// A table takes a `char` with or without a sign, and `EOF`.
const INDEXES: std::ops::Range<i32> = -128..256;

pub(super) fn function(name: &str) -> Option<Function> {
    Some(match name {
        "isalnum" => |c| is(c, ALPHANUMERIC),
        "isalpha" => |c| is(c, ALPHABETIC),
        "isblank" => |c| is(c, BLANK),
        "iscntrl" => |c| is(c, CONTROL),
        "isdigit" => |c| is(c, DIGIT),
        "isgraph" => |c| is(c, GRAPHIC),
        "islower" => |c| is(c, LOWER),
        "isprint" => |c| is(c, PRINTABLE),
        "ispunct" => |c| is(c, PUNCTUATION),
        "isspace" => |c| is(c, SPACE),
        "isupper" => |c| is(c, UPPER),
        "isxdigit" => |c| is(c, HEX_DIGIT),
        "isascii" => |c| int((0..128).contains(&c.int(0)?)),
        "toascii" => |c| int(c.int(0)? & 0x7f),
        "tolower" => |c| int(mapped(c.int(0)?, u8::to_ascii_lowercase)),
        "toupper" => |c| int(mapped(c.int(0)?, u8::to_ascii_uppercase)),
        "__ctype_b_loc" => |c| table(c, "classes", |code| classes(code).to_le_bytes()),
        "__ctype_tolower_loc" => {
            |c| table(c, "lower", |code| mapped(code, u8::to_ascii_lowercase).to_le_bytes())
        }
        "__ctype_toupper_loc" => {
            |c| table(c, "upper", |code| mapped(code, u8::to_ascii_uppercase).to_le_bytes())
        }
        _ => return None,
    })
}

/// Rust's own test leaves out the vertical tab.
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn is(call: &Call<'_, '_>, class: u16) -> Outcome {
    int(classes(call.int(0)?) & class)
}

fn classes(code: i32) -> u16 {
    let Ok(byte) = u8::try_from(code) else { return 0 };
    let tests = [
        (BLANK, matches!(byte, b' ' | b'\t')),
        (CONTROL, byte.is_ascii_control()),
        (PUNCTUATION, byte.is_ascii_punctuation()),
        (ALPHANUMERIC, byte.is_ascii_alphanumeric()),
        (UPPER, byte.is_ascii_uppercase()),
        (LOWER, byte.is_ascii_lowercase()),
        (ALPHABETIC, byte.is_ascii_alphabetic()),
        (DIGIT, byte.is_ascii_digit()),
        (HEX_DIGIT, byte.is_ascii_hexdigit()),
        (SPACE, is_space(byte)),
        (PRINTABLE, byte.is_ascii_graphic() || byte == b' '),
        (GRAPHIC, byte.is_ascii_graphic()),
    ];
    tests.into_iter().map(|(class, holds)| class * u16::from(holds)).sum()
}

fn mapped(code: i32, map: fn(&u8) -> u8) -> i32 {
    if INDEXES.contains(&code) && code != -1 { map(&(code as u8)).into() } else { code }
}

/// The address of a pointer to the entry for 0.
fn table<const N: usize>(call: &mut Call<'_, '_>, name: &'static str, entry: fn(i32) -> [u8; N]) -> Outcome {
    int(call.object(name, |heap| {
        let first = heap.provide(INDEXES.flat_map(entry).collect(), Kind::Const);
        (first - i64::from(INDEXES.start) * N as i64).to_le_bytes().into()
    }))
}
