//! Which memory accesses can touch the same bytes.
//!
//! An address belongs to the object that it was computed from, since leaving it is a fault. An object whose
//! address is only ever offset, compared, accessed and lent to callees that do not keep it is private: no
//! other pointer and no other callee can reach it. Needs SSA. Linear.

mod loop_writes;
mod place;
mod trace;

use std::sync::OnceLock;

use cfgopt_ir::{Addressing, Analysis, Block, Builtin, Call, Declaration, DependsOn, Function, Inst, Item};
use cfgopt_ir::{Operand, Set, Storage, Symbols, Terminator, Var};

pub use self::loop_writes::LoopWrites;
pub use self::place::Place;
use self::place::{Sight, global_of};
pub(crate) use self::trace::Root;
use self::trace::{Kind, Trace, Uses};
use crate::purity::{GlobalSet, Reach};
use crate::{Effects, Footprint, Purity};

/// How many items of data are added up to see whether an offset lies within it.
const MAX_ITEMS: usize = 64;

/// What a statement does to memory.
#[derive(Clone, Copy)]
pub enum Access {
    Load(Place, Var),
    Store(Place, Operand),
    /// A `memcopy`, or without `from` a `memfill`.
    Block {
        to: Place,
        from: Option<Place>,
    },
    Free(Place),
    /// A call that is pure, or something that may do anything to all but private objects.
    Call(Effects),
    /// A call of which more is known.
    Callee(Call, Footprint),
}

pub struct Aliases {
    pub(crate) trace: Trace,
    /// It is filled in by the first question, so all must come with the same [`Purity`].
    among_calls: OnceLock<AmongCalls>,
}

/// What follows for one function from what is known of the others.
struct AmongCalls {
    /// The objects that a callee may keep the address of.
    captured: Set<Var>,
    /// The results of calls that are new objects.
    fresh: Set<Var>,
    /// The globals that an unknown pointer may lead to.
    visible: GlobalSet,
}

impl Analysis for Aliases {
    const DEPENDS_ON: DependsOn = DependsOn::Code;

    fn compute(func: &Function) -> Self {
        Self { trace: Trace::of(func), among_calls: OnceLock::new() }
    }
}

impl Aliases {
    #[inline]
    fn among_calls(&self, func: &Function, purity: &Purity) -> &AmongCalls {
        self.among_calls.get_or_init(|| {
            let (mut captured, mut fresh) = (func.var_set(), func.var_set());
            for &call in &self.trace.calls {
                let summary = purity.summary(func, call);
                for (index, &arg) in func.operands(call.args).iter().enumerate() {
                    if summary.captures.contains(index) && func.type_of(arg).layout().is_none() {
                        captured.extend(self.trace.root(func, arg).and_then(Operand::var));
                    }
                }
                fresh.extend(call.dest.expand().filter(|_| summary.gives_new_object));
            }
            AmongCalls { captured, fresh, visible: purity.visible_globals() | self.trace.escaped_set }
        })
    }

    /// Adds who can see a place that the trace has given.
    #[inline]
    fn classify(&self, func: &Function, purity: &Purity, traced: Place) -> Place {
        let Some(object) = self.trace.sure_root(traced) else { return Place { object: None, ..traced } };
        if let Some(global) = global_of(func, object) {
            let is_hidden = purity.is_hidden(global) && !self.trace.escaped_set.may_contain(global);
            let sight = if purity.is_constant(global) {
                Sight::Constant
            } else if is_hidden {
                Sight::Hidden
            } else {
                Sight::Shared
            };
            return Place { sight, ..traced };
        }
        let Some(var) = object.var() else { return traced };
        let info = self.trace.infos[var];
        let is_fresh = || info.kind == Kind::Result && self.among_calls(func, purity).fresh.contains(var);
        if info.kind.is_tentative() && !is_fresh() {
            return Place { object: None, ..traced };
        }
        let is_shared = info.uses.contains(Uses::ESCAPED)
            || func.returns_twice
            || info.uses.contains(Uses::LENT) && self.among_calls(func, purity).captured.contains(var);
        Place { sight: if is_shared { Sight::Shared } else { Sight::Private }, ..traced }
    }

    /// Where an address leads, with no size yet.
    pub fn place(&self, func: &Function, purity: &Purity, address: Operand) -> Place {
        self.classify(func, purity, self.trace.place_of(func, address))
    }

    #[inline]
    fn holding(&self, func: &Function, place: Place, addressing: Addressing, value: Operand) -> Place {
        self.sized(Place { scale: addressing.scale() as u8, ..place }, func.scalar_of(value).size())
    }

    #[inline]
    fn sized(&self, place: Place, size: u32) -> Place {
        let room = place.object.and_then(Operand::var).map_or(0, |var| self.trace.infos[var].bytes);
        let fits = |offset: i64| (0..=i64::from(room) - i64::from(size)).contains(&offset);
        Place { size, lies_in_slot: place.scale == 1 && place.offset().is_some_and(fits), ..place }
    }

    #[inline(always)]
    pub fn access(&self, func: &Function, purity: &Purity, inst: Inst) -> Option<Access> {
        let at = |base, index, addressing, value| {
            let place = self.classify(func, purity, self.trace.sum(func, base, index));
            self.holding(func, place, addressing, value)
        };
        let variable = |cell: Var| {
            let place = self.classify(func, purity, Place::start_of(cell.into()));
            self.holding(func, place, Addressing::Pointer, cell.into())
        };
        Some(match inst {
            _ if inst.is_volatile() => Access::Call(Effects::Any),
            Inst::Load { addressing, dest, base, index } => {
                Access::Load(at(base, index, addressing, dest.into()), dest)
            }
            Inst::Store { addressing, base, index, value } => {
                Access::Store(at(base, index, addressing, value), value)
            }
            Inst::Builtin { op: op @ (Builtin::MemCopy | Builtin::MemFill), args, .. } => {
                self.block_access(func, purity, op, func.three_operands(args))
            }
            Inst::Builtin { op, .. } if op.has_effect() => Access::Call(Effects::Any),
            // Nothing else reaches such a variable, and it is best left to become a plain one again.
            Inst::LoadVar { cell, .. } | Inst::StoreVar { cell, .. }
                if func[cell].storage == Storage::Spilled =>
            {
                return None;
            }
            Inst::LoadVar { dest, cell } => Access::Load(variable(cell), dest),
            Inst::StoreVar { cell, value } => Access::Store(variable(cell), value),
            Inst::Free { pointer } => Access::Free(self.place(func, purity, pointer)),
            Inst::Call(call) => Self::call_access(func, purity, call),
            _ => return None,
        })
    }

    fn block_access(&self, func: &Function, purity: &Purity, op: Builtin, args: [Operand; 3]) -> Access {
        let [to, from, size] = args;
        let size = func.word_of(size).and_then(|size| size.try_into().ok()).unwrap_or(Place::ANY_SIZE);
        let range = |address| self.sized(Place { scale: 1, ..self.place(func, purity, address) }, size);
        Access::Block { to: range(to), from: (op == Builtin::MemCopy).then(|| range(from)) }
    }

    fn call_access(func: &Function, purity: &Purity, call: Call) -> Access {
        let summary = purity.summary(func, call);
        let copies_struct = func.operands(call.args).iter().any(|&arg| func.type_of(arg).layout().is_some());
        if !copies_struct && (summary.effects == Effects::Pure || summary.is_unknown()) {
            Access::Call(summary.effects)
        } else {
            Access::Callee(call, summary.footprint)
        }
    }

    /// What the block's terminator does to memory.
    pub fn terminator_access(func: &Function, purity: &Purity, block: Block) -> Option<Access> {
        if let Terminator::Invoke(call) = func.terminator(block) {
            Some(Self::call_access(func, purity, call))
        } else {
            None
        }
    }

    /// The objects that could be variables: nothing needs their address.
    pub fn promotable(&self, func: &Function) -> impl Iterator<Item = Var> {
        self.trace.objects.iter().copied().filter(move |&var| {
            self.trace.infos[var].uses.is_empty()
                && !func.returns_twice
                && matches!(func[var].storage, Storage::Register | Storage::Addressed)
        })
    }

    /// The `alloc`, `slot`, variable, data or struct of this call's own that `address` is sure to point into.
    pub fn object_of(&self, func: &Function, address: Operand) -> Option<Operand> {
        let is_object =
            |root: &Operand| root.var().is_none_or(|var| !self.trace.infos[var].kind.is_tentative());
        self.trace.sure_root(self.trace.place_of(func, address)).filter(is_object)
    }

    /// Whether nothing can read the place once the function has returned, other than as a struct that it
    /// returns.
    pub fn dies_on_return(&self, func: &Function, place: Place) -> bool {
        let Some(var) = place.object.and_then(Operand::var) else { return false };
        let info = self.trace.infos[var];
        !func.is_fragment()
            && !func.returns_twice
            && !info.uses.contains(Uses::RETURNED)
            && !matches!(func[var].storage, Storage::Global(_))
            && (info.kind == Kind::Frame || place.is_private())
    }

    #[inline]
    pub fn may_alias(&self, _: &Function, a: Place, b: Place) -> bool {
        match a.distance_to(b) {
            Some(distance) => -b.extent() < distance && distance < a.extent(),
            None => self.may_share_object(a, b),
        }
    }

    #[inline]
    pub fn may_share_object(&self, a: Place, b: Place) -> bool {
        match (a.object, b.object) {
            (Some(a), Some(b)) => a == b,
            (Some(_), None) => self.may_lead_to(b, a),
            (None, Some(_)) => self.may_lead_to(a, b),
            (None, None) => true,
        }
    }

    #[inline]
    fn may_lead_to(&self, unknown: Place, known: Place) -> bool {
        let kind = |operand: Option<Operand>| {
            operand?.var().and_then(|var| self.trace.infos.get(var)).map(|info| info.kind)
        };
        // A parameter is older than the objects that this call makes.
        let is_too_old = || {
            unknown.index == Operand::ZERO
                && kind(Some(unknown.base)) == Some(Kind::Param)
                && matches!(kind(known.object), Some(Kind::Frame | Kind::Heap | Kind::Result))
        };
        matches!(known.sight, Sight::Shared | Sight::Constant) && !is_too_old()
    }

    /// Whether `access` may change what `place` holds.
    #[inline]
    pub fn may_write(&self, func: &Function, purity: &Purity, access: Access, place: Place) -> bool {
        place.sight != Sight::Constant
            && match access {
                Access::Load(..) => false,
                Access::Store(to, _) | Access::Block { to, .. } => self.may_alias(func, to, place),
                Access::Free(freed) => self.may_share_object(freed, place),
                Access::Call(effects) => effects == Effects::Any && !place.is_private(),
                Access::Callee(call, footprint) => {
                    self.may_reach(func, purity, call, footprint.writes, place)
                }
            }
    }

    /// Whether what `place` holds may matter to `access`, or to whoever catches what that throws.
    #[inline]
    pub fn may_read(&self, func: &Function, purity: &Purity, access: Access, place: Place) -> bool {
        match access {
            Access::Load(from, _) | Access::Block { from: Some(from), .. } => {
                self.may_alias(func, from, place)
            }
            Access::Store(..) | Access::Block { from: None, .. } | Access::Free(_) => false,
            Access::Call(effects) => effects != Effects::Pure && !place.is_private(),
            Access::Callee(call, footprint) => {
                let is_copied = |&arg: &Operand| {
                    func.type_of(arg).layout().is_some()
                        && self.may_share_object(self.place(func, purity, arg), place)
                };
                self.may_reach(func, purity, call, footprint.reads, place)
                    || func.operands(call.args).iter().any(is_copied)
            }
        }
    }

    fn may_reach(&self, func: &Function, purity: &Purity, call: Call, reach: Reach, place: Place) -> bool {
        let is_named = || match place.object {
            Some(object) => global_of(func, object).is_some_and(|global| reach.globals.may_contain(global)),
            None => reach.globals.may_meet(self.among_calls(func, purity).visible),
        };
        let is_passed = |(index, &arg): (usize, &Operand)| {
            reach.params.contains(index)
                && func.type_of(arg).layout().is_none()
                && self.may_share_object(self.place(func, purity, arg), place)
        };
        let is_found = match place.sight {
            Sight::Private => false,
            Sight::Hidden => is_named(),
            Sight::Shared | Sight::Constant => reach.shared || is_named(),
        };
        is_found || func.operands(call.args).iter().enumerate().any(is_passed)
    }

    /// Whether a load from `place` is sure not to fault, wherever it stands.
    pub fn is_always_valid(func: &Function, symbols: &Symbols, place: Place) -> bool {
        let Some(offset) = place.offset().and_then(|offset| u64::try_from(offset).ok()) else { return false };
        match (place.scale, place.base.var(), func.symbol_of(place.base).map(|symbol| &symbols[symbol])) {
            (8, Some(var), _) => offset == 0 && !func.is_register(var),
            (8, _, Some(Declaration::Array { cells, .. })) => offset < *cells,
            (1, _, Some(Declaration::Data(data))) => {
                let known: u64 = data.items.iter().take(MAX_ITEMS).map(Item::size).sum();
                offset + u64::from(place.size) <= known
            }
            _ => place.lies_in_slot,
        }
    }
}
