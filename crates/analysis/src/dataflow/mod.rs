//! One solver for forward and backward dataflow problems on any lattice of finite height.
//!
//! It sweeps the blocks in flow order and visits only those whose input has changed, so an acyclic
//! graph takes one visit per block. A fact needs a sweep for each loop that it leaves, so in a deep nest every
//! other sweep starts from the inside. Unreachable blocks take part, as they do in textbooks.

mod assignments;
mod code_motion;
mod constants;
mod expressions;
mod from_uses;
mod interference;
mod kills;
mod liveness;
mod next_use;
mod reaching;
mod round_robin;
mod sets;

use std::collections::BinaryHeap;

pub use assignments::{AvailableAssignments, Holdings};
use cfgopt_ir::{Block, Edge, Function, Table};
pub use code_motion::{CodeMotion, MotionSets};
pub use constants::{Constancy, ConstantMap, Constants};
pub use expressions::{Available, Expressions, VeryBusy};
pub use interference::Interference;
pub use kills::may_change;
pub(crate) use kills::named_array;
pub use liveness::{LiveVariables, Liveness};
pub use next_use::{NextUse, NextUses, next_uses};
pub use reaching::{Definition, Reaching, ReachingDefinitions};
pub use round_robin::{round_robin, solve_round_robin};
pub use sets::{SetProblem, Solved};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    fn reversed(self) -> Self {
        if self == Self::Forward { Self::Backward } else { Self::Forward }
    }

    /// The edges that lead on from `block`, each with its far end.
    #[inline]
    fn onward(self, func: &Function, block: Block) -> impl Iterator<Item = (Edge, Block)> {
        let is_forward = self == Self::Forward;
        let edges = if is_forward { func.succs(block) } else { func.preds(block) };
        edges.iter().map(move |&edge| (edge, if is_forward { func.target(edge) } else { func.source(edge) }))
    }
}

/// A monotone dataflow problem.
pub trait Problem {
    type State: Clone;

    const DIRECTION: Direction;

    /// The state that changes nothing when it is joined.
    fn bottom(&self) -> Self::State;

    /// The state at `ENTRY` of a forward problem, or at `EXIT` of a backward one.
    fn boundary(&self) -> Self::State {
        self.bottom()
    }

    /// Merges `other` into `state`, and returns whether that changed it.
    fn join(&self, state: &mut Self::State, other: &Self::State) -> bool;

    /// Carries `state` through the block, in the problem's direction.
    fn transfer(&self, func: &Function, block: Block, state: &mut Self::State);

    /// Carries `state` along an edge, which may read phi operands and assign a call's result.
    fn transfer_edge(&self, _func: &Function, _edge: Edge, _state: &mut Self::State) {}
}

/// The fixed point of a problem.
#[derive(Clone, Debug)]
pub struct Solution<S> {
    /// The state at the top of each block, whatever the direction.
    pub at_start: Table<Block, S>,
    pub at_end: Table<Block, S>,
    /// How many times a block's transfer function ran.
    pub visits: usize,
}

impl<S> Solution<S> {
    fn new(direction: Direction, inputs: Table<Block, S>, outputs: Table<Block, S>, visits: usize) -> Self {
        match direction {
            Direction::Forward => Self { at_start: inputs, at_end: outputs, visits },
            Direction::Backward => Self { at_start: outputs, at_end: inputs, visits },
        }
    }
}

/// A solution in the making. Solvers differ only in which block they visit next.
struct Solver<'a, P: Problem> {
    func: &'a Function,
    problem: &'a P,
    /// The blocks in flow order, and the index of each in it.
    order: Vec<Block>,
    rank: Table<Block, usize>,
    inputs: Table<Block, P::State>,
    outputs: Table<Block, P::State>,
    visits: usize,
}

impl<'a, P: Problem> Solver<'a, P> {
    fn new(func: &'a Function, problem: &'a P) -> Self {
        let order = flow_order(func, P::DIRECTION);
        let mut rank = func.block_table(0);
        for (index, &block) in order.iter().enumerate() {
            rank[block] = index;
        }
        let mut inputs = func.block_table(problem.bottom());
        let outputs = inputs.clone();
        inputs[if P::DIRECTION == Direction::Forward { Block::ENTRY } else { Block::EXIT }] =
            problem.boundary();
        Self { func, problem, order, rank, inputs, outputs, visits: 0 }
    }

    /// Carries the input of the block at `index` on to its neighbours, and reports the index of each whose
    /// input that changes.
    #[inline]
    fn visit(&mut self, index: usize, mut changed: impl FnMut(usize)) {
        let (func, problem, block) = (self.func, self.problem, self.order[index]);
        self.visits += 1;
        let mut state = self.inputs[block].clone();
        problem.transfer(func, block, &mut state);
        for (edge, neighbour) in P::DIRECTION.onward(func, block) {
            let mut carried = state.clone();
            problem.transfer_edge(func, edge, &mut carried);
            if problem.join(&mut self.inputs[neighbour], &carried) {
                changed(self.rank[neighbour]);
            }
        }
        self.outputs[block] = state;
    }

    fn finish(self) -> Solution<P::State> {
        Solution::new(P::DIRECTION, self.inputs, self.outputs, self.visits)
    }
}

pub fn solve<P: Problem>(func: &Function, problem: &P) -> Solution<P::State> {
    /// Few nests need more sweeps than this.
    const PLAIN_SWEEPS: usize = 6;
    let mut solver = Solver::new(func, problem);
    let count = solver.order.len();
    let (mut is_queued, mut last_sweep) = (vec![true; count], vec![0; count]);
    let (mut waiting, mut sweep): (Vec<usize>, usize) = ((0..count).collect(), 0);
    while !waiting.is_empty() {
        sweep += 1;
        let goes_outward = sweep > PLAIN_SWEEPS && sweep % 2 == 1;
        // It is its own inverse.
        let priority = |index: usize| if goes_outward { index } else { count - index };
        let mut queue: BinaryHeap<usize> = waiting.drain(..).map(priority).collect();
        while let Some(index) = queue.pop().map(priority) {
            (is_queued[index], last_sweep[index]) = (false, sweep);
            solver.visit(index, |neighbour| {
                let is_in_time = if goes_outward { last_sweep[neighbour] < sweep } else { neighbour > index };
                match (std::mem::replace(&mut is_queued[neighbour], true), is_in_time) {
                    (true, _) => {}
                    (false, true) => queue.push(priority(neighbour)),
                    (false, false) => waiting.push(neighbour),
                }
            });
        }
    }
    solver.finish()
}

fn flow_order(func: &Function, direction: Direction) -> Vec<Block> {
    let reachable = func.reverse_postorder();
    let mut reached = func.block_set();
    reached.extend(reachable.iter().copied());
    // Unreachable blocks may lead to reachable ones, but never the other way.
    let unreachable = func.all_blocks().filter(|&block| !reached.contains(block));
    let mut order: Vec<Block> = unreachable.chain(reachable).collect();
    if direction == Direction::Backward {
        order.reverse();
    }
    order
}
