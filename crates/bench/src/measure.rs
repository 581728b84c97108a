//! Times one task on one input.

use std::borrow::Cow;
use std::num::NonZero;
use std::time::{Duration, Instant};

use cfgopt_ir::Module;
use serde::{Deserialize, Serialize};

use crate::{Shape, Task};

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

/// A row of a [`Report`](crate::Report).
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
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
}

impl Task<'_> {
    /// Each run gets a fresh copy of the module, with no cached analyses. Copying is not timed.
    pub fn measure(&self, input: &Input, settings: Settings) -> Measurement {
        let mut module = Cow::Borrowed(&input.module);
        if let Some(preparation) = &self.preparation {
            preparation.module(module.to_mut()).expect("only the verifier fails, and it is off");
        }
        let mut iterations = None;
        let mut run = || {
            let (mut copy, start) = (Module::clone(&module), Instant::now());
            iterations = (self.work)(&mut copy);
            start.elapsed().as_nanos() as u64
        };
        for _ in 0..settings.warm_up {
            run();
        }
        let (start, mut times) = (Instant::now(), Vec::new());
        let fitting = || if start.elapsed() < TIME { RUNS.end } else { RUNS.start };
        while times.len() < settings.runs.map_or_else(fitting, NonZero::get) {
            times.push(run());
        }
        let (median_ns, instructions) = (median(times.clone()), input.module.size());
        Measurement {
            task: self.name.clone(),
            input: input.name.clone(),
            series: input.series.clone(),
            instructions,
            runs: times.len(),
            median_ns,
            spread_ns: median(times.iter().map(|time| time.abs_diff(median_ns)).collect()),
            min_ns: times.into_iter().min().unwrap_or(0),
            ns_per_instruction: median_ns as f64 / instructions.max(1) as f64,
            iterations,
            growth: None,
            baseline_ns: None,
            baseline_spread_ns: None,
        }
    }
}

fn median(mut times: Vec<u64>) -> u64 {
    times.sort_unstable();
    times[(times.len() - 1) / 2].midpoint(times[times.len() / 2])
}

#[test]
fn the_median_ignores_outliers() {
    assert_eq!([median(vec![900, 3, 5]), median(vec![8, 1, 900, 4])], [5, 6]);
}
