//! `cfgopt run FILE [ARG...]`

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use cfgopt::interp::{self, Ending};
use cfgopt::ir::{Inst, Module, Profile};
use cfgopt::passes::{Level, Pipeline};
use cfgopt::{CompareError, Comparison};
use clap::Args;

use crate::common::{Common, Inputs};
use crate::failure::{Failure, Outcome};
use crate::input::Input;
use crate::output::{self, to_stderr};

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
    inputs: Inputs,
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
    #[arg(long, conflicts_with_all = ["profile", "save_profile", "stats", "time_passes", "diff"])]
    compare: bool,
    /// Fault after this many instructions
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    #[command(flatten)]
    common: Common,
}

pub(crate) fn main(args: &RunArgs) -> Outcome {
    let pipeline = args.common.pipeline(if args.compare { Level::O1 } else { Level::O0 })?;
    args.common.check_whole_program()?;
    let input = Input::load(&args.file, &args.common)?;
    let options = interp::Options {
        args: args.args.clone(),
        inputs: args.inputs.set.clone(),
        count: args.count,
        profile: args.profile || args.save_profile.is_some(),
        max_steps: args.max_steps,
    };
    let mut module = input.read(&args.common)?;
    interp::check_start(&module, &options).map_err(|error| failure(error.into()))?;
    if args.compare {
        return compare(&input, &module, &pipeline, args, &options);
    }
    input.optimize(&mut module, &pipeline, &args.common, input.language.target())?;
    let run =
        interp::run(&module, &options, &mut io::stdin().lock(), &mut output::stdout()).map_err(failure)?;
    let status = conclude(&input, &run.ending);
    run.profile.iter().try_for_each(|profile| report_profile(&module, profile, args))?;
    run.count.iter().for_each(|count| to_stderr(&format!("total_dyn_inst: {count}\n")));
    Ok(status)
}

fn failure(error: interp::Error) -> Failure {
    match error {
        interp::Error::Start(
            error @ (interp::StartError::NoMain
            | interp::StartError::TwoStarts
            | interp::StartError::MissingInputs(_)),
        ) => Failure::Other(error.to_string()),
        interp::Error::Start(error) => Failure::Usage(error.to_string()),
        interp::Error::Io(error) if error.kind() == io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
        interp::Error::Io(error) => Failure::Other(format!("the program's input or output failed: {error}")),
    }
}

/// Says how the run ended, and returns the exit status for that.
fn conclude(input: &Input, ending: &Ending) -> ExitCode {
    match ending {
        Ending::Exited(value) => ExitCode::from(*value as u8),
        Ending::Fragment(lines) => {
            lines.iter().for_each(|line| to_stderr(&format!("{line}\n")));
            ExitCode::SUCCESS
        }
        Ending::Faulted(fault) => {
            let line = fault.line().map_or_else(String::new, |line| format!(":{line}"));
            to_stderr(&format!("fault: {}{line}: {fault}\n", input.name));
            ExitCode::from(FAULT_STATUS)
        }
    }
}

fn report_profile(module: &Module, profile: &Profile, args: &RunArgs) -> Result<(), Failure> {
    if args.profile {
        let mut out = io::BufWriter::new(io::stderr().lock());
        cfgopt::view::write_profile(&mut out, module, profile)
            .and_then(|()| out.flush())
            .map_err(|error| Failure::writing("the profile", &error))?;
    }
    let saved = || [cfgopt::formats::weights::write(&profile.branch_weights(module))];
    args.save_profile.iter().try_for_each(|path| output::write_pieces(Some(path), &saved()))
}

fn compare(
    input: &Input,
    module: &Module,
    pipeline: &Pipeline,
    args: &RunArgs,
    options: &interp::Options,
) -> Outcome {
    // Both runs need the same input, but a program that reads none must not wait for it.
    let mut typed = Vec::new();
    let reads_arguments = module.conventions.reads_missing_arguments
        && args.args.is_empty()
        && module.start().is_some_and(|main| !main.params().is_empty());
    if reads_arguments
        || module
            .functions
            .iter()
            .any(|func| func.all_stmts().any(|stmt| matches!(stmt.inst, Inst::Read { .. })))
    {
        io::stdin().read_to_end(&mut typed).map_err(|error| failure(error.into()))?;
    }
    let run_options = args.common.options(input.language.target())?.run;
    let Comparison { before, after, culprit } =
        cfgopt::compare(module, pipeline, &run_options, options, &typed).map_err(|error| match error {
            CompareError::Run(error) => failure(error),
            CompareError::Pass(broken) => input.failure(broken),
        })?;
    output::to_stdout(|out| out.write_all(&after.output))?;
    let status = conclude(input, &after.ending);
    let share = 100.0 * after.count as f64 / before.count.max(1) as f64;
    to_stderr(&format!(
        "before: {} instructions\nafter:  {} instructions ({share:.1}%)\n",
        before.count, after.count
    ));
    if let Some(culprit) = culprit {
        return Err(Failure::Other(culprit.to_string()));
    }
    to_stderr(if before.ending == after.ending {
        "same behaviour\n"
    } else {
        "same behaviour up to the original's fault\n"
    });
    if args.count {
        to_stderr(&format!("total_dyn_inst: {}\n", after.count));
    }
    Ok(status)
}
