//! Times commands in turn, so that a change in the machine's load hits them all alike.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::Result;

pub(crate) const FIVE_LINES: &str = "a = 1\nb = a + 2\nc = b * b\nd = c - a\nprint c\n";
/// No further round of a comparison starts after this long.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Bench {
    pub(crate) runs: usize,
    cfgopt: PathBuf,
    scratch: tempfile::TempDir,
}

impl Bench {
    pub(crate) fn new(runs: usize) -> Result<Self> {
        let cfgopt = std::env::current_exe()?.with_file_name("../cfgopt");
        if !cfgopt.exists() {
            return Err(format!("{} is missing; run `cargo build --release`", cfgopt.display()).into());
        }
        Ok(Self { runs, cfgopt, scratch: tempfile::tempdir()? })
    }

    pub(crate) fn scratch(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub(crate) fn file(&self, name: &str, text: &str) -> Result<PathBuf> {
        std::fs::write(self.scratch(name), text)?;
        Ok(self.scratch(name))
    }

    /// The file of LLVM IR that `source` is, unoptimised.
    pub(crate) fn llvm_ir(&self, source: &Path) -> Result<PathBuf> {
        if is_llvm_ir(source) {
            return Ok(source.to_owned());
        }
        let path = self.scratch("program.ll");
        run(self.cfgopt(["-O0", "--emit=llvm", "-o"]).args([&path, source]))?;
        Ok(path)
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
        let (mut samples, start) = ([(); N].map(|()| Vec::new()), Instant::now());
        for _ in (0..self.runs).take_while(|_| start.elapsed() < PATIENCE) {
            for (index, samples) in samples.iter_mut().enumerate() {
                samples.push(measure(index)?);
            }
        }
        let middle = samples[0].len() / 2;
        Ok(samples.map(|mut samples| samples.select_nth_unstable(middle).1.as_secs_f64() * 1000.0))
    }

    /// As [`commands`](Self::commands) and [`peak_memory`](Self::peak_memory), from the same runs.
    pub(crate) fn times_and_memory<const N: usize>(&self, commands: [Command; N]) -> Result<[(f64, f64); N]> {
        let mut memory = [0.0; N];
        let times: [f64; N] = self.medians(|index| {
            let start = Instant::now();
            memory[index] = self.peak_memory(&commands[index])?;
            Ok(start.elapsed())
        })?;
        Ok(std::array::from_fn(|index| (times[index], memory[index])))
    }

    /// The command's peak resident memory in MiB, as GNU `time` reports it.
    pub(crate) fn peak_memory(&self, command: &Command) -> Result<f64> {
        let report = self.scratch("memory");
        let mut time = Command::new("time");
        run(time.args(["-f", "%M", "-o"]).arg(&report).arg(command.get_program()).args(command.get_args()))?;
        Ok(std::fs::read_to_string(report)?.trim().parse::<f64>()? / 1024.0)
    }
}

pub(crate) fn is_llvm_ir(program: &Path) -> bool {
    program.extension().is_some_and(|extension| extension == "ll")
}

pub(crate) fn run(command: &mut Command) -> Result<()> {
    let status = command.stdout(Stdio::null()).status();
    let status = status.map_err(|error| format!("cannot start {command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} failed: {status}").into()) }
}

/// One of `benches/programs`. A name without an extension is TAC, unless there is a folder of Bril.
pub(crate) fn program(name: &str, bril: Option<&Path>) -> PathBuf {
    let ours = Path::new(env!("CARGO_MANIFEST_DIR")).join("programs").join(name);
    match bril {
        _ if ours.extension().is_some() => ours,
        Some(folder) => folder.join(name).with_extension("bril"),
        None => ours.with_extension("tac"),
    }
}

/// Starts a table in Markdown.
pub(crate) fn header(titles: &[&str]) {
    println!("\n| {} |\n|{}", titles.join(" | "), "---|".repeat(titles.len()));
}

pub(crate) fn machine() -> String {
    let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model =
        processors.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(':')?.1.trim()));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("{cores} cores of {}, {}.", model.unwrap_or(std::env::consts::ARCH), std::env::consts::OS)
}
