//! What the names in one body mean.
//!
//! Whether a name is a variable depends on whether anything assigns it, which is known only at the
//! end. So every name starts as a variable, and the few that are something else are patched then.

use std::hash::BuildHasher;

use cfgopt_ir::{
    Address, Call, Claim, Const, Declaration, Function, Inst, Operand, Pos, Storage, Symbol, Symbols, Table,
    Terminator, Type, Var,
};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::spellings::{Keyword, is_value_keyword, keyword};
use crate::Diagnostic;

/// What the body does with a name.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// It is assigned, declared or a parameter.
    pub(super) is_bound: bool,
    pub(super) is_assigned: bool,
    pub(super) is_indexed: bool,
    pub(super) is_addressed: bool,
}

pub(super) struct Scope<'a> {
    symbols: &'a Symbols,
    by_name: HashTable<(&'a str, Var)>,
    usage: Table<Var, Usage>,
    /// The names that a symbol or keyword also has.
    contested: Vec<(Var, Option<Symbol>)>,
    /// The names that are called and are no function.
    callees: Vec<Var>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(symbols: &'a Symbols, expected: usize) -> Self {
        let usage = Table::new(expected, Usage::default());
        Self {
            symbols,
            by_name: HashTable::with_capacity(expected),
            usage,
            contested: Vec::new(),
            callees: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn lookup(&self, name: &str) -> Option<Var> {
        self.by_name.find(FxBuildHasher.hash_one(name), |&(known, _)| known == name).map(|&(_, var)| var)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> {
        self.by_name.iter().map(|&(name, _)| name)
    }

    #[inline]
    pub(super) fn var(&mut self, func: &mut Function, name: &'a str) -> Var {
        let hash = FxBuildHasher.hash_one(name);
        if let Some(&(_, var)) = self.by_name.find(hash, |&(known, _)| known == name) {
            return var;
        }
        let spelling = func.new_name(name, Claim::Exact);
        let var = func.new_var(spelling, Type::INT);
        self.by_name.insert_unique(hash, (name, var), |(name, _)| FxBuildHasher.hash_one(name));
        let symbol = self.symbols.lookup(name);
        if symbol.is_some() || is_value_keyword(name) {
            self.contested.push((var, symbol));
        }
        self.usage.grow(func.var_count(), Usage::default());
        var
    }

    #[inline]
    pub(super) fn usage(&mut self, var: Var) -> &mut Usage {
        &mut self.usage[var]
    }

    pub(super) fn is_assigned(&self, var: Var) -> bool {
        self.usage.get(var).is_some_and(|usage| usage.is_assigned)
    }

    /// What `call name(…)` calls: a function if there is one, else a variable or an unknown function.
    pub(super) fn callee(&mut self, func: &mut Function, name: &'a str) -> Operand {
        if let Some(symbol) =
            self.symbols.lookup(name).filter(|&symbol| self.symbols[symbol].signature().is_some())
        {
            return func.constant(Const::Symbol(symbol));
        }
        let var = self.var(func, name);
        self.callees.push(var);
        var.into()
    }

    /// Settles every name. Returns whether that brought in a value that is not an `int`.
    pub(super) fn resolve(&mut self, func: &mut Function, errors: &mut Vec<Diagnostic>) -> bool {
        let mut meanings = Vec::new();
        for (var, symbol) in std::mem::take(&mut self.contested) {
            meanings.extend(self.contested_meaning(func, var, symbol).map(|meaning| (var, meaning)));
        }
        for var in func.vars().filter(|&var| !func[var].name.is_none()).collect::<Vec<_>>() {
            let usage = self.usage[var];
            if !(usage.is_indexed || usage.is_addressed) || !func.is_register(var) {
                continue;
            }
            if usage.is_indexed && !usage.is_bound && self.symbols.lookup(func.var_name(var)).is_none() {
                let name = func.intern(&func.var_name(var).to_owned());
                meanings.push((var, Meaning::Value(func.constant(Const::Array(name)))));
            } else if usage.is_addressed {
                func.var_mut(var).storage = Storage::Addressed;
            }
        }
        for var in std::mem::take(&mut self.callees) {
            if !self.usage[var].is_bound && self.symbols.lookup(func.var_name(var)).is_none() {
                let name = func.intern(&func.var_name(var).to_owned());
                meanings.push((var, Meaning::Callee(func.constant(Const::External(name)))));
            }
        }
        if meanings.is_empty() {
            return false;
        }
        let mut table = func.var_table(Meaning::Variable);
        for &(var, meaning) in &meanings {
            table[var] = meaning;
            if let Meaning::Value(_) = meaning {
                self.usage[var].is_assigned = false;
                func.var_mut(var).storage = Storage::Register;
            }
        }
        patch(func, &table, errors);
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
            Some(Declaration::Scalar { .. } | Declaration::Array { .. }) => {
                func.params().contains(&var) || self.usage[var].is_bound && !self.usage[var].is_assigned
            }
            _ => self.usage[var].is_bound,
        };
        match symbol {
            Some(symbol) if !is_variable && matches!(self.symbols[symbol], Declaration::Scalar { .. }) => {
                func.var_mut(var).storage = Storage::Global(symbol);
                return None;
            }
            Some(symbol) if !is_variable => {
                return Some(Meaning::Value(func.constant(Const::Symbol(symbol))));
            }
            _ => func.var_mut(var).name.claim = Claim::Preferred,
        }
        match keyword(func.var_name(var)).filter(|_| !is_variable)? {
            Keyword::Literal(value) => Some(Meaning::Value(func.constant(value))),
            Keyword::Read => Some(Meaning::Read),
            Keyword::Catch => Some(Meaning::Catch),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
enum Meaning {
    Variable,
    Value(Operand),
    /// An unknown function where it is called.
    Callee(Operand),
    /// A keyword where it is the whole right-hand side.
    Read,
    Catch,
}

fn patch(func: &mut Function, meanings: &Table<Var, Meaning>, errors: &mut Vec<Diagnostic>) {
    let meaning = |operand: Operand| operand.var().map_or(Meaning::Variable, |var| meanings[var]);
    let with_callee = |call: Call| match meaning(call.callee) {
        Meaning::Callee(callee) => Call { callee, ..call },
        _ => call,
    };
    let mut check_dest = |func: &Function, dest: Option<Var>, pos: Pos| {
        if let Some(dest) = dest.filter(|&dest| matches!(meanings[dest], Meaning::Value(_))) {
            let name = func.var_name(dest);
            let help = format!("assign one of its cells, as in `{name}[0] = …`");
            errors.push(
                Diagnostic::new(pos, format!("`{name}` is an array and cannot be assigned")).help(help),
            );
        }
    };
    for block in func.all_blocks().collect::<Vec<_>>() {
        func.block_params(block)
            .iter()
            .for_each(|&param| check_dest(func, Some(param), func.block_pos(block)));
        for id in func.inst_ids(block) {
            check_dest(func, func[id].inst.dest(), func[id].pos);
            let patched = match func[id].inst {
                Inst::Copy { dest, src } => match meaning(src) {
                    Meaning::Read => Inst::Read { dest },
                    Meaning::Catch => Inst::Catch { dest },
                    _ => continue,
                },
                Inst::AddressOf { dest, target: Address::Var(var) }
                    if let Meaning::Value(src) = meanings[var] =>
                {
                    let target = func.symbol_of(src).map(Address::Symbol);
                    target.map_or(Inst::Copy { dest, src }, |target| Inst::AddressOf { dest, target })
                }
                Inst::Call(call) => Inst::Call(with_callee(call)),
                _ => continue,
            };
            func.replace(id, patched);
        }
        if let Terminator::Invoke(call) = func.terminator(block) {
            check_dest(func, call.dest.expand(), func.terminator_pos(block));
            func.replace_terminator(block, Terminator::Invoke(with_callee(call)));
        }
        func.map_block_operands(block, |operand| {
            if let Meaning::Value(value) = meaning(operand) { value } else { operand }
        });
    }
}
