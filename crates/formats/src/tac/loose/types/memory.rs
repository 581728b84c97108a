//! Where inference cannot follow a float or string: through untyped pointers and indirect calls.
//!
//! If the module lets such a value go that way, whatever could receive it must be annotated, so
//! that it is never read as an `int` by accident.

use cfgopt_ir::{
    Address, Call, Const, Function, Inst, Item, Operand, Pos, Signature, Storage, Symbol, Symbols,
    Terminator, Type,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Cells;
use super::Unit;
use super::solve::Inferred;
use crate::Diagnostic;
use crate::tac::common::typing::is_opaque;

pub(super) struct Memory<'a> {
    pub(super) symbols: &'a Symbols,
    pub(super) inferred: &'a Inferred,
    /// An opaque type that some pointer may lead to.
    pointed_to: Option<Type>,
    /// An opaque type that is stored through an untyped pointer.
    stored_anywhere: Option<Type>,
    /// The symbols whose address is used as a value.
    escaped: FxHashSet<Symbol>,
    /// The functions that an indirect call could reach, by their number of parameters.
    candidates: FxHashMap<usize, Candidates>,
    /// Whether it could also reach others: a variadic one, or one whose address lay in bytes.
    has_other_targets: bool,
}

/// What the possible targets of an indirect call have in common.
#[derive(Default)]
struct Candidates {
    /// For each parameter, the type if all agree on it.
    params: Vec<Option<Type>>,
    /// For each parameter, a function that has it as an `int` without saying so.
    unannotated: Vec<Option<Symbol>>,
    opaque_result: Option<Type>,
}

impl<'a> Memory<'a> {
    pub(super) fn survey(units: &[Unit], symbols: &'a Symbols, inferred: &'a Inferred) -> Self {
        let (pointed_to, stored_anywhere, escaped, candidates, has_other_targets) = Default::default();
        let mut memory =
            Self { symbols, inferred, pointed_to, stored_anywhere, escaped, candidates, has_other_targets };
        for unit in units {
            memory.survey_function(unit);
        }
        for stored in symbols.iter().flat_map(|(.., declared)| declared.items()).filter_map(Item::symbol) {
            memory.escaped.insert(stored);
            if let Some(&Cells::Of(ty)) = inferred.globals.get(&stored) {
                memory.pointed_to = memory.pointed_to.or(Some(ty).filter(|&ty| is_opaque(ty)));
            }
        }
        let bodies: FxHashMap<Symbol, &Unit> =
            units.iter().filter_map(|unit| Some((unit.func.symbol()?, unit))).collect();
        for (symbol, _, declaration) in symbols.iter() {
            if let Some(signature) = declaration.signature().filter(|_| memory.escaped.contains(&symbol)) {
                memory.add_candidate(symbol, signature, bodies.get(&symbol).copied());
            }
        }
        memory
    }

    fn survey_function(&mut self, unit: &Unit) {
        let func = &unit.func;
        let mut exposed = Vec::new();
        each_escaping_constant(func, |constant| {
            self.escaped.extend(func.symbol_of(constant));
            if let Some(Cells::Of(ty)) = self.cells(unit, constant) {
                exposed.push(ty);
            }
        });
        for stmt in func.all_stmts() {
            match stmt.inst {
                Inst::AddressOf { target: Address::Var(var), .. } => exposed.push(func[var].ty),
                Inst::AddressOf { target: Address::Symbol(symbol), .. } => {
                    self.escaped.insert(symbol);
                    if let Some(&Cells::Of(ty)) = self.inferred.globals.get(&symbol) {
                        exposed.push(ty);
                    }
                }
                Inst::Load { addressing, .. } => self.has_other_targets |= addressing.counts_bytes(),
                Inst::Store { addressing, base, value, .. }
                    if !addressing.counts_bytes()
                        && self.cells(unit, base).is_none()
                        && !unit.is_stated(value) =>
                {
                    exposed.push(
                        func.type_of(base)
                            .pointee()
                            .filter(|&ty| is_opaque(ty))
                            .unwrap_or(func.type_of(value)),
                    );
                    if !func.type_of(base).is_pointer() && is_opaque(func.type_of(value)) {
                        self.stored_anywhere = Some(func.type_of(value));
                    }
                }
                _ => {}
            }
        }
        self.pointed_to = self.pointed_to.or(exposed.into_iter().find(|&ty| is_opaque(ty)));
    }

    fn add_candidate(&mut self, symbol: Symbol, signature: &Signature, body: Option<&Unit>) {
        self.has_other_targets |= signature.is_variadic;
        let arity = signature.params.len();
        let all = self.candidates.entry(arity).or_insert_with(|| Candidates {
            params: signature.params.iter().copied().map(Some).collect(),
            unannotated: vec![None; arity],
            opaque_result: None,
        });
        for (index, &ty) in signature.params.iter().enumerate() {
            all.params[index] = all.params[index].filter(|&agreed| agreed == ty);
            if !is_opaque(ty) && body.is_some_and(|unit| unit.annotated[unit.func.params()[index]].is_none())
            {
                all.unannotated[index] = Some(symbol);
            }
        }
        all.opaque_result = all.opaque_result.or(signature.result.filter(|&ty| is_opaque(ty)));
    }

    /// The cells of the array that `base` names, if it names one.
    pub(super) fn cells(&self, unit: &Unit, base: Operand) -> Option<Cells> {
        match unit.func.const_of(base)? {
            Const::Symbol(symbol) => self.inferred.globals.get(&symbol).copied(),
            Const::Array(name) => unit.arrays.get(&name).copied(),
            _ => None,
        }
    }

    /// The type that every possible target of an indirect call gives this parameter.
    pub(super) fn indirect_param(&self, arity: usize, index: usize) -> Option<Type> {
        self.candidates.get(&arity).filter(|_| !self.has_other_targets)?.params[index]
    }

    /// The places in one function that need an annotation.
    pub(super) fn check(&self, unit: &Unit) -> Vec<Diagnostic> {
        let func = &unit.func;
        let mut local_escapes = FxHashSet::default();
        each_escaping_constant(func, |constant| local_escapes.extend([constant]));
        let escapes = |base| {
            func.symbol_of(base)
                .map_or(local_escapes.contains(&base), |symbol| self.escaped.contains(&symbol))
        };
        let mut errors = Vec::new();
        for (inst, pos) in insts_and_calls(func) {
            let risk = match inst {
                Inst::Load { addressing, dest, base, .. } if !addressing.counts_bytes() => {
                    match self.cells(unit, base) {
                        None if !func.type_of(base).is_pointer() => self.pointed_to.map(|ty| (dest, ty)),
                        Some(Cells::Unstated) if escapes(base) => self.stored_anywhere.map(|ty| (dest, ty)),
                        Some(Cells::Mixed) => Some((dest, Type::FLOAT)),
                        _ => None,
                    }
                }
                Inst::AddressOf { target: Address::Var(var), .. } => {
                    let is_stated = matches!(func[var].storage, Storage::Global(symbol)
                        if self.inferred.globals[&symbol] != Cells::Unstated);
                    self.stored_anywhere
                        .filter(|_| !is_stated && !is_opaque(func[var].ty))
                        .map(|ty| (var, ty))
                }
                Inst::Call(call)
                    if call.callee.var().is_some() && !unit.is_stated_call(self.symbols, call, pos) =>
                {
                    errors.extend(self.check_indirect_args(func, call, pos));
                    call.dest.expand().zip(
                        self.candidates
                            .get(&func.operands(call.args).len())
                            .and_then(|all| all.opaque_result),
                    )
                }
                _ => None,
            };
            if let Some((var, ty)) = risk.filter(|&(var, _)| unit.annotated[var].is_none()) {
                let name = Some(func.var_name(var)).filter(|name| !name.is_empty()).unwrap_or("x");
                let error =
                    Diagnostic::new(pos, format!("cannot tell whether this value has type `int` or `{ty}`"));
                errors.push(
                    error.help(format!(
                        "assign it with an annotation: `{name}: {ty} = …` or `{name}: int = …`"
                    )),
                );
            }
        }
        errors
    }

    fn check_indirect_args(&self, func: &Function, call: Call, pos: Pos) -> Option<Diagnostic> {
        let args = func.operands(call.args);
        let all = self.candidates.get(&args.len())?;
        let (index, ty, callee) = args.iter().enumerate().find_map(|(index, &arg)| {
            Some((index, Some(func.type_of(arg)).filter(|&ty| is_opaque(ty))?, all.unannotated[index]?))
        })?;
        let callee = self.symbols.name(callee);
        let error = Diagnostic::new(
            pos,
            format!(
                "this call may pass a value of type `{ty}` to `{callee}`, which would read it as an `int`"
            ),
        );
        Some(error.help(format!("annotate parameter {} of `{callee}` with `: {ty}` or `: int`", index + 1)))
    }
}

/// Every statement, and every call that ends a block.
fn insts_and_calls(func: &Function) -> impl Iterator<Item = (Inst, Pos)> {
    func.blocks().flat_map(|block| func.insts_and_call(block))
}

/// Visits the constants that are used other than by indexing or calling them.
fn each_escaping_constant(func: &Function, mut visit: impl FnMut(Operand)) {
    let mut visit = |operand: Operand| {
        if operand.is_const() {
            visit(operand);
        }
    };
    for (inst, _) in insts_and_calls(func) {
        let mut is_named_only = matches!(inst, Inst::Load { .. } | Inst::Store { .. } | Inst::Call(_));
        func.each_operand(&inst, |operand| {
            if !std::mem::take(&mut is_named_only) {
                visit(operand);
            }
        });
    }
    for block in func.all_blocks() {
        if !matches!(func.terminator(block), Terminator::Invoke(_)) {
            func.each_terminator_operand(block, &mut visit);
        }
        for &arg in func.succs(block).iter().flat_map(|&edge| func.args(edge)) {
            visit(arg);
        }
    }
}
