//! Puts constant operands into variables, as Bril demands, where that is expected to cost least.
//!
//! A `const` covers the uses in the blocks that its own dominates. So the cheapest cover of a
//! subtree of the dominator tree is either one at its root or the covers of its children.

use cfgopt_analysis::{Dominators, Frequencies, Loops};
use cfgopt_ir::{Block, Claim, Const, Edge, Function, Inst, Operand, Stmt, Table, Terminator, Type, Var};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

/// Steps up the dominator tree that each statement pays for. Past them, constants stay by their uses.
const STEPS_PER_STATEMENT: usize = 8;
const FREE_STEPS: usize = 1 << 17;
/// How many dominators are searched for one in the same loop.
const MAX_CLIMBED: usize = 16;
/// A block may not be reached for all that the estimate says, so a lone use keeps its constant.
const LATER_IS_BETTER: f32 = 0.995;

pub(super) fn place(func: &mut Function) {
    if func.blocks().all(|block| needed_in(func, block).is_empty()) {
        return;
    }
    func.first_block();
    let preheaders = add_preheaders(func);
    let blocks: Vec<Block> = func.blocks().collect();
    let mut users: IndexMap<Operand, Vec<Block>, FxBuildHasher> = IndexMap::default();
    for &block in &blocks {
        for constant in needed_in(func, block) {
            users.entry(constant).or_default().push(block);
        }
    }
    let homes = choose_homes(func, &users);
    let vars: IndexMap<Operand, Var, FxBuildHasher> =
        users.keys().map(|&constant| (constant, variable_for(func, constant))).collect();

    for block in blocks {
        let mut to_define: FxHashSet<Operand> = homes[block].iter().copied().collect();
        let mut stmts = Vec::with_capacity(func.stmts(block).len() + to_define.len());
        let mut define = |constant: Operand, pos, stmts: &mut Vec<Stmt>| {
            if to_define.remove(&constant) {
                stmts.push(Stmt { inst: Inst::Copy { dest: vars[&constant], src: constant }, pos });
            }
        };
        let replace = |operand: Operand| vars.get(&operand).map_or(operand, |&var| var.into());
        for id in func.inst_ids(block) {
            if !is_const_instruction(func, func[id].inst) {
                let is_access = matches!(func[id].inst, Inst::Load { .. } | Inst::Store { .. });
                let mut nth = 0..;
                let pos = func[id].pos;
                func.map_operands(id, |operand| {
                    // The index of an access is 0, and is not written.
                    if nth.next() == Some(1) && is_access {
                        return operand;
                    }
                    define(operand, pos, &mut stmts);
                    replace(operand)
                });
            }
            stmts.push(func[id]);
        }
        for &constant in &homes[block] {
            define(constant, func.terminator_pos(block), &mut stmts);
        }
        func.set_stmts(block, &stmts);
        func.map_terminator_operands(block, replace);
    }
    for preheader in preheaders {
        if func.stmts(preheader).is_empty() {
            let (entry, header) = (func.preds(preheader)[0], func.target(func.succs(preheader)[0]));
            func.redirect(entry, header, &[]).expect("the edge was split");
            func.remove_blocks(&[preheader]);
        }
    }
}

/// Gives each loop that one branch enters a block on that way, where this needs no jump. What is put there
/// costs nothing if the loop is not entered.
fn add_preheaders(func: &mut Function) -> Vec<Block> {
    let dominators = func.analysis::<Dominators>();
    let entry_of = |header: Block| {
        let above = func.prev_block(header)?;
        let mut entries =
            func.preds(header).iter().filter(|&&edge| !dominators.dominates(header, func.source(edge)));
        let entry = *entries.next().filter(|_| entries.next().is_none() && func.preds(header).len() > 1)?;
        let is_free = func.jump_edge(above).is_none_or(|jump| func.target(jump) != header);
        let is_branch = matches!(func.terminator(func.source(entry)), Terminator::Branch(_));
        (is_free && is_branch && func.check_movable(entry).is_ok()).then_some((entry, header))
    };
    let entries: Vec<(Edge, Block)> = func.blocks().filter_map(entry_of).collect();
    let add = |(entry, header)| {
        let preheader = func.new_block_before(header);
        func.jump(preheader, header, &[]);
        func.redirect(entry, preheader, &[]).expect("the edge was found movable");
        preheader
    };
    entries.into_iter().map(add).collect()
}

fn is_const_instruction(func: &Function, inst: Inst) -> bool {
    matches!(inst, Inst::Copy { dest, .. } if !crate::shadows::is_named_as_one(func, dest))
}

/// The constants that the block needs in variables.
fn needed_in(func: &Function, block: Block) -> Vec<Operand> {
    let mut needed = Vec::new();
    let mut note = |operand: Operand| {
        if func.word_of(operand).is_some() || func.is_undefined(operand) {
            needed.push(operand);
        }
    };
    for stmt in func.stmts(block).iter().filter(|stmt| !is_const_instruction(func, stmt.inst)) {
        match stmt.inst {
            Inst::Load { base, .. } => note(base),
            Inst::Store { base, value, .. } => {
                note(base);
                note(value);
            }
            _ => func.each_operand(&stmt.inst, &mut note),
        }
    }
    func.each_terminator_operand(block, &mut note);
    needed.sort_unstable();
    needed.dedup();
    needed
}

/// A new variable, named after the constant that it is to hold.
pub fn variable_for(func: &mut Function, constant: Operand) -> Var {
    let name = match func.const_of(constant) {
        Some(Const::Int(value)) => format!("{}{}", if value < 0 { "neg" } else { "c" }, value.unsigned_abs()),
        _ if func.type_of(constant) == Type::FLOAT => "cf".to_owned(),
        _ => "c".to_owned(),
    };
    let name = func.new_name(&name, Claim::Preferred);
    func.new_var(name, func.type_of(constant))
}

/// What a `const` costs in each block. The estimate counts a block after a loop once for each exit, but
/// a block that is in no deeper loop than one of its dominators runs no more often than that.
fn costs(func: &Function) -> Table<Block, f32> {
    let (dominators, loops) = (func.analysis::<Dominators>(), func.analysis::<Loops>());
    let mut costs = func.analysis::<Frequencies>().blocks.clone();
    for &block in dominators.preorder() {
        let mut above =
            std::iter::successors(dominators.idom(block), |&above| dominators.idom(above)).take(MAX_CLIMBED);
        if loops.headed_by(block).is_none()
            && let Some(peer) = above.find(|&above| loops.innermost(above) == loops.innermost(block))
        {
            costs[block] = costs[block].min(costs[peer] * LATER_IS_BETTER);
        }
    }
    costs
}

/// The constants to define in each block.
fn choose_homes(
    func: &Function,
    users: &IndexMap<Operand, Vec<Block>, FxBuildHasher>,
) -> Table<Block, Vec<Operand>> {
    let (dominators, costs) = (func.analysis::<Dominators>(), costs(func));
    let mut homes = func.block_table(Vec::new());
    let mut steps_left = FREE_STEPS + STEPS_PER_STATEMENT * func.size();
    // For each block above a use: what covering its subtree from below costs.
    let mut from_below = func.block_table(None::<f32>);
    let mut covered = func.block_set();
    for (&constant, users) in users {
        let mut tree = Vec::new();
        for &user in users {
            if steps_left == 0 || !dominators.is_reachable(user) {
                homes[user].push(constant);
                continue;
            }
            let above = std::iter::successors(Some(user), |&block| dominators.idom(block))
                .take_while(|&block| block.is_real());
            let known = tree.len();
            tree.extend(above.take_while(|&block| from_below[block].is_none()));
            for &block in &tree[known..] {
                from_below[block] = Some(0.0);
            }
            from_below[user] = Some(f32::INFINITY);
            steps_left = steps_left.saturating_sub(tree.len() - known);
        }
        tree.sort_unstable_by_key(|&block| dominators.rank(block));
        let parent = |block| dominators.idom(block).expect("only ENTRY has no dominator");
        for &block in tree.iter().rev() {
            let cost = from_below[block].map_or(0.0, |below| below.min(costs[block]));
            if let Some(total) = &mut from_below[parent(block)] {
                *total += cost;
            }
        }
        for &block in &tree {
            // A tie goes to the dominator, which makes less code.
            let is_best = from_below[block].take().is_some_and(|below| costs[block] <= below * 1.001);
            if covered.contains(parent(block)) {
                covered.insert(block);
            } else if is_best {
                covered.insert(block);
                homes[block].push(constant);
            } else {
                covered.remove(block);
            }
        }
    }
    homes
}
