//! The edges into or out of a block.

use cranelift_entity::{EntityList, EntityRef, ListPool};

use crate::Edge;

/// Nearly every block has at most two, and every walk of the graph reads them, so those take no look-up.
#[derive(Clone, Debug)]
pub(crate) enum EdgeList {
    Few { len: u8, edges: [Edge; 2] },
    Many(EntityList<Edge>),
}

impl Default for EdgeList {
    #[inline]
    fn default() -> Self {
        Self::Few { len: 0, edges: [Edge::new(0); 2] }
    }
}

impl EdgeList {
    #[inline(always)]
    pub(crate) fn as_slice<'a>(&'a self, pool: &'a ListPool<Edge>) -> &'a [Edge] {
        match self {
            Self::Few { len, edges } => &edges[..usize::from(*len).min(2)],
            Self::Many(list) => list.as_slice(pool),
        }
    }

    #[inline]
    pub(crate) fn as_mut_slice<'a>(&'a mut self, pool: &'a mut ListPool<Edge>) -> &'a mut [Edge] {
        match self {
            Self::Few { len, edges } => &mut edges[..usize::from(*len)],
            Self::Many(list) => list.as_mut_slice(pool),
        }
    }

    /// Returns the edge's index.
    #[inline]
    pub(crate) fn push(&mut self, edge: Edge, pool: &mut ListPool<Edge>) -> usize {
        match self {
            Self::Few { len: len @ 0..2, edges } => {
                let index = usize::from(*len);
                (edges[index], *len) = (edge, *len + 1);
                index
            }
            &mut Self::Few { edges: [first, second], .. } => {
                *self = Self::Many(EntityList::from_slice(&[first, second, edge], pool));
                2
            }
            Self::Many(list) => list.push(edge, pool),
        }
    }

    #[inline]
    pub(crate) fn swap_remove(&mut self, index: usize, pool: &mut ListPool<Edge>) {
        match self {
            Self::Few { len, edges } => {
                *len -= 1;
                edges[index] = edges[usize::from(*len)];
            }
            Self::Many(list) => list.swap_remove(index, pool),
        }
    }

    #[inline]
    pub(crate) fn clear(&mut self, pool: &mut ListPool<Edge>) {
        if let Self::Many(mut list) = std::mem::take(self) {
            list.clear(pool);
        }
    }
}
