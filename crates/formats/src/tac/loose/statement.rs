//! The grammar of statements. No word is reserved, so a line's shape decides before its first word does.

use cfgopt_ir::{BinaryOp, Const, Scalar};

use super::expression::{MINUS, STAR};
use super::lexer::{Ending, Kind, Lexer, SkippedAs, Token};
use super::machine::doubts::Doubt;
use super::parser::{Parsed, Parser};
use super::spellings::{Keyword, all_words, is_numbered_label};
use super::syntax::{Binding, Expr, ExprId, Item, List, Statement, Tree};
use crate::Diagnostic;

const LESS: Kind = Kind::Operator(BinaryOp::Lt);
const PLUS: Kind = Kind::Operator(BinaryOp::Add);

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
        lexer.skip_line(SkippedAs::Comment);
        lexer.ending = Ending::Line;
        return Ok(Statement::Empty);
    }
    parsed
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
            return Err(self.expected("the end of the statement"));
        }
        statement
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
        self.next();
        let is_alone = self.peek().kind == Kind::End;
        Ok(match keyword {
            Some(Keyword::Goto) if self.eat(STAR) => self.computed_goto()?,
            Some(Keyword::Goto) => Statement::Goto(self.label()?),
            Some(Keyword::Go) if self.eat_word("to") => Statement::Goto(self.label()?),
            Some(Keyword::Else) if self.eat_goto() => Statement::Goto(self.label()?),
            Some(Keyword::If) => self.branch(word, true)?,
            Some(Keyword::IfFalse) => self.branch(word, false)?,
            Some(Keyword::Switch) => self.switch()?,
            Some(Keyword::Return) if self.peek().kind == Kind::End => Statement::Return(None),
            Some(Keyword::Return) => Statement::Return(Some(self.crossing()?)),
            Some(Keyword::Throw) => Statement::Throw(self.crossing()?),
            Some(Keyword::Free) => Statement::Free(self.expression()?),
            Some(Keyword::Print) if !may_be_call => Statement::Print(self.operands(Self::expression)?),
            Some(Keyword::Param) if !is_alone => Statement::Param(self.operands(Self::expression)?),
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
            Some(Keyword::Func | Keyword::Extern | Keyword::Global) => self
                .error(word, format!("`{}` cannot stand inside a function", self.text(word)))
                .help("close the function with `}` first"),
            Some(Keyword::Call) => self.error(word, "this call is incomplete").help("write `call f(a, b)`"),
            Some(Keyword::Param | Keyword::Read | Keyword::Scan) => {
                self.error(word, format!("`{}` needs an operand", self.text(word)))
            }
            None if matches!(&*self.text(word).to_ascii_lowercase(), "push" | "pop" | "arg") => self
                .error(word, format!("`{}` does not say which argument comes first", self.text(word)))
                .help("pass arguments with `param`, first to last, and name them in the function's header"),
            None if matches!(self.text(word), "data" | "const") && self.kind_at(1) == Kind::Name => self
                .error(
                    word,
                    format!("`{}` stands outside functions, and has its items in braces", self.text(word)),
                )
                .help("write it as in `data table = {i32 1, 2, 3}`"),
            Some(_) => self.error(word, format!("a statement cannot start with `{}`", self.text(word))),
            None => self
                .error(word, format!("unknown statement `{:.40}`", self.text(word)))
                .suggest(self.text(word), all_words()),
        }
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
        self.eat(Kind::Name);
        Ok(Statement::EndFunc)
    }

    /// A name or a statement's number.
    #[inline]
    pub(super) fn label(&mut self) -> Parsed<Token> {
        use Kind::{CloseBracket, CloseParen, Name, Number, OpenBracket, OpenParen};
        let (at, len) = match [0, 1, 2].map(|ahead| self.kind_at(ahead)) {
            [Name, Name, Kind::End] if self.keyword_at(0) == Some(Keyword::Label) => (1, 2),
            [Name | Number, Kind::Colon, Kind::End] => (0, 2),
            [Name | Number, ..] => (0, 1),
            [OpenParen, Name | Number, CloseParen] | [OpenBracket, Number, CloseBracket] => (1, 3),
            _ => return Err(self.expected("a label")),
        };
        let label = self.rest[at];
        self.skip(len);
        Ok(label)
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.text(self.peek()).eq_ignore_ascii_case(word) && self.eat(Kind::Name)
    }

    #[inline]
    fn eat_goto(&mut self) -> bool {
        self.eat_keyword(Keyword::Goto)
            || self.kind_at(2) != Kind::End && self.eat_keyword(Keyword::Go) && self.eat_word("to")
    }

    fn unwind(&mut self) -> Parsed<Option<Token>> {
        if self.eat_keyword(Keyword::Unwind) { self.label().map(Some) } else { Ok(None) }
    }

    fn branch(&mut self, word: Token, mut when: bool) -> Parsed<Statement> {
        if self.kind_at(2) == Kind::End && self.keyword_at(0) == Some(Keyword::Goto) {
            let help = format!("write `{} x goto {}`", self.text(word), self.text(self.rest[1]));
            return Err(self.error(word, "this branch has no condition").help(help));
        }
        if let Some(Keyword::Literal(truth)) = self.keyword_at(0).filter(|_| self.is_prefix_word()) {
            when = when == (truth == Const::Bool(true));
            self.next();
        }
        self.in_condition = true;
        let condition = self.expression()?;
        let has_goto = self.eat_goto() || {
            if !self.eat(Kind::Comma) {
                self.eat_keyword(Keyword::Then);
            }
            self.eat_goto()
        };
        // Without `goto`, only something that is plainly a label is taken for one.
        if !has_goto && !is_numbered_label(self.text(self.peek())) {
            return Err(self.expected("`goto`"));
        }
        let target = self.label()?;
        let mut otherwise = None;
        if self.eat_keyword(Keyword::Else) {
            self.eat_goto();
            otherwise = Some(self.label()?);
        }
        Ok(Statement::If { condition, when, target, otherwise })
    }

    fn switch(&mut self) -> Parsed<Statement> {
        let value = self.expression()?;
        self.expect(Kind::OpenBracket, "`[` and the cases")?;
        let cases = self.list(Kind::CloseBracket, |parser| {
            let start = parser.peek();
            let case = match parser.literal()? {
                Const::Float(_) => return Err(parser.error(start, "a case must be an integer")),
                case => Const::Int(case.word().expect("a literal has a word")),
            };
            parser.expect(Kind::Colon, "`:`")?;
            Ok(Item { token: parser.label()?, value: Some(parser.tree.add(Expr::Literal(case))) })
        })?;
        self.expect_keyword(Keyword::Default, "`default` and a label")?;
        Ok(Statement::Switch { value, cases, default: self.label()? })
    }

    fn computed_goto(&mut self) -> Parsed<Statement> {
        let address = self.primary()?;
        let open = self.expect(Kind::OpenBracket, "`[` and the labels that the jump may reach")?;
        let targets =
            self.list(Kind::CloseBracket, |parser| Ok(Item { token: parser.label()?, value: None }))?;
        if self.tree.items(&targets).is_empty() {
            return Err(self.error(open, "a computed jump needs at least one label"));
        }
        Ok(Statement::ComputedGoto(address, targets))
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
