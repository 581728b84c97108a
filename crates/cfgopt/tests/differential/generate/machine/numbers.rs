//! Operators and conversions, alone and in the rows that tempt an optimiser to combine them.

use super::types::Ty;
use crate::generate::{COMPARISONS, Generator};

pub(super) const UNSIGNED_COMPARISONS: [&str; 4] = ["ult", "ule", "ugt", "uge"];
const PLAIN: [&str; 15] =
    ["+", "+", "-", "-", "*", "*", "&", "|", "^", "min", "max", "umin", "umax", "mulhi", "umulhi"];
const SHIFTS: [&str; 5] = ["<<", ">>", "ushr", "rotl", "rotr"];
const DIVISIONS: [&str; 5] = ["/", "%", "floordiv", "udiv", "urem"];
const ON_FLOATS: [&str; 6] = ["+", "-", "*", "/", "min", "max"];

/// Operators that undo or absorb each other, at least where nothing wraps.
const KIN: [&[&str]; 9] = [
    &["+", "-"],
    &["+", "-", "*"],
    &["*", "/", "udiv", "<<"],
    &["<<", ">>", "ushr"],
    &["rotl", "rotr"],
    &["&", "|", "^", "ushr"],
    &["min", "max", "umin", "umax"],
    &["%", "urem", "&"],
    &["/", "floordiv", ">>"],
];

impl Generator<'_> {
    pub(super) fn comparison(&mut self, ty: Ty) -> &'static str {
        if ty.is_float() || self.rng.u8(..5) < 3 {
            self.pick(&COMPARISONS)
        } else {
            self.pick(&UNSIGNED_COMPARISONS)
        }
    }

    pub(in crate::generate) fn machine_condition(&mut self) -> String {
        if self.one_in(8) {
            return self.any_integer();
        }
        let ty = self.some_type();
        let (variable, comparison, partner) = (self.source(ty), self.comparison(ty), self.partner(ty));
        if self.one_in(5) {
            format!("{partner} {comparison} {variable}")
        } else {
            format!("{variable} {comparison} {partner}")
        }
    }

    /// A literal that `op` is defined for.
    fn right_literal(&mut self, ty: Ty, op: &str) -> String {
        match self.edge(ty) {
            _ if ty.is_float() => self.literal(ty),
            _ if SHIFTS.contains(&op) && self.rng.bool() => self.rng.i64(0..ty.bits()).to_string(),
            0 if DIVISIONS.contains(&op) => self.loosely(ty, 8),
            number => self.loosely(ty, number),
        }
    }

    pub(super) fn arithmetic(&mut self) {
        let ty = self.some_type();
        let (left, right) = (self.source(ty), self.partner(ty));
        let value = match self.rng.u8(..10) {
            0 => {
                let condition = self.machine_condition();
                let is_comparison = condition.contains(' ');
                return self
                    .assign(Ty::I64, &if is_comparison { condition } else { format!("!{condition}") });
            }
            1 => return self.assign(ty, &left),
            _ if ty.is_float() => format!("{left} {} {right}", self.pick(&ON_FLOATS)),
            2 => format!("{left} {} {}", self.pick(&SHIFTS), self.any_integer()),
            3 => {
                let op = self.pick(&[SHIFTS, DIVISIONS].concat());
                format!("{left} {op} {}", self.right_literal(ty, op))
            }
            4 => {
                let (divisor, value) = (ty.named("divisor"), self.value(ty));
                let division = format!("{value} {} {divisor}", self.pick(&DIVISIONS));
                let (guard, assignment) = (self.pick(&["| 1", "umax 1"]), self.assignment(ty, &division));
                return emit!(self, "{divisor}{} = {left} {guard}; {assignment}", ty.note());
            }
            5 => {
                let (dest, op) = (self.variable(ty), self.pick(&["+", "-", "*"]));
                return emit!(self, "«{dest} {op}=¦{dest} = {dest} {op}» {}", self.value(ty));
            }
            6 => format!("{right} {} {left}", self.pick(&PLAIN)),
            _ => format!("{left} {} {right}", self.pick(&PLAIN)),
        };
        self.assign(ty, &value);
    }

    fn unary_operator(&mut self, ty: Ty) -> &'static str {
        if ty.is_float() {
            self.pick(&["-", "abs ", "sqrt ", "floor ", "ceil ", "trunc ", "nearest "])
        } else {
            self.pick(&["-", "~", "abs ", "clz ", "ctz ", "popcount ", "bswap "])
        }
    }

    pub(super) fn machine_unary(&mut self) {
        let ty = self.some_type();
        let (held, first) = (ty.named("held"), self.unary_operator(ty));
        let mut steps = format!("{held}{} = {}; {held} = {first}{held}", ty.note(), self.value(ty));
        if self.rng.bool() {
            steps += &format!(
                "; {held} = {}{held}",
                if self.rng.bool() { first } else { self.unary_operator(ty) }
            );
        }
        emit!(self, "{steps}; {}", self.assignment(ty, &held));
    }

    /// One of the ways from one type to another, to stand before the operand.
    pub(super) fn conversion(&mut self, from: Ty, to: Ty) -> String {
        match (from.is_float(), to.is_float(), self.rng.u8(..3)) {
            (false, false, 0 | 1) if to.size() > from.size() => format!("zext {to}"),
            (false, true, 0) => format!("utof {to}"),
            (true, false, 0) => format!("ftou {to}"),
            (false, true, 1) | (true, false, 1) if to.size() == from.size() => "bitcast".to_owned(),
            _ => format!("({to})"),
        }
    }

    /// A row of conversions, which often comes back to where it started.
    pub(super) fn conversions(&mut self) {
        let first = self.some_type();
        let (mut from, mut steps) =
            (first, format!("{}{} = {}", first.named("held"), first.note(), self.value(first)));
        for left in (0..self.rng.u8(1..4)).rev() {
            let to = match self.rng.u8(..3) {
                0 if left == 0 => first,
                1 => self.some_type(),
                _ => self.pick(&Ty::ALL),
            };
            let held = to.named("held");
            steps += &format!("; {held}{} = {} {}", to.note(), self.conversion(from, to), from.named("held"));
            if self.one_in(4) {
                let op = self.pick(if to.is_float() { &["+", "*"][..] } else { &["+", "&", ">>", "ushr"] });
                steps += &format!("; {held} = {held} {op} {}", self.right_literal(to, op));
            }
            from = to;
        }
        let held = from.named("held");
        if self.one_in(3) {
            steps +=
                &format!("; truth = {held} {} {}; print truth", self.comparison(from), self.partner(from));
        }
        emit!(self, "{steps}; {}", self.assignment(from, &held));
    }

    /// Two operators in a row, perhaps with a comparison of the result.
    pub(super) fn chain(&mut self) {
        let ty = self.some_type();
        let kin = if ty.is_float() { &ON_FLOATS } else { self.pick(&KIN) };
        let (start, held, [first, second]) =
            (self.source(ty), ty.named("held"), [self.pick(kin), self.pick(kin)]);
        let needs_literal = |op| DIVISIONS.contains(&op) && !ty.is_float();
        let mut operand = self.right_literal(ty, first);
        if !needs_literal(first) && !needs_literal(second) && self.one_in(4) {
            operand = self.source(ty);
        }
        let other =
            if self.one_in(3) && needs_literal(first) >= needs_literal(second) && !SHIFTS.contains(&first) {
                operand.clone()
            } else {
                self.right_literal(ty, second)
            };
        let inner = format!("{start} {first} {operand}");
        let mut steps = match self.rng.u8(..4) {
            0 if [first, second].iter().all(|op| !op.starts_with(char::is_alphabetic)) => {
                let [(loose, exact), (other_loose, other_exact)] =
                    [&inner, &other].map(|text| spellings(text));
                let flat = format!("{held}: {ty} = {exact}; {held} = {held} {second} {other_exact}");
                format!("«{held} = ({loose}) {second} {other_loose}¦{flat}»")
            }
            1 if !needs_literal(second) && !SHIFTS.contains(&second) && !SHIFTS.contains(&first) => {
                format!("{held}{} = {inner}; {held} = {other} {second} {held}", ty.note())
            }
            2 => format!("{held}{} = {inner}", ty.note()),
            _ => format!("{held}{} = {inner}; {held} = {held} {second} {other}", ty.note()),
        };
        if self.rng.bool() {
            let against = if self.rng.bool() { start } else { self.partner(ty) };
            steps += &format!("; truth = {held} {} {against}; print truth", self.comparison(ty));
        }
        emit!(self, "{steps}; {}", self.assignment(ty, &held));
    }

    /// A test of a value about which an earlier test says something.
    pub(super) fn related_tests(&mut self) {
        let (ty, skip) = (self.integer_type(), self.label());
        let (value, bound) = (self.source(ty), self.edge(ty));
        let nearby = if self.rng.bool() { bound.wrapping_add(self.rng.i64(-1..=1)) } else { self.edge(ty) };
        let [first, second] = match self.rng.u8(..3) {
            0 => std::array::repeat(self.source(ty)),
            _ => [bound, nearby].map(|number| self.loosely(ty, number)),
        };
        let guard =
            format!("{} {value} {} {first} goto {skip}", self.pick(&["if", "ifFalse"]), self.comparison(ty));
        let test = match self.pick(&Ty::INTEGERS) {
            to if self.one_in(3) => {
                let (held, conversion) = (to.named("held"), self.conversion(ty, to));
                format!(
                    "{held}{} = {conversion} {value}; truth = {held} {} {}",
                    to.note(),
                    self.comparison(to),
                    to.exactly(nearby)
                )
            }
            _ => format!("truth = {value} {} {second}", self.comparison(ty)),
        };
        emit!(self, "{guard}; {test}; print truth, {value}; {skip}:");
    }

    pub(super) fn select(&mut self) {
        let ty = self.some_type();
        let (a, b) = (self.source(ty), self.value(ty));
        let test = match self.rng.u8(..3) {
            0 => format!("{a} {} {b}", self.comparison(ty)),
            _ => self.machine_condition(),
        };
        let (truth, arms) = (format!("truth{}", self.label()), self.pick(&[(&a, &b), (&b, &a)]));
        let value = match self.rng.u8(..4) {
            0 if !ty.is_float() => {
                let [a, b] = self.pick(&[[1, 0], [0, 1], [-1, 0]]).map(|number| ty.exactly(number));
                format!("select {truth}, {a}, {b}")
            }
            _ => format!("select {truth}, {}, {}", arms.0, arms.1),
        };
        emit!(self, "{truth} = {test}; {}", self.assignment(ty, &value));
    }
}

/// A piece of a template as the subject has it, and as the twin does.
fn spellings(text: &str) -> (String, String) {
    text.split(['«', '»']).map(|piece| piece.split_once('¦').unwrap_or((piece, piece))).unzip()
}
