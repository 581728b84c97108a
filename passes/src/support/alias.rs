//! Which memory accesses can touch the same bytes.
//!
//! An address belongs to the object that it was computed from, since leaving it is a fault. An
//! object whose address is only ever offset, accessed and freed is private: no other pointer and no
//! callee can reach it. Needs SSA. Linear.

use cfgopt_analysis::{Dominators, Effects, Loop, Loops, Purity};
use cfgopt_ir::{Address, Analysis, BinaryOp, Block, Const, Declaration, DependsOn, Function, Inst, Operand};
use cfgopt_ir::{Addressing, Builtin, Item, Set, Storage, Symbols, Table, Terminator, Var};
use smallvec::SmallVec;

/// Past this many written places, a loop is taken to write everything.
const MAX_PLACES_PER_LOOP: usize = 8;
/// How many items of data are added up to see whether an offset lies within it.
const MAX_ITEMS: usize = 64;

/// An address as `base + index + offset`, and how much is accessed there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    /// What it points into, if that is known: the result of an `alloc` or a `slot`, a memory variable, or a
    /// constant that names an array or data.
    pub(crate) object: Option<Operand>,
    base: Operand,
    index: Operand,
    offset: i64,
    /// How many bytes lie between one address and the next.
    pub(crate) scale: u8,
    /// In bytes.
    pub(crate) size: u8,
}

impl Place {
    /// A whole cell.
    fn at(base: Operand, object: Option<Operand>) -> Self {
        Self { object, base, index: Operand::ZERO, offset: 0, scale: 8, size: 8 }
    }

    fn of_variable(func: &Function, var: Var) -> Self {
        Self::at(var.into(), Some(var.into())).holding(func, Addressing::Pointer, var.into())
    }

    #[inline]
    fn holding(self, func: &Function, addressing: Addressing, value: Operand) -> Self {
        Self { scale: addressing.scale() as u8, size: func.scalar_of(value).size() as u8, ..self }
    }

    /// Its offset from the start of its object, if that is a constant.
    pub(crate) fn offset(self) -> Option<i64> {
        (self.object == Some(self.base) && self.index == Operand::ZERO).then_some(self.offset)
    }
}

/// What a statement does to memory.
#[derive(Clone, Copy)]
pub(crate) enum Access {
    Load(Place, Var),
    Store(Place, Operand),
    Free(Place),
    Call(Effects),
}

pub(crate) struct Aliases {
    /// For each variable that is computed from another address.
    places: Table<Var, Option<Place>>,
    escaped: Set<Var>,
    /// Every `alloc`, every `slot` and every memory variable that is accessed.
    objects: Vec<Var>,
}

impl Analysis for Aliases {
    const DEPENDS_ON: DependsOn = DependsOn::Code;

    fn compute(func: &Function) -> Self {
        let mut aliases = Self { places: func.var_table(None), escaped: func.var_set(), objects: Vec::new() };
        for &block in func.analysis::<Dominators>().preorder() {
            for stmt in func.stmts(block) {
                aliases.note(func, stmt.inst);
            }
            func.each_terminator_operand(block, |operand| aliases.escape(operand));
            for &arg in func.succs(block).iter().flat_map(|&edge| func.args(edge)) {
                aliases.escape(arg);
            }
        }
        aliases.escaped.extend(func.outputs().iter().copied());
        aliases
    }
}

impl Aliases {
    #[inline]
    fn note(&mut self, func: &Function, inst: Inst) {
        let place = match inst {
            Inst::Alloc { dest, cells } => {
                self.escape(cells);
                self.objects.push(dest);
                Place::at(dest.into(), Some(dest.into()))
            }
            Inst::Builtin { op: Builtin::Slot, dest, .. } if let Some(dest) = dest.expand() => {
                self.objects.push(dest);
                Place::at(dest.into(), Some(dest.into()))
            }
            _ if inst.is_volatile() => return func.each_operand(&inst, |operand| self.escape(operand)),
            Inst::AddressOf { target: Address::Var(var), .. } => {
                self.objects.push(var);
                Place::at(var.into(), Some(var.into()))
            }
            Inst::LoadVar { cell, .. } => return self.objects.push(cell),
            Inst::StoreVar { cell, value } => {
                self.objects.push(cell);
                return self.escape(value);
            }
            Inst::Copy { src, .. } => self.place_of(func, src),
            Inst::Binary { op: BinaryOp::Add, lhs, rhs, .. } => self.escaping_sum(func, lhs, rhs),
            Inst::Binary { op: BinaryOp::Sub, lhs, rhs, .. } if let Some(distance) = func.word_of(rhs) => {
                let place = self.place_of(func, lhs);
                Place { offset: place.offset.wrapping_sub(distance), ..place }
            }
            Inst::Load { base, index, .. } => {
                self.escaping_sum(func, base, index);
                return;
            }
            Inst::Store { base, index, value, .. } => {
                self.escaping_sum(func, base, index);
                return self.escape(value);
            }
            Inst::Free { .. } => return,
            _ => return func.each_operand(&inst, |operand| self.escape(operand)),
        };
        if let Some(dest) = inst.dest() {
            self.places[dest] = Some(place);
        }
    }

    #[inline]
    fn escape(&mut self, operand: Operand) {
        if let Some(object) = operand.var().and_then(|var| self.places[var].as_ref()?.object?.var()) {
            self.escaped.insert(object);
        }
    }

    /// The sum of two addresses belongs to neither.
    #[inline]
    fn escaping_sum(&mut self, func: &Function, a: Operand, b: Operand) -> Place {
        let sum = self.sum(func, a, b);
        if sum.object.is_none() {
            self.escape(a);
            self.escape(b);
        }
        sum
    }

    #[inline]
    pub(crate) fn place_of(&self, func: &Function, address: Operand) -> Place {
        match address.var() {
            Some(var) => self.places.get(var).copied().flatten().unwrap_or(Place::at(address, None)),
            None => Place::at(
                address,
                matches!(func.const_of(address), Some(Const::Symbol(_) | Const::Array(_))).then_some(address),
            ),
        }
    }

    #[inline]
    fn sum(&self, func: &Function, a: Operand, b: Operand) -> Place {
        if let Some((address, distance)) =
            func.word_of(b).map(|word| (a, word)).or(func.word_of(a).map(|word| (b, word)))
        {
            let place = self.place_of(func, address);
            return Place { offset: place.offset.wrapping_add(distance), ..place };
        }
        let (first, second) = (self.place_of(func, a), self.place_of(func, b));
        let object = first.object.xor(second.object);
        if first.index != Operand::ZERO || second.index != Operand::ZERO {
            return Place { index: a.min(b), ..Place::at(a.max(b), object) };
        }
        let (base, index) = (first.base.max(second.base), first.base.min(second.base));
        Place { index, offset: first.offset.wrapping_add(second.offset), ..Place::at(base, object) }
    }

    #[inline(always)]
    pub(crate) fn access(&self, func: &Function, purity: &Purity, inst: Inst) -> Option<Access> {
        Some(match inst {
            _ if inst.is_volatile() => Access::Call(Effects::Any),
            Inst::Load { addressing, dest, base, index } => {
                Access::Load(self.sum(func, base, index).holding(func, addressing, dest.into()), dest)
            }
            Inst::Store { addressing, base, index, value } => {
                Access::Store(self.sum(func, base, index).holding(func, addressing, value), value)
            }
            Inst::Builtin { op, .. } if op.has_effect() => Access::Call(Effects::Any),
            // Nothing else reaches such a variable, and it is best left to become a plain one again.
            Inst::LoadVar { cell, .. } | Inst::StoreVar { cell, .. }
                if func[cell].storage == Storage::Spilled =>
            {
                return None;
            }
            Inst::LoadVar { dest, cell } => Access::Load(Place::of_variable(func, cell), dest),
            Inst::StoreVar { cell, value } => Access::Store(Place::of_variable(func, cell), value),
            Inst::Free { pointer } => Access::Free(self.place_of(func, pointer)),
            Inst::Call(call) => Access::Call(purity.of_call(func, call)),
            _ => return None,
        })
    }

    /// What the block's terminator does to memory.
    pub(crate) fn terminator_access(func: &Function, purity: &Purity, block: Block) -> Option<Access> {
        if let Terminator::Invoke(call) = func.terminator(block) {
            Some(Access::Call(purity.of_call(func, call)))
        } else {
            None
        }
    }

    /// The objects that could be variables.
    pub(crate) fn promotable(&self, func: &Function) -> impl Iterator<Item = Var> {
        let is_private = |var: Var| self.is_private(func, Place::at(var.into(), Some(var.into())));
        self.objects
            .iter()
            .copied()
            .filter(move |&var| is_private(var) && func[var].storage != Storage::Spilled)
    }

    #[inline]
    pub(crate) fn is_private(&self, func: &Function, place: Place) -> bool {
        let object = place.object.and_then(Operand::var);
        object.is_some_and(|var| {
            !self.escaped.contains(var)
                && !func.returns_twice
                && !matches!(func[var].storage, Storage::Global(_))
        })
    }

    #[inline]
    pub(crate) fn may_alias(&self, func: &Function, a: Place, b: Place) -> bool {
        if (a.base, a.index, a.scale) == (b.base, b.index, b.scale) {
            let distance = b.offset.wrapping_sub(a.offset).wrapping_mul(a.scale.into());
            -i64::from(b.size) < distance && distance < a.size.into()
        } else {
            self.may_share_object(func, a, b)
        }
    }

    #[inline]
    fn may_share_object(&self, func: &Function, a: Place, b: Place) -> bool {
        match (a.object, b.object) {
            (Some(a), Some(b)) => a == b,
            _ => !self.is_private(func, a) && !self.is_private(func, b),
        }
    }

    /// Whether `access` may change what `place` holds.
    #[inline]
    pub(crate) fn may_write(&self, func: &Function, access: Access, place: Place) -> bool {
        match access {
            Access::Load(..) => false,
            Access::Store(written, _) => self.may_alias(func, written, place),
            Access::Free(freed) => self.may_share_object(func, freed, place),
            Access::Call(effects) => effects == Effects::Any && !self.is_private(func, place),
        }
    }

    /// Whether a load from `place` is sure not to fault, wherever it stands.
    pub(crate) fn is_always_valid(func: &Function, symbols: &Symbols, place: Place) -> bool {
        let Some(offset) = place.offset().and_then(|offset| u64::try_from(offset).ok()) else { return false };
        match (place.scale, place.base.var(), func.symbol_of(place.base).map(|symbol| &symbols[symbol])) {
            (8, Some(var), _) => offset == 0 && !func.is_register(var),
            (8, _, Some(Declaration::Array { cells, .. })) => offset < *cells,
            (1, _, Some(Declaration::Data(data))) => {
                let known: u64 = data.items.iter().take(MAX_ITEMS).map(Item::size).sum();
                offset + u64::from(place.size) <= known
            }
            _ => false,
        }
    }
}

/// What each loop may write, the loops inside it included. `None` is everything.
pub(crate) struct LoopWrites(Table<Loop, Option<SmallVec<[Access; 2]>>>);

impl LoopWrites {
    pub(crate) fn of(func: &Function, purity: &Purity, loops: &Loops, aliases: &Aliases) -> Self {
        let mut writes = Self(loops.table(Some(SmallVec::new())));
        for inner in loops.iter().rev() {
            for &block in loops.own_blocks(inner) {
                let accesses =
                    func.stmts(block).iter().filter_map(|stmt| aliases.access(func, purity, stmt.inst));
                for access in accesses.chain(Aliases::terminator_access(func, purity, block)) {
                    writes.add(inner, access);
                }
            }
            match (loops.parent(inner), writes.0[inner].clone()) {
                (None, _) => {}
                (Some(outer), None) => writes.0[outer] = None,
                (Some(outer), Some(accesses)) => {
                    for access in accesses {
                        writes.add(outer, access);
                    }
                }
            }
        }
        writes
    }

    fn add(&mut self, to: Loop, access: Access) {
        let Some(known) = &mut self.0[to] else { return };
        let is_new = match access {
            Access::Store(place, _) => {
                !known.iter().any(|each| matches!(*each, Access::Store(other, _) if other == place))
            }
            Access::Call(Effects::Any) => !known.iter().any(|each| matches!(each, Access::Call(_))),
            Access::Free(_) => true,
            Access::Load(..) | Access::Call(_) => false,
        };
        if is_new {
            known.push(access);
        }
        if known.len() > MAX_PLACES_PER_LOOP {
            self.0[to] = None;
        }
    }

    /// `place` must be the same address on every trip.
    pub(crate) fn may_write(&self, func: &Function, aliases: &Aliases, of: Loop, place: Place) -> bool {
        self.0[of]
            .as_ref()
            .is_none_or(|accesses| accesses.iter().any(|&access| aliases.may_write(func, access, place)))
    }
}
