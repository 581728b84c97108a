//! `cfgopt analyze NAMES FILE`

use std::path::PathBuf;
use std::process::ExitCode;

use cfgopt::passes::Level;
use cfgopt::view::{self, View};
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
    if (args.gen_kill || args.steps) && !views.iter().any(|view| view.is_dataflow()) {
        let names: Vec<_> =
            View::ALL.iter().filter(|view| view.is_dataflow()).map(|view| view.name).collect();
        return Err(Failure::Usage(format!("`--gen-kill` and `--steps` are for {}", names.join(", "))));
    }
    if args.steps && matches!(args.format.into(), view::Format::Picture(_)) {
        return Err(Failure::usage("`--steps` is for text and JSON"));
    }
    let output = Output::open(args.output.as_deref(), &args.common.inputs([&args.file]))?;
    let driver = Driver::new(&args.common, Level::O0)?;
    let input = driver.load(&args.file)?;
    let module = driver.read_and_optimize(&input, input.language.target())?;
    let AnalyzeArgs { per_statement, gen_kill, steps, .. } = *args;
    let options = view::Options { per_statement, gen_kill, steps, ..driver.view_options() };
    output.write_view(|out| view::analyze(out, &module, &views, args.format.into(), &options))?;
    Ok(ExitCode::SUCCESS)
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
