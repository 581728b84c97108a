//! A hash of what a function looks like, whatever its handles are.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use rustc_hash::FxHasher;

use crate::{Condition, Function, Inst, Operand, Terminator};

impl Function {
    /// Equal for two states of a function that differ only in the identity of blocks, edges and
    /// variables, as when one pass undoes the work of another.
    pub fn fingerprint(&self) -> u64 {
        let mut position = self.block_table(0);
        for (index, block) in self.all_blocks().enumerate() {
            position[block] = index;
        }
        let mut hasher = FxHasher::default();
        let (mut first_seen, mut seen) = (self.var_table(None), 0_u32);
        let mut hash_operand = |hasher: &mut FxHasher, operand: Operand| match operand.var() {
            Some(var) => first_seen[var]
                .get_or_insert_with(|| {
                    seen += 1;
                    seen
                })
                .hash(hasher),
            None => operand.hash(hasher),
        };
        for &param in self.params() {
            hash_operand(&mut hasher, param.into());
        }
        for block in self.all_blocks() {
            self.each_block_dest(block, |var| hash_operand(&mut hasher, var.into()));
            self.each_block_operand(block, |operand| hash_operand(&mut hasher, operand));
            for stmt in self.stmts(block) {
                discriminant(&stmt.inst).hash(&mut hasher);
                match stmt.inst {
                    Inst::Unary { op, .. } => op.hash(&mut hasher),
                    Inst::Binary { op, .. } => op.hash(&mut hasher),
                    Inst::Builtin { op, .. } => op.hash(&mut hasher),
                    _ => {}
                }
            }
            discriminant(&self.terminator(block)).hash(&mut hasher);
            if let Terminator::Branch(Condition::Compare(op, ..)) = self.terminator(block) {
                op.hash(&mut hasher);
            }
            for succ in self.succ_blocks(block) {
                position[succ].hash(&mut hasher);
            }
            self.fallthrough(block).is_some().hash(&mut hasher);
        }
        hasher.finish()
    }
}
