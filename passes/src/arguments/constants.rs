//! Finds the parameters and results that are always one constant, and has the code use that.

use cfgopt_ir::{Block, Const, Function, Module, Operand, Terminator};
use rustc_hash::FxHashMap;

use super::{Ports, Received, calls};
use crate::Context;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Value {
    /// Nothing has reached it yet.
    Unseen,
    Const(Const),
    Varies,
}

struct Solver {
    values: Vec<Value>,
    /// The ports that each one's value is passed on to.
    onward: Vec<Vec<usize>>,
    changed: Vec<usize>,
}

pub(super) fn propagate(module: &mut Module, ports: &Ports, context: &mut Context<'_>) {
    let mut solver = Solver {
        values: vec![Value::Unseen; ports.count],
        onward: vec![Vec::new(); ports.count],
        changed: Vec::new(),
    };
    let received: Vec<_> = module.functions.iter().map(|func| solver.read(func, ports)).collect();
    while let Some(port) = solver.changed.pop() {
        for index in 0..solver.onward[port].len() {
            solver.admit(solver.onward[port][index], solver.values[port]);
        }
    }
    for (func, received) in module.functions.iter_mut().zip(received) {
        let mut constants = FxHashMap::default();

        for (var, port) in received {
            if let Value::Const(constant) = solver.values[port]
                && let constant = func.constant(constant)
                && context.target.may_stand_for(func, constant, var)
            {
                context.changed(func, var, "constants found", |say| {
                    let is_result = say.assignment(var).is_some();
                    let reason = if is_result { "the callee always returns" } else { "every call passes" };
                    format!("replaced {} by {}: {reason} that", say.value(var), say.value(constant))
                });
                constants.insert(Operand::from(var), constant);
            }
        }
        if !constants.is_empty() {
            func.map_all_operands(|operand| constants.get(&operand).copied().unwrap_or(operand));
        }
    }
}

impl Solver {
    /// Notes what the function sends to ports, and returns the variables that it gets from them.
    fn read(&mut self, func: &Function, ports: &Ports) -> Received {
        let received = ports.received(func);
        let mut send = |value: Option<Operand>, port: usize| {
            if let Some(&source) = value.and_then(Operand::var).and_then(|var| received.get(&var)) {
                return self.onward[source].push(port);
            }
            // Texts belong to one function.
            let is_portable = |constant: &Const| constant.word().is_some() || constant.symbol().is_some();
            let constant = value.and_then(|value| func.const_of(value)).filter(is_portable);
            self.admit(port, constant.map_or(Value::Varies, Value::Const));
        };
        for call in calls(func) {
            if let Some(result) = ports.result_of_callee(func, call) {
                for (&arg, port) in func.operands(call.args).iter().zip(result + 1..) {
                    send(Some(arg), port);
                }
            }
        }
        if let Some(result) = ports.result(func) {
            for block in func.pred_blocks(Block::EXIT) {
                match func.terminator(block) {
                    Terminator::Return(value) => send(value, result),
                    end if end.leaves() => {}
                    _ => send(None, result),
                }
            }
        }
        received
    }

    fn admit(&mut self, port: usize, value: Value) {
        let joined = match (self.values[port], value) {
            (old, new) if old == new || new == Value::Unseen || old == Value::Varies => return,
            (Value::Unseen, new) => new,
            _ => Value::Varies,
        };
        self.values[port] = joined;
        self.changed.push(port);
    }
}
