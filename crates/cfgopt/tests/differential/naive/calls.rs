//! Frames, and the calls that make them.

use std::collections::BTreeMap;

use cfgopt::ir::{Call, Declaration, EntityRef, Function, Scalar, Storage};

use super::builtins::Argument;
use super::memory::Kind;
use super::value::Value;
use super::{Machine, Point};
use crate::outcome::{End, Fault};

pub(super) enum Return {
    Value(Value),
    Throw,
    /// A `longjmp` to the call of `setjmp` at `point`.
    Jump {
        frame: usize,
        point: Point,
        value: i64,
    },
}

pub(super) struct Frame<'a> {
    pub(super) func: &'a Function,
    /// No two frames of a run have the same.
    pub(super) number: usize,
    /// The value of each register, and the address of each other variable.
    pub(super) vars: Vec<Value>,
    pub(super) arrays: BTreeMap<&'a str, Value>,
    pub(super) slots: BTreeMap<Point, Value>,
    pub(super) allocas: Vec<Value>,
}

impl<'a> Machine<'a> {
    pub(super) fn frame(&mut self, func: &'a Function) -> Frame<'a> {
        let vars = func.vars().map(|var| match func[var].storage {
            Storage::Register => Value::Word(0),
            Storage::Addressed | Storage::Spilled => self.memory.cells(Kind::Declared, 1),
            Storage::Global(symbol) => self.symbols[symbol.index()],
        });
        let (vars, (arrays, slots, allocas)) = (vars.collect(), Default::default());
        self.frames += 1;
        Frame { func, number: self.frames, vars, arrays, slots, allocas }
    }

    pub(super) fn call(&mut self, caller: &mut Frame<'a>, call: Call, point: Point) -> Result<Return, End> {
        let (func, symbols) = (caller.func, &self.module.symbols);
        let operands = func.operands(call.args);
        let types = operands.iter().map(|&operand| func.scalar_of(operand));
        let args: Vec<Argument> = self.values(caller, operands)?.into_iter().zip(types).collect();
        let (returned, ty) = match self.value(caller, call.callee)? {
            Value::Function(symbol) if let Declaration::Extern { .. } = symbols[symbol] => {
                (self.call_c(symbols.name(symbol), &args, caller.number, point)?, Scalar::Int)
            }
            address => self.call_own(address, &args)?,
        };
        if let Return::Value(value) = returned {
            if let Scalar::Struct(_) = ty {
                self.keep(caller, point, value);
            }
            if let Some(dest) = call.dest.expand() {
                self.assign(caller, dest, value)?;
            }
        }
        Ok(returned)
    }

    /// Also gives the type of the result.
    pub(super) fn call_own(&mut self, address: Value, args: &[Argument]) -> Result<(Return, Scalar), End> {
        let module = self.module;
        let is_callee = |func: &&Function| func.symbol().map(Value::Function) == Some(address);
        let callee = module.functions.iter().find(is_callee).and_then(|func| {
            let signature = module.symbols[func.symbol()?].signature()?;
            let fixed = func.params().len();
            (args.len() == fixed || signature.is_variadic && args.len() > fixed).then_some((func, signature))
        });
        let (func, signature) = callee.ok_or(End::Faulted(Fault::BadAddress))?;
        let (mut frame, mut copies, mut rest) = (self.frame(func), Vec::new(), Vec::new());
        for (index, &(value, ty)) in args.iter().enumerate() {
            let value = self.passed(value, ty)?;
            copies.extend(matches!(ty, Scalar::Struct(_)).then_some(value));
            match func.params().get(index) {
                Some(&param) => self.assign(&mut frame, param, value)?,
                None => rest.push((value, ty)),
            }
        }
        if signature.is_variadic {
            self.variadic.insert(frame.number, rest);
        }
        self.depth += 1;
        let mut returned = self.body(&mut frame)?;
        self.depth -= 1;
        let ty = signature.result.map_or(Scalar::Int, |ty| ty.representation());
        if let Return::Value(value) = &mut returned {
            // A function that runs off its end has no struct to copy.
            let is_missing = matches!((ty, *value), (Scalar::Struct(_), Value::Word(_)));
            *value = if is_missing { Value::Unspecified } else { self.passed(*value, ty)? };
        }
        self.variadic.remove(&frame.number);
        let addressed = func.vars().filter(|&var| func[var].storage == Storage::Addressed);
        let named = addressed.map(|var| frame.vars[var.index()]).chain(frame.arrays.into_values());
        for local in named.chain(frame.slots.into_values()).chain(frame.allocas).chain(copies) {
            self.memory.destroy(local);
        }
        Ok((returned, ty))
    }
}
