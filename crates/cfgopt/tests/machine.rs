//! The text of machine types, data and source lines, and the joining of modules.

mod common;

use cfgopt::formats::tac;
use cfgopt::ir::{BinaryOp, Data, Fields, Item, Linkage, Literal, Scalar, Type, UnaryOp};
use cfgopt::{Behaviour, Language, Level, Module, ModuleBuilder, Target};
use common::{cfgopt, stdout};

fn read(text: &str) -> Module {
    Language::Tac.read(text, &Default::default()).unwrap_or_else(|errors| panic!("{errors}\n{text}"))
}

fn output(module: &Module) -> String {
    let behaviour = Behaviour::of(module, &Default::default(), b"").unwrap();
    assert_eq!(behaviour.ending, cfgopt::interp::Ending::Exited(0));
    String::from_utf8(behaviour.output).unwrap()
}

/// The message, with any help, for a file that has an error on its last line but one.
fn error(text: &str) -> String {
    let stderr = cfgopt(&["-O0", "-"], text).stderr;
    assert!(stderr.contains(&format!("<stdin>:{}:", text.lines().count() - 1)), "{text}\n{stderr}");
    let notes = stderr.lines().filter_map(|line| line.split_once("error: ").or(line.split_once("= help: ")));
    notes.map(|(_, note)| note).collect::<Vec<_>>().join("; ")
}

#[test]
fn a_type_error_names_both_types_and_the_cast() {
    let cases = [
        ("x = a + n", "a value of type `int` is used where `i32` is needed; convert it with `(i32)`"),
        (
            "x = load i8 n + a",
            "a value of type `i32` is used where `int` is needed; \
            convert it with `(int)`, or with `zext i64` for unsigned numbers",
        ),
        (
            "store f32 n, a",
            "a value of type `i32` is used where `f32` is needed; \
            convert it with `(f32)`, or with `utof f32` for unsigned numbers",
        ),
        (
            "x = y + (float) n",
            "a value of type `float` is used where `f32` is needed; convert it with `(f32)`",
        ),
        (
            "call printf(\"\", y)",
            "a value of type `f32` is used where `float` is needed; convert it with `(float)`",
        ),
        (
            "x = load i8 \"text\"",
            "a value of type `str` is used where `int` is needed; its byte address is `bytes s`",
        ),
        ("store i8 n, 256", "256 does not fit in an `i8`"),
        ("x = 256i8", "this number does not fit in its type"),
        ("x = zext i8 a", "`zext` cannot make an `i8` of an `i32`; convert it with `(i8)`"),
        ("x = zext a", "`zext` needs the type of its result; write it as in `zext i64 x`"),
        ("x = select n, a", "expected `,`, as `select` has 3 operands, but the statement ends"),
        ("va_start n", "`va_start` needs a function whose parameters end with `...`"),
        ("switch a [-1: L, 0xffffffff: L] default L", "the switch has two cases for -1"),
        (
            "x = (struct<i8, bool>) n",
            "expected `i8`, `i16`, `i32`, `i64`, `f32`, `f64`, `struct<…>` or `union<…>`",
        ),
    ];
    for (line, message) in cases {
        let text =
            format!("extern printf(format: str, ...)\nfunc f(a: i32, y: f32, n: int) {{\nL:\n{line}\n}}\n");
        assert_eq!(error(&text), message, "{line}");
    }
    assert!(error("func f(n) {\nx = slot n, 8\n}").starts_with("a slot needs a literal size"));
}

#[test]
fn an_error_in_an_initialiser_has_its_own_line() {
    let cases = [
        ("data d = {1,\ni8 300\n}", "this is no `i8`; put its type before it, as in `f64 0.5`"),
        ("data d = {1,\nlost\n}", "`lost` is not declared; if it is C's, add an `extern` line"),
        ("data d = {1,\n2 3\n}", "expected `,` or `}`"),
        ("data d = {\"\\x4\"\n}", "`\\x` takes two hexadecimal digits"),
        ("data d = {zero 2147483648, 1\n}", "data has at most 2 GiB"),
        ("data d align 3 = {1\n}", "an alignment is a power of two, up to 4096"),
        ("global a[1] = {1, 2\n}", "the array has 1 cells, but 2 values are given"),
        ("global a[2]: int = {1,\n2.5\n}", "a value of type `float` is given where `int` is needed"),
        (
            "constructor f\nfunc f(a) { return }",
            "a constructor is a function that has no parameters, and returns no struct",
        ),
    ];
    for (text, message) in cases {
        assert_eq!(error(text), message, "{text}");
    }
}

#[test]
fn structs_that_the_conventions_treat_alike_print_alike() {
    let cases = [
        ("struct<i8, i32>", "struct<i32[2]>"),
        ("struct<struct<f32, f32>, f32>", "struct<f32[3]>"),
        ("struct<f32, f32, i8>", "struct<f32[2], i32>"),
        ("struct<i8, f32, f32>", "struct<i32[2], f32>"),
        ("struct<f32, f64>", "struct<f64, f32>"),
        ("union<f32, f64>", "struct<f32, align 8>"),
        ("union<f64, i8[3]>", "struct<i64>"),
        ("struct<f64[2][2]>", "struct<f64[4]>"),
        ("struct<f64[5]>", "struct<i64[5]>"),
        ("struct<f64, align 16>", "struct<f64, align 16>"),
        ("struct<i8[5], memory>", "struct<i8[5], memory>"),
        ("struct<>", "struct<i8[0]>"),
    ];
    for (written, printed) in cases {
        let [written, printed] = [written, printed].map(|ty| format!("extern f(s: {ty})\n"));
        assert_eq!([&written, &printed].map(|text| tac::write(&read(text))), [printed.as_str(); 2]);
    }
}

#[test]
fn a_word_of_machines_is_a_variable_where_the_body_shows_that() {
    let cases = [
        ("x: i8 = 200\nprint x", "-56"),
        ("goto x\nx: i8 = 200\nprint i8", "200"),
        ("x: i8 = 200\nprint i8", "200"),
        ("i8 = 1\nx: i8 = 200\nprint x, i8", "-56 1"),
        ("%1 = -3\n%2 = abs %1\nprint %2 umin %2", "3"),
        ("abs = 7\n%1 = -3\nx = abs %1\nprint x", "3"),
        ("abs = 7\nx = abs %4\nprint x", "3"),
        ("n = 3\nprint abs -n", "3"),
        ("abs = 7\nn = 3\nprint abs -n", "4"),
        ("neg = 7\nprint neg min 2, neg min -1i64", "2 -1"),
        ("select = 2\nx = select -1, select, 3\nprint x", "2"),
    ];
    for (code, expected) in cases {
        let module = read(&format!("func main() {{\n{code}\n}}\n"));
        assert_eq!(output(&module).trim_end(), expected, "{code}");
        let printed = tac::write(&module);
        assert_eq!(
            output(&tac::read_loose(&printed, &Default::default()).unwrap()).trim_end(),
            expected,
            "{printed}"
        );
    }
    assert_eq!(cfgopt(&["run", "-", "--set", "bytes=6"], "x = bytes *4").stderr, "x = 24\n");
}

#[test]
fn source_lines_survive_printing_and_show_in_faults_and_errors() {
    let text = "#line 3 \"a.c\"\nfunc half(n) {\n#line 4\n    x = 1 / n\n    return x\n}\n\
        #line 9 \"dir\\\\b.c\"\nfunc main(n) {\n    y = call half(n)\n    print y\n}\n";
    for level in ["-O0", "-O2"] {
        let printed = stdout(&[level, "-"], text);
        assert_eq!(stdout(&["-O0", "-"], &printed), printed);
        let fault = cfgopt(&["run", "-", "0"], &printed).stderr;
        assert!(fault.starts_with("fault: a.c:4: division by zero"), "{printed}\n{fault}");
    }
    assert!(
        cfgopt(&["-"], text.replace("print y", "goto lost")).stderr.contains("this comes from dir\\b.c:9")
    );
    assert_eq!(stdout(&["-O0", "-"], "#line 3 of the book\n#line 4\nprint 1\n"), "print 1\n");
}

#[test]
fn an_undeclared_function_of_c_gives_a_float_only_where_it_is_used_as_c_would() {
    let printed = |code: &str| stdout(&["-O0", "-"], code);
    assert_eq!(printed("x = sqrt(2.0)\nprint x"), "x: float = call sqrt(2.0)\nprint x\n");
    assert_eq!(printed("x = atof(\"1\")\nprint x"), "x: float = call atof(\"1\")\nprint x\n");
    assert_eq!(printed("x = pow(2, 3)\nprint x"), "x = call pow(2, 3)\nprint x\n");
    assert_eq!(
        printed("x = call floor(2.5)\ny = x % 2\nprint y"),
        "x: int = call floor(2.5)\ny = x % 2\nprint y\n"
    );
}

#[test]
fn other_languages_refuse_what_only_machines_have() {
    for language in ["bril", "nju"] {
        let text = "func main() {\n    n = read\n    x = n udiv 3\n    print x\n}\n";
        let refusal = cfgopt(&["-O2", "--verify", "--emit", language, "-"], text).stderr;
        assert!(refusal.contains("has none of the types") && refusal.contains("<stdin>:3:"), "{refusal}");
    }
}

fn join(texts: &[&str]) -> Result<Module, String> {
    let parts = ["a.tac", "b.tac"].into_iter().zip(texts).map(|(name, text)| (name.to_owned(), read(text)));
    Module::join(parts.collect()).map_err(|error| error.to_string())
}

#[test]
fn joined_modules_share_their_names_unless_those_are_private() {
    let main = "global counter = 40\nprivate func own() {\nreturn 1\n}\nfunc step() {\nreturn 2\n}\n\
        func main() {\ncall bump()\nprint counter, own(), theirs()\n}";
    let other = "extern global counter\nextern step()\nprivate data table = {own}\nprivate func own() {\nreturn 7\n}\n\
        func bump() {\ncounter = counter + step()\n}\nfunc theirs() {\nf = load i64 table\nreturn call *f()\n}";
    for texts in [[main, other], [other, main]] {
        let mut module = join(&texts).unwrap();
        assert_eq!(output(&module), "42 1 7\n");
        cfgopt::optimize(&mut module, Level::O2, Target::Tac);
        assert_eq!(output(&read(&tac::write(&module))), "42 1 7\n");
    }
}

#[test]
fn modules_that_disagree_are_not_joined() {
    let cases = [
        (
            ["global n", "global n"],
            "`n` is defined in both a.tac and b.tac; declare it `extern` in one to share it, or `private` to have two",
        ),
        (["extern global n", "global n: i32"], "b.tac has `global n: i32`, but a.tac has `global n: int`"),
        (["func f(x: f32) {\n}", "extern f(x)"], "a.tac has `f(f32): int`, but b.tac has `f(int): int`"),
        (
            ["func f(x) {\n}", "func main() {\ncall f()\n}"],
            "b.tac:2: this call does not fit `f(int): int`; declare that with an `extern` line",
        ),
        (["print 1", "print 2"], "both a.tac and b.tac have statements outside functions"),
    ];
    for (texts, message) in cases {
        assert_eq!(join(&texts).unwrap_err(), message);
    }
}

#[test]
fn the_builder_has_all_that_the_text_has() -> Result<(), Box<dyn std::error::Error>> {
    let pair = Type::from(Fields::of(Scalar::F32).then(Fields::of(Scalar::I8)).layout().unwrap());
    let mut module = ModuleBuilder::new();
    let printf = module.external("printf", &[("format", Type::STR)], Type::I32)?;
    let second = module.function("second", &[("pair", pair)], Type::I8)?;
    let first = module.function("first", &[("count", Type::I32)], Type::I32)?;
    let main = module.function("main", &[], Type::INT)?;
    module.make_variadic(printf)?;
    module.make_variadic(first)?;
    module.set_linkage(second, Linkage::Export)?;
    let items = vec![Item::Zeros(4), Item::Text([200].into()), Item::Zeros(3)];
    let bytes = module.data("bytes", Data { items, align: 4, is_const: true })?;
    let cells = module.array("cells", Type::INT, 2)?;
    module
        .initialise(cells, vec![Item::Value(Literal::Int(3)), Item::Address { symbol: first, offset: 0 }])?;

    let mut f = module.define(second);
    f.in_file("pair.c");
    f.at(7, 1);
    let field = f.load_bytes(Type::I8, f.params()[0], 4);
    f.ret(field);
    f.finish()?;

    let mut f = module.define(first);
    let list = f.slot(32, 8);
    f.va_start(list);
    let value = f.va_arg(Type::I32, list);
    f.ret(value);
    f.finish()?;

    let mut f = module.define(main);
    let copy = f.alloca(8);
    f.memcopy(copy, bytes, 8);
    let copy = f.cast(pair, copy);
    let byte = f.call(second, &[copy]);
    let half = f.binary(BinaryOp::UShr, byte, 1);
    let (signed, unsigned) = (f.cast(Type::I32, byte), f.convert(UnaryOp::ZeroExtend, Type::I32, byte));
    let (callee, one) = (f.load(Type::INT, cells, 1), f.literal(Type::I32, 1));
    let passed = f.call_variadic(Type::I32, callee, &[one], &[unsigned]);
    let (chosen, format) = (f.select(half, signed, 0), f.string("%d %d\n"));
    f.call(printf, &[format, chosen, passed]);
    f.ret(0);
    f.finish()?;

    let module = module.finish()?;
    let printed = tac::write(&module);
    assert!(printed.contains("export func second(pair: struct<i32[2]>): i8"), "{printed}");
    assert!(printed.contains("#line 7 \"pair.c\""), "{printed}");
    assert_eq!([output(&module), output(&read(&printed))], ["-56 200\n"; 2]);
    Ok(())
}

#[test]
fn the_builder_names_the_line_and_both_types_of_a_mismatch() {
    let mut module = ModuleBuilder::new();
    let add = module.function("add", &[("a", Type::I32), ("b", Type::INT)], Type::I32).unwrap();
    let mut f = module.define(add);
    f.in_file("add.c");
    f.at(40, 1);
    let sum = f.binary(BinaryOp::Add, f.params()[0], f.params()[1]);
    f.ret(sum);
    assert_eq!(
        f.finish().unwrap_err().to_string(),
        "in `add`, line 40: an operand should be of type `i32`, but is of type `int`; convert it with `cast`"
    );
}

#[test]
fn the_manual_shows_its_example_as_it_is() {
    let [page, program] = ["docs/back-end.md", "fixtures/machine/words.tac"]
        .map(|name| std::fs::read_to_string(common::root().join(name)).unwrap());
    assert!(page.contains(&program));
}

#[test]
fn an_indirect_call_that_could_reach_c_keeps_its_integers() {
    let takes_floats = "extern f(a: f64, b: f64): i32\ndata table = {f}\n";
    for code in [
        "target = load i64 p\nr: i32 = call *target(n, n)",
        "r: i32 = call *p(n, ..., n)",
        "store i64 p, g\nr: i32 = call *p(n, n)",
    ] {
        let text =
            format!("{takes_floats}extern g(a: i64, ...): i32\nfunc h(p, n) {{\n{code}\nreturn r\n}}\n");
        assert!(!stdout(&["-O0", "-"], &text).contains("(float)"), "{code}");
    }
}

#[test]
fn unreachable_code_takes_its_types_from_the_lines_above() {
    let text = "func main() {\nreturn 0\ni = 4i8\nL: i = i - 1\nif i != 0 goto L\nprint (i)\n}\n";
    let printed = tac::write(&tac::read_loose(text, &Default::default()).unwrap());
    assert!(printed.contains("i = i - 1"), "{printed}");
}
