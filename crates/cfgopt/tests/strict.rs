//! The two promises of strict TAC: whatever is printed is strict, means the same and prints the same
//! again; and whatever both readers accept means the same to both.

mod common;

use cfgopt::formats::tac;
use cfgopt::interp::{self, Ending};
use cfgopt::ir::{Literal, Type, UnaryOp, Var};
use cfgopt::passes::{RunOptions, Runner};
use cfgopt::{Behaviour, Language, Level, Module, ModuleBuilder};
use fastrand::Rng;
use rayon::prelude::*;

fn cases(default: u64) -> u64 {
    std::env::var("CFGOPT_CASES").map_or(default, |cases| cases.parse().unwrap())
}

fn behaviour(module: &Module) -> Option<Behaviour> {
    let start = module.start()?;
    let value = |var: Var| if start[var].ty == Type::BOOL { "true" } else { "3" }.to_owned();
    let args = start.params().iter().map(|&param| value(param)).collect();
    let required = start.inputs().iter().filter(|input| start.var_name(input.var) == "n");
    let inputs = required.map(|input| ("n".to_owned(), value(input.var))).collect();
    let options = interp::Options { args, inputs, max_steps: Some(2000), ..Default::default() };
    let mut behaviour = Behaviour::of(module, &options, b"4 5 6 7").ok()?;
    // The number that an address is, is unspecified.
    if let Ending::Fragment(lines) = &mut behaviour.ending {
        for (line, _) in lines.iter_mut().zip(start.outputs()).filter(|(_, var)| start[**var].ty.is_pointer())
        {
            line.truncate(line.find('=').unwrap_or(0));
        }
    }
    Some(behaviour)
}

fn assert_same(expected: &Module, found: &Module, context: &str) {
    match (behaviour(expected), behaviour(found)) {
        (Some(before), Some(after)) => {
            let faults = matches!(after.ending, Ending::Faulted(_));
            let difference = if faults && before.count > 500 { None } else { before.difference(&after) };
            assert_eq!(difference, None, "{context}");
        }
        (before, after) => assert_eq!(before.is_some(), after.is_some(), "{context}"),
    }
}

/// Returns whether `reader` takes `text` one function at a time.
fn check_streaming(text: &str, reader: tac::Reader) -> bool {
    let options = Default::default();
    let Some(Ok(pieces)) = tac::stream::<()>(text, reader, &options, |_, _| Ok(())) else { return false };
    let whole = tac::read(text, &options).unwrap_or_else(|errors| panic!("{errors}\n{text}"));
    assert_eq!(pieces.concat(), tac::write(&whole), "{text}");
    true
}

#[test]
fn a_loose_file_streams_unless_there_is_something_to_infer_or_doubt() {
    let cases = [
        ("x := a ; the first", true),
        ("x := a ; pritn a", false),
        ("x := 1.5", false),
        ("`x` := a", false),
        ("x := a +", false),
    ];
    for (line, streams) in cases {
        let text = format!("func f(a) {{\n{line}\nreturn a\n}}\nfunc main() {{\nprint f(1)\n}}\n");
        assert_eq!(check_streaming(&text, tac::Reader::Loose), streams, "{line}");
    }
}

#[test]
fn a_line_is_copied_only_if_it_would_be_printed_so() {
    let lines = [
        ("    x = a + 1", "    x = a + 1"),
        ("    x = 007", "    x = 7"),
        ("    x = a - -0", "    x = a - 0"),
        ("    x = 0xf4240", "    x = 1000000"),
        ("    x = (int) a", "    x = a"),
        ("    x = - a", "    x = -a"),
        ("    x: int = a", "    x = a"),
        ("    x = call f(a: int)", "    x = call f(a)"),
        ("    x = a  ", "    x = a"),
        ("    x = a\r", "    x = a"),
        ("\t\t\t\tx = a", "    x = a"),
        ("abc:x = a", "abc:\n    x = a"),
        ("    x = a\n    # a comment\n    x = x", "    x = a\n    x = x"),
    ];
    let function = |line| format!("func f(a) {{\n    y = a\n{line}\n    y = x\n    return y\n}}\n");
    for (written, printed) in lines {
        let keep = |_: &mut _, _: &_| Ok::<_, ()>(());
        let pieces = tac::stream(&function(written), tac::Reader::Strict, &Default::default(), keep);
        assert_eq!(pieces.expect(written).unwrap().concat(), function(printed));
    }
}

/// Returns whether both readers accept `text`.
fn check_readers_agree(text: &str) -> bool {
    check_streaming(text, tac::Reader::Strict);
    check_streaming(text, tac::Reader::Loose);
    let Some(strict) = tac::strict::read(text, &Default::default()) else { return false };
    for func in &strict.functions {
        assert_eq!(cfgopt::analysis::verify(func, &strict.symbols), Ok(()), "{text}");
    }
    match tac::read_loose(text, &Default::default()) {
        Ok(loose) => {
            assert_same(&loose, &strict, text);
            true
        }
        // Only the strict reader knows that every float on its way into memory has said so.
        Err(errors) => {
            assert!(
                errors.iter().all(|error| error.message().starts_with("cannot tell")),
                "{errors}\n{text}"
            );
            false
        }
    }
}

fn check_printed(module: &Module, source: &str) {
    let text = tac::write(module);
    let context = format!("{source}\n--- printed\n{text}");
    let read =
        tac::strict::read(&text, &Default::default()).unwrap_or_else(|| panic!("not strict:\n{context}"));
    assert_eq!(tac::write(&read), text, "{context}");
    assert_same(module, &read, &context);
    check_readers_agree(&text);
}

fn check_at_every_level(module: &Module, source: &str) {
    let registry = cfgopt::registry();
    let custom = ["ssa", "ssa,copyprop,sccp,dce"].map(|passes| registry.parse(passes).unwrap());
    for pipeline in [Level::O0, Level::O1, Level::O2].map(|level| registry.level(level)).iter().chain(&custom)
    {
        let mut optimized = module.clone();
        Runner::new(pipeline, RunOptions::default()).module(&mut optimized).unwrap();
        check_printed(&optimized, source);
    }
}

const NAMES: [&str; 28] = [
    "a",
    "b",
    "n",
    "t1",
    "t2",
    "x.1",
    "%1",
    "%p",
    ".q",
    "input",
    "True",
    "read",
    "`1`",
    "`true`",
    "`a`",
    "`two words`",
    "call",
    "alloc",
    "phi",
    "not",
    "mod",
    "double",
    "print",
    "end",
    "f",
    "g",
    "outside",
    "main",
];
const TYPES: [&str; 7] = ["int", "int", "float", "bool", "char", "ptr<float>", "ptr<int>"];

/// Writes programs that are nearly strict: names are awkward, and types are stated only most of the time.
struct Generator {
    rng: Rng,
    text: String,
    /// The variables of the current function, with their types.
    vars: Vec<(&'static str, &'static str)>,
    labels: [&'static str; 2],
    /// One in this many types is left out.
    omits: u8,
}

impl Generator {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn stated(&mut self, ty: &str) -> String {
        if self.rng.u8(..self.omits) == 0 { String::new() } else { format!(": {ty}") }
    }

    fn value(&mut self, ty: &str) -> &'static str {
        let mut choices: Vec<&str> = self.vars.iter().filter(|var| var.1 == ty).map(|var| var.0).collect();
        choices.extend(match ty {
            "int" => &["1", "-2", "g"][..],
            "float" => &["1.5", "-0.0", "0d7ff0000000000000"],
            "bool" => &["true", "false"],
            "char" => &["'x'"],
            "ptr<float>" => &["floats"],
            _ => &["ints"],
        });
        self.pick(&choices)
    }

    fn right_side(&mut self, ty: &'static str) -> String {
        let (a, b, int, float) = (self.value(ty), self.value(ty), self.value("int"), self.value("float"));
        let [suffix, of_int, of_float] = [ty, "int", "float"].map(|ty| self.stated(ty));
        match (ty, self.rng.u8(..9)) {
            (_, 0) => a.to_owned(),
            ("int" | "float", 1 | 2) => format!("{a} {} {b}", self.pick(&["+", "-", "*"])),
            ("int" | "float", 3) => format!("*{}{suffix}", self.pick(&["ints", "floats"])),
            ("int" | "float", 4) => format!("{}[1]{suffix}", self.pick(&["local", "floats"])),
            ("int", 5) => format!("{} {float}", self.pick(&["(int)", "bitcast"])),
            ("int", 6) => format!("call f({int}, {float})"),
            ("int", 7) if self.rng.u8(..4) == 0 => {
                format!("call *{}({int}{of_int}, 2){suffix}", self.pick(&["g", "a"]))
            }
            ("int", 7) => format!("call *f({int}{of_int}, {float}{of_float}){suffix}"),
            ("int" | "float", 8) => "read".to_owned(),
            ("float", 5 | 6) => format!("{} {int}", self.pick(&["(float)", "bitcast"])),
            ("float", _) => format!("*{}", self.value("ptr<float>")),
            ("bool", 1..=3) => format!("{float} < {}", self.value("float")),
            ("bool", 4) => format!("!{a}"),
            ("bool", _) => format!("{a} && {b}"),
            ("char", _) => format!("(char) {int}"),
            (_, 1 | 2) => "alloc 2".to_owned(),
            (_, 3 | 4) if let Some(cell) = self.vars.iter().find(|var| ty == format!("ptr<{}>", var.1)) => {
                format!("&{}", cell.0)
            }
            _ => format!("{a} + 0"),
        }
    }

    fn statement(&mut self) -> String {
        let index = self.rng.usize(..self.vars.len());
        let ((name, ty), labels) = (self.vars[index], self.labels);
        let (label, shown) = (self.pick(&labels), self.pick(&["int", "float", "bool", "char"]));
        let (value, int, suffix) = (self.value(shown), self.value("int"), self.stated(shown));
        match self.rng.u8(..24) {
            0..12 if self.rng.bool() => format!("{name} = {}", self.right_side(ty)),
            0..12 => format!("{name}: {ty} = {}", self.right_side(ty)),
            12..15 => format!("print {value}, {int}"),
            15 => format!("print {int} + {}", self.pick(&["\"}\" + a", "\"\" + 1 + \"!\""])),
            16 => format!("*{} = {value}{suffix}", self.value("ptr<float>")),
            17 => format!("{}[1] = {value}{suffix}", self.pick(&["local", "ints", "floats"])),
            18 | 19 => format!("if {int} < 2 goto {label}"),
            20 => format!("g = {}", self.pick(&[int, int, "f"])),
            21 => format!("{} {int}", self.pick(&["return", "throw"])),
            22 => {
                let handler = format!("H{}", self.text.len());
                let caught = format!("caught{shown} = catch{suffix}\nprint caught{shown}");
                format!("call f(0, 0.5) unwind {handler}\ngoto {label}\n{handler}:\n{caught}")
            }
            _ if self.rng.u8(..4) == 0 => format!("call outside({value})"),
            _ => format!("goto {label}"),
        }
    }

    fn body(&mut self, params: &[(&'static str, &'static str)]) {
        self.vars = params.to_vec();
        self.labels =
            [self.pick(&["L1", "main", "outside", "`a b`"]), self.pick(&["L2", "end", "true", "helper"])];
        for _ in 0..self.rng.usize(1..6) {
            let (name, ty) = (self.pick(&NAMES), self.pick(&TYPES));
            if self.vars.iter().all(|var| var.0 != name) {
                let line = match self.rng.u8(..4) {
                    0 => format!("{name}: {ty} = {}\n", self.value(ty)),
                    _ => format!("var {name}{}\n", self.stated(ty)),
                };
                self.text += &line;
                self.vars.push((name, ty));
            }
        }
        for label in self.labels {
            for _ in 0..self.rng.usize(..5) {
                let line = self.statement();
                self.text += &format!("{line}\n");
            }
            let rest = self.pick(&["", "", " nop"]);
            self.text += &format!("{label}:{rest}\n");
        }
    }

    fn program(seed: u64) -> String {
        let text =
            "global g = 7\nglobal ints[2]\nglobal floats[2]: float\nfunc f(a, x: float) {\n".to_owned();
        let mut this = Self { rng: Rng::with_seed(seed), text, vars: Vec::new(), labels: [""; 2], omits: 0 };
        this.omits = this.pick(&[2, 8, 200]);
        this.body(&[("a", "int"), ("x", "float")]);
        let is_fragment = this.rng.bool();
        this.text += if is_fragment { "}\n# inputs: n\n" } else { "}\nfunc main(n) {\n" };
        this.body(&[("n", "int")]);
        this.text + if is_fragment { "" } else { "}\n" }
    }
}

#[test]
fn generated_programs() {
    let is_read_by_both = |&seed: &u64| {
        let source = Generator::program(seed);
        if let Ok(module) = tac::read(&source, &Default::default()) {
            check_at_every_level(&module, &source);
        }
        check_readers_agree(&source)
    };
    let cases = cases(3000);
    let both = (0..cases).into_par_iter().filter(is_read_by_both).count() as u64;
    assert!(both > cases / 20, "only {both} programs were strict");
}

fn fixtures() -> Vec<(String, Module)> {
    let read = |path: std::path::PathBuf| {
        let source = std::fs::read_to_string(&path).unwrap();
        let language = Language::detect(&path, &source);
        let mut module = language.read(&source, &Default::default()).ok()?;
        language.refuse_opaque(&mut module).ok().map(|()| (source, module))
    };
    common::programs(&common::root().join("fixtures")).into_iter().filter_map(read).collect()
}

#[test]
fn every_fixture() {
    fixtures().par_iter().for_each(|(source, module)| check_at_every_level(module, source));
}

#[test]
fn damaged_programs() {
    let pieces =
        [": int", ": float", " + ", "\n", "`", "*", "&", "-", "1.5", "var ", "main", "\nreturn\n", "#", "%"];
    let texts: Vec<String> = fixtures().iter().map(|(_, module)| tac::write(module)).collect();
    let is_read_by_both = |&seed: &u64| {
        let mut rng = Rng::with_seed(seed);
        let whole =
            if rng.bool() { texts[rng.usize(..texts.len())].clone() } else { Generator::program(seed) };
        let mut words: Vec<&str> = whole.split_inclusive([' ', '\n', '(', ':', '[']).collect();
        let (at, other) = (rng.usize(..words.len()), rng.usize(..words.len()));
        match rng.u8(..4) {
            0 => words[at] = "",
            1 => words[at] = words[other],
            2 => words.insert(at, pieces[rng.usize(..pieces.len())]),
            _ => {
                words = whole.split_inclusive('\n').collect();
                let (line, other) = (at % words.len(), other % words.len());
                words.swap(line, other);
            }
        }
        check_readers_agree(&words.concat())
    };
    let cases = cases(3000) * 10;
    let both = (0..cases).into_par_iter().filter(is_read_by_both).count() as u64;
    assert!(both > cases / 50, "only {both} programs were strict");
}

#[test]
fn what_only_the_builder_makes() -> Result<(), Box<dyn std::error::Error>> {
    let mut module = ModuleBuilder::new();
    let limit = module.global("no `limit`", Literal::Float(f64::NEG_INFINITY))?;
    let main = module.function("main", &[("true", Type::INT)], Type::INT)?;
    let mut f = module.define(main);
    let (limit, text, param) = (f.global(limit), f.string("text"), f.params()[0]);
    let (word, sum) = (f.unary(UnaryOp::AsInt, text), f.copy(f64::NAN));
    let same = f.binary(cfgopt::ir::BinaryOp::Eq, word, word);
    f.print(&[limit.into(), sum, same, param.into(), true.into()]);
    f.ret(0);
    f.finish()?;
    let module = module.finish()?;
    check_at_every_level(&module, "");
    assert!(tac::write(&module).starts_with("global `no \\`limit\\`` = 0dfff0000000000000\n"));
    Ok(())
}

#[test]
fn the_benchmark_shapes_are_strict() {
    for shape in cfgopt::bench::Shape::ALL {
        assert!(check_readers_agree(&shape.text(40)), "{}", shape.name);
    }
}

#[test]
fn a_float_elsewhere_leaves_a_file_strict() {
    let text = "func half(x: float): float {\ny = x / 2.0\nreturn y\n}\n\
                func main(n) {\np = &main\nifFalse n goto end\ncall *p(0)\nend:\n}";
    assert!(check_readers_agree(text));
}

#[test]
fn what_needs_a_guess_is_not_strict() {
    let doubtful = [
        "p = alloc 1\n*p = 1.5\nx = *p",
        "x = 1\nx = 1.5",
        "x: float = 1",
        "x: double = 1",
        "func f(a) {\nprint a\n}\ncall f(1.5)",
        "func f() {\nreturn true\n}",
        "func f(a: float) {\n}\np = &f\ncall *p(1)",
        "global a[2]\nx: float = a[0]",
        "goto L\nx = true\nL: print x",
        "x = readInt",
        "x = input",
        "p = &a\nq = p + 1",
        "main:\nprint 1",
        "call f()\nreturn\nf:\nreturn",
        "a = 1\nb = 2\nprint a + b",
    ];
    for text in doubtful {
        assert!(tac::strict::read(text, &Default::default()).is_none(), "{text}");
    }
}
