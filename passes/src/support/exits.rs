//! Gives a block new ways out, for the passes that restate switches.

use cfgopt_ir::{BinaryOp, Block, Condition, Cursor, Edge, Function, Operand, Terminator};

/// Where an edge leads, which outlasts the edge.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Exit {
    pub(crate) block: Block,
    pub(crate) args: Vec<Operand>,
}

impl Exit {
    pub(crate) fn of(func: &Function, edge: Edge) -> Self {
        Self { block: func.target(edge), args: func.args(edge).to_vec() }
    }
}

pub(crate) fn leave(func: &mut Function, block: Block, terminator: Terminator, exits: &[&Exit]) {
    let targets: Vec<Block> = exits.iter().map(|exit| exit.block).collect();
    func.terminate(block, terminator, func.terminator_pos(block), &targets);
    for (slot, exit) in exits.iter().enumerate() {
        func.set_args(func.succs(block)[slot], &exit.args);
    }
}

pub(crate) fn has_preserved_exit(func: &Function, block: Block) -> bool {
    func.succs(block).iter().any(|&edge| func.is_preserved(edge))
}

/// `value - low`, and the condition that `value` is within `low..=high`.
pub(crate) fn within(at: &mut Cursor<'_>, value: Operand, low: i64, high: i64) -> (Operand, Terminator) {
    let offset = if low == 0 { value } else { at.compute_with(BinaryOp::Sub, value, low) };
    let span = at.func.int_as(high.wrapping_sub(low), at.func.scalar_of(value));
    (offset, Terminator::Branch(Condition::Compare(BinaryOp::ULe, offset, span)))
}
