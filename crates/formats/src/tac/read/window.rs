//! Finds where tokens start and end in 32 bytes at once. Byte by byte, the end of every name would
//! be a mispredicted branch, and each token would have to wait for the one before.

use wide::u8x16;

pub(super) struct Window<'a> {
    /// The bytes, and two more to look ahead to.
    bytes: &'a [u8; Window::LEN + 2],
    /// A bit for each byte that is neither blank nor in the middle of a word.
    pub(super) starts: u32,
    /// A bit for each byte that carries on a word: a run of ASCII letters, digits and `_`.
    carries_on: u32,
}

impl<'a> Window<'a> {
    pub(super) const LEN: usize = 32;

    /// `None` near the end of the text.
    #[inline(always)]
    pub(super) fn at(text: &'a [u8], offset: usize) -> Option<Self> {
        let bytes: &[u8; Window::LEN + 2] = text.get(offset..)?.first_chunk()?;
        let [low, high] = [classify(*bytes.first_chunk()?), classify(*bytes[16..].first_chunk()?)];
        let (words, blanks) = (low.0 | high.0 << 16, low.1 | high.1 << 16);
        let carries_on = words & words << 1;
        Some(Self { bytes, starts: !(blanks | carries_on), carries_on })
    }

    #[inline(always)]
    pub(super) fn pair(&self, index: usize) -> [u8; 2] {
        let index = index.min(Self::LEN);
        [self.bytes[index], self.bytes[index + 1]]
    }

    /// The end of the word at `start`, or of the single byte there if it is in none.
    #[inline(always)]
    pub(super) fn token_end(&self, start: usize) -> usize {
        start + 1 + (self.carries_on >> 1 >> start).trailing_ones() as usize
    }
}

/// The bits of the bytes in words, and of the blanks.
#[inline(always)]
fn classify(bytes: [u8; 16]) -> (u32, u32) {
    let within =
        |bytes: u8x16, first: u8, last: u8| (bytes - u8x16::splat(first)).simd_le(u8x16::splat(last - first));
    let bytes = u8x16::from_array(bytes);
    let is = |byte: u8| bytes.simd_eq(u8x16::splat(byte));
    let words = within(bytes | u8x16::splat(0x20), b'a', b'z') | within(bytes, b'0', b'9') | is(b'_');
    (words.to_bitmask(), (is(b' ') | is(b'\t') | is(b'\r')).to_bitmask())
}
