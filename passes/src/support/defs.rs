//! Where each variable of a function in SSA is defined, and how often it is read.

use std::sync::Arc;

use cfgopt_ir::{Analysis, Block, DependsOn, Function, Inst, InstId, Operand, PackedOption, Table, Var};

/// Valid while no block gains or loses a statement.
pub(crate) struct Defs(Arc<Sites>);

struct Sites(Table<Var, (Block, PackedOption<InstId>)>);

impl Analysis for Sites {
    const DEPENDS_ON: DependsOn = DependsOn::Code;

    fn compute(func: &Function) -> Self {
        let mut defs = func.var_table((Block::ENTRY, None.into()));
        for block in func.all_blocks() {
            for var in func.block_params(block).iter().copied().chain(func.terminator(block).dest()) {
                defs[var].0 = block;
            }
            for (id, stmt) in func.inst_ids(block).zip(func.stmts(block)) {
                if let Some(dest) = stmt.inst.dest() {
                    defs[dest] = (block, id.into());
                }
            }
        }
        Self(defs)
    }
}

impl Defs {
    pub(crate) fn of(func: &Function) -> Self {
        Self(func.analysis())
    }

    /// `ENTRY` for a constant, a parameter of the function or an initial value.
    #[inline]
    pub(crate) fn block(&self, operand: Operand) -> Block {
        operand.var().and_then(|var| self.0.0.get(var)).map_or(Block::ENTRY, |&(block, _)| block)
    }

    /// The statement that defines `operand`, as it now stands.
    #[inline]
    pub(crate) fn inst(&self, func: &Function, operand: Operand) -> Option<Inst> {
        self.0.0.get(operand.var()?)?.1.map(|id| func[id].inst)
    }
}

pub(crate) fn use_counts(func: &Function) -> Table<Var, u32> {
    let mut counts = func.var_table(0);
    let mut count = |operand: Operand| {
        if let Some(var) = operand.var() {
            counts[var] += 1;
        }
    };
    for block in func.all_blocks() {
        func.each_block_operand(block, &mut count);
    }
    for &output in func.outputs() {
        count(output.into());
    }
    counts
}
