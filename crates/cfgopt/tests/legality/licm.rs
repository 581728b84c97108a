use crate::optimised;

const DECLARATIONS: &str = "global g = 7; global t[4]
    func quotient(x, y) {; q = x / y; return q; }
    func noisy(x) {; print x; return 0; }";

/// Whether the assignment to `x` leaves a loop with this body.
fn is_hoisted(body: &str) -> bool {
    let program =
        format!("i = 0; L: {body}; next: i = i + 1; if i < 3 goto L; done: print x; return; H: e = catch");
    let result = optimised("purity,licm", DECLARATIONS, &program);
    let (before, _) = result.split_once("L:").unwrap();
    ["/ b", "[", "quotient", "= g"].iter().any(|mark| before.contains(mark))
}

#[test]
fn what_may_fault_moves_only_if_every_first_trip_runs_it_before_any_output() {
    for risky in ["x = a / b", "x = t[a]", "x = t[4]", "x = t[-1]", "x = call quotient(a, b)"] {
        let cases = [
            (format!("{risky}; print i"), true),
            (format!("if i goto join; y = i + 1; join: {risky}"), true),
            (format!("print i; {risky}"), false),
            (format!("if i goto join; print i; join: {risky}"), false),
            (format!("call noisy(i) unwind H; {risky}"), false),
            (format!("if b == 0 goto next; {risky}"), false),
            (format!("if b == 0 goto done; {risky}"), false),
            (format!("if b goto on; i = i + 1; if i < 3 goto L else goto done; on: {risky}"), false),
            (format!("if b goto on; goto L; on: {risky}"), false),
            (format!("y = 0; spin: if b == 0 goto spin; {risky}"), false),
        ];
        for (body, moves) in cases {
            assert_eq!(is_hoisted(&body), moves, "{body}");
        }
    }
}

#[test]
fn a_load_that_cannot_fault_moves_past_output() {
    for load in ["x = g", "x = t[0]", "x = t[3]"] {
        assert!(is_hoisted(&format!("print i; {load}")), "{load}");
    }
    assert!(!is_hoisted("print i; x = *a"));
}
