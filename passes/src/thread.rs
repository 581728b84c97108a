//! Jump threading. Where the way into a small join decides the branch at its end, that way gets a
//! copy of the join which jumps straight on.
//!
//! ```text
//!   x = 1;  goto J;  …  J: if x goto T   ⇒   x = 1;  goto T;  …  J: if x goto T
//! ```
//!
//! Loop headers are left alone, since threading through one makes the loop irreducible. Needs SSA.
//! Linear: the copies are capped in size and in total.

use cfgopt_analysis::{Dominators, Loops};
use cfgopt_ir::{Block, Condition, Edge, Function, Inst, Operand, Symbols, Terminator, Var};
use cfgopt_target::Description;
use smallvec::SmallVec;

use crate::support::{Defs, Duplicator, Facts, can_duplicate, edge_taken, evaluate, remove_unreachable};
use crate::{At, Context, Needs, Param, Pass, copyprop};

const MAX: Param =
    Param { name: "max", default: 4, max: 64, summary: "the most statements in a block to copy" };
/// How many blocks with one way in are followed back for branches that were taken.
const LOOK_BACK: usize = 3;
/// A wider switch or more phis would make trying each edge quadratic.
const MAX_WIDTH: usize = 16;
/// A variable of a copied block may need a phi in every later block, so their number is capped too.
const PHIS_PER_STATEMENT: usize = 8;
const FREE_PHIS: usize = 100_000;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("thread", "Jump past branches whose outcome is known on the way in", run)
        .param(MAX)
        .needs(Needs::Ssa)
        .after(copyprop::pass())
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let is_candidate = |&block: &Block| {
        func.preds(block).len() > 1
            && matches!(func.terminator(block), Terminator::Branch(_) | Terminator::Switch { .. })
            && func.stmts(block).len() <= context.get(MAX)
            && func.succs(block).len().max(func.block_params(block).len()) <= MAX_WIDTH
            && can_duplicate(func, block, context.target)
    };
    let candidates: Vec<Block> = func.blocks().filter(is_candidate).collect();
    if candidates.is_empty() {
        return;
    }
    let (defs, loops, dominators) = (Defs::of(func), func.analysis::<Loops>(), func.analysis::<Dominators>());
    let mut facts = Facts::default();
    let mut plans: Vec<(Edge, Block, usize)> = Vec::new();
    for block in candidates.into_iter().filter(|&block| loops.headed_by(block).is_none()) {
        for &edge in func
            .preds(block)
            .iter()
            .filter(|&&edge| func.check_movable(edge).is_ok() && dominators.is_reachable(func.source(edge)))
        {
            let taken = outcome(func, &defs, &mut facts, context.target, edge)
                .and_then(|taken| func.succs(block).iter().position(|&succ| succ == taken));
            plans.extend(taken.map(|slot| (edge, block, slot)));
        }
    }
    if plans.is_empty() {
        return;
    }
    // A copy takes the successors that its original has then, so later blocks go first.
    plans.sort_by_key(|&(_, block, _)| std::cmp::Reverse(dominators.rank(block)));
    let mut budget = func.size();
    let max_repairs = (FREE_PHIS + PHIS_PER_STATEMENT * func.size()) / func.blocks().count();
    let mut duplicator = Duplicator::new(func);
    for (edge, block, slot) in plans {
        let left = budget.checked_sub(func.stmts(block).len());
        let Some(left) = left.filter(|_| duplicator.repairs_with(func, block) <= max_repairs) else {
            context.declined(func, At::End(block), "edges left at the size budget", |say| {
                format!("{} stays on a way that decides it: the function may grow no more", say.end(block))
            });
            continue;
        };
        budget = left;
        let source = func.source(edge);
        context.changed(func, At::End(block), "edges threaded", |say| {
            let (from, outcome) = (say.block(source), say.outcome(func.succs(block)[slot]));
            format!("let the way from {from} skip a branch: on that way {outcome}")
        });
        let anchor = if func.fallthrough(source).is_none_or(|falls| falls == edge) {
            source
        } else {
            func.prev_block(block).unwrap_or(source)
        };
        let copy = duplicator.copy(func, block, anchor);
        func.keep_only(func.succs(copy)[slot]);
        let args: SmallVec<[Operand; 4]> = func.args(edge).into();
        func.redirect(edge, copy, &args).expect("the edge was found movable");
    }
    duplicator.finish(func, context);
    remove_unreachable(func, context);
}

/// The edge by which control leaves the target of `edge`, if it came in that way.
fn outcome(
    func: &Function,
    defs: &Defs,
    facts: &mut Facts,
    target: &Description,
    edge: Edge,
) -> Option<Edge> {
    let block = func.target(edge);
    facts.forget_since(0);
    let earlier = |&edge: &Edge| if let &[only] = func.preds(func.source(edge)) { Some(only) } else { None };
    for edge in std::iter::successors(Some(edge), earlier).take(LOOK_BACK) {
        facts.take_edge(func, defs, edge);
    }

    let incoming = |operand: Operand| {
        func.block_params(block)
            .iter()
            .position(|&param| operand == param.into())
            .map_or(operand, |index| func.args(edge)[index])
    };
    let decide =
        |(op, lhs, rhs)| facts.decide(func, defs, Condition::Compare(op, incoming(lhs), incoming(rhs)));
    let mut words: SmallVec<[(Var, i64); 4]> = SmallVec::new();
    let word_of = |words: &[(Var, i64)], operand: Operand| {
        words
            .iter()
            .find(|&&(var, _)| operand == var.into())
            .map(|&(_, word)| word)
            .or(func.word_of(incoming(operand)))
    };
    for stmt in func.stmts(block) {
        let word =
            evaluate(func, stmt.inst, target, |operand| word_of(&words, operand)).or_else(|| {
                match stmt.inst {
                    Inst::Binary { op, lhs, rhs, .. } if op.is_comparison() => {
                        decide((op, lhs, rhs)).map(i64::from)
                    }
                    _ => None,
                }
            });
        words.extend(stmt.inst.dest().zip(word));
    }
    edge_taken(func, block, |operand| word_of(&words, operand)).or_else(|| {
        let Terminator::Branch(condition) = func.terminator(block) else { return None };
        decide(condition.comparison()).map(|holds| func.succs(block)[usize::from(!holds)])
    })
}
