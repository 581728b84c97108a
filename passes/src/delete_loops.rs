//! Removes loops that have no effect, compute nothing for the code after them, and provably end.
//!
//! ```text
//!   goto L;  L: i = i + 1;  if i < n goto L;  done:   ⇒   goto done;  done:
//! ```
//!
//! A loop ends if every trip tests a counter that must reach its bound, wrap-around included. Inner
//! loops are judged first, so a whole nest goes at once. Needs SSA. Near-linear.

use cfgopt_analysis::{Dominators, Loop, Loops};
use cfgopt_ir::{BinaryOp, Block, Edge, EdgeKind, Function, Inst, Operand, Symbols, Table, Terminator};
use cfgopt_target::Description;

use crate::support::loops::{has_loops, loop_entry, only_back_edge};
use crate::support::{Defs, dead_code, induction, remove_unreachable};
use crate::{Context, Needs, Pass, copyprop, preheaders};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("delete-loops", "Remove loops that have no effect and provably end", run)
        .needs(Needs::Ssa)
        .only_if(has_loops)
        .after(preheaders::unlabelled())
        .after(copyprop::pass())
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let (loops, dominators) = (func.analysis::<Loops>(), func.analysis::<Dominators>());
    let judge =
        Judge { func, defs: Defs::of(func), loops: &loops, dominators: &dominators, target: context.target };
    let is_quiet = |&block: &Block| {
        matches!(func.terminator(block), Terminator::Jump | Terminator::Branch(_) | Terminator::Switch { .. })
            && !func.stmts(block).iter().any(|stmt| dead_code::must_stay(func, context.purity, stmt.inst))
    };
    let (mut readers, mut is_idle, mut bypasses) = (judge.readers(), loops.table(true), Vec::new());
    for each in loops.iter().rev() {
        let edges = loops.own_blocks(each).iter().flat_map(|&block| func.succs(block)).copied();
        let exits: Vec<Edge> = edges.filter(|&edge| loops.is_exit(func, edge)).collect();
        is_idle[each] &= loops.own_blocks(each).iter().all(is_quiet)
            && exits.iter().any(|&exit| judge.is_sure_to_exit(each, exit));
        if is_idle[each] && readers[each].are_inside(&loops, each) && judge.exits_agree(each, &exits) {
            bypasses.extend(loop_entry(func, &loops, each).map(|entry| (entry, exits[0])));
        }
        if let Some(outer) = loops.parent(each) {
            // An exit from two loops at once is not among the outer one's own.
            is_idle[outer] &=
                is_idle[each] && exits.iter().all(|&exit| loops.contains(outer, func.target(exit)));
            readers[outer] = readers[outer].and(readers[each]);
        }
    }
    let mut deleted = 0;
    for (entry, exit) in bypasses.into_iter().rev() {
        let args = func.args(exit).to_vec();
        deleted += usize::from(func.redirect(entry, func.target(exit), &args).is_ok());
    }
    context.count("loops deleted", deleted);
    remove_unreachable(func, context);
}

/// The least and the greatest loop in which some values are read, where `None` is outside all.
#[derive(Clone, Copy)]
struct Readers {
    least: Option<Loop>,
    greatest: Option<Loop>,
}

impl Readers {
    fn only(reader: Option<Loop>) -> Self {
        Self { least: reader, greatest: reader }
    }

    fn and(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }

    fn are_inside(self, loops: &Loops, outer: Loop) -> bool {
        [self.least, self.greatest]
            .iter()
            .all(|reader| reader.is_some_and(|reader| loops.encloses(outer, reader)))
    }
}

struct Judge<'a> {
    func: &'a Function,
    defs: Defs,
    loops: &'a Loops,
    dominators: &'a Dominators,
    target: &'a Description,
}

impl Judge<'_> {
    /// For each loop, where the values of its own blocks are read.
    fn readers(&self) -> Table<Loop, Readers> {
        let mut readers: Table<Loop, Readers> =
            self.loops.iter().map(|each| Readers::only(Some(each))).collect();
        for block in self.func.all_blocks() {
            self.func.each_block_operand(block, |operand| {
                if let Some(home) = self.loops.innermost(self.defs.block(operand)) {
                    readers[home] = readers[home].and(Readers::only(self.loops.innermost(block)));
                }
            });
        }
        readers
    }

    fn varies(&self, of: Loop, operand: Operand) -> bool {
        self.loops.contains(of, self.defs.block(operand))
    }

    /// Whether it makes no difference which exit is taken, or when.
    fn exits_agree(&self, of: Loop, exits: &[Edge]) -> bool {
        let way = |exit: Edge| (self.func.target(exit), self.func.args(exit));
        exits.iter().all(|&exit| way(exit) == way(exits[0]))
            && !way(exits[0]).1.iter().any(|&arg| self.varies(of, arg))
    }

    /// The comparison that holds for as long as `exit` is not taken.
    fn stays_while(&self, exit: Edge) -> Option<(BinaryOp, Operand, Operand)> {
        let Terminator::Branch(condition) = self.func.terminator(self.func.source(exit)) else { return None };
        let (mut op, mut lhs, mut rhs) = condition.comparison();
        let mut leaves_if_true = self.func.edge_kind(exit) == EdgeKind::True;
        if let (BinaryOp::Eq | BinaryOp::Ne, Operand::ZERO) = (op, rhs)
            && let Some(Inst::Binary { op: inner, lhs: a, rhs: b, .. }) = self.defs.inst(self.func, lhs)
            && inner.is_comparison()
        {
            leaves_if_true ^= op == BinaryOp::Eq;
            (op, lhs, rhs) = (inner, a, b);
        }
        Some((if leaves_if_true { op.negated()? } else { op }, lhs, rhs))
    }

    /// What each trip adds to `counter`, if that is the same and not 0.
    fn step(&self, back: Edge, counter: Operand) -> Option<i64> {
        let (base, _) = induction::split_offset(self.func, &self.defs, counter);
        let index =
            self.func.block_params(self.func.target(back)).iter().position(|&param| base == param.into())?;
        induction::step(self.func, &self.defs, back, index).filter(|&step| step != 0)
    }

    /// Whether the loop cannot go round for ever without taking `exit`.
    fn is_sure_to_exit(&self, of: Loop, exit: Edge) -> bool {
        let func = self.func;
        let back = only_back_edge(func, self.loops, of).filter(|_| !self.loops.is_irreducible(of));
        let Some((back, (stays, lhs, rhs))) = back.zip(self.stays_while(exit)) else { return false };
        let (stays, counter, bound) =
            if self.varies(of, rhs) { (stays.swapped(), rhs, lhs) } else { (Some(stays), lhs, rhs) };
        let Some(step) = self.step(back, counter) else { return false };
        if self.varies(of, bound) || !self.dominators.dominates(func.source(exit), func.source(back)) {
            return false;
        }
        // The counter passes every 2^k-th integer, k being its step's trailing zeros, so it cannot
        // skip a range of at least that many values.
        let stride = 1_i128 << step.trailing_zeros();
        let (ty, is_unsigned) =
            (func.scalar_of(counter), stays.is_some_and(BinaryOp::is_unsigned_comparison));
        let number = |word: i64| if is_unsigned { i128::from(ty.unsigned(word)) } else { word.into() };
        let (own, exact) = (ty.range(), &self.target.exact_integers);
        let (min, max) = match is_unsigned {
            true => (0, number(-1)),
            false => (number(*own.start().max(exact.start())), number(*own.end().min(exact.end()))),
        };
        let (low, high) = func.word_of(bound).map_or((min, max), |bound| (number(bound), number(bound)));
        let (above, below) = (max - high, low - min);
        let leaving_values = match stays {
            Some(BinaryOp::Lt | BinaryOp::ULt) => above + 1,
            Some(BinaryOp::Le | BinaryOp::ULe) => above,
            Some(BinaryOp::Gt | BinaryOp::UGt) => below + 1,
            Some(BinaryOp::Ge | BinaryOp::UGe) => below,
            Some(BinaryOp::Ne) => 1,
            Some(BinaryOp::Eq) => stride,
            _ => 0,
        };
        leaving_values >= stride
    }
}
