//! What each loop may write, the loops inside it included. Linear: a loop that writes in very many ways is
//! taken to write everything.

use cfgopt_ir::{Function, Table};

use super::{Access, Aliases, Place};
use crate::{Effects, Loop, Loops, Purity};

const MAX_WRITES_PER_LOOP: usize = 24;

pub struct LoopWrites<'a> {
    /// `None` is everything.
    writes: Table<Loop, Option<Vec<Access>>>,
    purity: &'a Purity,
}

impl<'a> LoopWrites<'a> {
    pub fn of(func: &Function, purity: &'a Purity, loops: &Loops, aliases: &Aliases) -> Self {
        let mut all = Self { writes: loops.table(Some(Vec::new())), purity };
        for inner in loops.iter().rev() {
            for &block in loops.own_blocks(inner) {
                let accesses =
                    func.stmts(block).iter().filter_map(|stmt| aliases.access(func, purity, stmt.inst));
                for access in accesses.chain(Aliases::terminator_access(func, purity, block)) {
                    all.add(inner, access);
                }
            }
            let Some(outer) = loops.parent(inner) else { continue };
            match all.writes[inner].clone() {
                None => all.writes[outer] = None,
                Some(accesses) => accesses.into_iter().for_each(|access| all.add(outer, access)),
            }
        }
        all
    }

    fn add(&mut self, to: Loop, access: Access) {
        let Some(known) = &mut self.writes[to] else { return };
        let is_new = match access {
            Access::Store(place, _) => {
                !known.iter().any(|each| matches!(*each, Access::Store(other, _) if other == place))
            }
            Access::Call(Effects::Any) => !known.iter().any(|each| matches!(each, Access::Call(_))),
            Access::Callee(_, footprint) => !footprint.writes.is_empty(),
            Access::Free(_) | Access::Block { .. } => true,
            Access::Load(..) | Access::Call(_) => false,
        };
        if is_new {
            known.push(access);
        }
        if known.len() > MAX_WRITES_PER_LOOP {
            self.writes[to] = None;
        }
    }

    /// `place` must be the same address on every trip.
    pub fn may_write(&self, func: &Function, aliases: &Aliases, of: Loop, place: Place) -> bool {
        self.writes[of].as_ref().is_none_or(|accesses| {
            accesses.iter().any(|&access| aliases.may_write(func, self.purity, access, place))
        })
    }
}
