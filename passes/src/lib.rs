//! The passes of cfgopt, one per file, and the pipeline driver that runs them.

mod adce;
mod arguments;
mod by_name;
mod closed_forms;
mod compare_bytes;
mod copyprop;
mod dce;
mod dead_stores;
mod delete_loops;
mod fold;
mod fuse;
mod globals;
mod gvn;
mod if_convert;
mod inline;
mod join_bytes;
mod layout;
mod licm;
mod lookup_tables;
mod loop_cells;
mod memory;
mod merge;
mod move_tests;
mod out_of_ssa;
mod pass_constants;
mod pipeline;
mod pre;
mod precompute;
mod preheaders;
mod promote;
mod ranges;
mod rotate;
mod save_jumps;
mod sccp;
mod shape_addresses;
mod sink;
mod specialise;
mod split_critical_edges;
mod ssa;
mod strength_reduce;
mod support;
mod switches;
mod table;
mod tail_calls;
mod tail_duplicate;
mod thread;
mod unreachable;
mod unroll;
mod unroll_partly;
mod unswitch;
mod widen;

pub use cfgopt_target::{Description, Target};
pub use pipeline::{
    At, BrokenInvariant, Context, Explanation, Figure, Needs, Origin, Param, Pass, Pipeline, PipelineError,
    Registry, Report, RunOptions, Runner, StepReport, Verdict, Wording,
};
pub use table::Level;
