//! Time against size on logarithmic axes, as SVG: a panel for each series, and in it a line for each task.

use std::io::{self, Write};
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use unicode_width::UnicodeWidthStr;

use crate::measure::median;
use crate::{Measurement, Report};

const STYLE: &str = include_str!("chart.css");
const COLOURS: usize = 8;
const DASHES: [&str; 6] = ["none", "8 4", "2 3", "10 3 2 3", "14 6", "6 3 2 3 2 3"];

/// The size of a panel's grid, and the room around it.
const WIDTH: f64 = 480.0;
const HEIGHT: f64 = 320.0;
const LEFT: f64 = 76.0;
const RIGHT: f64 = 36.0;
const TOP: f64 = 36.0;
const BOTTOM: f64 = 52.0;
const PANELS_ACROSS: usize = 2;

/// The width of a character, and the height of a line.
const COLUMN: f64 = 7.25;
const ROW: f64 = 18.0;
/// The length of a task's line in the legend, with the gap after it.
const SAMPLE: f64 = 48.0;

/// With more points than this, a line goes through the medians of ranges of sizes.
const CROWD: usize = 30;
const RANGES_PER_DECADE: f64 = 4.0;

/// The rows of each task, by its place in the legend.
type Lines<'a> = IndexMap<usize, Vec<&'a Measurement>>;

impl Report {
    /// A chart of time against size. Rows with no series share one panel.
    pub fn write_svg(&self, out: &mut dyn Write) -> io::Result<()> {
        let (mut tasks, mut panels) = (IndexSet::new(), IndexMap::<_, Lines<'_>>::new());
        for row in &self.rows {
            let task = tasks.insert_full(row.task.as_str()).0;
            panels.entry(row.series.as_deref()).or_default().entry(task).or_default().push(row);
        }
        let (panel_width, panel_height) = (LEFT + WIDTH + RIGHT, TOP + HEIGHT + BOTTOM);
        let legend_x = panels.len().min(PANELS_ACROSS) as f64 * panel_width;
        let longest = tasks.iter().map(|task| task.width()).max().unwrap_or(0);
        let width = (legend_x + SAMPLE + (longest + 2) as f64 * COLUMN).ceil();
        let legend_height = TOP + (tasks.len() + 1) as f64 * ROW;
        let height = legend_height.max(panels.len().div_ceil(PANELS_ACROSS) as f64 * panel_height);
        let size = format!(r#"width="{width}" height="{height}""#);
        writeln!(out, r#"<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {height}">"#)?;
        writeln!(out, "<style>\n{STYLE}</style>\n<rect class=\"paper\" {size}/>")?;
        for (index, (series, lines)) in panels.into_iter().enumerate() {
            let x = (index % PANELS_ACROSS) as f64 * panel_width + LEFT;
            let y = (index / PANELS_ACROSS) as f64 * panel_height + TOP;
            writeln!(out, r#"<g transform="translate({x} {y})">"#)?;
            write_panel(out, series, lines)?;
            writeln!(out, "</g>")?;
        }
        for (index, task) in tasks.iter().enumerate() {
            let y = TOP + (index as f64 + 0.5) * ROW;
            let (colour, dashes) = (index % COLOURS, dashes(index));
            let sample = format!("M{legend_x} {y}h{}", SAMPLE - 8.0);
            writeln!(out, r#"<path class="line colour{colour}" stroke-dasharray="{dashes}" d="{sample}"/>"#)?;
            writeln!(out, r#"<text x="{}" y="{}">{}</text>"#, legend_x + SAMPLE, y + 4.0, text(task))?;
        }
        writeln!(out, "</svg>")
    }
}

fn dashes(task: usize) -> &'static str {
    DASHES[task / COLOURS % DASHES.len()]
}

/// XML has no way to write most control characters, or the last two of the first plane.
fn text(name: &str) -> String {
    let is_unfit = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    let spelling = |c: char| if is_unfit(c) { c.escape_debug().to_string() } else { c.to_string() };
    html_escape::encode_text(&name.chars().map(spelling).collect::<String>()).into_owned()
}

/// From one power of ten to another.
struct Axis {
    first: u32,
    last: u32,
}

impl Axis {
    fn around(figures: impl Iterator<Item = u64> + Clone) -> Self {
        let first = figures.clone().min().unwrap_or(1).max(1).ilog10();
        let last = figures.max().unwrap_or(1).saturating_sub(1).max(1).ilog10() + 1;
        Self { first, last: last.max(first + 1) }
    }

    /// From 0 to 1.
    fn place(&self, figure: u64) -> f64 {
        ((figure.max(1) as f64).log10() - f64::from(self.first)) / f64::from(self.last - self.first)
    }

    fn decades(&self) -> impl Iterator<Item = u64> {
        (self.first..=self.last).filter_map(|power| 10u64.checked_pow(power))
    }

    /// The multiples between the decades.
    fn steps(&self) -> impl Iterator<Item = u64> {
        let decades = self.decades().take((self.last - self.first) as usize);
        decades.flat_map(|decade| (2..10).filter_map(move |step| decade.checked_mul(step)))
    }
}

struct Grid {
    sizes: Axis,
    times: Axis,
}

impl Grid {
    fn x(&self, instructions: u64) -> f64 {
        self.sizes.place(instructions) * WIDTH
    }

    fn y(&self, ns: u64) -> f64 {
        (1.0 - self.times.place(ns)) * HEIGHT
    }

    fn rules(&self, sizes: impl Iterator<Item = u64>, times: impl Iterator<Item = u64>) -> String {
        let upright = sizes.map(|size| format!("M{:.1} 0v{HEIGHT}", self.x(size)));
        upright.chain(times.map(|time| format!("M0 {:.1}h{WIDTH}", self.y(time)))).collect()
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, r#"<path class="step" d="{}"/>"#, self.rules(self.sizes.steps(), self.times.steps()))?;
        writeln!(
            out,
            r#"<path class="decade" d="{}"/>"#,
            self.rules(self.sizes.decades(), self.times.decades())
        )?;
        for size in self.sizes.decades() {
            let (unit, suffix) = [(1_000_000, "M"), (1000, "k")]
                .into_iter()
                .find(|&(unit, _)| size >= unit)
                .unwrap_or((1, ""));
            let (x, y) = (self.x(size), HEIGHT + ROW);
            writeln!(out, r#"<text class="middle" x="{x:.1}" y="{y}">{}{suffix}</text>"#, size / unit)?;
        }
        for time in self.times.decades() {
            let y = self.y(time) + 4.0;
            writeln!(out, r#"<text class="end" x="-8" y="{y:.1}">{:?}</text>"#, Duration::from_nanos(time))?;
        }
        let (x, y) = (WIDTH / 2.0, HEIGHT + 2.0 * ROW + 2.0);
        writeln!(out, r#"<text class="middle" x="{x}" y="{y}">instructions</text>"#)?;
        let (x, y) = (-HEIGHT / 2.0, ROW - LEFT);
        writeln!(out, r#"<text class="middle" transform="rotate(-90)" x="{x}" y="{y}">median time</text>"#)
    }
}

fn write_panel(out: &mut dyn Write, series: Option<&str>, lines: Lines<'_>) -> io::Result<()> {
    let rows = lines.values().flatten();
    let grid = Grid {
        sizes: Axis::around(rows.clone().map(|row| row.instructions as u64)),
        times: Axis::around(rows.clone().map(|row| row.median_ns)),
    };
    let inputs: IndexSet<&str> = rows.map(|row| row.input.as_str()).collect();
    let title = series.map_or_else(|| Vec::from_iter(inputs).join(", "), str::to_owned);
    writeln!(out, r#"<text class="title" y="-12">{}</text>"#, text(&shortened(&title)))?;
    grid.write(out)?;
    for (task, mut rows) in lines {
        rows.sort_by_key(|row| row.instructions);
        let (crowd, radius) = if rows.len() > CROWD { (" crowd", 1.5) } else { ("", 3.0) };
        writeln!(out, r#"<g class="colour{}{crowd}">"#, task % COLOURS)?;
        for row in &rows {
            let (x, y) = (grid.x(row.instructions as u64), grid.y(row.median_ns));
            let tip = format!("{}: {:.2?}", row.label(), Duration::from_nanos(row.median_ns));
            writeln!(
                out,
                r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}"><title>{}</title></circle>"#,
                text(&tip)
            )?;
        }
        let points: Vec<String> =
            course(&rows).map(|(size, time)| format!("{:.1},{:.1}", grid.x(size), grid.y(time))).collect();
        let (dashes, points) = (dashes(task), points.join(" "));
        writeln!(out, r#"<polyline class="line" stroke-dasharray="{dashes}" points="{points}"/></g>"#)?;
    }
    Ok(())
}

/// The end of a path says the most.
fn shortened(title: &str) -> String {
    let mut rest = title.chars();
    let excess = title.chars().count().saturating_sub((WIDTH / COLUMN) as usize);
    if excess > 0 && rest.nth(excess).is_some() { format!("…{}", rest.as_str()) } else { title.to_owned() }
}

/// The size and time at each bend of the line through `rows`, which are in order of size.
fn course<'a>(rows: &'a [&Measurement]) -> impl Iterator<Item = (u64, u64)> + 'a {
    let range = move |row: &Measurement| match row.instructions {
        size if rows.len() > CROWD => ((size.max(1) as f64).log10() * RANGES_PER_DECADE) as usize,
        size => size,
    };
    rows.chunk_by(move |a, b| range(a) == range(b)).map(|peers| {
        let sizes = peers.iter().map(|row| row.instructions as u64).collect();
        (median(sizes), median(peers.iter().map(|row| row.median_ns).collect()))
    })
}
