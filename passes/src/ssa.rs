//! Builds pruned SSA. A variable with one definition keeps its name; the others get versions.
//!
//! Globals and addressed variables stay in memory, and are read and written by statements of their
//! own. A fragment's outputs become the parameters of `EXIT`. Removes unreachable blocks. Near-linear.

use cfgopt_analysis::DefUse;
use cfgopt_ir::{
    Block, Claim, Const, Form, Function, Inst, Operand, Raw, Site, Stmt, Terminator, Unassigned, Var,
};

use crate::{Context, Pass, unreachable};

pub(crate) const NAME: &str = "ssa";

pub(crate) fn pass() -> Pass {
    Pass::on_functions(NAME, "Enter pruned SSA form, and print the result in it", |func, _, context| {
        enter(func, context)
    })
}

pub(crate) fn enter(func: &mut Function, context: &mut Context<'_>) {
    if !func.is_ssa() {
        separate_memory_variables(func);
        rebuild(func, context);
    }
}

/// Restores SSA after edits that assigned some variables a second time.
pub(crate) fn rebuild(func: &mut Function, context: &mut Context<'_>) {
    Raw(func).set_form(Form::Mutable);
    unreachable::run(func, context);
    let def_use = func.analysis::<DefUse>();

    let mut definitions = func.var_table(0_u32);
    func.params().iter().chain(func.outputs()).for_each(|&var| definitions[var] = 1);
    def_use.nodes().filter_map(|node| def_use.defines(node)).for_each(|var| definitions[var] += 1);
    let (mut value_of, mut is_version) = (def_use.table(Operand::ZERO), def_use.table(false));
    // Merges are found in no order. Numbering them by block keeps neighbours together in memory.
    let mut nodes: Vec<_> = def_use.nodes().collect();
    let code = nodes.partition_point(|&node| !matches!(def_use.site(node), Site::Merge | Site::Initial));
    nodes[code..].sort_by_key(|&node| def_use.block(node));
    for &node in &nodes {
        let Some(var) = def_use.defines(node) else { continue };
        // A name that several variables share is safe only while their lifetimes stay as written.
        let shares_name = func[var].origin != var && func[var].name.claim != Claim::Derived;
        let is_final = def_use.site(node) == Site::Initial
            || def_use.block(node) == Block::EXIT && def_use.site(node) != Site::Merge;
        is_version[node] = (definitions[var] > 1 || shares_name) && !is_final;
        value_of[node] = if is_version[node] { func.new_version(var) } else { var }.into();
    }

    let never_read = func.unassigned() == Unassigned::NeverRead;
    let mut phis = 0;
    for node in nodes {
        let (block, inputs, dest) = (def_use.block(node), def_use.inputs(node), value_of[node].var());
        match (def_use.site(node), dest) {
            (Site::Merge, Some(param)) => {
                let is_unassigned = |input| {
                    def_use.site(input) == Site::Initial
                        && !func.params().iter().any(|&param| value_of[input] == param.into())
                };
                let unassigned = inputs.iter().copied().find(|&input| never_read && is_unassigned(input));
                let undefined = unassigned.map(|_| func.constant(Const::Undefined(func[param].ty)));
                let mut args = inputs
                    .iter()
                    .map(|&input| undefined.filter(|_| Some(input) == unassigned).unwrap_or(value_of[input]));
                func.add_param(block, param, |_| args.next().expect("a merge has an input for each edge"));
                phis += 1;
            }
            _ if !is_version[node] && !inputs.iter().any(|&input| is_version[input]) => {}
            (site, _) => Raw(func).rename(block, site, dest, inputs.iter().map(|&input| value_of[input])),
        }
    }
    pass_outputs_to_exit(func);
    if never_read {
        Raw(func).set_unassigned(Unassigned::Zero);
    }
    Raw(func).set_form(Form::Ssa);
    context.count("phis placed", phis);
}

fn pass_outputs_to_exit(func: &mut Function) {
    let mut outputs = func.outputs().to_vec();
    if outputs.is_empty() {
        return;
    }
    let merged: rustc_hash::FxHashSet<Var> = func.block_params(Block::EXIT).iter().copied().collect();
    for output in outputs.iter_mut().filter(|output| func.is_register(**output)).collect::<Vec<_>>() {
        if !merged.contains(output) {
            let value = std::mem::replace(output, func.new_version(*output));
            func.add_param(Block::EXIT, *output, |_| value.into());
        }
        let name = func[func[*output].origin].name;
        Raw(func).set_name(*output, name);
    }
    Raw(func).set_outputs(outputs);
    // The outputs are not observed where the fragment returns or throws.
    let undefined: Vec<Operand> = func
        .block_params(Block::EXIT)
        .to_vec()
        .iter()
        .map(|&param| func.constant(Const::Undefined(func[param].ty)))
        .collect();
    for edge in func.preds(Block::EXIT).to_vec() {
        if matches!(func.terminator(func.source(edge)), Terminator::Return(_) | Terminator::Throw(_)) {
            func.set_args(edge, &undefined);
        }
    }
}

/// Leaves only `LoadVar`, `StoreVar` and `AddressOf` naming a global or addressed variable.
fn separate_memory_variables(func: &mut Function) {
    if func.vars().all(|var| func.is_register(var)) {
        return;
    }
    let in_memory = |func: &Function, operand: Operand| operand.var().filter(|&var| !func.is_register(var));
    // Loads the memory variables among `operands`, and returns what to read in place of each.
    let load = |func: &mut Function, operands: Vec<Operand>, pos, stmts: &mut Vec<Stmt>| {
        let mut loaded = |operand| {
            let Some(cell) = in_memory(func, operand) else { return operand };
            let dest = func.new_version(cell);
            stmts.push(Stmt { inst: Inst::LoadVar { dest, cell }, pos });
            dest.into()
        };
        operands.into_iter().map(&mut loaded).collect::<Vec<_>>().into_iter()
    };
    for block in func.blocks().collect::<Vec<_>>() {
        let mut mentions = false;
        func.each_block_operand(block, |operand| mentions |= in_memory(func, operand).is_some());
        func.each_block_dest(block, |dest| mentions |= !func.is_register(dest));
        if !mentions {
            continue;
        }
        let mut stmts = Vec::new();
        for id in func.inst_ids(block) {
            let Stmt { inst, pos } = func[id];
            if let Inst::Copy { dest, src } = inst
                && let Some(cell) = in_memory(func, src).filter(|_| func.is_register(dest))
            {
                stmts.push(Stmt { inst: Inst::LoadVar { dest, cell }, pos });
                continue;
            }
            let mut operands = Vec::new();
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
                    stmts.extend(
                        [inst.with_dest(value), Inst::StoreVar { cell, value: value.into() }]
                            .map(|inst| Stmt { inst, pos }),
                    );
                }
            }
        }
        let (mut operands, pos) = (Vec::new(), func.terminator_pos(block));
        func.each_terminator_operand(block, |operand| operands.push(operand));
        let mut loaded = load(func, operands, pos, &mut stmts);
        func.map_terminator_operands(block, |operand| loaded.next().unwrap_or(operand));
        func.set_stmts(block, &stmts);
        if let Some(cell) = func.terminator(block).dest().filter(|&dest| !func.is_register(dest)) {
            let (value, edge) = (func.new_version(cell), func.succs(block)[0]);
            if let Terminator::Invoke(call) = func.terminator(block) {
                func.replace_terminator(
                    block,
                    Terminator::Invoke(cfgopt_ir::Call { dest: value.into(), ..call }),
                );
            }
            let after = Raw(func).block_starting(edge);
            func.prepend(after, &[Stmt { inst: Inst::StoreVar { cell, value: value.into() }, pos }]);
        }
    }
}
