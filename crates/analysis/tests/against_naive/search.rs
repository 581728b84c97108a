//! The depth-first search against a recursive one, and reducibility against collapsing the graph.

use std::collections::BTreeSet;

use cfgopt_analysis::{DepthFirst, EdgeClass, Loops};
use cfgopt_ir::{Block, Edge, Function};

use crate::{closure, functions, reached};

#[derive(Default)]
struct Tree {
    edges: Vec<Edge>,
    preorder: Vec<Block>,
    postorder: Vec<Block>,
}

fn search(func: &Function, block: Block, tree: &mut Tree) {
    for &edge in func.succs(block) {
        let next = func.target(edge);
        if next.is_real() && !tree.preorder.contains(&next) {
            tree.edges.push(edge);
            tree.preorder.push(next);
            search(func, next, tree);
            tree.postorder.push(next);
        }
    }
}

#[test]
fn an_edge_is_classed_by_where_its_ends_lie_in_the_tree() {
    for func in functions() {
        let (found, mut tree) = (func.analysis::<DepthFirst>(), Tree::default());
        search(&func, Block::ENTRY, &mut tree);
        for block in func.all_blocks() {
            let number =
                |order: &[Block]| order.iter().position(|&each| each == block).map(|at| at as u32 + 1);
            let reversed: Vec<Block> = tree.postorder.iter().rev().copied().collect();
            assert_eq!(found.visit(block).map(|visit| visit.preorder), number(&tree.preorder));
            assert_eq!(found.visit(block).map(|visit| visit.postorder), number(&tree.postorder));
            assert_eq!(found.number(block), number(&reversed));
        }
        let ancestors = |block| {
            let into = |block| tree.edges.iter().find(|&&edge| func.target(edge) == block);
            closure([block], |block| Vec::from_iter(into(block).map(|&edge| func.source(edge))))
        };
        for edge in func.edges() {
            let (from, to) = (func.source(edge), func.target(edge));
            let expected = match () {
                () if !tree.preorder.contains(&from) || !to.is_real() => None,
                () if tree.edges.contains(&edge) => Some(EdgeClass::Tree),
                () if !reached(&func, Block::ENTRY, |block| block != to).contains(&from) => {
                    Some(EdgeClass::Back)
                }
                () if ancestors(from).contains(&to) => Some(EdgeClass::Retreating),
                () if ancestors(to).contains(&from) => Some(EdgeClass::Advancing),
                () => Some(EdgeClass::Cross),
            };
            assert_eq!(found.class(&func, edge), expected);
            if expected == Some(EdgeClass::Back) {
                let leads_there = |&block: &Block| reached(&func, block, |each| each != to).contains(&from);
                let body: BTreeSet<Block> =
                    tree.preorder.iter().copied().filter(leads_there).chain([to]).collect();
                let listed = found.natural_loop(&func, edge, 8).map(BTreeSet::from_iter);
                assert_eq!(listed, Some(body).filter(|body| body.len() <= 8));
            }
        }
    }
}

/// Whether dropping self-loops and merging each block into its only predecessor leaves no edge.
fn collapses(func: &Function) -> bool {
    let reachable = reached(func, Block::ENTRY, |_| true);
    let mut edges: BTreeSet<(Block, Block)> =
        reachable.iter().flat_map(|&from| func.succ_blocks(from).map(move |to| (from, to))).collect();
    loop {
        edges.retain(|(from, to)| from != to);
        let is_only_way_in =
            |edge: &&(Block, Block)| edges.iter().filter(|other| other.1 == edge.1).count() == 1;
        let Some(&(kept, merged)) = edges.iter().find(is_only_way_in) else { return edges.is_empty() };
        let renamed = |block| if block == merged { kept } else { block };
        edges = edges.iter().map(|&(from, to)| (renamed(from), renamed(to))).collect();
    }
}

#[test]
fn a_graph_collapses_if_every_retreating_edge_is_a_back_edge() {
    let mut verdicts = BTreeSet::new();
    for func in functions() {
        let (found, loops) = (func.analysis::<DepthFirst>(), func.analysis::<Loops>());
        let is_reducible = func.edges().all(|edge| found.class(&func, edge) != Some(EdgeClass::Retreating));
        assert_eq!(is_reducible, collapses(&func));
        assert_eq!(is_reducible, !loops.iter().any(|each| loops.is_irreducible(each)));
        verdicts.insert(is_reducible);
    }
    assert_eq!(verdicts.len(), 2);
}
