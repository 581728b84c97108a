//! What follows from the graph alone.

use std::collections::BTreeSet;

use cfgopt_analysis::{
    ControlDeps, Counts, DominatorAlgorithm, Dominators, EdgeFlags, FlaggedEdges, Frontiers, Loops,
    Postdominators,
};
use cfgopt_ir::{Block, BranchWeights};

use crate::{closure, functions, reached};

#[test]
fn a_block_dominates_what_cannot_be_reached_without_it() {
    use DominatorAlgorithm::{CooperHarveyKennedy, LengauerTarjan, SemiNca};
    let algorithms = [LengauerTarjan, SemiNca, CooperHarveyKennedy].into_iter();
    for (algorithm, func) in algorithms.flat_map(|algorithm| functions().map(move |func| (algorithm, func))) {
        let (dominators, postdominators) =
            (Dominators::by(algorithm, &func), Postdominators::by(algorithm, &func));
        let all = reached(&func, Block::ENTRY, |_| true);
        let to_exit = |avoided| {
            closure(Some(Block::EXIT).filter(|&exit| Some(exit) != avoided), |block| {
                let fake = postdominators.fake_sources().iter().copied().filter(|_| block == Block::EXIT);
                func.pred_blocks(block).chain(fake).filter(|&pred| Some(pred) != avoided).collect()
            })
        };
        let exiting = to_exit(None);
        assert_eq!(exiting.len(), func.all_blocks().count());
        for a in func.all_blocks() {
            let (without, exiting_without) =
                (reached(&func, Block::ENTRY, |block| block != a), to_exit(Some(a)));
            for b in func.all_blocks() {
                assert_eq!(dominators.dominates(a, b), all.contains(&b) && !without.contains(&b));
                assert_eq!(
                    postdominators.dominates(a, b),
                    exiting.contains(&b) && !exiting_without.contains(&b)
                );
            }
            let strict = func.all_blocks().filter(|&other| other != a && dominators.dominates(other, a));
            assert_eq!(dominators.idom(a), strict.max_by_key(|&other| dominators.rank(other)));
        }
    }
}

#[test]
fn a_frontier_is_where_dominance_ends() {
    for func in functions() {
        let dominators = func.analysis::<Dominators>();
        let mut frontiers = Frontiers::new(&func);
        for block in func.all_blocks() {
            let ends_at = |&join: &Block| {
                func.pred_blocks(join).any(|pred| dominators.dominates(block, pred))
                    && (join == block || !dominators.dominates(block, join))
            };
            let mut found = frontiers.of(block);
            found.sort();
            assert_eq!(found, Vec::from_iter(func.all_blocks().filter(ends_at).collect::<BTreeSet<_>>()));
        }
    }
}

#[test]
fn loops_are_the_cycles_left_once_the_headers_around_them_are_removed() {
    for func in functions() {
        let loops = func.analysis::<Loops>();
        let all = reached(&func, Block::ENTRY, |_| true);
        let mut regions = vec![(None, all.clone())];
        let mut found = 0;
        while let Some((parent, mut region)) = regions.pop() {
            while let Some(&block) = region.first() {
                let onward = |from| reached(&func, from, |other| region.contains(&other));
                let cycle: BTreeSet<Block> =
                    onward(block).into_iter().filter(|&other| onward(other).contains(&block)).collect();
                region.retain(|other| !cycle.contains(other));
                if cycle.len() == 1 && !func.succ_blocks(block).any(|succ| succ == block) {
                    assert_eq!(loops.innermost(block), parent);
                    continue;
                }
                let own = loops
                    .iter()
                    .find(|&each| loops.parent(each) == parent && loops.contains(each, block))
                    .unwrap();
                assert_eq!(BTreeSet::from_iter(loops.blocks(own).iter().copied()), cycle);
                let is_entry = |&&member: &&Block| {
                    func.pred_blocks(member).any(|pred| all.contains(&pred) && !cycle.contains(&pred))
                };
                let entries: Vec<Block> = cycle.iter().filter(is_entry).copied().collect();
                assert!(entries.contains(&loops.header(own)));
                assert_eq!(loops.is_irreducible(own), entries.len() > 1);
                assert_eq!(loops.depth(own), parent.map_or(0, |parent| loops.depth(parent)) + 1);
                regions.push((
                    Some(own),
                    cycle.into_iter().filter(|&member| member != loops.header(own)).collect(),
                ));
                found += 1;
            }
        }
        assert_eq!(loops.iter().len(), found);
    }
}

#[test]
fn each_endless_loop_has_one_fake_edge() {
    for func in functions() {
        let postdominators = func.analysis::<Postdominators>();
        for block in func.blocks() {
            let onward = reached(&func, block, |_| true);
            assert_eq!(postdominators.reaches_exit(block), onward.contains(&Block::EXIT));
            if onward.iter().all(|&other| reached(&func, other, |_| true).contains(&block)) {
                assert_eq!(onward.iter().filter(|&&other| postdominators.has_fake_edge(other)).count(), 1);
            } else {
                assert!(!postdominators.has_fake_edge(block));
            }
        }
    }
}

#[test]
fn a_block_depends_on_the_edges_that_make_it_certain() {
    for func in functions() {
        let (tree, mut deps) = (func.analysis::<Postdominators>(), ControlDeps::new(&func));
        for block in func.blocks() {
            let decides = |&edge: &_| {
                let source = func.source(edge);
                let was_open = source == block || source == Block::ENTRY || !tree.dominates(block, source);
                was_open && tree.dominates(block, func.target(edge))
            };
            let mut found = deps.of(block);
            found.sort();
            assert_eq!(found, Vec::from_iter(func.edges().filter(decides).collect::<BTreeSet<_>>()));
        }
    }
}

#[test]
fn an_edge_is_irreducible_if_the_smallest_loop_around_it_is() {
    for func in functions() {
        let (loops, edges) = (func.analysis::<Loops>(), FlaggedEdges::new(&func, &BranchWeights::default()));
        for edge in func.edges() {
            let around = loops.iter().filter(|&each| {
                [func.source(edge), func.target(edge)].iter().all(|&end| loops.contains(each, end))
            });
            let smallest = around.min_by_key(|&each| loops.blocks(each).len());
            assert_eq!(
                edges.flags(edge).contains(EdgeFlags::IRREDUCIBLE_LOOP),
                smallest.is_some_and(|each| loops.is_irreducible(each))
            );
        }
    }
}

#[test]
fn branch_counts_give_back_the_counts_of_a_walk() {
    let (mut rng, mut known) = (fastrand::Rng::with_seed(1), 0);
    for func in functions() {
        let (mut taken, mut block) = (func.edge_table(0), Block::ENTRY);
        for _ in 0..500 {
            let Some(&edge) = rng.choice(func.succs(block)) else { break };
            (taken[edge], block) = (taken[edge] + 1, func.target(edge));
        }
        if block != Block::EXIT {
            continue;
        }
        let of_branch =
            |block| (func.terminator_pos(block), func.succs(block).iter().map(|&edge| taken[edge]).collect());
        let weights = BranchWeights(
            func.blocks().filter(|&block| func.succs(block).len() > 1).map(of_branch).collect(),
        );
        let counts = Counts::new(&func, &weights);
        for block in func.blocks().filter(|&block| counts.blocks[block].is_some()) {
            assert_eq!(counts.blocks[block], Some(func.succs(block).iter().map(|&edge| taken[edge]).sum()));
            known += usize::from(func.succs(block).len() == 1);
        }
    }
    assert!(known > 500, "only {known} counts were inferred");
}
