//! Next uses and interference, by searching from point to point.

use std::collections::BTreeSet;

use cfgopt_analysis::{Colouring, Interference, NextUse, Place, next_uses};
use cfgopt_ir::{Block, Function, Site, Var};

use crate::data::{Point, points, reads, steps, survives};
use crate::functions;

fn is_live(func: &Function, var: Var, point: Point) -> bool {
    survives(func, var, [point]).into_iter().any(|point| reads(func, point).contains(&var))
}

fn site(func: &Function, (block, index): Point) -> Site {
    func.inst_ids(block).nth(index).map_or(Site::Terminator, Site::Stmt)
}

#[test]
fn the_next_use_is_the_first_read_before_an_assignment() {
    for func in functions() {
        for block in func.blocks() {
            let (rows, len) = (next_uses(&func, block), func.stmts(block).len());
            assert_eq!(rows.len(), len + 1);
            for (index, (own_site, vars)) in rows.into_iter().enumerate() {
                let onward = steps(&func, (block, index));
                let mentioned = reads(&func, (block, index)).into_iter().chain(onward[0].0);
                assert_eq!(own_site, site(&func, (block, index)));
                assert_eq!(BTreeSet::from_iter(vars.iter().map(|each| each.0)), mentioned.collect());
                for (var, found) in vars {
                    let is_read = |&later: &usize| reads(&func, (block, later)).contains(&var);
                    let is_met =
                        |later: &usize| is_read(later) || steps(&func, (block, *later))[0].0 == Some(var);
                    let ways = if onward[0].0 == Some(var) { &onward[..1] } else { &onward[..] };
                    let expected = match (index + 1..=len).find(is_met).filter(is_read) {
                        Some(later) => NextUse::At(site(&func, (block, later))),
                        None if ways.iter().any(|way| is_live(&func, var, way.1)) => NextUse::Live,
                        None => NextUse::Dead,
                    };
                    assert_eq!(found, expected);
                }
            }
        }
    }
}

#[test]
fn variables_interfere_if_one_is_live_where_the_other_is_assigned() {
    for func in functions() {
        let (graph, points) = (func.analysis::<Interference>(), points(&func));
        let live_at = |point| Vec::from_iter(func.vars().filter(|&var| is_live(&func, var, point)));
        let on_entry = live_at((Block::ENTRY, 0)).into_iter().map(|var| (Some(var), (Block::ENTRY, 0)));
        let mut expected = BTreeSet::new();
        for (dest, after) in points.iter().flat_map(|&point| steps(&func, point)).chain(on_entry) {
            for (dest, other) in live_at(after).into_iter().filter_map(|other| Some((dest?, other))) {
                expected.extend([(dest, other), (other, dest)].into_iter().filter(|(a, b)| a != b));
            }
        }
        let edges = graph.nodes().flat_map(|var| graph.neighbours(var).map(move |other| (var, other)));
        assert_eq!(BTreeSet::from_iter(edges), expected);

        let real: Vec<Point> = points.into_iter().filter(|point| point.0.is_real()).collect();
        let ranges =
            graph.ranges(&func, real.iter().map(|&point| Place { block: point.0, site: site(&func, point) }));
        for var in func.vars() {
            let is_live_after =
                |&index: &usize| steps(&func, real[index]).iter().any(|way| is_live(&func, var, way.1));
            assert!(ranges[var].iter().cloned().flatten().eq((0..real.len()).filter(is_live_after)));
        }
    }
}

#[test]
fn neighbours_differ_in_colour_and_only_a_node_with_none_left_is_spilled() {
    let mut spills = 0;
    for func in functions() {
        let graph = func.analysis::<Interference>();
        for k in [None, Some(0), Some(1), Some(2), Some(3)] {
            let Colouring { order, colours, count } = Colouring::of(&func, &graph, k);
            assert!(
                order.len() == graph.nodes().count()
                    && BTreeSet::from_iter(order).into_iter().eq(graph.nodes())
            );
            assert!(k.is_none_or(|k| count <= k));
            for var in graph.nodes() {
                let taken: BTreeSet<usize> =
                    graph.neighbours(var).filter_map(|other| colours[other]).collect();
                match colours[var] {
                    Some(colour) => assert!(colour < count && !taken.contains(&colour)),
                    None => assert_eq!(Some(taken.len()), k),
                }
                spills += usize::from(colours[var].is_none() && k == Some(3));
            }
        }
    }
    assert!(spills > 0);
}
