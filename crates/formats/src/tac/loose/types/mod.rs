//! Type inference, for the files that have a value other than `int`.
//!
//! The reader makes every variable an `int` and every operator an integer one. Here each variable
//! is split into its webs of definitions and uses, types flow forward to a fixed point, and the
//! code is rewritten with float operators and explicit conversions.

mod coerce;
mod convert;
mod memory;
mod solve;

use std::collections::BTreeSet;

use cfgopt_ir::{Block, Call, Const, Function, Inst, Operand, Pos, Symbol, Symbols, Table, Text, Type, Var};
use cfgopt_support::map_in_parallel;
use rustc_hash::FxHashMap;

use crate::Diagnostics;
use crate::tac::common::typing::gives_c_float;
use crate::webs::{Annotations, Webs};

/// What the cells of an array are declared to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cells {
    Unstated,
    Of(Type),
    /// `any`: each access has the type that its own statement gives it.
    Mixed,
}

/// The types that statements name, as casts do, by their block and their index in it.
pub(super) type NamedTypes = FxHashMap<(Block, usize), Type>;

/// Whether an undeclared function of C has the result that C gives it. If so, the flag is set once that has
/// been a float.
pub(super) enum CResults<'a> {
    Known(&'a mut bool),
    Unknown,
}

/// A function as the reader leaves it.
pub(super) struct Draft {
    pub(super) func: Function,
    pub(super) annotations: Annotations,
    pub(super) arrays: FxHashMap<Text, Cells>,
    pub(super) has_types: bool,
    /// The calls whose result has a suffix.
    pub(super) stated_calls: BTreeSet<Pos>,
    pub(super) named_types: NamedTypes,
}

/// A function whose types are being inferred.
struct Unit {
    func: Function,
    /// The type that annotations give each variable.
    annotated: Table<Var, Option<Type>>,
    /// The cells of each undeclared array: as annotated, and then as inferred.
    arrays: FxHashMap<Text, Cells>,
    stated_calls: BTreeSet<Pos>,
    named_types: NamedTypes,
    knows_c_results: bool,
}

impl Unit {
    /// Whether the value has a suffix. It then crosses as it is: nothing flows, converts or is in doubt.
    fn is_stated(&self, value: impl Into<Operand>) -> bool {
        value.into().var().is_some_and(|var| self.func[var].name.is_none() && self.annotated[var].is_some())
    }

    /// Whether the call is of an undeclared function of C that gives a float, once types are known.
    fn gives_c_float(&self, call: Call) -> bool {
        self.knows_c_results && gives_c_float(&self.func, call, |arg| self.func.type_of(arg))
    }

    /// Whether this is an indirect call that states all its types.
    fn is_stated_call(&self, symbols: &Symbols, call: Call, pos: Pos) -> bool {
        let is_direct = matches!(self.func.const_of(call.callee), Some(Const::Symbol(callee))
            if symbols[callee].signature().is_some());
        !is_direct
            && self.func.operands(call.args).iter().all(|&arg| self.is_stated(arg))
            && (call.dest.is_none() || self.stated_calls.contains(&pos))
    }
}

/// Types the functions and `symbols`. `globals` holds the annotations of the latter.
pub(super) fn infer(
    drafts: Vec<Draft>,
    symbols: &mut Symbols,
    globals: &FxHashMap<Symbol, Cells>,
    c_results: CResults<'_>,
) -> Result<Vec<Function>, Diagnostics> {
    let work = drafts.iter().map(|draft| draft.func.size()).sum();
    let knows_c_results = matches!(c_results, CResults::Known(_));
    let split = |Draft { func, annotations, arrays, stated_calls, named_types, .. }| {
        let Webs { func, annotated } = Webs::split(func, &annotations)?;
        Ok(Unit { func, annotated, arrays, stated_calls, named_types, knows_c_results })
    };
    let mut units = Diagnostics::collect(map_in_parallel(drafts, work, split))?;
    let inferred = solve::solve(&mut units, symbols, globals);
    if let CResults::Known(gave_float) = c_results {
        let gives_float = |unit: &Unit| {
            let mut insts = unit.func.blocks().flat_map(|block| unit.func.insts_and_call(block));
            insts.any(|(inst, _)| matches!(inst, Inst::Call(call) if unit.gives_c_float(call)))
        };
        *gave_float = units.iter().any(gives_float);
    }
    let memory = memory::Memory::survey(&units, symbols, &inferred);
    Diagnostics::collect(map_in_parallel(units, work, |mut unit| {
        let mut errors = memory.check(&unit);
        errors.extend(convert::convert(&mut unit, &memory));
        if errors.is_empty() { Ok(Webs::rejoin(unit.func)) } else { Err(errors) }
    }))
}
