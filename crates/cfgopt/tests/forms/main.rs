//! TAC as people write it: each program gives its result at `-O0` and `-O2`, or its message.

mod calls;
#[path = "../common/mod.rs"]
mod common;
mod operator_first;
mod saved;
mod statements;
mod unsettled;

use common::{cfgopt, stdout};

/// What the program prints, and then a fragment's result, after optimising it and reading it back.
fn outcome(source: &str, level: &str) -> String {
    let optimized = cfgopt(&[level, "--verify", "-"], source);
    if optimized.status != 0 {
        return optimized.stderr;
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, optimized.stdout).unwrap();
    let run = cfgopt(&["run", file.path().to_str().unwrap()], "3 4 5");
    (run.stdout + &run.stderr).trim_end().replace('\n', " | ")
}

/// In the cases, ` ¶ ` stands for a line end.
fn check_read(cases: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for (source, expected) in cases {
        let clean = source.replace(" ¶ ", "\n");
        let saved = format!("\u{feff}\r\n{}\r\n\r\n", clean.replace('\n', " \r\n\r\n"));
        let results = [outcome(&clean, "-O0"), outcome(&clean, "-O2"), outcome(&saved, "-O1")];
        wrong.extend(
            results.into_iter().find(|found| found != expected).map(|found| format!("{source}\n=> {found}")),
        );
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

fn check_refused(cases: &[(&str, u32, &str)]) {
    let mut wrong = Vec::new();
    for (source, line, cause) in cases {
        let output = cfgopt(&["-"], source.replace(" ¶ ", "\n"));
        if !(output.status == 1
            && output.stderr.contains(&format!("<stdin>:{line}:"))
            && output.stderr.contains(cause))
        {
            wrong.push(format!("{source}\n=> {}{}", output.stdout, output.stderr));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn spellings() {
    check_read(&[
        ("a <- 7 ¶ v[a] <- a Plus 1 ¶ b<-v[a] ADD a ¶ c = b Lt 20 ¶ out b, c", "15 1"),
        (
            "a = minus 3 ¶ b = uminus a ¶ c = not a ¶ d = a minus b ¶ e = a and b or c ¶ write(b, c, d, e)",
            "3 0 -6 1",
        ),
        ("x = 5 ¶ x += 2 ¶ x++ ¶ x *= 2 ¶ x-- ¶ print x", "15"),
        ("read a ¶ in b ¶ scan v[a] ¶ print a, b, v[3]", "3 4 5"),
        ("input a ¶ read(b) ¶ c = read() ¶ output a + b + c", "12"),
        ("%1 = 7 ¶ %t2 = %1 %4 ¶ if %t2 goto .L1 ¶ print 0 ¶ .L1: print %t2 % 2", "1"),
        ("x = 2 ¶ print \"x=\" + x + 1, x + 1 + \"!\", 'ok'", "x=21 3! ok"),
        ("x = float(3) / 2 ¶ y = int(x) ¶ z = inttoreal y ¶ print x, y, z", "1.5 1 1.0"),
        (
            "x = 0 ¶ if False x goto L1 ¶ print 1 ¶ label L1 ¶ ifz x goto L2 ¶ print 2 ¶ L2 ¶ \
             ifnot x then go to (L3) ¶ print 3 ¶ LABEL L3 : ¶ jnz x, L1 ¶ print 4",
            "4",
        ),
        (
            "x = 1 ¶ if x = 1 then L1 else L2 ¶ L2: print 2 ¶ L1: if x > 1 goto L2 ¶ else goto L3: ¶ \
             print 9 ¶ L3: print 3 ¶ stop ¶ print 4",
            "3",
        ),
        (
            "begin ¶ int i = 1, j ¶ float a[10] ¶ var k ¶ a[36] = i ¶ j = 7 / 2 ¶ print a[36] / 2, j ¶ \
             end program",
            "0.5 3",
        ),
        (
            "minus = 4 ¶ not = minus - 1 ¶ mod = not mod minus ¶ int = mod ¶ param = int ¶ \
             if not goto end ¶ param = 0 ¶ end: print param",
            "3",
        ),
    ]);
    check_refused(&[
        ("a = 2 ¶ x = a ** 3", 2, "could be a power"),
        ("if not a < b goto L ¶ L:", 1, "add parentheses"),
        ("x = a && f(1)", 1, "may or may not be skipped"),
        ("print 1, #2", 1, "could be a comment or the number"),
        ("float a[999999999999]", 1, "an array has from 0 to"),
        ("x = 1 ¶ #start_function main ¶ assign, a, 0,", 2, "Tiger-IR"),
    ]);
}

#[test]
fn statement_numbers() {
    check_read(&[
        ("[1] i = 2 ¶ [2] print i ¶ [3] i = i - 1 ¶ [4] if i goto [2]", "2 | 1"),
        ("1.i=0 ¶ 2. if i>0 goto 5. ¶ 3. i=i+1 ¶ 4. goto 2", "i = 1"),
        ("010 x = 1 ¶ 020 if x goto 40 ¶ 030 x = 2", "x = 1"),
        (
            "0: func f(a) ¶ 1: if a goto 3 ¶ 2: return 7 ¶ 3: return 8 ¶ 4: func main ¶ \
             5: L3: print f(0), f(1) ¶ 6: goto 7",
            "7 8",
        ),
        ("x = 1 ¶ goto 10 ¶ x = 2 ¶ 10: print x", "1"),
    ]);
    check_refused(&[
        ("x = 1 ¶ goto 0", 2, "--first-line"),
        ("L: ¶ x = 1 ¶ goto 2", 3, "may or may not be counted"),
        ("1: x = 1 ¶ 1: x = 2 ¶ 2: goto 1", 2, "defined twice"),
    ]);
    assert_eq!(stdout(&["run", "--first-line", "0", "-"], "goto 2\nprint 1\nprint 2"), "2\n");
    // Only a number that is jumped to starts a block.
    assert_eq!(
        stdout(&["-O0", "-"], "1: print 1\n2: print 2\n3: goto 2"),
        "    print 1\nL2:\n    print 2\n    goto L2\n"
    );
}

#[test]
fn calls_and_functions() {
    check_read(&[
        (
            "func sub(a, b): ¶ return a - b ¶ func main(): ¶ x = 9 ¶ param x ¶ x = 2 ¶ param x ¶ \
             y = call sub 2 ¶ print y",
            "7",
        ),
        (
            "proc sub(int a, int b) ¶ ret a - b ¶ endproc ¶ param 9 ¶ param 5 ¶ param 1 ¶ \
             t = call sub ¶ param t ¶ t = call(sub, 2) ¶ param t ¶ call print, 1",
            "5",
        ),
        (
            "func_begin sq ¶ param n ¶ t1 = n * n ¶ return t1 ¶ func_end ¶ begin_func main ¶ param 6 ¶ \
             t1 = call sq, 1 ¶ print t1 ¶ end_func",
            "36",
        ),
        (
            "func begin f ¶ print 1 ¶ func end ¶ func begin main ¶ call f, 0 ¶ print 2 ¶ func end ¶ end",
            "1 | 2",
        ),
        (
            "function f(a) ¶ if a goto L1 ¶ print 0 ¶ L1: end ¶ function main ¶ call f(0) ¶ print 1 ¶ \
             end main",
            "0 | 1",
        ),
        (
            "goto main ¶ sub: ¶ param a ¶ param b ¶ return a - b ¶ main: param 5 ¶ param 1 ¶ \
             x = call sub, 2 ¶ print x",
            "4",
        ),
        ("goto L9 ¶ f: print 1 ¶ return ¶ L9: call f ¶ print 2", "1 | 2"),
        ("def f(a): ¶     return a + 1 ¶ x = f(1) ¶ print x", "2"),
        ("f(a): ¶ return a * 2 ¶ main: ¶ print f(f(1) + 1) * 5", "30"),
        (
            "int n = 4 ¶ int v[2] ¶ function f() ¶ n = n + 1 ¶ v[4] = n ¶ end ¶ function main() ¶ \
             int n = 1 ¶ call f ¶ print n, v[4]",
            "1 5",
        ),
        (
            "global g = 1 ¶ func bump: ¶ g = g + 1 ¶ return 0 ¶ func main: ¶ param g ¶ \
             t1 = call bump, 0 ¶ param g ¶ call print, 2",
            "1 2",
        ),
        ("main: ¶ a = 4 ¶ b = a * 2", "a = 4 | b = 8"),
    ]);
    check_refused(&[
        ("param 1 ¶ call f, 2", 2, "but 1 are waiting"),
        ("param 1 ¶ param 2 ¶ call f, 1", 1, "no call takes"),
        ("if c goto L1 ¶ param 1 ¶ goto L2 ¶ L1: param 2 ¶ L2: call f", 5, "must say how many"),
        ("x = 1 ¶ endfunc", 2, "none is open"),
    ]);
}

#[test]
fn a_name_shared_by_two_functions_must_be_declared_if_that_matters() {
    check_read(&[("func f: ¶ i = 5 ¶ return i ¶ func main: ¶ x = call f ¶ i = x + 1 ¶ print i", "6")]);

    for (global, local, expected) in [("global x", "", "2"), ("", "var x", "1")] {
        check_read(&[(
            &format!("{global} ¶ func f: ¶ {local} ¶ x = 2 ¶ func main: ¶ x = 1 ¶ call f ¶ print x"),
            expected,
        )]);
    }
}

#[test]
fn formals_and_results_are_never_guessed() {
    check_refused(&[
        ("func f: ¶ r = 5 ¶ return ¶ func main: ¶ x = call f, 0 ¶ print x", 5, "returns no value"),
        ("func f(a): ¶ f = a + 1 ¶ return", 2, "`return f`"),
    ]);
    assert!(stdout(&["-O2", "-"], "func add:\nreturn a + b").contains("# inputs: a, b"));
}

#[test]
fn a_function_that_only_its_label_marks_is_not_dead_code() {
    let kept =
        stdout(&["--passes", "dce,merge", "-"], "main:\nprint 1\nreturn\nhelper:\nt1 = a * 77\nreturn t1");
    assert!(kept.contains("func helper()") && kept.contains("a * 77"), "{kept}");

    assert_eq!(stdout(&["--passes", "dce", "-"], "return x\nL5: y = 1\nreturn y"), "# inputs: x\nreturn x\n");
}

#[test]
fn an_address_with_an_offset_is_of_an_array() {
    check_read(&[
        ("t1 = &a ¶ t2 = t1 + 8 ¶ *t2 = 5 ¶ *t1 = 1 ¶ t3 = addr(a) ¶ print t3[8], *t3", "5 1"),
        ("func set(p): ¶ p[4] = 6 ¶ func main: ¶ t1 = &a ¶ call set(t1) ¶ print *(t1 + 4)", "6"),
        ("x = 1 ¶ p = &x ¶ *p = 2 ¶ print x", "2"),
    ]);
    check_refused(&[("a = 1 ¶ t1 = &a ¶ t2 = t1 + 4 ¶ *t2 = 5 ¶ print a", 2, "`a[0]`")]);
}

#[test]
fn titles_are_skipped_and_statements_never_are() {
    for title in [
        "Three Address Code",
        "Generated TAC:",
        "Output Code",
        "*** Código intermedio ***",
        "THREE-ADDRESS CODE (for test 1)",
        "中间代码",
        "```",
    ] {
        check_read(&[(&format!("{title} ¶ ------- ¶ print 1 ¶ ======= ¶ End of TAC"), "1")]);
    }
    for line in [
        "prnt x",
        "Prnt code",
        "gotto L1",
        "Reed count",
        "retrun",
        "ADD a b c",
        "x = ",
        "--- x = 1",
        "IF x THEN y",
        "Parm total",
    ] {
        check_refused(&[(&format!("{line} ¶ print 1"), 1, "error")]);
    }
    check_refused(&[("Fetch the first ¶ Fetch the second ¶ Combine them both", 3, "no line of this file")]);
    check_refused(&[("Original code: ¶ x = 1 ¶ Optimised code: ¶ x = 1", 3, "both before and after")]);
}

#[test]
fn quadruples() {
    check_read(&[
        (
            "Quadruples: ¶ (1) (=, 5, _, a) ¶ (2) (uminus, a, _, t1) ¶ (3) (jnz, t1, _, 5) ¶ \
             (4) (print, _, _, a) ¶ (5) (print, t1, _, _)",
            "-5",
        ),
        (
            "0: ([]=, 7, 4, v) ¶ 1: ([]=, v, 8, 2) ¶ 2: (=[], v, 4, t1) ¶ 3: (=[], v, 8, t2) ¶ \
             4: (-, t1, t2, t3) ¶ 5: (write, t3, null, null)",
            "5",
        ),
        (
            "('=', '2', None, 'x') ¶ ('<', 'x', '3', 'L1') ¶ ('print', '\"a, b\"', None, None) ¶ \
             ('label', None, None, 'L1') ¶ ('print', 'x', '', '')",
            "2",
        ),
        (
            "func f(a, b) ¶ (-, a, b, t1) ¶ (ret, t1, _, _) ¶ end ¶ (param, 5, _, _) ¶ \
             (param, 1, _, _) ¶ (call, f, 2, x)",
            "x = 4",
        ),
        ("No. | Result | Op | Arg 1 | Arg 2 ¶ 0 | a | = | 6 | ¶ 1 | b | - | a | 1 ¶ 2 | | print | b |", "5"),
        ("op,arg1,arg2,result ¶ =,6,,a ¶ /,a,4,b ¶ print,b,,", "1"),
        (
            "Op      Arg1    Arg2    Result ¶ =       6               a ¶ -       a               b ¶ \
             print   b",
            "-6",
        ),
        ("#  op arg1 arg2 result ¶ 1 = 6 a ¶ 2 j> a 1 4 ¶ 3 = 0 a ¶ 4 print a", "6"),
        (r#"{"quads": [{"op": "=", "arg1": 2, "result": "x"}, ["print", "x", null, null]]}"#, "2"),
    ]);
    check_refused(&[
        ("(=, 1, _, a) ¶ (+, a, 2)", 2, "two operands and a result"),
        ("(=, 1, _, a) ¶ (pow, a, 2, b)", 2, "unknown operator `pow`"),
        ("([]=, p, i, q)", 1, "could be the array"),
        ("(=, 1, _, a) ¶  ¶ (j, _, _, L7)", 3, "`L7` is not defined"),
        (
            "[{\"op\": \"=\", \"arg1\": \"1\", \"result\": \"x\"}, ¶ \
             {\"op\": \"=\", \"arg1\": \"1; y = 2\", \"result\": \"x\"}]",
            2,
            "not an operand",
        ),
    ]);
}

const SORT: &str = "FUNCTION swap :\nPARAM p\nPARAM q\nt1 := *p\n*p := *q\n*q := t1\nRETURN #0\n\
    FUNCTION main :\nDEC v 12\ni := #0\nLABEL l1 :\nIF i < #3 GOTO l2\nGOTO l3\n\
    LABEL l2 :\nt1 := i * #4\nt2 := &v + t1\nREAD t3\n\
    t4 := #0 - t3\n*t2 := t4 / #2\nt5 := #1\ni := i + t5\nGOTO l1\nLABEL l3 :\nt6 := &v + #8\n\
    ARG t6\nARG &v\nt7 := CALL swap\nWRITE v\nWRITE *t6\nRETURN #0\n";

#[test]
fn the_nanjing_ir_is_read_and_written() {
    check_read(&[
        (SORT, "-3 | -2"),
        (
            "FUNCTION f : ¶ PARAM a ¶ PARAM b ¶ c := a - b ¶ RETURN c ¶ FUNCTION main : ¶ x := #1 ¶ \
             ARG x ¶ x := #5 ¶ ARG #2 ¶ ARG x ¶ y := CALL f ¶ ARG y ¶ y := CALL f ¶ WRITE y ¶ RETURN #0",
            "2",
        ),
    ]);
    check_refused(&[
        ("FUNCTION main : ¶ x := #1 ¶ y := x % #2", 3, "expected `x := y`"),
        ("FUNCTION main : ¶ GOTO l9 ¶ RETURN #0", 2, "`l9` is not defined"),
    ]);
    let from_tac = stdout(
        &["-O0", "--emit", "nju", "-"],
        "a = -7\nprint a / 2\nprint a % 4\nprint a < 0 && !a\n\
         switch a [-7: L] default M\nL: print a << 1\nM:",
    );
    assert_eq!(stdout(&["run", "-"], from_tac), "-3\n-3\n0\n-14\n");
    assert!(
        cfgopt(&["--emit", "nju", "-"], "x = read\nprint x & 5").stderr.contains("no operations on bits")
    );
}

#[test]
fn one_bad_file_does_not_stop_a_folder_of_results() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    for (name, source) in [("a.tac", "print 1 + 1"), ("bad.tac", "goto L"), ("c.tac", "print 3")] {
        std::fs::write(path(name), source).unwrap();
    }
    let output = cfgopt(&["--out-dir", &path("out"), &path("a.tac"), &path("bad.tac"), &path("c.tac")], "");
    assert!(
        output.status == 1
            && output.stderr.contains("bad.tac:1:6")
            && output.stderr.contains("1 of 3 files failed"),
        "{output:?}"
    );
    let results =
        ["out/a.tac", "out/bad.tac", "out/c.tac"].map(|name| std::fs::read_to_string(path(name)).ok());
    assert_eq!(results, [Some("print 2\n".to_owned()), None, Some("print 3\n".to_owned())]);
    for args in [[path(""), path("a.tac"), path("c.tac")], [path("new"), path("a.tac"), path("out/a.tac")]] {
        assert!(cfgopt(&["--out-dir", &args[0], &args[1], &args[2]], "").stderr.contains("would replace"));
    }
    assert_eq!(std::fs::read_to_string(path("a.tac")).unwrap(), "print 1 + 1");
}

#[test]
fn a_dropped_line_is_never_one_that_could_be_a_statement() {
    check_read(&[
        ("x = 1 ; print the result ¶ print x ; if x < 5 ¶ y = x ; x + 1 is next", "1"),
        ("x = 1 ; a[i] = value of the cell ¶ print x ; read x and go on", "1"),
        ("Output of the program ¶ program = 1 ¶ print program", "1"),
        ("var scan ¶ x = scan + 1 ¶ scan = 2 ¶ print x", "1"),
        ("# inputs: read from the keyboard ¶ x = read ¶ print x", "3"),
    ]);
    let doubt = "or a statement with a mistake";
    check_refused(&[
        ("p = alloc 1; *p = 2 ** 3", 1, doubt),
        ("x = 1 ¶ y = 2; x += y ** 2", 2, doubt),
        ("x = 1; print x x", 1, doubt),
        ("x = 1; prnt x", 1, doubt),
        ("x = 1; a note; x = 2", 1, doubt),
        ("L: x = 1; if x << goto L L", 1, doubt),
        ("total = 1 ¶ code = 2 ¶ write total code", 3, doubt),
        ("global g ¶ global `g`", 2, "spelled in two ways"),
        ("k = 2 ¶ x = `total:`", 2, "could be a variable or a string"),
        ("x = 1 ¶ PRINT \"x is\"; x", 2, doubt),
        ("a = 1 ¶ ADD a 2 t1; MUL t1 a t2 ¶ print t1", 2, doubt),
        ("func main() { ¶ x = getint ¶ }", 2, "a routine that reads input"),
    ]);
    let from_zero =
        std::fs::read_to_string(common::root().join("fixtures/doubts/numbers-from-zero.tac")).unwrap();
    assert_eq!(stdout(&["run", "--first-line", "0", "-"], from_zero), "0\n1\n2\n3\n");
}

#[test]
fn operands_keep_the_value_that_they_had_before_a_later_call() {
    let functions = "global g = 1 ¶ global a[20] ¶ func bump(p) { ¶ g = g + 10 ¶ *p = 7 ¶ return 0 ¶ } ¶ \
                     func first(x, y) { ¶ return x ¶ }";
    let cases = [
        ("x = 2 ¶ y = x + bump(p) ¶ print y ¶ goto end ¶ end: print x", "2 | 7"),
        ("print first(g, bump(p))", "1"),
        ("a[g] = bump(p) + 5 ¶ print a[1], a[11]", "5 0"),
        ("g += bump(p) ¶ print g", "1"),
        ("if g == bump(p) + 1 goto L ¶ print 0 ¶ L: print bump(p) + g", "21"),
    ];
    for (code, expected) in cases {
        check_read(&[(&format!("{functions} ¶ func main() {{ ¶ p = &x ¶ {code} ¶ }}"), expected)]);
    }
}

#[test]
fn names_types_and_literals() {
    check_read(&[
        ("%n = 2 ¶ %p = alloc %n ¶ %p[1] = (int) %n ¶ print %p[1] mod %n", "0"),
        ("`a b` = 1 ¶ `true` = true ¶ a = `a b` + 1", "a b = 1 | true = true | a = 2"),
        ("# live-out: false ¶ goto L ¶ false = 1 ¶ L: p = &false", "false = 0"),
        ("# live-out: a ¶ goto L ¶ a = 1 ¶ L:", "a = 0"),
        ("func main() { ¶ } ¶ goto L ¶ call main() ¶ L:", ""),
        ("p = alloc 1 ¶ *p = 2: float ¶ x: float = *p ¶ y = *p ¶ print x, y > 0", "2.0 1"),
        ("1: p = &&3 ¶ 2: print p != 0", "1"),
        ("func main() { ¶ y = 0.5 ¶ y = y * (float) c ¶ if c goto L ¶ d = bitcast y ¶ L: print d ¶ }", "0"),
        ("func main() { ¶ if k goto L ¶ t = k + 65 ¶ L: a = (int) (char) t ¶ print a ¶ }", "65"),
        ("print 0xffffffffffffffff, 0d7ff0000000000000 > 1e308", "-1 1"),
        ("i = 65 ¶ L: c = (char) i ¶ print c ¶ i = c + 1 ¶ if i < 67 goto L", "A | B"),
        (
            "x = 0 ¶ L: y = bitcast x ¶ print y ¶ x = x + 0.5 + y ¶ if y == 0 goto L",
            "0 | 4602678819172646912",
        ),
    ]);
}

#[test]
fn a_printed_fragment_keeps_its_inputs() {
    let run = |source: &str, set: &str| {
        let run = cfgopt(&["run", "--set", set, "-"], stdout(&["-O1", "-"], source));
        run.stdout + &run.stderr
    };
    assert_eq!(run("a = n * 0\nprint a", "n=3"), "0\n");
    assert_eq!(run("func peek(q) {\nreturn *q\n}\ngoto L\nd = 1\nL: p = &d\nprint peek(p)", "d=2"), "2\n");
    // The input is an `int`, and the output of the same name a `float`.
    assert_eq!(run("y = x\nx = y * 0.5", "x=3"), "x = 1.5\ny = 3\n");
}

/// The files were written by version 0.1.0.
#[test]
fn what_an_earlier_version_saved_keeps_its_meaning() {
    for name in ["typed", "typed-O2", "typed-ssa", "fragment", "fragment-ssa", "unwind-ssa"] {
        let path = format!("fixtures/saved/printed/{name}.saved");
        let expected = std::fs::read_to_string(common::root().join(&path).with_extension("out")).unwrap();
        for level in ["-O0", "-O2"] {
            let run = cfgopt(&["run", level, "--from", "tac", &path], "1 2 3");
            assert_eq!(run.stdout + &run.stderr, expected, "{name} at {level}");
        }
    }
    let flags = [
        "--passes=layout",
        "--use-profile",
        "fixtures/saved/profile-1.saved",
        "fixtures/saved/profiled.saved",
    ];
    assert!(
        stdout(&flags, "").rsplit_once("print ").unwrap().1.starts_with('i'),
        "the block that never ran goes last"
    );
}
