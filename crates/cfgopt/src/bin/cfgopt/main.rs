//! The command line.

mod analyze;
mod args;
mod batch;
mod bench;
mod build;
mod common;
mod driver;
mod emit;
mod failure;
mod input;
mod list;
mod optimize;
mod output;
mod run;
mod shape;

use std::process::ExitCode;

use args::{Cli, Command};
use clap::{CommandFactory, Parser};

// It takes far fewer page faults than the system allocator, which the main job would feel.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let outcome = match cli.command {
        None => optimize::main(&cli.optimize),
        Some(Command::Analyze(args)) => analyze::main(&args),
        Some(Command::Run(args)) => run::main(&args),
        Some(Command::Build(args)) => build::main(&args),
        Some(Command::Bench(args)) => bench::main(&args),
        Some(Command::Shape(args)) => shape::main(&args),
        Some(Command::Passes) => list::main(),
        Some(Command::Completions { shell }) => completions(shell),
    };
    outcome.unwrap_or_else(failure::Failure::report)
}

fn completions(shell: clap_complete::Shell) -> failure::Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "cfgopt", &mut script);
    output::Output::stdout().write(|out| out.write_all(&script)).map(|()| ExitCode::SUCCESS)
}
