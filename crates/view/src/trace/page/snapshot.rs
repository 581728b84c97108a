//! What the page knows about a function after one step.

use cfgopt_analysis::{BitSet, Dominators, Liveness, Loops, Postdominators, Reaching, SetProblem};
use cfgopt_formats::tac::Shows;
use cfgopt_ir::{Block, Function, Table};
use serde::Serialize;
use similar::{DiffOp, DiffTag};

use super::code::{CodeLine, code_lines};
use crate::analyses::{Labels, flow_graph};
use crate::picture::sketch::Sketch;
use crate::picture::svg::{LinkLook, NodeLook};
use crate::picture::{Graph, Link};
use crate::subject::Subject;
use crate::trace::Change;

/// Lines that differ: the old start and end, then the new.
pub(super) type Run = [usize; 4];

/// What a block's set has gained and lost since that of the block before, which keeps the page small.
pub(super) type Delta<T> = [Vec<T>; 2];

#[derive(Default)]
pub(super) struct Snapshot {
    pub(super) changes: Vec<Run>,
    pub(super) lines: Vec<CodeLine>,
    pub(super) families: Vec<(String, String)>,
    pub(super) blocks: Vec<BlockFacts>,
    /// The definitions that reach each block, as lines counted from its first.
    pub(super) reaching: Vec<Delta<isize>>,
    /// `None` if the function has been removed.
    pub(super) sketch: Option<Sketch>,
}

/// It names other blocks and variables rather than number them, so that it stays the same while they move.
#[derive(PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct BlockFacts {
    look: NodeLook,
    /// In lines, with its label.
    length: usize,
    live_in: Delta<String>,
    live_out: Delta<String>,
    idom: Option<String>,
    ipdom: Option<String>,
    loop_depth: u32,
    edges: Vec<Edge>,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
struct Edge {
    to: String,
    #[serde(flatten)]
    look: LinkLook,
}

pub(super) fn runs(ops: &[DiffOp]) -> Vec<Run> {
    let differing = ops.iter().map(DiffOp::as_tag_tuple).filter(|(tag, ..)| *tag != DiffTag::Equal);
    differing.map(|(_, old, new)| [old.start, old.end, new.start, new.end]).collect()
}

impl Snapshot {
    pub(super) fn new(change: &Change<'_>) -> Self {
        let changes = runs(&change.ops);
        let Some(subject) = change.subject else { return Self { changes, ..Self::default() } };
        let Subject { func, names, .. } = subject;
        let Graph { nodes, links } = flow_graph(subject, Labels::Brief);
        let links: Vec<Link> = links.collect();
        let mut lengths = func.block_table(0);
        for line in subject.lines() {
            if let Shows::Label(block) | Shows::Code(block, _) = line.shows {
                lengths[block] += 1;
            }
        }

        let (liveness, loops) = (func.analysis::<Liveness>(), func.analysis::<Loops>());
        let (dominators, postdominators) = (func.analysis::<Dominators>(), func.analysis::<Postdominators>());
        let variable = |bit| Some(names.var(liveness.problem.member(bit)).to_owned());
        let name = |block| names.block(block).to_owned();
        let facts = |(block, node)| BlockFacts {
            look: NodeLook::of(node),
            length: lengths[block],
            live_in: delta(func, &liveness.solution.at_start, block, variable),
            live_out: delta(func, &liveness.solution.at_end, block, variable),
            idom: dominators.idom(block).map(name),
            ipdom: postdominators.idom(block).map(name),
            loop_depth: loops.depth_of(block),
            edges: Vec::new(),
        };
        let mut blocks: Vec<BlockFacts> = func.all_blocks().zip(&nodes).map(facts).collect();
        for link in &links {
            blocks[link.from].edges.push(Edge { to: nodes[link.to].title.clone(), look: LinkLook::of(link) });
        }
        let (lines, families) = code_lines(subject);
        let (reaching, sketch) = (reaching(subject, &lengths), Some(Sketch::new(&nodes, &links)));
        Self { changes, lines, families, blocks, reaching, sketch }
    }
}

fn reaching(subject: &Subject<'_>, lengths: &Table<Block, usize>) -> Vec<Delta<isize>> {
    let (func, solved) = (subject.func, subject.func.analysis::<Reaching>());
    let mut start = subject.lines().iter().position(|line| line.shows != Shows::Frame).unwrap_or(0);
    let mut deltas = Vec::new();
    for block in func.all_blocks() {
        let line = |bit| subject.line_index(solved.problem.member(bit).place)?.checked_signed_diff(start);
        deltas.push(delta(func, &solved.solution.at_start, block, line));
        start += lengths[block];
    }
    deltas
}

fn delta<T: Ord>(
    func: &Function,
    sets: &Table<Block, BitSet>,
    block: Block,
    spell: impl Fn(usize) -> Option<T>,
) -> Delta<T> {
    let mut lost = func.prev_block(block).map(|previous| sets[previous].clone()).unwrap_or_default();
    let mut gained = sets[block].clone();
    gained.subtract(&lost);
    lost.subtract(&sets[block]);
    [gained, lost].map(|set| {
        let mut members: Vec<T> = set.iter().filter_map(&spell).collect();
        members.sort_unstable();
        members
    })
}
