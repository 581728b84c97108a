//! A test for each program in `fixtures/`.
//!
//! The folder names the pass or analysis, unless a `FLAGS:` comment gives the command. What it
//! prints is a snapshot beside the program. A program with a `.out` file must instead print that
//! after every pass and standard pipeline, and in `pitfalls/` and `machine/` also when built. Whatever can run
//! is also run before and after.

mod common;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use common::{cfgopt, directive, finish, stdout};
use libtest_mimic::{Arguments, Trial};

const INPUT: &str = "1 2 3";
const LEVELS: [&str; 3] = ["-O0", "-O1", "-O2"];

fn main() -> std::process::ExitCode {
    let trial = |path: std::path::PathBuf| {
        let name = path.strip_prefix(common::root()).unwrap().to_str().unwrap().replace('\\', "/");
        Trial::test(name.clone(), move || {
            check(&path, &name);
            Ok(())
        })
    };
    let trials = common::programs(&common::root().join("fixtures")).into_iter().map(trial).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn check(path: &Path, name: &str) {
    let source = std::fs::read_to_string(path).unwrap();
    let args = directive(&source, "ARGS:").unwrap_or_default();
    if let Ok(expected) = std::fs::read_to_string(path.with_extension("out")) {
        let input = directive(&source, "INPUT:").unwrap_or_default().join(" ");
        let program = Program { name, args: &args, input: &input, expected: &expected };
        if name.contains("/pitfalls/") || name.contains("/machine/") || name.ends_with(".ll") {
            program.check_built();
        }
        // `run` has only the common part of C's library.
        if directive(&source, "CALLS C").is_none() {
            program.check_run(std::fs::read_to_string(path.with_extension("result")).ok());
        }
        return;
    }

    let folder = path.parent().unwrap().file_name().unwrap().to_str().unwrap();
    let flags = directive(&source, "FLAGS:").unwrap_or_else(|| match folder {
        _ if name.ends_with(".ll") => vec!["-O0", "--emit", "tac"],
        "fixtures" | "read" | "refused" | "errors" | "doubts" => vec!["--passes", "dce,merge"],
        "nanjing" => vec!["-O1", "--emit", "nju"],
        _ if cfgopt::view::View::ALL.iter().any(|view| view.name == folder) => vec!["analyze", folder],
        _ => vec!["--passes", folder],
    });
    let rest = match flags[0] {
        "run" => args.clone(),
        "analyze" => vec!["--verify"],
        _ if cfgopt::Registry::default().find(folder).is_some() => vec!["--verify", "--explain", "--stats"],
        _ => vec!["--verify", "--stats"],
    };
    let output = cfgopt(&[&flags[..], &[name], &rest].concat(), INPUT);
    let shown = format!("{}--- standard error, status {}\n{}", output.stdout, output.status, output.stderr);
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(path.parent().unwrap());
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), shown));
    let is_program = folder != "pictures" && !flags.contains(&"llvm") && !flags.contains(&"ast");
    if output.status == 0 && flags[0].starts_with('-') && is_program {
        check_result(name, &output.stdout, &args, flags.contains(&"--live-out"));
    }
}

/// The result must read back to the same text, and behave as the original does.
fn check_result(name: &str, result: &str, args: &[&str], has_other_outputs: bool) {
    let code = |text: &str| text.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n");
    assert_eq!(code(&stdout(&["-O0", "-"], result)), code(result));
    let before = cfgopt(&[&["run", name], args].concat(), INPUT);
    if before.status == 0 && !has_other_outputs {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, result).unwrap();
        assert_eq!(cfgopt(&[&["run", file.path().to_str().unwrap()], args].concat(), INPUT), before);
    }
}

/// A program with the output that it must give.
struct Program<'a> {
    name: &'a str,
    args: &'a [&'a str],
    input: &'a str,
    expected: &'a str,
}

impl Program<'_> {
    /// `result` has the outputs of a fragment.
    fn check_run(&self, result: Option<String>) {
        let Self { name, args, input, expected } = *self;
        let file = tempfile::NamedTempFile::new().unwrap();
        let (passes, is_llvm) = (cfgopt::passes::Registry::default(), name.ends_with(".ll"));
        let alone = passes.iter().filter(|pass| !pass.name.starts_with("lower-"));
        for pipeline in alone.map(|pass| format!("--passes={}", pass.name)).chain(LEVELS.map(str::to_owned)) {
            let emit = if is_llvm { &["--emit=tac"][..] } else { &[] };
            std::fs::write(&file, stdout(&[&[&pipeline, "--verify", name], emit].concat(), "")).unwrap();
            let run = cfgopt(&[&["run", file.path().to_str().unwrap()], args].concat(), input);
            assert_eq!((run.status, &*run.stdout), (0, expected), "{pipeline}: {}", run.stderr);
            if let Some(result) = &result {
                assert_eq!(BTreeSet::from_iter(run.stderr.lines()), result.lines().collect(), "{pipeline}");
            }
        }
        for level in LEVELS {
            assert_eq!(stdout(&[&["run", level, name], args].concat(), input), expected, "{level}");
        }
        // Phis that were written do not come back.
        if !is_llvm {
            assert_eq!(
                stdout(&["--passes=ssa,out-of-ssa", name], ""),
                stdout(&["--passes=unreachable", name], "")
            );
        }
    }

    /// At each level, directly and from printed TAC.
    fn check_built(&self) {
        let folder = tempfile::tempdir().unwrap();
        let [printed, program] =
            ["printed.tac", "program"].map(|file| folder.path().join(file).display().to_string());
        for level in LEVELS {
            std::fs::write(&printed, stdout(&[level, "--emit", "tac", self.name], "")).unwrap();
            for file in [self.name, &printed] {
                stdout(&["build", level, file, "-o", &program], "");
                let built = finish(Command::new(&program).args(self.args), self.input);
                assert_eq!(built.stdout, self.expected, "{file} at {level}");
            }
        }
    }
}
