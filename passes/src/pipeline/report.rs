//! What each step of a pipeline changed, and how long it took.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::time::Duration;

use super::Step;

/// One row for each step, in pipeline order, summed over functions and rounds.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub steps: Vec<StepReport>,
}

#[derive(Clone, Debug, Default)]
pub struct StepReport {
    pub name: &'static str,
    /// How many `repeat`s enclose the step.
    pub depth: usize,
    pub changed: bool,
    pub counts: BTreeMap<&'static str, u64>,
    /// Summed over threads; `None` for a `repeat`.
    pub time: Option<Duration>,
}

impl Report {
    pub(super) fn add_rows(&mut self, steps: &[Step], depth: usize) {
        for step in steps {
            match step {
                Step::Pass(invocation) => {
                    let time = Some(Duration::ZERO);
                    self.steps.push(StepReport {
                        name: invocation.pass.name,
                        depth,
                        time,
                        ..StepReport::default()
                    });
                }
                Step::Repeat { steps, .. } => {
                    self.steps.push(StepReport { name: "repeat", depth, ..StepReport::default() });
                    self.add_rows(steps, depth + 1);
                }
            }
        }
    }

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

    /// What `--time-passes` prints.
    pub fn times(&self) -> String {
        let total: Duration = self.steps.iter().filter_map(|step| step.time).sum();
        let cell = |time: Duration| {
            let share = 100.0 * time.as_secs_f64() / total.as_secs_f64().max(f64::MIN_POSITIVE);
            format!("{:10.3} ms {share:5.1}%", 1000.0 * time.as_secs_f64())
        };
        let mut with_total = self.clone();
        with_total.steps.push(StepReport { name: "total", time: Some(total), ..StepReport::default() });
        with_total.table(|step| step.time.map(cell).unwrap_or_default())
    }

    fn table(&self, cell: impl Fn(&StepReport) -> String) -> String {
        let title = |step: &StepReport| format!("{}{}", "  ".repeat(step.depth), step.name);
        let width = self.steps.iter().map(|step| title(step).len()).max().unwrap_or(0);
        self.steps.iter().fold(String::new(), |mut out, step| {
            _ = writeln!(out, "{}", format!("{:width$}  {}", title(step), cell(step)).trim_end());
            out
        })
    }
}
