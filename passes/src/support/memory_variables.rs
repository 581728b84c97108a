//! In SSA, only `LoadVar`, `StoreVar` and `AddressOf` name a variable that lives in memory.
//!
//! ```text
//!   g = g + 1   ⇄   g.1 = load g;  g.2 = g.1 + 1;  store g, g.2
//! ```

use cfgopt_ir::{
    Block, Call, Cursor, Function, Inst, Operand, Pos, Raw, Site, Stmt, Storage, Terminator, Var,
};
use smallvec::SmallVec;

use super::use_counts;

/// From left to right in the sketch.
pub(crate) fn separate(func: &mut Function) {
    if func.vars().all(|var| func.is_register(var)) {
        return;
    }
    for block in func.blocks().collect::<Vec<_>>() {
        let mut mentions = false;
        func.each_block_operand(block, |operand| mentions |= in_memory(func, operand).is_some());
        func.each_block_dest(block, |dest| mentions |= !func.is_register(dest));
        if mentions {
            separate_in_block(func, block);
        }
    }
}

fn in_memory(func: &Function, operand: Operand) -> Option<Var> {
    operand.var().filter(|&var| !func.is_register(var))
}

fn separate_in_block(func: &mut Function, block: Block) {
    let mut stmts = Vec::new();
    for id in func.inst_ids(block) {
        let Stmt { inst, pos } = func[id];
        if let Inst::Copy { dest, src } = inst
            && let Some(cell) = in_memory(func, src).filter(|_| func.is_register(dest))
        {
            stmts.push(Stmt { inst: Inst::LoadVar { dest, cell }, pos });
            continue;
        }
        let mut operands = SmallVec::new();
        func.each_operand(&inst, |operand| operands.push(operand));
        let mut loaded = load(func, operands, pos, &mut stmts);
        func.map_operands(id, |operand| loaded.next().unwrap_or(operand));
        match (func[id].inst, inst.dest().filter(|&dest| !func.is_register(dest))) {
            (_, None) => stmts.push(func[id]),
            (Inst::Copy { src: value, .. }, Some(cell)) => {
                stmts.push(Stmt { inst: Inst::StoreVar { cell, value }, pos })
            }
            (inst, Some(cell)) => {
                let value = func.new_version(cell);
                stmts.push(Stmt { inst: inst.with_dest(value), pos });
                stmts.push(Stmt { inst: Inst::StoreVar { cell, value: value.into() }, pos });
            }
        }
    }
    let (mut operands, pos) = (SmallVec::new(), func.terminator_pos(block));
    func.each_terminator_operand(block, |operand| operands.push(operand));
    let mut loaded = load(func, operands, pos, &mut stmts);
    func.map_terminator_operands(block, |operand| loaded.next().unwrap_or(operand));
    func.set_stmts(block, &stmts);

    if let Terminator::Invoke(call) = func.terminator(block)
        && let Some(cell) = call.dest.expand().filter(|&dest| !func.is_register(dest))
    {
        let (value, edge) = (func.new_version(cell), func.succs(block)[0]);
        func.replace_terminator(block, Terminator::Invoke(Call { dest: value.into(), ..call }));
        let after = Raw(func).block_starting(edge);
        func.prepend(after, &[Stmt { inst: Inst::StoreVar { cell, value: value.into() }, pos }]);
    }
}

/// Loads the memory variables among `operands`, and returns what to read in place of each.
fn load(
    func: &mut Function,
    mut operands: SmallVec<[Operand; 4]>,
    pos: Pos,
    stmts: &mut Vec<Stmt>,
) -> impl Iterator<Item = Operand> + use<> {
    for operand in &mut operands {
        if let Some(cell) = in_memory(func, *operand) {
            let dest = func.new_version(cell);
            stmts.push(Stmt { inst: Inst::LoadVar { dest, cell }, pos });
            *operand = dest.into();
        }
    }
    operands.into_iter()
}

/// Puts register variables into memory, until SSA is left.
pub(crate) fn spill(func: &mut Function, vars: &[Var]) {
    for &var in vars {
        Raw(func).set_storage(var, Storage::Spilled);
    }
    // A phi can name only registers, so it goes through copies.
    for mut edge in func.edges().collect::<Vec<_>>() {
        if func.args(edge).iter().all(|&arg| in_memory(func, arg).is_none()) {
            continue;
        }
        if func.source(edge) == Block::ENTRY || func.assigned_on(edge).is_some() {
            let middle = Raw(func).interpose(edge);
            edge = func.succs(middle)[0];
        }
        let mut at = Cursor { block: func.source(edge), pos: Pos::NONE, func };
        for index in 0..at.func.args(edge).len() {
            if let Some(cell) = in_memory(at.func, at.func.args(edge)[index]) {
                let dest = at.func.new_version(cell);
                at.copy(dest, cell.into());
                at.func.set_arg(edge, index, dest.into());
            }
        }
    }
    for block in func.blocks().collect::<Vec<_>>() {
        let caught =
            func.stmts(block).first().filter(|_| func.catches(block)).and_then(|stmt| stmt.inst.dest());
        let mut copies = Vec::new();
        for (index, dest) in (0..).zip(func.block_params(block).to_vec()) {
            if !func.is_register(dest) {
                let param = func.new_version(dest);
                Raw(func).rename(block, Site::Param(index), Some(param), std::iter::empty());
                if caught != Some(dest) {
                    copies.push(Stmt { inst: Inst::Copy { dest, src: param.into() }, pos: Pos::NONE });
                }
            }
        }
        func.prepend(block, &copies);
    }
    separate(func);
}

/// A load that may yet become part of the statement that reads it.
struct Pending {
    carrier: Var,
    cell: Var,
    pos: Pos,
}

impl Pending {
    fn into_stmt(self) -> Stmt {
        Stmt { inst: Inst::Copy { dest: self.carrier, src: self.cell.into() }, pos: self.pos }
    }
}

/// From right to left in the sketch.
pub(crate) fn rejoin(func: &mut Function) {
    const MAX_PENDING: usize = 16;
    if func.vars().all(|var| func.is_register(var)) {
        return;
    }
    let uses = use_counts(func);
    // Only the temporaries that entering SSA made may vanish; the user's own stay.
    let is_carrier =
        |func: &Function, var: Var, cell: Var| func[var].origin == func[cell].origin && uses[var] == 1;
    let absorb = |loads: &mut Vec<Pending>, operand: Operand| {
        let found = loads.iter().position(|load| operand == load.carrier.into());
        found.map_or(operand, |at| loads.remove(at).cell.into())
    };
    let is_access = |stmt: &Stmt| matches!(stmt.inst, Inst::LoadVar { .. } | Inst::StoreVar { .. });
    for block in func.blocks().filter(|&block| func.stmts(block).iter().any(is_access)).collect::<Vec<_>>() {
        let (mut stmts, mut loads) = (Vec::<Stmt>::new(), Vec::new());
        for id in func.inst_ids(block) {
            let pos = func[id].pos;
            if let Inst::LoadVar { dest, cell } = func[id].inst
                && is_carrier(func, dest, cell)
                && loads.len() < MAX_PENDING
            {
                loads.push(Pending { carrier: dest, cell, pos });
                continue;
            }
            func.map_operands(id, |operand| absorb(&mut loads, operand));
            stmts.extend(loads.drain(..).map(Pending::into_stmt));
            let just_assigned = stmts.last().and_then(|last| last.inst.dest());
            let inst = match func[id].inst {
                Inst::StoreVar { cell, value }
                    if just_assigned
                        .is_some_and(|dest| value == dest.into() && is_carrier(func, dest, cell)) =>
                {
                    let last = stmts.len() - 1;
                    stmts[last].inst = stmts[last].inst.with_dest(cell);
                    continue;
                }
                Inst::StoreVar { cell, value } => Inst::Copy { dest: cell, src: value },
                Inst::LoadVar { dest, cell } => Inst::Copy { dest, src: cell.into() },
                inst => inst,
            };
            stmts.push(Stmt { inst, pos });
        }
        func.map_terminator_operands(block, |operand| absorb(&mut loads, operand));
        stmts.extend(loads.into_iter().map(Pending::into_stmt));
        func.set_stmts(block, &stmts);
    }
}
