//! How TAC spells a name: plainly, or between backticks with the escapes of a string.

use std::borrow::Cow;

use wide::u8x16;

pub(crate) fn starts_name(c: char) -> bool {
    matches!(c, '_' | '$' | '@') || unicode_ident::is_xid_start(c)
}

fn continues_name(c: char) -> bool {
    matches!(c, '.' | '$' | '@') || unicode_ident::is_xid_continue(c)
}

/// How much of `text` could carry on a name.
#[inline]
pub(crate) fn tail_len(text: &str) -> usize {
    let ascii = text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    text[ascii..].find(|c| !continues_name(c)).map_or(text.len(), |more| ascii + more)
}

/// The length of the plain name that `text` starts with: `x`, `%1`, `.L1`.
pub(crate) fn plain_len(text: &str) -> Option<usize> {
    let first = match text.as_bytes() {
        [b'%', b'0'..=b'9', ..] | [b'%' | b'.', b'a'..=b'z' | b'A'..=b'Z', ..] => 1,
        _ => text.chars().next().filter(|&c| starts_name(c))?.len_utf8(),
    };
    Some(first + tail_len(&text[first..]))
}

pub(crate) fn is_plain(name: &str) -> bool {
    plain_len(name) == Some(name.len())
}

/// The words that strict TAC keeps for values. Only labels may have them as plain names.
#[inline]
pub(crate) fn is_reserved(name: &str) -> bool {
    matches!(name, "read" | "catch" | "true" | "false")
}

/// The words that people write for those values. They are names only where assigned or declared.
pub(crate) fn is_value_word(name: &str) -> bool {
    let words = ["read", "input", "read_num", "catch", "true", "false"];
    words.iter().any(|word| name.eq_ignore_ascii_case(word))
}

pub(crate) fn quoted(name: &str) -> String {
    format!("`{}`", name.escape_debug().to_string().replace('`', "\\`"))
}

/// The name of a variable, function or global, plain if it can be.
pub(crate) fn spelled(name: &str) -> Cow<'_, str> {
    if is_plain(name) && !is_reserved(name) { name.into() } else { quoted(name).into() }
}

/// Whether `name` looks like a compiler's temporary: `t1`, `T1`, `_t1`, `tmp1`, `temp_1`, `$t1.2`.
pub fn is_temporary(name: &str) -> bool {
    let is_bare_number = name.starts_with(|c: char| c.is_ascii_digit());
    let name = name.trim_start_matches(['_', '$', '@', '%', '.']);
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | '_'));
    !is_bare_number
        && name[stem.len()..].trim_start_matches('_').starts_with(|c: char| c.is_ascii_digit())
        && ["", "t", "tmp", "temp"].iter().any(|known| stem.eq_ignore_ascii_case(known))
}

/// The length of a name of ASCII letters, digits, `_` and `.`, unless it comes close to the end of the text.
/// Byte by byte, the end of every name would be a mispredicted branch.
#[inline(always)]
pub(crate) fn common_name_len(text: &[u8]) -> Option<usize> {
    const WINDOW: usize = 16;
    let mut len = 0;
    loop {
        let window: &[u8; WINDOW] = text[len..].first_chunk()?;
        let bytes = u8x16::from_array(*window);
        let within = |bytes: u8x16, first: u8, last: u8| {
            (bytes - u8x16::splat(first)).simd_le(u8x16::splat(last - first))
        };
        let is = |byte: u8| bytes.simd_eq(u8x16::splat(byte));
        let starts = within(bytes | u8x16::splat(0x20), b'a', b'z') | is(b'_');
        if len == 0 && starts.to_bitmask() & 1 == 0 {
            return None;
        }
        let more = (starts | within(bytes, b'0', b'9') | is(b'.')).to_bitmask().trailing_ones() as usize;
        len += more;
        if let Some(next) = window.get(more) {
            return (!matches!(next, b'$' | b'@' | 0x80..)).then_some(len);
        }
    }
}
