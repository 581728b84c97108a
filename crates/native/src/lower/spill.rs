//! Puts the variables into memory for which allocating registers would take quadratic time: very many
//! that each live through very many blocks, and one whose assignments would become thousands of phis.
//!
//! For a function that is not in SSA and has no phis. Linear, since the search for lifetimes has a budget.

use cfgopt_ir::{Block, Function, Operand, Raw, Storage, Table, Var};
use cfgopt_support::budget;
use smallvec::SmallVec;

/// A step is an edge along which one variable lives.
const FREE_STEPS: usize = budget(1 << 20, 1);
const STEPS_PER_STATEMENT: usize = budget(32, 0);
/// So that a short lifetime keeps its register once the budget is spent.
const STEPS_PER_VARIABLE: usize = budget(32, 2);
const MAX_ASSIGNING_BLOCKS: usize = 1500;

pub(super) fn costly_variables(func: &mut Function) {
    let edges = func.edge_capacity();
    if edges <= MAX_ASSIGNING_BLOCKS && edges * func.var_count() <= FREE_STEPS {
        return;
    }
    let mut shared_steps = FREE_STEPS + STEPS_PER_STATEMENT * func.size();
    let mut searched_for = func.block_table(None);
    for (var, Mentions { assigned_in, read_first_in }) in mentions(func).iter() {
        if read_first_in.is_empty() || !func.is_register(var) {
            continue;
        }
        for &block in assigned_in.iter().chain(read_first_in) {
            searched_for[block] = Some(var);
        }
        let mut steps_left = shared_steps + STEPS_PER_VARIABLE;
        let mut live_into = read_first_in.to_vec();
        while steps_left > 0
            && let Some(block) = live_into.pop()
        {
            let cost = func.preds(block).len();
            for source in func.pred_blocks(block).take(steps_left) {
                if searched_for[source].replace(var) != Some(var) {
                    live_into.push(source);
                }
            }
            steps_left = steps_left.saturating_sub(cost);
        }
        shared_steps = shared_steps.min(steps_left);
        if steps_left == 0 || assigned_in.len() > MAX_ASSIGNING_BLOCKS {
            Raw(func).set_storage(var, Storage::Spilled);
        }
    }
}

#[derive(Clone, Default)]
struct Mentions {
    assigned_in: SmallVec<[Block; 2]>,
    /// The blocks that read it before they assign it.
    read_first_in: SmallVec<[Block; 2]>,
}

impl Mentions {
    fn read(&mut self, block: Block) {
        if self.assigned_in.last() != Some(&block) && self.read_first_in.last() != Some(&block) {
            self.read_first_in.push(block);
        }
    }

    fn assign(&mut self, block: Block) {
        if self.assigned_in.last() != Some(&block) {
            self.assigned_in.push(block);
        }
    }
}

fn mentions(func: &Function) -> Table<Var, Mentions> {
    let mut mentions = func.var_table(Mentions::default());
    for block in func.blocks() {
        let read = |mentions: &mut Table<Var, Mentions>, operand: Operand| {
            if let Some(var) = operand.var() {
                mentions[var].read(block);
            }
        };
        for stmt in func.stmts(block) {
            func.each_operand(&stmt.inst, |operand| read(&mut mentions, operand));
            if let Some(dest) = stmt.inst.dest() {
                mentions[dest].assign(block);
            }
        }
        func.each_terminator_operand(block, |operand| read(&mut mentions, operand));
    }
    mentions
}
