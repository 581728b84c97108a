//! The token cursor that the statement, expression and declaration grammars share.

use cfgopt_ir::{BinaryOp, Scalar, Type};

use super::lexer::{Kind, Lexer, Token};
use super::spellings::{Keyword, keyword};
use super::syntax::{Binding, Cells, Item, List, Tree};
use crate::Diagnostic;

pub(super) const NUL_BYTE: &str = "this is a NUL byte; save the file as UTF-8 text";

pub(super) type Parsed<T> = Result<T, Diagnostic>;

/// Parses the lexer's current statement into a tree. It has no other effect, so a failed attempt
/// can be dropped.
pub(super) struct Parser<'p, 'a> {
    pub(super) lexer: &'p Lexer<'a>,
    /// The tokens still to read. The `End` token is never consumed.
    pub(super) rest: &'p [Token],
    pub(super) tree: &'p mut Tree,
    /// How many expressions enclose the current one.
    pub(super) depth: u32,
    /// Whether `=` is a comparison, as it is after `if`.
    pub(super) in_condition: bool,
    /// How many calls have been read.
    pub(super) calls: u32,
}

impl<'p, 'a> Parser<'p, 'a> {
    #[inline]
    pub(super) fn new(lexer: &'p Lexer<'a>, tree: &'p mut Tree) -> Self {
        tree.clear();
        Self { lexer, rest: &lexer.tokens, tree, depth: 0, in_condition: false, calls: 0 }
    }

    #[inline]
    pub(super) fn peek(&self) -> Token {
        self.rest[0]
    }

    #[inline(always)]
    pub(super) fn text(&self, token: Token) -> &'a str {
        self.lexer.line.text(token)
    }

    #[inline]
    pub(super) fn kind_at(&self, ahead: usize) -> Kind {
        self.rest.get(ahead).map_or(Kind::End, |token| token.kind)
    }

    #[inline(always)]
    pub(super) fn keyword_at(&self, ahead: usize) -> Option<Keyword> {
        self.rest
            .get(ahead)
            .filter(|token| token.kind == Kind::Name)
            .and_then(|token| keyword(self.text(*token)))
    }

    #[inline]
    pub(super) fn next(&mut self) -> Token {
        let token = self.peek();
        if token.kind != Kind::End {
            self.rest = &self.rest[1..];
        }
        token
    }

    pub(super) fn skip(&mut self, tokens: usize) {
        self.rest = &self.rest[tokens..];
    }

    /// Whether the next two tokens are of these kinds, with no space between.
    pub(super) fn is_digraph(&self, first: Kind, second: Kind) -> bool {
        (self.kind_at(0), self.kind_at(1)) == (first, second) && self.rest[0].touches(self.rest[1])
    }

    #[inline(always)]
    fn skip_if(&mut self, matches: bool) -> bool {
        if matches {
            self.next();
        }
        matches
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, kind: Kind) -> bool {
        self.skip_if(self.peek().kind == kind)
    }

    #[inline(always)]
    pub(super) fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        self.skip_if(self.keyword_at(0) == Some(keyword))
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.text(self.peek()).eq_ignore_ascii_case(word) && self.eat(Kind::Name)
    }

    #[inline(always)]
    pub(super) fn expect(&mut self, kind: Kind, wanted: &str) -> Parsed<Token> {
        if self.peek().kind == kind { Ok(self.next()) } else { Err(self.expected(wanted)) }
    }

    #[inline]
    pub(super) fn expect_keyword(&mut self, keyword: Keyword, wanted: &str) -> Parsed<()> {
        if self.eat_keyword(keyword) { Ok(()) } else { Err(self.expected(wanted)) }
    }

    #[cold]
    pub(super) fn error(&self, token: Token, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.lexer.line.span(token), message)
    }

    #[cold]
    pub(super) fn expected(&self, wanted: &str) -> Diagnostic {
        let token = self.peek();
        let message = match token.kind {
            Kind::End => format!("expected {wanted}, but the statement ends"),
            Kind::Invalid if self.text(token) == "\0" => NUL_BYTE.to_owned(),
            Kind::Invalid if self.text(token) == "\u{fffd}" => {
                "the text is not UTF-8; save it in that encoding".to_owned()
            }
            Kind::Invalid if self.text(token) == "/*" => "this comment is never closed".to_owned(),
            Kind::Invalid if self.text(token).starts_with(['"', '\'']) => {
                "this quote is never closed".to_owned()
            }
            _ => format!("expected {wanted}, found `{:.40}`", self.text(token).escape_debug().to_string()),
        };
        self.error(token, message)
    }

    /// Items separated by commas, up to and including `close`.
    pub(super) fn list(
        &mut self,
        close: Kind,
        mut item: impl FnMut(&mut Self) -> Parsed<Item>,
    ) -> Parsed<List> {
        let opened = self.tree.open_list();
        self.separated(close, |parser| item(parser).map(|item| parser.tree.add_item(item)))?;
        Ok(self.tree.close_list(opened))
    }

    pub(super) fn separated(
        &mut self,
        close: Kind,
        mut item: impl FnMut(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        while !self.eat(close) {
            item(self)?;
            if self.peek().kind != close {
                let wanted = match close {
                    Kind::CloseParen => "`,` or `)`",
                    Kind::CloseBracket => "`,` or `]`",
                    _ => "`,` or the end of the statement",
                };
                let is_prose = close == Kind::End && self.peek().kind == Kind::Name;
                self.expect(Kind::Comma, wanted).map_err(|error| {
                    if is_prose { error.help("put text in double quotes") } else { error }
                })?;
            }
        }
        Ok(())
    }

    /// `name` or `name: type`.
    #[inline(always)]
    pub(super) fn binding(&mut self) -> Parsed<Binding> {
        Ok(Binding { name: self.expect(Kind::Name, "a name")?, ty: self.annotation()? })
    }

    #[inline(always)]
    pub(super) fn annotation(&mut self) -> Parsed<Option<Type>> {
        if self.eat(Kind::Colon) { self.type_name().map(Some) } else { Ok(None) }
    }

    /// The annotation of an array, if there is one.
    pub(super) fn cells(&mut self) -> Parsed<Cells> {
        if self.kind_at(0) == Kind::Colon && self.text(self.rest[1]).eq_ignore_ascii_case("any") {
            self.rest = &self.rest[2..];
            return Ok(Cells::Mixed);
        }
        Ok(self.annotation()?.map_or(Cells::Unstated, Cells::Of))
    }

    pub(super) fn scalar_at(&self, ahead: usize) -> Option<Scalar> {
        if let Some(Keyword::Type(scalar)) = self.keyword_at(ahead) { Some(scalar) } else { None }
    }

    pub(super) fn is_pointer_type_at(&self, ahead: usize) -> bool {
        self.kind_at(ahead + 1) == Kind::Operator(BinaryOp::Lt)
            && self.text(self.rest[ahead]).eq_ignore_ascii_case("ptr")
    }

    /// A type. In `x: ptr<int>= y` the last token is half of the assignment too, and is left unread.
    pub(super) fn type_name(&mut self) -> Parsed<Type> {
        let mut open = 0;
        while self.is_pointer_type_at(0) && open < Type::MAX_POINTERS {
            self.rest = &self.rest[2..];
            open += 1;
        }
        if open == 0 && self.is_struct_at(0) {
            return self.struct_type();
        }
        let scalar = self.scalar_at(0).or(self.sized_at(0));
        let scalar =
            scalar.ok_or_else(|| self.expected("a type such as `int`, `float`, `i32`, `str` or `ptr<…>`"))?;
        self.next();
        let ty = (0..open).fold(Type::of(scalar), |ty, _| ty.pointer());
        while open > 0 {
            open -= match self.peek().kind {
                Kind::Operator(BinaryOp::Gt) => 1,
                Kind::Operator(BinaryOp::Shr) if open >= 2 => 2,
                Kind::Operator(BinaryOp::Ge) if open == 1 => break,
                _ => return Err(self.expected("`>`")),
            };
            self.next();
        }
        Ok(ty)
    }
}
