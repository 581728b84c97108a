//! Adds the passes that a pipeline needs but does not name.

use super::{Invocation, Pipeline, Step, Target};

pub(super) fn complete(pipeline: &Pipeline, target: Target) -> Vec<Step> {
    let mut steps = pipeline.steps.clone();
    if target == Target::Bril {
        steps.push(Step::Pass(Invocation { pass: crate::bril::pass(), args: Vec::new() }));
    }
    steps
}
