//! The types, operators and statements of machines.

use cfgopt_ir::{Addressing, BinaryOp, Builtin, Scalar, Type, UnaryOp};

use super::doubts::{Doubt, Words};
use crate::tac::common::literal::split_suffix;
use crate::tac::common::scanner::Scanner;
use crate::tac::common::structs;
use crate::tac::loose::expression::{MINUS, STAR};
use crate::tac::loose::lexer::Kind;
use crate::tac::loose::parser::{Parsed, Parser};
use crate::tac::loose::spellings::{Keyword, is_numbered_label};
use crate::tac::loose::syntax::{Bytes, Expr, ExprId, Item, List, Statement};

/// What follows a word.
#[derive(PartialEq, Eq)]
enum Next {
    Operand,
    /// An operand, or an operator if the word is a variable.
    Either,
    Other,
}

impl<'a> Parser<'_, 'a> {
    fn word_at(&self, ahead: usize) -> &'a str {
        self.rest.get(ahead).filter(|token| token.kind == Kind::Name).map_or("", |&token| self.text(token))
    }

    pub(in crate::tac::loose) fn sized_at(&self, ahead: usize) -> Option<Scalar> {
        Scalar::sized(self.word_at(ahead))
    }

    pub(in crate::tac::loose) fn is_struct_at(&self, ahead: usize) -> bool {
        self.kind_at(ahead + 1) == Kind::Operator(BinaryOp::Lt) && structs::is_keyword(self.word_at(ahead))
    }

    pub(in crate::tac::loose) fn struct_type(&mut self) -> Parsed<Type> {
        let (line, end) = (self.lexer.line, self.rest[self.rest.len() - 1].range().end);
        let mut scanner = Scanner::new(&line.source[..end], self.peek().range().start);
        let layout = structs::layout(&mut scanner).map_err(|problem| line.diagnostic(problem))?;
        while self.peek().kind != Kind::End && self.peek().range().end <= scanner.at {
            self.next();
        }
        Ok(layout.into())
    }

    /// A binary operator of machines, if that is the word `ahead` and an operand follows it.
    pub(in crate::tac::loose) fn machine_operator_at(&self, ahead: usize) -> Option<BinaryOp> {
        BinaryOp::named(self.word_at(ahead)).filter(|_| self.next_at(ahead + 1) == Next::Operand)
    }

    fn next_at(&self, ahead: usize) -> Next {
        let is_value = |kind| matches!(kind, Kind::Name | Kind::Number | Kind::Char | Kind::Str);
        let is_prefixed = || {
            !self.rest[ahead - 1].touches(self.rest[ahead]) && self.rest[ahead].touches(self.rest[ahead + 1])
        };
        match self.kind_at(ahead) {
            Kind::Name if self.word_at(ahead).starts_with('%') => Next::Either,
            Kind::Name if self.kind_at(ahead + 1) == Kind::End => {
                if self.in_condition && is_numbered_label(self.word_at(ahead)) {
                    Next::Other
                } else {
                    Next::Operand
                }
            }
            Kind::Name => {
                let is_infix = BinaryOp::named(self.word_at(ahead)).is_some()
                    || matches!(
                        self.keyword_at(ahead),
                        Some(Keyword::Binary(_) | Keyword::Goto | Keyword::Go | Keyword::Then)
                    );
                let goes_on = is_value(self.kind_at(ahead + 1))
                    || matches!(self.kind_at(ahead + 1), MINUS | Kind::OpenParen);
                if is_infix && goes_on { Next::Other } else { Next::Operand }
            }
            Kind::Number | Kind::Char | Kind::Str | Kind::Bang | Kind::Tilde => Next::Operand,
            MINUS
                if self.kind_at(ahead + 1) == Kind::Number
                    && split_suffix(self.text(self.rest[ahead + 1])).is_some() =>
            {
                Next::Operand
            }
            Kind::OpenParen
                if self.kind_at(ahead + 2) == Kind::CloseParen
                    && self.sized_at(ahead + 1).is_some()
                    && is_value(self.kind_at(ahead + 3)) =>
            {
                Next::Operand
            }
            MINUS | STAR | Kind::Operator(BinaryOp::BitAnd) if is_prefixed() => Next::Either,
            _ => Next::Other,
        }
    }

    /// Whether the doubtful reading is the machine's, which is then noted.
    pub(in crate::tac::loose) fn risks(&mut self, doubt: Doubt<crate::tac::loose::lexer::Token>) -> bool {
        self.tree.doubts.push(doubt);
        self.lexer.words == Words::OfMachines
    }

    /// Takes the current word if an operand follows it.
    fn eat_leading_word(&mut self) -> bool {
        let leads = match self.next_at(1) {
            Next::Either => self.risks(Doubt::Operator { word: self.rest[0], next: self.rest[1] }),
            next => next == Next::Operand,
        };
        leads && self.eat(Kind::Name)
    }

    /// A cast to a type of machines, if that comes next.
    pub(in crate::tac::loose) fn machine_cast(&mut self) -> Parsed<Option<ExprId>> {
        let ty = if let Some(scalar) = self.sized_at(1).filter(|_| self.kind_at(2) == Kind::CloseParen) {
            let is_cast = match self.next_at(3) {
                Next::Either => self.risks(Doubt::Cast { word: self.rest[1] }),
                _ if matches!(self.kind_at(3), MINUS | STAR) => {
                    self.risks(Doubt::Cast { word: self.rest[1] })
                }
                next => next == Next::Operand || self.kind_at(3) == Kind::OpenParen,
            };
            if !is_cast {
                return Ok(None);
            }
            self.skip(2);
            Type::of(scalar)
        } else if self.is_struct_at(1)
            && (self.sized_at(3).is_some() || self.is_struct_at(3) || self.word_at(3) == "align")
        {
            self.next();
            self.struct_type()?
        } else {
            return Ok(None);
        };
        self.expect(Kind::CloseParen, "`)`")?;
        let operand = self.unary()?;
        Ok(Some(self.tree.add(Expr::Convert(UnaryOp::AsInt, ty, operand))))
    }

    /// An operation that starts with a word of machines, if that comes next.
    pub(in crate::tac::loose) fn machine_operation(&mut self) -> Parsed<Option<ExprId>> {
        let word = self.word_at(0);
        let expr = match (UnaryOp::named(word), Builtin::named(word)) {
            _ if word == "load"
                && let Some(bytes) = self.bytes()? =>
            {
                Expr::Load(bytes)
            }
            (Some(op), _)
                if op.converts()
                    && let Some(ty) = self.sized_at(1).filter(|_| self.kind_at(2) != Kind::End) =>
            {
                self.skip(2);
                Expr::Convert(op, Type::of(ty), self.unary()?)
            }
            (Some(op), _) if op.converts() && self.next_at(1) == Next::Operand => {
                let error = self.error(self.peek(), format!("`{word}` needs the type of its result"));
                return Err(error
                    .help(format!("write it as in `{word} {} x`", op.result_for(Scalar::Int).sized_name())));
            }
            (Some(op), _) if !op.converts() && self.eat_leading_word() => Expr::Unary(op, self.unary()?),
            (_, Some(Builtin::VaArg))
                if self.kind_at(1) == Kind::Name && self.next_at(1) == Next::Operand =>
            {
                self.next();
                let ty = self.type_name()?;
                Expr::Builtin(Builtin::VaArg, Some(ty), self.builtin_operands(Builtin::VaArg)?)
            }
            (_, Some(op)) if op.result().is_some() && op != Builtin::VaArg && self.eat_builtin(op) => {
                Expr::Builtin(op, None, self.builtin_operands(op)?)
            }
            _ => return Ok(None),
        };
        Ok(Some(self.tree.add(expr)))
    }

    /// A statement of machines that assigns nothing, if that comes next.
    pub(in crate::tac::loose) fn machine_statement(&mut self) -> Parsed<Option<Statement>> {
        let word = self.word_at(0);
        Ok(Some(match Builtin::named(word).filter(|op| op.result().is_none()) {
            _ if word == "unreachable" && self.kind_at(1) == Kind::End && self.eat(Kind::Name) => {
                Statement::Unreachable
            }
            _ if word == "store"
                && let Some(bytes) = self.bytes()? =>
            {
                self.expect(Kind::Comma, "`,` and the value")?;
                Statement::StoreBytes(bytes, self.expression()?)
            }
            Some(op) if self.kind_at(1) != Kind::OpenParen && self.eat(Kind::Name) => {
                Statement::Builtin(op, self.builtin_operands(op)?)
            }
            _ => return Ok(None),
        }))
    }

    /// No operator of a variable is followed by a comma, where the word is the whole right side.
    fn eat_builtin(&mut self, op: Builtin) -> bool {
        let is_whole = self.depth == 1 && self.follows_assignment_sign();
        let has_comma = self.rest.iter().any(|token| token.kind == Kind::Comma);
        if is_whole && has_comma && op.operands().len() > 1 && self.next_at(1) == Next::Either {
            return self.eat(Kind::Name);
        }
        self.eat_leading_word()
    }

    fn builtin_operands(&mut self, op: Builtin) -> Parsed<List> {
        let opened = self.tree.open_list();
        for index in 0..op.operands().len() {
            if index > 0 {
                self.expect(
                    Kind::Comma,
                    &format!("`,`, as `{}` has {} operands", op.name(), op.operands().len()),
                )?;
            }
            let item = Item { token: self.peek(), value: Some(self.expression()?) };
            self.tree.add_item(item);
        }
        Ok(self.tree.close_list(opened))
    }

    /// `load` or `store` with its type and address, unless the word is a variable.
    fn bytes(&mut self) -> Parsed<Option<Bytes>> {
        let is_volatile = self.word_at(1) == "volatile";
        let at = 1 + usize::from(is_volatile);
        let textbook = self.scalar_at(at).filter(|scalar| matches!(scalar, Scalar::Int | Scalar::Float));
        let Some(scalar) = self.sized_at(at).or(textbook) else {
            if self.next_at(1) != Next::Operand {
                return Ok(None);
            }
            let error = self.error(self.peek(), format!("`{}` needs the type of its bytes", self.word_at(0)));
            return Err(error.help("write it as in `x = load i32 p` or `store i32 p, x`; a cell is `*p`"));
        };
        self.skip(at + 1);
        let addressing = if is_volatile { Addressing::Volatile } else { Addressing::Bytes };
        Ok(Some(Bytes { addressing, ty: Type::of(scalar), address: self.expression()? }))
    }
}
