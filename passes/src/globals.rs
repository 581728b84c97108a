//! Removes the stores to globals and data that are never read, and then all that nothing mentions.
//!
//! ```text
//!   global log[8];  func f(a) { log[0] = a;  return a }   ⇒   func f(a) { return a }
//! ```
//!
//! The loads from those that are never written are for `memory` to fold. Needs SSA. Linear.

use cfgopt_analysis::Purity;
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
            context.count("stores removed", remove_stores(func, purity));
            dead_code::remove(func, context);
        }
    }
    unused::remove(module, context);
}

fn remove_stores(func: &mut Function, purity: &Purity) -> usize {
    let (aliases, mut removed) = (func.analysis::<Aliases>(), 0);
    for block in func.blocks().collect::<Vec<_>>() {
        let is_dead = |&id: &InstId| match aliases.access(func, purity, func[id].inst) {
            Some(Access::Store(to, _) | Access::Block { to, .. }) => {
                to.global(func).is_some_and(|global| purity.is_never_read(global))
            }
            _ => false,
        };
        let mut dead = Vec::from_iter(func.inst_ids(block).filter(is_dead)).into_iter().peekable();
        removed += func.retain(block, |id, _| dead.next_if_eq(&id).is_none());
    }
    removed
}
