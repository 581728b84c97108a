//! The options that commands share, and what they mean to the library.

use std::num::NonZero;
use std::path::PathBuf;

use cfgopt::formats::{ReadOptions, weights};
use cfgopt::passes::{Level, Pipeline, Report, RunOptions, Target};
use cfgopt::{Language, Options, view};
use clap::Args;

use crate::failure::Failure;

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
            self.start_threads_or(0);
        }
    }

    /// Without `--jobs` there are `default` threads, where 0 is one for each core.
    pub(crate) fn start_threads_or(&self, default: usize) {
        let threads = self.jobs.map_or(default, |jobs| jobs.get().into());
        // This fails only if they are already running, from an earlier call.
        _ = rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global();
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
        let weights = self
            .use_profile
            .as_deref()
            .map(|path| crate::input::load_saved(path, weights::read))
            .transpose()?
            .unwrap_or_default();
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

#[derive(Args)]
pub(crate) struct Inputs {
    /// Give an input of a fragment its value, to run or compile it
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = name_and_value)]
    pub(crate) set: Vec<(String, String)>,
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()))
        .ok_or("write it as in `x=3`")
}
