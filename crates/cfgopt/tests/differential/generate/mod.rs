//! Random programs, as [templates](crate::template).

/// Adds a line to the template.
macro_rules! emit {
    ($generator:ident, $($format:tt)*) => {{
        let line = format!($($format)*);
        $generator.lines.push(line);
    }};
}

mod control;
mod features;
mod graphs;
mod machine;
mod statements;

use cfgopt::Language;
use fastrand::Rng;
use features::{Feature, Features};
pub(crate) use graphs::{Graph, all_graphs};

const INTS: [&str; 6] = ["a", "b", "c", "d", "t1", "t2"];
const EXTREMES: [i64; 8] = [i64::MIN, i64::MAX, i64::MIN + 1, i64::MAX - 2, 1 << 62, -1, 64, 1 << 32];
const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];

pub(crate) struct Generator<'a> {
    rng: &'a mut Rng,
    language: Language,
    features: Features,
    lines: Vec<String>,
    labels: usize,
    /// The labels that any statement of the current function may jump to.
    landings: Vec<String>,
    callees: usize,
    /// The counters of the enclosing loops.
    counters: Vec<String>,
    nesting: usize,
    machine: machine::Plan,
}

impl<'a> Generator<'a> {
    /// For a program that `language` can express.
    pub(crate) fn new(rng: &'a mut Rng, language: Language) -> Self {
        let features = Features::random(rng, language);
        let (lines, landings, counters) = Default::default();
        let machine = machine::Plan::random(rng, features);
        Self {
            rng,
            language,
            features,
            lines,
            labels: 0,
            landings,
            callees: 0,
            counters,
            nesting: 0,
            machine,
        }
    }

    /// A program of nested statements that always ends: jumps burn fuel, and recursion counts down.
    pub(crate) fn nested_program(mut self) -> Vec<String> {
        self.globals();
        if self.has(Feature::Calls) || self.has(Feature::NestedCalls) {
            for _ in 0..self.rng.usize(1..4) {
                self.function();
            }
        }
        self.main(|this| {
            this.body(14);
            if this.callees > 0 {
                emit!(this, "r = call f{}{}; print r", this.callees - 1, this.arguments());
            }
        });
        if self.has(Feature::Switches) {
            self.annotate_machine_types();
        }
        self.lines
    }

    fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    /// One of the options whose feature is on.
    fn pick_enabled<T: Clone>(&mut self, options: &[(Feature, T)]) -> Option<T> {
        let enabled: Vec<_> = options.iter().filter(|(feature, _)| self.has(*feature)).collect();
        self.rng.choice(enabled).map(|(_, option)| option.clone())
    }

    fn var(&mut self) -> &'static str {
        if self.has(Feature::Globals) && self.one_in(6) { "g" } else { self.pick(&INTS) }
    }

    fn operand(&mut self) -> String {
        match self.rng.u8(..16) {
            0 if self.has(Feature::Extremes) => self.pick(&EXTREMES).to_string(),
            1..5 => self.rng.i64(-2..5).to_string(),
            5..9 if let Some(counter) = self.rng.choice(&self.counters) => counter.clone(),
            _ => self.var().to_owned(),
        }
    }

    fn condition(&mut self) -> String {
        if self.has(Feature::Machine) && self.rng.bool() {
            self.machine_condition()
        } else {
            self.plain_condition()
        }
    }

    fn plain_condition(&mut self) -> String {
        let comparison = self.pick(&COMPARISONS);
        match self.rng.u8(..8) {
            0 => self.var().to_owned(),
            1 if self.has(Feature::Floats) => format!("x {comparison} y"),
            2 => format!("!({} {comparison} {})", self.var(), self.operand()),
            _ => format!("{} {comparison} {}", self.var(), self.operand()),
        }
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!("L{}", self.labels)
    }

    fn globals(&mut self) {
        self.machine_declarations();
        if self.has(Feature::Globals) {
            emit!(self, "global g = 3");
        }
        if self.has(Feature::Arrays) {
            emit!(self, "global table[8]");
            emit!(self, "global reals[4]");
        }
        if self.has_escapes() {
            emit!(self, "global kept");
            emit!(self, "func peek(q) {{; return *q; }}");
            emit!(self, "func poke(q, v) {{; old = *q; *q = v; return old; }}");
            emit!(self, "func same(q) {{; return q; }}");
            emit!(self, "func bump() {{; *kept = *kept + 1; }}");
        }
        self.machine_functions();
    }

    /// Whether `p`, which is then always an address, may get to other functions and into memory.
    fn has_escapes(&self) -> bool {
        self.has(Feature::Escapes) && (self.has(Feature::Heap) || self.has(Feature::Addresses))
    }

    fn function(&mut self) {
        let name = format!("f{}", self.callees);
        emit!(self, "{}func {name}(n«¦: int», a«¦: int», b«¦: int») {{", self.linkage());
        let most = self.pick(&[1, 3, 6]);
        self.body(most);
        // Parameters that are passed on as they came are what a tail call can mix up.
        let [first, second, last] = [(); 3].map(|()| match self.rng.u8(..3) {
            0 => self.operand(),
            _ => self.pick(&["a", "b"]).to_owned(),
        });
        if self.has(Feature::Recursion) {
            let done = self.label();
            emit!(self, "if n <= 0 goto {done}");
            emit!(self, "n = n - 1; r = call {name}(n, {first}, {second})");
            emit!(self, "return {}", self.pick(&["r", "r", "r + c", "a * r", "r - 1", "0"]));
            emit!(self, "{done}:");
        }
        emit!(self, "return {last}");
        emit!(self, "}}");
        self.callees += 1;
    }

    /// Wraps `body` as `main` or as a fragment, with `a` and `b` unknown.
    fn main(&mut self, body: impl FnOnce(&mut Self)) {
        if self.language == Language::Tac && self.one_in(4) {
            return self.fragment(body);
        }
        if self.language == Language::Nju {
            emit!(self, "func main() {{");
            emit!(self, "input a; input b");
        } else {
            emit!(self, "func main(a«¦: int», b«¦: int») {{");
        }
        body(self);
        // The more is printed, the less is dead, and both ways have their faults.
        for _ in 0..self.rng.usize(1..6) {
            emit!(self, "print {}", self.var());
        }
        if self.has(Feature::Floats) {
            emit!(self, "print x");
        }
        emit!(self, "}}");
    }

    fn fragment(&mut self, body: impl FnOnce(&mut Self)) {
        if self.rng.bool() {
            emit!(self, "# live-out: a, d{}", if self.has(Feature::Globals) { ", g" } else { "" });
        }
        // Code that never runs assigns the inputs, so that they may also be left unset.
        let skip = self.label();
        emit!(self, "goto {skip}; t2 = a; t1 = t2; d = t1; c = d; b = c; a = b; {skip}:");
        for input in ["a", "b", "d"] {
            if !self.one_in(3) {
                emit!(self, "# SET: {input}={}", self.rng.i64(-2..5));
            }
        }
        body(self);
    }

    fn body(&mut self, most: usize) {
        let count = self.rng.usize(1..=most);
        self.landings = (0..self.rng.usize(1..4)).map(|_| self.label()).collect();
        let mut unplaced = self.landings.clone();
        self.prologue();
        emit!(self, "fuel = 6");
        emit!(self, "c = {}", self.operand());
        for left in (0..count).rev() {
            self.statement();
            while !unplaced.is_empty() && self.rng.usize(..=left) < unplaced.len() {
                emit!(self, "{}:", unplaced.remove(0));
            }
        }
        self.epilogue();
    }

    fn prologue(&mut self) {
        if self.has(Feature::Floats) && self.language != Language::Tac {
            // Unreachable code would take them for integers, which Bril cannot convert.
            emit!(self, "x: float = 1.5; y: float = 0.5");
        } else if self.has(Feature::Floats) {
            emit!(self, "x = {}; y = 0.5", if self.has(Feature::Casts) { "(float) a" } else { "1.5" });
        }
        if self.has(Feature::Heap) {
            emit!(self, "m = alloc 4; p = m");
        } else if self.has(Feature::Addresses) {
            emit!(self, "p = &d");
        }
        self.machine_prologue();
    }

    fn epilogue(&mut self) {
        self.machine_epilogue();
        if self.has(Feature::Heap) {
            emit!(self, "free m");
        }
    }
}
