//! Where a literal takes an instruction, lets a branch's test share that with a phi that takes it too.
//!
//! ```text
//!   if 0 < n goto L else goto E;  …  E: s = phi(0, …)    ⇒    s = 0;  if s < n goto L else goto E;  …  E:
//! ```
//!
//! The edge then needs no block and no jump. It is done only where nothing else needs the literal.

use cfgopt_analysis::Loops;
use cfgopt_ir::{Block, Condition, Function, Inst, Operand, Terminator};
use rustc_hash::FxHashMap;

use crate::{At, Context};

/// Needs SSA.
pub(super) fn share_with_tests(func: &mut Function, context: &Context<'_>) {
    let mut readers: FxHashMap<Operand, u32> = FxHashMap::default();
    let mut note = |operand: Operand| {
        if operand.is_const() {
            *readers.entry(operand).or_default() += 1;
        }
    };
    for block in func.blocks() {
        for stmt in func.stmts(block) {
            match stmt.inst {
                Inst::Copy { .. } | Inst::Load { .. } => {}
                Inst::Store { value, .. } => note(value),
                inst => func.each_operand(&inst, &mut note),
            }
        }
        if compared_literal(func, block).is_some() || !matches!(func.terminator(block), Terminator::Branch(_))
        {
            func.each_terminator_operand(block, &mut note);
        }
    }
    for block in func.blocks().collect::<Vec<_>>() {
        let Some(src) = compared_literal(func, block).filter(|literal| readers[literal] == 1) else {
            continue;
        };
        let taker = |&edge| {
            let index = func.args(edge).iter().position(|&arg| arg == src)?;
            let phi = func.block_params(func.target(edge))[index];
            (func[phi].ty == func.type_of(src)).then_some((edge, index, phi))
        };
        let takers: Vec<_> = func.succs(block).iter().filter_map(taker).collect();
        // In a loop the test's literal costs nothing, since it is made beforehand.
        if takers.is_empty() || func.analysis::<Loops>().innermost(block).is_some() {
            continue;
        }
        context.changed(func, At::End(block), "literals shared", |say| {
            format!("let {} read {}: that starts as the same literal", say.end(block), say.value(takers[0].2))
        });
        let dest = func.new_version(takers[0].2);
        func.push(block, Inst::Copy { dest, src }, func.terminator_pos(block));
        func.map_terminator_operands(block, |operand| if operand == src { dest.into() } else { operand });
        for (edge, index, _) in takers {
            func.set_arg(edge, index, dest.into());
        }
    }
}

/// The literal that the block's branch compares a number with.
fn compared_literal(func: &Function, block: Block) -> Option<Operand> {
    let Terminator::Branch(Condition::Compare(_, lhs, rhs)) = func.terminator(block) else { return None };
    let mut orders = [(lhs, rhs), (rhs, lhs)].into_iter();
    let fits = |&(literal, other): &(Operand, Operand)| {
        func.word_of(literal).is_some() && func.type_of(literal) == func.type_of(other)
    };
    orders.find(fits).map(|(literal, _)| literal)
}
