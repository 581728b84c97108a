//! Marks and sweeps the statements whose results are never needed.

use cfgopt_analysis::{DefUse, Effects, Node, Purity};
use cfgopt_ir::{Function, Inst, Site, Table};

use crate::Context;

/// Removes whatever no effect, terminator or output needs.
pub(crate) fn remove(func: &mut Function, context: &mut Context<'_>) {
    let def_use = func.analysis::<DefUse>();
    let mut is_needed = def_use.table(false);
    let mut pending = Vec::new();
    // Most uses follow their definition, so one backward sweep finds nearly everything.
    for node in def_use.nodes().rev() {
        is_needed[node] = is_needed[node]
            || match def_use.site(node) {
                Site::Stmt(id) => must_stay(func, context.purity, func[id].inst),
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
        let block = def_use.block(nodes[0]);
        let mut sites = nodes.iter().map(|&node| def_use.site(node)).peekable();
        phis += func.retain_params(block, |index, _| sites.next_if_eq(&Site::Param(index as u32)).is_none());
        insts += func.retain(block, |id, _| sites.next_if_eq(&Site::Stmt(id)).is_none());
    }
    context.count("instructions removed", insts);
    context.count("phis removed", phis);
}

/// Whether the instruction matters even if nothing reads its result.
#[inline]
pub(crate) fn must_stay(func: &Function, purity: &Purity, inst: Inst) -> bool {
    inst.dest().is_some_and(|dest| !func.is_register(dest))
        || match inst {
            Inst::Call(call) => purity.of_call(func, call) > Effects::Reads,
            _ => inst.has_effect(),
        }
}
