//! Folds a temporary into the only statement that reads it, where TAC has a form for the two together.
//!
//! ```text
//!   t = a < b; if t goto L   ⇒   if a < b goto L            t = a + i; x = *t   ⇒   x = a[i]
//! ```
//!
//! It belongs late, since other passes move and share the separate statements more easily. Needs
//! SSA. Linear.

use cfgopt_ir::{
    Addressing, BinaryOp, Block, Condition, Function, Inst, InstId, Operand, Set, Symbols, Table,
};
use cfgopt_ir::{Terminator, Var};

use crate::support::{Defs, use_counts};
use crate::{At, Context, Needs, Pass};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("fuse", "Fold comparisons into branches, and sums into loads and stores", run)
        .needs(Needs::Ssa)
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let mut fuser = Fuser { defs: Defs::of(func), uses: use_counts(func), fused: func.var_set() };
    for block in func.blocks().collect::<Vec<Block>>() {
        if context.target.has_indexing {
            for id in func.inst_ids(block) {
                fuser.access(func, block, id, context);
            }
        }
        fuser.branch(func, block, context);
        func.retain(block, |_, stmt| stmt.inst.dest().is_none_or(|dest| !fuser.fused.contains(dest)));
    }
}

struct Fuser {
    defs: Defs,
    uses: Table<Var, u32>,
    fused: Set<Var>,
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
        context.changed(func, var, "temporaries removed", |say| {
            format!("folded {} into {}: nothing else reads it", say.definition(var), say.line(reader))
        });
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
