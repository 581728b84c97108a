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
use cfgopt_target::Description;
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
    sources: SmallVec<[(Edge, Source); 2]>,
}

/// How an edge into the join gets the value.
#[derive(Clone, Copy)]
enum Source {
    Has(Operand),
    Computes(Inst),
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let dominators = func.analysis::<Dominators>();
    let is_join = |&block: &Block| {
        (2..=MAX_PREDS).contains(&func.preds(block).len())
            && func.block_params(block).len() <= MAX_PHIS
            && !func.stmts(block).is_empty()
            && !func.catches(block)
            && func.pred_blocks(block).all(|pred| dominators.is_reachable(pred))
    };
    let joins: Vec<Block> = dominators.preorder().iter().copied().filter(is_join).collect();
    if joins.is_empty() {
        return;
    }
    let mut computed = FxHashMap::<_, SmallVec<_>>::default();
    for stmt in dominators.preorder().iter().flat_map(|&block| func.stmts(block)) {
        if let Some((expression, dest)) = Expression::of(func, stmt.inst).zip(stmt.inst.dest()) {
            computed.entry(expression).or_default().push(dest);
        }
    }
    let planner = Planner { dominators: &dominators, defs: Defs::of(func), computed, target: context.target };
    let mut plans = Vec::new();
    for block in joins {
        plans.extend(func.inst_ids(block).filter_map(|id| planner.plan(func, block, func[id])));
    }
    for Plan { stmt, sources, .. } in &plans {
        context.changed(func, stmt.pos, "expressions turned into phis", |say| {
            let code = say.code(stmt.inst);
            match sources.iter().find(|(_, source)| matches!(source, Source::Computes(_))) {
                Some(&(edge, _)) => {
                    let from = say.block(func.source(edge));
                    format!("moved {code} to the way in from {from}: the others have computed it")
                }
                None => format!("removed {code}: every way in has its value"),
            }
        });
    }
    apply(func, &plans);
}

struct Planner<'a> {
    dominators: &'a Dominators,
    defs: Defs,
    /// The variables that hold each expression, in the order of the dominator tree.
    computed: FxHashMap<Expression, SmallVec<[Var; 2]>>,
    target: &'a Description,
}

impl Planner<'_> {
    fn plan(&self, func: &mut Function, block: Block, stmt: Stmt) -> Option<Plan> {
        let dest = stmt.inst.dest().filter(|_| is_speculable(func, stmt.inst))?;
        let (mut sources, mut is_reused, mut is_missing) = (SmallVec::new(), false, false);
        for edge in SmallVec::<[Edge; MAX_PREDS]>::from(func.preds(block)) {
            let inst = translate(func, &self.defs, stmt.inst, edge)?;
            let word = evaluate(func, inst, self.target, |operand| func.word_of(operand));
            let source = if let Some(holder) = self.holder(func, inst, func.source(edge)) {
                is_reused = true;
                Source::Has(holder.into())
            } else if let Some(constant) =
                word.and_then(|word| self.target.literal(func, word, func[dest].ty))
            {
                Source::Has(constant)
            } else if !is_missing && self.has_room(func, edge) {
                is_missing = true;
                Source::Computes(inst)
            } else {
                return None;
            };
            sources.push((edge, source));
        }
        is_reused.then_some(Plan { block, stmt, sources })
    }

    /// A variable that holds what `inst` computes at the end of `block`.
    fn holder(&self, func: &Function, inst: Inst, block: Block) -> Option<Var> {
        let (holders, home) =
            (self.computed.get(&Expression::of(func, inst)?)?, |var: Var| self.defs.block(var.into()));
        let before =
            holders.partition_point(|&var| self.dominators.rank(home(var)) <= self.dominators.rank(block));
        let mut nearest = holders[..before].iter().copied().rev().take(MAX_CANDIDATES);
        nearest.find(|&var| self.dominators.dominates(home(var), block))
    }

    /// Computing on a back edge gains nothing, and a block on an edge costs a jump.
    fn has_room(&self, func: &Function, edge: Edge) -> bool {
        (func.jump_edge(func.source(edge)).is_some() || !self.target.costs.counts_instructions)
            && func.check_movable(edge).is_ok()
            && !self.dominators.dominates(func.target(edge), func.source(edge))
    }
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

fn apply(func: &mut Function, plans: &[Plan]) {
    // Edges are split last, since that changes which of them enter the joins.
    let mut to_compute = Vec::new();
    let mut phis = func.var_set();
    for Plan { block, stmt, sources } in plans {
        let dest = stmt.inst.dest().expect("only operators are planned");
        let mut args = SmallVec::<[Operand; 2]>::new();
        for &(edge, source) in sources {
            args.push(match source {
                Source::Has(value) => value,
                Source::Computes(inst) => {
                    let version = func.new_version(dest);
                    to_compute.push((edge, inst.with_dest(version), stmt.pos));
                    version.into()
                }
            });
        }
        let mut args = args.into_iter();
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
