//! The shadows of Bril's SSA extension.
//!
//! `set x y` writes the shadow of `x`, and `x = get` reads it. In the IR both are plain copies, to and from a
//! variable named `x.shadow`. The name changes no meaning: it only says how to spell the copies.

use cfgopt_ir::{Claim, Function, Inst, Operand, Raw, Set, Var};

const SUFFIX: &str = ".shadow";

/// A new variable to be the shadow of `var`.
pub fn new(func: &mut Function, var: Var) -> Var {
    let name = func.new_name(&format!("{}{SUFFIX}", func.var_name(var)), Claim::Preferred);
    let shadow = func.new_temp(func[var].ty);
    Raw(func).set_origin(shadow, var, name);
    shadow
}

/// Whether [`new`] made the variable. Its `origin` is then the one that it shadows.
pub fn is_named_as_one(func: &Function, var: Var) -> bool {
    func[var].origin != var
        && func[var].name.claim == Claim::Preferred
        && func.var_name(var).ends_with(SUFFIX)
}

/// The shadows that are still used only as `set` and `get` can use them.
pub fn intact(func: &Function) -> Set<Var> {
    let mut shadows = func.var_set();
    shadows.extend(func.vars().filter(|&var| is_named_as_one(func, var)));
    let mut spoil = |operand: Operand| {
        if let Some(var) = operand.var() {
            shadows.remove(var);
        }
    };
    for block in func.blocks() {
        for stmt in func.stmts(block) {
            match stmt.inst {
                Inst::Copy { dest, src } if let Some(src) = src.var() => {
                    if func[src].origin != dest {
                        spoil(src.into());
                    }
                }
                inst => {
                    func.each_operand(&inst, &mut spoil);
                    spoil(inst.dest().map_or(Operand::ZERO, Operand::from));
                }
            }
        }
        func.each_terminator_operand(block, &mut spoil);
    }
    shadows
}
