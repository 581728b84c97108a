//! Runs a pipeline: function by function and in parallel, except at whole-module passes.

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use cfgopt_ir::{BranchWeights, Function, Module, Symbols, Violation, map_in_parallel};
use smallvec::SmallVec;

use super::pass::Action;
use super::{Context, Invocation, Pipeline, Report, Step, StepReport, Target};

#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// Check the IR's invariants before the first pass and after each one.
    pub verify: bool,
    /// Collect a [`Report`].
    pub report: bool,
    pub target: Target,
    /// A profile for the passes that can use one.
    pub weights: BranchWeights,
}

/// The verifier has rejected what a pass made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid IR {}: {violation}", .pass.map_or("before the first pass".into(), |pass| format!("after `{pass}`")))]
pub struct BrokenInvariant {
    pub pass: Option<&'static str>,
    pub violation: Violation,
}

type Outcome = Result<(), BrokenInvariant>;

/// Is shown the module after a pass, with the pass's name.
type Observer<'a> = &'a mut dyn FnMut(&'static str, &Module);

/// One run of a pipeline.
pub struct Runner {
    steps: Vec<Step>,
    options: RunOptions,
    report: Mutex<Report>,
}

impl Runner {
    pub fn new(pipeline: &Pipeline, options: RunOptions) -> Self {
        let steps = super::plan::complete(pipeline, options.target);
        let mut report = Report::default();
        report.add_rows(&steps, 0);
        Self { steps, options, report: Mutex::new(report) }
    }

    pub fn into_report(self) -> Report {
        self.report.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether [`function`](Self::function) may be used.
    pub fn is_per_function(&self) -> bool {
        self.steps.iter().all(Step::is_per_function)
    }

    /// Runs a [per-function](Self::is_per_function) pipeline on one function.
    pub fn function(&self, func: &mut Function, symbols: &Symbols) -> Outcome {
        self.verify(None, func, symbols)?;
        self.function_steps(&self.steps, 0, func, symbols)
    }

    pub fn module(&self, module: &mut Module) -> Outcome {
        self.verify_all(None, module)?;
        self.module_steps(&self.steps, 0, module, &mut None)
    }

    /// Gives the same result as [`module`](Self::module), but takes all functions through each pass
    /// together, and calls `observe` after each.
    pub fn module_stepwise(
        &self,
        module: &mut Module,
        mut observe: impl FnMut(&'static str, &Module),
    ) -> Outcome {
        self.verify_all(None, module)?;
        self.module_steps(&self.steps, 0, module, &mut Some(&mut observe))
    }

    fn module_steps(
        &self,
        mut steps: &[Step],
        mut row: usize,
        module: &mut Module,
        observer: &mut Option<Observer<'_>>,
    ) -> Outcome {
        while let Some(first) = steps.first() {
            let fused = if observer.is_some() {
                0
            } else {
                steps.iter().take_while(|step| step.is_per_function()).count()
            };
            let (batch, rest) = steps.split_at(fused.max(1));
            match first {
                Step::Repeat { steps, rounds } if fused == 0 => {
                    let round = |module: &mut Module| self.module_steps(steps, row + 1, module, observer);
                    self.repeat(row, *rounds, module, round)?;
                }
                Step::Pass(invocation) if let Action::Module(run) = &invocation.pass.action => {
                    self.invoke(invocation, row, module, |module, context| run(module, context));
                    self.verify_all(Some(invocation.pass.name), module)?;
                }
                _ => {
                    let work = module.size();
                    let results = map_in_parallel(module.functions.iter_mut().collect(), work, |func| {
                        let outcome = self.function_steps(batch, row, func, &module.symbols);
                        func.forget_analyses();
                        outcome
                    });
                    results.into_iter().collect::<Outcome>()?;
                }
            }
            if let (Step::Pass(invocation), Some(observe)) = (first, &mut *observer) {
                observe(invocation.pass.name, module);
            }
            (steps, row) = (rest, row + batch.iter().map(Step::rows).sum::<usize>());
        }
        Ok(())
    }

    fn function_steps(
        &self,
        steps: &[Step],
        mut row: usize,
        func: &mut Function,
        symbols: &Symbols,
    ) -> Outcome {
        for step in steps {
            match step {
                Step::Repeat { steps, rounds } => {
                    self.repeat(row, *rounds, func, |func| {
                        self.function_steps(steps, row + 1, func, symbols)
                    })?;
                }
                Step::Pass(invocation) => {
                    let Action::Function(run) = &invocation.pass.action else {
                        panic!("`{}` needs the whole module", invocation.pass.name)
                    };
                    self.invoke(invocation, row, func, |func, context| run(func, symbols, context));
                    self.verify(Some(invocation.pass.name), func, symbols)?;
                }
            }
            row += step.rows();
        }
        Ok(())
    }

    fn repeat<U: Unit>(
        &self,
        row: usize,
        rounds: u64,
        unit: &mut U,
        mut round: impl FnMut(&mut U) -> Outcome,
    ) -> Outcome {
        let mut before = unit.fingerprint();
        for done in 1..=rounds {
            round(unit)?;
            let after = unit.fingerprint();
            let is_stable = std::mem::replace(&mut before, after) == after;
            self.record(row, |step| {
                step.counts.entry("rounds").and_modify(|most| *most = done.max(*most)).or_insert(done);
                if done == rounds && !is_stable {
                    *step.counts.entry("stopped at the limit").or_default() += 1;
                }
            });
            if is_stable {
                break;
            }
        }
        Ok(())
    }

    fn invoke<U: Unit>(
        &self,
        invocation: &Invocation,
        row: usize,
        unit: &mut U,
        run: impl FnOnce(&mut U, &mut Context<'_>),
    ) {
        let mut context = Context {
            target: self.options.target,
            weights: &self.options.weights,
            invocation,
            counts: SmallVec::new(),
        };
        if !self.options.report {
            return run(unit, &mut context);
        }
        let (before, start) = (unit.fingerprint(), Instant::now());
        run(unit, &mut context);
        let (elapsed, changed) = (start.elapsed(), unit.fingerprint() != before);
        self.record(row, |step| {
            step.changed |= changed;
            step.time = step.time.map(|time| time + elapsed);
            context.counts.iter().for_each(|&(what, count)| *step.counts.entry(what).or_default() += count);
        });
    }

    fn record(&self, row: usize, update: impl FnOnce(&mut StepReport)) {
        if self.options.report {
            update(&mut self.report.lock().unwrap_or_else(PoisonError::into_inner).steps[row]);
        }
    }

    fn verify(&self, pass: Option<&'static str>, func: &Function, symbols: &Symbols) -> Outcome {
        if !self.options.verify {
            return Ok(());
        }
        cfgopt_analysis::verify(func, symbols).map_err(|violation| BrokenInvariant { pass, violation })
    }

    fn verify_all(&self, pass: Option<&'static str>, module: &Module) -> Outcome {
        module.functions.iter().try_for_each(|func| self.verify(pass, func, &module.symbols))
    }
}

/// What a pass works on: a function or a module.
trait Unit {
    fn fingerprint(&self) -> u64;
}

impl Unit for Function {
    fn fingerprint(&self) -> u64 {
        Function::fingerprint(self)
    }
}

impl Unit for Module {
    fn fingerprint(&self) -> u64 {
        use std::hash::BuildHasher;
        rustc_hash::FxBuildHasher
            .hash_one(self.functions.iter().map(Function::fingerprint).collect::<Vec<_>>())
    }
}
