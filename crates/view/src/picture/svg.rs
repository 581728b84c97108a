//! SVG, which follows the viewer's light or dark scheme.

use std::fmt::Write as _;
use std::io::{self, Write};

use html_escape::encode_text;
use serde::Serialize;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::layout::{Layout, Point, Route, Size};
use super::sketch::{ARROW, COLUMN, HEADING, MAX_COLUMNS, MAX_LINKS, PADDING, ROW, SMALL_ROW, Sketch, inset};
use super::{Graph, Link, Node, Pen, Row, Shape, Tone};
use crate::Error;

pub(crate) const STYLE: &str = include_str!("graph.css");

/// Graphs stand side by side up to this width.
const SHELF_WIDTH: f64 = 1400.0;

/// A graph that has been laid out.
struct Figure {
    elements: String,
    size: Size,
}

impl Figure {
    fn new(title: &str, Graph { nodes, links }: Graph<'_>) -> Result<Self, Error> {
        let links: Vec<Link> = links.take(MAX_LINKS + 1).collect();
        let sketch = Sketch::new(&nodes, &links);
        let Layout { size, corners, routes } =
            sketch.lay_out().map_err(|cause| Error::TooLargeToDraw { title: title.to_owned(), cause })?;
        let mut elements = String::new();
        for (index, (link, route)) in links.iter().zip(&routes).enumerate() {
            let line = sketch.line(index, route, Point::default());
            draw_link(&mut elements, link, route, &line, sketch.labels[index]);
        }
        for (index, node) in nodes.iter().enumerate() {
            draw_node(&mut elements, node, corners[index], sketch.nodes[index]);
        }
        Ok(Self { elements, size })
    }
}

/// How a node looks, apart from its rows.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub(crate) struct NodeLook {
    title: String,
    note: String,
    class: String,
    fill: Option<&'static str>,
    radius: u8,
    inset: u8,
    rows: usize,
}

impl NodeLook {
    pub(crate) fn of(node: &Node) -> Self {
        let fill = node.tone.fill();
        let tone = match node.tone {
            Tone::Plain => "",
            Tone::Faded => " faded",
            Tone::Heat(_) | Tone::Colour(_) => " heat",
        };
        let (shape, radius) = if node.shape == Shape::Oval { ("oval", 12) } else { ("box", 5) };
        Self {
            title: node.title.clone(),
            note: node.note.clone(),
            class: format!("node {shape}{tone}"),
            fill,
            radius,
            inset: inset(node.shape) as u8,
            rows: node.rows.len(),
        }
    }
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub(crate) struct LinkLook {
    tooltip: String,
    label: Vec<String>,
    pen: &'static str,
    width: String,
    dashes: &'static str,
}

impl LinkLook {
    pub(crate) fn of(link: &Link) -> Self {
        let (pen, tooltip, label) = (link.pen(), link.tooltip.clone(), link.label.clone());
        Self { tooltip, label, pen: pen.name, width: pen.width().to_string(), dashes: pen.dashes() }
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

fn draw_text(out: &mut String, class: &str, Point { x, y }: Point, text: &str) {
    let shown = shortened(text);
    let tooltip = if shown == text { String::new() } else { format!("<title>{}</title>", encode_text(text)) };
    _ = write!(out, r#"<text class="{class}" x="{x:.1}" y="{y:.1}">{}{tooltip}</text>"#, encode_text(&shown));
}

fn draw_node(out: &mut String, node: &Node, Point { x, y }: Point, Size { width, height }: Size) {
    let NodeLook { class, fill, radius, inset, .. } = NodeLook::of(node);
    let (fill, inset) =
        (fill.map_or(String::new(), |fill| format!(r#" style="fill:{fill}""#)), f64::from(inset));
    _ = write!(out, r#"<g class="{class}" transform="translate({x:.1} {y:.1})">"#);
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

fn draw_link(out: &mut String, link: &Link, Route { points, label }: &Route, line: &str, label_size: Size) {
    let (pen, start, tip) = (link.pen(), points[0], points[points.len() - 1]);
    let head = if link.from == link.to {
        format!("l{ARROW} -4v8z")
    } else {
        format!("l-4 {}h8z", if tip.y > start.y { -ARROW } else { ARROW })
    };
    let (Pen { name, colour, .. }, Link { from, to, .. }) = (pen, link);
    _ = write!(out, r#"<g class="link {name}" color="{colour}" data-from="{from}" data-to="{to}">"#);
    if !link.tooltip.is_empty() {
        _ = write!(out, "<title>{}</title>", encode_text(&link.tooltip));
    }
    let (thick, dashes) = (pen.width(), pen.dashes());
    _ = write!(out, r#"<path class="line" d="{line}" stroke-width="{thick}" stroke-dasharray="{dashes}"/>"#);
    if link.has_head() {
        _ = write!(out, r#"<path class="head" d="M{} {}{head}"/>"#, tip.x.round(), tip.y.round());
    }
    let Size { width, height } = label_size;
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
