//! A Mermaid flowchart, with a subgraph for each graph.

use std::io::{self, Write};

use indexmap::IndexMap;

use super::{Graph, Node, Pen, Shape, Stroke, Tone};

pub(super) const OPENING: &str = "flowchart TB
  %%{init: {\"flowchart\": {\"wrappingWidth\": 900}}}%%
  classDef code text-align:left,font-family:monospace,white-space:nowrap
  classDef faded stroke-dasharray:4 3,opacity:0.7
";

#[derive(Default)]
pub(super) struct Sheet {
    /// Mermaid styles links by their number in the whole chart.
    links_by_pen: IndexMap<Pen, Vec<usize>>,
    links: usize,
}

impl Sheet {
    pub(super) fn write(
        &mut self,
        out: &mut dyn Write,
        number: usize,
        title: &str,
        graph: Graph<'_>,
    ) -> io::Result<()> {
        writeln!(out, "  subgraph g{number}[\"{}\"]\n    direction TB", escaped(title))?;
        for (index, node) in graph.nodes.iter().enumerate() {
            write_node(out, &format!("g{number}n{index}"), node)?;
        }
        for link in graph.links {
            if !link.tooltip.is_empty() {
                writeln!(out, "    %% {}", escaped(&link.tooltip))?;
            }
            let label = if link.label.is_empty() {
                String::new()
            } else {
                format!("|\"{}\"|", lines(link.label.iter().map(String::as_str)))
            };
            let line = if link.stroke == Stroke::Undirected { "---" } else { "-->" };
            writeln!(out, "    g{number}n{} {line}{label} g{number}n{}", link.from, link.to)?;
            self.links_by_pen.entry(link.pen()).or_default().push(self.links);
            self.links += 1;
        }
        writeln!(out, "  end\n  style g{number} fill:none,stroke:#d0d7de")
    }

    pub(super) fn finish(self, out: &mut dyn Write) -> io::Result<()> {
        for (pen, links) in &self.links_by_pen {
            let links = links.iter().map(usize::to_string).collect::<Vec<_>>().join(",");
            let (colour, dashes, width) = (pen.colour, pen.dashes(), pen.width());
            writeln!(
                out,
                "  linkStyle {links} stroke:{colour},stroke-dasharray:{dashes},stroke-width:{width}px"
            )?;
        }
        Ok(())
    }
}

fn write_node(out: &mut dyn Write, id: &str, node: &Node) -> io::Result<()> {
    let mut label = format!("<b>{}</b>", escaped(&node.title));
    if !node.note.is_empty() {
        label += &format!(" ({})", escaped(&node.note));
    }
    if !node.rows.is_empty() {
        label += &format!("<br/>{}", lines(node.rows.iter().map(super::Row::text)));
    }
    match node.shape {
        Shape::Box => writeln!(out, "    {id}[\"{label}\"]:::code")?,
        Shape::Oval => writeln!(out, "    {id}([\"{label}\"])")?,
    }
    match node.tone {
        Tone::Faded => writeln!(out, "    class {id} faded"),
        tone => tone.fill().map_or(Ok(()), |fill| writeln!(out, "    style {id} fill:{fill},color:black")),
    }
}

fn lines<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.map(escaped).collect::<Vec<_>>().join("<br/>")
}

/// A label is read as Markdown, HTML, mathematics and icon names, so only punctuation that is
/// harmless in all of them, where it stands, is left as it is.
fn escaped(text: &str) -> String {
    let chars: Vec<char> = text.chars().collect();
    let is_word = |at: Option<usize>| at.and_then(|at| chars.get(at)).is_some_and(|c| c.is_alphanumeric());
    let is_plain = |at: usize, c: char| match c {
        ',' | '(' | ')' | '=' | ' ' => true,
        '+' | '-' | '/' => at > 0,
        '_' | '.' => is_word(at.checked_sub(1)) && is_word(Some(at + 1)),
        // Mermaid stands these in for the `&#` and `;` of entities while it parses.
        'ﬂ' | '°' | '¶' | 'ß' => false,
        _ => !c.is_ascii() || c.is_ascii_alphanumeric(),
    };
    let mut spelt = String::new();
    for (at, &c) in chars.iter().enumerate() {
        if is_plain(at, c) {
            spelt.push(c);
        } else {
            spelt += &format!("#{};", u32::from(c));
        }
        // Mermaid 11 decodes entities before it looks for mathematics and icons. An empty element
        // breaks their marks up, and adds nothing to the text.
        if let ['$', '$', ..] | [':', 'f', 'a', '-', ..] = chars[at..] {
            spelt += "<i></i>";
        }
    }
    spelt
}

#[test]
fn no_text_ends_a_comment_or_starts_a_directive() {
    assert_eq!(escaped("{init}%%\r\nx"), "#123;init#125;#37;#37;#13;#10;x");
}
