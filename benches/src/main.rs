//! Times cfgopt beside its peers, in one run. `docs/performance.md` has the method and the figures.

#[cfg(feature = "cranelift")]
mod cranelift;
mod interpreter;
mod llvm;
mod llvm_ir;
mod shapes;
mod timing;

use std::path::PathBuf;

use clap::{Parser, Subcommand};

// The same allocator as the command line, for both sides of a comparison in memory.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Benchmarks. Build cfgopt first, with `cargo build --release`
#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    benchmark: Benchmark,
    /// How often to run each command; the median counts
    #[arg(long, default_value_t = 11, global = true, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
}

#[derive(Subcommand)]
enum Benchmark {
    /// Whole processes on a file of integer TAC, beside LLVM's `opt`
    Llvm {
        program: PathBuf,
        #[arg(long, default_value = "opt-22")]
        opt: String,
    },
    /// -O1 in memory on one thread, beside Cranelift
    #[cfg(feature = "cranelift")]
    Cranelift { program: PathBuf },
    /// `cfgopt run` beside the same algorithms in C
    Interpreter {
        /// A folder of Bril programs to time in place of ours, if they have the same names
        #[arg(long)]
        programs: Option<PathBuf>,
        #[arg(long, default_value = "clang-22")]
        cc: String,
    },
    /// Graph shapes that make optimisers quadratic, at two sizes
    Shapes {
        #[arg(long, default_value_t = 1_000_000)]
        blocks: usize,
        /// What to run, in place of -O2
        #[arg(long)]
        passes: Option<String>,
    },
}

fn main() -> Result<()> {
    let Cli { benchmark, runs } = Cli::parse();
    let bench = timing::Bench::new(runs.into())?;
    match benchmark {
        Benchmark::Llvm { program, opt } => llvm::compare(&bench, &program, &opt),
        #[cfg(feature = "cranelift")]
        Benchmark::Cranelift { program } => cranelift::compare(&bench, &program),
        Benchmark::Interpreter { programs, cc } => interpreter::compare(&bench, programs.as_deref(), &cc),
        Benchmark::Shapes { blocks, passes } => shapes::compare(&bench, blocks, passes.as_deref()),
    }
}
