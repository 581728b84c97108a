//! The syntax tree, and how `--emit ast` prints it.

use std::fmt;

use cfgopt_formats::Span;
use cfgopt_ir::BinaryOp;

use crate::lexer::Token;

pub(crate) struct Program<'a> {
    pub(crate) functions: Vec<Function<'a>>,
    /// How many expressions there are.
    pub(crate) expressions: usize,
}

pub(crate) struct Function<'a> {
    pub(crate) name: Token<'a>,
    pub(crate) params: Vec<Token<'a>>,
    pub(crate) locals: Vec<Token<'a>>,
    pub(crate) body: Vec<Statement<'a>>,
    pub(crate) result: Expr<'a>,
}

pub(crate) enum Statement<'a> {
    Assign(Expr<'a>, Expr<'a>),
    Output(Expr<'a>),
    Error(Expr<'a>),
    If(Expr<'a>, Vec<Self>, Vec<Self>),
    While(Expr<'a>, Vec<Self>),
}

pub(crate) struct Expr<'a> {
    /// Its index in the tables that later phases keep.
    pub(crate) id: usize,
    pub(crate) span: Span,
    pub(crate) kind: ExprKind<'a>,
}

pub(crate) enum ExprKind<'a> {
    Number(i64),
    Null,
    Input,
    Name(&'a str),
    AddressOf(&'a str),
    Binary(BinaryOp, Box<[Expr<'a>; 2]>),
    Alloc(Box<Expr<'a>>),
    Deref(Box<Expr<'a>>),
    Field(Box<Expr<'a>>, &'a str),
    /// The callee, and then the arguments.
    Call(Vec<Expr<'a>>),
    /// The names of the fields, and their values.
    Record(Vec<Token<'a>>, Vec<Expr<'a>>),
}

impl<'a> Expr<'a> {
    pub(crate) fn operands(&self) -> &[Self] {
        match &self.kind {
            ExprKind::Binary(_, operands) => &**operands,
            ExprKind::Alloc(inner) | ExprKind::Deref(inner) | ExprKind::Field(inner, _) => {
                std::slice::from_ref(inner)
            }
            ExprKind::Call(operands) | ExprKind::Record(_, operands) => operands,
            _ => &[],
        }
    }

    /// Visits the operands, and then the expression itself.
    pub(crate) fn walk<'t>(&'t self, visit: &mut impl FnMut(&'t Self)) {
        for operand in self.operands() {
            operand.walk(visit);
        }
        visit(self);
    }
}

impl<'a> Statement<'a> {
    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expr<'a>> {
        let (Self::Assign(first, _)
        | Self::Output(first)
        | Self::Error(first)
        | Self::If(first, ..)
        | Self::While(first, _)) = self;
        std::iter::once(first).chain(if let Self::Assign(_, value) = self { Some(value) } else { None })
    }

    /// The lists of statements inside it, each with its name in the printed tree.
    fn parts(&self) -> Vec<(&'static str, &[Self])> {
        match self {
            Self::If(_, then, otherwise) => vec![("then", then), ("else", otherwise)],
            Self::While(_, body) => vec![("do", body)],
            _ => Vec::new(),
        }
    }

    /// Visits each statement, and then those inside it.
    fn walk<'t>(statements: &'t [Self], visit: &mut impl FnMut(&'t Self)) {
        for statement in statements {
            visit(statement);
            for (_, inner) in statement.parts() {
                Self::walk(inner, visit);
            }
        }
    }
}

impl<'a> Function<'a> {
    /// The parameters, and then the locals.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &Token<'a>> {
        self.params.iter().chain(&self.locals)
    }

    pub(crate) fn each_statement<'t>(&'t self, mut visit: impl FnMut(&'t Statement<'a>)) {
        Statement::walk(&self.body, &mut visit);
    }

    /// Each after its operands.
    pub(crate) fn each_expression<'t>(&'t self, mut visit: impl FnMut(&'t Expr<'a>)) {
        self.each_statement(|statement| statement.expressions().for_each(|expr| expr.walk(&mut visit)));
        self.result.walk(&mut visit);
    }
}

impl fmt::Display for Program<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut tree = Tree(f);
        for function in &self.functions {
            tree.line(0, format_args!("function {}({})", function.name.text, list(&function.params)))?;
            if !function.locals.is_empty() {
                tree.line(1, format_args!("var {}", list(&function.locals)))?;
            }
            function.body.iter().try_for_each(|statement| tree.statement(1, statement))?;
            tree.line(1, "return")?;
            tree.expr(2, &function.result)?;
        }
        Ok(())
    }
}

fn list(names: &[Token<'_>]) -> String {
    names.iter().map(|name| name.text).collect::<Vec<_>>().join(", ")
}

struct Tree<'f, 'w>(&'f mut fmt::Formatter<'w>);

impl Tree<'_, '_> {
    fn line(&mut self, depth: usize, text: impl fmt::Display) -> fmt::Result {
        writeln!(self.0, "{:indent$}{text}", "", indent = 2 * depth)
    }

    fn statement(&mut self, depth: usize, statement: &Statement<'_>) -> fmt::Result {
        let word = match statement {
            Statement::Assign(..) => "assign",
            Statement::Output(_) => "output",
            Statement::Error(_) => "error",
            Statement::If(..) => "if",
            Statement::While(..) => "while",
        };
        self.line(depth, word)?;
        statement.expressions().try_for_each(|expr| self.expr(depth + 1, expr))?;
        for (word, statements) in statement.parts().into_iter().filter(|(_, inner)| !inner.is_empty()) {
            self.line(depth + 1, word)?;
            statements.iter().try_for_each(|inner| self.statement(depth + 2, inner))?;
        }
        Ok(())
    }

    fn expr(&mut self, depth: usize, expr: &Expr<'_>) -> fmt::Result {
        let text = match &expr.kind {
            ExprKind::Number(value) => value.to_string(),
            ExprKind::Null => "null".to_owned(),
            ExprKind::Input => "input".to_owned(),
            ExprKind::Name(name) => (*name).to_owned(),
            ExprKind::AddressOf(name) => format!("&{name}"),
            ExprKind::Binary(op, _) => op.symbol().to_owned(),
            ExprKind::Alloc(_) => "alloc".to_owned(),
            ExprKind::Deref(_) => "deref".to_owned(),
            ExprKind::Field(_, field) => format!("field {field}"),
            ExprKind::Call(_) => "call".to_owned(),
            ExprKind::Record(fields, _) => format!("record {}", list(fields)),
        };
        self.line(depth, text)?;
        expr.operands().iter().try_for_each(|operand| self.expr(depth + 1, operand))
    }
}
