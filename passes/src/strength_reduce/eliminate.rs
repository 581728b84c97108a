//! Finds the counters that are left with nothing but tests, and moves those to a new counter.
//!
//! ```text
//!   t = 4 * i;  …  if i < n goto L    ⇒    u = 4 * n;  …  if t < u goto L
//! ```
//!
//! The order of two numbers carries over to their multiples only if neither multiple wraps, so that has to
//! follow from their ranges. Near-linear: only a few new counters are tried for each old one.

use cfgopt_ir::{BinaryOp, Block, Function, Inst, Operand, Table, Terminator, Var};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::find::{Kind, Reduction};
use crate::support::counters::{Comparison, Counters, View, is_plain_integer};
use crate::support::use_counts;
use crate::{At, Context, Wording};

const MAX_TRIED: usize = 4;

/// Where a comparison stands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Site {
    Branch(Block),
    /// The statement that assigns this.
    Stmt(Var),
}

/// An operand of a moved test. Each names a reduction by its index.
#[derive(Clone, Copy)]
pub(super) enum Side {
    /// The twin of a member of the old counter.
    Twin(usize, Var),
    /// What the chain makes of an invariant.
    Image(usize, Operand),
}

pub(super) struct MovedTest {
    pub(super) site: Site,
    pub(super) op: BinaryOp,
    pub(super) sides: [Side; 2],
}

#[derive(Clone, Copy)]
struct Test {
    site: Site,
    block: Block,
    comparison: Comparison,
}

impl Test {
    fn at(self) -> At {
        match self.site {
            Site::Branch(block) => At::End(block),
            Site::Stmt(dest) => At::Definition(dest),
        }
    }

    fn text(self, say: &Wording<'_>) -> String {
        match self.site {
            Site::Branch(block) => say.end(block),
            Site::Stmt(dest) => format!("the test {}", say.definition(dest)),
        }
    }
}

enum Obstacle {
    MayWrap,
    /// It compares with something that has no counterpart, or moving it would not pay.
    Other,
}

pub(super) fn moved_tests(
    func: &Function,
    reductions: &[Reduction],
    context: &Context<'_>,
) -> Vec<MovedTest> {
    let finder = Finder::new(func, reductions, context);
    let (mut moved, mut done, mut seen) = (Vec::new(), FxHashSet::default(), func.var_set());
    for reduction in reductions.iter().filter(|reduction| seen.insert(reduction.web[0].var)) {
        let tests: Vec<Test> = reduction
            .web
            .iter()
            .flat_map(|member| finder.tests.get(&member.var))
            .flatten()
            .copied()
            .collect();
        let is_only_tested = finder.other_uses(reduction) == tests.len();
        if !is_only_tested && !context.explains() {
            continue;
        }
        let candidates = finder.reductions_of(reduction.web[0].var);
        let all_moved =
            |index| tests.iter().map(|&test| finder.plan(index, test).ok()).collect::<Option<Vec<_>>>();
        match candidates.clone().find_map(all_moved).filter(|_| is_only_tested) {
            Some(plans) => {
                for (test, plan) in tests.iter().zip(plans).filter(|(test, _)| done.insert(test.site)) {
                    finder.tell_moved(*test, &plan, reduction);
                    moved.push(plan);
                }
            }
            None => tests.iter().for_each(|&test| finder.tell_kept(test, candidates.clone(), is_only_tested)),
        }
    }
    moved
}

struct Finder<'a> {
    counters: Counters<'a>,
    reductions: &'a [Reduction],
    context: &'a Context<'a>,
    uses: Table<Var, u32>,
    /// For each member of a counter, the reductions that give it a twin.
    twinned: FxHashMap<Var, SmallVec<[usize; 2]>>,
    /// And the comparisons that read it, once for each time.
    tests: FxHashMap<Var, SmallVec<[Test; 1]>>,
}

impl<'a> Finder<'a> {
    fn new(func: &'a Function, reductions: &'a [Reduction], context: &'a Context<'a>) -> Self {
        let (mut twinned, mut tests) =
            (FxHashMap::<_, SmallVec<_>>::default(), FxHashMap::<_, SmallVec<_>>::default());
        for (index, reduction) in reductions.iter().enumerate() {
            reduction.web.iter().for_each(|member| twinned.entry(member.var).or_default().push(index));
        }
        for block in func.blocks() {
            let mut note = |site, comparison: Comparison| {
                let read = [comparison.1, comparison.2].into_iter().filter_map(Operand::var);
                for var in read.filter(|var| twinned.contains_key(var)) {
                    tests.entry(var).or_default().push(Test { site, block, comparison });
                }
            };
            for stmt in func.stmts(block) {
                if let Inst::Binary { op, dest, lhs, rhs } = stmt.inst
                    && op.is_comparison()
                {
                    note(Site::Stmt(dest), (op, lhs, rhs));
                }
            }
            if let Terminator::Branch(condition) = func.terminator(block) {
                note(Site::Branch(block), condition.comparison());
            }
        }
        let (counters, uses) = (Counters::of(func, context.target), use_counts(func));
        Self { counters, reductions, context, uses, twinned, tests }
    }

    fn reductions_of(&self, member: Var) -> impl Iterator<Item = usize> + Clone {
        self.twinned.get(&member).into_iter().flatten().copied().take(MAX_TRIED)
    }

    /// How often the counter is read other than by itself and by the chains that go.
    fn other_uses(&self, Reduction { web, .. }: &Reduction) -> usize {
        let func = self.counters.func;
        let is_member = |operand: Operand| web.iter().any(|member| operand == member.var.into());
        let (mut all, mut own) = (0, 0);
        for member in web {
            all += self.uses[member.var] as usize;
            own += self.twinned[&member.var]
                .iter()
                .filter(|&&it| self.reductions[it].web[0].var == member.var)
                .count();
            own += match member.kind {
                Kind::Step { .. } => 1,
                Kind::Phi { index } => {
                    func.preds(member.block).iter().filter(|&&edge| is_member(func.args(edge)[index])).count()
                }
            };
        }
        all.saturating_sub(own)
    }

    fn plan(&self, index: usize, test: Test) -> Result<MovedTest, Obstacle> {
        let (Test { site, block, comparison: (op, lhs, rhs) }, reduction) = (test, &self.reductions[index]);
        let func = self.counters.func;
        if op.is_unsigned_comparison() || !is_plain_integer(func[reduction.chain[0].dest].ty) {
            return Err(Obstacle::Other);
        }
        let sides = [self.side(index, lhs)?, self.side(index, rhs)?];
        let is_rising = self.is_rising(reduction).ok_or(Obstacle::Other)?;
        if !self.fits(reduction, lhs, block) || !self.fits(reduction, rhs, block) {
            return Err(Obstacle::MayWrap);
        }
        Ok(MovedTest { site, op: if is_rising { op } else { op.swapped().ok_or(Obstacle::Other)? }, sides })
    }

    fn side(&self, index: usize, operand: Operand) -> Result<Side, Obstacle> {
        let (Counters { dominators, defs, target, .. }, own) = (&self.counters, &self.reductions[index]);
        let links = |index: usize| self.reductions[index].chain.iter().map(|link| (link.op, link.invariant));
        let is_member = |var| own.web.iter().any(|member| member.var == var);
        if let Some(var) = operand.var()
            && let Some(alike) = Some(index)
                .filter(|_| is_member(var))
                .or_else(|| self.reductions_of(var).find(|&other| links(other).eq(links(index))))
        {
            return Ok(Side::Twin(alike, var));
        }
        // Where each instruction counts, the new bound must cost no more than one trip saves.
        let is_free = || operand.is_const() && own.chain.iter().all(|link| link.invariant.is_const());
        let pays = !target.costs.counts_instructions || own.chain.len() == 1 || is_free();
        let is_at_hand = dominators.dominates(defs.block(operand), own.preheader);
        if pays && is_at_hand { Ok(Side::Image(index, operand)) } else { Err(Obstacle::Other) }
    }

    /// Whether the chain keeps the order of its operands, rather than reversing it.
    fn is_rising(&self, reduction: &Reduction) -> Option<bool> {
        let mut factors = reduction.chain.iter().filter(|link| link.op == BinaryOp::Mul);
        factors.try_fold(true, |is_rising, link| {
            let ty = self.counters.func.scalar_of(link.dest);
            let factor = self.counters.range(link.invariant, ty, reduction.preheader).seen(View::Signed);
            (factor.low > 0 || factor.high < 0).then_some(is_rising == (factor.low > 0))
        })
    }

    /// Whether what the chain makes of `operand` in `block` is sure not to have wrapped.
    fn fits(&self, reduction: &Reduction, operand: Operand, block: Block) -> bool {
        let ty = self.counters.func.scalar_of(reduction.web[0].var);
        let range = |it| self.counters.range(it, self.counters.func.scalar_of(it), block).seen(View::Signed);
        let mut links = reduction.chain.iter().rev();
        let image =
            links.try_fold(range(operand), |so_far, link| so_far.apply(link.op, range(link.invariant), ty));
        self.counters.target.wraps() && image.is_some_and(|image| image.is_within(View::Signed.limits(ty)))
    }

    fn tell_moved(&self, test: Test, plan: &MovedTest, of: &Reduction) {
        self.context.changed(self.counters.func, test.at(), "tests moved", |say| {
            let name = |side| match side {
                Side::Twin(index, _) => Some(say.value(self.reductions[index].chain[0].dest)),
                Side::Image(..) => None,
            };
            let new: Vec<String> = plan.sides.into_iter().filter_map(name).collect();
            let (test, new, old) = (test.text(say), new.join(" and "), say.value(of.web[0].var));
            format!("moved {test} to {new}: no multiple can wrap, and nothing else needs {old}")
        });
    }

    fn tell_kept(
        &self,
        test: Test,
        mut candidates: impl Iterator<Item = usize> + Clone,
        is_only_tested: bool,
    ) {
        let func = self.counters.func;
        if let Some(index) = candidates.clone().find(|&index| self.plan(index, test).is_ok()) {
            if !is_only_tested {
                self.context.declined(func, test.at(), None, |say| {
                    let counter = say.value(self.reductions[index].web[0].var);
                    format!("{} stays on {counter}: other code needs that counter anyway", test.text(say))
                });
            }
        } else if let Some(index) =
            candidates.find(|&index| matches!(self.plan(index, test), Err(Obstacle::MayWrap)))
        {
            let Reduction { chain, web, .. } = &self.reductions[index];
            self.context.declined(func, test.at(), None, |say| {
                let (test, counter, new) =
                    (test.text(say), say.value(web[0].var), say.definition(chain[0].dest));
                let bits = func.scalar_of(web[0].var).bits();
                let reason = format!("{new} may wrap around at {bits} bits, so its order is not certain");
                format!("{test} stays on {counter}: {reason}")
            });
        }
    }
}
