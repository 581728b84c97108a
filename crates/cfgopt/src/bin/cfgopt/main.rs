//! The command line.

mod analyze;
mod args;
mod failure;
mod input;
mod list;
mod optimize;
mod output;

use std::process::ExitCode;

use args::{Cli, Command};
use clap::Parser;

// Measured: the main job is a quarter faster than with the system allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let outcome = match cli.command {
        None => optimize::main(&cli.optimize),
        Some(Command::Analyze(args)) => analyze::main(&args),
        Some(Command::Passes) => list::main(),
    };
    outcome.unwrap_or_else(failure::Failure::report)
}
