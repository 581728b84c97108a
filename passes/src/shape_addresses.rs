//! Regroups the sum that makes an address in a loop: what is invariant first, so that it can be hoisted, and
//! the constant last, where the access adds it for nothing.
//!
//! ```text
//!   x = load i32 p + 4 * (row + i + 1)    ⇒    q = p + 4 * row;  x = load i32 (q + 4 * i) + 4
//! ```
//!
//! It takes byte addresses and typed pointers, and leaves the textbook's arrays as they are written. Needs
//! SSA. Linear: the terms of an address are capped.

use cfgopt_analysis::{Dominators, Frequencies, Loop, Loops};
use cfgopt_ir::{BinaryOp, Block, Cursor, Function, Inst, Operand, Symbols, Table, Type, Var};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::support::induction::{addition, split_offset};
use crate::support::loops::{has_loops, loop_entry};
use crate::support::{Defs, use_counts};
use crate::{Context, Needs, Pass, dce, gvn, licm, preheaders};

/// How many operations of one address are looked into.
const MAX_OPERATIONS: usize = 10;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("shape-addresses", "Regroup addresses in loops for hoisting and addressing modes", run)
        .needs(Needs::Ssa)
        .only_for(|target| target.has_machine_operators || target.costs.counts_instructions)
        .only_if(has_loops)
        .after(preheaders::unlabelled())
        .then(dce::pass())
        .then(licm::pass())
        .then(gvn::pass())
}

/// An operand times a factor.
type Term = (Operand, i64);

/// The terms in the order to add them, and then what the access itself adds.
struct Shape {
    terms: SmallVec<[Term; 4]>,
    offset: i64,
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    if context.target.costs.counts_instructions {
        step_from_neighbours(func, context);
    }
    let (loops, frequencies) = (func.analysis::<Loops>(), func.analysis::<Frequencies>());
    let shaper = Shaper { func, defs: Defs::of(func), uses: use_counts(func), loops: &loops };
    let mut plans: Vec<(Block, Vec<Option<Shape>>)> = Vec::new();
    for each in loops.iter() {
        let Some(entry) = loop_entry(func, &loops, each) else { continue };
        let is_repeated = |&&block: &&Block| frequencies.blocks[block] >= 2.0 * frequencies.edges[entry];
        for &block in loops.own_blocks(each).iter().filter(is_repeated) {
            let shapes: Vec<_> = func.stmts(block).iter().map(|stmt| shaper.shape(each, stmt.inst)).collect();
            if shapes.iter().any(Option::is_some) {
                plans.push((block, shapes));
            }
        }
    }
    for (block, shapes) in plans {
        for (stmt, _) in func.stmts(block).iter().zip(&shapes).filter(|(_, shape)| shape.is_some()) {
            context.changed(func, stmt.pos, "addresses regrouped", |say| {
                let access = say.code(stmt.inst);
                format!("regrouped the address of {access}: its invariant and constant parts then cost less")
            });
        }
        let stmts = func.stmts(block).to_vec();
        func.truncate(block, 0);
        for (mut stmt, shape) in stmts.into_iter().zip(shapes) {
            let mut at = Cursor { func, block, pos: stmt.pos };
            if let (Inst::Load { base, index, .. } | Inst::Store { base, index, .. }, Some(shape)) =
                (&mut stmt.inst, shape)
            {
                (*base, *index) = (add_up(&mut at, &shape.terms), at.func.int(shape.offset));
            }
            at.push(stmt.inst);
        }
    }
}

/// Makes `p + (i + 1)` of a `p + i` that is at hand. That costs the same, and `i + 1` may then go.
fn step_from_neighbours(func: &mut Function, context: &Context<'_>) {
    let (dominators, defs, mut known) = (func.analysis::<Dominators>(), Defs::of(func), FxHashMap::default());
    for &block in dominators.preorder() {
        for id in func.inst_ids(block) {
            let inst @ Inst::Binary { op: op @ BinaryOp::Add, dest, lhs, rhs } = func[id].inst else {
                continue;
            };
            if !func.type_of(lhs).is_pointer() {
                continue;
            }
            known.insert((lhs, rhs), dest);
            if let Some(Inst::Binary { op: BinaryOp::Add, lhs: index, rhs: step, .. }) = defs.inst(func, rhs)
                && step.is_const()
                && let Some(&neighbour) = known.get(&(lhs, index))
                && dominators.dominates(defs.block(neighbour.into()), block)
            {
                context.changed(func, id, "addresses regrouped", |say| {
                    format!(
                        "took {} from the address on {}: the two are neighbours",
                        say.code(inst),
                        say.line(neighbour)
                    )
                });
                func.replace(id, Inst::Binary { op, dest, lhs: neighbour.into(), rhs: step });
            }
        }
    }
}

fn add_up(at: &mut Cursor<'_>, terms: &[Term]) -> Operand {
    let mut sum = None;
    for &(operand, factor) in terms {
        let term = match at.func.word_of(operand) {
            Some(word) => at.func.int(word.wrapping_mul(factor)),
            None if factor == 1 => operand,
            None => at.compute_with(BinaryOp::Mul, operand, factor),
        };
        sum = Some(sum.map_or(term, |sum| {
            let (lhs, rhs) = if at.func.type_of(term).is_pointer() { (term, sum) } else { (sum, term) };
            let dest = at
                .func
                .new_temp(Some(at.func.type_of(lhs)).filter(|ty| ty.is_pointer()).unwrap_or(Type::INT));
            at.push(Inst::Binary { op: BinaryOp::Add, dest, lhs, rhs });
            dest.into()
        }));
    }
    sum.expect("a shape has a term")
}

/// How many operations adding up the terms takes.
fn cost(terms: &[Term]) -> usize {
    let products = terms.iter().filter(|&&(operand, factor)| factor != 1 && operand != Operand::ONE).count();
    terms.len().saturating_sub(1) + products
}

/// Which operations of a loop an address is taken apart at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// Those that nothing else reads.
    Private,
    /// Also those that others read, which are mostly addresses too.
    Shared,
}

#[derive(Default)]
struct Sum {
    terms: SmallVec<[Term; 4]>,
    constant: i64,
    /// How many operations were taken apart, and how many of those are in the loop.
    operations: usize,
    repeated: usize,
}

struct Shaper<'a> {
    func: &'a Function,
    defs: Defs,
    uses: Table<Var, u32>,
    loops: &'a Loops,
}

impl Shaper<'_> {
    fn shape(&self, inner: Loop, inst: Inst) -> Option<Shape> {
        let (Inst::Load { addressing, base, index, .. } | Inst::Store { addressing, base, index, .. }) = inst
        else {
            return None;
        };
        if !addressing.counts_bytes() {
            let is_typed = self.func.type_of(base).is_pointer() && index == Operand::ZERO;
            return is_typed.then(|| self.shape_pointer(inner, base))?;
        }
        let (core, outer) = split_offset(self.func, &self.defs, base);
        let sum_within = |reach| {
            let mut sum =
                Sum { constant: outer, repeated: usize::from(index.var().is_some()), ..Sum::default() };
            self.gather(&mut sum, inner, (core, 1), reach);
            self.gather(&mut sum, inner, (index, 1), reach);
            sum
        };
        let has_one_index =
            |sum: &Sum| sum.terms.iter().filter(|term| self.varies(inner, term.0)).count() <= 1;
        let mut sum = Some(sum_within(Reach::Shared))
            .filter(has_one_index)
            .unwrap_or_else(|| sum_within(Reach::Private));
        let (repeated, written) = (self.sort(inner, &mut sum.terms), self.func.word_of(index));
        let at_hand = outer.wrapping_add(written.unwrap_or(0));
        let shape = match repeated < sum.repeated || repeated == sum.repeated && sum.constant != at_hand {
            true => Shape { terms: sum.terms, offset: sum.constant },
            false if outer != 0 && written.is_some() => {
                Shape { terms: [(core, 1)][..].into(), offset: at_hand }
            }
            false => return None,
        };
        (!shape.terms.is_empty() && i32::try_from(shape.offset).is_ok()).then_some(shape)
    }

    /// With no offset to put it in, the constant is one more invariant. A loop of one trip must lose nothing.
    fn shape_pointer(&self, inner: Loop, base: Operand) -> Option<Shape> {
        let mut sum = Sum::default();
        self.gather(&mut sum, inner, (base, 1), Reach::Private);
        sum.terms.extend((sum.constant != 0).then_some((Operand::ONE, sum.constant)));
        let pays = self.sort(inner, &mut sum.terms) < sum.repeated && cost(&sum.terms) <= sum.repeated;
        let pointers = sum.terms.iter().filter(|term| self.func.type_of(term.0).is_pointer());
        (pays && pointers.map(|term| term.1).eq([1])).then_some(Shape { terms: sum.terms, offset: 0 })
    }

    fn varies(&self, inner: Loop, operand: Operand) -> bool {
        self.loops.contains(inner, self.defs.block(operand))
    }

    /// Puts the terms that change least often first, and returns how many operations then stay in the loop.
    fn sort(&self, inner: Loop, terms: &mut SmallVec<[Term; 4]>) -> usize {
        terms.retain(|term| term.1 != 0);
        terms.sort_by_key(|&(operand, _)| {
            let block = self.defs.block(operand);
            let depth = self.loops.innermost(block).filter(|&home| self.loops.encloses(home, inner));
            (self.varies(inner, operand), depth, operand)
        });
        let invariants = terms.partition_point(|term| !self.varies(inner, term.0));
        cost(terms) - cost(&terms[..invariants])
    }

    fn gather(&self, sum: &mut Sum, inner: Loop, (operand, factor): Term, reach: Reach) {
        if let Some(word) = self.func.word_of(operand) {
            sum.constant = sum.constant.wrapping_add(word.wrapping_mul(factor));
            return;
        }
        let varies = self.varies(inner, operand);
        let is_open = |&inst: &Inst| match reach {
            _ if sum.operations == MAX_OPERATIONS => false,
            Reach::Private => varies && operand.var().is_some_and(|var| self.uses[var] == 1),
            Reach::Shared => varies || addition(self.func, inst).is_some(),
        };
        match self.defs.inst(self.func, operand).filter(is_open).and_then(|inst| self.parts(inst, factor)) {
            Some(parts) => {
                sum.operations += 1;
                sum.repeated += usize::from(varies);
                parts.into_iter().for_each(|part| self.gather(sum, inner, part, reach));
            }
            None => match sum.terms.iter_mut().find(|term| term.0 == operand) {
                Some(term) => term.1 = term.1.wrapping_add(factor),
                None => sum.terms.push((operand, factor)),
            },
        }
    }

    /// Two terms that add up to `factor` times the result of `inst`.
    fn parts(&self, inst: Inst, factor: i64) -> Option<[Term; 2]> {
        let Inst::Binary { op, lhs, rhs, .. } = inst else { return None };
        let scaled = |operand, scale: i64| Some([(operand, factor.wrapping_mul(scale)), (Operand::ZERO, 0)]);
        match (op, self.func.word_of(lhs), self.func.word_of(rhs)) {
            (BinaryOp::Add, ..) => Some([(lhs, factor), (rhs, factor)]),
            // In `r + (p - q)` the address belongs to `r`, and must not come to look like one in `p`.
            (BinaryOp::Sub, _, distance) if distance.is_some() || factor.unsigned_abs() > 1 => {
                Some([(lhs, factor), (rhs, factor.wrapping_neg())])
            }
            (BinaryOp::Mul, _, Some(scale)) => scaled(lhs, scale),
            (BinaryOp::Mul, Some(scale), _) => scaled(rhs, scale),
            (BinaryOp::Shl, _, Some(count @ 0..64)) => scaled(lhs, 1 << count),
            _ => None,
        }
    }
}
