//! Times cfgopt beside its peers, in one run. `docs/performance.md` has the method and the figures.

mod c_programs;
mod cranelift;
mod in_memory;
mod interpreter;
mod llvm;
mod native;
mod shapes;
mod survey;
mod timing;
mod wasm;

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};

use crate::timing::Bench;

// The same allocator as the command line, for both sides of a comparison in memory.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Benchmarks. `scripts/benchmark.sh` builds them and cfgopt, and runs them
#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    benchmark: Benchmark,
    /// The most runs of each command; the median counts
    #[arg(long, default_value_t = 11, global = true, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
}

#[derive(Subcommand)]
enum Benchmark {
    /// Print the tables that compare cfgopt with its peers
    Peers {
        /// A large file of integer TAC or of LLVM IR [default: SQLite, which is fetched]
        program: Option<PathBuf>,
        /// A folder with Bril's benchmarks, to run in place of our TAC programs
        #[arg(long)]
        bril: Option<PathBuf>,
        /// The program as LLVM IR, for `opt`, in place of what `--emit llvm` makes of it
        #[arg(long)]
        llvm_ir: Option<PathBuf>,
        /// Only these tables
        #[arg(long, value_delimiter = ',')]
        only: Vec<Table>,
        /// What follows `opt` and `clang` in the names of LLVM's programs
        #[arg(long, default_value = "-22", allow_hyphen_values = true)]
        llvm_suffix: String,
    },
    /// Time every feature on many inputs, and list the slowest for each instruction first
    Survey {
        /// Programs to time beside the generated ones
        files: Vec<PathBuf>,
        #[arg(long, default_value_t = 20_000)]
        blocks: usize,
    },
    /// Time and memory on each shape, at two sizes
    Shapes {
        #[arg(long, default_value_t = 1_000_000)]
        blocks: usize,
        /// Run each pass alone, in place of the standard pipelines and `build`
        #[arg(long)]
        each_pass: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Table {
    Llvm,
    Libraries,
    Build,
    Native,
    Wasm,
    C,
    Interpreter,
}

fn main() -> Result<()> {
    let Cli { benchmark, runs } = Cli::parse();
    // What runs in this process gets one thread. Commands get their own.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let bench = Bench::new(runs.into())?;
    println!("{}", timing::machine());
    match benchmark {
        Benchmark::Peers { program, bril, llvm_ir, only, llvm_suffix } => {
            let (opt, clang) = (format!("opt{llvm_suffix}"), format!("clang{llvm_suffix}"));
            let sqlite =
                || c_programs::fetch("sqlite", &clang)?.pop().ok_or_else(|| "SQLite is missing".into());
            let program = || -> Result<PathBuf> { program.clone().map_or_else(sqlite, Ok) };
            for table in if only.is_empty() { Table::value_variants() } else { &only } {
                match table {
                    Table::Llvm => llvm::compare(&bench, &program()?, llvm_ir.clone(), &opt)?,
                    Table::Libraries => in_memory::compare(&bench, &program()?)?,
                    Table::Build => native::compare_builds(&bench, &program()?, &clang)?,
                    Table::Native => native::compare_runs(&bench, bril.as_deref(), &clang)?,
                    Table::Wasm => wasm::compare(&bench, bril.as_deref(), &clang)?,
                    Table::C => c_programs::compare(&bench, &llvm_suffix)?,
                    Table::Interpreter => interpreter::compare(&bench, bril.as_deref(), &clang)?,
                }
            }
            Ok(())
        }
        Benchmark::Survey { files, blocks } => survey::run(&bench, &files, blocks),
        Benchmark::Shapes { blocks, each_pass } => shapes::compare(&bench, blocks, each_pass),
    }
}
