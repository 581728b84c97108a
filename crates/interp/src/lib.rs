//! Runs a module, in or out of SSA.
//!
//! The module is decoded once into a dense register code. Guest calls use a stack of their own,
//! and every memory access is checked.

mod code;
mod decode;
mod fault;
mod heap;
mod io;
mod libc;
mod machine;
mod start;
mod varargs;

use std::io::{BufRead, Write};

use cfgopt_ir::{Module, Profile};
pub use fault::{Fault, FaultKind, StackEntry};
pub use start::{StartError, check_start, reads_input};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What a `main` of C finds in `argv[0]`.
    pub name: String,
    /// The arguments of `main`, as they would be typed.
    pub args: Vec<String>,
    /// The names and values of a fragment's inputs.
    pub inputs: Vec<(String, String)>,
    /// Count the instructions executed.
    pub count: bool,
    pub profile: bool,
    /// Fault once more than this many instructions would have run.
    pub max_steps: Option<u64>,
}

/// A program's standard input, output and error.
pub struct Streams<'a> {
    pub input: &'a mut dyn BufRead,
    pub output: &'a mut dyn Write,
    pub errors: &'a mut dyn Write,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// `main` returned this value or `exit` was given it, or the program halted, which gives 0.
    Exited(i64),
    /// A fragment ended, with its returned value or its outputs as `x = 5`, a line each.
    Fragment(Vec<String>),
    Faulted(Fault),
}

#[derive(Clone, Debug)]
pub struct Run {
    pub ending: Ending,
    /// The instructions executed, if they were counted.
    pub count: Option<u64>,
    pub profile: Option<Profile>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Start(#[from] StartError),
    /// Reading the input or writing the output failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// Runs the fragment, or else `main`. The output is flushed before each read and at the end. The program's
/// standard error is that of this process.
pub fn run(
    module: &Module,
    options: &Options,
    input: &mut dyn BufRead,
    output: &mut dyn Write,
) -> Result<Run, Error> {
    run_with(module, options, Streams { input, output, errors: &mut std::io::stderr() })
}

/// The same as [`run`], with all three streams.
pub fn run_with(module: &Module, options: &Options, streams: Streams<'_>) -> Result<Run, Error> {
    let (mut heap, mut library) = (heap::Heap::default(), libc::State::default());
    let mut console = io::Console::new(streams, module.conventions.float_style);
    let start = start::Start::new(module, options, &mut console, &mut heap)?;
    let program = decode::decode(module, options, &start, &mut heap, &mut library);
    let mut machine = machine::Machine::new(&program, heap, console, library, options.max_steps);
    let ending = machine.run(&start, &module.sources)?;
    let profile = options.profile.then(|| decode::profile(module, &machine.counters));
    Ok(Run { ending, count: options.count.then_some(machine.steps), profile })
}
