//! `cfgopt run` on programs with machine types, and its C library.

mod calls;
#[path = "../common/mod.rs"]
mod common;
#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
mod glibc;
mod library;
mod memory;

use common::{Output, cfgopt};

/// Runs a program before and after the strongest pipeline. It must print `expected` and succeed.
#[track_caller]
fn prints(source: &str, expected: &str) {
    for level in ["-O0", "-O2"] {
        let Output { stdout, stderr, status } = cfgopt(&["run", "--from", "tac", level, "-"], source);
        assert_eq!((status, &*stdout), (0, expected), "{level}: {stderr}");
    }
}

/// Each case is the one line of `main`, after `declarations`, with a part of the fault that it must give.
#[track_caller]
fn faults(declarations: &str, cases: &[(&str, &str)]) {
    for (statements, cause) in cases {
        let source = format!("{declarations}\nfunc main() {{\n    {statements}\n}}\n");
        let Output { stderr, status, .. } = cfgopt(&["run", "--from", "tac", "-"], &source);
        let place = format!("in main, line {}\n", source.lines().count() - 1);
        assert!(status == 70 && stderr.contains(cause) && stderr.ends_with(&place), "{statements}: {stderr}");
    }
}

/// Runs a program from a file, so that it can have an input.
fn with_input(options: &[&str], source: &str, args: &[&str], input: &str) -> Output {
    let file = tempfile::Builder::new().suffix(".tac").tempfile().unwrap();
    std::fs::write(&file, source).unwrap();
    cfgopt(&[&["run"], options, &[file.path().to_str().unwrap()], args].concat(), input)
}
