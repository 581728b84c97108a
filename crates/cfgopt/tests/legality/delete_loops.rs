use crate::optimised;

fn is_deleted(body: &str) -> bool {
    !optimised("delete-loops", "", &format!("i = a; {body}; done: print b")).contains("goto L")
}

#[test]
fn a_counter_must_be_unable_to_skip_its_bound() {
    let cases = [
        ("i < b", 1, true),
        ("i < b", 2, false),
        ("i < 100", 2, true),
        ("i < 9223372036854775807", 2, false),
        ("i <= b", 1, false),
        ("i <= 100", 1, true),
        ("i > b", -1, true),
        ("i > b", -2, false),
        ("i >= b", -1, false),
        ("i >= 0", -1, true),
        ("i >= -9223372036854775807", -2, false),
        ("i != 9", 1, true),
        ("i != 9", 2, false),
        ("i == b", 2, true),
        ("i < b", 0, false),
    ];
    for (stays, step, ends) in cases {
        for test in [
            format!("if {stays} goto next else goto done"),
            format!("c = {stays}; if c goto next else goto done"),
            format!("c = {stays}; ifFalse c goto done"),
            format!("c = {stays}; if c == 0 goto done"),
            format!("c = {stays}; if c == 0 goto next2 else goto next; next2: goto done"),
        ] {
            assert_eq!(
                is_deleted(&format!("L: {test}; next: i = i + {step}; goto L")),
                ends,
                "{test}, by {step}"
            );
        }
    }
}

#[test]
fn a_test_that_leaves_on_a_true_comparison_is_read_the_other_way() {
    for (leaves, ends) in [("i >= b", true), ("i > b", false)] {
        for test in ["if c goto done", "if c == 0 goto next else goto done"] {
            let body = format!("L: c = {leaves}; {test}; next: i = i + 1; goto L");
            assert_eq!(is_deleted(&body), ends, "{body}");
        }
    }
}

#[test]
fn the_bound_must_stand_still_and_every_trip_must_test_it() {
    assert!(!is_deleted("n = b; L: if i >= n goto done; i = i + 1; n = n + 1; goto L"));
    assert!(!is_deleted("L: if b goto next; if i >= 5 goto done; next: i = i + 1; goto L"));
}
