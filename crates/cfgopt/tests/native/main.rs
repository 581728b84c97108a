//! `cfgopt build`, on what random programs do not reach: the runtime, C and the linker.

mod calling_c;
#[path = "../common/mod.rs"]
mod common;
mod linking;
mod platforms;
mod tools;

use std::path::PathBuf;
use std::process::{Command, Stdio};

use common::{Output, cfgopt, command, directive, finish, stdout};
use rayon::prelude::*;
use tempfile::TempDir;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    fn file(&self, name: &str, text: &str) -> String {
        std::fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    fn build(&self, flags: &[&str]) -> &Self {
        stdout(&[&["build", "-o", &self.path("program")], flags].concat(), "");
        self
    }

    /// The message of a build that must fail.
    fn refusal(&self, flags: &[&str]) -> String {
        let output = cfgopt(&[&["build", "-o", &self.path("program")], flags].concat(), "");
        assert_eq!(output.status, 1, "{flags:?}: {}", output.stderr);
        output.stderr.replace(&self.path(""), "")
    }

    /// The output of another program, which must succeed in this folder.
    fn tool(&self, program: &str, args: &[&str]) -> String {
        let output = finish(Command::new(program).args(args).current_dir(&self.0), "");
        assert_eq!(output.status, 0, "{program} {args:?}: {}{}", output.stdout, output.stderr);
        output.stdout
    }

    fn run(&self, args: &[&str], input: &str) -> Output {
        finish(Command::new(self.path("program")).args(args), input)
    }
}

/// Checks the executable against `run` at both ends of the levels, and gives its last run.
fn same_as_run(file: &str, args: &[&str], input: &str) -> Output {
    let expected = cfgopt(&[&["run", file, "--"], args].concat(), input);
    let [_, last] = ["-O0", "-O2"].map(|level| {
        let found = Folder::new().build(&[level, file]).run(args, input);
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

fn same_as_run_on(source: &str, args: &[&str], input: &str) -> Output {
    same_as_run(&Folder::new().file("a.tac", source), args, input)
}

fn check_programs(programs: Vec<PathBuf>) {
    let runs = programs.par_iter().filter_map(|path| {
        let (file, source) = (path.to_str().unwrap(), std::fs::read_to_string(path).unwrap());
        let args = directive(&source, "ARGS:").unwrap_or_default();
        let ends =
            cfgopt(&[&["run", "--max-steps=1000000000", file], &args[..]].concat(), "1 2 3").status == 0;
        ends.then(|| same_as_run(file, &args, "1 2 3"))
    });
    assert!(runs.count() > programs.len() / 3, "too few of them run");
}

#[test]
fn fixtures_run_as_they_are_interpreted() {
    let folders = ["tip", "traps", "run", "lower-bril", "inline", "memory"];
    check_programs(
        folders
            .iter()
            .flat_map(|folder| common::programs(&common::root().join("fixtures").join(folder)))
            .collect(),
    );
}

#[test]
#[ignore = "needs BRIL_SUITE and TIP_SUITE: folders of programs"]
fn other_peoples_programs_run_as_they_are_interpreted() {
    let [bril, tip] = ["BRIL_SUITE", "TIP_SUITE"]
        .map(|suite| common::programs(std::env::var(suite).expect(suite).as_ref()));
    // The others test parsers, and print addresses.
    check_programs(bril.into_iter().filter(|path| path.with_extension("out").exists()).collect());
    assert!(tip.iter().all(|path| same_as_run(path.to_str().unwrap(), &[], "7 7 7").status == 0));
}

#[test]
fn floats_are_read_and_printed_as_under_run() {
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
    assert_eq!(same_as_run_on(source, &[&words.len().to_string()], &words.join(" ")).status, 0);

    let finite = values.iter().filter(|value| value.is_finite());
    let body: String = finite.map(|value| format!("x: float = const {value:e}; print x;\n")).collect();
    assert_eq!(same_as_run(&Folder::new().file("a.bril", &format!("@main {{\n{body}}}")), &[], "").status, 0);
}

#[test]
fn arguments_and_input_of_each_type() {
    let source = "func main(i, f: float, b: bool, c: char, s: str) {
w: char = read
print i, f, b, c, s, w, s == \"wörd\"
return i
}";
    let run = same_as_run_on(source, &["-9223372036854775807", "2.5", "true", "é", "wörd"], " ö\r\n");
    assert_eq!((run.status, run.stdout.lines().count()), (1, 1));
    let folder = Folder::new();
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

#[test]
fn faults_follow_the_output_and_give_status_70() {
    let divide = "func main(a, b) {\nprint a\nprint a / b, a % b\n}";
    assert_eq!(same_as_run_on(divide, &["1", "0"], "").stderr, "fault: line 3: division by zero\n");
    assert_eq!(same_as_run_on(divide, &["-9223372036854775808", "-1"], "").status, 0);
    let error = same_as_run("fixtures/tip/error.tip", &[], "1 2 3");
    assert_eq!((error.status, &*error.stderr), (70, "fault: line 2: uncaught throw of 6\n"));
}

#[test]
fn recursion_goes_millions_deep() {
    let source = "func down(n) {
if n == 0 goto end
return down(n - 1) ^ n
end:
}
func main(n) {
print down(n)
}";
    assert_eq!(same_as_run_on(source, &["5000000"], "").stdout, "5000000\n");
}

#[test]
fn a_function_too_deep_for_cranelifts_optimiser_still_compiles() {
    let source = cfgopt::bench::Shape::named("nest").unwrap().text(1000);
    assert_eq!(same_as_run_on(&source, &["9"], "").status, 0);
}

#[test]
fn a_fragment_takes_its_inputs_when_it_is_built() {
    let folder = Folder::new();
    let file = folder.file("a.tac", "y = x * 2\n");
    assert_eq!(folder.build(&["--set", "x=21", &file]).run(&[], "").stderr, "y = 42\n");
    assert_eq!(cfgopt(&["build", &file, "-o", &folder.path("other")], "").status, 1);
    assert!(stdout(&["-O0", "--emit=llvm", "--set", "x=4321", &file], "").contains("mul i64 4321, 2"));
    assert_eq!(cfgopt(&["--set", "x=21", &file], "").status, 2);
}

#[test]
fn c_is_called_with_its_own_kind_of_pointer_and_calls_back() {
    let source = r#"extern printf(format: str, n, x: float)
extern qsort(cells: ptr<int>, count, size, compare)
extern strcmp(a: str, b: str)
extern last(cells: ptr<int>, count): ptr<int>
func compare(a: ptr<int>, b: ptr<int>) {
    return (*a > *b) - (*a < *b)
}
func main() {
    cells = alloc 3
    cells[0] = 30
    cells[1] = 10
    cells[2] = 20
    call qsort(cells, 3, 8, compare)
    end = call last(cells, 3)
    print cells[0], *end, end - cells, strcmp("", "b") < 0
    call printf("%ld %.1f\n", 7, 2.5)
}"#;
    let folder = Folder::new();
    let runtime =
        folder.file("runtime.c", "long *last(long *cells, long count) { return cells + count - 1; }");
    for level in ["-O0", "-O2"] {
        let run = folder.build(&[level, &folder.file("a.tac", source), "--link", &runtime]).run(&[], "");
        assert_eq!(run.stdout, "10 30 2 1\n7 2.5\n");
    }
}

#[test]
fn a_module_without_main_is_a_library_for_c() {
    let folder = Folder::new();
    stdout(&["build", "-c", "fixtures/llvm/library.tac", "-o", &folder.path("sum.o")], "");
    let main = folder.file(
        "main.c",
        "long sum(long *, long);\nint main(void) { long cells[] = {20, 30, 40}; return sum(cells, 3); }",
    );
    assert!(
        Command::new("cc")
            .args([&main, &folder.path("sum.o"), "-o", &folder.path("program")])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(folder.run(&[], "").status, 30);
}

#[test]
fn a_failed_link_says_why_and_replaces_nothing() {
    let folder = Folder::new();
    let (source, old) = (folder.file("a.tac", "call nowhere(1)"), folder.file("program", "old"));
    let missing = finish(command(&["build", &source, "-o", &old]).env("CC", folder.path("no-cc")), "");
    assert!(missing.status == 1 && missing.stderr.contains("install a C compiler"), "{missing:?}");
    let undefined = cfgopt(&["build", &source, "-o", &old], "");
    assert!(undefined.status == 1 && undefined.stderr.contains("nowhere"), "{undefined:?}");
    assert_eq!(cfgopt(&["build", &source, "-o", &source], "").status, 2);
    assert_eq!(std::fs::read_to_string(old).unwrap(), "old");
}

#[test]
fn a_library_may_name_its_functions_as_c_does() {
    // The runtime itself needs `write` and `exit` to report the fault.
    let source = "func printf(a, b) { return a + b }
func open(a) { return a + 1 }
func labs(a) { return a }
func write(a) { return 2 * a }
func exit(a) { return a - 1 }
func work(a) {
    print call printf(call open(a), call write(call exit(call labs(-3))))
    return 1 / a
}";
    let folder = Folder::new();
    let file = folder.file("a.tac", source);
    let main = folder.file("main.c", "long work(long);\nint main(void) { return work(0); }");
    let run = folder.build(&["-O0", &file, "--link", &main]).run(&[], "");
    assert_eq!((run.status, &*run.stdout, &*run.stderr), (70, "-7\n", "fault: line 8: division by zero\n"));

    let llvm = stdout(&["-O0", "--emit=llvm", &file], "");
    assert!(!llvm.contains("...") && !llvm.contains("declare i64 @write"), "{llvm}");
    assert!(llvm.contains("define i64 @labs(i64 %v0) nobuiltin"), "{llvm}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_failed_write_ends_the_program_as_under_run() {
    for ending in [
        "l: print 1\ngoto l",
        "return 3",
        "halt",
        "x = 0\nprint 1 / x",
        "throw 1",
        "x = read",
        "call exit(3)",
    ] {
        let folder = Folder::new();
        let file = folder.file("a.tac", &format!("func main() {{\nprint 1\n{ending}\n}}"));
        folder.build(&[&file]);
        for mut command in [Command::new(folder.path("program")), command(&["run", &file])] {
            let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
            let run = command.stdin(Stdio::null()).stdout(full).output().unwrap();
            let message = String::from_utf8_lossy(&run.stderr);
            assert!(run.status.code() == Some(1) && message.contains("No space left"), "{ending}: {run:?}");

            // It acts as a closed pipe, which another test's child could not hold open.
            let (closed, _) = std::os::unix::net::UnixStream::pair().unwrap();
            closed.shutdown(std::net::Shutdown::Write).unwrap();
            let run = command.stdout(std::os::fd::OwnedFd::from(closed)).output().unwrap();
            assert_eq!((run.status.code(), &*run.stderr), (Some(0), &[][..]), "{ending}");
        }
    }
}
