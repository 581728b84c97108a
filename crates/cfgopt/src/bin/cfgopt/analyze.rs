//! `cfgopt analyze NAMES FILE`

use std::process::ExitCode;

use cfgopt::passes::Level;
use cfgopt::view::{self, View};
use indexmap::IndexSet;

use crate::args::{AnalyzeArgs, split_list};
use crate::failure::{Failure, Outcome};
use crate::input::Input;
use crate::output::Stopped;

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
