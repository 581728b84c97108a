//! The IR's verifier, plus the one invariant that needs dominators.

use cfgopt_ir::{Block, Edge, Function, Operand, Pos, Symbols, Violation};

use crate::Dominators;

/// Returns the first invariant that `func` breaks.
pub fn verify(func: &Function, symbols: &Symbols) -> Result<(), Violation> {
    cfgopt_ir::verify(func, symbols)?;
    if func.is_ssa() { definitions_dominate_uses(func) } else { Ok(()) }
}

fn definitions_dominate_uses(func: &Function) -> Result<(), Violation> {
    let dominators = func.analysis::<Dominators>();
    let mut defined_in = func.var_table(None);
    func.all_blocks().for_each(|block| func.each_block_dest(block, |dest| defined_in[dest] = Some(block)));
    let edge_dominates = |edge: Edge, block: Block| {
        let target = func.target(edge);
        let loops_back = |&other: &Edge| {
            other == edge
                || dominators.dominates(target, func.source(other))
                || !dominators.is_reachable(func.source(other))
        };
        dominators.dominates(target, block) && func.preds(target).iter().all(loops_back)
    };

    let mut passed = func.var_table(false);
    for &block in dominators.preorder() {
        let mut failure = None;
        let mut check = |operand: Operand, pos: Pos, passed: &cfgopt_ir::Table<_, bool>| {
            let Some((var, home)) = operand.var().and_then(|var| Some((var, defined_in[var]?))) else {
                return;
            };
            let is_available = match func.terminator(home).dest() {
                Some(result) if result == var => edge_dominates(func.succs(home)[0], block),
                _ => passed[var] && dominators.dominates(home, block),
            };
            if !is_available {
                let problem =
                    format!("`{}` is used where its definition does not dominate", func.var_name(var));
                failure.get_or_insert_with(|| Violation::new(func, block, pos, problem));
            }
        };
        func.block_params(block).iter().for_each(|&param| passed[param] = true);
        for stmt in func.stmts(block) {
            func.each_operand(&stmt.inst, |operand| check(operand, stmt.pos, &passed));
            stmt.inst.dest().into_iter().for_each(|dest| passed[dest] = true);
        }
        let end = func.terminator_pos(block);
        func.each_terminator_operand(block, |operand| check(operand, end, &passed));
        for &edge in func.succs(block) {
            let result = func.assigned_on(edge).map(Operand::from);
            func.args(edge)
                .iter()
                .filter(|&&arg| Some(arg) != result)
                .for_each(|&arg| check(arg, end, &passed));
        }
        failure.map_or(Ok(()), Err)?;
    }
    Ok(())
}
