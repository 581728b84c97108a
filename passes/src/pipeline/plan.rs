//! Adds the passes that a pipeline needs but does not name: into and out of SSA, and to the target.

use super::{Invocation, Needs, Pass, Pipeline, Step, Target};
use crate::{bril, nju, out_of_ssa, ssa};

/// What is known about the form of the functions at some point of the pipeline.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// As they were read, which may include phis.
    Untouched,
    /// In SSA because a pass needed it.
    Implicit,
    /// In SSA because the user asked for it, and so to be printed that way.
    Requested,
    Left,
    /// At the start of a repeated round, which may follow either the steps before or itself.
    Unknown,
}

pub(super) fn complete(pipeline: &Pipeline, target: Target) -> Vec<Step> {
    let mut state = State::Untouched;
    let mut steps = with_conversions(&pipeline.steps, &mut state);
    if state == State::Implicit || target == Target::Nju && state != State::Left {
        steps.push(step(out_of_ssa::pass()));
    }
    match target {
        Target::Tac | Target::Native => {}
        Target::Bril => steps.push(step(bril::pass())),
        Target::Nju => steps.push(step(nju::pass())),
    }
    steps
}

fn step(pass: Pass) -> Step {
    Step::Pass(Invocation { args: pass.params.iter().map(|param| param.default).collect(), pass })
}

fn with_conversions(steps: &[Step], state: &mut State) -> Vec<Step> {
    let mut completed = Vec::new();
    for each in steps {
        let invocation = match each {
            Step::Pass(invocation) => invocation,
            Step::Repeat { rounds: 0, .. } => continue,
            Step::Repeat { steps, rounds } => {
                let before = *state;
                let mut inner = with_conversions(steps, state);
                // Converting is a no-op where it is not needed, so a round that changes form does it always.
                if *state != before {
                    inner = with_conversions(steps, &mut State::Unknown);
                }
                completed.push(Step::Repeat { steps: inner, rounds: *rounds });
                continue;
            }
        };
        match (invocation.pass.needs, *state) {
            (Needs::Ssa, State::Untouched | State::Left | State::Unknown) => {
                completed.push(step(ssa::pass()));
                *state = State::Implicit;
            }
            (Needs::NoSsa, State::Untouched | State::Implicit | State::Requested | State::Unknown)
            | (Needs::AsPrinted, State::Implicit) => {
                completed.push(step(out_of_ssa::pass()));
                *state = State::Left;
            }
            _ => {}
        }
        completed.push(each.clone());
        match invocation.pass.name {
            ssa::NAME => *state = State::Requested,
            out_of_ssa::NAME | bril::NAME => *state = State::Left,
            _ => {}
        }
    }
    completed
}
