//! `loops`

use std::io::{self, Write};
use std::sync::Arc;

use cfgopt_analysis::{Loop, Loops};
use cfgopt_ir::{Block, EntityRef};

use super::{Presentation, Shown};
use crate::json::Object;
use crate::picture::{Graph, Link, Node, Row, Stroke};
use crate::subject::Subject;
use crate::table::{self, list};

struct Forest<'a> {
    subject: &'a Subject<'a>,
    loops: Arc<Loops>,
}

pub(super) fn present<'a>(subject: &'a Subject<'a>) -> Shown<'a> {
    Box::new(Forest { subject, loops: subject.func.analysis() })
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
}

impl Presentation for Forest<'_> {
    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { subject, loops } = self;
        if loops.is_empty() {
            return writeln!(out, "no loops");
        }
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
        })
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
