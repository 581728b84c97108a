//! Statements that hold other statements, jump or call.

use super::{Feature, Generator};

type Statement = fn(&mut Generator<'_>);

const MAX_NESTING: usize = 3;

const COMPOUND: [(Feature, Statement); 11] = [
    (Feature::WrappingLoops, |this| this.wrapping_loop()),
    (Feature::WrappingLoops, |this| this.wrapping_loop()),
    (Feature::LongJumps, |this| this.long_jump()),
    (Feature::Frames, |this| this.scope()),
    (Feature::Diamonds, |this| this.diamond()),
    (Feature::Diamonds, |this| this.diamond()),
    (Feature::Loops, |this| this.counted_loop()),
    (Feature::Loops, |this| this.counted_loop()),
    (Feature::Switches, |this| this.switch()),
    (Feature::Gotos, |this| this.goto()),
    (Feature::ComputedJumps, |this| this.computed_jump()),
];

const LEAVING: [(Feature, Statement); 4] = [
    (Feature::Calls, |this| this.call()),
    (Feature::Calls, |this| this.call()),
    (Feature::NestedCalls, |this| this.call_in_expression()),
    (Feature::Exits, |this| this.exit()),
];

impl Generator<'_> {
    pub(super) fn statement(&mut self) {
        let chosen = match self.rng.u8(..10) {
            0..3 if self.nesting < MAX_NESTING => self.pick_enabled(&COMPOUND),
            3 => self.pick_enabled(&LEAVING),
            _ => None,
        };
        let Some(write) = chosen else { return self.simple_statement() };
        self.nesting += 1;
        write(self);
        self.nesting -= 1;
    }

    pub(super) fn statements(&mut self, most: usize) {
        for _ in 0..self.rng.usize(0..=most) {
            self.statement();
        }
    }

    fn diamond(&mut self) {
        let (other, join) = (self.label(), self.label());
        emit!(self, "if {} goto {other}", self.condition());
        self.statements(3);
        emit!(self, "goto {join}");
        emit!(self, "{other}:");
        self.statements(3);
        emit!(self, "{join}:");
    }

    fn counted_loop(&mut self) {
        let (top, done) = (self.label(), self.label());
        let (i, bound) = (format!("i{}", self.nesting), format!("k{}", self.nesting));
        let (start, step, stays) = match self.rng.u8(..6) {
            0 if self.has(Feature::Extremes) => ((i64::MAX - 4).to_string(), 2, format!("{i} > 0")),
            1 => (format!("{} % 4", self.var()), 1, format!("{i} < 3")),
            2 => ("5".to_owned(), -2, format!("{i} >= {}", self.rng.i64(-1..7))),
            3 => ("0".to_owned(), 1, format!("{i} != 3")),
            _ => (self.rng.i64(0..3).to_string(), 1, format!("{i} <= {bound}")),
        };
        let tests_first = self.rng.bool();
        emit!(self, "{bound} = {} % 5", self.operand());
        emit!(self, "{i} = {start}");
        emit!(self, "{top}:");
        if tests_first {
            emit!(self, "ifFalse {stays} goto {done}");
        }
        self.counters.push(i.clone());
        if self.rng.bool() {
            emit!(self, "{} = {i} * {} + {}", self.var(), self.operand(), self.operand());
        }
        self.statements(3);
        self.counters.pop();
        emit!(self, "{i} = {i} + {step}");
        emit!(self, "{}goto {top}", if tests_first { String::new() } else { format!("if {stays} ") });
        emit!(self, "{done}:");
    }

    fn switch(&mut self) {
        let targets = [(); 3].map(|()| self.label());
        let cases: Vec<String> =
            (-1..self.rng.i64(-1..4)).map(|case| format!("{case}: {}", self.pick(&targets))).collect();
        let value = if self.has(Feature::Machine) { self.any_integer() } else { self.var().to_owned() };
        emit!(self, "switch {value} [{}] default {}", cases.join(", "), self.pick(&targets));
        for target in targets {
            self.statements(1);
            emit!(self, "{target}:");
        }
    }

    fn goto(&mut self) {
        let (skip, landing) = (self.label(), self.pick(&self.landings.clone()));
        emit!(self, "fuel = fuel - 1; if fuel < 0 goto {skip}");
        emit!(self, "if {} goto {landing}", self.condition());
        emit!(self, "{skip}:");
    }

    fn computed_jump(&mut self) {
        let [first, second, chosen] = [(); 3].map(|()| self.label());
        emit!(self, "j = &&{first}; if {} goto {chosen}; j = &&{second}", self.condition());
        emit!(self, "{chosen}: goto *j [{first}, {second}]");
        emit!(self, "{first}:");
        self.statements(1);
        emit!(self, "{second}:");
    }

    fn exit(&mut self) {
        let skip = self.label();
        emit!(self, "if {} goto {skip}", self.condition());
        let own = self.pick(&["throw c", "throw 7", "return d", "halt"]);
        let others = [(Feature::Machine, "unreachable"), (Feature::Libc, "call exit(3i32); unreachable")];
        let other = self.pick_enabled(&others).filter(|_| self.one_in(3));
        emit!(self, "{}", other.unwrap_or(own));
        emit!(self, "{skip}:");
    }

    fn callee(&mut self) -> Option<String> {
        self.rng.choice(0..self.callees).map(|index| format!("f{index}"))
    }

    pub(super) fn arguments(&mut self) -> String {
        format!("({}, {}, {})", self.rng.u8(..3), self.operand(), self.operand())
    }

    fn call(&mut self) {
        let Some(mut callee) = self.callee() else { return };
        if self.has(Feature::IndirectCalls) && self.rng.bool() {
            emit!(self, "h = &{callee}");
            callee = "*h".to_owned();
        }
        // A function with another result may have its address taken.
        let result = if callee == "*h" && self.has(Feature::Machine) { ": int" } else { "" };
        let call = format!("{} = call {callee}{}{result}", self.var(), self.arguments());
        if !self.has(Feature::Unwinding) || self.one_in(3) {
            return self.lines.push(call);
        }
        let (handler, after) = (self.label(), self.label());
        emit!(self, "{call} unwind {handler}");
        self.statements(2);
        if self.rng.bool() {
            emit!(self, "{call} unwind {handler}");
        }
        emit!(self, "goto {after}; {handler}:; {} = catch; {after}:", self.var());
    }

    /// The twin spells out that operands are read from left to right.
    fn call_in_expression(&mut self) {
        let Some(callee) = self.callee() else { return };
        let (dest, left, call) = (self.var(), self.var(), format!("call {callee}{}", self.arguments()));
        let (nested, flat) = match self.rng.u8(..3) {
            0 => (format!("{dest} = {left} - {call}"), format!("{dest} = e1 - e2")),
            1 if self.has(Feature::Texts) => (format!("print {left}, {call}"), "print e1, e2".to_owned()),
            _ => (
                format!("{dest} = call {callee}(0, {left}, {call})"),
                format!("{dest} = call {callee}(0, e1, e2)"),
            ),
        };
        emit!(self, "«{nested}¦e1 = {left}; e2 = {call}; {flat}»");
    }
}
