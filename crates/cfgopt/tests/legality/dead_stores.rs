use crate::optimised;

const DECLARATIONS: &str = "data d = {1, 2}; data kept = {0}
    func show(p) {; x = load i64 p; print x; }
    func show_kept() {; p = load i64 kept; call show(p); }
    func greet() {; print 1; }
    func fail(n) {; if n goto out; throw n; out: return; }";

/// Whether the one store of 55 stays.
fn stays(body: &str) -> bool {
    optimised("ssa,purity,dead-stores", DECLARATIONS, body).contains("55")
}

#[test]
fn every_path_must_overwrite_all_of_it_before_anything_reads() {
    let between = |first: &str, second: &str| {
        stays(&format!("store i64 d, 55; if a goto T; {first}; goto J; T: {second}; J: call show(d)"))
    };
    assert!(!between("store i64 d, b", "call greet(); memfill d, 0, 16"));
    assert!(between("store i64 d, b", "print a"));
    assert!(between("store i64 d, b", "store i32 d + 4, 0i32"));
    assert!(between("store i64 d, b", "call show(d); store i64 d, b"));
    assert!(between("store i64 d, b", "call fail(a); store i64 d, b"));
}

#[test]
fn a_slot_dies_with_the_call_unless_something_may_read_it_first() {
    let then = |rest: &str| {
        stays(&format!("s = slot 8, 8; store i64 kept, s; L: call show(s); store i64 s, 55; {rest}"))
    };
    assert!(!then("print a"));
    assert!(then("call show_kept()"));
    assert!(then("b = b - 1; if b > 0 goto L"));
    assert!(stays("store i64 d, 55; print a"));
}
