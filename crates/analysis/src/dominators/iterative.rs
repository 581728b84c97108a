//! The algorithm of Cooper, Harvey and Kennedy (2001): sweep the blocks in reverse postorder, and give each
//! the nearest common dominator of its predecessors, until nothing changes.
//!
//! A reducible graph takes two sweeps, each quadratic at worst.

use super::NONE;
use super::search::{Search, Vertex};

impl Search {
    pub(super) fn cooper_harvey_kennedy(&mut self) {
        let order: Vec<u32> =
            self.postorder.iter().rev().skip(1).map(|&block| self.nodes[block].rank).collect();
        let mut idoms = vec![NONE; self.vertices.len()];
        idoms[0] = 0;
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &w in &order {
                // The predecessors with lesser numbers are on the path from the least to the parent, and
                // those between the two add nothing.
                let Vertex { idom: parent, semi: least, mut link, .. } = self.vertices[w as usize];
                let mut idom = intersect(&idoms, parent, least);
                while let Some(&(pred, next)) = self.links.get(link as usize) {
                    if idoms[pred as usize] != NONE {
                        idom = intersect(&idoms, idom, pred);
                    }
                    link = next;
                }
                has_changed |= std::mem::replace(&mut idoms[w as usize], idom) != idom;
            }
        }
        for (w, &idom) in idoms.iter().enumerate().skip(1) {
            self.set_idom(w, idom);
        }
    }
}

/// The nearest common ancestor in the tree so far, where each vertex has a greater number than its parent.
#[inline]
fn intersect(idoms: &[u32], mut a: u32, mut b: u32) -> u32 {
    while a != b {
        while a > b {
            a = idoms[a as usize];
        }
        while b > a {
            b = idoms[b as usize];
        }
    }
    a
}
