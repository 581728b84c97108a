use crate::optimised;

const AROUND: &str = "global g = 0; global cells[9]; global other[9]; \
    func bump() {; g = g + 1; cells[1] = 7; }; \
    func fail(x) {; if x goto out; throw x; out: return 9; }";
const SHARING: [&str; 3] = ["local-cse", "global-cse", "lcm"];

fn count(passes: &str, body: &str, text: &str) -> usize {
    optimised(passes, AROUND, body).matches(text).count()
}

#[test]
fn a_value_is_shared_until_something_may_change_it() {
    let cases = [
        ("cells[a]", "other[b] = 5", "cells[b] = 5"),
        ("cells[a]", "g = 5", "p = cells; p[b] = 5"),
        ("cells[a]", "print a", "call bump()"),
        ("*q", "c = 5", "v = 5"),
        ("*q", "print a", "other[0] = 5"),
        ("g + a", "cells[b] = 5", "call bump()"),
        ("v + a", "cells[b] = 5", "*q = 5"),
        ("a / 2", "b = 5", "a = 5"),
    ];
    for (pass, (value, harmless, harmful)) in
        SHARING.into_iter().flat_map(|pass| cases.map(|case| (pass, case)))
    {
        let body = |between| format!("q = &v; x = {value}; {between}; y = {value}; print x, y");
        assert_eq!(count(pass, &body(harmless), value), 1, "{pass}: {harmless}");
        assert_eq!(count(pass, &body(harmful), value), 2, "{pass}: {harmful}");
    }
}

#[test]
fn a_holder_that_is_overwritten_gives_way_to_a_temporary() {
    for pass in SHARING {
        assert_eq!(count(pass, "x = a + b; x = x * 2; y = a + b; print x, y", "a + b"), 1, "{pass}");
        assert_eq!(count(pass, "g = a + b; call bump(); y = a + b; print g, y", "a + b"), 1, "{pass}");
        assert_eq!(count(pass, "a = a + b; y = a + b; print y", "a + b"), 2, "{pass}");
    }
}

#[test]
fn a_cell_that_is_read_as_two_types_is_two_values() {
    let body = "p = alloc 1; *p = 4294967297; x: i32 = *p; y = *p; u = (float) x; w = (float) y; print u, w";
    for pass in SHARING {
        assert_eq!(count(pass, body, "= *p"), 2, "{pass}");
    }
}

#[test]
fn only_what_cannot_fault_moves_ahead_of_output_or_of_a_loop() {
    let moves = |value: &str, between: &str| {
        let body = format!("if b goto J; x = {value}; J: {between}; y = {value}; print x, y");
        !optimised("lcm", AROUND, &body).contains(&format!("y = {value}"))
    };
    for between in ["print 1", "c = call fail(1)", "L: if a == 0 goto L"] {
        assert!(moves("b + a", between) && moves("a / 2", between), "{between}");
        assert!(!moves("b / a", between), "{between}");
    }
    assert!(moves("b / a", "other[0] = 1"));
}

#[test]
fn nothing_moves_onto_a_computed_or_unwinding_edge() {
    let join = "J: y = a + b; print y";
    let computed = "p = &&J; if a goto go; p = &&K; go: goto *p [J, K]; K: x = a + b; print x";
    assert_eq!(count("lcm", &format!("{computed}; {join}"), "y = a + b"), 1);
    let calls = "call fail(a) unwind H; x = a + b; print x; call fail(b) unwind H; return; H: e = catch";
    assert_eq!(count("lcm", &format!("{calls}; {join}"), "y = a + b"), 1);
    let returns = "if b goto K; x = a + b; print x; goto J; K: a = call fail(a) unwind H";
    assert_eq!(count("lcm", &format!("{returns}; {join}; return; H: e = catch"), "y = a + b"), 0);
}

#[test]
fn a_copy_is_followed_while_both_sides_are_unchanged() {
    let is_followed = |source: &str, between: &str| {
        let body = format!("q = &v; x = {source}; {between}; print x");
        count("propagate-copies", &body, &format!("print {source}")) == 1
    };
    assert!(is_followed("a", "if b goto L; c = 1; L: call bump()") && is_followed("g", "cells[a] = 1"));
    for (source, between) in [
        ("a", "if b goto L; a = 9; L:"),
        ("a", "if b goto L; x = 9; L:"),
        ("g", "call bump()"),
        ("v", "*q = 9"),
    ] {
        assert!(!is_followed(source, between), "{between}");
    }
}

#[test]
fn minimal_ssa_has_a_phi_wherever_assignments_meet() {
    let body = "x = 1; if a goto J; x = 2; y = call fail(b) unwind H; J: print a; return; H: e = catch";
    assert_eq!([count("ssa", body, "phi"), count("ssa(minimal)", body, "phi")], [0, 2]);
}

/// A body in which a few expressions come up again and again, as they seldom do in other random programs.
fn repetitive_body(rng: &mut fastrand::Rng) -> String {
    const VARS: [&str; 8] = ["t1", "t2", "t3", "x", "y", "a", "g", "v"];
    const VALUES: [&str; 12] = [
        "a + b", "a + b", "t1 * 2", "t2 * 2", "9 / b", "g - v", "cells[b]", "other[b]", "*q", "x", "t1", "g",
    ];
    const EFFECTS: [&str; 6] =
        ["cells[b] = x", "other[1] = t2", "*q = y", "call bump()", "print t3", "b = 3 - b"];
    let mut lines = vec!["q = &v".to_owned()];
    for index in 0..16 {
        let (var, value) = (VARS[rng.usize(..VARS.len())], VALUES[rng.usize(..VALUES.len())]);
        let code = match rng.u8(..12) {
            0 => format!("fuel = fuel + 1; if fuel < 5 goto L{}", rng.usize(..=index)),
            1 | 2 => format!("if {var} < b goto L{}", rng.usize(index + 1..=16)),
            3 | 4 => EFFECTS[rng.usize(..EFFECTS.len())].to_owned(),
            _ => format!("{var} = {value}"),
        };
        lines.push(format!("L{index}: {code}"));
    }
    lines.push(format!("L16: print {}", VARS[1..].join(", ")));
    let is_used = |index: usize| lines.iter().any(|line| line.ends_with(&format!("goto L{index}")));
    let unused = (0..=16).filter(|&index| !is_used(index));
    unused.fold(lines.join("; "), |body, index| body.replace(&format!("L{index}: "), ""))
}

#[test]
fn repetitive_programs_run_alike_and_are_often_changed() {
    let rng = &mut fastrand::Rng::with_seed(1);
    for pass in SHARING.into_iter().chain(["propagate-copies"]) {
        let mut changed = 0;
        for _ in 0..80 {
            let body = repetitive_body(rng);
            let once = optimised(pass, AROUND, &body);
            changed += usize::from(once != optimised("", AROUND, &body));
            assert_eq!(optimised(&format!("{pass},{pass}"), AROUND, &body), once, "{pass}: {body}");
        }
        assert!(changed > 20, "{pass}: {changed}");
    }
}
