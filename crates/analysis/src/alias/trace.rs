//! Follows each address from where it is made to where it is used, in one walk.
//!
//! Its root is an object, or tentatively a parameter or the result of a call, which may be a mere index. A
//! phi gets the root that it is entered with. If another comes round the loop, that root is marked as
//! confused, and is then believed only of addresses that name it outright.

use cfgopt_ir::{Address, BinaryOp, Block, Builtin, Call, Condition, Const, Function, Inst, Operand, Scalar};
use cfgopt_ir::{Storage, Symbol, Table, Terminator, UnaryOp, Var};

use super::place::{Place, global_of};
use crate::Dominators;
use crate::purity::GlobalSet;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    #[default]
    Other,
    /// A slot, an addressed variable, or a struct that a call has copied.
    Frame,
    Heap,
    Param,
    Result,
}

impl Kind {
    #[inline]
    pub(super) fn is_tentative(self) -> bool {
        matches!(self, Self::Param | Self::Result)
    }
}

bitflags::bitflags! {
    /// What happens to the addresses with one root, besides being offset and accessed.
    #[derive(Clone, Copy, Default)]
    pub(super) struct Uses: u8 {
        /// One is compared or merged, so the object needs an address.
        const PINNED = 1;
        const LENT = 2;
        const RETURNED = 4;
        const ESCAPED = 8;
        const CONFUSED = 16;
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Info {
    pub(super) kind: Kind,
    pub(super) uses: Uses,
    /// The size of a slot or struct.
    pub(super) bytes: u32,
}

/// Where an address leads, as a caller would put it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Root {
    /// An object that the call itself has made.
    Own,
    /// That parameter, plus anything.
    Param(Var),
    Global(Symbol),
    Unknown,
}

pub(crate) struct Trace {
    /// For each variable that is computed from another address. Its `object` is its root.
    places: Table<Var, Option<Place>>,
    pub(super) infos: Table<Var, Info>,
    /// Every `alloc`, every `slot` and every memory variable that is accessed.
    pub(super) objects: Vec<Var>,
    pub(super) calls: Vec<Call>,
    /// The globals whose address escapes or is returned.
    pub(crate) escaped_globals: Vec<Symbol>,
    pub(super) escaped_set: GlobalSet,
    confused_constants: Vec<Operand>,
}

impl Trace {
    pub(super) fn of(func: &Function) -> Self {
        let mut trace = Self {
            places: func.var_table(None),
            infos: func.var_table(Info::default()),
            objects: Vec::new(),
            calls: Vec::new(),
            escaped_globals: Vec::new(),
            escaped_set: GlobalSet::default(),
            confused_constants: Vec::new(),
        };
        for &param in func.params().iter().filter(|&&param| func.is_register(param)) {
            trace.receive(func, param, Kind::Param);
        }
        let (dominators, mut joins) = (func.analysis::<Dominators>(), Vec::new());
        for &block in dominators.preorder() {
            if !func.block_params(block).is_empty() {
                trace.guess_phis(func, &dominators, block);
                joins.push(block);
            }
            for stmt in func.stmts(block) {
                trace.note(func, stmt.inst);
            }
            trace.note_terminator(func, block);
        }
        for block in joins {
            trace.check_phis(func, block);
        }
        for &output in func.outputs() {
            trace.mark_root(func, output.into(), Uses::ESCAPED);
            trace.mark(func, output.into(), Uses::ESCAPED);
        }
        trace.confused_constants.sort_unstable();
        trace
    }

    /// Makes a root of a value that comes from another function.
    #[inline]
    fn receive(&mut self, func: &Function, var: Var, kind: Kind) {
        match func.scalar_of(var) {
            Scalar::Int => self.add_root(var, kind, 0),
            Scalar::Struct(layout) => self.add_root(var, Kind::Frame, layout.size()),
            _ => {}
        }
    }

    #[inline]
    fn add_root(&mut self, var: Var, kind: Kind, bytes: u32) {
        self.infos[var] = Info { kind, bytes, uses: Uses::empty() };
        self.places[var] = Some(Place::start_of(var.into()));
    }

    #[inline]
    fn add_variable(&mut self, func: &Function, var: Var) {
        if func[var].storage == Storage::Addressed {
            self.infos[var].kind = Kind::Frame;
        }
        self.objects.push(var);
    }

    fn guess_phis(&mut self, func: &Function, dominators: &Dominators, block: Block) {
        let is_visited = |edge: &&_| dominators.rank(func.source(**edge)) < dominators.rank(block);
        for (index, &param) in func.block_params(block).iter().enumerate() {
            let entries = func.preds(block).iter().filter(is_visited);
            let mut roots = entries.map(|&edge| self.root(func, func.args(edge)[index]));
            if let Some(root) = roots.next().flatten()
                && roots.all(|other| other == Some(root))
            {
                self.places[param] = Some(Place::at(param.into(), Some(root)));
            }
        }
    }

    fn check_phis(&mut self, func: &Function, block: Block) {
        for &edge in func.preds(block) {
            for (&param, &arg) in func.block_params(block).iter().zip(func.args(edge)) {
                let guess = self.root(func, param.into());
                if guess == self.root(func, arg) {
                    self.mark(func, arg, Uses::PINNED);
                    continue;
                }
                self.mark(func, arg, Uses::ESCAPED);
                self.mark(func, param.into(), Uses::ESCAPED | Uses::CONFUSED);
                self.confused_constants.extend(guess.filter(|root| root.is_const()));
            }
        }
    }

    #[inline]
    fn note(&mut self, func: &Function, inst: Inst) {
        let place = match inst {
            Inst::Alloc { dest, cells } => {
                self.mark(func, cells, Uses::ESCAPED);
                self.objects.push(dest);
                return self.add_root(dest, Kind::Heap, 0);
            }
            Inst::Builtin { op: Builtin::Slot, dest, args } if let Some(dest) = dest.expand() => {
                self.objects.push(dest);
                let bytes = func.word_of(func.operands(args)[0]).unwrap_or(0);
                return self.add_root(dest, Kind::Frame, bytes as u32);
            }
            _ if inst.is_volatile() => return self.mark_operands(func, inst, Uses::ESCAPED),
            Inst::AddressOf { target: Address::Var(var), .. } => {
                self.add_variable(func, var);
                Place::start_of(var.into())
            }
            Inst::AddressOf { target: Address::Symbol(symbol), .. } => return self.escape_global(symbol),
            Inst::LoadVar { cell, .. } => return self.add_variable(func, cell),
            Inst::StoreVar { cell, value } => {
                self.add_variable(func, cell);
                return self.mark(func, value, Uses::ESCAPED);
            }
            Inst::Copy { src, .. } => self.place_of(func, src),
            Inst::Unary { op: UnaryOp::AsInt, dest, arg }
                if func[dest].ty.layout().or(func.type_of(arg).layout()).is_some()
                    && func.scalar_of(dest).is_word() =>
            {
                self.place_of(func, arg)
            }
            Inst::Binary { op: BinaryOp::Add, lhs, rhs, .. } => self.escaping_sum(func, lhs, rhs),
            Inst::Binary { op: BinaryOp::Sub, lhs, rhs, .. } if let Some(distance) = func.word_of(rhs) => {
                let place = self.place_of(func, lhs);
                Place { offset: place.offset.wrapping_sub(distance), ..place }
            }
            Inst::Binary { op, .. } if op.is_comparison() => {
                return self.mark_operands(func, inst, Uses::PINNED);
            }
            Inst::Load { base, index, .. } => {
                self.escaping_sum(func, base, index);
                return;
            }
            Inst::Store { base, index, value, .. } => {
                self.escaping_sum(func, base, index);
                return self.mark(func, value, Uses::ESCAPED);
            }
            Inst::Builtin { op: op @ (Builtin::MemCopy | Builtin::MemFill), args, .. } => {
                let addresses = if op == Builtin::MemCopy { 2 } else { 1 };
                for &number in &func.operands(args)[addresses..] {
                    self.mark(func, number, Uses::ESCAPED);
                }
                return;
            }
            Inst::Call(call) => return self.note_call(func, call),
            Inst::Free { .. } => return,
            _ => return self.mark_operands(func, inst, Uses::ESCAPED),
        };
        if let Some(dest) = inst.dest() {
            self.places[dest] = Some(place);
        }
    }

    fn note_call(&mut self, func: &Function, call: Call) {
        if !call.callee.is_const() {
            self.mark(func, call.callee, Uses::ESCAPED);
        }
        for &arg in func.operands(call.args) {
            self.mark(func, arg, Uses::LENT);
        }
        if let Some(dest) = call.dest.expand() {
            self.receive(func, dest, Kind::Result);
        }
        self.calls.push(call);
    }

    #[inline]
    fn note_terminator(&mut self, func: &Function, block: Block) {
        let uses = match func.terminator(block) {
            Terminator::Jump => return,
            Terminator::Invoke(call) => return self.note_call(func, call),
            Terminator::Branch(Condition::NonZero(_) | Condition::Compare(..)) => Uses::PINNED,
            Terminator::Return(_) => Uses::RETURNED,
            _ => Uses::ESCAPED,
        };
        func.each_terminator_operand(block, |operand| self.mark(func, operand, uses));
    }

    #[inline]
    fn mark_operands(&mut self, func: &Function, inst: Inst, uses: Uses) {
        func.each_operand(&inst, |operand| self.mark(func, operand, uses));
    }

    #[inline]
    fn mark(&mut self, func: &Function, address: Operand, uses: Uses) {
        if let Some(root) = self.root(func, address) {
            self.mark_root(func, root, uses);
        }
    }

    fn mark_root(&mut self, func: &Function, root: Operand, uses: Uses) {
        if let Some(var) = root.var() {
            self.infos[var].uses |= uses;
        }
        if uses.intersects(Uses::ESCAPED | Uses::RETURNED)
            && let Some(global) = global_of(func, root)
        {
            self.escape_global(global);
        }
    }

    fn escape_global(&mut self, global: Symbol) {
        self.escaped_globals.push(global);
        self.escaped_set.insert(global);
    }

    /// A part of a sum that does not give it its root is out of sight from then on.
    #[inline]
    fn escaping_sum(&mut self, func: &Function, a: Operand, b: Operand) -> Place {
        let sum = self.sum(func, a, b);
        if let (Some(first), Some(second)) = (self.root(func, a), self.root(func, b)) {
            for root in [first, second].into_iter().filter(|&root| sum.object != Some(root)) {
                self.mark_root(func, root, Uses::ESCAPED);
            }
        }
        sum
    }

    /// The root of an address, even if that is confused.
    #[inline]
    pub(super) fn root(&self, func: &Function, address: Operand) -> Option<Operand> {
        match address.var() {
            Some(var) => self.places.get(var)?.as_ref()?.object,
            None => {
                matches!(func.const_of(address), Some(Const::Symbol(_) | Const::Array(_))).then_some(address)
            }
        }
    }

    #[inline]
    pub(super) fn sure_root(&self, place: Place) -> Option<Operand> {
        let is_confused = |root: Operand| match root.var() {
            Some(var) => self.infos[var].uses.contains(Uses::CONFUSED),
            None => self.confused_constants.binary_search(&root).is_ok(),
        };
        place.object.filter(|&root| place.base == root || place.index == root || !is_confused(root))
    }

    #[inline]
    pub(super) fn place_of(&self, func: &Function, address: Operand) -> Place {
        match address.var() {
            Some(var) => self.places.get(var).copied().flatten().unwrap_or(Place::at(address, None)),
            None => Place::at(address, self.root(func, address)),
        }
    }

    #[inline]
    pub(super) fn sum(&self, func: &Function, a: Operand, b: Operand) -> Place {
        if let Some((address, distance)) =
            func.word_of(b).map(|word| (a, word)).or(func.word_of(a).map(|word| (b, word)))
        {
            let place = self.place_of(func, address);
            return Place { offset: place.offset.wrapping_add(distance), ..place };
        }
        let (first, second) = (self.place_of(func, a), self.place_of(func, b));
        let is_object = |root: &Operand| root.var().is_none_or(|var| !self.infos[var].kind.is_tentative());
        let object = match (first.object, second.object) {
            (Some(a), Some(b)) => Some(a).filter(is_object).xor(Some(b).filter(is_object)),
            (a, b) => a.or(b),
        };
        if first.index != Operand::ZERO || second.index != Operand::ZERO {
            return Place { index: a.min(b), ..Place::at(a.max(b), object) };
        }
        let (base, index) = (first.base.max(second.base), first.base.min(second.base));
        Place { index, offset: first.offset.wrapping_add(second.offset), ..Place::at(base, object) }
    }

    /// Where `base + index` leads.
    pub(crate) fn outer_root(&self, func: &Function, base: Operand, index: Operand) -> Root {
        let Some(root) = self.sure_root(self.sum(func, base, index)) else { return Root::Unknown };
        match (global_of(func, root), root.var().map(|var| (var, self.infos[var].kind))) {
            (Some(global), _) => Root::Global(global),
            (_, Some((_, Kind::Frame | Kind::Heap))) => Root::Own,
            (_, Some((param, Kind::Param))) => Root::Param(param),
            _ => Root::Unknown,
        }
    }

    /// Whether the function itself lets an address that is computed from `param` out of sight.
    pub(crate) fn keeps(&self, param: Var) -> bool {
        let info = self.infos[param];
        info.kind != Kind::Param || info.uses.intersects(Uses::ESCAPED | Uses::RETURNED)
    }
}
