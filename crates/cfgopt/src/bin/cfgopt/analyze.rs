//! `cfgopt analyze NAMES FILE`

use std::path::PathBuf;
use std::process::ExitCode;

use cfgopt::passes::Level;
use cfgopt::view::{self, View};
use clap::{Args, ValueEnum};
use indexmap::IndexSet;

use crate::common::{Common, split_list};
use crate::failure::{Failure, Outcome};
use crate::input::Input;
use crate::output::Stopped;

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
    let views = split_list(&args.names)
        .collect::<IndexSet<_>>()
        .into_iter()
        .map(find_view)
        .collect::<Result<Vec<View>, Failure>>()?;
    if views.is_empty() {
        return Err(Failure::Usage("name at least one analysis; `cfgopt passes` lists them".to_owned()));
    }
    if (args.gen_kill || args.steps) && !views.iter().any(|view| view.is_dataflow()) {
        let names: Vec<_> =
            View::ALL.iter().filter(|view| view.is_dataflow()).map(|view| view.name).collect();
        return Err(Failure::Usage(format!("`--gen-kill` and `--steps` are for {}", names.join(", "))));
    }
    if args.steps && matches!(args.format.into(), view::Format::Picture(_)) {
        return Err(Failure::Usage("`--steps` is for text and JSON".to_owned()));
    }
    args.output
        .iter()
        .try_for_each(|output| crate::output::check_is_no_input(output, std::slice::from_ref(&args.file)))?;
    let pipeline = args.common.pipeline(Level::O0)?;
    let input = Input::load(&args.file, &args.common)?;
    let mut module = input.read(&args.common)?;
    input.optimize(&mut module, &pipeline, &args.common, input.language.target())?;
    let AnalyzeArgs { per_statement, gen_kill, steps, .. } = *args;
    let options = view::Options { per_statement, gen_kill, steps, ..args.common.view_options()? };
    crate::output::write_to(args.output.as_deref(), |out| {
        view::analyze(out, &module, &views, args.format.into(), &options).map_err(Stopped::from)
    })?;
    Ok(ExitCode::SUCCESS)
}

fn find_view(name: &str) -> Result<View, Failure> {
    let names = View::ALL.map(|view| view.name);
    View::named(name).ok_or_else(|| {
        let hint = match cfgopt::ir::nearest(name, names) {
            Some(close) => format!("did you mean `{close}`?"),
            None => format!("the analyses are {}", names.join(", ")),
        };
        Failure::Usage(format!("unknown analysis `{name}`; {hint}"))
    })
}
