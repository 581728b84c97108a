//! `control-deps`

use std::cell::RefCell;
use std::io::{self, Write};

use cfgopt_analysis::ControlDeps;
use cfgopt_ir::{Block, Edge, EdgeKind, Table};

use super::cfg::reason;
use super::{Presentation, Shown};
use crate::json::Object;
use crate::picture::{Graph, Link, Node, Stroke};
use crate::subject::Subject;
use crate::table::list;

struct Controllers<'a> {
    subject: &'a Subject<'a>,
    deps: RefCell<ControlDeps>,
    /// Each edge's index among those of its source.
    slots: Table<Edge, usize>,
}

pub(super) fn present<'a>(subject: &'a Subject<'a>) -> Shown<'a> {
    let func = subject.func;
    let mut slots = func.edge_table(0);
    for (slot, &edge) in func.all_blocks().flat_map(|block| func.succs(block).iter().enumerate()) {
        slots[edge] = slot;
    }
    Box::new(Controllers { subject, deps: ControlDeps::new(func).into(), slots })
}

impl Controllers<'_> {
    /// The deciding edges in layout order, each with why it is taken.
    fn of(&self, block: Block) -> Vec<(Edge, Option<String>)> {
        let subject = self.subject;
        let mut edges = self.deps.borrow_mut().of(block);
        edges.sort_unstable_by_key(|&edge| (subject.position(subject.func.source(edge)), self.slots[edge]));
        edges.into_iter().map(|edge| (edge, reason(subject, edge, self.slots[edge]))).collect()
    }
}

impl Presentation for Controllers<'_> {
    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let Subject { func, names, .. } = self.subject;
        let describe = |(edge, reason): (Edge, Option<String>)| match reason {
            Some(why) => format!("{} ({why})", names.block(func.source(edge))),
            None => names.block(func.source(edge)).to_owned(),
        };
        let cells = |block| vec![list(self.of(block).into_iter().map(describe))];
        self.subject.block_table(out, &["depends on"], cells)
    }

    fn add_block_keys(&self, block: Block, object: &mut Object<'_>) -> io::Result<()> {
        let Subject { func, names, .. } = self.subject;
        object.objects("control_deps", self.of(block), |(edge, reason), object| {
            object.entry("on", names.block(func.source(edge)))?;
            object.entry("via", names.block(func.target(edge)))?;
            object.entry("when", reason)
        })
    }

    fn graph(&self) -> Option<Graph<'_>> {
        let (subject, func) = (self.subject, self.subject.func);
        let blocks = || func.all_blocks().filter(|&block| block != Block::EXIT);
        let links = blocks().flat_map(move |block| {
            self.of(block).into_iter().map(move |(edge, reason)| {
                let stroke = match func.edge_kind(edge) {
                    EdgeKind::True => Stroke::True,
                    EdgeKind::False => Stroke::False,
                    EdgeKind::Unwind => Stroke::Exception,
                    _ => Stroke::Plain,
                };
                Link {
                    label: Vec::from_iter(reason),
                    ..Link::between(subject, func.source(edge), block, stroke)
                }
            })
        });
        Some(Graph::new(blocks().map(|block| Node::for_block(subject, block)).collect(), links))
    }
}
