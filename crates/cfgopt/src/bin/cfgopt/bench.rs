//! `cfgopt bench NAMES FILE...`

use std::collections::BTreeSet;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use cfgopt::bench::{self, Plan, Report, Settings, Shape, Task};
use cfgopt::{Level, Registry, Target};
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};

use crate::common::Common;
use crate::driver::{Driver, start_threads};
use crate::failure::{Failure, Outcome, to_stderr};
use crate::input::{Input, load_saved};
use crate::output::{Output, input_id};
use crate::shape::Shapes;

/// A failed gate names this many rows, and the results have them all.
const MAX_NAMED: usize = 10;

const EXAMPLES: &str = "\
Examples:
  cfgopt bench dominators,liveness,gvn in.tac
  cfgopt bench dce+merge,O2 --shape ladder:1000,10000,100000
  cfgopt bench 'dominators(algorithm=all)' in.ll --per-function --format svg > times.svg
  cfgopt bench all in.tac --save old.json
  cfgopt bench all in.tac --baseline old.json --fail-above 10

`algorithm=` is for dominators, postdominators, liveness, reaching, available and very-busy.
A pipeline option prepares the inputs, and is not timed.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("jobs", |jobs| jobs.help("The number of threads for passes [default: 1]")))]
#[command(mut_arg("function", |function| function.help("Time only these functions")))]
pub(crate) struct BenchArgs {
    /// Analyses and passes, separated by commas; also `a+b` for a pipeline, `O1`, `O2` and `all`
    names: String,
    /// The programs; `-` is standard input
    #[arg(required_unless_present = "shape", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A generated program, or `all`; several sizes give the growth exponent
    #[arg(long, value_name = "NAME:BLOCKS,...", value_parser = Shapes::parse)]
    shape: Vec<Shapes>,
    /// Give each function a row of its own
    #[arg(long)]
    per_function: bool,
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
    /// End with status 1 if a task is slower than the baseline by more than this, and beyond the noise
    #[arg(long, value_name = "PERCENT", requires = "baseline", value_parser = percentage)]
    fail_above: Option<f64>,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
    /// Time against size, on logarithmic axes
    Svg,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number
        .filter(|percent| (0.0..f64::INFINITY).contains(percent))
        .ok_or("write a number from 0 up, as in `10`")
}

pub(crate) fn main(args: &BenchArgs) -> Outcome {
    let tasks = bench::tasks(&args.names, &Registry::default()).map_err(Failure::usage)?;
    if tasks.is_empty() {
        return Err(Failure::usage("name at least one analysis or pass; `cfgopt passes` lists them"));
    }
    // A new run may replace the baseline.
    let protected = args.common.inputs(&args.files);
    let saved = args.save.as_deref().map(|path| Output::open(Some(path), &protected)).transpose()?;
    let baseline = args.baseline.as_deref().map(|path| load_saved(path, Report::from_json)).transpose()?;
    let mut report = measure(args, &tasks)?;
    let gate = baseline.map_or(Ok(()), |baseline| judge(&mut report, &baseline, args.fail_above));

    // A run that failed would otherwise pass at the second try.
    let [save, baseline] = [&args.save, &args.baseline].map(|path| path.as_deref().and_then(input_id));
    let keeps_baseline = gate.is_err() && save.is_some() && save == baseline;
    if keeps_baseline {
        to_stderr("note: this run does not replace the baseline, since it failed\n");
    }
    // Neither is lost if the other fails.
    let saved =
        saved.filter(|_| !keeps_baseline).map_or(Ok(()), |saved| saved.write(|out| report.write_json(out)));
    let shown = Output::stdout().write(|out| match args.format {
        Format::Table => report.write_table(out),
        Format::Json => report.write_json(out),
        Format::Csv => report.write_csv(out),
        Format::Svg => report.write_svg(out),
    });
    // A closed pipe ends the command quietly, and so must not hide the gate.
    let written = saved.and(shown);
    match (gate, written) {
        (Err(gate), Err(failure)) => {
            failure.report();
            Err(gate)
        }
        (gate, written) => gate.and(written).map(|()| ExitCode::SUCCESS),
    }
}

fn measure(args: &BenchArgs, tasks: &[Task<'_>]) -> Result<Report, Failure> {
    let common = &args.common;
    let driver = Driver::new(common, Level::O0)?;
    start_threads(common.threads_or(1).use_current_thread());
    let plan = Plan {
        settings: Settings { warm_up: args.warm_up, runs: args.runs },
        functions: common.function.clone(),
        per_function: args.per_function,
        release_memory: Some(|| mimalloc::collect(true)),
    };
    let prepare =
        |input: Input| Ok(bench::Input::new(&input.name, driver.read_and_optimize(&input, Target::Tac)?));
    // Files are read first, so that a bad one costs no waiting. Shapes can be large, and are made in turn.
    let files = args.files.iter().map(|path| prepare(driver.load(path)?));
    let files = files.collect::<Result<Vec<_>, Failure>>()?;
    let shapes: Vec<(Shape, usize)> = args.shape.iter().flat_map(|shapes| shapes.0.clone()).collect();
    let count = files.len() + shapes.len();
    let style =
        ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}").expect("the template is valid");
    let progress = ProgressBar::new((tasks.len() * count) as u64).with_style(style);
    let generate = |(shape, blocks): (Shape, usize)| {
        let name = format!("{}:{blocks}", shape.name);
        let input = Input { name, text: shape.text(blocks), language: cfgopt::Language::Tac };
        prepare(input).map(|input| bench::Input { series: Some(shape.name.to_owned()), ..input })
    };
    let (mut rows, mut functions) = (vec![Vec::new(); tasks.len()], BTreeSet::new());
    for (input, number) in files.into_iter().map(Ok).chain(shapes.into_iter().map(generate)).zip(1..) {
        let input = input?;
        // A function that is asked for need only be in one of the inputs.
        if !plan.functions.is_empty() {
            functions.extend(input.module.functions.iter().map(|func| func.name().to_owned()));
        }
        if number == count {
            driver.view_options().check_functions_among(functions.iter().map(String::as_str))?;
        }
        for (task, rows) in tasks.iter().zip(&mut rows) {
            progress.set_message(format!("{} on {}", task.name(), input.name.escape_debug()));
            rows.extend(task.measure_by(&plan, &input).map_err(Failure::other)?);
            progress.inc(1);
        }
    }
    progress.finish_and_clear();
    let mut report = Report::default();
    report.extend(rows.into_iter().flatten());
    Ok(report)
}

/// Compares `report` with `baseline`, and fails if there is a limit that it does not keep.
fn judge(report: &mut Report, baseline: &Report, limit: Option<f64>) -> Result<(), Failure> {
    let (found, all) = (report.compare_with(baseline), report.measurements().len());
    if found == 0 {
        let message = "the baseline has none of these tasks on inputs of these names";
        if limit.is_some() {
            return Err(Failure::other(message));
        }
        to_stderr(&format!("warning: {message}\n"));
    }
    let Some(limit) = limit else { return Ok(()) };
    if found < all {
        to_stderr(&format!(
            "warning: the baseline lacks {} of the {all} rows, which cannot fail\n",
            all - found
        ));
    }
    let regressions = report.fail_above(limit);
    if regressions.is_empty() {
        return Ok(());
    }
    let mut message =
        format!("more than {limit}% slower than the baseline in {} of {found} rows", regressions.len());
    for row in regressions.iter().take(MAX_NAMED) {
        message +=
            &format!("\n  {}: {:+.1}%", row.label().escape_debug(), row.change_percent.unwrap_or_default());
    }
    Err(Failure::Other(message))
}
