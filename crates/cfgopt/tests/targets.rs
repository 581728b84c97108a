//! What each target may be given, where it differs from TAC.

mod common;

use common::{cfgopt, stdout};

const LEVELS: [&str; 3] = ["-O0", "-O1", "-O2"];

/// What the program prints once it is Bril.
fn run_as_bril(source: &str, level: &str, args: &[&str]) -> String {
    let bril = stdout(&[level, "--verify", "--emit=bril", "-"], source);
    stdout(&[&["run", "-", "--"], args].concat(), bril)
}

#[test]
fn a_print_style_does_not_make_a_program_bril() {
    let source = "# print-style: bril
        func f(n) {
            if n goto out
            return 5
        out:
        }
        func main() {
            p = alloc 2
            x = p[1]
            y = call f(1)
            print x, y
            free p
        }";
    for level in LEVELS {
        assert_eq!(run_as_bril(source, level, &[]), "0 0\n", "{level}");
    }
}

#[test]
fn a_pointer_that_is_left_out_of_ssa_is_still_a_pointer_in_bril() {
    let each = |line: fn(usize) -> String| (0..600).map(line).collect::<String>();
    let starts = each(|n| format!("p{n} = m\n"));
    let exits = each(|n| format!("p{n} = m + 1\nif a == {n} goto out\n"));
    let uses = each(|n| format!("x = *p{n}\nsum = sum + x\n"));
    let source =
        format!("func main(a) {{\nm = alloc 2\nm[1] = 1\n{starts}{exits}out:\n{uses}print sum\nfree m\n}}");
    assert_eq!(run_as_bril(&source, "--passes=ssa", &["9"]), "10\n");
}

#[test]
fn every_constant_shift_has_a_form_in_bril() {
    let values = [i64::MIN, i64::MIN + 1, -5, -1, 0, 1, 5, i64::MAX];
    for count in [0, 1, 2, 31, 62, 63, 64, 65, 127, -1] {
        let source = format!("func main(a) {{\nb = a >> {count}\nc = a << {count}\nprint b, c\n}}");
        for value in values {
            let (right, left) = (value.wrapping_shr(count as u32), value.wrapping_shl(count as u32));
            let printed = run_as_bril(&source, "-O1", &[&value.to_string()]);
            assert_eq!(printed, format!("{right} {left}\n"), "{value} by {count}");
        }
    }
}

#[test]
fn the_order_of_two_nans_does_not_show() {
    let source = "func main(z: float) {
            n = z / z
            u = -n
            a = n + u
            b = u + n
            x = bitcast a
            y = bitcast b
            same = x == y
            print same
        }";
    for level in LEVELS {
        assert_eq!(stdout(&["run", level, "-", "0.0"], source), "1\n", "{level}");
        assert_eq!(cfgopt(&["run", "--compare", level, "-", "0.0"], source).status, 0, "{level}");
    }
}

#[test]
fn nothing_that_leaves_32_bits_is_folded_for_nanjing() {
    let source = "FUNCTION main :\na := #65536\nb := a * a\nWRITE b\nc := #2147483647 + #1\nWRITE c\n\
        d := #6 * #7\nWRITE d\nRETURN #0\n";
    let optimized = stdout(&["-O2", "-"], source);
    for kept in ["#65536 * #65536", "#2147483647 + #1", "WRITE #42"] {
        assert!(optimized.contains(kept), "{kept} is not in:\n{optimized}");
    }
}

#[test]
fn inlining_copies_no_dec_for_nanjing() {
    let callee = "FUNCTION g :\nPARAM n\nDEC a 400000\np := &a + n\n*p := n\nq := &a + #4\nRETURN *q\n";
    let calls = "READ x\nARG x\ny := CALL g\nWRITE y\n".repeat(3);
    let optimized = stdout(&["-O2", "-"], format!("{callee}FUNCTION main :\n{calls}RETURN #0\n"));
    assert_eq!(optimized.matches("DEC ").count(), 1, "{optimized}");
}
