//! Lazy code motion: removes partial redundancy, and computes each value as late as that allows.
//!
//! ```text
//!   x = a + b  ↘                   t = a + b; x = t  ↘
//!                y = a + b   ⇒                         y = t
//!           ·  ↗                          t = a + b  ↗
//! ```
//!
//! It does what [`CodeMotion`] says when each statement is a block. No path computes more than it did. Needs
//! ordinary variables. Four bit-vector problems.

use std::collections::BTreeSet;

use cfgopt_analysis::{BitSet, CodeMotion, is_speculable};
use cfgopt_ir::{Block, Edge, Function, InstId, Raw, Stmt, Unassigned};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::sharing::{Sharing, expression_types};
use super::{Scope, near_misses};
use crate::{Context, Pass, Wording};

pub(crate) fn pass() -> Pass {
    let summary = "Remove partially redundant expressions and loads, computing each as late as possible";
    super::pass("lazy-code-motion", summary, run).alias("lcm")
}

/// What becomes of one expression.
#[derive(Default)]
struct Move {
    /// The statements that compute it into its temporary, and those that only read that.
    saved: Vec<InstId>,
    reused: Vec<InstId>,
    inserted: Vec<Edge>,
}

fn run(func: &mut Function, context: &Context<'_>) {
    let (mut sharing, mut on_edges) =
        (Sharing::default(), IndexMap::<Edge, Vec<Stmt>, FxBuildHasher>::default());

    let mut stuck = BTreeSet::new();
    for Move { saved, reused, inserted } in moves(func) {
        let Some(&first) = reused.first() else { continue };
        let Stmt { inst, pos } = func[first];
        if let Some(&edge) = inserted.iter().find(|&&edge| !has_room(func, edge)) {
            context.declined(func, first, "expressions left for a pinned edge", |say| {
                format!("{} stays: no code can go on {}", say.code(inst), way(say, func, edge))
            });
            stuck.extend(reused.iter().map(|&id| func[id].pos));
            continue;
        }
        let temporary = sharing.temporary(func, func[inst.dest().expect("it computes a value")].ty);
        for edge in inserted {
            let inst = inst.with_dest(temporary);
            context.changed(func, first, "computations inserted", |say| {
                let (code, way) = (say.code(inst), way(say, func, edge));
                format!(
                    "put {code} on {way}: every path from there needs the value, and it can wait no longer"
                )
            });
            on_edges.entry(edge).or_default().push(Stmt { inst, pos });
        }
        for id in saved {
            sharing.save(func, id, temporary, context);
        }
        for id in reused {
            sharing.reuse(func, id, temporary, context);
        }
    }
    sharing.apply(func);
    for (edge, stmts) in on_edges {
        // On the way into an endless loop, this may read what the source never did.
        if func.unassigned() == Unassigned::NeverRead {
            Raw(func).set_unassigned(Unassigned::Zero);
        }
        let home = home_on(func, edge);
        func.insert(home, func.stmts(home).len(), &stmts);
    }
    if context.explains() {
        let obstacle = |Stmt { inst, pos }| match is_speculable(func, inst) {
            _ if stuck.contains(&pos) => None,
            true => Some("any earlier place for it is on a path that does not need it"),
            false => Some("it can fault, so it moves only to where it is sure to run before any output"),
        };
        near_misses::of_expressions(func, Scope::Function, obstacle, context);
    }
}

/// Code goes only where the expression is used, or on an edge: any other block can pass it on to its
/// successors.
fn moves(func: &Function) -> Vec<Move> {
    // Statements and edges keep their handles there.
    let mut model = func.clone();
    for block in func.blocks() {
        for index in (1..=func.stmts(block).len()).rev() {
            model.split_block(block, index);
        }
    }
    let motion = model.analysis::<CodeMotion>();
    let types = expression_types(func, |inst| motion.expressions.bit(func, inst));
    let mut moves: Vec<Move> = Vec::new();
    moves.resize_with(types.keys().max().map_or(0, |last| last + 1), Move::default);
    let typed = |set: BitSet| Vec::from_iter(set.iter().filter(|bit| types.contains_key(bit)));
    for block in model.blocks() {
        let (Some(sets), Some(id)) = (motion.of_block(block), model.inst_ids(block).next()) else { continue };
        for bit in typed(sets.replaced()) {
            let Move { saved, reused, .. } = &mut moves[bit];
            if sets.latest.contains(bit) { saved.push(id) } else { reused.push(id) }
        }
    }
    for edge in func.edges() {
        for bit in motion.of_edge(edge).map(|sets| typed(sets.inserted())).unwrap_or_default() {
            moves[bit].inserted.push(edge);
        }
    }
    moves
}

fn has_room(func: &Function, edge: Edge) -> bool {
    func.jump_edge(func.source(edge)).is_some() || func.check_movable(edge).is_ok()
}

/// A new block stands above the edge's target, so that the branch is still printed as it was written.
fn home_on(func: &mut Function, edge: Edge) -> Block {
    let (source, target) = (func.source(edge), func.target(edge));
    let home = Raw(func).block_ending(edge);
    if home != source {
        func.move_block_after(home, func.prev_block(target).expect("no edge enters ENTRY"));
    }
    home
}

fn way(say: &Wording<'_>, func: &Function, edge: Edge) -> String {
    let from =
        if func.source(edge) == Block::ENTRY { "the start".to_owned() } else { say.block(func.source(edge)) };
    format!("the way from {from} to {}", say.block(func.target(edge)))
}
