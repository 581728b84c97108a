//! What the page knows about a function after one step. `page.js` has the same types.

use cfgopt_analysis::{
    BitSet, Dominators, FlaggedEdges, Liveness, Loops, Postdominators, Reaching, SetProblem,
};
use cfgopt_formats::tac::{Line, Shows};
use cfgopt_ir::{Address, Block, Inst, Operand, Site};
use serde::Serialize;
use similar::DiffTag;

use crate::analyses::{Labels, flow_graph};
use crate::picture::svg::Figure;
use crate::subject::Subject;
use crate::trace::Change;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Snapshot {
    step: usize,
    /// The runs of lines that differ from the previous snapshot: the old start and end, then the new.
    changes: Vec<[usize; 4]>,
    lines: Vec<CodeLine>,
    blocks: Vec<BlockFacts>,
    /// What each member of a live set is called.
    variables: Vec<String>,
    /// The line of each member of a reaching set.
    definitions: Vec<Option<usize>>,
    svg: Option<String>,
    /// Why there is no picture.
    excuse: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CodeLine {
    text: String,
    block: Option<usize>,
    is_code: bool,
    writes: Vec<String>,
    reads: Vec<String>,
}

/// Each set is given by how it differs from that of the block before, which keeps the page small.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct BlockFacts {
    name: String,
    line: Option<u32>,
    live_in: Vec<usize>,
    live_out: Vec<usize>,
    reach_in: Vec<usize>,
    idom: Option<usize>,
    ipdom: Option<usize>,
    loop_depth: u32,
    succs: Vec<(usize, String)>,
}

impl Snapshot {
    pub(super) fn new(step: usize, change: &Change<'_>) -> Self {
        let differing =
            change.ops.iter().map(similar::DiffOp::as_tag_tuple).filter(|(tag, ..)| *tag != DiffTag::Equal);
        let changes = differing.map(|(_, old, new)| [old.start, old.end, new.start, new.end]).collect();
        let Some(subject) = change.subject else {
            let excuse = "The function has been removed.".to_owned();
            return Self { step, changes, excuse, ..Self::default() };
        };
        let func = subject.func;
        let (liveness, reaching) = (func.analysis::<Liveness>(), func.analysis::<Reaching>());
        let (dominators, postdominators) = (func.analysis::<Dominators>(), func.analysis::<Postdominators>());
        let (loops, edges) = (func.analysis::<Loops>(), FlaggedEdges::new(func, &subject.options.weights));
        let facts = |block: Block| {
            let toggled = |sets: &cfgopt_ir::Table<Block, BitSet>| {
                let mut before = func.prev_block(block).map(|prev| sets[prev].clone()).unwrap_or_default();
                let mut own = sets[block].clone();
                own.subtract(&before);
                before.subtract(&sets[block]);
                own.iter().chain(before.iter()).collect()
            };
            let successors = edges.successors(block);
            BlockFacts {
                name: subject.names.block(block).to_owned(),
                line: func.block_pos(block).known_line(),
                live_in: toggled(&liveness.solution.at_start),
                live_out: toggled(&liveness.solution.at_end),
                reach_in: toggled(&reaching.solution.at_start),
                idom: dominators.idom(block).map(|idom| subject.position(idom)),
                ipdom: postdominators.idom(block).map(|ipdom| subject.position(ipdom)),
                loop_depth: loops.depth_of(block),
                succs: successors
                    .map(|next| (subject.position(next.target), next.flags.to_string()))
                    .collect(),
            }
        };
        let blocks: Vec<BlockFacts> = func.all_blocks().map(facts).collect();
        // Members past the last that any block has need no entry.
        let live = blocks.iter().flat_map(|block| block.live_in.iter().chain(&block.live_out));
        let variables = (0..live.max().map_or(0, |last| last + 1)).map(|bit| liveness.problem.member(bit));
        let reach = blocks.iter().flat_map(|block| &block.reach_in);
        let definitions = (0..reach.max().map_or(0, |last| last + 1)).map(|bit| reaching.problem.member(bit));
        let figure = Figure::new("The graph", flow_graph(subject, Labels::Brief));
        Self {
            step,
            changes,
            lines: change.new.iter().map(|line| code_line(subject, line)).collect(),
            variables: variables.map(|var| subject.names.var(var).to_owned()).collect(),
            definitions: definitions.map(|definition| subject.line_index(definition.place)).collect(),
            blocks,
            svg: figure.as_ref().ok().map(Figure::inline),
            excuse: figure.map_or("The graph is too large to lay out.", |_| "").to_owned(),
        }
    }
}

fn code_line(subject: &Subject<'_>, line: &Line) -> CodeLine {
    let func = subject.func;
    let (mut writes, mut reads) = (Vec::new(), Vec::new());
    let mut read = |operand: Operand| reads.extend(operand.var());
    let block = match line.shows {
        Shows::Frame => {
            if line.text.starts_with("func ") {
                writes.extend(func.params());
            }
            None
        }
        Shows::Label(block) => Some(block),
        Shows::Code(block, Site::Param(index)) => {
            writes.push(func.block_params(block)[index as usize]);
            for &edge in func.preds(block) {
                read(func.args(edge)[index as usize]);
            }
            Some(block)
        }
        Shows::Code(block, Site::Stmt(id)) => {
            func.each_operand(&func[id].inst, &mut read);
            writes.extend(func[id].inst.dest());
            match func[id].inst {
                Inst::StoreVar { cell, .. } => writes.push(cell),
                Inst::LoadVar { cell, .. } | Inst::AddressOf { target: Address::Var(cell), .. } => {
                    read(cell.into())
                }
                _ => {}
            }
            Some(block)
        }
        Shows::Code(block, _) => {
            func.each_terminator_operand(block, read);
            writes.extend(func.terminator(block).dest());
            Some(block)
        }
    };
    let named = |vars: Vec<_>| subject.vars(vars).into_iter().map(str::to_owned).collect();
    CodeLine {
        text: line.text.clone(),
        block: block.map(|block| subject.position(block)),
        is_code: matches!(line.shows, Shows::Code(..)),
        writes: named(writes),
        reads: named(reads),
    }
}
