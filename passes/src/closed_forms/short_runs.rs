//! Where each instruction counts, lets the runs that are too short to pay for the formulas leave before them.
//!
//! ```text
//!   the tests of trip 1  ─►  the tests of trip 2  ─►  the formulas
//!            ▼                        ▼
//!          trip 1               trips 1 and 2
//! ```
//!
//! All these are whole copies of the loop, which has no effects. `dce` leaves only the tests in the upper
//! row, and `gvn` decides those in the lower.

use cfgopt_analysis::Loops;
use cfgopt_ir::{Block, Condition, Edge, Function, Terminator};

use crate::support::Duplicator;
use crate::support::counters::{Counters, Cycle};
use crate::support::formula::{Formula, Proviso};
use crate::support::loops::{can_copy_loop, loop_size};

/// The instructions of a test: a literal or a step, a comparison and a branch.
const TEST: usize = 3;
const MAX_TRIPS: usize = 6;
/// A larger loop costs more than any formula, in one trip.
const MAX_LOOP_SIZE: usize = 40;

/// For how many trips the loop is cheaper than the formulas with the tests before them.
pub(super) fn trips<'a>(
    counters: &Counters<'_>,
    cycle: Cycle,
    results: impl Iterator<Item = &'a Formula>,
    provisos: &'a [Proviso],
) -> usize {
    let Counters { func, ref loops, target, .. } = *counters;
    let size = loop_size(func, loops, cycle.of);
    if !target.costs.counts_instructions
        || size > MAX_LOOP_SIZE
        || !can_copy_loop(func, loops, cycle.of, target)
    {
        return 0;
    }
    let tested = provisos.iter().flat_map(|Proviso(_, lhs, rhs)| [lhs, rhs]);
    // The formulas end in a jump. Tests that start from literals make up for it, by sharing one.
    let jump = usize::from(!func.args(cycle.entry).iter().all(|first| first.is_const()));
    let cost = Formula::instructions(tested.chain(results)) + (TEST - 1) * provisos.len() + jump;
    // A comparison is an instruction, and so was the jump back of a loop that rotation has given a guard.
    let is_fused =
        |&&block: &&Block| matches!(func.terminator(block), Terminator::Branch(Condition::Compare(..)));
    let trip =
        size + loops.blocks(cycle.of).iter().filter(is_fused).count() + usize::from(cycle.is_guarded(func));
    // The guard still needs that of the counter.
    let first_values = func.block_params(cycle.header).len() - 1;
    (0..MAX_TRIPS).find(|short| cost + TEST * short <= trip * (short + 1) + first_values).unwrap_or(MAX_TRIPS)
}

/// The loop's `entry` must lead to its formulas by now, and its only exit to `after`.
pub(super) fn keep(
    func: &mut Function,
    duplicator: &mut Duplicator,
    loops: &Loops,
    cycle: Cycle,
    after: Block,
    trips: usize,
) {
    let slow_way = func.preds(cycle.header).iter().find(|&&edge| edge != cycle.back);
    let first_values = func.args(*slow_way.expect("the loop keeps a way in")).to_vec();
    let (formulas, blocks, mut anchor) = (func.target(cycle.entry), loops.blocks(cycle.of), cycle.preheader);
    let restart = |func: &mut Function, edge: Edge| {
        func.redirect(edge, cycle.header, &first_values).expect("the loop's edges were found movable");
    };
    restart(func, cycle.entry);
    let mut onward = cycle.entry;
    for made in 1..=trips {
        onward = duplicator.peel(func, blocks, onward, &mut anchor);
        let copies = std::iter::successors(Some(anchor), |&copy| func.prev_block(copy)).take(blocks.len());
        let exit = copies.flat_map(|copy| func.succs(copy)).copied().find(|&edge| func.target(edge) == after);
        let mut way = exit.expect("a copy has the loop's exit");
        restart(func, way);
        for _ in 0..made {
            way = duplicator.peel(func, blocks, way, &mut anchor);
        }
    }
    func.redirect(onward, formulas, &[]).expect("the loop's edges were found movable");
}
