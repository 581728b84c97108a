//! `loops`: the nesting forest, the natural loop of each back edge, and whether the graph is reducible.

use std::io::{self, Write};
use std::sync::Arc;

use cfgopt_analysis::{DepthFirst, EdgeClass, Loop, Loops};
use cfgopt_ir::{Block, Edge, EntityRef};

use super::{Presentation, Shown};
use crate::json::Object;
use crate::picture::{Graph, Link, Node, Row, Stroke};
use crate::subject::Subject;
use crate::table::{self, list};

/// A larger natural loop is not listed; in full, those of a nest are quadratic.
const MAX_BLOCKS_SHOWN: usize = 64;

struct Forest<'a> {
    subject: &'a Subject<'a>,
    search: Arc<DepthFirst>,
    loops: Arc<Loops>,
}

pub(super) fn present<'a>(subject: &'a Subject<'a>) -> Shown<'a> {
    Box::new(Forest { subject, search: subject.func.analysis(), loops: subject.func.analysis() })
}

impl Forest<'_> {
    fn header(&self, of: Loop) -> &str {
        self.subject.names.block(self.loops.header(of))
    }

    fn kind(&self, of: Loop) -> String {
        if self.loops.is_irreducible(of) { "irreducible" } else { "natural" }.to_owned()
    }

    /// Without the blocks of nested loops, which would make a deep nest quadratic.
    fn own_blocks(&self, of: Loop) -> Vec<&str> {
        self.subject.blocks(self.loops.own_blocks(of).iter().copied())
    }

    fn edges(&self, class: EdgeClass) -> impl Iterator<Item = Edge> {
        let func = self.subject.func;
        func.edges().filter(move |&edge| self.search.class(func, edge) == Some(class))
    }

    fn ends(&self, edge: Edge) -> [&str; 2] {
        let Subject { func, names, .. } = self.subject;
        [func.source(edge), func.target(edge)].map(|block| names.block(block))
    }

    fn natural_loop(&self, back_edge: Edge) -> Option<Vec<&str>> {
        Some(self.subject.blocks(self.search.natural_loop(self.subject.func, back_edge, MAX_BLOCKS_SHOWN)?))
    }

    fn write_back_edges(&self, out: &mut dyn Write) -> io::Result<()> {
        let row = |edge| {
            let too_many = || format!("more than {MAX_BLOCKS_SHOWN} blocks");
            vec![self.ends(edge).join(" -> "), self.natural_loop(edge).map_or_else(too_many, list)]
        };
        if self.edges(EdgeClass::Back).next().is_some() {
            writeln!(out)?;
            table::write(out, &["back edge", "natural loop"], || self.edges(EdgeClass::Back).map(row))?;
        }
        Ok(())
    }

    fn write_forest(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { subject, loops, .. } = self;
        let mut nested = loops.table(Vec::new());
        for inner in loops.iter() {
            if let Some(outer) = loops.parent(inner) {
                nested[outer].push(loops.header(inner));
            }
        }
        let row = |each| {
            let latches =
                subject.func.pred_blocks(loops.header(each)).filter(|&pred| loops.contains(each, pred));
            let inner = subject.blocks(nested[each].iter().copied());
            let inner = inner.iter().map(|header| format!("loop {header}"));
            vec![
                self.header(each).to_owned(),
                self.kind(each),
                loops.depth(each).to_string(),
                list(loops.parent(each).map(|outer| self.header(outer))),
                list(subject.blocks(latches)),
                list(self.own_blocks(each).into_iter().map(str::to_owned).chain(inner)),
            ]
        };
        table::write(out, &["header", "kind", "depth", "inside", "latches", "body"], || loops.iter().map(row))
    }
}

impl Presentation for Forest<'_> {
    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.loops.is_empty() {
            writeln!(out, "no loops")?;
        } else {
            self.write_forest(out)?;
            self.write_back_edges(out)?;
        }
        let others: Vec<String> =
            self.edges(EdgeClass::Retreating).map(|edge| self.ends(edge).join(" -> ")).collect();
        if others.is_empty() {
            writeln!(out, "the graph is reducible")
        } else {
            writeln!(
                out,
                "the graph is not reducible; retreating edges that are not back edges: {}",
                list(others)
            )
        }
    }

    fn add_block_keys(&self, block: Block, object: &mut Object<'_>) -> io::Result<()> {
        object.entry("loop_depth", self.loops.depth_of(block))
    }

    fn add_function_keys(&self, object: &mut Object<'_>) -> io::Result<()> {
        object.objects("loops", self.loops.iter(), |each, object| {
            object.entry("header", self.header(each))?;
            object.entry("parent", self.loops.parent(each).map(|outer| self.header(outer)))?;
            object.entry("depth", self.loops.depth(each))?;
            object.entry("irreducible", self.loops.is_irreducible(each))?;
            object.entry("own_blocks", self.own_blocks(each))
        })?;
        object.objects("back_edges", self.edges(EdgeClass::Back), |edge, object| {
            let [from, to] = self.ends(edge);
            object.entry("from", from)?;
            object.entry("to", to)?;
            object.entry("natural_loop", self.natural_loop(edge))
        })?;
        object.entry("reducible", self.edges(EdgeClass::Retreating).next().is_none())
    }

    fn graph(&self) -> Option<Graph<'_>> {
        let node = |each| Node {
            note: self.kind(each),
            rows: vec![Row::Code(list(self.own_blocks(each)))],
            ..Node::boxed(format!("loop {}", self.header(each)))
        };
        let nodes = std::iter::once(Node::oval(self.subject.title())).chain(self.loops.iter().map(node));
        let number = |each: Loop| each.index() + 1;
        let link =
            move |each| Link::new(self.loops.parent(each).map_or(0, number), number(each), Stroke::Plain);
        Some(Graph::new(nodes.collect(), self.loops.iter().map(link)))
    }
}
