//! Runs a program before and after a pipeline, and finds the pass that changed its behaviour.

use cfgopt_interp::{self as interp, Ending};
use cfgopt_ir::Module;
use cfgopt_passes::{BrokenInvariant, Pipeline, RunOptions, Runner};

/// The optimised program gets this many times the original's steps before it counts as endless.
const STEP_ALLOWANCE: u64 = 1000;

/// Everything that can be observed of one run, and its length.
#[derive(Clone, Debug)]
pub struct Behaviour {
    pub output: Vec<u8>,
    /// How many bytes of input were read.
    pub input_read: usize,
    pub ending: Ending,
    pub count: u64,
}

impl Behaviour {
    pub fn of(module: &Module, options: &interp::Options, input: &[u8]) -> Result<Self, interp::Error> {
        let (mut unread, mut output) = (input, Vec::new());
        let run = interp::run(
            module,
            &interp::Options { count: true, ..options.clone() },
            &mut unread,
            &mut output,
        )?;
        Ok(Self {
            output,
            input_read: input.len() - unread.len(),
            ending: run.ending,
            count: run.count.unwrap_or(0),
        })
    }

    /// How `after` breaks the promise that passes make about a run like this one, if it does. A
    /// fault may vanish, but may not come before output that used to precede it.
    pub fn difference(&self, after: &Self) -> Option<String> {
        let may_go_on = matches!(self.ending, Ending::Faulted(_));
        let is_cut_short = matches!(&after.ending, Ending::Faulted(fault) if matches!(fault.kind, interp::FaultKind::TooManySteps(_)));
        let outputs_agree = self.output == after.output
            || may_go_on
                && (after.output.starts_with(&self.output)
                    || is_cut_short && self.output.starts_with(&after.output));
        if !outputs_agree {
            let [mut old, mut new] =
                [self, after].map(|run| run.output.split_inclusive(|&byte| byte == b'\n'));
            let (line, (old, new)) = (1..)
                .zip(std::iter::repeat_with(|| (old.next(), new.next())))
                .find(|(_, (old, new))| old != new)?;
            let show = |line: Option<&[u8]>| {
                line.map_or("missing".to_owned(), |line| {
                    format!("`{}`", String::from_utf8_lossy(line).trim_end())
                })
            };
            return Some(format!("line {line} of the output was {} and is now {}", show(old), show(new)));
        }
        match (&self.ending, &after.ending) {
            _ if may_go_on => None,
            (old, new) if old != new => Some(format!("it {} and now {}", describe(old), describe(new))),
            _ => (self.input_read != after.input_read).then(|| {
                format!("it read {} bytes of input and now reads {}", self.input_read, after.input_read)
            }),
        }
    }
}

fn describe(ending: &Ending) -> String {
    match ending {
        Ending::Exited(value) => format!("returned {value}"),
        Ending::Fragment(lines) => format!("gave `{}`", lines.join(", ")),
        Ending::Faulted(fault) => format!("faulted ({})", fault.kind),
    }
}

/// The first pass after which the program behaves differently.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{pass}` (step {step} of the pipeline) changed the program's behaviour: {difference}")]
pub struct Culprit {
    pub pass: &'static str,
    /// Counts from 1, with each round of a `repeat` and the passes that the driver adds.
    pub step: usize,
    pub difference: String,
}

#[derive(Clone, Debug)]
pub struct Comparison {
    pub before: Behaviour,
    pub after: Behaviour,
    pub culprit: Option<Culprit>,
}

#[derive(Debug, thiserror::Error)]
pub enum CompareError {
    #[error(transparent)]
    Run(#[from] interp::Error),
    #[error(transparent)]
    Pass(#[from] BrokenInvariant),
}

/// Runs `module` on `input`, before and after `pipeline`. Every pass is verified, since the
/// interpreter trusts the IR's invariants.
pub fn compare(
    module: &Module,
    pipeline: &Pipeline,
    run: &RunOptions,
    options: &interp::Options,
    input: &[u8],
) -> Result<Comparison, CompareError> {
    let before = Behaviour::of(module, options, input)?;
    let allowance = before.count.saturating_add(STEP_ALLOWANCE).saturating_mul(STEP_ALLOWANCE);
    let options = interp::Options { max_steps: options.max_steps.or(Some(allowance)), ..options.clone() };
    let runner = Runner::new(pipeline, RunOptions { verify: true, ..run.clone() });
    let mut optimized = module.clone();
    runner.module(&mut optimized)?;
    let after = Behaviour::of(&optimized, &options, input)?;

    let mut culprit = None;
    if before.difference(&after).is_some() {
        let mut step = 0;
        runner.module_stepwise(&mut module.clone(), |pass, module| {
            step += 1;
            if culprit.is_none() {
                let difference = Behaviour::of(module, &options, input)
                    .map_or_else(|error| Some(error.to_string()), |now| before.difference(&now));
                culprit = difference.map(|difference| Culprit { pass, step, difference });
            }
        })?;
    }
    Ok(Comparison { before, after, culprit })
}
