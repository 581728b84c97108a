//! Gives narrow counters 64 bits where they are extended, so that the extensions go and the arithmetic on
//! them can join an address.
//!
//! ```text
//!   L: i: i32 = phi(0, j)                 L: w = phi(0, v)
//!      x = (int) i;  j = i + 1      ⇒        x = w;  v = w + 1
//!      if j < n goto L                       if v < wide_n goto L
//! ```
//!
//! Each operation on the way from the counter must be unable to wrap. Other readers get the low bits of the
//! wide value. Needs SSA. Linear.

use cfgopt_analysis::Loops;
use cfgopt_ir::{BinaryOp, Block, Condition, Function, Inst, Operand, Scalar, Stmt, Symbols, Terminator};
use cfgopt_ir::{Type, UnaryOp, Var};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::support::Defs;
use crate::support::counters::{Counters, Cycle, View};
use crate::support::formula::{Emitter, Formula};
use crate::support::induction::addition;
use crate::support::loops::{has_loops, loop_entry};
use crate::{At, Context, Needs, Pass, copyprop, dce, preheaders};

/// How many operations may lie between a counter and its extension.
const MAX_DEPTH: usize = 4;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("widen", "Give narrow counters 64 bits where they cannot wrap", run)
        .needs(Needs::Ssa)
        .only_if(|func| has_loops(func) && extended_in_loops(func).next().is_some())
        .after(preheaders::unlabelled())
        .after(copyprop::pass())
        .then(copyprop::pass())
        .then(dce::pass())
}

fn extension(func: &Function, inst: Inst) -> Option<(View, Var)> {
    let Inst::Unary { op, dest, arg } = inst else { return None };
    let view = View::BOTH.into_iter().find(|view| view.extension() == op)?;
    (func.scalar_of(arg).is_narrow() && func[dest].ty == Type::INT).then_some((view, arg.var()?))
}

fn extended_in_loops(func: &Function) -> impl Iterator<Item = (View, Var)> {
    let loops = func.analysis::<Loops>();
    let blocks = func.blocks().filter(move |&block| loops.innermost(block).is_some());
    blocks.flat_map(|block| func.stmts(block)).filter_map(|stmt| extension(func, stmt.inst))
}

/// How a variable's wide twin extends it.
#[derive(Clone, Copy)]
struct Widening {
    view: View,
    is_never_negative: bool,
}

impl Widening {
    fn serves(self, view: View) -> bool {
        self.view == view || self.is_never_negative
    }
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let counters = Counters::of(func, context.target);
    let mut planner = Planner { counters, widenings: IndexMap::default(), phis: Vec::new() };
    for (view, var) in extended_in_loops(func) {
        planner.widen(var, view, MAX_DEPTH);
    }
    let Planner { counters: Counters { defs, loops, .. }, widenings, phis } = planner;
    if phis.is_empty() {
        return;
    }
    for &(cycle, var) in &phis {
        context.changed(func, At::Block(cycle.header), "counters widened", |say| {
            format!("gave {} 64 bits: it cannot wrap, so its extensions can go", say.value(var))
        });
    }
    let twins = widenings.into_iter().map(|(var, how)| (var, (func.new_temp(Type::INT), how))).collect();
    let mut rewriter = Rewriter { func, defs: &defs, loops: &loops, twins };
    for block in rewriter.func.blocks().filter(|&block| loops.innermost(block).is_some()).collect::<Vec<_>>()
    {
        rewriter.block(block);
    }
    for (cycle, var) in phis {
        rewriter.phi(cycle, var);
    }
}

struct Planner<'a> {
    counters: Counters<'a>,
    widenings: IndexMap<Var, Widening, FxBuildHasher>,
    phis: Vec<(Cycle, Var)>,
}

impl Planner<'_> {
    /// Returns whether `var` gets a twin that extends it as `view` says.
    fn widen(&mut self, var: Var, view: View, depth: usize) -> bool {
        if !self.widenings.contains_key(&var) && depth > 0 {
            let views = if self.is_never_negative(var) { &View::BOTH[..] } else { &[view] };
            _ = views
                .iter()
                .any(|&view| self.widen_counter(var, view) || self.widen_operation(var, view, depth));
        }
        self.widenings.get(&var).is_some_and(|how| how.serves(view))
    }

    fn is_never_negative(&self, var: Var) -> bool {
        let (ty, block) = (self.counters.func.scalar_of(var), self.counters.defs.block(var.into()));
        self.counters.range(var.into(), ty, block).seen(View::Signed).low >= 0
    }

    fn mark(&mut self, var: Var, view: View) {
        self.widenings.insert(var, Widening { view, is_never_negative: self.is_never_negative(var) });
    }

    fn widen_counter(&mut self, var: Var, view: View) -> bool {
        let counters = &self.counters;
        let Some((cycle, counter)) = counters.counter(var.into()) else { return false };
        let base = counters.def(counter.next).and_then(|inst| addition(counters.func, inst));
        let Some(next) = counter.next.var().filter(|&next| {
            base.is_some_and(|(base, _)| base == var.into())
                && counters.without_wrapping(next, view).is_some()
        }) else {
            return false;
        };
        self.mark(var, view);
        self.mark(next, view);
        self.phis.push((cycle, var));
        true
    }

    fn widen_operation(&mut self, var: Var, view: View, depth: usize) -> bool {
        let Counters { func, ref loops, ref defs, .. } = self.counters;
        let Some(Inst::Binary { lhs, rhs, .. }) = self.counters.def(var.into()) else { return false };
        let Some(home) = loops.innermost(defs.block(var.into())) else { return false };
        let varying = [lhs, rhs].map(|operand| operand.var().filter(|_| self.counters.varies(home, operand)));
        let can_widen = varying != [None, None]
            && loop_entry(func, loops, home).is_some()
            && self.counters.without_wrapping(var, view).is_some()
            && varying.into_iter().flatten().all(|operand| self.widen(operand, view, depth - 1));
        // A counter's next value has been marked with its phi.
        if can_widen && !self.widenings.contains_key(&var) {
            self.mark(var, view);
        }
        can_widen
    }
}

struct Rewriter<'a> {
    func: &'a mut Function,
    /// Only its blocks stay valid.
    defs: &'a Defs,
    loops: &'a Loops,
    twins: FxHashMap<Var, (Var, Widening)>,
}

impl Rewriter<'_> {
    fn twin(&self, operand: Operand, view: View) -> Option<Operand> {
        self.twins.get(&operand.var()?).filter(|(_, how)| how.serves(view)).map(|&(twin, _)| twin.into())
    }

    /// `operand` in 64 bits for `block`, if it has a twin or can be extended before the loop.
    fn wide(&mut self, operand: Operand, ty: Scalar, view: View, block: Block) -> Option<Operand> {
        self.twin(operand, view).or_else(|| {
            let inner = self.loops.innermost(block)?;
            let is_invariant = !self.loops.contains(inner, self.defs.block(operand));
            let preheader =
                self.func.source(loop_entry(self.func, self.loops, inner).filter(|_| is_invariant)?);
            let (formula, pos) =
                (Formula::of(self.func, operand, ty, view), self.func.terminator_pos(preheader));
            Some(Emitter::new(self.func, preheader, pos).wide(&formula))
        })
    }

    fn block(&mut self, block: Block) {
        let mut stmts = Vec::new();
        for Stmt { inst, pos } in self.func.stmts(block).to_vec() {
            let replacement = match inst {
                Inst::Binary { dest, .. } if let Some(&(twin, how)) = self.twins.get(&dest) => {
                    let wide = self.operation(inst, twin, how.view, block);
                    stmts.push(Stmt { inst: wide.expect("each operand has a twin or is invariant"), pos });
                    Some(Inst::Unary { op: UnaryOp::AsInt, dest, arg: twin.into() })
                }
                Inst::Binary { op, dest, lhs, rhs } if op.is_comparison() => {
                    self.comparison(op, lhs, rhs, block).map(|(lhs, rhs)| Inst::Binary { op, dest, lhs, rhs })
                }
                Inst::Unary { dest, .. } if let Some((view, narrow)) = extension(self.func, inst) => {
                    self.twin(narrow.into(), view).map(|src| Inst::Copy { dest, src })
                }
                _ => None,
            };
            stmts.push(Stmt { inst: replacement.unwrap_or(inst), pos });
        }
        self.func.set_stmts(block, &stmts);
        if let Terminator::Branch(condition) = self.func.terminator(block)
            && let (op, lhs, rhs) = condition.comparison()
            && let Some((lhs, rhs)) = self.comparison(op, lhs, rhs, block)
        {
            self.func.replace_terminator(block, Terminator::Branch(Condition::Compare(op, lhs, rhs)));
        }
    }

    fn operation(&mut self, inst: Inst, dest: Var, view: View, block: Block) -> Option<Inst> {
        let Inst::Binary { op, dest: narrow, lhs, rhs } = inst else { return None };
        let ty = self.func.scalar_of(narrow);
        let (op, lhs, rhs) = match addition(self.func, inst) {
            Some((base, amount)) => (BinaryOp::Add, base, self.func.int(amount)),
            None if op.shifts() => (op, lhs, rhs),
            None => (op, lhs, self.wide(rhs, ty, view, block)?),
        };
        Some(Inst::Binary { op, dest, lhs: self.wide(lhs, ty, view, block)?, rhs })
    }

    fn comparison(
        &mut self,
        op: BinaryOp,
        lhs: Operand,
        rhs: Operand,
        block: Block,
    ) -> Option<(Operand, Operand)> {
        let (narrow, &(_, how)) =
            [lhs, rhs].iter().find_map(|side| self.twins.get_key_value(&side.var()?))?;
        let view = if matches!(op, BinaryOp::Eq | BinaryOp::Ne) { how.view } else { View::of(op) };
        let ty = Some(self.func.scalar_of(*narrow)).filter(|_| how.serves(view))?;
        Some((self.wide(lhs, ty, view, block)?, self.wide(rhs, ty, view, block)?))
    }

    fn phi(&mut self, cycle: Cycle, var: Var) {
        let ((twin, Widening { view, .. }), ty) = (self.twins[&var], self.func.scalar_of(var));
        let index = self.func.block_params(cycle.header).iter().position(|&param| param == var);
        let index = index.expect("a counter is a phi of its header");
        let [start, next] = [cycle.entry, cycle.back].map(|edge| {
            let narrow = self.func.args(edge)[index];
            self.wide(narrow, ty, view, cycle.header).expect("a start is invariant, and a step has a twin")
        });
        self.func.retain_params(cycle.header, |_, param| param != var);
        self.func.add_param(cycle.header, twin, |edge| if edge == cycle.entry { start } else { next });
        let inst = Inst::Unary { op: UnaryOp::AsInt, dest: var, arg: twin.into() };
        self.func.prepend(cycle.header, &[Stmt { inst, pos: self.func.block_pos(cycle.header) }]);
    }
}
