//! Spells out the zeros that variables start with, and that a function gives if it returns nothing.

use cfgopt_analysis::DefUse;
use cfgopt_ir::{Block, Function, Inst, Operand, Raw, Stmt, Terminator, Type, Unassigned, Var};

use crate::Description;

pub(super) fn return_at_the_end(func: &mut Function, result: Type) {
    let zero = Terminator::Return(Some(func.zero(result)));
    for edge in func.preds(Block::EXIT).to_vec() {
        let block = match func.terminator(func.source(edge)) {
            Terminator::Return(None) => func.source(edge),
            other if other.leaves() => continue,
            _ => Raw(func).block_ending(edge),
        };
        func.terminate(block, zero, func.terminator_pos(block), &[Block::EXIT]);
    }
}

/// Gives a first value to each variable that some path reads before assigning it.
pub(super) fn initialise_variables(func: &mut Function, target: &Description) {
    if func.unassigned() == Unassigned::NeverRead {
        return;
    }
    let mut given = func.var_set();
    let required = func.inputs().iter().filter(|input| input.is_required).map(|input| input.var);
    given.extend(func.params().iter().copied().chain(required));
    let unassigned: Vec<Var> =
        func.analysis::<DefUse>().live_on_entry().filter(|&var| !given.contains(var)).collect();
    let mut insts = Vec::new();
    for dest in unassigned {
        if func[dest].ty.is_pointer() && !target.has_pointer_literals {
            // One that was freed may still be copied and offset.
            insts.extend([Inst::Alloc { dest, cells: Operand::ONE }, Inst::Free { pointer: dest.into() }]);
        } else {
            insts.push(Inst::Copy { dest, src: func.zero(func[dest].ty) });
        }
    }
    if !insts.is_empty() {
        let stmts: Vec<Stmt> = insts.into_iter().map(|inst| Stmt { inst, pos: func.pos }).collect();
        let first = func.first_block();
        func.prepend(first, &stmts);
    }
}
