use crate::optimised;

/// Whether some way into `J` goes past its branch.
fn is_threaded(passes: &str, body: &str) -> bool {
    let body = format!("{body}; print 1; return; T: print 2");
    optimised(passes, "", &body) != optimised("copyprop", "", &body)
}

#[test]
fn each_statement_of_the_join_is_evaluated_with_its_own_operands() {
    let join = "x = 1; if a goto J; x = b; J: p = x - 1; q = x + 5; r = p + b";
    for (tested, is_known) in [("p", true), ("q", true), ("r", false), ("b", false)] {
        assert_eq!(is_threaded("thread", &format!("{join}; if {tested} goto T")), is_known, "{tested}");
    }
}

#[test]
fn a_branch_on_the_way_in_decides_a_comparison() {
    assert!(is_threaded("thread", "if a < b goto J; print a; J: c = a < b; d = c + c; if d goto T"));
}

#[test]
fn a_join_past_the_limit_is_not_copied() {
    let body = "x = 1; if a goto J; x = b; J: print a; print b; if x goto T";
    assert!(is_threaded("thread(max=2)", body));
    assert!(!is_threaded("thread(max=1)", body));
}
