//! Next-use information, by one backward scan of a block, which starts from what is live at its end. Linear.

use cfgopt_ir::{Block, Function, Inst, Operand, Site, Terminator, Var};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::liveness::may_read_variables;
use crate::{BitSet, Liveness};

/// What becomes of the value that a variable has just after a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NextUse {
    /// This statement of the block is the next to read it by name.
    At(Site),
    /// None does, but another block, a callee or a load may.
    Live,
    Dead,
}

/// A statement, with the variable that it assigns and then those that it reads.
pub type NextUses = (Site, Vec<(Var, NextUse)>);

/// For the phis, statements and terminator of a block, in order.
pub fn next_uses(func: &Function, block: Block) -> Vec<NextUses> {
    let liveness = func.analysis::<Liveness>();
    let mut scan = Scan {
        func,
        liveness: &liveness,
        at_end: &liveness.solution.at_end[block],
        found: FxHashMap::default(),
        memory_reads: 0,
    };
    let mut rows = vec![(Site::Terminator, scan.terminator(block))];
    for id in func.inst_ids(block).rev() {
        rows.push((Site::Stmt(id), scan.stmt(Site::Stmt(id), func[id].inst)));
    }
    for (index, &param) in func.block_params(block).iter().enumerate().rev() {
        rows.push((Site::Param(index as u32), vec![(param, scan.next_use(param))]));
    }
    rows.reverse();
    rows
}

struct Scan<'a> {
    func: &'a Function,
    liveness: &'a Liveness,
    at_end: &'a BitSet,
    /// With the number of `memory_reads` when it was found.
    found: FxHashMap<Var, (NextUse, usize)>,
    memory_reads: usize,
}

impl Scan<'_> {
    fn liveness_in(&self, live: &BitSet, var: Var) -> NextUse {
        let is_live = self.liveness.problem.bits[var].is_some_and(|bit| live.contains(bit as usize));
        if is_live { NextUse::Live } else { NextUse::Dead }
    }

    fn next_use(&self, var: Var) -> NextUse {
        match self.found.get(&var).copied().unwrap_or_else(|| (self.liveness_in(self.at_end, var), 0)) {
            (NextUse::Dead, then) if then < self.memory_reads && !self.func.is_register(var) => NextUse::Live,
            (next, _) => next,
        }
    }

    fn stmt(&mut self, site: Site, inst: Inst) -> Vec<(Var, NextUse)> {
        let mut reads = Vec::new();
        if let Inst::LoadVar { cell, .. } = inst {
            reads.push(cell);
        }
        self.func.each_operand(&inst, |operand| reads.extend(operand.var()));
        let row = self.pass(site, crate::assigned(inst), &reads);
        self.memory_reads += usize::from(may_read_variables(inst));
        row
    }

    fn terminator(&mut self, block: Block) -> Vec<(Var, NextUse)> {
        let (func, mut reads) = (self.func, Vec::new());
        func.each_terminator_operand(block, |operand: Operand| reads.extend(operand.var()));
        let mut row = self.pass(Site::Terminator, None, &reads);
        self.memory_reads += usize::from(matches!(func.terminator(block), Terminator::Invoke(_)));
        // A call that can unwind assigns on one edge only, so the old value may live on.
        if let Some(result) = func.terminator(block).dest() {
            row.retain(|&(var, _)| var != result);
            row.insert(0, (result, self.liveness_in(&self.liveness.on_return(func, block), result)));
        }
        row
    }

    /// Notes what holds after the statement, and moves to just before it.
    fn pass(&mut self, site: Site, dest: Option<Var>, reads: &[Var]) -> Vec<(Var, NextUse)> {
        let mentioned: IndexSet<Var> = dest.iter().chain(reads).copied().collect();
        let row = mentioned.into_iter().map(|var| (var, self.next_use(var))).collect();
        self.found.extend(dest.map(|dest| (dest, (NextUse::Dead, self.memory_reads))));
        self.found.extend(reads.iter().map(|&var| (var, (NextUse::At(site), self.memory_reads))));
        row
    }
}

impl Liveness {
    /// What is live once the call that ends `block` has returned and assigned its result.
    pub(super) fn on_return(&self, func: &Function, block: Block) -> BitSet {
        let edge = func.succs(block)[0];
        let mut live = self.solution.at_start[func.target(edge)].clone();
        for bit in func.args(edge).iter().filter_map(|arg| self.problem.bits[arg.var()?]) {
            live.insert(bit as usize);
        }
        live
    }
}
