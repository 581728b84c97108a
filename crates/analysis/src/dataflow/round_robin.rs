//! Iteration without a worklist: every block in turn, round after round.

use cfgopt_ir::{Block, Function};

use super::Solver;
use crate::{Direction, Problem, Solution};

/// What [`solve`](crate::solve) gives, in the same order of blocks. The last round is the first in which
/// nothing new flows back to a block that has had its turn.
pub fn solve_round_robin<P: Problem>(func: &Function, problem: &P) -> Solution<P::State> {
    let (mut solver, mut is_unsettled) = (Solver::new(func, problem), true);
    while std::mem::take(&mut is_unsettled) {
        for index in 0..solver.order.len() {
            solver.visit(index, |neighbour| is_unsettled |= neighbour <= index);
        }
    }
    solver.finish()
}

/// The rounds as textbooks do them by hand: the starting values, and then the state after each round; the
/// last two are equal. Blocks go in layout order, reversed for a backward problem, and each sees the updates
/// before it.
pub fn round_robin<P: Problem<State: PartialEq>>(
    func: &Function,
    problem: &P,
) -> impl Iterator<Item = Solution<P::State>> {
    let mut order: Vec<Block> = func.all_blocks().collect();
    if P::DIRECTION == Direction::Backward {
        order.reverse();
    }
    let mut inputs = func.block_table(problem.bottom());
    inputs[order[0]] = problem.boundary();
    let mut outputs = inputs.clone();
    let start = Solution::new(P::DIRECTION, inputs.clone(), outputs.clone(), 0);
    let (mut visits, mut is_stable) = (0, false);
    let rounds = std::iter::from_fn(move || {
        if is_stable {
            return None;
        }
        is_stable = true;
        for &block in &order {
            let mut state = if block == order[0] { problem.boundary() } else { problem.bottom() };
            for (edge, earlier) in P::DIRECTION.reversed().onward(func, block) {
                let mut carried = outputs[earlier].clone();
                problem.transfer_edge(func, edge, &mut carried);
                problem.join(&mut state, &carried);
            }
            is_stable &= inputs[block] == state;
            inputs[block] = state.clone();
            problem.transfer(func, block, &mut state);
            is_stable &= outputs[block] == state;
            outputs[block] = state;
            visits += 1;
        }
        Some(Solution::new(P::DIRECTION, inputs.clone(), outputs.clone(), visits))
    });
    std::iter::once(start).chain(rounds)
}
