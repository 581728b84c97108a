//! Available expressions, which every path has computed, and very busy ones, which every path will.
//!
//! An expression is the right side of an operation or load, as written. Assigning an operand kills
//! it. What may write memory kills the loads, and all that reads a global or addressed variable.

use cfgopt_ir::{Block, Edge, Function, Inst, Notation, Table, Terminator, Var};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::{BitSet, Direction, Problem, SetProblem, Solved, textual_var};

pub type Available = Solved<Expressions<true>>;
pub type VeryBusy = Solved<Expressions<false>>;

/// The members are instructions with their destination blanked.
#[derive(Clone, Debug)]
pub struct Expressions<const FORWARD: bool> {
    all: IndexSet<Inst, FxBuildHasher>,
    universe: BitSet,
    reading: Table<Var, BitSet>,
    loads: BitSet,
    reading_memory: BitSet,
}

fn expression(inst: Inst) -> Option<Inst> {
    let dest = Var::from_u32(0);
    match inst {
        Inst::Load { base, index, .. } if index == cfgopt_ir::Operand::ZERO => {
            Some(Inst::Load { notation: Notation::Pointer, dest, base, index })
        }
        Inst::Unary { .. } | Inst::Binary { .. } | Inst::Load { .. } => Some(inst.with_dest(dest)),
        _ => None,
    }
}

impl<const FORWARD: bool> Expressions<FORWARD> {
    fn each_kill(&self, func: &Function, inst: Inst, mut visit: impl FnMut(&BitSet)) {
        if matches!(inst, Inst::Store { .. } | Inst::Free { .. } | Inst::Call(_)) {
            visit(&self.reading_memory);
        }
        self.each_kill_by(func, crate::assigned(inst), visit);
    }

    fn each_kill_by(&self, func: &Function, assigned: Option<Var>, mut visit: impl FnMut(&BitSet)) {
        if let Some(var) = assigned {
            visit(&self.reading[textual_var(func, var)]);
            if !func.is_register(var) {
                visit(&self.loads);
            }
        }
    }

    fn kill_at_ends(&self, func: &Function, block: Block, at_start: bool, mut visit: impl FnMut(&BitSet)) {
        if at_start {
            func.block_params(block)
                .iter()
                .for_each(|&param| self.each_kill_by(func, Some(param), &mut visit));
        } else if let Terminator::Invoke(_) = func.terminator(block) {
            visit(&self.reading_memory);
        }
    }

    /// The bit of what `inst` computes, unless one of the `applied` kill sets has it.
    fn survivor(&self, func: &Function, inst: Inst, applied: &FxHashSet<*const BitSet>) -> Option<usize> {
        let bit = self.all.get_index_of(&expression(inst)?)?;
        let kills = |killed: &BitSet| killed.contains(bit) && applied.contains(&std::ptr::from_ref(killed));
        let mut is_killed = kills(&self.loads) || kills(&self.reading_memory);
        func.each_operand(&inst, |operand| {
            is_killed |= operand.var().is_some_and(|var| kills(&self.reading[textual_var(func, var)]))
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
        self.kill_at_ends(func, block, FORWARD, |killed| set.subtract(killed));
        // Against the flow, each kill set is needed only once, however often a long block assigns its variable.
        let (stmts, mut survivors) = (func.stmts(block), Vec::new());
        let mut applied = FxHashSet::with_capacity_and_hasher(stmts.len(), FxBuildHasher);
        for index in 0..stmts.len() {
            let inst = stmts[if FORWARD { stmts.len() - 1 - index } else { index }].inst;
            // A statement computes before it assigns.
            survivors.extend((!FORWARD).then(|| self.survivor(func, inst, &applied)).flatten());
            self.each_kill(func, inst, |killed| {
                if applied.insert(std::ptr::from_ref(killed)) {
                    set.subtract(killed);
                }
            });
            survivors.extend(FORWARD.then(|| self.survivor(func, inst, &applied)).flatten());
        }
        survivors.into_iter().for_each(|bit| set.insert(bit));
        self.kill_at_ends(func, block, !FORWARD, |killed| set.subtract(killed));
    }

    fn transfer_edge(&self, func: &Function, edge: Edge, set: &mut BitSet) {
        self.each_kill_by(func, func.assigned_on(edge), |killed| set.subtract(killed));
    }
}

impl<const FORWARD: bool> SetProblem for Expressions<FORWARD> {
    type Member = Inst;

    fn new(func: &Function) -> Self {
        let all: IndexSet<Inst, _> = func.all_stmts().filter_map(|stmt| expression(stmt.inst)).collect();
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
        Self { universe: (0..all.len()).collect(), all, reading, loads, reading_memory }
    }

    fn member(&self, bit: usize) -> Inst {
        self.all[bit]
    }

    fn killed(&self, func: &Function, block: Block) -> Vec<Inst> {
        let mut killed = BitSet::default();
        for at_start in [true, false] {
            self.kill_at_ends(func, block, at_start, |more| _ = killed.union_with(more));
        }
        for stmt in func.stmts(block) {
            self.each_kill(func, stmt.inst, |more| _ = killed.union_with(more));
        }
        if FORWARD {
            let mut computed_again = BitSet::default();
            self.transfer(func, block, &mut computed_again);
            killed.subtract(&computed_again);
        }
        self.members(&killed).collect()
    }
}
