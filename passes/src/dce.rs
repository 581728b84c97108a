//! Removes unreachable blocks, and every instruction and phi whose result is never needed.
//!
//! It marks what effects and branches need and sweeps the rest, so dead cycles go too. Branches
//! stay, and so do endless loops. Works in either form. Near-linear.

use cfgopt_analysis::{DefUse, Node};
use cfgopt_ir::{Effects, Function, Inst, Site, Symbols, Table};

use crate::{Context, Pass, unreachable};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("dce", "Remove unreachable blocks and instructions whose result is never needed", run)
}

pub(crate) fn run(func: &mut Function, symbols: &Symbols, context: &mut Context<'_>) {
    unreachable::run(func, context);
    let def_use = func.analysis::<DefUse>();
    let mut is_needed = def_use.table(false);
    let mut pending = Vec::new();
    // Most uses follow their definition, so one backward sweep finds nearly everything.
    for node in def_use.nodes().rev() {
        is_needed[node] = is_needed[node]
            || match def_use.site(node) {
                Site::Stmt(id) => must_stay(func, symbols, func[id].inst),
                Site::Terminator | Site::Outputs => true,
                _ => false,
            };
        let mut next = is_needed[node].then_some(node);
        while let Some(needed) = next {
            for &input in def_use.inputs(needed) {
                if input > node && !is_needed[input] {
                    pending.push(input);
                }
                is_needed[input] = true;
            }
            next = pending.pop();
        }
    }

    sweep(func, &def_use, &is_needed, context);
}

/// Removes the statements and phis whose nodes are not needed.
pub(crate) fn sweep(
    func: &mut Function,
    def_use: &DefUse,
    is_needed: &Table<Node, bool>,
    context: &mut Context<'_>,
) {
    let is_code = |&node: &Node| matches!(def_use.site(node), Site::Param(_) | Site::Stmt(_));
    let dead: Vec<Node> = def_use.nodes().filter(|&node| !is_needed[node]).filter(is_code).collect();
    let (mut phis, mut insts) = (0, 0);
    // The nodes of the code are in layout order.
    for nodes in dead.chunk_by(|&a, &b| def_use.block(a) == def_use.block(b)) {
        let (block, mut sites) =
            (def_use.block(nodes[0]), nodes.iter().map(|&node| def_use.site(node)).peekable());
        phis += func.retain_params(block, |index, _| sites.next_if_eq(&Site::Param(index as u32)).is_none());
        insts += func.retain(block, |id, _| sites.next_if_eq(&Site::Stmt(id)).is_none());
    }
    context.count("instructions removed", insts);
    context.count("phis removed", phis);
}

/// Whether the instruction matters even if nothing reads its result.
#[inline]
pub(crate) fn must_stay(func: &Function, symbols: &Symbols, inst: Inst) -> bool {
    inst.dest().is_some_and(|dest| !func.is_register(dest))
        || match inst {
            Inst::Call(call) => symbols.effects_of(func, call) > Effects::Reads,
            _ => inst.has_effect(),
        }
}
