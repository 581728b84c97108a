//! The commands. Each has its options in its own file.

use clap::{Parser, Subcommand};

use crate::analyze::AnalyzeArgs;
use crate::bench::BenchArgs;
use crate::build::BuildArgs;
use crate::optimize::OptimizeArgs;
use crate::run::RunArgs;
use crate::shape::ShapeArgs;

const EXAMPLES: &str = "\
Examples:
  cfgopt --passes dce,merge in.tac        remove dead code, then merge blocks
  cfgopt -O2 --stats in.tac -o out.tac    optimise fully, and say what each pass did
  cfgopt analyze liveness,loops in.tac    print tables
  cfgopt -O0 --emit svg in.tac -o in.svg  draw the graph
  cfgopt --emit html in.tac -o in.html    step through the passes in a browser
  cfgopt run --compare -O2 in.tac 10      run before and after optimising
  cfgopt build in.tip -o program          compile to native code
  cfgopt bench dominators,gvn in.tac      time an analysis and a pass
  cfgopt passes                           list every pass and analysis";

/// Optimise and analyse three-address code
#[derive(Parser)]
#[command(version, arg_required_else_help = true)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(disable_help_subcommand = true, after_help = EXAMPLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    #[command(flatten)]
    pub(crate) optimize: OptimizeArgs,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print analyses as tables, JSON or pictures (default -O0)
    Analyze(AnalyzeArgs),
    /// Interpret a program (default -O0)
    Run(RunArgs),
    /// Compile a program to an executable (default -O2)
    Build(BuildArgs),
    /// Time analyses and passes
    Bench(BenchArgs),
    /// Print a generated program of any size, as TAC
    Shape(ShapeArgs),
    /// List every pass and analysis
    Passes,
    /// Print a script that completes commands in a shell
    Completions { shell: clap_complete::Shell },
}
