//! Adds the steps that a pipeline needs but does not name: into and out of SSA, the preparations and
//! clean-ups of its passes, and the target's lowering. Whether one of those runs is asked of each function
//! when it gets there.

use cfgopt_ir::Function;
use cfgopt_target::Description;

use super::parse::{Pipeline, Step};
use super::pass::{Action, Invocation, Needs, Pass};
use super::report::{Origin, Report, StepReport};
use crate::{out_of_ssa, ssa, table};

pub(super) enum Task {
    Pass(Box<PassTask>),
    Repeat { row: usize, rounds: u64, tasks: Vec<Task> },
}

pub(super) struct PassTask {
    pub(super) invocation: Invocation,
    pub(super) origin: Origin,
    /// Its place in the report.
    pub(super) row: usize,
    /// The same for all steps that run one repeatable pass with the same arguments.
    pub(super) kind: Option<usize>,
    /// For a preparation: which functions the pass that wants it applies to.
    is_wanted: fn(&Function) -> bool,
    /// For the functions that it changes.
    pub(super) clean_ups: Vec<Task>,
}

impl PassTask {
    pub(super) fn applies(&self, func: &Function) -> bool {
        (self.is_wanted)(func) && (self.invocation.pass.applies)(func)
    }
}

impl Task {
    /// The first of its passes that relies on what a call does in its callee.
    pub(super) fn pass_across_calls(&self) -> Option<&'static str> {
        match self {
            Self::Pass(task) => {
                let pass = &task.invocation.pass;
                (pass.crosses_calls && task.origin == Origin::Named).then_some(pass.name)
            }
            Self::Repeat { tasks, .. } => tasks.iter().find_map(Self::pass_across_calls),
        }
    }

    /// Whether it could change the function as that is now.
    pub(super) fn applies(&self, func: &Function) -> bool {
        match self {
            Self::Pass(task) => task.applies(func),
            Self::Repeat { tasks, .. } => tasks.iter().any(|task| task.applies(func)),
        }
    }
    pub(super) fn is_per_function(&self) -> bool {
        match self {
            Self::Pass(task) => {
                matches!(task.invocation.pass.action, Action::Function(_))
                    && task.clean_ups.iter().all(Self::is_per_function)
            }
            Self::Repeat { tasks, .. } => tasks.iter().all(Self::is_per_function),
        }
    }
}

/// The tasks, and an empty row for each.
pub(super) fn plan(pipeline: &Pipeline, target: &Description) -> (Vec<Task>, Report) {
    let mut planner =
        Planner { target, report: Report::default(), depth: 0, knows_purity: false, kinds: Vec::new() };
    let mut tasks = planner.steps(&pipeline.steps);
    tasks.extend(planner.conversion(if target.has_phis { Needs::AsPrinted } else { Needs::NoSsa }));
    if let Some(pass) = table::lowering(target) {
        tasks.push(planner.task(Invocation { pass, args: Vec::new() }, Origin::Named, |_| true));
    }
    (tasks, planner.report)
}

struct Planner<'a> {
    target: &'a Description,
    report: Report,
    depth: usize,
    /// Whether a `purity` step may have run by now.
    knows_purity: bool,
    kinds: Vec<Invocation>,
}

impl Planner<'_> {
    fn steps(&mut self, steps: &[Step]) -> Vec<Task> {
        let mut tasks = Vec::new();
        for step in steps {
            match step {
                Step::Pass(invocation) => self.pass(invocation, &mut tasks),
                &Step::Repeat { ref steps, rounds } => {
                    // A round also follows the one before.
                    self.knows_purity |= steps.iter().any(finds_purity);
                    let row = self.row(StepReport { name: "repeat", ..StepReport::default() });
                    self.depth += 1;
                    tasks.push(Task::Repeat { row, rounds, tasks: self.steps(steps) });
                    self.depth -= 1;
                }
            }
        }
        tasks
    }

    fn pass(&mut self, invocation: &Invocation, tasks: &mut Vec<Task>) {
        let Invocation { pass, args } = invocation;
        let target = self.target;
        if !(pass.serves)(target) {
            return;
        }
        tasks.extend(self.conversion(pass.needs));
        for preparation in pass.preparations.iter().filter(|preparation| (preparation.serves)(target)) {
            let preparation = Invocation { pass: preparation.clone(), args: args.clone() };
            tasks.push(self.task(preparation, Origin::For(pass.name), pass.applies));
        }
        tasks.push(self.task(invocation.clone(), Origin::Named, |_| true));
        if self.knows_purity && !pass.keeps_purity {
            tasks.push(self.task(
                Invocation { pass: Pass::purity(), args: Vec::new() },
                Origin::For(pass.name),
                |_| true,
            ));
        }
    }

    fn conversion(&mut self, needs: Needs) -> Option<Task> {
        let (pass, is_needed): (Pass, fn(&Function) -> bool) = match needs {
            Needs::AnyForm => return None,
            Needs::Ssa => (ssa::unseen(), |func| !func.is_ssa()),
            Needs::NoSsa => (out_of_ssa::pass(), out_of_ssa::has_work),
            Needs::AsPrinted => (out_of_ssa::pass(), |func| func.is_ssa() && !func.shows_ssa()),
        };
        Some(self.task(Invocation { pass, args: Vec::new() }, Origin::Conversion, is_needed))
    }

    fn task(&mut self, invocation: Invocation, origin: Origin, is_wanted: fn(&Function) -> bool) -> Task {
        let Invocation { pass, args } = &invocation;
        self.knows_purity |= matches!(pass.action, Action::FindPurity);
        let row = self.row(StepReport {
            name: pass.name,
            origin,
            time: Some(Default::default()),
            ..StepReport::default()
        });
        let mut clean_ups = Vec::new();
        for clean_up in &pass.clean_ups {
            let clean_up = Invocation { pass: clean_up.clone(), args: args.clone() };
            clean_ups.push(self.task(clean_up, Origin::For(pass.name), |_| true));
        }
        let kind = pass.is_repeatable.then(|| self.kind(&invocation));
        Task::Pass(Box::new(PassTask { invocation, origin, row, kind, is_wanted, clean_ups }))
    }

    fn kind(&mut self, Invocation { pass, args }: &Invocation) -> usize {
        // A preparation may share its name with a pass that does more, but has no summary.
        let is_same = |known: &Invocation| {
            (known.pass.name, known.pass.summary, &known.args) == (pass.name, pass.summary, args)
        };
        self.kinds.iter().position(is_same).unwrap_or_else(|| {
            self.kinds.push(Invocation { pass: pass.clone(), args: args.clone() });
            self.kinds.len() - 1
        })
    }

    fn row(&mut self, row: StepReport) -> usize {
        self.report.steps.push(StepReport { depth: self.depth, ..row });
        self.report.steps.len() - 1
    }
}

fn finds_purity(step: &Step) -> bool {
    match step {
        Step::Pass(Invocation { pass, .. }) => pass
            .clean_ups
            .iter()
            .chain(&pass.preparations)
            .chain([pass])
            .any(|pass| matches!(pass.action, Action::FindPurity)),
        Step::Repeat { steps, .. } => steps.iter().any(finds_purity),
    }
}
