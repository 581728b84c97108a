//! The reader of TAC as people write it. Everything that guesses is here, and so is every message.
//!
//! [`Outline`] finds the declarations and bodies. Each body then goes, on its own thread, through
//! the lexer, the parser (one small tree per statement) and lowering. Types are inferred last, and
//! only if something is not an `int`.

mod ambiguities;
mod arrays;
mod body;
mod calls;
mod declarations;
mod dropped;
mod expression;
mod headers;
mod jumps;
mod kept;
mod lexer;
mod lower;
mod machine;
mod numbers;
mod objects;
mod outline;
mod parser;
mod scope;
mod spellings;
mod statement;
mod survey;
mod syntax;
mod titles;
mod types;

use cfgopt_ir::{Doubt, Function, Module, Pos};
use cfgopt_support::{map_in_parallel, try_map_by_size};
pub(crate) use spellings::{Keyword, is_numbered_label, keyword, names_a_place};
pub(crate) use statement::parses;
pub(crate) use titles::is_title;
pub(super) use titles::refuse_foreign;

use self::kept::Kept;
pub(super) use self::outline::Outline;
use self::outline::Style;
use self::types::CResults;
use super::common::STATEMENT_BYTES;
use super::common::quotes::{unquote_function, unquote_symbols};
use crate::{Diagnostic, Diagnostics, ReadOptions};

impl Outline<'_> {
    /// Reads each function by itself, and gives it to `map` on the same thread. `None` if an error, a type or
    /// any other step of [`read`] calls for the whole file.
    pub(super) fn map_functions<R: Send>(&self, map: impl Fn(Function) -> R + Send + Sync) -> Option<Vec<R>> {
        let is_plain = self.errors.is_empty()
            && !self.bodies.is_empty()
            && !self.has_types
            && self.directives.doubts.is_empty()
            && self.shapes.is_empty()
            && self.bodies.iter().all(|body| body.style == Style::Canonical)
            && self.options.live_out.is_none()
            && dropped::are_beyond_doubt(&self.skipped)
            && !has_backticks(self.text);
        if !is_plain {
            return None;
        }
        let average = self.text.len() / STATEMENT_BYTES / self.bodies.len().max(1);
        try_map_by_size(
            self.bodies.iter().collect(),
            |_| average,
            |body| {
                let body = body::read_body(self, body).ok()?;
                let is_settled = body.open.is_empty() && dropped::are_beyond_doubt(&body.skipped);
                (!body.draft.has_types && is_settled).then(|| map(body.draft.func))
            },
        )
    }
}

fn has_backticks(text: &str) -> bool {
    memchr::memchr(b'`', text.as_bytes()).is_some()
}

/// Why a reading gave no module.
enum Stop {
    Errors(Diagnostics),
    /// The text has to be read again, so that its code is right whatever the answers are.
    Open {
        doubts: Vec<Doubt>,
        is_sound: bool,
    },
}

impl<E: Into<Diagnostics>> From<E> for Stop {
    fn from(errors: E) -> Self {
        Self::Errors(errors.into())
    }
}

/// Reads a whole file of infix statements.
pub(crate) fn read(text: &str, options: &ReadOptions) -> Result<Module, Diagnostics> {
    let (mut kept, mut was_sound) = (Kept::default(), false);
    loop {
        match read_keeping(text, options, &kept) {
            Ok(module) => return Ok(module),
            Err(Stop::Open { doubts, is_sound }) => {
                kept.extend(doubts);
                was_sound = is_sound;
            }
            Err(Stop::Errors(errors)) if was_sound => return Err(kept.refusal(&errors)),
            Err(Stop::Errors(errors)) => return Err(errors),
        }
    }
}

fn read_keeping(text: &str, options: &ReadOptions, kept: &Kept) -> Result<Module, Stop> {
    let mut gave_c_float = false;
    // A program that uses such a result as an integer does not mean C's function.
    read_with(text, options, kept, CResults::Known(&mut gave_c_float)).or_else(|stop| match stop {
        Stop::Errors(_) if gave_c_float => read_with(text, options, kept, CResults::Unknown)
            .map_err(|other| if let Stop::Open { .. } = other { other } else { stop }),
        _ => Err(stop),
    })
}

fn read_with(
    text: &str,
    options: &ReadOptions,
    kept: &Kept,
    c_results: CResults<'_>,
) -> Result<Module, Stop> {
    let outline = Outline::keeping(text, options, kept);
    let (mut errors, mut skipped) = (outline.errors.clone(), outline.skipped.clone());
    let (mut open, mut grids) = (outline.open.clone(), Vec::new());
    if options.live_out.is_some() && outline.bodies.iter().all(|body| body.symbol.is_some()) {
        errors.push(Diagnostic::new(
            Pos::NONE,
            "`--live-out` is for a fragment, and this file has only functions",
        ));
    }
    let (mut drafts, mut declared) = (Vec::new(), Vec::new());
    let read_body = |body| body::read_body(&outline, body);
    for result in map_in_parallel(outline.bodies.iter().collect(), text.len() / STATEMENT_BYTES, read_body) {
        match result {
            Ok(body) => {
                drafts.push(body.draft);
                declared.push(body.declared);
                skipped.extend(body.skipped);
                open.extend(body.open);
                grids.push(body.grids);
            }
            Err(more) => errors.extend(more),
        }
    }
    errors.extend(arrays::check_parameters(&outline.shapes, &grids));
    kept.check(open, errors)?;
    Diagnostics::check(dropped::doubts(&skipped, &outline.symbols, drafts.iter().map(|draft| &draft.func)))?;
    let mut symbols = outline.symbols;
    let functions = if outline.has_types || drafts.iter().any(|draft| draft.has_types) {
        types::infer(drafts, &mut symbols, &outline.annotated, c_results)?
    } else {
        drafts.into_iter().map(|draft| draft.func).collect()
    };
    let mut module = Module {
        symbols,
        functions,
        conventions: outline.directives.conventions,
        sources: super::sources_of(text),
    };
    module.symbols.doubts = outline.directives.doubts;
    module.symbols.doubts.extend(kept.in_order());
    let (open, mut errors) = ambiguities::find(&module, &outline.bodies, &declared);
    errors.extend(kept.hazards(&module, &outline.bodies));
    kept.check(open, errors)?;
    if has_backticks(text) {
        module.symbols =
            unquote_symbols(&module.symbols, |symbol| outline.declared_at[symbol.as_u32() as usize])?;
        for func in &mut module.functions {
            unquote_function(func, &module.symbols)?;
        }
    }
    Ok(module)
}
