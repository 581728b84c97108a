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
    func.all_blocks()
        .flat_map(|block| func.succs(block).iter().zip(0..))
        .for_each(|(&edge, slot)| slots[edge] = slot);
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
        let describe = |(edge, reason): (Edge, Option<String>)| {
            [
                names.block(func.source(edge)).to_owned(),
                reason.map_or(String::new(), |why| format!(" ({why})")),
            ]
            .concat()
        };
        self.subject
            .block_table(out, &["depends on"], |block| vec![list(self.of(block).into_iter().map(describe))])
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
                let link = Link::new(subject.position(func.source(edge)), subject.position(block), stroke);
                Link { label: Vec::from_iter(reason), ..link }
            })
        });
        Some(Graph::new(blocks().map(|block| Node::for_block(subject, block)).collect(), links))
    }
}
