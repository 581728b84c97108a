//! The two algorithms that find semidominators first, in O(edges × log blocks).
//!
//! That of Lengauer and Tarjan (1979), in its simple form, derives the dominators on the way. Semi-NCA
//! (Georgiadis, 2005) finds them afterwards by climbing the tree, which is less work as a rule and quadratic
//! at worst.

use super::NONE;
use super::search::{Search, Vertex};

/// A semidominator above its vertex in one word, so that the lesser of two takes no branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate(u64);

impl Candidate {
    pub(super) const NONE: Self = Self(u64::MAX);

    fn new(semi: u32, vertex: u32) -> Self {
        Self(u64::from(semi) << 32 | u64::from(vertex))
    }

    fn semi(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn vertex(self) -> u32 {
        self.0 as u32
    }
}

impl Search {
    pub(super) fn lengauer_tarjan(&mut self) {
        for w in (0..self.vertices.len() as u32).rev() {
            let Vertex { idom: parent, mut bucket, .. } = self.vertices[w as usize];
            while bucket != NONE {
                let best = self.best_above(bucket, w);
                let vertex = &mut self.vertices[bucket as usize];
                (vertex.idom, bucket) = (if best.semi() == w { w } else { best.vertex() }, vertex.link);
            }
            let semi = self.find_semidominator(w);
            // Where the parent is the semidominator it is the dominator too, and is already recorded.
            if semi != parent {
                self.vertices[w as usize].link =
                    std::mem::replace(&mut self.vertices[semi as usize].bucket, w);
            }
        }
        for w in 1..self.vertices.len() {
            let Vertex { idom, semi, .. } = self.vertices[w];
            self.set_idom(w, if idom == semi { idom } else { self.vertices[idom as usize].idom });
        }
    }

    pub(super) fn semi_nca(&mut self) {
        for w in (1..self.vertices.len() as u32).rev() {
            self.find_semidominator(w);
        }
        for w in 1..self.vertices.len() {
            let Vertex { mut idom, semi, .. } = self.vertices[w];
            while idom > semi {
                idom = self.vertices[idom as usize].idom;
            }
            self.set_idom(w, idom);
        }
    }

    /// Every vertex with a greater number must have had its turn.
    #[inline(always)]
    fn find_semidominator(&mut self, w: u32) -> u32 {
        let Vertex { mut semi, mut link, .. } = self.vertices[w as usize];
        while let Some(&(pred, next)) = self.links.get(link as usize) {
            (semi, link) = (semi.min(self.best_above(pred, w).semi()), next);
        }
        let vertex = &mut self.vertices[w as usize];
        (vertex.semi, vertex.best) = (semi, Candidate::new(semi, w));
        semi
    }

    /// The least semidominator among `v` and its ancestors, as far as they are numbered above
    /// `current`. The path is halved on the way, which needs no stack.
    #[inline(always)]
    fn best_above(&mut self, mut v: u32, current: u32) -> Candidate {
        let mut least = Candidate::NONE;
        while v > current {
            let Vertex { mut ancestor, mut best, .. } = self.vertices[v as usize];
            if ancestor > current {
                let above = &self.vertices[ancestor as usize];
                (ancestor, best) = (above.ancestor, best.min(above.best));
                (self.vertices[v as usize].ancestor, self.vertices[v as usize].best) = (ancestor, best);
            }
            (v, least) = (ancestor, least.min(best));
        }
        least
    }
}
