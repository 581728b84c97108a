use crate::optimised;

const DECLARATIONS: &str = "data d = {1, 2, 3, 4, 5}
    func show() {; x = load i64 d; print x; }
    func poke() {; store i64 d, 9; }";
const ADD: &str = "x = load i64 d; x = x + b; store i64 d, x";

/// Whether the loop still loads, and whether it still stores.
fn left_in_loop(before: &str, trip: &str) -> (bool, bool) {
    let body = format!("{before}; L: {trip}; b = b - 1; if b > 0 goto L; call show()");
    let result = optimised("ssa,purity,loop-cells", DECLARATIONS, &body);
    let inside = &result[result.find("L:").unwrap()..result.find("goto L").unwrap()];
    (inside.contains("load"), inside.contains("store"))
}

#[test]
fn stores_leave_only_if_nothing_else_reads_and_loads_only_if_nothing_else_writes() {
    assert_eq!(left_in_loop("", ADD), (false, false));
    assert_eq!(left_in_loop("", &format!("{ADD}; call show()")), (false, true));
    assert_eq!(left_in_loop("", &format!("call poke(); {ADD}")), (true, true));
    assert_eq!(left_in_loop("", &format!("{ADD}; store i8 d + a, 0i8")), (true, true));
}

#[test]
fn a_store_that_may_not_run_leaves_only_if_no_other_thread_could_see_it() {
    assert_eq!(left_in_loop("", &format!("if a goto N; {ADD}; N: print a")), (false, true));
    let private = "if a goto N; x = load i64 s; x = x + b; store i64 s, x; N: y = load i64 s; print y";
    assert_eq!(left_in_loop("s = slot 8, 8", private), (false, false));
}

#[test]
fn a_load_that_may_fault_is_not_made_early() {
    let add = "x = load i64 p; x = x + b; store i64 p, x";
    assert_eq!(left_in_loop("p = d + a", add), (false, false));
    assert_eq!(left_in_loop("n = a * 99; p = d + n", &format!("if a goto N; {add}; N: n = b")), (true, true));
}
