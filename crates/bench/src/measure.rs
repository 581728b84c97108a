//! Times one task on one input.

use std::num::NonZero;
use std::time::{Duration, Instant};

use cfgopt_ir::{Function, Linkage, Module};
use serde::{Deserialize, Serialize};

use crate::task::Reach;
use crate::{Shape, Task, Verdict, memory};

/// Unless the runs are given, there are as many of these as fit in the time.
const RUNS: std::ops::Range<usize> = 5..1000;
const TIME: Duration = Duration::from_millis(300);

/// A module to time tasks on.
pub struct Input {
    pub name: String,
    /// Inputs of one series are the same thing at different sizes, and get a growth exponent.
    pub series: Option<String>,
    pub module: Module,
}

impl Input {
    pub fn new(name: &str, module: Module) -> Self {
        Self { name: name.to_owned(), series: None, module }
    }

    pub fn generated(shape: Shape, blocks: usize) -> Self {
        let module = cfgopt_formats::tac::read(&shape.text(blocks), &Default::default())
            .expect("a shape is valid TAC");
        Self { name: format!("{}:{blocks}", shape.name), series: Some(shape.name.to_owned()), module }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Runs that come first and do not count.
    pub warm_up: usize,
    /// By default, as many as fit in 0.3 s, between 5 and 1,000.
    pub runs: Option<NonZero<usize>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { warm_up: 1, runs: None }
    }
}

/// What to measure of an input.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub settings: Settings,
    /// Only the functions with these names, with the others as if defined elsewhere; all if it is empty.
    pub functions: Vec<String>,
    /// Measure each function alone. They share the time for runs, and form a series.
    pub per_function: bool,
    /// Makes the allocator give its free memory back to the system. With it, one more run finds the peak
    /// memory, on Linux. No other thread of the process may be at work meanwhile.
    pub release_memory: Option<fn()>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{task}` disagrees with the usual algorithm on the function `{function}` of {input}")]
pub struct Disagreement {
    pub task: String,
    pub input: String,
    pub function: String,
}

/// A row of a [`Report`](crate::Report).
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Measurement {
    pub task: String,
    pub input: String,
    pub series: Option<String>,
    /// The statements and terminators of the input, as it was read.
    pub instructions: usize,
    pub runs: usize,
    pub median_ns: u64,
    /// The median distance of a run from the median.
    pub spread_ns: u64,
    pub min_ns: u64,
    pub ns_per_instruction: f64,
    /// How often a dataflow solver visited a block.
    pub iterations: Option<u64>,
    /// The exponent `k` in time ~ instructions^k, fitted over the series.
    pub growth: Option<f64>,
    /// The median and spread of the run that this one is compared with.
    pub baseline_ns: Option<u64>,
    pub baseline_spread_ns: Option<u64>,
    /// The names of the functions that were measured, with commas between, unless that was the whole input.
    pub function: Option<String>,
    /// How far a run raised the resident memory of the process.
    pub peak_bytes: Option<u64>,
    /// How much longer the median is than the baseline's.
    pub change_percent: Option<f64>,
    pub verdict: Option<Verdict>,
}

impl Task<'_> {
    /// Each run gets a fresh copy of the module, with no cached analyses. Copying is not timed.
    pub fn measure(&self, input: &Input, settings: Settings) -> Measurement {
        let (mut trial, functions) = Trial::new(self, input.module.clone());
        trial.time(input, &functions, settings, TIME, input.module.size())
    }

    /// Checks the task, and then gives one row or one for each function. There is none if the input has no
    /// function that the plan names.
    pub fn measure_by(&self, plan: &Plan, input: &Input) -> Result<Vec<Measurement>, Disagreement> {
        let module = plan.chosen_of(&input.module);
        if module.functions.is_empty() && plan.is_partial() {
            return Ok(Vec::new());
        }
        if let Some(agrees) = &self.check
            && let Some(func) = module.functions.iter().find(|func| !agrees(func))
        {
            let (task, input) = (self.name.clone(), input.name.clone());
            return Err(Disagreement { task, input, function: func.name().to_owned() });
        }
        let part_size = if plan.per_function { 1 } else { module.functions.len().max(1) };
        let sizes: Vec<usize> = module.functions.iter().map(Function::size).collect();
        let (mut trial, functions) = Trial::new(self, module);
        let mut parts: Vec<_> = functions.chunks(part_size).zip(sizes.chunks(part_size)).collect();
        if parts.is_empty() {
            parts.push((&[], &[]));
        }
        let time = TIME.div_f64(parts.len() as f64);
        let mut rows = Vec::new();
        for &(part, sizes) in &parts {
            let mut row = trial.time(input, part, plan.settings, time, sizes.iter().sum());
            row.function =
                plan.is_partial().then(|| part.iter().map(Function::name).collect::<Vec<_>>().join(","));
            if plan.per_function {
                row.series.get_or_insert_with(|| input.name.clone());
            }
            rows.push(row);
        }
        // These runs come last, since they leave the allocator cold.
        if let Some(release) = plan.release_memory {
            for (row, (part, _)) in rows.iter_mut().zip(parts) {
                row.peak_bytes = trial.on_copy(part, |copy| memory::peak(release, || _ = (self.work)(copy)));
            }
        }
        Ok(rows)
    }
}

impl Plan {
    fn is_partial(&self) -> bool {
        self.per_function || !self.functions.is_empty()
    }

    fn chosen_of(&self, whole: &Module) -> Module {
        let mut module = whole.clone();
        if !self.functions.is_empty() {
            module.functions.retain(|func| self.functions.iter().any(|name| name == func.name()));
        }
        // Without their callers they must not be taken for unused.
        for symbol in module.functions.iter().filter_map(Function::symbol).filter(|_| self.is_partial()) {
            module.symbols.set_linkage(symbol, Linkage::Export);
        }
        module
    }
}

/// A task, with all of a prepared module but its functions.
struct Trial<'a> {
    task: &'a Task<'a>,
    frame: Module,
}

impl<'a> Trial<'a> {
    /// Also gives the functions.
    fn new(task: &'a Task<'a>, mut module: Module) -> (Self, Vec<Function>) {
        if let Some(preparation) = &task.preparation {
            preparation.module(&mut module).expect("only the verifier fails, and it is off");
        }
        let functions = std::mem::take(&mut module.functions);
        (Self { task, frame: module }, functions)
    }

    /// The symbols are copied only if they must be, or a row for each function would take quadratic time.
    fn on_copy<R>(&mut self, functions: &[Function], run: impl FnOnce(&mut Module) -> R) -> R {
        let mut own = (self.task.reach == Reach::Module).then(|| self.frame.clone());
        let copy = own.as_mut().unwrap_or(&mut self.frame);
        copy.functions = functions.to_vec();
        let result = run(copy);
        copy.functions = Vec::new();
        result
    }

    fn time(
        &mut self,
        input: &Input,
        functions: &[Function],
        settings: Settings,
        allowed: Duration,
        instructions: usize,
    ) -> Measurement {
        let (task, mut iterations) = (self.task, None);
        let mut run = || {
            self.on_copy(functions, |copy| {
                let start = Instant::now();
                iterations = (task.work)(copy);
                start.elapsed().as_nanos() as u64
            })
        };
        for _ in 0..settings.warm_up {
            run();
        }
        let (start, mut times) = (Instant::now(), Vec::new());
        let fitting = || if start.elapsed() < allowed { RUNS.end } else { RUNS.start };
        while times.len() < settings.runs.map_or_else(fitting, NonZero::get) {
            times.push(run());
        }
        let median_ns = median(times.clone());
        Measurement {
            task: task.name.clone(),
            input: input.name.clone(),
            series: input.series.clone(),
            instructions,
            runs: times.len(),
            median_ns,
            spread_ns: median(times.iter().map(|time| time.abs_diff(median_ns)).collect()),
            min_ns: times.into_iter().min().unwrap_or(0),
            ns_per_instruction: median_ns as f64 / instructions.max(1) as f64,
            iterations,
            ..Measurement::default()
        }
    }
}

pub(crate) fn median(mut times: Vec<u64>) -> u64 {
    times.sort_unstable();
    times[(times.len() - 1) / 2].midpoint(times[times.len() / 2])
}

#[test]
fn the_median_ignores_outliers() {
    assert_eq!([median(vec![900, 3, 5]), median(vec![8, 1, 900, 4])], [5, 6]);
}
