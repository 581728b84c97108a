//! Measurements as a table, as CSV, and as the JSON in which a run is saved.

use std::collections::HashMap;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::{Measurement, Verdict};

const VERSION: u32 = 2;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub(crate) rows: Vec<Measurement>,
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
    #[error("it has format version {0}, and this cfgopt reads versions 1 to {VERSION}")]
    Version(u32),
}

/// Adds rows, and fits the growth of every series again.
impl Extend<Measurement> for Report {
    fn extend<I: IntoIterator<Item = Measurement>>(&mut self, rows: I) {
        self.rows.extend(rows);
        let mut series: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, row) in self.rows.iter().enumerate().filter(|(_, row)| row.series.is_some()) {
            series.entry((&row.task, &row.series)).or_default().push(index);
        }
        let logarithm = |figure: u64| (figure.max(1) as f64).ln();
        for peers in series.into_values().collect::<Vec<_>>() {
            let rows = peers.iter().map(|&index| &self.rows[index]);
            let points: Vec<_> =
                rows.map(|row| (logarithm(row.instructions as u64), logarithm(row.median_ns))).collect();
            let growth = slope(&points);
            for index in peers {
                self.rows[index].growth = growth;
            }
        }
    }
}

impl Report {
    pub fn measurements(&self) -> &[Measurement] {
        &self.rows
    }

    /// Adds a row, and fits the growth of its series again.
    pub fn add(&mut self, row: Measurement) {
        self.extend([row]);
    }

    pub fn from_json(json: &str) -> Result<Self, ReadError> {
        let version = serde_json::from_str::<File<serde::de::IgnoredAny>>(json)?.cfgopt_bench;
        if !(1..=VERSION).contains(&version) {
            return Err(ReadError::Version(version));
        }
        let mut rows: Vec<Measurement> = serde_json::from_str::<File<_>>(json)?.measurements;
        // The first version has a baseline's figures, but not what follows from them.
        if version == 1 {
            rows.iter_mut().filter(|row| row.baseline_ns.is_some()).for_each(Measurement::judge);
        }
        Ok(Self { rows })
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
                function: row.function.as_deref().map(as_text),
                ..*row
            })?;
        }
        writer.flush()
    }

    /// Columns that no row has are left out.
    pub fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        type Cell = fn(&Measurement) -> Option<String>;
        let columns: [(&str, Cell); 13] = [
            ("task", |row| Some(row.task.clone())),
            ("input", |row| Some(row.input.escape_debug().to_string())),
            ("function", |row| row.function.as_ref().map(|name| name.escape_debug().to_string())),
            ("instructions", |row| Some(format!("{:>12}", row.instructions))),
            ("   median", |row| Some(duration(row.median_ns))),
            ("spread", |row| {
                Some(format!("{:>6}", format!("±{:.1}%", 100.0 * ratio(row.spread_ns, row.median_ns))))
            }),
            ("ns/instr", |row| Some(format!("{:>8.1}", row.ns_per_instruction))),
            ("   memory", |row| row.peak_bytes.map(size)),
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

pub(crate) fn ratio(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

fn duration(ns: u64) -> String {
    format!("{:>9.2?}", std::time::Duration::from_nanos(ns))
}

fn size(bytes: u64) -> String {
    let kibibytes = bytes.div_ceil(1024);
    if kibibytes < 1024 {
        format!("{kibibytes:>5} KiB")
    } else {
        format!("{:>5.1} MiB", kibibytes as f64 / 1024.0)
    }
}

fn change(row: &Measurement) -> Option<String> {
    let remark = match row.verdict? {
        Verdict::Noise => " (within noise)",
        Verdict::Regression => " (regression)",
        Verdict::New | Verdict::Faster | Verdict::Slower => "",
    };
    Some(format!("{:+.1}%{remark}", row.change_percent?))
}

/// By least squares; `None` unless the points differ in x.
fn slope(points: &[(f64, f64)]) -> Option<f64> {
    let mean = points.iter().map(|(x, _)| x).sum::<f64>() / points.len() as f64;
    let variance: f64 = points.iter().map(|(x, _)| (x - mean).powi(2)).sum();
    (variance > 1e-9).then(|| points.iter().map(|(x, y)| (x - mean) * y).sum::<f64>() / variance)
}
