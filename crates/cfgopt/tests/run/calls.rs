//! Structs, `...`, calls that do not fit, `setjmp`, and how a run starts.

use cfgopt::{Language, interp};

use crate::{faults, prints, with_input};

#[test]
fn structs_are_copied_in_and_out() {
    let source = "func next(pair: struct<i64, i64>): struct<i64, i64> {
    a = load i64 pair
    b = load i64 pair + 8
    sum = a + b
    store i64 pair, b
    store i64 pair + 8, sum
    return pair
}
func main() {
    p = slot 16, 8
    store i64 p, 0
    store i64 p + 8, 1
    s = (struct<i64, i64>) p
again:
    s = call next(s)
    n = n + 1
    if n < 10 goto again
    last = load i64 s
    first = load i64 p
    print first, last
}";
    prints(source, "0 55\n");
}

#[test]
fn a_va_list_is_that_of_x86_64() {
    let source = r#"extern vprintf(format: str, list): i32
func say(format: str, ...) {
    list = slot 32, 8
    va_start list
    call vprintf(format, list)
}
func look(first, ...) {
    list = slot 32, 8
    va_start list
    integers = load i32 list
    floats = load i32 list + 4
    area = load i64 list + 8
    a = load i32 area
    b = load i8 area + 16
    c = load f64 area + 32
    print integers, floats, a, b, c
    d = va_arg i32 list
    s = va_arg struct<i8[16], align 16> list
    e = load i8 s
    f = va_arg f64 list
    print d, e, f
}
func main() {
    call say("%s|%s|%d|%.1f\n", "text", "", 3i32, 0.5)
    p = slot 16, 16
    memfill p, 9, 16
    s = (struct<i8[16], align 16>) p
    call look(0, 7i32, s, 2.5)
}"#;
    prints(source, "text||3|0.5\n48 176 7 9 2.5\n7 9 2.5\n");
}

const CALLEES: &str = "func narrow(x: i8, unread) {
    y = (int) x
    return y
}
func wide() {
    return 0x1ffffffff
}
func starved(n, ...) {
    list = slot 32, 8
    va_start list
    x = va_arg i32 list
}
func arm(buffer) {
    call setjmp(buffer)
}";

#[test]
fn an_indirect_call_need_not_fit_its_callee() {
    let main = "func main() {
    f = &narrow
    a = call *f(0x1ff: int): int
    b = call *f(3i32: i32, 1: int, 2: int): int
    g = &wide
    c: i32 = call *g(): i32
    print a, b, c
}";
    prints(&format!("{CALLEES}\n{main}"), "-1 3 -1\n");
}

#[test]
fn a_call_or_jump_that_means_nothing_is_a_fault() {
    let cases = [
        ("f = &narrow; call *f()", "`narrow` has 2 parameters, but the call gives 0"),
        ("p = slot 8, 8; call *p()", "not the address of a function"),
        ("call starved(1)", "more arguments are read than the call gave"),
        (
            "p = slot 512, 16; call arm(p); call longjmp(p, 1)",
            "the function that called `setjmp` has returned",
        ),
        ("p = slot 512, 16; call longjmp(p, 1)", "`setjmp` has not filled in the buffer"),
        ("p = slot 8, 8; call setjmp(p)", "in `setjmp`: bad address"),
    ];
    faults(CALLEES, &cases);
}

#[test]
fn longjmp_leaves_calls_and_callbacks_and_keeps_the_latest_values() {
    let source = "extern _setjmp(buffer): i32
data buffer align 16 = {zero 512}
data pair = {2, 1}
func dive(n) {
    p = slot 8, 8
    q = &n
    if n == 0 goto bottom
    call dive(n - 1)
bottom:
    call _longjmp(buffer, 0)
}
func order(a, b) {
    call dive(3)
    return 0
}
func main() {
    kept = &count
    x = 1
    copy = x
    r = call _setjmp(buffer)
    print r, copy, *kept
    copy = copy + 10
    count = count + 1
    if count == 3 goto done
    call qsort(pair, 2, 8, order)
done:
    return 0
}";
    prints(source, "0 1 0\n1 11 1\n1 21 2\n");
}

#[test]
fn constructors_and_exit_handlers_surround_the_main_of_c() {
    let source = r#"constructor second
constructor first
func first() {
    print "first"
    call atexit(last)
}
func second() {
    print "second"
    call atexit(very_last)
}
func last() {
    print "last"
}
func very_last() {
    print "very last"
}
func main(argc: i32, argv, environment): i32 {
    name = load i64 argv
    argument = load i64 argv + 8
    end = load i64 argv + 24
    variable = load i64 environment
    call puts(call strrchr(name, '.'))
    call puts(argument)
    print argc, end, variable
    return 4
}"#;
    let output = with_input(&[], source, &["two words", "-3"], "");
    let expected = "second\nfirst\n.tac\ntwo words\n3 0 0\nlast\nvery last\n";
    assert_eq!((output.status, &*output.stdout), (4, expected), "{}", output.stderr);
}

#[test]
fn a_module_with_an_opaque_statement_does_not_start() {
    let source = r#"declare i32 @putchar(i32)
define i32 @main() {
  call i32 @putchar(i32 65)
  call void asm sideeffect "cpuid", ""()
  ret i32 0
}"#;
    let (module, mut output) = (Language::Llvm.read(source, &Default::default()).unwrap(), Vec::new());
    let error =
        interp::run(&module, &Default::default(), &mut &b""[..], &mut output).unwrap_err().to_string();
    assert!(error.starts_with("line 4: ") && error.ends_with("but not run") && output.is_empty(), "{error}");
}

/// A call copies few arguments and constants in one way and many in another, and a huge frame takes a third.
#[test]
fn frames_of_every_size_keep_their_values_apart() {
    for (params, variables) in [(1, 2), (4, 8), (5, 8), (4, 9), (1, 40_000)] {
        let names: Vec<String> = (0..params).map(|index| format!("p{index}")).collect();
        let assignments: String =
            (0..variables).map(|index| format!("    v{index} = p0 + {index}\n")).collect();
        let sums: String = (0..variables).map(|index| format!("    sum = sum + v{index}\n")).collect();
        let (list, others) = (names.join(", "), ", 7".repeat(params - 1));
        let source = format!(
            "func f({list}) {{\n{assignments}    sum = p{last}\n    if p0 == 0 goto add\n    \
             sum = call f(0{others})\nadd:\n{sums}    return sum\n}}\n\
             func main() {{\n    x = call f(1{others})\n    print x\n}}\n",
            last = params - 1
        );
        let expected = variables * variables + if params > 1 { 7 } else { 0 };
        assert_eq!(
            with_input(&[], &source, &[], "").stdout,
            format!("{expected}\n"),
            "{params}, {variables}"
        );
    }
}
