//! Values as text: what `print` writes and what `read` takes.

use std::io::{self, BufRead, Write};

use cfgopt_ir::{FloatStyle, Literal, Scalar};
use indexmap::IndexSet;

use crate::FaultKind;
use crate::code::Shown;

/// No number is longer, so a longer word of input need not be held.
const MAX_WORD_BYTES: usize = 4096;

/// A string's word is its index here, so equal strings have equal words and 0 is the empty one.
pub(crate) struct Strings(IndexSet<String>);

impl Strings {
    pub(crate) fn word(&mut self, text: &str) -> i64 {
        self.0.insert_full(text.to_owned()).0 as i64
    }

    /// The value that a user means by `text`.
    pub(crate) fn parse(&mut self, text: &str, ty: Scalar) -> Option<i64> {
        Some(self.of_literal(&Literal::parse(text, ty)?))
    }

    pub(crate) fn of_literal(&mut self, literal: &Literal) -> i64 {
        literal.word().unwrap_or_else(|text| self.word(text))
    }
}

pub(crate) struct Console<'a> {
    input: &'a mut dyn BufRead,
    /// Whether `input` is known to hold bytes, so that reading cannot block.
    has_buffered_input: bool,
    output: &'a mut dyn Write,
    pub(crate) strings: Strings,
    style: FloatStyle,
    line: String,
}

impl<'a> Console<'a> {
    pub(crate) fn new(input: &'a mut dyn BufRead, output: &'a mut dyn Write, style: FloatStyle) -> Self {
        let strings = Strings(IndexSet::from([String::new()]));
        Self { input, has_buffered_input: false, output, strings, style, line: String::new() }
    }

    pub(crate) fn print(&mut self, values: &[Shown], regs: &[i64]) -> io::Result<()> {
        let mut line = std::mem::take(&mut self.line);
        line.clear();
        for value in values {
            line.push_str(&value.prefix);
            self.format(regs[value.reg as usize], value.ty, &mut line);
        }
        line.push('\n');
        self.line = line;
        self.output.write_all(self.line.as_bytes())
    }

    pub(crate) fn text(&self, word: i64, ty: Scalar) -> String {
        let mut text = String::new();
        self.format(word, ty, &mut text);
        text
    }

    fn format(&self, word: i64, ty: Scalar, out: &mut String) {
        match ty {
            Scalar::Int => out.push_str(itoa::Buffer::new().format(word)),
            Scalar::Float => out.push_str(&float_text(f64::from_bits(word as u64), self.style)),
            Scalar::Bool => out.push_str(if word == 0 { "false" } else { "true" }),
            Scalar::Char => out.push(
                u32::try_from(word).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER),
            ),
            Scalar::Str => {
                out.push_str(self.strings.0.get_index(word as usize).map_or("\u{fffd}", String::as_str))
            }
            _ => todo!(),
        }
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }

    pub(crate) fn read(&mut self, ty: Scalar) -> io::Result<Result<i64, FaultKind>> {
        let found = self.read_word()?;
        if found.is_empty() {
            return Ok(Err(FaultKind::EndOfInput));
        }
        let value = self.strings.parse(&found, ty);
        Ok(value.ok_or_else(|| FaultKind::BadInput { found: format!("{found:.40}"), wanted: ty.name() }))
    }

    /// The next word of input, which is empty at the end.
    pub(crate) fn read_word(&mut self) -> io::Result<String> {
        let mut word = Vec::new();
        while word.len() < MAX_WORD_BYTES {
            // A prompt must be seen before its answer is awaited.
            if !self.has_buffered_input {
                self.output.flush()?;
            }
            let available = self.input.fill_buf()?;
            let Some(&byte) = available.first() else { break };
            self.has_buffered_input = available.len() > 1;
            self.input.consume(1);
            if !byte.is_ascii_whitespace() {
                word.push(byte);
            } else if !word.is_empty() {
                break;
            }
        }
        Ok(String::from_utf8_lossy(&word).into_owned())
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
