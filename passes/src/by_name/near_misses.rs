//! Says why a statement stays although an earlier one looks as if it would do.
//!
//! Each answer comes from a search backward from the statement, which is cut short.

use std::collections::VecDeque;

use cfgopt_analysis::{Dominators, Expressions, Loops, SetProblem, may_change};
use cfgopt_ir::{Block, EntityRef, Function, Inst, Pos, Stmt, Var};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Scope;
use super::copies::{Reader, place, readers, variables_read, wording};
use super::sharing::expression_types;
use crate::support::may_change_it;
use crate::{At, Context, Wording};

/// The statements and blocks that one search passes.
const MAX_STEPS: usize = 500;
/// The different copies to one variable that are tried.
const MAX_COPIES: usize = 4;

/// `obstacle` gives the reason, if one is wanted, where some paths have computed the value and still have it.
pub(super) fn of_expressions(
    func: &Function,
    scope: Scope,
    obstacle: impl Fn(Stmt) -> Option<&'static str>,
    context: &Context<'_>,
) {
    let (expressions, loops) = (Expressions::<true>::new(func), func.analysis::<Loops>());
    let types = expression_types(func, |inst| expressions.bit(func, inst));
    let mut counts = FxHashMap::<usize, usize>::default();
    for bit in func.all_stmts().filter_map(|stmt| expressions.bit(func, stmt.inst)) {
        *counts.entry(bit).or_default() += 1;
    }
    for &block in func.analysis::<Dominators>().preorder() {
        for id in func.inst_ids(block) {
            let Stmt { inst, pos } = func[id];
            let Some(bit) = expressions.bit(func, inst) else { continue };
            if counts[&bit] == 1 && loops.depth_of(block) == 0 {
                continue;
            }
            let is_origin = |other| expressions.bit(func, other) == Some(bit);
            let search = Search { func, scope, value: inst, is_origin: &is_origin, is_barrier: &|_| false };
            // That a loop's last trip had another value is no news.
            let found =
                search.from((block, Some(id)), |found| found.origin.pos != pos || found.change.is_none());
            let Some(Found { origin, change }) = found else { continue };
            let has_one_type = types.contains_key(&bit);
            let Some(obstacle) = (if has_one_type { obstacle(func[id]) } else { Some("as another type") })
            else {
                continue;
            };
            context.declined(func, id, None, |say| {
                let earlier =
                    if origin.pos == pos { "the loop's last trip".to_owned() } else { say.line(origin.pos) };
                let but = change.map_or(obstacle.to_owned(), |change| harm(say, func, change, inst));
                format!(
                    "{} stays: {earlier} has computed {}, but {but}",
                    say.code(inst),
                    say.expression(inst)
                )
            });
        }
    }
}

pub(super) fn of_copies(func: &Function, context: &Context<'_>) {
    let mut copies = FxHashMap::<Var, IndexSet<Inst, FxBuildHasher>>::default();
    for stmt in func.all_stmts() {
        if let Inst::Copy { dest, src } = stmt.inst
            && src.var().is_some_and(|src| src != dest && func[src].ty == func[dest].ty)
        {
            copies.entry(dest).or_default().insert(stmt.inst);
        }
    }
    for reader in func.analysis::<Dominators>().preorder().iter().flat_map(|&block| readers(func, block)) {
        for var in variables_read(func, reader) {
            let search_for = |&copy: &Inst| {
                let (is_origin, is_barrier) =
                    (&|other| other == copy, &|other: Inst| other.dest() == Some(var));
                Search { func, scope: Scope::Function, value: copy, is_origin, is_barrier }
                    .from(reader, |_| true)
            };
            let found =
                copies.get(&var).and_then(|copies| copies.iter().take(MAX_COPIES).find_map(search_for));
            let Some(Found { origin, change }) = found else { continue };
            context.declined(func, place(reader), None, |say| {
                let other_value = || format!("{} may have another value by now", say.value(var));
                let but = change.map_or_else(other_value, |change| harm(say, func, change, origin.inst));
                let (var, code) = (say.value(var), wording(say, func, reader));
                format!(
                    "{var} stays in {code}: {} has {}, but {but}",
                    say.line(origin.pos),
                    say.code(origin.inst)
                )
            });
        }
    }
}

/// What `change` does to the right side of `value`.
fn harm(say: &Wording<'_>, func: &Function, change: Stmt, value: Inst) -> String {
    let mut is_operand = false;
    func.each_operand(&value, |operand| {
        is_operand |= operand.var().is_some() && operand.var() == change.inst.dest()
    });
    match change.inst.dest().filter(|_| is_operand) {
        Some(operand) => format!("{} is assigned on {}", say.value(operand), say.line(change.pos)),
        None => may_change_it(say, change.inst, At::Pos(change.pos)),
    }
}

/// An earlier statement, and one on the way from it that may change its right side.
#[derive(Clone, Copy)]
struct Found {
    origin: Stmt,
    change: Option<Stmt>,
}

struct Search<'a> {
    func: &'a Function,
    scope: Scope,
    value: Inst,
    is_origin: &'a dyn Fn(Inst) -> bool,
    /// Whether a statement hides all that comes before it.
    is_barrier: &'a dyn Fn(Inst) -> bool,
}

impl Search<'_> {
    /// The nearest origin whose value is changed on the way, or else the nearest one.
    fn from(&self, (start, id): Reader, is_wanted: impl Fn(&Found) -> bool) -> Option<Found> {
        let func = self.func;
        let first = || func.inst_ids(start).next().expect("the block has the statement");
        let before = id.map_or(func.stmts(start).len(), |id| id.index() - first().index());
        let (mut pending, mut seen) = (VecDeque::from([(start, Some(before), None)]), FxHashSet::default());
        let (mut unchanged, mut steps) = (None, 0);
        'blocks: while let Some((block, before, mut change)) = pending.pop_front() {
            for (inst, pos) in self.backward(block, before) {
                steps += 1;
                if steps > MAX_STEPS {
                    break 'blocks;
                }
                let stmt = Stmt { inst, pos };
                change = change.or(may_change(func, inst, self.value).then_some(stmt));
                if (self.is_origin)(inst) {
                    let found = Some(Found { origin: stmt, change }).filter(&is_wanted);
                    if found.is_some() && change.is_some() {
                        return found;
                    }
                    unchanged = unchanged.or(found);
                }
                if (self.is_origin)(inst) || (self.is_barrier)(inst) {
                    continue 'blocks;
                }
            }
            let preds = func.pred_blocks(block).filter(|_| self.scope == Scope::Function);
            for pred in preds.take(MAX_STEPS.saturating_sub(steps)) {
                steps += 1;
                if seen.insert((pred, change.is_some())) {
                    pending.push_back((pred, None, change));
                }
            }
        }
        unchanged
    }

    /// The first `count` statements of the block, or all its code, from the last.
    fn backward(&self, block: Block, count: Option<usize>) -> impl Iterator<Item = (Inst, Pos)> {
        let whole = self.func.insts_and_call(block).rev().take_while(move |_| count.is_none());
        whole.chain(
            self.func.stmts(block)[..count.unwrap_or(0)].iter().rev().map(|stmt| (stmt.inst, stmt.pos)),
        )
    }
}
