//! Assembly and debug information.

use crate::Folder;
use crate::common::{root, stdout};

/// They have tables, constants, every kind of data and callbacks. Only Linux has room for `large`.
pub(crate) fn fixtures(system: &str) -> impl Iterator<Item = (String, String)> {
    ["code", "data"].into_iter().chain((system == "linux").then_some("large")).map(fixture)
}

/// The file, and what it prints.
pub(crate) fn fixture(name: &str) -> (String, String) {
    let file = format!("fixtures/native/{name}.tac");
    let expected = std::fs::read_to_string(root().join(&file).with_extension("out")).unwrap();
    (file, expected)
}

#[test]
fn assembly_is_accepted_by_the_assembler_and_runs() {
    let folder = Folder::new();
    for (file, expected) in fixtures(std::env::consts::OS) {
        for flag in ["-g", "-O2"] {
            stdout(&["build", "-S", flag, &file, "-o", &folder.path("a.s")], "");
            folder.tool("cc", &["a.s", "-lm", "-pthread", "-o", "program"]);
            assert_eq!(folder.run(&[], "").stdout, expected, "{file} {flag}");
        }
    }
}

#[test]
fn assembly_has_names_and_the_source() {
    let source = "func twice(n) {\n#line 40 \"prog.c\"\n    x = call add(n, n) # */ \\\n    return x\n}";
    let assembly = stdout(&["build", "-S", "--target=x86_64-linux-gnu", "-", "-o", "-"], source);
    for part in ["\t.globl\ttwice\n", "\ntwice:\n", "\t# prog.c:40: x = call add(n, n)", "add@"] {
        assert!(assembly.contains(part), "{part}: {assembly}");
    }
}

#[test]
fn a_fault_names_the_authors_line() {
    let folder = Folder::new();
    let file = folder.file("a.tac", "func main(n) {\n#line 40 \"prog.c\"\nx = 1 / n\nprint x\n}");
    assert_eq!(folder.build(&[&file]).run(&["0"], "").stderr, "fault: prog.c:40: division by zero\n");
}

const DEBUGGED: &str = r#"func order(a: ptr<int>, b: ptr<int>) {
    x = *a
    y = *b
    difference = x - y
    return difference
}
func main() {
    cells = alloc 2
    call qsort(cells, 2, 8, order)
#line 40 "prog.c"
    call finish(3)
    return 0
}
#line 7 "other.c"
func finish(n) {
#line 8
    print n
}"#;

#[test]
#[ignore = "needs gdb"]
fn gdb_stops_at_lines_and_functions_and_shows_a_backtrace() {
    let folder = Folder::new();
    let file = folder.file("a.tac", DEBUGGED);
    let gdb = |commands: &[&str]| {
        let args: Vec<&str> = commands.iter().flat_map(|&command| ["-ex", command]).collect();
        folder.tool("gdb", &[&["-nx", "-batch", "program"], &args[..]].concat()).replace(&folder.path(""), "")
    };
    let assert_in_order = |shown: &str, parts: &[&str]| {
        parts
            .iter()
            .fold(shown, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("{part}: {shown}")).1);
    };
    folder.build(&["-g", &file]);
    let shown = gdb(&[
        "break main",
        "break a.tac:3",
        "break finish",
        "run",
        "continue",
        "bt",
        "next",
        "continue",
        "bt",
    ]);
    let parts = [
        "Breakpoint 1, main () at a.tac:8\n",
        "Breakpoint 2, order () at a.tac:3\n",
        "qsort",
        " in main () at a.tac:9\n",
        "4\t    difference = x - y\n",
        "#0  finish () at other.c:8\n",
        " in main () at prog.c:40\n",
    ];
    assert_in_order(&shown, &parts);

    folder.build(&["-g", "-O2", &file]);
    assert_in_order(
        &gdb(&["break order", "run", "bt"]),
        &["#0  order () at a.tac:", " in main () at a.tac:9\n"],
    );
}
