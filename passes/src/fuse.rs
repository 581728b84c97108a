//! Folds a temporary into the only statement that reads it, where TAC has a form for the two together.
//!
//! ```text
//!   t = a < b; if t goto L   ⇒   if a < b goto L            t = a + i; x = *t   ⇒   x = a[i]
//! ```
//!
//! It belongs late, since other passes move and share the separate statements more easily. Needs
//! SSA. Linear.

use cfgopt_ir::{BinaryOp, Block, Condition, Function, Inst, Notation, Operand, Terminator};

use crate::support::{Defs, use_counts};
use crate::{Context, Needs, Pass, Target};

pub(crate) fn pass() -> Pass {
    Pass::on_functions(
        "fuse",
        "Fold comparisons into branches, and sums into loads and stores",
        |func, _, context| run(func, context),
    )
    .needs(Needs::Ssa)
}

fn run(func: &mut Function, context: &mut Context<'_>) {
    let (defs, uses) = (Defs::of(func), use_counts(func));
    let mut is_fused = func.var_table(false);
    let mut fused = 0;
    for block in func.blocks().collect::<Vec<Block>>() {
        let mut absorb = |func: &Function, operand: Operand, accept: &dyn Fn(BinaryOp) -> bool| match defs
            .inst(func, operand)?
        {
            Inst::Binary { op, dest, lhs, rhs }
                if uses[dest] == 1 && defs.block(operand) == block && accept(op) =>
            {
                is_fused[dest] = true;
                Some((op, lhs, rhs))
            }
            _ => None,
        };
        // Bril has no indexed access, so there the sum would only be made again.
        for id in func.inst_ids(block).filter(|_| matches!(context.target, Target::Tac | Target::Native)) {
            let (Inst::Load { base, index: Operand::ZERO, .. }
            | Inst::Store { base, index: Operand::ZERO, .. }) = func[id].inst
            else {
                continue;
            };
            let Some((_, lhs, rhs)) = absorb(func, base, &|op| op == BinaryOp::Add) else { continue };
            let is_index = |operand| {
                func.word_of(operand).is_some()
                    || func.type_of(base).is_pointer() && !func.type_of(operand).is_pointer()
            };
            let (base, index) =
                if is_index(lhs) || rhs.is_const() && !is_index(rhs) { (rhs, lhs) } else { (lhs, rhs) };
            let notation = Notation::Index;
            match func[id].inst {
                Inst::Load { dest, .. } => func.replace(id, Inst::Load { notation, dest, base, index }),
                Inst::Store { value, .. } => func.replace(id, Inst::Store { notation, base, index, value }),
                _ => {}
            }
        }
        if let Terminator::Branch(condition) = func.terminator(block)
            && let (test @ (BinaryOp::Eq | BinaryOp::Ne), value, Operand::ZERO) = condition.comparison()
            && let wanted = (|op: BinaryOp| if test == BinaryOp::Ne { Some(op) } else { op.negated() })
            && let Some((op, lhs, rhs)) =
                absorb(func, value, &|op| op.is_comparison() && wanted(op).is_some())
        {
            func.replace_terminator(
                block,
                Terminator::Branch(Condition::Compare(wanted(op).unwrap_or(op), lhs, rhs)),
            );
        }
        fused += func.retain(block, |_, stmt| stmt.inst.dest().is_none_or(|dest| !is_fused[dest]));
    }
    context.count("temporaries removed", fused);
}
