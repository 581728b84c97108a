use crate::optimised;

const FAIL: &str = "func fail(x) {; if x goto out; throw x; out: return 9; }";

#[test]
fn a_call_does_not_overwrite_what_is_still_needed_after_it() {
    for handler in ["print x", "goto J", "return"] {
        let rest = format!("J: print y; return; H: e = catch; {handler}");
        for skip in ["", "if b == 3 goto J;"] {
            optimised(
                "copyprop",
                FAIL,
                &format!("x = b + 1; y = x; {skip} x = call fail(a) unwind H; {rest}"),
            );
        }
    }
    let into_a_phi = "y = 0; x = b + 1; if b == 3 goto J; y = x; x = call fail(a) unwind H
        J: print y; return; H: e = catch";
    optimised("copyprop", FAIL, into_a_phi);
}

#[test]
fn lifetimes_past_the_budget_still_reach_their_last_use() {
    let each = |line: fn(usize) -> String| (0..600).map(line).collect::<String>();
    let assigned = each(|n| format!("v{n} = a + {n}; old{n} = v{n}; "));
    let blocks = each(|n| format!("if a == {n} goto L{n}; b = b + 1; L{n}: "));
    let read_last = each(|n| format!("v{n} = b - {n}; print v{n}, old{n}; "));
    optimised("copyprop", "", &format!("{assigned} {blocks} {read_last}"));
}

#[test]
fn the_result_of_a_call_in_a_deep_nest_can_be_left_out_of_ssa() {
    let each = |count, line: fn(usize) -> String| (0..count).map(line).collect::<String>();
    let exits = each(600, |n| format!("v{n} = a - {n}; if v{n} < 0 goto out; "));
    let uses = each(600, |n| format!("print v{n}; "));
    let headers = each(40, |n| format!("L{n}: print {n}; "));
    let latches = each(40, |n| format!("if b == 9 goto L{}; ", 39 - n));
    let nest = format!("{headers} print r; r = call fail(a) unwind H; {latches} return; H: e = catch");
    optimised("copyprop", FAIL, &format!("{exits} out: {uses} {nest}"));
}

#[test]
fn an_input_past_the_budget_is_not_confused_with_the_output_of_its_name() {
    let each = |line: fn(usize) -> String| (0..600).map(line).collect::<String>();
    let assigned = each(|n| format!("v{n} = k + {n}\nprint v{n}\nv{n} = k - {n}\n"));
    let blocks = each(|n| format!("if k == {n} goto L{n}\nprint {n}\nL{n}:\n"));
    let read = each(|n| format!("print v{n}\n"));
    let source = format!("# live-out: a, c\n{assigned}{blocks}{read}s = a\na = c + 1\nprint s\n");
    let pipeline = cfgopt::registry().parse("copyprop").unwrap();
    let module = cfgopt::Language::Tac.read(&source, &Default::default()).unwrap();
    let inputs = [("k", "1"), ("a", "2"), ("c", "3")].map(|(name, value)| (name.into(), value.into())).into();
    let options = cfgopt::interp::Options { inputs, ..Default::default() };
    let compared = cfgopt::compare(&module, &pipeline, &Default::default(), &options, b"").unwrap();
    assert_eq!((compared.culprit, compared.misprint), (None, None));
}

/// A loop that goes back to `L` in twenty ways, each with `v` set to `value`, and in one other.
fn many_ways_back(value: &str) -> String {
    let ways: String = (1..=20).map(|way| format!("if n == {way} goto L; ")).collect();
    format!("L: print v; n = n + 1; v = {value}; {ways} v = n; if n < 23 goto L")
}

#[test]
fn a_value_that_many_edges_give_is_copied_once() {
    for (start, value) in [("v = a;", "7"), ("v = a;", "b")] {
        let result = optimised("copyprop", "", &format!("{start} {}", many_ways_back(value)));
        assert!(result.matches(&format!("= {value}\n")).count() <= 2, "{result}");
    }
}

#[test]
fn a_shared_copy_never_stands_before_its_value() {
    let after_a_call = format!("v = call fail(a) unwind H; {}; return; H: e = catch", many_ways_back("w"));
    optimised(
        "copyprop,merge",
        FAIL,
        &after_a_call.replace("v = call fail(a) unwind H", "w = call fail(a) unwind H; v = w"),
    );
    optimised("sccp,copyprop,merge", "", &many_ways_back("0"));
}
