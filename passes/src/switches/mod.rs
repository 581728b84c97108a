//! Chooses how a value is tested against several literals.
//!
//! ```text
//!   if x == 1 goto A;  if x == 2 goto B;  …   ⇒   switch x [1: A, 2: B, …]
//!   if x < 48 goto A;  if x > 57 goto A       ⇒   if x - 48 ugt 9 goto A
//!   switch x [9: A, 10: A, 13: A, 32: A]      ⇒   t = x - 9;  if t ule 23 and bit t of a mask is set, goto A
//!   t = load i64 table + 8 * i;  switch t […]  ⇒   switch i […]
//! ```
//!
//! The back end makes jump tables of the dense parts of the switches that are left. Only for machines. It
//! belongs after `fuse`. Needs SSA. Linear.

mod tables;

use cfgopt_analysis::Dominators;
use cfgopt_ir::{BinaryOp, Block, Condition, Cursor, Edge, Function, Operand, Scalar, Symbols, Terminator};
use cfgopt_ir::{Type, UnaryOp};
use rustc_hash::FxHashSet;

use crate::support::exits::{Exit, has_preserved_exit, leave, within};
use crate::support::{Defs, is_for_machine, remove_unreachable};
use crate::{At, Context, Needs, Pass, dce};

/// Fewer tests are as quick one after another.
const MIN_CASES: usize = 4;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("switches", "Make switches, range checks and bit tests of chains of comparisons", run)
        .needs(Needs::Ssa)
        .then(dce::pass())
}

fn run(func: &mut Function, symbols: &Symbols, context: &mut Context<'_>) {
    if !is_for_machine(func, context.target) {
        return;
    }
    // A profile is of the branches as they stand.
    let is_free =
        |&block: &Block| context.weights.of(func, block).is_none() && !has_preserved_exit(func, block);
    let blocks: Vec<Block> =
        func.analysis::<Dominators>().preorder().iter().copied().filter(is_free).collect();
    let (mut absorbed, mut has_changed, mut defs) = (func.block_set(), false, None);
    for &block in &blocks {
        if matches!(func.terminator(block), Terminator::Switch { .. }) {
            let defs = defs.get_or_insert_with(|| Defs::of(func));
            if tables::switch_on_index(func, symbols, defs, block).is_some() {
                context.changed(func, At::End(block), "tables bypassed", |_| {
                    "made the switch test an index: it tested that entry of a constant table".to_owned()
                });
                has_changed = true;
            }
        }
    }
    for block in blocks {
        if absorbed.contains(block) {
            continue;
        }
        let (figure, text, others) = match Cases::from(func, block)
            .filter(|cases| cases.edges.len() >= MIN_CASES)
        {
            Some(cases) if cases.test_bits(func, block) => (
                "bit tests made",
                "made one test of several cases: they lie close and go one way",
                cases.others,
            ),
            Some(cases) if !cases.others.is_empty() => {
                cases.switch(func, block);
                ("switches made", "made a switch of a chain of tests: they compare one value", cases.others)
            }
            None if let Some(second) = check_range(func, block) => (
                "range checks made",
                "made one test of two: they bound one value from both sides",
                vec![second],
            ),
            _ => continue,
        };
        context.changed(func, At::End(block), figure, |_| text.to_owned());
        absorbed.extend(others);
        has_changed = true;
    }
    if has_changed {
        remove_unreachable(func, context);
    }
}

/// The block that `edge` alone leads to, if that does nothing but test.
fn bare_test(func: &Function, edge: Edge) -> Option<Block> {
    let block = func.target(edge);
    let is_bare = func.preds(block).len() == 1 && func.stmts(block).is_empty() && func.args(edge).is_empty();
    (is_bare && !has_preserved_exit(func, block)).then_some(block)
}

/// `value OP literal`, which holds on the first edge of the block.
fn comparison(func: &Function, block: Block) -> Option<(BinaryOp, Operand, i64)> {
    let Terminator::Branch(condition) = func.terminator(block) else { return None };
    let (op, lhs, rhs) = condition.comparison();
    let (op, value, literal) = if lhs.is_const() { (op.swapped()?, rhs, lhs) } else { (op, lhs, rhs) };
    let is_integer = matches!(func.type_of(value), Type::INT | Type::I8 | Type::I16 | Type::I32);
    Some((op, value, func.word_of(literal)?)).filter(|_| is_integer && !value.is_const())
}

/// Joins the block's test with one for the other bound, and returns the block that had that.
fn check_range(func: &mut Function, block: Block) -> Option<Block> {
    // The bounds that hold on one edge of a block.
    let bounds = |block: Block, slot: usize| {
        let (op, value, literal) = comparison(func, block)?;
        Some(match if slot == 0 { op } else { op.negated()? } {
            BinaryOp::Ge => (value, Some(literal), None),
            BinaryOp::Gt => (value, literal.checked_add(1), None),
            BinaryOp::Le => (value, None, Some(literal)),
            BinaryOp::Lt => (value, None, literal.checked_sub(1)),
            _ => return None,
        })
    };
    let (second, value, low, high, exits) =
        [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().find_map(|(on, then)| {
            let (first, second) = (bounds(block, on)?, bare_test(func, func.succs(block)[on])?);
            let other = bounds(second, then).filter(|other| other.0 == first.0)?;
            let (low, high) = (first.1.or(other.1)?, first.2.or(other.2)?);
            let exits = [then, 1 - then].map(|slot| Exit::of(func, func.succs(second)[slot]));
            (low <= high && exits[1] == Exit::of(func, func.succs(block)[1 - on]))
                .then_some((second, first.0, low, high, exits))
        })?;
    let (_, test) = within(&mut Cursor { pos: func.terminator_pos(block), func, block }, value, low, high);
    leave(func, block, test, &exits.each_ref());
    Some(second)
}

/// A chain of blocks that test one value for equality.
struct Cases {
    value: Operand,
    edges: Vec<(i64, Edge)>,
    default: Edge,
    /// The blocks after the first.
    others: Vec<Block>,
}

impl Cases {
    fn of_block(func: &Function, block: Block) -> Option<Self> {
        let (value, edges, default) = match (func.terminator(block), func.succs(block)) {
            (Terminator::Switch { value, cases }, &[ref edges @ .., default]) if !value.is_const() => {
                let words =
                    func.operands(cases).iter().map(|&case| func.word_of(case).expect("a case is a literal"));
                (value, words.zip(edges.iter().copied()).collect(), default)
            }
            (_, &[yes, no]) => match comparison(func, block)? {
                (BinaryOp::Eq, value, word) => (value, vec![(word, yes)], no),
                (BinaryOp::Ne, value, word) => (value, vec![(word, no)], yes),
                _ => return None,
            },
            _ => return None,
        };
        Some(Self { value, edges, default, others: Vec::new() })
    }

    fn from(func: &Function, block: Block) -> Option<Self> {
        let mut all = Self::of_block(func, block)?;
        while let Some(next) = bare_test(func, all.default)
            && let Some(more) = Self::of_block(func, next).filter(|more| more.value == all.value)
        {
            all.edges.extend(more.edges);
            all.default = more.default;
            all.others.push(next);
        }
        if !all.others.is_empty() {
            let mut seen = FxHashSet::default();
            all.edges.retain(|&(word, _)| seen.insert(word));
        }
        Some(all)
    }

    fn switch(&self, func: &mut Function, block: Block) {
        let edges = self.edges.iter().map(|&(_, edge)| edge).chain([self.default]);
        let exits: Vec<Exit> = edges.map(|edge| Exit::of(func, edge)).collect();
        let cases: Vec<Operand> = self.edges.iter().map(|&(word, _)| func.int(word)).collect();
        let switch = Terminator::Switch { value: self.value, cases: func.new_operands(&cases) };
        leave(func, block, switch, &exits.iter().collect::<Vec<_>>());
    }

    /// Returns whether all cases lead to one place and lie close enough together.
    fn test_bits(&self, func: &mut Function, block: Block) -> bool {
        let [found, other] = [self.edges[0].1, self.default].map(|edge| Exit::of(func, edge));
        let words = self.edges.iter().map(|&(word, _)| word);
        let (low, high) =
            words.clone().fold((i64::MAX, i64::MIN), |(low, high), word| (low.min(word), high.max(word)));
        let has_gaps = high.abs_diff(low) >= self.edges.len() as u64;
        let is_found =
            |&(_, edge): &(i64, Edge)| func.target(edge) == found.block && func.args(edge) == found.args;
        if has_gaps && high.abs_diff(low) >= 64 || !self.edges.iter().all(is_found) {
            return false;
        }
        let mut at = Cursor { pos: func.terminator_pos(block), func, block };
        let (mut offset, in_range) = within(&mut at, self.value, low, high);
        if !has_gaps {
            leave(func, block, in_range, &[&found, &other]);
            return true;
        }
        at.block = at.func.new_block_after(block);
        if at.func.scalar_of(offset) != Scalar::Int {
            offset = at.unary(UnaryOp::ZeroExtend, Type::INT, offset);
        }
        let mask = at.func.int(words.fold(0, |mask, word| mask | 1 << (word - low)));
        let shifted = at.compute(BinaryOp::UShr, mask, offset);
        let (bit, second) = (at.compute_with(BinaryOp::BitAnd, shifted, 1), at.block);
        leave(func, block, in_range, &[&Exit { block: second, args: Vec::new() }, &other]);
        leave(func, second, Terminator::Branch(Condition::NonZero(bit)), &[&found, &other]);
        true
    }
}
