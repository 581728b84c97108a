//! The description of a pass, and what it is given when it runs.

use std::sync::Arc;

use cfgopt_analysis::Purity;
use cfgopt_ir::{BranchWeights, Function, Module, Symbols};
use cfgopt_target::Description;

use super::journal::Journal;

/// The form that a pass wants its functions in. The driver converts them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    AnyForm,
    Ssa,
    /// Ordinary variables, and no phis.
    NoSsa,
    /// The form that the user would see if the pipeline ended here.
    AsPrinted,
}

/// A named number that tunes a pass.
#[derive(Clone, Copy, Debug)]
pub struct Param {
    pub name: &'static str,
    pub default: u64,
    pub max: u64,
    pub summary: &'static str,
}

type FunctionAction = dyn Fn(&mut Function, &Symbols, &mut Context<'_>) + Send + Sync;
type ModuleAction = dyn Fn(&mut Module, &mut Context<'_>) + Send + Sync;

#[derive(Clone)]
pub(super) enum Action {
    Function(Arc<FunctionAction>),
    Module(Arc<ModuleAction>),
    /// The driver computes [`Purity`], for the steps that follow.
    FindPurity,
}

#[derive(Clone)]
pub struct Pass {
    pub name: &'static str,
    pub alias: Option<&'static str>,
    pub summary: &'static str,
    pub params: Vec<Param>,
    pub needs: Needs,
    pub(super) action: Action,
    /// Which functions it has anything to do for.
    pub(super) applies: fn(&Function) -> bool,
    /// Which targets it has anything to do for.
    pub(super) serves: fn(&Description) -> bool,
    pub(super) preparations: Vec<Self>,
    pub(super) clean_ups: Vec<Self>,
    /// Whether it is known to give no function a new effect, so that [`Purity`] stays true.
    pub(crate) keeps_purity: bool,
    /// Whether it depends on nothing but what it is given, so that it need not see the same code twice.
    pub(super) is_repeatable: bool,
    /// Whether it relies on what a call does in its callee, which code with [doubts](cfgopt_ir::Doubt) leaves
    /// open.
    pub(crate) crosses_calls: bool,
}

impl Pass {
    /// A pass over one function at a time, which may run on several threads at once.
    pub fn on_functions(
        name: &'static str,
        summary: &'static str,
        run: impl Fn(&mut Function, &Symbols, &mut Context<'_>) + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, summary, Action::Function(Arc::new(run)))
    }

    /// A pass that waits for all functions.
    pub fn on_module(
        name: &'static str,
        summary: &'static str,
        run: impl Fn(&mut Module, &mut Context<'_>) + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, summary, Action::Module(Arc::new(run)))
    }

    pub(crate) fn purity() -> Self {
        let summary = "Find the pure functions, whose calls later passes may remove, share and hoist";
        Self { crosses_calls: true, ..Self::new("purity", summary, Action::FindPurity) }
    }

    fn new(name: &'static str, summary: &'static str, action: Action) -> Self {
        Self {
            name,
            alias: None,
            summary,
            params: Vec::new(),
            needs: Needs::AnyForm,
            action,
            applies: |_| true,
            serves: |_| true,
            preparations: Vec::new(),
            clean_ups: Vec::new(),
            keeps_purity: false,
            is_repeatable: false,
            crosses_calls: false,
        }
    }

    #[must_use]
    pub fn needs(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }

    /// That goes for the steps around it too.
    pub(crate) fn mark_repeatable(&mut self) {
        self.is_repeatable = true;
        for step in self.preparations.iter_mut().chain(&mut self.clean_ups) {
            step.mark_repeatable();
        }
    }

    #[must_use]
    pub fn alias(self, alias: &'static str) -> Self {
        Self { alias: Some(alias), ..self }
    }

    #[must_use]
    pub fn param(mut self, param: Param) -> Self {
        self.params.push(param);
        self
    }

    /// Has the driver skip the functions that `applies` rejects.
    #[must_use]
    pub fn only_if(self, applies: fn(&Function) -> bool) -> Self {
        Self { applies, ..self }
    }

    /// Has the driver leave the pass out, with its preparations, for the targets that `serves` rejects.
    #[must_use]
    pub(crate) fn only_for(self, serves: fn(&Description) -> bool) -> Self {
        Self { serves, ..self }
    }

    /// Has the driver run `preparation` first, as a step of its own, on the functions that both apply to.
    #[must_use]
    pub fn after(mut self, preparation: Self) -> Self {
        self.preparations.push(preparation);
        self
    }

    /// Has the driver run `clean_up`, as a step of its own, on the functions that this pass changed.
    #[must_use]
    pub fn then(mut self, clean_up: Self) -> Self {
        self.clean_ups.push(clean_up);
        self
    }
}

/// A pass with values for its parameters. The steps that are added for it share them.
#[derive(Clone)]
pub(super) struct Invocation {
    pub(super) pass: Pass,
    pub(super) args: Vec<(&'static str, u64)>,
}

/// What a running pass can ask and tell.
pub struct Context<'a> {
    pub target: &'static Description,
    /// Empty unless the user gave a profile.
    pub weights: &'a BranchWeights,
    /// It knows nothing until the `purity` step has run.
    pub purity: &'a Purity,
    pub(super) args: &'a [(&'static str, u64)],
    /// `None` if nobody listens.
    pub(super) journal: Option<&'a Journal<'a>>,
}

impl Context<'_> {
    /// The value of one of the pass's parameters.
    pub fn get(&self, param: Param) -> usize {
        self.args.iter().find(|(name, _)| *name == param.name).map_or(param.default, |&(_, value)| value)
            as usize
    }
}
