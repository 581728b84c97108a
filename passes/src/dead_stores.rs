//! Removes the stores, copies and fills that nothing can read: on every path they are overwritten first, or
//! their object dies with the call.
//!
//! ```text
//!   *p = a;  if c goto L;  *p = b;  return;  L: *p = d   ⇒   if c goto L;  *p = b;  return;  L: *p = d
//! ```
//!
//! Needs SSA. Linear: the places, the objects and the rounds are capped.

use std::ops::Range;

use cfgopt_analysis::{Dominators, Effects, Purity};
use cfgopt_ir::{Block, Builtin, Function, Inst, Operand, Symbols, Table, Terminator};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::support::alias::{Access, Aliases, Place};
use crate::support::remove_unreachable;
use crate::{Context, Needs, Pass};

const MAX_OVERWRITTEN: usize = 16;
const MAX_ROUNDS: usize = 8;

/// A bit for each of the first objects that die with the call.
type Objects = u64;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("dead-stores", "Remove stores that are overwritten or die unread on every path", run)
        .needs(Needs::Ssa)
        .only_if(|func| func.all_stmts().any(|stmt| is_store(stmt.inst)))
}

fn is_store(inst: Inst) -> bool {
    use Builtin::{MemCopy, MemFill};
    matches!(inst, Inst::Store { .. } | Inst::StoreVar { .. } | Inst::Builtin { op: MemCopy | MemFill, .. })
}

fn written(access: Access) -> Option<Place> {
    if let Access::Store(to, _) | Access::Block { to, .. } = access { Some(to) } else { None }
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    remove_unreachable(func, context);
    let (dominators, aliases, purity) =
        (func.analysis::<Dominators>(), func.analysis::<Aliases>(), context.purity);
    let mortals = Mortals::of(func, &aliases, purity);
    let live_at_start = mortals.live_at_start(func, &dominators);
    // A block that is not done yet, at the far end of a back edge, overwrites nothing.
    let mut at_start: Table<Block, Range<usize>> = func.block_table(0..0);
    let (mut all, mut overwritten, mut dead) = (Vec::<Place>::new(), Vec::<Place>::new(), Vec::new());
    for &block in dominators.preorder().iter().rev() {
        let mut succs = func.succ_blocks(block).map(|succ| &all[at_start[succ].clone()]);
        overwritten.clear();
        overwritten.extend(succs.next().unwrap_or_default());
        for others in succs {
            let narrower: Vec<Place> = others
                .iter()
                .copied()
                .filter(|&place| covers(&overwritten, place) && !overwritten.contains(&place))
                .collect();
            overwritten.retain(|&place| covers(others, place));
            overwritten.extend(narrower);
            overwritten.truncate(MAX_OVERWRITTEN);
        }
        if let Some(call) = Aliases::terminator_access(func, purity, block) {
            overwritten.retain(|&place| !aliases.may_read(func, purity, call, place));
        }
        let mut live = mortals.live_at_end(func, block, &live_at_start);
        for id in func.inst_ids(block).rev() {
            live &= !mortals.made_by(func[id].inst);
            let Some(access) = aliases.access(func, purity, func[id].inst) else { continue };
            if let Some(place) = written(access) {
                let is_overwritten = covers(&overwritten, place);
                if is_overwritten || mortals.bit(place.object) & !live != 0 {
                    context.changed(func, id, "stores removed", |say| {
                        let fate =
                            if is_overwritten { "every path overwrites it" } else { "its object dies" };
                        format!("removed {}: {fate} before anything reads it", say.code(func[id].inst))
                    });
                    dead.push(id);
                    continue;
                }
                if overwritten.len() == MAX_OVERWRITTEN {
                    overwritten.remove(0);
                }
                overwritten.push(place);
            }
            live |= mortals.read_by(func, access);
            overwritten.retain(|&place| !aliases.may_read(func, purity, access, place));
        }
        at_start[block] = all.len()..all.len() + overwritten.len();
        all.extend(&overwritten);
        if !dead.is_empty() {
            func.retain(block, |id, _| dead.pop_if(|last| *last == id).is_none());
        }
    }
}

fn covers(overwritten: &[Place], place: Place) -> bool {
    overwritten.iter().any(|outer| outer.position_of(place).is_some())
}

/// The objects that are written, and that die with the call.
struct Mortals<'a> {
    aliases: &'a Aliases,
    purity: &'a Purity,
    objects: IndexSet<Operand, FxBuildHasher>,
    /// Those that an unknown pointer may lead to.
    shared: Objects,
}

impl<'a> Mortals<'a> {
    fn of(func: &Function, aliases: &'a Aliases, purity: &'a Purity) -> Self {
        let mut mortals = Self { aliases, purity, objects: IndexSet::default(), shared: 0 };
        let stores = func.all_stmts().filter(|stmt| is_store(stmt.inst));
        for place in stores.filter_map(|stmt| written(aliases.access(func, purity, stmt.inst)?)) {
            if aliases.dies_on_return(func, place) && mortals.objects.len() < Objects::BITS as usize {
                mortals.objects.extend(place.object);
                mortals.shared |= if place.is_private() { 0 } else { mortals.bit(place.object) };
            }
        }
        mortals
    }

    #[inline]
    fn bit(&self, object: Option<Operand>) -> Objects {
        object.and_then(|object| self.objects.get_index_of(&object)).map_or(0, |index| 1 << index)
    }

    #[inline]
    fn made_by(&self, inst: Inst) -> Objects {
        match inst {
            Inst::Alloc { .. } | Inst::Builtin { op: Builtin::Slot, .. } => {
                self.bit(inst.dest().map(Operand::from))
            }
            _ => 0,
        }
    }

    fn read_by(&self, func: &Function, access: Access) -> Objects {
        let within = |place: Place| if place.object.is_some() { self.bit(place.object) } else { self.shared };
        match access {
            Access::Load(from, _) | Access::Block { from: Some(from), .. } => within(from),
            Access::Store(..) | Access::Block { from: None, .. } | Access::Free(_) => 0,
            Access::Call(Effects::Pure) => 0,
            Access::Call(_) => self.shared,
            Access::Callee(call, _) => {
                let args = func.operands(call.args).iter();
                args.fold(self.shared, |read, &arg| read | within(self.aliases.place(func, self.purity, arg)))
            }
        }
    }

    fn live_at_end(&self, func: &Function, block: Block, at_start: &Table<Block, Objects>) -> Objects {
        let own = match func.terminator(block) {
            // Handlers run when the program ends, and a struct may be returned through any pointer.
            Terminator::Halt => self.shared,
            Terminator::Return(Some(value)) if func.type_of(value).layout().is_some() => self.shared,
            _ => Aliases::terminator_access(func, self.purity, block)
                .map_or(0, |call| self.read_by(func, call)),
        };
        func.succ_blocks(block).fold(own, |live, succ| live | at_start[succ])
    }

    fn live_at_start(&self, func: &Function, dominators: &Dominators) -> Table<Block, Objects> {
        let (mut live, mut made) = (func.block_table(0), func.block_table(0));
        if self.objects.is_empty() {
            return live;
        }
        for block in func.blocks() {
            for stmt in func.stmts(block) {
                let access = self.aliases.access(func, self.purity, stmt.inst);
                live[block] |= access.map_or(0, |access| self.read_by(func, access)) & !made[block];
                made[block] |= self.made_by(stmt.inst);
            }
        }
        for _ in 0..MAX_ROUNDS {
            let mut has_changed = false;
            for &block in dominators.preorder().iter().rev() {
                let more = self.live_at_end(func, block, &live) & !made[block] & !live[block];
                live[block] |= more;
                has_changed |= more != 0;
            }
            if !has_changed {
                return live;
            }
        }
        func.block_table(Objects::MAX)
    }
}
