//! Takes a case through the reader, the passes, the writer and the interpreter, and holds each to
//! the naive evaluator.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cfgopt::formats::bril::Positions;
use cfgopt::interp::{self, Ending, FaultKind};
use cfgopt::ir::{Declaration, FloatStyle, Function, Linkage};
use cfgopt::passes::{Explanation, Registry, RunOptions, Runner, Verdict};
use cfgopt::{Behaviour, Language, Module};

use crate::case::Case;
use crate::naive::{self, Limits};
use crate::native::BackEnd;
use crate::outcome::{End, Fault, Outcome, Stimulus};

/// No pipeline or lowering makes a run this many times as long.
const MAX_SLOWDOWN: u64 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Problem {
    Panic,
    SubjectRefused,
    UnlikeItsTwin,
    InterpreterDiffers,
    InterpreterRefuses,
    JoiningChangesBehaviour,
    InvalidCode,
    NoReasonGiven,
    PassesChangeBehaviour,
    Unwritable,
    Unreadable,
    PrintingChangesBehaviour,
    NativeCodeDiffers,
}

pub(crate) struct Failure {
    pub(crate) problem: Problem,
    pub(crate) detail: String,
}

impl Failure {
    /// Whether both could have one cause. A refusal must also have the same words, apart from names.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        use Problem::{InterpreterRefuses, InvalidCode, SubjectRefused, Unreadable, Unwritable};
        let [ours, theirs] = [self, other].map(|failure| {
            let unquoted = failure.detail.lines().take(1).flat_map(|line| line.split('`').step_by(2));
            unquoted.flat_map(str::chars).filter(|letter| letter.is_alphabetic())
        });
        let is_refusal = matches!(
            self.problem,
            InterpreterRefuses | InvalidCode | SubjectRefused | Unreadable | Unwritable
        );
        self.problem == other.problem && (!is_refusal || ours.eq(theirs))
    }
}

impl Problem {
    fn with<E: Display>(self) -> impl Fn(E) -> Failure {
        move |detail| Failure { problem: self, detail: detail.to_string() }
    }
}

/// A module and how it runs.
pub(crate) struct Subject {
    pub(crate) module: Module,
    pub(crate) stimulus: Stimulus,
    pub(crate) outcome: Outcome,
}

pub(crate) fn failure(case: &Case, registry: &Registry) -> Option<Failure> {
    catch_unwind(AssertUnwindSafe(|| check(case, registry).err()))
        .unwrap_or_else(|_| Some(Problem::Panic.with()("its message is above")))
}

fn check(case: &Case, registry: &Registry) -> Result<(), Failure> {
    let Some(mut subject) = read(case)? else { return Ok(()) };
    subject.check_interpreter()?;
    if case.is_joined && !subject.module.functions.iter().any(Function::is_fragment) {
        subject.join_with_copy().map_err(Problem::JoiningChangesBehaviour.with())?;
    }
    for (index, passes) in case.rounds.iter().enumerate() {
        let back_end = case.back_end.filter(|_| index + 1 == case.rounds.len());
        let target = back_end.map_or(case.language.target(), BackEnd::target);
        let pipeline = registry.parse(&passes.join(",")).expect("the passes are the registry's");
        let explain = index == 0;
        let runner =
            Runner::new(&pipeline, RunOptions { verify: true, explain, target, ..Default::default() });
        runner.module(&mut subject.module).map_err(Problem::InvalidCode.with())?;
        let is_silent = |each: &Explanation| each.verdict == Verdict::Unexplained;
        if let Some(silent) = runner.into_report().explanations.into_iter().find(is_silent) {
            return Err(Problem::NoReasonGiven.with()(silent));
        }
        subject.run_again().map_err(Problem::PassesChangeBehaviour.with())?;
        subject.check_interpreter()?;

        if let Some(back_end) = back_end {
            subject.module.conventions.float_style = FloatStyle::Shortest;
            let Subject { module, stimulus, outcome } = subject;
            return back_end.check(module, &stimulus, &outcome).map_err(Problem::NativeCodeDiffers.with());
        }
        let text =
            case.language.write(&subject.module, Positions::Omit).map_err(Problem::Unwritable.with())?;
        subject.read_back(&text, case.language).map_err(|failure| Failure {
            detail: format!("{}\nprinted as:\n{text}", failure.detail),
            ..failure
        })?;
    }
    Ok(())
}

/// The case's program, or `None` if it proves nothing: shrinking has damaged it, or a name is too odd.
pub(crate) fn read(case: &Case) -> Result<Option<Subject>, Failure> {
    let (source, twin_source) = (case.template.subject(), case.template.twin());
    let Ok(twin) = Subject::new(case, &twin_source) else { return Ok(None) };
    if source == twin_source {
        return Ok(Some(twin));
    }
    let subject = match Subject::new(case, &source) {
        Ok(subject) => subject,
        Err(error) if case.template.renamings.is_empty() => {
            return Err(Problem::SubjectRefused.with()(error));
        }
        Err(_) => return Ok(None),
    };
    if !case.template.is_ambiguous() {
        let [expected, found] = [&twin, &subject].map(|each| {
            let mut outcome = each.outcome.clone();
            // Which variables are a fragment's outputs depends on their names.
            if let End::Fragment(lines) = &mut outcome.end {
                lines.clear();
            }
            outcome
        });
        if expected.end != End::Unspecified && found.end != End::Unspecified {
            let with_twin = |detail| format!("{detail}\nits twin:\n{twin_source}");
            expected.matches(&found).map_err(with_twin).map_err(Problem::UnlikeItsTwin.with())?;
        }
    }
    Ok(Some(subject))
}

impl Subject {
    pub(crate) fn new(case: &Case, source: &str) -> Result<Self, String> {
        let module = Language::Tac.read(source, &Default::default()).map_err(|error| error.to_string())?;
        let mut stimulus = case.stimulus(source);

        let start = module.start().ok_or("there is nothing to run")?;

        interp::check_start(&module, &options(&stimulus)).map_err(|error| error.to_string())?;
        let outcome = naive::run(&module, &stimulus, Limits { steps: case.max_steps, output_bytes: 1 << 20 });
        // Only an input must stay a variable. If the reader has overlooked one, the next run will differ.
        let is_input = |name: &str| start.inputs().iter().any(|input| start.var_name(input.var) == name);
        stimulus.settings.retain(|(name, _)| is_input(name));
        Ok(Self { module, stimulus, outcome })
    }

    /// Runs the module after a change, which must have kept what passes promise.
    pub(crate) fn run_again(&mut self) -> Result<(), String> {
        let before = &self.outcome;
        let limits = Limits { steps: MAX_SLOWDOWN * before.steps + 200, output_bytes: before.output.len() };
        let mut after = naive::run(&self.module, &self.stimulus, limits);
        before.allows(&after)?;
        if after.is_cut_short() && after.output == before.output {
            // The rest of its steps showed nothing more, and the limit would grow with each round.
            after.steps = after.steps.min(2 * before.steps);
        }
        self.outcome = after;
        Ok(())
    }

    /// Every name then has a private twin that comes before it, and that nothing may mistake for it.
    fn join_with_copy(&mut self) -> Result<(), String> {
        let mut copy = self.module.clone();
        for (symbol, _, declaration) in self.module.symbols.iter() {
            if !matches!(declaration, Declaration::Extern { .. }) {
                copy.symbols.set_linkage(symbol, Linkage::Private);
            }
        }
        let parts = vec![("copy.tac".to_owned(), copy), ("own.tac".to_owned(), self.module.clone())];
        self.module = Module::join(parts).map_err(|error| error.to_string())?;
        self.run_again()
    }

    fn read_back(&mut self, text: &str, language: Language) -> Result<(), Failure> {
        self.module = language.read(text, &Default::default()).map_err(Problem::Unreadable.with())?;
        interp::check_start(&self.module, &options(&self.stimulus))
            .map_err(Problem::InterpreterRefuses.with())?;
        let Outcome { end, place, .. } = self.outcome.clone();
        self.run_again().map_err(Problem::PrintingChangesBehaviour.with())?;
        // Only a place that `#line` gave is printed.
        let has_directive = place.as_ref().is_some_and(|place| place.contains(':'));
        if has_directive
            && matches!(end, End::Faulted(_))
            && end == self.outcome.end
            && place != self.outcome.place
        {
            let detail = format!("a fault at {place:?} is now at {:?}", self.outcome.place);
            return Err(Problem::PrintingChangesBehaviour.with()(detail));
        }
        self.check_interpreter()
    }

    fn check_interpreter(&mut self) -> Result<(), Failure> {
        // The interpreter counts a block's steps before it takes them.
        let slack = if self.outcome.is_cut_short() { 0 } else { 1000 };
        let options =
            interp::Options { max_steps: Some(self.outcome.steps + slack), ..options(&self.stimulus) };
        let style = std::mem::take(&mut self.module.conventions.float_style);
        let run = Behaviour::of(&self.module, &options, self.stimulus.input.as_bytes());
        self.module.conventions.float_style = style;
        let run = run.map_err(Problem::InterpreterRefuses.with())?;
        let outcome = Outcome {
            output: String::from_utf8_lossy(&run.output).into_owned(),
            unread: self.stimulus.input.len() - run.input_read,
            end: end_of(run.ending),
            steps: run.count,
            ..self.outcome.clone()
        };
        self.outcome.matches(&outcome).map_err(Problem::InterpreterDiffers.with())
    }
}

pub(crate) fn options(stimulus: &Stimulus) -> interp::Options {
    interp::Options { args: stimulus.args.clone(), inputs: stimulus.settings.clone(), ..Default::default() }
}

fn end_of(ending: Ending) -> End {
    match ending {
        Ending::Exited(value) => End::Exited(value),
        Ending::Fragment(lines) => End::Fragment(lines),
        Ending::Faulted(fault) => End::Faulted(match fault.kind {
            FaultKind::TooManySteps(_) => return End::CutShort,
            FaultKind::DivisionByZero => Fault::ZeroDivisor,
            FaultKind::Unreachable => Fault::Unreachable,
            FaultKind::UncaughtThrow(_) => Fault::UncaughtThrow,
            FaultKind::EndOfInput | FaultKind::BadInput { .. } => Fault::BadInput,
            FaultKind::BadSize(_) | FaultKind::OutOfMemory => Fault::FailedAlloc,
            _ => Fault::BadAddress,
        }),
    }
}
