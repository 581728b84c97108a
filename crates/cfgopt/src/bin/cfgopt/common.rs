//! The options that commands share.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use cfgopt::formats::{ResultPlace, Spelling};
use cfgopt::{Language, native};
use clap::Args;

use crate::failure::Failure;

/// The options for reading a program and running a pipeline on it.
#[derive(Args)]
#[command(next_help_heading = "Pipeline")]
pub(crate) struct Common {
    /// The passes to run, such as 'dce,repeat(merge,dce)'
    #[arg(long, value_name = "LIST", conflicts_with = "level")]
    pub(crate) passes: Option<String>,
    /// A standard pipeline: -O0, -O1 or -O2
    #[arg(short = 'O', value_name = "0|1|2", overrides_with = "level")]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=2))]
    pub(crate) level: Option<u8>,
    /// Check the IR after every pass
    #[arg(long)]
    pub(crate) verify: bool,
    /// Show each pass's changes as a diff
    #[arg(long)]
    pub(crate) diff: bool,
    /// Show only these functions in analyses, pictures, diffs and explanations
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub(crate) function: Vec<String>,
    /// Give the reason for each change, and for the near misses
    #[arg(long)]
    pub(crate) explain: bool,
    /// Count what each pass changed
    #[arg(long)]
    pub(crate) stats: bool,
    /// Say how long each pass took
    #[arg(long)]
    pub(crate) time_passes: bool,
    /// The number of threads [default: one per core]
    #[arg(short, long, value_name = "N")]
    pub(crate) jobs: Option<NonZero<u8>>,
    /// The variables that a fragment must leave behind
    #[arg(long, value_name = "NAMES")]
    pub(crate) live_out: Option<String>,
    /// The number of the first statement, where jumps name numbers that are not printed [default: 1]
    #[arg(long, value_name = "N")]
    pub(crate) first_line: Option<u32>,
    /// Say what a word of your own means in TAC, as in write_nl=print; may be repeated
    #[arg(long, value_name = "WORD=MEANING", allow_hyphen_values = true)]
    pub(crate) spelling: Vec<Spelling>,
    /// Where quadruples and mnemonics have their result; `mixed` is last, but first in copies
    #[arg(long, value_name = "first|last|mixed")]
    pub(crate) result: Option<ResultPlace>,
    /// Lay blocks out, and colour them, by a profile from `run --save-profile`
    #[arg(long, value_name = "FILE")]
    pub(crate) use_profile: Option<PathBuf>,
    /// The language of the input [default: by extension, then by content]
    #[arg(long, value_name = "LANGUAGE")]
    pub(crate) from: Option<Language>,
}

impl Common {
    /// Without `--jobs` there are `default` threads, where 0 is one for each core.
    pub(crate) fn threads_or(&self, default: usize) -> rayon::ThreadPoolBuilder {
        rayon::ThreadPoolBuilder::new().num_threads(self.jobs.map_or(default, |jobs| jobs.get().into()))
    }

    /// `programs`, and the file that these options read.
    pub(crate) fn inputs<'a>(&'a self, programs: impl IntoIterator<Item = &'a PathBuf>) -> Vec<&'a Path> {
        programs.into_iter().chain(&self.use_profile).map(PathBuf::as_path).collect()
    }

    /// For a command whose result is a program or a run, which `--function` cannot cut down.
    pub(crate) fn check_whole_program(&self) -> Result<(), Failure> {
        if self.function.is_empty() || self.diff || self.explain {
            return Ok(());
        }
        Err(Failure::usage("`--function` applies only to analyses, pictures, `--diff` and `--explain`"))
    }

    /// Whether anything is to be said about a pipeline's run.
    pub(crate) fn reports(&self) -> bool {
        self.stats || self.time_passes || self.diff || self.explain
    }
}

pub(crate) fn split_list(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

#[derive(Args)]
pub(crate) struct FragmentInputs {
    /// Give an input of a fragment its value, to run or compile it
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = name_and_value)]
    pub(crate) set: Vec<(String, String)>,
}

/// The options of `build`, `--emit llvm` and `--emit wat`.
#[derive(Args)]
pub(crate) struct NativeArgs {
    /// Compile for another machine, such as wasm32-wasi, aarch64-linux-gnu or arm64-apple-darwin
    #[arg(long, value_name = "TRIPLE")]
    pub(crate) target: Option<native::Machine>,
    #[command(flatten)]
    pub(crate) inputs: FragmentInputs,
}

impl NativeArgs {
    pub(crate) fn options(&self) -> native::Options {
        native::Options {
            inputs: self.inputs.set.clone(),
            platform: self.target.and_then(native::Machine::platform),
            ..native::Options::default()
        }
    }
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()))
        .ok_or("write it as in `x=3`")
}
