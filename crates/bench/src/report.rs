//! Measurements as a table, as CSV, and as the JSON in which a run is saved.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::Measurement;

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    rows: Vec<Measurement>,
}

#[derive(Deserialize, Serialize)]
struct File<Rows> {
    cfgopt_bench: u32,
    measurements: Rows,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is not a saved benchmark run: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("it has format version {0}, and this cfgopt reads version {VERSION}")]
    Version(u32),
}

impl Report {
    pub fn measurements(&self) -> &[Measurement] {
        &self.rows
    }

    /// Adds a row, and fits the growth of its series again.
    pub fn add(&mut self, row: Measurement) {
        let (task, series) = (row.task.clone(), row.series.clone());
        self.rows.push(row);
        let is_peer = |row: &Measurement| series.is_some() && row.series == series && row.task == task;
        let point =
            |row: &Measurement| ((row.instructions.max(1) as f64).ln(), (row.median_ns.max(1) as f64).ln());
        let growth = slope(&self.rows.iter().filter(|row| is_peer(row)).map(point).collect::<Vec<_>>());
        for row in self.rows.iter_mut().filter(|row| is_peer(row)) {
            row.growth = growth;
        }
    }

    /// Gives each row the figures that `baseline` has for its task and input, and says how many it found.
    pub fn compare_with(&mut self, baseline: &Self) -> usize {
        for row in &mut self.rows {
            let old = baseline.rows.iter().find(|old| old.task == row.task && old.input == row.input);
            (row.baseline_ns, row.baseline_spread_ns) = old.map(|old| (old.median_ns, old.spread_ns)).unzip();
        }
        self.rows.iter().filter(|row| row.baseline_ns.is_some()).count()
    }

    pub fn from_json(json: &str) -> Result<Self, ReadError> {
        match serde_json::from_str::<File<serde::de::IgnoredAny>>(json)?.cfgopt_bench {
            VERSION => Ok(Self { rows: serde_json::from_str::<File<_>>(json)?.measurements }),
            other => Err(ReadError::Version(other)),
        }
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, &File { cfgopt_bench: VERSION, measurements: &self.rows })?;
        writeln!(out)
    }

    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut writer = csv::Writer::from_writer(out);
        for row in &self.rows {
            writer.serialize(Measurement {
                task: as_text(&row.task),
                input: as_text(&row.input),
                series: row.series.as_deref().map(as_text),
                ..*row
            })?;
        }
        writer.flush()
    }

    /// Columns that no row has are left out.
    pub fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        type Cell = fn(&Measurement) -> Option<String>;
        let columns: [(&str, Cell); 11] = [
            ("task", |row| Some(row.task.clone())),
            ("input", |row| Some(row.input.escape_debug().to_string())),
            ("instructions", |row| Some(format!("{:>12}", row.instructions))),
            ("   median", |row| Some(duration(row.median_ns))),
            ("spread", |row| {
                Some(format!("{:>6}", format!("±{:.1}%", 100.0 * ratio(row.spread_ns, row.median_ns))))
            }),
            ("ns/instr", |row| Some(format!("{:>8.1}", row.ns_per_instruction))),
            ("runs", |row| Some(format!("{:>4}", row.runs))),
            ("iterations", |row| row.iterations.map(|count| format!("{count:>10}"))),
            ("growth", |row| row.growth.map(|exponent| format!("n^{exponent:.2}"))),
            (" baseline", |row| row.baseline_ns.map(duration)),
            ("change", change),
        ];
        let (header, cells): (Vec<&str>, Vec<Cell>) =
            columns.into_iter().filter(|(_, cell)| self.rows.iter().any(|row| cell(row).is_some())).unzip();
        let line = |row| cells.iter().map(|cell| cell(row).unwrap_or_default()).collect();
        cfgopt_view::write_table(out, &header, || self.rows.iter().map(line))
    }
}

/// An apostrophe keeps a spreadsheet from taking the cell for a formula, even one that trims spaces.
fn as_text(cell: &str) -> String {
    let is_formula = cell.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r', '\n']);
    if is_formula { format!("'{cell}") } else { cell.to_owned() }
}

fn ratio(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

fn duration(ns: u64) -> String {
    format!("{:>9.2?}", std::time::Duration::from_nanos(ns))
}

fn change(row: &Measurement) -> Option<String> {
    let (old, spread) = row.baseline_ns.zip(row.baseline_spread_ns)?;
    let is_noise = old.abs_diff(row.median_ns) <= spread.saturating_add(row.spread_ns).saturating_mul(2);
    let remark = if is_noise { " (within noise)" } else { "" };
    Some(format!("{:+.1}%{remark}", 100.0 * (ratio(row.median_ns, old) - 1.0)))
}

/// By least squares; `None` unless the points differ in x.
fn slope(points: &[(f64, f64)]) -> Option<f64> {
    let mean = points.iter().map(|(x, _)| x).sum::<f64>() / points.len() as f64;
    let variance: f64 = points.iter().map(|(x, _)| (x - mean).powi(2)).sum();
    (variance > 1e-9).then(|| points.iter().map(|(x, y)| (x - mean) * y).sum::<f64>() / variance)
}
