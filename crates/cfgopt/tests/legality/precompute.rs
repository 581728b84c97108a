//! A call is run at compile time only if all that it does is known, and allowed.

use cfgopt::{Language, Options, optimize_text};

/// Whether `main` still calls `f(5)`, which has this body.
fn stays(body: &str) -> bool {
    let source = format!(
        "@f(n: int): int {{ one: int = const 1; zero: int = const 0; {body} }}
         @main(x: int) {{ five: int = const 5; r: int = call @f five; print x r; }}"
    );
    let pipeline = cfgopt::registry().parse("sccp,precompute(steps=2000)").unwrap();
    let result = optimize_text(&source, Language::Bril, Language::Bril, &pipeline, &Options::default());
    result.unwrap().text().split_once("@main").unwrap().1.contains("call @f")
}

#[test]
fn a_call_that_ends_well_is_run() {
    assert!(!stays("r: int = mul n n; print r; ret r;"));
    assert!(!stays(
        "p: ptr<int> = alloc n; q: ptr<int> = ptradd p one; store q n; r: int = load q; free p; ret r;"
    ));
    assert!(!stays(
        "c: bool = eq n zero; br c .a .b; .a: ret n; .b: m: int = sub n one; r: int = call @f m; ret r;"
    ));
}

#[test]
fn a_call_that_faults_or_never_ends_stays() {
    for body in [
        ".again: jmp .again;",
        "r: int = call @f n; ret r;",
        "z: int = sub n n; r: int = div n z; ret r;",
        "p: ptr<int> = alloc n; r: int = load p; free p; ret r;",
        "p: ptr<int> = alloc n; q: ptr<int> = ptradd p n; store q n; free p; ret n;",
        "p: ptr<int> = alloc n; free p; store p n; ret n;",
        "p: ptr<int> = alloc n; free p; free p; ret n;",
        "p: ptr<int> = alloc n; ret n;",
        "big: int = const 1000000000000; big: int = mul big n; p: ptr<int> = alloc big; free p; ret n;",
    ] {
        assert!(stays(body), "{body}");
    }
}

#[test]
fn a_call_stays_if_bril_cannot_write_its_values() {
    let power = "big: int = const 9007199254740992; r: int = add big n;";
    assert!(stays(&format!("{power} ret r;")));
    assert!(stays(&format!("{power} print r; ret n;")));
    assert!(!stays(&format!("{power} r: int = sub r big; ret r;")));
}
