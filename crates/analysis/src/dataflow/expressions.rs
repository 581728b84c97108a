//! Available expressions, which every path has computed, and very busy ones, which every path will.
//!
//! An expression is the right side of an operation or load, as written. Assigning an operand kills
//! it. What may write memory kills the loads, and all that reads a global or addressed variable.

use cfgopt_ir::{Addressing, Block, Edge, Function, Inst, Table, Terminator, Type, Var};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::{BitSet, Direction, Problem, SetProblem, Solved, textual_var};

pub type Available = Solved<Expressions<true>>;
pub type VeryBusy = Solved<Expressions<false>>;

/// The members are instructions whose destination says nothing but, where the text does, their type.
#[derive(Clone, Debug)]
pub struct Expressions<const FORWARD: bool> {
    all: IndexSet<Inst, FxBuildHasher>,
    stand_ins: StandIns,
    universe: BitSet,
    reading: Table<Var, BitSet>,
    loads: BitSet,
    reading_memory: BitSet,
}

/// The first variable of each type.
type StandIns = FxHashMap<Type, Var>;

fn expression(func: &Function, stand_ins: &StandIns, inst: Inst) -> Option<Inst> {
    let dest = if inst.states_type() { stand_ins[&func[inst.dest()?].ty] } else { Var::from_u32(0) };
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

/// A group of expressions that are killed together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kill {
    Reading(Var),
    Loads,
    ReadingMemory,
}

fn each_kill(func: &Function, inst: Inst, mut visit: impl FnMut(Kill)) {
    if inst.may_write_memory() {
        visit(Kill::ReadingMemory);
    }
    if let Some(var) = crate::assigned(inst) {
        each_kill_by(func, var, visit);
    }
}

fn each_kill_by(func: &Function, assigned: Var, mut visit: impl FnMut(Kill)) {
    visit(Kill::Reading(textual_var(func, assigned)));
    if !func.is_register(assigned) {
        visit(Kill::Loads);
    }
}

/// Those of the phis or of the terminator, whichever a walk in `direction` meets first.
fn each_kill_on_entering(func: &Function, block: Block, direction: Direction, mut visit: impl FnMut(Kill)) {
    if direction == Direction::Forward {
        for &param in func.block_params(block) {
            each_kill_by(func, param, &mut visit);
        }
    } else if let Terminator::Invoke(_) = func.terminator(block) {
        visit(Kill::ReadingMemory);
    }
}

impl<const FORWARD: bool> Expressions<FORWARD> {
    fn group(&self, kill: Kill) -> &BitSet {
        match kill {
            Kill::Reading(var) => &self.reading[var],
            Kill::Loads => &self.loads,
            Kill::ReadingMemory => &self.reading_memory,
        }
    }

    /// The bit of what `inst` computes, unless one of the `applied` kills takes it.
    fn survivor(&self, func: &Function, inst: Inst, applied: &FxHashSet<Kill>) -> Option<usize> {
        let bit = self.all.get_index_of(&expression(func, &self.stand_ins, inst)?)?;
        let takes = |kill| applied.contains(&kill) && self.group(kill).contains(bit);
        let mut is_killed = takes(Kill::Loads) || takes(Kill::ReadingMemory);
        func.each_operand(&inst, |operand| {
            is_killed |= operand.var().is_some_and(|var| takes(Kill::Reading(textual_var(func, var))));
        });
        (!is_killed).then_some(bit)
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
        let mut reading = func.var_table(BitSet::default());
        let (mut loads, mut reading_memory) = <(BitSet, BitSet)>::default();
        for (bit, inst) in all.iter().enumerate() {
            func.each_operand(inst, |operand| {
                let Some(var) = operand.var() else { return };
                reading[textual_var(func, var)].insert(bit);
                if !func.is_register(var) {
                    reading_memory.insert(bit);
                }
            });
            if let Inst::Load { .. } = inst {
                loads.insert(bit);
            }
        }
        reading_memory.union_with(&loads);
        Self { universe: (0..all.len()).collect(), all, stand_ins, reading, loads, reading_memory }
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
