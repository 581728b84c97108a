//! What a pass is, how a pipeline is written, and how it runs.

mod parse;
mod pass;
mod plan;
mod report;
mod runner;

pub use parse::PipelineError;
pub use pass::{Context, Needs, Param, Pass, Registry, Target};
pub use report::{Report, StepReport};
pub use runner::{BrokenInvariant, RunOptions, Runner};

/// Passes in order, with their parameters. Make one with [`Registry::parse`].
#[derive(Clone, Default)]
pub struct Pipeline {
    steps: Vec<Step>,
}

#[derive(Clone)]
enum Step {
    Pass(Invocation),
    /// Runs the steps until a round changes nothing, or for `rounds` rounds.
    Repeat {
        steps: Vec<Step>,
        rounds: u64,
    },
}

#[derive(Clone)]
struct Invocation {
    pass: Pass,
    /// A value for each of the pass's parameters.
    args: Vec<u64>,
}

impl Step {
    fn is_per_function(&self) -> bool {
        match self {
            Self::Pass(invocation) => matches!(invocation.pass.action, pass::Action::Function(_)),
            Self::Repeat { steps, .. } => steps.iter().all(Self::is_per_function),
        }
    }

    /// The number of rows that the step has in a report: one for itself, and those of any steps in it.
    fn rows(&self) -> usize {
        match self {
            Self::Pass(_) => 1,
            Self::Repeat { steps, .. } => 1 + steps.iter().map(Self::rows).sum::<usize>(),
        }
    }
}
