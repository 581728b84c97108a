//! Keeps a value that a phi takes on many edges from being copied on each of them.
//!
//! ```text
//!   if a goto L;  if b goto L;  …          t = 0;  if a goto L;  if b goto L;  …
//!   L: v = phi(0, 0, …)              ⇒     L: v = phi(t, t, …)
//! ```
//!
//! The one copy also runs on paths that needed none, so this is done only where the many would swell the
//! code.

use cfgopt_analysis::Dominators;
use cfgopt_ir::{Block, Edge, Function, Inst, Operand, Pos, Var};
use cfgopt_support::budget;
use rustc_hash::FxHashMap;

const MIN_EDGES: usize = budget(3, 2);
/// The copies that could be saved are left alone while they are fewer than this, plus a share of the
/// function.
const FREE_COPIES: usize = budget(8, 0);
const STATEMENTS_PER_FREE_COPY: usize = budget(4, usize::MAX);

/// Edges, in the order of the dominator tree, that give one phi the same value.
struct Run {
    index: usize,
    edges: Vec<Edge>,
}

/// `is_free` says whether a phi already shares its variable with an operand. Returns whether anything
/// changed.
pub(super) fn share_copies(func: &mut Function, mut is_free: impl FnMut(Var, Var) -> bool) -> bool {
    let mut runs = Vec::new();
    for block in func
        .all_blocks()
        .filter(|&block| func.preds(block).len() >= MIN_EDGES && !func.block_params(block).is_empty())
    {
        let (dominators, mut edges) = (func.analysis::<Dominators>(), func.preds(block).to_vec());
        edges.retain(|&edge| dominators.is_reachable(func.source(edge)));
        edges.sort_unstable_by_key(|&edge| (dominators.rank(func.source(edge)), edge));
        for (index, &param) in func.block_params(block).iter().enumerate() {
            for edges in edges.chunk_by(|&a, &b| func.args(a)[index] == func.args(b)[index]) {
                let value = func.args(edges[0])[index];
                if edges.len() >= MIN_EDGES
                    && !func.is_undefined(value)
                    && value.var().is_none_or(|arg| !is_free(param, arg))
                {
                    runs.push(Run { index, edges: edges.to_vec() });
                }
            }
        }
    }
    if runs.is_empty()
        || runs.iter().map(|run| run.edges.len() - 1).sum::<usize>()
            <= FREE_COPIES + func.size() / STATEMENTS_PER_FREE_COPY
    {
        return false;
    }

    let dominators = func.analysis::<Dominators>();
    let mut copies: FxHashMap<(Block, Var, Operand), Var> = FxHashMap::default();
    for Run { index, edges } in runs {
        let (first, last) = (edges[0], edges[edges.len() - 1]);
        let (param, src) = (func.block_params(func.target(first))[index], func.args(first)[index]);
        let home = dominators.common(func.source(first), func.source(last));
        if home == Block::ENTRY || func.terminator(home).dest().map(Operand::from) == Some(src) {
            continue;
        }
        let copy = *copies.entry((home, param, src)).or_insert_with(|| {
            let dest = func.new_version(param);
            func.push(home, Inst::Copy { dest, src }, Pos::NONE);
            dest
        });
        for edge in edges {
            func.set_arg(edge, index, copy.into());
        }
    }
    true
}
