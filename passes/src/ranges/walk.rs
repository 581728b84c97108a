//! Works out what is known of each variable, in one walk down the dominator tree.
//!
//! The first walk knows nothing of what goes round a loop. The second uses what the first saw go round, and
//! that a counter which never wraps stays on one side of where it started.

use cfgopt_analysis::Dominators;
use cfgopt_ir::{BinaryOp, Block, Builtin, Edge, EdgeKind, Function, Inst, Operand, Table, Terminator, Var};

use rustc_hash::FxHashMap;

use crate::support::Defs;
use crate::support::induction::addition;
use crate::support::known::Known;

/// How many definitions back a truth value is followed.
const LOOK_BACK: u32 = 2;

/// What the back edges give to a parameter of a loop's header.
#[derive(Clone, Copy)]
struct Returning {
    known: Known,
    /// The least and greatest of the steps, if each edge adds a literal.
    steps: Option<(i64, i64)>,
    /// All their bits together.
    step_bits: i64,
    /// Whether one could wrap, for all that the branches before it say.
    may_wrap: bool,
}

impl Returning {
    fn include(&mut self, other: Self) {
        self.known = self.known.or(other.known);
        self.steps = self.steps.zip(other.steps).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
        self.step_bits |= other.step_bits;
        self.may_wrap |= other.may_wrap;
    }
}

pub(super) struct Walk<'a> {
    dominators: &'a Dominators,
    pub(super) defs: Defs,
    known: Table<Var, Known>,
    /// What the edges so far give to each parameter.
    arriving: FxHashMap<Var, Known>,
    returning: FxHashMap<Var, Returning>,
    /// The blocks that a branch taught something, with how long `undo` was before.
    scopes: Vec<(Block, usize)>,
    undo: Vec<(Var, Known)>,
}

impl<'a> Walk<'a> {
    /// Ready for the second walk, having made the first if there are loops.
    pub(super) fn new(func: &Function, dominators: &'a Dominators) -> Self {
        let mut walk = Self {
            dominators,
            defs: Defs::of(func),
            known: func.vars().map(|var| Known::any(func.scalar_of(var))).collect(),
            arriving: FxHashMap::default(),
            returning: FxHashMap::default(),
            scopes: Vec::new(),
            undo: Vec::new(),
        };
        if dominators.has_cycle() {
            let mut returning = FxHashMap::default();
            for &block in dominators.preorder() {
                walk.enter(func, block);
                for stmt in func.stmts(block) {
                    walk.define(func, stmt.inst);
                }
                walk.leave(func, block);
                for &edge in func.succs(block).iter().filter(|&&edge| goes_back(func, dominators, edge)) {
                    walk.go_round(func, edge, &mut returning);
                }
            }
            walk.returning = returning;
        }
        walk
    }

    #[inline]
    pub(super) fn known(&self, func: &Function, operand: Operand) -> Known {
        match operand.var() {
            Some(var) => self.known[var],
            None => func.word_of(operand).map_or(Known::any(func.scalar_of(operand)), Known::exactly),
        }
    }

    pub(super) fn enter(&mut self, func: &Function, block: Block) {
        while let Some((_, mark)) =
            self.scopes.pop_if(|&mut (outer, _)| !self.dominators.dominates(outer, block))
        {
            self.forget_since(mark);
        }
        let (params, preds) = (func.block_params(block), func.preds(block));
        if !params.is_empty() {
            let is_header = preds.iter().any(|&edge| goes_back(func, self.dominators, edge));
            for &param in params {
                let ty = func.scalar_of(param);
                self.known[param] = match (self.arriving.remove(&param), self.returning.get(&param)) {
                    (Some(first), _) if !is_header => first,
                    (Some(first), Some(&returning)) => in_loop(func, param, first, returning),
                    _ => Known::any(ty),
                };
            }
        }
        if let &[edge] = preds {
            self.scopes.push((block, self.undo.len()));
            self.take(func, edge);
        }
    }

    /// Returns what is known of the result.
    #[inline]
    pub(super) fn define(&mut self, func: &Function, inst: Inst) -> Known {
        let known = |operand| self.known(func, operand);
        let (dest, result) = match inst {
            Inst::Copy { dest, src } => (dest, known(src)),
            Inst::Unary { op, dest, arg } => {
                (dest, Known::unary(op, func.scalar_of(arg), func.scalar_of(dest), known(arg)))
            }
            Inst::Binary { op, dest, lhs, rhs } => {
                (dest, Known::binary(op, func.scalar_of(lhs), known(lhs), known(rhs)))
            }
            Inst::Builtin { op: Builtin::Select, args, .. } if let Some(dest) = inst.dest() => {
                let [_, a, b] = func.three_operands(args);
                (dest, known(a).or(known(b)))
            }
            _ => return Known::NOTHING,
        };
        if func.scalar_of(dest).is_integer() {
            self.known[dest] = result;
        }
        self.known[dest]
    }

    pub(super) fn leave(&mut self, func: &Function, block: Block) {
        for &edge in func.succs(block) {
            if func.args(edge).is_empty() || goes_back(func, self.dominators, edge) {
                continue;
            }
            let mark = self.undo.len();
            self.take(func, edge);
            for (&param, &arg) in func.block_params(func.target(edge)).iter().zip(func.args(edge)) {
                let known = self.passed(func, arg, param);
                self.arriving.entry(param).and_modify(|others| *others = others.or(known)).or_insert(known);
            }
            self.forget_since(mark);
        }
    }

    fn passed(&self, func: &Function, arg: Operand, param: Var) -> Known {
        if func.is_undefined(arg) { Known::any(func.scalar_of(param)) } else { self.known(func, arg) }
    }

    fn go_round(&mut self, func: &Function, edge: Edge, all: &mut FxHashMap<Var, Returning>) {
        let mark = self.undo.len();
        self.take(func, edge);
        for (&param, &arg) in func.block_params(func.target(edge)).iter().zip(func.args(edge)) {
            let sum = self.defs.inst(func, arg).and_then(|inst| addition(func, inst)).unwrap_or((arg, 0));
            let step = (sum.0 == param.into()).then_some(sum.1);
            let may_wrap = step.is_none_or(|step| wraps(func, param, self.known[param], step));
            let (known, step_bits) = (self.passed(func, arg, param), step.unwrap_or(-1));
            let own = Returning { known, steps: step.zip(step), step_bits, may_wrap };
            all.entry(param).and_modify(|others| others.include(own)).or_insert(own);
        }
        self.forget_since(mark);
    }

    fn forget_since(&mut self, mark: usize) {
        for (var, old) in self.undo.drain(mark..).rev() {
            self.known[var] = old;
        }
    }

    /// Learns what taking the edge implies.
    fn take(&mut self, func: &Function, edge: Edge) {
        if let Terminator::Branch(condition) = func.terminator(func.source(edge)) {
            self.assume(func, condition.comparison(), func.edge_kind(edge) == EdgeKind::True, LOOK_BACK);
        }
    }

    fn assume(
        &mut self,
        func: &Function,
        (op, lhs, rhs): (BinaryOp, Operand, Operand),
        holds: bool,
        depth_left: u32,
    ) {
        let Some(op) = (if holds { Some(op) } else { op.negated() }).filter(|op| !op.takes_floats()) else {
            return;
        };
        let (a, b) = (self.known(func, lhs), self.known(func, rhs));
        let exchanged = op.swapped().expect("it is a comparison");
        for (operand, narrowed) in [(lhs, a.given(op, b)), (rhs, b.given(exchanged, a))] {
            if let Some(var) = operand.var().filter(|&var| func.scalar_of(var).is_integer()) {
                self.undo.push((var, std::mem::replace(&mut self.known[var], narrowed)));
            }
        }
        let (BinaryOp::Eq | BinaryOp::Ne, Some(0), 1..) = (op, b.word(), depth_left) else { return };
        let holds = op == BinaryOp::Ne;
        match self.defs.inst(func, lhs) {
            Some(Inst::Binary { op, lhs, rhs, .. }) if op.is_comparison() => {
                self.assume(func, (op, lhs, rhs), holds, 0)
            }
            Some(Inst::Binary { op: inner @ (BinaryOp::BitAnd | BinaryOp::BitOr), lhs, rhs, .. })
                if holds == (inner == BinaryOp::BitAnd) =>
            {
                for side in [lhs, rhs] {
                    self.assume(func, (op, side, Operand::ZERO), true, depth_left - 1);
                }
            }
            _ => {}
        }
    }
}

fn goes_back(func: &Function, dominators: &Dominators, edge: Edge) -> bool {
    dominators.rank(func.target(edge)) <= dominators.rank(func.source(edge))
}

fn wraps(func: &Function, counter: Var, known: Known, step: i64) -> bool {
    Known::without_wrapping(BinaryOp::Add, func.scalar_of(counter), known, Known::exactly(step)).is_none()
}

/// What holds of a header's parameter on every trip.
fn in_loop(func: &Function, param: Var, first: Known, returning: Returning) -> Known {
    let all = first.or(returning.known);
    let Some((least, greatest)) = returning.steps else { return all };
    let unchanged = !(-1_i64).unbounded_shl(returning.step_bits.trailing_zeros());
    let all =
        all.and(Known::with_bits(func.scalar_of(param), first.zeros & unchanged, first.ones & unchanged));
    let is_safe = |step| !returning.may_wrap || !wraps(func, param, all, step);
    match (least, greatest) {
        (0.., _) if is_safe(greatest) => all.and(Known::between(first.min, i64::MAX)),
        (_, ..=0) if is_safe(least) => all.and(Known::between(i64::MIN, first.max)),
        _ => all,
    }
}
