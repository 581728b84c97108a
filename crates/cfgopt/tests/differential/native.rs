//! Compiles a program and compares the executable's run with the interpreter's.

use std::io::Write;
use std::process::{Command, Stdio};

use cfgopt::interp::{self, Ending};
use cfgopt::native::{self, Program};
use cfgopt::passes::{Pipeline, RunOptions, Runner, Target};
use cfgopt::{Behaviour, Module};

use crate::INPUT;

#[derive(Clone, Copy)]
pub(crate) enum BackEnd {
    Cranelift,
    Llvm,
}

impl BackEnd {
    pub(crate) fn check(
        self,
        mut module: Module,
        pipeline: &Pipeline,
        options: &interp::Options,
        before: &Behaviour,
    ) -> Result<(), String> {
        let (status, result) = match &before.ending {
            Ending::Exited(value) => (i32::from(*value as u8), String::new()),
            Ending::Fragment(lines) => (0, lines.iter().map(|line| format!("{line}\n")).collect()),
            // A pass may remove a fault, and native code does not check addresses.
            Ending::Faulted(_) => return Ok(()),
        };
        let run = RunOptions { verify: true, target: Target::Native, ..Default::default() };
        Runner::new(pipeline, run).module(&mut module).map_err(|error| error.to_string())?;
        let program = Program::new(module, &options.inputs).map_err(|error| error.to_string())?;
        let folder = tempfile::tempdir().unwrap();
        let executable = folder.path().join("program");
        match self {
            Self::Cranelift => program
                .object()
                .and_then(|object| native::link(&object, &[], &executable))
                .map_err(|error| error.to_string())?,
            Self::Llvm => {
                let source = folder.path().join("program.ll");
                std::fs::write(&source, program.llvm()).unwrap();
                let clang = std::env::var("CLANG").unwrap_or("clang".to_owned());
                let made = Command::new(clang)
                    .args(["-O1", "-w", "-lm", "-o"])
                    .args([&executable, &source])
                    .output()
                    .expect("install clang, or name it in CLANG");
                if !made.status.success() {
                    return Err(format!("clang refuses it: {}", String::from_utf8_lossy(&made.stderr)));
                }
            }
        }
        let mut command = Command::new("timeout");
        command.arg("20").arg(executable).args(&options.args);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        _ = child.stdin.take().unwrap().write_all(INPUT);
        let after = child.wait_with_output().unwrap();
        let [old, new] = [
            (Some(status), &before.output[..], result.as_bytes()),
            (after.status.code(), &after.stdout, &after.stderr),
        ]
        .map(|(status, output, result)| {
            (status, String::from_utf8_lossy(output), String::from_utf8_lossy(result))
        });
        if old == new { Ok(()) } else { Err(format!("differs natively: {old:?} became {new:?}")) }
    }
}
