//! The table of each analysis.

use std::io::{self, Write};

use cfgopt_analysis::{Definition, Dominators, EdgeFlags, Liveness, Loops, Reaching};
use cfgopt_ir::Block;

use crate::table::{self, line, list};
use crate::{Subject, View};

/// Deeper in the tree, a block's set of dominators is abbreviated; in full they are quadratic.
const MAX_DOMINATORS_SHOWN: usize = 32;

pub(crate) fn write(out: &mut impl Write, view: View, subject: &Subject<'_>) -> io::Result<()> {
    writeln!(out, "{} of {}", view.name(), subject.title())?;
    match view {
        View::Cfg => cfg(out, subject),
        View::Dominators => dominators(out, subject),
        View::Loops => loops(out, subject),
        View::Liveness => liveness(out, subject),
        View::Reaching => reaching(out, subject),
    }
}

fn cfg(out: &mut impl Write, subject: &Subject<'_>) -> io::Result<()> {
    let Subject { func, names, .. } = subject;
    let loops = func.analysis::<Loops>();
    let successor = |&edge| {
        let (target, flags) = (names.block(func.target(edge)), EdgeFlags::of(func, &loops, edge));
        if flags.is_empty() {
            target.to_owned()
        } else {
            format!("{target} ({})", flags.names().collect::<Vec<_>>().join(" "))
        }
    };
    let row = |block| {
        let (preds, succs) =
            (subject.blocks(func.pred_blocks(block)), func.succs(block).iter().map(successor));
        [names.block(block).to_owned(), line(func.block_pos(block)), list(preds), list(succs)]
    };
    table::write(out, ["block", "line", "predecessors", "successors"], || func.all_blocks().map(row))
}

fn dominators(out: &mut impl Write, subject: &Subject<'_>) -> io::Result<()> {
    let Subject { func, names, .. } = subject;
    let tree = func.analysis::<Dominators>();
    let row = |block: Block| {
        let name = names.block(block).to_owned();
        if !tree.is_reachable(block) {
            return [name, "-".to_owned(), "-".to_owned(), "unreachable".to_owned()];
        }
        let upward =
            std::iter::successors(Some(block), |&block| tree.idom(block)).map(|block| names.block(block));
        let mut chain: Vec<&str> = upward.take(MAX_DOMINATORS_SHOWN + 1).collect();
        chain.get_mut(MAX_DOMINATORS_SHOWN).into_iter().for_each(|beyond| *beyond = "…");
        let idom = tree.idom(block).map(|idom| names.block(idom));
        [name, list(idom), list(subject.blocks(tree.children(block))), list(chain.iter().rev())]
    };
    table::write(out, ["block", "idom", "children", "dominators"], || func.all_blocks().map(row))
}

fn loops(out: &mut impl Write, subject: &Subject<'_>) -> io::Result<()> {
    let Subject { func, names, .. } = subject;
    let loops = func.analysis::<Loops>();
    if loops.is_empty() {
        return writeln!(out, "no loops");
    }
    let mut nested = loops.table(Vec::new());
    loops.iter().for_each(|inner| {
        loops.parent(inner).into_iter().for_each(|outer| nested[outer].push(loops.header(inner)))
    });
    let row = |each| {
        let header = loops.header(each);
        let latches = func.pred_blocks(header).filter(|&pred| loops.contains(each, pred));
        let inner =
            subject.blocks(nested[each].iter().copied()).into_iter().map(|header| format!("loop {header}"));
        [
            names.block(header).to_owned(),
            if loops.is_irreducible(each) { "irreducible" } else { "natural" }.to_owned(),
            loops.depth(each).to_string(),
            list(loops.parent(each).map(|outer| names.block(loops.header(outer)))),
            list(subject.blocks(latches)),
            list(
                subject
                    .blocks(loops.own_blocks(each).iter().copied())
                    .into_iter()
                    .map(str::to_owned)
                    .chain(inner),
            ),
        ]
    };
    table::write(out, ["header", "kind", "depth", "inside", "latches", "body"], || loops.iter().map(row))
}

fn liveness(out: &mut impl Write, subject: &Subject<'_>) -> io::Result<()> {
    let Subject { func, names, .. } = subject;
    let live = func.analysis::<Liveness>();
    let row = |block| {
        [
            names.block(block).to_owned(),
            list(subject.vars(live.live_in(block))),
            list(subject.vars(live.live_out(block))),
        ]
    };
    table::write(out, ["block", "live in", "live out"], || func.all_blocks().map(row))
}

fn reaching(out: &mut impl Write, subject: &Subject<'_>) -> io::Result<()> {
    let Subject { func, names, .. } = subject;
    let reaching = func.analysis::<Reaching>();
    let show = |definitions: &mut dyn Iterator<Item = Definition>| {
        list(
            subject
                .definitions(definitions)
                .iter()
                .map(|definition| format!("{}:{}", names.var(definition.var), line(definition.pos))),
        )
    };
    let row = |block| {
        [
            names.block(block).to_owned(),
            show(&mut reaching.reach_in(block)),
            show(&mut reaching.reach_out(block)),
        ]
    };
    table::write(out, ["block", "reach in (variable:line)", "reach out"], || func.all_blocks().map(row))
}
