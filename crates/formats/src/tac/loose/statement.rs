//! The grammar of statements. No word is reserved, so a line's shape decides before its first word does.

use cfgopt_ir::{BinaryOp, Const, Scalar};

use super::expression::{MINUS, PLUS, STAR};
use super::lexer::{Cursor, Ending, Kind, Lexer, SkippedAs, Token};
use super::machine::doubts::Doubt;
use super::parser::{NUL_BYTE, Parsed, Parser};
use super::spellings::{Keyword, is_numbered_label, leading_words};
use super::syntax::{Binding, Expr, ExprId, Item, List, Order, Statement, Tree};
use crate::{Diagnostic, spelling};

const LESS: Kind = Kind::Operator(BinaryOp::Lt);

/// The lexer's current statement. After a `;`, what is neither a statement nor an attempt at an
/// assignment is a comment, and is skipped.
#[inline(always)]
pub(super) fn parse(lexer: &mut Lexer<'_>, tree: &mut Tree, follows_semicolon: bool) -> Parsed<Statement> {
    let parsed = Parser::new(lexer, tree).labelled_statement();
    if follows_semicolon
        && (parsed.is_err()
            || matches!(parsed, Ok(Statement::Unreachable))
            || matches!(parsed, Ok(Statement::Empty)) && tree.number.is_some())
        && !Parser::new(lexer, tree).looks_like_assignment()
    {
        let follows_string = lexer.line.source[..lexer.tokens[0].range().start].trim_end().ends_with("\";");
        lexer.skip_line(if follows_string { SkippedAs::CommentAfterString } else { SkippedAs::Comment });
        lexer.ending = Ending::Line;
        return Ok(Statement::Empty);
    }
    parsed
}

/// Whether `line` starts with a statement, a header or a declaration, or has no code.
pub(crate) fn parses(line: &str) -> bool {
    let (mut lexer, mut tree) = (Lexer::new(line, Cursor::START), Tree::default());
    lexer.next_statement();
    let mut parser = Parser::new(&lexer, &mut tree);
    parser.number_and_tag();
    if parser.starts_header() {
        return parser.header().is_ok();
    }
    matches!(parser.keyword_at(0), Some(Keyword::Global | Keyword::Extern)) && parser.kind_at(1) == Kind::Name
        || parse(&mut lexer, &mut tree, false).is_ok()
}

impl<'a> Parser<'_, 'a> {
    /// Any number and labels, which go into the tree, and then a whole statement.
    #[inline]
    fn labelled_statement(&mut self) -> Parsed<Statement> {
        if (self.peek().kind, self.kind_at(1)) != (Kind::Name, Kind::Equals) {
            self.number_and_tag();
            while self.label_definition() {}
            self.tree.prefix_len = self.lexer.tokens.len() - self.rest.len();
        }
        let statement = self.statement();
        if statement.is_ok() && self.peek().kind != Kind::End {
            return Err(self.left_over());
        }
        statement
    }

    #[cold]
    fn left_over(&self) -> Diagnostic {
        let (error, tokens) = (self.expected("the end of the statement"), &self.lexer.tokens);
        let is_word = |token: &Token| token.kind == Kind::Name;
        match *self.rest {
            [first, second, third, ..] if [first, second, third].iter().all(is_word) => {
                error.help("put text in double quotes")
            }
            // In `x = a pow b` it stands between two operands, and in `x = sqrt a` before one.
            [word, _, _] if is_word(&word) => {
                error.help(format!("put text in double quotes; {}", spelling::offer(self.text(word), "+")))
            }
            [_, _]
                if let [.., sign, word, _, _] = tokens[..]
                    && matches!(sign.kind, Kind::Equals | Kind::Assign)
                    && is_word(&word) =>
            {
                error.help(spelling::offer(self.text(word), "not"))
            }
            _ => error,
        }
    }

    /// `100`, `100:`, `1.`, `1)`, `(1)` or `[1]`, and then a block's tag such as `(A)`.
    #[inline]
    pub(super) fn number_and_tag(&mut self) {
        use Kind::{CloseBracket, CloseParen, Colon, Name, Number, OpenBracket, OpenParen};
        let (at, len) = match [0, 1, 2].map(|ahead| self.kind_at(ahead)) {
            [OpenParen, Number, CloseParen] | [OpenBracket, Number, CloseBracket] => (1, 3),
            [Number, CloseParen, _] => (0, 2),
            [Number, next, _] if !matches!(next, OpenBracket | Kind::Equals | Kind::Assign) => (0, 1),
            [OpenParen, ..] => (0, 0),
            _ => return,
        };
        self.tree.number = self.text(self.rest[at]).trim_end_matches('.').parse().ok();
        if self.tree.number.is_some() {
            self.skip(len);
            self.eat(Colon);
        }
        if let [OpenParen, Name, CloseParen, Name | STAR | Kind::End] =
            [0, 1, 2, 3].map(|ahead| self.kind_at(ahead))
        {
            self.skip(3);
        }
    }

    /// `L:`, `label L`, or a label such as `L1` alone on its line.
    #[inline]
    fn label_definition(&mut self) -> bool {
        let (at, len) = match [0, 1, 2].map(|ahead| self.kind_at(ahead)) {
            [Kind::Name, Kind::Colon, Kind::Name]
                if self.kind_at(3) == Kind::End
                    && self.keyword_at(0) == Some(Keyword::Label)
                    && is_numbered_label(self.text(self.rest[2])) =>
            {
                (2, 3)
            }
            [Kind::Name, Kind::Colon, _] if !self.is_annotated_assignment() => (0, 2),
            [Kind::Name, Kind::Name, next @ (Kind::Colon | Kind::End)]
                if self.keyword_at(0) == Some(Keyword::Label) =>
            {
                (1, 2 + usize::from(next == Kind::Colon))
            }
            [Kind::Name, Kind::End, _] if is_numbered_label(self.text(self.peek())) => (0, 1),
            _ => return false,
        };
        self.tree.labels.push(self.rest[at]);
        self.skip(len);
        true
    }

    /// Tells `x: float = …` from a label before a statement.
    fn is_annotated_assignment(&mut self) -> bool {
        let is_assigned = matches!(self.kind_at(3), Kind::Equals | Kind::Assign);
        if is_assigned && self.sized_at(2).is_some() {
            return self.risks(Doubt::Annotation { name: self.rest[0], word: self.rest[2] });
        }
        is_assigned && self.scalar_at(2).is_some()
            || self.is_pointer_type_at(2)
            || self.is_struct_at(2) && self.kind_at(4) != MINUS
    }

    /// Whether the statement starts as only an assignment can.
    fn looks_like_assignment(&self) -> bool {
        self.peek().kind == Kind::Name && matches!(self.kind_at(1), Kind::Equals | Kind::Assign)
    }

    #[inline]
    fn statement(&mut self) -> Parsed<Statement> {
        match (self.peek().kind, self.kind_at(1)) {
            (Kind::Name, Kind::Equals | Kind::Assign) => {
                let name = self.peek();
                self.rest = &self.rest[2..];
                self.assignment(Binding { name, ty: None })
            }
            (Kind::Name, Kind::Colon) => self.annotated_assignment(),
            (Kind::End, _) => Ok(Statement::Empty),
            (Kind::Name, Kind::OpenBracket) if self.kind_at(4) == Kind::End => self.keyword_statement(),
            (Kind::Name | Kind::Number | Kind::Char, Kind::OpenBracket)
            | (Kind::Operator(_) | Kind::OpenParen, _) => self.store(),
            (Kind::Name, Kind::Operator(op)) if self.is_update(op) => self.update(op),
            (Kind::Name, _) => self.keyword_statement(),
            _ => Err(self.expected("a statement")),
        }
    }

    /// Whether `x <- a`, `x += a` or `x++` comes next.
    fn is_update(&self, op: BinaryOp) -> bool {
        let is_update = match (self.kind_at(1), self.kind_at(2)) {
            (LESS, MINUS) => true,
            (PLUS, PLUS) | (MINUS, MINUS) => self.kind_at(3) == Kind::End,
            (_, second) => second == Kind::Equals && !op.gives_truth(),
        };
        is_update && self.rest[1].touches(self.rest[2])
    }

    #[cold]
    fn update(&mut self, op: BinaryOp) -> Parsed<Statement> {
        let (dest, sign) = (Binding { name: self.peek(), ty: None }, self.kind_at(2));
        self.skip(3);
        let rhs = match sign {
            _ if op == BinaryOp::Lt => return self.assignment(dest),
            Kind::Equals => self.expression()?,
            _ => self.tree.add(Expr::Literal(Const::Int(1))),
        };
        let lhs = self.tree.add(Expr::Name(dest.name));
        Ok(Statement::Assign(dest, self.tree.add(Expr::Binary(op, lhs, rhs))))
    }

    #[inline(never)]
    fn annotated_assignment(&mut self) -> Parsed<Statement> {
        let dest = self.binding()?;
        if !self.eat(Kind::Operator(BinaryOp::Ge)) {
            self.assignment_sign()?;
        }
        self.assignment(dest)
    }

    /// What follows the `=`.
    #[inline(always)]
    fn assignment(&mut self, dest: Binding) -> Parsed<Statement> {
        if self.kind_at(1) == Kind::OpenParen
            && (self.kind_at(3) == Kind::Colon || self.kind_at(2) == Kind::CloseParen)
            && self.eat_keyword(Keyword::Phi)
        {
            return self.phi(dest);
        }
        if self.peek().range().len() >= "popparam".len()
            && let Some(statement) = self.received(dest)
        {
            return Ok(statement);
        }
        let value = self.crossing()?;
        let (inner, suffix) = match self.tree[value] {
            Expr::Stated(inner, ty, _) if dest.ty.is_none_or(|own| own == ty) => (inner, Some(ty)),
            _ => (value, None),
        };
        let Expr::Call(callee, args) = self.tree[inner].clone() else {
            return Ok(Statement::Assign(dest, value));
        };
        let dest = Some(Binding { ty: dest.ty.or(suffix), ..dest });
        Ok(Statement::Call { dest, callee, args, is_stated: suffix.is_some(), unwind: self.unwind()? })
    }

    /// What is left of `x = PopParam` or `x = getretval`.
    fn received(&mut self, dest: Binding) -> Option<Statement> {
        let statement = match self.keyword_at(0).filter(|_| self.kind_at(1) == Kind::End)? {
            Keyword::PopParam => Statement::Formal(dest, Order::Unknown),
            Keyword::GetResult => Statement::TakeResult(dest),
            _ => return None,
        };
        self.next();
        Some(statement)
    }

    #[inline]
    fn assignment_sign(&mut self) -> Parsed<()> {
        if self.eat_assignment_sign() { Ok(()) } else { Err(self.expected("`=`")) }
    }

    #[inline]
    pub(super) fn eat_assignment_sign(&mut self) -> bool {
        self.eat(Kind::Equals)
            || self.eat(Kind::Assign)
            || self.is_digraph(LESS, MINUS) && self.eat(LESS) && self.eat(MINUS)
    }

    #[inline(never)]
    fn phi(&mut self, dest: Binding) -> Parsed<Statement> {
        self.next();
        let operands = self.list(Kind::CloseParen, |parser| {
            let token = parser.label()?;
            parser.expect(Kind::Colon, "`:`")?;
            let start = parser.peek();
            let value = parser.primary()?;
            match parser.tree[value] {
                Expr::Name(_) | Expr::Literal(_) | Expr::Str(_) => Ok(Item { token, value: Some(value) }),
                _ => Err(parser.error(start, "a phi operand must be a name or a literal")),
            }
        })?;
        Ok(Statement::Phi(Binding { ty: dest.ty.or(self.annotation()?), ..dest }, operands))
    }

    #[inline(never)]
    fn store(&mut self) -> Parsed<Statement> {
        let place = self.place(|expr| matches!(expr, Expr::Deref(_) | Expr::Index(..)))?;
        self.assignment_sign()?;
        Ok(Statement::Store(place, self.crossing()?))
    }

    fn place(&mut self, is_allowed: fn(&Expr) -> bool) -> Parsed<ExprId> {
        let start = self.peek();
        let place = self.unary()?;
        if is_allowed(&self.tree[place]) {
            Ok(place)
        } else {
            Err(self.error(start, "only a name, `a[i]` or `*p` can be assigned"))
        }
    }

    #[inline(never)]
    fn keyword_statement(&mut self) -> Parsed<Statement> {
        let (word, keyword, whole) = (self.peek(), self.keyword_at(0), self.rest);
        // Only `print(…)` is never a call; lowering decides about `write(…)` and the like.
        let may_be_call =
            self.is_digraph(Kind::Name, Kind::OpenParen) && !self.text(word).eq_ignore_ascii_case("print");
        if self.opens_body() {
            self.skip(self.rest.len() - 1);
            return Ok(Statement::BeginFunc);
        }
        self.next();
        let is_alone = self.peek().kind == Kind::End;
        Ok(match keyword {
            Some(Keyword::Goto) if self.eat(STAR) => self.computed_goto()?,
            Some(Keyword::Goto) => self.jump()?,
            Some(Keyword::Go) if self.eat_word("to") => self.jump()?,
            Some(Keyword::Else) if self.eat_keyword(Keyword::If) => self.branch(word, true)?,
            Some(Keyword::Else) if self.eat_goto() => Statement::Goto(self.label()?),
            Some(Keyword::If) => self.branch(word, true)?,
            Some(Keyword::IfFalse) => self.branch(word, false)?,
            Some(Keyword::Switch) => self.switch()?,
            Some(Keyword::Return) if is_alone || self.names_last_word(0) && self.eat_word("void") => {
                Statement::Return(None)
            }
            Some(Keyword::Return) => Statement::Return(Some(self.crossing()?)),
            Some(Keyword::Throw) => Statement::Throw(self.crossing()?),
            Some(Keyword::Free) => Statement::Free(self.expression()?),
            Some(Keyword::Print) if !may_be_call => Statement::Print(self.operands(Self::expression)?),
            Some(Keyword::Param) if self.scalar_at(0).is_some() && self.names_last_word(1) => {
                Statement::Formal(self.parameter()?.0, Order::FirstToLast)
            }
            Some(Keyword::Param) if !is_alone => {
                Statement::Param(self.operands(Self::expression)?, Order::FirstToLast)
            }
            Some(Keyword::PushParam) if !is_alone => {
                Statement::Param(self.operands(Self::expression)?, Order::Unknown)
            }
            // Without a name it only clears the stack after a call.
            Some(Keyword::PopParam) if is_alone || self.eat(Kind::Number) => Statement::Empty,
            Some(Keyword::PopParam) if !may_be_call => Statement::Formal(self.parameter()?.0, Order::Unknown),
            Some(Keyword::Formal) if !may_be_call => {
                Statement::Formal(self.parameter()?.0, Order::FirstToLast)
            }
            Some(Keyword::GetResult) if !may_be_call => {
                Statement::TakeResult(Binding { name: self.expect(Kind::Name, "a name")?, ty: None })
            }
            Some(Keyword::Read | Keyword::Scan) if !is_alone && !may_be_call => {
                Statement::Read(self.operands(|parser| parser.place(Expr::is_assignable))?)
            }
            Some(Keyword::Halt) if is_alone => Statement::Halt,
            Some(Keyword::Nop) => Statement::Nop,
            Some(Keyword::Begin) if is_alone || self.eat_keyword(Keyword::Program) => Statement::Empty,
            Some(Keyword::Program) if self.kind_at(1) == Kind::End && self.eat(Kind::Name) => {
                Statement::Empty
            }
            Some(Keyword::End) if is_alone => Statement::End,
            Some(Keyword::End) if self.eat_keyword(Keyword::Program) => Statement::Halt,
            Some(Keyword::End | Keyword::EndFunc) if !may_be_call => self.end_of_function(word)?,
            Some(Keyword::Func) if self.keyword_at(0) == Some(Keyword::End) => self.end_of_function(word)?,
            Some(Keyword::Var) if !may_be_call => self.declarators().map(|()| Statement::Declare)?,
            Some(Keyword::Type(_)) if self.peek().kind == Kind::Name => {
                self.rest = whole;
                self.declarators().map(|()| Statement::Declare)?
            }
            None if self.peek().kind == Kind::Name && Scalar::sized(self.text(word)).is_some() => {
                self.rest = whole;
                self.declarators().map(|()| Statement::Declare)?
            }
            _ => {
                self.rest = whole;
                if let Some(statement) = self.machine_statement()? {
                    return Ok(statement);
                }
                let Some((callee, args)) = self.call()? else { return Err(self.unknown_statement(keyword)) };
                self.tree.add(Expr::Call(callee, args.clone()));
                Statement::Call { dest: None, callee, args, is_stated: false, unwind: self.unwind()? }
            }
        })
    }

    #[cold]
    fn unknown_statement(&self, keyword: Option<Keyword>) -> Diagnostic {
        let word = self.peek();
        match keyword {
            _ if self.text(self.rest[1]) == "\0" => self.error(self.rest[1], NUL_BYTE),
            Some(Keyword::Func | Keyword::Extern | Keyword::Global) => self
                .error(word, format!("`{}` cannot stand inside a function", self.text(word)))
                .help("close the function with `}` first"),
            Some(Keyword::Call) => self.error(word, "this call is incomplete").help("write `call f(a, b)`"),
            Some(Keyword::Param | Keyword::PushParam | Keyword::Read | Keyword::Scan) => {
                self.error(word, format!("`{}` needs an operand", self.text(word)))
            }

            None if matches!(self.text(word), "data" | "const") && self.kind_at(1) == Kind::Name => self
                .error(
                    word,
                    format!("`{}` stands outside functions, and has its items in braces", self.text(word)),
                )
                .help("write it as in `data table = {i32 1, 2, 3}`"),
            Some(_) => self.error(word, format!("a statement cannot start with `{}`", self.text(word))),
            None => self.error(word, format!("unknown statement `{:.40}`", self.text(word))).help(
                match cfgopt_support::nearest(self.text(word), leading_words()) {
                    Some(close) => {
                        format!("did you mean `{close}`?\n{}", spelling::offer(self.text(word), close))
                    }
                    None => spelling::offer(self.text(word), "print"),
                },
            ),
        }
    }

    fn names_last_word(&self, ahead: usize) -> bool {
        (self.kind_at(ahead), self.kind_at(ahead + 1)) == (Kind::Name, Kind::End)
    }

    /// What is left of `end func f`, `func end` or `end f`.
    fn end_of_function(&mut self, word: Token) -> Parsed<Statement> {
        if self.keyword_at(0).is_some_and(|next| matches!(next, Keyword::If | Keyword::Switch))
            || self.eat_word("while")
            || self.eat_word("for")
        {
            return Err(self.error(word, "TAC has no structured statements").help("use labels and jumps"));
        }
        if !self.eat_keyword(Keyword::Func) {
            self.eat_keyword(Keyword::End);
        }
        if !self.eat(Kind::Name) {
            self.eat(Kind::Number);
        }
        self.eat(Kind::Colon);
        Ok(Statement::EndFunc)
    }

    fn unwind(&mut self) -> Parsed<Option<Token>> {
        if self.eat_keyword(Keyword::Unwind) { self.label().map(Some) } else { Ok(None) }
    }

    /// `a, b` or `(a, b)`, to the end of the statement.
    fn operands(&mut self, operand: fn(&mut Self) -> Parsed<ExprId>) -> Parsed<List> {
        let item = |parser: &mut Self| Ok(Item { token: parser.peek(), value: Some(operand(parser)?) });
        let unparenthesised = self.rest;
        if self.eat(Kind::OpenParen)
            && let Ok(items) = self.list(Kind::CloseParen, item)
            && self.peek().kind == Kind::End
        {
            return Ok(items);
        }
        self.rest = unparenthesised;
        self.list(Kind::End, item)
    }
}
