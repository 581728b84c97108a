//! What executables and WebAssembly must both do as `run` does.

use std::path::PathBuf;
use std::process::Stdio;

use rayon::prelude::*;

use crate::common::{self, Output, cfgopt, command, directive};
use crate::{Folder, Kind};

/// A test of each kind for each function.
macro_rules! of_both_kinds {
    ($($(#[$attribute:meta])* $name:ident,)*) => {
        $($(#[$attribute])* mod $name {
            #[test]
            fn native() {
                super::$name(crate::Kind::Native);
            }

            #[test]
            #[ignore = "needs Node 20 or later"]
            fn wasm() {
                super::$name(crate::Kind::Wasm);
            }
        })*
    };
}

of_both_kinds! {
    fixtures_run_as_they_are_interpreted,
    floats_are_read_and_printed_as_under_run,
    arguments_and_input_of_each_type,
    faults_follow_the_output_and_give_status_70,
    recursion_goes_millions_deep,
    #[cfg(target_os = "linux")]
    a_failed_write_ends_the_program_as_under_run,
}

impl Kind {
    /// Checks the program against `run` at both ends of the levels, and gives its last run.
    pub(crate) fn same_as_run(self, file: &str, args: &[&str], input: &str) -> Output {
        let expected = cfgopt(&[&["run", file, "--"], args].concat(), input);
        let [_, last] = ["-O0", "-O2"].map(|level| {
            let found = Folder::of(self).build(&[level, file]).run(args, input);
            assert_eq!(
                (found.status, &found.stdout),
                (expected.status, &expected.stdout),
                "{file} {level}: {}",
                found.stderr
            );
            found
        });
        last
    }

    pub(crate) fn same_as_run_on(self, source: &str, args: &[&str], input: &str) -> Output {
        self.same_as_run(&Folder::new().file("a.tac", source), args, input)
    }

    fn check_programs(self, programs: Vec<PathBuf>) {
        let runs = programs.par_iter().filter_map(|path| {
            let (file, source) = (path.to_str().unwrap(), std::fs::read_to_string(path).unwrap());
            let args = directive(&source, "ARGS:").unwrap_or_default();
            let ends =
                cfgopt(&[&["run", "--max-steps=1000000000", file], &args[..]].concat(), "1 2 3").status == 0;
            ends.then(|| self.same_as_run(file, &args, "1 2 3"))
        });
        assert!(runs.count() > programs.len() / 3, "too few of them run");
    }
}

#[test]
#[ignore = "needs BRIL_SUITE and TIP_SUITE: folders of programs"]
fn other_peoples_programs_as_executables() {
    other_peoples_programs_run_as_they_are_interpreted(Kind::Native);
}

#[test]
#[ignore = "needs those folders, and Node 20 or later"]
fn other_peoples_programs_as_wasm() {
    other_peoples_programs_run_as_they_are_interpreted(Kind::Wasm);
}

fn fixtures_run_as_they_are_interpreted(kind: Kind) {
    let folders = ["tip", "traps", "run", "lower-bril", "inline", "memory"];
    kind.check_programs(
        folders
            .iter()
            .flat_map(|folder| common::programs(&common::root().join("fixtures").join(folder)))
            .collect(),
    );
}

fn other_peoples_programs_run_as_they_are_interpreted(kind: Kind) {
    let [bril, tip] = ["BRIL_SUITE", "TIP_SUITE"]
        .map(|suite| common::programs(std::env::var(suite).expect(suite).as_ref()));
    // The others test parsers, and print addresses.
    kind.check_programs(bril.into_iter().filter(|path| path.with_extension("out").exists()).collect());
    assert!(tip.iter().all(|path| kind.same_as_run(path.to_str().unwrap(), &[], "7 7 7").status == 0));
}

fn floats_are_read_and_printed_as_under_run(kind: Kind) {
    let mut rng = fastrand::Rng::with_seed(1);
    let edges = [
        0.0,
        -0.0,
        0.1,
        1e15,
        1e16,
        1e-4,
        1e-5,
        9.5,
        1e10,
        9.999999999e9,
        1e-10,
        5e-324,
        1e23,
        0.5_f64.powi(18),
        f64::MAX,
        f64::NAN,
        -f64::INFINITY,
    ];
    let mut values = edges.to_vec();
    values.extend((-1074..1024).step_by(13).map(|power| 2.0_f64.powi(power)));
    values.extend(
        (0..200)
            .flat_map(|_| [f64::from_bits(rng.u64(..)), rng.f64() * 1000.0, f64::from(rng.i32(..)) / 64.0]),
    );
    let words: Vec<String> = values.iter().map(|value| format!("{value:e}")).collect();
    let source = "func main(n) {\nnext: x: float = read\nprint x\nn = n - 1\nif n goto next\n}";
    assert_eq!(kind.same_as_run_on(source, &[&words.len().to_string()], &words.join(" ")).status, 0);

    let finite = values.iter().filter(|value| value.is_finite());
    let body: String = finite.map(|value| format!("x: float = const {value:e}; print x;\n")).collect();
    assert_eq!(
        kind.same_as_run(&Folder::new().file("a.bril", &format!("@main {{\n{body}}}")), &[], "").status,
        0
    );
}

fn arguments_and_input_of_each_type(kind: Kind) {
    let source = "func main(i, f: float, b: bool, c: char, s: str) {
w: char = read
print i, f, b, c, s, w, s == \"wörd\"
return i
}";
    let run = kind.same_as_run_on(source, &["-9223372036854775807", "2.5", "true", "é", "wörd"], " ö\r\n");
    assert_eq!((run.status, run.stdout.lines().count()), (1, 1));
    let folder = Folder::of(kind);
    folder.build(&[&folder.file("a.tac", "func main(n) {\nx = read\nprint n + x\n}")]);
    for (args, input, status, cause) in [
        (&[][..], "", 2, "arguments are: n"),
        (&["9223372036854775808"], "", 2, "`n` needs a value of type `int`"),
        (&["1"], "", 70, "line 2: `read` at the end of input"),
        (&["1"], "2x", 70, "2x"),
    ] {
        let run = folder.run(args, input);
        assert!(run.status == status && run.stderr.contains(cause), "{run:?}");
    }
}

fn faults_follow_the_output_and_give_status_70(kind: Kind) {
    let divide = "func main(a, b) {\nprint a\nprint a / b, a % b\n}";
    assert_eq!(kind.same_as_run_on(divide, &["1", "0"], "").stderr, "fault: line 3: division by zero\n");
    assert_eq!(kind.same_as_run_on(divide, &["-9223372036854775808", "-1"], "").status, 0);
    let error = kind.same_as_run("fixtures/tip/error.tip", &[], "1 2 3");
    assert_eq!((error.status, &*error.stderr), (70, "fault: line 2: uncaught throw of 6\n"));
}

fn recursion_goes_millions_deep(kind: Kind) {
    let source = "func down(n) {
if n == 0 goto end
return down(n - 1) ^ n
end:
}
func main(n) {
print down(n)
}";
    assert_eq!(kind.same_as_run_on(source, &["5000000"], "").stdout, "5000000\n");
}

#[cfg(target_os = "linux")]
fn a_failed_write_ends_the_program_as_under_run(kind: Kind) {
    for ending in [
        "l: print 1\ngoto l",
        "return 3",
        "halt",
        "x = 0\nprint 1 / x",
        "throw 1",
        "x = read",
        "call exit(3)",
    ] {
        let folder = Folder::of(kind);
        let file = folder.file("a.tac", &format!("func main() {{\nprint 1\n{ending}\n}}"));
        folder.build(&[&file]);
        for mut command in [folder.command(), command(&["run", &file])] {
            let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
            let run = command.stdin(Stdio::null()).stdout(full).output().unwrap();
            let message = String::from_utf8_lossy(&run.stderr);
            let names_cause = message.contains("No space left") || message.contains("WASI's error 51");
            assert!(run.status.code() == Some(1) && names_cause, "{ending}: {run:?}");

            // It acts as a closed pipe, which another test's child could not hold open.
            let (closed, _) = std::os::unix::net::UnixStream::pair().unwrap();
            closed.shutdown(std::net::Shutdown::Write).unwrap();
            let run = command.stdout(std::os::fd::OwnedFd::from(closed)).output().unwrap();
            assert_eq!((run.status.code(), &*run.stderr), (Some(0), &[][..]), "{ending}");
        }
    }
}
