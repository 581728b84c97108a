//! The lifetimes of SSA variables, as ranges of program points.
//!
//! Blocks are numbered in the preorder of the dominator tree. A block has a point for its
//! parameters, two for each statement (it reads, then assigns), and three at its end: the terminator
//! reads, control leaves, and a call's result arrives on the normal edge alone.

use std::collections::BTreeMap;
use std::iter::successors;
use std::ops::Range;

use cfgopt_analysis::{Dominators, Loops};
use cfgopt_ir::{Block, Edge, Function, Operand, PackedOption, Table, Var, entity_impl};
use cfgopt_support::budget;

/// Steps of backward search that each statement pays for, beyond a fixed allowance.
const STEPS_PER_STATEMENT: usize = budget(8, 0);
const FREE_STEPS: usize = budget(1 << 19, 0);
/// Short lifetimes stay exact even when the budget is spent.
const STEPS_PER_VARIABLE: usize = budget(50, 3);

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

    pub(super) fn covers(&self, point: u32) -> bool {
        self.0.range(..=point).next_back().is_some_and(|(_, &end)| end > point)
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
    /// The points of each block, if any lifetime was wanted.
    pub(super) bounds: Table<Block, Range<u32>>,
    /// How many were cut short by the budget, and may be too long.
    pub(super) estimated: usize,
}

/// The lifetimes of the `count` variables that `ids` numbers.
pub(super) fn compute(func: &Function, ids: &Table<Var, PackedOption<Member>>, count: usize) -> Lifetimes {
    let mut lifetimes =
        Lifetimes { of: Table::new(count, Lifetime::default()), bounds: Table::new(0, 0..0), estimated: 0 };
    if count == 0 {
        return lifetimes;
    }
    let dominators = func.analysis::<Dominators>();
    let Points { bounds, defs, reads, last_read, total, .. } = Points::number(func, &dominators, ids, count);
    let mut steps_left = FREE_STEPS + STEPS_PER_STATEMENT * total as usize / 2;
    // How far into each block the current variable lives; 0 where it does not.
    let mut ends = func.block_table(0);
    let (mut visited, mut pending) = (Vec::<(u32, Block)>::new(), Vec::<Point>::new());
    let reads_of = |var: Member| {
        let read = |index: u32| reads.get(index as usize);
        successors(read(last_read[var]), move |later| read(later.earlier)).map(|read| read.point)
    };
    for (var, &def) in defs.iter() {
        pending.extend(reads_of(var));
        let mut allowance = steps_left + STEPS_PER_VARIABLE;
        while let Some(Point { block, at }) = pending.pop_if(|_| allowance > 0) {
            allowance -= 1;
            if ends[block] == 0 {
                visited.push((bounds[block].start, block));
                for &edge in if block == def.block { &[] } else { func.preds(block) } {
                    let block = func.source(edge);
                    pending.push(Point { block, at: end_along(func, edge, bounds[block].end) });
                }
            }
            ends[block] = at.max(ends[block]);
        }
        steps_left = steps_left.min(allowance);

        visited.sort_unstable_by_key(|&(start, _)| start);
        let ranges = &mut lifetimes.of[var].0;
        for (start, block) in visited.drain(..) {
            let start = if block == def.block { def.at } else { start };
            let end = std::mem::take(&mut ends[block]);
            match ranges.last_entry().filter(|last| *last.get() == start) {
                Some(mut last) => *last.get_mut() = end,
                None => _ = ranges.insert(start, end),
            }
        }
        if !pending.is_empty() {
            pending.clear();
            lifetimes.of[var] = estimate(func, &bounds, def, reads_of(var).collect());
            lifetimes.estimated += 1;
        }
    }
    Lifetimes { bounds, ..lifetimes }
}

/// All that `def` dominates, less the rest of each block that reads the variable and leads to no other read.
fn estimate(
    func: &Function,
    bounds: &Table<Block, Range<u32>>,
    def: Point,
    mut reads: Vec<Point>,
) -> Lifetime {
    let (dominators, loops) = (func.analysis::<Dominators>(), func.analysis::<Loops>());
    // Once control has left this loop, it cannot come to a read without passing the definition.
    let home = loops.innermost(def.block).filter(|&home| {
        !loops.is_irreducible(home) && reads.iter().all(|read| loops.contains(home, read.block))
    });
    let is_dead_in = |block| block == def.block || home.is_some_and(|home| !loops.contains(home, block));

    // An input and an output of the same name must share a variable, so nothing may seem to live in `EXIT`.
    if dominators.is_reachable(Block::EXIT) && dominators.dominates(def.block, Block::EXIT) {
        reads.push(Point { block: Block::EXIT, at: bounds[Block::EXIT].start });
    }

    let (mut ranges, mut start) = (BTreeMap::new(), def.at);
    reads.sort_unstable_by_key(|read| (bounds[read.block].start, read.at));
    for reads in reads.chunk_by(|a, b| a.block == b.block) {
        let Point { block, at } = reads[reads.len() - 1];
        if block != def.block && func.succ_blocks(block).all(is_dead_in) {
            ranges.insert(start, at);
            start = bounds[block].end;
        }
    }
    let last = dominators.preorder()[dominators.subtree_end(def.block) as usize - 1];
    ranges.insert(start, bounds[last].end);
    ranges.retain(|start, end| start < end);
    Lifetime(ranges)
}

#[derive(Clone, Copy)]
struct Point {
    block: Block,
    at: u32,
}

struct Read {
    point: Point,
    /// The index of the one before it of the same variable, or one that is out of range.
    earlier: u32,
}

struct Points<'a> {
    ids: &'a Table<Var, PackedOption<Member>>,
    bounds: Table<Block, Range<u32>>,
    defs: Table<Member, Point>,
    /// Each read, with the end of the range that it needs. A definition needs its own point.
    reads: Vec<Read>,
    last_read: Table<Member, u32>,
    total: u32,
}

impl<'a> Points<'a> {
    fn number(
        func: &Function,
        dominators: &Dominators,
        ids: &'a Table<Var, PackedOption<Member>>,
        count: usize,
    ) -> Self {
        let entry = Point { block: Block::ENTRY, at: 0 };
        let (bounds, defs, reads) =
            (func.block_table(0..0), Table::new(count, entry), Vec::with_capacity(4 * count));
        let mut points = Self { ids, bounds, defs, reads, last_read: Table::new(count, u32::MAX), total: 0 };
        for &param in func.params() {
            points.define(Some(param), entry);
        }
        let exit = Some(Block::EXIT).filter(|&exit| !dominators.is_reachable(exit));
        for block in dominators.preorder().iter().copied().chain(exit) {
            points.block(func, block);
        }
        points
    }

    fn block(&mut self, func: &Function, block: Block) {
        let (start, point) = (self.total, |at| Point { block, at });
        for &param in func.block_params(block) {
            self.define(Some(param), point(start));
        }
        let mut at = start;
        for stmt in func.stmts(block) {
            at += 2;
            func.each_operand(&stmt.inst, |operand| self.read(operand, point(at)));
            self.define(stmt.inst.dest(), point(at));
        }
        let end = at + 4;
        func.each_terminator_operand(block, |operand| self.read(operand, point(end - 2)));
        self.define(func.terminator(block).dest(), point(end - 1));
        for &edge in func.succs(block) {
            for &arg in func.args(edge) {
                self.read(arg, point(end_along(func, edge, end)));
            }
        }
        (self.bounds[block], self.total) = (start..end, end);
    }

    #[inline]
    fn define(&mut self, var: Option<Var>, point: Point) {
        if let Some(member) = var.and_then(|var| self.ids[var].expand()) {
            self.defs[member] = point;
            self.add_read(member, Point { at: point.at + 1, ..point });
        }
    }

    #[inline]
    fn read(&mut self, operand: Operand, point: Point) {
        if let Some(member) = operand.var().and_then(|var| self.ids[var].expand()) {
            self.add_read(member, point);
        }
    }

    #[inline]
    fn add_read(&mut self, member: Member, point: Point) {
        let earlier = std::mem::replace(&mut self.last_read[member], self.reads.len() as u32);
        self.reads.push(Read { point, earlier });
    }
}

/// How far a value that leaves along `edge` lives in the source, which ends at `block_end`.
#[inline]
fn end_along(func: &Function, edge: Edge, block_end: u32) -> u32 {
    block_end - u32::from(func.unwinds(edge))
}
