//! Local common subexpressions: the statements of a block that share a node of its DAG compute it once.
//!
//! ```text
//!   t1 = 4 * i; x = a[t1]; t2 = 4 * i; y = a[t2]   ⇒   t1 = 4 * i; x = a[t1]; y = x
//! ```
//!
//! A later one copies a variable that still has the value, or else a new temporary. Needs ordinary variables.
//! Linear, but for the bit sets with which temporaries are bypassed.

use std::collections::VecDeque;

use cfgopt_analysis::{DagValue, dag};
use cfgopt_ir::{Block, Function, Inst, InstId, Var};
use rustc_hash::FxHashMap;

use super::sharing::Sharing;
use super::{Scope, copies, near_misses};
use crate::{Context, Pass};

pub(crate) fn pass() -> Pass {
    super::pass("local-cse", "Compute each expression or load once in its block, by the block's DAG", run)
}

fn run(func: &mut Function, context: &Context<'_>) {
    let mut sharing = Sharing::default();
    for block in func.blocks().collect::<Vec<_>>() {
        share_in(func, block, &mut sharing, context);
    }
    let copied_to = sharing.apply(func);
    copies::bypass_temporaries(func, Scope::Block, &copied_to, context);
    if context.explains() {
        near_misses::of_expressions(
            func,
            Scope::Block,
            |_| Some("no variable of its type holds it"),
            context,
        );
    }
}

fn is_computation(inst: Inst) -> bool {
    matches!(inst, Inst::Unary { .. } | Inst::Binary { .. } | Inst::Load { .. })
}

fn share_in(func: &mut Function, block: Block, sharing: &mut Sharing, context: &Context<'_>) {
    let nodes = dag(func, block);
    let numbered = nodes.iter().enumerate();
    let node_of: FxHashMap<InstId, usize> =
        numbered.flat_map(|(node, data)| data.stmts.iter().map(move |&id| (id, node))).collect();
    let mut holders = Holders { of_node: vec![VecDeque::new(); nodes.len()], values: FxHashMap::default() };
    for id in func.inst_ids(block) {
        let (Some(&node), Some(dest)) = (node_of.get(&id), func[id].inst.dest()) else { continue };
        let first = nodes[node].stmts[0];
        if id != first && is_computation(func[id].inst) {
            let holder = holders.find(func, node, dest).unwrap_or_else(|| {
                let temporary = sharing.temporary(func, func[dest].ty);
                sharing.save(func, first, temporary, context);
                holders.assign(func, temporary, node);
                temporary
            });
            sharing.reuse(func, id, holder, context);
        }
        // A copy may have another type than the node.
        let has_type = |inst: Inst| inst.dest().is_some_and(|own| func[own].ty == func[dest].ty);
        if matches!(nodes[node].value, DagValue::Stmt(inst) if has_type(inst)) && func.is_register(dest) {
            holders.assign(func, dest, node);
        } else {
            holders.values.remove(&func[dest].origin);
        }
    }
}

/// Which variables have the value of each node, at one point of the block.
struct Holders {
    /// In the order of their assignment. Some may have been assigned again.
    of_node: Vec<VecDeque<Var>>,
    /// By origin, since the variables that share a name must not be live together.
    values: FxHashMap<Var, (Var, usize)>,
}

impl Holders {
    fn assign(&mut self, func: &Function, var: Var, node: usize) {
        self.values.insert(func[var].origin, (var, node));
        self.of_node[node].push_back(var);
    }

    fn find(&mut self, func: &Function, node: usize, preferred: Var) -> Option<Var> {
        let holds = |var: Var| self.values.get(&func[var].origin) == Some(&(var, node));
        while self.of_node[node].pop_front_if(|var| !holds(*var)).is_some() {}
        Some(preferred).filter(|&var| holds(var)).or(self.of_node[node].front().copied())
    }
}
