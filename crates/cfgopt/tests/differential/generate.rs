//! Random programs that always end. Backward jumps burn fuel, and recursion counts down.

use fastrand::Rng;

const INTS: [&str; 6] = ["a", "b", "c", "d", "t1", "t2"];
const EXTREMES: [i64; 8] = [i64::MIN, i64::MAX, i64::MIN + 1, i64::MAX - 2, 1 << 62, -1, 64, 1 << 32];
const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];
const ARITHMETIC: [&str; 9] = ["+", "+", "-", "*", "/", "%", "floordiv", "&&", "||"];
const BITWISE: [&str; 5] = ["&", "|", "^", "<<", ">>"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Full,
    /// Only what Bril can express.
    Bril,
}

pub(crate) fn program(rng: &mut Rng, dialect: Dialect) -> String {
    let mut generator = Generator {
        rng,
        is_full: dialect == Dialect::Full,
        lines: Vec::new(),
        labels: 0,
        landings: Vec::new(),
        callees: 0,
        counters: Vec::new(),
        features: 0,
    };
    if generator.is_full {
        generator.lines.extend(["global g = 3", "global table[8]", "global reals[4]"].map(str::to_owned));
    }
    for index in 0..generator.rng.usize(0..4) {
        generator.function(index);
    }
    generator.main();
    generator.lines.join("\n") + "\n"
}

struct Generator<'a> {
    rng: &'a mut Rng,
    is_full: bool,
    lines: Vec<String>,
    labels: usize,
    /// The labels that any statement of the current function may jump to.
    landings: Vec<String>,
    callees: usize,
    /// The counters of the enclosing loops.
    counters: Vec<String>,
    /// A bit for each kind of statement that the current function may have. Programs with few
    /// kinds reach the passes that one odd statement would stop.
    features: u32,
}

macro_rules! emit {
    ($generator:ident, $($format:tt)*) => {{
        let line = format!($($format)*);
        $generator.lines.push(line);
    }};
}

impl Generator<'_> {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn var(&mut self) -> &'static str {
        if self.is_full && self.rng.u8(..12) == 0 { "g" } else { self.pick(&INTS) }
    }

    fn operand(&mut self) -> String {
        match self.rng.u8(..16) {
            0 => self.pick(&EXTREMES).to_string(),
            1..5 => self.rng.i64(-2..5).to_string(),
            5..9 if !self.counters.is_empty() => self.counters[self.rng.usize(..self.counters.len())].clone(),
            _ => self.var().to_owned(),
        }
    }

    fn condition(&mut self) -> String {
        match self.rng.u8(..8) {
            0 => self.var().to_owned(),
            1 => format!("x {} y", self.pick(&COMPARISONS)),
            2 => format!("!({} {} {})", self.var(), self.pick(&COMPARISONS), self.operand()),
            _ => format!("{} {} {}", self.var(), self.pick(&COMPARISONS), self.operand()),
        }
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!("L{}", self.labels)
    }

    fn function(&mut self, index: usize) {
        emit!(self, "func f{index}(n, a, b) {{");
        self.body(6);
        if self.rng.u8(..3) == 0 {
            let done = self.label();
            emit!(
                self,
                "if n <= 0 goto {done}\nn = n - 1\nr = call f{index}(n, {}, {})",
                self.operand(),
                self.operand()
            );
            emit!(self, "return {}\n{done}:", self.pick(&["r", "r + c", "a * r", "r - 1", "0"]));
        }
        emit!(self, "return {}\n}}", self.operand());
        self.callees += 1;
    }

    fn main(&mut self) {
        let is_fragment = self.is_full && self.rng.u8(..4) == 0;
        if is_fragment {
            emit!(self, "# live-out: a, b, d, x, g\nb = read");
        } else {
            emit!(self, "func main(a, b) {{");
        }
        self.body(14);
        if !is_fragment {
            emit!(self, "print {}, {}, x\n}}", self.var(), self.var());
        }
    }

    fn body(&mut self, most: usize) {
        self.features = self.rng.u32(..) & self.rng.u32(..) | self.rng.u32(..) & self.rng.u32(..);
        let count = self.rng.usize(1..=most);
        self.landings = (0..self.rng.usize(1..4)).map(|_| self.label()).collect();
        let mut unplaced = self.landings.clone();
        let x = if self.is_full { "(float) a" } else { "1.5" };
        emit!(self, "fuel = 6\nx = {x}\ny = 0.5\nc = {}\nm = alloc 4\np = m", self.operand());
        for left in (0..count).rev() {
            self.statement(0);
            while !unplaced.is_empty() && self.rng.usize(..=left) < unplaced.len() {
                emit!(self, "{}:", unplaced.remove(0));
            }
        }
        emit!(self, "free m");
    }

    fn statements(&mut self, depth: usize) {
        (0..self.rng.usize(0..4)).for_each(|_| self.statement(depth));
    }

    fn statement(&mut self, depth: usize) {
        let kind = self.rng.u32(..26);
        match if self.features >> kind & 1 == 1 || kind < 6 { kind } else { 0 } {
            1 | 6 if depth < 3 => self.diamond(depth),
            2 | 7 if depth < 3 => self.counted_loop(depth),
            3 => emit!(self, "{} = {}", self.var(), self.operand()),
            8 => emit!(self, "print {}", self.operand()),
            9 => emit!(self, "s = {0}\n{0} = {1}\n{1} = s", self.var(), self.var()),
            10 => {
                let (skip, landing) = (self.label(), self.landing());
                emit!(
                    self,
                    "fuel = fuel - 1\nif fuel < 0 goto {skip}\nif {} goto {landing}\n{skip}:",
                    self.condition()
                );
            }
            11 if depth < 3 => self.switch(depth),
            12..=15 => self.memory(),
            16 | 17 if self.callees > 0 => self.call(depth),
            18 => emit!(
                self,
                "{} = {} {} {}",
                self.pick(&["x", "y"]),
                self.pick(&["x", "y", "0.0"]),
                self.pick(&["+", "-", "*", "/"]),
                self.pick(&["x", "y", "1.0", "0.0", "-0.0"])
            ),
            19 => emit!(self, "{} = {}{}", self.var(), self.pick(&["-", "!", "~"]), self.var()),
            20 => emit!(self, "{} = {}", self.var(), self.condition()),
            21 if self.is_full => {
                let skip = self.label();
                emit!(
                    self,
                    "if {} goto {skip}\n{}\n{skip}:",
                    self.condition(),
                    self.pick(&["throw c", "throw 7", "return d", "halt"])
                );
            }
            22 if self.is_full => {
                let [first, second, chosen] = [(); 3].map(|()| self.label());
                emit!(
                    self,
                    "j = &&{first}\nif {} goto {chosen}\nj = &&{second}\n{chosen}: goto *j [{first}, {second}]\n{first}:",
                    self.condition()
                );
                self.statement(depth + 3);
                emit!(self, "{second}:");
            }
            23 if self.is_full => {
                emit!(self, "{} = {}", self.var(), self.pick(&["read", "(int) x", "(int) (char) a"]))
            }
            24 if self.is_full => {
                emit!(self, "{} = {} {} {}", self.var(), self.operand(), self.pick(&BITWISE), self.operand())
            }
            25 if self.is_full => {
                emit!(self, "w = {}\nprint w, \"!\"", self.pick(&["true", "'q'", "x", "c"]))
            }
            _ => {
                let op = self.pick(&ARITHMETIC);
                let is_safe = matches!(op, "/" | "%" | "floordiv") && self.rng.u8(..8) > 0;
                let rhs = if is_safe { self.pick(&[-1, 1, 2, 3, -4]).to_string() } else { self.operand() };
                emit!(self, "{} = {} {op} {rhs}", self.var(), self.operand());
            }
        }
    }

    fn landing(&mut self) -> String {
        self.landings[self.rng.usize(..self.landings.len())].clone()
    }

    fn diamond(&mut self, depth: usize) {
        let (other, join) = (self.label(), self.label());
        emit!(self, "if {} goto {other}", self.condition());
        self.statements(depth + 1);
        emit!(self, "goto {join}\n{other}:");
        self.statements(depth + 1);
        emit!(self, "{join}:");
    }

    fn counted_loop(&mut self, depth: usize) {
        let (top, done, i) = (self.label(), self.label(), format!("i{depth}"));
        let (start, step, stays) = match self.rng.u8(..6) {
            0 => ((i64::MAX - 4).to_string(), 2, format!("{i} > 0")),
            1 => (format!("{} % 4", self.var()), 1, format!("{i} < 3")),
            2 => ("5".to_owned(), -2, format!("{i} >= {}", self.rng.i64(-1..7))),
            3 => ("0".to_owned(), 1, format!("{i} != 3")),
            _ => (self.rng.i64(0..3).to_string(), 1, format!("{i} <= k{depth}")),
        };
        let tests_first = self.rng.bool();
        emit!(self, "k{depth} = {} % 5\n{i} = {start}\n{top}:", self.operand());
        if tests_first {
            emit!(self, "ifFalse {stays} goto {done}");
        }
        self.counters.push(i.clone());
        if self.rng.bool() {
            emit!(self, "{} = {i} * {} + {}", self.var(), self.operand(), self.operand());
        }
        self.statements(depth + 1);
        self.counters.pop();
        emit!(
            self,
            "{i} = {i} + {step}\n{}goto {top}\n{done}:",
            if tests_first { String::new() } else { format!("if {stays} ") }
        );
    }

    fn switch(&mut self, depth: usize) {
        let targets = [(); 3].map(|()| self.label());
        let cases: Vec<String> = (-1..self.rng.i64(-1..4))
            .map(|case| format!("{case}: {}", targets[self.rng.usize(..3)]))
            .collect();
        emit!(self, "switch {} [{}] default {}", self.var(), cases.join(", "), targets[self.rng.usize(..3)]);
        for target in targets {
            self.statement(depth + 2);
            emit!(self, "{target}:");
        }
    }

    fn memory(&mut self) {
        let index = if self.rng.u8(..3) == 0 {
            format!("({} % 4 + 4) % 4", self.operand())
        } else {
            self.rng.u8(..4).to_string()
        };
        let place = match self.rng.u8(..5) {
            0 if self.is_full => format!("{}[{index}]", self.pick(&["table", "table", "loose"])),
            1 | 2 => "*p".to_owned(),
            _ => format!("m[{index}]"),
        };
        match self.rng.u8(..7) {
            0 if self.is_full => emit!(self, "p = {}", self.pick(&["&d", "&g", "table + 1", "&a", "m + 2"])),
            0 => emit!(self, "p = m + {index}"),
            1 if self.is_full && self.features >> 26 & 1 == 1 => {
                emit!(
                    self,
                    "reals[{index}] = {}\ny = reals[{}]",
                    self.pick(&["x", "2.5", "c"]),
                    self.rng.u8(..4)
                );
            }
            1..4 => emit!(self, "{place} = {}", self.operand()),
            _ => emit!(self, "{} = {place}", self.var()),
        }
    }

    fn call(&mut self, depth: usize) {
        let mut callee = format!("f{}", self.rng.usize(..self.callees));
        if self.is_full && self.rng.u8(..4) == 0 {
            emit!(self, "h = &{callee}");
            callee = "*h".to_owned();
        }
        let call = format!(
            "{} = call {callee}({}, {}, {})",
            self.var(),
            self.rng.u8(..3),
            self.operand(),
            self.operand()
        );
        if !self.is_full || self.rng.bool() {
            return self.lines.push(call);
        }
        let (handler, after) = (self.label(), self.label());
        emit!(self, "{call} unwind {handler}");
        self.statements(depth + 3);
        if self.rng.bool() {
            emit!(self, "{call} unwind {handler}");
        }
        emit!(self, "goto {after}\n{handler}:\n{} = catch\n{after}:", self.var());
    }
}
