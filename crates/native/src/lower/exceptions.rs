//! Exceptions as a flag: `throw` sets it and returns, and it is tested after each call that may
//! throw. In a program that catches nothing, `throw` is simply a fault.

use cfgopt_analysis::{CallGraph, Components};
use cfgopt_ir::{Block, Call, Condition, Cursor, Function, Module, Operand, Set, Symbol, Terminator};

use super::runtime::{Runtime, text, word};

pub(super) struct Exceptions {
    /// `None` if nothing is caught.
    may_throw: Option<Set<Symbol>>,
    indirect_may_throw: bool,
}

fn has(func: &Function, test: fn(Terminator) -> bool) -> bool {
    func.blocks_in_any_order().any(|block| test(func.terminator(block)))
}

impl Exceptions {
    pub(super) fn of(module: &Module) -> Self {
        if !module.functions.iter().any(|func| has(func, |end| matches!(end, Terminator::Invoke(_)))) {
            return Self { may_throw: None, indirect_may_throw: false };
        }
        let graph = CallGraph::of(module);
        let callees = graph.callees();
        let throws_itself = |func: &Function| has(func, |end| matches!(end, Terminator::Throw(_)));
        // The graph's last node stands for every indirect callee.
        let mut throws: Vec<bool> = module.functions.iter().map(throws_itself).chain([false]).collect();
        for cycle in Components::of(callees.len(), |caller| callees[caller].iter().copied()).iter() {
            let mut reached = cycle.iter().chain(cycle.iter().flat_map(|&member| &callees[member]));
            let any = reached.any(|&node| throws[node]);
            for &member in cycle {
                throws[member] = any;
            }
        }
        let mut throwers = Set::new(module.symbols.count());
        let functions = module.functions.iter().zip(&throws);
        throwers.extend(functions.filter(|&(_, &throws)| throws).filter_map(|(func, _)| func.symbol()));
        Self { may_throw: Some(throwers), indirect_may_throw: throws[throws.len() - 1] }
    }

    pub(super) fn are_caught(&self) -> bool {
        self.may_throw.is_some()
    }

    pub(super) fn may_throw(&self, func: &Function, call: Call) -> bool {
        match (&self.may_throw, func.symbol_of(call.callee)) {
            (Some(may_throw), Some(symbol)) => may_throw.contains(symbol),
            _ => self.indirect_may_throw,
        }
    }

    /// Adds what `then` adds, to run if the last call threw.
    pub(super) fn when_thrown<'a>(
        &self,
        at: &mut Cursor<'a>,
        runtime: &Runtime,
        then: impl FnOnce(&mut Cursor<'a>),
    ) {
        if self.may_throw.is_some() {
            let flag = runtime.global(at, "rt.is_unwinding");
            at.when(Condition::NonZero(flag.into()), then);
        }
    }

    pub(super) fn throw(&self, at: &mut Cursor<'_>, runtime: &Runtime, value: Operand) {
        let details = [runtime.place(at), runtime.printer(at, value), word(at, value)];
        if self.may_throw.is_none() {
            return report(at, runtime, details);
        }
        for (name, value) in GLOBALS.into_iter().zip(details).chain([("rt.is_unwinding", Operand::ONE)]) {
            let global = runtime.global(at, name);
            at.copy(global, value);
        }
        at.terminate(Terminator::Return(None), &[Block::EXIT]);
    }

    /// Makes a fault of whatever the last call threw.
    pub(super) fn report_uncaught(&self, at: &mut Cursor<'_>, runtime: &Runtime) {
        self.when_thrown(at, runtime, |at| {
            let details = GLOBALS.map(|name| runtime.global(at, name).into());
            report(at, runtime, details);
        });
    }
}

const GLOBALS: [&str; 3] = ["rt.thrown_place", "rt.thrown_printer", "rt.thrown"];

fn report(at: &mut Cursor<'_>, runtime: &Runtime, [place, printer, value]: [Operand; 3]) {
    let message = text(at, "uncaught throw of ");
    runtime.leave(at, "rt.fault_with", &[place, message, printer, value]);
}
