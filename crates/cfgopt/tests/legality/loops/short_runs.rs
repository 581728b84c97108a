//! For Bril, a loop of few trips must not pay for what speeds up one of many.

use cfgopt::{Language, Level, Module, Target, interp};

/// What `main(n, 3)` prints, and how many instructions that takes.
fn run(module: &Module, n: u64) -> (Vec<u8>, u64) {
    let options =
        interp::Options { args: vec![n.to_string(), "3".to_owned()], count: true, ..Default::default() };
    let mut output = Vec::new();
    let count = interp::run(module, &options, &mut &b""[..], &mut output).unwrap().count;
    (output, count.unwrap())
}

#[test]
fn no_number_of_trips_gets_slower_and_many_get_faster() {
    // Each with the share of its instructions, in percent, that 100 trips from a literal may keep.
    let bodies = [
        ("s: int = add s i;", 5),
        ("s: int = add s k;", 5),
        ("t: int = mul i i; s: int = add s t;", 6),
        ("s: int = mul s k;", 40),
        ("t: int = mul i k; t: int = add t n; print t;", 60),
        ("t: int = div n k; s: int = mul s t; print s;", 45),
        ("c: bool = eq i k; br c .yes .no; .yes: s: int = const 7; .no: print s;", 72),
    ];
    for (body, share) in bodies {
        for (start, stays) in [("const 0", "lt"), ("const 1", "le"), ("id k", "lt")] {
            let source = format!(
                "@main(n: int, k: int) {{
                   one: int = const 1; s: int = const 1; i: int = {start};
                 .test: go: bool = {stays} i n; br go .body .done;
                 .body: {body} i: int = add i one; jmp .test;
                 .done: print s; }}"
            );
            let read = |text: &str| Language::Bril.read(text, &Default::default()).unwrap();
            for level in [Level::O1, Level::O2] {
                let (original, mut module) = (read(&source), read(&source));
                cfgopt::optimize(&mut module, level, Target::Bril);
                let text = Language::Bril.write(&module, Default::default()).unwrap();
                for n in (0..20).chain([100]) {
                    let ((expected, before), (output, after)) = (run(&original, n), run(&read(&text), n));
                    assert_eq!(output, expected, "{n}: {source}\n{text}");
                    let limit = if (n, level) == (100, Level::O2) && start != "id k" {
                        before * share / 100
                    } else {
                        before
                    };
                    assert!(after <= limit, "{n} takes {after} of {before}: {source}\n{text}");
                }
            }
        }
    }
}
