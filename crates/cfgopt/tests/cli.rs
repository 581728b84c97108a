//! The command line's contract, on the real binary.

mod common;

use std::io::Write;

use common::{cfgopt, stdout};

const EXAMPLE: &str = "fixtures/example.tac";

fn many_functions(count: usize) -> String {
    (0..count)
        .map(|n| {
            format!("func f{n}(a) {{\n    t1 = a * {n}\n    t2 = t1\n    goto end\nend:\n    return t1\n}}\n")
        })
        .collect()
}

#[test]
fn bad_usage_exits_with_2_and_says_what_was_meant() {
    let cases: [(&[&str], &str); 6] = [
        (&["--passes", "dce,mrege", EXAMPLE], "did you mean `merge`?"),
        (&["--passes", "unroll(mx=2)", EXAMPLE], "did you mean `max`?"),
        (&["--passes", "unroll(max=many)", EXAMPLE], "takes a whole number"),
        (&["--passes", "repeat(dce", EXAMPLE], "but it ends"),
        (&["analyze", "livenes", EXAMPLE], "did you mean `liveness`?"),
        (&["run", EXAMPLE], "takes 1 argument, but 0 were given"),
    ];
    for (args, message) in cases {
        let output = cfgopt(args, "");
        assert_eq!((output.status, &*output.stdout), (2, ""), "{args:?}");
        assert!(output.stderr.contains(message), "{}", output.stderr);
    }
}

#[test]
fn an_output_file_is_replaced_only_on_success() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.tac");
    std::fs::write(&path, "old").unwrap();
    let args = ["-", "-o", path.to_str().unwrap()];
    assert_eq!(cfgopt(&args, "goto nowhere").status, 1);
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(stdout(&args, "return 2 + 3"), "");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "return 5\n");
}

#[test]
fn one_error_in_a_large_file_means_no_output() {
    let output = cfgopt(&["-"], many_functions(3000) + "func bad() {\n    x =\n}\n");
    assert_eq!((output.status, &*output.stdout), (1, ""));
    assert!(output.stderr.contains("<stdin>:21002:8"), "{}", output.stderr);
}

#[test]
fn output_is_the_same_for_any_number_of_jobs() {
    let source = many_functions(3000);
    for level in ["-O1", "-O2"] {
        assert_eq!(
            stdout(&[level, "--jobs", "1", "-"], &source),
            stdout(&[level, "--jobs", "5", "-"], &source)
        );
    }
}

#[test]
fn a_float_in_the_last_function_types_the_first() {
    let source = many_functions(3000) + "func main() {\n    print call f3(1.5)\n}\n";
    assert_eq!(stdout(&["run", "-"], stdout(&["-"], source)), "4.5\n");
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    for (args, source) in
        [(&["-"][..], many_functions(20_000)), (&["run", "-"], "top: print 1\ngoto top".to_owned())]
    {
        let mut child = common::command(args).spawn().unwrap();
        drop(child.stdout.take());
        child.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
    }
}

#[test]
fn files_as_editors_save_them_give_the_same_result() {
    for name in [EXAMPLE, "fixtures/read/all-extensions.bril"] {
        let clean = std::fs::read_to_string(common::root().join(name)).unwrap();
        for variant in [
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r"),
            format!("\u{feff}{clean}"),
            clean.trim_end().to_owned(),
            clean.replace(' ', "\t "),
        ] {
            assert_eq!(stdout(&["-"], variant), stdout(&[name], ""));
        }
    }
    assert!(cfgopt(&["-"], b"x = 1\ny\xe9 = 2").stderr.contains("<stdin>:2:2: the text is not UTF-8"));
}

#[test]
fn main_takes_negative_arguments_and_gives_the_exit_status() {
    let output = cfgopt(
        &["run", "--count", "-", "-4", "-1.5"],
        "func main(a, b: float) {\n    print b\n    return -a\n}",
    );
    assert_eq!((output.status, &*output.stdout, &*output.stderr), (4, "-1.5\n", "total_dyn_inst: 3\n"));
}

#[test]
fn a_fault_names_its_line_and_cause_after_the_output() {
    let cases = [
        ("x = 1 % 0", "division by zero"),
        ("p = alloc 2; x = p[2]", "cell 2 of an object of 2 cells"),
        ("p = alloc 2; x = p[-1]", "cell -1 of an object of 2 cells"),
        ("p = 0; *p = 1", "points into no object"),
        ("p = alloc 1; free p; q = alloc 1; x = *p", "use after free"),
        ("p = alloc 2; free p + 1", "`alloc` did not return"),
        ("p = call leak(); x = *p", "use after free"),
        ("p = alloc 1 << 40", "out of memory"),
        ("throw 3", "uncaught throw of 3"),
        ("x = read", "end of input"),
        ("call fork()", "external function `fork`"),
        ("p = &same; call *p()", "has 1 parameter,"),
        ("p = 7; goto *p [end]; end:", "none of its labels"),
        ("spin: goto spin", "limit of 1000 steps"),
    ];
    for (statements, cause) in cases {
        let source = format!(
            "func leak() {{ return &x }}\nfunc main() {{\n    print 1\n    {statements}\n}}\nfunc same(x) {{ return x }}"
        );
        let output = cfgopt(&["run", "--max-steps", "1000", "-"], source);
        assert_eq!((output.status, &*output.stdout), (70, "1\n"), "{statements}: {}", output.stderr);
        assert!(
            output.stderr.starts_with("fault: <stdin>:4: ") && output.stderr.contains(cause),
            "{}",
            output.stderr
        );
    }
}

#[test]
fn a_million_frames_work_and_endless_recursion_is_a_fault() {
    let source = "func down(n) {\n    if n == 0 goto end\n    n = down(n - 1) + 1\nend:\n    return n\n}\nfunc main(n) { print down(n) }";
    assert_eq!(stdout(&["run", "-", "1000000"], source), "1000000\n");
    let endless = cfgopt(&["run", "-", "-1"], source);
    assert!(
        endless.status == 70
            && endless.stderr.contains("stack overflow")
            && endless.stderr.lines().count() < 9,
        "{endless:?}"
    );
}

#[test]
fn bril_json_on_standard_input_gives_json() {
    let json = stdout(&["-O0", "--emit", "bril-json", EXAMPLE], "");
    let optimized = stdout(&["-O1", "-"], json);
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&optimized).unwrap()["functions"][0]["name"],
        "main"
    );
    assert_eq!(stdout(&["run", "-", "4"], optimized), "14\n");
    assert!(
        cfgopt(&["-"], r#"{"functions": [], "imports": [{"path": "x.json"}]}"#)
            .stderr
            .contains("import extension")
    );
    assert!(cfgopt(&["-"], "@main(x: any) {}").stderr.contains("`any` type"));
}

#[test]
fn a_saved_profile_puts_cold_blocks_last() {
    let source =
        "func main(n) {\n    if n goto hot\ncold:\n    print 0\nhot:\n    print 1\n    return 0\n}\n";
    let profile = tempfile::NamedTempFile::new().unwrap();
    let path = profile.path().to_str().unwrap();
    stdout(&["run", "--save-profile", path, "-", "1"], source);
    // The first version of the format, which every later release must read.
    let saved = "{\"cfgopt_profile\":1,\"branches\":[{\"line\":2,\"column\":5,\"taken\":[1,0]}]}\n";
    assert_eq!(std::fs::read_to_string(path).unwrap(), saved);
    assert_eq!(stdout(&["--passes", "layout", "-"], source), source);
    assert!(
        stdout(&["--passes", "layout", "--use-profile", path, "-"], source)
            .ends_with("cold:\n    print 0\n    goto hot\n}\n")
    );
}

#[test]
fn no_walk_recurses_on_a_deep_graph() {
    let depth = 50_000;
    let headers = (0..depth).map(|n| format!("H{n}: x = x + 1\n"));
    let latches = (0..depth).rev().map(|n| format!("if x < 0 goto H{n}\n"));
    let source = format!("func main(x) {{\n{}print x\n}}", headers.chain(latches).collect::<String>());
    assert_eq!(stdout(&["run", "-O2", "-", "1"], &source), "50001\n");
    stdout(&["analyze", "cfg,dominators,loops,liveness", "--format", "json", "-"], &source);
    assert!(cfgopt(&["-"], format!("x = {}1", "(".repeat(depth))).stderr.contains("operations deep"));
}

#[test]
fn completions_know_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(stdout(&["completions", shell], "").contains("baseline"), "{shell}");
    }
}

#[test]
fn colour_is_for_terminals_unless_the_environment_says_otherwise() {
    for args in [&["--diff", EXAMPLE][..], &["fixtures/tip/errors/field.tip"], &["--no-such-option"]] {
        let is_coloured = |settings: &[(&str, &str)]| {
            common::finish(common::command(args).env_clear().envs(settings.iter().copied()), "")
                .stderr
                .contains('\x1b')
        };
        let forced = ("CLICOLOR_FORCE", "1");
        assert_eq!([&[][..], &[forced], &[forced, ("NO_COLOR", "1")]].map(is_coloured), [false, true, false]);
    }
}

#[test]
fn a_fragment_beside_main_must_call_it() {
    let main = "func main() { print 1 }\n";
    assert!(cfgopt(&["run", "-"], format!("x = 2\n{main}")).stderr.contains("do not call it"));
    assert_eq!(stdout(&["run", "-O2", "-"], format!("{main}print 0\ncall main()")), "0\n1\n");
}
