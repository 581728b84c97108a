//! Executes the dense form.

mod calls;
mod frames;
mod rare;
mod tight;

use std::io;

use cfgopt_ir::Sources;

use self::frames::Frames;
use crate::Ending;
use crate::code::{Pc, Program, Rare, Reg};
use crate::fault::{Fault, FaultKind, MAX_CALL_DEPTH, MAX_STACK_WORDS, StackEntry, Stop};
use crate::heap::Heap;
use crate::io::Console;
use crate::libc::{self, Task};
use crate::start::Start;

/// How many places of the call stack a fault shows.
const MAX_STACK_ENTRIES: usize = 24;

/// The stack is always this many words longer than its frames need.
const WINDOW: usize = 1 << 16;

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

pub(crate) struct Machine<'a> {
    program: &'a Program,
    heap: Heap,
    console: Console<'a>,
    library: libc::State,
    at: Position,
    stack: Vec<i64>,
    callers: Vec<Caller>,
    frames: Frames,
    /// The struct that is being returned, which outlives the frame that it was in.
    returned_struct: Vec<u8>,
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
        library: libc::State,
        max_steps: Option<u64>,
    ) -> Self {
        Self {
            program,
            heap,
            console,
            library,
            at: Position { pc: 0, base: 0, frame_words: 0 },
            stack: Vec::new(),
            callers: Vec::new(),
            frames: Frames::default(),
            returned_struct: Vec::new(),
            thrown: 0,
            max_steps: max_steps.unwrap_or(u64::MAX),
            steps: 0,
            counters: vec![0; program.counters],
        }
    }

    pub(crate) fn run(&mut self, start: &Start, sources: &Sources) -> io::Result<Ending> {
        let program = self.program;
        let constructed =
            program.constructors.iter().try_for_each(|&routine| self.run_routine(routine, &[]).map(drop));
        let mut result = constructed.and_then(|()| self.run_routine(start.function, &start.args));
        let ending = loop {
            let ending = match result {
                Ok(value) => Ending::Exited(value),
                Err(Stop::Ended(ending)) => ending,
                Err(Stop::Fault(kind)) => break Ending::Faulted(self.fault(*kind, sources)),
                Err(Stop::Io(error)) => return Err(error),
            };
            let Some(handler) = self.library.next_exit_handler() else { break ending };
            let task = Task::Exit { handler: Some(handler), ending };
            result = self.begin(task, None).and_then(|()| self.resume());
        };
        self.console.flush().map(|()| ending)
    }

    /// Runs a routine that nothing has called.
    fn run_routine(&mut self, index: usize, args: &[i64]) -> Result<i64, Stop> {
        let routine = &self.program.routines[index];
        let (params, initial) = (routine.params as usize, self.program.initial(routine));
        // Zeroed memory costs nothing until it is touched.
        self.stack = vec![0; routine.frame_words as usize + WINDOW];
        for (param, &arg) in self.stack[..params].iter_mut().zip(args) {
            *param = arg;
        }
        self.stack[params..][..initial.len()].copy_from_slice(initial);
        self.at = Position { pc: routine.entry as usize, base: 0, frame_words: routine.frame_words as usize };
        self.resume()
    }

    fn resume(&mut self) -> Result<i64, Stop> {
        let frames_fit = self.program.routines.iter().all(|routine| routine.frame_words as usize <= WINDOW);
        loop {
            match if frames_fit { self.tight_loop::<true>() } else { self.tight_loop::<false>() } {
                Pause::Rare(op) => self.rare(op)?,
                Pause::Grow(words) => {
                    self.grow(words)?;
                    self.at.pc -= 1;
                }
                Pause::Returned(value) => return Ok(value),
                Pause::Fault(kind) => return Err(kind.into()),
            }
        }
    }

    /// Makes room for this many words, and for another caller.
    fn grow(&mut self, words: usize) -> Result<(), Stop> {
        if words > MAX_STACK_WORDS || self.callers.len() >= MAX_CALL_DEPTH {
            return Err(FaultKind::StackOverflow.into());
        }
        if words + WINDOW > self.stack.len() {
            self.stack.resize((words + words / 4 + 1024).min(MAX_STACK_WORDS) + WINDOW, 0);
        }
        // Capacities are powers of two, so the depth limit is always tested when it is reached.
        if self.callers.len() == self.callers.capacity() {
            self.callers.reserve_exact(self.callers.len().max(64));
        }
        Ok(())
    }

    #[inline]
    fn reg(&self, reg: Reg) -> i64 {
        self.stack[self.at.base + reg as usize]
    }

    #[inline]
    fn set(&mut self, reg: Reg, word: i64) {
        self.stack[self.at.base + reg as usize] = word;
    }

    fn fault(&self, kind: FaultKind, sources: &Sources) -> Fault {
        let places: Vec<Pc> = std::iter::once(self.at.pc as Pc)
            .chain(self.callers.iter().rev().map(|caller| caller.resume))
            .filter(|&next| next <= self.program.task_routine.entry)
            .collect();
        let entry = |calls: &[Pc]| {
            let pc = calls[0] as usize - 1;
            let location = sources.locate(self.program.positions[pc]);
            StackEntry {
                function: self.program.routines[self.program.routine_at(pc)].name.clone(),
                file: location.and_then(|location| location.file).map(str::to_owned),
                line: location.map(|location| location.line),
                calls: calls.len(),
            }
        };
        let stack: Vec<StackEntry> =
            places.chunk_by(PartialEq::eq).take(MAX_STACK_ENTRIES).map(entry).collect();
        Fault { kind, more_calls: places.len() - stack.iter().map(|entry| entry.calls).sum::<usize>(), stack }
    }
}
