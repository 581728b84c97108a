//! `cfgopt run FILE [ARG...]`

use std::io::{self, BufWriter, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cfgopt::formats::weights;
use cfgopt::interp::{self, Ending, StartError};
use cfgopt::ir::Module;
use cfgopt::passes::Level;
use cfgopt::{CompareError, Comparison};
use clap::Args;

use crate::common::{Common, FragmentInputs};
use crate::driver::{Callers, Driver};
use crate::failure::{Failure, Outcome, to_stderr};
use crate::input::Input;
use crate::output::{BUFFER_BYTES, Output};

const FAULT_STATUS: u8 = 70;

const EXAMPLES: &str = "\
Examples:
  cfgopt run in.tac 10
  cfgopt run --set x=3 fragment.tac
  cfgopt run --compare -O2 in.tac 10";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct RunArgs {
    /// The program; `-` is standard input
    file: PathBuf,
    /// The arguments of `main`
    #[arg(allow_negative_numbers = true, value_name = "ARG")]
    args: Vec<String>,
    #[command(flatten)]
    inputs: FragmentInputs,
    /// Say how many instructions ran
    #[arg(long)]
    count: bool,
    /// Say how often each block and edge ran, and what never did
    #[arg(long)]
    profile: bool,
    /// Save how often each branch went each way, for --use-profile
    #[arg(long, value_name = "FILE")]
    save_profile: Option<PathBuf>,
    /// Run before and after the pipeline (default -O1), and name any pass that changes behaviour
    #[arg(long, conflicts_with_all = ["profile", "save_profile", "stats", "time_passes", "diff", "explain"])]
    compare: bool,
    /// Fault after this many instructions
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    #[command(flatten)]
    common: Common,
}

pub(crate) fn main(args: &RunArgs) -> Outcome {
    args.common.check_whole_program()?;
    // The program may read standard input. A new profile may replace the one in use.
    let protected = [&args.file, Path::new("-")];
    let saved = args.save_profile.as_deref().map(|path| Output::open(Some(path), &protected)).transpose()?;
    let driver = Driver::new(&args.common, if args.compare { Level::O1 } else { Level::O0 })?;
    let input = driver.load(&args.file)?;
    let options = interp::Options {
        name: args.file.display().to_string(),
        args: args.args.clone(),
        inputs: args.inputs.set.clone(),
        count: args.count,
        profile: args.profile || args.save_profile.is_some(),
        max_steps: args.max_steps,
    };
    let module = driver.read_to_run(&input, None, Callers::None)?;
    interp::check_start(&module, &options).map_err(|error| failure(error.into()))?;
    if args.compare {
        return compare(&driver, &input, &module, &options);
    }
    let module = driver.optimize(&input, module, input.language.target(), None)?;
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock());
    let run = interp::run(&module, &options, &mut io::stdin().lock(), &mut out).map_err(failure)?;
    let status = conclude(&input, &run.ending);
    if let Some(profile) = &run.profile {
        let write = |out: &mut dyn io::Write| cfgopt::view::write_profile(out, &module, profile);
        let shown = if args.profile { Output::stderr().write(write) } else { Ok(()) };
        if let Some(saved) = saved {
            saved.write_pieces(&[weights::write(&profile.branch_weights(&module))])?;
        }
        shown?;
    }
    if let Some(count) = run.count {
        to_stderr(&format!("total_dyn_inst: {count}\n"));
    }
    Ok(status)
}

fn failure(error: interp::Error) -> Failure {
    match error {
        interp::Error::Start(
            error @ (StartError::NoMain
            | StartError::TwoStarts
            | StartError::MissingInputs(_)
            | StartError::Opaque { .. }),
        ) => Failure::other(error),
        interp::Error::Start(error) => Failure::usage(error),
        interp::Error::Io(error) if error.kind() == io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
        interp::Error::Io(error) => Failure::Other(format!("the program's input or output failed: {error}")),
    }
}

/// Says how the run ended, and returns the exit status for that.
fn conclude(input: &Input, ending: &Ending) -> ExitCode {
    match ending {
        Ending::Exited(value) => ExitCode::from(*value as u8),
        Ending::Fragment(lines) => {
            for line in lines {
                to_stderr(&format!("{line}\n"));
            }
            ExitCode::SUCCESS
        }
        Ending::Faulted(fault) => {
            let line = fault.line().map_or_else(String::new, |line| format!(":{line}"));
            to_stderr(&format!("fault: {}{line}: {fault}\n", fault.file().unwrap_or(&input.name)));
            ExitCode::from(FAULT_STATUS)
        }
    }
}

fn compare(driver: &Driver<'_>, input: &Input, module: &Module, options: &interp::Options) -> Outcome {
    // Both runs need the same input, but a program that reads none must not wait for it.
    let mut typed = Vec::new();
    if interp::reads_input(module, options) {
        io::stdin().read_to_end(&mut typed).map_err(|error| failure(error.into()))?;
    }
    let run_options = driver.run_options(input.language.target());
    let comparison = cfgopt::compare(module, &driver.pipeline, &run_options, options, &typed);
    let Comparison { before, after, culprit, misprint } = comparison.map_err(|error| match error {
        CompareError::Run(error) => failure(error),
        CompareError::Pass(broken) => input.failure(broken),
    })?;
    Output::stdout().write(|out| out.write_all(&after.output))?;
    Output::stderr().write(|out| out.write_all(&after.errors))?;
    let status = conclude(input, &after.ending);
    let share = 100.0 * after.count as f64 / before.count.max(1) as f64;
    to_stderr(&format!(
        "before: {} instructions\nafter:  {} instructions ({share:.1}%)\n",
        before.count, after.count
    ));
    if let Some(culprit) = culprit {
        return Err(Failure::Other(culprit.to_string()));
    }
    if let Some(misprint) = misprint {
        return Err(Failure::Other(misprint.to_string()));
    }
    to_stderr(if before.ending == after.ending || !before.may_go_on() {
        "same behaviour\n"
    } else {
        "same behaviour up to the original's fault\n"
    });
    if options.count {
        to_stderr(&format!("total_dyn_inst: {}\n", after.count));
    }
    Ok(status)
}
