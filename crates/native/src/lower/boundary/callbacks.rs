//! Functions whose addresses cross the boundary. One whose values need converting crosses as a wrapper.

use cfgopt_ir::{
    Address, BinaryOp, Block, Condition, Const, Cursor, Declaration, Function, Inst, Item, Module, Operand,
    Pos, Signature, Symbol, Terminator, Type, Var,
};
use cfgopt_target::c_library::{CSignature, CType};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::super::runtime::Runtime;
use super::super::start::define;
use super::Boundary;
use super::callee::{Callee, described};
use super::values::{bytes_if_tagged, from_c, has_pointers, is_address, suits, to_c, type_in_c};

/// What C should call for `target`: as `theirs` says, or else as the declaration does. The error says why
/// nothing will do.
pub(super) fn entry(
    boundary: &Boundary<'_>,
    module: &mut Module,
    target: Symbol,
    theirs: Option<&CSignature>,
) -> Result<Symbol, String> {
    let Declaration::Function(ours) = module.symbols[target].clone() else { return Ok(target) };
    let name = module.symbols.name(target).to_owned();
    if let Some(problem) = theirs.and_then(|theirs| mismatch(&ours, theirs)) {
        return Err(format!("`{name}` cannot be called back: {problem}"));
    }
    let param = |nth: usize| theirs.map(|theirs| &theirs.params[nth]);
    let result = theirs.map(|theirs| &theirs.result);
    let params: Vec<Type> = (0..).zip(&ours.params).map(|(nth, &ty)| received_as(param(nth), ty)).collect();
    let our_result = ours.result.filter(|_| result != Some(&CType::Void));
    let may_be_cell = boundary.has_cells && our_result == Some(Type::INT) && result.is_some_and(is_address);
    let result_differs =
        result.is_some() && our_result.is_some_and(|ty| ty != type_in_c(result, ty) && ty != Type::INT);
    if params == ours.params && !has_pointers(&ours) && !may_be_cell && !result_differs {
        return Ok(target);
    }
    if ours.is_variadic {
        return Err(format!(
            "C cannot call `{name}`, which has both `...` and a `ptr<…>`; take a byte address"
        ));
    }

    let exact = our_result.map(|ty| if ty == Type::BOOL { Type::INT } else { type_in_c(result, ty) });
    Ok(define(module, &format!("{name}.from_c"), &params, exact, |at, given| {
        let args: Vec<Operand> =
            (0..given.len()).map(|nth| from_c(at, given[nth].into(), param(nth), ours.params[nth])).collect();
        let value = forward(at, target, &ours, &args).zip(exact).map(|((value, ty), exact)| {
            let value = if may_be_cell { bytes_if_tagged(at, value) } else { value };
            to_c(at, boundary.runtime, value, (ty, result), exact)
        });
        at.terminate(Terminator::Return(value), &[Block::EXIT]);
    }))
}

/// A `str` and a `bool` are the same to C, so they need no wrapper.
fn received_as(theirs: Option<&CType>, ours: Type) -> Type {
    if ours == Type::STR || theirs.is_none() && !ours.is_pointer() { ours } else { type_in_c(theirs, ours) }
}

/// A function may ignore the last of its arguments.
pub(super) fn mismatch(ours: &Signature, theirs: &CSignature) -> Option<String> {
    if ours.params.len() > theirs.params.len() {
        return Some(format!(
            "it has {} parameters, and C passes {}",
            ours.params.len(),
            theirs.params.len()
        ));
    }
    let wrong =
        (1..).zip(ours.params.iter().zip(&theirs.params)).find(|&(_, (&ours, theirs))| !suits(ours, theirs));
    if let Some((nth, (ours, theirs))) = wrong {
        return Some(format!("its parameter {nth} is `{ours}`, and C passes {}", described(theirs)));
    }
    // An integer of any width will do for a pointer that only stands for a number, as a thread's result may.
    let is_right =
        |ours| theirs.result == CType::Void || suits(ours, &theirs.result) || suits(ours, &CType::I64);
    let ours = ours.result.filter(|&ours| !is_right(ours))?;
    Some(format!("its result is `{ours}`, and C expects {}", described(&theirs.result)))
}

/// Calls `target`, and gives its result with the declared type.
fn forward(
    at: &mut Cursor<'_>,
    target: Symbol,
    signature: &Signature,
    args: &[Operand],
) -> Option<(Operand, Type)> {
    let (callee, args) = (at.func.constant(Const::Symbol(target)), at.func.new_operands(args));
    let dest = signature.result.map(|ty| at.func.new_temp(ty));
    at.push(Inst::Call(cfgopt_ir::Call { dest: dest.into(), callee, args }));
    dest.map(Operand::from).zip(signature.result)
}

/// Visits each function that a statement uses other than by calling it, and puts the answer in its place.
fn map_addresses(func: &mut Function, mut map: impl FnMut(Symbol, Pos) -> Symbol) {
    let mut map_all = |func: &mut Function, mut operands: Vec<Operand>, is_call: bool, pos| {
        for operand in &mut operands[usize::from(is_call)..] {
            if let Some((old, new)) = func.symbol_of(*operand).map(|old| (old, map(old, pos)))
                && old != new
            {
                *operand = func.constant(Const::Function(new));
            }
        }
        operands.into_iter()
    };
    for block in func.blocks().collect::<Vec<_>>() {
        for id in func.inst_ids(block).collect::<Vec<_>>() {
            if let Inst::AddressOf { dest, target: Address::Symbol(symbol) } = func[id].inst {
                let src = func.constant(Const::Symbol(symbol));
                func.replace(id, Inst::Copy { dest, src });
            }
            let (stmt, mut operands) = (func[id], Vec::new());
            func.each_operand(&stmt.inst, |operand| operands.push(operand));
            let mut mapped = map_all(func, operands, matches!(stmt.inst, Inst::Call(_)), stmt.pos);
            func.map_operands(id, |old| mapped.next().unwrap_or(old));
        }
        let (is_call, mut operands) = (matches!(func.terminator(block), Terminator::Invoke(_)), Vec::new());
        func.each_terminator_operand(block, |operand| operands.push(operand));
        let mut mapped = map_all(func, operands, is_call, func.terminator_pos(block));
        func.map_terminator_operands(block, |old| mapped.next().unwrap_or(old));
    }
}

/// An indirect call passes what the declaration says, so a function of C that wants anything else is
/// reached through a wrapper. A call of a variadic one says what it passes.
pub(super) fn wrap_addresses_of_c(boundary: &Boundary<'_>, module: &mut Module) {
    let (mut functions, mut wrappers) = (std::mem::take(&mut module.functions), FxHashMap::default());
    let mut wrapper = |module: &mut Module, symbol: Symbol, pos: Pos| {
        let Some(callee) = boundary.callee(symbol).filter(|callee| !callee.is_of_runtime) else {
            return symbol;
        };
        let Some(declared) = callee.declared.as_ref().filter(|declared| !declared.is_variadic) else {
            return symbol;
        };
        let may_convert =
            |ty: &CType| *ty != CType::Pointer && is_address(ty) || boundary.has_cells && is_address(ty);
        if *declared == callee.exact()
            && !callee.prototype.iter().flat_map(|own| &own.params).any(may_convert)
        {
            return symbol;
        }
        *wrappers.entry(symbol).or_insert_with(|| {
            define(
                module,
                &format!("{}.to_c", callee.name),
                &declared.params,
                declared.result,
                |at, params| {
                    at.pos = pos;
                    let args: Vec<Operand> = params.iter().map(|&param| param.into()).collect();
                    let value = forward(at, symbol, declared, &args).map(|(value, _)| value);
                    at.terminate(Terminator::Return(value), &[Block::EXIT]);
                },
            )
        })
    };
    for func in functions[..boundary.own_functions].iter_mut().filter(|func| boundary.names_c(func)) {
        map_addresses(func, |symbol, pos| wrapper(module, symbol, pos));
    }
    let is_c = |item: &Item| item.symbol().is_some_and(|symbol| boundary.callee(symbol).is_some());
    let holders = module.symbols.iter().filter(|(.., declared)| declared.items().iter().any(is_c));
    for (holder, mut declared) in
        holders.map(|(symbol, _, declared)| (symbol, declared.clone())).collect::<Vec<_>>()
    {
        if let Declaration::Array { initial: items, .. } | Declaration::Data(cfgopt_ir::Data { items, .. }) =
            &mut declared
        {
            for item in items {
                if let Item::Address { symbol, .. } = item {
                    *symbol = wrapper(module, *symbol, Pos::NONE);
                }
            }
        }
        module.symbols[holder] = declared;
    }
    module.functions.splice(..0, functions);
}

/// The program's functions whose addresses it takes.
pub(super) fn address_taken(module: &Module, runtime: &Runtime) -> IndexSet<Symbol> {
    let stored = module.symbols.iter().flat_map(|(.., declared)| declared.items()).filter_map(Item::symbol);
    let mut taken: IndexSet<Symbol> = stored.collect();
    for func in &module.functions {
        for (inst, _) in func.blocks().flat_map(|block| func.insts_and_call(block)) {
            match inst {
                Inst::AddressOf { target: Address::Symbol(symbol), .. } => _ = taken.insert(symbol),
                Inst::Call(call) => {
                    taken.extend(func.operands(call.args).iter().filter_map(|&arg| func.symbol_of(arg)))
                }
                _ => func.each_operand(&inst, |operand| taken.extend(func.symbol_of(operand))),
            }
        }
        for block in func.blocks().filter(|&block| !matches!(func.terminator(block), Terminator::Invoke(_))) {
            func.each_terminator_operand(block, |operand| taken.extend(func.symbol_of(operand)));
        }
    }
    taken.retain(|&symbol| {
        matches!(module.symbols[symbol], Declaration::Function(_)) && !runtime.defines(symbol)
    });
    taken
}

/// Finds the wrapper for a function that reaches C in a variable, by comparing addresses as the program runs.
pub(super) struct Callbacks {
    taken: IndexSet<Symbol>,
    /// For each way in which C calls back. `None` is that of a function whose prototype we do not know.
    entries: FxHashMap<Option<CSignature>, Entries>,
}

struct Entries {
    /// Those of the functions that C cannot simply be given.
    changed: IndexMap<Symbol, Result<Symbol, String>>,
    /// Functions that map an address to what C gets, and back, unless nothing changes.
    lookups: Option<[Symbol; 2]>,
}

impl Callbacks {
    pub(super) fn new(boundary: &Boundary<'_>, module: &Module) -> Self {
        let is_needed = boundary.own_callees().next().is_some();
        let taken = if is_needed { address_taken(module, boundary.runtime) } else { IndexSet::new() };
        Self { taken, entries: FxHashMap::default() }
    }

    /// What C gets for `value`, which may be the address of a function.
    pub(super) fn passed(
        &mut self,
        boundary: &Boundary<'_>,
        module: &mut Module,
        at: &mut Cursor<'_>,
        theirs: Option<&CSignature>,
        value: Operand,
    ) -> Result<Operand, String> {
        let entries = self.entries(boundary, module, theirs);
        Ok(match (at.func.symbol_of(value), entries.lookups) {
            (Some(symbol), _) if let Some(entry) = entries.changed.get(&symbol) => {
                at.func.constant(Const::Function(entry.clone()?))
            }
            (None, Some([lookup, _])) => call(at, lookup, value),
            _ => value,
        })
    }

    /// C may give back a wrapper that it was given, as `signal` does.
    pub(super) fn returned(
        &mut self,
        boundary: &Boundary<'_>,
        module: &mut Module,
        at: &mut Cursor<'_>,
        callee: &Callee,
        value: Operand,
    ) -> Operand {
        let theirs = match &callee.prototype {
            None => None,
            Some(CSignature { params, result: CType::Pointer, .. })
                if let [_, CType::Function(handler)] = &params[..] =>
            {
                Some(&**handler)
            }
            Some(_) => return value,
        };
        self.entries(boundary, module, theirs).lookups.map_or(value, |[_, lookup]| call(at, lookup, value))
    }

    fn entries(
        &mut self,
        boundary: &Boundary<'_>,
        module: &mut Module,
        theirs: Option<&CSignature>,
    ) -> &Entries {
        self.entries.entry(theirs.cloned()).or_insert_with(|| {
            let all = self.taken.iter().map(|&symbol| (symbol, entry(boundary, module, symbol, theirs)));
            let changed: IndexMap<_, _> =
                all.filter(|(symbol, entry)| entry.as_ref() != Ok(symbol)).collect();
            let originals =
                changed.iter().filter_map(|(&symbol, entry)| Some((*entry.as_ref().ok()?, Ok(symbol))));
            let lookups = (!changed.is_empty()).then(|| {
                [("rt.wrapper_of", &changed), ("rt.wrapped_by", &originals.collect())]
                    .map(|(name, table)| define_lookup(boundary.runtime, module, name, table))
            });
            Entries { changed, lookups }
        })
    }
}

fn call(at: &mut Cursor<'_>, lookup: Symbol, value: Operand) -> Operand {
    let callee = at.func.constant(Const::Symbol(lookup));
    at.call(Type::INT, callee, &[value])
}

/// A value that is not in the table is given back as it is, and an error in the table is a fault.
fn define_lookup(
    runtime: &Runtime,
    module: &mut Module,
    name: &str,
    table: &IndexMap<Symbol, Result<Symbol, String>>,
) -> Symbol {
    define(module, name, &[Type::INT], Some(Type::INT), |at, params: &[Var]| {
        let give = |at: &mut Cursor<'_>, value| at.terminate(Terminator::Return(Some(value)), &[Block::EXIT]);
        for (&from, to) in table {
            let from = at.func.constant(Const::Function(from));
            at.when(Condition::Compare(BinaryOp::Eq, params[0].into(), from), |at| match to {
                &Ok(to) => {
                    let to = at.func.constant(Const::Function(to));
                    give(at, to);
                }
                Err(message) => runtime.fault(at, message),
            });
        }
        give(at, params[0].into());
    })
}
