//! The TAC reader.
//!
//! [`Outline`] finds the declarations and bodies. Each body then goes, on its own thread, through
//! the lexer, the parser (one small tree per statement) and lowering. Types are inferred last, and
//! only if something is not an `int`.

mod ambiguities;
mod body;
mod calls;
mod declarations;
mod expression;
mod lexer;
mod literal;
mod loose;
mod lower;
mod name_table;
mod numbers;
mod objects;
mod outline;
mod outputs;
mod parser;
mod phis;
mod scope;
mod spellings;
mod statement;
mod syntax;
mod titles;
mod window;

use cfgopt_ir::{Function, Module, Pos};
pub(super) use lexer::{continues_name, starts_name};
pub(super) use objects::unsized_objects;
pub use outline::Outline;
pub(super) use outputs::has_implicit_outputs;
pub(crate) use spellings::{Keyword, is_temporary, is_value_keyword, keyword};
pub(super) use syntax::Cells;

use self::outline::Style;
use crate::{Diagnostic, Diagnostics, ReadOptions};

/// A function whose result nothing has typed gives an `int`.
fn with_results(mut symbols: cfgopt_ir::Symbols) -> cfgopt_ir::Symbols {
    use cfgopt_ir::Declaration::{Extern, Function};
    for symbol in (0..symbols.count() as u32).map(cfgopt_ir::Symbol::from_u32) {
        if let Function(signature) | Extern { signature, .. } = &mut symbols[symbol] {
            signature.result.get_or_insert_default();
        }
    }
    symbols
}

/// Reads a whole file.
pub fn read(text: &str, options: &ReadOptions) -> Result<Module, Diagnostics> {
    Outline::new(text, options).into_module()
}

impl Outline<'_> {
    /// Calls `map` with the index of each function, the fragment included, in parallel. The results
    /// are in source order.
    pub fn map_bodies<R: Send>(&self, map: impl Fn(usize) -> R + Send + Sync) -> Vec<R> {
        cfgopt_ir::map_in_parallel(
            (0..self.bodies.len()).collect(),
            self.text.len() / body::STATEMENT_BYTES,
            map,
        )
    }

    /// The symbols, for functions that are read alone.
    pub fn plain_symbols(&self) -> cfgopt_ir::Symbols {
        with_results(self.symbols.clone())
    }

    /// Whether [`read_alone`](Self::read_alone) can succeed, as far as the declarations tell.
    pub fn may_read_alone(&self) -> bool {
        self.errors.is_empty()
            && !self.has_types
            && !self.holds_quadruples
            && self.bodies.iter().all(|body| body.style == Style::Canonical)
            && self.misplaced_live_out().is_none()
    }

    /// One function by itself. `None` means that it has an error or a type to infer, and then only
    /// [`into_module`](Self::into_module) gives the truth about any function of the file.
    pub fn read_alone(&self, index: usize) -> Option<Function> {
        body::read_body(self, &self.bodies[index])
            .ok()
            .filter(|draft| !draft.has_types)
            .map(|draft| draft.func)
    }

    /// Reads every body, in parallel.
    pub fn into_module(self) -> Result<Module, Diagnostics> {
        let text = self.text;
        if self.holds_quadruples {
            return crate::quads::rewrite(text)
                .and_then(|infix| infix.read(self.options))
                .map_err(|errors| titles::foreign(text).unwrap_or(errors));
        }
        self.into_infix_module().map_err(|errors| titles::foreign(text).unwrap_or(errors))
    }

    pub(crate) fn into_infix_module(self) -> Result<Module, Diagnostics> {
        let mut errors = self.errors.clone();
        errors.extend(self.misplaced_live_out());
        let mut drafts = Vec::with_capacity(self.bodies.len());

        for body in self.map_bodies(|index| body::read_body(&self, &self.bodies[index])) {
            body.map_or_else(|more| errors.extend(more), |draft| drafts.push(draft));
        }
        Diagnostics::check(errors)?;
        let declared: Vec<_> = drafts.iter_mut().map(|draft| std::mem::take(&mut draft.declared)).collect();
        let mut symbols = self.symbols;
        let functions = if self.has_types || drafts.iter().any(|draft| draft.has_types) {
            super::types::infer(drafts, &mut symbols, &self.annotated)?
        } else {
            drafts.into_iter().map(|draft| draft.func).collect()
        };
        symbols = with_results(symbols);
        let module = Module { symbols, functions, conventions: self.conventions };
        Diagnostics::check(ambiguities::find(&module, &self.bodies, &declared))?;
        Ok(module)
    }

    fn misplaced_live_out(&self) -> Option<Diagnostic> {
        let is_misplaced = matches!(self.live_out, outline::LiveOut::Option(_))
            && self.bodies.iter().all(|body| body.symbol.is_some());
        is_misplaced.then(|| {
            Diagnostic::new(Pos::NONE, "`--live-out` is for a fragment, and this file has only functions")
        })
    }
}
