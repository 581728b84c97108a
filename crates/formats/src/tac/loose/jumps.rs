//! The grammar of jumps.

use cfgopt_ir::Const;

use super::lexer::{Kind, Token};
use super::parser::{Parsed, Parser};
use super::spellings::{Keyword, is_numbered_label};
use super::syntax::{Expr, ExprId, Item, Statement};

impl Parser<'_, '_> {
    /// A name or a statement's number.
    #[inline]
    pub(super) fn label(&mut self) -> Parsed<Token> {
        use Kind::{CloseBracket, CloseParen, Name, Number, OpenBracket, OpenParen};
        let leads_label =
            |word: &str| ["label", "to", "line"].iter().any(|known| word.eq_ignore_ascii_case(known));
        let (at, len) = match [0, 1, 2].map(|ahead| self.kind_at(ahead)) {
            [Name, Name | Number, Kind::End] if leads_label(self.text(self.peek())) => (1, 2),
            [Name | Number, Kind::Colon, Kind::End] => (0, 2),
            [Name | Number, ..] => (0, 1),
            [OpenParen, Name | Number, CloseParen] | [OpenBracket, Number, CloseBracket] => (1, 3),
            _ => return Err(self.expected("a label")),
        };
        let label = self.rest[at];
        self.skip(len);
        Ok(label)
    }

    #[inline]
    pub(super) fn eat_goto(&mut self) -> bool {
        self.eat_keyword(Keyword::Goto)
            || self.kind_at(2) != Kind::End && self.eat_keyword(Keyword::Go) && self.eat_word("to")
    }

    /// What is left of `goto L` or `goto L if c`.
    #[inline]
    pub(super) fn jump(&mut self) -> Parsed<Statement> {
        let target = self.label()?;
        let Some(word @ (Keyword::If | Keyword::IfFalse)) = self.keyword_at(0) else {
            return Ok(Statement::Goto(target));
        };
        self.next();
        let (condition, when) = self.test(word == Keyword::If)?;
        Ok(Statement::If { condition, when, target, otherwise: None })
    }

    /// A condition, and the truth on which to jump. A word on either side of it may reverse `when`.
    #[inline]
    fn test(&mut self, mut when: bool) -> Parsed<(ExprId, bool)> {
        if let Some(Keyword::Literal(truth)) = self.keyword_at(0).filter(|_| self.is_prefix_word()) {
            when = when == (truth == Const::Bool(true));
            self.next();
        }
        self.in_condition = true;
        let condition = self.expression()?;
        let is_goto = self.text(self.peek()) == "goto";
        let at = usize::from(self.text(self.peek()).eq_ignore_ascii_case("is"));
        if !is_goto && let Some(Keyword::Literal(truth)) = self.keyword_at(at) {
            when = when == (truth == Const::Bool(true));
            self.skip(at + 1);
        }
        Ok((condition, when))
    }

    pub(super) fn branch(&mut self, word: Token, when: bool) -> Parsed<Statement> {
        if self.kind_at(2) == Kind::End && self.keyword_at(0) == Some(Keyword::Goto) {
            let help = format!("write `{} x goto {}`", self.text(word), self.text(self.rest[1]));
            return Err(self.error(word, "this branch has no condition").help(help));
        }
        let (condition, when) = self.test(when)?;
        let leads_label = self.eat_goto() || {
            let has_then =
                !self.eat(Kind::Comma) && !self.eat(Kind::Colon) && self.eat_keyword(Keyword::Then);
            self.eat_goto() || has_then && self.keyword_at(0).is_none() && self.ends_label_at(1)
        };
        // Otherwise only something that is plainly a label is taken for one.
        if !leads_label && !is_numbered_label(self.text(self.peek())) {
            return Err(self.expected("`goto`"));
        }
        let (target, mut otherwise) = (self.label()?, None);
        if self.peek().kind != Kind::End {
            let has_else =
                self.keyword_at(usize::from(self.peek().kind == Kind::Comma)) == Some(Keyword::Else);
            if has_else {
                self.eat(Kind::Comma);
                self.next();
            }
            if self.eat_goto() || has_else {
                otherwise = Some(self.label()?);
            }
        }
        Ok(Statement::If { condition, when, target, otherwise })
    }

    fn ends_label_at(&self, ahead: usize) -> bool {
        self.kind_at(ahead) == Kind::End || self.keyword_at(ahead) == Some(Keyword::Else)
    }

    pub(super) fn switch(&mut self) -> Parsed<Statement> {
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

    pub(super) fn computed_goto(&mut self) -> Parsed<Statement> {
        let address = self.primary()?;
        let open = self.expect(Kind::OpenBracket, "`[` and the labels that the jump may reach")?;
        let targets =
            self.list(Kind::CloseBracket, |parser| Ok(Item { token: parser.label()?, value: None }))?;
        if self.tree.items(&targets).is_empty() {
            return Err(self.error(open, "a computed jump needs at least one label"));
        }
        Ok(Statement::ComputedGoto(address, targets))
    }
}
