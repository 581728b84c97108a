//! What memory is known to hold at the end of each block, and the phis that carry that across joins.

use std::ops::Range;

use cfgopt_ir::{Addressing, Block, Function, Inst, Operand, Pos, Table, Terminator, Type, Var};
use rustc_hash::FxHashMap;

use crate::support::alias::Place;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Held {
    Value(Operand),
    /// Another value on each way into the block. It gets a phi only if a load wants it.
    Merged(Block, Type),
    /// The same byte throughout.
    Filled(u8),
}

impl Held {
    pub(super) fn ty(self, func: &Function) -> Option<Type> {
        match self {
            Self::Value(value) => Some(func.type_of(value)),
            Self::Merged(_, ty) => Some(ty),
            Self::Filled(_) => None,
        }
    }
}

pub(super) type Known = (Place, Held);

pub(super) fn held_at(known: &[Known], place: Place) -> Option<Held> {
    known.iter().find(|cell| cell.0 == place).map(|&(_, held)| held)
}

pub(super) struct History {
    /// A range of `all`. Blocks that learn nothing share one.
    at_end: Table<Block, Range<usize>>,
    all: Vec<Known>,
    phis: FxHashMap<(Block, Place), Var>,
}

impl History {
    pub(super) fn new(func: &Function) -> Self {
        let all = Vec::with_capacity(func.block_capacity());
        Self { at_end: func.block_table(0..0), all, phis: FxHashMap::default() }
    }

    #[inline]
    pub(super) fn at_end(&self, block: Block) -> &[Known] {
        &self.all[self.at_end[block].clone()]
    }

    pub(super) fn record(&mut self, block: Block, known: &[Known], first_pred: Option<Block>) {
        self.at_end[block] = match first_pred {
            Some(pred) if self.at_end(pred) == known => self.at_end[pred].clone(),
            _ => {
                self.all.extend(known);
                self.all.len() - known.len()..self.all.len()
            }
        };
    }

    /// The operand for what `place` holds, which must have a type.
    pub(super) fn value(&mut self, func: &mut Function, place: Place, held: Held) -> Operand {
        let mut pending = Vec::new();
        let value = self.name(func, place, held, &mut pending);
        while let Some((join, phi)) = pending.pop() {
            let mut args = Vec::new();
            for pred in func.pred_blocks(join).collect::<Vec<_>>() {
                let held = held_at(self.at_end(pred), place).expect("every way in knew it");
                args.push(self.name(func, place, held, &mut pending));
            }
            add_phi(func, join, phi, args);
        }
        value
    }

    fn name(
        &mut self,
        func: &mut Function,
        place: Place,
        held: Held,
        pending: &mut Vec<(Block, Var)>,
    ) -> Operand {
        match held {
            Held::Value(value) => value,
            Held::Merged(join, ty) => {
                let phi = self.phis.entry((join, place)).or_insert_with(|| {
                    let phi = func.new_temp(ty);
                    pending.push((join, phi));
                    phi
                });
                (*phi).into()
            }
            Held::Filled(_) => unreachable!("a fill has no type"),
        }
    }

    /// What `place` holds at the start of `join`, if all ways in but one know that. That one gets a load, so
    /// the join must be sure to load it too.
    pub(super) fn complete(
        &mut self,
        func: &mut Function,
        join: Block,
        place: Place,
        ty: Type,
        pos: Pos,
    ) -> Option<Var> {
        let (base, offset) = place.base_and_offset().filter(|_| place.scale == 1)?;
        let known = |pred| held_at(self.at_end(pred), place).filter(|held| held.ty(func) == Some(ty));
        let ways: Vec<(Block, Option<Held>)> =
            func.pred_blocks(join).map(|pred| (pred, known(pred))).collect();
        let mut lacking = ways.iter().filter(|(_, held)| held.is_none());
        let &(pred, _) = lacking.next()?;
        let has_room = pred.is_real() && func.terminator(pred) == Terminator::Jump;
        if lacking.next().is_some() || !has_room || base.var().is_some_and(|var| !func.is_register(var)) {
            return None;
        }
        let (dest, phi, index) = (func.new_temp(ty), func.new_temp(ty), func.int(offset));
        func.push(pred, Inst::Load { addressing: Addressing::Bytes, dest, base, index }, pos);
        let args = ways
            .iter()
            .map(|&(_, held)| held.map_or(dest.into(), |held| self.value(func, place, held)))
            .collect();
        add_phi(func, join, phi, args);
        Some(phi)
    }
}

/// `args` are in the order of the edges.
fn add_phi(func: &mut Function, join: Block, phi: Var, args: Vec<Operand>) {
    let mut args = args.into_iter();
    func.add_param(join, phi, |_| args.next().expect("there is one for each edge"));
}
