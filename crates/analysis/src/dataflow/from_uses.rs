//! Liveness without iteration: for one variable after another, walk back from its uses to its assignments.
//!
//! The time is in proportion to the sum of the sizes of all the live sets, and no two sets share memory.

use cfgopt_ir::{Block, Function, Table};
use smallvec::SmallVec;

use super::liveness::Live;
use crate::{BitSet, LiveVariables, Solution};

const WORD_BITS: usize = u64::BITS as usize;

impl LiveVariables {
    /// What [`solve`](crate::solve) gives. A visit is that of one variable to one block.
    pub fn solve_from_uses(&self, func: &Function) -> Solution<BitSet> {
        let mentions = Mentions::of(self, func);
        let mut walk = Walk {
            at_start: Sets::new(func),
            at_end: Sets::new(func),
            assigns: func.block_table(usize::MAX),
            pending: Vec::new(),
        };
        let mut visits = 0;
        for (bit, own) in mentions.by_bit.iter().enumerate() {
            walk.start(bit, own);
            if self.in_memory.contains(bit) {
                mentions.reading_memory.iter().for_each(|&block| walk.cross(block, bit));
            }
            while let Some(block) = walk.pending.pop() {
                visits += 1;
                for &edge in func.preds(block) {
                    if func.assigned_on(edge) != Some(self.vars[bit]) {
                        walk.reach_end(func.source(edge), bit);
                    }
                }
            }
            if (bit + 1) % WORD_BITS == 0 || bit + 1 == self.vars.len() {
                walk.at_start.flush(bit / WORD_BITS);
                walk.at_end.flush(bit / WORD_BITS);
            }
        }
        Solution { at_start: walk.at_start.sets, at_end: walk.at_end.sets, visits }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mention {
    ReadFirst,
    AssignedFirst,
    /// By a phi, or after `EXIT`.
    ReadAfter,
}

/// What each block does first with each variable.
struct Mentions {
    by_bit: Vec<SmallVec<[(Block, Mention); 2]>>,
    /// The blocks that read every variable in memory, but for those that they assign first.
    reading_memory: Vec<Block>,
    /// The block being walked, and the bits that it assigns before its next read of memory.
    block: Block,
    assigned: Vec<usize>,
}

impl Mentions {
    fn of(problem: &LiveVariables, func: &Function) -> Self {
        let by_bit = vec![SmallVec::new(); problem.vars.len()];
        let mut mentions =
            Self { by_bit, reading_memory: Vec::new(), block: Block::ENTRY, assigned: Vec::new() };
        for block in func.all_blocks() {
            mentions.block = block;
            mentions.assigned.clear();
            problem.walk_back(func, block, &mut mentions);
        }
        for edge in func.edges() {
            let args = func.args(edge).iter().filter_map(|arg| arg.var());
            for bit in
                args.filter(|&var| func.assigned_on(edge) != Some(var)).filter_map(|var| problem.bits[var])
            {
                mentions.by_bit[bit as usize].push((func.source(edge), Mention::ReadAfter));
            }
        }
        for bit in problem.at_exit.iter() {
            mentions.by_bit[bit].push((Block::EXIT, Mention::ReadAfter));
        }
        mentions
    }

    /// The walk goes backward, so this replaces what was noted for the block.
    fn note(&mut self, bit: usize, mention: Mention) {
        match self.by_bit[bit].last_mut() {
            Some((block, later)) if *block == self.block => *later = mention,
            _ => self.by_bit[bit].push((self.block, mention)),
        }
    }
}

impl Live for Mentions {
    fn read(&mut self, bit: usize) {
        self.note(bit, Mention::ReadFirst);
    }

    fn assign(&mut self, bit: usize) {
        self.note(bit, Mention::AssignedFirst);
        self.assigned.push(bit);
    }

    fn read_memory(&mut self, in_memory: &BitSet) {
        if self.reading_memory.last() != Some(&self.block) {
            self.reading_memory.push(self.block);
        }
        while let Some(bit) = self.assigned.pop() {
            if in_memory.contains(bit) {
                self.read(bit);
            }
        }
    }
}

struct Walk {
    at_start: Sets,
    at_end: Sets,
    /// The last bit so far that the block assigns first.
    assigns: Table<Block, usize>,
    /// The blocks at whose start the variable is live, and whose predecessors do not know it yet.
    pending: Vec<Block>,
}

impl Walk {
    fn start(&mut self, bit: usize, mentions: &[(Block, Mention)]) {
        // Reads after a block come last, once all that stops them is known.
        for &(block, mention) in mentions {
            match mention {
                Mention::ReadFirst => self.cross(block, bit),
                Mention::AssignedFirst => self.assigns[block] = bit,
                Mention::ReadAfter => self.reach_end(block, bit),
            }
        }
    }

    #[inline]
    fn reach_end(&mut self, block: Block, bit: usize) {
        if self.at_end.insert(block, bit) {
            self.cross(block, bit);
        }
    }

    #[inline]
    fn cross(&mut self, block: Block, bit: usize) {
        if self.assigns[block] != bit && self.at_start.insert(block, bit) {
            self.pending.push(block);
        }
    }
}

/// A set for each block, built a word at a time.
struct Sets {
    sets: Table<Block, BitSet>,
    words: Table<Block, u64>,
    /// The blocks whose word is not 0.
    touched: Vec<Block>,
}

impl Sets {
    fn new(func: &Function) -> Self {
        Self { sets: func.block_table(BitSet::default()), words: func.block_table(0), touched: Vec::new() }
    }

    /// Returns whether the bit is new.
    #[inline]
    fn insert(&mut self, block: Block, bit: usize) -> bool {
        let (word, mask) = (self.words[block], 1 << (bit % WORD_BITS));
        if word == 0 {
            self.touched.push(block);
        }
        self.words[block] = word | mask;
        word & mask == 0
    }

    fn flush(&mut self, index: usize) {
        for block in self.touched.drain(..) {
            self.sets[block].insert_word(index, std::mem::take(&mut self.words[block]));
        }
    }
}
