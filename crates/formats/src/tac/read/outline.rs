//! The top level of a file: its declarations, and where each body lies.
//!
//! Bodies are skipped, not parsed, so that they can then be read in parallel.

use cfgopt_ir::{Conventions, Declaration, FloatStyle, Pos, Symbol, Symbols};
use rustc_hash::FxHashMap;

use super::declarations::Header;
use super::lexer::{Cursor, Ending, Kind, Lexer};
use super::loose::Survey;
use super::parser::{Parsed, Parser};
use super::spellings::Keyword;
use super::syntax::{Binding, Cells, Tree};
use crate::diagnostic::MAX_ERRORS;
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
    /// A fragment has several if declarations interrupt it.
    pub(super) stretches: Vec<Stretch>,
}

/// The variables that a fragment is told to leave behind.
pub(super) enum LiveOut<'a> {
    Inferred,
    Comment(&'a str),
    Option(&'a [String]),
}

/// A TAC file whose declarations have been read.
pub struct Outline<'a> {
    pub(super) text: &'a str,
    pub(super) options: &'a ReadOptions,
    /// If so, nothing else here is filled in.
    pub(super) holds_quadruples: bool,
    pub(super) first_line: u64,
    pub symbols: Symbols,
    pub conventions: Conventions,
    pub(super) bodies: Vec<Body>,
    pub(super) live_out: LiveOut<'a>,
    pub(super) errors: Vec<Diagnostic>,
    /// The annotations of globals. Those of functions are in their signatures and bodies.
    pub(super) annotated: FxHashMap<Symbol, Cells>,
    /// Whether a declaration mentions a type other than `int`.
    pub(super) has_types: bool,
    pub(super) declared_at: Vec<Span>,
}

impl<'a> Outline<'a> {
    /// Errors found here are reported together with those of the bodies.
    pub fn new(text: &'a str, options: &'a ReadOptions) -> Self {
        if crate::quads::are_in(text) {
            Self { text, holds_quadruples: true, ..Self::of_infix("", options) }
        } else {
            Self::of_infix(text, options)
        }
    }

    pub(crate) fn of_infix(text: &'a str, options: &'a ReadOptions) -> Self {
        let mut outline = Self {
            text,
            options,
            holds_quadruples: false,
            first_line: options.first_line.map_or(1, u64::from),
            symbols: Symbols::default(),
            conventions: Conventions::default(),
            bodies: Vec::new(),
            live_out: options.live_out.as_deref().map_or(LiveOut::Inferred, LiveOut::Option),
            errors: Vec::new(),
            annotated: FxHashMap::default(),
            has_types: false,
            declared_at: Vec::new(),
        };
        outline.scan();
        outline
    }

    fn scan(&mut self) {
        let mut lexer = Lexer::new(self.text, Cursor { offset: 0, line: 1, line_start: 0 });
        let (mut tree, mut survey) = (Tree::default(), Survey::default());
        while !lexer.is_done() && self.errors.len() <= MAX_ERRORS {
            let (start, follows_semicolon) = (lexer.cursor, lexer.ending == Ending::Semicolon);
            lexer.next_statement();
            if lexer.tokens.len() == 1 {
                if let Ending::Comment(comment) | Ending::Slashes(comment) = lexer.ending {
                    self.directive(comment, start.pos());
                }
                continue;
            }
            if survey.takes_as_title(start, &mut lexer) {
                continue;
            }
            let mut parser = Parser::new(&lexer, &mut tree);
            parser.number_and_tag();
            let declares = !follows_semicolon || survey.is_between_bodies();
            let result = match parser.keyword_at(0).filter(|_| declares && parser.kind_at(1) == Kind::Name) {
                Some(Keyword::Extern) => self.external(&mut parser),
                Some(Keyword::Global) => self.globals(&mut parser),
                _ if declares && parser.starts_header() => {
                    let header = parser.header();
                    self.function(header, &mut lexer, &mut survey)
                }
                _ => {
                    survey.add_statement(start, &mut lexer, &mut tree, follows_semicolon);
                    continue;
                }
            };
            survey.add_gap();
            self.errors.extend(result.err());
        }
        self.add_loose_bodies(survey);
    }

    fn directive(&mut self, comment: &'a str, pos: Pos) {
        let Some((key, value)) = comment.split_once(':') else { return };
        if key.eq_ignore_ascii_case("live-out") && matches!(self.live_out, LiveOut::Inferred) {
            self.live_out = LiveOut::Comment(value);
        } else if key.eq_ignore_ascii_case("arguments") && value.trim() == "or input" {
            self.conventions.reads_missing_arguments = true;
        } else if key.eq_ignore_ascii_case("print-style") {
            if value.trim().eq_ignore_ascii_case("bril") {
                self.conventions.float_style = FloatStyle::SeventeenDecimals;
            } else {
                self.errors.push(Diagnostic::new(pos, "unknown print style").help("the only one is `bril`"));
            }
        }
    }

    /// Declares the function, and returns its body without any code.
    pub(super) fn open_body(&mut self, header: Header<'a>, style: Style) -> Parsed<Body> {
        let Header { line, pos, .. } = header;
        let signature = self.signature(&header);
        let symbol = Some(self.declare(line, header.name, Declaration::Function(signature))?);
        let params = header.params.unwrap_or_default();
        Ok(Body {
            symbol,
            pos,
            line_start: line.start,
            style,
            heading_label: None,
            params,
            stretches: Vec::new(),
        })
    }

    /// Skips a body in braces even after a bad header, so that it is not taken for a fragment.
    fn function(
        &mut self,
        header: Parsed<Header<'a>>,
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
        let mut body = self.open_body(header, style)?;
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
