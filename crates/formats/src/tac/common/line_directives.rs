//! `#line 40 "prog.c"`, which says where the author wrote the statements that follow.

use cfgopt_ir::{Lines, Location, Sources};

use super::literal::{quoted_len, unescape};

pub(crate) const LINE: &str = "#line ";

/// A comment that is not exactly such a line, or that comes before any file is named, says nothing.
pub(crate) fn sources_of(text: &str) -> Sources {
    let (mut sources, mut file) = (Sources::default(), None);
    let (mut counted_to, mut number) = (0, 1);
    for at in memchr::memmem::find_iter(text.as_bytes(), LINE) {
        let before = text[..at].trim_end_matches([' ', '\t', '\u{feff}']);
        if !before.is_empty() && !before.ends_with('\n') {
            continue;
        }
        number += memchr::memchr_iter(b'\n', &text.as_bytes()[counted_to..at]).count() as u32;
        counted_to = at;
        let Some((line, name)) = parse(text[at + LINE.len()..].lines().next().unwrap_or_default()) else {
            continue;
        };
        file = name.or(file);
        if let Some(file) = &file {
            sources.add(number, Location { file: Some(file), line }, Lines::Same);
        }
    }
    sources
}

fn parse(rest: &str) -> Option<(u32, Option<String>)> {
    let rest = rest.trim();
    let (digits, name) =
        rest.split_once([' ', '\t']).map_or((rest, ""), |(line, name)| (line, name.trim_start()));
    let line = digits.parse().ok()?;
    if name.is_empty() {
        return Some((line, None));
    }
    // A path of Windows may well come with its backslashes as they are.
    let is_quoted = name.starts_with('"') && quoted_len(name) == Some(name.len());
    is_quoted.then(|| (line, Some(unescape(name).unwrap_or_else(|_| name[1..name.len() - 1].to_owned()))))
}
