//! The reader of TAC as people write it. Everything that guesses is here, and so is every message.
//!
//! [`Outline`] finds the declarations and bodies. Each body then goes, on its own thread, through
//! the lexer, the parser (one small tree per statement) and lowering. Types are inferred last, and
//! only if something is not an `int`.

mod ambiguities;
mod body;
mod calls;
mod declarations;
mod dropped;
mod expression;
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

use cfgopt_ir::{Function, Module, Pos};
use cfgopt_support::{map_in_parallel, try_map_by_size};
pub(crate) use spellings::{Keyword, keyword};
pub(super) use titles::foreign;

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
            && !self.has_types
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
                (!body.draft.has_types && dropped::are_beyond_doubt(&body.skipped))
                    .then(|| map(body.draft.func))
            },
        )
    }
}

fn has_backticks(text: &str) -> bool {
    memchr::memchr(b'`', text.as_bytes()).is_some()
}

/// Reads a whole file of infix statements.
pub(crate) fn read(text: &str, options: &ReadOptions) -> Result<Module, Diagnostics> {
    let mut gave_c_float = false;
    // A program that uses such a result as an integer does not mean C's function.
    read_with(text, options, CResults::Known(&mut gave_c_float)).or_else(|errors| match gave_c_float {
        true => read_with(text, options, CResults::Unknown).map_err(|_| errors),
        false => Err(errors),
    })
}

fn read_with(text: &str, options: &ReadOptions, c_results: CResults<'_>) -> Result<Module, Diagnostics> {
    let outline = Outline::new(text, options);
    let (mut errors, mut skipped) = (outline.errors.clone(), outline.skipped.clone());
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
            }
            Err(more) => errors.extend(more),
        }
    }
    Diagnostics::check(errors)?;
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
    Diagnostics::check(ambiguities::find(&module, &outline.bodies, &declared))?;
    if has_backticks(text) {
        module.symbols =
            unquote_symbols(&module.symbols, |symbol| outline.declared_at[symbol.as_u32() as usize])?;
        for func in &mut module.functions {
            unquote_function(func, &module.symbols)?;
        }
    }
    Ok(module)
}
