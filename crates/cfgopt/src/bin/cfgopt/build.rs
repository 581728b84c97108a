//! `cfgopt build FILE -o EXE`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cfgopt::interp::StartError;
use cfgopt::native;
use cfgopt::passes::Level;
use clap::Args;

use crate::common::{Common, FragmentInputs};
use crate::driver::Driver;
use crate::failure::{Failure, Outcome};
use crate::output::{Output, system_path};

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
    inputs: FragmentInputs,
    #[command(flatten)]
    common: Common,
}

pub(crate) fn main(args: &BuildArgs) -> Outcome {
    args.common.check_whole_program()?;
    let path = args.output.clone().unwrap_or_else(|| default_output(args));
    let mut protected = args.common.inputs([&args.file]);
    protected.extend(args.link.iter().map(Path::new));
    let output = Output::open(Some(&path), &protected)?;
    let driver = Driver::new(&args.common, Level::O2)?;
    let program = driver.lower(&driver.load(&args.file)?, &args.inputs.set)?;
    if !args.object && !program.has_main() && args.link.is_empty() {
        return Err(Failure::Other(format!("{}; write an object file with `-c`", StartError::NoMain)));
    }
    let object = program.object()?;
    if args.object {
        output.write(|out| out.write_all(&object))?;
    } else {
        native::link(&object, &args.link, system_path(&path)).map_err(|error| match error {
            native::Error::Io(error) => Failure::writing(path.display(), &error),
            error => error.into(),
        })?;
    }
    Ok(ExitCode::SUCCESS)
}

fn default_output(args: &BuildArgs) -> PathBuf {
    let stem = Path::new(args.file.file_stem().filter(|_| args.file != *"-").unwrap_or("a.out".as_ref()));
    if args.object { stem.with_added_extension("o") } else { stem.to_owned() }
}
