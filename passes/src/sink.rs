//! Moves a computation down into the one arm of a branch that needs it, and first splits a branch on `a && b`
//! or `a || b` in two, so that `b` is such a computation.
//!
//! ```text
//!   a = x < y;  b = u < v;  c = a && b         a = x < y;  ifFalse a goto F
//!   if c goto T else goto F               ⇒    b = u < v;  if b goto T else goto F
//! ```
//!
//! It is for targets where each instruction counts, and a branch no more than any other. Nothing moves past a
//! join, so no path gains an instruction. Needs SSA. Linear.

use cfgopt_analysis::Dominators;
use cfgopt_ir::{BinaryOp, Block, Condition, Function, Inst, Operand, Stmt, Symbols, Table, Terminator, Var};

use crate::support::{Defs, remove_unreachable, use_counts};
use crate::{At, Context, Needs, Pass};

/// How many branches a statement may pass, and how often one branch may be split.
const MAX_LEVELS: usize = 8;

pub(crate) fn pass() -> Pass {
    Pass::on_functions(
        "sink",
        "Where instructions are counted: compute values only in the arms that need them",
        run,
    )
    .needs(Needs::Ssa)
    .only_for(|target| target.costs.counts_instructions)
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    remove_unreachable(func, context);
    let uses = use_counts(func);
    let mut pending: Vec<(Block, usize)> = func.blocks().map(|block| (block, 0)).collect();
    while let Some((block, level)) = pending.pop() {
        if level < MAX_LEVELS && split_branch(func, block, &uses).is_some() {
            context.changed(func, At::End(block), "branches split", |say| {
                format!("gave {} a branch of its own: it often settles an `and` or `or`", say.end(block))
            });
            pending.push((block, level + 1));
        }
    }
    sink(func, context);
}

fn split_branch(func: &mut Function, block: Block, uses: &Table<Var, u32>) -> Option<()> {
    let Terminator::Branch(condition) = func.terminator(block) else { return None };
    let (test @ (BinaryOp::Eq | BinaryOp::Ne), value, Operand::ZERO) = condition.comparison() else {
        return None;
    };
    let var = value.var().filter(|&var| uses[var] == 1)?;
    let position = |operand: Operand| {
        func.stmts(block).iter().rposition(|stmt| stmt.inst.dest().map(Operand::from) == Some(operand))
    };
    let Inst::Binary { op: op @ (BinaryOp::And | BinaryOp::Or), lhs, rhs, .. } =
        func.stmts(block)[position(value)?].inst
    else {
        return None;
    };
    func.succs(block).iter().try_for_each(|&edge| func.check_movable(edge)).ok()?;
    let (first, second) = if position(lhs) <= position(rhs) { (lhs, rhs) } else { (rhs, lhs) };
    let branch_on = |operand| Terminator::Branch(Condition::Compare(test, operand, Operand::ZERO));
    // The edge that the first operand can decide on by itself.
    let slot = usize::from((op == BinaryOp::And) == (test == BinaryOp::Ne));
    let (decided, pos) = (func.succs(block)[slot], func.terminator_pos(block));
    let args = func.args(decided).to_vec();

    func.retain(block, |_, stmt| stmt.inst.dest() != Some(var));
    let rest = func.split_block(block, func.stmts(block).len());
    func.replace_terminator(rest, branch_on(second));
    let mut targets = [rest; 2];
    targets[slot] = func.target(decided);
    func.terminate(block, branch_on(first), pos, &targets);
    func.set_args(func.succs(block)[slot], &args);
    Some(())
}

fn sink(func: &mut Function, context: &Context<'_>) {
    let (dominators, defs) = (func.analysis::<Dominators>(), Defs::of(func));
    // The first and the last block, in the dominator tree's order, that read each variable.
    let mut readers: Table<Var, Option<(u32, u32)>> = func.var_table(None);
    let note = |readers: &mut Table<Var, Option<(u32, u32)>>, operand: Operand, block| {
        if let Some(var) = operand.var() {
            let rank = dominators.rank(block);
            readers[var] =
                Some(readers[var].map_or((rank, rank), |(first, last)| (first.min(rank), last.max(rank))));
        }
    };
    // For each phi, a value that it takes on a back edge.
    let mut successors: Table<Var, Option<Var>> = func.var_table(None);
    for edge in func.edges().filter(|&edge| dominators.dominates(func.target(edge), func.source(edge))) {
        for (&phi, next) in func.block_params(func.target(edge)).iter().zip(func.args(edge)) {
            successors[phi] = next.var();
        }
    }
    let mut homes: Table<Var, Block> = func.vars().map(|var| defs.block(var.into())).collect();
    let mut arrivals = func.block_table(Vec::<Stmt>::new());
    for &block in dominators.preorder().iter().rev().filter(|block| block.is_real()) {
        func.each_terminator_operand(block, |operand| note(&mut readers, operand, block));
        for &arg in func.succs(block).iter().flat_map(|&edge| func.args(edge)) {
            note(&mut readers, arg, block);
        }
        let mut is_memory_changed = false;
        for &stmt in func.stmts(block).iter().rev() {
            let levels = match stmt.inst {
                Inst::Unary { .. } | Inst::Binary { .. } => MAX_LEVELS,
                Inst::Load { .. } => usize::from(!is_memory_changed && !stmt.inst.is_volatile()),
                _ => 0,
            };
            is_memory_changed |= stmt.inst.has_effect();
            // A phi that is read after its next value is made costs a copy.
            let outlives_phi = |arm: Block| {
                let mut outlives = false;
                func.each_operand(&stmt.inst, |operand| {
                    let next = operand
                        .var()
                        .and_then(|var| successors[var])
                        .filter(|&next| Some(next) != stmt.inst.dest());
                    outlives |=
                        next.is_some_and(|next| homes[next] != arm && dominators.dominates(homes[next], arm));
                });
                outlives
            };
            let arm_of = |&above: &Block| {
                let (first, last) = readers[stmt.inst.dest()?]?;
                let has_all =
                    |&arm: &Block| dominators.rank(arm) <= first && last < dominators.subtree_end(arm);
                let is_branch = matches!(func.terminator(above), Terminator::Branch(_));
                let mut arms =
                    func.succ_blocks(above).filter(|&arm| func.preds(arm).len() == 1 && arm.is_real());
                is_branch.then(|| arms.find(has_all))?.filter(|&arm| !outlives_phi(arm))
            };
            let home = std::iter::successors(Some(block), arm_of).take(levels + 1).last().unwrap_or(block);
            func.each_operand(&stmt.inst, |operand| note(&mut readers, operand, home));
            if let Some(dest) = stmt.inst.dest().filter(|_| home != block) {
                context.changed(func, stmt.pos, "instructions sunk", |say| {
                    format!(
                        "moved {} down to {}: only that arm needs it",
                        say.code(stmt.inst),
                        say.block(home)
                    )
                });
                homes[dest] = home;
                arrivals[home].push(stmt);
            }
        }
        func.retain(block, |_, stmt| stmt.inst.dest().is_none_or(|dest| homes[dest] == block));
    }
    for &block in dominators.preorder() {
        if !arrivals[block].is_empty() {
            arrivals[block].reverse();
            func.prepend(block, &arrivals[block]);
        }
    }
}
