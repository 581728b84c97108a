//! `cfgopt FILE...`

use std::path::PathBuf;
use std::process::ExitCode;

use cfgopt::Language;
use cfgopt::formats::bril::Positions;
use cfgopt::native::Machine;
use cfgopt::passes::Level;
use clap::Args;

use crate::common::{Common, NativeArgs};
use crate::driver::Driver;
use crate::emit::{Emit, Emitter};
use crate::failure::{Failure, Outcome};
use crate::output::Output;

#[derive(Args)]
pub(crate) struct OptimizeArgs {
    /// The programs to optimise (default -O1); `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// What to write [default: the language of the input]
    #[arg(long, value_name = "FORMAT")]
    emit: Option<Emit>,
    /// Give the source position of each instruction in Bril's JSON
    #[arg(long)]
    positions: bool,
    /// Write to this file, which is replaced only on success
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write each result into this folder, working on the files in parallel
    #[arg(long, value_name = "DIR", conflicts_with = "output")]
    out_dir: Option<PathBuf>,
    #[command(flatten)]
    native: NativeArgs,
    #[command(flatten)]
    common: Common,
}

pub(crate) fn main(args: &OptimizeArgs) -> Outcome {
    if !matches!(args.emit, Some(Emit::Picture(_) | Emit::Page)) {
        args.common.check_whole_program()?;
    }
    let is_llvm = args.emit == Some(Emit::Program(Language::Llvm));
    check_native(args, is_llvm)?;
    let emitter = Emitter {
        driver: Driver::new(&args.common, Level::O1)?,
        emit: args.emit,
        positions: if args.positions { Positions::Include } else { Positions::default() },
        native: args.native.options(),
    };
    match (&args.out_dir, &args.files[..]) {
        (Some(folder), files) => crate::batch::main(&emitter, files, folder),
        (None, [file]) => one(&emitter, file, args),
        (None, files)
            if args.output.is_none() && !is_llvm && matches!(args.emit, None | Some(Emit::Program(_))) =>
        {
            one_after_another(&emitter, files)
        }
        _ => Err(Failure::usage("these results cannot share a file; write them with `--out-dir`")),
    }
}

fn check_native(args: &OptimizeArgs, is_llvm: bool) -> Result<(), Failure> {
    let is_wat = args.emit == Some(Emit::Wat);
    Err(Failure::usage(match args.native.target {
        Some(Machine::Wasm) if !is_wat => "`--target wasm32-wasi` is for `build` and `--emit wat`",
        Some(Machine::Native(_)) if !is_llvm => "`--target` is for `build` and `--emit llvm`",
        None if !(args.native.inputs.set.is_empty() || is_llvm || is_wat) => {
            "`--set` is for `run`, `build`, `--emit llvm` and `--emit wat`"
        }
        _ => return Ok(()),
    }))
}

fn one(emitter: &Emitter<'_>, file: &PathBuf, args: &OptimizeArgs) -> Outcome {
    let input = emitter.driver.load(file)?;
    let is_new_version = matches!(emitter.emit_for(&input), Emit::Program(to) if input.is_written_as(to));
    let protected = args.common.inputs(if is_new_version { None } else { Some(file) });
    let output = Output::open(args.output.as_deref(), &protected)?;
    let pieces = emitter.render(&input)?;
    output.write_pieces(&pieces)?;
    // The process is about to end, which frees everything at once.
    std::mem::forget(pieces);
    Ok(ExitCode::SUCCESS)
}

/// Every file's errors are reported, and nothing is printed if there are any.
fn one_after_another(emitter: &Emitter<'_>, files: &[PathBuf]) -> Outcome {
    let mut pieces = Vec::new();
    let mut add = |file: &PathBuf| -> Result<(), Failure> {
        let input = emitter.driver.load(file)?;
        let comment = match emitter.emit_for(&input) {
            Emit::Program(Language::BrilJson) => None,
            Emit::Program(Language::Llvm) => Some(';'),
            _ => Some('#'),
        };
        pieces.extend(comment.map(|mark| format!("{mark} ==> {} <==\n", input.name.escape_debug())));
        pieces.extend(emitter.render(&input)?);
        Ok(())
    };
    let mut status = ExitCode::SUCCESS;
    for file in files {
        if let Err(failure) = add(file) {
            status = failure.report();
        }
    }
    if status == ExitCode::SUCCESS {
        Output::stdout().write_pieces(&pieces)?;
    }
    Ok(status)
}
