//! Finds the bounds and known bits of each integer, and removes the masks, extensions and comparisons that
//! they settle.
//!
//! ```text
//!   i = x & 63;  if i < 100 goto L;  j = i & 255   ⇒   i = x & 63;  goto L;  j = i
//! ```
//!
//! Nothing is assumed about overflow. Needs SSA. Linear: two walks.

mod walk;

use cfgopt_analysis::Dominators;
use cfgopt_ir::{BinaryOp, Builtin, Function, Inst, Operand, Symbols, Terminator, UnaryOp, Var};

use self::walk::Walk;
use crate::support::known::Known;
use crate::support::{is_for_machine, is_speculable, take_always, tell_decided};
use crate::{Context, Needs, Pass, Wording};

pub(crate) fn pass() -> Pass {
    Pass::on_functions(
        "ranges",
        "Remove the masks, extensions and comparisons that known bits and bounds settle",
        run,
    )
    .needs(Needs::Ssa)
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    // The bounds would not hold where integers wrap at another width.
    if context.target.exact(i64::MAX).is_none() {
        return;
    }
    let (dominators, is_for_machine) = (func.analysis::<Dominators>(), is_for_machine(func, context.target));
    let mut walk = Walk::new(func, &dominators);
    let mut decided = Vec::new();
    for &block in dominators.preorder() {
        walk.enter(func, block);
        for id in func.inst_ids(block) {
            let inst = func[id].inst;
            let Some(dest) = inst.dest().filter(|_| !matches!(inst, Inst::Copy { .. })) else {
                walk.define(func, inst);
                continue;
            };
            let word = walk.define(func, inst).word().filter(|_| is_speculable(func, inst));
            let literal = word.and_then(|word| context.target.literal(func, word, func[dest].ty));
            let same = literal.or_else(|| equal_operand(func, &walk, inst));
            let simpler = match same.filter(|&src| func.scalar_of(src) == func.scalar_of(dest)) {
                Some(src) => Some(Inst::Copy { dest, src }),
                None => without_sign(func, &walk, inst).filter(|_| is_for_machine),
            };
            if let Some(simpler) = simpler {
                context.changed(func, id, "operations simplified", |say| {
                    let mut operands = Vec::new();
                    func.each_operand(&inst, |operand| operands.push(operand));
                    let reason = facts(say, func, &walk, &operands);
                    format!("simplified {} to {}: {reason}", say.code(inst), say.code(simpler))
                });
                func.replace(id, simpler);
            }
        }
        if let Terminator::Branch(condition) = func.terminator(block) {
            let (op, lhs, rhs) = condition.comparison();
            let holds = Known::decide(op, walk.known(func, lhs), walk.known(func, rhs));
            if let Some(edge) = holds.map(|holds| func.succs(block)[usize::from(!holds)]) {
                tell_decided(func, edge, "branches decided", context, |say| {
                    facts(say, func, &walk, &[lhs, rhs])
                });
                decided.push(edge);
            }
        }
        walk.leave(func, block);
    }
    take_always(func, &decided, context);
}

/// What is known of the variables among `operands`, in words.
fn facts(say: &Wording<'_>, func: &Function, walk: &Walk<'_>, operands: &[Operand]) -> String {
    let fact = |var: Var| {
        let (known, any) = (walk.known(func, var.into()), Known::any(func.scalar_of(var)));
        let Known { min, max, zeros, .. } = known;
        let fact = match (min > any.min, max < any.max) {
            _ if min == max => format!("is {min}"),
            _ if zeros & 1 == 1 => {
                format!("is a multiple of {} from {min} to {max}", 1_u64 << zeros.trailing_ones().min(63))
            }
            (true, true) => format!("is from {min} to {max}"),
            (true, false) => format!("is at least {min}"),
            (false, true) => format!("is at most {max}"),
            (false, false) => return None,
        };
        Some(format!("{} {fact}", say.value(var)))
    };
    let facts: Vec<String> = operands.iter().filter_map(|operand| fact(operand.var()?)).collect();
    if facts.is_empty() { "the known bits of its operands settle it".to_owned() } else { facts.join(" and ") }
}

/// A value at hand that the result always equals.
fn equal_operand(func: &Function, walk: &Walk<'_>, inst: Inst) -> Option<Operand> {
    use BinaryOp::*;
    let known = |operand| walk.known(func, operand);
    match inst {
        Inst::Binary { op, lhs, rhs, .. } => {
            let (a, b) = (known(lhs), known(rhs));
            let is_lhs = match op {
                BitAnd if a.zeros | b.ones == -1 => true,
                BitAnd if b.zeros | a.ones == -1 => false,
                BitOr if a.ones | b.zeros == -1 => true,
                BitOr if b.ones | a.zeros == -1 => false,
                Rem | URem if a.min >= 0 && a.max < b.min => true,
                Min => Known::decide(Le, a, b)?,
                Max => Known::decide(Ge, a, b)?,
                UMin => Known::decide(ULe, a, b)?,
                UMax => Known::decide(UGe, a, b)?,
                _ => return None,
            };
            Some(if is_lhs { lhs } else { rhs })
        }
        Inst::Unary { op: UnaryOp::Abs, arg, .. } => (known(arg).min >= 0).then_some(arg),
        // An extension gives back what was cut off, if that was only sign or zeros.
        Inst::Unary { op: op @ (UnaryOp::AsInt | UnaryOp::ZeroExtend), dest, arg } => {
            let Inst::Unary { op: UnaryOp::AsInt, arg: whole, .. } = walk.defs.inst(func, arg)? else {
                return None;
            };
            let (cut, Known { min, max, .. }) = (func.scalar_of(arg), known(whole));
            let kept = Known::unary(op, cut, func.scalar_of(dest), Known::any(cut));
            (cut.is_narrow()
                && cut.bits() < func.scalar_of(dest).bits()
                && kept.min <= min
                && max <= kept.max)
                .then_some(whole)
        }
        Inst::Builtin { op: Builtin::Select, args, .. } => {
            let [condition, a, b] = func.three_operands(args);
            Known::decide(Ne, known(condition), Known::exactly(0)).map(|holds| if holds { a } else { b })
        }
        _ => None,
    }
}

/// The unsigned form of a division, shift or extension. It is cheaper, and more rules of `fold` know it.
fn without_sign(func: &Function, walk: &Walk<'_>, inst: Inst) -> Option<Inst> {
    let is_natural = |operand| walk.known(func, operand).min >= 0;
    if let Inst::Unary { op: UnaryOp::AsInt, dest, arg } = inst {
        // Only after an operation is it free, and a counter is better left for `widen`.
        let is_computed = match walk.defs.inst(func, arg) {
            Some(Inst::Binary { op, .. }) => {
                !matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl)
            }
            // It was a mask until a moment ago.
            def => matches!(def, Some(Inst::Copy { .. })),
        };
        return (is_computed
            && is_natural(arg)
            && UnaryOp::ZeroExtend.suits(func.scalar_of(arg), func.scalar_of(dest)))
        .then_some(Inst::Unary { op: UnaryOp::ZeroExtend, dest, arg });
    }
    let Inst::Binary { op, dest, lhs, rhs } = inst else { return None };
    let op = match op {
        BinaryOp::Div | BinaryOp::FloorDiv if is_natural(rhs) => BinaryOp::UDiv,
        BinaryOp::Rem if is_natural(rhs) => BinaryOp::URem,
        BinaryOp::Shr => BinaryOp::UShr,
        _ => return None,
    };
    is_natural(lhs).then_some(Inst::Binary { op, dest, lhs, rhs })
}
