//! Reads one function or the fragment, statement by statement.

use cfgopt_analysis::DefUse;
use cfgopt_ir::{
    Claim, Const, Doubt, Function, Input, Inst, Operand, Pos, Raw, Storage, Type, Unassigned, Var,
};
use rustc_hash::FxHashSet;

use super::ambiguities::first_read;
use super::arrays::Grids;
use super::lexer::{Ending, Kind, Lexer, Line, Skipped};
use super::lower::Lowering;
use super::machine::doubts::Words;
use super::numbers::{Numbering, oddities};
use super::outline::{Body, Outline, Style};
use super::scope::Scope;
use super::spellings::{is_input_routine, is_result_register};
use super::statement::parse;
use super::syntax::{Binding, Statement, Tree};
use super::types::Draft;
use crate::diagnostic::MAX_ERRORS;
use crate::flow::Flow;
use crate::names::spelling::quoted;
use crate::tac::common::directives::{INPUTS, listed};
use crate::tac::common::phis::Phi;
use crate::tac::common::quotes::unquoted;
use crate::tac::common::typing::gives_c_float;
use crate::tac::common::{STATEMENT_BYTES, interface};
use crate::webs::Annotations;
use crate::{Diagnostic, Span};

pub(super) struct ReadBody<'a> {
    pub(super) draft: Draft,
    /// The names that a fragment or a function with a loose header says are its own.
    pub(super) declared: Vec<Box<str>>,
    pub(super) skipped: Vec<Skipped<'a>>,
    pub(super) open: Vec<Doubt>,
    pub(super) grids: Grids<'a>,
}

/// `a // b`, which is a division in some languages if `b` is a variable or number.
struct PossibleDivision<'a> {
    divisor: &'a str,
    span: Span,
}

/// Some things show only at the end of a body, and then it is read again.
pub(super) fn read_body<'a>(outline: &'a Outline<'a>, body: &Body) -> Result<ReadBody<'a>, Vec<Diagnostic>> {
    let first_line = outline.options.first_line;
    let numbering = || Numbering::new(first_line.map_or(1, u64::from));
    let mut first = lower(outline, body, Words::OfMachines, numbering(), FxHashSet::default());
    let words = first.settle_words(body.style);
    let lower = |outline, body, numbering, exposed| lower(outline, body, words, numbering, exposed);
    if words == Words::OfVariables {
        first = lower(outline, body, numbering(), FxHashSet::default());
    }
    let exposed = first.exposed_names();
    if !first.flow.errors.is_empty() || exposed.is_empty() && !first.numbering.is_used() {
        return first.finish(outline, body);
    }
    if !first.numbering.is_used() {
        return lower(outline, body, Numbering::new(1), exposed).finish(outline, body);
    }
    // Only a numbered statement that is jumped to starts a block.
    let numbering = first.numbering.clone().settle(body)?;
    if first_line.is_none()
        && !numbering.has_printed()
        && let Ok(from_zero) = first.numbering.counted_from_zero().settle(body)
    {
        let [from_zero, from_one] = [from_zero, numbering.clone()].map(|numbering| {
            let mut flow = lower(outline, body, numbering, FxHashSet::default()).flow;
            flow.close();
            oddities(&flow.func)
        });
        if from_zero < from_one {
            let message =
                "these statements could count from 0, where fewer are unreachable or do nothing, or from 1";
            let error = Diagnostic::new(numbering.first_use(), message);
            return Err(vec![error.help("say which with `--first-line`, or number the statements")]);
        }
    }
    lower(outline, body, numbering, exposed).finish(outline, body)
}

fn lower<'a>(
    outline: &'a Outline<'a>,
    body: &Body,
    words: Words,
    numbering: Numbering<'a>,
    exposed: FxHashSet<String>,
) -> Lowering<'a> {
    let symbols = &outline.symbols;
    let mut func =
        body.symbol.map_or_else(Function::fragment, |symbol| Function::new(symbols.name(symbol), symbol));
    func.pos = body.pos;
    let expected =
        body.stretches.iter().map(|(start, end)| end - start.offset).sum::<usize>() / STATEMENT_BYTES;
    let mut lowering = Lowering {
        flow: Flow::new(func, Claim::Exact, expected),
        scope: Scope::new(symbols, expected * 3 / 4),
        outline,
        symbols,
        open: Vec::new(),
        grids: Grids::default(),
        passed: Vec::new(),
        phis: Vec::new(),
        numbering,
        pushed: Vec::new(),
        annotations: Annotations::default(),
        arrays: rustc_hash::FxHashMap::default(),
        has_types: false,
        stated_calls: Default::default(),
        named_types: Default::default(),
        doubts: Vec::new(),
        held: Vec::new(),
        exposed,
        inputs: Vec::from_iter(outline.directives.inputs.filter(|_| body.symbol.is_none())),
        skipped: Vec::new(),
        line: Line { source: outline.text, number: body.pos.line, start: body.line_start },
        pos: body.pos,
    };
    lowering.parameters(&body.params);
    lowering
        .grids
        .shapes
        .extend(body.shapes.iter().map(|&(name, shape)| (&outline.text[name.range()], shape)));
    let mut divisions = Vec::new();
    for &stretch in &body.stretches {
        let mut lexer = Lexer::new(&outline.text[..stretch.1], stretch.0);
        lexer.words = words;
        lowering.stretch(lexer, body.heading_label, &mut divisions);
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
        mut lexer: Lexer<'a>,
        heading_label: Option<Pos>,
        divisions: &mut Vec<PossibleDivision<'a>>,
    ) {
        let mut tree = Tree::default();
        while !lexer.is_done() && self.flow.errors.len() <= MAX_ERRORS {
            let follows_semicolon = matches!(lexer.ending, Ending::Semicolon);
            lexer.next_statement();
            let parsed = parse(&mut lexer, &mut tree, follows_semicolon);
            self.line = lexer.line;
            for doubt in &tree.doubts {
                self.doubts.push(doubt.map(|token| lexer.line.text(token)));
            }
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
        self.skipped.append(&mut lexer.skipped);
    }

    /// The global and addressed variables that an expression holds on to across a call.
    fn exposed_names(&self) -> FxHashSet<String> {
        let is_exposed = |&(var, name): &(Var, &str)| {
            let usage = self.scope.usage_of(var);
            let symbol = self.symbols.lookup(name).map(|symbol| &self.symbols[symbol]);
            let is_global =
                symbol.is_some_and(|declaration| declaration.signature().is_none()) && !usage.is_declared;
            is_global || usage.is_addressed && (usage.is_bound || !usage.is_indexed)
        };
        let held = self.held.iter().map(|&var| (var, self.flow.func.var_name(var)));
        held.filter(is_exposed).map(|(_, name)| name.to_owned()).collect()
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
            (Ending::Comment(text), Statement::Empty) if let Some(list) = text.strip_prefix(INPUTS) => {
                self.inputs.push(list)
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
                | Statement::Param(..)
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

    fn finish(mut self, outline: &Outline<'a>, body: &Body) -> Result<ReadBody<'a>, Vec<Diagnostic>> {
        // Past the limit the body was not read to its end, so labels would only seem undefined.
        if self.flow.errors.len() <= MAX_ERRORS {
            self.flow.close();
            self.refuse_unused_params();
        }
        if !self.flow.errors.is_empty() {
            return Err(self.flow.errors);
        }
        Phi::connect_all(&mut self.flow, &self.phis);
        let is_fragment = self.flow.func.is_fragment();
        let outputs = if is_fragment { self.named_outputs(outline) } else { None };
        let mut inputs = Vec::new();
        for entry in self.inputs.iter().flat_map(|list| listed(list)) {
            if let Some(var) = self.scope.named(&mut self.flow.func, entry.name).var() {
                inputs.push(Input { var, is_required: !entry.has_default });
            }
        }
        if body.style != Style::Canonical {
            self.size_objects();
            if body.symbol.and_then(|own| self.symbols[own].signature()).is_some_and(|own| own.is_variadic) {
                self.scope.take_arrays_as_inputs();
            }
        }
        self.has_types |= self.scope.resolve(&mut self.flow.func, &mut self.flow.errors);
        inputs.retain(|input| !self.scope.usage_of(input.var).is_no_variable);
        let listed: FxHashSet<Var> = inputs.iter().map(|input| input.var).collect();
        self.check_phis();
        self.refuse_labels_as_functions();
        self.refuse_doubtful_inputs(&listed, body.style);
        if !self.flow.errors.is_empty() {
            return Err(self.flow.errors);
        }

        let mut func = self.flow.func;
        let gives_float =
            |(inst, _)| matches!(inst, Inst::Call(call) if gives_c_float(&func, call, |_| Type::INT));
        self.has_types |= func.pooled_consts().any(|callee| matches!(callee, Const::External(_)))
            && func.blocks().flat_map(|block| func.insts_and_call(block)).any(gives_float);
        let is_declared = |var: Var| self.scope.usage_of(var).is_declared;
        let mut declared = Vec::new();
        if body.style != Style::Canonical {
            let is_own = |&var: &Var| {
                is_declared(var) || listed.contains(&var) && is_result_register(func.var_name(var))
            };
            declared.extend(func.vars().filter(is_own).map(|var| func.var_name(var).into()));
            if !is_fragment && has_unknown_values(&func) {
                Raw(&mut func).set_unassigned(Unassigned::Input);
            }
        }
        if is_fragment {
            interface::set_outputs(&mut func, outputs);
            func.precedes_main =
                outline.directives.precedes_main || interface::names_main(&func, self.symbols);
        }
        interface::set_inputs(&mut func, (!self.inputs.is_empty()).then_some(inputs), is_declared);
        let Self { annotations, arrays, stated_calls, named_types, has_types, skipped, open, grids, .. } =
            self;
        Ok(ReadBody {
            draft: Draft { func, annotations, arrays, stated_calls, named_types, has_types },
            declared,
            skipped,
            open,
            grids,
        })
    }

    /// The outputs that were asked for by name, if any were.
    fn named_outputs(&mut self, outline: &Outline<'a>) -> Option<Vec<Var>> {
        let Self { flow: Flow { func, errors, .. }, scope, .. } = self;
        let Some(names) = &outline.options.live_out else {
            let list = listed(outline.directives.live_out?);
            return Some(list.iter().filter_map(|entry| scope.named(func, entry.name).var()).collect());
        };
        let mut outputs = Vec::new();
        for name in names {
            match [name, &quoted(name)].into_iter().find(|spelling| scope.knows(func, spelling)) {
                Some(spelling) => outputs.extend(scope.named(func, spelling).var()),
                None => {
                    let message = format!("`--live-out` names `{name}`, which the fragment does not mention");
                    let known = func.vars().map(|var| func.var_name(var));
                    errors.push(Diagnostic::new(func.pos, message).suggest(name, known));
                }
            }
        }
        Some(outputs)
    }

    /// A name that is only ever read is an input, unless it looks like something else.
    fn refuse_doubtful_inputs(&mut self, listed: &FxHashSet<Var>, style: Style) {
        let Flow { func, errors, .. } = &mut self.flow;
        let is_open = |&var: &Var| {
            !self.scope.usage_of(var).is_bound && func.is_register(var) && !listed.contains(&var)
        };
        let (quoted, plain): (Vec<Var>, Vec<Var>) =
            func.vars().filter(is_open).partition(|&var| func.var_name(var).starts_with('`'));
        if !quoted.is_empty() {
            print_as_strings(func, &quoted);
        }
        for var in quoted.into_iter().chain(plain) {
            let name = func.var_name(var);
            let (other, fix) = match name {
                _ if errors.len() > MAX_ERRORS => return,
                _ if name.starts_with('`') => ("a string", "put a string in double quotes"),
                _ if name.eq_ignore_ascii_case("pop") && !func.is_fragment() && style != Style::Canonical => {
                    ("a word that takes an argument", "name parameters in the header")
                }
                _ if is_input_routine(name) => {
                    ("a routine that reads input", "write `x = read` to read a value")
                }
                _ => continue,
            };
            if let Some(pos) = first_read(func, var) {
                let name = name.trim_matches('`');
                let message = format!("nothing assigns `{name}`, so it could be a variable or {other}");
                errors.push(
                    Diagnostic::new(pos, message).help(format!("{fix}, or declare the variable with `var`")),
                );
            }
        }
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

/// Makes strings of the `quoted` names that only `print` reads.
fn print_as_strings(func: &mut Function, quoted: &[Var]) {
    let mut is_computed_with = func.var_set();
    for block in func.blocks() {
        let mut note = |operand: Operand| is_computed_with.extend(operand.var());
        for stmt in func.stmts(block).iter().filter(|stmt| !matches!(stmt.inst, Inst::Print { .. })) {
            func.each_operand(&stmt.inst, &mut note);
        }
        func.each_terminator_operand(block, &mut note);
    }
    let mut strings = rustc_hash::FxHashMap::default();
    for &var in quoted.iter().filter(|&&var| !is_computed_with.contains(var)) {
        let text = unquoted(func.var_name(var)).into_owned();
        let text = func.intern(&text);
        strings.insert(Operand::from(var), func.constant(Const::Str(text)));
    }
    func.map_all_operands(|operand| strings.get(&operand).copied().unwrap_or(operand));
}

/// Whether it matters that a function's variables do not start at 0. If not, passes may do more.
fn has_unknown_values(func: &Function) -> bool {
    func.vars().any(|var| func[var].storage == Storage::Addressed)
        || func.analysis::<DefUse>().live_on_entry().any(|var| !func.params().contains(&var))
}
