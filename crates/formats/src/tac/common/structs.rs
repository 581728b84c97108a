//! The types `struct<…>` and `union<…>`.

use cfgopt_ir::{Fields, Layout, Scalar};

use super::scanner::{Scanned, Scanner};

const MAX_DEPTH: u32 = 64;

pub(crate) fn is_keyword(word: &str) -> bool {
    matches!(word, "struct" | "union")
}

/// Reads such a type, from its keyword on.
pub(crate) fn layout(scanner: &mut Scanner<'_>) -> Scanned<Layout> {
    let (start, mut is_in_memory) = (*scanner, false);
    let fields = field(scanner, MAX_DEPTH, &mut is_in_memory)?;
    let layout = if is_in_memory { fields.layout_in_memory() } else { fields.layout() };
    layout.ok_or_else(|| start.problem("a struct is smaller than 16 MiB, and aligned to at most 16"))
}

fn field(scanner: &mut Scanner<'_>, depth_left: u32, is_in_memory: &mut bool) -> Scanned<Fields> {
    scanner.rest();
    let (start, word) = (*scanner, scanner.name().unwrap_or_default());
    if let Some(scalar) = Scalar::sized(word) {
        return Ok(Fields::of(scalar));
    } else if !is_keyword(word) {
        return Err(
            start.problem("expected `i8`, `i16`, `i32`, `i64`, `f32`, `f64`, `struct<…>` or `union<…>`")
        );
    } else if depth_left == 0 {
        return Err(start.problem(format!("structs may be nested at most {MAX_DEPTH} deep")));
    }
    scanner.expect('<', "`<`")?;
    let mut all = Fields::default();
    while !scanner.eat('>') {
        let mut after_word = *scanner;
        match after_word.name() {
            Some("memory") => (*scanner, *is_in_memory) = (after_word, true),
            Some("align") => {
                let bytes = u32::try_from(after_word.count()?).ok().filter(|bytes| bytes.is_power_of_two());
                all = all.aligned(bytes.ok_or_else(|| scanner.problem("an alignment is a power of two"))?);
                *scanner = after_word;
            }
            _ => {
                let mut next = field(scanner, depth_left - 1, is_in_memory)?;
                while scanner.eat('[') {
                    next = next.repeated(scanner.count()?);
                    scanner.expect(']', "`]`")?;
                }
                all = if word == "union" { all.or(next) } else { all.then(next) };
            }
        }
        if !scanner.rest().starts_with('>') {
            scanner.expect(',', "`,` or `>`")?;
        }
    }
    Ok(all)
}
