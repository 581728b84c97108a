//! `cfgopt build FILE -o EXE`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cfgopt::interp::{self, StartError};
use cfgopt::native::{self, Program};
use cfgopt::passes::{Level, Pipeline, Target};
use clap::Args;

use crate::common::{Common, Inputs};
use crate::failure::{Failure, Outcome};
use crate::input::Input;

const EXAMPLES: &str = "\
Examples:
  cfgopt build in.tip -o program
  cfgopt build in.tac --link runtime.c
  cfgopt build -c library.tac";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct BuildArgs {
    /// The program; `-` is standard input
    file: PathBuf,
    /// The file to write [default: the input's name without its extension]
    #[arg(short, long, value_name = "EXE")]
    output: Option<PathBuf>,
    /// Write an object file, and do not link
    #[arg(short = 'c')]
    object: bool,
    /// Also give this to the linker, such as runtime.c or -lz
    #[arg(long, value_name = "ARG", allow_hyphen_values = true, conflicts_with = "object")]
    link: Vec<std::ffi::OsString>,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    common: Common,
}

pub(crate) fn main(args: &BuildArgs) -> Outcome {
    args.common.check_whole_program()?;
    let stem =
        Path::new(args.file.file_stem().filter(|_| args.file != Path::new("-")).unwrap_or("a.out".as_ref()));
    let output = args
        .output
        .clone()
        .unwrap_or_else(|| if args.object { stem.with_added_extension("o") } else { stem.to_owned() });
    crate::output::check_is_no_input(&output, std::slice::from_ref(&args.file))?;
    let (pipeline, input) = (args.common.pipeline(Level::O2)?, Input::load(&args.file, &args.common)?);
    let program = lower(&input, &pipeline, &args.common, &args.inputs.set)?;
    if !(args.object || program.has_main() || !args.link.is_empty()) {
        return Err(Failure::Other(format!("{}; write an object file with `-c`", StartError::NoMain)));
    }
    let object = program.object().map_err(failure)?;
    if args.object {
        crate::output::write_to(Some(&output), |out| Ok(out.write_all(&object)?))?;
    } else {
        native::link(&object, &args.link, &output).map_err(|error| match error {
            native::Error::Io(error) => Failure::writing(output.display(), &error),
            error => failure(error),
        })?;
    }
    Ok(ExitCode::SUCCESS)
}

/// `set` gives a fragment's inputs.
pub(crate) fn lower(
    input: &Input,
    pipeline: &Pipeline,
    common: &Common,
    set: &[(String, String)],
) -> Result<Program, Failure> {
    let mut module = input.read(common)?;
    let options = interp::Options { inputs: set.to_vec(), ..interp::Options::default() };
    interp::check_start(&module, &options).map_err(|error| Failure::Other(error.to_string()))?;
    input.optimize(&mut module, pipeline, common, Target::Native)?;
    Program::new(module, set).map_err(failure)
}

fn failure(error: native::Error) -> Failure {
    match error {
        native::Error::BadInput { .. } => Failure::Usage(error.to_string()),
        _ => Failure::Other(error.to_string()),
    }
}
