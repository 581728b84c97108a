//! Graphs as pictures. A view says what is in a graph, and each format says how that looks.

mod dot;
mod layout;
mod mermaid;
pub(crate) mod sketch;
mod squeeze;
pub(crate) mod svg;

use std::io::{self, Write};

use cfgopt_ir::Block;

use crate::Error;
use crate::subject::Subject;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Picture {
    Dot,
    Mermaid,
    Svg,
}

pub(crate) struct Graph<'a> {
    pub(crate) nodes: Vec<Node>,
    /// Made as they are drawn, since there may be quadratically many.
    pub(crate) links: Box<dyn Iterator<Item = Link> + 'a>,
}

impl<'a> Graph<'a> {
    pub(crate) fn new(nodes: Vec<Node>, links: impl Iterator<Item = Link> + 'a) -> Self {
        Self { nodes, links: Box::new(links) }
    }
}

pub(crate) struct Node {
    pub(crate) title: String,
    /// Small print beside the title.
    pub(crate) note: String,
    pub(crate) rows: Vec<Row>,
    pub(crate) shape: Shape,
    pub(crate) tone: Tone,
}

pub(crate) enum Row {
    Code(String),
    /// What an analysis says about the code.
    Fact(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Box,
    Oval,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tone {
    Plain,
    Faded,
    /// An index into [`HEAT`].
    Heat(usize),
    /// One of any number of classes, from 0.
    Colour(usize),
}

/// They repeat, so a node says its class in words too. Dark text is legible on each.
const COLOURS: [&str; 8] =
    ["#ffc9c9", "#b2f2bb", "#a5d8ff", "#ffec99", "#d0bfff", "#99e9f2", "#ffd8a8", "#dee2e6"];

/// From never run to run most often. Dark text is legible on each.
const HEAT: [&str; 6] = ["#dbe9f9", "#fff8dc", "#ffe9a8", "#ffcf85", "#ffab73", "#ff8a76"];

impl Tone {
    fn fill(self) -> Option<&'static str> {
        match self {
            Self::Plain | Self::Faded => None,
            Self::Heat(level) => Some(HEAT[level]),
            Self::Colour(class) => Some(COLOURS[class % COLOURS.len()]),
        }
    }
    /// On a logarithmic scale, since loops multiply.
    pub(crate) fn heat(count: u64, hottest: u64) -> Self {
        let share = (count as f64).ln() / (hottest.max(2) as f64).ln();
        Self::Heat(if count == 0 { 0 } else { 1 + (share * (HEAT.len() - 2) as f64).round() as usize })
    }
}

impl Node {
    pub(crate) fn boxed(title: String) -> Self {
        Self { title, note: String::new(), rows: Vec::new(), shape: Shape::Box, tone: Tone::Plain }
    }

    pub(crate) fn oval(title: String) -> Self {
        Self { shape: Shape::Oval, ..Self::boxed(title) }
    }

    /// The block's name alone.
    pub(crate) fn for_block(subject: &Subject<'_>, block: Block) -> Self {
        let is_empty_end = !block.is_real() && subject.func.block_params(block).is_empty();
        (if is_empty_end { Self::oval } else { Self::boxed })(subject.names.block(block).to_owned())
    }
}

impl Row {
    fn text(&self) -> &str {
        let (Self::Code(text) | Self::Fact(text)) = self;
        text
    }
}

pub(crate) struct Link {
    /// The index of a node.
    pub(crate) from: usize,
    pub(crate) to: usize,
    /// Lines of text.
    pub(crate) label: Vec<String>,
    pub(crate) tooltip: String,
    pub(crate) stroke: Stroke,
    /// It closes a cycle, and points up the page.
    pub(crate) is_back: bool,
    /// It should be kept short and straight.
    pub(crate) is_main: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stroke {
    Plain,
    True,
    False,
    Exception,
    /// One of several possibilities, or a relation other than the main one.
    Uncertain,
    Faint,
    /// Plain, and with no arrowhead.
    Undirected,
}

/// How a line looks on a light background.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pen {
    /// The class that gives the colour in SVG.
    name: &'static str,
    colour: &'static str,
    is_dotted: bool,
    /// Thick, and dashed unless it is dotted.
    is_back: bool,
}

impl Link {
    pub(crate) fn new(from: usize, to: usize, stroke: Stroke) -> Self {
        Self { from, to, label: Vec::new(), tooltip: String::new(), stroke, is_back: false, is_main: false }
    }

    /// In a graph whose nodes are the blocks in layout order.
    pub(crate) fn between(subject: &Subject<'_>, from: Block, to: Block, stroke: Stroke) -> Self {
        Self::new(subject.position(from), subject.position(to), stroke)
    }

    pub(crate) fn labelled(self, label: impl Into<String>) -> Self {
        Self { label: vec![label.into()], ..self }
    }

    fn has_head(&self) -> bool {
        self.stroke != Stroke::Undirected
    }

    fn pen(&self) -> Pen {
        let (name, colour, is_dotted) = match self.stroke {
            Stroke::Plain if self.is_back => ("loop", "#0969da", false),
            Stroke::Plain | Stroke::Undirected => ("plain", "#57606a", false),
            Stroke::True => ("true", "#1a7f37", false),
            Stroke::False => ("false", "#cf222e", false),
            Stroke::Exception => ("exception", "#bc6a00", true),
            Stroke::Uncertain => ("uncertain", "#8250df", true),
            Stroke::Faint => ("faint", "#8c959f", true),
        };
        Pen { name, colour, is_dotted, is_back: self.is_back }
    }
}

impl Pen {
    /// As `stroke-dasharray` takes it.
    fn dashes(self) -> &'static str {
        match (self.is_dotted, self.is_back) {
            (true, _) => "2 3",
            (false, true) => "7 3",
            (false, false) => "none",
        }
    }

    fn width(self) -> f32 {
        if self.is_back { 2.2 } else { 1.3 }
    }
}

/// One file with any number of graphs.
pub(crate) struct Drawing<'a> {
    out: &'a mut dyn Write,
    sheet: Sheet,
    graphs: usize,
}

enum Sheet {
    Dot,
    Mermaid(mermaid::Sheet),
    Svg(svg::Sheet),
}

impl<'a> Drawing<'a> {
    pub(crate) fn new(out: &'a mut dyn Write, picture: Picture) -> io::Result<Self> {
        let (sheet, opening) = match picture {
            Picture::Dot => (Sheet::Dot, dot::OPENING),
            Picture::Mermaid => (Sheet::Mermaid(mermaid::Sheet::default()), mermaid::OPENING),
            Picture::Svg => (Sheet::Svg(svg::Sheet::default()), ""),
        };
        out.write_all(opening.as_bytes())?;
        Ok(Self { out, sheet, graphs: 0 })
    }

    pub(crate) fn add(&mut self, title: &str, graph: Graph<'_>) -> Result<(), Error> {
        match &mut self.sheet {
            Sheet::Dot => dot::write(self.out, self.graphs, title, graph)?,
            Sheet::Mermaid(sheet) => sheet.write(self.out, self.graphs, title, graph)?,
            Sheet::Svg(sheet) => sheet.add(title, graph)?,
        }
        self.graphs += 1;
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<(), Error> {
        Ok(match self.sheet {
            Sheet::Dot => writeln!(self.out, "}}"),
            Sheet::Mermaid(sheet) => sheet.finish(self.out),
            Sheet::Svg(sheet) => sheet.finish(self.out),
        }?)
    }
}
