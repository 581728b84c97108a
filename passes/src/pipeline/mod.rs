//! What a pass is, how a pipeline is written, and how it runs.

mod explanation;
mod journal;
mod parse;
pub(crate) mod pass;
mod plan;
mod registry;
mod report;
mod runner;
mod wording;

pub use explanation::{Explanation, Verdict};
pub use journal::Figure;
pub use parse::{Pipeline, PipelineError};
pub use pass::{Context, Needs, Param, Pass};
pub use registry::Registry;
pub use report::{Origin, Report, StepReport};
pub use runner::{BrokenInvariant, RunOptions, Runner};
pub use wording::{At, Wording};
