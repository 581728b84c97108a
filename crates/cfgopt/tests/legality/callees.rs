use crate::optimised;

const DECLARATIONS: &str = "data d = {1, 2}; data e = {3, 4}; data kept = {0}
    extern strlen(s); extern strcpy(to, from); extern malloc(n)
    func put(p, q) {; x = load i64 q; store i64 p, x; }
    func relay(p, q, n) {; if n == 0 goto last; n = n - 1; call relay(q, p, n); return
        last: call put(p, q); }
    func set_e() {; store i64 e, 7; }
    func keep(p) {; store i64 kept, p; }
    func use_kept() {; p = load i64 kept; store i64 p, 8; }
    func scratch(n) {; s = slot 64, 8; store i8 s + n, 1i8; x = load i64 s; return x; }";

/// Whether what is stored at `place` is still known after `between`.
fn survives(before: &str, place: &str, between: &str) -> bool {
    let body =
        format!("s = slot 16, 8; {before}; store i64 {place}, a; {between}; x = load i64 {place}; print x");
    !optimised("ssa,purity,memory", DECLARATIONS, &body).contains("x = load")
}

#[test]
fn a_callee_writes_only_the_arguments_and_globals_that_it_stores_to() {
    assert!(survives("", "d", "call put(e, d)"));
    assert!(!survives("", "d", "call put(d, e)"));
    assert!(!survives("", "d", "call relay(e, d, b)"));
    assert!(survives("", "d", "call set_e()"));
    assert!(!survives("", "e", "call set_e()"));
    assert!(survives("", "d", "n = call scratch(b)"));
}

#[test]
fn an_object_stays_private_unless_a_callee_keeps_its_address() {
    assert!(survives("call put(s, e); call keep(e)", "s", "call use_kept()"));
    assert!(!survives("call keep(s)", "s", "call use_kept()"));
}

#[test]
fn no_pointer_reaches_a_global_whose_address_never_escapes() {
    assert!(survives("call keep(e)", "d", "call use_kept()"));
    assert!(!survives("call keep(d)", "d", "call use_kept()"));
    assert!(!survives("p = select b, d, e", "d", "store i64 p, 5"));
}

#[test]
fn the_library_touches_what_it_is_known_to() {
    assert!(survives("", "d", "n = call strlen(d); print n"));
    assert!(!survives("", "d", "call strcpy(d, e)"));
    assert!(survives("call keep(e); p = call malloc(8)", "p", "call use_kept()"));
    assert!(!survives("p = call malloc(8); call keep(p)", "p", "call use_kept()"));
}
