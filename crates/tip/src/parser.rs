//! Recursive descent, up to the first error.

use cfgopt_formats::{Diagnostic, Span};
use cfgopt_ir::{BinaryOp, Pos};

use crate::ast::{Expr, ExprKind, Function, Program, Statement};
use crate::lexer::{Kind, Token, tokens};

/// How deeply statements and expressions may nest. Every later phase recurses this far.
const MAX_DEPTH: u32 = 1000;

type Parsed<T> = Result<T, Diagnostic>;

pub(crate) fn parse(text: &str) -> Parsed<Program<'_>> {
    let mut tokens: Vec<Token<'_>> = tokens(text).collect();
    let span = tokens.last().map_or(Pos { line: 1, column: 1 }.into(), |last| last.span);
    tokens.push(Token { kind: Kind::End, text: "", span });
    let (mut parser, mut functions) = (Parser { rest: &tokens, depth: 0, expressions: 0 }, Vec::new());
    while parser.peek().kind != Kind::End {
        functions.push(parser.function()?);
    }
    Ok(Program { functions, expressions: parser.expressions })
}

struct Parser<'t, 'a> {
    /// The `End` token is never consumed.
    rest: &'t [Token<'a>],
    depth: u32,
    expressions: usize,
}

/// The operator and how tightly it binds.
fn operator(kind: Kind) -> Option<(BinaryOp, u8)> {
    Some(match kind {
        Kind::Equal => (BinaryOp::Eq, 1),
        Kind::NotEqual => (BinaryOp::Ne, 1),
        Kind::Greater => (BinaryOp::Gt, 2),
        Kind::Plus => (BinaryOp::Add, 3),
        Kind::Minus => (BinaryOp::Sub, 3),
        Kind::Star => (BinaryOp::Mul, 4),
        Kind::Slash => (BinaryOp::Div, 4),
        _ => return None,
    })
}

impl<'a> Parser<'_, 'a> {
    fn peek(&self) -> Token<'a> {
        self.rest[0]
    }

    fn next(&mut self) -> Token<'a> {
        let token = self.peek();
        self.rest = &self.rest[usize::from(token.kind != Kind::End)..];
        token
    }

    fn eat(&mut self, kind: Kind) -> bool {
        self.peek().kind == kind && self.next().kind == kind
    }

    fn expect(&mut self, kind: Kind, wanted: &str) -> Parsed<Token<'a>> {
        if self.peek().kind == kind { Ok(self.next()) } else { Err(self.expected(wanted)) }
    }

    fn expected(&self, wanted: &str) -> Diagnostic {
        let Token { kind, text, span } = self.peek();
        let found = if kind == Kind::End {
            "but the file ends".to_owned()
        } else {
            format!("found `{:.40}`", text.escape_debug().to_string())
        };
        let error = Diagnostic::new(span, format!("expected {wanted}, {found}"));
        match kind {
            Kind::Return => error.help("a function has one `return`, as its last statement"),
            Kind::Var => error.help("`var` comes before a function's statements"),
            _ if text == "<" => error.help("TIP has no `<`; swap the operands of `>`"),
            _ => error,
        }
    }

    fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let message = format!("this is nested more than {MAX_DEPTH} deep");
            return Err(Diagnostic::new(self.peek().span, message));
        }
        Ok(())
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        let parsed = self.descend().and_then(|()| parse(self));
        self.depth = depth;
        parsed
    }

    /// Items separated by commas, up to and including `close`.
    fn list<T>(
        &mut self,
        close: Kind,
        wanted: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(Kind::Comma, wanted)?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn name(&mut self) -> Parsed<Token<'a>> {
        self.expect(Kind::Name, "a name")
    }

    fn function(&mut self) -> Parsed<Function<'a>> {
        let name = self.expect(Kind::Name, "a function")?;
        self.expect(Kind::OpenParen, "`(`")?;
        let params = self.list(Kind::CloseParen, "`,` or `)`", Self::name)?;
        self.expect(Kind::OpenBrace, "`{`")?;
        let (mut locals, mut body) = (Vec::new(), Vec::new());
        while self.eat(Kind::Var) {
            locals.extend(self.list(Kind::Semicolon, "`,` or `;`", Self::name)?);
        }
        while !self.eat(Kind::Return) {
            if self.peek().kind == Kind::CloseBrace {
                return Err(self.expected("`return` at the end of the function"));
            }
            self.statement(&mut body)?;
        }
        let result = self.terminated()?;
        self.expect(Kind::CloseBrace, "`}` after the function's one `return`")?;
        Ok(Function { name, params, locals, body, result })
    }

    /// Adds a statement, or those of a block.
    fn statement(&mut self, list: &mut Vec<Statement<'a>>) -> Parsed<()> {
        let statement = match self.peek().kind {
            Kind::OpenBrace => return self.nested(|parser| parser.block(list)),
            Kind::Return | Kind::Var | Kind::Else | Kind::End => return Err(self.expected("a statement")),
            _ if self.eat(Kind::Output) => Statement::Output(self.terminated()?),
            _ if self.eat(Kind::Error) => Statement::Error(self.terminated()?),
            _ if self.eat(Kind::While) => Statement::While(self.condition()?, self.body()?),
            _ if self.eat(Kind::If) => {
                let (condition, then) = (self.condition()?, self.body()?);
                Statement::If(condition, then, if self.eat(Kind::Else) { self.body()? } else { Vec::new() })
            }
            _ => {
                let place = self.expression()?;
                self.expect(Kind::Assign, "`=`")?;
                Statement::Assign(place, self.terminated()?)
            }
        };
        list.push(statement);
        Ok(())
    }

    fn block(&mut self, list: &mut Vec<Statement<'a>>) -> Parsed<()> {
        self.next();
        while !self.eat(Kind::CloseBrace) {
            self.statement(list)?;
        }
        Ok(())
    }

    fn body(&mut self) -> Parsed<Vec<Statement<'a>>> {
        let mut body = Vec::new();
        self.nested(|parser| parser.statement(&mut body)).map(|()| body)
    }

    fn condition(&mut self) -> Parsed<Expr<'a>> {
        self.expect(Kind::OpenParen, "`(`")?;
        let condition = self.expression()?;
        self.expect(Kind::CloseParen, "`)`").map(|_| condition)
    }

    fn terminated(&mut self) -> Parsed<Expr<'a>> {
        let expr = self.expression()?;
        self.expect(Kind::Semicolon, "`;`").map(|_| expr)
    }

    fn node(&mut self, span: Span, kind: ExprKind<'a>) -> Expr<'a> {
        self.expressions += 1;
        Expr { id: self.expressions - 1, span, kind }
    }

    fn expression(&mut self) -> Parsed<Expr<'a>> {
        self.nested(|parser| parser.operators(0))
    }

    /// An expression whose operators bind more tightly than `above`.
    fn operators(&mut self, above: u8) -> Parsed<Expr<'a>> {
        let mut lhs = self.suffixed()?;
        while let Some((op, level)) = operator(self.peek().kind).filter(|&(_, level)| level > above) {
            self.descend()?;
            let (span, rhs) = (self.next().span, self.nested(|parser| parser.operators(level))?);
            lhs = self.node(span, ExprKind::Binary(op, Box::new([lhs, rhs])));
        }
        Ok(lhs)
    }

    fn suffixed(&mut self) -> Parsed<Expr<'a>> {
        let mut expr = self.prefixed()?;
        loop {
            expr = if self.eat(Kind::Dot) {
                let field = self.expect(Kind::Name, "the name of a field")?;
                self.node(field.span, ExprKind::Field(Box::new(expr), field.text))
            } else if self.peek().kind == Kind::OpenParen {
                self.call(expr)?
            } else {
                return Ok(expr);
            };
            self.descend()?;
        }
    }

    fn call(&mut self, callee: Expr<'a>) -> Parsed<Expr<'a>> {
        self.next();
        let (span, args) = (callee.span, self.list(Kind::CloseParen, "`,` or `)`", Self::expression)?);
        Ok(self.node(span, ExprKind::Call(std::iter::once(callee).chain(args).collect())))
    }

    /// `*` binds more tightly than `.`, and less tightly than a call.
    fn prefixed(&mut self) -> Parsed<Expr<'a>> {
        if self.peek().kind == Kind::Star {
            let (span, pointer) = (self.next().span, self.nested(Self::prefixed)?);
            return Ok(self.node(span, ExprKind::Deref(Box::new(pointer))));
        }
        let mut expr = self.primary()?;
        while self.peek().kind == Kind::OpenParen {
            self.descend()?;
            expr = self.call(expr)?;
        }
        Ok(expr)
    }

    fn primary(&mut self) -> Parsed<Expr<'a>> {
        let Token { kind, text, span } = self.peek();
        let number = |digits: &str| {
            digits.parse().map_err(|_| Diagnostic::new(span, "this integer does not fit in 64 bits"))
        };
        let kind = match kind {
            Kind::OpenParen => return self.condition(),
            _ if self.eat(Kind::Number) => ExprKind::Number(number(text)?),
            _ if self.eat(Kind::Minus) => {
                let digits = self.expect(Kind::Number, "a number after `-`")?.text;
                ExprKind::Number(number(&format!("-{digits}"))?)
            }
            _ if self.eat(Kind::Name) => ExprKind::Name(text),
            _ if self.eat(Kind::Null) => ExprKind::Null,
            _ if self.eat(Kind::Input) => ExprKind::Input,
            _ if self.eat(Kind::Alloc) => ExprKind::Alloc(Box::new(self.expression()?)),
            _ if self.eat(Kind::Ampersand) => {
                let name = self.expect(Kind::Name, "a variable after `&`")?;
                return Ok(self.node(name.span, ExprKind::AddressOf(name.text)));
            }
            _ if self.eat(Kind::OpenBrace) => {
                let field = |parser: &mut Self| {
                    Ok((parser.name()?, parser.expect(Kind::Colon, "`:`").and_then(|_| parser.expression())?))
                };
                let (names, values) = self.list(Kind::CloseBrace, "`,` or `}`", field)?.into_iter().unzip();
                ExprKind::Record(names, values)
            }
            _ => return Err(self.expected("an expression")),
        };
        Ok(self.node(span, kind))
    }
}
