//! Byte addresses, and their checks.

use crate::common::cfgopt;
use crate::{faults, prints};

#[test]
fn every_access_is_checked_against_its_object() {
    let declarations = "const fixed = {1}
data open = {i32 1, 2, 3}
global cells[2]
extern data elsewhere
extern global far
func leak() {
    p = slot 8, 8
    return p
}
func leak_alloca() {
    p = alloca 8
    return p
}
func leak_cell() {
    p = &x
    return bytes p
}
func local(k) {
    int a[10]
    a[k] = 1
}
func thrower(out) {
    p = slot 8, 8
    store i64 out, p
    throw 1
}";
    let cases = [
        ("x = load i32 open + 9", "4 bytes at offset 9 of an object of 12 bytes"),
        ("store i8 open + -1, 0", "1 byte at offset -1 of an object of 12 bytes"),
        ("p = slot 0, 1; x = load i8 p", "an object of 0 bytes"),
        ("p = 0; x = load i32 p + 8", "offset 8 from a null pointer"),
        ("p = 1 << 50; x = load i32 p", "points into no object"),
        ("p = &leak; x = load i8 p", "points into no object"),
        ("store i8 fixed, 0", "write to a constant"),
        ("memfill fixed, 0, 1", "write to a constant"),
        ("memcopy fixed, open, 8", "write to a constant"),
        ("p = bytes \"text\"; store i8 p, 0", "write to a constant"),
        ("p = bytes \"text\"; x = load i8 p + 5", "an object of 5 bytes"),
        ("memcopy open, fixed, 9", "9 bytes at offset 0 of an object of 8 bytes"),
        ("n = -1; memfill open, 0, n", "of an object of 12 bytes"),
        ("p = call leak(); q = call leak(); x = load i8 p", "use after free"),
        ("p = call leak_alloca(); x = load i8 p", "use after free"),
        ("p = call leak_cell(); x = load i8 p", "use after free"),
        ("p = alloc 1; free p; q = bytes p; x = load i8 q", "use after free"),
        ("again: q = p; p = slot 8, 8; if q == 0 goto again; x = load i8 q", "use after free"),
        ("p = alloca 8; q = alloca 8; alloca_release p; x = load i8 q", "use after free"),
        (
            "call thrower(open) unwind L; return 0; L: e = catch; p = load i64 open; x = load i8 p",
            "use after free",
        ),
        ("alloca_release open", "no living `alloca`"),
        ("n = -1; p = alloca n", "out of memory"),
        ("p = alloc 1; x = load i64 p", "convert it with `bytes`"),
        ("p = slot 8, 8; x = *p", "use `load` and `store`"),
        ("p = bytes cells; x = load i16 p + 15", "2 bytes at offset 15 of an object of 16 bytes"),
        ("x = load i8 elsewhere", "`elsewhere`, which is defined elsewhere"),
        ("print far", "`far`, which is defined elsewhere"),
        ("p = &far; q = bytes p; x = load i8 q", "`far`, which is defined elsewhere"),
        ("x = 1i32; y = 0i32; z = x urem y", "division by zero"),
        ("x = 1i8; y = 0i8; z = x / y", "division by zero"),
        ("call local(87); call local(88)", "cell 88 of an object of 88 cells"),
        ("p = call malloc(8); free p", "needs `call free(p)`"),
        ("unreachable", "`unreachable` was reached"),
    ];
    faults(declarations, &cases);
}

#[test]
fn addresses_are_aligned_and_subtract_exactly() {
    let source = "data wide align 4096 = {i8 1}
func main() {
    p = slot 3, 64
    q = alloca 5
    print wide & 4095, p & 63, q & 15
    e = expose p
    f = expose q
    d = f - e
    r = e + d
    store i8 r, 7
    x = load i8 q
    end = p + 3
    is_below = p ult end
    print x, end - p, is_below
}";
    prints(source, "0 0 0\n7 3 1\n");
}

#[test]
fn cells_and_bytes_show_the_same_memory() {
    let source = r#"global table[2] = {0x0102, -1}
global small: i8 = -2
global single: f32 = 1.5
data links = {table + 8, small}
func main() {
    p = bytes table
    x = load i8 p + 1
    q = load i64 links
    store i16 q, 0
    print x, table[1]
    r = load i64 links + 8
    store i8 r, 5
    a = &single
    b = bytes a
    bits = load i32 b
    print small, bits
    s = bytes "a\0b"
    text = load i32 s
    empty = bytes ""
    nul = load i8 empty
    print text, nul
}"#;
    prints(source, &format!("1 -65536\n5 {}\n{} 0\n", 1.5_f32.to_bits(), 0x6280_c061));
}

#[test]
fn a_loop_does_not_grow_by_its_slots_or_released_allocas() {
    // Together they would be past the limit of memory.
    let source = "func main() {
again:
    p = slot 100000000, 8
    q = alloca 100000000
    alloca_release q
    n = n + 1
    if n < 50 goto again
    print n
}";
    prints(source, "50\n");
}

#[test]
fn a_fault_is_reported_at_the_authors_lines() {
    let source = r#"func inner() {
#line 40 "prog.c"
    unreachable
}
func main() {
#line 7
    call inner()
}"#;
    let expected =
        "fault: prog.c:40: `unreachable` was reached\n  in inner, prog.c:40\n  in main, prog.c:7\n";
    assert_eq!(cfgopt(&["run", "--from", "tac", "-"], source).stderr, expected);
}
