//! Union-find where the caller chooses each set's root.

/// A partition of `0..len`. Path halving makes operations O(log len), amortised.
#[derive(Clone, Debug)]
pub struct DisjointSets(Vec<u32>);

impl DisjointSets {
    pub fn new(len: usize) -> Self {
        Self((0..len as u32).collect())
    }

    #[inline]
    pub fn find(&mut self, mut member: u32) -> u32 {
        while self.0[member as usize] != member {
            let grandparent = self.0[self.0[member as usize] as usize];
            self.0[member as usize] = grandparent;
            member = grandparent;
        }
        member
    }

    /// Puts the set of `member` into the set of `into`, whose root stays the root.
    #[inline]
    pub fn attach(&mut self, member: u32, into: u32) {
        let (root, new_root) = (self.find(member), self.find(into));
        self.0[root as usize] = new_root;
    }
}
