//! Loops whose counters start near an edge of their type, and often cross it.

use super::memory::REGION;
use super::types::Ty;
use crate::generate::{Feature, Generator};

/// The most trips of a loop that holds other statements, and of one that does not.
const MAX_TRIPS: usize = 6;
const MAX_LIGHT_TRIPS: usize = 270;

struct Count {
    start: i64,
    step: i64,
    comparison: &'static str,
    bound: i64,
}

impl Count {
    /// How often the test holds for the counter from the `skipped`th value on, up to `most`.
    fn trips(&self, ty: Ty, skipped: usize, most: usize) -> Option<usize> {
        let values =
            std::iter::successors(Some(self.start), |value| Some(ty.wrap(value.wrapping_add(self.step))));
        values.skip(skipped).take(most).position(|value| {
            let (signed, unsigned) =
                (value.cmp(&self.bound), ty.unsigned(value).cmp(&ty.unsigned(self.bound)));
            !match self.comparison {
                "<" => signed.is_lt(),
                "<=" => signed.is_le(),
                ">" => signed.is_gt(),
                ">=" => signed.is_ge(),
                "==" => signed.is_eq(),
                "!=" => signed.is_ne(),
                "ult" => unsigned.is_lt(),
                "ule" => unsigned.is_le(),
                "ugt" => unsigned.is_gt(),
                _ => unsigned.is_ge(),
            }
        })
    }
}

impl Generator<'_> {
    fn count(&mut self, ty: Ty, skipped: usize, most: usize) -> Count {
        // One that steps over its bound for ever must stay.
        let is_endless = ty == Ty::I8 && most == MAX_LIGHT_TRIPS && self.one_in(3);
        loop {
            let step =
                if self.one_in(4) { self.edge(ty) } else { self.pick(&[1, 1, 1, -1, -1, 2, -2, 3, 4]) };
            let origin = if self.one_in(4) { self.edge(ty) } else { self.pick(&[0, ty.least()]) };
            let start = ty.wrap(origin.wrapping_sub(step.wrapping_mul(self.rng.i64(0..5))));
            let end = start.wrapping_add(step.wrapping_mul(self.rng.i64(0..most as i64)));
            let bound =
                if self.one_in(4) { self.edge(ty) } else { ty.wrap(end.wrapping_add(self.rng.i64(-1..=1))) };
            let count = Count { start, step, comparison: self.comparison(ty), bound };
            let trips = count.trips(ty, skipped, most);
            if trips.map_or(is_endless, |trips| !is_endless && (trips > 1 || self.one_in(8))) {
                return count;
            }
        }
    }

    /// Gives `name` a value, which at times no pass can know.
    fn set(&mut self, name: &str, ty: Ty, number: i64) -> String {
        if self.one_in(3) {
            format!(
                "{name}{} = load volatile {ty} naught; {name} = {name} + {}",
                ty.note(),
                ty.exactly(number)
            )
        } else {
            format!("{name}{} = {}", ty.note(), ty.exactly(number))
        }
    }

    pub(in crate::generate) fn wrapping_loop(&mut self) {
        let (ty, top, done) = (self.integer_type(), self.label(), self.label());
        let [i, limit] = ["counter", "limit"].map(|stem| ty.named(&format!("{stem}{}", self.nesting)));
        let (is_light, tests_first) = (self.rng.bool(), self.rng.bool());
        let most = if is_light && self.nesting == 1 && self.one_in(3) { MAX_LIGHT_TRIPS } else { MAX_TRIPS };
        let Count { start, step, comparison, bound } = self.count(ty, usize::from(!tests_first), most);
        let test = if ty != Ty::I64 && self.one_in(4) {
            // As C does, it compares at a greater width.
            let (conversion, bound) = match comparison.starts_with('u') {
                true => ("zext i64", ty.unsigned(bound) as i64),
                false => ("(int)", bound),
            };
            format!("widened = {conversion} {i}; if# widened {comparison} {bound}")
        } else {
            format!("if# {i} {comparison} {limit}")
        };
        emit!(self, "{}; {}", self.set(&i, ty, start), self.set(&limit, ty, bound));
        emit!(self, "{top}:");
        if tests_first {
            emit!(self, "{} goto {done}", test.replace('#', "False"));
        }
        self.machine.counters.push((ty, i.clone()));
        for _ in 0..self.rng.u8(..3) {
            self.derive_from(ty, &i);
        }
        if !is_light {
            self.statements(3);
        }
        self.machine.counters.pop();
        let (sign, step) = self.pick(&[("+", step), ("-", step.wrapping_neg())]);
        emit!(self, "{i} = {i} {sign} {}", self.loosely(ty, step));
        emit!(self, "{}goto {top}", if tests_first { String::new() } else { test.replace('#', "") + " " });
        emit!(self, "{done}:");
        if self.rng.bool() {
            emit!(self, "print {i}");
        }
    }

    /// Something that keeps step with the counter only until one of them wraps.
    fn derive_from(&mut self, ty: Ty, counter: &str) {
        let to = if self.rng.bool() { ty } else { self.integer_type() };
        let (held, sum, note) = (to.named("held"), self.variable(to), to.note());
        let mut steps = format!("{held}{note} = {} {counter}", self.conversion(ty, to));
        if self.rng.bool() {
            let (inner, op) = (ty.named("inner"), self.pick(&["*", "+", "<<", "-"]));
            let conversion = self.conversion(ty, to);
            steps = format!(
                "{inner}{} = {counter} {op} {}; {held}{note} = {conversion} {inner}",
                ty.note(),
                self.partner(ty)
            );
        }
        for _ in 0..self.rng.u8(..3) {
            steps += &format!("; {held} = {held} {} {}", self.pick(&["*", "*", "+", "<<"]), self.partner(to));
        }
        match self.rng.u8(..6) {
            0 => emit!(self, "{sum} = {sum} + {}", self.partner(to)),
            1 | 2 if self.has(Feature::Bytes) => {
                let (stored, mask) = (self.some_type(), (REGION / 8 - 1));
                let index = format!(
                    "index = (int) {held}; index = index & {mask}; index = index * {}",
                    stored.size()
                );
                emit!(self, "{steps}; {index}; {}", self.access_at(stored, "ra + index"));
            }
            3 => emit!(self, "{steps}; {sum} = {held}"),
            _ => emit!(self, "{steps}; {sum} = {sum} {} {held}", self.pick(&["+", "+", "^"])),
        }
    }
}
