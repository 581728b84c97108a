//! Every built-in pass, and the standard pipelines.

use crate::{Pass, bril, dce, merge, preheaders, split_critical_edges, unreachable};

pub(crate) fn built_in() -> Vec<Pass> {
    vec![
        unreachable::pass(),
        dce::pass(),
        merge::pass(),
        split_critical_edges::pass(),
        preheaders::pass(),
        bril::pass(),
    ]
}

/// A standard pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    O0,
    O1,
    O2,
}

impl Level {
    /// The pipeline, as `--passes` would take it.
    pub fn passes(self) -> &'static str {
        match self {
            Self::O0 => "",
            Self::O1 | Self::O2 => "dce,merge",
        }
    }
}
