//! Runs the real binary.

#![allow(dead_code, reason = "each test program uses a part")]

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Output {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) status: i32,
}

pub(crate) fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub(crate) fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cfgopt"));
    command.args(args).current_dir(root()).env("NO_COLOR", "1");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Runs a module of WebAssembly, with a few of C's functions to import.
pub(crate) fn under_node(module: impl AsRef<Path>) -> Command {
    let mut command = Command::new(root().join("scripts/run-wasm.mjs"));
    command
        .arg("--imports")
        .arg(root().join("crates/cfgopt/tests/common/c_library.mjs"))
        .arg(module.as_ref());
    command
}

pub(crate) fn cfgopt(args: &[&str], stdin: impl AsRef<[u8]>) -> Output {
    finish(&mut command(args), stdin)
}

pub(crate) fn finish(command: &mut Command, stdin: impl AsRef<[u8]>) -> Output {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // It may exit without reading.
    _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Output {
        stdout: text(output.stdout),
        stderr: text(output.stderr),
        status: output.status.code().expect("it crashed"),
    }
}

/// The output of a command that must succeed.
pub(crate) fn stdout(args: &[&str], stdin: impl AsRef<[u8]>) -> String {
    let output = cfgopt(args, stdin);
    assert_eq!(output.status, 0, "{args:?}: {}", output.stderr);
    output.stdout
}

/// The words after `name` in a comment such as `# ARGS: 1 2`.
pub(crate) fn directive<'a>(source: &'a str, name: &str) -> Option<Vec<&'a str>> {
    source.lines().find_map(|line| line.split_once(name)).map(|(_, rest)| rest.split_whitespace().collect())
}

/// The programs in a folder and those below it, in order.
pub(crate) fn programs(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(programs(&path));
        } else if path.extension().is_some_and(|extension| {
            ["tac", "bril", "json", "ir", "tip", "ll"].iter().any(|known| extension == *known)
        }) {
            found.push(path);
        }
    }
    found.sort();
    found
}
