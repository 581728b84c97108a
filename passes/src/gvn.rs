//! Removes computations whose value a dominating one already has, commuted ones, equal phis and
//! pure calls included, and decides comparisons that a dominating branch has settled.
//!
//! ```text
//!   x = a + b;  y = b + a   ⇒   x = a + b;  y = x
//! ```
//!
//! One walk down the dominator tree. Needs SSA. Linear.

use cfgopt_analysis::{Dominators, Effects, Purity};
use cfgopt_ir::{Block, Condition, Function, Inst, InstId, Operand, Symbols, Terminator, Type, Var};
use cfgopt_target::Description;
use rustc_hash::FxHashMap;

use crate::support::{Defs, Expression, Facts, Substitution, evaluate, take_always};
use crate::{Context, Needs, Pass};

pub(crate) fn pass() -> Pass {
    Pass::on_functions(
        "gvn",
        "Remove redundant expressions, and conditions that a dominating branch decides",
        run,
    )
    .alias("cse")
    .needs(Needs::Ssa)
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let dominators = func.analysis::<Dominators>();
    let mut numbering = Numbering {
        defs: Defs::of(func),
        substitution: Substitution::new(func),
        expressions: FxHashMap::with_capacity_and_hasher(func.size() / 2, rustc_hash::FxBuildHasher),
        lists: FxHashMap::default(),
        facts: Facts::default(),
        dominators: &dominators,
        target: context.target,
        purity: context.purity,
        func,
    };
    // The blocks that taught something, with where their facts start.
    let mut scopes: Vec<(Block, usize)> = Vec::new();
    let mut decided = Vec::new();
    for &block in dominators.preorder() {
        while let Some((_, mark)) = scopes.pop_if(|&mut (outer, _)| !dominators.dominates(outer, block)) {
            numbering.facts.forget_since(mark);
        }
        if let &[edge] = numbering.func.preds(block) {
            scopes.push((block, numbering.facts.mark()));
            numbering.facts.take_edge(numbering.func, &numbering.defs, edge);
        }
        numbering.phis(block);
        for id in numbering.func.inst_ids(block) {
            numbering.inst(block, id);
        }
        let Numbering { func, substitution, facts, defs, .. } = &mut numbering;
        func.map_terminator_operands(block, |operand| substitution.resolve(operand));
        if let Terminator::Branch(condition) = func.terminator(block) {
            decided.extend(
                facts.decide(func, defs, condition).map(|holds| func.succs(block)[usize::from(!holds)]),
            );
        }
    }
    context.count("expressions removed", numbering.substitution.apply(func));
    context.count("branches decided", decided.len());
    take_always(func, &decided, context);
}

struct Numbering<'a> {
    func: &'a mut Function,
    purity: &'a Purity,
    target: &'a Description,
    dominators: &'a Dominators,
    defs: Defs,
    substitution: Substitution,
    /// The latest variable to hold each value. In preorder, one that does not dominate the current
    /// block dominates no later one either.
    expressions: FxHashMap<Expression, Var>,
    /// The same for the phis of a block and for pure calls, which have no block.
    lists: FxHashMap<(Option<Block>, Type, Vec<Operand>), Var>,
    facts: Facts,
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
                self.substitution.replace(param, first.into());
            }
        }
    }

    #[inline]
    fn inst(&mut self, block: Block, id: InstId) {
        self.func.map_operands(id, |operand| self.substitution.resolve(operand));
        let inst = self.func[id].inst;
        let Some(dest) = inst.dest() else { return };
        let word = match inst {
            Inst::Copy { src, .. } if !src.is_const() => return self.substitution.replace(dest, src),
            Inst::Binary { op, lhs, rhs, .. } if op.is_comparison() => {
                self.facts.decide(self.func, &self.defs, Condition::Compare(op, lhs, rhs)).map(i64::from)
            }
            _ => evaluate(self.func, inst, self.target, |operand| self.func.word_of(operand)),
        };
        if let Some(constant) = word.and_then(|word| self.target.literal(self.func, word, self.func[dest].ty))
        {
            return self.substitution.replace(dest, constant);
        }
        let earlier = match (Expression::of(self.func, inst), inst) {
            (Some(expression), _) => self.expressions.entry(expression).or_insert(dest),
            (_, Inst::Call(call)) if self.purity.of_call(self.func, call) == Effects::Pure => {
                let operands = [&[call.callee], self.func.operands(call.args)].concat();
                self.lists.entry((None, self.func[dest].ty, operands)).or_insert(dest)
            }
            _ => return,
        };
        if *earlier != dest && self.dominators.dominates(self.defs.block((*earlier).into()), block) {
            self.substitution.replace(dest, (*earlier).into());
        } else {
            *earlier = dest;
        }
    }
}
