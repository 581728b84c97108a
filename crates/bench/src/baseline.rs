//! Judges a run against a saved one.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::report::ratio;
use crate::{Measurement, Report};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The baseline has no such row.
    New,
    /// The medians differ by at most twice the sum of the spreads.
    Noise,
    Faster,
    Slower,
    /// Slower, and by more than the [limit](Report::fail_above).
    Regression,
}

impl Report {
    /// Gives each row the figures that `baseline` has for its task, input and function, with the change and
    /// a verdict. Says how many it found.
    pub fn compare_with(&mut self, baseline: &Self) -> usize {
        let old: HashMap<_, _> = baseline.rows.iter().rev().map(|row| (row.key(), row)).collect();
        for row in &mut self.rows {
            let figures = old.get(&row.key()).map(|old| (old.median_ns, old.spread_ns));
            (row.baseline_ns, row.baseline_spread_ns) = figures.unzip();
            row.judge();
        }
        self.rows.iter().filter(|row| row.baseline_ns.is_some()).count()
    }

    /// After a comparison, marks as regressions the rows that are slower beyond the noise and by more than
    /// `percent`, and gives them.
    pub fn fail_above(&mut self, percent: f64) -> Vec<&Measurement> {
        for row in &mut self.rows {
            if let Some(Verdict::Slower | Verdict::Regression) = row.verdict {
                let is_above = row.change_percent.is_some_and(|change| change > percent);
                row.verdict = Some(if is_above { Verdict::Regression } else { Verdict::Slower });
            }
        }
        self.rows.iter().filter(|row| row.verdict == Some(Verdict::Regression)).collect()
    }
}

impl Measurement {
    /// The task, the input and the function, in words.
    pub fn label(&self) -> String {
        let function = self.function.as_ref().map_or(String::new(), |name| format!("{name} of "));
        format!("{} on {function}{}", self.task, self.input)
    }
    fn key(&self) -> (&str, &str, Option<&str>) {
        (&self.task, &self.input, self.function.as_deref())
    }

    /// Derives the change and the verdict from the baseline's figures.
    pub(crate) fn judge(&mut self) {
        let Some((old, spread)) = self.baseline_ns.zip(self.baseline_spread_ns) else {
            (self.change_percent, self.verdict) = (None, Some(Verdict::New));
            return;
        };
        let (difference, noise) =
            (old.abs_diff(self.median_ns), spread.saturating_add(self.spread_ns).saturating_mul(2));
        let percent = ratio(difference.saturating_mul(100), old);
        let (change, verdict) =
            if self.median_ns < old { (-percent, Verdict::Faster) } else { (percent, Verdict::Slower) };
        self.change_percent = Some(change);
        self.verdict = Some(if difference <= noise { Verdict::Noise } else { verdict });
    }
}
