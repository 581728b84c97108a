use crate::optimised;

const DECLARATIONS: &str = "data d = {1, 2, 3, 4}
    const k = {i8 1, 2, i16 3, \"abcd\", i64 0, d + 8}
    func poke() {; store i64 d, 9; }";

fn after_memory(body: &str) -> String {
    optimised("memory,dce", DECLARATIONS, body)
}

fn loads(body: &str) -> usize {
    after_memory(body).matches("load").count()
}

#[test]
fn any_bytes_of_a_split_slot_can_be_read_and_written() {
    let start = "s = slot 16, 8; w = a * 81985529216486895; w = w - b; store i64 s, w; store i64 s + 8, -2";
    for (stored, loaded) in ["i8", "i16", "i32", "i64"].into_iter().flat_map(|a| [(a, "i16"), (a, "i64")]) {
        for (to, from) in [(0, 0), (1, 0), (0, 1), (3, 2), (7, 6), (5, 8)] {
            let body = format!(
                "{start}; n = b - 77; v = ({stored}) n; store {stored} s + {to}, v
                x = load {loaded} s + {from}; y = load i64 s; z = load f32 s + 4; print x, y, z"
            );
            assert!(!after_memory(&body).contains("slot"), "{body}");
        }
    }
}

#[test]
fn a_slot_is_split_through_copies_and_fills_of_a_known_size() {
    let start = "s = slot 24, 8; memfill s, 129, 24; store i64 s, a; u = s + 3; n = b + 9";
    for (block, is_split) in [
        ("memcopy u, s, 13", true),
        ("memcopy s, u, 13", true),
        ("memcopy u, d, 11", true),
        ("memcopy d, u, 11", true),
        ("memcopy u, s, n", false),
        ("memfill u, b, 11", false),
    ] {
        let body =
            format!("{start}; {block}; x = load i64 s; y = load i64 s + 8; z = load i64 d; print x, y, z");
        assert_eq!(!after_memory(&body).contains("slot"), is_split, "{body}");
    }
}

#[test]
fn a_block_changes_only_its_own_bytes() {
    for (size, left) in [("16", 0), ("17", 1), ("n", 1)] {
        let body =
            format!("n = b + 15; store i64 d + 16, a; memcopy d, k, {size}; x = load i64 d + 16; print x");
        assert_eq!(loads(&body), left, "{body}");
    }
    assert_eq!(loads("memfill d, 3, 24; x = load i32 d + 20; print x"), 0);
    assert_eq!(loads("memfill d, 3, 24; x = load i32 d + 21; print x"), 1);
}

#[test]
fn a_load_takes_its_part_of_a_stored_value() {
    assert_eq!(loads("store i64 d, a; x = load i16 d; y = load f64 d; print x, y"), 0);
    assert_eq!(loads("store i32 d, -65535i32; x = load i16 d + 2; print x"), 0);
    assert_eq!(loads("store i32 d, 7i32; x = load i64 d; print x"), 1);
}

#[test]
fn only_data_that_cannot_change_is_folded() {
    assert_eq!(loads("x = load i32 k + 3; p = load i64 k + 16; e = p == d; print x, e"), 0);
    assert_eq!(loads("call poke(); x = load i64 d; print x"), 1);
}

#[test]
fn values_meet_in_a_phi_and_one_way_in_may_load_for_itself() {
    let join = |other: &str, before: &str| {
        after_memory(&format!(
            "if a goto T; {other}; goto J; T: store i64 d, b; J: {before}; x = load i64 d; print x"
        ))
    };
    assert!(!join("store i64 d, 5", "print a").contains("load"));
    let loads_after_join = |result: String| result[result.find("J:").unwrap()..].contains("load");
    assert!(!loads_after_join(join("call poke()", "n = a")));
    assert!(loads_after_join(join("call poke()", "print a")));
}

#[test]
fn a_pointer_that_walks_one_object_stays_in_it() {
    let walk = |next: &str| {
        loads(&format!(
            "s = slot 64, 8; p = s; n = 2; L: store i64 d, a; store i64 p, b; x = load i64 d; print x
            {next}; n = n - 1; if n > 0 goto L; print n"
        ))
    };
    assert_eq!((walk("p = p + 8"), walk("p = d")), (0, 1));
}

#[test]
fn a_load_within_a_slot_cannot_fault() {
    for (offset, is_hoisted) in [(8, true), (9, false)] {
        let body = format!(
            "s = slot 16, 8; store i8 s + a, 1i8; L: print b; if b < 9 goto N; x = load i64 s + {offset}
            print x; N: b = b - 1; if b > 0 goto L"
        );
        let result = optimised("licm", "", &body);
        assert_eq!(result.find("load") < result.find("L:"), is_hoisted, "{result}");
    }
}
