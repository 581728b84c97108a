//! Orders a loop's statements so that a phi's last use comes before its next value, which lets the two share
//! a variable.
//!
//! ```text
//!   j = i + 1;  print i;  i = j    ⇒    print i;  i = i + 1
//! ```
//!
//! The definition moves down its block, with whatever is computed from it on the way.

use cfgopt_analysis::Dominators;
use cfgopt_ir::{BinaryOp, Block, Builtin, Condition, Function, Inst, Operand, Stmt, Terminator, Type, Var};
use cfgopt_target::Truth;
use smallvec::{SmallVec, smallvec};

use crate::{At, Context};

/// The statements that may be looked at, for each one in the function and beyond that.
const STEPS_PER_STATEMENT: usize = 8;
const FREE_STEPS: usize = 4096;
/// How many blocks back from a header, and how many ways, a definition is looked for.
const MAX_DISTANCE: usize = 4;
const MAX_WAYS: usize = 8;
/// How many statements may move for one phi.
const MAX_MOVED: usize = 8;

/// Needs SSA.
pub(crate) fn put_last_uses_first(func: &mut Function, context: &Context<'_>) {
    let dominators = func.analysis::<Dominators>();
    if !dominators.has_cycle() {
        return;
    }
    // A phi, a value that becomes it, and a block at whose end that is known.
    let mut pending: Vec<(Var, Operand, Block, usize)> = Vec::new();
    for &header in dominators.preorder().iter().filter(|&&block| !func.block_params(block).is_empty()) {
        for &edge in
            func.preds(header).iter().filter(|&&edge| dominators.dominates(header, func.source(edge)))
        {
            let pairs = func.block_params(header).iter().zip(func.args(edge));
            pending.extend(pairs.map(|(&phi, &next)| (phi, next, func.source(edge), 0)));
        }
    }
    let mut steps_left = FREE_STEPS + STEPS_PER_STATEMENT * func.size();
    while let Some((phi, next, block, distance)) = pending.pop() {
        let Some(var) = next.var().filter(|&var| var != phi && distance < MAX_DISTANCE) else { continue };
        let (params, preds) = (func.block_params(block), func.preds(block));
        let Some(left) = steps_left.checked_sub(1 + func.stmts(block).len() + params.len()) else { break };
        steps_left = left;
        if let Some(index) = func.stmts(block).iter().rposition(|stmt| stmt.inst.dest() == Some(var)) {
            delay(func, block, index, phi, context);
        } else if let Some(index) = params.iter().position(|&param| param == var) {
            let ways = preds.iter().take(if params.contains(&phi) { 0 } else { MAX_WAYS });
            pending.extend(ways.map(|&edge| (phi, func.args(edge)[index], func.source(edge), distance + 1)));
        } else {
            pending.extend(dominators.idom(block).map(|above| (phi, next, above, distance + 1)));
        }
    }
}

/// Moves the block's statement number `index` below the last one that reads `phi`, if there is one.
fn delay(func: &mut Function, block: Block, index: usize, phi: Var, context: &Context<'_>) -> Option<()> {
    let reads = |func: &Function, inst: Inst, vars: &[Var]| {
        let mut found = false;
        func.each_operand(&inst, |operand| found |= operand.var().is_some_and(|var| vars.contains(&var)));
        found
    };
    let mut is_tested = false;
    func.each_terminator_operand(block, |operand| is_tested |= operand == phi.into());
    if is_tested {
        separate_comparison(func, block, context)?;
    }
    let stmts = func.stmts(block);
    let last = stmts.iter().rposition(|stmt| reads(func, stmt.inst, &[phi])).filter(|&last| last > index)?;
    let (mut stay, mut delayed) = (stmts[..index].to_vec(), Vec::<Stmt>::new());
    let mut late: SmallVec<[Var; MAX_MOVED]> = smallvec![];
    for &stmt in &stmts[index..=last] {
        if late.is_empty() || reads(func, stmt.inst, &late) {
            let is_movable = match stmt.inst {
                Inst::Copy { .. } | Inst::Unary { .. } | Inst::Binary { .. } | Inst::Load { .. } => {
                    !stmt.inst.is_volatile()
                }
                _ => false,
            };
            let needs_both = !late.is_empty() && reads(func, stmt.inst, &[phi]);
            late.push(stmt.inst.dest().filter(|_| is_movable && !needs_both && late.len() < MAX_MOVED)?);
            delayed.push(stmt);
        } else if changes_loads(stmt.inst)
            && delayed.iter().any(|stmt| matches!(stmt.inst, Inst::Load { .. }))
        {
            return None;
        } else {
            stay.push(stmt);
        }
    }
    context.changed(func, stmts[index].pos, "definitions delayed", |say| {
        let (code, line) = (say.code(stmts[index].inst), say.line(stmts[last].pos));
        format!("moved {code} below {line}: that reads the old {}, which then needs no copy", say.value(phi))
    });
    stay.extend(delayed.iter().chain(&stmts[last + 1..]));
    func.set_stmts(block, &stay);
    Some(())
}

/// A load may read a variable in memory too, or the object that running a `slot` again ends.
fn changes_loads(inst: Inst) -> bool {
    inst.may_write_memory() || matches!(inst, Inst::StoreVar { .. } | Inst::Builtin { op: Builtin::Slot, .. })
}

/// Gives a branch's comparison a statement of its own, where the target will do that anyway.
fn separate_comparison(func: &mut Function, block: Block, context: &Context<'_>) -> Option<()> {
    let target = context.target;
    let Terminator::Branch(Condition::Compare(op, lhs, rhs)) = func.terminator(block) else { return None };
    if target.truth != Truth::Bool || func.type_of(lhs) == Type::BOOL {
        return None;
    }
    let (op, test) =
        if target.lacks_binary.contains(&op) { (op.negated()?, BinaryOp::Eq) } else { (op, BinaryOp::Ne) };
    context.changed(func, At::Nowhere, None, |say| format!("gave {} a statement of its own", say.end(block)));
    let dest = func.new_temp(Type::BOOL);
    func.push(block, Inst::Binary { op, dest, lhs, rhs }, func.terminator_pos(block));
    func.replace_terminator(block, Terminator::Branch(Condition::Compare(test, dest.into(), Operand::ZERO)));
    Some(())
}
