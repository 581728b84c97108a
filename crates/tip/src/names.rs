//! What each name refers to.

use std::collections::HashMap;

use cfgopt_formats::{Diagnostic, Diagnostics};

use crate::ast::{Expr, ExprKind, Program, Statement};
use crate::lexer::Token;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meaning {
    /// An index among the function's parameters and locals.
    Variable(usize),
    Function(usize),
}

pub(crate) struct Names {
    /// For each expression that is a name or `&name`.
    meanings: Vec<Option<Meaning>>,
    /// For each function, whether each variable has its address taken.
    pub(crate) is_addressed: Vec<Vec<bool>>,
}

impl Names {
    pub(crate) fn of(&self, expr: &Expr<'_>) -> Option<Meaning> {
        self.meanings[expr.id]
    }

    pub(crate) fn is_mentioned(&self, function: usize) -> bool {
        self.meanings.contains(&Some(Meaning::Function(function)))
    }
}

type Scope<'a> = HashMap<&'a str, (usize, Token<'a>)>;

fn declare<'t, 'a: 't>(
    names: impl Iterator<Item = &'t Token<'a>>,
    errors: &mut Vec<Diagnostic>,
) -> Scope<'a> {
    let mut scope = Scope::new();
    for (index, &name) in names.enumerate() {
        let (first, earlier) = *scope.entry(name.text).or_insert((index, name));
        if first != index {
            let error = Diagnostic::new(name.span, format!("`{}` is declared twice", name.text));
            errors.push(error.related(earlier.span, "first declared here"));
        }
    }
    scope
}

pub(crate) fn resolve(program: &Program<'_>) -> Result<Names, Diagnostics> {
    let mut errors = Vec::new();
    let function_names = || program.functions.iter().map(|function| &function.name);
    let functions = declare(function_names(), &mut errors);
    let mut names = Names { meanings: vec![None; program.expressions], is_addressed: Vec::new() };
    for function in &program.functions {
        let variables = declare(function.variables(), &mut errors);
        let mut is_addressed = vec![false; function.variables().count()];
        function.each_expression(|expr| match &expr.kind {
            &(ExprKind::Name(name) | ExprKind::AddressOf(name)) => {
                let variable = variables.get(name).map(|&(index, _)| Meaning::Variable(index));
                names.meanings[expr.id] =
                    variable.or(functions.get(name).map(|&(index, _)| Meaning::Function(index)));
                match (names.of(expr), &expr.kind) {
                    (None, _) if errors.len() < 100 => {
                        let known = function.variables().chain(function_names()).map(|token| token.text);
                        let error = Diagnostic::new(expr.span, format!("`{name}` is not declared"))
                            .help(format!("declare it with `var {name};`"));
                        errors.push(error.suggest(name, known));
                    }
                    (Some(Meaning::Variable(index)), ExprKind::AddressOf(_)) => is_addressed[index] = true,
                    (Some(_), ExprKind::AddressOf(_)) => {
                        let message = format!("`{name}` is a function, which is a value without `&`");
                        errors.push(Diagnostic::new(expr.span, message));
                    }
                    _ => {}
                }
            }
            ExprKind::Record(fields, _) => _ = declare(fields.iter(), &mut errors),
            ExprKind::Call(operands)
                if let (ExprKind::Name(name), Some(Meaning::Function(callee))) =
                    (&operands[0].kind, names.of(&operands[0])) =>
            {
                let callee = &program.functions[callee];
                let (takes, given) = (callee.params.len(), operands.len() - 1);
                if takes != given {
                    let plural = if takes == 1 { "" } else { "s" };
                    let text = format!("`{name}` takes {takes} argument{plural}, but the call gives {given}");
                    let error = Diagnostic::new(expr.span, text);
                    errors.push(error.related(callee.name.span, "declared here"));
                }
            }
            _ => {}
        });
        function.each_statement(|statement| {
            if let Statement::Assign(place, _) = statement
                && !is_place(place, &names)
            {
                let message = "only a variable, `*e` or a field of one can be assigned";
                errors.push(Diagnostic::new(place.span, message));
            }
        });
        names.is_addressed.push(is_addressed);
    }
    Diagnostics::check(errors).map(|()| names)
}

fn is_place(expr: &Expr<'_>, names: &Names) -> bool {
    match &expr.kind {
        ExprKind::Name(_) => !matches!(names.of(expr), Some(Meaning::Function(_))),
        ExprKind::Field(record, _) => is_place(record, names),
        kind => matches!(kind, ExprKind::Deref(_)),
    }
}
