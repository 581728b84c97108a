//! How the C library meets the rest of a run. `glibc` checks what its functions compute.

use cfgopt::{Behaviour, Language};

use crate::{faults, prints, with_input};

#[test]
fn misuse_of_the_library_is_a_fault() {
    let declarations = r#"data three = {"abc"}
extern memchr(block, byte, size): ptr<int>
extern cos(x: float)"#;
    let cases = [
        ("call puts(0)", "in `puts`: bad address: offset 0 from a null pointer"),
        ("call strlen(three)", "ends after 3 bytes, before the string does"),
        ("call strcmp(three, \"abc\")", "ends after 3 bytes"),
        ("call strstr(three, \"x\")", "ends after 3 bytes"),
        ("call strcpy(three, \"abc\")", "4 bytes at offset 0 of an object of 3 bytes"),
        ("call sprintf(three, \"%d\", 100)", "4 bytes at offset 0"),
        ("call sscanf(\"1\", \"%d\", three)", "in `sscanf`: bad address: 4 bytes"),
        ("call memcmp(three, \"xbcd\", 4)", "4 bytes at offset 0"),
        ("call memchr(three, 0, 4)", "4 bytes at offset 0"),
        ("call qsort(three, 2, 2, main)", "4 bytes at offset 0"),
        ("call strcpy(\"constant\", \"x\")", "write to a constant"),
        ("p = call malloc(4); call free(p); call free(p)", "in `free`: use after free"),
        ("p = call malloc(4); call free(p + 1)", "not one that `malloc` returned"),
        ("p = alloc 1; call free(p)", "not one that `malloc` returned"),
        ("p = call malloc(4); q = call realloc(p, 8); x = load i8 p", "use after free"),
        ("call printf(\"%d %d\", 1)", "it needs argument 3, but the call gives 2"),
        ("call printf(\"%d\", 1.5)", "argument 2 is a `float`"),
        ("call printf(\"%f\", 1)", "the format wants a `float`"),
        ("call printf(\"%y\", 1)", "`%y`, which is no conversion"),
        ("call printf(\"%Lf\", 1.5)", "`long double`"),
        ("call fputs(\"x\", 0)", "`run` has no files"),
        ("x = call cos(1.0)", "it returns a `float`"),
        ("p = call memchr(three, 'b', 3)", "between two cells"),
        ("call abort()", "`abort` was called"),
        ("call __assert_fail(\"x > 0\", \"a.c\", 9, 0)", "the assertion `x > 0` failed at a.c:9"),
        ("call fork()", "external function `fork`"),
    ];
    faults(declarations, &cases);
}

#[test]
fn pointers_are_converted_as_they_are_declared() {
    let source = r#"extern calloc(count, size): ptr<int>
extern strchr(text: str, wanted): str
extern bsearch(key: ptr<int>, cells: ptr<int>, count, size, compare): ptr<int>
extern strlen(text)
func order(a: ptr<int>, b: ptr<int>) {
    return *a - *b
}
func main() {
    p = call calloc(3, 8)
    p[0] = 30
    p[1] = 10
    p[2] = 20
    call qsort(p, 3, 8, order)
    key = 20
    found = call bsearch(&key, p, 3, 8, order)
    print p[0], p[2], found - p
    call free(p)
    rest = call strchr("one\0two", 'e')
    print rest == "e\0two", call strchr("one", 'x') == ""
    text[0] = 0x6968
    measure = &strlen
    print call *measure(text)
    call sprintf(text, "%20d", 7)
    print text[2] >> 24
}"#;
    prints(source, "10 30 1\n1 1\n2\n55\n");
}

#[test]
fn what_cannot_be_had_is_null_or_minus_one() {
    let source = r#"func main() {
    print call malloc(1 << 60), call calloc(1 << 40, 1 << 40), call fopen("a", "r"), call getenv("PATH")
    print call time(0), call aligned_alloc(512, 8) & 511
}"#;
    prints(source, "0 0 0 0\n-1 0\n");
}

const MIXED: &str = r#"extern global stderr
func main() {
    call scanf("%ld", &a)
    b = read
    c = call getchar()
    print a
    call printf("%ld %c\n", b, c)
    print "end"
    call fputs("said\n", stderr)
    call exit(5)
}"#;

#[test]
fn streams_are_shared_with_print_and_read() {
    let output = with_input(&["--count"], MIXED, &[], "1 2 x");
    assert_eq!((output.status, &*output.stdout), (5, "1\n2 x\nend\n"));
    assert_eq!(output.stderr, "said\ntotal_dyn_inst: 9\n");
}

#[test]
fn compare_supplies_input_and_shows_each_stream_once() {
    let output = with_input(&["--compare"], &MIXED.replace("b = read", "b = call getchar()"), &[], "1 x");
    assert_eq!((output.status, &*output.stdout), (5, "1\n32 x\nend\n"));
    assert!(output.stderr.starts_with("said\nbefore:") && output.stderr.ends_with("same behaviour\n"));
}

#[test]
fn standard_error_and_abort_are_part_of_the_behaviour() {
    let behaviour = |statements: &str| {
        let source = format!("extern global stderr\nfunc main() {{\n{statements}\n}}");
        Behaviour::of(&Language::Tac.read(&source, &Default::default()).unwrap(), &Default::default(), b"")
            .unwrap()
    };
    let difference = |before, after| behaviour(before).difference(&behaviour(after));
    assert_eq!(
        difference("call fputc(65, stderr)", "call fputc(66, stderr)").unwrap(),
        "line 1 of standard error was `A` and is now `B`"
    );
    assert!(difference("call abort()", "return 0").unwrap().ends_with("and now returned 0"));
    assert_eq!(difference("call abort()", "\n\ncall abort()"), None);
    assert_eq!(difference("unreachable", "return 0"), None);
}

#[test]
fn a_profile_counts_callbacks() {
    let source = "data four = {i8 4, 3, 2, 1}
func order(a, b) {
    x = load i8 a
    if x > 2 goto greater
    return 1
greater:
    return 1
}
func main() {
    call qsort(four, 4, 1, order)
    call exit(0)
}";
    let output = with_input(&["--save-profile", "-"], source, &[], "");
    let profile: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(profile["branches"][0]["taken"], serde_json::json!([3, 1]));
}
