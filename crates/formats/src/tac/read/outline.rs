//! The top level of a file: its declarations, and where each body lies.
//!
//! Bodies are skipped, not parsed, so that they can then be read in parallel.

use cfgopt_ir::{Const, Declaration, FloatStyle, Literal, Pos, Signature, Symbol, Symbols, Type};
use rustc_hash::FxHashMap;

use super::lexer::{Cursor, Ending, Kind, Lexer, Token};
use super::literal;
use super::parser::{Parsed, Parser};
use super::spellings::Keyword;
use super::syntax::{Binding, Cells, Tree};
use crate::diagnostic::MAX_ERRORS;
use crate::{Diagnostic, ReadOptions, Span};

/// The largest global array, in cells.
const MAX_ARRAY_CELLS: i64 = 1 << 28;

/// A stretch of statements: from a cursor up to a byte offset.
pub(super) type Stretch = (Cursor, usize);

/// A function or the fragment, not yet parsed.
pub(super) struct Body {
    pub(super) symbol: Option<Symbol>,
    pub(super) pos: Pos,
    /// The offset of the line that `pos` is on.
    pub(super) line_start: u32,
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
    pub symbols: Symbols,
    pub float_style: FloatStyle,
    pub(super) bodies: Vec<Body>,
    pub(super) live_out: LiveOut<'a>,
    pub(super) errors: Vec<Diagnostic>,
    /// The annotations of globals. Those of functions are in their signatures and bodies.
    pub(super) annotated: FxHashMap<Symbol, Cells>,
    /// Whether a declaration mentions a type other than `int`.
    pub(super) has_types: bool,
    declared_at: Vec<Span>,
}

impl<'a> Outline<'a> {
    /// Errors found here are reported together with those of the bodies.
    pub fn new(text: &'a str, options: &'a ReadOptions) -> Self {
        let mut outline = Self {
            text,
            symbols: Symbols::default(),
            float_style: FloatStyle::default(),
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
        let mut tree = Tree::default();
        let mut fragment: Option<usize> = None;
        let mut in_stretch = false;
        while !lexer.is_done() && self.errors.len() <= MAX_ERRORS {
            let start = lexer.cursor;
            lexer.next_statement();
            if let (Ending::Comment(comment) | Ending::Slashes(comment), 1) =
                (lexer.ending, lexer.tokens.len())
            {
                self.directive(comment, start.pos());
            }
            let mut parser = Parser::new(&lexer, &mut tree);
            let starts_line = start.offset == start.line_start || !in_stretch;
            let keyword =
                (starts_line && parser.kind_at(1) == Kind::Name).then(|| parser.keyword_at(0)).flatten();
            let result = match keyword {
                Some(Keyword::Func) => {
                    let header = self.header(&mut parser, &lexer);
                    self.function(header, &mut lexer)
                }
                Some(Keyword::Extern) => self.external(&mut parser, &lexer),
                Some(Keyword::Global) => self.global(&mut parser, &lexer),
                _ if parser.peek().kind == Kind::End => continue,
                _ => {
                    let index = *fragment.get_or_insert_with(|| {
                        self.bodies.push(Body {
                            symbol: None,
                            pos: start.pos(),
                            line_start: lexer.line.start,
                            params: Vec::new(),
                            stretches: Vec::new(),
                        });
                        self.bodies.len() - 1
                    });
                    let stretches = &mut self.bodies[index].stretches;
                    if !std::mem::replace(&mut in_stretch, true) {
                        stretches.push((start, 0));
                    }
                    // What follows a `;` is for the statement grammar to judge.
                    if lexer.ending == Ending::Semicolon
                        && !self.text[lexer.cursor.offset..].lines().next().unwrap_or("").contains("/*")
                    {
                        lexer.skip_line();
                    }
                    stretches.last_mut().expect("one was just opened").1 =
                        lexer.cursor.offset.min(self.text.len());
                    continue;
                }
            };
            in_stretch = false;
            self.errors.extend(result.err());
        }
    }

    fn directive(&mut self, comment: &'a str, pos: Pos) {
        let Some((key, value)) = comment.split_once(':') else { return };
        if key.eq_ignore_ascii_case("live-out") && matches!(self.live_out, LiveOut::Inferred) {
            self.live_out = LiveOut::Comment(value);
        } else if key.eq_ignore_ascii_case("print-style") {
            if value.trim().eq_ignore_ascii_case("bril") {
                self.float_style = FloatStyle::Bril;
            } else {
                self.errors.push(Diagnostic::new(pos, "unknown print style").help("the only one is `bril`"));
            }
        }
    }

    fn declare(&mut self, lexer: &Lexer<'a>, name: Token, declaration: Declaration) -> Parsed<Symbol> {
        match self.symbols.declare(lexer.line.text(name), declaration) {
            Ok(symbol) => {
                self.declared_at.push(lexer.line.span(name));
                Ok(symbol)
            }
            Err(earlier) => Err(Diagnostic::new(
                lexer.line.span(name),
                format!("`{}` is declared twice", lexer.line.text(name)),
            )
            .related(self.declared_at[earlier.as_u32() as usize], "first declared here")),
        }
    }

    /// `KEYWORD name(a, b: type): type`.
    fn signature(&mut self, parser: &mut Parser<'_, 'a>) -> Parsed<(Token, Vec<Binding>, Signature)> {
        parser.next();
        let name = parser.next();
        parser.expect(Kind::OpenParen, "`(` and the parameters")?;
        let mut params = Vec::new();
        parser.separated(Kind::CloseParen, |parser| parser.binding().map(|param| params.push(param)))?;
        let result = parser.annotation()?;
        self.has_types |= result.is_some() || params.iter().any(|param| param.ty.is_some());
        let types = params.iter().map(|param| param.ty.unwrap_or_default()).collect();
        Ok((name, params, Signature { params: types, result, ..Signature::default() }))
    }

    fn header(&mut self, parser: &mut Parser<'_, 'a>, lexer: &Lexer<'a>) -> Parsed<Body> {
        let pos = lexer.line.span(parser.peek()).pos;
        let (name, params, signature) = self.signature(parser)?;
        if parser.peek().kind != Kind::End {
            parser.expect(Kind::OpenBrace, "`{`")?;
        }
        let symbol = self.declare(lexer, name, Declaration::Function(signature))?;
        Ok(Body { symbol: Some(symbol), pos, line_start: lexer.line.start, params, stretches: Vec::new() })
    }

    /// Skips the body even after a bad header, so that it is not taken for a fragment.
    fn function(&mut self, header: Parsed<Body>, lexer: &mut Lexer<'a>) -> Parsed<()> {
        let opens = |lexer: &Lexer<'_>| lexer.tokens.iter().any(|token| token.kind == Kind::OpenBrace);
        if !opens(lexer) {
            lexer.next_statement();
            while lexer.tokens.len() == 1 && !lexer.is_done() {
                lexer.next_statement();
            }
        }
        if !opens(lexer) {
            return Err(Diagnostic::new(header?.pos, "this function has no `{`")
                .help("write `func name(a, b) {` … `}`"));
        }
        let start = lexer.cursor;
        let end = self.skip_body(lexer);
        let mut body = header?;
        let end = end.ok_or_else(|| {
            Diagnostic::new(body.pos, "this function is never closed").help("end it with `}`")
        })?;
        body.stretches.push((start, end));
        self.bodies.push(body);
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

    fn external(&mut self, parser: &mut Parser<'_, 'a>, lexer: &Lexer<'a>) -> Parsed<()> {
        let (name, params, signature) = self.signature(parser)?;
        parser.expect(Kind::End, "the end of the line")?;
        let param_names = params.iter().map(|param| lexer.line.text(param.name).into()).collect();
        self.declare(lexer, name, Declaration::Extern { signature, param_names }).map(drop)
    }

    fn global(&mut self, parser: &mut Parser<'_, 'a>, lexer: &Lexer<'a>) -> Parsed<()> {
        parser.next();
        let name = parser.next();
        let (declaration, cells) =
            if parser.eat(Kind::OpenBracket) { global_array(parser)? } else { global_scalar(parser)? };
        parser.expect(Kind::End, "the end of the line")?;
        self.has_types |= cells != Cells::Unstated
            || matches!(declaration, Declaration::Scalar { ty, .. } if ty != Type::INT);
        let symbol = self.declare(lexer, name, declaration)?;
        if cells != Cells::Unstated {
            self.annotated.insert(symbol, cells);
        }
        Ok(())
    }
}

fn global_array(parser: &mut Parser<'_, '_>) -> Parsed<(Declaration, Cells)> {
    let size = parser.peek();
    let Const::Int(cells @ 0..=MAX_ARRAY_CELLS) = parser.literal()? else {
        return Err(parser.error(size, format!("an array has from 0 to {MAX_ARRAY_CELLS} cells")));
    };
    parser.expect(Kind::CloseBracket, "`]`")?;
    Ok((Declaration::Array { cells: cells as u64, element: Type::INT }, parser.cells()?))
}

fn global_scalar(parser: &mut Parser<'_, '_>) -> Parsed<(Declaration, Cells)> {
    let annotation = parser.annotation()?;
    let mut initial = None;
    if parser.eat(Kind::Equals) || parser.eat(Kind::Assign) {
        let token = parser.peek();
        let literal = match (token.kind, parser.keyword_at(0)) {
            (Kind::Str, _) => Literal::Str(
                literal::unescape(parser.lexer.line.text(parser.next()))
                    .map_err(|why| parser.error(token, why))?
                    .into(),
            ),
            (_, Some(Keyword::Literal(value))) => {
                parser.next();
                Literal::Bool(value == Const::Bool(true))
            }
            _ => match parser.literal()? {
                Const::Float(bits) => Literal::Float(f64::from_bits(bits)),
                Const::Char(value) => Literal::Char(value),
                value => Literal::Int(value.word().expect("a literal has a word")),
            },
        };
        if let Some(ty) = annotation.filter(|&ty| literal.converted(ty).is_none()) {
            return Err(parser.error(token, format!("this is not a value of type `{ty}`")));
        }
        initial = Some(literal);
    }
    let ty = initial.as_ref().map_or(Type::INT, Literal::ty);
    Ok((Declaration::Scalar { ty, initial }, annotation.map_or(Cells::Unstated, Cells::Of)))
}
