//! Runs both short arms of a branch and selects the result, so that no branch is left to mispredict.
//!
//! ```text
//!   if c { x = a + 1 } else { x = b }   ⇒   t = a + 1;  x = select c, t, b
//! ```
//!
//! Only for machines, and not where a profile or `cold` says which way the branch goes. Needs SSA. Linear.

use cfgopt_analysis::Dominators;
use cfgopt_ir::{BinaryOp, Block, Builtin, Condition, Cursor, Edge, Function, Inst, Operand, Symbols};
use cfgopt_ir::{Terminator, UnaryOp};
use smallvec::SmallVec;

use crate::support::{is_for_machine, is_speculable};
use crate::{At, Context, Needs, Param, Pass};

const MAX: Param = Param {
    name: "max",
    default: 6,
    max: 64,
    summary: "the most additions that both arms and the selections may cost",
};
/// A branch that goes one way so many times more often than the other is predicted well.
const BIAS: u64 = 20;
/// A longer join would be moved again for each branch before it.
const MAX_JOINED: usize = 64;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("if-convert", "Turn branches around cheap code into selections", run)
        .param(MAX)
        .needs(Needs::Ssa)
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    if !is_for_machine(func, context.target) {
        return;
    }
    // Inner branches first, so that each leaves a plain arm for the one around it.
    for &block in func.analysis::<Dominators>().preorder().iter().rev() {
        let (Terminator::Branch(condition), &[yes, no]) = (func.terminator(block), func.succs(block)) else {
            continue;
        };
        let Some(arms) = Arm::at(func, yes).zip(Arm::at(func, no)).map(<[Arm; 2]>::from) else { continue };
        let is_biased =
            matches!(context.weights.of(func, block), Some(&[a, b]) if a.min(b) < a.max(b) / BIAS);
        let Some(cost) = cost(func, arms, context.get(MAX)) else { continue };
        if is_biased || cost > context.get(MAX) {
            context.declined(func, At::End(block), None, |say| match is_biased {
                true => format!("{} stays a branch: the profile says that it goes one way", say.end(block)),
                false => format!("{} stays a branch: its arms cost {cost}, above `max`", say.end(block)),
            });
            continue;
        }
        context.changed(func, At::End(block), "branches converted", |say| {
            format!("made a selection of {}: both arms are cheap and cannot fault", say.end(block))
        });
        convert(func, block, condition, arms);
    }
}

#[derive(Clone, Copy)]
struct Arm {
    /// `None` if the branch goes straight to the join.
    block: Option<Block>,
    to_join: Edge,
}

impl Arm {
    fn at(func: &Function, edge: Edge) -> Option<Self> {
        let block = func.target(edge);
        let is_own =
            func.preds(block).len() == 1 && func.args(edge).is_empty() && !func.is_address_taken(block);
        let arm = match func.jump_edge(block).filter(|_| is_own) {
            Some(to_join) => Self { block: Some(block), to_join },
            None => Self { block: None, to_join: edge },
        };
        (!func.is_cold(block) && !func.is_preserved(edge) && !func.is_preserved(arm.to_join)).then_some(arm)
    }
}

/// `None` if the arms cannot be converted, or are plainly above the limit.
fn cost(func: &Function, [yes, no]: [Arm; 2], limit: usize) -> Option<usize> {
    let join = func.target(yes.to_join);
    if join != func.target(no.to_join) || join == Block::EXIT {
        return None;
    }
    let mut total = 0;
    for stmts in [yes.block, no.block].into_iter().flatten().map(|block| func.stmts(block)) {
        let prices = stmts.iter().map(|stmt| price(func, stmt.inst));
        total += Some(prices).filter(|prices| prices.len() <= 3 * limit)?.sum::<Option<usize>>()?;
    }
    for (index, &param) in func.block_params(join).iter().enumerate() {
        let args = [yes, no].map(|arm| func.args(arm.to_join)[index]);
        if args[0] != args[1] {
            // Machines select floats by branching.
            let ty = func.scalar_of(param);
            let fits = |arg| func.is_undefined(arg) || func.scalar_of(arg) == ty;
            total += (ty.is_integer() && func[param].ty.layout().is_none() && args.into_iter().all(fits))
                .then_some(1)?;
        }
    }
    Some(total)
}

fn price(func: &Function, inst: Inst) -> Option<usize> {
    let is_scale = |factor| matches!(func.word_of(factor), Some(2..=5 | 8 | 9));
    let is_power_of_two = |word: i64| word > 0 && word.count_ones() == 1;
    match inst {
        _ if !is_speculable(func, inst) || func.scalar_of(inst.dest()?).is_float() => None,
        Inst::Unary { arg, .. } if func.scalar_of(arg).is_float() => None,
        // These become a shift or an addition, and a signed division a few of them.
        Inst::Binary { op: BinaryOp::Mul, lhs, rhs, .. } if is_scale(lhs) || is_scale(rhs) => Some(1),
        Inst::Binary { op: BinaryOp::Div, rhs, .. } if func.word_of(rhs).is_some_and(is_power_of_two) => {
            Some(3)
        }
        Inst::Binary { op, .. } if op.divides() => None,
        Inst::Binary { op: BinaryOp::Mul | BinaryOp::MulHigh | BinaryOp::UMulHigh, .. } => Some(3),
        Inst::Copy { .. } | Inst::Unary { op: UnaryOp::AsInt | UnaryOp::ZeroExtend, .. } => Some(0),
        _ => Some(1),
    }
}

fn convert(func: &mut Function, block: Block, condition: Condition, arms: [Arm; 2]) {
    let (join, pos) = (func.target(arms[0].to_join), func.terminator_pos(block));
    let emptied: SmallVec<[Block; 2]> = arms.iter().filter_map(|arm| arm.block).collect();
    for stmt in emptied.iter().flat_map(|&arm| func.stmts(arm)).copied().collect::<Vec<_>>() {
        func.push(block, stmt.inst, stmt.pos);
    }
    let (mut at, mut truth) = (Cursor { func, block, pos }, None);
    let mut args = SmallVec::<[Operand; 4]>::new();
    for index in 0..at.func.block_params(join).len() {
        args.push(match arms.map(|arm| at.func.args(arm.to_join)[index]) {
            [a, b] if a == b || at.func.is_undefined(b) => a,
            [a, b] if at.func.is_undefined(a) => b,
            [a, b] => {
                let truth = *truth.get_or_insert_with(|| match condition {
                    Condition::NonZero(value) => value,
                    Condition::Compare(op, lhs, rhs) => at.compute(op, lhs, rhs),
                });
                let dest = at.func.new_version(at.func.block_params(join)[index]);
                at.builtin(Builtin::Select, Some(dest), &[truth, a, b]);
                dest.into()
            }
        });
    }
    func.jump(block, join, &args);
    func.remove_blocks(&emptied);

    if func.stmts(join).len() <= MAX_JOINED {
        func.merge_successor(block);
    }
}
