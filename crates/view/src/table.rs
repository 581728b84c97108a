//! Aligned columns of text.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

/// A longer cell overflows its column, so that one huge set does not pad every other row.
const MAX_COLUMN_WIDTH: usize = 72;

/// Writes `header` and the `rows`. They are made twice, to measure and to print, and never stored.
pub fn write<R: Iterator<Item = Vec<String>>>(
    out: &mut dyn Write,
    header: &[&str],
    rows: impl Fn() -> R,
) -> io::Result<()> {
    let mut widths: Vec<usize> = header.iter().map(|title| title.width()).collect();
    for row in rows() {
        for (width, cell) in widths.iter_mut().zip(&row) {
            // The first test spares measuring a huge cell.
            if cell.len() <= 4 * MAX_COLUMN_WIDTH && cell.width() <= MAX_COLUMN_WIDTH {
                *width = cell.width().max(*width);
            }
        }
    }
    let mut line = String::new();
    for row in std::iter::once(header.iter().map(|&title| title.to_owned()).collect()).chain(rows()) {
        line.clear();
        for (cell, width) in row.iter().zip(&widths) {
            line.push_str(cell);
            line.extend(std::iter::repeat_n(' ', width.saturating_sub(cell.width()) + 2));
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

/// `items` separated by commas, or a dash if there are none.
pub(crate) fn list<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    let mut text = String::new();
    for item in items {
        text.push_str(if text.is_empty() { "" } else { ", " });
        text.push_str(item.as_ref());
    }
    if text.is_empty() { "-".to_owned() } else { text }
}

pub(crate) fn line(number: Option<u32>) -> String {
    list(number.map(|line| line.to_string()))
}
