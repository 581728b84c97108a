//! The reader of LLVM IR for cfgopt.
//!
//! An outline finds each definition by a byte search, and the types and headers are read. After that the
//! bodies are read in parallel, each in one pass and straight into the IR. What cannot be translated becomes
//! an opaque statement, so that the module can still be analysed.
//!
//! ```
//! let text = "define i32 @twice(i32 %n) { %sum = add i32 %n, %n  ret i32 %sum }";
//! let module = cfgopt_llvm::read(text, None)?;
//! assert_eq!(module.functions[0].name(), "twice");
//! # Ok::<(), cfgopt_formats::Diagnostics>(())
//! ```

mod body;
mod cursor;
mod globals;
mod header;
mod link;
mod machine;
mod metadata;
mod outline;
mod passing;
mod refusal;
mod type_syntax;
mod types;

use cfgopt_formats::{Diagnostic, Diagnostics};
use cfgopt_ir::{Module, Sources};
use cfgopt_support::map_by_size;
use rustc_hash::FxHashMap;

use crate::cursor::{Cursor, Result};
use crate::globals::{Definition, Globals};
use crate::machine::Machine;
use crate::metadata::Metadata;
use crate::outline::Outline;
pub use crate::refusal::refuse_opaque;
use crate::types::{TypeTable, Types};

/// About how long the line of an instruction is.
const INSTRUCTION_BYTES: usize = 40;

/// What every body needs to know about its file.
struct Context<'a> {
    outline: &'a Outline<'a>,
    types: &'a TypeTable<'a>,
    globals: &'a Globals<'a>,
    metadata: Metadata<'a>,
    label_numbers: FxHashMap<(&'a str, &'a str), i64>,
}

/// `platform` is the triple of the machine that will run the code, if one will. A module for another is then
/// refused. One that does not say what it is for is taken to be for that, or else for this machine.
pub fn read(text: &str, platform: Option<&str>) -> std::result::Result<Module, Diagnostics> {
    let outline = Outline::new(text)?;
    let types = TypeTable::new(text, machine(&outline, platform)?, &outline.types)?;
    let mut errors = Vec::new();
    let globals = Globals::new(&outline, &mut Types::new(&types), &mut errors);
    Diagnostics::check(std::mem::take(&mut errors))?;

    let metadata = Metadata { text, offsets: &outline.metadata };
    let label_numbers = globals::number_labels(text);
    let context = Context { outline: &outline, types: &types, globals: &globals, metadata, label_numbers };
    let startup = body::read_data(&context, &mut errors);
    let size = |each: &&Definition<'_>| 1 + (each.end.offset() - each.body.offset()) / INSTRUCTION_BYTES;
    let bodies = map_by_size(globals.definitions.iter().collect(), size, |definition| {
        let body = body::read_function(&context, definition)?;
        Ok((metadata.origins(&body.marks), body))
    });
    let (mut sources, mut functions) = (Sources::default(), Vec::with_capacity(bodies.len()));
    for (body, definition) in bodies.into_iter().zip(&globals.definitions) {
        match body {
            Ok((origins, body)) => {
                metadata::add_origins(&mut sources, &origins, definition.end.pos().line);
                functions.push(body);
            }
            Err(error) => errors.push(error),
        }
    }
    Diagnostics::check(errors)?;
    Ok(Module { sources, ..link::module(globals.symbols, functions, startup) })
}

/// What the module says that it is for.
pub fn triple(text: &str) -> Option<&str> {
    let mut starts = memchr::memmem::find_iter(text.as_bytes(), "target triple");
    let mut cursor = Cursor::at(text, starts.find(|&at| at == 0 || text[..at].ends_with('\n'))?);
    cursor.advance("target triple".len());
    cursor.eat(b'=').then(|| cursor.string().ok())?
}

fn machine(outline: &Outline<'_>, platform: Option<&str>) -> Result<Machine> {
    if let (Some((own, place)), Some(platform)) = (outline.triple, platform)
        && !machine::are_compatible(own, platform)
    {
        let error = Diagnostic::new(place.pos(), format!("this module is for `{own}`, not `{platform}`"));
        return Err(error.help(format!(
            "make it with `--target={platform}`, or give `build` a `--target` that suits it"
        )));
    }
    let layout = outline.layout.map(|mut cursor| cursor.string()).transpose()?;
    Machine::new(layout, outline.triple.map(|(own, _)| own).or(platform)).ok_or_else(|| {
        Diagnostic::new(
            outline.layout.map(|cursor| cursor.pos()).unwrap_or_default(),
            "this data layout is malformed",
        )
    })
}

/// Whether a file that starts like this is LLVM IR.
pub fn is_llvm(start: &str) -> bool {
    let mut cursor = Cursor::new(start);
    let line = cursor.rest().split(|&byte| byte == b'\n').next().unwrap_or_default();
    let end_of_line = cursor.offset() + line.len();
    if let sigil @ (b'@' | b'%' | b'$') = cursor.peek() {
        // TAC has such names too, but never two words in a row after the `=`.
        const KINDS: [&str; 11] = [
            "thread_local",
            "hidden",
            "type",
            "comdat",
            "global",
            "constant",
            "common",
            "weak",
            "dso_local",
            "unnamed_addr",
            "local_unnamed_addr",
        ];
        let is_assigned = cursor.ident(sigil).is_ok() && cursor.eat(b'=');
        let word = cursor.word();
        return is_assigned
            && (KINDS.contains(&word) || header::Visibility::named(word).is_some())
            && matches!(cursor.peek(), b'a'..=b'z' | b'{' | b'[' | b'<' | b'%')
            && cursor.offset() < end_of_line;
    }
    match cursor.word() {
        "source_filename" => cursor.eat(b'=') && cursor.peek() == b'"',
        "target" => matches!(cursor.word(), "triple" | "datalayout"),
        "define" | "declare" => {
            !matches!(cursor.peek(), b'@' | b'=') && line.contains(&b'@') && line.contains(&b'(')
        }
        _ => start.starts_with("; ModuleID"),
    }
}

/// Whether these are the bytes of LLVM's binary form, bare or in its wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}
