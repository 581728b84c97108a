//! The top level of a file: its declarations, and where each body lies.
//!
//! Bodies are skipped, not parsed, so that they can then be read in parallel.

use cfgopt_ir::{Declaration, Doubt, Linkage, Pos, Question, Symbol, Symbols};
use rustc_hash::{FxHashMap, FxHashSet};

use super::arrays::{Shape, Shapes};
use super::headers::Header;
use super::kept::Kept;
use super::lexer::{Cursor, Ending, Kind, Lexer, Skipped, Token};
use super::machine::declarations::Unresolved;
use super::parser::{Parsed, Parser};
use super::spellings::{Keyword, names_a_place};
use super::survey::Survey;
use super::syntax::{Binding, Cells, Tree};
use crate::diagnostic::MAX_ERRORS;
use crate::doubts::KEPT_GLOBAL;
use crate::tac::common::directives::Directives;
use crate::{Diagnostic, ReadOptions, Span};

/// A stretch of statements: from a cursor up to a byte offset.
pub(super) type Stretch = (Cursor, usize);

/// How a body is marked out, which says how much its names can be relied on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// `func name(…) {`: its names are local, and start at 0.
    Canonical,
    /// Any other header, and the fragment.
    Loose,
    /// Loose, and nothing but the next function's label says where it ends.
    BeforeLabel(Pos),
}

/// A function or the fragment, not yet parsed.
pub(super) struct Body {
    pub(super) symbol: Option<Symbol>,
    pub(super) pos: Pos,
    /// The offset of the line that `pos` is on.
    pub(super) line_start: u32,
    pub(super) style: Style,
    /// The label that only names the function, and starts no block.
    pub(super) heading_label: Option<Pos>,
    pub(super) params: Vec<Binding>,
    /// Of the parameters that are arrays of several dimensions.
    pub(super) shapes: Vec<(Token, Shape)>,
    /// A fragment has several if declarations interrupt it.
    pub(super) stretches: Vec<Stretch>,
}

impl Body {
    /// It has no code yet.
    pub(super) fn new(symbol: Option<Symbol>, pos: Pos, line_start: u32, style: Style) -> Self {
        Self {
            symbol,
            pos,
            line_start,
            style,
            heading_label: None,
            params: Vec::new(),
            shapes: Vec::new(),
            stretches: Vec::new(),
        }
    }
}

/// A TAC file whose declarations have been read.
pub(in crate::tac) struct Outline<'a> {
    pub(super) text: &'a str,
    pub(super) options: &'a ReadOptions,
    pub(in crate::tac) symbols: Symbols,
    pub(in crate::tac) directives: Directives<'a>,
    pub(super) bodies: Vec<Body>,
    pub(super) errors: Vec<Diagnostic>,
    pub(super) open: Vec<Doubt>,
    /// The functions whose loose header names no parameters, although they may have some.
    pub(super) without_names: FxHashSet<Symbol>,
    /// Of the global arrays.
    pub(super) shapes: Shapes<'a>,
    pub(super) skipped: Vec<Skipped<'a>>,
    /// The annotations of globals, and of the results of functions.
    pub(super) annotated: FxHashMap<Symbol, Cells>,
    /// Whether a declaration mentions a type other than `int`.
    pub(super) has_types: bool,
    pub(super) declared_at: Vec<Span>,
    pub(super) unresolved: Unresolved<'a>,
}

impl<'a> Outline<'a> {
    /// Errors found here are reported together with those of the bodies.
    pub(in crate::tac) fn new(text: &'a str, options: &'a ReadOptions) -> Self {
        Self::keeping(text, options, &Kept::default())
    }

    pub(super) fn keeping(text: &'a str, options: &'a ReadOptions, kept: &Kept) -> Self {
        let mut outline = Self {
            text,
            options,
            symbols: Symbols::default(),
            directives: Directives::default(),
            bodies: Vec::new(),
            errors: Vec::new(),
            open: Vec::new(),
            without_names: FxHashSet::default(),
            shapes: Shapes::default(),
            skipped: Vec::new(),
            annotated: FxHashMap::default(),
            has_types: false,
            declared_at: Vec::new(),
            unresolved: Unresolved::default(),
        };
        let survey = outline.scan(kept);
        outline.add_loose_bodies(survey, kept);
        outline.declare_kept_globals(kept);
        outline.resolve_names();
        outline
    }

    fn declare_kept_globals(&mut self, kept: &Kept) {
        let doubts = self.directives.doubts.iter().cloned().chain(kept.in_order());
        for Doubt { name, pos, .. } in doubts.filter(Doubt::is_kept_as_global) {
            match self.symbols.declare(&name, KEPT_GLOBAL) {
                Ok(_) => self.declared_at.push(pos.into()),
                Err(earlier) if self.symbols[earlier].signature().is_none() => {}
                Err(_) => self.errors.push(Diagnostic::new(pos, format!("`{name}` is also a function"))),
            }
        }
    }

    fn scan(&mut self, kept: &Kept) -> Survey<'a> {
        let mut lexer = Lexer::new(self.text, Cursor::START);
        let (mut tree, mut survey) = (Tree::default(), Survey::default());
        while !lexer.is_done() && self.errors.len() <= MAX_ERRORS {
            let (start, follows_semicolon) = (lexer.cursor, lexer.ending == Ending::Semicolon);
            lexer.next_statement();
            if lexer.tokens.len() == 1 {
                if let Ending::Comment(comment) | Ending::Slashes(comment) = lexer.ending {
                    self.errors.extend(self.directives.obey(comment, start.pos(), !survey.has_code).err());
                }
                continue;
            }
            if survey.takes_as_title(start, &mut lexer) || survey.takes_as_wrapping(&lexer) {
                continue;
            }
            if lexer.tokens[0].kind == Kind::OpenBrace
                && let Some(header) = survey.take_label_as_header(|label| !names_a_place(label))
            {
                let result = self.function(Ok(header), kept, &mut lexer, &mut survey);
                self.errors.extend(result.err());
                continue;
            }
            let mut parser = Parser::new(&lexer, &mut tree);
            parser.number_and_tag();
            let declares = !follows_semicolon || survey.is_between_bodies();
            let linkage = if declares { parser.linkage() } else { Linkage::Program };
            let has_name = declares && parser.kind_at(1) == Kind::Name;
            let result = match parser.keyword_at(0).filter(|_| has_name) {
                Some(Keyword::Extern) => self.external(&mut parser),
                Some(Keyword::Global) => {
                    let opened = self.globals(&mut parser, linkage);
                    self.initialiser(opened, &mut lexer)
                }
                _ if has_name && parser.starts_data(linkage) => {
                    let opened = self.data(&mut parser, linkage);
                    self.initialiser(opened, &mut lexer)
                }
                _ if has_name && !follows_semicolon && parser.starts_constructor() => {
                    self.constructor(&parser);
                    Ok(())
                }
                _ if declares && parser.starts_header() => {
                    let header = parser.header().map(|header| Header { linkage, ..header });
                    self.function(header, kept, &mut lexer, &mut survey)
                }
                _ => {
                    survey.add_statement(start, &mut lexer, &mut tree, follows_semicolon);
                    continue;
                }
            };
            survey.add_gap();
            self.errors.extend(result.err());
        }
        self.skipped = lexer.skipped;
        self.errors.extend(survey.unclosed_wrapping());
        survey
    }

    /// Declares the function, and returns its body without any code.
    pub(super) fn open_body(&mut self, mut header: Header<'a>, style: Style, kept: &Kept) -> Parsed<Body> {
        let Header { line, pos, .. } = header;
        header.is_variadic |= kept.place_of(Question::Parameters, line.text(header.name)).is_some();
        let signature = self.signature(&header);
        let symbol = self.declare(line, header.name, Declaration::Function(signature))?;
        self.symbols.set_linkage(symbol, header.linkage);
        if let Some(result) = header.result {
            self.annotated.insert(symbol, Cells::Of(result));
        }
        if style != Style::Canonical && header.params.as_ref().is_none_or(Vec::is_empty) {
            self.without_names.insert(symbol);
        }
        Ok(Body {
            params: header.params.unwrap_or_default(),
            shapes: header.shapes,
            ..Body::new(Some(symbol), pos, line.start, style)
        })
    }

    /// Skips a body in braces even after a bad header, so that it is not taken for a fragment.
    fn function(
        &mut self,
        header: Parsed<Header<'a>>,
        kept: &Kept,
        lexer: &mut Lexer<'a>,
        survey: &mut Survey<'a>,
    ) -> Parsed<()> {
        let opens = |lexer: &Lexer<'_>| lexer.tokens.iter().any(|token| token.kind == Kind::OpenBrace);
        let (after_header, ending) = (lexer.cursor, lexer.ending);
        if !opens(lexer) {
            lexer.next_statement();
            while lexer.tokens.len() == 1 && !lexer.is_done() {
                lexer.next_statement();
            }
            if lexer.tokens[0].kind != Kind::OpenBrace {
                (lexer.cursor, lexer.ending) = (after_header, ending);
                return header.map(|header| survey.add_header(header));
            }
        }
        let start = lexer.cursor;
        let (end, header) = (self.skip_body(lexer), header?);
        let style = if header.is_canonical { Style::Canonical } else { Style::Loose };
        let mut body = self.open_body(header, style, kept)?;
        let end = end.ok_or_else(|| {
            Diagnostic::new(body.pos, "this function is never closed").help("end it with `}`")
        })?;
        body.stretches.push((start, end));
        self.bodies.push(body);
        survey.add_braced_function();
        Ok(())
    }

    /// Moves past the closing brace and returns its offset. Only lines that could hold it, or open
    /// a comment that hides one, are split into tokens.
    fn skip_body(&self, lexer: &mut Lexer<'a>) -> Option<usize> {
        let bytes = self.text.as_bytes();
        loop {
            let from = lexer.cursor.offset.min(bytes.len());
            let mut candidates = memchr::memchr2_iter(b'}', b'/', &bytes[from..]).map(|at| from + at);
            let Some(found) = candidates.find(|&at| bytes[at] == b'}' || bytes.get(at + 1) == Some(&b'*'))
            else {
                lexer.cursor.offset = bytes.len();
                return None;
            };
            lexer.advance_to(memchr::memrchr(b'\n', &bytes[from..found]).map_or(from, |at| from + at + 1));
            while lexer.cursor.offset <= found {
                lexer.next_statement();
                if lexer.tokens[0].kind == Kind::CloseBrace {
                    return Some(lexer.cursor.offset - 1);
                }
            }
        }
    }
}
