//! The language of the rules. Each line is `pattern => result`, perhaps with `if condition`.
//!
//! | Written | Means |
//! |---|---|
//! | `x`, `y`, `z` | Any integer |
//! | `c`, `d` | A literal |
//! | `p`, `q` | A value that is 0 or 1 |
//! | `a OP b`, `neg(a)`, `abs(a)`, `select(…)` | As in TAC. There is no precedence |
//! | `low(a)`, `sext(a)`, `zext(a)` | In a pattern, a cast to a narrower or a wider type. In a result, one to the type that is needed, whichever that is |
//! | `like(x, c)` | `c` cast to the type of `x` |
//! | `bits(x)`, `least(x)`, `greatest(x)` | The width and the limits of that type |
//! | `{a b}` | One rule for each alternative, taken in step with the line's other braces |
//!
//! A pattern also matches with its operands exchanged, where an operator allows that. It sees `x - c` as
//! `x + -c`, `0 - x` as `neg(x)`, `~x` as `x ^ -1` and `!x` as `x == 0`.

use cfgopt_ir::{BinaryOp, UnaryOp};

pub(super) const NAMES: [&str; 7] = ["x", "y", "z", "c", "d", "p", "q"];

/// An index into [`NAMES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Name(pub(super) usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    Anything,
    Literal,
    Truth,
}

impl Name {
    pub(super) fn meaning(self) -> Meaning {
        match self.0 {
            0..3 => Meaning::Anything,
            3..5 => Meaning::Literal,
            _ => Meaning::Truth,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Op {
    Binary(BinaryOp),
    Unary(UnaryOp),
    Low,
    SignExtend,
    ZeroExtend,
    Select,
    Like,
    Bits,
    Least,
    Greatest,
}

#[derive(Clone, Debug)]
pub(super) enum Term {
    Name(Name),
    Number(i64),
    Apply(Op, Box<[Term]>),
}

#[derive(Debug)]
pub(super) struct Rule {
    pub(super) pattern: Term,
    pub(super) result: Term,
    pub(super) condition: Option<Term>,
    line: &'static str,
    /// Which of the line's alternatives it is.
    choice: usize,
}

impl Rule {
    /// Its line with its own alternatives.
    pub(super) fn text(&self) -> String {
        let choose = |(index, part): (usize, &'static str)| match index % 2 {
            0 => part,
            _ => part.split_whitespace().nth(self.choice).expect("the rule was parsed"),
        };
        let chosen: String = self.line.split(['{', '}']).enumerate().map(choose).collect();
        chosen.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

/// The tables are part of the program, so a mistake in one is a panic.
pub(super) fn parse(table: &'static str) -> Vec<Rule> {
    let lines = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut rules = Vec::new();
    for line in lines {
        let tokens = tokens(line);
        let alternatives = tokens.iter().skip_while(|&&token| token != "{").position(|&token| token == "}");
        for choice in 0..alternatives.map_or(1, |end| end - 1) {
            rules.push(
                Parser { tokens: &tokens, choice }.rule(line).unwrap_or_else(|| panic!("bad rule: {line}")),
            );
        }
    }
    rules
}

fn tokens(line: &str) -> Vec<&str> {
    let is_mark = |c: char| "(){},".contains(c);
    let mut tokens = Vec::with_capacity(32);
    for mut word in line.split_ascii_whitespace() {
        while !word.is_empty() {
            let (token, rest) = word.split_at(word.find(is_mark).unwrap_or(word.len()).max(1));
            tokens.push(token);
            word = rest;
        }
    }
    tokens
}

struct Parser<'a> {
    tokens: &'a [&'a str],
    /// Which alternative each pair of braces stands for.
    choice: usize,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<&'a str> {
        let (token, len) = match self.tokens {
            ["{", rest @ ..] => {
                let end = rest.iter().position(|&token| token == "}")?;
                (*rest[..end].get(self.choice)?, end + 2)
            }
            tokens => (*tokens.first()?, 1),
        };
        self.tokens = &self.tokens[len..];
        Some(token)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.tokens.first() == Some(&token) && self.next().is_some()
    }

    fn rule(mut self, line: &'static str) -> Option<Rule> {
        let pattern = self.operation().filter(|_| self.eat("=>"))?;
        let result = self.operation()?;
        let condition = if self.eat("if") { Some(self.operation()?) } else { None };
        self.tokens.is_empty().then_some(Rule { pattern, result, condition, line, choice: self.choice })
    }

    fn operation(&mut self) -> Option<Term> {
        use BinaryOp::*;
        const TEXTBOOK: [BinaryOp; 19] = [
            Add, Sub, Mul, Div, Rem, FloorDiv, BitAnd, BitOr, BitXor, Shl, Shr, And, Or, Lt, Le, Gt, Ge, Eq,
            Ne,
        ];
        let lhs = self.term()?;
        if matches!(self.tokens, [] | [")" | "," | "=>" | "if", ..]) {
            return Some(lhs);
        }
        let symbol = self.next()?;
        let op = TEXTBOOK.into_iter().find(|op| op.symbol() == symbol).or_else(|| BinaryOp::named(symbol))?;
        Some(Term::Apply(Op::Binary(op), [lhs, self.term()?].into()))
    }

    fn term(&mut self) -> Option<Term> {
        let op = match self.next()? {
            "(" => return self.operation().filter(|_| self.eat(")")),
            word if let Some(index) = NAMES.iter().position(|&name| name == word) => {
                return Some(Term::Name(Name(index)));
            }
            word if let Ok(number) = word.parse() => return Some(Term::Number(number)),
            "neg" => Op::Unary(UnaryOp::Neg),
            "low" => Op::Low,
            "sext" => Op::SignExtend,
            "zext" => Op::ZeroExtend,
            "select" => Op::Select,
            "like" => Op::Like,
            "bits" => Op::Bits,
            "least" => Op::Least,
            "greatest" => Op::Greatest,
            word => Op::Unary(UnaryOp::named(word)?),
        };
        let mut operands = Vec::new();
        while self.eat(if operands.is_empty() { "(" } else { "," }) {
            operands.push(self.operation()?);
        }
        self.eat(")").then(|| Term::Apply(op, operands.into()))
    }
}
