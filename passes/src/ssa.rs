//! Builds pruned SSA. A variable with one definition keeps its name; the others get versions.
//!
//! Globals and addressed variables stay in memory, and are read and written by statements of their own. So
//! does a variable whose phis would make the function quadratic. A fragment's outputs become the parameters
//! of `EXIT`. Removes unreachable blocks. Near-linear.
//!
//! Minimal SSA also has the phis that nothing reads: one in each block of the iterated dominance frontier of
//! a variable's assignments (Cytron et al., 1991), within a budget.

use cfgopt_analysis::Frontiers;
use cfgopt_ir::{Block, Function, Raw, Symbols, Table, Var};
use cfgopt_support::budget;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::support::{into_ssa, remove_unreachable};
use crate::{At, Context, Param, Pass};

const NAME: &str = "ssa";
const MINIMAL: Param = Param {
    name: "minimal",
    default: 0,
    max: 1,
    summary: "whether to place the phis that nothing reads too",
};

/// How many operands the phis of minimal SSA may have.
const OPERANDS_PER_STATEMENT: usize = budget(32, 1);
const FREE_OPERANDS: usize = budget(1 << 16, 0);

pub(crate) fn pass() -> Pass {
    Pass::on_functions(NAME, "Enter pruned SSA form, and print the result in it", run).param(MINIMAL)
}

/// The step that the driver adds for a pass, and undoes before the end.
pub(crate) fn unseen() -> Pass {
    Pass::on_functions(NAME, "", |func, _, context| into_ssa::enter(func, context))
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    match (context.get(MINIMAL), func.is_ssa()) {
        (0, _) => {}
        (_, false) => place_minimal_phis(func, context),
        (_, true) => context.declined(func, At::Function, "functions that were in SSA already", |_| {
            "placed no more phis: the code is in SSA already, so `out-of-ssa` has to come first".to_owned()
        }),
    }
    into_ssa::enter(func, context);
    Raw(func).set_shows_ssa(true);
}

/// Adds `x = phi(x, x)`, for the renaming to treat like a phi that the user wrote.
fn place_minimal_phis(func: &mut Function, context: &mut Context<'_>) {
    remove_unreachable(func, context);
    let (assignments, mut frontiers) = (Assignments::of(func), Frontiers::new(func));
    let mut operands_left = FREE_OPERANDS + OPERANDS_PER_STATEMENT * func.size();
    for var in func.vars().filter(|&var| func.is_register(var)).collect::<Vec<_>>() {
        let joins = assignments.joins(var, &mut frontiers);
        let operands = joins.iter().map(|&join| func.preds(join).len()).sum();
        let Some(left) = operands_left.checked_sub(operands) else {
            return context.declined(func, At::Function, "functions left partly pruned", |say| {
                format!("left out the unread phis from {} on: they would be too many", say.value(var))
            });
        };
        operands_left = left;
        for join in joins.into_iter().filter(|&join| !assignments.phis.contains(&(var, join))) {
            context.changed(func, At::Phi(join), "phis placed", |say| {
                format!(
                    "placed a phi for {}: this is in the dominance frontier of an assignment",
                    say.value(var)
                )
            });
            func.add_param(join, var, |_| var.into());
        }
    }
}

struct Assignments {
    blocks: Table<Var, Vec<Block>>,
    /// The joins that a call enters on the edge on which it assigns the variable.
    entered: Table<Var, Vec<Block>>,
    phis: FxHashSet<(Var, Block)>,
}

impl Assignments {
    fn of(func: &Function) -> Self {
        let (mut blocks, mut entered) = (func.var_table(Vec::new()), func.var_table(Vec::new()));
        let mut phis = FxHashSet::default();

        for block in func.blocks() {
            phis.extend(func.block_params(block).iter().map(|&param| (param, block)));
            let assigned = func.stmts(block).iter().filter_map(|stmt| stmt.inst.dest());
            for var in func.block_params(block).iter().copied().chain(assigned) {
                blocks[var].push(block);
            }
            if let Some(result) = func.terminator(block).dest() {
                let next = func.target(func.succs(block)[0]);
                let list = if func.preds(next).len() > 1 { &mut entered } else { &mut blocks };
                list[result].push(next);
            }
        }
        Self { blocks, entered, phis }
    }

    /// Where different assignments of `var` first meet, other than at `EXIT`.
    fn joins(&self, var: Var, frontiers: &mut Frontiers) -> Vec<Block> {
        let mut joins: IndexSet<Block, FxBuildHasher> = self.entered[var].iter().copied().collect();
        let mut pending = [&self.blocks[var][..], &self.entered[var]].concat();
        while let Some(block) = pending.pop() {
            frontiers.visit_new(block, |join| pending.extend(joins.insert(join).then_some(join)));
        }
        frontiers.restart();
        joins.into_iter().filter(|join| join.is_real()).collect()
    }
}
