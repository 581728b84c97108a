//! Removes partial redundancy at joins. If an expression in a join is already computed on all ways
//! in but one, it is computed on that one too and a phi takes its place, so no path gets longer.
//!
//! ```text
//!   x = a + b     ·            x = a + b   t = a + b
//!          ↘     ↙       ⇒            ↘     ↙
//!         y = a + b                y = phi(x, t)
//! ```
//!
//! Operands are followed through the join's phis, which also carries values from one trip of a
//! loop to the next. Needs SSA. Linear: joins and candidates per expression are capped.

use cfgopt_analysis::Dominators;
use cfgopt_ir::{Block, Edge, Function, Inst, Operand, Raw, Stmt, Symbols, Var};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::support::{Defs, Expression, evaluate, is_speculable};
use crate::{Context, Needs, Pass};

const MAX_PREDS: usize = 8;
const MAX_PHIS: usize = 256;
/// How many of the computations of an expression nearest before an edge are tried.
const MAX_CANDIDATES: usize = 4;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("pre", "Remove partially redundant expressions", run).needs(Needs::Ssa)
}

/// A statement to turn into a phi.
struct Plan {
    block: Block,
    stmt: Stmt,
    /// For each edge in: the value that it has, or what it has to compute.
    sources: SmallVec<[(Edge, Result<Operand, Inst>); 2]>,
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let (dominators, defs) = (func.analysis::<Dominators>(), Defs::of(func));
    let is_join = |func: &Function, block: Block| {
        (2..=MAX_PREDS).contains(&func.preds(block).len())
            && func.block_params(block).len() <= MAX_PHIS
            && !func.catches(block)
    };
    if !dominators.preorder().iter().any(|&block| is_join(func, block) && !func.stmts(block).is_empty()) {
        return;
    }
    let mut computed: FxHashMap<Expression, SmallVec<[Var; 2]>> = FxHashMap::default();
    for stmt in dominators.preorder().iter().flat_map(|&block| func.stmts(block)) {
        if let Some((expression, dest)) = Expression::of(func, stmt.inst).zip(stmt.inst.dest()) {
            computed.entry(expression).or_default().push(dest);
        }
    }
    let available = |func: &Function, inst: Inst, at: Block| {
        let holders = computed.get(&Expression::of(func, inst)?)?;
        let before =
            holders.partition_point(|&var| dominators.rank(defs.block(var.into())) <= dominators.rank(at));
        holders[..before]
            .iter()
            .rev()
            .take(MAX_CANDIDATES)
            .copied()
            .find(|&var| dominators.dominates(defs.block(var.into()), at))
    };

    let mut plans = Vec::new();
    for &block in dominators.preorder().iter().filter(|&&block| is_join(func, block)).collect::<Vec<_>>() {
        for id in func.inst_ids(block) {
            let stmt = func[id];
            let Some(dest) = stmt.inst.dest().filter(|_| is_speculable(func, stmt.inst)) else { continue };
            let mut sources = SmallVec::<[_; 2]>::new();
            for edge in SmallVec::<[Edge; MAX_PREDS]>::from(func.preds(block)) {
                let Some(inst) = translate(func, &defs, stmt.inst, edge)
                    .filter(|_| dominators.is_reachable(func.source(edge)))
                else {
                    break;
                };
                let constant = evaluate(inst, context.target, |operand| func.word_of(operand))
                    .and_then(|word| context.target.literal(func, word, func[dest].ty));
                sources.push((
                    edge,
                    available(func, inst, func.source(edge)).map(Operand::from).or(constant).ok_or(inst),
                ));
            }
            let reuses = sources.iter().any(|(_, source)| source.is_ok_and(|value| !value.is_const()));
            let mut missing = sources.iter().filter(|(_, source)| source.is_err()).map(|&(edge, _)| edge);
            // Computing on a back edge gains nothing, and a block on an edge costs a jump.
            let has_room = missing.next().is_none_or(|edge| {
                let is_free =
                    func.jump_edge(func.source(edge)).is_some() || !context.target.costs.every_jump_counts;
                is_free && func.check_movable(edge).is_ok() && !dominators.dominates(block, func.source(edge))
            });
            if sources.len() == func.preds(block).len() && reuses && has_room && missing.next().is_none() {
                plans.push(Plan { block, stmt, sources });
            }
        }
    }
    context.count("expressions turned into phis", plans.len());
    apply(func, plans);
}

/// The operator `inst` of the edge's target, in terms of the values at the end of the edge's source.
fn translate(func: &Function, defs: &Defs, inst: Inst, edge: Edge) -> Option<Inst> {
    let block = func.target(edge);
    let operand =
        |operand: Operand| match func.block_params(block).iter().position(|&param| operand == param.into()) {
            Some(index) => Some(func.args(edge)[index]).filter(|&arg| !func.is_undefined(arg)),
            None => (defs.block(operand) != block).then_some(operand),
        };
    match inst {
        _ if func.assigned_on(edge).is_some() => None,
        Inst::Unary { op, dest, arg } => Some(Inst::Unary { op, dest, arg: operand(arg)? }),
        Inst::Binary { op, dest, lhs, rhs } => {
            Some(Inst::Binary { op, dest, lhs: operand(lhs)?, rhs: operand(rhs)? })
        }
        _ => None,
    }
}

fn apply(func: &mut Function, plans: Vec<Plan>) {
    // Edges are split last, since that changes which of them enter the joins.
    let mut to_compute = Vec::new();
    let mut phis = func.var_set();
    for Plan { block, stmt, sources } in &plans {
        let dest = stmt.inst.dest().expect("only operators are planned");
        let mut args = sources
            .iter()
            .map(|&(edge, source)| {
                source.unwrap_or_else(|inst| {
                    let version = func.new_version(dest);
                    to_compute.push((edge, inst.with_dest(version), stmt.pos));
                    version.into()
                })
            })
            .collect::<SmallVec<[Operand; 2]>>()
            .into_iter();
        func.add_param(*block, dest, |_| args.next().expect("there is a source for each edge"));
        phis.insert(dest);
    }
    for plans in plans.chunk_by(|a, b| a.block == b.block) {
        func.retain(plans[0].block, |_, stmt| stmt.inst.dest().is_none_or(|dest| !phis.contains(dest)));
    }
    let mut homes = FxHashMap::default();
    for (edge, inst, pos) in to_compute {
        let home = *homes.entry(edge).or_insert_with(|| Raw(func).block_ending(edge));
        func.push(home, inst, pos);
    }
}
