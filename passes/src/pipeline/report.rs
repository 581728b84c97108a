//! What each step of a pipeline changed, and how long it took.

use std::collections::BTreeMap;
use std::time::Duration;

use super::explanation::{Explanation, listing};

/// Why a step is in the pipeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Named,
    /// It enters or leaves SSA.
    Conversion,
    /// It prepares for this pass, or cleans up after it.
    For(&'static str),
}

/// One row for each step, in pipeline order, summed over functions and rounds. A step that the driver added
/// has a row only if it ran.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub steps: Vec<StepReport>,
    /// By function, then by step, and then by line. Empty unless
    /// [`RunOptions::explain`](super::RunOptions::explain) asked for them.
    pub explanations: Vec<Explanation>,
}

#[derive(Clone, Debug, Default)]
pub struct StepReport {
    pub name: &'static str,
    pub origin: Origin,
    pub(super) has_run: bool,
    /// How many `repeat`s enclose the step.
    pub depth: usize,
    pub changed: bool,
    pub counts: BTreeMap<&'static str, u64>,
    /// Summed over threads; `None` for a `repeat`.
    pub time: Option<Duration>,
}

impl Report {
    /// What `--stats` prints.
    pub fn changes(&self) -> String {
        self.table(|step| {
            let counts: Vec<String> =
                step.counts.iter().map(|(what, count)| format!("{what}: {count}")).collect();
            match (step.changed || step.time.is_none(), counts.join(", ")) {
                (true, counts) if counts.is_empty() => "changed".to_owned(),
                (true, counts) => counts,
                (false, counts) if counts.is_empty() => "no change".to_owned(),
                (false, counts) => format!("no change ({counts})"),
            }
        })
    }

    /// What `--explain` prints.
    pub fn reasons(&self) -> String {
        listing(&self.explanations)
    }

    /// What `--time-passes` prints.
    pub fn times(&self) -> String {
        let total: Duration = self.steps.iter().filter_map(|step| step.time).sum();
        let cell = |time: Duration| {
            let share = 100.0 * time.as_secs_f64() / total.as_secs_f64().max(f64::MIN_POSITIVE);
            format!("{:10.3} ms {share:5.1}%", 1000.0 * time.as_secs_f64())
        };
        let mut with_total = Self { steps: self.steps.clone(), ..Self::default() };
        with_total.steps.push(StepReport { name: "total", time: Some(total), ..StepReport::default() });
        with_total.table(|step| step.time.map(cell).unwrap_or_default())
    }

    fn table(&self, cell: impl Fn(&StepReport) -> String) -> String {
        let title = |step: &StepReport| match step.origin {
            Origin::For(pass) => format!("{}{} (for {pass})", "  ".repeat(step.depth), step.name),
            _ => format!("{}{}", "  ".repeat(step.depth), step.name),
        };
        let width = self.steps.iter().map(|step| title(step).len()).max().unwrap_or(0);
        let line = |step| format!("{:width$}  {}", title(step), cell(step)).trim_end().to_owned() + "\n";
        self.steps.iter().map(line).collect()
    }
}
