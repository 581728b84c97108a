//! Removes computations whose value a dominating one already has, commuted ones, equal phis and
//! pure calls included, and decides comparisons that a dominating branch has settled.
//!
//! ```text
//!   x = a + b;  y = b + a   ⇒   x = a + b;  y = x
//! ```
//!
//! One walk down the dominator tree. Needs SSA. Linear.

use cfgopt_analysis::{Dominators, Effects};
use cfgopt_ir::{Block, Condition, Function, Inst, InstId, Operand, Symbols, Terminator, Type, Var};

use rustc_hash::FxHashMap;

use crate::support::{
    Defs, Expression, Facts, Substitution, evaluate, remove_unreachable, take_always, tell_decided,
    tell_propagated,
};
use crate::{At, Context, Needs, Pass, Wording};

const REMOVED: &str = "expressions removed";
const SETTLED: &str = "the branches on the way here settle it";

pub(crate) fn pass() -> Pass {
    Pass::on_functions(
        "gvn",
        "Remove redundant expressions, and conditions that a dominating branch decides",
        run,
    )
    .needs(Needs::Ssa)
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    remove_unreachable(func, context);
    let dominators = func.analysis::<Dominators>();
    let mut numbering = Numbering {
        defs: Defs::of(func),
        substitution: Substitution::default(),
        expressions: FxHashMap::with_capacity_and_hasher(func.size() / 2, rustc_hash::FxBuildHasher),
        lists: FxHashMap::default(),
        facts: Facts::default(),
        dominators: &dominators,
        look_alikes: FxHashMap::default(),
        context,
        func,
    };
    // The blocks that taught something, with where their facts start.
    let mut scopes: Vec<(Block, usize)> = Vec::new();
    let mut decided = Vec::new();
    for &block in dominators.preorder() {
        while let Some((_, mark)) = scopes.pop_if(|&mut (outer, _)| !dominators.dominates(outer, block)) {
            numbering.facts.forget_since(mark);
        }
        if let &[edge] = numbering.func.preds(block)
            && (dominators.children(block).next().is_some() || compares(numbering.func, block))
        {
            scopes.push((block, numbering.facts.mark()));
            numbering.facts.take_edge(numbering.func, &numbering.defs, edge);
        }
        numbering.phis(block);
        for id in numbering.func.inst_ids(block) {
            numbering.inst(block, id);
        }
        let Numbering { func, substitution, facts, defs, .. } = &mut numbering;
        substitution.leave_block(func, block);
        if let Terminator::Branch(condition) = func.terminator(block) {
            decided.extend(
                facts.decide(func, defs, condition).map(|holds| func.succs(block)[usize::from(!holds)]),
            );
        }
    }
    for &edge in &decided {
        tell_decided(numbering.func, edge, "branches decided", context, |_| SETTLED.to_owned());
    }
    numbering.substitution.end_walk(func);
    take_always(func, &decided, context);
}

/// Whether facts could decide anything in the block.
fn compares(func: &Function, block: Block) -> bool {
    matches!(func.terminator(block), Terminator::Branch(_))
        || func.stmts(block).iter().any(|stmt| stmt.inst.gives_truth())
}

struct Numbering<'a> {
    func: &'a mut Function,
    context: &'a Context<'a>,
    dominators: &'a Dominators,
    defs: Defs,
    substitution: Substitution,
    /// The latest variable to hold each value. In preorder, one that does not dominate the current
    /// block dominates no later one either.
    expressions: FxHashMap<Expression, Var>,
    /// The same for the phis of a block and for pure calls, which have no block.
    lists: FxHashMap<(Option<Block>, Type, Vec<Operand>), Var>,
    facts: Facts,
    /// For near misses: the latest operation that is written with these variables, in any version.
    look_alikes: FxHashMap<Expression, InstId>,
}

impl Numbering<'_> {
    fn phis(&mut self, block: Block) {
        if self.func.block_params(block).len() < 2 || block == Block::EXIT {
            return;
        }
        for (index, &param) in self.func.block_params(block).iter().enumerate() {
            let args = self
                .func
                .preds(block)
                .iter()
                .map(|&edge| self.substitution.resolve(self.func.args(edge)[index]))
                .collect();
            let first = *self.lists.entry((Some(block), self.func[param].ty, args)).or_insert(param);
            if first != param {
                self.context.changed(self.func, At::Phi(block), REMOVED, |say| {
                    format!("removed {}: it equals that of {}", say.definition(param), say.value(first))
                });
                self.substitution.replace(param, first.into());
            }
        }
    }

    #[inline]
    fn inst(&mut self, block: Block, id: InstId) {
        self.substitution.visit(self.func, id);
        let inst = self.func[id].inst;
        let (context, target) = (self.context, self.context.target);
        let Some(dest) = inst.dest() else { return };
        let word = match inst {
            Inst::Copy { src, .. } if !src.is_const() => {
                tell_propagated(self.func, inst, REMOVED, context);
                return self.substitution.replace(dest, src);
            }
            Inst::Binary { op, lhs, rhs, .. } if op.is_comparison() => {
                self.facts.decide(self.func, &self.defs, Condition::Compare(op, lhs, rhs)).map(i64::from)
            }
            _ => evaluate(self.func, inst, target, |operand| self.func.word_of(operand)),
        };
        if let Some(constant) = word.and_then(|word| target.literal(self.func, word, self.func[dest].ty)) {
            context.changed(self.func, id, REMOVED, |say| {
                let is_constant = evaluate(self.func, inst, target, |it| self.func.word_of(it)).is_some();
                let reason = if is_constant { "its operands are constants" } else { SETTLED };
                format!("replaced the result of {} by {}: {reason}", say.code(inst), say.value(constant))
            });
            return self.substitution.replace(dest, constant);
        }
        let earlier = match (Expression::of(self.func, inst), inst) {
            (Some(expression), _) => self.expressions.entry(expression).or_insert(dest),
            (_, Inst::Call(call)) if context.purity.of_call(self.func, call) == Effects::Pure => {
                let operands = [&[call.callee], self.func.operands(call.args)].concat();
                self.lists.entry((None, self.func[dest].ty, operands)).or_insert(dest)
            }
            _ => return,
        };
        let first = *earlier;
        if first != dest && self.dominators.dominates(self.defs.block(first.into()), block) {
            context.changed(self.func, id, REMOVED, |say| {
                let holder = match self.func[first].name.is_none() {
                    true => String::new(),
                    false => format!(", as {}", say.value(first)),
                };
                format!("removed {}: {} has computed that{holder}", say.code(inst), say.line(first))
            });
            return self.substitution.replace(dest, first.into());
        }
        *earlier = dest;
        if context.explains() {
            self.tell_near_miss(block, id, Some(first).filter(|&first| first != dest));
        }
    }

    /// `twin` has the same value, on other paths.
    #[cold]
    fn tell_near_miss(&mut self, block: Block, id: InstId, twin: Option<Var>) {
        let (func, inst) = (&*self.func, self.func[id].inst);
        let origin = |operand: Operand| operand.var().map_or(operand, |var| func[var].origin.into());
        let Inst::Binary { op, dest, lhs, rhs } = inst else { return };
        let written = Inst::Binary { op, dest, lhs: origin(lhs), rhs: origin(rhs) };
        let before = Expression::of(func, written).and_then(|written| self.look_alikes.insert(written, id));
        let is_elsewhere = |other: &Var| self.defs.block((*other).into()) != block;
        let says = |other: At, objection: &dyn Fn(&Wording<'_>) -> String| {
            self.context.declined(func, id, None, |say| {
                format!(
                    "{} stays: {} computes it too, but {}",
                    say.code(inst),
                    say.line(other),
                    objection(say)
                )
            });
        };
        if let Some(twin) = twin.filter(is_elsewhere) {
            says(twin.into(), &|_| "not on every way here".to_owned());
        } else if let Some(before) = before.filter(|&before| func[before].pos != func[id].pos)
            && let Inst::Binary { dest: old, lhs: a, rhs: b, .. } = func[before].inst
            && self.dominators.dominates(self.defs.block(old.into()), block)
            && let Some(changed) = [lhs, rhs].into_iter().find(|&operand| operand != a && operand != b)
            // Nobody expects `i = i + 1` to be redundant.
            && origin(changed) != origin(old.into())
        {
            says(before.into(), &|say| format!("{} may have changed since", say.value(changed)));
        }
    }
}
