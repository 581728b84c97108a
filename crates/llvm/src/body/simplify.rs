//! What only the whole of a body shows, in two sweeps while it is still in the cache.
//!
//! - An object that is only loaded and stored, whole and with one type, becomes a variable.
//! - An address is not exposed if its number is only compared, or cut down to a few bits.

use cfgopt_ir::{Addressing, BinaryOp, Builtin, Function, Inst, Operand, Raw, Table, Type, UnaryOp, Var};

/// A number with no more bits than this cannot say where an object is.
const FEW_BITS: i64 = 0xfff;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Uses {
    None,
    /// It is only the address of accesses of this type.
    Accesses(Type),
    Glances,
    Other,
}

pub(super) fn simplify(func: &mut Function) {
    let uses = find_uses(func);
    let mut variables = func.var_set();
    let mut edits = Vec::new();
    for id in func.blocks().flat_map(|block| func.inst_ids(block)) {
        match func[id].inst {
            Inst::Builtin { op: Builtin::Slot | Builtin::Alloca, dest, args }
                if let Some(object) = dest.expand() =>
            {
                let size = func.word_of(func.operands(args)[0]).unwrap_or(0);
                let is_variable = match uses[object] {
                    Uses::Accesses(ty) => i64::from(ty.representation().size()) <= size,
                    uses => uses == Uses::None,
                };
                if is_variable {
                    variables.insert(object);
                }
            }
            Inst::Unary { op: UnaryOp::Expose, dest, arg }
                if matches!(uses[dest], Uses::None | Uses::Glances) =>
            {
                edits.push((id, Inst::Copy { dest, src: arg }));
            }
            _ => {}
        }
    }
    for (id, inst) in edits {
        func.replace(id, inst);
    }
    for var in variables.iter() {
        if let Uses::Accesses(ty) = uses[var] {
            Raw(func).set_type(var, ty);
        }
    }
    let variable = |base: Operand| base.var().filter(|&var| variables.contains(var));
    for block in func.blocks().collect::<Vec<_>>() {
        let mut has_objects = false;
        for id in func.inst_ids(block) {
            match func[id].inst {
                Inst::Load { dest, base, .. } if variable(base).is_some() => {
                    func.replace(id, Inst::Copy { dest, src: base })
                }
                Inst::Store { base, value, .. } if let Some(dest) = variable(base) => {
                    func.replace(id, Inst::Copy { dest, src: value })
                }
                Inst::Builtin { op: Builtin::Slot | Builtin::Alloca, .. } => has_objects = true,
                _ => {}
            }
        }
        if has_objects {
            func.retain(block, |_, stmt| match stmt.inst {
                Inst::Builtin { dest, .. } => dest.expand().is_none_or(|dest| !variables.contains(dest)),
                _ => true,
            });
        }
    }
}

fn find_uses(func: &Function) -> Table<Var, Uses> {
    let mut uses = func.var_table(Uses::None);
    let mut note = |operand: Operand, how: Uses| {
        if let Some(var) = operand.var() {
            uses[var] = if uses[var] == Uses::None || uses[var] == how { how } else { Uses::Other };
        }
    };
    for block in func.blocks() {
        for stmt in func.stmts(block) {
            match stmt.inst {
                Inst::Load { addressing: Addressing::Bytes, dest, base, index: Operand::ZERO } => {
                    note(base, Uses::Accesses(func[dest].ty));
                }
                Inst::Store { addressing: Addressing::Bytes, base, index: Operand::ZERO, value } => {
                    note(base, Uses::Accesses(func.type_of(value)));
                    note(value, Uses::Other);
                }
                Inst::Binary { op, lhs, rhs, .. }
                    if op.is_comparison()
                        || op == BinaryOp::BitAnd && matches!(func.word_of(rhs), Some(0..=FEW_BITS)) =>
                {
                    note(lhs, Uses::Glances);
                    note(rhs, Uses::Glances);
                }
                ref inst => func.each_operand(inst, |operand| note(operand, Uses::Other)),
            }
        }
        func.each_terminator_operand(block, |operand| note(operand, Uses::Other));
        for &arg in func.succs(block).iter().flat_map(|&edge| func.args(edge)) {
            note(arg, Uses::Other);
        }
    }
    uses
}
