//! `cfgopt --out-dir DIR FILE...`

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc;

use cfgopt_files::FileId;
use indicatif::ProgressBar;
use rayon::prelude::*;

use crate::driver::start_threads;
use crate::emit::{Emit, Emitter};
use crate::failure::{Failure, Outcome, to_stderr};
use crate::output::{Output, input_id};

/// How many results may wait to be written.
const BACKLOG: usize = 16;

struct Job<'a> {
    source: &'a Path,
    destination: PathBuf,
}

pub(crate) fn main(emitter: &Emitter<'_>, files: &[PathBuf], folder: &Path) -> Outcome {
    let common = emitter.driver.common;
    let jobs: Vec<Job<'_>> = files.iter().map(|source| Job::new(source, folder, emitter.emit)).collect();
    check_destinations(&jobs, &common.inputs(files))?;
    fs::create_dir_all(folder).map_err(|error| Failure::writing(folder.display(), &error))?;
    start_threads(common.threads_or(0));
    // It draws itself only on a terminal.
    let progress = ProgressBar::new(jobs.len() as u64);
    let mut failures = Vec::new();
    let mut finish = |index: usize, result: Result<(Output, Vec<String>), Failure>| {
        if let Err(failure) = result.and_then(|(output, pieces)| output.write_pieces(&pieces)) {
            failures.push((index, failure));
        }
        progress.inc(1);
    };
    if common.reports() {
        // What is said about each file would be jumbled if they were done at once.
        for (index, job) in jobs.iter().enumerate() {
            progress.suspend(|| to_stderr(&format!("==> {} <==\n", job.source.display())));
            finish(index, job.work(emitter));
        }
    } else {
        // This thread does the writing, so that Ctrl-C cannot come between the steps that replace a file.
        rayon::in_place_scope(|scope| {
            let (sender, results) = mpsc::sync_channel(BACKLOG);
            let jobs = jobs.par_iter().enumerate();
            scope.spawn(move |_| {
                jobs.for_each(|(index, job)| sender.send((index, job.work(emitter))).expect("it is awaited"));
            });
            for (index, result) in results {
                finish(index, result);
            }
        });
    }
    progress.finish_and_clear();
    if failures.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    let summary = format!("{} of {} files failed", failures.len(), jobs.len());
    failures.sort_by_key(|&(index, _)| index);
    for (_, failure) in failures {
        failure.report();
    }
    Err(Failure::Other(summary))
}

impl<'a> Job<'a> {
    /// A result keeps its input's name, and gets the extension of `--emit` if there is one.
    fn new(source: &'a Path, folder: &Path, emit: Option<Emit>) -> Self {
        let name = source.file_name().filter(|_| source != "-").unwrap_or("stdin".as_ref());
        let mut destination = folder.join(name);
        if let Some(emit) = emit {
            destination.set_extension(emit.extension());
        } else if destination.extension().is_some_and(|extension| extension == "tip") {
            destination.set_extension("tac");
        }
        Self { source, destination }
    }

    fn work(&self, emitter: &Emitter<'_>) -> Result<(Output, Vec<String>), Failure> {
        // All jobs have been checked against all inputs at once.
        let output = Output::open(Some(&self.destination), &[])?;
        Ok((output, emitter.render(&emitter.driver.load(self.source)?)?))
    }
}

/// No result may replace another, or any input.
fn check_destinations(jobs: &[Job<'_>], inputs: &[&Path]) -> Result<(), Failure> {
    let mut claimed: HashMap<FileId, String> = HashMap::new();
    for input in inputs {
        if let Some(id) = input_id(input) {
            claimed.insert(id, format!("the input {}", input.display()));
        }
    }
    for job in jobs {
        let result = format!("the result of {}", job.source.display());
        if let Some(id) = FileId::of(&job.destination)
            && let Some(other) = claimed.insert(id, result.clone())
        {
            return Err(Failure::Usage(format!("{result} would replace {other}")));
        }
    }
    Ok(())
}
