//! The oracle: walks the IR one statement at a time, as `docs/tac.md` and `docs/machine.md` describe.
//!
//! It shares only the IR with what it judges: no analysis, no decoding and no operator.

mod arithmetic;
mod builtins;
mod calls;
mod console;
mod globals;
mod libc;
mod memory;
mod partial;
mod value;

use std::collections::BTreeMap;

use builtins::Argument;
use calls::{Frame, Return};
use cfgopt::ir::{
    Address, Addressing, BinaryOp, Block, Const, Edge, EntityRef, Inst, Module, Operand, Pos, Scalar,
    Storage, Terminator, UnaryOp, Var,
};
use console::Console;
use memory::{Kind, Memory};
use value::{Unit, Value};

use crate::outcome::{End, Fault, Outcome, Stimulus, VolatileAccess};

const MAX_CALL_DEPTH: usize = 64;

/// A block, and the index of a statement in it. The terminator follows the last.
type Point = (Block, usize);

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
        frames: 0,
        variadic: BTreeMap::new(),
        jumps: Vec::new(),
        pos: Pos::NONE,
        thrown: Value::Unspecified,
        snapshot: None,
        is_endless: false,
        reads_nan_bits: false,
        volatile_accesses: Vec::new(),
    };
    let end = match machine.start(stimulus) {
        Ok(Return::Value(value)) => value.observe().map_or(End::Unspecified, End::Exited),
        Ok(Return::Throw) => End::Faulted(Fault::UncaughtThrow),
        Ok(Return::Jump { .. }) => End::Unspecified,
        Err(End::CutShort) if machine.is_endless => End::Endless,
        Err(end) => end,
    };
    let Machine { console, steps, pos, reads_nan_bits, volatile_accesses, .. } = machine;
    let place = module.sources.locate(pos).map(|place| place.to_string());
    let (output, unread) = (console.output, console.unread.len());
    Outcome { output, unread, end, steps, place, reads_nan_bits, volatile_accesses }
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
    frames: usize,
    /// The arguments for `...` of each call that is under way, by the number of its frame.
    variadic: BTreeMap<usize, Vec<Argument>>,
    /// The frame and place of each call of `setjmp` so far.
    jumps: Vec<(usize, Point)>,
    pos: Pos,
    thrown: Value,
    snapshot: Option<Snapshot>,
    is_endless: bool,
    reads_nan_bits: bool,
    volatile_accesses: Vec<VolatileAccess>,
}

impl<'a> Machine<'a> {
    fn start(&mut self, stimulus: &Stimulus) -> Result<Return, End> {
        self.create_globals()?;
        for &constructor in &self.module.symbols.constructors {
            let (Return::Value(_), _) = self.call_own(Value::Function(constructor), &[])? else {
                return Err(End::Unspecified);
            };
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

    fn value(&mut self, frame: &mut Frame<'a>, operand: Operand) -> Result<Value, End> {
        let func = frame.func;
        if let Some(var) = operand.var() {
            let held = frame.vars[var.index()];
            if func.is_register(var) {
                return Ok(held);
            }
            return self.memory.load(held, Unit::Cell, func.scalar_of(var));
        }
        Ok(match func.const_of(operand).expect("it is no variable") {
            Const::Int(number) => Value::Word(number),
            Const::Float(bits) => Value::Word(bits as i64),
            Const::Bool(truth) => Value::Word(truth.into()),
            Const::Char(letter) => Value::Word(letter as i64),
            Const::Str(text) => self.console.string(func.text(text)),
            Const::Symbol(symbol) | Const::Function(symbol) => self.symbols[symbol.index()],
            Const::Array(name) => {
                *frame.arrays.entry(func.text(name)).or_insert_with(|| self.memory.cells(Kind::Undeclared, 0))
            }
            Const::External(_) | Const::Undefined(_) => Value::Unspecified,
            Const::Narrow(ty, word) => Value::Word(arithmetic::narrow_literal(word, ty)),
        })
    }

    fn values(&mut self, frame: &mut Frame<'a>, operands: &[Operand]) -> Result<Vec<Value>, End> {
        operands.iter().map(|&operand| self.value(frame, operand)).collect()
    }

    fn binary(&mut self, frame: &mut Frame<'a>, op: BinaryOp, a: Operand, b: Operand) -> Result<Value, End> {
        let (lhs, rhs) = (self.value(frame, a)?, self.value(frame, b)?);
        // A comparison may have a plain literal on either side of a narrow integer.
        let [left, right] = [a, b].map(|operand| frame.func.scalar_of(operand));
        let ty = if op.is_comparison() && right.size() < left.size() { right } else { left };
        Ok(match value::binary(op, lhs, rhs, ty)? {
            Value::Unspecified => self.memory.on_addresses(op, lhs, rhs).unwrap_or(Value::Unspecified),
            result => result,
        })
    }

    /// The value of an operand whose bits are about to show.
    fn bits(&mut self, frame: &mut Frame<'a>, operand: Operand) -> Result<Value, End> {
        let (value, ty) = (self.value(frame, operand)?, frame.func.scalar_of(operand));
        self.reads_nan_bits |= value.observe().is_ok_and(|word| arithmetic::is_computed_nan(word, ty));
        Ok(value)
    }

    fn show(&mut self, frame: &mut Frame<'a>, operand: Operand) -> Result<String, End> {
        let value = self.value(frame, operand)?;
        self.console.show(value, frame.func.type_of(operand).representation())
    }

    fn assign(&mut self, frame: &mut Frame<'a>, var: Var, value: Value) -> Result<(), End> {
        if !frame.func.is_register(var) {
            // Its bytes may be read through its address.
            let ty = frame.func.scalar_of(var);
            self.reads_nan_bits |= frame.func[var].storage != Storage::Spilled
                && value.observe().is_ok_and(|word| arithmetic::is_computed_nan(word, ty));
            return self.memory.store(frame.vars[var.index()], Unit::Cell, value, ty);
        }
        frame.vars[var.index()] = value;
        Ok(())
    }

    fn body(&mut self, frame: &mut Frame<'a>) -> Result<Return, End> {
        let mut start = (Block::ENTRY, 0);
        loop {
            match self.go_on(frame, start)? {
                Return::Jump { frame: number, point: (block, index), value } if number == frame.number => {
                    if let Some(dest) =
                        frame.func.stmts(block).get(index).ok_or(End::Unspecified)?.inst.dest()
                    {
                        self.assign(frame, dest, Value::Word(value))?;
                    }
                    start = (block, index + 1);
                }
                returned => return Ok(returned),
            }
        }
    }

    fn go_on(&mut self, frame: &mut Frame<'a>, (mut block, mut first): Point) -> Result<Return, End> {
        let func = frame.func;
        while block != Block::EXIT {
            self.enter(frame, block)?;
            for (index, stmt) in func.stmts(block).iter().enumerate().skip(std::mem::take(&mut first)) {
                self.pos = stmt.pos;
                match stmt.inst {
                    Inst::Call(call) => match self.call(frame, call, (block, index))? {
                        Return::Value(_) => {}
                        leaving => return Ok(leaving),
                    },
                    inst => self.statement(frame, inst, (block, index))?,
                }
            }
            self.pos = func.terminator_pos(block);
            let edge = match func.terminator(block) {
                Terminator::Unreachable => return Err(End::Faulted(Fault::Unreachable)),
                Terminator::Invoke(call) => match self.call(frame, call, (block, func.stmts(block).len()))? {
                    Return::Value(_) => func.succs(block)[0],
                    Return::Throw => func.succs(block)[1],
                    jump => return Ok(jump),
                },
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
        if self.depth > 0 || self.is_endless || !self.jumps.is_empty() {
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
            _ => 0,
        };
        Ok(edges[index])
    }

    /// Notes an access if it is volatile, and says what its address counts.
    fn access(&mut self, addressing: Addressing, ty: Scalar, is_store: bool) -> Unit {
        if addressing == Addressing::Volatile {
            let output_bytes = self.console.output.len();
            self.volatile_accesses.push(VolatileAccess { is_store, size: ty.size(), output_bytes });
        }
        if let Addressing::Pointer | Addressing::Index = addressing { Unit::Cell } else { Unit::Byte }
    }

    fn statement(&mut self, frame: &mut Frame<'a>, inst: Inst, point: Point) -> Result<(), End> {
        let func = frame.func;
        let (dest, value) = match inst {
            Inst::Nop => return Ok(()),
            Inst::Copy { dest, src } => (dest, self.value(frame, src)?),
            Inst::LoadVar { dest, cell } => (dest, self.value(frame, cell.into())?),
            Inst::StoreVar { cell, value } => (cell, self.value(frame, value)?),
            Inst::Unary { op: UnaryOp::Bytes, dest, arg } if func.scalar_of(arg) == Scalar::Str => {
                let text = self.value(frame, arg)?;
                (dest, self.for_c(text, Scalar::Str)?)
            }
            Inst::Unary { op, dest, arg } => {
                let value =
                    if op == UnaryOp::Bitcast { self.bits(frame, arg)? } else { self.value(frame, arg)? };
                if op == UnaryOp::Expose {
                    self.memory.expose(value);
                }
                (dest, value::unary(op, value, func.scalar_of(arg), func.scalar_of(dest)))
            }
            Inst::Binary { op, dest, lhs, rhs } => (dest, self.binary(frame, op, lhs, rhs)?),
            Inst::AddressOf { dest, target: Address::Var(var) } => (dest, frame.vars[var.index()]),
            Inst::AddressOf { dest, target: Address::Label(block) } => (dest, Value::Label(block)),
            Inst::AddressOf { dest, target: Address::Symbol(symbol) } => (dest, self.symbols[symbol.index()]),
            Inst::Load { dest, base, index, addressing } => {
                let address = self.binary(frame, BinaryOp::Add, base, index)?;
                let ty = func.scalar_of(dest);
                let unit = self.access(addressing, ty, false);
                (dest, self.memory.load(address, unit, ty)?)
            }
            Inst::Store { base, index, value, addressing } => {
                let address = self.binary(frame, BinaryOp::Add, base, index)?;
                let bits = self.bits(frame, value)?;
                let ty = func.scalar_of(value);
                let unit = self.access(addressing, ty, true);
                return self.memory.store(address, unit, bits, ty);
            }
            Inst::Alloc { dest, cells } => {
                let cells = self.value(frame, cells)?.observe()?;
                (dest, self.memory.alloc(cells)?)
            }
            Inst::Free { pointer } => {
                let address = self.value(frame, pointer)?;
                return self.memory.free(address, Kind::Allocated);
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
            Inst::Call(_) => unreachable!("a call may throw, so `go_on` makes it"),
            Inst::Builtin { op, dest, args } => {
                let ty = dest.expand().map_or(Scalar::Int, |dest| func.scalar_of(dest));
                let value = self.builtin(frame, (op, func.operands(args), ty), point)?;
                let Some(dest) = dest.expand() else { return Ok(()) };
                (dest, value)
            }
        };
        self.assign(frame, dest, value)
    }
}
