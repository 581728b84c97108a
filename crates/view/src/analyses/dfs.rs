//! `dfs`: a depth-first spanning tree, with its numbers and the kind of each edge.

use std::io::{self, Write};
use std::sync::Arc;

use cfgopt_analysis::{DepthFirst, EdgeClass};
use cfgopt_ir::{Block, Edge};

use super::{Presentation, Shown};
use crate::json::Object;
use crate::picture::{Graph, Link, Node, Stroke, Tone};
use crate::subject::Subject;
use crate::table::{line, list};

const NUMBERS: [&str; 3] = ["preorder", "postorder", "dfn"];

struct Search<'a> {
    subject: &'a Subject<'a>,
    search: Arc<DepthFirst>,
}

pub(super) fn present<'a>(subject: &'a Subject<'a>) -> Shown<'a> {
    Box::new(Search { subject, search: subject.func.analysis() })
}

fn name(class: EdgeClass) -> &'static str {
    match class {
        EdgeClass::Tree => "tree",
        EdgeClass::Advancing => "advancing",
        EdgeClass::Back => "back",
        EdgeClass::Retreating => "retreating",
        EdgeClass::Cross => "cross",
    }
}

impl Search<'_> {
    fn numbers(&self, block: Block) -> [Option<u32>; 3] {
        let visit = self.search.visit(block);
        [visit.map(|visit| visit.preorder), visit.map(|visit| visit.postorder), self.search.number(block)]
    }

    fn parent(&self, block: Block) -> Option<&str> {
        Some(self.subject.names.block(self.subject.func.source(self.search.visit(block)?.by)))
    }

    /// The target and kind of each edge that has one.
    fn edges(&self, block: Block) -> impl Iterator<Item = (&str, &'static str)> {
        let Subject { func, names, .. } = self.subject;
        let classified = |&edge| Some((names.block(func.target(edge)), name(self.search.class(func, edge)?)));
        func.succs(block).iter().filter_map(classified)
    }

    fn link(&self, edge: Edge) -> Link {
        let func = self.subject.func;
        let link = |stroke| Link::between(self.subject, func.source(edge), func.target(edge), stroke);
        match self.search.class(func, edge) {
            None => link(Stroke::Faint),
            Some(EdgeClass::Tree) => Link { is_main: true, ..link(Stroke::Plain) },
            Some(class @ (EdgeClass::Back | EdgeClass::Retreating)) => {
                Link { is_back: true, ..link(Stroke::Plain).labelled(name(class)) }
            }
            Some(class) => link(Stroke::Uncertain).labelled(name(class)),
        }
    }
}

impl Presentation for Search<'_> {
    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let subject = self.subject;
        subject.block_table(out, &[&NUMBERS[..], &["parent", "edges"]].concat(), |block| {
            let edges = self.edges(block).map(|(target, kind)| format!("{target} ({kind})"));
            self.numbers(block).map(line).into_iter().chain([list(self.parent(block)), list(edges)]).collect()
        })?;
        let mut order: Vec<_> =
            subject.func.blocks().filter_map(|block| Some((self.search.number(block)?, block))).collect();
        order.sort_unstable();
        writeln!(
            out,
            "depth-first order: {}",
            list(order.iter().map(|&(_, block)| subject.names.block(block)))
        )
    }

    fn add_block_keys(&self, block: Block, object: &mut Object<'_>) -> io::Result<()> {
        for (key, number) in NUMBERS.into_iter().zip(self.numbers(block)) {
            object.entry(key, number)?;
        }
        object.entry("dfs_parent", self.parent(block))?;
        object.objects("dfs_edges", self.edges(block), |(target, kind), object| {
            object.entry("to", target)?;
            object.entry("kind", kind)
        })
    }

    fn graph(&self) -> Option<Graph<'_>> {
        let subject = self.subject;
        let node = |block: Block| match self.numbers(block) {
            [Some(pre), Some(post), Some(dfn)] => Node {
                note: format!("pre {pre} · post {post} · dfn {dfn}"),
                ..Node::for_block(subject, block)
            },
            _ => Node { tone: Tone::Faded, ..Node::for_block(subject, block) },
        };
        let nodes = subject.func.all_blocks().map(node).collect();
        Some(Graph::new(nodes, subject.func.edges().map(|edge| self.link(edge))))
    }
}
