//! The grammar of function headers: with a keyword, as `f(a, b):`, or as in C.

use cfgopt_ir::{BinaryOp, Linkage, Pos, Scalar, Type};

use super::arrays::Shape;
use super::expression::{MINUS, STAR};
use super::lexer::{Ending, Kind, Line, Token};
use super::parser::{Parsed, Parser};
use super::spellings::{Keyword, names_a_place};
use super::syntax::Binding;

pub(super) struct Header<'a> {
    pub(super) line: Line<'a>,
    pub(super) pos: Pos,
    pub(super) name: Token,
    /// `None` without parentheses.
    pub(super) params: Option<Vec<Binding>>,
    pub(super) shapes: Vec<(Token, Shape)>,
    pub(super) result: Option<Type>,
    /// Whether it is `func name(…)`.
    pub(super) is_canonical: bool,
    pub(super) is_variadic: bool,
    pub(super) linkage: Linkage,
}

impl<'a> Header<'a> {
    /// One that gives only the function's name.
    pub(super) fn named(line: Line<'a>, name: Token) -> Self {
        Self {
            line,
            pos: line.span(name).pos,
            name,
            params: None,
            shapes: Vec::new(),
            result: None,
            is_canonical: false,
            is_variadic: false,
            linkage: Linkage::Program,
        }
    }
}

impl<'a> Parser<'_, 'a> {
    pub(super) fn starts_header(&self) -> bool {
        use Kind::{CloseParen, Colon, End, Name, OpenBrace, OpenParen};
        let first = self.keyword_at(0);
        match (first, self.kind_at(1)) {
            _ if self.peek().kind != Name || self.opens_body() => false,
            (Some(Keyword::Func), Name) => {
                self.keyword_at(1) != Some(Keyword::End) || self.kind_at(2) == OpenParen
            }
            (Some(Keyword::Begin), Name) => self.keyword_at(1) == Some(Keyword::Func),
            (_, Name | STAR) => self.is_c_word_at(0) && self.has_c_header(),
            (_, OpenParen) => match *self.rest {
                [.., Token { kind: CloseParen, .. }, Token { kind: Colon, .. }, _] => true,
                [.., Token { kind: CloseParen, .. }, last, _] => {
                    first.is_none()
                        && !names_a_place(self.text(self.peek()))
                        && (last.kind == OpenBrace || self.text(last).eq_ignore_ascii_case("begin"))
                }
                _ => false,
            },
            (None, OpenBrace | Colon) => {
                matches!(
                    [1, 2, 3].map(|ahead| self.kind_at(ahead)),
                    [OpenBrace, End, _] | [Colon, OpenBrace, End]
                ) && !names_a_place(self.text(self.peek()))
                    && self.text(self.peek()) != "do"
            }
            _ => false,
        }
    }

    /// Whether the line is `BeginFunc`, `BeginFunc 24` or `func begin`, which follow a function's name.
    pub(super) fn opens_body(&self) -> bool {
        let is_begin = |ahead: usize| self.text(self.rest[ahead]).eq_ignore_ascii_case("begin");
        match [1, 2].map(|ahead| self.kind_at(ahead)) {
            [Kind::End, _] | [Kind::Number, Kind::End] => self.keyword_at(0) == Some(Keyword::Func),
            [Kind::Name, Kind::End] => {
                [0, 1].into_iter().any(|at| is_begin(at) && self.keyword_at(1 - at) == Some(Keyword::Func))
            }
            _ => false,
        }
    }

    /// Whether the word is a type, or one of those that C and Java put before a type.
    fn is_c_word_at(&self, ahead: usize) -> bool {
        let word = self.text(self.rest[ahead]);
        self.scalar_at(ahead).or(self.sized_at(ahead)).is_some()
            || ["void", "static", "public"].iter().any(|known| word.eq_ignore_ascii_case(known))
    }

    /// Whether only words and stars come before the name and its parenthesis.
    fn has_c_header(&self) -> bool {
        let open = self.rest.iter().position(|token| !matches!(token.kind, Kind::Name | STAR));
        open.is_some_and(|open| {
            self.rest[open].kind == Kind::OpenParen && self.rest[open - 1].kind == Kind::Name
        })
    }

    /// Also reads the line of an `extern`.
    pub(super) fn header(&mut self) -> Parsed<Header<'a>> {
        let (line, first) = (self.lexer.line, self.peek());
        if self.is_c_word_at(0) && self.lexer.ending == Ending::Semicolon {
            let error = self.error(first, "this could be a prototype or the start of the function");
            return Err(error.help("remove a prototype, or the `;` after a header"));
        }
        let mut result = None;
        // Keywords, `begin`, and a result type may all come before the name.
        while matches!(self.kind_at(1), Kind::Name | STAR)
            && (self.keyword_at(0).is_some() || self.is_c_word_at(0))
        {
            let ty = self.scalar_at(0).or(self.sized_at(0)).map(Type::of);
            self.next();
            result = result.or(self.stars(ty));
        }
        let name = self.expect(Kind::Name, "the function's name")?;
        let mut header = Header { pos: line.span(first).pos, result, ..Header::named(line, name) };
        if self.eat(Kind::OpenParen) {
            self.parameters(&mut header)?;
        }
        // A count after the name may be of parameters or of bytes, and says nothing for sure.
        self.eat(Kind::Comma);
        self.eat(Kind::Number);
        let has_arrow = self.is_digraph(MINUS, Kind::Operator(BinaryOp::Gt));
        if has_arrow
            || self.kind_at(0) == Kind::Colon
                && self.kind_at(1) == Kind::Name
                && self.keyword_at(1) != Some(Keyword::Begin)
        {
            self.skip(1 + usize::from(has_arrow));
            header.result = if self.eat_word("void") { None } else { Some(self.type_name()?) };
        }
        self.eat(Kind::Colon);
        if self.eat_keyword(Keyword::Begin) {
            self.eat(Kind::Colon);
        }
        self.eat(Kind::OpenBrace);
        self.expect(Kind::End, "the end of the function's header")?;
        header.is_canonical = self.text(first).eq_ignore_ascii_case("func") && header.params.is_some();
        Ok(header)
    }

    fn parameters(&mut self, header: &mut Header<'a>) -> Parsed<()> {
        let list = header.params.insert(Vec::new());
        let is_canonical = self.text(self.lexer.tokens[0]) == "func";
        if self.kind_at(1) == Kind::CloseParen && !is_canonical {
            self.eat_word("void");
        }
        self.separated(Kind::CloseParen, |parser| {
            if header.is_variadic {
                return Err(parser.expected("`)` after `...`"));
            }
            header.is_variadic = parser.eat(Kind::Ellipsis);
            if !header.is_variadic {
                let (param, shape) = parser.parameter()?;
                list.push(param);
                header.shapes.extend(shape.map(|shape| (param.name, shape)));
            }
            Ok(())
        })
    }

    /// `a`, `a: float`, `float a`, `float *a` or `float a[]`.
    pub(super) fn parameter(&mut self) -> Parsed<(Binding, Option<Shape>)> {
        let mut leading = None;
        if matches!(self.kind_at(1), Kind::Name | STAR) && self.is_c_word_at(0) {
            let ty = self.scalar_at(0).or(self.sized_at(0)).map(Type::of);
            self.next();
            leading = self.stars(ty);
        }
        let (binding, mut shape) = (self.binding()?, None);
        if self.peek().kind == Kind::OpenBracket {
            (shape, leading) = (self.dimensions()?.1, leading.and_then(address_of));
        }
        Ok((Binding { ty: binding.ty.or(leading), ..binding }, shape))
    }

    /// `ty` after the stars that come next.
    fn stars(&mut self, mut ty: Option<Type>) -> Option<Type> {
        while self.eat(STAR) {
            ty = ty.and_then(address_of);
        }
        ty
    }
}

/// A `char *` may be a string, and any other address needs a type only if its cells do.
fn address_of(cells: Type) -> Option<Type> {
    [Scalar::Float, Scalar::Str].map(Type::of).contains(&cells).then(|| cells.pointer())
}
