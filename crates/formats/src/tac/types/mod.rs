//! Type inference, for the files that have a value other than `int`.
//!
//! The reader makes every variable an `int` and every operator an integer one. Here each variable
//! is split into its webs of definitions and uses, types flow forward to a fixed point, and the
//! code is rewritten with float operators and explicit conversions.

mod convert;
mod memory;
mod rules;
mod solve;
mod webs;

use cfgopt_ir::{Block, Function, Symbol, Symbols, Text, Type, Var, map_in_parallel};
pub(super) use rules::computed_type;
use rustc_hash::FxHashMap;

use super::read::Cells;
use crate::{Diagnostics, Span};

/// A function as the reader leaves it.
pub(super) struct Draft {
    pub(super) func: Function,
    pub(super) annotations: Annotations,
    pub(super) has_types: bool,
}

/// The definition that an annotation stands on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Annotated {
    /// A parameter or declaration.
    Initial,
    Param(Block, usize),
    /// The statement with this index, or the terminator if there is none.
    Stmt(Block, usize),
}

#[derive(Clone, Copy)]
struct Annotation {
    var: Var,
    at: Annotated,
    ty: Type,
    span: Span,
}

#[derive(Default)]
pub(super) struct Annotations {
    vars: Vec<Annotation>,
    pub(super) arrays: Vec<(Text, Cells)>,
}

impl Annotations {
    pub(super) fn add(&mut self, var: Var, at: Annotated, ty: Type, span: Span) {
        self.vars.push(Annotation { var, at, ty, span });
    }
}

/// Types the functions and `symbols`. `globals` holds the annotations of the latter.
pub(super) fn infer(
    drafts: Vec<Draft>,
    symbols: &mut Symbols,
    globals: &FxHashMap<Symbol, Cells>,
) -> Result<Vec<Function>, Diagnostics> {
    let work = drafts.iter().map(|draft| draft.func.size()).sum();
    let (mut webs, errors): (Vec<_>, Vec<_>) = map_in_parallel(drafts, work, webs::split).into_iter().unzip();
    Diagnostics::check(errors.concat())?;
    let inferred = solve::solve(&mut webs, symbols, globals);
    let memory = memory::Memory::survey(&webs, symbols, &inferred);
    let typed = map_in_parallel(webs, work, |mut webs| {
        let mut errors = memory.check(&webs);
        errors.extend(convert::convert(&mut webs, &memory));
        (webs.rejoin(), errors)
    });
    let (functions, errors): (Vec<_>, Vec<_>) = typed.into_iter().unzip();
    Diagnostics::check(errors.concat())?;
    Ok(functions)
}
