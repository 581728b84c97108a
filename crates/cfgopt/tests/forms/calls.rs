//! The ways to mark a function, to pass arguments and to take a result.

use crate::{check_read, check_refused};

#[test]
fn headers() {
    let program = |header: &str, end: &str, main: &str| {
        format!(
            "{header} ¶ t0 = n + n ¶ return t0 ¶ {end} ¶ {main} ¶ param 5 ¶ t1 = call f, 1 ¶ print t1 ¶ {end}"
        )
    };
    for (header, end, main) in [
        ("int f(int n) begin:", "end", "void main() begin:"),
        ("static long f(long n) {", "}", "int main(void) {"),
        ("int f(int n) ¶ {", "}", "main: ¶ {"),
        ("global g ¶ f(n) {", "}", "main {"),
        ("int f(int n):", "", "void main():"),
        ("f(n) begin", "end", "main() begin"),
        ("f: ¶ BeginFunc 8 ¶ PopParam n", "EndFunc", "main: BeginFunc"),
        ("f: ¶ func begin ¶ n = popparam", "func end", "main: ¶ func begin"),
        ("function f(n) ¶ BeginFunc 4;", "EndFunc;", "function main ¶ BeginFunc 4;"),
        ("Function start: f ¶ param int n", "Function end: f", "Function start: main"),
        ("function f starts ¶ n = param 0", "function f ends", "function main starts"),
        ("f PROC ¶ pop n", "f ENDP", "main PROC"),
        ("begin f ¶ formal n", "end f", "begin main"),
        ("FUNC f n", "ENDFUNC", "FUNC main"),
        ("define f(n)", "end", "define main()"),
        ("--- function f --- ¶ n = pop", "", "--- function main ---"),
    ] {
        check_read(&[(&program(header, end, main), "10")]);
    }
    check_read(&[
        ("int g; ¶ void f() { ¶ g = 7; ¶ return void; ¶ } ¶ int main() { ¶ call f; ¶ print g; ¶ }", "7"),
        (
            "func f: ¶ param n ¶ t1 = call g(1) ¶ print_int n + t1 ¶ func g(a): ¶ return a ¶ func main: ¶ \
             call f(4)",
            "5",
        ),
        ("Start of TAC ¶ LET a = 3", "a = 3"),
        ("{ ¶ a = 3 ¶ print a * 2 ¶ }", "6"),
        ("float half(float *p) { ¶ return p[0] / 2 ¶ } ¶ float v[1] ¶ v[0] = 3 ¶ print half(v)", "1.5"),
    ]);
    check_refused(&[
        ("int f(int n); ¶ print f(1)", 1, "could be a prototype"),
        ("x = 1 ¶ BeginFunc 4 ¶ print x", 2, "no name"),
        ("{ ¶ x = 1", 1, "never closed"),
        ("B1: ¶ { ¶ x = 1 ¶ }", 2, "error"),
        ("define MAX 10 ¶ x = 1", 1, "unknown statement"),
        ("x = 1 ¶ while (x) { ¶ x = 0 ¶ }", 2, "error"),
    ]);
}

#[test]
fn arguments_and_results() {
    let program = |call: &str| format!("func f(n): ¶ return n * 3 ¶ func main: ¶ x = 4 ¶ {call} ¶ print t1");
    for call in [
        "PushParam x ¶ t1 = LCall f ¶ PopParams 4",
        "push x + 0 ¶ t1 = call f, 1 ¶ pop",
        "push param x ¶ t1 = call f ¶ pop param x",
        "arg x ¶ call f ¶ pop t1",
        "param x ¶ call f, 1 ¶ getretval t1",
        "param x ¶ call f 1, t1",
        "param x ¶ CALL t1, f, 1",
        "param x ¶ CALL f -> t1",
        "param x ¶ CALL f t1",
        "t1 = call f, x",
        "param x ¶ t1 = call f(1)",
        "param x ¶ t1 = call f(x)",
        "param x ¶ t1 = call f()",
    ] {
        check_read(&[(&program(call), "12")]);
    }
    check_refused(&[
        (&program("call f, x"), 5, "arguments or its result"),
        (&program("t1 = x ¶ push t1 ¶ call f ¶ pop t1"), 8, "only remove its argument"),
        (&program("pop t1"), 5, "neither the function's header nor a call"),
        ("push 1 ¶ push 2 ¶ add ¶ pop x", 3, "error"),
    ]);
}

#[test]
fn callers_show_which_param_statements_are_formal() {
    check_read(&[(
        "fact: ¶ param n ¶ if n < 2 goto L1 ¶ t1 = n - 1 ¶ param t1 ¶ t2 = call fact ¶ return n * t2 ¶ \
         L1: return 1 ¶ main: ¶ param 4 ¶ x = call fact ¶ print x",
        "24",
    )]);
    check_refused(&[(
        "func f: ¶ param n ¶ t1 = n - 1 ¶ param t1 ¶ call f ¶ return",
        2,
        "could name a parameter",
    )]);
}
