//! Reads one function or the fragment, statement by statement.

use cfgopt_ir::{Claim, EdgeKind, Function, Inst, Operand, Pos, Terminator, Unassigned};

use super::lexer::{Ending, Lexer};
use super::lower::Lowering;
use super::outline::{Body, Outline, Stretch};
use super::outputs::split_names;
use super::parser::Parser;
use super::scope::Scope;
use super::syntax::{Binding, Statement, Tree};
use crate::diagnostic::MAX_ERRORS;
use crate::flow::{Flow, check_arity};
use crate::tac::types::{Annotations, Draft};
use crate::{Diagnostic, Span};

/// A typical statement's length in bytes, to size tables by.
pub(super) const STATEMENT_BYTES: usize = 20;

/// `a // b`, which is a division in some languages if `b` is a variable or number.
struct PossibleDivision<'a> {
    divisor: &'a str,
    span: Span,
}

pub(super) fn read_body<'a>(outline: &'a Outline<'a>, body: &Body<'a>) -> Result<Draft, Vec<Diagnostic>> {
    let symbols = &outline.symbols;
    let mut func =
        body.symbol.map_or_else(Function::fragment, |symbol| Function::new(symbols.name(symbol), symbol));
    func.pos = body.pos;
    let expected =
        body.stretches.iter().map(|(start, end)| end - start.offset).sum::<usize>() / STATEMENT_BYTES;
    let mut lowering = Lowering {
        flow: Flow::new(func, Claim::Exact, expected),
        scope: Scope::new(symbols, expected * 3 / 4),
        symbols,
        phis: Vec::new(),
        annotations: Annotations::default(),
        has_types: false,
        pos: body.pos,
    };
    lowering.parameters(&body.params);
    let mut divisions = Vec::new();
    for &stretch in &body.stretches {
        lowering.stretch(outline.text, stretch, &mut divisions);
    }
    lowering.refuse_divisions(&divisions);
    lowering.finish(outline)
}

impl<'a> Lowering<'a> {
    fn parameters(&mut self, bindings: &[Binding<'a>]) {
        for &binding in bindings {
            if self.scope.lookup(binding.name.text).is_some() {
                let message = format!("two parameters are named `{}`", binding.name.text);
                self.flow.errors.push(Diagnostic::new(self.span(binding.name), message));
            }
            self.declare(binding);
        }
        let params = self.flow.func.vars().collect();
        self.flow.func.set_params(params);
    }

    fn stretch(&mut self, text: &'a str, (start, end): Stretch, divisions: &mut Vec<PossibleDivision<'a>>) {
        let mut lexer = Lexer::new(&text[..end], start);
        let mut tree = Tree::default();
        while !lexer.is_done() && self.flow.errors.len() <= MAX_ERRORS {
            let follows_semicolon = lexer.ending == Ending::Semicolon;
            lexer.next_statement();
            let parsed = Parser::new(&lexer, &mut tree).labelled_statement();
            if follows_semicolon && parsed.is_err() && !Parser::new(&lexer, &mut tree).looks_like_assignment()
            {
                lexer.skip_line();
                lexer.ending = Ending::Line;
                continue;
            }
            self.pos.line = lexer.line;
            for &label in &tree.labels {
                self.flow.define_label(label.text, lexer.span(label));
            }
            self.pos.column = lexer.tokens[2 * tree.labels.len()].column;
            match parsed {
                Ok(statement) => {
                    self.statement(&tree, &statement);
                    if lexer.ending != Ending::Line {
                        self.comment(&lexer, &statement, divisions);
                    }
                }
                Err(error) => self.flow.errors.push(error),
            }
        }
    }

    /// Makes sure that the comment after a statement hides no code, and obeys it if it is a directive.
    fn comment(
        &mut self,
        lexer: &Lexer<'a>,
        statement: &Statement<'a>,
        divisions: &mut Vec<PossibleDivision<'a>>,
    ) {
        let span = Span::from(Pos { column: lexer.tokens[lexer.tokens.len() - 1].column + 1, ..self.pos });
        match (lexer.ending, statement) {
            (Ending::Comment(text), Statement::Empty) => {
                let Some(names) = text.strip_prefix("inputs:") else { return };
                self.flow.func.set_unassigned(Unassigned::Input);
                split_names(names).for_each(|name| _ = self.scope.var(&mut self.flow.func, name));
            }
            (Ending::Comment(text), Statement::Return(None) | Statement::Print(_))
                if self.pos.column == lexer.tokens[lexer.tokens.len() - 2].column
                    && text.parse::<i64>().is_ok() =>
            {
                let error =
                    Diagnostic::new(span, format!("`#{text}` could be a comment or the number {text}"));
                self.flow.errors.push(error.help("drop the `#` for a number, or use words in a comment"));
            }
            (
                Ending::Slashes(text),
                Statement::Assign(..)
                | Statement::Store(..)
                | Statement::Return(Some(_))
                | Statement::Print(_),
            ) => divisions.push(PossibleDivision { divisor: text.trim_end_matches(';').trim_end(), span }),
            _ => {}
        }
    }

    fn refuse_divisions(&mut self, divisions: &[PossibleDivision<'a>]) {
        for &PossibleDivision { divisor, span } in divisions {
            let name = divisor.trim_start_matches('-');
            let is_number = name.starts_with(|c: char| c.is_ascii_digit()) && name.parse::<f64>().is_ok();
            if is_number || self.scope.lookup(name).is_some() || self.symbols.lookup(name).is_some() {
                let error = Diagnostic::new(span, format!("`// {divisor}` could be a comment or a division"));
                self.flow.errors.push(error.help("write `floordiv` to divide, or start a comment with `#`"));
            }
        }
    }

    fn finish(mut self, outline: &Outline<'a>) -> Result<Draft, Vec<Diagnostic>> {
        // Past the limit the body was not read to its end, so labels would only seem undefined.
        if self.flow.errors.len() <= MAX_ERRORS {
            self.flow.close();
        }
        if !self.flow.errors.is_empty() {
            return Err(self.flow.errors);
        }
        self.connect_phis();
        let is_fragment = self.flow.func.is_fragment();
        let named_outputs = if is_fragment { self.named_outputs(&outline.live_out) } else { None };
        self.has_types |= self.scope.resolve(&mut self.flow.func, &mut self.flow.errors);
        self.check_resolved_code();
        if !self.flow.errors.is_empty() {
            return Err(self.flow.errors);
        }
        if is_fragment {
            let outputs = named_outputs.unwrap_or_else(|| self.inferred_outputs());
            self.flow.func.set_outputs(outputs);
        }
        Ok(Draft { func: self.flow.func, annotations: self.annotations, has_types: self.has_types })
    }

    /// The checks that have to wait until names have their meanings.
    fn check_resolved_code(&mut self) {
        let Flow { func, errors, .. } = &mut self.flow;
        let check_call = |call: cfgopt_ir::Call, pos: Pos, errors: &mut Vec<Diagnostic>| {
            if let Some(callee) = func.symbol_of(call.callee) {
                errors.extend(
                    check_arity(self.symbols, callee, func.operands(call.args).len(), pos.into()).err(),
                );
            }
        };
        let in_memory = |operand: Operand| operand.var().is_some_and(|var| !func.is_register(var));
        for block in func.blocks() {
            for (index, stmt) in func.stmts(block).iter().enumerate() {
                match stmt.inst {
                    Inst::Call(call) => check_call(call, stmt.pos, errors),
                    Inst::Catch { .. }
                        if index > 0
                            || func
                                .preds(block)
                                .iter()
                                .any(|&edge| func.edge_kind(edge) != EdgeKind::Unwind) =>
                    {
                        let message =
                            "`catch` must come first after a label that is reached only by `unwind`";
                        errors.push(Diagnostic::new(stmt.pos, message));
                    }
                    _ => {}
                }
            }
            if let Terminator::Invoke(call) = func.terminator(block) {
                check_call(call, func.terminator_pos(block), errors);
            }
            let params = func.block_params(block);
            let args = func.preds(block).iter().flat_map(|&edge| func.args(edge)).copied();
            if !params.is_empty() && params.iter().map(|&param| param.into()).chain(args).any(in_memory) {
                let error = Diagnostic::new(
                    func.block_pos(block),
                    "a phi here names a global or a variable whose address is taken",
                );
                errors.push(error.help("copy it to a plain variable first"));
            }
        }
    }
}
