//! Reads one function or the fragment, statement by statement.

use cfgopt_analysis::DefUse;
use cfgopt_ir::{Claim, Const, Function, Operand, Pos, Raw, Storage, Unassigned};

use super::lexer::{Ending, Kind, Lexer, Line};
use super::lower::Lowering;
use super::numbers::Numbering;
use super::outline::{Body, Outline, Stretch, Style};
use super::outputs::split_names;
use super::scope::Scope;
use super::statement::parse;
use super::syntax::{Binding, Statement, Tree};
use crate::diagnostic::MAX_ERRORS;
use crate::flow::Flow;
use crate::tac::types::Draft;
use crate::webs::Annotations;
use crate::{Diagnostic, Span};

/// A typical statement's length in bytes, to size tables by.
pub(super) const STATEMENT_BYTES: usize = 20;

/// `a // b`, which is a division in some languages if `b` is a variable or number.
struct PossibleDivision<'a> {
    divisor: &'a str,
    span: Span,
}

pub(super) fn read_body<'a>(outline: &'a Outline<'a>, body: &Body) -> Result<Draft, Vec<Diagnostic>> {
    let mut lowering = lower(outline, body, Numbering::new(outline.first_line));
    // Only a numbered statement that is jumped to starts a block, and now it is known which are.
    if lowering.numbering.is_used() && lowering.flow.errors.is_empty() {
        lowering = lower(outline, body, lowering.numbering.settle(body)?);
    }
    lowering.finish(outline, body)
}

fn lower<'a>(outline: &'a Outline<'a>, body: &Body, numbering: Numbering<'a>) -> Lowering<'a> {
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
        numbering,
        pushed: Vec::new(),
        annotations: Annotations::default(),
        arrays: rustc_hash::FxHashMap::default(),
        has_types: false,
        line: Line { source: outline.text, number: body.pos.line, start: body.line_start },
        pos: body.pos,
    };
    lowering.parameters(&body.params);
    let mut divisions = Vec::new();
    for &stretch in &body.stretches {
        lowering.stretch(outline.text, stretch, body.heading_label, &mut divisions);
    }
    lowering.refuse_divisions(&divisions);
    lowering
}

impl<'a> Lowering<'a> {
    fn parameters(&mut self, bindings: &[Binding]) {
        for &binding in bindings {
            if self.scope.knows(&self.flow.func, self.line.text(binding.name)) {
                let message = format!("two parameters are named `{}`", self.line.text(binding.name));
                self.flow.errors.push(Diagnostic::new(self.line.span(binding.name), message));
            }
            self.declare(binding);
        }
        let params = self.flow.func.vars().collect();
        Raw(&mut self.flow.func).set_params(params);
    }

    fn stretch(
        &mut self,
        text: &'a str,
        (start, end): Stretch,
        heading_label: Option<Pos>,
        divisions: &mut Vec<PossibleDivision<'a>>,
    ) {
        let mut lexer = Lexer::new(&text[..end], start);
        let mut tree = Tree::default();
        while !lexer.is_done() && self.flow.errors.len() <= MAX_ERRORS {
            let follows_semicolon = matches!(lexer.ending, Ending::Semicolon);
            lexer.next_statement();
            let parsed = parse(&mut lexer, &mut tree, follows_semicolon);
            self.line = lexer.line;
            self.pos = self.line.span(lexer.tokens[tree.prefix_len]).pos;
            if self.flow.func.is_fragment() || tree.number.is_some() || self.numbering.has_printed() {
                self.count_statement(&tree, parsed.as_ref().ok(), self.line.span(lexer.tokens[0]));
            }
            for &label in &tree.labels {
                let span = self.line.span(label);
                if Some(span.pos) != heading_label {
                    self.save_pushed();
                    self.flow.define_label(self.line.text(label), span, span.pos);
                }
            }
            match &parsed {
                Ok(Statement::Empty) if matches!(lexer.ending, Ending::Line) => {}
                Ok(statement) => {
                    self.statement(&tree, statement);
                    if !matches!(lexer.ending, Ending::Line) {
                        self.comment(&lexer, statement, divisions);
                    }
                }
                Err(error) => self.flow.errors.push(error.clone()),
            }
        }
    }

    /// Makes sure that the comment after a statement hides no code, and obeys it if it is a directive.
    #[inline(never)]
    fn comment(
        &mut self,
        lexer: &Lexer<'a>,
        statement: &Statement,
        divisions: &mut Vec<PossibleDivision<'a>>,
    ) {
        let from_end = |back: usize| self.line.span(lexer.tokens[lexer.tokens.len() - back]).pos;
        let span = Span::from(Pos { column: from_end(1).column + 1, ..self.pos });
        match (lexer.ending, statement) {
            (Ending::Comment(text), Statement::Empty) => {
                let Some(names) = text.strip_prefix("inputs:") else { return };
                Raw(&mut self.flow.func).set_unassigned(Unassigned::Input);
                split_names(names).for_each(|name| _ = self.scope.named(&mut self.flow.func, name));
            }
            (Ending::Comment(text), Statement::Return(None) | Statement::Print(_))
                if (self.pos == from_end(2) || lexer.tokens[lexer.tokens.len() - 2].kind == Kind::Comma)
                    && text.trim_end_matches(';').parse::<f64>().is_ok() =>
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
                | Statement::Param(_)
                | Statement::Declare
                | Statement::Print(_),
            ) => divisions.push(PossibleDivision { divisor: text.trim_end_matches(';').trim_end(), span }),
            _ => {}
        }
    }

    fn refuse_divisions(&mut self, divisions: &[PossibleDivision<'a>]) {
        for &PossibleDivision { divisor, span } in divisions {
            let name = divisor.trim_start_matches('-');
            let is_number = name.starts_with(|c: char| c.is_ascii_digit()) && name.parse::<f64>().is_ok();
            if is_number || self.scope.knows(&self.flow.func, name) || self.symbols.lookup(name).is_some() {
                let error = Diagnostic::new(span, format!("`// {divisor}` could be a comment or a division"));
                self.flow.errors.push(error.help("write `floordiv` to divide, or start a comment with `#`"));
            }
        }
    }

    fn finish(mut self, outline: &Outline<'a>, body: &Body) -> Result<Draft, Vec<Diagnostic>> {
        // Past the limit the body was not read to its end, so labels would only seem undefined.
        if self.flow.errors.len() <= MAX_ERRORS {
            self.flow.close();
            self.refuse_unused_params();
        }
        if !self.flow.errors.is_empty() {
            return Err(self.flow.errors);
        }
        self.connect_phis();
        let is_fragment = self.flow.func.is_fragment();
        let named_outputs = if is_fragment { self.named_outputs(&outline.live_out) } else { None };
        if body.style != Style::Canonical {
            self.size_objects();
        }
        self.has_types |= self.scope.resolve(&mut self.flow.func, &mut self.flow.errors);
        self.check_phis();
        self.refuse_labels_as_functions();
        if !self.flow.errors.is_empty() {
            return Err(self.flow.errors);
        }
        if is_fragment {
            let outputs = named_outputs.unwrap_or_else(|| self.inferred_outputs());
            Raw(&mut self.flow.func).set_outputs(outputs);
        }
        let func = &mut self.flow.func;
        let mut declared = Vec::new();
        if body.style != Style::Canonical {
            declared.extend(
                func.vars()
                    .filter(|&var| self.scope.usage_of(var).is_declared)
                    .map(|var| func.var_name(var).into()),
            );
            if !is_fragment && has_unknown_values(func) {
                Raw(func).set_unassigned(Unassigned::Input);
            }
        }
        if func.unassigned() == Unassigned::Input {
            let inputs = func.analysis::<DefUse>().inputs_of(func);
            Raw(func).set_inputs(inputs);
        }
        let main = self.symbols.lookup("main");
        func.precedes_main =
            is_fragment && main.is_some() && func.pooled_consts().any(|constant| constant.symbol() == main);
        Ok(Draft {
            declared,
            func: self.flow.func,
            annotations: self.annotations,
            arrays: self.arrays,
            has_types: self.has_types,
        })
    }

    /// Read as plain labels, their code would look unreachable and be removed.
    fn refuse_labels_as_functions(&mut self) {
        let func = &self.flow.func;
        let called = func.pooled_consts().filter_map(|constant| match constant {
            Const::External(name) => self.flow.defined_label(func.text(name)),
            _ => None,
        });
        let refuse = |block| {
            let name = func.spelling(func.label(block));
            let error = Diagnostic::new(
                func.block_pos(block),
                format!("the label `{name}` seems to start a function"),
            );
            error.help(format!("write `func {name}() {{` … `}}` around it"))
        };
        let errors: Vec<Diagnostic> = called.map(refuse).collect();
        self.flow.errors.extend(errors);
    }

    fn check_phis(&mut self) {
        let Flow { func, errors, .. } = &mut self.flow;
        let in_memory = |operand: Operand| operand.var().is_some_and(|var| !func.is_register(var));
        for block in func.blocks().filter(|&block| !func.block_params(block).is_empty()) {
            let args = func.preds(block).iter().flat_map(|&edge| func.args(edge)).copied();
            if func.block_params(block).iter().map(|&param| param.into()).chain(args).any(in_memory) {
                let message = "a phi here names a global or a variable whose address is taken";
                errors.push(
                    Diagnostic::new(func.block_pos(block), message).help("copy it to a plain variable first"),
                );
            }
        }
    }
}

/// Whether it matters that a function's variables do not start at 0. If not, passes may do more.
fn has_unknown_values(func: &Function) -> bool {
    func.vars().any(|var| func[var].storage == Storage::Addressed)
        || func.analysis::<DefUse>().live_on_entry().any(|var| !func.params().contains(&var))
}
