//! `cfgopt FILE...`

use std::process::ExitCode;

use cfgopt::Language;
use cfgopt::formats::bril::Positions;
use cfgopt::passes::{Level, Pipeline};

use crate::args::OptimizeArgs;
use crate::failure::{Failure, Outcome};
use crate::input::Input;

pub(crate) fn main(args: &OptimizeArgs) -> Outcome {
    let pipeline = args.common.pipeline(Level::O1)?;
    if args.files.len() > 1 && args.output.is_some() {
        return Err(Failure::Usage(
            "`-o` takes one input file, since the results are separate programs".to_owned(),
        ));
    }
    let mut pieces = Vec::new();
    let mut status = None;
    for path in &args.files {
        match optimize(path, &pipeline, args) {
            Ok(more) => pieces.extend(more),
            Err(failure) => status = Some(failure.report()),
        }
    }
    if status.is_none() {
        crate::output::write_pieces(args.output.as_deref(), &pieces)?;
    }
    // The process is about to end, which frees everything at once.
    std::mem::forget(pieces);
    Ok(status.unwrap_or(ExitCode::SUCCESS))
}

fn optimize(
    path: &std::path::Path,
    pipeline: &Pipeline,
    args: &OptimizeArgs,
) -> Result<Vec<String>, Failure> {
    let input = Input::load(path, &args.common)?;
    let to = args.emit.unwrap_or(input.language);
    let mut options = args.common.options(to.target())?;
    // JSON that came with positions keeps them.
    if args.positions || input.language == Language::BrilJson && input.text.contains("\"pos\":") {
        options.positions = Positions::Include;
    }
    let optimized = cfgopt::optimize_text(&input.text, input.language, to, pipeline, &options);
    let mut optimized = optimized.map_err(|error| input.failure(error))?;
    args.common.show(&optimized.report);
    if args.files.len() > 1 && to != Language::BrilJson {
        optimized.pieces.insert(0, format!("# ==> {} <==\n", input.name.escape_debug()));
    }
    Ok(optimized.pieces)
}
