//! What ends the life of a fact about an expression.
//!
//! Assigning an operand does. So does what may write memory, for the loads and for all that reads a global or
//! addressed variable. Two named arrays never overlap, and neither holds a variable.

use cfgopt_ir::{Block, Const, Function, Inst, Operand, Table, Terminator, Var};
use rustc_hash::FxHashMap;

use crate::{BitSet, Direction, textual_var};

/// A group of facts that are killed together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kill {
    Reading(Var),
    /// The loads from a named array, or with `None` those through a pointer.
    Loads(Option<Operand>),
    ReadingMemory,
}

/// The array that a load or store is sure to stay within.
pub(crate) fn named_array(func: &Function, inst: Inst) -> Option<Operand> {
    let (Inst::Load { base, .. } | Inst::Store { base, .. }) = inst else { return None };
    let is_named = matches!(func.const_of(base), Some(Const::Array(_) | Const::Symbol(_)));
    (is_named && !inst.is_volatile()).then_some(base)
}

pub(crate) fn each_kill(func: &Function, inst: Inst, mut visit: impl FnMut(Kill)) {
    if inst.may_write_memory() {
        match named_array(func, inst) {
            Some(array) => [Some(array), None].map(Kill::Loads).into_iter().for_each(&mut visit),
            None => visit(Kill::ReadingMemory),
        }
    }
    if let Some(var) = crate::assigned(inst) {
        each_kill_by(func, var, visit);
    }
}

pub(crate) fn each_kill_by(func: &Function, assigned: Var, mut visit: impl FnMut(Kill)) {
    visit(Kill::Reading(textual_var(func, assigned)));
    if !func.is_register(assigned) {
        visit(Kill::Loads(None));
    }
}

/// Those of the phis or of the terminator, whichever a walk in `direction` meets first.
pub(crate) fn each_kill_on_entering(
    func: &Function,
    block: Block,
    direction: Direction,
    mut visit: impl FnMut(Kill),
) {
    if direction == Direction::Forward {
        for &param in func.block_params(block) {
            each_kill_by(func, param, &mut visit);
        }
    } else if let Terminator::Invoke(_) = func.terminator(block) {
        visit(Kill::ReadingMemory);
    }
}

/// The groups that what `inst` computes belongs to.
pub(crate) fn each_group(func: &Function, inst: Inst, mut visit: impl FnMut(Kill)) {
    func.each_operand(&inst, |operand| {
        if let Some(var) = operand.var() {
            each_group_reading(func, var, &mut visit);
        }
    });
    if let Inst::Load { .. } = inst {
        visit(Kill::Loads(named_array(func, inst)));
        visit(Kill::ReadingMemory);
    }
}

pub(crate) fn each_group_reading(func: &Function, var: Var, mut visit: impl FnMut(Kill)) {
    visit(Kill::Reading(textual_var(func, var)));
    if !func.is_register(var) {
        visit(Kill::ReadingMemory);
    }
}

/// Whether running `stmt` may change the value of what `computation` computes.
pub fn may_change(func: &Function, stmt: Inst, computation: Inst) -> bool {
    let mut is_killed = false;
    each_kill(func, stmt, |kill| each_group(func, computation, |group| is_killed |= group == kill));
    is_killed
}

/// The bits of the facts in each group.
#[derive(Clone, Debug)]
pub(crate) struct Groups {
    reading: Table<Var, BitSet>,
    loads: FxHashMap<Option<Operand>, BitSet>,
    reading_memory: BitSet,
    empty: BitSet,
}

impl Groups {
    pub(crate) fn new(func: &Function) -> Self {
        let empty = BitSet::default();
        let reading = func.var_table(empty.clone());
        Self { reading, loads: FxHashMap::default(), reading_memory: empty.clone(), empty }
    }

    pub(crate) fn add(&mut self, group: Kill, bit: usize) {
        match group {
            Kill::Reading(var) => self.reading[var].insert(bit),
            Kill::Loads(array) => self.loads.entry(array).or_default().insert(bit),
            Kill::ReadingMemory => self.reading_memory.insert(bit),
        }
    }

    pub(crate) fn get(&self, group: Kill) -> &BitSet {
        match group {
            Kill::Reading(var) => &self.reading[var],
            Kill::Loads(array) => self.loads.get(&array).unwrap_or(&self.empty),
            Kill::ReadingMemory => &self.reading_memory,
        }
    }
}
