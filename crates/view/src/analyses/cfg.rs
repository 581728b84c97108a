//! `cfg`: the blocks and the edges between them.

use std::io::{self, Write};
use std::sync::Arc;

use cfgopt_analysis::{Dominators, EdgeFlags, FlaggedEdges, Postdominators, Successor};
use cfgopt_formats::tac::operand_text;
use cfgopt_ir::{Block, Edge, EdgeKind, Function, Terminator};

use super::{Presentation, Shown};
use crate::json::Object;
use crate::picture::{Graph, Link, Node, Row, Stroke, Tone};
use crate::subject::Subject;
use crate::table::list;

struct Cfg<'a> {
    subject: &'a Subject<'a>,
    edges: FlaggedEdges<'a>,
    dominators: Arc<Dominators>,
    postdominators: Arc<Postdominators>,
}

pub(super) fn present<'a>(subject: &'a Subject<'a>) -> Shown<'a> {
    Box::new(Cfg::new(subject))
}

impl Presentation for Cfg<'_> {
    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let subject = self.subject;

        // With a node for each statement, the table already shows the leader.
        let skipped = usize::from(subject.options.per_statement);
        subject.block_table(out, &["leader", "lines", "predecessors", "successors"][skipped..], |block| {
            let [predecessors, successors] = self.neighbours(block);
            let cells =
                [list(self.leader(block)), list(line_range(subject.func, block)), predecessors, successors];
            cells.into_iter().skip(skipped).collect()
        })?;
        let mut remark = |title, test: &dyn Fn(Block) -> bool| {
            let blocks = subject.blocks(subject.func.blocks().filter(|&block| test(block)));
            if blocks.is_empty() { Ok(()) } else { writeln!(out, "{title}: {}", list(blocks)) }
        };
        remark("unreachable", &|block| !self.dominators.is_reachable(block))?;
        remark("never reach EXIT", &|block| !self.postdominators.reaches_exit(block))
    }

    fn add_block_keys(&self, block: Block, object: &mut Object<'_>) -> io::Result<()> {
        object.entry("last_line", lines(self.subject.func, block).map(|(_, last)| last))?;
        object.entry("leader", self.leader(block))?;
        object.entry("reachable", self.dominators.is_reachable(block))?;
        object.entry("reaches_exit", self.postdominators.reaches_exit(block))?;
        object.objects("succs", self.edges.successors(block), |successor, object| {
            object.entry("to", self.subject.names.block(successor.target))?;
            object.entry("flags", successor.flags.names().collect::<Vec<_>>())
        })?;
        object.entry("preds", self.subject.blocks(self.edges.predecessors(block)))
    }

    fn graph(&self) -> Option<Graph<'_>> {
        Some(flow_graph(
            self.subject,
            if self.subject.options.edge_flags { Labels::AllFlags } else { Labels::Brief },
        ))
    }
}

/// The first and last source lines that the block has code from.
fn lines(func: &Function, block: Block) -> Option<(u32, u32)> {
    let ends = [func.block_pos(block), func.terminator_pos(block)].into_iter().filter(|_| block.is_real());
    let known = func.stmts(block).iter().map(|stmt| stmt.pos).chain(ends).filter_map(|pos| pos.known_line());
    known.clone().min().zip(known.max())
}

fn line_range(func: &Function, block: Block) -> Option<String> {
    lines(func, block)
        .map(|(first, last)| if first == last { first.to_string() } else { format!("{first}-{last}") })
}

/// How much is written beside an edge. Its tooltip always has every flag.
#[derive(Clone, Copy)]
pub(crate) enum Labels {
    /// Why it is taken, and the rare flags.
    Brief,
    AllFlags,
}

/// The graph with its code. Its nodes are the blocks in layout order.
pub(crate) fn flow_graph<'a>(subject: &'a Subject<'a>, labels: Labels) -> Graph<'a> {
    let (cfg, func) = (Cfg::new(subject), subject.func);
    let hottest = func.blocks().filter_map(|block| cfg.edges.counts.blocks[block]).max().unwrap_or(0);
    let nodes = func.all_blocks().map(|block| cfg.node(block, hottest)).collect();
    let links = func.all_blocks().flat_map(move |block| {
        let successors = cfg.edges.successors(block).enumerate();
        successors.map(|(slot, next)| cfg.link(block, slot, next, labels)).collect::<Vec<_>>()
    });
    Graph::new(nodes, links)
}

/// What decides for the edge at `slot` of its source, if there is a choice.
pub(super) fn reason(subject: &Subject<'_>, edge: Edge, slot: usize) -> Option<String> {
    let func = subject.func;
    Some(match (func.edge_kind(edge), func.terminator(func.source(edge))) {
        (EdgeKind::True, _) => "true".to_owned(),
        (EdgeKind::False, _) => "false".to_owned(),
        (EdgeKind::Unwind, _) => "unwind".to_owned(),
        (_, Terminator::Switch { cases, .. }) => match func.operands(cases).get(slot) {
            Some(&case) => operand_text(func, &subject.names, case),
            None => "default".to_owned(),
        },
        _ => return None,
    })
}

impl<'a> Cfg<'a> {
    fn new(subject: &'a Subject<'a>) -> Self {
        let func = subject.func;
        let edges = FlaggedEdges::new(func, &subject.options.weights);
        Self { subject, edges, dominators: func.analysis(), postdominators: func.analysis() }
    }

    /// The predecessors and successors. A fake edge is left out unless its flag shows.
    fn neighbours(&self, block: Block) -> [String; 2] {
        let Subject { func, names, options, .. } = self.subject;
        if !options.edge_flags {
            let successors = func.succ_blocks(block).map(|next| names.block(next));
            return [list(self.subject.blocks(func.pred_blocks(block))), list(successors)];
        }
        let flagged = |Successor { target, flags, .. }| match names.block(target) {
            name if flags.is_empty() => name.to_owned(),
            name => format!("{name} ({flags})"),
        };
        [
            list(self.subject.blocks(self.edges.predecessors(block))),
            list(self.edges.successors(block).map(flagged)),
        ]
    }

    fn leader(&self, block: Block) -> Option<&str> {
        self.subject.code_of(block).next().filter(|_| block.is_real())
    }

    fn node(&self, block: Block, hottest: u64) -> Node {
        let subject = self.subject;
        let mut node = Node::for_block(subject, block);
        if block != Block::ENTRY {
            node.rows.extend(subject.code_of(block).map(|code| Row::Code(code.to_owned())));
        }
        if !block.is_real() {
            return node;
        }
        let count = self.edges.counts.blocks[block];
        let notes = [
            line_range(subject.func, block).map(|range| format!("line {range}")),
            count.map(|count| format!("ran {count}×")),
            (!self.dominators.is_reachable(block)).then(|| "unreachable".to_owned()),
            (!self.postdominators.reaches_exit(block)).then(|| "never exits".to_owned()),
        ];
        node.note = notes.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        node.tone = match count {
            _ if !self.dominators.is_reachable(block) => Tone::Faded,
            Some(count) => Tone::heat(count, hottest),
            None => Tone::Plain,
        };
        node
    }

    fn link(&self, source: Block, slot: usize, next: Successor, labels: Labels) -> Link {
        use EdgeFlags as F;
        let Successor { edge, target, flags } = next;
        let stroke = match flags {
            _ if flags.contains(F::EH) => Stroke::Exception,
            _ if flags.contains(F::FAKE) => Stroke::Faint,
            _ if flags.contains(F::ABNORMAL) && !flags.contains(F::SIBCALL) => Stroke::Uncertain,
            _ if flags.contains(F::TRUE_VALUE) => Stroke::True,
            _ if flags.contains(F::FALSE_VALUE) => Stroke::False,
            _ => Stroke::Plain,
        };
        let reason = edge.and_then(|edge| reason(self.subject, edge, slot));
        let mut rare = F::IRREDUCIBLE_LOOP | F::EH | F::SIBCALL | F::FAKE | F::CROSSING | F::PRESERVE;
        // It goes without saying beside the flags that imply it.
        rare.set(F::ABNORMAL, !flags.intersects(F::EH | F::SIBCALL));
        let label = match labels {
            Labels::Brief => {
                reason.into_iter().chain((flags & rare).names().filter(|name| name != "complex")).collect()
            }
            Labels::AllFlags => {
                reason.filter(|_| stroke == Stroke::Plain).into_iter().chain(flags.names()).collect()
            }
        };
        Link {
            label,
            tooltip: flags.to_string(),
            is_back: flags.contains(F::DFS_BACK),
            is_main: flags.contains(F::FALLTHRU),
            ..Link::between(self.subject, source, target, stroke)
        }
    }
}
