//! Finds what a function in SSA needs, from its effects backwards.
//!
//! Most uses follow their definition, so one walk from the bottom settles nearly everything. What it passes
//! as unneeded waits, in case a use turns up further above. Linear.

use cfgopt_analysis::Purity;
use cfgopt_ir::{Block, Function, Operand, Set, Site, Table, Var};

use super::dead_code::must_stay;

#[derive(Clone, Copy, PartialEq, Eq)]
struct State(u32);

/// Any other state is the index in `passed` of the variable's definition.
const UNSEEN: State = State(u32::MAX);
const NEEDED: State = State(u32::MAX - 1);

pub(crate) struct Marks<'a> {
    func: &'a Function,
    states: Table<Var, State>,
    /// The phis and statements that were not needed when the walk passed them, and have not been since.
    passed: Vec<Option<(Block, Site)>>,
    /// Those that have turned out to be needed, and whose operands are still to be marked.
    pending: Vec<u32>,
    terminators: Set<Block>,
    /// The blocks that hold something needed, as a set and in the order in which they were found.
    blocks: Set<Block>,
    pub(crate) found_blocks: Vec<Block>,
}

impl<'a> Marks<'a> {
    /// `keeps_terminator` is asked of each block after those below it.
    pub(crate) fn of(
        func: &'a Function,
        purity: &Purity,
        keeps_terminator: impl Fn(&Self, Block) -> bool,
    ) -> Self {
        let mut marks = Self {
            func,
            states: func.var_table(UNSEEN),
            passed: Vec::new(),
            pending: Vec::new(),
            terminators: func.block_set(),
            blocks: func.block_set(),
            found_blocks: Vec::with_capacity(func.block_count() + 2),
        };
        for &output in func.outputs() {
            marks.mark(output.into());
        }
        for block in std::iter::successors(Some(Block::EXIT), |&block| func.prev_block(block)) {
            if keeps_terminator(&marks, block) {
                marks.mark_terminator(block);
            }
            marks.walk(block, purity);
        }
        marks.settle();
        marks
    }

    #[inline]
    fn walk(&mut self, block: Block, purity: &Purity) {
        let (func, mut has_needed) = (self.func, false);
        for (id, stmt) in func.inst_ids(block).zip(func.stmts(block)).rev() {
            let dest = stmt.inst.dest();
            if dest.is_some_and(|dest| self.states[dest] == NEEDED) || must_stay(func, purity, stmt.inst) {
                func.each_operand(&stmt.inst, |operand| self.mark(operand));
                has_needed = true;
            } else {
                self.pass(block, Site::Stmt(id), dest);
            }
        }
        if has_needed {
            self.mark_block(block);
        }
        for (index, &param) in func.block_params(block).iter().enumerate().rev() {
            if self.states[param] == NEEDED {
                self.mark_phi(block, index);
            } else {
                self.pass(block, Site::Param(index as u32), Some(param));
            }
        }
    }

    fn pass(&mut self, block: Block, site: Site, dest: Option<Var>) {
        if let Some(dest) = dest {
            self.states[dest] = State(self.passed.len() as u32);
        }
        self.passed.push(Some((block, site)));
    }

    #[inline(always)]
    fn mark(&mut self, operand: Operand) {
        if let Some(var) = operand.var() {
            let State(before) = std::mem::replace(&mut self.states[var], NEEDED);
            if before < NEEDED.0 {
                self.pending.push(before);
            }
        }
    }

    #[inline]
    fn mark_block(&mut self, block: Block) {
        if self.blocks.insert(block) {
            self.found_blocks.push(block);
        }
    }

    /// Which argument a phi gets depends on which edge is taken.
    fn mark_phi(&mut self, block: Block, index: usize) {
        let func = self.func;
        self.mark_block(block);
        for &edge in func.preds(block) {
            self.mark(func.args(edge)[index]);
            self.mark_terminator(func.source(edge));
        }
    }

    /// What it leads to is marked only by [`settle`](Self::settle).
    #[inline]
    pub(crate) fn mark_terminator(&mut self, block: Block) {
        if self.terminators.insert(block) {
            let func = self.func;
            func.each_terminator_operand(block, |operand| self.mark(operand));
            self.mark_block(block);
        }
    }

    pub(crate) fn settle(&mut self) {
        let func = self.func;
        while let Some(index) = self.pending.pop() {
            match self.passed[index as usize].take() {
                Some((block, Site::Param(index))) => self.mark_phi(block, index as usize),
                Some((block, Site::Stmt(id))) => {
                    func.each_operand(&func[id].inst, |operand| self.mark(operand));
                    self.mark_block(block);
                }
                _ => unreachable!("only phis and statements wait, and each is found once"),
            }
        }
    }

    pub(crate) fn has_block(&self, block: Block) -> bool {
        self.blocks.contains(block)
    }

    pub(crate) fn has_terminator(&self, block: Block) -> bool {
        self.terminators.contains(block)
    }

    /// The phis and statements that are not needed, in layout order.
    pub(crate) fn into_dead(self) -> Vec<(Block, Site)> {
        self.passed.into_iter().rev().flatten().collect()
    }
}
