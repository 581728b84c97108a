//! Runs a program before a pipeline, after it and once printed, and finds what changed its behaviour.

use cfgopt_formats::bril::Positions;
use cfgopt_interp::{self as interp, Ending, FaultKind};
use cfgopt_ir::Module;
use cfgopt_passes::{BrokenInvariant, Pipeline, RunOptions, Runner};

use crate::Language;

/// The optimised program gets this many times the original's steps before it counts as endless.
const STEP_ALLOWANCE: u64 = 1000;

/// Everything that can be observed of one run, and its length.
#[derive(Clone, Debug)]
pub struct Behaviour {
    pub output: Vec<u8>,
    /// What it wrote to standard error.
    pub errors: Vec<u8>,
    /// How many bytes of input were read.
    pub input_read: usize,
    pub ending: Ending,
    pub count: u64,
}

impl Behaviour {
    pub fn of(module: &Module, options: &interp::Options, input: &[u8]) -> Result<Self, interp::Error> {
        let (mut unread, mut output, mut errors) = (input, Vec::new(), Vec::new());
        let options = interp::Options { count: true, ..options.clone() };
        let streams = interp::Streams { input: &mut unread, output: &mut output, errors: &mut errors };
        let interp::Run { ending, count, .. } = interp::run_with(module, &options, streams)?;
        Ok(Self { output, errors, input_read: input.len() - unread.len(), ending, count: count.unwrap_or(0) })
    }

    fn is_cut_short(&self) -> bool {
        matches!(&self.ending, Ending::Faulted(fault) if matches!(fault.kind, FaultKind::TooManySteps(_)))
    }

    fn abort(&self) -> Option<&FaultKind> {
        let Ending::Faulted(fault) = &self.ending else { return None };
        matches!(fault.kind, FaultKind::Aborted(_)).then_some(&fault.kind)
    }

    /// Whether it ended in a fault that a pass may remove. A call of `abort` is none.
    pub fn may_go_on(&self) -> bool {
        matches!(self.ending, Ending::Faulted(_)) && self.abort().is_none()
    }

    /// How many steps a changed program gets before it counts as endless.
    fn allowance(&self) -> u64 {
        self.count.saturating_add(STEP_ALLOWANCE).saturating_mul(STEP_ALLOWANCE)
    }

    /// How `after` breaks the promise that passes make about a run like this one, if it does. A
    /// fault may vanish, but may not come before output that used to precede it.
    pub fn difference(&self, after: &Self) -> Option<String> {
        let may_go_on = self.may_go_on();
        let streams =
            [("the output", &self.output, &after.output), ("standard error", &self.errors, &after.errors)];
        for (stream, old, new) in streams {
            let is_behind = after.is_cut_short() && old.starts_with(new);
            if old != new && !(may_go_on && (new.starts_with(old) || is_behind)) {
                return Some(first_difference(stream, old, new));
            }
        }
        let both_abort = self.abort().is_some() && self.abort() == after.abort();
        match (&self.ending, &after.ending) {
            _ if may_go_on => None,
            (old, new) if old != new && !both_abort => {
                Some(format!("it {} and now {}", describe(old), describe(new)))
            }
            _ => (self.input_read != after.input_read).then(|| {
                format!("it read {} bytes of input and now reads {}", self.input_read, after.input_read)
            }),
        }
    }
}

fn first_difference(stream: &str, old: &[u8], new: &[u8]) -> String {
    let [old, new] = [old, new].map(|output| output.split_inclusive(|&byte| byte == b'\n'));
    let same = old.clone().zip(new.clone()).take_while(|(old, new)| old == new).count();
    let [old, new] = [old, new].map(|mut lines| match lines.nth(same) {
        Some(line) => format!("`{}`", String::from_utf8_lossy(line).trim_end()),
        None => "missing".to_owned(),
    });
    format!("line {} of {stream} was {old} and is now {new}", same + 1)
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

/// The passes were right, but their result is another program once it is written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("printing the result and reading it back changed the program's behaviour: {difference}")]
pub struct Misprint {
    pub difference: String,
}

#[derive(Clone, Debug)]
pub struct Comparison {
    pub before: Behaviour,
    pub after: Behaviour,
    pub culprit: Option<Culprit>,
    pub misprint: Option<Misprint>,
}

#[derive(Debug, thiserror::Error)]
pub enum CompareError {
    #[error(transparent)]
    Run(#[from] interp::Error),
    #[error(transparent)]
    Pass(#[from] BrokenInvariant),
}

/// Runs `module` on `input` before `pipeline` and after it, and then as it is read back from the
/// target's language, if that can express it. Every pass is verified, since the interpreter trusts
/// the IR's invariants.
pub fn compare(
    module: &Module,
    pipeline: &Pipeline,
    run: &RunOptions,
    options: &interp::Options,
    input: &[u8],
) -> Result<Comparison, CompareError> {
    let before = Behaviour::of(module, options, input)?;
    let max_steps = options.max_steps.or(Some(before.allowance()));
    let options = interp::Options { max_steps, ..options.clone() };
    let runner = Runner::new(pipeline, RunOptions { verify: true, ..run.clone() });
    let mut optimized = module.clone();
    runner.module(&mut optimized)?;
    let after = Behaviour::of(&optimized, &options, input)?;

    let (mut culprit, mut misprint) = (None, None);
    if before.difference(&after).is_some() {
        let mut step = 0;
        runner.module_stepwise(&mut module.clone(), |pass, module| {
            step += 1;
            if culprit.is_none() {
                let difference = Behaviour::of(module, &options, input)
                    .map_or_else(|error| Some(error.to_string()), |now| before.difference(&now));
                culprit = difference.map(|difference| Culprit { pass: pass.name, step, difference });
            }
        })?;
    } else if !after.is_cut_short() {
        let others = [Language::Bril, Language::Nju];
        let language = others.into_iter().find(|other| other.target() == run.target).unwrap_or(Language::Tac);
        if let Ok(text) = language.write(&optimized, Positions::Omit) {
            let options = interp::Options { max_steps: Some(after.allowance()), ..options };
            let difference = match run_text(&text, language, &optimized, &options, input) {
                Ok(printed) => after.difference(&printed),
                Err(error) => Some(format!("it is refused: {error}")),
            };
            misprint = difference.map(|difference| Misprint { difference });
        }
    }
    Ok(Comparison { before, after, culprit, misprint })
}

/// Runs the `text` that was printed for `module`.
fn run_text(
    text: &str,
    language: Language,
    module: &Module,
    options: &interp::Options,
    input: &[u8],
) -> Result<Behaviour, Box<dyn std::error::Error>> {
    let mut read_back = language.read(text, &Default::default())?;
    if language != Language::Tac {
        // Only TAC can say how floats are printed.
        read_back.conventions.float_style = module.conventions.float_style;
    }
    interp::check_start(&read_back, options)?;
    Ok(Behaviour::of(&read_back, options, input)?)
}
