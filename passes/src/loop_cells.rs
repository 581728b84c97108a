//! Keeps a cell that a loop stores to in a variable, if nothing else in the loop can write it.
//!
//! ```text
//!   L: x = *p;  y = x + i;  *p = y;  if c goto L   ⇒   v = *p;  L: v = v + i;  if c goto L;  *p = v
//! ```
//!
//! The stores move to the exits only if nothing else may read the cell, and if that adds no store which
//! another thread could see. Otherwise only the loads go. It follows `licm`, which moves the address out.
//! Needs SSA. Linear: there is a budget for looking at nested loops again.

use cfgopt_analysis::{Dominators, Loop, Loops, Purity};
use cfgopt_ir::{
    Block, Edge, EdgeKind, Function, Inst, InstId, Operand, Raw, Stmt, Symbols, Terminator, Var,
};

use crate::licm::{is_observable, last_certain_block};
use crate::support::alias::{Access, Aliases, Place};
use crate::support::loops::{has_loops, loop_entry};
use crate::support::{Defs, into_ssa, may_change_it};
use crate::{At, Context, Needs, Pass, copyprop, preheaders};

/// How many times over the function's statements may be looked at.
const VISITS_PER_STATEMENT: usize = 4;
const MAX_TRIED_PER_LOOP: usize = 16;
/// More variables than this would not find registers.
const MAX_KEPT_PER_LOOP: usize = 8;
const MAX_EXITS: usize = 8;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("loop-cells", "Keep the cells that a loop stores to in variables", run)
        .needs(Needs::Ssa)
        .only_if(has_loops)
        .after(preheaders::unlabelled())
        .then(copyprop::pass())
}

fn run(func: &mut Function, symbols: &Symbols, context: &mut Context<'_>) {
    let (loops, dominators, aliases) =
        (func.analysis::<Loops>(), func.analysis::<Dominators>(), func.analysis::<Aliases>());
    let (defs, purity) = (Defs::of(func), context.purity);
    let nest = Nest { loops: &loops, dominators: &dominators, aliases: &aliases, symbols, purity, context };
    let (mut budget, mut sunk, mut kept) = (VISITS_PER_STATEMENT * func.size(), Vec::new(), 0);
    for each in loops.iter() {
        let Some(entry) = loop_entry(func, &loops, each) else { continue };
        let sizes = loops.blocks(each).iter().map(|&block| func.stmts(block).len() + 1);
        let Some(left) = sizes.into_iter().try_fold(budget, usize::checked_sub) else {
            context.declined(func, At::Block(loops.header(each)), "stopped at the budget", |_| {
                "this loop and those after it stay as they are: the nests are too deep to search".to_owned()
            });
            break;
        };
        budget = left;
        let is_invariant = |operand: Operand| !loops.contains(each, defs.block(operand));
        let sites = nest.sites(func, each);
        let mut cells: Vec<(Place, Stmt)> = Vec::new();
        for site in &sites {
            let (Access::Store(place, _), Some(id)) = (site.access, site.id) else { continue };
            let is_candidate = match func[id].inst {
                Inst::Store { base, index, .. } => is_invariant(base) && is_invariant(index),
                // Only on a machine is a global dearer than a variable.
                _ => context.target.has_machine_operators,
            };
            if is_candidate && cells.len() < MAX_TRIED_PER_LOOP && cells.iter().all(|cell| cell.0 != place) {
                cells.push((place, func[id]));
            }
        }
        let plans =
            cells.into_iter().filter_map(|(place, store)| nest.plan(func, each, &sites, place, store));
        let mut staying = Vec::new();
        for plan in plans.take(MAX_KEPT_PER_LOOP).collect::<Vec<_>>() {
            context.changed(func, plan.store.pos, "cells kept in variables", |say| {
                let gain =
                    if plan.exits.is_some() { "and stored it after the loop" } else { "for its loads" };
                let store = say.code(plan.store.inst);
                format!(
                    "kept the cell of {store} in a variable {gain}: nothing else in the loop can write it"
                )
            });
            plan.carry_out(func, func.source(entry), &mut sunk, &mut staying);
            kept += 1;
        }
        staying.sort_unstable_by_key(|&(block, id, _)| (block, id));
        for stores in staying.chunk_by(|a, b| a.0 == b.0) {
            insert_after(func, stores);
        }
    }
    if kept > 0 {
        for (edge, store) in sunk {
            let block = Raw(func).block_starting(edge);
            func.prepend(block, &[store]);
        }

        into_ssa::rebuild(func, context);
    }
}

/// A statement to put after another.
type Insertion = (Block, InstId, Inst);

/// Makes insertions that are in one block, and in order.
fn insert_after(func: &mut Function, insertions: &[Insertion]) {
    let (block, mut insertions, mut stmts) = (insertions[0].0, insertions.iter().peekable(), Vec::new());
    for id in func.inst_ids(block) {
        stmts.push(func[id]);
        stmts.extend(insertions.next_if(|next| next.1 == id).map(|&(.., inst)| Stmt { inst, ..func[id] }));
    }
    func.set_stmts(block, &stmts);
}

/// An access in a loop. A terminator has no `id`.
#[derive(Clone, Copy)]
struct Site {
    block: Block,
    id: Option<InstId>,
    access: Access,
}

struct Nest<'a> {
    loops: &'a Loops,
    dominators: &'a Dominators,
    aliases: &'a Aliases,
    symbols: &'a Symbols,
    purity: &'a Purity,
    context: &'a Context<'a>,
}

impl Nest<'_> {
    fn sites(&self, func: &Function, of: Loop) -> Vec<Site> {
        let mut sites = Vec::new();
        for &block in self.loops.blocks(of) {
            for id in func.inst_ids(block) {
                let access = self.aliases.access(func, self.purity, func[id].inst);
                sites.extend(access.map(|access| Site { block, id: Some(id), access }));
            }
            let call = Aliases::terminator_access(func, self.purity, block);
            sites.extend(call.map(|access| Site { block, id: None, access }));
        }
        sites
    }

    fn plan(&self, func: &Function, of: Loop, sites: &[Site], place: Place, store: Stmt) -> Option<Plan> {
        let ty = func.scalar_of(stored(store.inst));
        let (mut loads, mut stores, mut is_read_otherwise) = (Vec::new(), Vec::new(), false);
        for &site in sites {
            match site.access {
                Access::Load(own, dest) if own == place && func.scalar_of(dest) == ty => loads.push(site),
                Access::Store(own, value) if own == place && func.scalar_of(value) == ty => stores.push(site),
                other if self.aliases.may_write(func, self.purity, other, place) => {
                    self.context.declined(func, store.pos, None, |say| {
                        let (writer, at) = match (site.id, func.terminator(site.block)) {
                            (Some(id), _) => (func[id].inst, At::Stmt(id)),
                            (None, Terminator::Invoke(call)) => (Inst::Call(call), At::End(site.block)),
                            (None, _) => (Inst::Nop, At::End(site.block)),
                        };
                        let reason = may_change_it(say, writer, at);
                        format!("the cell of {} stays in memory: {reason}", say.code(store.inst))
                    });
                    return None;
                }
                other => is_read_otherwise |= self.aliases.may_read(func, self.purity, other, place),
            }
        }
        let edges = self.loops.blocks(of).iter().flat_map(|&block| func.succs(block)).copied();
        let exits: Vec<Edge> =
            edges.filter(|&edge| !self.loops.contains(of, func.target(edge))).take(MAX_EXITS + 1).collect();
        let follows_store =
            |&exit: &Edge| stores.iter().any(|site| self.dominators.dominates(site.block, func.source(exit)));
        let has_room =
            |&exit: &Edge| func.check_splittable(exit).is_ok() && func.edge_kind(exit) != EdgeKind::Unwind;
        let always_stores = exits.iter().all(follows_store);
        let sinks = !is_read_otherwise
            && exits.len() <= MAX_EXITS
            && exits.iter().all(has_room)
            && (always_stores || place.is_private());
        if loads.is_empty() && !sinks {
            return None;
        }
        let loads_first = !loads.is_empty() || !always_stores;
        let is_safe = || {
            Aliases::is_always_valid(func, self.symbols, place)
                || self.is_one_certain(func, of, loads.iter().chain(&stores))
        };
        (!loads_first || is_safe()).then(|| Plan {
            sites: loads.iter().chain(&stores).filter_map(|site| Some((site.block, site.id?))).collect(),
            exits: sinks.then_some(exits),
            loads_first,
            store,
        })
    }

    /// Whether the first trip is sure to reach one of `sites` before anything that could be observed.
    fn is_one_certain<'a>(&self, func: &Function, of: Loop, sites: impl Iterator<Item = &'a Site>) -> bool {
        let last = last_certain_block(func, self.purity, self.loops, self.dominators, of);
        let certain = sites.filter(|site| self.dominators.dominates(site.block, last));
        certain.min_by_key(|site| (self.dominators.rank(site.block), site.id)).is_some_and(|first| {
            let mut before = func.inst_ids(first.block).take_while(|&id| Some(id) != first.id);
            !before.any(|id| is_observable(func, self.purity, func[id].inst))
        })
    }
}

struct Plan {
    /// The loads and stores of the cell.
    sites: Vec<(Block, InstId)>,
    /// One of the stores.
    store: Stmt,
    /// Where the stores go, unless they stay.
    exits: Option<Vec<Edge>>,
    loads_first: bool,
}

impl Plan {
    fn carry_out(
        self,
        func: &mut Function,
        preheader: Block,
        sunk: &mut Vec<(Edge, Stmt)>,
        staying: &mut Vec<Insertion>,
    ) {
        let var = func.new_temp(func.type_of(stored(self.store.inst)));
        let (load, store) = through(self.store.inst, var);
        if self.loads_first {
            func.push(preheader, load, self.store.pos);
        }
        for (block, id) in self.sites {
            let inst = func[id].inst;
            if inst.dest().is_none() && self.exits.is_none() {
                staying.push((block, id, inst));
            }
            func.replace(
                id,
                match inst.dest() {
                    Some(dest) => Inst::Copy { dest, src: var.into() },
                    None => Inst::Copy { dest: var, src: stored(inst) },
                },
            );
        }
        sunk.extend(self.exits.into_iter().flatten().map(|exit| (exit, Stmt { inst: store, ..self.store })));
    }
}

fn stored(store: Inst) -> Operand {
    let (Inst::Store { value, .. } | Inst::StoreVar { value, .. }) = store else {
        unreachable!("it is a store")
    };
    value
}

/// A load into `var` and a store from it, at the address of `store`.
fn through(store: Inst, var: Var) -> (Inst, Inst) {
    let (dest, value) = (var, var.into());
    match store {
        Inst::Store { addressing, base, index, .. } => {
            (Inst::Load { addressing, dest, base, index }, Inst::Store { addressing, base, index, value })
        }
        Inst::StoreVar { cell, .. } => (Inst::LoadVar { dest, cell }, Inst::StoreVar { cell, value }),
        _ => unreachable!("it is a store"),
    }
}
