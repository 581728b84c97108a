//! `interference`: live ranges, the graph, and a register for each variable that is not spilled.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use cfgopt_analysis::{Colouring, Interference, Place};
use cfgopt_ir::{Table, Var};

use super::{Presentation, Shown};
use crate::json::Object;
use crate::picture::{Graph, Link, Node, Stroke, Tone};
use crate::subject::Subject;
use crate::table::{self, list};

struct Allocation<'a> {
    subject: &'a Subject<'a>,
    graph: Arc<Interference>,
    colouring: Colouring,
    /// In alphabetical order.
    nodes: Vec<Var>,
    places: Vec<Place>,
    ranges: Table<Var, Vec<Range<usize>>>,
}

pub(super) fn present<'a>(subject: &'a Subject<'a>) -> Shown<'a> {
    let (func, graph) = (subject.func, subject.func.analysis::<Interference>());
    let mut nodes: Vec<Var> = graph.nodes().collect();
    nodes.sort_by_key(|&var| subject.names.var(var));
    Box::new(Allocation {
        subject,
        colouring: Colouring::of(func, &graph, subject.options.registers),
        nodes,
        places: subject.places().collect(),
        ranges: graph.ranges(func, subject.places()),
        graph,
    })
}

impl Allocation<'_> {
    /// The first and last statement of each run after which `var` is live.
    fn ranges(&self, var: Var) -> impl Iterator<Item = [String; 2]> {
        let name = |index: usize| self.subject.place_name(self.places[index]);
        self.ranges[var].iter().map(move |range| [range.start, range.end - 1].map(name))
    }

    fn register(&self, var: Var) -> Option<String> {
        self.colouring.colours[var].map(|colour| format!("R{}", colour + 1))
    }

    fn home(&self, var: Var) -> String {
        self.register(var).unwrap_or_else(|| "spilled".to_owned())
    }

    fn removal_order(&self) -> Vec<&str> {
        self.colouring.order.iter().map(|&var| self.subject.names.var(var)).collect()
    }

    fn spilled(&self) -> Vec<&str> {
        self.subject.vars(self.nodes.iter().copied().filter(|&var| self.colouring.colours[var].is_none()))
    }
}

impl Presentation for Allocation<'_> {
    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { subject, graph, .. } = self;
        let run = |[first, last]: [String; 2]| if first == last { first } else { format!("{first}-{last}") };
        let row = |&var: &Var| {
            vec![
                subject.names.var(var).to_owned(),
                self.home(var),
                graph.spill_cost(var).to_string(),
                list(self.ranges(var).map(run)),
                list(subject.vars(graph.neighbours(var))),
            ]
        };
        let header = ["variable", "register", "spill cost", "live after", "interferes with"];
        table::write(out, &header, || self.nodes.iter().map(row))?;
        writeln!(out, "removed in the order: {}", list(self.removal_order()))?;
        writeln!(out, "registers used: {}", self.colouring.count)?;
        writeln!(out, "spilled: {}", list(self.spilled()))
    }

    fn add_function_keys(&self, object: &mut Object<'_>) -> io::Result<()> {
        let Self { subject, graph, .. } = self;
        object.objects("interference", &self.nodes, |&var, object| {
            object.entry("var", subject.names.var(var))?;
            object.entry("register", self.register(var))?;
            object.entry("spill_cost", graph.spill_cost(var))?;
            object.entry("live_after", self.ranges(var).collect::<Vec<_>>())?;
            object.entry("neighbours", subject.vars(graph.neighbours(var)))
        })?;
        object.entry("removal_order", self.removal_order())?;
        object.entry("registers_used", self.colouring.count)?;
        object.entry("spilled", self.spilled())
    }

    fn graph(&self) -> Option<Graph<'_>> {
        let mut indices = self.subject.func.var_table(0);
        let mut nodes = Vec::new();
        for &var in &self.nodes {
            indices[var] = nodes.len();
            let tone = self.colouring.colours[var].map_or(Tone::Faded, Tone::Colour);
            nodes.push(Node {
                note: self.home(var),
                tone,
                ..Node::oval(self.subject.names.var(var).to_owned())
            });
        }
        let links = self.nodes.iter().enumerate().flat_map(move |(from, &var)| {
            let later = self.graph.neighbours(var).map(|other| indices[other]).filter(|&to| from < to);
            later.map(|to| Link::new(from, to, Stroke::Undirected)).collect::<Vec<_>>()
        });
        Some(Graph::new(nodes, links))
    }
}
