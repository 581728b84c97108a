//! What only WebAssembly has: its structure and limits, imports and exports, and the layer under the runtime.

use cfgopt::bench::Shape;
use cfgopt::{Language, Level};

use crate::common::{cfgopt, stdout};
use crate::{Folder, Kind};

/// The instructions of one function, with a space between each two.
fn code(source: &str, name: &str) -> String {
    let text = stdout(&["-O0", "--emit=wat", "-"], source);
    let lines = text.lines().skip_while(|line| !line.starts_with(&format!("  (func ${name} "))).skip(1);
    let lines = lines
        .take_while(|&line| line != "  )")
        .filter_map(|line| line.split(";;").next()?.split("(;").next());
    lines.map(str::trim).collect::<Vec<_>>().join(" ")
}

fn size(source: &str) -> usize {
    let module = Language::Tac.read(source, &Default::default()).unwrap();
    cfgopt::build_wasm(module, Level::O0).unwrap().binary().len()
}

#[test]
fn a_value_with_one_use_stays_on_the_stack() {
    let source = "func f(a, b) {\nt = call f(a, 1)\nu = call f(b, 2)\nt = t * u\nreturn a + t\n}";
    let expected =
        "local.get $a local.get $a i64.const 1 call $f local.get $b i64.const 2 call $f i64.mul i64.add";
    assert_eq!(code(source, "f"), expected);
}

#[test]
fn a_load_does_not_pass_a_store_nor_a_call_another() {
    let load = code("func f(p, q) {\nx = load i64 p\nstore i64 q, 1\nreturn x\n}", "f");
    assert!(load.find("i64.load").unwrap() < load.find("i64.store").unwrap(), "{load}");
    let calls = code("func f() {\nx = call first()\ny = call second()\nreturn y - x\n}", "f");
    assert!(calls.find("$first").unwrap() < calls.find("$second").unwrap(), "{calls}");
}

#[test]
fn variables_that_never_live_together_share_a_local() {
    let steps: String = (1..100).map(|i| format!("v{i} = v{0} * v{0}\n", i - 1)).collect();
    let code = code(&format!("func f(v0) {{\n{steps}return v99 + v0\n}}"), "f");
    assert_eq!(code.matches("(local ").count(), 1, "{code}");
}

#[test]
fn the_versions_of_a_parameter_stay_in_its_local() {
    let code = code("func f(v) {\nif v >= 0 goto done\nv = -v\ndone: return v\n}", "f");
    assert!(code.contains("local.set $v ") && !code.contains("(local "), "{code}");
}

#[test]
fn a_loop_and_a_choice_need_no_more_than_loop_and_if() {
    let source = "func f(n) {\nnext: if n < 9 goto small\nn = n - 2\ngoto test\nsmall: n = n - 1
test: if n > 0 goto next\nreturn n\n}";
    let code = code(source, "f");
    let is_control =
        |word: &&str| ["block", "loop", "if", "else", "end"].contains(word) || word.starts_with("br");
    let control: Vec<&str> = code.split(' ').filter(is_control).collect();
    assert_eq!(control, ["loop", "if", "else", "end", "br_if", "end"]);
}

#[test]
fn no_shape_grows_faster_than_its_text() {
    for shape in Shape::ALL {
        let [small, large] = [1500, 6000].map(|blocks| size(&shape.text(blocks)));
        // Beyond the most locals, variables take more bytes to reach.
        assert!(large < 6 * small, "{}: {small} and {large} bytes", shape.name);
    }
}

#[test]
fn what_it_cannot_do_is_refused_by_name() {
    let many: Vec<String> = (0..1001).map(|index| format!("p{index}")).collect();
    let many = format!("func wide({}) {{\n}}", many.join(", "));
    for (source, cause) in [
        (
            "func main() {\nb = slot 512, 16\nx = call setjmp(b)\nprint x\n}",
            "a.tac:3: WebAssembly has no `setjmp`",
        ),
        ("func f(b) {\ncall longjmp(b, 1)\n}", "a.tac:2: WebAssembly has no `longjmp`"),
        ("func f() {\nreturn call fork()\n}", "has no `fork`"),
        ("extern data table\nfunc f() {\nreturn table\n}", "cannot import `table`"),
        ("func f() {\ncall show(1)\ncall show(1.5)\n}", "a.tac:3: an import of WebAssembly has one type"),
        ("func memory() {\n}", "`memory` cannot be exported"),
        (&many, "`wide` has more than the 1,000 parameters"),
        ("export data a = {zero 2147483648}\nexport data b = {zero 2147483648}", "more than the 4 GiB"),
    ] {
        let folder = Folder::of(Kind::Wasm);
        let refusal = folder.refusal(&[&folder.file("a.tac", source)]);
        assert!(refusal.contains(cause), "{refusal}");
    }
    for flags in [&["build", "-g"][..], &["build", "--link=-lz"], &["--emit=llvm"]] {
        let output =
            cfgopt(&[flags, &["--target=wasm32-wasi", "-o", "-", "fixtures/example.tac"]].concat(), "");
        assert_eq!((output.status, &*output.stdout), (2, ""), "{flags:?}");
    }
    let from_clang = cfgopt(&["--from=llvm", "--emit=wat", "-"], "target triple = \"x86_64-pc-linux-gnu\"\n");
    assert!(from_clang.stderr.contains("made for `x86_64-pc-linux-gnu`"), "{from_clang:?}");
}

#[test]
#[ignore = "needs Node 20 or later"]
fn every_shape_runs_as_it_is_interpreted() {
    for shape in Shape::ALL {
        let arg = if shape.name == "counters" { "1" } else { "9" };
        assert_eq!(Kind::Wasm.same_as_run_on(&shape.text(3000), &[arg], "").stderr, "", "{}", shape.name);
    }
}

#[test]
#[ignore = "needs Node 20 or later"]
fn a_switch_may_have_more_cases_than_a_table() {
    let cases: Vec<String> = (0..70_000).map(|case| format!("{case}: L{}", case % 3)).collect();
    let arms = "L0: print 0\nL1: print 1\nL2: print 2\ngoto next";
    let source = format!(
        "func main() {{\nnext: n = read\nswitch n [{}] default end\n{arms}\nend:\n}}",
        cases.join(", ")
    );
    assert_eq!(Kind::Wasm.same_as_run_on(&source, &[], "0 64999 65000 69999 70000").status, 0);
}

#[test]
#[ignore = "needs Node 20 or later"]
fn floats_are_read_exactly() {
    let tie = "9007199254740993";
    let mut words: Vec<String> =
        "1. .5 -0 +1E+2 007.50 1e400 -1e-400 0e999999999999999999999 2.4703282292062327e-324 \
         2.4703282292062328e-324 2.2250738585072011e-308 1.7976931348623158e308 1.7976931348623159e308 \
         9007199254740995 iNf -Infinity NaN"
            .split_whitespace()
            .map(str::to_owned)
            .collect();
    let zeros = "0".repeat(1000);
    words.extend([
        tie.to_owned(),
        format!("{tie}.{zeros}1"),
        format!("0.{zeros}1e1000"),
        format!("1{zeros}e-1300"),
    ]);
    let mut rng = fastrand::Rng::with_seed(1);
    words.extend((0..2000).map(|_| format!("{}e{}", rng.u128(..) >> rng.u8(..128), rng.i32(-360..310))));
    let source = "func main() {\nnext: x: float = read\nbits = bitcast x\nprint bits\ngoto next\n}";
    let run = Kind::Wasm.same_as_run_on(source, &[], &words.join(" "));
    assert_eq!(run.stdout.lines().count(), words.len());
    let folder = Folder::of(Kind::Wasm);
    folder.build(&[&folder.file("a.tac", "func main(x: float) {\n}")]);
    for word in ["", ".", "-", "e1", "1e", "1e+", "1.2.3", "0x10", "infinit", "nan(1)", " 1", "1 "] {
        assert_eq!(folder.run(&[word], "").status, 2, "{word:?}");
    }
}

#[test]
#[ignore = "needs Node 20 or later"]
fn freed_memory_is_used_again_and_is_zero() {
    // In all it takes more than there is.
    let source = "func main() {
next:
    cells = n * n % 1000003
    cells = cells >> n % 20
    p = alloc cells + 1
    dirty = dirty | p[0] | p[cells] | p[cells / 2]
    p[0] = -1
    p[cells] = -1
    p[cells / 2] = -1
    free p
    n = n + 1
    if n < 15000 goto next
    print dirty
    text = call malloc(4)
    store i32 text, 0x636261
    text = call realloc(text, 100000)
    call puts(text)
}";
    assert_eq!(Kind::Wasm.same_as_run_on(source, &[], "").stdout, "0\nabc\n");
    let folder = Folder::of(Kind::Wasm);
    let endless = "func main() {\nnext: p = alloc 100000000\nprint p == 0\ngoto next\n}";
    let run = folder.build(&["-O0", &folder.file("a.tac", endless)]).run(&[], "");
    assert_eq!(
        (run.status, &*run.stderr),
        (70, "fault: line 2: cannot allocate this many cells: 100000000\n")
    );
    assert!(run.stdout.lines().count() >= 4, "{run:?}");
}

#[test]
#[ignore = "needs Node 20 or later"]
fn the_upper_half_of_memory_can_be_used() {
    let source = "global big[268435456] = {7}
func main(n) {
    small = alloc 2
    small[1] = big[0]
    big[n] = small[1]
    print big[268435455]
}";
    let folder = Folder::of(Kind::Wasm);
    assert_eq!(folder.build(&["-O0", &folder.file("a.tac", source)]).run(&["268435455"], "").stdout, "7\n");
}

#[test]
#[ignore = "needs Node 20 or later"]
fn the_stack_in_memory_overflows_with_a_trap() {
    let source =
        "func down() {\np = slot 1000000, 8\nstore volatile i8 p, 1\ncall down()\nstore volatile i8 p, 2\n}
func main() {\ncall down()\n}";
    let folder = Folder::of(Kind::Wasm);
    let run = folder.build(&["-O0", &folder.file("a.tac", source)]).run(&[], "");
    assert!(run.status == 1 && run.stderr.contains("unreachable"), "{run:?}");
}

#[test]
#[ignore = "needs Node 20 or later"]
fn a_c_main_gets_its_arguments_and_environment() {
    let source = "func main(argc: i32, argv, environment): i32 {
    last = load i64 argv + 16
    call puts(last)
    first = load i64 environment
    sign = call strchr(first, '=')
    print load i64 argv + 24, sign != 0
    return argc
}";
    let folder = Folder::of(Kind::Wasm);
    let run = folder.build(&[&folder.file("a.tac", source)]).run(&["one", "zwölf"], "");
    assert_eq!((run.status, &*run.stdout), (3, "zwölf\n0 1\n"));
}

#[test]
#[ignore = "needs Node 20 or later"]
fn a_library_imports_from_its_host_and_exports_to_it() {
    let source = "extern host.show(x: float)
extern global scale: i32
export data answer = {i32 0}
private func set_up() {
    store i32 answer, 42
}
constructor set_up
func work(n) {
    print n
    call host.show((float) scale * sin(0.0) + 2.5)
    print n + 1
    return (int) scale * n
}";
    let host = r#"import { readFileSync, writeSync } from "node:fs";
import { WASI } from "node:wasi";
const [wasi, show] = [new WASI({ version: "preview1" }), (x) => void writeSync(1, `host ${x}\n`)];
const env = { sin: Math.sin, scale: new WebAssembly.Global({ value: "i32", mutable: true }, 3) };
const imports = { env, host: { show }, ...wasi.getImportObject() };
const { instance } = await WebAssembly.instantiate(readFileSync("program"), imports);
wasi.initialize(instance);
show(instance.exports.work(7n));
show(new DataView(instance.exports.memory.buffer).getInt32(instance.exports.answer.value, true));"#;
    for level in ["-O0", "-O2"] {
        let folder = Folder::of(Kind::Wasm);
        folder.build(&[level, &folder.file("a.tac", source)]);
        let output = folder.tool("node", &[&folder.file("host.mjs", host)]);
        assert_eq!(output, "7\nhost 2.5\n8\nhost 21\nhost 42\n");
    }
    let pure = stdout(&["--emit=wat", "-"], "func twice(x) {\nreturn 2 * x\n}");
    assert!(!pure.contains("(import"), "{pure}");
}

/// A function whose blocks jump at random, and pass values that only some paths assign.
fn random_graph(name: usize, rng: &mut fastrand::Rng) -> String {
    let blocks = rng.usize(2..25);
    let declarations: String = (0..blocks).map(|var| format!("var v{var}\n")).collect();
    let mut text = format!("func f{name}(x, fuel) {{\n{declarations}");
    for block in 0..blocks {
        // Most jumps are short, so that loops nest and follow each other.
        let [a, b, c, d] = [(); 4].map(|()| {
            let reach = if rng.u8(..6) == 0 { blocks } else { 3 };
            rng.usize(block.saturating_sub(reach)..=blocks.min(block + reach))
        });
        let end = match rng.u8(..6) {
            0 => String::new(),
            1 => format!("switch bits [0: L{a}, 1: L{b}, 2: L{c}, 5: L{a}] default L{d}"),
            2 => format!("if bits < 4 goto L{a} else goto L{b}"),
            _ => format!("if bits < 4 goto L{a}"),
        };
        let [read, assigned] = [(); 2].map(|()| rng.usize(..blocks));
        text += &format!("L{block}: x = x * 6364136223846793005 + v{read} + {block}\n");
        text += &format!("v{assigned} = x ushr 9\nfuel = fuel - 1\nif fuel < 0 goto L{blocks}\n");
        text += &format!("bits = x ushr 61\n{end}\n");
    }
    text + &format!("L{blocks}: return x + v0\n}}\n")
}

#[test]
#[ignore = "needs Node 20 or later"]
fn random_graphs_run_as_they_are_interpreted() {
    let (mut rng, count) = (fastrand::Rng::with_seed(1), 400);
    let functions: String = (0..count).map(|name| random_graph(name, &mut rng)).collect();
    let calls: String = (0..count).map(|name| format!("print f{name}(n, 300)\n")).collect();
    let source = format!("{functions}func main(n) {{\nnext:\n{calls}n = n - 1\nif n goto next\n}}");
    let run = Kind::Wasm.same_as_run_on(&source, &["20"], "");
    assert_eq!(run.stdout.lines().count(), 20 * count);
}
