//! Reads one function or the fragment, and checks what only the whole of it shows.
//!
//! Whether types suit each other is left to the verifier, which is asked only if something is not an `int`.

use cfgopt_analysis::DefUse;
use cfgopt_ir::{Claim, Const, Function, Input, Pos, Raw, Symbol, Symbols, Type, Var};

use super::cursor::Cursor;
use super::scope::{Scope, Word};
use super::statement::{OpenPhi, Reader};
use crate::flow::Flow;
use crate::names::spelling::{is_value_word, spelled};
use crate::tac::common::directives::{Directives, listed};
use crate::tac::common::phis::Phi;
use crate::tac::common::typing::Typing;
use crate::tac::common::verbatim::Verbatim;
use crate::tac::common::{STATEMENT_BYTES, interface};

/// What every body needs to know about its file.
pub(super) struct Context<'a> {
    /// With their quotes.
    pub(super) symbols: Symbols,
    pub(super) directives: Directives<'a>,
    pub(super) live_out: Option<&'a [String]>,
}

/// A function or the fragment, not yet read.
pub(super) struct Body<'a> {
    pub(super) symbol: Option<Symbol>,
    pub(super) pos: Pos,
    pub(super) params: Vec<&'a str>,
    pub(super) code: Cursor<'a>,
    pub(super) end: usize,
}

pub(super) struct ReadBody<'a> {
    pub(super) func: Function,
    pub(super) verbatim: Verbatim<'a>,
    /// Whether names in it still have quotes.
    pub(super) has_quotes: bool,
    pub(super) has_unstated_call: bool,
    pub(super) exposes_typed_function: bool,
}

impl<'a> Body<'a> {
    pub(super) fn fragment(code: Cursor<'a>, pos: Pos) -> Self {
        Self { symbol: None, pos, params: Vec::new(), code, end: code.offset() }
    }

    /// About how many statements it has.
    pub(super) fn size(&self) -> usize {
        1 + (self.end - self.code.offset()) / STATEMENT_BYTES
    }

    pub(super) fn read(&self, context: &'a Context<'a>) -> Option<ReadBody<'a>> {
        let symbols = &context.symbols;
        let mut func =
            self.symbol.map_or_else(Function::fragment, |own| Function::new(symbols.name(own), own));
        func.pos = self.pos;
        let expected = self.size();
        let mut scope = Scope::new(symbols, expected * 3 / 4);
        let types = self.symbol.and_then(|own| symbols[own].signature()).map_or(&[][..], |own| &own.params);
        let params = self.params.iter().zip(types).map(|(name, &ty)| scope.declare(&mut func, name, ty));
        let params = params.collect::<Option<_>>()?;
        Raw(&mut func).set_params(params);
        let mut reader = Reader {
            symbols,
            cursor: self.code,
            pos: self.pos,
            flow: Flow::new(func, Claim::Exact, expected),
            scope,
            phis: Vec::new(),
            inputs: context.directives.inputs.filter(|_| self.symbol.is_none()),
            needs_verifying: false,
            has_unstated_call: false,
            named_type: None,
            verbatim: Verbatim::new(self.code.text, self.code.pos().line, expected),
        };
        while reader.cursor.next_line_with_text() && reader.cursor.offset() < self.end {
            reader.line()?;
        }
        reader.finish(context)?;
        // Types and undeclared arrays have a say in how a statement is written.
        let Typing { has_only_ints, arrays, .. } = &reader.scope.typing;
        if *has_only_ints && arrays.is_empty() && !reader.cursor.has_quotes {
            reader.verbatim.complete(&reader.flow.func);
        }
        Some(ReadBody {
            verbatim: reader.verbatim,
            func: reader.flow.func,
            has_quotes: reader.cursor.has_quotes,
            has_unstated_call: reader.has_unstated_call,
            exposes_typed_function: reader.scope.exposes_typed_function,
        })
    }
}

impl<'a> Reader<'a> {
    fn finish(&mut self, context: &'a Context<'a>) -> Option<()> {
        self.flow.close();
        self.flow.errors.is_empty().then_some(())?;
        self.connect_phis()?;
        if self.flow.func.is_fragment() {
            self.finish_fragment(context)?;
        }
        let mut inputs = None;
        if let Some(list) = self.inputs {
            let inputs = inputs.insert(Vec::new());
            for entry in listed(list) {
                let var = self.listed(entry.name)?;
                if !is_value_word(entry.name) {
                    self.scope.unbound.remove(&var);
                }
                inputs.push(Input { var, is_required: !entry.has_default });
            }
        }
        self.scope.unbound.is_empty().then_some(())?;
        interface::set_inputs(&mut self.flow.func, inputs, |var| self.scope.declared.contains(&var));

        let (func, scope) = (&self.flow.func, &self.scope);
        let is_known =
            |name| scope.find(func, &Word::of(name)).is_ok() || self.flow.defined_label(name).is_some();
        if func
            .pooled_consts()
            .any(|callee| matches!(callee, Const::External(name) if is_known(func.text(name))))
        {
            return None;
        }
        if self.needs_verifying || !scope.typing.has_only_ints {
            cfgopt_ir::verify(func, self.symbols).ok()?;
        }
        // An assignment says nothing about the type of the value before it.
        let needs_var = |var: Var| func[var].ty != Type::INT && !scope.declared.contains(&var);
        (!func.vars().any(needs_var) || !func.analysis::<DefUse>().live_on_entry().any(needs_var))
            .then_some(())
    }

    fn connect_phis(&mut self) -> Option<()> {
        let mut phis = Vec::with_capacity(self.phis.len());
        for OpenPhi { mut phi, operands, ty } in std::mem::take(&mut self.phis) {
            let has_quotes = std::mem::replace(&mut self.cursor, operands).has_quotes;
            self.cursor.has_quotes |= has_quotes;
            while self.cursor.next_item(phi.operands.len(), ")")? {
                let label = self.cursor.name()?;
                self.cursor.expect(": ")?;
                let value = self.operand().map(|value| self.fitted(value, ty.unwrap_or_default()))?;
                (ty.is_some() || self.scope.typing.value(&self.flow.func, value) == Type::INT)
                    .then_some(())?;
                phi.operands.push((label, self.pos.into(), value));
            }
            self.cursor.stated_type()?.is_none_or(|suffix| Some(suffix) == ty).then_some(())?;
            self.cursor.end_line()?;
            phis.push(phi);
        }
        Phi::connect_all(&mut self.flow, &phis);
        self.flow.errors.is_empty().then_some(())
    }

    /// A variable that a directive names.
    fn listed(&mut self, name: &str) -> Option<Var> {
        self.cursor.has_quotes |= name.starts_with('`');
        self.scope.read(&mut self.flow.func, &Word::of(name))?.var()
    }

    fn finish_fragment(&mut self, context: &'a Context<'a>) -> Option<()> {
        let func = &self.flow.func;
        let label = |block| Some(func.spelling(func.label(block))).filter(|label| !label.is_empty());
        if context.directives.fragment.is_none() && interface::needs_marking(func, self.symbols, label) {
            return None;
        }
        let outputs = match (context.live_out, context.directives.live_out) {
            (Some(names), _) => {
                let known = |name: &String| self.scope.find(func, &Word::of(&spelled(name))).ok()?.var();
                Some(names.iter().map(known).collect::<Option<_>>()?)
            }
            (None, Some(list)) => {
                Some(listed(list).iter().map(|entry| self.listed(entry.name)).collect::<Option<_>>()?)
            }
            (None, None) => None,
        };
        let func = &mut self.flow.func;
        interface::set_outputs(func, outputs);
        func.precedes_main = context.directives.precedes_main || interface::names_main(func, self.symbols);
        Some(())
    }
}
