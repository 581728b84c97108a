//! Replaces the result of each copy by its source, `&f` by the constant `f`, and each phi that has only one value by that value.
//!
//! Needs SSA. Linear: the sweeps for phis are capped.

use cfgopt_ir::{Address, Block, Function, Inst, Operand};

use crate::support::{Substitution, may_stand_for};
use crate::{Context, Needs, Pass};

/// Sweeps alternate in direction: a forward one settles a chain of phis, a backward one a nest.
const MAX_SWEEPS: usize = 8;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("copyprop", "Propagate copies and remove trivial phis", run).needs(Needs::Ssa)
}

pub(crate) fn run(func: &mut Function, symbols: &cfgopt_ir::Symbols, context: &mut Context<'_>) {
    crate::unreachable::run(func, context);
    let mut substitution = Substitution::new(func);
    let mut joins: Vec<Block> = Vec::new();
    let mut addresses = Vec::new();
    for block in func.blocks() {
        joins.extend((!func.block_params(block).is_empty()).then_some(block));
        for stmt in func.stmts(block) {
            match stmt.inst {
                Inst::Copy { dest, src }
                    if !src.is_const()
                        || may_stand_for(func, src, dest, context.target) && !func.is_undefined(src) =>
                {
                    substitution.replace(dest, src);
                }
                Inst::AddressOf { dest, target: Address::Symbol(symbol) } => addresses.push((dest, symbol)),
                _ => {}
            }
        }
    }
    addresses
        .into_iter()
        .for_each(|(dest, symbol)| substitution.replace(dest, func.constant(symbols.address(symbol))));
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
                    if func.is_undefined(arg) {
                        may_be_undefined = true;
                        true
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
