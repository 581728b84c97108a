//! Runs a pipeline: function by function and in parallel, except at whole-module steps.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use cfgopt_analysis::Purity;
use cfgopt_ir::{BranchWeights, Function, Module, Raw, Sources, Symbol, Symbols, Violation, map_functions};
use cfgopt_support::budget;
use cfgopt_target::Target;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::Explanation;
use super::journal::{Journal, Program};
use super::parse::Pipeline;
use super::pass::{Action, Context, Pass};
use super::plan::{PassTask, Task, plan};
use super::report::{Origin, Report, StepReport};
use crate::support::setjmp;

const BLOCKS_IN_CACHE: usize = budget(1 << 13, 0);
const BLOCKS_FETCHED_TOGETHER: usize = budget(32, 1);

#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// Check the IR's invariants before the first pass and after each step.
    pub verify: bool,
    /// Collect a [`Report`].
    pub report: bool,
    /// Collect an [`Explanation`] of each change, and of each near miss.
    pub explain: bool,
    pub target: Target,
    /// A profile for the passes that can use one.
    pub weights: BranchWeights,
}

/// The verifier has rejected what a pass made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid IR {}: {violation}", moment(*.pass))]
pub struct BrokenInvariant {
    pub pass: Option<&'static str>,
    pub violation: Violation,
}

fn moment(pass: Option<&str>) -> String {
    pass.map_or("before the first pass".to_owned(), |pass| format!("after `{pass}`"))
}

type Outcome = Result<(), BrokenInvariant>;

/// One run of a pipeline. A handle of a block or statement from before a step means nothing after it.
pub struct Runner {
    tasks: Vec<Task>,
    options: RunOptions,
    report: Mutex<Report>,
    /// How many explanations [`new_explanations`](Self::new_explanations) has given.
    explained: AtomicUsize,
}

impl Runner {
    pub fn new(pipeline: &Pipeline, options: RunOptions) -> Self {
        let (tasks, report) = plan(pipeline, options.target.description());
        Self { tasks, options, report: Mutex::new(report), explained: AtomicUsize::new(0) }
    }

    pub fn into_report(self) -> Report {
        let mut report = self.report.into_inner().unwrap_or_else(PoisonError::into_inner);
        report.steps.retain(|step| step.has_run || step.origin == Origin::Named);
        report.explanations.sort_by_key(Explanation::subject);
        report
    }

    /// Those since the last call, for an observer of [`module_stepwise`](Self::module_stepwise). The report
    /// keeps them too.
    pub fn new_explanations(&self) -> Vec<Explanation> {
        let all = &self.report().explanations;
        let mut new = all[self.explained.swap(all.len(), Ordering::Relaxed)..].to_vec();
        new.sort_by_key(Explanation::subject);
        new
    }

    fn report(&self) -> MutexGuard<'_, Report> {
        self.report.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The first pass that looks across calls. All such are skipped in code with [doubts](cfgopt_ir::Doubt).
    pub fn pass_across_calls(&self) -> Option<&'static str> {
        self.tasks.iter().find_map(Task::pass_across_calls)
    }

    /// Whether [`function`](Self::function) may be used.
    pub fn is_per_function(&self) -> bool {
        self.tasks.iter().all(Task::is_per_function)
    }

    /// Runs a [per-function](Self::is_per_function) pipeline on one function.
    pub fn function(&self, func: &mut Function, symbols: &Symbols) -> Outcome {
        self.verify(None, func, symbols)?;
        prepare(func, symbols);
        let program = Program { symbols, sources: &Sources::default() };
        self.function_tasks(&self.tasks, func, program, &Purity::default(), &mut Idle::default())
    }

    pub fn module(&self, module: &mut Module) -> Outcome {
        ModuleRun { runner: self, purity: Purity::default(), observer: None }.start(module)
    }

    /// Gives the same result as [`module`](Self::module), but takes all functions through each step together,
    /// and calls `observe` after each. A step that the driver added is left out if it touched nothing.
    pub fn module_stepwise(&self, module: &mut Module, mut observe: impl FnMut(&Pass, &Module)) -> Outcome {
        ModuleRun { runner: self, purity: Purity::default(), observer: Some(&mut observe) }.start(module)
    }

    fn function_tasks(
        &self,
        tasks: &[Task],
        func: &mut Function,
        program: Program<'_>,
        purity: &Purity,
        idle: &mut Idle,
    ) -> Outcome {
        for task in tasks {
            match task {
                Task::Repeat { .. } if !self.options.report && !task.applies(func) => {}
                Task::Repeat { row, rounds, tasks } => {
                    self.repeat(*row, *rounds, func, |func| {
                        self.function_tasks(tasks, func, program, purity, idle)
                    })?;
                }
                Task::Pass(task) if !self.options.report && idle.has(task) => {}
                Task::Pass(task) if !task.applies(func) => {}
                Task::Pass(task) => {
                    let before = func.revision();
                    self.function_pass(task, func, program, purity)?;
                    if func.revision() == before {
                        idle.add(task);
                    } else {
                        *idle = Idle::default();

                        self.function_tasks(&task.clean_ups, func, program, purity, idle)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn function_pass(
        &self,
        task: &PassTask,
        func: &mut Function,
        program: Program<'_>,
        purity: &Purity,
    ) -> Outcome {
        let pass = &task.invocation.pass;
        let Action::Function(run) = &pass.action else { panic!("`{}` needs the whole module", pass.name) };
        if pass.crosses_calls && !program.symbols.doubts.is_empty() {
            return Ok(());
        }
        let before = func.revision();
        self.invoke(task, purity, Some(program), func, |func, context| run(func, program.symbols, context));
        if func.revision() != before {
            tidy(func);
        }
        self.verify(Some(pass.name), func, program.symbols)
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
            let revisions = unit.revisions();
            round(unit)?;
            let after = if unit.revisions() == revisions { before } else { unit.fingerprint() };
            let is_stable = std::mem::replace(&mut before, after) == after;
            self.record(row, |step| {
                let most = step.counts.entry("rounds").or_default();
                *most = done.max(*most);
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
        task: &PassTask,
        purity: &Purity,
        program: Option<Program<'_>>,
        unit: &mut U,
        run: impl FnOnce(&mut U, &mut Context<'_>),
    ) {
        let RunOptions { target, ref weights, report, explain, .. } = self.options;
        let args = &task.invocation.args;
        let mut context = Context { target: target.description(), weights, purity, args, journal: None };
        if !report && !explain {
            return run(unit, &mut context);
        }
        let journal = Journal::new(task.invocation.pass.name, task.origin, program.filter(|_| explain));
        let before: FxHashMap<_, _> =
            unit.functions().iter().map(|func| (func.symbol(), func.fingerprint())).collect();
        // WebAssembly has no clock, and can still explain.
        let start = report.then(Instant::now);
        run(unit, &mut Context { journal: Some(&journal), ..context });
        let elapsed = start.map(|start| start.elapsed()).unwrap_or_default();
        let is_changed = |func: &&Function| before.get(&func.symbol()) != Some(&func.fingerprint());
        let changed: Vec<&Function> = unit.functions().iter().filter(is_changed).collect();
        let entries = journal.close(&changed);
        let changed = !changed.is_empty() || unit.functions().len() != before.len();
        self.report().explanations.extend(entries.explanations);
        self.record(task.row, |step| {
            (step.has_run, step.changed) = (true, step.changed || changed);
            step.time = step.time.map(|time| time + elapsed);
            for (what, count) in entries.counts {
                *step.counts.entry(what).or_default() += count;
            }
        });
    }

    fn record(&self, row: usize, update: impl FnOnce(&mut StepReport)) {
        if self.options.report {
            update(&mut self.report().steps[row]);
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

fn prepare(func: &mut Function, symbols: &Symbols) {
    func.fix_block_numbers();
    setjmp::protect(func, symbols);
    tidy(func);
}

/// Puts together in memory what the next pass will visit together.
fn tidy(func: &mut Function) {
    if func.block_capacity() > BLOCKS_IN_CACHE {
        Raw(func).renumber_scattered_blocks(BLOCKS_FETCHED_TOGETHER);
    }
    Raw(func).repack();
}

/// The [kinds](PassTask::kind) of step that have found nothing to do since a function last changed.
#[derive(Default)]
struct Idle(SmallVec<[usize; 16]>);

impl Idle {
    fn has(&self, task: &PassTask) -> bool {
        task.kind.is_some_and(|kind| self.0.contains(&kind))
    }

    fn add(&mut self, task: &PassTask) {
        self.0.extend(task.kind);
    }
}

/// The revision of each function at some earlier time. A function that it lacks counts as changed.
#[derive(Default)]
struct Revisions(FxHashMap<Option<Symbol>, u64>);

impl Revisions {
    fn of(module: &Module) -> Self {
        Self(module.functions.iter().map(|func| (func.symbol(), func.revision())).collect())
    }

    fn has_changed(&self, func: &Function) -> bool {
        self.0.get(&func.symbol()) != Some(&func.revision())
    }
}

/// Is shown the module after a step, with the step's pass.
type Observer<'a> = &'a mut dyn FnMut(&Pass, &Module);

struct ModuleRun<'a> {
    runner: &'a Runner,
    purity: Purity,
    observer: Option<Observer<'a>>,
}

impl ModuleRun<'_> {
    fn start(mut self, module: &mut Module) -> Outcome {
        self.runner.verify_all(None, module)?;
        for func in &mut module.functions {
            prepare(func, &module.symbols);
        }
        self.tasks(&self.runner.tasks, module, &Revisions::default())
    }

    /// Steps on functions are only for those that have changed `since`.
    fn tasks(&mut self, mut tasks: &[Task], module: &mut Module, since: &Revisions) -> Outcome {
        let runner = self.runner;
        while let Some(first) = tasks.first() {
            // One function goes through many steps while it is in the cache.
            let fused =
                tasks.iter().take_while(|task| self.observer.is_none() && task.is_per_function()).count();
            let (batch, rest) = tasks.split_at(fused.max(1));
            match first {
                _ if fused > 0 => each_function(module, since, |func, program| {
                    runner.function_tasks(batch, func, program, &self.purity, &mut Idle::default())
                })?,
                Task::Repeat { row, rounds, tasks } => {
                    runner.repeat(*row, *rounds, module, |module| self.tasks(tasks, module, since))?;
                }
                Task::Pass(task) => self.pass(task, module, since)?,
            }
            tasks = rest;
        }
        Ok(())
    }

    fn pass(&mut self, task: &PassTask, module: &mut Module, since: &Revisions) -> Outcome {
        let (runner, pass, before) = (self.runner, &task.invocation.pass, Revisions::of(module));
        match &pass.action {
            _ if pass.crosses_calls && !module.symbols.doubts.is_empty() => {}
            Action::Function(_) => {
                each_function(module, since, |func, program| {
                    if task.applies(func) {
                        runner.function_pass(task, func, program, &self.purity)
                    } else {
                        Ok(())
                    }
                })?;
            }
            Action::Module(run) => {
                // The pass may change these while it explains.
                let copies = runner.options.explain.then(|| (module.symbols.clone(), module.sources.clone()));
                let program = copies.as_ref().map(|(symbols, sources)| Program { symbols, sources });
                runner.invoke(task, &self.purity, program, module, |module, context| run(module, context));
                runner.verify_all(Some(pass.name), module)?;
            }
            Action::FindPurity => {
                runner.invoke(task, &Purity::default(), None, module, |module, _| {
                    self.purity = Purity::of(module)
                });
            }
        }
        if let Some(observe) = &mut self.observer
            && (task.origin == Origin::Named || module.functions.iter().any(|func| before.has_changed(func)))
        {
            observe(pass, module);
        }
        self.tasks(&task.clean_ups, module, &before)
    }
}

fn each_function(
    module: &mut Module,
    since: &Revisions,
    run: impl Fn(&mut Function, Program<'_>) -> Outcome + Sync,
) -> Outcome {
    let functions = module.functions.iter_mut().filter(|func| since.has_changed(func));
    let outcomes = map_functions(functions, |func| {
        let outcome = run(func, Program { symbols: &module.symbols, sources: &module.sources });
        func.forget_analyses();
        outcome
    });
    outcomes.into_iter().collect()
}

/// What a pass works on: a function or a module.
trait Unit {
    fn functions(&self) -> &[Function];

    fn revisions(&self) -> SmallVec<[(Option<Symbol>, u64); 1]> {
        self.functions().iter().map(|func| (func.symbol(), func.revision())).collect()
    }

    fn fingerprint(&self) -> u64 {
        FxBuildHasher.hash_one(self.functions().iter().map(Function::fingerprint).collect::<Vec<_>>())
    }
}

impl Unit for Function {
    fn functions(&self) -> &[Function] {
        std::slice::from_ref(self)
    }
}

impl Unit for Module {
    fn functions(&self) -> &[Function] {
        &self.functions
    }
}
