//! Times commands in turn, so that a change in the machine's load hits them all alike.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::Result;

pub(crate) struct Bench {
    pub(crate) runs: usize,
    cfgopt: PathBuf,
    scratch: tempfile::TempDir,
}

impl Bench {
    pub(crate) fn new(runs: usize) -> Result<Self> {
        let cfgopt = std::env::current_exe()?.with_file_name("cfgopt");
        if !cfgopt.exists() {
            return Err(format!("{} is missing; run `cargo build --release`", cfgopt.display()).into());
        }
        Ok(Self { runs, cfgopt, scratch: tempfile::tempdir()? })
    }

    pub(crate) fn scratch(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub(crate) fn cfgopt<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Command {
        let mut command = Command::new(&self.cfgopt);
        command.args(args);
        command
    }

    /// The median wall time of each command, in milliseconds.
    pub(crate) fn commands<const N: usize>(&self, mut commands: [&mut Command; N]) -> Result<[f64; N]> {
        self.medians(|index| {
            let start = Instant::now();
            run(commands[index])?;
            Ok(start.elapsed())
        })
    }

    /// The median of what `measure` gives for each index below `N`, in milliseconds.
    pub(crate) fn medians<const N: usize>(
        &self,
        mut measure: impl FnMut(usize) -> Result<Duration>,
    ) -> Result<[f64; N]> {
        let mut samples = [(); N].map(|()| Vec::new());
        for _ in 0..self.runs {
            for (index, samples) in samples.iter_mut().enumerate() {
                samples.push(measure(index)?);
            }
        }
        Ok(samples.map(|mut samples| samples.select_nth_unstable(self.runs / 2).1.as_secs_f64() * 1000.0))
    }

    /// The command's peak resident memory in MiB, as GNU `time` reports it.
    pub(crate) fn peak_memory(&self, command: &Command) -> Result<f64> {
        let report = self.scratch("memory");
        run(Command::new("time")
            .args(["-f", "%M", "-o"])
            .arg(&report)
            .arg(command.get_program())
            .args(command.get_args()))?;
        Ok(std::fs::read_to_string(report)?.trim().parse::<f64>()? / 1024.0)
    }
}

pub(crate) fn run(command: &mut Command) -> Result<()> {
    let status = command
        .stdout(Stdio::null())
        .status()
        .map_err(|error| format!("cannot start {command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} failed: {status}").into()) }
}
