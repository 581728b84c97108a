//! A call of C is right at every level, or is refused with a declaration that makes it so.

use crate::Folder;
use crate::common::stdout;

/// Builds `source` with `c` beside it, directly and from printed TAC.
fn assert_prints(source: &str, c: &str, expected: &str) {
    let folder = Folder::new();
    let (file, c_file) = (folder.file("a.tac", source), folder.file("b.c", c));
    let printed = folder.file("printed.tac", &stdout(&["-O2", &file], ""));
    let link = if c.is_empty() { vec![] } else { vec!["--link", &c_file] };
    for (level, file) in [("-O0", &file), ("-O2", &file), ("-O0", &printed)] {
        let run = folder.build(&[&[level, file], &link[..]].concat()).run(&[], "");
        assert_eq!((run.status, &*run.stdout), (0, expected), "{level} {file}: {}", run.stderr);
    }
}

fn main_with(body: &str) -> String {
    format!("func main() {{\n{}\nreturn 0\n}}\n", body.replace("; ", "\n"))
}

#[test]
fn narrow_values_follow_the_prototype() {
    let body = r#"print call atoi("-7"), call htons(0x1ff), call htonl(255)
print call sqrtf(2.25), call pow(2, 3.0)
x = call srand(1); print x, call abs(-3), call toupper('a'), call strlen("")"#;
    assert_prints(&main_with(body), "", "-7 65281 4278190080\n1.5 8.0\n0 3 65 0\n");
    let declared = "extern isdigit(c: char): bool\nextern labs(n: i32): i8\nextern fabs(x: f32): f32\n";
    let body = "a = call isdigit('7'); b = call labs(-200i32); c = call fabs(-1.5f32); print a, b, c";
    assert_prints(&(declared.to_owned() + &main_with(body)), "", "true -56 1.5\n");
}

#[test]
fn a_plain_integer_may_hold_either_kind_of_address() {
    let body = r#"cells = alloc 2; theirs = call malloc(16); call strcpy(cells, "ab")
call strcpy(theirs, cells); call puts(theirs); call free(theirs); call fflush(0)
call sscanf("-5 6", "%ld %ld", &x, cells + 1); print x, cells[1]"#;
    assert_prints(&main_with(body), "", "ab\n-5 6\n");
}

#[test]
fn the_format_tells_an_address_from_a_number_that_looks_like_one() {
    let body = r#"cells = alloc 1; cells[0] = 0x6968; number = call atol("2305843009213693953")
call printf("%% %ld %-3s|%*ld %.1f %.*s%ln\n", number, cells, 2, 7, 0.5, 1, cells, &count); print count
call printf("%2$s %1$ld\n", number, cells)"#;
    assert_prints(&main_with(body), "", "% 2305843009213693953 hi | 7 0.5 h\n34\nhi 2305843009213693953\n");
}

#[test]
fn a_function_of_c_is_called_through_a_variable_as_it_is_declared() {
    let source = r#"extern atoi(text: str)
global table[1] = {atoi}
func apply(f, text: str) {
    result = call *f(text)
    return result
}
func main() {
    stored = table[0]
    a = call apply(atoi, "-4")
    b = call apply(stored, "")
    is_same = stored == atoi
    print a, b, is_same
}"#;
    assert_prints(source, "", "-4 0 1\n");
}

#[test]
fn callbacks_get_their_values_converted() {
    let source = r#"extern keep(f)
extern visit(f, cells: ptr<int>)
func on_signal(number) {
    print number
}
func second(cells: ptr<int>): ptr<int> {
    return cells + 1
}
func install(f) {
    return call signal(15, f)
}
func main() {
    call install(&on_signal)
    call raise(15)
    print call install(0) == &on_signal
    cells = alloc 2
    cells[1] = 9
    f = call keep(&second)
    print call visit(f, cells), *(call *f(cells))
}"#;
    let c = "long keep(long f) { return f; }\nlong visit(long *f(long *), long *cells) { return *f(cells); }";
    assert_prints(source, c, "15\n1\n9 9\n");
}

#[test]
fn a_refusal_has_the_declaration_that_makes_the_call_right() {
    let c = "long first(long *cells) { return *cells; }";
    for (declared, body, line, declaration, expected) in [
        ("", "p = call calloc(2, 8); p[1] = 5; print p[1]", 4, "extern calloc(a1, a2): ptr<int>", "5\n"),
        ("", "p = alloc 1; *p = 6; x = call first(p); print x", 5, "extern first(a1: ptr<int>)", "6\n"),
        ("extern cbrt(x)", "y = call cbrt(8); print y", 3, "extern cbrt(x: float): float", "2.0\n"),
        ("extern cbrt(x: float)", "y = call cbrt(8); print y", 3, "extern cbrt(x: float): float", "2.0\n"),
        ("extern labs(n): float", "y = call labs(-8); print y", 3, "extern labs(n)", "8\n"),
        ("extern atol(s: str): str", "y = call atol(\"3\"); print y", 3, "extern atol(s: str)", "3\n"),
        ("extern puts(s: ptr<i8>)", "p = call strdup(\"a\"); call puts(p)", 4, "extern puts(s)", "a\n"),
        ("", "call ldiv(7, 2); print 1", 3, "extern ldiv(a1, a2): struct<i64, i64>", "1\n"),
    ] {
        let folder = Folder::new();
        let message =
            folder.refusal(&["-O0", &folder.file("a.tac", &format!("{declared}\n{}", main_with(body)))]);
        let has_both =
            message.contains(&format!("a.tac:{line}: ")) && message.contains(&format!("`{declaration}`"));
        assert!(has_both, "{body}: {message}");
        assert_prints(&format!("{declaration}\n{}", main_with(body)), c, expected);
    }
}

#[test]
fn calls_that_nothing_could_make_right_are_refused() {
    let order = "func order(a, b) {\nx = *a\nreturn x\n}\nfunc wide(a, b, c) {\n}\n";
    for (body, cause) in [
        ("x = call pow(2.0); print x", "a.tac:8: C's `pow` takes 2 arguments, not 1"),
        ("call printf()", "takes at least 1 argument, not 0"),
        ("call putchar(1.5)", "takes an integer as argument 1, not `float`"),
        ("call putchar(\"a\")", "takes an integer as argument 1, not `str`"),
        ("call sqrtl(4.0)", "`long double`, which no type here can hold; call `sqrt`"),
        ("p = alloc 2; call qsort(p, 2, 8, order)", "a.tac:2: C passes a pointer of its own to `order`"),
        ("call qsort(0, 0, 8, wide)", "it has 3 parameters, and C passes 2"),
    ] {
        let folder = Folder::new();
        let file = folder.file("a.tac", &(order.to_owned() + &main_with(body)));
        for level in ["-O0", "-O2"] {
            let message = folder.refusal(&[level, &file]);
            assert!(message.contains(cause), "{level} {body}: {message}");
        }
    }
}

#[test]
fn an_address_that_is_only_sometimes_of_c_is_checked_as_it_is_used() {
    let source = "func main(is_of_c) {
    p = alloc 1
    ifFalse is_of_c goto use
    p = call calloc(1, 8)
use:
    print *p
}";
    let folder = Folder::new();
    for level in ["-O0", "-O2"] {
        folder.build(&[level, &folder.file("a.tac", source)]);
        assert_eq!(folder.run(&["0"], "").stdout, "0\n");
        let run = folder.run(&["1"], "");
        assert!(run.status == 70 && run.stderr.contains("line 6: the result of C's `calloc`"), "{run:?}");
    }
}
