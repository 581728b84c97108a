//! Takes work out of memory: private objects become variables, stored and loaded values are reused, loads of
//! constants fold, and stores that change nothing or are overwritten unread go.
//!
//! ```text
//!   *p = a;  x = *p;  *p = b   ⇒   x = a;  *p = b
//! ```
//!
//! Bytes are also followed across joins, by phis, and into loads of another type or of a part. Needs SSA.
//! Linear: the number of cells tracked at once is capped.

mod initial;
mod known;

use cfgopt_analysis::{Dominators, Effects, Loops};
use cfgopt_ir::{Block, Builtin, Function, Inst, InstId, Operand, Scalar, Stmt, Symbols, UnaryOp, Var};

use self::known::{Held, History, Known, held_at};
use crate::support::alias::{Access, Aliases, LoopWrites, Place};
use crate::support::{Substitution, may_change_it, remove_unreachable};
use crate::{At, Context, Needs, Pass, promote};

/// How many cells are tracked at once; the oldest make way.
const MAX_KNOWN: usize = 24;
/// A join with more ways in gets no phis.
const MAX_WAYS: usize = 8;
const STORES_REMOVED: &str = "stores removed";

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
            || matches!(stmt.inst, Inst::Builtin { op: Builtin::MemCopy | Builtin::MemFill, .. })
    })
}

fn run(func: &mut Function, symbols: &Symbols, context: &mut Context<'_>) {
    remove_unreachable(func, context);
    let (dominators, loops, aliases) =
        (func.analysis::<Dominators>(), func.analysis::<Loops>(), func.analysis::<Aliases>());
    let mut cells = Cells {
        loop_writes: LoopWrites::of(func, context.purity, &loops, &aliases),
        dominators: &dominators,
        loops: &loops,
        aliases: &aliases,
        symbols,
        context,
        substitution: Substitution::default(),
        known: Vec::new(),
        unread: Vec::new(),
        dead: Vec::new(),
        fresh_join: None,
        lost: Vec::new(),
        history: History::new(func),
    };
    let purity = context.purity;
    for &block in dominators.preorder() {
        let first_pred = cells.enter(func, block);
        for id in func.inst_ids(block) {
            let inst = func[id].inst;
            if let Some(access) = aliases.access(func, purity, inst) {
                if context.explains() {
                    cells.follow_losses(func, block, id, access);
                }
                cells.access(func, id, access);
            }
            cells.fresh_join.take_if(|_| inst.has_effect());
        }
        if let Some(call) = Aliases::terminator_access(func, purity, block) {
            cells.forget(func, call);
        }
        cells.history.record(block, &cells.known, first_pred);
        if !cells.dead.is_empty() {
            cells.dead.sort_unstable();
            func.retain(block, |id, _| cells.dead.binary_search(&id).is_err());
            cells.dead.clear();
        }
    }
    cells.substitution.apply(func);
}

struct Cells<'a> {
    dominators: &'a Dominators,
    loops: &'a Loops,
    aliases: &'a Aliases,
    symbols: &'a Symbols,
    context: &'a Context<'a>,
    loop_writes: LoopWrites<'a>,
    substitution: Substitution,
    known: Vec<Known>,
    /// The block's stores that nothing can have read yet.
    unread: Vec<(Place, InstId)>,
    dead: Vec<InstId>,
    /// The block, if it is a join that may get phis and has had no effect yet.
    fresh_join: Option<Block>,
    history: History,
    /// For near misses: the cells that were known until a statement of a block may have changed them.
    lost: Vec<(Place, Block, Stmt)>,
}

impl Cells<'_> {
    /// Starts with what holds on every way in, and returns the first of those.
    fn enter(&mut self, func: &Function, block: Block) -> Option<Block> {
        let Self { dominators, known, history, .. } = self;
        let is_visited = |pred: &Block| dominators.rank(*pred) < dominators.rank(block);
        let mut visited = func.pred_blocks(block).filter(is_visited);
        let (first, is_complete) = (visited.next(), func.pred_blocks(block).all(|pred| is_visited(&pred)));
        let may_merge = is_complete && block.is_real() && (2..=MAX_WAYS).contains(&func.preds(block).len());
        known.clear();
        known.extend(first.map_or(&[][..], |first| history.at_end(first)));
        for pred in visited {
            known.retain_mut(|(place, held)| match held_at(history.at_end(pred), *place) {
                Some(other) if other == *held => true,
                // A cell is as cheap as the copies for a phi would be.
                Some(other) if may_merge && place.scale == 1 => {
                    let ty = held.ty(func).filter(|&ty| other.ty(func) == Some(ty));
                    ty.inspect(|&ty| *held = Held::Merged(block, ty)).is_some()
                }
                _ => false,
            });
        }
        // The other ways in are judged by the block's loop, but only if they all come round it. One that
        // does not is a second entry to a cycle, and nothing says what happened before it.
        if !is_complete {
            let comes_round = |pred: Block| is_visited(&pred) || dominators.dominates(block, pred);
            match self.loops.headed_by(block).filter(|_| func.pred_blocks(block).all(comes_round)) {
                Some(own) => {
                    known.retain(|&(place, _)| !self.loop_writes.may_write(func, self.aliases, own, place))
                }
                None => known.clear(),
            }
        }
        self.unread.clear();
        self.fresh_join = may_merge.then_some(block);
        first
    }

    /// Notes what the access makes unknown, or tells which one has made its cell unknown.
    #[cold]
    fn follow_losses(&mut self, func: &Function, block: Block, id: InstId, access: Access) {
        if let Access::Load(place, _) = access {
            let place = self.resolve(place);
            let is_cause =
                |lost: &&(Place, Block, _)| lost.0 == place && self.dominators.dominates(lost.1, block);
            if held_at(&self.known, place).is_none()
                && let Some(&(.., writer)) = self.lost.iter().rfind(is_cause)
            {
                self.context.declined(func, id, None, |say| {
                    let reason = may_change_it(say, writer.inst, At::Pos(writer.pos));
                    format!("{} stays although its cell was known earlier: {reason}", say.code(func[id].inst))
                });
            }
        }
        for &(place, _) in &self.known {
            if self.aliases.may_write(func, self.context.purity, access, place) {
                push_capped(&mut self.lost, (place, block, func[id]));
            }
        }
    }

    /// An address that was loaded twice is one address.
    #[inline]
    fn resolve(&mut self, place: Place) -> Place {
        place.with_equal_parts(|part| self.substitution.resolve(part))
    }

    #[inline]
    fn access(&mut self, func: &mut Function, id: InstId, access: Access) {
        match access {
            Access::Load(place, dest) => {
                let place = self.resolve(place);
                self.load(func, id, place, dest);
            }
            Access::Store(place, value) => {
                let (place, value) = (self.resolve(place), self.substitution.resolve(value));
                if held_at(&self.known, place) == Some(Held::Value(value)) {
                    self.context.changed(func, id, STORES_REMOVED, |say| {
                        format!("removed {}: the cell holds that value already", say.code(func[id].inst))
                    });
                    return self.dead.push(id);
                }
                self.overwrite(func, place, id);
                self.forget(func, Access::Store(place, value));
                push_capped(&mut self.known, (place, Held::Value(value)));
            }
            Access::Block { to, from } => {
                let to = self.resolve(to);
                self.note_reads(func, access);
                self.overwrite(func, to, id);
                self.forget(func, Access::Block { to, from });
                if let (None, Inst::Builtin { args, .. }) = (from, func[id].inst)
                    && let Some(byte) = func.word_of(func.operands(args)[1])
                {
                    push_capped(&mut self.known, (to, Held::Filled(byte as u8)));
                }
            }
            Access::Call(Effects::Pure) => {}
            Access::Free(_) | Access::Call(_) | Access::Callee(..) => {
                self.note_reads(func, access);
                self.forget(func, access);
            }
        }
    }

    #[inline]
    fn load(&mut self, func: &mut Function, id: InstId, place: Place, dest: Var) {
        let (ty, target) = (func[dest].ty, self.context.target);
        let held = held_at(&self.known, place);
        if let Some(held) = held
            && held.ty(func).is_some_and(|own| own.representation() == ty.representation())
            && let value = self.history.value(func, place, held)
            && target.may_stand_for(func, value, dest)
        {
            return self.reuse(func, id, value, "the cell has held that since it was last loaded or stored");
        }
        let computed = initial::value(func, self.symbols, self.context, place, dest);
        let reason = if computed.is_some() { "that global never changes" } else { "its bytes are known" };
        let mut value = dest.into();
        match computed.or_else(|| self.part_of_known(func, place, dest)) {
            Some(Inst::Copy { src, .. }) => return self.reuse(func, id, src, reason),
            Some(inst) => {
                self.context.changed(func, id, None, |say| {
                    format!("replaced {} by {}: {reason}", say.code(func[id].inst), say.code(inst))
                });
                func.replace(id, inst);
            }
            None => {
                let pos = func[id].pos;
                match self.fresh_join.and_then(|join| self.history.complete(func, join, place, ty, pos)) {
                    Some(phi) => {
                        value = phi.into();
                        self.reuse(func, id, value, "only one way in lacks it, and that now loads it");
                    }
                    None => self.note_reads(func, Access::Load(place, dest)),
                }
            }
        }
        if held.is_none() {
            push_capped(&mut self.known, (place, Held::Value(value)));
        }
    }

    /// Replaces the result of a load by `value`.
    #[inline]
    fn reuse(&mut self, func: &Function, id: InstId, value: Operand, reason: &str) {
        let load = func[id].inst;
        self.context.changed(func, id, "loads removed", |say| {
            let is_named = value.var().is_none_or(|var| !func[var].name.is_none());
            let value = if is_named { say.value(value) } else { "an earlier value".to_owned() };
            format!("replaced {} by {value}: {reason}", say.code(load))
        });
        self.substitution.replace(load.dest().expect("a load has a result"), value);
    }

    /// One statement that gives `dest` its bytes, out of a known value that has them all.
    fn part_of_known(&self, func: &mut Function, place: Place, dest: Var) -> Option<Inst> {
        let (ty, target) = (func[dest].ty, self.context.target);
        let to = ty.representation();
        self.known.iter().filter(|_| place.scale == 1).find_map(|&(outer, held)| {
            let (position, arg) = match (outer.position_of(place)?, held) {
                (_, Held::Filled(byte)) => (0, func.int(i64::from_le_bytes([byte; 8]))),
                (position, Held::Value(value)) => (position, value),
                (_, Held::Merged(..)) => return None,
            };
            let from = func.scalar_of(arg);
            if let Some(word) = func.word_of(arg) {
                let src = target.literal(func, to.word_from(from.bytes_of(word) >> (8 * position)), ty)?;
                return Some(Inst::Copy { dest, src });
            }
            let op = match (from, to) {
                (Scalar::Int, Scalar::Float) | (Scalar::Float, Scalar::Int) => UnaryOp::Bitcast,
                (Scalar::I32, Scalar::F32) | (Scalar::F32, Scalar::I32) => UnaryOp::Bitcast,
                _ if position == 0 && from.is_integer() && to.is_integer() => UnaryOp::AsInt,
                _ => return None,
            };
            Some(Inst::Unary { op, dest, arg })
        })
    }

    #[inline]
    fn overwrite(&mut self, func: &Function, place: Place, id: InstId) {
        let covered = self.unread.extract_if(.., |&mut (stored, _)| place.position_of(stored).is_some());
        for (_, dead) in covered {
            self.context.changed(func, dead, STORES_REMOVED, |say| {
                let (store, line) = (say.code(func[dead].inst), say.line(id));
                format!("removed {store}: {line} overwrites it before anything reads it")
            });
            self.dead.push(dead);
        }
        push_capped(&mut self.unread, (place, id));
    }

    #[inline]
    fn note_reads(&mut self, func: &Function, access: Access) {
        self.unread.retain(|&(stored, _)| !self.aliases.may_read(func, self.context.purity, access, stored));
    }

    #[inline]
    fn forget(&mut self, func: &Function, access: Access) {
        self.known.retain(|&(place, _)| !self.aliases.may_write(func, self.context.purity, access, place));
    }
}

fn push_capped<T>(list: &mut Vec<T>, item: T) {
    if list.len() == MAX_KNOWN {
        list.remove(0);
    }
    list.push(item);
}
