//! Runs a call at compile time, for as long as all that it does is known.
//!
//! A value may be unknown. The run is given up once such a value is printed, tested or used as an address,
//! and at whatever reaches beyond the call's own objects.

use cfgopt_ir::{Addressing, BinaryOp, Block, Call, Edge, Format, Function, Inst, Module, Operand, Scalar};
use cfgopt_ir::{Symbol, Table, Terminator, Type, Var};
use cfgopt_target::Description;
use smallvec::SmallVec;

use crate::support::{edge_taken, evaluate};

/// More output than this would swell the code.
const MAX_PRINTED: usize = 2000;
/// How many variables or cells can be cleared in the time of one step.
const CLEARED_PER_STEP: usize = 8;

#[derive(Clone, Copy)]
pub(super) enum Value {
    Unknown,
    Word(i64),
    Pointer { object: u32, offset: i64 },
}

impl Value {
    pub(super) fn word(self) -> Option<i64> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }
}

/// All that a call does.
pub(super) struct Outcome {
    /// The values of each `print`.
    pub(super) lines: Vec<Vec<(i64, Type)>>,
    pub(super) result: Option<Value>,
    pub(super) steps: usize,
}

struct Frame<'a> {
    func: &'a Function,
    values: Table<Var, Value>,
    block: Block,
    /// How many of the block's statements have been started.
    done: usize,
}

impl Frame<'_> {
    fn value(&self, operand: Operand) -> Value {
        match operand.var() {
            Some(var) => self.values[var],
            None if self.func.is_undefined(operand) => Value::Unknown,
            None => self.func.word_of(operand).map_or(Value::Unknown, Value::Word),
        }
    }

    fn values(&self, operands: &[Operand]) -> SmallVec<[Value; 8]> {
        operands.iter().map(|&operand| self.value(operand)).collect()
    }

    fn take(&mut self, edge: Edge) {
        let args = self.values(self.func.args(edge));
        (self.block, self.done) = (self.func.target(edge), 0);
        for (&param, arg) in self.func.block_params(self.block).iter().zip(args) {
            self.values[param] = arg;
        }
    }
}

pub(super) struct Machine<'a> {
    module: &'a Module,
    target: &'a Description,
    bodies: Table<Symbol, Option<&'a Function>>,
    /// For all runs together.
    steps_left: usize,
    /// Each cell has the kind of value that was stored. An object that has been freed is `None`.
    objects: Vec<Option<Vec<(Value, Scalar)>>>,
    lines: Vec<Vec<(i64, Type)>>,
    printed: usize,
}

impl<'a> Machine<'a> {
    pub(super) fn new(module: &'a Module, target: &'a Description, steps: usize) -> Self {
        let mut bodies = Table::new(module.symbols.count(), None);
        for func in &module.functions {
            func.symbol().inspect(|&own| bodies[own] = Some(func));
        }
        Self { module, target, bodies, steps_left: steps, objects: Vec::new(), lines: Vec::new(), printed: 0 }
    }

    /// It takes at most half of the steps that are left, so that a call which never ends leaves some.
    pub(super) fn run(&mut self, callee: Symbol, args: &[Value]) -> Option<Outcome> {
        let (before, reserve) = (self.steps_left, self.steps_left / 2);
        self.steps_left -= reserve;
        (self.objects, self.lines, self.printed) = (Vec::new(), Vec::new(), 0);
        let result = self.call(callee, args);
        self.steps_left += reserve;
        let result = result.filter(|_| self.objects.iter().all(Option::is_none))?;
        Some(Outcome { lines: std::mem::take(&mut self.lines), result, steps: before - self.steps_left })
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(steps)?;
        Some(())
    }

    fn enter(&mut self, callee: Symbol, args: &[Value]) -> Option<Frame<'a>> {
        let func = self.bodies[callee].filter(|func| func.params().len() == args.len())?;
        self.spend(func.var_count() / CLEARED_PER_STEP)?;
        let mut values = func.var_table(Value::Unknown);
        for (&param, &arg) in func.params().iter().zip(args) {
            values[param] = arg;
        }
        Some(Frame { func, values, block: Block::ENTRY, done: 0 })
    }

    /// Gives what the call returns, if it runs to its end.
    fn call(&mut self, callee: Symbol, args: &[Value]) -> Option<Option<Value>> {
        let (mut frame, mut callers) = (self.enter(callee, args)?, Vec::<(Frame<'a>, Call)>::new());
        loop {
            let (func, block) = (frame.func, frame.block);
            self.spend(1)?;
            if let Some(stmt) = func.stmts(block).get(frame.done) {
                frame.done += 1;
                let Inst::Call(call) = stmt.inst else {
                    self.execute(&mut frame, stmt.inst)?;
                    continue;
                };
                let (callee, _) = self.module.symbols.direct_callee(func, call)?;
                let entered = self.enter(callee, &frame.values(func.operands(call.args)))?;
                callers.push((std::mem::replace(&mut frame, entered), call));
                continue;
            }
            let result = match func.terminator(block) {
                Terminator::Return(value) => value.map(|value| frame.value(value)),
                Terminator::Open => None,
                _ => {
                    let decided = || edge_taken(func, block, |operand| frame.value(operand).word());
                    let edge = func.jump_edge(block).or_else(decided)?;
                    self.spend(func.args(edge).len() / CLEARED_PER_STEP)?;
                    frame.take(edge);
                    continue;
                }
            };
            let Some((caller, call)) = callers.pop() else { return Some(result) };
            frame = caller;
            if let Some(dest) = call.dest.expand() {
                frame.values[dest] = result.unwrap_or(Value::Unknown);
            }
        }
    }

    fn execute(&mut self, frame: &mut Frame<'_>, inst: Inst) -> Option<()> {
        let func = frame.func;
        let result = match inst {
            Inst::Copy { src, .. } => frame.value(src),
            Inst::Binary { op: BinaryOp::Add, lhs, rhs, .. } if let Some(address) = sum(frame, lhs, rhs) => {
                address
            }
            // One that would fault matters only if its result does.
            Inst::Unary { .. } | Inst::Binary { .. } => {
                let word = evaluate(func, inst, self.target, |operand| frame.value(operand).word());
                word.map_or(Value::Unknown, Value::Word)
            }
            Inst::Alloc { cells, .. } => {
                let cells = usize::try_from(frame.value(cells).word()?).ok().filter(|&cells| cells > 0)?;
                self.spend(cells / CLEARED_PER_STEP)?;
                self.objects.push(Some(vec![(Value::Unknown, Scalar::Int); cells]));
                Value::Pointer { object: self.objects.len() as u32 - 1, offset: 0 }
            }
            Inst::Free { pointer } => {
                let Value::Pointer { object, offset: 0 } = frame.value(pointer) else { return None };
                return self.objects[object as usize].take().map(drop);
            }
            Inst::Load { addressing, dest, base, index } => {
                match *self.cell(addressing, sum(frame, base, index)?)? {
                    (value, stored) if stored == func.scalar_of(dest) => value,
                    _ => Value::Unknown,
                }
            }
            Inst::Store { addressing, base, index, value } => {
                let ty = Some(func.scalar_of(value)).filter(|ty| !ty.is_machine())?;
                *self.cell(addressing, sum(frame, base, index)?)? = (frame.value(value), ty);
                return Some(());
            }
            Inst::Print { format, args } if format == Format::default() => {
                let typed = |&arg: &Operand| Some((frame.value(arg).word()?, func.type_of(arg)));
                self.lines.push(func.operands(args).iter().map(typed).collect::<Option<_>>()?);
                self.printed += func.operands(args).len().max(1);
                return (self.printed <= MAX_PRINTED).then_some(());
            }
            Inst::Nop => return Some(()),
            _ => return None,
        };
        frame.values[inst.dest()?] = result;
        Some(())
    }

    fn cell(&mut self, addressing: Addressing, address: Value) -> Option<&mut (Value, Scalar)> {
        let Value::Pointer { object, offset } = address else { return None };
        let cells = self.objects[object as usize].as_mut().filter(|_| !addressing.counts_bytes())?;
        cells.get_mut(usize::try_from(offset).ok()?)
    }
}

/// `base + index`, if that is a known address.
fn sum(frame: &Frame<'_>, base: Operand, index: Operand) -> Option<Value> {
    let (Value::Pointer { object, offset }, Value::Word(more)) = (frame.value(base), frame.value(index))
    else {
        return None;
    };
    Some(Value::Pointer { object, offset: offset.wrapping_add(more) })
}
