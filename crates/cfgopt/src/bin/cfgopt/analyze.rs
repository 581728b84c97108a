//! `cfgopt analyze NAMES FILE`

use std::process::ExitCode;

use cfgopt::passes::Level;
use cfgopt::view::{self, View};

use crate::args::{AnalysisFormat, AnalyzeArgs, split_list};
use crate::failure::{Failure, Outcome};
use crate::input::Input;

pub(crate) fn main(args: &AnalyzeArgs) -> Outcome {
    let views = split_list(&args.names).map(find_view).collect::<Result<Vec<View>, Failure>>()?;
    if views.is_empty() {
        return Err(Failure::Usage("name at least one analysis; `cfgopt passes` lists them".to_owned()));
    }
    let pipeline = args.common.pipeline(Level::O0)?;
    let input = Input::load(&args.file, &args.common)?;
    let mut module = input.read(&args.common)?;
    input.optimize(&mut module, &pipeline, &args.common, input.language.target())?;
    crate::output::to_stdout(|out| match args.format {
        AnalysisFormat::Text => view::write_tables(out, &module, &views),
        AnalysisFormat::Json => view::write_json(out, &module, &views),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn find_view(name: &str) -> Result<View, Failure> {
    View::ALL.into_iter().find(|view| view.name() == name).ok_or_else(|| {
        let hint = match cfgopt::ir::nearest(name, View::ALL.map(View::name)) {
            Some(close) => format!("did you mean `{close}`?"),
            None => format!("the analyses are {}", View::ALL.map(View::name).join(", ")),
        };
        Failure::Usage(format!("unknown analysis `{name}`; {hint}"))
    })
}
