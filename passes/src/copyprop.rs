//! Replaces the result of each copy by its source, `&f` by the constant `f`, and each phi that has only one
//! value by that value.
//!
//! Needs SSA. Linear: the sweeps for phis are capped.

use cfgopt_ir::{Address, Block, Function, Inst, Operand, Symbols, Var};

use crate::support::{Substitution, remove_unreachable, tell_propagated};
use crate::{At, Context, Needs, Pass};

/// Sweeps alternate in direction: a forward one settles a chain of phis, a backward one a nest.
const MAX_SWEEPS: usize = 8;
const REMOVED: &str = "copies and phis removed";

pub(crate) fn pass() -> Pass {
    Pass::on_functions("copyprop", "Propagate copies and remove trivial phis", run).needs(Needs::Ssa)
}

fn run(func: &mut Function, symbols: &Symbols, context: &mut Context<'_>) {
    remove_unreachable(func, context);
    let may_replace = |func: &Function, var: Var, value: Operand| {
        context.target.may_stand_for(func, value, var) && !func.is_undefined(value)
    };
    let (mut substitution, mut addresses) = (Substitution::default(), Vec::new());
    for stmt in func.all_stmts() {
        match stmt.inst {
            Inst::Copy { dest, src } if !src.is_const() || may_replace(func, dest, src) => {
                tell_propagated(func, stmt.inst, REMOVED, context);
                substitution.replace(dest, src);
            }
            Inst::AddressOf { dest, target: Address::Symbol(symbol) } => {
                tell_propagated(func, stmt.inst, REMOVED, context);
                addresses.push((dest, symbol));
            }
            _ => {}
        }
    }
    for (dest, symbol) in addresses {
        substitution.replace(dest, func.constant(symbols.address(symbol)));
    }

    let mut joins: Vec<Block> = func.blocks().filter(|&block| !func.block_params(block).is_empty()).collect();
    for _ in 0..MAX_SWEEPS {
        let mut has_changed = false;
        for &block in &joins {
            for (index, &param) in func.block_params(block).iter().enumerate() {
                if !substitution.is_replaced(param)
                    && let Some(value) = only_value(func, &mut substitution, block, index)
                    && may_replace(func, param, value)
                {
                    context.changed(func, At::Phi(block), REMOVED, |say| {
                        format!("removed {}: every way in brings {}", say.definition(param), say.value(value))
                    });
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
    substitution.apply(func);
}

/// The one value other than itself that a phi can have.
fn only_value(
    func: &Function,
    substitution: &mut Substitution,
    block: Block,
    index: usize,
) -> Option<Operand> {
    let (mut only, mut may_be_undefined) = (None, false);
    for &edge in func.preds(block) {
        let arg = substitution.resolve(func.args(edge)[index]);
        if func.is_undefined(arg) {
            may_be_undefined = true;
        } else if arg != func.block_params(block)[index].into() && *only.get_or_insert(arg) != arg {
            return None;
        }
    }
    // A variable need not dominate a phi that is undefined on some edge.
    only.filter(|value| value.is_const() || !may_be_undefined)
}
