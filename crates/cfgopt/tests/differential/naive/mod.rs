//! The oracle: walks the IR one statement at a time, as `docs/tac.md` describes.
//!
//! It shares only the IR with what it judges: no analysis, no decoding and no operator.

mod console;
mod memory;
mod value;

use std::collections::BTreeMap;

use cfgopt::ir::{
    Address, BinaryOp, Block, Call, Const, Declaration, Edge, EntityRef, Function, Inst, Literal, Module,
    Operand, Storage, Symbol, Terminator, Type, UnaryOp, Var,
};
use console::Console;
use memory::{Kind, Memory};
use value::{Value, as_float};

use crate::outcome::{End, Fault, Outcome, Stimulus};

const MAX_CALL_DEPTH: usize = 64;

/// A run that passes either limit is cut short.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) steps: u64,
    pub(crate) output_bytes: usize,
}

pub(crate) fn run(module: &Module, stimulus: &Stimulus, limits: Limits) -> Outcome {
    let mut machine = Machine {
        module,
        limits,
        memory: Memory::default(),
        console: Console::new(stimulus.input),
        symbols: Vec::new(),
        steps: 0,
        depth: 0,
        line: 0,
        thrown: Value::Unspecified,
        snapshot: None,
        is_endless: false,
        reads_nan_bits: false,
    };
    let end = match machine.start(stimulus) {
        Ok(Return::Value(value)) => value.observe().map_or(End::Unspecified, End::Exited),
        Ok(Return::Throw) => End::Faulted(Fault::UncaughtThrow),
        Err(End::CutShort) if machine.is_endless => End::Endless,
        Err(end) => end,
    };
    let Machine { console, steps, line, reads_nan_bits, .. } = machine;
    Outcome { output: console.output, unread: console.unread.len(), end, steps, line, reads_nan_bits }
}

enum Return {
    Value(Value),
    Throw,
}

struct Frame<'a> {
    func: &'a Function,
    /// The value of each register, and the address of each other variable.
    vars: Vec<Value>,
    arrays: BTreeMap<&'a str, Value>,
}

/// All that decides the rest of a run, while no call is under way.
struct Snapshot {
    step: u64,
    block: Block,
    vars: Vec<Value>,
    memory: Memory,
    unread: usize,
}

struct Machine<'a> {
    module: &'a Module,
    limits: Limits,
    memory: Memory,
    console: Console<'a>,
    /// The address of each function and global.
    symbols: Vec<Value>,
    steps: u64,
    depth: usize,
    line: u32,
    thrown: Value,
    snapshot: Option<Snapshot>,
    is_endless: bool,
    reads_nan_bits: bool,
}

impl<'a> Machine<'a> {
    fn start(&mut self, stimulus: &Stimulus) -> Result<Return, End> {
        for (symbol, _, declaration) in self.module.symbols.iter() {
            let address = self.declare(symbol, declaration)?;
            self.symbols.push(address);
        }
        let func = self.module.start().ok_or(End::Unspecified)?;
        let mut frame = self.frame(func);
        for (&param, text) in func.params().iter().zip(&stimulus.args) {
            let value = self.console.parse(text, func[param].ty.representation())?;
            self.assign(&mut frame, param, value)?;
        }
        for (name, text) in &stimulus.settings {
            let locals = func.vars().filter(|&var| !matches!(func[var].storage, Storage::Global(_)));
            let mut candidates = func.inputs().iter().map(|input| input.var).chain(locals);
            if let Some(input) = candidates.find(|&var| func.var_name(var) == name) {
                let value = self.console.parse(text, func[input].ty.representation())?;
                self.assign(&mut frame, input, value)?;
            }
        }
        self.body(&mut frame)
    }

    fn declare(&mut self, symbol: Symbol, declaration: &Declaration) -> Result<Value, End> {
        Ok(match declaration {
            Declaration::Array { cells, .. } => self.memory.create(Kind::Declared(*cells as i64)),
            Declaration::Scalar { initial, .. } => {
                let value = match *initial {
                    None => Value::Word(0),
                    Some(Literal::Int(number)) => Value::Word(number),
                    Some(Literal::Float(number)) => Value::float(number),
                    Some(Literal::Bool(truth)) => Value::Word(truth.into()),
                    Some(Literal::Char(letter)) => Value::Word(letter as i64),
                    Some(Literal::Str(ref text)) => self.console.string(text),
                    Some(Literal::Narrow(_, _)) => todo!(),
                };
                let address = self.memory.create(Kind::Declared(1));
                self.memory.store(address, value)?;
                address
            }
            Declaration::Function(_) | Declaration::Extern { .. } => Value::Function(symbol),
            &Declaration::Data(_) => todo!(),
        })
    }

    fn frame(&mut self, func: &'a Function) -> Frame<'a> {
        let vars = func.vars().map(|var| match func[var].storage {
            Storage::Register => Value::Word(0),
            Storage::Addressed | Storage::Spilled => self.memory.create(Kind::Declared(1)),
            Storage::Global(symbol) => self.symbols[symbol.index()],
        });
        Frame { func, vars: vars.collect(), arrays: BTreeMap::new() }
    }

    fn value(&mut self, frame: &mut Frame<'a>, operand: Operand) -> Result<Value, End> {
        let func = frame.func;
        if let Some(var) = operand.var() {
            let held = frame.vars[var.index()];
            return if func.is_register(var) { Ok(held) } else { self.memory.load(held) };
        }
        Ok(match func.const_of(operand).expect("it is no variable") {
            Const::Int(number) => Value::Word(number),
            Const::Float(bits) => Value::Word(bits as i64),
            Const::Bool(truth) => Value::Word(truth.into()),
            Const::Char(letter) => Value::Word(letter as i64),
            Const::Str(text) => self.console.string(func.text(text)),
            Const::Symbol(symbol) | Const::Function(symbol) => self.symbols[symbol.index()],
            Const::Array(name) => {
                *frame.arrays.entry(func.text(name)).or_insert_with(|| self.memory.create(Kind::Undeclared))
            }
            Const::External(_) | Const::Undefined(_) => Value::Unspecified,
            cfgopt::ir::Const::Narrow(_, _) => todo!(),
        })
    }

    fn values(&mut self, frame: &mut Frame<'a>, operands: &[Operand]) -> Result<Vec<Value>, End> {
        operands.iter().map(|&operand| self.value(frame, operand)).collect()
    }

    fn binary(&mut self, frame: &mut Frame<'a>, op: BinaryOp, a: Operand, b: Operand) -> Result<Value, End> {
        value::binary(op, self.value(frame, a)?, self.value(frame, b)?)
    }

    fn show(&mut self, frame: &mut Frame<'a>, operand: Operand) -> Result<String, End> {
        let value = self.value(frame, operand)?;
        self.console.show(value, frame.func.type_of(operand).representation())
    }

    fn assign(&mut self, frame: &mut Frame<'a>, var: Var, value: Value) -> Result<(), End> {
        if !frame.func.is_register(var) {
            return self.memory.store(frame.vars[var.index()], value);
        }
        frame.vars[var.index()] = value;
        Ok(())
    }

    fn body(&mut self, frame: &mut Frame<'a>) -> Result<Return, End> {
        let func = frame.func;
        let mut block = Block::ENTRY;
        while block != Block::EXIT {
            self.enter(frame, block)?;
            for stmt in func.stmts(block) {
                self.line = stmt.pos.line;
                match stmt.inst {
                    Inst::Call(call) => {
                        if let Return::Throw = self.call(frame, call)? {
                            return Ok(Return::Throw);
                        }
                    }
                    inst => self.statement(frame, inst)?,
                }
            }
            self.line = func.terminator_pos(block).line;
            let edge = match func.terminator(block) {
                Terminator::Return(value) => return self.leave(frame, value),
                Terminator::Throw(value) => {
                    self.thrown = self.value(frame, value)?;
                    return Ok(Return::Throw);
                }
                Terminator::Halt if !func.is_fragment() => return Err(End::Exited(0)),
                _ => self.edge_taken(frame, block)?,
            };
            block = func.target(edge);
            for (&param, arg) in func.block_params(block).iter().zip(self.values(frame, func.args(edge))?) {
                self.assign(frame, param, arg)?;
            }
        }
        if !func.is_fragment() {
            return Ok(Return::Value(Value::Word(0)));
        }
        let mut lines = Vec::new();
        for &output in func.outputs() {
            lines.push(format!("{} = {}", func.var_name(output), self.show(frame, output.into())?));
        }
        Err(End::Fragment(lines))
    }

    /// Counts a block's steps, and looks for a state that comes again by Brent's method.
    fn enter(&mut self, frame: &Frame<'a>, block: Block) -> Result<(), End> {
        if self.steps > self.limits.steps
            || self.console.output.len() > self.limits.output_bytes
            || self.depth > MAX_CALL_DEPTH
        {
            return Err(End::CutShort);
        }
        self.steps += (frame.func.block_params(block).len() + frame.func.stmts(block).len() + 1) as u64;
        if self.depth > 0 || self.is_endless {
            return Ok(());
        }
        let unread = self.console.unread.len();
        if let Some(old) = &self.snapshot {
            self.is_endless =
                (old.block, old.unread, &old.vars, &old.memory) == (block, unread, &frame.vars, &self.memory);
        }
        if self.steps > self.snapshot.as_ref().map_or(32, |old| 2 * old.step) {
            let (vars, memory) = (frame.vars.clone(), self.memory.clone());
            self.snapshot = Some(Snapshot { step: self.steps, block, vars, memory, unread });
        }
        Ok(())
    }

    fn leave(&mut self, frame: &mut Frame<'a>, result: Option<Operand>) -> Result<Return, End> {
        match result {
            Some(result) if frame.func.is_fragment() => Err(End::Fragment(vec![self.show(frame, result)?])),
            None if frame.func.is_fragment() => Err(End::Fragment(Vec::new())),
            Some(result) => Ok(Return::Value(self.value(frame, result)?)),
            None => Ok(Return::Value(Value::Word(0))),
        }
    }

    fn edge_taken(&mut self, frame: &mut Frame<'a>, block: Block) -> Result<Edge, End> {
        let (func, edges) = (frame.func, frame.func.succs(block));
        let index = match func.terminator(block) {
            Terminator::Branch(condition) => {
                let (op, lhs, rhs) = condition.comparison();
                if self.binary(frame, op, lhs, rhs)?.observe()? != 0 { 0 } else { 1 }
            }
            Terminator::Switch { value, cases } => {
                let value = Value::Word(self.value(frame, value)?.observe()?);
                let cases = self.values(frame, func.operands(cases))?;
                cases.iter().position(|&case| case == value).unwrap_or(cases.len())
            }
            Terminator::ComputedJump(address) => {
                let address = self.value(frame, address)?;
                let found = edges.iter().position(|&edge| Value::Label(func.target(edge)) == address);
                found.ok_or(End::Faulted(Fault::BadAddress))?
            }
            Terminator::Invoke(call) => match self.call(frame, call)? {
                Return::Value(_) => 0,
                Return::Throw => 1,
            },
            _ => 0,
        };
        Ok(edges[index])
    }

    fn call(&mut self, caller: &mut Frame<'a>, call: Call) -> Result<Return, End> {
        let args = self.values(caller, caller.func.operands(call.args))?;
        let address = self.value(caller, call.callee)?;
        let is_callee = |func: &&Function| {
            func.symbol().map(Value::Function) == Some(address) && func.params().len() == args.len()
        };
        let func = self.module.functions.iter().find(is_callee).ok_or(End::Faulted(Fault::BadAddress))?;
        let mut frame = self.frame(func);
        for (&param, arg) in func.params().iter().zip(args) {
            self.assign(&mut frame, param, arg)?;
        }
        self.depth += 1;
        let returned = self.body(&mut frame)?;
        self.depth -= 1;
        let addressed = func.vars().filter(|&var| func[var].storage == Storage::Addressed);
        for local in addressed.map(|var| frame.vars[var.index()]).chain(frame.arrays.into_values()) {
            self.memory.destroy(local);
        }
        if let (Return::Value(value), Some(dest)) = (&returned, call.dest.expand()) {
            self.assign(caller, dest, *value)?;
        }
        Ok(returned)
    }

    fn statement(&mut self, frame: &mut Frame<'a>, inst: Inst) -> Result<(), End> {
        let func = frame.func;
        let (dest, value) = match inst {
            Inst::Nop => return Ok(()),
            Inst::Copy { dest, src } => (dest, self.value(frame, src)?),
            Inst::LoadVar { dest, cell } => (dest, self.value(frame, cell.into())?),
            Inst::StoreVar { cell, value } => (cell, self.value(frame, value)?),
            Inst::Unary { op, dest, arg } => {
                let value = self.value(frame, arg)?;
                self.reads_nan_bits |= op == UnaryOp::Bitcast
                    && func.type_of(arg) == Type::FLOAT
                    && value.observe().is_ok_and(|bits| as_float(bits).is_nan());
                (dest, value::unary(op, value))
            }
            Inst::Binary { op, dest, lhs, rhs } => (dest, self.binary(frame, op, lhs, rhs)?),
            Inst::AddressOf { dest, target: Address::Var(var) } => (dest, frame.vars[var.index()]),
            Inst::AddressOf { dest, target: Address::Label(block) } => (dest, Value::Label(block)),
            Inst::AddressOf { dest, target: Address::Symbol(symbol) } => (dest, self.symbols[symbol.index()]),
            Inst::Load { dest, base, index, .. } => {
                let address = self.binary(frame, BinaryOp::Add, base, index)?;
                (dest, self.memory.load(address)?)
            }
            Inst::Store { base, index, value, .. } => {
                let address = self.binary(frame, BinaryOp::Add, base, index)?;
                let value = self.value(frame, value)?;
                return self.memory.store(address, value);
            }
            Inst::Alloc { dest, cells } => {
                let cells = self.value(frame, cells)?.observe()?;
                (dest, self.memory.alloc(cells)?)
            }
            Inst::Free { pointer } => {
                let address = self.value(frame, pointer)?;
                return self.memory.free(address);
            }
            Inst::Catch { dest } => (dest, self.thrown),
            Inst::Read { dest } => (dest, self.console.read(func[dest].ty.representation())?),
            Inst::Print { format, args } => {
                let mut line = String::new();
                for (index, (is_joined, arg)) in func.printed(format, args).enumerate() {
                    if index > 0 && !is_joined {
                        line.push(' ');
                    }
                    line += &self.show(frame, arg)?;
                }
                self.console.output += &(line + "\n");
                return Ok(());
            }
            Inst::Call(_) => unreachable!("a call may throw, so `body` makes it"),
            Inst::Builtin { .. } => todo!(),
        };
        self.assign(frame, dest, value)
    }
}
