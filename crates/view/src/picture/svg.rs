//! SVG, which follows the viewer's light or dark scheme.

use std::fmt::Write as _;
use std::io::{self, Write};

use html_escape::encode_text;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::layout::{Layout, Point, Route, SELF_LOOP_REACH, Size, lay_out, total_span};
use super::{Graph, Link, Node, Pen, Row, Shape, Stroke, Tone};
use crate::Error;

pub(crate) const STYLE: &str = include_str!("graph.css");

const MAX_NODES: usize = 2000;
const MAX_LINKS: usize = 4000;
const MAX_SPAN: usize = 50_000;
/// A longer row is cut short, and is whole in its tooltip.
const MAX_COLUMNS: usize = 90;
/// Graphs stand side by side up to this width.
const SHELF_WIDTH: f64 = 1400.0;

// Common monospaced fonts are 0.6 em wide; graph.css has the sizes.
const COLUMN: f64 = 7.25;
const SMALL_COLUMN: f64 = 6.05;
const ROW: f64 = 16.0;
const SMALL_ROW: f64 = 12.0;
const HEADING: f64 = 24.0;
const PADDING: f64 = 9.0;
const ARROW: f64 = 7.0;

/// A graph that has been laid out.
pub(crate) struct Figure {
    elements: String,
    size: Size,
}

impl Figure {
    pub(crate) fn new(title: &str, Graph { nodes, links }: Graph<'_>) -> Result<Self, Error> {
        let refuse = |cause| Error::TooLargeToDraw { title: title.to_owned(), cause };
        let links: Vec<Link> = links.take(MAX_LINKS + 1).collect();
        if nodes.len() > MAX_NODES || links.len() > MAX_LINKS {
            return Err(refuse(format!("the limit is {MAX_NODES} nodes and {MAX_LINKS} edges")));
        }
        if total_span(nodes.len(), &links) > MAX_SPAN {
            return Err(refuse(format!("its edges may cross {MAX_SPAN} layers in all")));
        }
        let sizes: Vec<Size> = nodes.iter().map(node_size).collect();
        let labels: Vec<Size> = links.iter().map(label_size).collect();
        let Layout { size, corners, routes } =
            lay_out(&sizes, &links, &labels).map_err(|error| refuse(error.to_string()))?;
        let mut elements = String::new();
        for (link, route) in links.iter().zip(&routes) {
            draw_link(&mut elements, link, route);
        }
        for (index, node) in nodes.iter().enumerate() {
            draw_node(&mut elements, node, corners[index], sizes[index]);
        }
        Ok(Self { elements, size })
    }

    /// An `<svg>` element for a page that has the [`STYLE`].
    pub(crate) fn inline(&self) -> String {
        format!("{}\n{}</svg>", opening(self.size), self.elements)
    }
}

fn opening(Size { width, height }: Size) -> String {
    let (width, height) = (width.ceil(), height.ceil());
    let size = format!(r#"width="{width}" height="{height}" viewBox="0 0 {width} {height}""#);
    format!(r#"<svg xmlns="http://www.w3.org/2000/svg" class="graph" {size}>"#)
}

/// Figures with captions, on shelves.
#[derive(Default)]
pub(super) struct Sheet {
    elements: String,
    next: Point,
    size: Size,
}

impl Sheet {
    pub(super) fn add(&mut self, title: &str, graph: Graph<'_>) -> Result<(), Error> {
        let Figure { elements, size } = Figure::new(title, graph)?;
        let width = size.width.max(title.width() as f64 * COLUMN + 3.0 * PADDING);
        if self.next.x > 0.0 && self.next.x + width > SHELF_WIDTH {
            self.next = Point { x: 0.0, y: self.size.height };
        }
        let (x, y) = (self.next.x, self.next.y + HEADING);
        let caption = format!(r#"<text class="title" x="12" y="-4">{}</text>"#, encode_text(title));
        self.elements += &format!("<g transform=\"translate({x:.0} {y:.0})\">\n{caption}\n{elements}</g>\n");
        self.size =
            Size { width: self.size.width.max(x + width), height: self.size.height.max(y + size.height) };
        self.next.x += width + 2.0 * PADDING;
        Ok(())
    }

    pub(super) fn finish(self, out: &mut dyn Write) -> io::Result<()> {
        let background = r#"<rect class="paper" width="100%" height="100%"/>"#;
        let style = format!("<style>\n.graph {{ color-scheme: light dark; }}\n{STYLE}</style>");
        writeln!(out, "{}\n{style}\n{background}\n{}</svg>", opening(self.size), self.elements)
    }
}

/// The part of `text` that is shown.
fn shortened(text: &str) -> String {
    let mut columns = 0;
    let fits = |c: &char| {
        columns += c.width().unwrap_or(0);
        columns < MAX_COLUMNS
    };
    if text.width() <= MAX_COLUMNS {
        text.to_owned()
    } else {
        text.chars().take_while(fits).chain(['…']).collect()
    }
}

fn columns(text: &str) -> f64 {
    text.width().min(MAX_COLUMNS) as f64
}

fn node_size(node: &Node) -> Size {
    let note = if node.note.is_empty() { 0.0 } else { PADDING + columns(&node.note) * SMALL_COLUMN };
    let rows = node.rows.iter().map(|row| columns(row.text()) * COLUMN);
    let inset = if node.shape == Shape::Oval { 3.0 } else { 0.0 };
    Size {
        width: rows.fold(columns(&node.title) * COLUMN + note, f64::max) + 2.0 * (PADDING + inset),
        height: HEADING + if node.rows.is_empty() { 0.0 } else { node.rows.len() as f64 * ROW + 8.0 },
    }
}

fn label_size(link: &Link) -> Size {
    let widest = link.label.iter().map(|line| columns(line) * SMALL_COLUMN).fold(0.0, f64::max);
    Size { width: widest, height: link.label.len() as f64 * SMALL_ROW }
}

fn draw_text(out: &mut String, class: &str, Point { x, y }: Point, text: &str) {
    let shown = shortened(text);
    let tooltip = if shown == text { String::new() } else { format!("<title>{}</title>", encode_text(text)) };
    _ = write!(out, r#"<text class="{class}" x="{x:.1}" y="{y:.1}">{}{tooltip}</text>"#, encode_text(&shown));
}

fn draw_node(out: &mut String, node: &Node, Point { x, y }: Point, Size { width, height }: Size) {
    let (tone, fill) = match node.tone.fill() {
        Some(fill) => (" heat", format!(r#" style="fill:{fill}""#)),
        None => (if node.tone == Tone::Faded { " faded" } else { "" }, String::new()),
    };
    let (shape, radius, inset) =
        if node.shape == Shape::Oval { ("oval", 12, PADDING + 3.0) } else { ("box", 5, PADDING) };
    _ = write!(out, r#"<g class="node {shape}{tone}" transform="translate({x:.1} {y:.1})">"#);
    _ = write!(out, r#"<rect width="{width:.1}" height="{height:.1}" rx="{radius}"{fill}/>"#);
    draw_text(out, "title", Point { x: inset, y: 16.0 }, &node.title);
    if !node.note.is_empty() {
        draw_text(out, "note", Point { x: width - inset, y: 16.0 }, &node.note);
    }
    if !node.rows.is_empty() {
        _ = write!(out, r#"<path class="rule" d="M0 {HEADING}h{width:.1}"/>"#);
    }
    for (row, number) in node.rows.iter().zip(1..) {
        let class = if let Row::Code(_) = row { "code" } else { "fact" };
        draw_text(out, class, Point { x: PADDING, y: HEADING + f64::from(number) * ROW }, row.text());
    }
    out.push_str("</g>\n");
}

fn draw_link(out: &mut String, link: &Link, Route { points, label }: &Route) {
    let (pen, start, tip) = (link.pen(), points[0], points[points.len() - 1]);
    let mut line = format!("M{:.1} {:.1}", start.x, start.y);
    let has_head = link.stroke != Stroke::Undirected;
    let head = if link.from == link.to {
        let far = (label.x - label_size(link).width / 2.0).max(start.x + SELF_LOOP_REACH) + 2.0;
        _ = write!(line, "C{far:.1} {:.1} {far:.1} {:.1} {:.1} {:.1}", start.y, tip.y, tip.x + ARROW, tip.y);
        format!("l{ARROW} -4v8z")
    } else {
        let back = if tip.y > start.y { -ARROW } else { ARROW };
        for (index, pair) in points.windows(2).enumerate() {
            let (from, mut to) = (pair[0], pair[1]);
            // The line stops at the base of the arrowhead, even if its last stretch is shorter than that.
            if has_head && (index + 2 == points.len() || (to.y - tip.y).abs() < ARROW) {
                to.y = tip.y + back;
            }
            let middle = (from.y + to.y) / 2.0;
            if (to.x - from.x).abs() < 0.05 {
                _ = write!(line, "V{:.1}", to.y);
            } else {
                _ = write!(line, "C{0:.1} {middle:.1} {1:.1} {middle:.1} {1:.1} {2:.1}", from.x, to.x, to.y);
            }
        }
        format!("l-4 {back}h8z")
    };
    let (Pen { name, colour, .. }, Link { from, to, .. }) = (pen, link);
    _ = write!(out, r#"<g class="link {name}" color="{colour}" data-from="{from}" data-to="{to}">"#);
    if !link.tooltip.is_empty() {
        _ = write!(out, "<title>{}</title>", encode_text(&link.tooltip));
    }
    let (thick, dashes) = (pen.width(), pen.dashes());
    _ = write!(out, r#"<path class="line" d="{line}" stroke-width="{thick}" stroke-dasharray="{dashes}"/>"#);
    if has_head {
        _ = write!(out, r#"<path class="head" d="M{:.1} {:.1}{head}"/>"#, tip.x, tip.y);
    }
    let Size { width, height } = label_size(link);
    let (left, top) = (label.x - width / 2.0, label.y - height / 2.0);
    if height > 0.0 {
        let size = format!(r#"width="{width:.1}" height="{height}""#);
        _ = write!(out, r#"<rect class="paper" x="{left:.1}" y="{top:.1}" {size} rx="3"/>"#);
    }
    for (text, number) in link.label.iter().zip(1..) {
        draw_text(out, "label", Point { x: label.x, y: top + f64::from(number) * SMALL_ROW - 3.0 }, text);
    }
    out.push_str("</g>\n");
}
