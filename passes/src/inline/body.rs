//! What it would cost to inline a function, and how much of that each argument could fold. Linear.

use cfgopt_analysis::Dominators;
use cfgopt_ir::{
    Address, BinaryOp, Block, Builtin, Const, Function, Inlining, Inst, Operand, Stmt, Symbols, Table,
};
use cfgopt_ir::{Terminator, Unassigned, Var};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// What a direct call saves over an indirect one, since it may be inlined in turn.
const DIRECT_CALL_SAVING: usize = 8;
/// So many ways of combining parameters are told apart.
const MAX_SAVINGS: usize = 32;

/// A bit for each of the first parameters.
pub(super) type Params = u32;

/// Why a call stays. It prints as a statement about the callee.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Obstacle {
    #[error("calls itself")]
    Recursive,
    #[error("needs a frame of its own")]
    OwnFrame,
    #[error("has inputs, undeclared arrays, addressed labels or preserved jumps, which cannot be copied")]
    OwnParts,
    #[error("comes to about {size} statements, and the limit here is {limit}")]
    TooLarge { size: usize, limit: usize },
    #[error("would make the program grow by more than it may")]
    NoRoom,
    #[error("may halt, which in the fragment would show the outputs")]
    Halts,
    #[error("declares memory, and each copy would take its own")]
    Allocates,
    #[error("has a large frame, which could make a recursion overflow the stack")]
    LargeFrame,
}

/// A function that can be inlined.
#[derive(Clone)]
pub(super) struct Body {
    /// Without the copies and jumps that the clean-up will remove.
    pub(super) size: usize,
    pub(super) inlining: Inlining,
    pub(super) halts: bool,
    pub(super) allocates: bool,
    pub(super) calls_itself: bool,
    pub(super) frame_bytes: i64,
    /// The statements that would go if these parameters were constants.
    if_constant: IndexMap<Params, usize, FxBuildHasher>,
    /// Those that would go if the parameter pointed to an object of the caller's, which could then be split.
    if_local: IndexMap<Params, usize, FxBuildHasher>,
}

impl Body {
    pub(super) fn of(func: &Function, symbols: &Symbols, limit: usize) -> Result<Self, Obstacle> {
        let signature = func.symbol().and_then(|own| symbols[own].signature()).ok_or(Obstacle::OwnParts)?;
        let size = func.blocks().map(|block| size_of(func, block)).sum();
        if size > limit {
            return Err(Obstacle::TooLarge { size, limit });
        }
        if signature.is_variadic || func.returns_twice {
            return Err(Obstacle::OwnFrame);
        }
        if func.unassigned() == Unassigned::Input
            || func.pooled_consts().any(|constant| matches!(constant, Const::Array(_)))
            || func.edges().any(|edge| func.is_preserved(edge))
        {
            return Err(Obstacle::OwnParts);
        }
        let ends = || func.pred_blocks(Block::EXIT).map(|block| func.terminator(block));
        let gives_nothing = |end: Terminator| end == Terminator::Return(None) || !end.leaves();
        if signature.result.is_some_and(|ty| ty.layout().is_some()) && ends().any(gives_nothing) {
            return Err(Obstacle::OwnFrame);
        }
        let structs = signature.params.iter().chain(&signature.result).filter_map(|ty| ty.layout());
        let mut body = Self {
            size,
            halts: ends().any(|end| end == Terminator::Halt),
            inlining: func.inlining,
            allocates: false,
            calls_itself: false,
            frame_bytes: structs.map(|layout| i64::from(layout.size())).sum(),
            if_constant: IndexMap::default(),
            if_local: IndexMap::default(),
        };
        for (inst, _) in func.blocks().flat_map(|block| func.insts_and_call(block)) {
            match inst {
                Inst::Builtin { op: Builtin::Alloca, .. } => return Err(Obstacle::OwnFrame),
                Inst::AddressOf { target: Address::Label(_), .. } => return Err(Obstacle::OwnParts),
                Inst::Builtin { op: Builtin::Slot, args, .. } => {
                    body.frame_bytes += func.word_of(func.operands(args)[0]).ok_or(Obstacle::OwnFrame)?;
                }
                Inst::Alloc { .. } => body.allocates = true,
                Inst::Call(call) => body.calls_itself |= func.symbol_of(call.callee) == func.symbol(),
                _ => {}
            }
        }
        if !func.params().is_empty() {
            body.find_savings(func);
        }
        Ok(body)
    }

    /// Its size at a call whose arguments are these constants and these objects of the caller's.
    pub(super) fn size_given(&self, constant: Params, local: Params) -> usize {
        let saved = |savings: &IndexMap<Params, usize, _>, given: Params| -> usize {
            savings.iter().filter(|&(needed, _)| needed & !given == 0).map(|(_, saved)| saved).sum()
        };
        // Nested branches count the same code twice.
        let saved = saved(&self.if_constant, constant) + saved(&self.if_local, local);
        self.size.saturating_sub(saved).max(self.size / 4)
    }

    fn find_savings(&mut self, func: &Function) {
        let dominators = func.analysis::<Dominators>();
        let mut sizes_before = vec![0];
        for &block in dominators.preorder() {
            sizes_before.push(sizes_before[sizes_before.len() - 1] + size_of(func, block));
        }
        // The parameters that a variable is computed from, if it depends on nothing else.
        let mut inputs: Table<Var, Option<Params>> = func.var_table(None);
        for (&param, index) in func.params().iter().zip(0..Params::BITS) {
            inputs[param] = Some(1 << index);
        }
        let of = |inputs: &Table<Var, Option<Params>>, operand: Operand| {
            operand.var().map_or(Some(0), |var| inputs[var])
        };
        let both = |a: Option<Params>, b: Option<Params>| Some(a? | b?);
        for &block in dominators.preorder() {
            for &Stmt { inst, .. } in func.stmts(block) {
                match inst {
                    Inst::Copy { dest, src } => inputs[dest] = of(&inputs, src),
                    Inst::Unary { dest, .. } | Inst::Binary { dest, .. } => {
                        let mut all = Some(0);
                        func.each_operand(&inst, |operand| all = both(all, of(&inputs, operand)));
                        inputs[dest] = all;
                        add(&mut self.if_constant, all, 1);
                        if let Inst::Binary { op: BinaryOp::Add, .. } = inst {
                            add(&mut self.if_local, all.filter(|&params| params != 0), 1);
                        }
                    }
                    Inst::Load { base, index, .. } | Inst::Store { base, index, .. } if index.is_const() => {
                        add(&mut self.if_local, of(&inputs, base).filter(|&params| params != 0), 1);
                    }
                    Inst::Call(call) if !call.callee.is_const() => {
                        add(&mut self.if_constant, of(&inputs, call.callee), DIRECT_CALL_SAVING);
                    }
                    _ => {}
                }
            }
            if matches!(func.terminator(block), Terminator::Branch(_) | Terminator::Switch { .. }) {
                let mut tested = Some(0);
                func.each_terminator_operand(block, |operand| tested = both(tested, of(&inputs, operand)));
                let arms = func.succ_blocks(block).filter(|&arm| func.preds(arm).len() == 1);
                let size_of_arm = |arm| {
                    sizes_before[dominators.subtree_end(arm) as usize]
                        - sizes_before[dominators.rank(arm) as usize]
                };
                // Any one of the ways may be the one that stays.
                let (total, ways) = (arms.map(size_of_arm).sum::<usize>(), func.succs(block).len());
                add(&mut self.if_constant, tested, 1 + total - total / ways);
            }
        }
    }
}

fn add(savings: &mut IndexMap<Params, usize, FxBuildHasher>, needed: Option<Params>, saved: usize) {
    if let Some(needed) = needed.filter(|needed| savings.len() < MAX_SAVINGS || savings.contains_key(needed))
    {
        *savings.entry(needed).or_default() += saved;
    }
}

fn size_of(func: &Function, block: Block) -> usize {
    if !block.is_real() {
        return 0;
    }
    let work = func.stmts(block).iter().filter(|stmt| !matches!(stmt.inst, Inst::Copy { .. })).count();
    let next = func.jump_edge(block).map(|edge| func.target(edge)).filter(|next| next.is_real());
    work + usize::from(next.is_none_or(|next| work > 0 && func.preds(next).len() > 1))
}
