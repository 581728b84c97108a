//! Takes functions out of SSA so that every variable is assigned on each path to a use of it, and most only
//! once. A lifetime can then be read off the finished code, with no analysis.

use cfgopt_ir::{
    Block, Function, Inst, Module, Operand, Pos, Raw, Set, Stmt, Storage, Table, Var, map_functions,
};

use crate::Machine;
use crate::lower::convert;

pub(super) fn leave_ssa(module: &mut Module) {
    map_functions(&mut module.functions, |func| {
        // Versions of a variable then stay apart unless a phi joins them.
        for var in func.vars() {
            let name = func[var].name;
            Raw(func).set_origin(var, var, name);
        }
        spell_out_zeros(func);
    });
    convert(module, "out-of-ssa,merge", Machine::Wasm);
}

fn spell_out_zeros(func: &mut Function) {
    for edge in func.edges().collect::<Vec<_>>() {
        for index in 0..func.args(edge).len() {
            if func.is_undefined(func.args(edge)[index]) {
                func.set_arg(edge, index, Operand::ZERO);
            }
        }
    }
    let mut unassigned = func.var_set();
    for block in func.all_blocks() {
        func.each_block_operand(block, |operand| unassigned.extend(operand.var()));
    }
    for block in func.all_blocks() {
        func.each_block_dest(block, |dest| unassigned.remove(dest));
    }
    // These become registers as SSA is left.
    unassigned.extend(func.vars().filter(|&var| func[var].storage == Storage::Spilled));
    start_as_zero(func, unassigned);
}

/// The registers that some block reads before it assigns them.
pub(super) fn read_first(func: &Function) -> Set<Var> {
    let (mut found, mut assigned_in) = (func.var_set(), func.var_table(None));
    for block in func.blocks() {
        let mut read = |assigned_in: &Table<Var, Option<Block>>, operand: Operand| {
            found.extend(
                operand.var().filter(|&var| func.is_register(var) && assigned_in[var] != Some(block)),
            );
        };
        for stmt in func.stmts(block) {
            func.each_operand(&stmt.inst, |operand| read(&assigned_in, operand));
            if let Some(dest) = stmt.inst.dest() {
                assigned_in[dest] = Some(block);
            }
        }
        func.each_terminator_operand(block, |operand| read(&assigned_in, operand));
    }
    found
}

/// Parameters keep their values.
pub(super) fn start_as_zero(func: &mut Function, mut vars: Set<Var>) {
    func.params().iter().for_each(|&param| vars.remove(param));
    let zero = |var| match func.is_register(var) {
        true => Inst::Copy { dest: var, src: Operand::ZERO },
        false => Inst::StoreVar { cell: var, value: Operand::ZERO },
    };
    let stmts: Vec<Stmt> = vars.iter().map(|var| Stmt { inst: zero(var), pos: Pos::NONE }).collect();
    if !stmts.is_empty() {
        let first = func.first_block();
        func.prepend(first, &stmts);
    }
}
