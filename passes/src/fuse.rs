//! Folds a temporary into the only statement that reads it, where TAC has a form for the two together.
//!
//! ```text
//!   t = a < b; if t goto L   ⇒   if a < b goto L            t = a + i; x = *t   ⇒   x = a[i]
//! ```
//!
//! An access to bytes takes in a constant offset whoever else reads the sum, since a machine adds it for
//! nothing, and a sum that is shared holds a register. Run early, it leaves less for other passes to walk, and
//! run late, it finds what they have brought together. Needs SSA. Linear.

use cfgopt_ir::{
    Addressing, BinaryOp, Block, Condition, Function, Inst, InstId, Operand, Scalar, Set, Symbols, Table,
};
use cfgopt_ir::{Terminator, Var};

use crate::support::induction::{MAX_ADDITIONS, addition};
use crate::support::{Defs, use_counts};
use crate::{At, Context, Needs, Param, Pass};

const EARLY: Param = Param {
    name: "early",
    default: 0,
    max: 1,
    summary: "do nothing where a comparison stays an instruction, which later passes could share or hoist",
};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("fuse", "Fold comparisons into branches, and sums into loads and stores", run)
        .param(EARLY)
        .needs(Needs::Ssa)
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    if context.get(EARLY) == 1 && context.target.costs.counts_instructions {
        return;
    }
    let (defs, uses) = (Defs::of(func), use_counts(func));
    let mut fuser = Fuser { defs, uses, fused: func.var_set(), homes: func.block_set() };
    let blocks: Vec<Block> = func.blocks().collect();
    for &block in &blocks {
        if context.target.has_indexing {
            for id in func.inst_ids(block) {
                if let Inst::Load { .. } | Inst::Store { .. } = func[id].inst {
                    fuser.offset(func, id, context);
                    fuser.access(func, block, id, context);
                }
            }
        }
        fuser.branch(func, block, context);
    }
    for block in blocks.into_iter().filter(|&block| fuser.homes.contains(block)) {
        func.retain(block, |_, stmt| stmt.inst.dest().is_none_or(|dest| !fuser.fused.contains(dest)));
    }
}

struct Fuser {
    defs: Defs,
    uses: Table<Var, u32>,
    /// The variables whose definitions are to go, and the blocks that hold those.
    fused: Set<Var>,
    homes: Set<Block>,
}

impl Fuser {
    /// The operation of `block` that computes `operand`, if nothing else reads that.
    fn operation(
        &self,
        func: &Function,
        block: Block,
        operand: Operand,
    ) -> Option<(BinaryOp, Operand, Operand)> {
        operand.var().filter(|&var| self.uses[var] == 1 && self.defs.block(operand) == block)?;
        let Inst::Binary { op, lhs, rhs, .. } = self.defs.inst(func, operand)? else { return None };
        Some((op, lhs, rhs))
    }

    /// Notes that the definition of `temporary` is to go, since `reader` has taken it in.
    fn absorb(&mut self, func: &Function, temporary: Operand, reader: At, context: &Context<'_>) {
        let var = temporary.var().expect("an operation defines it");
        self.fused.insert(var);
        self.homes.insert(self.defs.block(temporary));
        // One without a name was part of its reader in the source.
        let at = if func[var].name.is_none() { At::Nowhere } else { At::Definition(var) };
        context.changed(func, at, "temporaries removed", |say| {
            format!("folded {} into {}: nothing else reads it", say.definition(var), say.line(reader))
        });
    }

    #[inline]
    fn offset(&mut self, func: &mut Function, id: InstId, context: &Context<'_>) {
        for _ in 0..MAX_ADDITIONS {
            let mut inst = func[id].inst;
            let (Inst::Load { addressing, base, index, .. } | Inst::Store { addressing, base, index, .. }) =
                &mut inst
            else {
                return;
            };
            let Some(sum) = base.var().filter(|_| addressing.counts_bytes()) else { return };
            let parts = self.defs.inst(func, *base).and_then(|def| addition(func, def));
            let Some(((start, more), written)) = parts.zip(func.word_of(*index)) else { return };
            let offset = written.checked_add(more).and_then(|offset| i32::try_from(offset).ok());
            let Some(offset) = offset.filter(|_| func.scalar_of(start) == Scalar::Int) else { return };
            self.uses[sum] -= 1;
            if self.uses[sum] == 0 {
                self.absorb(func, *base, id.into(), context);
            } else {
                context.changed(func, id, "offsets taken in", |say| {
                    format!(
                        "{} now adds the offset of {} itself",
                        say.code(func[id].inst),
                        say.definition(sum)
                    )
                });
                if let Some(start) = start.var() {
                    self.uses[start] += 1;
                }
            }
            (*base, *index) = (start, func.int(offset.into()));
            func.replace(id, inst);
        }
    }

    fn access(&mut self, func: &mut Function, block: Block, id: InstId, context: &Context<'_>) {
        let mut inst = func[id].inst;
        let (Inst::Load { addressing, base, index, .. } | Inst::Store { addressing, base, index, .. }) =
            &mut inst
        else {
            return;
        };
        let (Operand::ZERO, Some((BinaryOp::Add, lhs, rhs))) = (*index, self.operation(func, block, *base))
        else {
            return;
        };
        self.absorb(func, *base, id.into(), context);
        let is_index = |operand| {
            func.word_of(operand).is_some()
                || func.type_of(*base).is_pointer() && !func.type_of(operand).is_pointer()
        };
        let is_swapped = is_index(lhs) || rhs.is_const() && !is_index(rhs);
        (*base, *index) = if is_swapped { (rhs, lhs) } else { (lhs, rhs) };
        if *addressing == Addressing::Pointer {
            *addressing = Addressing::Index;
        }
        func.replace(id, inst);
    }

    fn branch(&mut self, func: &mut Function, block: Block, context: &Context<'_>) {
        if let Terminator::Branch(condition) = func.terminator(block)
            && let (test @ (BinaryOp::Eq | BinaryOp::Ne), value, Operand::ZERO) = condition.comparison()
            && let Some((op, lhs, rhs)) =
                self.operation(func, block, value).filter(|(op, ..)| op.is_comparison())
            && let Some(op) = if test == BinaryOp::Ne { Some(op) } else { op.negated() }
        {
            self.absorb(func, value, At::End(block), context);
            func.replace_terminator(block, Terminator::Branch(Condition::Compare(op, lhs, rhs)));
        }
    }
}
