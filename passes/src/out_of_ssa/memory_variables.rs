//! Lets statements name globals and addressed variables directly again.

use cfgopt_ir::{Function, Inst, Operand, Stmt, Var};

use crate::support::use_counts;

pub(super) fn name_directly(func: &mut Function) {
    if func.vars().all(|var| func.is_register(var)) {
        return;
    }
    let uses = use_counts(func);
    // Only the temporaries that entering SSA made may vanish; the user's own stay.
    let is_carrier =
        |func: &Function, var: Var, cell: Var| func[var].origin == func[cell].origin && uses[var] == 1;
    for block in func.blocks().collect::<Vec<_>>() {
        if !func
            .stmts(block)
            .iter()
            .any(|stmt| matches!(stmt.inst, Inst::LoadVar { .. } | Inst::StoreVar { .. }))
        {
            continue;
        }
        let mut stmts: Vec<Stmt> = Vec::new();
        // The loads since the last other statement.
        let mut loads: Vec<(Var, Var, cfgopt_ir::Pos)> = Vec::new();
        let absorb = |loads: &mut Vec<(Var, Var, _)>, operand: Operand| {
            loads
                .iter()
                .position(|&(carrier, ..)| operand == carrier.into())
                .map_or(operand, |at| loads.remove(at).1.into())
        };
        let keep =
            |(dest, cell, pos): (Var, Var, _)| Stmt { inst: Inst::Copy { dest, src: cell.into() }, pos };
        for id in func.inst_ids(block) {
            let pos = func[id].pos;
            if let Inst::LoadVar { dest, cell } = func[id].inst
                && is_carrier(func, dest, cell)
                && loads.len() < 16
            {
                loads.push((dest, cell, pos));
                continue;
            }
            func.map_operands(id, |operand| absorb(&mut loads, operand));
            stmts.extend(loads.drain(..).map(keep));
            let inst = match (func[id].inst, stmts.last_mut()) {
                (Inst::StoreVar { cell, value }, Some(last))
                    if last
                        .inst
                        .dest()
                        .is_some_and(|dest| value == dest.into() && is_carrier(func, dest, cell)) =>
                {
                    last.inst = last.inst.with_dest(cell);
                    continue;
                }
                (Inst::StoreVar { cell, value }, _) => Inst::Copy { dest: cell, src: value },
                (Inst::LoadVar { dest, cell }, _) => Inst::Copy { dest, src: cell.into() },
                (inst, _) => inst,
            };
            stmts.push(Stmt { inst, pos });
        }
        func.map_terminator_operands(block, |operand| absorb(&mut loads, operand));
        stmts.extend(loads.into_iter().map(keep));
        func.set_stmts(block, &stmts);
    }
}
