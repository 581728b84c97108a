//! Colours the interference graph, by Chaitin's method (1982) with Briggs's optimism (1989).
//!
//! The node with the fewest neighbours is removed, again and again. Where all have `k` or more, the one that
//! is cheapest to spill for each neighbour goes. Nodes then take the lowest free colour in reverse order, and
//! one that finds none is spilled. O(edges × log nodes).

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use cfgopt_ir::{Function, Table, Var};

use crate::Interference;

pub struct Colouring {
    /// The nodes in the order of their removal.
    pub order: Vec<Var>,
    /// From 0. `None` for a node that is spilled.
    pub colours: Table<Var, Option<usize>>,
    /// How many of them are used.
    pub count: usize,
}

impl Colouring {
    /// With at most `k` colours, or with as many as it takes.
    pub fn of(func: &Function, graph: &Interference, k: Option<usize>) -> Self {
        let unlimited = Self::within(func, graph, usize::MAX);
        // The choice of what to spill changes the order, which could spoil a colouring that fits.
        k.filter(|&k| k < unlimited.count).map_or(unlimited, |k| Self::within(func, graph, k))
    }

    fn within(func: &Function, graph: &Interference, k: usize) -> Self {
        let (order, mut colours) = (removal_order(func, graph, k), func.var_table(None));
        for &var in order.iter().rev() {
            let taken: BTreeSet<usize> = graph.neighbours(var).filter_map(|other| colours[other]).collect();
            colours[var] = (0..k).find(|colour| !taken.contains(colour));
        }
        let count = order.iter().filter_map(|&var| colours[var]).max().map_or(0, |last| last + 1);
        Self { order, colours, count }
    }
}

fn removal_order(func: &Function, graph: &Interference, k: usize) -> Vec<Var> {
    let mut degrees: Table<Var, usize> = func.vars().map(|var| graph.neighbours(var).count()).collect();
    let mut remaining: BTreeSet<(usize, Var)> = graph.nodes().map(|var| (degrees[var], var)).collect();
    // The bits of floats that are not negative are in the same order as their values.
    let price = |var: Var, degree: usize| (graph.spill_cost(var) as f64 / degree.max(1) as f64).to_bits();
    let mut by_price: BinaryHeap<_> =
        graph.nodes().map(|var| Reverse((price(var, degrees[var]), var))).collect();
    let mut order = Vec::new();
    while let Some(&(fewest, easiest)) = remaining.first() {
        let mut var = easiest;
        // A price only rises, so one that is out of date can be corrected when it comes up.
        while fewest >= k
            && let Some(Reverse((listed, cheapest))) = by_price.pop()
        {
            let now = price(cheapest, degrees[cheapest]);
            if now != listed {
                by_price.push(Reverse((now, cheapest)));
            } else if remaining.contains(&(degrees[cheapest], cheapest)) {
                var = cheapest;
                break;
            }
        }
        remaining.remove(&(degrees[var], var));
        order.push(var);
        for other in graph.neighbours(var) {
            if remaining.remove(&(degrees[other], other)) {
                degrees[other] -= 1;
                remaining.insert((degrees[other], other));
            }
        }
    }
    order
}
