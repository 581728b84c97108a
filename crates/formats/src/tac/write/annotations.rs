//! Which types must be written out for the reader to find them again. All others are left off.

use std::hash::Hash;
use std::io::Write as _;

use cfgopt_analysis::DefUse;
use cfgopt_ir::{
    Address, Const, Function, Inst, Module, Operand, Storage, Symbol, Symbols, Table, Terminator, Text, Type,
    Var,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Names;
use crate::tac::read::{Cells, unsized_objects};
use crate::tac::types::computed_type;

#[derive(Default)]
pub(super) struct ModuleTypes {
    /// Whether floats or strings pass through memory, where `int` is then no longer the default
    /// and must be said too.
    pub(super) is_explicit: bool,
    /// The same for indirect calls.
    calls_are_explicit: bool,
    arrays: FxHashMap<Symbol, Cells>,
}

impl ModuleTypes {
    pub(super) fn of(module: &Module) -> Self {
        let mut types = Self::default();
        let is_opaque = |ty: Type| matches!(ty, Type::FLOAT | Type::STR);
        let mut has_indirect_call = false;
        let mut passes_opaque = false;
        for (symbol, _, declaration) in module.symbols.iter() {
            match *declaration {
                cfgopt_ir::Declaration::Array { element, .. } if element != Type::INT => {
                    types.is_explicit |= is_opaque(element);
                    types.arrays.insert(symbol, Cells::Of(element));
                }
                _ => {}
            }
            passes_opaque |=
                declaration.signature().is_some_and(|signature| signature.result.is_some_and(is_opaque));
        }
        for func in &module.functions {
            let mut note_call = |call: cfgopt_ir::Call| {
                has_indirect_call |= call.callee.var().is_some();
                passes_opaque |= func.operands(call.args).iter().any(|&arg| is_opaque(func.type_of(arg)));
            };
            for block in func.blocks() {
                for stmt in func.stmts(block) {
                    if let Some((base, ty)) = access(func, stmt.inst) {
                        types.is_explicit |=
                            is_opaque(ty) || func.type_of(base).pointee().is_some_and(is_opaque);
                        func.symbol_of(base)
                            .into_iter()
                            .for_each(|symbol| note_access(&mut types.arrays, symbol, ty));
                    }
                    match stmt.inst {
                        Inst::AddressOf { target: Address::Var(var), .. } => {
                            types.is_explicit |= is_opaque(func[var].ty)
                        }
                        Inst::Call(call) => note_call(call),
                        _ => {}
                    }
                }
                if let Terminator::Invoke(call) = func.terminator(block) {
                    note_call(call);
                }
            }
        }
        types.calls_are_explicit = has_indirect_call && passes_opaque;
        types
    }

    pub(super) fn array_annotation(&self, array: Symbol) -> String {
        cells_annotation(self.arrays.get(&array).copied())
    }
}

/// The base and value type of a load or store.
fn access(func: &Function, inst: Inst) -> Option<(Operand, Type)> {
    match inst {
        Inst::Load { dest, base, .. } => Some((base, func[dest].ty)),
        Inst::Store { base, value, .. } => Some((base, func.type_of(value))),
        _ => None,
    }
}

fn note_access<K: Hash + Eq>(arrays: &mut FxHashMap<K, Cells>, array: K, ty: Type) {
    let cells = arrays.entry(array).or_insert(Cells::Of(ty));
    if !matches!(*cells, Cells::Of(known) if known.representation() == ty.representation()) {
        *cells = Cells::Mixed;
    }
}

fn cells_annotation(cells: Option<Cells>) -> String {
    match cells {
        None | Some(Cells::Unstated | Cells::Of(Type::INT)) => String::new(),
        Some(Cells::Of(ty)) => format!(": {ty}"),
        Some(Cells::Mixed) => ": any".to_owned(),
    }
}

/// The annotations of one function.
pub(super) struct FunctionTypes<'a> {
    func: &'a Function,
    symbols: &'a Symbols,
    module: &'a ModuleTypes,
    /// Whether anything could need an annotation.
    has_types: bool,
    /// The variables that share their name with one of another type; empty if none does.
    is_overloaded: Table<Var, bool>,
    arrays: FxHashMap<Text, Cells>,
    indexed: FxHashSet<Text>,
}

impl<'a> FunctionTypes<'a> {
    pub(super) fn of(func: &'a Function, symbols: &'a Symbols, module: &'a ModuleTypes) -> Self {
        let has_types = module.is_explicit
            || module.calls_are_explicit
            || module.arrays.values().any(|&cells| cells != Cells::Of(Type::INT))
            || func.vars().any(|var| func[var].ty != Type::INT)
            || func.pooled_consts().any(|constant| constant.ty() != Type::INT);
        let mut is_overloaded = Table::new(if has_types { func.var_count() } else { 0 }, false);
        if has_types {
            let mut named: Vec<Var> = func.params().to_vec();
            for block in func.all_blocks() {
                func.each_block_dest(block, |dest| named.push(dest));
                func.each_block_operand(block, |operand| named.extend(operand.var()));
            }
            named.retain(|&var| func[var].name.claim == cfgopt_ir::Claim::Exact);
            let mut first_type = func.var_table(None);
            for &var in &named {
                is_overloaded[func[var].origin] |=
                    *first_type[func[var].origin].get_or_insert(func[var].ty) != func[var].ty;
            }
            named.iter().for_each(|&var| is_overloaded[var] = is_overloaded[func[var].origin]);
        }
        let (mut arrays, mut indexed) = Default::default();
        if func.pooled_consts().any(|constant| matches!(constant, Const::Array(_))) {
            for stmt in func.all_stmts() {
                if let Some((Some(Const::Array(name)), ty)) =
                    access(func, stmt.inst).map(|(base, ty)| (func.const_of(base), ty))
                {
                    note_access(&mut arrays, name, ty);
                    FxHashSet::insert(&mut indexed, name);
                }
            }
        }
        Self { func, symbols, module, has_types, is_overloaded, arrays, indexed }
    }

    /// The annotation for a parameter or phi.
    pub(super) fn of_param(&self, var: Var) -> Option<Type> {
        let ty = self.func[var].ty;
        (self.has_types && (ty != Type::INT || self.module.calls_are_explicit || self.is_overloaded[var]))
            .then_some(ty)
    }

    /// The annotation for the destination of `inst`.
    #[inline(always)]
    pub(super) fn of_dest(&self, inst: Inst, dest: Var) -> Option<Type> {
        (self.has_types
            && (self.unannotated_type(inst) != Some(self.func[dest].ty) || self.is_overloaded[dest]))
            .then(|| self.func[dest].ty)
    }

    /// The type that the reader is sure to find by itself.
    fn unannotated_type(&self, inst: Inst) -> Option<Type> {
        let func = self.func;
        let by_default = (!self.module.is_explicit).then_some(Type::INT);
        match inst {
            Inst::LoadVar { cell, .. } => Some(func[cell].ty),
            Inst::StoreVar { value, .. } => Some(func.type_of(value)),
            Inst::Load { base, .. } => {
                let cells = match func.const_of(base) {
                    Some(Const::Symbol(array)) => self.module.arrays.get(&array),
                    Some(Const::Array(name)) => self.arrays.get(&name),
                    _ => None,
                };
                match cells {
                    Some(Cells::Mixed) => None,
                    Some(&Cells::Of(ty)) if ty != Type::INT => Some(ty),
                    _ => func.type_of(base).pointee().or(by_default),
                }
            }
            Inst::Call(call) => match self.symbols.direct_callee(func, call) {
                Some((_, signature)) => Some(signature.result.unwrap_or_default()),
                None => (!self.module.calls_are_explicit).then_some(Type::INT),
            },
            _ => computed_type(inst, |operand| func.type_of(operand)).or(Some(Type::INT)),
        }
    }

    /// The `var` lines for what has no definition to annotate: undeclared arrays, variables that
    /// are read before they are assigned, and those that may be assigned through a pointer.
    pub(super) fn declarations(&self, names: &Names<'_>, indent: &str, out: &mut Vec<u8>) {
        let func = self.func;
        if func.pooled_consts().any(|constant| matches!(constant, Const::Array(_))) {
            let mut arrays = indexmap::IndexSet::new();
            func.all_blocks().for_each(|block| {
                func.each_block_operand(block, |operand| {
                    arrays.extend(func.const_of(operand).filter(|c| matches!(c, Const::Array(_))))
                });
            });
            for array in arrays {
                let Const::Array(name) = array else { continue };
                let annotation = cells_annotation(self.arrays.get(&name).copied());
                if !annotation.is_empty() || !self.indexed.contains(&name) {
                    _ = writeln!(out, "{indent}var {}[]{annotation}", func.text(name));
                }
            }
        }
        // In a fragment, the reader would otherwise doubt that these have one cell.
        for var in if func.is_fragment() { unsized_objects(func).in_doubt() } else { Default::default() } {
            _ = writeln!(out, "{indent}var {}", names.var(var));
        }
        if !self.has_types {
            return;
        }
        let is_typed = |var: Var| func[var].ty != Type::INT || self.is_overloaded[var];
        let mut declared: Vec<Var> =
            func.analysis::<DefUse>().live_on_entry().filter(|&var| is_typed(var)).collect();
        declared.extend(func.all_stmts().filter_map(|stmt| match stmt.inst {
            Inst::AddressOf { target: Address::Var(var), .. } if is_typed(var) || self.module.is_explicit => {
                Some(var)
            }
            _ => None,
        }));
        declared
            .retain(|var| !func.params().contains(var) && !matches!(func[*var].storage, Storage::Global(_)));
        declared.sort_unstable_by_key(|&var| names.var(var));
        declared.dedup();
        for var in declared {
            _ = writeln!(out, "{indent}var {}: {}", names.var(var), func[var].ty);
        }
    }
}
