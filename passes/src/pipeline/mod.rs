//! What a pass is, how a pipeline is written, and how it runs.

mod parse;
pub(crate) mod pass;
mod plan;
mod registry;
mod report;
mod runner;

pub use parse::{Pipeline, PipelineError};
pub use pass::{Context, Needs, Param, Pass};
pub use registry::Registry;
pub use report::{Origin, Report, StepReport};
pub use runner::{BrokenInvariant, RunOptions, Runner};
