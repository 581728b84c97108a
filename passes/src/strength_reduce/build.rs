//! Gives each member of a counter a twin, which holds what the chain would make of the member.

use cfgopt_ir::{BinaryOp, Block, Condition, Function, Inst, Operand, Stmt, Terminator, Var};
use cfgopt_target::Description;
use rustc_hash::FxHashMap;

use super::eliminate::{MovedTest, Side, Site};
use super::find::{Kind, Link, Member, Reduction};
use crate::support::{Substitution, evaluate};

pub(super) fn apply(
    func: &mut Function,
    reductions: &[Reduction],
    tests: &[MovedTest],
    target: &Description,
) {
    let mut substitution = Substitution::default();
    // The new additions, by the variable whose definition they must follow.
    let mut followers: FxHashMap<Var, Vec<Stmt>> = FxHashMap::default();
    let mut twins_of = |reduction: &Reduction| -> Twins {
        reduction.web.iter().map(|member| (member.var, func.new_version(reduction.chain[0].dest))).collect()
    };
    let all_twins: Vec<Twins> = reductions.iter().map(&mut twins_of).collect();
    for (reduction, twins) in reductions.iter().zip(&all_twins) {
        let mut builder = Builder { func, target, reduction, twins };
        for member in &reduction.web {
            match member.kind {
                Kind::Phi { index } => builder.phi(member, index),
                Kind::Step { base, amount } => {
                    followers.entry(member.var).or_default().push(builder.step(member, base, amount))
                }
            }
        }
        substitution.replace(reduction.chain[0].dest, twins[&reduction.web[0].var].into());
    }
    let mut comparisons = FxHashMap::default();
    for &MovedTest { site, op, sides } in tests {
        let [lhs, rhs] = sides.map(|side| match side {
            Side::Twin(index, member) => all_twins[index][&member].into(),
            Side::Image(index, value) => {
                let (reduction, twins) = (&reductions[index], &all_twins[index]);
                let mut builder = Builder { func, target, reduction, twins };
                builder.compute(reduction.preheader, value, reduction.chain.iter().rev())
            }
        });
        match site {
            Site::Branch(block) => {
                func.replace_terminator(block, Terminator::Branch(Condition::Compare(op, lhs, rhs)))
            }
            Site::Stmt(dest) => _ = comparisons.insert(dest, Inst::Binary { op, dest, lhs, rhs }),
        }
    }
    for block in func.blocks().filter(|_| !followers.is_empty()).collect::<Vec<_>>() {
        let mut stmts = Vec::new();
        for &stmt in func.stmts(block) {
            let moved = stmt.inst.dest().and_then(|dest| comparisons.remove(&dest));
            stmts.push(Stmt { inst: moved.unwrap_or(stmt.inst), ..stmt });
            stmts.extend(stmt.inst.dest().and_then(|dest| followers.remove(&dest)).unwrap_or_default());
        }
        func.set_stmts(block, &stmts);
    }
    substitution.apply(func);
}

type Twins = FxHashMap<Var, Var>;

struct Builder<'a> {
    func: &'a mut Function,
    target: &'a Description,
    reduction: &'a Reduction,
    twins: &'a Twins,
}

impl Builder<'_> {
    /// Where the counter gets a first value, its twin gets the whole chain of that.
    fn phi(&mut self, member: &Member, index: usize) {
        let mut args = Vec::new();
        for edge in self.func.preds(member.block).to_vec() {
            let arg = self.func.args(edge)[index];
            args.push(match arg.var().and_then(|arg| self.twins.get(&arg)) {
                Some(&twin) => twin.into(),
                None => self.compute(self.func.source(edge), arg, self.reduction.chain.iter().rev()),
            });
        }
        let mut args = args.into_iter();
        self.func.add_param(member.block, self.twins[&member.var], |_| {
            args.next().expect("there is one for each edge")
        });
    }

    /// Where the counter gains an amount, its twin gains that times the chain's factors.
    fn step(&mut self, member: &Member, base: Var, amount: i64) -> Stmt {
        let factors = self.reduction.chain.iter().filter(|link| link.scales());
        let ty = self.func[member.var].ty;
        let (dest, amount) = (self.twins[&member.var], self.func.int_as(amount, ty.representation()));
        let gain = self.compute(self.reduction.preheader, amount, factors);
        let loss = self.func.word_of(gain).filter(|&gain| gain < 0 && !self.func[dest].ty.is_pointer());
        let (op, rhs) = match loss.and_then(|gain| self.target.literal(self.func, gain.wrapping_neg(), ty)) {
            Some(loss) => (BinaryOp::Sub, loss),
            None => (BinaryOp::Add, gain),
        };
        Stmt { inst: Inst::Binary { op, dest, lhs: self.twins[&base].into(), rhs }, pos: self.reduction.pos }
    }

    /// Applies `links` to `value` at the end of `block`.
    fn compute<'l>(
        &mut self,
        block: Block,
        mut value: Operand,
        links: impl Iterator<Item = &'l Link>,
    ) -> Operand {
        for link @ &Link { dest, op, invariant } in links {
            let ty =
                if link.scales() { op.result_for(self.func.scalar_of(dest)) } else { self.func[dest].ty };
            let dest = self.func.new_temp(ty);
            let inst = Inst::Binary { op, dest, lhs: value, rhs: invariant };
            let word = evaluate(self.func, inst, self.target, |operand| self.func.word_of(operand));
            value = word.and_then(|word| self.target.literal(self.func, word, ty)).unwrap_or_else(|| {
                self.func.push(block, inst, self.reduction.pos);
                dest.into()
            });
        }
        value
    }
}
