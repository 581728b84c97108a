//! Bril has shadows in place of phis, and may not read a variable that could be unassigned.

use cfgopt_analysis::DefUse;
use cfgopt_ir::{Block, Edge, Form, Function, Inst, Operand, Pos, Raw, Stmt, Type, Unassigned, Var};

pub(super) fn phis_to_shadows(func: &mut Function) {
    Raw(func).set_form(Form::Mutable);
    let joins: Vec<Block> = func.blocks().filter(|&block| !func.block_params(block).is_empty()).collect();
    for block in joins {
        let params = func.block_params(block).to_vec();
        let shadows: Vec<Var> =
            params.iter().map(|&param| cfgopt_target::shadows::new(func, param)).collect();
        for edge in func.preds(block).to_vec() {
            let (args, pos) = (func.args(edge).to_vec(), func.block_pos(block));
            let home = home_of_sets(func, edge);
            shadows.iter().zip(args).for_each(|(&dest, src)| func.push(home, Inst::Copy { dest, src }, pos));
        }
        func.retain_params(block, |_, _| false);
        let get = |(&dest, &shadow): (&Var, &Var)| Stmt {
            inst: Inst::Copy { dest, src: shadow.into() },
            pos: func.block_pos(block),
        };
        func.prepend(block, &params.iter().zip(&shadows).map(get).collect::<Vec<_>>());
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

/// Gives a first value to each variable that some path reads before assigning it.
pub(super) fn initialise(func: &mut Function) {
    if func.unassigned() == Unassigned::NeverRead {
        return;
    }
    let unassigned: Vec<Var> =
        func.analysis::<DefUse>().live_on_entry().filter(|var| !func.params().contains(var)).collect();
    let mut insts = Vec::new();
    for dest in unassigned {
        if func[dest].ty.is_pointer() {
            // Bril has no literal for a pointer, but one that was freed may be copied and offset.
            let one = func.new_temp(Type::INT);
            let cells = one.into();
            insts.extend([
                Inst::Copy { dest: one, src: Operand::ONE },
                Inst::Alloc { dest, cells },
                Inst::Free { pointer: dest.into() },
            ]);
        } else {
            insts.push(Inst::Copy { dest, src: func.zero(func[dest].ty) });
        }
    }
    if !insts.is_empty() {
        let first = func.first_block();
        func.prepend(first, &insts.into_iter().map(|inst| Stmt { inst, pos: Pos::NONE }).collect::<Vec<_>>());
    }
}
