//! The passes of cfgopt, one per file, and the pipeline driver that runs them.

mod bril;
mod dce;
mod merge;
mod pipeline;
mod preheaders;
mod split_critical_edges;
mod table;
mod unreachable;

pub use pipeline::{
    BrokenInvariant, Context, Needs, Param, Pass, Pipeline, PipelineError, Registry, Report, RunOptions,
    Runner, StepReport, Target,
};
pub use table::Level;
