//! Removes the stores to globals and data that are never read, and then all that nothing mentions.
//!
//! ```text
//!   global log[8];  func f(a) { log[0] = a;  return a }   ⇒   func f(a) { return a }
//! ```
//!
//! The loads from those that are never written are for `memory` to fold. Needs SSA. Linear.

use cfgopt_ir::{Function, InstId, Module};

use crate::support::alias::{Access, Aliases};
use crate::support::{dead_code, unused};
use crate::{Context, Needs, Pass};

pub(crate) fn pass() -> Pass {
    Pass::on_module("globals", "Remove the globals and data that are never read, and unused functions", run)
        .needs(Needs::Ssa)
        .after(Pass::purity())
}

fn run(module: &mut Module, context: &mut Context<'_>) {
    let purity = context.purity;
    for func in &mut module.functions {
        if unused::mentions(func).into_iter().any(|global| purity.is_never_read(global)) {
            remove_stores(func, context);
            dead_code::remove(func, context);
        }
    }
    unused::remove(module, context);
}

fn remove_stores(func: &mut Function, context: &Context<'_>) {
    let (aliases, purity) = (func.analysis::<Aliases>(), context.purity);
    for block in func.blocks().collect::<Vec<_>>() {
        let is_dead = |&id: &InstId| match aliases.access(func, purity, func[id].inst) {
            Some(Access::Store(to, _) | Access::Block { to, .. }) => {
                to.global(func).is_some_and(|global| purity.is_never_read(global))
            }
            _ => false,
        };
        let dead = Vec::from_iter(func.inst_ids(block).filter(is_dead));
        for &id in &dead {
            context.changed(func, id, "stores removed", |say| {
                format!("removed {}: no function reads that global", say.code(func[id].inst))
            });
        }
        func.retain(block, |id, _| dead.binary_search(&id).is_err());
    }
}
