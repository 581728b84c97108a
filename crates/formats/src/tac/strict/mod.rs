//! The reader of strict TAC, which is what the writer prints.
//!
//! An outline reads the declarations and finds each body by a byte search. A body can then be read by
//! itself, in one pass and straight into the IR. Nothing is guessed and nothing is explained: the
//! answer to anything else is `None`.

mod body;
mod cursor;
mod declarations;
mod scope;
mod statement;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use cfgopt_ir::{Conventions, Function, Module, Symbols};
use cfgopt_support::try_map_by_size;

use self::body::{Body, Context};
use self::cursor::Cursor;
use self::declarations::Declarations;
use super::common::STATEMENT_BYTES;
use super::common::directives::Directives;
use super::common::quotes::{unquote_function, unquote_symbols};
use super::common::typing::stores_typed_function;
use super::common::verbatim::Verbatim;
use crate::ReadOptions;
use crate::doubts::KEPT_GLOBAL;

/// Reads a whole file, if it is strict.
pub fn read(text: &str, options: &ReadOptions) -> Option<Module> {
    let outline = Outline::new(text, options)?;
    let (functions, conventions) = (outline.map_functions(|func, _| func)?, outline.conventions());
    Some(Module {
        symbols: outline.unquoted.unwrap_or(outline.context.symbols),
        functions,
        conventions,
        sources: super::sources_of(text),
    })
}

/// A file whose declarations have been read.
pub(super) struct Outline<'a> {
    context: Context<'a>,
    /// The symbols without their quotes, if any has some.
    unquoted: Option<Symbols>,
    bodies: Vec<Body<'a>>,
    len: usize,
}

impl<'a> Outline<'a> {
    pub(super) fn new(text: &'a str, options: &'a ReadOptions) -> Option<Self> {
        let context = Context {
            symbols: Symbols::default(),
            directives: Directives::default(),
            live_out: options.live_out.as_deref(),
        };
        let mut outline = Self { context, unquoted: None, bodies: Vec::new(), len: text.len() };
        let fragment = outline.scan(Cursor::new(text))?;
        if outline.context.directives.teaches_words || !options.spellings.is_empty() {
            return None;
        }
        if fragment.is_none() && options.live_out.is_some() {
            return None;
        }
        if let Some(fragment) = fragment {
            outline.bodies.insert(outline.bodies.partition_point(|body| body.pos < fragment.pos), fragment);
        }
        Some(outline)
    }

    pub(super) fn symbols(&self) -> &Symbols {
        self.unquoted.as_ref().unwrap_or(&self.context.symbols)
    }

    pub(super) fn conventions(&self) -> Conventions {
        self.context.directives.conventions
    }

    /// Reads each function, the fragment included, and gives it to `map` on the same thread. The results
    /// are in source order. The first function that is not strict stops all the others.
    pub(super) fn map_functions<R: Send>(
        &self,
        map: impl Fn(Function, &Verbatim<'_>) -> R + Send + Sync,
    ) -> Option<Vec<R>> {
        let [has_unstated_call, exposes_typed_function] =
            [false, stores_typed_function(self.symbols())].map(AtomicBool::new);
        let read = |body: &Body<'a>| {
            let mut body = body.read(&self.context)?;
            if body.has_quotes || self.unquoted.is_some() {
                unquote_function(&mut body.func, self.symbols()).ok()?;
            }
            has_unstated_call.fetch_or(body.has_unstated_call, SeqCst);
            exposes_typed_function.fetch_or(body.exposes_typed_function, SeqCst);
            // Such a call could reach such a function, and would then need its types.
            (!(has_unstated_call.load(SeqCst) && exposes_typed_function.load(SeqCst))).then_some(body)
        };
        // A `main` that was added by hand to generated code would otherwise be refused after all the work.
        if let Some(last) = self.bodies.last().filter(|last| last.size() < self.len / STATEMENT_BYTES / 64) {
            read(last)?;
        }
        try_map_by_size(
            self.bodies.iter().collect(),
            |body| body.size(),
            |body| read(body).map(|body| map(body.func, &body.verbatim)),
        )
    }

    /// Reads all that is outside braces, and returns the fragment if there is one.
    fn scan(&mut self, mut cursor: Cursor<'a>) -> Option<Option<Body<'a>>> {
        let mut fragment: Option<Body<'a>> = None;
        let (mut declarations, mut follows_fragment) = (Declarations::default(), false);
        while cursor.next_line_with_text() {
            let (start, pos) = (cursor, cursor.pos());
            if cursor.eat("#") {
                self.context.directives.obey(cursor.rest_of_line(), pos, fragment.is_none()).ok()?;
            } else if let Some(keyword) = cursor.declaration_keyword() {
                follows_fragment = fragment.is_some();
                declarations.read(keyword, &mut cursor, start)?;
                cursor.end_line()?;
            } else if follows_fragment {
                return None;
            } else {
                cursor.rest_of_line();
                fragment.get_or_insert_with(|| Body::fragment(start, pos)).end = cursor.offset();
            }
        }
        (self.context.symbols, self.bodies) = declarations.finish()?;
        let Context { symbols, directives, .. } = &mut self.context;
        for doubt in directives.doubts.iter().filter(|doubt| doubt.is_kept_as_global()) {
            if symbols
                .declare(&doubt.name, KEPT_GLOBAL)
                .is_err_and(|earlier| symbols[earlier].signature().is_some())
            {
                return None;
            }
        }
        cursor.has_quotes |= directives.doubts.iter().any(|doubt| doubt.name.starts_with('`'));
        symbols.doubts = std::mem::take(&mut directives.doubts);
        if cursor.has_quotes {
            self.unquoted = Some(unquote_symbols(&self.context.symbols, |_| cursor.pos().into()).ok()?);
        }
        Some(fragment.or(self.context.directives.fragment.map(|pos| Body::fragment(cursor, pos))))
    }
}
