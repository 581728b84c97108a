//! Graphviz's DOT, with a cluster for each graph.

use std::io::{self, Write};

use super::{Graph, Link, Node, Shape, Stroke, Tone};

pub(super) const OPENING: &str = "digraph cfgopt {
  graph [fontname=\"Helvetica\", labeljust=l, color=\"#d0d7de\", style=rounded];
  node [fontname=\"Courier\", fontsize=11, shape=box, style=\"rounded,filled\", \
color=\"#57606a\", fillcolor=\"#f6f8fa\"];
  edge [fontname=\"Helvetica\", fontsize=9, arrowsize=0.7];
";

/// Graphviz before version 3 refuses a quoted string of more than 16 KiB.
const MAX_STRING_BYTES: usize = 8000;

pub(super) fn write(out: &mut dyn Write, number: usize, title: &str, graph: Graph<'_>) -> io::Result<()> {
    writeln!(out, "  subgraph cluster_{number} {{\n    label={};", quoted([title], ""))?;
    for (index, node) in graph.nodes.iter().enumerate() {
        writeln!(out, "    g{number}n{index} [{}];", node_attributes(node))?;
    }
    for link in graph.links {
        writeln!(out, "    g{number}n{} -> g{number}n{} [{}];", link.from, link.to, link_attributes(&link))?;
    }
    writeln!(out, "  }}")
}

fn node_attributes(node: &Node) -> String {
    let heading =
        if node.note.is_empty() { node.title.clone() } else { format!("{}  ({})", node.title, node.note) };
    let lines = std::iter::once(heading.as_str()).chain(node.rows.iter().map(super::Row::text));
    let label = quoted(lines, if node.rows.is_empty() { "" } else { "\\l" });
    let shape = if node.shape == Shape::Oval { ", shape=oval" } else { "" };
    let tone = match node.tone {
        Tone::Faded => ", style=\"rounded,dashed\", fontcolor=\"#6e7781\"".to_owned(),
        tone => tone.fill().map_or(String::new(), |fill| format!(", fillcolor=\"{fill}\"")),
    };
    format!("label={label}{shape}{tone}")
}

fn link_attributes(link: &Link) -> String {
    let pen = link.pen();
    let mut text = format!("color=\"{}\"", pen.colour);
    if pen.is_dotted || pen.is_back {
        text += if pen.is_dotted { ", style=dotted" } else { ", style=dashed" };
    }
    if pen.is_back {
        text += &format!(", penwidth={}", pen.width());
    }
    if link.stroke == Stroke::Undirected {
        text += ", dir=none";
    }
    if link.is_main {
        text += ", weight=4";
    }
    if !link.label.is_empty() {
        let label = quoted(link.label.iter().map(String::as_str), "\\l");
        text += &format!(", label={label}, fontcolor=\"{}\"", pen.colour);
    }
    if !link.tooltip.is_empty() {
        text += &format!(", tooltip={}", quoted([link.tooltip.as_str()], ""));
    }
    text
}

/// `lines` as one string, each followed by `line_end`.
fn quoted<'a>(lines: impl IntoIterator<Item = &'a str>, line_end: &str) -> String {
    let (mut text, mut piece_start) = ("\"".to_owned(), 0);
    for line in lines {
        for c in line.chars() {
            if text.len() - piece_start > MAX_STRING_BYTES {
                text.push_str("\" + \"");
                piece_start = text.len();
            }
            match c {
                '"' | '\\' => text.extend(['\\', c]),
                // Graphviz expands entities even in plain strings.
                '&' => text.push_str("&amp;"),
                _ => text.push(c),
            }
        }
        text.push_str(line_end);
    }
    text + "\""
}
