//! Replaces the result of each copy by its source, and each phi that has only one value by that value.
//!
//! Needs SSA. Linear: the sweeps for phis are capped.

use cfgopt_ir::{Block, Const, Function, Inst, Operand};

use crate::support::{Substitution, may_stand_for};
use crate::{Context, Needs, Pass};

/// Sweeps alternate in direction: a forward one settles a chain of phis, a backward one a nest.
const MAX_SWEEPS: usize = 8;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("copyprop", "Propagate copies and remove trivial phis", |func, _, context| {
        run(func, context)
    })
    .needs(Needs::Ssa)
}

pub(crate) fn run(func: &mut Function, context: &mut Context<'_>) {
    crate::unreachable::run(func, context);
    let mut substitution = Substitution::new(func);
    let is_undefined = |operand: Operand| matches!(func.const_of(operand), Some(Const::Undefined(_)));
    let mut joins: Vec<Block> = Vec::new();
    for block in func.blocks() {
        joins.extend((!func.block_params(block).is_empty()).then_some(block));
        for stmt in func.stmts(block) {
            if let Inst::Copy { dest, src } = stmt.inst
                && (!src.is_const() || may_stand_for(func, src, dest, context.target) && !is_undefined(src))
            {
                substitution.replace(dest, src);
            }
        }
    }
    for _ in 0..MAX_SWEEPS {
        let mut has_changed = false;
        for &block in &joins {
            for (index, &param) in func.block_params(block).iter().enumerate() {
                if substitution.is_replaced(param) {
                    continue;
                }
                let (mut only, mut may_be_undefined) = (None, false);
                let mut others = func
                    .preds(block)
                    .iter()
                    .map(|&edge| substitution.resolve(func.args(edge)[index]))
                    .filter(|&arg| arg != param.into());
                let is_trivial = others.all(|arg| {
                    if is_undefined(arg) {
                        (may_be_undefined = true, true).1
                    } else {
                        *only.get_or_insert(arg) == arg
                    }
                });
                // A variable need not dominate a phi that is undefined on some edge.
                let fits = |&value: &Operand| {
                    is_trivial
                        && (value.is_const() || !may_be_undefined)
                        && may_stand_for(func, value, param, context.target)
                };
                if let Some(value) = only.filter(fits) {
                    substitution.replace(param, value);
                    has_changed = true;
                }
            }
        }
        if !has_changed {
            break;
        }
        joins.reverse();
    }
    context.count("copies and phis removed", substitution.apply(func));
}
