//! Removes loops that have no effect, compute nothing for the code after them, and provably end.
//!
//! A loop ends if every trip tests a counter that must reach its bound, wrap-around included. Inner
//! loops are judged first, so a whole nest goes at once. Needs SSA. Near-linear.

use cfgopt_analysis::{Dominators, Loop, Loops};
use cfgopt_ir::{BinaryOp, Block, Condition, Edge, EdgeKind, Function, Inst, Operand, Symbols, Terminator};

use crate::support::{Defs, induction, loop_entry, only_back_edge};
use crate::{Context, Needs, Pass, dce, preheaders};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("delete-loops", "Remove loops that have no effect and provably end", run)
        .needs(Needs::Ssa)
}

fn run(func: &mut Function, symbols: &Symbols, context: &mut Context<'_>) {
    let Some(loops) = preheaders::loops_with_preheaders(func, context) else { return };
    crate::copyprop::run(func, symbols, context);
    let (defs, dominators) = (Defs::of(func), func.analysis::<Dominators>());
    // For each loop: the least and greatest loop in which its values are read, where `None` is outside all.
    let mut readers = loops.table(None::<(Option<Loop>, Option<Loop>)>);
    let widen = |range: &mut Option<(Option<Loop>, Option<Loop>)>,
                 (low, high): (Option<Loop>, Option<Loop>)| {
        *range = Some(range.map_or((low, high), |(least, greatest)| (least.min(low), greatest.max(high))));
    };
    for block in func.all_blocks() {
        let here = loops.innermost(block);
        func.each_block_operand(block, |operand| {
            loops
                .innermost(defs.block(operand))
                .into_iter()
                .for_each(|home| widen(&mut readers[home], (here, here)))
        });
    }

    let mut is_idle = loops.table(true);
    let mut removable = loops.table(None);
    for each in loops.iter().rev() {
        let own = loops.own_blocks(each);
        let is_quiet = |&block: &Block| {
            matches!(
                func.terminator(block),
                Terminator::Jump | Terminator::Branch(_) | Terminator::Switch { .. }
            ) && !func.stmts(block).iter().any(|stmt| dce::must_stay(func, symbols, stmt.inst))
        };
        let exits: Vec<Edge> = own
            .iter()
            .flat_map(|&block| func.succs(block))
            .copied()
            .filter(|&edge| loops.is_exit(func, edge))
            .collect();
        is_idle[each] &= own.iter().all(is_quiet)
            && exits.iter().any(|&exit| is_sure_to_exit(func, &defs, &loops, &dominators, each, exit));
        let is_inside = |reader: Option<Loop>| reader.is_some_and(|reader| loops.encloses(each, reader));
        let is_unread = readers[each].is_none_or(|(least, greatest)| is_inside(least) && is_inside(greatest));
        let agrees = |&exit: &Edge| {
            (func.target(exit), func.args(exit)) == (func.target(exits[0]), func.args(exits[0]))
                && func.args(exit).iter().all(|&arg| !loops.contains(each, defs.block(arg)))
        };
        if is_idle[each] && is_unread && exits.iter().all(agrees) {
            removable[each] = loop_entry(func, &loops, each).map(|entry| (entry, exits[0]));
        }
        if let Some(outer) = loops.parent(each) {
            // An exit from two loops at once is not among the outer one's own.
            is_idle[outer] &=
                is_idle[each] && exits.iter().all(|&exit| loops.contains(outer, func.target(exit)));
            readers[each].into_iter().for_each(|range| widen(&mut readers[outer], range));
        }
    }

    let mut deleted = 0;
    for (entry, exit) in removable.iter().filter_map(|(_, &plan)| plan) {
        let args: Vec<Operand> = func.args(exit).into();
        deleted += usize::from(func.redirect(entry, func.target(exit), &args).is_ok());
    }
    context.count("loops deleted", deleted);
    if deleted > 0 {
        crate::unreachable::run(func, context);
    }
}

/// Whether the loop cannot go round for ever without taking `exit`.
fn is_sure_to_exit(
    func: &Function,
    defs: &Defs,
    loops: &Loops,
    dominators: &Dominators,
    of: Loop,
    exit: Edge,
) -> bool {
    let sure = || {
        let back = only_back_edge(func, loops, of).filter(|_| !loops.is_irreducible(of))?;
        let Terminator::Branch(condition) = func.terminator(func.source(exit)) else { return None };
        let (mut op, mut lhs, mut rhs) = condition.comparison();
        let mut leaves_if_true = func.edge_kind(exit) == EdgeKind::True;
        if let (
            BinaryOp::Eq | BinaryOp::Ne,
            Operand::ZERO,
            Some(Inst::Binary { op: inner, lhs: a, rhs: b, .. }),
        ) = (op, rhs, defs.inst(func, lhs))
            && inner.is_comparison()
        {
            leaves_if_true ^= op == BinaryOp::Eq;
            (op, lhs, rhs) = Condition::Compare(inner, a, b).comparison();
        }
        let stays = if leaves_if_true { op.negated()? } else { op };
        let varies = |operand| loops.contains(of, defs.block(operand));
        let (stays, counter, bound) =
            if varies(rhs) { (stays.swapped()?, rhs, lhs) } else { (stays, lhs, rhs) };
        let (base, _) = induction::split_offset(func, defs, counter);
        let index = func.block_params(loops.header(of)).iter().position(|&param| base == param.into())?;
        let step = induction::step(func, defs, back, index).filter(|&step| step != 0)?;
        // The counter passes every 2^k-th integer, k being its step's trailing zeros, so it cannot
        // skip a range of at least that many values.
        let stride = 1_i128 << step.trailing_zeros();
        let (low, high) = func.word_of(bound).map_or((i64::MIN, i64::MAX), |bound| (bound, bound));
        let (above, below) =
            (i128::from(i64::MAX) - i128::from(high), i128::from(low) - i128::from(i64::MIN));
        let leaving_values = match stays {
            BinaryOp::Lt => above + 1,
            BinaryOp::Le => above,
            BinaryOp::Gt => below + 1,
            BinaryOp::Ge => below,
            BinaryOp::Ne => 1,
            BinaryOp::Eq => stride,
            _ => 0,
        };
        Some(
            leaving_values >= stride
                && !varies(bound)
                && dominators.dominates(func.source(exit), func.source(back)),
        )
    };
    sure() == Some(true)
}
