//! Available expressions, which every path has computed, and very busy ones, which every path will.
//!
//! An expression is the right side of an operation or load, as written.

use cfgopt_ir::{Addressing, Block, Edge, Function, Inst, Type, Var};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::kills::{Groups, Kill, each_group, each_kill, each_kill_by, each_kill_on_entering};
use crate::{BitSet, Direction, Problem, SetProblem, Solved};

pub type Available = Solved<Expressions<true>>;
pub type VeryBusy = Solved<Expressions<false>>;

/// The members are instructions whose destination says nothing but, where the text does, their type.
#[derive(Clone, Debug)]
pub struct Expressions<const FORWARD: bool> {
    all: IndexSet<Inst, FxBuildHasher>,
    stand_ins: StandIns,
    universe: BitSet,
    groups: Groups,
}

/// The first variable of each type.
type StandIns = FxHashMap<Type, Var>;

fn expression(func: &Function, stand_ins: &StandIns, inst: Inst) -> Option<Inst> {
    let dest = if inst.states_type() { stand_ins[&func[inst.dest()?].ty] } else { Var::from_u32(0) };
    expression_assigning(dest, inst)
}

/// The one form of the statements that give `dest` what `inst` computes, if that is an expression.
pub(super) fn expression_assigning(dest: Var, inst: Inst) -> Option<Inst> {
    match inst {
        _ if inst.has_effect() => None,
        Inst::Load { addressing: Addressing::Index, base, index, .. }
            if index == cfgopt_ir::Operand::ZERO =>
        {
            Some(Inst::Load { addressing: Addressing::Pointer, dest, base, index })
        }
        Inst::Unary { .. } | Inst::Binary { .. } | Inst::Load { .. } => Some(inst.with_dest(dest)),
        _ => None,
    }
}

impl<const FORWARD: bool> Expressions<FORWARD> {
    /// The bit of what `inst` computes.
    pub fn bit(&self, func: &Function, inst: Inst) -> Option<usize> {
        self.all.get_index_of(&expression(func, &self.stand_ins, inst)?)
    }

    pub(super) fn group(&self, kill: Kill) -> &BitSet {
        self.groups.get(kill)
    }

    /// The same, unless one of the `applied` kills takes it.
    fn survivor(&self, func: &Function, inst: Inst, applied: &FxHashSet<Kill>) -> Option<usize> {
        let (bit, mut is_killed) = (self.bit(func, inst)?, false);
        each_group(func, inst, |group| is_killed |= applied.contains(&group));
        (!is_killed).then_some(bit)
    }
}

impl Expressions<true> {
    /// Carries the set of available expressions past one statement.
    pub fn step(&self, func: &Function, inst: Inst, available: &mut BitSet) {
        if let Some(bit) = self.bit(func, inst) {
            available.insert(bit);
        }
        each_kill(func, inst, |kill| available.subtract(self.group(kill)));
    }
}

impl<const FORWARD: bool> Problem for Expressions<FORWARD> {
    type State = BitSet;

    const DIRECTION: Direction = if FORWARD { Direction::Forward } else { Direction::Backward };

    fn bottom(&self) -> BitSet {
        self.universe.clone()
    }

    fn boundary(&self) -> BitSet {
        BitSet::default()
    }

    fn join(&self, set: &mut BitSet, other: &BitSet) -> bool {
        set.intersect_with(other)
    }

    fn transfer(&self, func: &Function, block: Block, set: &mut BitSet) {
        each_kill_on_entering(func, block, Self::DIRECTION, |kill| set.subtract(self.group(kill)));
        // Against the flow, each kill is needed only once, however often a long block repeats it.
        let (stmts, mut survivors) = (func.stmts(block), Vec::new());
        let mut applied = FxHashSet::with_capacity_and_hasher(stmts.len(), FxBuildHasher);
        for index in 0..stmts.len() {
            let inst = stmts[if FORWARD { stmts.len() - 1 - index } else { index }].inst;
            // A statement computes before it assigns.
            if !FORWARD {
                survivors.extend(self.survivor(func, inst, &applied));
            }
            each_kill(func, inst, |kill| {
                if applied.insert(kill) {
                    set.subtract(self.group(kill));
                }
            });
            if FORWARD {
                survivors.extend(self.survivor(func, inst, &applied));
            }
        }
        for bit in survivors {
            set.insert(bit);
        }
        each_kill_on_entering(func, block, Self::DIRECTION.reversed(), |kill| set.subtract(self.group(kill)));
    }

    fn transfer_edge(&self, func: &Function, edge: Edge, set: &mut BitSet) {
        if let Some(result) = func.assigned_on(edge) {
            each_kill_by(func, result, |kill| set.subtract(self.group(kill)));
        }
    }
}

impl<const FORWARD: bool> SetProblem for Expressions<FORWARD> {
    type Member = Inst;

    fn new(func: &Function) -> Self {
        let stand_ins = func.vars().rev().map(|var| (func[var].ty, var)).collect();
        let all: IndexSet<Inst, _> =
            func.all_stmts().filter_map(|stmt| expression(func, &stand_ins, stmt.inst)).collect();
        let mut groups = Groups::new(func);
        for (bit, &inst) in all.iter().enumerate() {
            each_group(func, inst, |group| groups.add(group, bit));
        }
        Self { universe: (0..all.len()).collect(), all, stand_ins, groups }
    }

    fn member(&self, bit: usize) -> Inst {
        self.all[bit]
    }

    fn killed(&self, func: &Function, block: Block) -> Vec<Inst> {
        let mut killed = BitSet::default();
        let mut add = |kill| {
            killed.union_with(self.group(kill));
        };
        each_kill_on_entering(func, block, Direction::Forward, &mut add);
        each_kill_on_entering(func, block, Direction::Backward, &mut add);
        for stmt in func.stmts(block) {
            each_kill(func, stmt.inst, &mut add);
        }
        if FORWARD {
            let mut computed_again = BitSet::default();
            self.transfer(func, block, &mut computed_again);
            killed.subtract(&computed_again);
        }
        self.members(&killed).collect()
    }
}
