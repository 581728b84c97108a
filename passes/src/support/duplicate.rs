//! Copies blocks within a function.
//!
//! A copy assigns the same variables as its original, which is always right once variables may be
//! assigned twice. So passes copy freely, and SSA is rebuilt once at the end. Variables that never
//! leave their block get new versions instead, which often spares that.

use cfgopt_ir::{Block, Claim, Edge, EdgeKind, Function, Inst, Operand, Set, Var};
use cfgopt_target::Description;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Defs;
use super::loops::lead_to;
use crate::Context;

/// Whether a copy of the block can stand in for it.
pub(crate) fn can_duplicate(func: &Function, block: Block, target: &Description) -> bool {
    let allocates = || func.stmts(block).iter().any(|stmt| matches!(stmt.inst, Inst::Alloc { .. }));
    if target.allocates_by_text && allocates() {
        return false;
    }
    block.is_real()
        && !func.catches(block)
        && !func.is_address_taken(block)
        && func
            .succs(block)
            .iter()
            .all(|&edge| !func.is_preserved(edge) && func.edge_kind(edge) != EdgeKind::Computed)
}

pub(crate) struct Duplicator {
    /// In SSA: the variables that are read outside the block that defines them.
    shared: Option<Set<Var>>,
    versions: FxHashMap<Var, Var>,
    /// The shared variables that now have several definitions.
    to_repair: FxHashSet<Var>,
}

impl Duplicator {
    pub(crate) fn new(func: &Function) -> Self {
        let shared = func.is_ssa().then(|| {
            let (defs, mut shared) = (Defs::of(func), func.var_set());
            for block in func.all_blocks() {
                func.each_block_operand(block, |operand| {
                    shared.extend(operand.var().filter(|_| defs.block(operand) != block))
                });
            }
            shared
        });
        Self { shared, versions: FxHashMap::default(), to_repair: FxHashSet::default() }
    }

    /// A copy of `block`, placed after `anchor`, with the same successors and no predecessor yet.
    pub(crate) fn copy(&mut self, func: &mut Function, block: Block, anchor: Block) -> Block {
        let copy = func.new_block_after(anchor);
        func.set_block_pos(copy, func.block_pos(block));
        func.set_label(copy, func.label(block).with_claim(Claim::Derived));
        for index in 0..func.block_params(block).len() {
            func.add_param(copy, func.block_params(block)[index], |_| Operand::ZERO);
        }
        for id in func.inst_ids(block) {
            func.push(copy, func[id].inst, func[id].pos);
        }

        let targets: SmallVec<[Block; 2]> = func.succ_blocks(block).collect();
        func.terminate(copy, func.terminator(block), func.terminator_pos(block), &targets);
        for slot in 0..targets.len() {
            let args: SmallVec<[Operand; 4]> = func.args(func.succs(block)[slot]).into();
            func.set_args(func.succs(copy)[slot], &args);
        }
        self.rename_locals(func, copy);
        copy
    }

    /// The copy of each of `blocks`, placed after `anchor`, which moves to the last. Edges between the
    /// blocks, which must be movable, lead from copy to copy.
    pub(crate) fn copy_all(
        &mut self,
        func: &mut Function,
        blocks: &[Block],
        anchor: &mut Block,
    ) -> FxHashMap<Block, Block> {
        let mut copies = FxHashMap::default();
        for &block in blocks {
            *anchor = self.copy(func, block, *anchor);
            copies.insert(block, *anchor);
        }
        for block in blocks {
            for edge in func.succs(copies[block]).to_vec() {
                if let Some(&copy) = copies.get(&func.target(edge)) {
                    lead_to(func, edge, copy);
                }
            }
        }
        copies
    }

    /// Sends `entry` through a copy of a loop's `blocks`, header first. The loop must have one back edge.
    /// Returns the new way into it.
    pub(crate) fn peel(
        &mut self,
        func: &mut Function,
        blocks: &[Block],
        entry: Edge,
        anchor: &mut Block,
    ) -> Edge {
        let header = self.copy_all(func, blocks, anchor)[&blocks[0]];
        let next_entry = func.preds(header)[0];
        lead_to(func, next_entry, blocks[0]);
        lead_to(func, entry, header);
        next_entry
    }

    fn rename_locals(&mut self, func: &mut Function, copy: Block) {
        let Some(shared) = &self.shared else { return };
        let mut dests: SmallVec<[Var; 16]> = SmallVec::new();
        func.each_block_dest(copy, |dest| dests.push(dest));
        self.versions.clear();
        for dest in dests {
            if shared.contains(dest) {
                self.to_repair.insert(dest);
            } else {
                self.versions.insert(dest, func.new_version(dest));
            }
        }
        let renamed = |var: Var| self.versions.get(&var).copied().unwrap_or(var);
        cfgopt_ir::Raw(func).map_block_vars(copy, renamed);
    }

    /// How many variables will need new phis, if the block is copied too.
    pub(crate) fn repairs_with(&self, func: &Function, block: Block) -> usize {
        let is_shared = |var| self.shared.as_ref().is_some_and(|shared| shared.contains(var));
        let mut repairs = self.to_repair.len();
        func.each_block_dest(block, |dest| {
            repairs += usize::from(is_shared(dest) && !self.to_repair.contains(&dest))
        });
        repairs
    }

    /// Puts the function back into SSA, if it was.
    pub(crate) fn finish(self, func: &mut Function, context: &mut Context<'_>) {
        if !self.to_repair.is_empty() {
            super::into_ssa::rebuild(func, context);
        }
    }
}
