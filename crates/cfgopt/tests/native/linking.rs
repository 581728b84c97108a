//! Data in object files, and programs of several files.

use crate::Folder;
use crate::common::{cfgopt, stdout};

#[test]
#[cfg(target_os = "linux")]
fn large_globals_link_and_their_zeros_take_no_room() {
    let folder = Folder::new();
    let c = folder.file("b.c", "static long calls;\nlong count(void) { return ++calls; }");
    let source = std::fs::read_to_string(crate::common::root().join("fixtures/native/large.tac")).unwrap();
    let source =
        format!("extern count()\nfunc counted() {{\nx = call count()\n}}\nconstructor counted\n{source}");
    assert_eq!(
        folder.build(&["-O0", &folder.file("a.tac", &source), "--link", &c]).run(&[], "").stdout,
        crate::tools::fixture("large").1
    );
    assert!(std::fs::metadata(folder.path("program")).unwrap().len() < 200_000);
}

const LIBRARY: &str = "extern global counter
extern report(n)
func bump() {
    counter = counter + 1
    call report(counter)
}";

const PROGRAM: &str = "extern bump()
export global counter = 40
export func report(n) {
    print n
}
func main() {
    call bump()
    call bump()
    print counter
}";

#[test]
fn a_library_calls_into_the_file_with_main() {
    let folder = Folder::new();
    let (program, object) = (folder.file("a.tac", PROGRAM), folder.path("b.o"));
    stdout(&["build", "-c", &folder.file("b.tac", LIBRARY), "-o", &object], "");
    let c = "extern long counter;\nvoid report(long);\nvoid bump(void) { report(++counter); }";
    for library in [object.clone(), folder.file("b.c", c)] {
        assert_eq!(folder.build(&[&program, "--link", &library]).run(&[], "").stdout, "41\n42\n42\n");
    }

    let closed = folder.file("closed.tac", &PROGRAM.replace("export ", ""));
    let message = folder.refusal(&[&closed, "--link", &object]);
    assert!(
        message.contains("nothing defines `counter`, `report`") && message.contains("`export`"),
        "{message}"
    );

    let second = folder.file("c.tac", &LIBRARY.replace("extern global", "export global"));
    stdout(&["build", "-c", &second, "-o", &object], "");
    let message = folder.refusal(&[&program, "--link", &object]);
    assert!(message.contains("more than one file defines `counter`"), "{message}");
}

#[test]
fn exports_are_kept_only_if_something_could_use_them() {
    let folder = Folder::new();
    let source = "export func never_called() {\nreturn 1\n}\nfunc main() {\n}";
    let (file, c) = (folder.file("a.tac", source), folder.file("b.c", "int other;"));
    let has_it = |flags: &[&str]| {
        let bytes = std::fs::read(folder.build(flags).path("program")).unwrap();
        bytes.windows(12).any(|window| window == b"never_called")
    };
    assert!(!has_it(&[&file]) && has_it(&[&file, "--link", &c]));
}

#[test]
fn several_files_are_one_program() {
    let folder = Folder::new();
    let library = LIBRARY.replace("call report", "x = 1 / (42 - counter)\n    print x\n    call report");
    let files = [folder.file("a.tac", &PROGRAM.replace("export ", "")), folder.file("b.tac", &library)];
    let [a, b] = [&*files[0], &*files[1]];
    let run = folder.build(&[a, b]).run(&[], "");
    assert_eq!((&*run.stdout, run.stderr), ("1\n41\n", format!("fault: {b}:5: division by zero\n")));
    assert!(
        stdout(&["build", "-S", "-O0", a, b, "-o", "-"], "").contains("b.tac:4: counter = counter + 1\n")
    );

    assert_eq!(cfgopt(&["build", a, b, "-o", b], "").status, 2);
    assert_eq!(std::fs::read_to_string(b).unwrap(), library);
    let message = folder.refusal(&[a, b, &folder.file("c.tac", "func bump() {\n}")]);
    assert!(["`bump`", "b.tac", "c.tac"].iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn constructors_run_before_a_main_in_c() {
    let folder = Folder::new();
    let source =
        "export global cells[1] = {7}\nfunc double() {\ncells[0] = cells[0] * 2\n}\nconstructor double";
    let file = folder.file("a.tac", source);
    let c = folder.file("b.c", "extern long cells[];\nint main(void) { return cells[0]; }");
    assert_eq!(folder.build(&[&file, "--link", &c]).run(&[], "").status, 14);
    stdout(&["build", "-S", &file, "-o", &folder.path("a.s")], "");
    folder.tool("cc", &["a.s", "b.c", "-o", "program"]);
    assert_eq!(folder.run(&[], "").status, 14);
}

#[test]
fn odd_names_link_or_are_refused() {
    let folder = Folder::new();
    let source = r#"global `a"b; é` = 3
export func `1st`() {
    print `a"b; é`
}
#line 3 "a\"b\n.c"
func main() {
    call `1st`()
}"#;
    let file = folder.file("a.tac", source);
    assert_eq!(folder.build(&["-g", &file]).run(&[], "").stdout, "3\n");
    stdout(&["build", "-S", "-g", &file, "-o", &folder.path("a.s")], "");
    folder.tool("cc", &["a.s", "-pthread", "-o", "program"]);
    assert_eq!(folder.run(&[], "").stdout, "3\n");
    assert!(
        folder.refusal(&["-c", &folder.file("a.tac", "func `a\\0b`() {\n}")]).contains("control character")
    );
}
