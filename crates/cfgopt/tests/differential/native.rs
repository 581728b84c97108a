//! Compiles a module, and compares the executable's run with the naive evaluator's.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use cfgopt::Module;
use cfgopt::native::{Linker, Options, Platform, Program};

use crate::outcome::{End, Fault, Outcome, Stimulus};

const FAULT_STATUS: i32 = 70;
const AARCH64: &str = "aarch64-linux-gnu";

#[derive(Clone, Copy)]
pub(crate) enum BackEnd {
    Cranelift,
    Llvm,
    /// Cranelift for AArch64, run under QEMU.
    Emulated,
}

impl BackEnd {
    pub(crate) fn check(self, module: Module, stimulus: &Stimulus, outcome: &Outcome) -> Result<(), String> {
        let (status, errors) = match &outcome.end {
            _ if outcome.reads_nan_bits => return Ok(()),
            End::Exited(value) => (i32::from(*value as u8), String::new()),
            End::Fragment(lines) => (0, lines.iter().map(|line| format!("{line}\n")).collect()),
            End::Faulted(Fault::BadAddress) | End::Unspecified | End::CutShort | End::Endless => {
                return Ok(());
            }
            End::Faulted(_) => {
                let place = outcome.place.as_ref().map_or(String::new(), |place| format!("{place}: "));
                (FAULT_STATUS, format!("fault: {place}"))
            }
        };
        let platform = if let Self::Emulated = self { AARCH64.parse() } else { Platform::host() }.unwrap();
        let options =
            Options { inputs: stimulus.settings.clone(), platform: Some(platform), ..Options::default() };
        let program = Program::with_options(module, &options).map_err(|error| error.to_string())?;
        let folder = tempfile::tempdir().unwrap();
        let executable = folder.path().join("program");
        self.build(&program, platform, &executable)?;

        let mut command = Command::new("timeout");
        command.arg("20");
        if let Self::Emulated = self {
            command.args(["qemu-aarch64", "-L", &format!("/usr/{AARCH64}")]);
        }
        command.arg(executable).args(&stimulus.args);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // It may exit without reading.
        _ = child.stdin.take().unwrap().write_all(stimulus.input.as_bytes());
        let mut run = child.wait_with_output().unwrap();
        if let End::Faulted(_) = outcome.end {
            // The rest of the message is the runtime's own.
            run.stderr.truncate(errors.len());
        }
        let expected = (Some(status), &*outcome.output, &*errors);
        let found = (
            run.status.code(),
            &*String::from_utf8_lossy(&run.stdout),
            &*String::from_utf8_lossy(&run.stderr),
        );
        if expected == found { Ok(()) } else { Err(format!("expected {expected:?}\nfound {found:?}")) }
    }

    fn build(self, program: &Program, platform: Platform, executable: &Path) -> Result<(), String> {
        if let Self::Cranelift | Self::Emulated = self {
            let linked = Linker::find(platform).and_then(|linker| linker.link(program, &[], executable));
            return linked.map_err(|error| error.to_string());
        }
        let source = executable.with_extension("ll");
        std::fs::write(&source, program.llvm()).unwrap();
        let made = Command::new(std::env::var("CLANG").unwrap_or("clang".to_owned()))
            .args(["-O1", "-w", "-lm", "-o"])
            .args([executable, &source])
            .output()
            .expect("install clang, or name it in CLANG");
        if made.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&made.stderr).into_owned()) }
    }
}
