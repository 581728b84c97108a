//! Something to time.

use std::hint::black_box;

use cfgopt_analysis::{Problem, solve};
use cfgopt_ir::{Analysis, Function, Module};
use cfgopt_passes::{Needs, PipelineError, Registry, RunOptions, Runner};

/// Gives the solver's iterations, if it has one.
type Work<'a> = Box<dyn Fn(&mut Module) -> Option<u64> + 'a>;

/// A named piece of work on a module. Analyses are timed with any others that they ask for.
pub struct Task<'a> {
    pub(crate) name: String,
    /// Runs once, before any timing.
    pub(crate) preparation: Option<Runner>,
    pub(crate) work: Work<'a>,
}

impl<'a> Task<'a> {
    /// Any work. If it iterates, it may return the count.
    pub fn new(name: &str, work: impl Fn(&mut Module) -> Option<u64> + 'a) -> Self {
        Self { name: name.to_owned(), preparation: None, work: Box::new(work) }
    }

    /// Computes and drops a result for each function in turn.
    pub fn on_functions<R>(name: &str, compute: impl Fn(&Function) -> R + 'a) -> Self {
        Self::new(name, move |module| {
            for func in &module.functions {
                black_box(compute(func));
            }
            None
        })
    }

    pub fn analysis<A: Analysis>(name: &str) -> Self {
        Self::on_functions(name, A::compute)
    }

    /// States and solves a dataflow problem for each function, and counts the visits to blocks.
    pub fn dataflow<P: Problem>(name: &str, problem: impl Fn(&Function) -> P + 'a) -> Self {
        let visits = move |func: &Function| black_box(solve(func, &problem(func))).visits as u64;
        Self::new(name, move |module| Some(module.functions.iter().map(&visits).sum()))
    }

    /// A pipeline, as `--passes` takes it, on rayon's threads. Entering and leaving SSA are timed
    /// with it, unless it is a single pass.
    pub fn passes(name: &str, passes: &str, registry: &Registry) -> Result<Self, PipelineError> {
        let runner = |passes: &str| {
            registry.parse(passes).map(|pipeline| Runner::new(&pipeline, RunOptions::default()))
        };
        let whole = runner(passes)?;
        let is_single =
            passes.split_once(')').map_or(!passes.contains(','), |(_, rest)| rest.trim().is_empty());
        let single = registry.find(passes.split('(').next().unwrap_or_default().trim()).filter(|_| is_single);
        let starts_in_ssa = single.is_some_and(|pass| pass.needs == Needs::Ssa || pass.name == "out-of-ssa");
        // Naming `ssa` costs nothing in SSA, and keeps the driver from leaving it afterwards.
        let (preparation, timed) = if starts_in_ssa {
            (Some(runner("ssa")?), runner(&format!("ssa,{passes}"))?)
        } else {
            (None, whole)
        };
        let work = move |module: &mut Module| {
            timed.module(module).expect("only the verifier fails, and it is off");
            None
        };
        Ok(Self { preparation, ..Self::new(name, work) })
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}
