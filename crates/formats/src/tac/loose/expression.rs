//! The grammar of expressions, with C's precedence.

use cfgopt_ir::{BinaryOp, Const, Scalar, UnaryOp};

use super::lexer::{Kind, Token};
use super::parser::{Parsed, Parser};
use super::spellings::{Keyword, may_be_keyword};
use super::syntax::{Arguments, Callee, Expr, ExprId, Item};
use crate::tac::common::literal;

/// How deeply an expression may nest. Parsing and lowering recurse this far.
const MAX_DEPTH: u32 = 256;

pub(super) const STAR: Kind = Kind::Operator(BinaryOp::Mul);
pub(super) const PLUS: Kind = Kind::Operator(BinaryOp::Add);
pub(super) const MINUS: Kind = Kind::Operator(BinaryOp::Sub);

fn precedence(op: BinaryOp) -> u8 {
    use BinaryOp::*;
    match op {
        Or => 1,
        And => 2,
        BitOr => 3,
        BitXor => 4,
        BitAnd => 5,
        Eq | Ne | FEq | FNe => 6,
        Lt | Le | Gt | Ge | ULt | ULe | UGt | UGe | FLt | FLe | FGt | FGe => 7,
        Shl | Shr | UShr | RotateLeft | RotateRight | Min | Max | UMin | UMax | FMin | FMax => 8,
        Add | Sub | FAdd | FSub => 9,
        Mul | Div | Rem | FloorDiv | UDiv | URem | MulHigh | UMulHigh | FMul | FDiv => 10,
    }
}

/// `2.5` for `2.5f`.
#[inline]
fn without_c_suffix(number: &str) -> &str {
    number.strip_suffix(['f', 'F']).filter(|digits| digits.contains('.')).unwrap_or(number)
}

impl<'a> Parser<'_, 'a> {
    #[inline(always)]
    pub(super) fn expression(&mut self) -> Parsed<ExprId> {
        let first = self.unary()?;
        if self.peek().kind == Kind::End { Ok(first) } else { self.operators(first, 0) }
    }

    /// Extends `lhs` by the operators that bind more tightly than `above`.
    fn operators(&mut self, mut lhs: ExprId, above: u8) -> Parsed<ExprId> {
        let depth = self.depth;
        while let Some(op) = self.binary_operator().filter(|&op| precedence(op) > above) {
            self.descend()?;
            if self.is_digraph(STAR, STAR) {
                let error = self
                    .error(self.peek(), "`**` could be a power, which TAC lacks, or a product with a load");
                return Err(error.help("multiply, or write `* *p`"));
            }
            let (operator, calls_before) = (self.next(), self.calls);
            let mut rhs = self.unary()?;
            if self.peek().kind != Kind::End {
                rhs = self.operators(rhs, precedence(op))?;
            }
            if self.calls > calls_before && matches!(op, BinaryOp::And | BinaryOp::Or) {
                let error =
                    self.error(operator, "the call on the right of this operator may or may not be skipped");
                return Err(error.help("use a branch to skip it, or make it in a statement of its own"));
            }
            lhs = self.tree.add(Expr::Binary(op, lhs, rhs));
        }
        self.depth = depth;
        Ok(lhs)
    }

    #[inline]
    fn binary_operator(&self) -> Option<BinaryOp> {
        match self.peek().kind {
            Kind::Operator(op) => Some(op),
            Kind::Equals if self.in_condition => Some(BinaryOp::Eq),
            Kind::Name if let Some(Keyword::Binary(op)) = self.keyword_at(0) => Some(op),
            Kind::Name => BinaryOp::named(self.text(self.peek())),
            _ => None,
        }
    }

    #[inline]
    fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let message = format!("this expression is more than {MAX_DEPTH} operations deep");
            return Err(self.error(self.peek(), message).help("compute parts of it into temporaries"));
        }
        Ok(())
    }

    /// An operand with its prefixes and suffixes.
    #[inline(always)]
    pub(super) fn unary(&mut self) -> Parsed<ExprId> {
        if self.peek().kind == Kind::Name
            && !matches!(self.kind_at(1), Kind::OpenParen | Kind::OpenBracket)
            && (self.kind_at(1) == Kind::End || !may_be_keyword(self.text(self.peek()).as_bytes()))
        {
            let name = self.next();
            return Ok(self.tree.add(Expr::Name(name)));
        }
        self.nested_unary()
    }

    fn nested_unary(&mut self) -> Parsed<ExprId> {
        if self.peek().kind == Kind::Number && self.kind_at(1) != Kind::OpenBracket {
            return self.literal().map(|value| self.tree.add(Expr::Literal(value)));
        }
        let depth = self.depth;
        self.descend()?;
        let operand = self.prefixed();
        self.depth = depth;
        operand
    }

    #[inline(always)]
    fn prefixed(&mut self) -> Parsed<ExprId> {
        let (skipped, op) = match self.peek().kind {
            STAR => (1, None),
            MINUS if self.is_digraph(MINUS, MINUS) => {
                return Err(self.error(self.peek(), "`--` could be a decrement or two signs"));
            }
            MINUS if !self.is_negative_number_at(0) => (1, Some(UnaryOp::Neg)),
            PLUS if self.follows_assignment_sign()
                && matches!(self.kind_at(1), Kind::Name | Kind::Number)
                && self.kind_at(2) == Kind::End =>
            {
                self.next();
                return self.unary();
            }
            Kind::Bang => (1, Some(UnaryOp::Not)),
            Kind::Tilde => (1, Some(UnaryOp::BitNot)),
            Kind::OpenParen if let Some(op) = self.cast() => (3, Some(op)),
            Kind::OpenParen if let Some(cast) = self.machine_cast()? => return Ok(cast),
            Kind::Name if let Some(operation) = self.machine_operation()? => return Ok(operation),
            Kind::Name => match self.keyword_at(0) {
                Some(Keyword::Unary(UnaryOp::Not)) if self.is_prefix_operator() => return self.negation(),
                Some(Keyword::Unary(op)) if self.is_prefix_operator() => (1, Some(op)),
                Some(Keyword::Binary(BinaryOp::Sub))
                    if self.is_prefix_operator() && self.text(self.peek()).len() == "minus".len() =>
                {
                    (1, Some(UnaryOp::Neg))
                }
                Some(Keyword::Alloc) if self.is_prefix_operator() => {
                    self.next();
                    let cells = self.expression()?;
                    return Ok(self.tree.add(Expr::Alloc(cells)));
                }
                _ => return self.suffixed(),
            },
            _ => return self.suffixed(),
        };
        self.rest = &self.rest[skipped..];
        let operand = self.unary()?;
        Ok(self.tree.add(op.map_or(Expr::Deref(operand), |op| Expr::Unary(op, operand))))
    }

    pub(super) fn follows_assignment_sign(&self) -> bool {
        let last = self.lexer.tokens.iter().rev().nth(self.rest.len());
        last.is_some_and(|last| matches!(last.kind, Kind::Equals | Kind::Assign))
    }

    /// The word `not` binds loosely in some languages, and tightly in others.
    fn negation(&mut self) -> Parsed<ExprId> {
        let word = self.next();
        let operand = self.unary()?;
        if self.binary_operator().is_some_and(|op| !matches!(op, BinaryOp::And | BinaryOp::Or)) {
            let error = self.error(word, "`not` could apply to its operand or to the whole comparison");
            return Err(error.help("add parentheses"));
        }
        Ok(self.tree.add(Expr::Unary(UnaryOp::Not, operand)))
    }

    /// As `word(…)` it is read as a call, in case a function has that name.
    fn is_prefix_operator(&self) -> bool {
        self.is_prefix_word() && !self.is_digraph(Kind::Name, Kind::OpenParen)
    }

    fn cast(&self) -> Option<UnaryOp> {
        if self.kind_at(2) != Kind::CloseParen || self.kind_at(3) == Kind::End {
            return None;
        }
        match self.scalar_at(1)? {
            Scalar::Float => Some(UnaryOp::IntToFloat),
            Scalar::Int => Some(UnaryOp::FloatToInt),
            Scalar::Char => Some(UnaryOp::AsChar),
            _ => None,
        }
    }

    /// Whether an operand follows the current name, which then cannot be a variable.
    pub(super) fn is_prefix_word(&self) -> bool {
        match self.kind_at(1) {
            Kind::Name
                if self.machine_operator_at(1).is_some() && self.keyword_at(2) != Some(Keyword::Goto) =>
            {
                false
            }
            Kind::Name if matches!(self.kind_at(2), Kind::Name | Kind::Number | Kind::Char | MINUS) => {
                !matches!(self.keyword_at(1), Some(Keyword::Binary(_) | Keyword::Goto | Keyword::Then))
            }
            Kind::Name | Kind::Number | Kind::Char | Kind::Str | Kind::OpenParen => true,
            _ => self.is_negative_number_at(1) && !self.peek().touches(self.rest[1]),
        }
    }

    #[inline]
    fn is_negative_number_at(&self, ahead: usize) -> bool {
        self.kind_at(ahead) == MINUS
            && self.kind_at(ahead + 1) == Kind::Number
            && self.rest[ahead].touches(self.rest[ahead + 1])
    }

    fn suffixed(&mut self) -> Parsed<ExprId> {
        let mut operand = if let Some((callee, args)) = self.call()? {
            self.tree.add(Expr::Call(callee, args))
        } else {
            self.primary()?
        };
        while self.peek().kind == Kind::OpenBracket && !self.starts_case_list() {
            loop {
                self.descend()?;
                self.next();
                let index = self.expression()?;
                operand = self.tree.add(Expr::Index(operand, index));
                if self.peek().kind != Kind::Comma {
                    break;
                }
                self.tree.lists_indexes = true;
            }
            self.expect(Kind::CloseBracket, "`]`")?;
        }
        Ok(operand)
    }

    fn starts_case_list(&self) -> bool {
        let after_value = if self.kind_at(1) == MINUS { 3 } else { 2 };
        self.kind_at(after_value) == Kind::Colon || self.kind_at(1) == Kind::CloseBracket
    }

    /// A call in any of its forms, if that is what comes next.
    #[inline]
    pub(super) fn call(&mut self) -> Parsed<Option<(Callee, Arguments)>> {
        let callee = match (self.kind_at(0), self.kind_at(1), self.kind_at(2)) {
            (Kind::Name, Kind::OpenParen, Kind::Name) if self.eat_keyword(Keyword::Call) => {
                self.next();
                let call = self.call_of_pushed()?;
                self.expect(Kind::CloseParen, "`)`")?;
                return Ok(Some(call));
            }
            (Kind::Name, Kind::OpenParen, _) => Callee::Bare(self.next()),
            (Kind::Name, Kind::Name, Kind::OpenParen) if self.eat_keyword(Keyword::Call) => {
                Callee::Named(self.next())
            }
            (Kind::Name, Kind::Name, _) if self.calls_pushed() && self.eat_keyword(Keyword::Call) => {
                return self.call_of_pushed().map(Some);
            }
            (Kind::Name, STAR, second)
                if self.kind_at(if second == MINUS { 4 } else { 3 }) == Kind::OpenParen
                    && self.eat_keyword(Keyword::Call) =>
            {
                self.next();
                Callee::Pointer(self.primary()?)
            }
            _ => return Ok(None),
        };
        self.expect(Kind::OpenParen, "`(`")?;
        self.calls += 1;
        let argument = |parser: &mut Self| {
            let token = parser.peek();
            Ok(Item {
                token,
                value: if parser.eat(Kind::Ellipsis) { None } else { Some(parser.crossing()?) },
            })
        };
        Ok(Some((callee, Arguments::Listed(self.list(Kind::CloseParen, argument)?))))
    }

    /// Tells `call f` from a variable named `call` before a word of the canonical form.
    fn calls_pushed(&self) -> bool {
        matches!(self.kind_at(2), Kind::End | Kind::Comma)
            || self
                .machine_operator_at(1)
                .is_none_or(|_| self.kind_at(2) == Kind::Number && self.kind_at(3) == Kind::End)
                && !matches!(
                    self.keyword_at(1),
                    Some(Keyword::Goto | Keyword::Then | Keyword::Binary(BinaryOp::FloorDiv))
                )
    }

    /// `f`, `f, 2` or `f 2`.
    fn call_of_pushed(&mut self) -> Parsed<(Callee, Arguments)> {
        const WANTED: &str = "the number of `param` statements that the call takes";
        let (callee, mut count) = (Callee::Named(self.next()), None);
        if self.eat(Kind::Comma) || self.peek().kind == Kind::Number {
            count = Some(self.text(self.peek()).parse().map_err(|_| self.expected(WANTED))?);
            self.next();
        }
        self.calls += 1;
        Ok((callee, Arguments::Pushed(count)))
    }

    /// An expression, which may state its type with a suffix.
    #[inline(always)]
    pub(super) fn crossing(&mut self) -> Parsed<ExprId> {
        let (value, colon) = (self.expression()?, self.peek());
        Ok(self.annotation()?.map_or(value, |ty| self.tree.add(Expr::Stated(value, ty, colon))))
    }

    pub(super) fn primary(&mut self) -> Parsed<ExprId> {
        let token = self.peek();
        let expr = match token.kind {
            Kind::Name => Expr::Name(self.next()),
            Kind::Char if !self.is_quoted_text(token) => Expr::Literal(self.literal()?),
            Kind::Number | MINUS => Expr::Literal(self.literal()?),
            Kind::Str | Kind::Char => {
                literal::unescape(self.text(token)).map_err(|problem| self.error(token, problem))?;
                Expr::Str(self.next())
            }
            Kind::Operator(BinaryOp::BitAnd) => {
                self.next();
                Expr::AddressOf(self.expect(Kind::Name, "a name after `&`")?)
            }
            Kind::Operator(BinaryOp::And) => {
                self.next();
                Expr::LabelAddress(self.label()?)
            }
            Kind::OpenParen => {
                self.next();
                let inner = self.expression()?;
                self.expect(Kind::CloseParen, "`)`")?;
                return Ok(inner);
            }
            _ => return Err(self.expected("an operand")),
        };
        Ok(self.tree.add(expr))
    }

    /// Single quotes around anything but one character make a string.
    fn is_quoted_text(&self, token: Token) -> bool {
        literal::unescape(self.text(token)).is_ok_and(|text| text.chars().count() != 1)
    }

    /// A number, with its minus sign if it has one, or a character.
    #[inline]
    pub(super) fn literal(&mut self) -> Parsed<Const> {
        let negative = self.eat(MINUS);
        let token = self.peek();
        let value = match token.kind {
            Kind::Number => literal::number(without_c_suffix(self.text(token)), negative),
            Kind::Char if !negative => literal::unescape(self.text(token)).and_then(|text| {
                text.parse()
                    .map(Const::Char)
                    .map_err(|_| "single quotes hold one character; use double quotes for a string")
            }),
            _ => return Err(self.expected("a number")),
        };
        self.next();
        value.map_err(|problem| self.error(token, problem))
    }
}
