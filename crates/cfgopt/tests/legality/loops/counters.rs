use cfgopt::Target;

use super::{counts, narrow_loop};

#[test]
fn a_counter_is_widened_only_if_it_cannot_wrap() {
    let cases = [
        ("x", "< y", 1, "(int) i", true),
        ("x", "< y", 1, "zext i64 i", false),
        ("0i8", "< y", 1, "zext i64 i", true),
        ("x", "<= y", 1, "(int) i", false),
        ("x", "<= 126", 1, "(int) i", true),
        ("x", "< y", 2, "(int) i", false),
        ("x", "< 126", 2, "(int) i", true),
        ("x", "< 127", 2, "(int) i", false),
        ("x", "ult y", 1, "zext i64 i", true),
        ("x", "ult y", 1, "(int) i", false),
        ("x", "> y", -1, "(int) i", true),
        ("x", ">= y", -1, "(int) i", false),
        ("100i8", "> 0", -1, "zext i64 i", true),
        ("x", "> y", 1, "(int) i", false),
        ("x", "!= y", 1, "(int) i", false),
    ];
    for (start, stays, step, extension, is_widened) in cases {
        let body = narrow_loop(start, stays, step, &format!("w = {extension}; print w"));
        for passes in ["copyprop,widen", "copyprop,rotate,widen"] {
            let widened = counts(passes, Target::Native, &body).of("widen: counters widened");
            assert_eq!(widened == 1, is_widened, "{passes}: {body}");
        }
    }
}

#[test]
fn a_counter_that_starts_below_its_bound_meets_it_before_it_wraps() {
    for (start, is_widened) in [("0i8", true), ("x", false)] {
        let body = narrow_loop(start, "!= y", 1, "w = zext i64 i; print w");
        let widened = counts("copyprop,rotate,widen", Target::Native, &body).of("widen: counters widened");
        assert_eq!(widened == 1, is_widened, "{body}");
    }
}

#[test]
fn arithmetic_on_a_counter_is_widened_only_if_it_cannot_wrap() {
    let cases = [
        ("i + 28", true),
        ("i + 29", false),
        ("i + -128", true),
        ("i * -1", true),
        ("i << 1", false),
        ("i + y", false),
    ];
    for (operation, is_widened) in cases {
        let body = narrow_loop("0i8", "< 100", 1, &format!("j = {operation}; w = (int) j; print w"));
        let widened = counts("copyprop,widen", Target::Native, &body).of("widen: counters widened");
        assert_eq!(widened == 1, is_widened, "{body}");
    }
}

#[test]
fn narrow_products_and_shifts_get_counters_unless_an_address_would_apply_them() {
    for (operation, target, is_reduced) in [
        ("i * 7", Target::Native, true),
        ("i << 4", Target::Native, true),
        ("i << 2", Target::Native, false),
        ("i << 2", Target::Tac, true),
    ] {
        let body = narrow_loop("x", "< y", 1, &format!("j = {operation}; k = j + y; print k"));
        let made = counts("strength-reduce", target, &body).of("strength-reduce: counters made");
        assert_eq!(made == 1, is_reduced, "{body}");
    }
}

#[test]
fn a_test_moves_only_to_a_counter_that_takes_no_value_twice() {
    let cases = [
        ("< 64", 4, "", true),
        ("< 65", 4, "", false),
        ("< y", 3, "", true),
        ("< y", 4, "", false),
        ("<= y", 1, "", false),
        ("< 9", 4, "print i", false),
    ];
    for (stays, step, more, is_moved) in cases {
        let body = format!(
            "t = (i8) a; {}",
            narrow_loop("0i8", stays, 1, &format!("print t; {more}; t = t + {step}"))
        );
        let moved = counts("copyprop,rotate,sccp,move-tests,dce", Target::Native, &body)
            .of("move-tests: tests moved");
        assert_eq!(moved == 1, is_moved, "{body}");
    }
}

#[test]
fn a_counter_goes_only_if_its_multiple_cannot_wrap() {
    let cases = [
        ("0i8", "< 31", 1, "j = i * 4", true),
        ("0i8", "< 32", 1, "j = i * 4", false),
        ("0i8", "< 32", 1, "j = i * -4", true),
        ("0i8", "< 33", 1, "j = i * -4", false),
        ("0i8", "< 20", 1, "j = i << 2; j = j + 47", true),
        ("0i8", "< 20", 1, "j = i << 2; j = j + 48", false),
        ("0i8", "< 20", 1, "j = i * 3; j = j + y", false),
        ("0i8", "< 20", 1, "j = i * y", false),
        ("0i8", "< 20", 1, "j = i * 3; print i", false),
        ("0i8", "< m", 1, "j = i * 8", true),
        ("0i8", "<= m", 1, "j = i * 8", false),
        ("0i8", "< y", 1, "j = i * 3", false),
        ("m", "> -9", -3, "j = i * 7", true),
        ("x", "> 0", -1, "j = i * 3", false),
        ("0i8", "ult 9", 1, "j = i * -3", false),
    ];
    for (start, stays, step, multiple, is_moved) in cases {
        let body = format!(
            "m = (i8) b; m = m & 15; {}",
            narrow_loop(start, stays, step, &format!("{multiple}; print j"))
        );
        let moved = counts("strength-reduce", Target::Tac, &body).of("strength-reduce: tests moved");
        assert_eq!(moved == 1, is_moved, "{body}");
    }
}

#[test]
fn two_counters_go_together_if_they_meet_and_have_one_factor() {
    let cases = [
        ("i < j", "j - 1", 4, true),
        ("j >= i", "j - 2", 4, true),
        ("i < j", "j - 1", 3, false),
        ("i < j", "j + 1", 4, false),
        ("i > j", "j - 1", 4, false),
        ("i != j", "j - 1", 4, false),
    ];
    for (stays, next, factor, is_moved) in cases {
        let body = format!(
            "i = (i8) a; i = i & 7; j = (i8) b; j = j & 15
             L: s = i * 4; t = j * {factor}; print s, t; i = i + 1; j = {next}; if {stays} goto L"
        );
        let moved = counts("strength-reduce", Target::Tac, &body).of("strength-reduce: tests moved");
        assert_eq!(moved == 1, is_moved, "{body}");
    }
}

#[test]
fn only_polynomials_have_closed_forms() {
    let cases = [
        ("s = s + y", true),
        ("s = s - i", true),
        ("q = i * i; s = q + s", true),
        ("q = i * i; q = q * i; s = s + q", false),
        ("s = i - s", false),
        ("s = s + s", false),
        ("s = s ^ i", false),
        ("if i goto M; s = s + 1; M:", false),
        ("s = s + i; print i", false),
    ];
    for (step, is_closed) in cases {
        for (stays, stride) in [("< y", 1), ("<= y", 3), ("uge y", -2), ("!= y", -1)] {
            let body = format!("s = 5i8; {} print s, i", narrow_loop("x", stays, stride, step));
            for passes in ["copyprop,closed-forms", "copyprop,rotate,closed-forms"] {
                let bypassed = counts(passes, Target::Native, &body).of("closed-forms: loops bypassed");
                assert_eq!(bypassed == 1, is_closed, "{passes}: {body}");
            }
        }
    }
}

#[test]
fn sums_are_exact_when_their_products_wrap() {
    let n: i128 = 5_000_000_001;
    let (sum, squares) = (n * (n - 1) / 2, (n - 1) * n * (2 * n - 1) / 6);
    let body = "s = 0; t = 0; i = 0; L: if i >= a goto E; s = s + i; q = i * i; t = t + q; i = i + 1; goto L
        E: print s, t";
    let source = format!("func main(a, b) {{\n{body}\n}}").replace(';', "\n");
    for target in [Target::Tac, Target::Native] {
        let mut module = cfgopt::Language::Tac.read(&source, &Default::default()).unwrap();
        cfgopt::optimize(&mut module, cfgopt::Level::O2, target);
        assert_eq!(
            super::output(&module, [n as i64, 0], 100),
            Some(format!("{} {}\n", sum as i64, squares as i64))
        );
    }
}

#[test]
fn unrolling_needs_a_limit_that_the_target_can_find_without_wrapping() {
    let cases = [
        ("0i8", "< y", 1, Target::Tac, true),
        ("x", "< y", 1, Target::Tac, false),
        ("x", "< y", 1, Target::Native, true),
        ("x", "<= y", 1, Target::Native, true),
        ("x", "ugt y", -3, Target::Native, true),
        ("0i8", "< 100", 1, Target::Tac, true),
        ("0i8", "< 101", 1, Target::Tac, true),
        ("x", "!= y", 3, Target::Native, true),
        ("x", "!= y", 1, Target::Tac, false),
        ("x", "> y", 1, Target::Native, false),
    ];
    for (start, stays, step, target, is_unrolled) in cases {
        let body = format!("s = 1i8; {} print s, i", narrow_loop(start, stays, step, "s = s * 3; s = s ^ i"));
        let unrolled = counts("copyprop,rotate,unroll-partly(size=60)", target, &body)
            .of("unroll-partly: loops unrolled");
        assert_eq!(unrolled == 1, is_unrolled, "{body}");
    }
}
