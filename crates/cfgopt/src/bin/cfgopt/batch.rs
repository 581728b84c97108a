//! `cfgopt --out-dir DIR FILE...`

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cfgopt::passes::Pipeline;
use indicatif::ProgressBar;
use rayon::prelude::*;

use crate::emit::Emit;
use crate::failure::{Failure, Outcome};
use crate::input::Input;
use crate::optimize::OptimizeArgs;
use crate::output::{to_stderr, write_pieces};

pub(crate) fn main(args: &OptimizeArgs, pipeline: &Pipeline, folder: &Path) -> Outcome {
    fs::create_dir_all(folder).map_err(|error| Failure::writing(folder.display(), &error))?;
    let jobs: Vec<(&PathBuf, PathBuf)> =
        args.files.iter().map(|path| (path, destination(path, folder, args.emit))).collect();
    check_destinations(&jobs)?;
    args.common.start_threads(usize::MAX);
    // It draws itself only on a terminal.
    let progress = ProgressBar::new(jobs.len() as u64);
    let work = |(path, destination): &(&PathBuf, PathBuf)| {
        let outcome = Input::load(path, &args.common)
            .and_then(|input| crate::optimize::optimize(&input, pipeline, args));
        let failure = outcome.and_then(|pieces| write_pieces(Some(destination), &pieces)).err();
        progress.inc(1);
        failure
    };
    // What is said about each file would be jumbled otherwise.
    let failures: Vec<Failure> = if args.common.reports() {
        let announce = |job: &&(&PathBuf, PathBuf)| {
            progress.suspend(|| to_stderr(&format!("==> {} <==\n", job.0.display())))
        };
        jobs.iter().inspect(announce).filter_map(work).collect()
    } else {
        jobs.par_iter().filter_map(work).collect()
    };
    progress.finish_and_clear();
    let failed = failures.len();
    failures.into_iter().for_each(|failure| _ = failure.report());
    if failed == 0 {
        Ok(ExitCode::SUCCESS)
    } else {
        Err(Failure::Other(format!("{failed} of {} files failed", jobs.len())))
    }
}

/// A result keeps its input's name, and gets the extension of `--emit` if there is one.
fn destination(path: &Path, folder: &Path, emit: Option<Emit>) -> PathBuf {
    let name = folder.join(path.file_name().filter(|_| path != "-").unwrap_or("stdin".as_ref()));
    let emit = emit.or(name
        .extension()
        .filter(|&extension| extension == "tip")
        .map(|_| Emit::Program(cfgopt::Language::Tac)));
    emit.map_or(name.clone(), |emit| name.with_extension(emit.extension()))
}

/// No result may replace another, or any input.
fn check_destinations(jobs: &[(&PathBuf, PathBuf)]) -> Result<(), Failure> {
    let real = |path: &Path| fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let mut claimed: HashMap<PathBuf, String> =
        jobs.iter().map(|(path, _)| (real(path), format!("the input {}", path.display()))).collect();
    for (path, destination) in jobs {
        if let Some(other) = claimed.insert(real(destination), format!("the result of {}", path.display())) {
            return Err(Failure::Usage(format!("the result of {} would replace {other}", path.display())));
        }
    }
    Ok(())
}
