//! Statements that control leaves at their end.

use super::{Feature, Generator};

type Statement = fn(&mut Generator<'_>);

const SIMPLE: [(Feature, Statement); 25] = [
    (Feature::Copies, |this| emit!(this, "{} = {}", this.var(), this.operand())),
    (Feature::Copies, |this| emit!(this, "{} = {}", this.var(), this.operand())),
    (Feature::Swaps, |this| emit!(this, "s = {0}; {0} = {1}; {1} = s", this.var(), this.var())),
    (Feature::Prints, |this| emit!(this, "print {}", this.operand())),
    (Feature::Unary, |this| emit!(this, "{} = {}{}", this.var(), this.pick(&["-", "!", "~"]), this.var())),
    (Feature::Truths, |this| emit!(this, "{} = {}", this.var(), this.plain_condition())),
    (Feature::Truths, |this| this.binary(&["&&", "||"])),
    (Feature::Bits, |this| this.binary(&["&", "|", "^", "<<", ">>"])),
    (Feature::Divisions, |this| this.division()),
    (Feature::Floats, |this| this.float()),
    (Feature::Reads, |this| emit!(this, "input {}", this.var())),
    (Feature::Heap, |this| this.access()),
    (Feature::Heap, |this| this.access()),
    (Feature::Arrays, |this| this.access()),
    (Feature::Addresses, |this| this.access()),
    (Feature::Addresses, |this| this.access()),
    (Feature::Escapes, |this| this.escape()),
    (Feature::Escapes, |this| this.escape()),
    (Feature::Escapes, |this| this.renew()),
    (Feature::Casts, |this| this.cast()),
    (Feature::Bitcasts, |this| this.bitcast()),
    (Feature::TypedLoads, |this| this.typed_load()),
    (Feature::Texts, |this| this.text()),
    (Feature::Faults, |this| this.fault()),
    (Feature::Strays, |this| this.stray_access()),
];

impl Generator<'_> {
    pub(super) fn simple_statement(&mut self) {
        if self.has(Feature::Machine) && !self.one_in(4) {
            return self.machine_statement();
        }
        match self.pick_enabled(&SIMPLE) {
            Some(write) if !self.one_in(4) => write(self),
            _ => self.binary(&["+", "+", "-", "*"]),
        }
    }

    fn binary(&mut self, operators: &[&str]) {
        emit!(self, "{} = {} {} {}", self.var(), self.operand(), self.pick(operators), self.operand());
    }

    fn division(&mut self) {
        let divisor = if self.one_in(4) { self.operand() } else { self.pick(&[-1, 1, 2, 3, -4]).to_string() };
        emit!(self, "{} = {} {} {divisor}", self.var(), self.operand(), self.pick(&["/", "%", "floordiv"]));
    }

    fn float(&mut self) {
        if self.has(Feature::Arrays) && self.one_in(3) {
            emit!(self, "reals[{}] = {}", self.index(), self.pick(&["x", "2.5", "c"]));
            return emit!(self, "y = reals[{}]", self.rng.u8(..4));
        }
        if self.one_in(6) {
            return emit!(self, "y = -{}", self.pick(&["x", "y"]));
        }
        let (lhs, rhs) = (self.pick(&["x", "y", "0.0"]), self.pick(&["x", "y", "1.0", "0.0", "-0.0"]));
        emit!(self, "{} = {lhs} {} {rhs}", self.pick(&["x", "y"]), self.pick(&["+", "-", "*", "/"]));
    }

    fn index(&mut self) -> String {
        if self.one_in(3) {
            format!("({} % 4 + 4) % 4", self.operand())
        } else {
            self.rng.u8(..4).to_string()
        }
    }

    fn access(&mut self) {
        let index = self.index();
        let place = self.pick_enabled(&[
            (Feature::Heap, format!("m[{index}]")),
            (Feature::Heap, "*p".to_owned()),
            (Feature::Addresses, "*p".to_owned()),
            (Feature::Arrays, format!("table[{index}]")),
            (Feature::Arrays, format!("loose[{index}]")),
        ]);
        let address = format!("&{}", self.var());
        let target = self.pick_enabled(&[
            (Feature::Heap, format!("m + {index}")),
            (Feature::Addresses, address),
            (Feature::Arrays, "table + 1".to_owned()),
        ]);
        let (Some(place), Some(target)) = (place, target) else { return };
        match self.rng.u8(..15) {
            0 if self.has(Feature::Heap) && self.has(Feature::Arrays) => self.parallel_walk(),
            0..3 => emit!(self, "p = {target}"),
            3..9 => emit!(self, "{place} = {}", self.operand()),
            _ => emit!(self, "{} = {place}", self.var()),
        }
    }

    /// Reaches the cell of `p` by a way that alias analysis cannot follow, between two plain accesses.
    pub(super) fn escape(&mut self) {
        if !self.has_escapes() {
            return;
        }
        let (dest, value) = (self.var(), self.operand());
        if self.rng.bool() {
            emit!(self, "*p = {}", self.operand());
        }
        match self.rng.u8(..7) {
            0 => emit!(self, "{dest} = call peek(p)"),
            1 => emit!(self, "{dest} = call poke(p, {value})"),
            2 => emit!(self, "alias = call same(p); *alias = {value}"),
            3 => emit!(self, "kept = p; {dest} = *p; call bump()"),
            4 => emit!(self, "box = alloc 1; *box = p; alias = *box; *alias = {value}"),
            5 => emit!(self, "alias = p; box = &alias; other = *box; {dest} = *other"),
            _ => emit!(
                self,
                "zero = {dest} - {dest}; alias = {}; alias[-1] = {value}",
                self.pick(&["p + zero + 1", "1 + p"])
            ),
        }
        if self.rng.bool() {
            emit!(self, "print *p");
        }
    }

    /// In a loop, one `alloc` makes several objects that are all in use.
    pub(super) fn renew(&mut self) {
        if self.has(Feature::Heap) {
            let (dest, value) = (self.var(), self.operand());
            emit!(self, "fresh = alloc 2; {dest} = *fresh; *fresh = {value}; print *p; p = fresh");
        }
    }

    /// Two addresses that keep step. A pass must not derive one from the other.
    fn parallel_walk(&mut self) {
        let top = self.label();
        let body = self.pick(&["*to = *from + 1; to = to + 1", "to = table + (from - m); *to = *from"]);
        emit!(self, "from = m; to = table; {top}: {body}; from = from + 1; if from - m < 4 goto {top}");
    }

    fn cast(&mut self) {
        let (dest, value) = (self.var(), self.var());
        match self.rng.u8(..5) {
            0 if self.has(Feature::Floats) => emit!(self, "{dest} = (int) x"),
            1 => emit!(self, "{dest} = (int) (char) {value}"),
            2 => emit!(self, "real«¦: float» = (float) {value}; print real"),
            3 => emit!(self, "whole«¦: int» = (int) {value}; print whole"),
            _ => emit!(self, "letter«¦: char» = (char) {value}; print letter"),
        }
    }

    /// In a loop, what makes the operand a float may come before the `bitcast` or after it.
    fn bitcast(&mut self) {
        let (top, next) = (self.label(), self.label());
        let (start, step) = ("u«¦: float» = 0; trips = 0", "u = u + 0.5");
        let (cast, count) = ("v«¦: int» = bitcast u; print v", "trips = trips + 1; if trips < 2 goto");
        match self.rng.u8(..4) {
            0 => emit!(self, "{start}; {top}: {cast}; {step}; {count} {top}"),
            1 => emit!(self, "{start}; goto {top}; {next}: {step}; {top}: {cast}; {count} {next}"),
            2 if self.has(Feature::Floats) => {
                if self.rng.bool() {
                    emit!(self, "y = 0.0 / {}", self.pick(&["0.0", "x"]));
                    self.float();
                    self.float();
                }
                emit!(self, "{} = bitcast y", self.var());
            }
            _ => emit!(self, "real«¦: float» = bitcast {}; print real", self.var()),
        }
    }

    /// A cell may hold any word, whatever the type of the variable that it is loaded into.
    fn typed_load(&mut self) {
        let (name, ty, literal) = self.pick(&[("flag", "bool", "true"), ("code", "char", "'q'")]);
        let word = if self.rng.bool() { self.operand() } else { self.pick(&[2, 256, 113, -1]).to_string() };
        let load = format!("cell = alloc 1; *cell = {word}; {name}: {ty} = *cell");
        let value = match self.rng.u8(..6) {
            0 | 5 => format!("{name} {} {}", self.pick(&["&&", "||"]), self.operand()),
            1 => format!("!{name}"),
            2 => format!("{name} {} {literal}", self.pick(&["==", "!="])),
            3 => format!("{name} != 0"),
            _ => format!("(int) {name}"),
        };
        emit!(self, "{load}; answer = {value}; whole = (int) answer; print {name}, whole");
    }

    fn text(&mut self) {
        let (first, second) = (self.var(), self.var());
        match self.rng.u8(..6) {
            0 => emit!(self, "print \"=\" + {first}, {second}"),
            1 => emit!(self, "print {first} + \"\\t\" + {second} + \"\""),
            2 => emit!(self, "«print {first} + {second} + \"!\"¦e1 = {first} + {second}; print e1 + \"!\"»"),
            3 => emit!(self, "print {first} + «({second} + \"!\")¦\"\" + {second} + \"!\"»"),
            4 => {
                emit!(self, "w = {}; print \"=\" + w + {first}", self.pick(&["\"!\"", "\"\"", "'q'", "2.5"]))
            }
            _ => emit!(self, "w = {}; print w, \"!\"", self.pick(&["true", "false", "'q'", "\"#\"", "c"])),
        }
    }

    /// Something that may fault in native code too.
    fn fault(&mut self) {
        match self.rng.u8(..4) {
            0 => self.binary(&["/", "%", "floordiv"]),
            1 => emit!(self, "{} = read", self.var()),
            2 => emit!(self, "cell = alloc {} % 3 + 1; *cell = 1; print *cell", self.var()),
            _ => emit!(self, "cell = alloc 1 << 60; *cell = 1; print *cell"),
        }
    }

    /// An access that may leave its object, or outlive it.
    fn stray_access(&mut self) {
        let access = match self.rng.u8(..8) {
            0 => "gap = far - cell; cell[gap] = 2".to_owned(),
            1 => "gap = far - cell; near = cell + gap; print 1; *near = 2".to_owned(),
            2 => "gap = cell - far; near = cell - gap; print *near".to_owned(),
            3 => "*cell = far - cell; gap = *cell; near = gap + cell; print near[1]".to_owned(),
            4 => "free cell; far = alloc 2; print *cell".to_owned(),
            5 => format!("near = cell + {0}; near = near - {0}; print *near", self.pick(&super::EXTREMES)),
            _ => format!("cell[{}] = 2", self.operand()),
        };
        emit!(self, "cell = alloc 2; far = alloc 2; *far = 1; {access}; print *far");
    }
}
