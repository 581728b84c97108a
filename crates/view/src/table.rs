//! Aligned columns of text.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use cfgopt_support::budget;
use unicode_width::UnicodeWidthStr;

/// A longer cell overflows its column, so that one huge set does not pad every other row.
const MAX_COLUMN_WIDTH: usize = 72;

/// The rows of a larger table are made twice, to measure and to print.
const MAX_STORED_BYTES: usize = budget(1 << 25, 64);

fn narrow_width(cell: &str) -> Option<usize> {
    // The first test spares measuring a huge cell.
    (cell.len() <= 4 * MAX_COLUMN_WIDTH).then(|| cell.width()).filter(|&width| width <= MAX_COLUMN_WIDTH)
}

/// Writes `header` and the `rows`.
pub fn write<R: Iterator<Item = Vec<String>>>(
    out: &mut dyn Write,
    header: &[&str],
    rows: impl Fn() -> R,
) -> io::Result<()> {
    let mut widths: Vec<usize> = header.iter().map(|title| title.width()).collect();
    let (mut stored, mut bytes) = (Some(Vec::new()), 0);
    for row in rows() {
        for (width, cell) in widths.iter_mut().zip(&row) {
            *width = narrow_width(cell).unwrap_or(0).max(*width);
            bytes += size_of::<String>() + cell.capacity();
        }
        stored.take_if(|_| bytes > MAX_STORED_BYTES);
        if let Some(stored) = &mut stored {
            stored.push(row);
        }
    }
    let again = stored.is_none().then(rows).into_iter().flatten();
    let header = header.iter().map(|&title| title.to_owned()).collect();
    let mut line = String::new();
    for row in std::iter::once(header).chain(stored.into_iter().flatten()).chain(again) {
        line.clear();
        for (cell, width) in row.iter().zip(&widths) {
            line.push_str(cell);
            line.extend(std::iter::repeat_n(
                ' ',
                narrow_width(cell).map_or(0, |own| width.saturating_sub(own)) + 2,
            ));
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

/// `items` separated by commas, or a dash if there are none.
pub(crate) fn list(items: impl IntoIterator<Item: Display>) -> String {
    let mut text = String::new();
    for item in items {
        text.push_str(if text.is_empty() { "" } else { ", " });
        _ = write!(text, "{item}");
    }
    if text.is_empty() { "-".to_owned() } else { text }
}

pub(crate) fn line(number: Option<u32>) -> String {
    list(number)
}
