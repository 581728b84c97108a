use crate::optimised;

const DECLARATIONS: &str = "global g = 7; global t[16]
    func set(x) {; g = x; if x goto out; throw x; out: return 0; }";

/// How many loads and stores of `p`, `q` and `t` are left.
fn accesses(body: &str) -> usize {
    optimised("memory", DECLARATIONS, body).matches(['[', '*']).count()
}

#[test]
fn what_holds_on_every_way_in_is_known_after_a_join_and_in_a_loop() {
    assert_eq!(accesses("t[0] = a; if b goto J; print b; J: x = t[0]; print x"), 1);
    assert_eq!(accesses("t[0] = a; if b goto J; t[0] = b; J: x = t[0]; print x"), 3);
    assert_eq!(accesses("t[0] = a; L: x = t[0]; t[1] = b; print x; b = b - 1; if b > 0 goto L"), 2);
    assert_eq!(accesses("t[0] = a; L: x = t[0]; t[0] = b; print x; b = b - 1; if b > 0 goto L"), 3);
}

#[test]
fn a_call_that_may_unwind_writes_on_both_of_its_ways_out() {
    let body = "g = 5; call set(a) unwind H; print g; return; H: e = catch; print g";
    assert!(!optimised("memory", DECLARATIONS, body).contains("print 5"));
    let in_a_loop =
        "g = 5; L: print g; call set(a) unwind H; b = b - 1; if b > 0 goto L; return; H: e = catch";
    assert!(!optimised("memory", DECLARATIONS, in_a_loop).contains("print 5"));
}

#[test]
fn every_part_of_an_address_counts() {
    for sum in ["p = t + a; q = t + b", "p = a + t; q = b + t"] {
        for (first, second) in [("p[i]", "q[i]"), ("i[p]", "i[q]")] {
            let body = format!("i = a & 1; {sum}; {first} = 5; x = {second}; print x");
            assert_eq!(accesses(&body), 2, "{body}");
        }
    }
}

#[test]
fn an_object_becomes_variables_only_if_each_index_is_a_constant() {
    assert_eq!(accesses("p = alloc 4; q = p; r = q + 1; *r = a; x = p[1]; y = p[0]; print x, y"), 0);
    for index in ["a", "i"] {
        let body = format!("p = alloc 4; i = a & 3; p[{index}] = 5; x = p[0]; print x");
        assert_eq!(accesses(&body), 2, "{body}");
    }
}

#[test]
fn neither_a_call_nor_an_unknown_pointer_reaches_a_private_object() {
    let start = "p = alloc 9; q = t + b; if a goto J; q = t; J: p[a] = b";
    assert_eq!(accesses(&format!("{start}; *q = 1; x = p[a]; print x")), 2);
    assert_eq!(accesses(&format!("{start}; call set(1); x = p[a]; print x")), 1);
}

#[test]
fn a_loop_that_writes_very_many_cells_writes_them_all() {
    let stores: String = (1..12).map(|cell| format!("t[{cell}] = b; ")).collect();
    let body = format!("t[11] = a; L: x = t[11]; print x; {stores} b = b - 1; if b > 0 goto L");
    assert_eq!(accesses(&body), 13);
}
