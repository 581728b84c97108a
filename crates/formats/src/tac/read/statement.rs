//! The grammar of statements. No word is reserved, so a line's shape decides before its first word does.

use cfgopt_ir::{BinaryOp, Const};

use super::lexer::{Kind, Token};
use super::parser::{Parsed, Parser};
use super::spellings::{Keyword, all_words};
use super::syntax::{Binding, Expr, Item, Statement};
use crate::Diagnostic;

impl<'a> Parser<'_, 'a> {
    /// Any labels, which go into the tree, and then a whole statement.
    #[inline]
    pub(super) fn labelled_statement(&mut self) -> Parsed<Statement> {
        while self.kind_at(1) == Kind::Colon
            && self.peek().kind == Kind::Name
            && !self.is_annotated_assignment()
        {
            self.tree.labels.push(self.peek());
            self.rest = &self.rest[2..];
        }
        let statement = self.statement();
        if statement.is_ok() && self.peek().kind != Kind::End {
            return Err(self.expected("the end of the statement"));
        }
        statement
    }

    /// Tells `x: float = …` from a label before a statement.
    fn is_annotated_assignment(&self) -> bool {
        matches!(self.kind_at(3), Kind::Equals | Kind::Assign) && self.scalar_at(2).is_some()
            || self.is_pointer_type_at(2)
    }

    /// Whether the statement starts as only an assignment can.
    pub(super) fn looks_like_assignment(&self) -> bool {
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
            (Kind::Name | Kind::Number | Kind::Char, Kind::OpenBracket)
            | (Kind::Operator(_) | Kind::OpenParen, _) => self.store(),
            (Kind::Name, _) => self.keyword_statement(),
            _ => Err(self.expected("a statement")),
        }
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
        let value = self.expression()?;
        match self.tree[value] {
            Expr::Call(callee, ref args) => {
                Ok(Statement::Call { dest: Some(dest), callee, args: args.clone(), unwind: self.unwind()? })
            }
            _ => Ok(Statement::Assign(dest, value)),
        }
    }

    #[inline]
    fn assignment_sign(&mut self) -> Parsed<()> {
        if self.eat(Kind::Equals) || self.eat(Kind::Assign) { Ok(()) } else { Err(self.expected("`=`")) }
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
        Ok(Statement::Phi(dest, operands))
    }

    #[inline(never)]
    fn store(&mut self) -> Parsed<Statement> {
        let start = self.peek();
        let place = self.unary()?;
        if !matches!(self.tree[place], Expr::Deref(_) | Expr::Index(..)) {
            return Err(self.error(start, "only a name, `a[i]` or `*p` can be assigned"));
        }
        self.assignment_sign()?;
        Ok(Statement::Store(place, self.expression()?))
    }

    #[inline(never)]
    fn keyword_statement(&mut self) -> Parsed<Statement> {
        let (word, keyword, whole) = (self.peek(), self.keyword_at(0), self.rest);
        self.next();
        Ok(match keyword {
            Some(Keyword::Goto) if self.eat(Kind::Operator(BinaryOp::Mul)) => self.computed_goto()?,
            Some(Keyword::Goto) => Statement::Goto(self.label()?),
            Some(Keyword::If) => self.branch(word, true)?,
            Some(Keyword::IfFalse) => self.branch(word, false)?,
            Some(Keyword::Switch) => self.switch()?,
            Some(Keyword::Return) if self.peek().kind == Kind::End => Statement::Return(None),
            Some(Keyword::Return) => Statement::Return(Some(self.expression()?)),
            Some(Keyword::Throw) => Statement::Throw(self.expression()?),
            Some(Keyword::Free) => Statement::Free(self.expression()?),
            Some(Keyword::Print) => self.print()?,
            Some(Keyword::Halt) => Statement::Halt,
            Some(Keyword::Nop) => Statement::Nop,
            Some(Keyword::Var) => self.declaration()?,
            _ => {
                self.rest = whole;
                let Some((callee, args)) = self.call()? else { return Err(self.unknown_statement(keyword)) };
                Statement::Call { dest: None, callee, args, unwind: self.unwind()? }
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
            Some(_) => self.error(word, format!("a statement cannot start with `{}`", self.text(word))),
            None => self
                .error(word, format!("unknown statement `{:.40}`", self.text(word)))
                .suggest(self.text(word), all_words()),
        }
    }

    #[inline]
    pub(super) fn label(&mut self) -> Parsed<Token> {
        self.expect(Kind::Name, "a label")
    }

    fn unwind(&mut self) -> Parsed<Option<Token>> {
        if self.eat_keyword(Keyword::Unwind) { self.label().map(Some) } else { Ok(None) }
    }

    fn branch(&mut self, word: Token, when: bool) -> Parsed<Statement> {
        if self.kind_at(2) == Kind::End && self.keyword_at(0) == Some(Keyword::Goto) {
            let help = format!("write `{} x goto {}`", self.text(word), self.text(self.rest[1]));
            return Err(self.error(word, "this branch has no condition").help(help));
        }
        self.in_condition = true;
        let condition = self.expression()?;
        self.expect_keyword(Keyword::Goto, "`goto`")?;
        let target = self.label()?;
        let mut otherwise = None;
        if self.eat_keyword(Keyword::Else) {
            self.expect_keyword(Keyword::Goto, "`goto`")?;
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

    /// `print a, b` or `print(a, b)`.
    fn print(&mut self) -> Parsed<Statement> {
        let unparenthesised = self.rest;
        if self.eat(Kind::OpenParen)
            && let Ok(args) = self.arguments(Kind::CloseParen)
            && self.peek().kind == Kind::End
        {
            return Ok(Statement::Print(args));
        }
        self.rest = unparenthesised;
        Ok(Statement::Print(self.arguments(Kind::End)?))
    }

    /// `var x: type` or `var a[]: type`.
    fn declaration(&mut self) -> Parsed<Statement> {
        if self.kind_at(1) != Kind::OpenBracket {
            return Ok(Statement::Declare(self.binding()?));
        }
        let name = self.expect(Kind::Name, "a name")?;
        self.next();
        self.expect(Kind::CloseBracket, "`]`")?;
        Ok(Statement::DeclareArray(name, self.cells()?))
    }
}
