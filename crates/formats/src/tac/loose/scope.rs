//! What the names in one body mean.
//!
//! Whether a name is a variable depends on whether anything assigns it, which is known only at the
//! end. So every name starts as a variable, and the few that are something else are patched then.

use std::ops::Range;

use cfgopt_ir::{
    Address, Block, Call, Claim, Const, Declaration, EdgeKind, Function, Inst, Operand, Pos, Raw, Storage,
    Symbol, Symbols, Table, Terminator, Type, Var,
};
use rustc_hash::FxHashMap;

use super::spellings::{Keyword, keyword};
use crate::Diagnostic;
use crate::names::spelling::is_value_word;
use crate::tac::common::name_table::{Key, NameTable};

/// What the body does with a name.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// It is assigned, declared or a parameter.
    pub(super) is_bound: bool,
    /// It is declared or a parameter, and so is local.
    pub(super) is_declared: bool,
    pub(super) is_indexed: bool,
    pub(super) is_addressed: bool,
    /// It turned out to be a constant or a keyword.
    pub(super) is_no_variable: bool,
}

pub(super) struct Scope<'a> {
    symbols: &'a Symbols,
    by_name: NameTable,
    usage: Table<Var, Usage>,
    /// The names that a symbol or keyword also has.
    contested: Vec<(Var, Option<Symbol>)>,
    /// The names that are indexed or have their address taken.
    in_memory: Vec<Var>,
    /// The names that are called and are no function.
    callees: Vec<Var>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(symbols: &'a Symbols, expected: usize) -> Self {
        let usage = Table::new(expected, Usage::default());
        Self {
            symbols,
            by_name: NameTable::with_capacity(expected),
            usage,
            contested: Vec::new(),
            in_memory: Vec::new(),
            callees: Vec::new(),
        }
    }

    pub(super) fn knows(&self, func: &Function, name: &str) -> bool {
        self.find(func, name).is_some()
    }

    pub(super) fn find(&self, func: &Function, name: &str) -> Option<Operand> {
        self.by_name.get(func, self.symbols, name, 0..name.len()).ok()
    }

    /// The variable or global array that `source[name]` names.
    #[inline(always)]
    pub(super) fn operand(&mut self, func: &mut Function, source: &str, name: Range<usize>) -> Operand {
        self.by_name
            .get(func, self.symbols, source, name.clone())
            .unwrap_or_else(|key| self.introduce(func, &source[name], key))
    }

    pub(super) fn named(&mut self, func: &mut Function, name: &str) -> Operand {
        self.operand(func, name, 0..name.len())
    }

    /// The variable for a parameter or declaration, which hides any global array of that name.
    pub(super) fn shadow(&mut self, func: &mut Function, name: &str) -> Var {
        self.named(func, name).var().unwrap_or_else(|| {
            let var = self.new_var(func, name, self.symbols.lookup(name));
            self.by_name.replace(func, self.symbols, name, var.into());
            var
        })
    }

    #[inline(never)]
    fn introduce(&mut self, func: &mut Function, name: &str, key: Key) -> Operand {
        let operand = match self.symbols.lookup(name) {
            Some(array)
                if matches!(self.symbols[array], Declaration::Array { .. } | Declaration::Data(_)) =>
            {
                func.constant(Const::Symbol(array))
            }
            symbol => self.new_var(func, name, symbol).into(),
        };
        self.by_name.insert(key, operand);
        operand
    }

    #[inline(always)]
    fn new_var(&mut self, func: &mut Function, name: &str, symbol: Option<Symbol>) -> Var {
        let spelling = func.new_name(name, Claim::Exact);
        let var = func.new_var(spelling, Type::INT);
        if symbol.is_some() || is_value_word(name) {
            self.contested.push((var, symbol));
        }
        self.usage.grow(func.var_count(), Usage::default());
        var
    }

    #[inline]
    pub(super) fn usage(&mut self, var: Var) -> &mut Usage {
        &mut self.usage[var]
    }

    pub(super) fn note_indexed(&mut self, var: Var) {
        self.note_in_memory(var).is_indexed = true;
    }

    pub(super) fn note_addressed(&mut self, var: Var) {
        self.note_in_memory(var).is_addressed = true;
    }

    fn note_in_memory(&mut self, var: Var) -> &mut Usage {
        let usage = &mut self.usage[var];
        if !usage.is_indexed && !usage.is_addressed {
            self.in_memory.push(var);
        }
        usage
    }

    /// For a function that does not name its parameters: an undeclared array may be one, and so be any other.
    pub(super) fn take_arrays_as_inputs(&mut self) {
        for &var in &self.in_memory {
            let usage = &mut self.usage[var];
            usage.is_bound |= usage.is_indexed && !usage.is_declared && !usage.is_addressed;
        }
    }

    pub(super) fn usage_of(&self, var: Var) -> Usage {
        self.usage.get(var).copied().unwrap_or_default()
    }

    /// What `call name(…)` calls: a function if there is one, else a variable or an unknown function.
    pub(super) fn callee(&mut self, func: &mut Function, name: &'a str) -> Operand {
        if let Some(symbol) =
            self.symbols.lookup(name).filter(|&symbol| self.symbols[symbol].signature().is_some())
        {
            return func.constant(Const::Symbol(symbol));
        }
        let callee = self.named(func, name);
        self.callees.extend(callee.var());
        callee
    }

    /// Settles every name. Returns whether that brought in a value that is not an `int`.
    pub(super) fn resolve(&mut self, func: &mut Function, errors: &mut Vec<Diagnostic>) -> bool {
        let mut meanings = Vec::new();
        for (var, symbol) in std::mem::take(&mut self.contested) {
            meanings.extend(self.contested_meaning(func, var, symbol).map(|meaning| (var, meaning)));
        }
        for var in std::mem::take(&mut self.in_memory) {
            let usage = self.usage[var];
            if !func.is_register(var) {
                continue;
            }
            if usage.is_indexed && !usage.is_bound && self.symbols.lookup(func.var_name(var)).is_none() {
                let name = intern_name(func, var);
                meanings.push((var, Meaning::Value(func.constant(Const::Array(name)))));
            } else if usage.is_addressed {
                Raw(func).set_storage(var, Storage::Addressed);
            }
        }
        let mut externals = FxHashMap::default();
        for var in std::mem::take(&mut self.callees) {
            if !self.usage[var].is_bound && self.symbols.lookup(func.var_name(var)).is_none() {
                let name = intern_name(func, var);
                externals.insert(var.into(), func.constant(Const::External(name)));
            }
        }
        if meanings.is_empty() && externals.is_empty() {
            return false;
        }
        let mut table = func.var_table(Meaning::Variable);
        for &(var, meaning) in &meanings {
            table[var] = meaning;
            self.usage[var].is_no_variable = true;
            if let Meaning::Value(_) = meaning {
                Raw(func).set_storage(var, Storage::Register);
            }
        }
        Patcher { meanings: &table, externals, errors }.patch(func);
        meanings
            .iter()
            .any(|&(_, meaning)| matches!(meaning, Meaning::Value(value) if func.type_of(value) != Type::INT))
    }

    fn contested_meaning(
        &mut self,
        func: &mut Function,
        var: Var,
        symbol: Option<Symbol>,
    ) -> Option<Meaning> {
        let is_variable = match symbol.map(|symbol| &self.symbols[symbol]) {
            Some(Declaration::Scalar { .. }) => self.usage[var].is_declared,
            _ => self.usage[var].is_bound,
        };
        match symbol {
            Some(symbol) if !is_variable && matches!(self.symbols[symbol], Declaration::Scalar { .. }) => {
                Raw(func).set_storage(var, Storage::Global(symbol));
                return None;
            }
            Some(symbol) if !is_variable => {
                return Some(Meaning::Value(func.constant(self.symbols.address(symbol))));
            }
            _ => {
                let name = func[var].name.with_claim(Claim::Preferred);
                Raw(func).set_name(var, name);
            }
        }
        match keyword(func.var_name(var)).filter(|_| !is_variable)? {
            Keyword::Literal(value) => Some(Meaning::Value(func.constant(value))),
            Keyword::Read => Some(Meaning::Read),
            Keyword::Catch => Some(Meaning::Catch),
            _ => None,
        }
    }
}

fn intern_name(func: &mut Function, var: Var) -> cfgopt_ir::Text {
    let name = func.var_name(var).to_owned();
    func.intern(&name)
}

#[derive(Clone, Copy)]
enum Meaning {
    Variable,
    Value(Operand),
    /// A keyword where it is the whole right-hand side.
    Read,
    Catch,
}

struct Patcher<'a> {
    meanings: &'a Table<Var, Meaning>,
    /// The names that are unknown functions where they are called.
    externals: FxHashMap<Operand, Operand>,
    errors: &'a mut Vec<Diagnostic>,
}

impl Patcher<'_> {
    fn meaning(&self, operand: Operand) -> Meaning {
        operand.var().map_or(Meaning::Variable, |var| self.meanings[var])
    }

    fn patch(&mut self, func: &mut Function) {
        for block in func.all_blocks().collect::<Vec<_>>() {
            for (index, id) in func.inst_ids(block).enumerate() {
                let pos = func[id].pos;
                let patched = match func[id].inst {
                    Inst::Copy { dest, src } => match self.meaning(src) {
                        Meaning::Read => Inst::Read { dest },
                        Meaning::Catch => {
                            self.check_catch(func, block, index, pos);
                            Inst::Catch { dest }
                        }
                        _ => continue,
                    },
                    Inst::AddressOf { dest, target: Address::Var(var) }
                        if let Meaning::Value(src) = self.meanings[var] =>
                    {
                        let target = func.symbol_of(src).map(Address::Symbol);
                        target.map_or(Inst::Copy { dest, src }, |target| Inst::AddressOf { dest, target })
                    }
                    Inst::Call(call) => Inst::Call(self.call(call)),
                    _ => continue,
                };
                func.replace(id, patched);
            }
            if let Terminator::Invoke(call) = func.terminator(block) {
                func.replace_terminator(block, Terminator::Invoke(self.call(call)));
            }
            func.map_block_operands(block, |operand| {
                if let Meaning::Value(value) = self.meaning(operand) { value } else { operand }
            });
        }
    }

    fn call(&self, call: Call) -> Call {
        Call { callee: *self.externals.get(&call.callee).unwrap_or(&call.callee), ..call }
    }

    fn check_catch(&mut self, func: &Function, block: Block, index: usize, pos: Pos) {
        if index > 0 || func.preds(block).iter().any(|&edge| func.edge_kind(edge) != EdgeKind::Unwind) {
            self.errors.push(Diagnostic::new(
                pos,
                "`catch` must come first after a label that is reached only by `unwind`",
            ));
        }
    }
}
