//! Nests the blocks of a reducible graph in `block`, `loop` and `if`, after Ramsey, "Beyond Relooper" (2022).
//!
//! Each block stands within its immediate dominator. One that a single edge enters takes the place of that
//! edge. Any other is a follower: it comes after the end of a `block` that the edges to it leave. Unlike in
//! the paper, a block outside its dominator's loop follows that loop, so that a loop holds only its own
//! blocks, and of two long arms the longer comes after the `if`, so that a chain of them does not nest.
//!
//! Linear, but for a binary search at each exit of a loop.

use std::sync::Arc;

use cfgopt_analysis::{Dominators, Loop, Loops};
use cfgopt_ir::{Block, Condition, Function, Set, Table, Terminator};

/// An arm of so few blocks stands in an `if` or `else` even where it need not.
const SHORT_ARM: u32 = 16;

/// A target is the block that the `Open` or `Loop` around the step names.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// A `block`, at whose end this one starts.
    Open(Block),
    Close(Block),
    Loop(Block),
    If(Test),
    Else,
    /// Of a `Loop` or `If`.
    End,
    Statements(Block),
    Jump(Block),
    JumpIf(Test, Block),
    /// The terminator of the block, which is a switch or leaves the function.
    Terminator(Block),
}

#[derive(Clone, Copy)]
pub(super) struct Test {
    pub(super) condition: Condition,
    pub(super) is_negated: bool,
}

/// The second block is where control comes if it runs off the end.
enum Task {
    /// A block, with the loop that it heads and all that it dominates.
    Whole(Block, Option<Block>),
    /// The same, within that loop.
    Within(Block, Option<Block>),
    Add(Step),
}

struct Nesting<'a> {
    func: &'a Function,
    dominators: Arc<Dominators>,
    loops: Arc<Loops>,
    /// The followers of each block and each loop, in their order.
    after_block: Table<Block, Vec<Block>>,
    after_loop: Table<Loop, Vec<Block>>,
    followers: Set<Block>,
    /// The followers that a jump names. The others need no `block`.
    named: Set<Block>,
    tasks: Vec<Task>,
    steps: Vec<Step>,
}

pub(super) fn steps(func: &Function) -> Vec<Step> {
    let loops = func.analysis::<Loops>();
    let mut nesting = Nesting {
        func,
        dominators: func.analysis(),
        after_block: func.block_table(Vec::new()),
        after_loop: loops.table(Vec::new()),
        loops,
        followers: func.block_set(),
        named: func.block_set(),
        tasks: vec![Task::Whole(Block::ENTRY, None)],
        steps: Vec::new(),
    };
    nesting.find_followers();
    while let Some(task) = nesting.tasks.pop() {
        match task {
            Task::Whole(block, next) => nesting.whole(block, next),
            Task::Within(block, next) => nesting.within(block, next),
            Task::Add(step) => nesting.steps.push(step),
        }
    }
    let Nesting { mut steps, named, .. } = nesting;
    steps.retain(|step| !matches!(*step, Step::Open(block) | Step::Close(block) if !named.contains(block)));
    steps
}

impl Nesting<'_> {
    fn find_followers(&mut self) {
        let (func, dominators, loops) = (self.func, &self.dominators, &self.loops);
        let mut at_depth: Vec<Vec<Loop>> = Vec::new();
        for each in loops.iter() {
            at_depth.resize(at_depth.len().max(loops.depth(each) as usize), Vec::new());
            at_depth[loops.depth(each) as usize - 1].push(each);
        }
        for &block in dominators.preorder().iter().filter(|block| block.is_real()) {
            let parent = dominators.idom(block).expect("only ENTRY has none");
            let depth = loops.depth_of(block) - u32::from(loops.headed_by(block).is_some());
            let is_before = |&source: &Block| dominators.rank(source) < dominators.rank(block);
            if let Some(inner) = loops.innermost(parent).filter(|&inner| loops.depth(inner) > depth) {
                // Loops are numbered in preorder, so the one at that depth around `inner` is the last before
                // it.
                let candidates = &at_depth[depth as usize];
                self.after_loop[candidates[candidates.partition_point(|&each| each <= inner) - 1]]
                    .push(block);
            } else if func.pred_blocks(block).filter(is_before).count() > 1
                || matches!(func.terminator(parent), Terminator::Switch { .. })
            {
                self.after_block[parent].push(block);
            } else {
                continue;
            }
            self.followers.insert(block);
        }
    }

    /// Opens a `block` for each, and leaves the rest for later. Returns where the innermost ends.
    fn open(&mut self, followers: Vec<Block>, mut next: Option<Block>) -> Option<Block> {
        for follower in followers.into_iter().rev() {
            self.steps.push(Step::Open(follower));
            self.then([Task::Add(Step::Close(follower)), Task::Whole(follower, next)]);
            next = Some(follower);
        }
        next
    }

    /// These come before all the tasks that there are.
    fn then<const N: usize>(&mut self, tasks: [Task; N]) {
        self.tasks.extend(tasks.into_iter().rev());
    }

    fn whole(&mut self, block: Block, next: Option<Block>) {
        let Some(headed) = self.loops.headed_by(block) else { return self.within(block, next) };
        let followers = std::mem::take(&mut self.after_loop[headed]);
        let next = self.open(followers, next);
        self.then([Task::Add(Step::Loop(block)), Task::Within(block, next), Task::Add(Step::End)]);
    }

    fn within(&mut self, block: Block, next: Option<Block>) {
        self.steps.push(Step::Statements(block));
        let followers = std::mem::take(&mut self.after_block[block]);
        let (func, next) = (self.func, self.open(followers, next));
        let target = |index: usize| func.target(func.succs(block)[index]);
        match func.terminator(block) {
            Terminator::Jump if target(0).is_real() => self.go(block, target(0), next),
            Terminator::Branch(condition) => self.branch(block, condition, [target(0), target(1)], next),
            _ => {
                for target in func.succ_blocks(block) {
                    self.name(block, target);
                }
                self.steps.push(Step::Terminator(block));
            }
        }
    }

    fn is_forward(&self, source: Block, target: Block) -> bool {
        self.dominators.rank(target) > self.dominators.rank(source)
    }

    /// How many blocks would take the place of the edge, at most. It is 0 for a jump.
    fn size(&self, source: Block, target: Block) -> u32 {
        let is_in_place = self.is_forward(source, target) && !self.followers.contains(target);
        if is_in_place { self.dominators.subtree_end(target) - self.dominators.rank(target) } else { 0 }
    }

    fn name(&mut self, source: Block, target: Block) {
        if self.is_forward(source, target) {
            self.named.insert(target);
        }
    }

    fn go(&mut self, source: Block, target: Block, next: Option<Block>) {
        if self.size(source, target) > 0 {
            self.then([Task::Whole(target, next)]);
        } else if next != Some(target) {
            self.name(source, target);
            self.steps.push(Step::Jump(target));
        }
    }

    fn branch(&mut self, block: Block, condition: Condition, targets: [Block; 2], next: Option<Block>) {
        let [yes, no] = [0, 1].map(|side| (Test { condition, is_negated: side == 1 }, targets[side]));
        // Of two jumps, the one that needs no instruction comes last.
        let key = |(_, target): (Test, Block)| (self.size(block, target), next == Some(target));
        let ((test, short), (opposite, long)) = if key(no) < key(yes) { (no, yes) } else { (yes, no) };
        let is_brief = (1..=SHORT_ARM).contains(&self.size(block, long));
        let (open, end) = (|test| Task::Add(Step::If(test)), Task::Add(Step::End));
        match self.size(block, short) {
            0 if is_brief && next == Some(short) => self.then([open(opposite), Task::Whole(long, next), end]),
            0 => {
                self.name(block, short);
                self.steps.push(Step::JumpIf(test, short));
                self.go(block, long, next);
            }
            _ if is_brief && next.is_some() => {
                let [first, second] = targets.map(|target| Task::Whole(target, next));
                self.then([open(yes.0), first, Task::Add(Step::Else), second, end]);
            }
            _ => self.then([open(test), Task::Whole(short, None), end, Task::Whole(long, next)]),
        }
    }
}
