//! Removes the parameters and results that are never read, or only passed on to others of their kind.

use cfgopt_ir::{Block, Call, Declaration, Function, Inst, Module, Operand, Raw, Symbols, Terminator};

use super::{Ports, calls};
use crate::support::use_counts;
use crate::{At, Context};

pub(super) fn remove(module: &mut Module, ports: &Ports, context: &mut Context<'_>) {
    let mut needs = Needs { sources: vec![Vec::new(); ports.count], pending: Vec::new() };
    for func in &module.functions {
        needs.read(func, &module.symbols, ports);
    }
    let mut is_needed = vec![false; ports.count];
    while let Some(port) = needs.pending.pop() {
        if !std::mem::replace(&mut is_needed[port], true) {
            needs.pending.extend(&needs.sources[port]);
        }
    }
    for func in &mut module.functions {
        trim_calls(func, ports, &is_needed, context);
        if let Some(result) = ports.result(func) {
            trim_signature(func, &mut module.symbols, &is_needed[result..], context);
        }
    }
}

struct Needs {
    /// The ports whose values are passed on to each.
    sources: Vec<Vec<usize>>,
    pending: Vec<usize>,
}

impl Needs {
    fn read(&mut self, func: &Function, symbols: &Symbols, ports: &Ports) {
        if let Some(result) = ports.result(func) {
            let in_memory =
                func.params().iter().zip(result + 1..).filter(|(param, _)| !func.is_register(**param));
            self.pending.extend(in_memory.map(|(_, port)| port));
            // The back ends have the caller make room for a struct.
            self.pending.extend(symbols.result_of(func).and_then(|ty| ty.layout()).map(|_| result));
        }
        let received = ports.received(func);
        if received.is_empty() {
            return;
        }
        let mut uses = use_counts(func);
        let mut pass_on = |value: Operand, port: usize| {
            if let Some((&var, &source)) = value.var().and_then(|var| received.get_key_value(&var)) {
                uses[var] -= 1;
                self.sources[port].push(source);
            }
        };
        for call in calls(func) {
            if let Some(result) = ports.result_of_callee(func, call) {
                func.operands(call.args).iter().zip(result + 1..).for_each(|(&arg, port)| pass_on(arg, port));
            }
        }
        for block in func.pred_blocks(Block::EXIT) {
            if let (Terminator::Return(Some(value)), Some(result)) =
                (func.terminator(block), ports.result(func))
            {
                pass_on(value, result);
            }
        }

        self.pending.extend(received.iter().filter(|&(&var, _)| uses[var] > 0).map(|(_, &port)| port));
    }
}

fn trim_calls(func: &mut Function, ports: &Ports, is_needed: &[bool], context: &Context<'_>) {
    let trimmed = |func: &mut Function, call: Call, at: At| {
        let (result, args) = (ports.result_of_callee(func, call)?, func.operands(call.args));
        let (keeps_dest, keeps) =
            (is_needed[result] || call.dest.is_none(), &is_needed[result + 1..][..args.len()]);
        if keeps_dest && !keeps.contains(&false) {
            return None;
        }
        context.changed(func, at, None, |say| {
            format!("shortened {}: the callee has lost parameters or its result", say.code(Inst::Call(call)))
        });
        let args: Vec<Operand> =
            args.iter().zip(keeps).filter(|&(_, &keep)| keep).map(|(&arg, _)| arg).collect();
        Some(Call {
            dest: call.dest.expand().filter(|_| keeps_dest).into(),
            args: func.new_operands(&args),
            ..call
        })
    };
    for block in func.blocks().collect::<Vec<_>>() {
        for id in func.inst_ids(block) {
            if let Inst::Call(call) = func[id].inst
                && let Some(call) = trimmed(func, call, id.into())
            {
                func.replace(id, Inst::Call(call));
            }
        }
        if let Terminator::Invoke(call) = func.terminator(block)
            && let Some(call) = trimmed(func, call, At::End(block))
        {
            func.replace_terminator(block, Terminator::Invoke(call));
        }
    }
}

/// `is_needed` starts at the function's result.
fn trim_signature(func: &mut Function, symbols: &mut Symbols, is_needed: &[bool], context: &mut Context<'_>) {
    let params = func.params().iter().zip(&is_needed[1..]);
    let params: Vec<_> = params.filter(|&(_, &keep)| keep).map(|(&param, _)| param).collect();
    if params.len() < func.params().len() {
        for (&param, _) in func.params().iter().zip(&is_needed[1..]).filter(|&(_, &keep)| !keep) {
            context.changed(func, At::Function, "parameters removed", |say| {
                format!("removed the parameter {}: nothing needs its value", say.value(param))
            });
        }
        Raw(func).set_params(params);
        symbols.adopt_params(func);
    }
    if !is_needed[0]
        && let Some(Declaration::Function(signature)) = func.symbol().map(|own| &mut symbols[own])
        && signature.result.take().is_some()
    {
        context.changed(func, At::Function, "results removed", |_| {
            "removed the function's result: no caller needs it".to_owned()
        });
        for block in func.blocks().collect::<Vec<_>>() {
            if let Terminator::Return(Some(_)) = func.terminator(block) {
                func.replace_terminator(block, Terminator::Return(None));
            }
        }
    }
}
