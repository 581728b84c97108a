//! Global common subexpressions: an expression or load that is available is not computed again.
//!
//! ```text
//!   x = a + b  ↘                   t = a + b; x = t  ↘
//!                z = a + b   ⇒                         z = t
//!   y = a + b  ↗                   t = a + b; y = t  ↗
//! ```
//!
//! If one variable has the value on every path, that is copied, and no temporary is made. Needs ordinary
//! variables. A few bit-vector problems for each round, and the rounds are capped.

use cfgopt_analysis::{Available, AvailableAssignments, BitSet, Direction, Dominators, Problem, solve};
use cfgopt_ir::{Block, Function, InstId, Table};
use rustc_hash::FxHashMap;

use super::sharing::{Sharing, expression_types};
use super::{Scope, copies, near_misses, to_fixed_point};
use crate::{Context, Pass};

pub(crate) fn pass() -> Pass {
    super::pass("global-cse", "Reuse each expression or load that every path has computed", run).alias("cse")
}

fn run(func: &mut Function, context: &Context<'_>) {
    // Bypassing a temporary can make two more expressions equal, as `a[t1]` and `a[t2]`.
    to_fixed_point(func, context, |func| {
        let mut sharing = from_holders(func, context);
        if sharing.is_empty() {
            sharing = through_temporaries(func, context);
        }
        let has_work = !sharing.is_empty();
        let copied_to = sharing.apply(func);
        copies::bypass_temporaries(func, Scope::Function, &copied_to, context);
        has_work
    });
    if context.explains() {
        near_misses::of_expressions(func, Scope::Function, |_| Some("not every path here has"), context);
    }
}

fn from_holders(func: &Function, context: &Context<'_>) -> Sharing {
    let (available, mut sharing) = (func.analysis::<AvailableAssignments>(), Sharing::default());
    for &block in func.analysis::<Dominators>().preorder() {
        let mut holdings = available.at_start(func, block);
        for id in func.inst_ids(block) {
            if let Some(holder) = holdings.holder(func[id].inst) {
                sharing.reuse(func, id, holder, context);
            }
            holdings.step(func[id].inst);
        }
    }
    sharing
}

fn through_temporaries(func: &mut Function, context: &Context<'_>) -> Sharing {
    let (computations, mut sharing) = (Computations::of(func), Sharing::default());
    let (mut needed, mut temporaries) = (solve(func, &computations).at_end, FxHashMap::default());
    for block in func.blocks().collect::<Vec<_>>() {
        for computation @ &Computation { id, bit, is_redundant } in computations.0[block].iter().rev() {
            if is_redundant || needed[block].contains(bit) {
                let ty = func[func[id].inst.dest().expect("it computes a value")].ty;
                let temporary = *temporaries.entry(bit).or_insert_with(|| sharing.temporary(func, ty));
                if is_redundant {
                    sharing.reuse(func, id, temporary, context);
                } else {
                    sharing.save(func, id, temporary, context);
                }
            }
            computation.step_back(&mut needed[block]);
        }
    }
    sharing
}

#[derive(Clone)]
struct Computation {
    id: InstId,
    /// That of its expression.
    bit: usize,
    is_redundant: bool,
}

impl Computation {
    fn step_back(&self, needed: &mut BitSet) {
        if self.is_redundant { needed.insert(self.bit) } else { needed.remove(self.bit) }
    }
}

/// Those of each reachable block. As a problem: the expressions whose temporaries will be live.
struct Computations(Table<Block, Vec<Computation>>);

impl Computations {
    fn of(func: &Function) -> Self {
        let Available { problem, solution } = &*func.analysis::<Available>();
        let types = expression_types(func, |inst| problem.bit(func, inst));
        let mut found = func.block_table(Vec::new());
        for &block in func.analysis::<Dominators>().preorder() {
            let mut available = solution.at_start[block].clone();
            for id in func.inst_ids(block) {
                if let Some(bit) = problem.bit(func, func[id].inst).filter(|bit| types.contains_key(bit)) {
                    found[block].push(Computation { id, bit, is_redundant: available.contains(bit) });
                }
                problem.step(func, func[id].inst, &mut available);
            }
        }
        Self(found)
    }
}

impl Problem for Computations {
    type State = BitSet;

    const DIRECTION: Direction = Direction::Backward;

    fn bottom(&self) -> BitSet {
        BitSet::default()
    }

    fn join(&self, needed: &mut BitSet, other: &BitSet) -> bool {
        needed.union_with(other)
    }

    fn transfer(&self, _: &Function, block: Block, needed: &mut BitSet) {
        for computation in self.0[block].iter().rev() {
            computation.step_back(needed);
        }
    }
}
