//! Pictures, pages and diffs on the real binary. `tests/browser` renders them.

mod common;

use common::{cfgopt, stdout};

#[test]
fn a_profile_gives_heat_and_crossing_edges() {
    let source = "func main(n) {\ntop:\n    if n < 0 goto cold\nhot:\n    n = n - 1\n    if n goto top\n    return\ncold:\n    print n\n}\n";
    let profile = tempfile::NamedTempFile::new().unwrap();
    let path = profile.path().to_str().unwrap();
    stdout(&["run", "--save-profile", path, "-", "50"], source);
    let table = stdout(&["analyze", "cfg", "--edge-flags", "--use-profile", path, "-"], source);
    assert!(
        table.contains("cold (can_fallthru true_value loop_exit crossing)")
            && table.matches("crossing").count() == 1,
        "{table}"
    );
    let dot = stdout(&["-O0", "--emit", "dot", "--use-profile", path, "-"], source);
    for (note, fill) in [("ran 50×", "#ff8a76"), ("ran 1×", "#fff8dc"), ("ran 0×", "#dbe9f9")] {
        assert!(dot.lines().any(|line| line.contains(note) && line.contains(fill)), "{dot}");
    }
}

#[test]
fn a_true_edge_is_true_of_the_condition_shown() {
    let table =
        stdout(&["analyze", "cfg", "--edge-flags", "-"], "ifFalse a < b goto no\nprint 1\nno: print 2");
    assert!(
        table.contains("ifFalse a < b goto no") && table.contains("no (can_fallthru false_value"),
        "{table}"
    );
}

#[test]
fn what_is_too_large_to_show_is_refused_and_can_be_filtered() {
    let source = format!(
        "func big(x) {{\n{}}}\nfunc small() {{ return 1 }}",
        (0..2500).map(|n| format!("L{n}: print x\n")).collect::<String>()
    );
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    for command in
        [&["-O0", "--emit", "html"][..], &["-O0", "--emit", "svg"], &["analyze", "cfg", "--format", "svg"]]
    {
        let refused = cfgopt(&[command, &["-", "-o", path.to_str().unwrap()]].concat(), &source);
        assert!(
            refused.status == 1 && refused.stderr.contains("2000") && refused.stderr.contains("--function"),
            "{refused:?}"
        );
        assert!(!path.exists());
        assert!(!stdout(&[command, &["--function", "small", "-"]].concat(), &source).contains("print x"));
    }
    assert!(
        cfgopt(&["--emit", "dot", "--function", "smal", "-"], &source)
            .stderr
            .contains("did you mean `small`?")
    );
}

#[test]
fn a_diff_has_one_line_for_an_idle_pass_and_leaves_the_result_alone() {
    let output = cfgopt(&["--passes", "dce,dce", "--diff", "-"], "t1 = 1\nprint 2");
    assert_eq!(output.stdout, "print 2\n");
    assert_eq!(
        output.stderr,
        "--- before dce\n+++ after dce\n@@ -1,2 +1 @@ the fragment\n-t1 = 1\n print 2\ndce: no change\n"
    );
}

#[test]
fn a_step_that_changes_only_the_graph_is_a_change() {
    let source = "func main(n) {\nt1 = 1\ntop: n = n - 1\nif n goto top\n}";
    let diff = cfgopt(&["--passes", "dce,merge,merge", "--diff", "-"], source).stderr;
    insta::assert_snapshot!(diff[diff.find("--- before merge").unwrap()..], @"
    --- before merge
    +++ after merge
    @@ -1,3 +1,2 @@ the graph of main
    -ENTRY [0] -> B0
    -B0 [0] -> top
    +ENTRY [0] -> top
     top [2] -> top, EXIT
    merge: no change
    ");
}

#[test]
fn exceptions_and_sibling_calls_are_abnormal_as_in_gcc() {
    let source = "func g(a) { throw a }\n\
        func f(a) {\nx = call g(a) unwind h\ny = call g(x)\nreturn y\nh: e = catch\nreturn e\n}";
    let table = stdout(&["analyze", "cfg", "--edge-flags", "-"], source);
    for edge in [
        "EXIT (abnormal eh complex)",
        "h (abnormal eh abnormal_call complex)",
        "EXIT (abnormal sibcall complex)",
    ] {
        assert!(table.contains(edge), "{table}");
    }
    assert_eq!(table.matches("(abnormal").count(), 3, "{table}");
}

#[test]
fn a_block_keeps_its_name_when_others_come_and_go() {
    // The label `B3` is not on the fourth block, and `dce` removes it.
    let source = "goto top\nB3: print 0\ntop: if a goto end\nprint 1\nif b goto top\nprint 2\nend: print 3";
    let row = |passes: &str, leader: &str| {
        let table = stdout(&["analyze", "cfg", "--passes", passes, "-"], source);
        let row = table.lines().find(|row| row.contains(leader)).unwrap();
        row.split(' ').next().unwrap().to_owned()
    };
    for passes in ["", "dce", "dce,merge", "split-critical-edges", "dce,preheaders,layout", "ssa"] {
        assert_eq!([row(passes, "print 1"), row(passes, "print 2")], ["B3.1", "B4"], "{passes}");
    }
    let with_phi = source.replace("print 1", "x = 2").replace("print 3", "print x");
    assert!(stdout(&["--passes=dce,ssa", "-"], with_phi).contains("B4:"));
}

#[test]
fn every_view_takes_every_fixture() {
    let names = cfgopt::view::View::ALL.map(|view| view.name).join(",");
    for path in common::programs(&common::root().join("fixtures")) {
        let path = path.to_str().unwrap();
        let json = cfgopt(
            &["analyze", &names, "--passes=ssa", "--per-statement", "--gen-kill", "--format=json", path],
            "",
        );
        if json.status == 0 {
            serde_json::from_str::<serde_json::Value>(&json.stdout).unwrap();
            stdout(&["analyze", &names, "--format=svg", path], "");
            stdout(&["-O2", "--emit=html", path], "");
        } else {
            assert_eq!(cfgopt(&["-O0", path], "").status, 1, "{json:?}");
        }
    }
}
