//! Takes work out of memory: private objects become variables, stored and loaded values are reused, and
//! stores that change nothing or are overwritten unread go.
//!
//! ```text
//!   *p = a;  x = *p;  *p = b   ⇒   x = a;  *p = b
//! ```
//!
//! Needs SSA. Linear: the number of cells tracked at once is capped.

use std::ops::Range;

use cfgopt_analysis::{Dominators, Effects, Loops};
use cfgopt_ir::{Block, Function, Inst, InstId, Operand, Symbols, Table};

use crate::support::alias::{Access, Aliases, LoopWrites, Place};
use crate::support::{Substitution, remove_unreachable};
use crate::{Context, Needs, Pass, promote};

/// How many cells are tracked at once; the oldest make way.
const MAX_KNOWN: usize = 24;

pub(crate) fn pass() -> Pass {
    let summary = "Promote private objects, forward stores, and remove redundant loads and dead stores";
    Pass::on_functions("memory", summary, run)
        .param(promote::CELLS)
        .needs(Needs::Ssa)
        .only_if(touches_memory)
        .after(promote::pass())
}

fn touches_memory(func: &Function) -> bool {
    use Inst::{Alloc, Load, LoadVar, Store, StoreVar};
    func.all_stmts().any(|stmt| {
        matches!(stmt.inst, Load { .. } | Store { .. } | LoadVar { .. } | StoreVar { .. } | Alloc { .. })
    })
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    remove_unreachable(func, context);
    let (dominators, loops, aliases) =
        (func.analysis::<Dominators>(), func.analysis::<Loops>(), func.analysis::<Aliases>());
    let mut cells = Cells {
        loop_writes: LoopWrites::of(func, context.purity, &loops, &aliases),
        dominators: &dominators,
        loops: &loops,
        aliases: &aliases,
        substitution: Substitution::new(func),
        known: Vec::new(),
        unread: Vec::new(),
        dead: Vec::new(),
        at_end: func.block_table(0..0),
        all_known: Vec::with_capacity(func.block_capacity()),
    };
    for &block in dominators.preorder() {
        let inherited = cells.enter(func, block);
        for id in func.inst_ids(block) {
            if let Some(access) = aliases.access(func, context.purity, func[id].inst) {
                cells.access(func, id, access, context);
            }
        }
        if let Some(call) = Aliases::terminator_access(func, context.purity, block) {
            cells.forget(func, call);
        }
        cells.leave(block, inherited);
        if !cells.dead.is_empty() {
            cells.dead.sort_unstable();
            context
                .count("stores removed", func.retain(block, |id, _| cells.dead.binary_search(&id).is_err()));
            cells.dead.clear();
        }
    }
    context.count("loads removed", cells.substitution.apply(func));
}

/// A cell, and the value that it holds.
type Known = (Place, Operand);

struct Cells<'a> {
    dominators: &'a Dominators,
    loops: &'a Loops,
    aliases: &'a Aliases,
    loop_writes: LoopWrites,
    substitution: Substitution,
    known: Vec<Known>,
    /// The block's stores that nothing can have read yet.
    unread: Vec<(Place, InstId)>,
    dead: Vec<InstId>,
    /// What is known at the end of each block, as a range of `all_known`. Blocks that learn nothing share
    /// one.
    at_end: Table<Block, Range<usize>>,
    all_known: Vec<Known>,
}

impl Cells<'_> {
    /// Starts with what holds on every way in, and returns the range of the first.
    fn enter(&mut self, func: &Function, block: Block) -> Range<usize> {
        let Self { dominators, known, at_end, all_known, .. } = self;
        let is_visited = |pred: &Block| dominators.rank(*pred) < dominators.rank(block);
        let mut visited = func.pred_blocks(block).filter(is_visited);
        let inherited = visited.next().map_or(0..0, |first| at_end[first].clone());
        known.clear();
        known.extend(&all_known[inherited.clone()]);
        for pred in visited {
            known.retain(|cell| all_known[at_end[pred].clone()].contains(cell));
        }
        // The other ways in are judged by the block's loop, but only if they all come round it. One that
        // does not is a second entry to a cycle, and nothing says what happened before it.
        if !func.pred_blocks(block).all(|pred| is_visited(&pred)) {
            let comes_round = |pred: Block| is_visited(&pred) || dominators.dominates(block, pred);
            match self.loops.headed_by(block).filter(|_| func.pred_blocks(block).all(comes_round)) {
                Some(own) => {
                    known.retain(|&(place, _)| !self.loop_writes.may_write(func, self.aliases, own, place))
                }
                None => known.clear(),
            }
        }
        self.unread.clear();
        inherited
    }

    #[inline]
    fn access(&mut self, func: &Function, id: InstId, access: Access, context: &Context<'_>) {
        let held = |place: Place| self.known.iter().find(|cell| cell.0 == place).map(|&(_, value)| value);
        match access {
            Access::Load(place, dest) => {
                let fits = |value| {
                    func.type_of(value).representation() == func[dest].ty.representation()
                        && context.target.may_stand_for(func, value, dest)
                };
                match held(place) {
                    Some(value) if fits(value) => return self.substitution.replace(dest, value),
                    Some(_) => {}
                    None => push_capped(&mut self.known, (place, dest.into())),
                }
                self.unread.retain(|&(stored, _)| !self.aliases.may_alias(func, stored, place));
            }
            Access::Store(place, value) => {
                let old = held(place);
                let value = self.substitution.resolve(value);
                if old == Some(value) {
                    return self.dead.push(id);
                }
                self.dead
                    .extend(self.unread.extract_if(.., |&mut (stored, _)| stored == place).map(|(_, id)| id));
                push_capped(&mut self.unread, (place, id));
                self.forget(func, access);
                push_capped(&mut self.known, (place, value));
            }
            Access::Call(Effects::Pure) => {}
            Access::Free(_) | Access::Call(_) => {
                self.unread.clear();
                self.forget(func, access);
            }
        }
    }

    #[inline]
    fn forget(&mut self, func: &Function, access: Access) {
        self.known.retain(|&(place, _)| !self.aliases.may_write(func, access, place));
    }

    fn leave(&mut self, block: Block, inherited: Range<usize>) {
        self.at_end[block] = if self.known[..] == self.all_known[inherited.clone()] {
            inherited
        } else {
            self.all_known.extend(&self.known);
            self.all_known.len() - self.known.len()..self.all_known.len()
        };
    }
}

fn push_capped<T>(list: &mut Vec<T>, item: T) {
    if list.len() == MAX_KNOWN {
        list.remove(0);
    }
    list.push(item);
}
