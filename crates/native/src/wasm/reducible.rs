//! Gives every loop a single entry, without copying any code.
//!
//! Irreducible loops that are nested directly in each other form a region. Each edge that enters the region
//! or closes one of those loops sets a variable instead, and goes to a new header that switches on it.
//!
//! ```text
//!   if c goto A else B;  A: …; goto B;  B: …; goto A
//!     ⇒  entry = c ? 0 : 1;  H: switch entry [0: A] default B;  A: …; goto B;  B: …; entry = 0; goto H
//! ```
//!
//! Loops with one entry stay as they are, also within a region. Needs a function without phis. Linear: an
//! edge is moved at most once.

use cfgopt_analysis::{Dominators, Loop, Loops};
use cfgopt_ir::{Block, Cursor, Edge, Function, Operand, Pos, Raw, Set, Terminator, Type, Var};
use indexmap::{IndexMap, IndexSet};

use super::variables::{read_first, start_as_zero};

pub(super) fn make_reducible(func: &mut Function) {
    let moved = edges_to_move(func);
    if moved.is_empty() {
        return;
    }
    let bypassed = bypassed(func);
    for edges in moved.values() {
        dispatch(func, edges);
    }
    start_as_zero(func, bypassed);
}

/// The variables whose assignments a path through a new header could seem to miss.
fn bypassed(func: &Function) -> Set<Var> {
    let (loops, read_first, mut bypassed) = (func.analysis::<Loops>(), read_first(func), func.var_set());
    let mut is_in_region = loops.table(false);
    for each in loops.iter() {
        is_in_region[each] =
            loops.is_irreducible(each) || loops.parent(each).is_some_and(|outer| is_in_region[outer]);
        for &block in loops.own_blocks(each).iter().filter(|_| is_in_region[each]) {
            func.each_block_dest(block, |dest| bypassed.extend(read_first.contains(dest).then_some(dest)));
        }
    }
    bypassed
}

/// For the outermost loop of each region.
fn edges_to_move(func: &Function) -> IndexMap<Loop, Vec<Edge>> {
    let (loops, mut moved) = (func.analysis::<Loops>(), IndexMap::<Loop, Vec<Edge>>::new());
    let mut regions = loops.table(None);
    for each in loops.iter().filter(|&each| loops.is_irreducible(each)) {
        regions[each] = loops.parent(each).and_then(|parent| regions[parent]).or(Some(each));
    }
    for &source in func.analysis::<Dominators>().preorder() {
        for &edge in func.succs(source) {
            let (target, is_back) = (func.target(edge), loops.is_back_edge(func, edge));
            let around = match loops.headed_by(target) {
                Some(entered) if !is_back && !loops.is_irreducible(entered) => loops.parent(entered),
                _ => loops.innermost(target),
            };
            if let Some(region) = around.and_then(|around| regions[around])
                && (is_back || !loops.contains(region, source))
            {
                moved.entry(region).or_default().push(edge);
            }
        }
    }
    moved
}

fn dispatch(func: &mut Function, edges: &[Edge]) {
    let (header, entry) = (func.new_block_before(Block::EXIT), func.new_temp(Type::I32));
    let number = |func: &mut Function, index: usize| func.int_as(index as i64, Type::I32.representation());
    let mut targets = IndexSet::new();
    for &edge in edges {
        let index = targets.insert_full(func.target(edge)).0;
        let (block, index) = (Raw(func).interpose(edge), number(func, index));
        let mut at = Cursor { func, block, pos: Pos::NONE };
        at.copy(entry, index);
        at.terminate(Terminator::Jump, &[header]);
    }
    let cases: Vec<Operand> = (0..targets.len() - 1).map(|index| number(func, index)).collect();
    let switch = Terminator::Switch { value: entry.into(), cases: func.new_operands(&cases) };
    func.terminate(header, switch, Pos::NONE, &Vec::from_iter(targets));
}
