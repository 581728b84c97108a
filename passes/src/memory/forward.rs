//! Reuses the values that cells are known to hold, and removes stores that change nothing or are
//! overwritten unread.

use cfgopt_analysis::{Dominators, Loops};
use cfgopt_ir::{Block, Effects, Function, InstId, Operand, Symbols};

use crate::Context;
use crate::support::alias::{Access, Aliases, LoopWrites, Place};
use crate::support::{Substitution, may_stand_for};

/// How many cells are tracked at once; the oldest make way.
const MAX_KNOWN: usize = 24;

type Known = (Place, Operand);

pub(super) fn run(func: &mut Function, symbols: &Symbols, aliases: &Aliases, context: &mut Context<'_>) {
    let (dominators, loops) = (func.analysis::<Dominators>(), func.analysis::<Loops>());
    let loop_writes = LoopWrites::of(func, symbols, &loops, aliases);
    let mut substitution = Substitution::new(func);
    // What is known at the end of each block, as a range of `all_known`. Blocks that learn nothing share one.
    let (mut at_end, mut all_known) =
        (func.block_table(0..0), Vec::<Known>::with_capacity(func.block_capacity()));
    let (mut known, mut unread, mut dead) = (Vec::<Known>::new(), Vec::<(Place, InstId)>::new(), Vec::new());
    let mut dead_stores = 0;
    for &block in dominators.preorder() {
        let is_forward = |&pred: &Block| dominators.rank(pred) < dominators.rank(block);
        let mut earlier = func.pred_blocks(block).filter(is_forward);
        let inherited = earlier.next().map_or(0..0, |first| at_end[first].clone());
        known.clear();
        known.extend(&all_known[inherited.clone()]);
        earlier.for_each(|pred| known.retain(|cell| all_known[at_end[pred].clone()].contains(cell)));
        if !func.pred_blocks(block).all(|pred| is_forward(&pred)) {
            // A later predecessor need not be in the block's own loop: it may be a second way into an outer one.
            let closes_own_loop = |pred: Block| is_forward(&pred) || dominators.dominates(block, pred);
            let natural = loops.headed_by(block).filter(|_| func.pred_blocks(block).all(closes_own_loop));
            known.retain(|&(place, _)| {
                natural.is_some_and(|headed| !loop_writes.may_write(func, aliases, headed, place))
            });
        }

        unread.clear();
        for id in func.inst_ids(block) {
            let Some(access) = aliases.access(func, symbols, func[id].inst) else { continue };
            let held = |place: Place| known.iter().find(|cell| cell.0 == place).map(|&(_, value)| value);
            let learnt = match access {
                Access::Load(place, dest) => {
                    let fits = |&value: &Operand| {
                        func.type_of(value).representation() == func[dest].ty.representation()
                            && may_stand_for(func, value, dest, context.target)
                    };
                    if let Some(value) = held(place).filter(fits) {
                        substitution.replace(dest, value);
                        continue;
                    }
                    unread.retain(|&(stored, _)| !aliases.may_alias(func, stored, place));
                    held(place).is_none().then_some((place, dest.into()))
                }
                Access::Store(place, value) => {
                    let value = substitution.resolve(value);
                    if held(place) == Some(value) {
                        dead.push(id);
                        continue;
                    }
                    dead.extend(unread.extract_if(.., |&mut (stored, _)| stored == place).map(|(_, id)| id));
                    push_capped(&mut unread, (place, id));
                    Some((place, value))
                }
                Access::Call(Effects::Pure) => None,
                Access::Free(_) | Access::Call(_) => {
                    unread.clear();
                    None
                }
            };
            known.retain(|&(place, _)| !aliases.may_write(func, access, place));
            learnt.into_iter().for_each(|cell| push_capped(&mut known, cell));
        }
        if let Some(call) = Aliases::terminator_access(func, symbols, block) {
            known.retain(|&(place, _)| !aliases.may_write(func, call, place));
        }
        at_end[block] = if known[..] == all_known[inherited.clone()] {
            inherited
        } else {
            all_known.extend(&known);
            all_known.len() - known.len()..all_known.len()
        };
        if !dead.is_empty() {
            dead.sort_unstable();
            dead_stores += func.retain(block, |id, _| dead.binary_search(&id).is_err());
            dead.clear();
        }
    }
    context.count("stores removed", dead_stores);
    context.count("loads removed", substitution.apply(func));
}

fn push_capped<T>(list: &mut Vec<T>, item: T) {
    if list.len() == MAX_KNOWN {
        list.remove(0);
    }
    list.push(item);
}
