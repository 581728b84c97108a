//! Bit sets for dataflow, where there is one per block and neighbours differ little.
//!
//! A set stores only its non-empty chunks, and shares them with the sets that it was copied from.
//! So neither many short-lived variables nor many long-lived ones cost blocks × variables bits.
//! Chunks are raw words, because `bitvec`'s bulk operations allow for unaligned slices and are many
//! times slower, and it has no words of 64 bits in a browser.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

const CHUNK_WORDS: usize = 32;
const CHUNK_BITS: usize = CHUNK_WORDS * 64;

type Chunks = SmallVec<[Chunk; 1]>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Bits {
    data: [u64; CHUNK_WORDS],
}

impl Bits {
    fn clear(&mut self, range: Range<usize>) {
        for word in range.start / 64..range.end.div_ceil(64) {
            let below = |end: usize| !u64::MAX.unbounded_shl(end.saturating_sub(word * 64) as u32);
            self.data[word] &= below(range.start) | !below(range.end);
        }
    }
}

/// The members from `index * CHUNK_BITS` on. Never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Chunk {
    index: usize,
    bits: Arc<Bits>,
}

/// A set of small integers that is O(1) to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BitSet(Arc<Chunks>);

impl BitSet {
    fn find(&self, chunk: usize) -> Result<usize, usize> {
        self.0.binary_search_by_key(&chunk, |chunk| chunk.index)
    }

    pub fn contains(&self, member: usize) -> bool {
        self.find(member / CHUNK_BITS).is_ok_and(|at| self.0[at].has(member % CHUNK_BITS))
    }

    pub fn insert(&mut self, member: usize) {
        self.insert_word(member / 64, 1 << (member % 64));
    }

    /// Adds the members from `64 * place` on that `members` has bits for, of which there must be one.
    #[inline]
    pub(crate) fn insert_word(&mut self, place: usize, members: u64) {
        let (index, word) = (place / CHUNK_WORDS, place % CHUNK_WORDS);
        let at = match self.find(index) {
            Ok(at) if members & !self.0[at].bits.data[word] == 0 => return,
            Ok(at) => at,
            Err(at) => {
                Arc::make_mut(&mut self.0).insert(at, Chunk { index, bits: Arc::default() });
                at
            }
        };
        Arc::make_mut(&mut Arc::make_mut(&mut self.0)[at].bits).data[word] |= members;
    }

    pub fn remove(&mut self, member: usize) {
        if self.contains(member) {
            self.remove_range(member..member + 1);
        }
    }

    pub(crate) fn remove_range(&mut self, members: Range<usize>) {
        let mut at = self.find(members.start / CHUNK_BITS).unwrap_or_else(|at| at);
        while let Some(chunk) = self.0.get(at).filter(|chunk| chunk.index * CHUNK_BITS < members.end) {
            let first = chunk.index * CHUNK_BITS;
            let within = members.start.saturating_sub(first)..(members.end - first).min(CHUNK_BITS);
            let mut bits = *chunk.bits;
            bits.clear(within);
            if bits.data == [0; CHUNK_WORDS] {
                Arc::make_mut(&mut self.0).remove(at);
                continue;
            }
            if bits.data != chunk.bits.data {
                *Arc::make_mut(&mut Arc::make_mut(&mut self.0)[at].bits) = bits;
            }
            at += 1;
        }
    }

    /// Adds the members of `other`, and returns whether any was new.
    pub fn union_with(&mut self, other: &Self) -> bool {
        if Arc::ptr_eq(&self.0, &other.0) || other.0.is_empty() {
            return false;
        }
        if self.0.is_empty() {
            self.0 = Arc::clone(&other.0);
            return true;
        }
        let mut grew = false;
        for theirs in other.0.iter() {
            let at = match self.find(theirs.index) {
                Ok(at) => at,
                Err(at) => {
                    Arc::make_mut(&mut self.0).insert(at, theirs.clone());
                    grew = true;
                    continue;
                }
            };
            if includes(&self.0[at].bits, &theirs.bits) {
                continue;
            }
            grew = true;
            let ours = &mut Arc::make_mut(&mut self.0)[at].bits;
            if includes(&theirs.bits, ours) {
                *ours = Arc::clone(&theirs.bits);
            } else {
                for (word, more) in Arc::make_mut(ours).data.iter_mut().zip(&theirs.bits.data) {
                    *word |= more;
                }
            }
        }
        grew
    }

    /// Keeps only the members of `other`, and returns whether any went.
    pub fn intersect_with(&mut self, other: &Self) -> bool {
        let is_kept =
            |ours: &Chunk| other.find(ours.index).is_ok_and(|at| includes(&other.0[at].bits, &ours.bits));
        if Arc::ptr_eq(&self.0, &other.0) || self.0.iter().all(is_kept) {
            return false;
        }
        let common = other.0.iter().filter_map(|theirs| {
            let ours = &self.0[self.find(theirs.index).ok()?];
            match (includes(&ours.bits, &theirs.bits), includes(&theirs.bits, &ours.bits)) {
                (true, _) => Some(theirs.clone()),
                (_, true) => Some(ours.clone()),
                _ => ours.intersection(theirs),
            }
        });
        let common: Chunks = common.collect();
        self.0 = if common == *other.0 { Arc::clone(&other.0) } else { Arc::new(common) };
        true
    }

    /// Removes the members of `other`.
    pub fn subtract(&mut self, other: &Self) {
        for theirs in other.0.iter() {
            let Ok(at) = self.find(theirs.index) else { continue };
            let (ours, theirs) = (&self.0[at].bits, &theirs.bits);
            if ours.data.iter().zip(&theirs.data).fold(0, |shared, (ours, theirs)| shared | ours & theirs)
                == 0
            {
                continue;
            }
            if includes(theirs, ours) {
                Arc::make_mut(&mut self.0).remove(at);
                continue;
            }
            let ours = Arc::make_mut(&mut Arc::make_mut(&mut self.0)[at].bits);
            for (word, gone) in ours.data.iter_mut().zip(&theirs.data) {
                *word &= !gone;
            }
        }
    }

    /// The least member of both sets. Linear in the chunks of this one.
    pub(crate) fn first_shared(&self, other: &Self) -> Option<usize> {
        self.0.iter().find_map(|ours| {
            let theirs = &other.0[other.find(ours.index).ok()?];
            let words = ours.bits.data.iter().zip(&theirs.bits.data).map(|(ours, theirs)| ours & theirs);
            let (place, word) = words.enumerate().find(|&(_, word)| word != 0)?;
            Some(ours.index * CHUNK_BITS + place * 64 + word.trailing_zeros() as usize)
        })
    }

    /// The members in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let words = self.0.iter().flat_map(|chunk| (chunk.index * CHUNK_WORDS..).zip(&chunk.bits.data));
        words.flat_map(|(index, &word)| {
            let remaining = std::iter::successors(Some(word), |&word| Some(word & word.wrapping_sub(1)));
            remaining
                .take_while(|&word| word != 0)
                .map(move |word| index * 64 + word.trailing_zeros() as usize)
        })
    }
}

impl Chunk {
    fn has(&self, bit: usize) -> bool {
        self.bits.data[bit / 64] >> (bit % 64) & 1 == 1
    }

    /// `None` if the result is empty.
    fn intersection(&self, other: &Self) -> Option<Self> {
        let words = std::array::from_fn(|word| self.bits.data[word] & other.bits.data[word]);
        (words != [0; CHUNK_WORDS]).then(|| Self { index: self.index, bits: Arc::new(Bits { data: words }) })
    }
}

fn includes(large: &Arc<Bits>, small: &Arc<Bits>) -> bool {
    let words = large.data.iter().zip(&small.data);
    Arc::ptr_eq(large, small) || words.fold(0, |missing, (large, small)| missing | (small & !large)) == 0
}

impl FromIterator<usize> for BitSet {
    fn from_iter<I: IntoIterator<Item = usize>>(members: I) -> Self {
        let mut set = Self::default();
        for member in members {
            set.insert(member);
        }
        set
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn agrees_with_an_ordered_set_while_sharing_chunks() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut sets = vec![(BitSet::default(), BTreeSet::new()); 4];
        for _ in 0..20_000 {
            let (other, other_model) = sets[rng.usize(..4)].clone();
            let (set, model) = &mut sets[rng.usize(..4)];
            let member = rng.usize(..40) * 211;
            match rng.u8(..16) {
                0..4 | 10.. => {
                    set.insert(member);
                    model.insert(member);
                }
                4 => {
                    set.remove(member);
                    model.remove(&member);
                }
                5 => {
                    let range = member..member + rng.usize(..5000);
                    model.retain(|member| !range.contains(member));
                    set.remove_range(range);
                }
                6 => {
                    assert_eq!(set.union_with(&other), !other_model.is_subset(model));
                    model.extend(other_model);
                }
                7 => {
                    assert_eq!(set.first_shared(&other), model.intersection(&other_model).next().copied());
                    assert_eq!(set.intersect_with(&other), !model.is_subset(&other_model));
                    model.retain(|member| other_model.contains(member));
                }
                8 => {
                    set.subtract(&other);
                    model.retain(|member| !other_model.contains(member));
                }
                _ => (*set, *model) = (other, other_model),
            }
            assert!(sets.iter().all(|(set, model)| set.iter().eq(model.iter().copied())));
        }
    }
}
