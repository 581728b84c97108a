//! Dataflow problems whose states are sets, with the gen and kill sets of textbooks.

use cfgopt_ir::{Analysis, Block, DependsOn, Function};

use crate::{BitSet, Problem, Solution, solve};

/// A problem in which each bit stands for a variable, a definition or the like.
pub trait SetProblem: Problem<State = BitSet> + Send + Sync + 'static {
    type Member;

    fn new(func: &Function) -> Self;

    fn member(&self, bit: usize) -> Self::Member;

    /// What the block's statements take out of the set.
    fn killed(&self, func: &Function, block: Block) -> Vec<Self::Member>;

    /// What is in the set after the block, whatever was in it before.
    fn generated(&self, func: &Function, block: Block) -> Vec<Self::Member> {
        let mut set = BitSet::default();
        self.transfer(func, block, &mut set);
        self.members(&set).collect()
    }

    fn members(&self, set: &BitSet) -> impl Iterator<Item = Self::Member> {
        set.iter().map(|bit| self.member(bit))
    }
}

/// A problem with its fixed point.
#[derive(Clone, Debug)]
pub struct Solved<P> {
    pub problem: P,
    pub solution: Solution<BitSet>,
}

impl<P: SetProblem> Analysis for Solved<P> {
    const DEPENDS_ON: DependsOn = DependsOn::Code;

    fn compute(func: &Function) -> Self {
        let problem = P::new(func);
        Self { solution: solve(func, &problem), problem }
    }
}

impl<P: SetProblem> Solved<P> {
    pub fn at_start(&self, block: Block) -> impl Iterator<Item = P::Member> {
        self.problem.members(&self.solution.at_start[block])
    }

    pub fn at_end(&self, block: Block) -> impl Iterator<Item = P::Member> {
        self.problem.members(&self.solution.at_end[block])
    }
}
