//! The options, and what they mean to the library.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;

use cfgopt::formats::ReadOptions;
use cfgopt::passes::{Level, Pipeline, Report, RunOptions, Target};
use cfgopt::view::{self, Picture};
use cfgopt::{Language, Options};
use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::emit::Emit;
use crate::failure::Failure;

const EXAMPLES: &str = "\
Examples:
  cfgopt --passes dce,merge in.tac        remove dead code, then merge blocks
  cfgopt -O2 --stats in.tac -o out.tac    optimise fully, and say what each pass did
  cfgopt analyze liveness,loops in.tac    print tables
  cfgopt -O0 --emit svg in.tac -o in.svg  draw the graph
  cfgopt --emit html in.tac -o in.html    step through the passes in a browser
  cfgopt run --compare -O2 in.tac 10      run before and after optimising
  cfgopt build in.tip -o program          compile to native code
  cfgopt passes                           list every pass and analysis";

/// Optimise and analyse three-address code
#[derive(Parser)]
#[command(
    version,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true
)]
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
    /// List every pass and analysis
    Passes,
}

#[derive(Args)]
pub(crate) struct OptimizeArgs {
    /// The programs to optimise (default -O1); `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
    /// What to write [default: the language of the input]
    #[arg(long, value_name = "FORMAT")]
    pub(crate) emit: Option<Emit>,
    /// Give the source position of each instruction in Bril's JSON
    #[arg(long)]
    pub(crate) positions: bool,
    /// Write to this file, which is replaced only on success
    #[arg(short, long, value_name = "OUT")]
    pub(crate) output: Option<PathBuf>,
    /// Write each result into this folder, working on the files in parallel
    #[arg(long, value_name = "DIR", conflicts_with = "output")]
    pub(crate) out_dir: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args)]
pub(crate) struct AnalyzeArgs {
    /// Analyses, separated by commas; `cfgopt passes` lists them
    pub(crate) names: String,
    /// The program; `-` is standard input
    pub(crate) file: PathBuf,
    /// Tables, JSON or a picture
    #[arg(long, alias = "emit", default_value = "text")]
    pub(crate) format: AnalysisFormat,
    /// Make each statement a node of its own
    #[arg(long)]
    pub(crate) per_statement: bool,
    /// Add the gen and kill sets of dataflow analyses
    #[arg(long)]
    pub(crate) gen_kill: bool,
    /// Show dataflow analyses iteration by iteration
    #[arg(long)]
    pub(crate) steps: bool,
    /// Write to this file, which is replaced only on success
    #[arg(short, long, value_name = "OUT")]
    pub(crate) output: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args)]
pub(crate) struct RunArgs {
    /// The program; `-` is standard input
    pub(crate) file: PathBuf,
    /// The arguments of `main`
    #[arg(allow_negative_numbers = true, value_name = "ARG")]
    pub(crate) args: Vec<String>,
    /// Give an input of a fragment its value
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = name_and_value)]
    pub(crate) set: Vec<(String, String)>,
    /// Say how many instructions ran
    #[arg(long)]
    pub(crate) count: bool,
    /// Say how often each block and edge ran, and what never did
    #[arg(long)]
    pub(crate) profile: bool,
    /// Save how often each branch went each way, for --use-profile
    #[arg(long, value_name = "FILE")]
    pub(crate) save_profile: Option<PathBuf>,
    /// Run before and after the pipeline (default -O1), and name any pass that changes behaviour
    #[arg(long, conflicts_with_all = ["profile", "save_profile", "stats", "time_passes", "diff"])]
    pub(crate) compare: bool,
    /// Fault after this many instructions
    #[arg(long, value_name = "N")]
    pub(crate) max_steps: Option<u64>,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args)]
pub(crate) struct BuildArgs {
    /// The program; `-` is standard input
    pub(crate) file: PathBuf,
    /// The file to write [default: the input's name without its extension]
    #[arg(short, long, value_name = "EXE")]
    pub(crate) output: Option<PathBuf>,
    /// Write an object file, and do not link
    #[arg(short = 'c')]
    pub(crate) object: bool,
    /// Also give this to the linker, such as runtime.c or -lz
    #[arg(long, value_name = "ARG", allow_hyphen_values = true, conflicts_with = "object")]
    pub(crate) link: Vec<OsString>,
    /// Give an input of a fragment its value
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = name_and_value)]
    pub(crate) set: Vec<(String, String)>,
    #[command(flatten)]
    pub(crate) common: Common,
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()))
        .ok_or("write it as in `x=3`")
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum AnalysisFormat {
    Text,
    Json,
    Dot,
    Mermaid,
    Svg,
}

impl From<AnalysisFormat> for view::Format {
    fn from(format: AnalysisFormat) -> Self {
        match format {
            AnalysisFormat::Text => Self::Text,
            AnalysisFormat::Json => Self::Json,
            AnalysisFormat::Dot => Self::Picture(Picture::Dot),
            AnalysisFormat::Mermaid => Self::Picture(Picture::Mermaid),
            AnalysisFormat::Svg => Self::Picture(Picture::Svg),
        }
    }
}

/// The options for reading a program and running a pipeline on it.
#[derive(Args)]
#[command(next_help_heading = "Pipeline")]
pub(crate) struct Common {
    /// The passes to run, such as 'dce,repeat(merge,dce)'
    #[arg(long, value_name = "LIST", conflicts_with = "level")]
    passes: Option<String>,
    /// A standard pipeline: -O0, -O1 or -O2
    #[arg(short = 'O', value_name = "0|1|2", value_parser = clap::value_parser!(u8).range(0..=2), overrides_with = "level")]
    level: Option<u8>,
    /// Check the IR after every pass
    #[arg(long)]
    verify: bool,
    /// Show each pass's changes as a diff
    #[arg(long)]
    pub(crate) diff: bool,
    /// Show only these functions in analyses, pictures and diffs
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    function: Vec<String>,
    /// Say what each pass changed
    #[arg(long)]
    stats: bool,
    /// Say how long each pass took
    #[arg(long)]
    time_passes: bool,
    /// The number of threads [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<u8>>,
    /// The variables that a fragment must leave behind
    #[arg(long, value_name = "NAMES")]
    live_out: Option<String>,
    /// The number of the first statement, where jumps name numbers that are not printed [default: 1]
    #[arg(long, value_name = "N")]
    first_line: Option<u32>,
    /// Lay blocks out, and colour them, by a profile from `run --save-profile`
    #[arg(long, value_name = "FILE")]
    use_profile: Option<PathBuf>,
    /// The language of the input [default: by extension, then by content]
    #[arg(long, value_name = "LANGUAGE")]
    pub(crate) from: Option<Language>,
}

impl Common {
    /// Starts the threads for an input of this size. The main thread is one of them, which saves
    /// a thread's heap; a small input needs none.
    pub(crate) fn start_threads(&self, input_bytes: usize) {
        if self.jobs.is_some() || input_bytes > 1 << 16 {
            let threads = self.jobs.map_or(0, |jobs| jobs.get().into());
            // This fails only if they are already running, from an earlier call.
            _ = rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global();
        }
    }

    pub(crate) fn pipeline(&self, default: Level) -> Result<Pipeline, Failure> {
        let registry = cfgopt::registry();
        match &self.passes {
            Some(passes) => registry.parse(passes).map_err(|error| Failure::Usage(error.to_string())),
            None => Ok(registry.level(
                self.level.map_or(default, |level| [Level::O0, Level::O1, Level::O2][usize::from(level)]),
            )),
        }
    }

    pub(crate) fn options(&self, target: Target) -> Result<Options, Failure> {
        let live_out = self.live_out.as_deref().map(|list| split_list(list).map(str::to_owned).collect());
        let weights =
            self.use_profile.as_deref().map(crate::input::load_profile).transpose()?.unwrap_or_default();
        let run = RunOptions { verify: self.verify, report: self.stats || self.time_passes, target, weights };
        Ok(Options { read: ReadOptions { live_out, first_line: self.first_line }, run, ..Options::default() })
    }

    pub(crate) fn view_options(&self) -> Result<view::Options, Failure> {
        let weights = self.options(Target::default())?.run.weights;
        Ok(view::Options { functions: self.function.clone(), weights, ..view::Options::default() })
    }

    /// For a command whose result is a program or a run, which `--function` cannot cut down.
    pub(crate) fn check_whole_program(&self) -> Result<(), Failure> {
        if self.function.is_empty() || self.diff {
            return Ok(());
        }
        Err(Failure::Usage("`--function` applies only to analyses, pictures and `--diff`".to_owned()))
    }

    /// Whether anything is to be said about a pipeline's run.
    pub(crate) fn reports(&self) -> bool {
        self.stats || self.time_passes || self.diff
    }

    /// Prints the parts of `report` that were asked for.
    pub(crate) fn show(&self, report: &Report) {
        if self.stats {
            crate::output::to_stderr(&report.changes());
        }
        if self.time_passes {
            crate::output::to_stderr(&report.times());
        }
    }
}

pub(crate) fn split_list(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}
