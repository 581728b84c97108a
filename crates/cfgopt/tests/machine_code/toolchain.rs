//! Builds and runs programs, on this machine or an emulated one.

use std::process::Command;

use tempfile::TempDir;

use crate::common::{Output, finish, stdout, under_node};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BackEnd {
    Cranelift,
    Llvm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Machine {
    Host,
    Aarch64,
    /// Its code can only be run by an executable for `Aarch64` that loads it.
    Apple,
    /// It needs no back end or linker, and runs under Node.
    Wasm,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Toolchain {
    pub(crate) back_end: BackEnd,
    pub(crate) machine: Machine,
}

/// A folder, in which each file is named after those that it is made from.
pub(crate) struct Build {
    toolchain: Toolchain,
    folder: TempDir,
}

impl Machine {
    fn target(self) -> Option<&'static str> {
        match self {
            Self::Host => None,
            Self::Aarch64 => Some("--target=aarch64-linux-gnu"),
            Self::Apple => Some("--target=arm64-apple-darwin"),
            Self::Wasm => Some("--target=wasm32-wasi"),
        }
    }
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

impl Build {
    pub(crate) fn new(toolchain: Toolchain) -> Self {
        Self { toolchain, folder: tempfile::tempdir().unwrap() }
    }

    pub(crate) fn file(&self, name: &str, text: &str) -> String {
        let path = self.folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        path.to_str().unwrap().to_owned()
    }

    fn clang(&self) -> Command {
        let mut command = Command::new(std::env::var("CLANG").unwrap_or("clang".to_owned()));
        command.args(self.toolchain.machine.target()).args(["-w", "-O2", "-fPIC"]);
        command
    }

    pub(crate) fn object(&self, tac: &str, level: &str) -> String {
        let (object, ir) = (format!("{tac}{level}.o"), format!("{tac}{level}.ll"));
        let args = [tac, level].into_iter().chain(self.toolchain.machine.target());
        if self.toolchain.back_end == BackEnd::Cranelift {
            stdout(&Vec::from_iter(["build", "-c", "-o", &object].into_iter().chain(args)), "");
        } else {
            stdout(&Vec::from_iter(["--emit=llvm", "-o", &ir].into_iter().chain(args)), "");
            succeed(self.clang().args(["-c", &ir, "-o", &object]));
        }
        object
    }

    /// An Apple library, made of `object` and a file of C that needs no other.
    pub(crate) fn apple_library(&self, object: &str, c: &str) -> String {
        let library = format!("{object}.dylib");
        let alone = ["-ffreestanding", "-fno-stack-protector", "-nostdlib", "-fuse-ld=lld", "-dynamiclib"];
        succeed(self.clang().args(alone).args([c, object, "-o", &library]));
        library
    }

    fn cc(&self) -> Command {
        let is_host = self.toolchain.machine == Machine::Host;
        let mut command = Command::new(if is_host { "cc" } else { "aarch64-linux-gnu-gcc" });
        command.args((!is_host).then_some("-static")).args(["-w", "-O1"]);
        command
    }

    /// By clang if that is at hand, since it relies on more of a convention than GCC does.
    pub(crate) fn c_object(&self, c: &str) -> String {
        let object = format!("{c}.o");
        let mut compiler = if self.toolchain.back_end == BackEnd::Llvm { self.clang() } else { self.cc() };
        succeed(compiler.args(["-c", c, "-o", &object]));
        object
    }

    /// `inputs` are objects, files of C and options for the C compiler.
    pub(crate) fn executable(&self, inputs: &[&str]) -> String {
        if self.toolchain.machine == Machine::Wasm {
            return inputs[0].to_owned();
        }
        let executable = format!("{}.exe", inputs[0]);
        succeed(self.cc().args(inputs).args(["-lm", "-pthread", "-o", &executable]));
        executable
    }

    pub(crate) fn run(&self, executable: &str, args: &[&str]) -> Output {
        if self.toolchain.machine == Machine::Wasm {
            return finish(under_node(executable).args(args), "");
        }
        let emulator = (self.toolchain.machine != Machine::Host).then_some("qemu-aarch64");
        let mut words = emulator.into_iter().chain([executable]);
        finish(Command::new(words.next().unwrap()).args(words).args(args), "")
    }
}
