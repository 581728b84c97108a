//! `cfgopt build`, on what random programs do not reach: the runtime, C and the linker.

mod calling_c;
#[path = "../common/mod.rs"]
mod common;
mod like_run;
mod linking;
mod platforms;
mod tools;
mod wasm;

use std::process::Command;

use common::{Output, cfgopt, command, finish, stdout};
use tempfile::TempDir;

/// What is built.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Native,
    Wasm,
}

struct Folder(TempDir, Kind);

impl Folder {
    fn new() -> Self {
        Self::of(Kind::Native)
    }

    fn of(kind: Kind) -> Self {
        Self(tempfile::tempdir().unwrap(), kind)
    }

    fn try_build(&self, flags: &[&str]) -> Output {
        let target: &[&str] = if self.1 == Kind::Wasm { &["--target=wasm32-wasi"] } else { &[] };
        cfgopt(&[&["build", "-o", &self.path("program")], target, flags].concat(), "")
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    fn file(&self, name: &str, text: &str) -> String {
        std::fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    fn build(&self, flags: &[&str]) -> &Self {
        let output = self.try_build(flags);
        assert_eq!(output.status, 0, "{flags:?}: {}", output.stderr);
        self
    }

    /// The message of a build that must fail.
    fn refusal(&self, flags: &[&str]) -> String {
        let output = self.try_build(flags);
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
        finish(self.command().args(args), input)
    }

    fn command(&self) -> Command {
        let program = self.path("program");
        if self.1 == Kind::Wasm { common::under_node(program) } else { Command::new(program) }
    }
}

/// Checks the executable against `run` at both ends of the levels, and gives its last run.
#[test]
fn a_function_too_deep_for_cranelifts_optimiser_still_compiles() {
    let source = cfgopt::bench::Shape::named("nest").unwrap().text(1000);
    assert_eq!(Kind::Native.same_as_run_on(&source, &["9"], "").status, 0);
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
