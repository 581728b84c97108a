//! Small, dense graphs with few statements and few names, so that facts survive to the joins.
//!
//! Nothing makes these end. Those that do not are compared on what they print first.

use cfgopt::Language;

use super::{COMPARISONS, Feature, Generator};

/// The successors of each block. The first block is the entry, and one with none is an exit.
pub(crate) type Graph = Vec<Vec<usize>>;

/// Every graph of up to `most` reachable blocks with up to two successors each, once: its blocks
/// are numbered in the order in which they are first named.
pub(crate) fn all_graphs(most: usize) -> Vec<Graph> {
    let (mut complete, mut partial) = (Vec::new(), vec![Graph::new()]);
    while let Some(graph) = partial.pop() {
        let named = graph.iter().flatten().max().map_or(1, |last| last + 1);
        if named == graph.len() {
            complete.push(graph);
            continue;
        }
        let mut choices = vec![Vec::new()];
        for first in 0..most.min(named + 1) {
            choices.push(vec![first]);
            choices.extend((0..most.min(named.max(first + 1) + 1)).map(|second| vec![first, second]));
        }
        partial.extend(choices.into_iter().map(|successors| [&graph[..], &[successors]].concat()));
    }
    complete
}

impl Generator<'_> {
    /// A program on a random graph, which is often irreducible.
    pub(crate) fn dense_program(self) -> Vec<String> {
        let count = self.rng.usize(3..10);
        let mut successors = |block: usize| {
            let degree = if block == count - 1 { 0 } else { [1, 1, 2, 2, 2, 3][self.rng.usize(..6)] };
            // Enough edges lead to the next block that most are reached.
            let mut targets: Vec<usize> = (0..degree).map(|_| self.rng.usize(1..count)).collect();
            if degree > 0 && self.rng.bool() {
                targets[self.rng.usize(..degree)] = block + 1;
            }
            targets
        };
        let graph = (0..count).map(&mut successors).collect();
        self.program_on(&graph)
    }

    /// A program whose `main` has this graph, with its blocks in a random order.
    pub(crate) fn program_on(mut self, graph: &Graph) -> Vec<String> {
        if self.language != Language::Tac {
            // Bril wants each object freed, and the exit may be out of reach.
            self.features.remove(Feature::Heap);
        }
        let mut places = vec!["c"];
        let shared = [
            (Feature::Globals, "g"),
            (Feature::Heap, "m[1]"),
            (Feature::Addresses, "*p"),
            (Feature::Arrays, "table[1]"),
        ];
        for _ in 0..2 {
            places.push(self.pick_enabled(&shared).unwrap_or("d"));
        }
        self.globals();
        if self.has(Feature::Calls) {
            let effect = self.pick_enabled(&[(Feature::Globals, "g = g + n"), (Feature::Prints, "print n")]);
            emit!(self, "func f0(n) {{; {}; return n + 1; }}", effect.unwrap_or("nop"));
        }
        let labels: Vec<String> = (0..=graph.len()).map(|_| self.label()).collect();
        let mut order: Vec<usize> = (0..graph.len()).collect();
        self.rng.shuffle(&mut order[1..]);
        self.main(|this| {
            this.prologue();
            for block in order {
                emit!(this, "{}:", labels[block]);
                for _ in 0..this.pick(&[0, 0, 1, 1, 1, 2, 3]) {
                    this.small_statement(&places);
                }
                let targets: Vec<&str> = graph[block].iter().map(|&target| &*labels[target]).collect();
                this.terminator(&places, &targets, &labels[graph.len()]);
            }
            emit!(this, "{}:", labels[graph.len()]);
            this.epilogue();
        });
        self.annotate_machine_types();
        self.lines
    }

    fn small_value(&mut self, places: &[&str]) -> String {
        match self.rng.u8(..8) {
            0..2 => self.rng.u8(..3).to_string(),
            2..5 => self.pick(&["a", "b"]).to_owned(),
            _ => self.pick(places).to_owned(),
        }
    }

    fn small_statement(&mut self, places: &[&str]) {
        if self.has(Feature::Machine) && self.rng.bool() {
            return self.machine_statement();
        }
        let (place, value) = (self.pick(places), self.small_value(places));
        match self.rng.u8(..18) {
            16 if self.has_escapes() => self.escape(),
            17 if self.has(Feature::Heap) => self.renew(),
            0..4 => emit!(self, "print {place}"),
            4..7 => emit!(self, "{place} = {value}"),
            7 | 8 => emit!(self, "{place} = a {} b", self.pick(&["+", "+", "*", "!="])),
            9 => emit!(self, "{0} = {0} {1} 1", self.pick(&["a", "b", "c"]), self.pick(&["+", "-"])),
            10 => emit!(self, "{} = {place}", self.pick(&["a", "b"])),
            11 if self.has(Feature::Calls) => emit!(self, "c = call f0({value})"),
            12 if self.has(Feature::Reads) => emit!(self, "input {}", self.pick(&["a", "b"])),
            13 if self.has(Feature::Divisions) => emit!(self, "{place} = 6 / {}", self.pick(&["a", "b"])),
            14 if self.has(Feature::Swaps) => emit!(self, "s = a; a = c; c = s"),
            15 if self.has(Feature::Addresses) => emit!(self, "p = &{}", self.pick(&["c", "d"])),
            _ => emit!(self, "{place} = {place} + {value}"),
        }
    }

    fn terminator(&mut self, places: &[&str], targets: &[&str], exit: &str) {
        let tested = if self.rng.bool() { self.pick(&["a", "b"]) } else { self.pick(places) };
        match *targets {
            [] => emit!(self, "goto {exit}"),
            [target] => emit!(self, "goto {target}"),
            [first, second] if self.has(Feature::ComputedJumps) && self.one_in(8) => {
                let chosen = self.label();
                let choice = format!("j = &&{first}; if {tested} goto {chosen}; j = &&{second}");
                emit!(self, "{choice}; {chosen}: goto *j [{first}, {second}]");
            }
            [first, second] if !(self.has(Feature::Switches) && self.one_in(4)) => {
                let (comparison, value) = (self.pick(&COMPARISONS), self.small_value(places));
                emit!(self, "if {tested} {comparison} {value} goto {first} else goto {second}");
            }
            [default, ref cases @ ..] => {
                let cases: Vec<_> = (0..).zip(cases).map(|(case, to)| format!("{case}: {to}")).collect();
                emit!(self, "switch {tested} [{}] default {default}", cases.join(", "));
            }
        }
    }
}
