//! Finds the values that are linear in a counter, and cheaper to keep up to date than to compute.

use std::iter::successors;

use cfgopt_analysis::{Dominators, Frequencies, Loop, Loops};
use cfgopt_ir::{BinaryOp, Block, Function, Inst, Operand, Pos, Stmt, Table, Var};
use cfgopt_target::Costs;

use crate::support::counters::is_plain_integer;
use crate::support::loops::loop_entry;
use crate::support::{Defs, induction, use_counts};

const MAX_WEB: usize = 12;
const MAX_CHAIN: usize = 4;
/// What a reduction has to save on each trip, since its counter also takes a register.
const MIN_GAIN: f32 = 0.25;

pub(super) struct Reduction {
    /// From the value to replace back to the counter.
    pub(super) chain: Vec<Link>,
    /// The definitions that make up the counter, the one that the chain reads first.
    pub(super) web: Vec<Member>,
    /// The preheader of the outermost loop that the web runs through.
    pub(super) preheader: Block,
    pub(super) pos: Pos,
}

/// `dest = x OP invariant`, where `x` is the next link or the counter.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub(super) dest: Var,
    pub(super) op: BinaryOp,
    pub(super) invariant: Operand,
}

impl Link {
    pub(super) fn scales(&self) -> bool {
        matches!(self.op, BinaryOp::Mul | BinaryOp::Shl)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) var: Var,
    pub(super) block: Block,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Phi {
        index: usize,
    },
    /// Another member plus a constant.
    Step {
        base: Var,
        amount: i64,
    },
}

pub(super) fn reductions(func: &Function, costs: &Costs) -> Vec<Reduction> {
    let (loops, dominators, frequencies) =
        (&*func.analysis::<Loops>(), &*func.analysis::<Dominators>(), &*func.analysis());
    let finder =
        Finder { func, defs: Defs::of(func), uses: use_counts(func), loops, dominators, frequencies, costs };
    let (mut claimed, mut found) = (func.var_set(), Vec::new());
    // Backward, so that the longest chain claims its links first.
    for &block in dominators.preorder().iter().rev() {
        let Some(inner) = loops.innermost(block) else { continue };
        for &stmt in func.stmts(block).iter().rev() {
            if stmt.inst.dest().is_some_and(|dest| !claimed.contains(dest))
                && let Some(reduction) = finder.reduction(inner, block, stmt)
                && reduction.chain.iter().all(|link| !claimed.contains(link.dest))
            {
                claimed.extend(reduction.chain.iter().map(|link| link.dest));
                found.push(reduction);
            }
        }
    }
    found
}

struct Finder<'a> {
    func: &'a Function,
    defs: Defs,
    uses: Table<Var, u32>,
    loops: &'a Loops,
    dominators: &'a Dominators,
    frequencies: &'a Frequencies,
    costs: &'a Costs,
}

impl Finder<'_> {
    fn varies(&self, of: Loop, operand: Operand) -> bool {
        self.loops.contains(of, self.defs.block(operand))
    }

    /// Follows the statement's varying operand back, through values that nothing else reads, to a counter.
    fn reduction(&self, inner: Loop, block: Block, Stmt { mut inst, pos }: Stmt) -> Option<Reduction> {
        let mut chain = Vec::new();
        while chain.len() < MAX_CHAIN {
            let (link, x) = self.link(inner, inst)?;
            chain.push(link);
            if chain.iter().any(|link| link.scales() && !self.is_free(link))
                && let Some(web) = self.web(inner, &chain, x)
                && let Some(preheader) = self.preheader(inner, &chain, &web)
                && self.pays(block, &chain, &web)
            {
                return Some(Reduction { chain, web, preheader, pos });
            }
            let is_private = self.uses[x] == 1 && self.defs.block(x.into()) == block;
            inst = self.defs.inst(self.func, x.into()).filter(|_| is_private)?;
        }
        None
    }

    fn is_free(&self, link: &Link) -> bool {
        let factor = self.func.word_of(link.invariant).and_then(|word| link.op.eval(1, word).ok());
        factor.is_some_and(|factor| self.costs.free_scales.contains(&factor))
    }

    /// The instruction as a link, with its varying operand.
    fn link(&self, inner: Loop, inst: Inst) -> Option<(Link, Var)> {
        use BinaryOp::*;
        let Inst::Binary { op: op @ (Add | Sub | Mul | Shl), dest, lhs, rhs } = inst else {
            return None;
        };
        let (x, invariant) = match (self.varies(inner, lhs), self.varies(inner, rhs)) {
            (true, false) => (lhs, rhs),
            (false, true) if matches!(op, Add | Mul) => (rhs, lhs),
            _ => return None,
        };
        Some((Link { dest, op, invariant }, x.var()?))
    }

    /// The phis and additions that `start` comes from, if they are a counter. They may lie in outer loops
    /// too, as far as the chain stays invariant.
    fn web(&self, inner: Loop, chain: &[Link], start: Var) -> Option<Vec<Member>> {
        let keeps_chain = |&each: &Loop| !chain.iter().any(|link| self.varies(each, link.invariant));
        let widest = self.around(inner).take_while(keeps_chain).last()?;
        let (mut web, mut pending) = (Vec::<Member>::new(), vec![self.member(widest, start)?]);
        while let Some(member) = pending.pop() {
            if web.iter().any(|known| known.var == member.var) {
                continue;
            }
            let preds = self.func.preds(member.block);
            match member.kind {
                _ if web.len() == MAX_WEB => return None,
                Kind::Step { base, .. } => pending.push(self.member(widest, base)?),
                Kind::Phi { .. } if preds.len() > MAX_WEB => return None,
                // Any other operand is a first value.
                Kind::Phi { index } => {
                    pending.extend(
                        preds
                            .iter()
                            .filter_map(|&edge| self.member(widest, self.func.args(edge)[index].var()?)),
                    );
                }
            }
            web.push(member);
        }
        let steps = web.iter().filter(|member| matches!(member.kind, Kind::Step { .. })).count();
        (0 < steps && steps < web.len()).then_some(web)
    }

    fn around(&self, inner: Loop) -> impl Iterator<Item = Loop> {
        successors(Some(inner), |&each| self.loops.parent(each)).take(MAX_WEB)
    }

    fn member(&self, widest: Loop, var: Var) -> Option<Member> {
        let block = self.defs.block(var.into());
        if !self.loops.contains(widest, block) || !is_plain_integer(self.func[var].ty) {
            return None;
        }
        let kind = match self.defs.inst(self.func, var.into()) {
            Some(inst) => {
                let (base, amount) = induction::addition(self.func, inst)?;
                Kind::Step { base: base.var()?, amount }
            }
            None => {
                Kind::Phi { index: self.func.block_params(block).iter().position(|&param| param == var)? }
            }
        };
        Some(Member { var, block, kind })
    }

    /// Where the new counter's steps can be worked out, once.
    fn preheader(&self, inner: Loop, chain: &[Link], web: &[Member]) -> Option<Block> {
        let outer = self
            .around(inner)
            .find(|&each| web.iter().all(|member| self.loops.contains(each, member.block)))?;
        let preheader = self.func.source(loop_entry(self.func, self.loops, outer)?);
        let is_available =
            |link: &Link| self.dominators.dominates(self.defs.block(link.invariant), preheader);
        chain.iter().all(is_available).then_some(preheader)
    }

    /// Each step costs an addition, and each first value the whole chain. That needs a jump to stand before.
    fn pays(&self, block: Block, chain: &[Link], web: &[Member]) -> bool {
        let Self { func, frequencies, .. } = self;
        let mut cost = 0.0;
        for member in web {
            let Kind::Phi { index } = member.kind else {
                cost += frequencies.blocks[member.block];
                continue;
            };
            for &edge in func.preds(member.block) {
                if web.iter().any(|other| func.args(edge)[index] == other.var.into()) {
                    continue;
                }
                if !func.source(edge).is_real() || func.jump_edge(func.source(edge)).is_none() {
                    return false;
                }
                cost += frequencies.edges[edge] * chain.len() as f32;
            }
        }
        let multiplies = chain.iter().any(|link| link.op == BinaryOp::Mul);
        let price = (chain.len() - 1) as f32 + if multiplies { self.costs.multiplication } else { 1.0 };
        cost < frequencies.blocks[block] * (price - MIN_GAIN)
    }
}
