//! Type inference, for the files that have a value other than `int`.
//!
//! The reader makes every variable an `int` and every operator an integer one. Here each variable
//! is split into its webs of definitions and uses, types flow forward to a fixed point, and the
//! code is rewritten with float operators and explicit conversions.

mod convert;
mod memory;
mod rules;
mod solve;

use cfgopt_ir::{Function, Symbol, Symbols, Table, Text, Type, Var, map_in_parallel};
pub(super) use rules::computed_type;
use rustc_hash::FxHashMap;

use super::read::Cells;
use crate::Diagnostics;
use crate::webs::{Annotations, Webs};

/// A function as the reader leaves it.
pub(super) struct Draft {
    pub(super) func: Function,
    pub(super) annotations: Annotations,
    pub(super) arrays: FxHashMap<Text, Cells>,
    pub(super) has_types: bool,
    /// The names that a fragment or a function with a loose header says are its own.
    pub(super) declared: Vec<Box<str>>,
}

/// A function whose types are being inferred.
struct Unit {
    func: Function,
    /// The type that annotations give each variable.
    annotated: Table<Var, Option<Type>>,
    /// The cells of each undeclared array: as annotated, and then as inferred.
    arrays: FxHashMap<Text, Cells>,
}

/// Types the functions and `symbols`. `globals` holds the annotations of the latter.
pub(super) fn infer(
    drafts: Vec<Draft>,
    symbols: &mut Symbols,
    globals: &FxHashMap<Symbol, Cells>,
) -> Result<Vec<Function>, Diagnostics> {
    let work = drafts.iter().map(|draft| draft.func.size()).sum();
    let mut units = Diagnostics::collect(map_in_parallel(
        drafts,
        work,
        |Draft { func, annotations, arrays, .. }| {
            Webs::split(func, &annotations).map(|Webs { func, annotated }| Unit { func, annotated, arrays })
        },
    ))?;
    let inferred = solve::solve(&mut units, symbols, globals);
    let memory = memory::Memory::survey(&units, symbols, &inferred);
    Diagnostics::collect(map_in_parallel(units, work, |mut unit| {
        let mut errors = memory.check(&unit);
        errors.extend(convert::convert(&mut unit, &memory));
        if errors.is_empty() { Ok(Webs::rejoin(unit.func)) } else { Err(errors) }
    }))
}
