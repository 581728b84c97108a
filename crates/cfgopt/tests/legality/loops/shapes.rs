use cfgopt::Target;

use super::counts;

#[test]
fn only_a_branch_on_an_invariant_is_unswitched() {
    for (test, is_unswitched) in [("a < b", true), ("a < i", false), ("s", false)] {
        for arm in ["print i", "goto done", "d = 7 / b; print d"] {
            let body = format!(
                "s = 0; i = 0; L: if {test} goto M; {arm}; M: print s
                s = s + i; i = i + 1; if i < 5 goto L; done: print i"
            );
            let body = format!("# may be long; {body}");
            let unswitched = counts("copyprop,unswitch", Target::Tac, &body).of("unswitch: loops unswitched");
            assert_eq!(unswitched == 1, is_unswitched, "{body}");
        }
    }
}

#[test]
fn a_definition_is_delayed_only_past_what_does_not_need_it() {
    let cases = [
        ("j = i + 1; print i", true),
        ("j = i + 1; k = j * 2; print i; print k", true),
        ("j = i + 1; print j; print i", false),
        ("j = i + 1; k = j * i; print k", false),
        ("j = *p; print i; j2 = j + 1; *p = j2", true),
        ("j = *p; h = i + 2; *p = h; print i", false),
    ];
    for (statements, is_delayed) in cases {
        let body = format!("p = alloc 1; *p = 1; i = 0; L: {statements}; i = j; if i < 9 goto L");
        let delayed = counts("copyprop,out-of-ssa", Target::Tac, &body).of("out-of-ssa: definitions delayed");
        assert_eq!(delayed == 1, is_delayed, "{body}");
    }
}

#[test]
fn copies_for_a_back_edge_keep_what_the_test_and_the_exit_need() {
    for test in ["n < 5", "a < 300", "t < 300"] {
        for after in ["print n", "print a", "print b", "print old", "print t, old"] {
            let body = format!(
                "a = a & 7; b = 1; n = 0; L: old = a; t = a + b; a = b; b = t
                n = n + 1; if {test} goto L; {after}"
            );
            counts("copyprop,fuse,out-of-ssa", Target::Tac, &body);
        }
    }
}

#[test]
fn a_value_sinks_only_to_an_arm_that_has_all_its_readers() {
    let cases = [
        ("v = a * b; if a goto M; print v; M:", true),
        ("v = a * b; if a goto M; print v; M: print v", false),
        ("v = a * b; if a goto M; print a; M: print v", false),
        ("v = *p; if a goto M; print v; M:", true),
        ("v = *p; *p = a; if a goto M; print v; M:", false),
        ("c = a < 3; d = b < 3; e = c && d; if e goto M; print a; M:", true),
        ("c = a < 3; d = b < 3; e = c || d; ifFalse e goto M; print a; M:", true),
    ];
    for (statements, is_sunk) in cases {
        let body = format!("p = alloc 1; *p = b; {statements}; free p");
        assert_eq!(counts("sink", Target::Bril, &body).of("sink: instructions sunk") == 1, is_sunk, "{body}");
    }
}

#[test]
fn cheap_invariants_are_hoisted_only_while_there_are_registers() {
    for (invariants, target, are_left) in
        [(4, Target::Native, false), (20, Target::Native, true), (20, Target::Tac, false)]
    {
        let work: String = (1..=invariants).map(|n| format!("t{n} = a + {n}; s = s * t{n}; ")).collect();
        let body = format!("s = 1; i = 0; L: {work} s = s + a; i = i + 1; if i < 5 goto L; print s");
        assert_eq!(counts("licm", target, &body).of("licm: left for want of registers") > 0, are_left);
    }
}
