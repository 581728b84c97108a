//! The lifetimes of SSA variables, as ranges of program points.
//!
//! Blocks are numbered in the preorder of the dominator tree. A block has a point for its
//! parameters, two for each statement (it reads, then assigns), and three at its end: the terminator
//! reads, control leaves, and a call's result arrives on the normal edge alone.

use std::collections::BTreeMap;

use cfgopt_analysis::Dominators;
use cfgopt_ir::{Block, Edge, EdgeKind, Function, Operand, PackedOption, Table, Var, entity_impl};

/// Steps of backward search that each statement pays for, beyond a fixed allowance.
const STEPS_PER_STATEMENT: usize = 50;
const FREE_STEPS: usize = 1 << 22;

/// A variable whose lifetime is wanted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Member(u32);
entity_impl!(Member);

/// Disjoint half-open ranges, by their start.
#[derive(Clone, Default)]
pub(super) struct Lifetime(BTreeMap<u32, u32>);

impl Lifetime {
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let (small, large) = if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        small.0.iter().any(|(&start, &end)| {
            large.0.range(..end).next_back().is_some_and(|(_, &other_end)| other_end > start)
        })
    }

    pub(super) fn absorb(&mut self, mut other: Self) {
        if self.0.len() < other.0.len() {
            std::mem::swap(self, &mut other);
        }
        self.0.extend(other.0);
    }
}

pub(super) struct Lifetimes {
    pub(super) of: Table<Member, Lifetime>,
    /// How many were cut short by the budget, and cover all that their definition dominates.
    pub(super) estimated: usize,
}

/// The lifetimes of the `count` variables that `ids` numbers.
pub(super) fn compute(func: &Function, ids: &Table<Var, PackedOption<Member>>, count: usize) -> Lifetimes {
    let dominators = func.analysis::<Dominators>();
    let mut bounds = func.block_table((0, 0));
    let mut defs = Table::new(count, (Block::ENTRY, 0));
    // Each read, with the end of the range that it needs. A definition needs its own point.
    let params = func.params().iter().filter_map(|&param| ids[param].expand());
    let mut reads: Vec<(Member, Block, u32)> = params.map(|param| (param, Block::ENTRY, 1)).collect();
    reads.reserve(4 * count);
    let mut point = 0;
    let exit = Some(Block::EXIT).filter(|&exit| !dominators.is_reachable(exit));
    for block in dominators.preorder().iter().copied().chain(exit) {
        let start = point;
        let mut define = |var: Var, point: u32, reads: &mut Vec<_>| {
            if let Some(var) = ids[var].expand() {
                defs[var] = (block, point);
                reads.push((var, block, point + 1));
            }
        };
        let read = |operand: Operand, end: u32, reads: &mut Vec<_>| {
            reads.extend(operand.var().and_then(|var| ids[var].expand()).map(|var| (var, block, end)))
        };
        func.block_params(block).iter().for_each(|&param| define(param, start, &mut reads));
        for stmt in func.stmts(block) {
            point += 2;
            func.each_operand(&stmt.inst, |operand| read(operand, point, &mut reads));
            stmt.inst.dest().into_iter().for_each(|dest| define(dest, point, &mut reads));
        }
        point += 4;
        bounds[block] = (start, point);
        func.each_terminator_operand(block, |operand| read(operand, point - 2, &mut reads));
        func.terminator(block).dest().into_iter().for_each(|dest| define(dest, point - 1, &mut reads));
        for &edge in func.succs(block) {
            func.args(edge).iter().for_each(|&arg| read(arg, end_along(func, edge, point), &mut reads));
        }
    }

    let mut lifetimes = Lifetimes { of: Table::new(count, Lifetime::default()), estimated: 0 };
    let mut steps_left = FREE_STEPS + STEPS_PER_STATEMENT * point as usize / 2;
    // How far into each block the current variable lives; 0 where it does not.
    let mut ends = func.block_table(0);
    let (mut visited, mut pending): (Vec<Block>, Vec<(Block, u32)>) = Default::default();
    reads.sort_unstable_by_key(|&(var, ..)| var);
    for reads in reads.chunk_by(|a, b| a.0 == b.0) {
        let (var, (home, born)) = (reads[0].0, defs[reads[0].0]);
        pending.extend(reads.iter().map(|&(_, block, end)| (block, end)));
        // Short lifetimes stay exact even when the budget is spent.
        let mut allowance = steps_left + STEPS_PER_STATEMENT;
        while let Some((block, end)) = pending.pop_if(|_| allowance > 0) {
            allowance -= 1;
            if ends[block] == 0 {
                visited.push(block);
                let preds = if block == home { &[] } else { func.preds(block) };
                pending.extend(
                    preds
                        .iter()
                        .map(|&edge| (func.source(edge), end_along(func, edge, bounds[func.source(edge)].1))),
                );
            }
            ends[block] = end.max(ends[block]);
        }
        steps_left = steps_left.min(allowance);
        visited.sort_unstable_by_key(|&block| bounds[block].0);
        let ranges = &mut lifetimes.of[var].0;
        for block in visited.drain(..) {
            let (start, end) =
                (if block == home { born } else { bounds[block].0 }, std::mem::take(&mut ends[block]));
            match ranges.last_entry().filter(|last| *last.get() == start) {
                Some(mut last) => *last.get_mut() = end,
                None => _ = ranges.insert(start, end),
            }
        }
        if !pending.is_empty() {
            pending.clear();
            let last = dominators.preorder()[dominators.subtree_end(home) as usize - 1];
            *ranges = BTreeMap::from([(born, bounds[last].1)]);
            lifetimes.estimated += 1;
        }
    }
    lifetimes
}

/// How far a value that leaves along `edge` lives in the source, which ends at `block_end`.
fn end_along(func: &Function, edge: Edge, block_end: u32) -> u32 {
    block_end - u32::from(func.edge_kind(edge) == EdgeKind::Unwind)
}
