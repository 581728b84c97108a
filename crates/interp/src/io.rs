//! The program's streams, and values as text: what `print` writes and what `read` takes.

use std::io;

use cfgopt_ir::{FloatStyle, Literal, Scalar};

use crate::code::Shown;
use crate::fault::Stop;
use crate::heap::Heap;
use crate::{FaultKind, Streams};

/// No number is longer, so a longer word of input need not be held.
const MAX_WORD_BYTES: usize = 4096;

pub(crate) struct Console<'a> {
    streams: Streams<'a>,
    /// Whether the input is known to hold bytes, so that reading cannot block.
    has_buffered_input: bool,
    /// The bytes that were put back into the input, the next one last.
    unread: Vec<u8>,
    style: FloatStyle,
    line: String,
}

impl<'a> Console<'a> {
    pub(crate) fn new<'s: 'a>(Streams { input, output, errors }: Streams<'s>, style: FloatStyle) -> Self {
        let streams = Streams { input, output, errors };
        Self { streams, has_buffered_input: false, unread: Vec::new(), style, line: String::new() }
    }

    pub(crate) fn print(&mut self, values: &[Shown], regs: &[i64], heap: &Heap) -> io::Result<()> {
        let mut line = std::mem::take(&mut self.line);
        line.clear();
        for value in values {
            line.push_str(&value.prefix);
            self.format(regs[value.reg as usize], value.ty, heap, &mut line);
        }
        line.push('\n');
        self.line = line;
        self.streams.output.write_all(self.line.as_bytes())
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.streams.output.write_all(bytes)
    }

    /// The output comes first, in case both go to one place.
    pub(crate) fn write_error(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.flush()?;
        self.streams.errors.write_all(bytes)
    }

    pub(crate) fn text(&self, word: i64, ty: Scalar, heap: &Heap) -> String {
        let mut text = String::new();
        self.format(word, ty, heap, &mut text);
        text
    }

    fn format(&self, word: i64, ty: Scalar, heap: &Heap, out: &mut String) {
        match ty {
            Scalar::Int | Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::Struct(_) => {
                out.push_str(itoa::Buffer::new().format(word))
            }
            Scalar::Float | Scalar::F32 => out.push_str(&float_text(f64::from_bits(word as u64), self.style)),
            Scalar::Bool => out.push_str(if word == 0 { "false" } else { "true" }),
            Scalar::Char => out.push(
                u32::try_from(word).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER),
            ),
            Scalar::Str => out.push_str(&heap.str_text(word)),
        }
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.streams.output.flush()
    }

    pub(crate) fn read(&mut self, ty: Scalar, heap: &mut Heap) -> Result<i64, Stop> {
        let found = self.read_word()?;
        match Literal::parse(&found, ty) {
            _ if found.is_empty() => Err(FaultKind::EndOfInput.into()),
            Some(value) => Ok(heap.literal_word(&value)),
            None => Err(FaultKind::BadInput { found: format!("{found:.40}"), wanted: ty.name() }.into()),
        }
    }

    #[inline(always)]
    pub(crate) fn read_byte(&mut self) -> io::Result<Option<u8>> {
        if let Some(byte) = self.unread.pop() {
            return Ok(Some(byte));
        }
        if !self.has_buffered_input {
            // A prompt must be seen before its answer is awaited.
            self.streams.output.flush()?;
        }
        let available = self.streams.input.fill_buf()?;
        let Some(&byte) = available.first() else { return Ok(None) };
        self.has_buffered_input = available.len() > 1;
        self.streams.input.consume(1);
        Ok(Some(byte))
    }

    pub(crate) fn unread_byte(&mut self, byte: u8) {
        self.unread.push(byte);
    }

    /// The next word of input, which is empty at the end.
    pub(crate) fn read_word(&mut self) -> io::Result<String> {
        let mut word = Vec::new();
        while word.len() < MAX_WORD_BYTES
            && let Some(byte) = self.read_byte()?
        {
            if !byte.is_ascii_whitespace() {
                word.push(byte);
            } else if !word.is_empty() {
                break;
            }
        }
        Ok(String::from_utf8(word).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into_owned()))
    }
}

fn float_text(value: f64, style: FloatStyle) -> String {
    match style {
        _ if value.is_nan() => "NaN".to_owned(),
        _ if value.is_infinite() => if value > 0.0 { "Infinity" } else { "-Infinity" }.to_owned(),
        FloatStyle::Shortest => format!("{value:?}"),
        FloatStyle::SeventeenDecimals if value == 0.0 || value.abs().log10().abs() < 10.0 => {
            round_half_up(|digits| format!("{value:.digits$}"))
        }
        FloatStyle::SeventeenDecimals => {
            let exponent =
                format!("{value:.17e}").rsplit('e').next().and_then(|text| text.parse::<i32>().ok());
            let mantissa = round_half_up(|digits| format!("{value:.digits$e}").split('e').take(1).collect());
            format!("{mantissa}e{:+}", exponent.expect("the format has an exponent"))
        }
    }
}

/// Seventeen decimals with a tie rounded away from zero, as JavaScript does and Rust does not.
fn round_half_up(with_decimals: impl Fn(usize) -> String) -> String {
    const ALL_DECIMALS: usize = 1100;
    let mut longer = with_decimals(18);
    match *longer.as_bytes() {
        [.., even @ (b'0' | b'2' | b'4' | b'6' | b'8'), b'5']
            if with_decimals(ALL_DECIMALS).trim_end_matches('0') == longer =>
        {
            longer.truncate(longer.len() - 2);
            longer.push(char::from(even + 1));
            longer
        }
        _ => with_decimals(17),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bril_floats_are_printed_as_javascript_prints_them() {
        let cases = [
            (0.1, "0.10000000000000001"),
            (-0.0, "-0.00000000000000000"),
            (1e10, "1.00000000000000000e+10"),
            (1e-21, "9.99999999999999908e-22"),
            (2_f64.powi(-18), "0.00000381469726563"),
            (f64::NEG_INFINITY, "-Infinity"),
        ];
        for (value, text) in cases {
            assert_eq!(float_text(value, FloatStyle::SeventeenDecimals), text);
        }
    }
}
