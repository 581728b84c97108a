use crate::optimised;

#[test]
fn an_argument_goes_only_if_every_call_is_in_sight_and_agrees() {
    let scale = "func scale(n, k) {; if n == 0 goto out; n = n - 1; call scale(n, k); out: print k; }";
    let passes_it = |declarations: &str, rest: &str| {
        optimised("arguments", declarations, &format!("call scale(a, 77); {rest}")).contains("77")
    };
    assert!(!passes_it(scale, "call scale(b, 77)"));
    assert!(passes_it(scale, "call scale(b, 5)"));
    assert!(passes_it(scale, "p = scale; call *p(b, 5)"));
    assert!(passes_it(&format!("export {scale}"), ""));
    assert!(passes_it(&format!("global table[1] = {{scale}}; {scale}"), "p = table[0]; call *p(b, 5)"));
}

#[test]
fn a_result_is_constant_only_if_every_way_out_gives_it() {
    for (last, is_constant) in [("return 7", true), ("return 8", false), ("print n", false)] {
        let function = format!("func f(n) {{; if n goto L; return 7; L: {last}; }}");
        assert_eq!(
            optimised("arguments", &function, "x = call f(a); print x").contains("print 7"),
            is_constant
        );
    }
}

#[test]
fn a_parameter_that_is_only_passed_on_is_unused() {
    for (last, call) in [("print n", "f(a)"), ("print u", "f(a, b)"), ("p = &u; x = *p; print x", "f(a, b)")]
    {
        let function =
            format!("func f(n, u) {{; if n == 0 goto out; n = n - 1; call f(n, u); out: {last}; }}");
        assert!(optimised("arguments", &function, "call f(a, b)").contains(call), "{last}");
    }
}

#[test]
fn a_global_is_constant_only_if_nothing_can_write_it() {
    let is_folded = |declarations: &str, before: &str| {
        optimised("ssa,purity,memory", declarations, &format!("{before}; x = t[1]; print x"))
            .contains("print 6")
    };
    let table = "global t[4] = {5, 6}; func set(p) {; p[1] = 2; }";
    assert!(is_folded(table, ""));
    assert!(!is_folded(table, "t[a] = 2"));
    assert!(!is_folded(table, "call set(t)"));
    assert!(!is_folded(&format!("export {table}"), ""));
    assert!(!is_folded(&format!("{table}; global link[1] = {{t}}"), "p = link[0]; p[1] = 2"));
}

#[test]
fn a_store_to_a_global_goes_only_if_nothing_can_read_it() {
    let table = "global t[4]; func show(p) {; x = p[1]; print x; }";
    let stays = |declarations: &str, rest: &str| {
        optimised("globals", declarations, &format!("t[a] = 55; {rest}")).contains("55")
    };
    assert!(!stays(table, ""));
    assert!(stays(table, "x = t[b]; print x"));
    assert!(stays(table, "call show(t)"));
    assert!(stays(&format!("export {table}"), ""));
}

#[test]
fn an_inlined_call_still_copies_its_structs() {
    let functions = "func bump(s: struct<i64, i64>): struct<i64, i64> {
        x = load i64 s; x = x + 1; store i64 s, x; return s; }
        func at(p): struct<i64, i64> {; s = (struct<i64, i64>) p; return s; }";
    let body = "p = slot 16, 8; store i64 p, a; s = (struct<i64, i64>) p; r = call bump(s); q = (int) r
        L: t = call at(q); q = (int) t; b = b - 1; if b > 0 goto L
        store i64 r, 40; x = load i64 p; y = load i64 q; print x, y";
    assert!(!optimised("inline", functions, body).contains("call"));
}

#[test]
fn a_larger_function_is_inlined_in_a_loop_or_where_an_argument_folds_it() {
    let prints = "print n; ".repeat(15);
    let function = format!("export func f(n, k) {{; if k goto L; {prints} return; L: {prints} }}");
    let stays = |body: &str| optimised("inline", &function, body).contains("call");
    assert!(stays("call f(a, b)"));
    assert!(!stays("call f(a, 1)"));
    assert!(!stays("L: call f(a, b); b = b - 1; if b > 0 goto L"));
}
