//! Random counted loops, since the differential test's programs seldom have one that these passes take.

use cfgopt::{Level, Target};
use fastrand::Rng;

use super::{Counts, counts};

const PASSES: &str = "copyprop,rotate,licm,gvn,dce,unswitch,widen,closed-forms,unroll-partly(size=90),\
                      shape-addresses,strength-reduce,move-tests,dce,sink";
const FIGURES: [&str; 9] = [
    "unswitch: loops unswitched",
    "widen: counters widened",
    "closed-forms: loops bypassed",
    "closed-forms: block operations made",
    "unroll-partly: loops unrolled",
    "shape-addresses: addresses regrouped",
    "strength-reduce: counters made",
    "move-tests: tests moved",
    "sink: instructions sunk",
];

struct Generator {
    rng: Rng,
    ty: &'static str,
    has_memory: bool,
    labels: usize,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn literal(&mut self) -> String {
        let number = self.pick(&[0, 0, 1, 2, 5, 16, 33, 100, 125, 126, 127, -1, -7, -126, -128]);
        format!("{number}{}", if self.ty == "i64" { "" } else { self.ty })
    }

    fn invariant(&mut self, outer: Option<&str>) -> String {
        match self.rng.u8(..5) {
            0 | 1 => self.literal(),
            2 => outer.unwrap_or("x").to_owned(),
            _ => self.pick(&["x", "y"]).to_owned(),
        }
    }

    fn statement(&mut self, i: &str) -> String {
        self.labels += 1;
        let (n, literal) = (self.labels, self.literal());
        let extend = if self.ty == "i64" { "" } else { self.pick(&["(int)", "zext i64"]) };
        let (op, term) = (self.pick(&["+", "-", "*"]), self.pick(&["y", i, "t", &literal]).to_owned());
        match self.rng.u8(..if self.has_memory { 12 } else { 8 }) {
            0 => format!("s = s + {term}"),
            1 => format!("v = {i} {op} {term}; s = s - v"),
            2 => format!("v = {i} {op} {term}; w = {extend} v; z = z + w"),
            3 => format!("w = {extend} {i}; z = z + w"),
            4 => format!("t = t + {literal}; z = z * 3; w = {extend} t; z = z + w"),
            5 => format!("v = {i} << 4; v = v + y; s = s ^ v"),
            6 => {
                format!("v = s * y; if {} goto M{n}; s = v - {i}; M{n}:", self.pick(&["x < y", "s < y", "x"]))
            }
            7 => format!("v = s; s = t; t = v + t; if s == {literal} goto out"),
            8 | 9 => format!("w = {extend} {i}; store i8 p + w, 9"),
            10 => format!("w = {extend} {i}; u = load i8 q + w; store i8 p + w, u"),
            _ => format!("w = {extend} {i}; w = w + 3; w = w + b; u = load i8 p + w; w = (int) u; z = z + w"),
        }
    }

    fn counted_loop(&mut self, i: &str, outer: Option<&str>) -> String {
        let (start, bound) = (self.invariant(outer), self.invariant(outer));
        let direction = self.pick(&[1, 1, -1]);
        let orders = if direction > 0 {
            ["<", "<", "<=", "!=", "ult", "ule"]
        } else {
            [">", ">", ">=", "!=", "ugt", "uge"]
        };
        let stays = self.pick(&orders[..if self.ty == "i64" && !self.has_memory { 4 } else { 6 }]);
        let step = direction * self.pick(&[1, 1, 1, 2, 3, 8]);
        let mut body: Vec<String> = (0..self.rng.usize(1..3)).map(|_| self.statement(i)).collect();
        if outer.is_none() && self.rng.u8(..6) == 0 {
            body.push(self.counted_loop("j", Some(i)));
        }
        let (body, step) = (body.join("; "), format!("{i} = {i} + {step}"));
        let test = |value: &str| format!("c = {value} {stays} {bound}");
        let rest = match self.rng.u8(..6) {
            0 => format!("{body}; {step}; {}; if c goto L{i}", test(i)),
            1 => format!("{body}; {}; {step}; if c goto L{i}", test(i)),
            2 => format!("v = {i} + 1; {}; ifFalse c goto E{i}; {body}; {step}; goto L{i}", test("v")),
            _ => format!("{}; ifFalse c goto E{i}; {body}; {step}; goto L{i}", test(i)),
        };
        format!(
            "{i} = {start}; L{i}: {rest}; E{i}: {}",
            if self.rng.bool() { format!("s = s + {i}") } else { String::new() }
        )
    }

    fn program(&mut self) -> String {
        let cast = if self.ty == "i64" { String::new() } else { format!("({})", self.ty) };
        let (before, after) = match self.has_memory {
            true => (
                "m = slot 1024, 8; k = 0; N: g = k * 987654321987654321; store i64 m + k, g
                 k = k + 8; if k < 1024 goto N; p = m + 400; q = p + a",
                "k = 0; S: g = load i64 m + k; z = z * 31; z = z + g; k = k + 8; if k < 1024 goto S",
            ),
            false => ("", ""),
        };
        let work = self.counted_loop("i", None);
        format!(
            "# may be long; x = {cast} a; y = {cast} b; s = x; t = y; z = 0
            {before}; {work}; out: {after}; print s, z"
        )
    }
}

/// At 8 bits, about as many multiples wrap as do not.
#[test]
fn random_counters_that_are_only_tested_keep_their_trips() {
    let (mut rng, mut moved) = (Rng::with_seed(1), 0);
    for _ in 0..400 {
        let mut pick = |choices: &[&'static str]| choices[rng.usize(..choices.len())];
        let ends = ["0i8", "3i8", "15i8", "31i8", "-16i8", "40i8", "m", "n"];
        let (first, last, bound) = (pick(&ends), pick(&ends), pick(&["j", "j", "m", "n", "31", "-9"]));
        let (multiple, offset) =
            (pick(&["* 3", "* 4", "* -4", "<< 3", "* n"]), pick(&["0", "7", "-100", "m"]));
        let (up, down) = (pick(&["1", "1", "2", "7", "-1"]), pick(&["1", "1", "3", "-1"]));
        let stays = pick(&["<", "<", "<=", ">", ">=", "!="]);
        let (steps, test) =
            (format!("i = i + {up}; j = j - {down}"), format!("ifFalse i {stays} {bound} goto E"));
        let (first_part, second_part) = if rng.bool() { (steps, test) } else { (test, steps) };
        let body = format!(
            "m = (i8) a; m = m & 31; n = (i8) b; n = n | -8; i = {first}; j = {last}
             L: s = i {multiple}; s = s + {offset}; t = j {multiple}; t = t + {offset}; print s, t
             {first_part}; {second_part}; goto L; E:"
        );
        moved += counts("strength-reduce", Target::Tac, &body).of("strength-reduce: tests moved");
    }
    assert!(moved > 40, "only {moved} tests were moved");
}

#[test]
fn random_counted_loops_keep_their_results() {
    let seeds = std::env::var("LOOP_SEEDS").map_or(500, |seeds| seeds.parse().unwrap());
    let mut totals = Counts::default();
    for seed in 0..seeds {
        let (target, ty, has_memory) = match seed % 6 {
            0 => (Target::Bril, "i64", false),
            1 => (Target::Tac, if seed % 4 == 1 { "i8" } else { "i64" }, false),
            2 => (Target::Native, if seed % 4 == 0 { "i32" } else { "i64" }, true),
            rest => (Target::Native, "i8", rest == 3),
        };
        let body = Generator { rng: Rng::with_seed(seed), ty, has_memory, labels: 0 }.program();
        counts(Level::O2.passes(), target, &body);
        for (figure, amount) in counts(PASSES, target, &body).0 {
            *totals.0.entry(figure).or_default() += amount;
        }
    }
    for figure in FIGURES {
        assert!(totals.of(figure) > 0, "no program had {figure}");
    }
}
