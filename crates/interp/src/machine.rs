//! Executes the dense form.

use std::io;

use cfgopt_ir::BinaryOp;

use crate::Ending;
use crate::code::{FIRST_FUNCTION_ADDRESS, Op, Pc, Program, Rare, Reg, Routine, with_operators};
use crate::fault::{Fault, FaultKind, MAX_CALL_DEPTH, MAX_STACK_WORDS, StackEntry};
use crate::heap::{Heap, Origin};
use crate::io::Console;
use crate::start::Start;

/// How many places of the call stack a fault shows.
const MAX_STACK_ENTRIES: usize = 24;

/// A call that is waiting for its callee.
#[derive(Clone, Copy)]
struct Caller {
    resume: Pc,
    base: u32,
    frame_words: u32,
    dest: Reg,
}

impl Caller {
    #[inline(always)]
    fn position(self) -> Position {
        Position {
            pc: self.resume as usize,
            base: self.base as usize,
            frame_words: self.frame_words as usize,
        }
    }
}

/// Where execution stands.
#[derive(Clone, Copy)]
struct Position {
    /// The next op.
    pc: usize,
    /// The current frame's place and size in the stack.
    base: usize,
    frame_words: usize,
}

/// Why the tight loop gave up control.
enum Pause {
    Rare(Rare),
    /// The op must be run again once the stack has this many words, and room for another caller.
    Grow(usize),
    Returned(i64),
    Fault(Box<FaultKind>),
}

enum Stop {
    Ended(Ending),
    Fault(FaultKind),
    Io(io::Error),
}

impl From<Box<FaultKind>> for Stop {
    fn from(kind: Box<FaultKind>) -> Self {
        Self::Fault(*kind)
    }
}

pub(crate) struct Machine<'a> {
    program: &'a Program,
    heap: Heap,
    console: Console<'a>,
    at: Position,
    stack: Vec<i64>,
    callers: Vec<Caller>,
    /// The objects that die with the calls under way.
    locals: Vec<i64>,
    thrown: i64,
    max_steps: u64,
    pub(crate) steps: u64,
    pub(crate) counters: Vec<u64>,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(
        program: &'a Program,
        heap: Heap,
        console: Console<'a>,
        max_steps: Option<u64>,
    ) -> Self {
        Self {
            program,
            heap,
            console,
            at: Position { pc: 0, base: 0, frame_words: 0 },
            stack: Vec::new(),
            callers: Vec::new(),
            locals: Vec::new(),
            thrown: 0,
            max_steps: max_steps.unwrap_or(u64::MAX),
            steps: 0,
            counters: vec![0; program.counters],
        }
    }

    pub(crate) fn run(&mut self, start: &Start) -> io::Result<Ending> {
        let main = &self.program.routines[start.function];
        self.stack.extend(start.args.iter().chain(self.program.initial(main)));
        self.stack.resize(main.frame_words as usize, 0);
        self.at = Position { pc: main.entry as usize, base: 0, frame_words: main.frame_words as usize };
        let stop = loop {
            let resumed = match self.tight_loop() {
                Pause::Rare(op) => self.rare(op),
                Pause::Grow(words) => self.grow(words),
                Pause::Returned(value) => Err(Stop::Ended(Ending::Exited(value))),
                Pause::Fault(kind) => Err(kind.into()),
            };
            if let Err(stop) = resumed {
                break stop;
            }
        };
        let ending = match stop {
            Stop::Ended(ending) => ending,
            Stop::Fault(kind) => Ending::Faulted(self.fault(kind)),
            Stop::Io(error) => return Err(error),
        };
        self.console.flush().map(|()| ending)
    }

    #[inline(never)]
    fn tight_loop(&mut self) -> Pause {
        let program = self.program;
        // The length is a power of two, so a mask does for the bounds check of each fetch.
        let mask = program.ops.len() - 1;
        let ops = &program.ops[..=mask];
        let Position { mut pc, mut base, mut frame_words } = self.at;
        let mut regs = &mut self.stack[base..];

        macro_rules! reg {
            ($reg:expr) => {
                regs[$reg as usize]
            };
        }
        macro_rules! or_fault {
            ($result:expr) => {
                match $result {
                    Ok(value) => value,
                    Err(kind) => break Pause::Fault(kind),
                }
            };
        }
        macro_rules! call {
            ($callee:expr, $args:expr, $dest:expr) => {{
                let callee: &Routine = $callee;
                let needed = frame_words + callee.frame_words as usize;
                if needed > regs.len() || self.callers.len() == self.callers.capacity() {
                    break Pause::Grow(base + needed);
                }
                let (own, fresh) = regs.split_at_mut(frame_words);
                let args = &program.lists[$args as usize + 1..][..callee.params as usize];
                for (param, &arg) in fresh.iter_mut().zip(args) {
                    *param = own[arg as usize];
                }
                if !callee.initial.is_empty() {
                    for (reg, &word) in fresh[args.len()..].iter_mut().zip(program.initial(callee)) {
                        *reg = word;
                    }
                }
                self.callers.push(Caller {
                    resume: pc as Pc,
                    base: base as u32,
                    frame_words: frame_words as u32,
                    dest: $dest,
                });
                base += frame_words;
                (pc, frame_words, regs) = (callee.entry as usize, callee.frame_words as usize, fresh);
            }};
        }
        macro_rules! dispatch {
            ([$($binary:ident)*] [$($jump:ident: $comparison:ident),*]) => {
                loop {
                    let op = &ops[pc & mask];
                    pc += 1;
                    match *op {
                        $(Op::$binary { dest, lhs, rhs } => {
                            let result = BinaryOp::$binary.eval(reg!(lhs), reg!(rhs));
                            reg!(dest) = or_fault!(result.map_err(|_| Box::new(FaultKind::DivisionByZero)));
                        })*
                        $(Op::$jump { when, lhs, rhs, target } => {
                            if (BinaryOp::$comparison.eval(reg!(lhs), reg!(rhs)) == Ok(1)) == when {
                                pc = taken(target);
                            }
                        })*
                        Op::Unary { op, dest, arg } => reg!(dest) = op.eval(reg!(arg)),
                        Op::Distance { dest, lhs, rhs } => {
                            reg!(dest) = self.heap.subtract(reg!(lhs), reg!(rhs));
                        }
                        Op::MulAdd { dest, lhs, rhs, addend } => {
                            reg!(dest) = reg!(lhs).wrapping_mul(reg!(rhs)).wrapping_add(reg!(addend));
                        }
                        Op::Copy { dest, src } => reg!(dest) = reg!(src),
                        Op::Const { dest, word } => reg!(dest) = word,
                        Op::Load { dest, base, index } => {
                            reg!(dest) = or_fault!(self.heap.load(reg!(base).wrapping_add(reg!(index))));
                        }
                        Op::Store { base, index, value } => {
                            or_fault!(self.heap.store(reg!(base).wrapping_add(reg!(index)), reg!(value)));
                        }
                        Op::Jump { target } => pc = target as usize,
                        Op::If { when, value, target } => {
                            if (reg!(value) != 0) == when {
                                pc = taken(target);
                            }
                        }
                        Op::Call { callee, args, dest } => {
                            call!(&program.routines[callee as usize], args, dest)
                        }
                        Op::CallIndirect { callee, args, dest } => {
                            call!(or_fault!(program.callee(reg!(callee), args)), args, dest)
                        }
                        Op::Return { value } => {
                            let value = reg!(value);
                            let Some(caller) = self.callers.pop() else { break Pause::Returned(value) };
                            Position { pc, base, frame_words } = caller.position();
                            regs = &mut self.stack[base..];
                            reg!(caller.dest) = value;
                        }
                        Op::Tick { steps } => {
                            self.steps += u64::from(steps);
                            if self.steps > self.max_steps {
                                break Pause::Fault(Box::new(FaultKind::TooManySteps(self.max_steps)));
                            }
                        }
                        Op::Count { counter } => self.counters[counter as usize] += 1,
                        Op::Rare(op) => break Pause::Rare(op),
                    }
                }
            };
        }
        let pause = with_operators!(dispatch);
        self.at = Position { pc, base, frame_words };
        pause
    }

    fn grow(&mut self, words: usize) -> Result<(), Stop> {
        if words > MAX_STACK_WORDS || self.callers.len() >= MAX_CALL_DEPTH {
            return Err(Stop::Fault(FaultKind::StackOverflow));
        }
        if words > self.stack.len() {
            self.stack.resize((words + words / 4 + 1024).min(MAX_STACK_WORDS), 0);
        }
        // Capacities are powers of two, so the depth limit is always tested when it is reached.
        if self.callers.len() == self.callers.capacity() {
            self.callers.reserve_exact(self.callers.len().max(64));
        }
        self.at.pc -= 1;
        Ok(())
    }

    fn rare(&mut self, op: Rare) -> Result<(), Stop> {
        let program = self.program;
        let regs = &mut self.stack[self.at.base..];
        match op {
            Rare::Alloc { dest, cells } => {
                regs[dest as usize] = self.heap.allocate(regs[cells as usize], Origin::Alloc)?
            }
            Rare::Free { pointer } => self.heap.free(regs[pointer as usize])?,
            Rare::NewLocal { dest, origin } => {
                regs[dest as usize] = self.heap.allocate((origin == Origin::Variable).into(), origin)?;
                self.locals.push(regs[dest as usize]);
            }
            Rare::ReleaseLocals { count } => self.release_locals(count),
            Rare::Switch { value, table } => {
                let table = &program.switches[table as usize];
                let found = table.cases.binary_search_by_key(&regs[value as usize], |&(case, _)| case);
                self.at.pc = found.map_or(table.default, |index| table.cases[index].1) as usize;
            }
            Rare::Throw { value, ty } => {
                self.thrown = regs[value as usize];
                if self.unwind().is_none() {
                    return Err(Stop::Fault(FaultKind::UncaughtThrow(self.console.text(self.thrown, ty))));
                }
            }
            Rare::Catch { dest } => regs[dest as usize] = self.thrown,
            Rare::Read { dest, ty } => {
                regs[dest as usize] = self.console.read(ty).map_err(Stop::Io)?.map_err(Stop::Fault)?;
            }
            Rare::Print { values } => {
                self.console.print(&program.shown[values as usize], regs).map_err(Stop::Io)?;
            }
            Rare::Halt => return Err(Stop::Ended(Ending::Exited(0))),
            Rare::EndFragment { result } => {
                let lines = program.shown[result as usize].iter();
                let lines = lines
                    .map(|line| line.prefix.clone() + &self.console.text(regs[line.reg as usize], line.ty));
                return Err(Stop::Ended(Ending::Fragment(lines.collect())));
            }
            Rare::Fault { kind } => return Err(Stop::Fault(program.faults[kind as usize].clone())),
        }
        Ok(())
    }

    fn release_locals(&mut self, count: u32) {
        for local in self.locals.drain(self.locals.len() - count as usize..) {
            self.heap.release(local);
        }
    }

    /// Moves to the nearest handler. If there is none nothing changes, so the fault shows the thrower.
    fn unwind(&mut self) -> Option<()> {
        let depth =
            self.callers.iter().rposition(|caller| self.program.handlers.contains_key(&caller.resume))?;
        while self.callers.len() > depth {
            self.release_locals(self.program.routines[self.program.routine_at(self.at.pc - 1)].locals);
            self.at = self.callers.pop()?.position();
        }
        self.at.pc = self.program.handlers[&(self.at.pc as Pc)] as usize;
        Some(())
    }

    fn fault(&self, kind: FaultKind) -> Fault {
        let places: Vec<Pc> = std::iter::once(self.at.pc as Pc)
            .chain(self.callers.iter().rev().map(|caller| caller.resume))
            .collect();
        let entry = |calls: &[Pc]| {
            let pc = calls[0] as usize - 1;
            let function = self.program.names[self.program.routine_at(pc)].clone();
            StackEntry { function, line: self.program.positions[pc].known_line(), calls: calls.len() }
        };
        let stack: Vec<StackEntry> =
            places.chunk_by(PartialEq::eq).take(MAX_STACK_ENTRIES).map(entry).collect();
        Fault { kind, more_calls: places.len() - stack.iter().map(|entry| entry.calls).sum::<usize>(), stack }
    }
}

/// Keeps a guest branch a real branch: as a conditional move it would stall the next dispatch.
#[inline(always)]
fn taken(target: Pc) -> usize {
    std::hint::black_box(());
    target as usize
}

impl Program {
    #[inline(always)]
    fn initial(&self, routine: &Routine) -> &[i64] {
        &self.initial_words[routine.initial.start as usize..routine.initial.end as usize]
    }

    fn routine_at(&self, pc: usize) -> usize {
        self.routines.partition_point(|routine| routine.entry as usize <= pc) - 1
    }

    /// The routine at `address`, if it can be called with the list `args`.
    fn callee(&self, address: i64, args: u32) -> Result<&Routine, Box<FaultKind>> {
        let index = address.wrapping_sub(FIRST_FUNCTION_ADDRESS) as usize;
        let given = self.lists[args as usize] as usize;
        Err(Box::new(match (self.routines.get(index), self.names.get(index)) {
            (Some(routine), _) if routine.params as usize == given => return Ok(routine),
            (Some(routine), Some(name)) => {
                FaultKind::WrongArity { callee: name.clone(), wanted: routine.params as usize, given }
            }
            (None, Some(name)) => FaultKind::ExternalCall(name.clone()),
            (_, None) => FaultKind::NotAFunction(address),
        }))
    }
}
