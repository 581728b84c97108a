//! `cfgopt build FILE -o EXE`

use std::path::Path;
use std::process::ExitCode;

use cfgopt::interp::{self, StartError};
use cfgopt::native::{self, Program};
use cfgopt::passes::{Level, Pipeline, Target};

use crate::args::{BuildArgs, Common};
use crate::failure::{Failure, Outcome};
use crate::input::Input;

pub(crate) fn main(args: &BuildArgs) -> Outcome {
    args.common.check_whole_program()?;
    let stem =
        Path::new(args.file.file_stem().filter(|_| args.file != Path::new("-")).unwrap_or("a.out".as_ref()));
    let output = args
        .output
        .clone()
        .unwrap_or_else(|| if args.object { stem.with_added_extension("o") } else { stem.to_owned() });
    if std::fs::canonicalize(&output)
        .is_ok_and(|output| std::fs::canonicalize(&args.file).is_ok_and(|input| input == output))
    {
        return Err(Failure::Usage(
            "the result would replace the input; name another file with `-o`".to_owned(),
        ));
    }
    let (pipeline, input) = (args.common.pipeline(Level::O2)?, Input::load(&args.file, &args.common)?);
    let program = lower(&input, &pipeline, &args.common, &args.set)?;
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
