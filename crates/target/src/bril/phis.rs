//! Leaves SSA the way that Bril writes it: each edge sets the shadow of a phi, and the join gets it.

use cfgopt_ir::{Block, Cursor, Edge, Form, Function, Inst, Raw, Stmt, Storage, Var};

use crate::shadows;

pub(super) fn replace_by_shadows(func: &mut Function) {
    let joins: Vec<Block> = func.blocks().filter(|&block| !func.block_params(block).is_empty()).collect();
    for block in joins {
        let (params, pos) = (func.block_params(block).to_vec(), func.block_pos(block));
        let shadows: Vec<Var> = params.iter().map(|&param| shadows::new(func, param)).collect();
        for edge in func.preds(block).to_vec() {
            let args = func.args(edge).to_vec();
            let home = home_of_sets(func, edge);
            for (&dest, src) in shadows.iter().zip(args) {
                func.push(home, Inst::Copy { dest, src }, pos);
            }
        }
        func.retain_params(block, |_, _| false);
        let get = |(dest, shadow): (Var, Var)| Stmt { inst: Inst::Copy { dest, src: shadow.into() }, pos };
        func.prepend(block, &params.into_iter().zip(shadows).map(get).collect::<Vec<_>>());
    }
}

/// A `set` does no harm on the way to another block, so only parallel edges need blocks of their own.
fn home_of_sets(func: &mut Function, edge: Edge) -> Block {
    let source = func.source(edge);
    let is_alone = match *func.succs(source) {
        [_] => source.is_real(),
        [first, second] => func.target(first) != func.target(second),
        _ => false,
    };
    if is_alone { source } else { func.split_edge(edge).unwrap_or(source) }
}

/// Leaves SSA but keeps the phis. The variables that SSA kept in memory are plain ones again.
pub(super) fn unspill(func: &mut Function) {
    Raw(func).set_form(Form::Mutable);
    let spilled: Vec<Var> = func.vars().filter(|&var| func[var].storage == Storage::Spilled).collect();
    for &var in &spilled {
        Raw(func).set_storage(var, Storage::Register);
    }
    let copy = |at: &mut Cursor<'_>, inst| match inst {
        Inst::LoadVar { dest, cell } if at.func.is_register(cell) => at.copy(dest, cell.into()),
        Inst::StoreVar { cell, value } if at.func.is_register(cell) => at.copy(cell, value),
        _ => at.push(inst),
    };
    if !spilled.is_empty() {
        Cursor::rewrite(func, copy, |_| {});
    }
}
