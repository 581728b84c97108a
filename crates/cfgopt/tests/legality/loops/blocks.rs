use cfgopt::Target;

use super::counts;

/// A loop over 9 offsets `o` of 4 bytes, among numbered bytes. `p` and `q` are `a` and `b` bytes into one
/// object, and `r` is in another.
fn over_memory(is_rising: bool, statements: &str) -> String {
    let (start, step, test) = if is_rising { (0, 4, "< 36") } else { (32, -4, ">= 0") };
    format!(
        "m = slot 64, 8; r = slot 64, 8; k = 0
        N: n = (i8) k; store i8 m + k, n; n = ~n; store i8 r + k, n; k = k + 1; if k < 64 goto N
        a = a & 15; b = b & 15; p = m + a; q = m + b; o = {start}
        L: {statements}; o = o + {step}; if o {test} goto L
        k = 0; S: u = load i64 m + k; w = load i64 r + k; print u, w; k = k + 8; if k < 64 goto S"
    )
}

#[test]
fn stores_become_block_operations_only_if_they_are_dense_and_independent() {
    let cases = [
        ("store i32 p + o, 0", 1),
        ("store i32 p + o, 0x07070707", 1),
        ("store i32 p + o, 7", 0),
        ("store i16 p + o, 0", 0),
        ("store i64 p + o, 0", 0),
        ("store volatile i32 p + o, 0", 0),
        ("if a == o goto M; store i32 p + o, 0; M:", 0),
        ("store i32 p + o, 0; print o", 0),
        ("v = load i32 q + o; store i32 p + o, v", 1),
        ("v = load i32 r + o; store i32 p + o, v", 1),
        ("v = load i32 q; store i32 p + o, v", 0),
        ("h = 32 - o; v = load i32 r + h; store i32 p + o, v", 0),
        ("v = load volatile i32 r + o; store i32 p + o, v", 0),
        ("store i32 p + o, 0; store i32 r + o, -1", 2),
        ("store i32 p + o, 0; store i32 q + o, -1", 0),
        ("v = load i32 r + o; store i32 r + o, 0; store i32 p + o, v", 0),
    ];
    for (statements, operations) in cases {
        for is_rising in [true, false] {
            let body = over_memory(is_rising, statements);
            let made = |target| {
                counts("copyprop,closed-forms", target, &body).of("closed-forms: block operations made")
            };
            assert_eq!((made(Target::Native), made(Target::Tac)), (operations, 0), "{statements}");
        }
    }
}

#[test]
fn an_address_is_regrouped_only_if_that_saves_work_in_the_loop() {
    let cases = [
        ("h = o + b; e = m + h", true),
        ("h = o + 3; e = m + h", true),
        ("h = o >> 2; h = h + b; h = h - -1; h = h << 1; e = m + h", true),
        ("e = m + o", false),
        ("h = q - m; h = h ^ o; e = m + h", false),
        ("g = m + o; h = g - m; e = r + h", false),
    ];
    for (address, is_regrouped) in cases {
        let body = over_memory(true, &format!("{address}; store i8 e, 9"));
        let regrouped = counts("copyprop,shape-addresses,memory", Target::Native, &body);
        assert_eq!(regrouped.of("shape-addresses: addresses regrouped") == 1, is_regrouped, "{address}");
    }
}
