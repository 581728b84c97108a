//! A graph's sizes and connections, which is all that laying it out takes, and the lines that come of that.

use std::fmt::Write as _;

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::layout::{Layout, Point, Route, SELF_LOOP_REACH, Size, Tie, lay_out, total_span};
use super::{Link, Node, Shape};

const MAX_NODES: usize = 2000;
pub(super) const MAX_LINKS: usize = 4000;
const MAX_SPAN: usize = 50_000;
/// A longer row is cut short, and is whole in its tooltip.
pub(super) const MAX_COLUMNS: usize = 90;

// Common monospaced fonts are 0.6 em wide; graph.css has the sizes.
pub(super) const COLUMN: f64 = 7.25;
const SMALL_COLUMN: f64 = 6.05;
pub(super) const ROW: f64 = 16.0;
pub(super) const SMALL_ROW: f64 = 12.0;
pub(super) const HEADING: f64 = 24.0;
pub(super) const PADDING: f64 = 9.0;
pub(super) const ARROW: f64 = 7.0;

#[derive(PartialEq)]
pub(crate) struct Sketch {
    pub(super) nodes: Vec<Size>,
    ties: Vec<Tie>,
    pub(super) labels: Vec<Size>,
}

/// A layout in whole pixels. Most numbers are offsets, which are short and repeat.
#[derive(Serialize)]
pub(crate) struct Geometry {
    size: [i64; 2],
    /// Each one's corner, from that of the one before, and its size.
    nodes: Vec<[i64; 4]>,
    /// Each one's line and the middle of its label, from the corner of its source.
    links: Vec<(String, i64, i64)>,
}

impl Sketch {
    pub(crate) fn new(nodes: &[Node], links: &[Link]) -> Self {
        let tie = |link: &Link| {
            let Link { from, to, is_back, is_main, .. } = *link;
            Tie { from, to, is_back, is_main, has_head: link.has_head() }
        };
        Self {
            nodes: nodes.iter().map(node_size).collect(),
            ties: links.iter().map(tie).collect(),
            labels: links.iter().map(label_size).collect(),
        }
    }

    /// The error says why the graph is too large.
    pub(super) fn lay_out(&self) -> Result<Layout, String> {
        if self.nodes.len() > MAX_NODES || self.ties.len() > MAX_LINKS {
            return Err(format!("the limit is {MAX_NODES} nodes and {MAX_LINKS} edges"));
        }
        if total_span(self.nodes.len(), &self.ties) > MAX_SPAN {
            return Err(format!("its edges may cross {MAX_SPAN} layers in all"));
        }
        lay_out(&self.nodes, &self.ties, &self.labels).map_err(|error| error.to_string())
    }

    /// `None` if the graph is too large.
    pub(crate) fn geometry(&self) -> Option<Geometry> {
        let Layout { size, corners, routes } = self.lay_out().ok()?;
        let whole = |Size { width, height }| [width.ceil() as i64, height.ceil() as i64];
        let mut previous = Point::default();
        let node = |(&corner, &size): (&Point, &Size)| {
            let ([x, y], [width, height]) = (offset(previous, corner), whole(size));
            previous = corner;
            [x, y, width, height]
        };
        let link = |(index, route): (usize, &Route)| {
            let origin = corners[self.ties[index].from];
            let has_label = self.labels[index].height > 0.0;
            let [x, y] = if has_label { offset(origin, route.label) } else { [0, 0] };
            (self.line(index, route, origin), x, y)
        };
        Some(Geometry {
            size: whole(size),
            nodes: corners.iter().zip(&self.nodes).map(node).collect(),
            links: routes.iter().enumerate().map(link).collect(),
        })
    }

    /// The path data of a link, from `origin`. It stops at the base of the arrowhead.
    pub(super) fn line(&self, link: usize, Route { points, label }: &Route, origin: Point) -> String {
        let (start, tip) = (points[0], points[points.len() - 1]);
        let [x, y] = offset(origin, start);
        let mut line = format!("m{x} {y}");
        if self.ties[link].from == self.ties[link].to {
            let reach = (label.x - self.labels[link].width / 2.0 - start.x).max(SELF_LOOP_REACH) as i64 + 2;
            let [_, down] = offset(start, tip);
            _ = write!(line, "c{reach} 0 {reach} {down} {ARROW} {down}");
            return line;
        }
        let head = if self.ties[link].has_head { ARROW } else { 0.0 };
        let base = if tip.y > start.y { tip.y - head } else { tip.y + head };
        let mut from = start;
        for &point in &points[1..] {
            // The last stretch may be shorter than the arrowhead.
            let to = if (point.y - tip.y).abs() < head { Point { y: base, ..point } } else { point };
            _ = match offset(from, to) {
                [0, 0] => Ok(()),
                [0, down] => write!(line, "v{down}"),
                [right, down] => write!(line, "c0 {0} {right} {0} {right} {down}", down / 2),
            };
            from = to;
        }
        line
    }
}

/// Both are rounded first, so that errors do not add up.
fn offset(from: Point, to: Point) -> [i64; 2] {
    [to.x.round() - from.x.round(), to.y.round() - from.y.round()].map(|distance| distance as i64)
}

fn columns(text: &str) -> f64 {
    text.width().min(MAX_COLUMNS) as f64
}

/// How far the title is from the node's side.
pub(super) fn inset(shape: Shape) -> f64 {
    if shape == Shape::Oval { PADDING + 3.0 } else { PADDING }
}

fn node_size(node: &Node) -> Size {
    let note = if node.note.is_empty() { 0.0 } else { PADDING + columns(&node.note) * SMALL_COLUMN };
    let rows = node.rows.iter().map(|row| columns(row.text()) * COLUMN);
    Size {
        width: rows.fold(columns(&node.title) * COLUMN + note, f64::max) + 2.0 * inset(node.shape),
        height: HEADING + if node.rows.is_empty() { 0.0 } else { node.rows.len() as f64 * ROW + 8.0 },
    }
}

fn label_size(link: &Link) -> Size {
    let widest = link.label.iter().map(|line| columns(line) * SMALL_COLUMN).fold(0.0, f64::max);
    Size { width: widest, height: link.label.len() as f64 * SMALL_ROW }
}
