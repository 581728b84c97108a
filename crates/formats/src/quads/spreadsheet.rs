//! CSV as spreadsheets save it, where quotes belong to the file and not to TAC.

use super::{LINES_SEARCHED, split};

const DELIMITERS: [char; 3] = [',', ';', '\t'];

/// The delimiter, if a line starts with a quoted cell or has a quoted string. No line of TAC does either.
fn delimiter(text: &str) -> Option<char> {
    let after_first_cell = |line: &str| {
        let cell = line.trim_start_matches(|c: char| c.is_ascii_digit() || DELIMITERS.contains(&c));
        cell.strip_prefix('"')?.split_once('"')?.1.chars().next().filter(|c| DELIMITERS.contains(c))
    };
    let before_string = || {
        let before = text.match_indices("\"\"\"").filter_map(|(at, _)| text[..at].chars().next_back());
        before.into_iter().find(|c| DELIMITERS.contains(c))
    };
    text.lines().take(LINES_SEARCHED).find_map(after_first_cell).or_else(before_string)
}

/// The same lines without the file's quotes, if it has any.
pub(super) fn unquoted(text: &str) -> Option<String> {
    let text = text.trim_start_matches('\u{feff}');
    let delimiter = delimiter(text)?;
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter as u8).has_headers(false).flexible(true);
    // The reader passes over empty lines, and a cell may have several.
    let (mut plain, mut copied_to) = (String::new(), 0);
    for record in reader.from_reader(text.as_bytes()).into_records() {
        let record = record.ok()?;
        let start = record.position()?.byte() as usize;
        let start = text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
        plain.extend(text[std::mem::replace(&mut copied_to, start)..start].matches('\n'));
        let is_alone = record.iter().skip(1).all(str::is_empty);
        for (index, cell) in record.iter().enumerate() {
            let cell = cell.replace('\n', "\\n").replace('\r', "\\r");
            plain.extend((index > 0).then_some(delimiter));
            // Brackets keep the cell in one piece.
            let has_pieces = !is_alone && split(&cell, |c| c == delimiter).len() > 1;
            plain += &if has_pieces { format!("({cell})") } else { cell };
        }
    }
    Some(plain)
}
