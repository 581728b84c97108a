//! Orders blocks so that the most frequent edges fall through (after Pettis and Hansen, 1990).
//!
//! Frequencies come from a profile if there is one, else from the loops. Jumps choose before
//! branches, since only a jump disappears by falling through. Blocks that never ran, and handlers,
//! go last. Works in either form. O(edges × log edges).

use cfgopt_analysis::{Counts, DisjointSets, Frequencies};
use cfgopt_ir::{Block, Edge, EdgeKind, Function, Symbols, Terminator};

use crate::support::drop_jumps_to_next_line;
use crate::{At, Context, Pass};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("layout", "Order blocks for fall-through, by loops or by --use-profile", run)
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let blocks: Vec<Block> = func.all_blocks().collect();
    let is_bare_return = |&block: &Block| func.terminator(block) == Terminator::Return(None);
    let returns: Vec<Block> =
        blocks.iter().copied().filter(is_bare_return).filter(|_| !func.is_fragment()).collect();
    // As a jump to the end, a bare `return` can fall through too.
    for &block in &returns {
        func.jump(block, Block::EXIT, &[]);
    }
    let frequencies = Frequencies::with_weights(func, context.weights);
    let counts = (!context.weights.0.is_empty()).then(|| Counts::new(func, context.weights));
    let is_cold =
        |block: Block| counts.as_ref().is_some_and(|counts| counts.is_cold(block)) || func.catches(block);
    let is_jump = |edge| matches!(func.edge_kind(edge), EdgeKind::Jump | EdgeKind::CallReturns);
    let can_fall = |&edge: &Edge| {
        func.can_fall_through(edge) && is_cold(func.source(edge)) == is_cold(func.target(edge))
    };
    let mut edges: Vec<Edge> = func.edges().filter(can_fall).collect();
    // Frequencies that agree in their first bits are a tie, and then the order that the user wrote wins.
    edges.sort_by_cached_key(|&edge| {
        let falls_now = func.next_block(func.source(edge)) == Some(func.target(edge));
        std::cmp::Reverse((is_jump(edge), frequencies.edges[edge].to_bits() >> 18, falls_now))
    });

    let (mut next, mut has_prev) = (func.block_table(None), func.block_set());
    let mut chains = DisjointSets::new(func.block_capacity());
    for edge in edges {
        let (source, target) = (func.source(edge), func.target(edge));
        if next[source].is_none()
            && !has_prev.contains(target)
            && chains.find(source.as_u32()) != chains.find(target.as_u32())
        {
            next[source] = Some(target);
            has_prev.insert(target);
            chains.attach(source.as_u32(), target.as_u32());
        }
    }
    let chain_from = |head: Block| std::iter::successors(Some(head), |&block| next[block]);
    let mut heads: Vec<Block> = blocks.iter().copied().filter(|&block| !has_prev.contains(block)).collect();
    let last_chain = chains.find(Block::EXIT.as_u32());
    heads.sort_by_cached_key(|&head| {
        (head != Block::ENTRY, is_cold(head), chains.find(head.as_u32()) == last_chain)
    });
    let mut order: Vec<Block> = heads.into_iter().flat_map(chain_from).collect();

    // If one chain runs from ENTRY to EXIT, the others go into it, where that costs no jump.
    let end = order.iter().position(|&block| block == Block::EXIT).expect("EXIT is in a chain") + 1;
    let is_cold_rest = order[end..].iter().any(|&block| is_cold(block));
    let gap = order[..end - 1]
        .iter()
        .rposition(|&block| func.jump_edge(block).is_none() && !is_cold_rest)
        .map_or(end - 1, |at| at + 1);
    order[gap..].rotate_left(end - gap);

    for pair in order.windows(2).filter(|pair| pair[1] != Block::EXIT && context.is_heard()) {
        let (above, block) = (pair[0], pair[1]);
        if func.prev_block(block) != Some(above) {
            context.changed(func, At::Block(block), "blocks moved", |say| {
                let reason = match next[above] == Some(block) {
                    true => "the frequent way between them then falls through",
                    false if is_cold(block) => "it is a handler, or never ran",
                    false => "another block has more use for its old place",
                };
                let place = if above.is_real() { say.block(above) } else { "the start".to_owned() };
                format!("put {} after {place}: {reason}", say.block(block))
            });
        }
    }
    for pair in order.windows(2).filter(|pair| pair[1] != Block::EXIT) {
        func.move_block_after(pair[1], pair[0]);
    }
    for block in returns {
        let at = if func.fallthrough(block).is_some() { At::End(block) } else { At::Nowhere };
        context.changed(func, at, None, |_| "removed `return`: the function ends there anyway".to_owned());
    }
    drop_jumps_to_next_line(func, None, context);
}
