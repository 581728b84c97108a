//! Runs a module, in or out of SSA.
//!
//! The module is decoded once into a dense register code. Guest calls use a stack of their own,
//! and every memory access is checked.

mod code;
mod decode;
mod fault;
mod heap;
mod io;
mod machine;
mod start;

use std::io::{BufRead, Write};

use cfgopt_ir::{Module, Profile};
pub use fault::{Fault, FaultKind, StackEntry};
pub use start::{StartError, check_start};

#[derive(Clone, Debug, Default)]
pub struct Options {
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

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// `main` returned this value, or the program halted, which gives 0.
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

/// Runs the fragment, or else `main`. The output is flushed before each read and at the end.
pub fn run(
    module: &Module,
    options: &Options,
    input: &mut dyn BufRead,
    output: &mut dyn Write,
) -> Result<Run, Error> {
    let mut heap = heap::Heap::default();
    let mut console = io::Console::new(input, output, module.conventions.float_style);
    let start = start::Start::new(module, options, &mut console)?;
    let program = decode::decode(module, options, &start, &mut heap, &mut console.strings);
    let mut machine = machine::Machine::new(&program, heap, console, options.max_steps);
    let ending = machine.run(&start)?;
    let profile = options.profile.then(|| decode::profile(module, &machine.counters));
    Ok(Run { ending, count: options.count.then_some(machine.steps), profile })
}
