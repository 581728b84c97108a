//! Random programs in the style of a C-- compiler, on a simulator that has the rules of both that
//! are in use.

mod common;

use std::collections::HashMap;

use cfgopt::passes::Level;
use cfgopt::{Language, optimize_text};
use fastrand::Rng;

struct Generator {
    rng: Rng,
    text: String,
    names: usize,
    function: usize,
}

impl Generator {
    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn emit(&mut self, line: String) {
        self.text += &(line + "\n");
    }

    fn temp(&mut self, value: String) -> String {
        let temp = self.fresh("t");
        self.emit(format!("{temp} := {value}"));
        temp
    }

    /// A variable, a cell of the function's array, or a cell behind its pointer parameter.
    fn place(&mut self) -> String {
        let (own, index) = (self.function, self.rng.usize(..3));
        let base = match self.rng.u8(..5) {
            0 => format!("&array{own}"),
            1 if own > 0 => format!("pointer{own}"),
            _ => return format!("v{own}_{index}"),
        };
        let offset = self.temp(format!("#{index} * #4"));
        format!("*{}", self.temp(format!("{base} + {offset}")))
    }

    fn value(&mut self, depth: u8) -> String {
        let value = match self.rng.u8(..if depth == 0 { 3 } else { 7 }) {
            0 => format!("#{}", self.rng.i8(-9..9)),
            1 | 2 => return self.place(),
            3 => format!("{} / #{}", self.value(depth - 1), [2, -3, 4][self.rng.usize(..3)]),
            4 if self.function < 2 => {
                let argument = self.value(depth - 1);
                self.emit(format!("ARG {argument}\nARG &array{}", self.function));
                format!("CALL f{}", self.function + 1)
            }
            _ => format!(
                "{} {} {}",
                self.value(depth - 1),
                ["+", "-", "*"][self.rng.usize(..3)],
                self.value(depth - 1)
            ),
        };
        self.temp(value)
    }

    fn statements(&mut self, depth: u8) {
        for _ in 0..self.rng.usize(1..4) {
            let [value, top, body, end] = [self.value(2), self.fresh("l"), self.fresh("l"), self.fresh("l")];
            let line = match self.rng.u8(..if depth == 0 { 3 } else { 5 }) {
                0 => format!("WRITE {value}"),
                1 | 2 => format!("{} := {value}", self.place()),
                3 => {
                    self.emit(format!("IF {value} < #2 GOTO {body}\nGOTO {end}\nLABEL {body} :"));
                    self.statements(depth - 1);
                    format!("LABEL {end} :")
                }
                _ => {
                    let (counter, trips) = (self.temp("#0".to_owned()), self.rng.usize(..12));
                    self.emit(format!(
                        "LABEL {top} :\nIF {counter} < #{trips} GOTO {body}\nGOTO {end}\nLABEL {body} :"
                    ));
                    self.statements(depth - 1);
                    format!("{counter} := {counter} + #1\nGOTO {top}\nLABEL {end} :")
                }
            };
            self.emit(line);
        }
    }

    fn program(seed: u64) -> String {
        let mut this = Self { rng: Rng::with_seed(seed), text: String::new(), names: 0, function: 0 };
        for own in (0..3).rev() {
            this.function = own;
            this.emit(match own {
                0 => "FUNCTION main :\nREAD v0_0".to_owned(),
                _ => format!("FUNCTION f{own} :\nPARAM pointer{own}\nPARAM v{own}_0"),
            });
            this.emit(format!("DEC array{own} 12\nv{own}_1 := #1\nv{own}_2 := v{own}_0"));
            for offset in [0, 4, 8] {
                let cell = this.temp(format!("&array{own} + #{offset}"));
                this.emit(format!("*{cell} := v{own}_0"));
            }
            this.statements(2 - own as u8);
            let result = this.value(1);
            this.emit(if own == 0 {
                format!("WRITE {result}\nRETURN #0")
            } else {
                format!("RETURN {result}")
            });
        }
        this.text
    }
}

/// Like the course's, it has one table of names for the whole file, and refuses unaligned addresses.
#[derive(Default)]
struct Simulator<'a> {
    /// Each name's address, and the line of the function that it is in.
    addresses: HashMap<&'a str, (i64, usize)>,
    memory: HashMap<i64, i64>,
    output: Vec<i64>,
    steps: u64,
}

impl<'a> Simulator<'a> {
    fn address(&mut self, name: &'a str, function: usize) -> i64 {
        if let Some(pointer) = name.strip_prefix('*') {
            return Some(self.value(pointer, function)).filter(|address| address % 4 == 0).unwrap();
        }
        assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'), "{name}");
        assert!(name.starts_with(|c: char| c.is_ascii_alphabetic()), "{name}");
        let next = 64 * self.addresses.len() as i64;
        let (address, owner) = *self.addresses.entry(name).or_insert((next, function));
        assert_eq!(owner, function, "{name} is in two functions");
        address
    }

    fn value(&mut self, operand: &'a str, function: usize) -> i64 {
        match operand.split_at(1) {
            ("#", digits) => digits.parse().unwrap(),
            ("&", name) => self.address(name, function),
            _ => {
                let address = self.address(operand, function);
                self.memory[&address]
            }
        }
    }

    fn call(&mut self, code: &[Vec<&'a str>], name: &str, mut args: Vec<i64>) -> i64 {
        let find = |word: &str, name: &str| code.iter().position(|line| *line == [word, name, ":"]).unwrap();
        let (own, mut pushed) = (find("FUNCTION", name), Vec::new());
        let mut at = own;
        loop {
            (at, self.steps) = (at + 1, self.steps + 1);
            let (dest, value) = match code[at][..] {
                [dest, ":=", _, _, ..] if dest.starts_with('*') => panic!("only a copy may assign {dest}"),
                ["PARAM" | "READ", dest] if dest.starts_with('*') => panic!("{dest} is no name"),
                ["PARAM", dest] => (dest, args.pop().unwrap()),
                ["READ", dest] => (dest, 5),
                [dest, ":=", "CALL", callee] => (dest, self.call(code, callee, std::mem::take(&mut pushed))),
                [dest, ":=", value] => (dest, self.value(value, own)),
                [dest, ":=", a, op, b] => {
                    let ops = [
                        ("+", cfgopt::ir::BinaryOp::Add),
                        ("-", cfgopt::ir::BinaryOp::Sub),
                        ("*", cfgopt::ir::BinaryOp::Mul),
                        ("/", cfgopt::ir::BinaryOp::FloorDiv),
                    ];
                    (dest, HashMap::from(ops)[op].eval(self.value(a, own), self.value(b, own)).unwrap())
                }
                ["RETURN", value] => return self.value(value, own),
                ref other => {
                    match *other {
                        ["LABEL", _, ":"] | ["DEC", _, _] => {}
                        ["GOTO", label] => at = find("LABEL", label),
                        ["ARG", value] => pushed.push(self.value(value, own)),
                        ["WRITE", value] => {
                            let value = self.value(value, own);
                            self.output.push(value);
                        }
                        ["IF", a, op, b, "GOTO", label] => {
                            let order = self.value(a, own).cmp(&self.value(b, own));
                            if [&["<", "<=", "!="], &["==", "<=", ">="], &[">", ">=", "!="]]
                                [(order as i8 + 1) as usize]
                                .contains(&op)
                            {
                                at = find("LABEL", label);
                            }
                        }
                        _ => panic!("{other:?} is not in the language"),
                    }
                    continue;
                }
            };
            let address = self.address(dest, own);
            self.memory.insert(address, value);
        }
    }
}

fn simulate(text: &str) -> (Vec<i64>, u64) {
    let code: Vec<Vec<&str>> = text.lines().map(|line| line.split(' ').collect()).collect();
    let (mut defined, mut reserved) = (Vec::new(), 0);
    for line in &code {
        match line[..] {
            ["FUNCTION", name, ":"] => defined.push(name),
            [.., "CALL", callee] => {
                assert!(defined.contains(&callee), "{callee} is called above its definition")
            }
            ["DEC", _, size] => reserved += size.parse::<u64>().unwrap(),
            _ => {}
        }
    }
    assert!(reserved <= 1 << 20, "every `DEC` in the text counts against 1 MiB");
    let mut simulator = Simulator::default();
    simulator.call(&code, "main", Vec::new());
    (simulator.output, simulator.steps)
}

#[test]
fn optimising_keeps_the_output_and_lowers_the_count() {
    let (mut before, mut after) = (0, 0);
    for seed in 0..300 {
        let source = Generator::program(seed);
        let (output, steps) = simulate(&source);
        for level in [Level::O0, Level::O1, Level::O2] {
            let pipeline = cfgopt::registry().level(level);
            let text = optimize_text(&source, Language::Nju, Language::Nju, &pipeline, &Default::default())
                .unwrap()
                .text();
            let result = simulate(&text);
            assert!(result.0 == output && result.1 <= steps, "seed {seed} at {level:?}:\n{source}\n{text}");
            if level == Level::O2 {
                (before, after) = (before + steps, after + result.1);
            }
        }
    }
    println!("{after} of {before} instructions are left");
    assert!(2 * after < before);
}

/// Each `READ` gives 5, and the simulator has one set of variables for all calls of a function.
#[test]
fn both_simulators_take_the_output() {
    let written = |level, source: &str| common::stdout(&[level, "--emit", "nju", "-"], source);
    let callee_last = "func main() {\nread _x\ny = call _f(_x)\nprint y\nreturn 0\n}\n\
                       func _f(_n) {\nprint _n\nm = _n + 1\nreturn m\n}";
    let computed_store = "FUNCTION main :\nDEC a 24\nDEC b 0\nREAD i\nt0 := i * #4\np := &a + t0\n\
                          t1 := i + #1\n*p := t1\nq := &a + #20\nWRITE *q\nRETURN #0";
    for level in ["-O0", "-O1", "-O2"] {
        assert_eq!(simulate(&written(level, callee_last)).0, [5, 6]);
        assert_eq!(simulate(&written(level, computed_store)).0, [6]);
    }
    // No order suits functions that call each other, but all are still written.
    let mutual = "func main() {\ncall f(3)\n}\nfunc f(n) {\nif n goto more\nreturn 0\nmore: m = n - 1\n\
                  call g(m)\n}\nfunc g(n) {\nprint n\ncall f(n)\n}";
    let text = written("-O0", mutual);
    assert_eq!(text.lines().rfind(|line| line.starts_with("FUNCTION")), Some("FUNCTION main :"));
    assert_eq!(common::stdout(&["run", "-"], text), "2\n1\n0\n");
}
