//! Replaces a linear function of a loop counter by a counter of its own, and merges counters that
//! run in step (after Cooper, Simpson and Vick, 2001).
//!
//! ```text
//!   i = i + 1           i = i + 1
//!   t = 4 * i     ⇒     t = t + 4
//! ```
//!
//! Both sides agree under wrap-around. Tests are not rewritten in terms of the new counter, since
//! those would not. Needs SSA. Linear: a counter's web of phis and additions is capped.

use cfgopt_analysis::{Dominators, Frequencies, Loops};
use cfgopt_ir::{BinaryOp, Block, Edge, Function, Inst, Operand, Pos, Stmt, Table, Type, Var};
use rustc_hash::FxHashMap;

use crate::support::{
    Defs, Substitution, evaluate, induction, literal, loop_entry, only_back_edge, use_counts,
};
use crate::{Context, Needs, Pass, Target, preheaders};

const MAX_WEB: usize = 12;
const MAX_CHAIN: usize = 4;

pub(crate) fn pass() -> Pass {
    Pass::on_functions(
        "strength-reduce",
        "Turn multiples of loop counters into counters, and merge equal counters",
        run,
    )
    .needs(Needs::Ssa)
}

fn run(func: &mut Function, symbols: &cfgopt_ir::Symbols, context: &mut Context<'_>) {
    let Some(loops) = preheaders::loops_with_preheaders(func, context) else { return };
    crate::copyprop::run(func, symbols, context);
    context.count("counters merged", merge_counters(func, &loops));
    let (dominators, frequencies) = (func.analysis::<Dominators>(), func.analysis::<Frequencies>());
    let finder = Finder {
        func,
        defs: Defs::of(func),
        uses: use_counts(func),
        loops: &loops,
        dominators: &dominators,
        frequencies: &frequencies,
    };
    // Backward, so that the longest chain claims its links first.
    let mut is_claimed = func.var_table(false);
    let mut plans = Vec::new();
    for &block in dominators.preorder().iter().rev().filter(|&&block| loops.innermost(block).is_some()) {
        for stmt in func
            .stmts(block)
            .iter()
            .rev()
            .filter(|stmt| stmt.inst.dest().is_some_and(|dest| !is_claimed[dest]))
            .collect::<Vec<_>>()
        {
            if let Some(plan) = finder
                .plan(block, *stmt, context.target)
                .filter(|plan| plan.chain.iter().all(|link| !is_claimed[link.dest]))
            {
                plan.chain.iter().for_each(|link| is_claimed[link.dest] = true);
                plans.push(plan);
            }
        }
    }
    context.count("counters made", plans.len());
    let mut substitution = Substitution::new(func);
    let mut after: FxHashMap<Var, Vec<Stmt>> = FxHashMap::default();
    for plan in &plans {
        substitution.replace(plan.chain[0].dest, build(func, plan, &mut after, context.target).into());
    }
    for block in func.blocks().filter(|_| !after.is_empty()).collect::<Vec<_>>() {
        let with_followers = |stmt: &Stmt| {
            std::iter::once(*stmt)
                .chain(stmt.inst.dest().and_then(|dest| after.remove(&dest)).into_iter().flatten())
        };
        func.set_stmts(block, &func.stmts(block).iter().flat_map(with_followers).collect::<Vec<_>>());
    }
    substitution.apply(func);
}

/// Replaces each counter that starts and steps like an earlier one of its loop.
fn merge_counters(func: &mut Function, loops: &Loops) -> usize {
    let (defs, mut substitution) = (Defs::of(func), Substitution::new(func));
    for each in loops.iter() {
        let Some((entry, back)) = loop_entry(func, loops, each).zip(only_back_edge(func, loops, each)) else {
            continue;
        };
        let mut counters = FxHashMap::default();
        for (index, &param) in func.block_params(loops.header(each)).iter().enumerate() {
            let Some(step) = induction::step(func, &defs, back, index) else { continue };
            let first = *counters.entry((func.args(entry)[index], step, func[param].ty)).or_insert(param);
            if first != param {
                substitution.replace(param, first.into());
            }
        }
    }
    substitution.apply(func)
}

/// `dest = x OP invariant`, where `x` is the next link or the counter.
#[derive(Clone, Copy)]
struct Link {
    dest: Var,
    op: BinaryOp,
    invariant: Operand,
}

enum Member {
    Phi(Block, usize),
    /// Another member plus a constant.
    Step(Var, i64),
}

struct Plan {
    /// From the value to replace back to the counter.
    chain: Vec<Link>,
    /// The phis and additions that make up the counter, the one that the chain reads first.
    web: Vec<(Var, Member)>,
    /// The preheader of the outermost loop that the web runs through.
    preheader: Block,
    pos: Pos,
}

struct Finder<'a> {
    func: &'a Function,
    defs: Defs,
    uses: Table<Var, u32>,
    loops: &'a Loops,
    dominators: &'a Dominators,
    frequencies: &'a Frequencies,
}

impl Finder<'_> {
    fn plan(&self, block: Block, stmt: Stmt, target: Target) -> Option<Plan> {
        let inner = self.loops.innermost(block)?;
        let varies = |operand| self.loops.contains(inner, self.defs.block(operand));
        let (mut chain, mut inst) = (Vec::new(), stmt.inst);
        loop {
            let Inst::Binary { op: op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), dest, lhs, rhs } =
                inst
            else {
                return None;
            };
            let (x, invariant) = if varies(rhs) && op != BinaryOp::Sub { (rhs, lhs) } else { (lhs, rhs) };
            let x = x.var().filter(|_| varies(x) && !varies(invariant) && chain.len() < MAX_CHAIN)?;
            chain.push(Link { dest, op, invariant });
            if chain.iter().any(|link| link.op == BinaryOp::Mul)
                && let Some(plan) = self.web(x, &chain, block, stmt.pos, target)
            {
                return Some(plan);
            }
            inst = self
                .defs
                .inst(self.func, x.into())
                .filter(|_| self.uses[x] == 1 && self.defs.block(x.into()) == block)?;
        }
    }

    /// The plan for the counter that `start` belongs to, if it is one and reducing it pays.
    fn web(&self, start: Var, chain: &[Link], block: Block, pos: Pos, target: Target) -> Option<Plan> {
        let Self { func, defs, loops, frequencies, .. } = self;
        let mut outer = loops.innermost(block)?;
        let (mut web, mut pending, mut cost) = (Vec::<(Var, Member)>::new(), vec![start], 0.0);
        // The web may run through outer loops too, as far as the chain stays invariant.
        let around = std::iter::successors(Some(outer), |&each| loops.parent(each)).take(MAX_WEB);
        let widest = around
            .take_while(|&each| chain.iter().all(|link| !loops.contains(each, defs.block(link.invariant))))
            .last()?;
        let member = |var: Var| match defs.inst(func, var.into()) {
            _ if !loops.contains(widest, defs.block(var.into())) || func[var].ty != Type::INT => None,
            Some(inst) => {
                induction::addition(func, inst).and_then(|(base, step)| Some(Member::Step(base.var()?, step)))
            }
            None => func
                .block_params(defs.block(var.into()))
                .iter()
                .position(|&param| param == var)
                .map(|index| Member::Phi(defs.block(var.into()), index)),
        };
        while let Some(var) = pending.pop() {
            if web.iter().any(|&(known, _)| known == var) {
                continue;
            }
            let (found, home) = (member(var).filter(|_| web.len() < MAX_WEB)?, defs.block(var.into()));
            while !loops.contains(outer, home) {
                outer = loops.parent(outer)?;
            }
            match found {
                Member::Step(base, _) => {
                    cost += frequencies.blocks[home];
                    pending.push(base);
                }
                Member::Phi(_, index) => {
                    for &edge in Some(func.preds(home)).filter(|preds| preds.len() <= MAX_WEB)? {
                        match func.args(edge)[index].var().filter(|&arg| member(arg).is_some()) {
                            Some(arg) => pending.push(arg),
                            None => {
                                cost += frequencies.edges[func
                                    .jump_edge(func.source(edge))
                                    .filter(|_| func.source(edge).is_real())?]
                                    * chain.len() as f32
                            }
                        }
                    }
                }
            }
            web.push((var, found));
        }
        let preheader = func.source(loop_entry(func, loops, outer)?);
        let is_available = |link: &Link| self.dominators.dominates(defs.block(link.invariant), preheader);
        // Bril prices an addition and a multiplication alike.
        let saving = frequencies.blocks[block]
            * (chain.len() as f32 + if target == Target::Bril { -0.25 } else { 0.5 });
        let counts = web.iter().any(|(_, member)| matches!(member, Member::Step(..)))
            && web.iter().any(|(_, member)| matches!(member, Member::Phi(..)));
        (counts && cost < saving && chain.iter().all(is_available)).then(|| Plan {
            chain: chain.to_vec(),
            web,
            preheader,
            pos,
        })
    }
}

/// Builds the new counter, and returns its counterpart of the value that the chain reads. The new
/// additions go into `after`, by the variable whose definition they must follow.
fn build(func: &mut Function, plan: &Plan, after: &mut FxHashMap<Var, Vec<Stmt>>, target: Target) -> Var {
    let twins: FxHashMap<Var, Var> =
        plan.web.iter().map(|&(var, _)| (var, func.new_version(plan.chain[0].dest))).collect();
    let compute =
        |func: &mut Function, block: Block, links: &mut dyn Iterator<Item = &Link>, start: Operand| {
            links.fold(start, |x, &Link { dest, op, invariant }| {
                let ty = if op == BinaryOp::Mul { Type::INT } else { func[dest].ty };
                let dest = func.new_temp(ty);
                let inst = Inst::Binary { op, dest, lhs: x, rhs: invariant };
                let constant = evaluate(inst, |operand| func.word_of(operand))
                    .and_then(|word| literal(func, word, ty, target));
                constant.unwrap_or_else(|| {
                    func.push(block, inst, plan.pos);
                    dest.into()
                })
            })
        };
    for &(var, ref member) in &plan.web {
        match *member {
            Member::Step(base, step) => {
                let step = func.int(step);
                let rhs = compute(
                    func,
                    plan.preheader,
                    &mut plan.chain.iter().filter(|link| link.op == BinaryOp::Mul),
                    step,
                );
                let decrement =
                    func.word_of(rhs).filter(|&step| step < 0 && !func[twins[&var]].ty.is_pointer());
                let (op, rhs) = decrement
                    .map_or((BinaryOp::Add, rhs), |step| (BinaryOp::Sub, func.int(step.wrapping_neg())));
                let inst = Inst::Binary { op, dest: twins[&var], lhs: twins[&base].into(), rhs };
                after.entry(var).or_default().push(Stmt { inst, pos: plan.pos });
            }
            Member::Phi(block, index) => {
                let edges = func.preds(block).to_vec();
                let mut arg = |edge: Edge| match func.args(edge)[index] {
                    arg if let Some(&twin) = arg.var().and_then(|arg| twins.get(&arg)) => twin.into(),
                    first => compute(func, func.source(edge), &mut plan.chain.iter().rev(), first),
                };
                let mut args = edges.into_iter().map(&mut arg).collect::<Vec<Operand>>().into_iter();
                func.add_param(block, twins[&var], |_| args.next().expect("there is one for each edge"));
            }
        }
    }
    twins[&plan.web[0].0]
}
