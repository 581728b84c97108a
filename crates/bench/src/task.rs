//! Something to time.

use std::hint::black_box;

use cfgopt_analysis::{Problem, solve};
use cfgopt_ir::{Analysis, Function, Module};
use cfgopt_passes::{Needs, PipelineError, Registry, RunOptions, Runner};

/// Gives the solver's iterations, if it has one.
type Work<'a> = Box<dyn Fn(&mut Module) -> Option<u64> + Sync + 'a>;
type Check<'a> = Box<dyn Fn(&Function) -> bool + Sync + 'a>;

/// What a task may change, and so what each run needs a new copy of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Functions,
    Module,
}

/// A named piece of work on a module. Analyses are timed with any others that they ask for.
pub struct Task<'a> {
    pub(crate) name: String,
    /// Runs once, before any timing.
    pub(crate) preparation: Option<Runner>,
    pub(crate) work: Work<'a>,
    pub(crate) reach: Reach,
    pub(crate) check: Option<Check<'a>>,
}

impl<'a> Task<'a> {
    /// Any work. If it iterates, it may return the count.
    pub fn new(name: &str, work: impl Fn(&mut Module) -> Option<u64> + Sync + 'a) -> Self {
        Self {
            name: name.to_owned(),
            preparation: None,
            work: Box::new(work),
            reach: Reach::Module,
            check: None,
        }
    }

    /// Computes and drops a result for each function in turn.
    pub fn on_functions<R>(name: &str, compute: impl Fn(&Function) -> R + Sync + 'a) -> Self {
        let work = move |module: &mut Module| {
            for func in &module.functions {
                black_box(compute(func));
            }
            None
        };
        Self { reach: Reach::Functions, ..Self::new(name, work) }
    }

    /// Work on each function in turn, which gives its iterations.
    pub(crate) fn counting(name: &str, visits: impl Fn(&Function) -> usize + Sync + 'a) -> Self {
        let work =
            move |module: &mut Module| Some(module.functions.iter().map(&visits).sum::<usize>() as u64);
        Self { reach: Reach::Functions, ..Self::new(name, work) }
    }

    /// Has [`measure_by`](Self::measure_by) ask first, for each function, whether the task's result is right.
    pub fn checked_by(self, agrees: impl Fn(&Function) -> bool + Sync + 'a) -> Self {
        Self { check: Some(Box::new(agrees)), ..self }
    }

    pub fn analysis<A: Analysis>(name: &str) -> Self {
        Self::on_functions(name, A::compute)
    }

    /// States and solves a dataflow problem for each function, and counts the visits to blocks.
    pub fn dataflow<P: Problem>(name: &str, problem: impl Fn(&Function) -> P + Sync + 'a) -> Self {
        Self::counting(name, move |func| black_box(solve(func, &problem(func))).visits)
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
        let reach = if timed.is_per_function() { Reach::Functions } else { Reach::Module };
        let work = move |module: &mut Module| {
            timed.module(module).expect("only the verifier fails, and it is off");
            None
        };
        Ok(Self { preparation, reach, ..Self::new(name, work) })
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}
