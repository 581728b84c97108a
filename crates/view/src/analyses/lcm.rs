//! `lcm`: the sets of lazy code motion, for each block and each edge into a join.

use std::io::{self, Write};
use std::sync::Arc;

use cfgopt_analysis::{BitSet, CodeMotion, MotionSets, SetProblem};
use cfgopt_formats::tac::computation_text;
use cfgopt_ir::{Block, Edge};

use super::{Labels, Presentation, Shown, flow_graph};
use crate::json::Object;
use crate::picture::{Graph, Link, Row};
use crate::subject::Subject;
use crate::table::{self, list};

/// A title, and the set that stands under it.
type Column = (&'static str, fn(&MotionSets) -> BitSet);

const LOCAL: &[Column] = &[("use", |sets| sets.uses.clone()), ("kill", |sets| sets.kills.clone())];
const CHANGES: &[Column] = &[("insert", MotionSets::inserted), ("replace", MotionSets::replaced)];
/// A table for each of the four problems, with what follows from it.
const STEPS: [&[Column]; 4] = [
    &[
        ("anticipated in", |sets| sets.anticipated[0].clone()),
        ("anticipated out", |sets| sets.anticipated[1].clone()),
    ],
    &[
        ("available in", |sets| sets.available[0].clone()),
        ("available out", |sets| sets.available[1].clone()),
        ("earliest", |sets| sets.earliest.clone()),
    ],
    &[
        ("postponable in", |sets| sets.postponable[0].clone()),
        ("postponable out", |sets| sets.postponable[1].clone()),
        ("latest", |sets| sets.latest.clone()),
    ],
    &[
        ("used in", |sets| sets.used[0].clone()),
        ("used out", |sets| sets.used[1].clone()),
        CHANGES[0],
        CHANGES[1],
    ],
];

struct Motion<'a> {
    subject: &'a Subject<'a>,
    motion: Arc<CodeMotion>,
}

pub(super) fn present<'a>(subject: &'a Subject<'a>) -> Shown<'a> {
    Box::new(Motion { subject, motion: subject.func.analysis() })
}

impl Motion<'_> {
    fn tables(&self) -> impl Iterator<Item = &'static [Column]> {
        self.subject.options.gen_kill.then_some(LOCAL).into_iter().chain(STEPS)
    }

    fn spell(&self, set: &BitSet) -> Vec<String> {
        let Subject { func, names, .. } = self.subject;
        self.motion.expressions.members(set).map(|inst| computation_text(func, names, inst)).collect()
    }

    /// The edges out of `block` that count as blocks, each with the name of its target.
    fn edges(&self, block: Block) -> impl Iterator<Item = (&str, &MotionSets)> {
        let Subject { func, names, .. } = self.subject;
        let with_sets = |&edge: &Edge| Some((names.block(func.target(edge)), self.motion.of_edge(edge)?));
        func.succs(block).iter().filter_map(with_sets)
    }

    /// The rows of a block and of its edges.
    fn rows(&self, block: Block, columns: &[Column]) -> Vec<Vec<String>> {
        let subject = self.subject;
        let row = |lead: Vec<String>, sets| {
            lead.into_iter().chain(columns.iter().map(|(_, set)| list(self.spell(&set(sets))))).collect()
        };
        let own = self.motion.of_block(block).filter(|_| block.is_real());
        let of_edges = self.edges(block).map(|(target, sets)| {
            let name = format!("{} -> {target}", subject.names.block(block));
            row([name].into_iter().chain(subject.options.per_statement.then(String::new)).collect(), sets)
        });
        own.map(|sets| row(subject.lead_cells(block), sets)).into_iter().chain(of_edges).collect()
    }

    fn add_keys(&self, sets: &MotionSets, object: &mut Object<'_>) -> io::Result<()> {
        for (title, set) in self.tables().flatten() {
            object.entry(&title.replace(' ', "_"), self.spell(&set(sets)))?;
        }
        Ok(())
    }

    /// The sets that decide where code goes, unless they are empty.
    fn placements(&self, sets: &MotionSets) -> Vec<String> {
        let columns = [&STEPS[1][2], &STEPS[2][2]].into_iter().chain(CHANGES);
        let spelt = columns.map(|(title, set)| (title, self.spell(&set(sets))));
        spelt
            .filter(|(_, set)| !set.is_empty())
            .map(|(title, set)| format!("{title}: {}", list(set)))
            .collect()
    }
}

impl Presentation for Motion<'_> {
    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        for (index, columns) in self.tables().enumerate() {
            out.write_all(if index == 0 { b"" } else { b"\n" })?;
            let titles = columns.iter().map(|&(title, _)| title);
            let header: Vec<&str> = self.subject.lead_titles().iter().copied().chain(titles).collect();
            let rows = || self.subject.func.all_blocks().flat_map(|block| self.rows(block, columns));
            table::write(out, &header, rows)?;
        }
        Ok(())
    }

    /// One list, since edges have sets too, and `available_in` is not that of `available`.
    fn add_function_keys(&self, object: &mut Object<'_>) -> io::Result<()> {
        let nodes = self.subject.func.all_blocks().flat_map(|block| {
            let own = self.motion.of_block(block).filter(|_| block.is_real()).map(|sets| (block, None, sets));
            own.into_iter().chain(self.edges(block).map(move |(target, sets)| (block, Some(target), sets)))
        });
        object.objects("lcm", nodes, |(block, target, sets), object| {
            object.entry("block", self.subject.names.block(block))?;
            object.entry("edge_to", target)?;
            self.add_keys(sets, object)
        })
    }

    /// The control-flow graph, with the placements in the blocks and on the edges.
    fn graph(&self) -> Option<Graph<'_>> {
        let (subject, func) = (self.subject, self.subject.func);
        let Graph { mut nodes, links } = flow_graph(subject, Labels::Brief);
        for block in func.blocks() {
            let facts = self.motion.of_block(block).map(|sets| self.placements(sets)).unwrap_or_default();
            nodes[subject.position(block)].rows.splice(0..0, facts.into_iter().map(Row::Fact));
        }
        // The links are the edges in order, and a fake one follows those of its block.
        let mut edges = func.edges().peekable();
        let labelled = move |mut link: Link| {
            let edge = edges.next_if(|&edge| subject.position(func.source(edge)) == link.from);
            if let Some(sets) = edge.and_then(|edge| self.motion.of_edge(edge)) {
                link.label.extend(self.placements(sets));
            }
            link
        };
        Some(Graph::new(nodes, links.map(labelled)))
    }
}
