//! `cfgopt FILE...`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cfgopt::Language;
use cfgopt::formats::bril::Positions;
use cfgopt::passes::{Level, Pipeline};
use cfgopt::view::{self, Page};
use clap::Args;

use crate::common::{Common, Inputs};
use crate::emit::Emit;
use crate::failure::{Failure, Outcome};
use crate::input::Input;

#[derive(Args)]
pub(crate) struct OptimizeArgs {
    /// The programs to optimise (default -O1); `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
    /// What to write [default: the language of the input]
    #[arg(long, value_name = "FORMAT")]
    pub(crate) emit: Option<Emit>,
    /// Give the source position of each instruction in Bril's JSON
    #[arg(long)]
    pub(crate) positions: bool,
    /// Write to this file, which is replaced only on success
    #[arg(short, long, value_name = "OUT")]
    pub(crate) output: Option<PathBuf>,
    /// Write each result into this folder, working on the files in parallel
    #[arg(long, value_name = "DIR", conflicts_with = "output")]
    pub(crate) out_dir: Option<PathBuf>,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    pub(crate) common: Common,
}

pub(crate) fn main(args: &OptimizeArgs) -> Outcome {
    let pipeline = args.common.pipeline(Level::O1)?;
    if let None | Some(Emit::Program(_) | Emit::Llvm | Emit::Tree) = args.emit {
        args.common.check_whole_program()?;
    }
    if !args.inputs.set.is_empty() && args.emit != Some(Emit::Llvm) {
        return Err(Failure::Usage("`--set` is for `run`, `build` and `--emit llvm`".to_owned()));
    }
    if let Some(folder) = &args.out_dir {
        return crate::batch::main(args, &pipeline, folder);
    }
    if args.files.len() > 1
        && (args.output.is_some()
            || matches!(args.emit, Some(Emit::Picture(_) | Emit::Page | Emit::Llvm | Emit::Tree)))
    {
        return Err(Failure::Usage(
            "these results cannot share a file; write them with `--out-dir`".to_owned(),
        ));
    }
    let mut pieces = Vec::new();
    let mut status = None;
    for path in &args.files {
        match Input::load(path, &args.common).and_then(|input| optimize(&input, &pipeline, args)) {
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

pub(crate) fn optimize(
    input: &Input,
    pipeline: &Pipeline,
    args: &OptimizeArgs,
) -> Result<Vec<String>, Failure> {
    let common = &args.common;
    let mut out = Vec::new();
    match args.emit.unwrap_or(Emit::Program(input.language)) {
        Emit::Program(to) => return program(input, to, pipeline, args),
        Emit::Llvm => {
            return Ok(vec![crate::build::lower(input, pipeline, common, &args.inputs.set)?.llvm()]);
        }
        Emit::Tree if input.language != Language::Tip => {
            return Err(Failure::Usage("only TIP has a syntax tree to print".to_owned()));
        }
        Emit::Tree => {
            return Ok(vec![
                cfgopt::tip::tree(&cfgopt::formats::with_line_feeds(&input.text))
                    .map_err(|error| input.failure(error))?,
            ]);
        }
        Emit::Picture(picture) => {
            let mut module = input.read(common)?;
            input.optimize(&mut module, pipeline, common, input.language.target())?;
            view::draw(&mut out, &module, picture, &common.view_options()?)?;
        }
        Emit::Page => {
            let mut module = input.read(common)?;
            // The page may be passed on, and should not tell where its source was kept.
            let title = Path::new(&input.name).file_name().unwrap_or_default().to_string_lossy();
            let mut page = Page::new(&title, &module, &common.view_options()?)?;
            input.optimize_watched(
                &mut module,
                pipeline,
                common,
                input.language.target(),
                Some(&mut page),
            )?;
            page.write(&mut out).map_err(view::Error::from)?;
        }
    }
    Ok(vec![String::from_utf8(out).expect("views write text")])
}

fn program(
    input: &Input,
    to: Language,
    pipeline: &Pipeline,
    args: &OptimizeArgs,
) -> Result<Vec<String>, Failure> {
    let mut options = args.common.options(to.target())?;
    // JSON that came with positions keeps them.
    if args.positions || input.language == Language::BrilJson && input.text.contains("\"pos\":") {
        options.positions = Positions::Include;
    }
    let mut pieces = if args.common.diff {
        let mut module = input.read(&args.common)?;
        input.optimize(&mut module, pipeline, &args.common, to.target())?;
        vec![to.write(&module, options.positions).map_err(|error| input.failure(error))?]
    } else {
        let optimized = cfgopt::optimize_text(&input.text, input.language, to, pipeline, &options);
        let optimized = optimized.map_err(|error| input.failure(error))?;
        args.common.show(&optimized.report);
        optimized.pieces
    };
    if args.files.len() > 1 && args.out_dir.is_none() && to != Language::BrilJson {
        pieces.insert(0, format!("# ==> {} <==\n", input.name.escape_debug()));
    }
    Ok(pieces)
}
