//! `cfgopt analyze NAMES FILE`

use std::path::PathBuf;
use std::process::ExitCode;

use cfgopt::passes::Level;
use cfgopt::view::{self, Detail, View};
use clap::{Args, ValueEnum};
use indexmap::IndexSet;

use crate::common::{Common, split_list};
use crate::driver::Driver;
use crate::failure::{Failure, Outcome};
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  cfgopt analyze cfg,dominators,loops in.tac
  cfgopt analyze reaching --gen-kill --steps in.tac
    cfgopt analyze interference --registers 3 in.tac
  cfgopt analyze dominators --format svg in.tac -o tree.svg";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct AnalyzeArgs {
    /// Analyses, separated by commas; `cfgopt passes` lists them
    names: String,
    /// The program; `-` is standard input
    file: PathBuf,
    /// Tables, JSON or a picture
    #[arg(long, alias = "emit", default_value = "text")]
    format: AnalysisFormat,
    /// Make each statement a node of its own
    #[arg(long)]
    per_statement: bool,
    /// Add the gen and kill sets of dataflow analyses
    #[arg(long)]
    gen_kill: bool,
    /// Show dataflow analyses iteration by iteration
    #[arg(long)]
    steps: bool,
    /// Give the flags of each edge of `cfg`, by GCC's names
    #[arg(long)]
    edge_flags: bool,
    /// Colour the graph of `interference` with at most K registers, and spill the rest
    #[arg(short = 'k', long, value_name = "K")]
    registers: Option<usize>,
    /// Write to this file, which is replaced only on success
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, ValueEnum)]
enum AnalysisFormat {
    Text,
    Json,
    Dot,
    Mermaid,
    Svg,
}

impl From<AnalysisFormat> for view::Format {
    fn from(format: AnalysisFormat) -> Self {
        match format {
            AnalysisFormat::Text => Self::Text,
            AnalysisFormat::Json => Self::Json,
            AnalysisFormat::Dot => Self::Picture(view::Picture::Dot),
            AnalysisFormat::Mermaid => Self::Picture(view::Picture::Mermaid),
            AnalysisFormat::Svg => Self::Picture(view::Picture::Svg),
        }
    }
}

pub(crate) fn main(args: &AnalyzeArgs) -> Outcome {
    let names: IndexSet<&str> = split_list(&args.names).collect();
    let views = names.into_iter().map(find_view).collect::<Result<Vec<View>, Failure>>()?;
    if views.is_empty() {
        return Err(Failure::usage("name at least one analysis; `cfgopt passes` lists them"));
    }
    check_details(args, &views)?;
    if args.steps && matches!(args.format.into(), view::Format::Picture(_)) {
        return Err(Failure::usage("`--steps` is for text and JSON"));
    }
    let output = Output::open(args.output.as_deref(), &args.common.inputs([&args.file]))?;
    let driver = Driver::new(&args.common, Level::O0)?;
    let input = driver.load(&args.file)?;
    let module = driver.read_and_optimize(&input, input.language.target())?;
    let AnalyzeArgs { per_statement, gen_kill, steps, edge_flags, registers, .. } = *args;
    let options =
        view::Options { per_statement, gen_kill, steps, edge_flags, registers, ..driver.view_options() };
    output.write_view(|out| view::analyze(out, &module, &views, args.format.into(), &options))?;
    Ok(ExitCode::SUCCESS)
}

/// Refuses an option that none of the `views` takes.
fn check_details(args: &AnalyzeArgs, views: &[View]) -> Result<(), Failure> {
    let options = [
        (args.gen_kill, Detail::GenKill, "--gen-kill"),
        (args.steps, Detail::Steps, "--steps"),
        (args.edge_flags, Detail::EdgeFlags, "--edge-flags"),
        (args.registers.is_some(), Detail::Registers, "--registers"),
    ];
    for (is_given, detail, option) in options {
        let takes_it = |view: &View| view.details.contains(&detail);
        if is_given && !views.iter().any(takes_it) {
            let names: Vec<_> = View::ALL.into_iter().filter(takes_it).map(|view| view.name).collect();
            return Err(Failure::Usage(format!("`{option}` is for {}", names.join(", "))));
        }
    }
    Ok(())
}

fn find_view(name: &str) -> Result<View, Failure> {
    let names = View::ALL.map(|view| view.name);
    View::named(name).ok_or_else(|| {
        let hint = match cfgopt_support::nearest(name, names) {
            Some(close) => format!("did you mean `{close}`?"),
            None => format!("the analyses are {}", names.join(", ")),
        };
        Failure::Usage(format!("unknown analysis `{name}`; {hint}"))
    })
}
