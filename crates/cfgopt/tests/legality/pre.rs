use crate::optimised;

const FAIL: &str = "func fail(x) {; if x goto out; throw x; out: return 9; }";

/// Whether the join `J` no longer computes `y`.
fn is_removed(body: &str) -> bool {
    let result = optimised("pre", FAIL, body);
    let (before_print, _) = result.rsplit_once("print y").unwrap();
    before_print.trim_end().ends_with(':')
}

#[test]
fn at_most_one_way_in_may_lack_the_value() {
    for computed in ["a + b", "-a"] {
        let join = format!("x = {computed}; print x; J: y = {computed}; print y");
        assert!(is_removed(&format!("if a goto J; {join}")), "{computed}");
        assert!(!is_removed(&format!("if a goto J; if b goto J; {join}")), "{computed}");
    }
}

#[test]
fn operands_are_followed_through_phis() {
    assert!(is_removed("c = a; if a goto J; c = b + 2; x = c * 3; print x; J: y = c * 3; print y"));
}

#[test]
fn nothing_is_computed_on_a_computed_edge_or_before_the_result_of_a_call() {
    let computed = "p = &&J; if a goto go; p = &&K; go: goto *p [J, K]; K: x = a + b; print x";
    assert!(!is_removed(&format!("{computed}; J: y = a + b; print y")));
    let called = "if b goto K; x = a + 1; print x; goto J; K: a = call fail(a) unwind H";
    assert!(!is_removed(&format!("{called}; J: y = a + 1; print y; return; H: e = catch")));
}

#[test]
fn a_handler_keeps_its_catch_first() {
    let calls = "call fail(a) unwind H; x = a + b; print x; call fail(b) unwind H; return";
    assert!(!is_removed(&format!("{calls}; H: e = catch; y = a + b; print y")));
}
