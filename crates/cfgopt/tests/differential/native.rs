//! Compiles a module, and compares the executable's run with the naive evaluator's.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use cfgopt::native::{Error, Linker, Options, Platform, Program, Wasm};
use cfgopt::{Module, Target};

use crate::outcome::{End, Fault, Outcome, Stimulus};

const FAULT_STATUS: i32 = 70;
const AARCH64: &str = "aarch64-linux-gnu";
const RUN_WASM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/run-wasm.mjs");
const C_LIBRARY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/common/c_library.mjs");

#[derive(Clone, Copy)]
pub(crate) enum BackEnd {
    Cranelift,
    Llvm,
    /// Cranelift for AArch64, run under QEMU.
    Emulated,
    /// Run under Node.
    Wasm,
}

/// The exit status and the start of standard error, unless compiled code is free to differ.
fn ending(outcome: &Outcome) -> Option<(i32, String)> {
    match &outcome.end {
        _ if outcome.reads_nan_bits => None,
        End::Exited(value) => Some((i32::from(*value as u8), String::new())),
        End::Fragment(lines) => Some((0, lines.iter().map(|line| format!("{line}\n")).collect())),
        End::Faulted(Fault::BadAddress) | End::Unspecified | End::CutShort | End::Endless => None,
        End::Faulted(_) => {
            let place = outcome.place.as_ref().map_or(String::new(), |place| format!("{place}: "));
            Some((FAULT_STATUS, format!("fault: {place}")))
        }
    }
}

fn succeed(command: &mut Command) -> Result<(), String> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
}

impl BackEnd {
    pub(crate) fn target(self) -> Target {
        if let Self::Wasm = self { Target::Wasm } else { Target::Native }
    }

    pub(crate) fn check(self, module: Module, stimulus: &Stimulus, outcome: &Outcome) -> Result<(), String> {
        let (ending, folder) = (ending(outcome), tempfile::tempdir().unwrap());
        let executable = folder.path().join("program");
        let options = Options { inputs: stimulus.settings.clone(), ..Options::default() };
        if let Self::Wasm = self {
            match Wasm::new(module, &options) {
                Ok(wasm) => std::fs::write(&executable, wasm.binary()).unwrap(),
                Err(Error::NotInWasm { message, .. }) if message.contains("jmp`") => return Ok(()),
                Err(error) => return Err(error.to_string()),
            }
            // One that is run is validated by that.
            if ending.is_none() {
                let compile = "new WebAssembly.Module(fs.readFileSync(process.argv[1]))";
                succeed(Command::new("node").args(["-e", compile]).arg(&executable))?;
            }
        } else if ending.is_some() {
            self.build(module, options, &executable)?;
        }
        let Some((status, errors)) = ending else { return Ok(()) };

        let mut command = Command::new("timeout");
        command.arg("20");
        match self {
            Self::Emulated => _ = command.args(["qemu-aarch64", "-L", &format!("/usr/{AARCH64}")]),
            Self::Wasm => _ = command.args([RUN_WASM, "--imports", C_LIBRARY]),
            Self::Cranelift | Self::Llvm => {}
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

    fn build(self, module: Module, options: Options, executable: &Path) -> Result<(), String> {
        let platform = if let Self::Emulated = self { AARCH64.parse() } else { Platform::host() }.unwrap();
        let options = Options { platform: Some(platform), ..options };
        let program = Program::with_options(module, &options).map_err(|error| error.to_string())?;
        if let Self::Cranelift | Self::Emulated = self {
            let linked = Linker::find(platform).and_then(|linker| linker.link(&program, &[], executable));
            return linked.map_err(|error| error.to_string());
        }
        let source = executable.with_extension("ll");
        std::fs::write(&source, program.llvm()).unwrap();
        let mut clang = Command::new(std::env::var("CLANG").unwrap_or("clang".to_owned()));
        succeed(clang.args(["-O1", "-w", "-lm", "-o"]).args([executable, &source]))
    }
}
