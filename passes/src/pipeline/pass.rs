//! The description of a pass, and what it is given when it runs.

use std::sync::Arc;

use cfgopt_ir::{Function, Module, Symbols};
use smallvec::SmallVec;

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

/// The language that the result is meant for, which decides what is cheap and what is possible.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    #[default]
    Tac,
    Bril,
    Nju,
    /// Machine code, where calls and branches cost more than arithmetic.
    Native,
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
}

#[derive(Clone)]
pub struct Pass {
    pub name: &'static str,
    pub alias: Option<&'static str>,
    pub summary: &'static str,
    pub params: Vec<Param>,
    pub needs: Needs,
    pub(super) action: Action,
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

    fn new(name: &'static str, summary: &'static str, action: Action) -> Self {
        Self { name, alias: None, summary, params: Vec::new(), needs: Needs::AnyForm, action }
    }

    #[must_use]
    pub fn needs(self, needs: Needs) -> Self {
        Self { needs, ..self }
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
}

/// What a running pass can ask and tell.
pub struct Context<'a> {
    pub target: Target,
    /// Empty unless the user gave a profile.
    pub weights: &'a cfgopt_ir::BranchWeights,
    pub(super) invocation: &'a super::Invocation,
    pub(super) counts: SmallVec<[(&'static str, u64); 4]>,
}

impl Context<'_> {
    /// The value of one of the pass's parameters.
    pub fn get(&self, param: Param) -> usize {
        let index = self.invocation.pass.params.iter().position(|own| own.name == param.name);
        index.map_or(param.default, |index| self.invocation.args[index]) as usize
    }

    /// Adds to a figure that `--stats` shows, such as "blocks removed".
    #[inline]
    pub fn count(&mut self, what: &'static str, amount: usize) {
        if amount == 0 {
            return;
        }
        match self.counts.iter_mut().find(|(known, _)| *known == what) {
            Some((_, total)) => *total += amount as u64,
            None => self.counts.push((what, amount as u64)),
        }
    }
}

/// The passes that a pipeline may name.
#[derive(Clone)]
pub struct Registry {
    passes: Vec<Pass>,
}

impl Default for Registry {
    /// The built-in passes.
    fn default() -> Self {
        Self { passes: crate::table::built_in() }
    }
}

impl Registry {
    /// Adds a pass, in place of any with the same name.
    pub fn add(&mut self, pass: Pass) {
        self.passes.retain(|other| other.name != pass.name);
        self.passes.push(pass);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Pass> {
        self.passes.iter()
    }

    pub fn find(&self, name: &str) -> Option<&Pass> {
        self.passes.iter().find(|pass| pass.name == name || pass.alias == Some(name))
    }
}
