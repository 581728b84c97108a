//! `cfgopt bench NAMES FILE...`

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use cfgopt::bench::{self, Report, Settings, Shape};
use cfgopt::{Level, Registry, Target};
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};

use crate::common::{Common, split_list};
use crate::driver::{Driver, start_threads};
use crate::failure::{Failure, Outcome, to_stderr};
use crate::input::{Input, load_saved};
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  cfgopt bench dominators,liveness,gvn in.tac
  cfgopt bench dce+merge,O2 --shape ladder:1000,10000,100000
  cfgopt bench all in.tac --save old.json
  cfgopt bench all in.tac --baseline old.json

A pipeline option prepares the inputs, and is not timed.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("jobs", |jobs| jobs.help("The number of threads for passes [default: 1]")))]
pub(crate) struct BenchArgs {
    /// Analyses and passes, separated by commas; also `a+b` for a pipeline, `O1`, `O2` and `all`
    names: String,
    /// The programs; `-` is standard input
    #[arg(required_unless_present = "shape", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A generated program, or `all`; several sizes give the growth exponent
    #[arg(long, value_name = "NAME:BLOCKS,...", value_parser = shapes)]
    shape: Vec<Shapes>,
    /// The number of timed runs [default: 5 to 1000, as fit in 0.3 s]
    #[arg(long, value_name = "N")]
    runs: Option<NonZero<usize>>,
    /// The number of runs before those
    #[arg(long, value_name = "N", default_value_t = Settings::default().warm_up)]
    warm_up: usize,
    /// How to print the results
    #[arg(long, default_value = "table")]
    format: Format,
    /// Also save the results, as JSON
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Compare with saved results
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
}

#[derive(Clone)]
struct Shapes(Vec<(Shape, usize)>);

fn shapes(text: &str) -> Result<Shapes, String> {
    let (name, sizes) = text
        .split_once(':')
        .filter(|(_, sizes)| split_list(sizes).next().is_some())
        .ok_or("write it as in `ladder:100000`")?;
    let known = || format!("the shapes are {}", Shape::ALL.map(|shape| shape.name).join(", "));
    let shapes =
        if name == "all" { Shape::ALL.to_vec() } else { vec![Shape::named(name).ok_or_else(known)?] };
    // Refusing a leading 0 keeps `100,000` from being two sizes.
    let size = |text: &str| {
        let blocks = text.replace('_', "").parse().ok()?;
        ((4..=Shape::MAX_BLOCKS).contains(&blocks) && !text.starts_with('0')).then_some(blocks)
    };
    let sizes: Option<Vec<usize>> = split_list(sizes).map(size).collect();
    let sizes = sizes.ok_or(format!("a size is from 4 to {}, with no commas in it", Shape::MAX_BLOCKS))?;
    let in_each_size = |shape| sizes.iter().map(move |&blocks| (shape, blocks));
    Ok(Shapes(shapes.into_iter().flat_map(in_each_size).collect()))
}

pub(crate) fn main(args: &BenchArgs) -> Outcome {
    let common = &args.common;
    common.check_whole_program()?;
    let tasks = bench::tasks(&args.names, &Registry::default()).map_err(Failure::usage)?;
    if tasks.is_empty() {
        return Err(Failure::usage("name at least one analysis or pass; `cfgopt passes` lists them"));
    }
    // A new run may replace the baseline.
    let protected = common.inputs(&args.files);
    let saved = args.save.as_deref().map(|path| Output::open(Some(path), &protected)).transpose()?;
    let baseline = args.baseline.as_deref().map(|path| load_saved(path, Report::from_json)).transpose()?;
    let driver = Driver::new(common, Level::O0)?;
    start_threads(common.threads_or(1).use_current_thread());
    let prepare =
        |input: Input| Ok(bench::Input::new(&input.name, driver.read_and_optimize(&input, Target::Tac)?));
    // Files are read first, so that a bad one costs no waiting. Shapes can be large, and are made in turn.
    let files = args.files.iter().map(|path| prepare(driver.load(path)?));
    let files = files.collect::<Result<Vec<_>, Failure>>()?;
    let shapes: Vec<(Shape, usize)> = args.shape.iter().flat_map(|shapes| shapes.0.clone()).collect();
    let style =
        ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}").expect("the template is valid");
    let progress = ProgressBar::new((tasks.len() * (files.len() + shapes.len())) as u64).with_style(style);
    let generate = |(shape, blocks): (Shape, usize)| {
        let name = format!("{}:{blocks}", shape.name);
        let input = Input { name, text: shape.text(blocks), language: cfgopt::Language::Tac };
        prepare(input).map(|input| bench::Input { series: Some(shape.name.to_owned()), ..input })
    };
    let mut rows = Vec::new();
    for input in files.into_iter().map(Ok).chain(shapes.into_iter().map(generate)) {
        let input = input?;
        for (index, task) in tasks.iter().enumerate() {
            progress.set_message(format!("{} on {}", task.name(), input.name.escape_debug()));
            rows.push((index, task.measure(&input, Settings { warm_up: args.warm_up, runs: args.runs })));
            progress.inc(1);
        }
    }
    progress.finish_and_clear();

    let mut report = Report::default();
    rows.sort_by_key(|&(task, _)| task);
    for (_, row) in rows {
        report.add(row);
    }
    if baseline.is_some_and(|baseline| report.compare_with(&baseline) == 0) {
        to_stderr("warning: the baseline has none of these tasks on inputs of these names\n");
    }
    // Neither is lost if the other fails.
    let saved = saved.map_or(Ok(()), |saved| saved.write(|out| report.write_json(out)));
    let shown = Output::stdout().write(|out| match args.format {
        Format::Table => report.write_table(out),
        Format::Json => report.write_json(out),
        Format::Csv => report.write_csv(out),
    });
    saved.and(shown).map(|()| ExitCode::SUCCESS)
}
