//! Gives each definition a variable of its own, and each merge of definitions a phi.

use std::sync::Arc;

use cfgopt_analysis::{DefUse, Node};
use cfgopt_ir::{Block, Claim, Const, Form, Function, Operand, Raw, Site, Table, Unassigned, Var};

use super::{memory_variables, remove_unreachable};
use crate::{At, Context};

pub(crate) fn enter(func: &mut Function, context: &mut Context<'_>) {
    if !func.is_ssa() {
        context.changed(func, At::Nowhere, None, |_| "gave each assignment a variable of its own".to_owned());
        memory_variables::separate(func);
        rebuild(func, context);
    }
}

/// Restores SSA after edits that assigned some variables a second time.
pub(crate) fn rebuild(func: &mut Function, context: &mut Context<'_>) {
    Raw(func).set_form(Form::Mutable);
    remove_unreachable(func, context);
    let def_use = &exact_after_spilling(func, context);

    // Merges are found in no order. Numbering them by block keeps neighbours together in memory.
    let mut nodes: Vec<Node> = def_use.nodes().collect();
    let code = nodes.partition_point(|&node| !matches!(def_use.site(node), Site::Merge | Site::Initial));
    nodes[code..].sort_by_key(|&node| def_use.block(node));
    let values = name_values(func, def_use, &nodes);
    let is_renamed = |node: Node| def_use.defines(node).is_some_and(|var| values[node] != var.into());

    for node in nodes {
        let (block, inputs, dest) = (def_use.block(node), def_use.inputs(node), values[node].var());
        if let (Site::Merge, Some(param)) = (def_use.site(node), dest) {
            context.changed(func, At::Phi(block), "phis placed", |say| {
                format!("placed a phi for {}: several of its assignments meet here", say.value(param))
            });
            add_phi(func, def_use, &values, node, param);
        } else if is_renamed(node) || inputs.iter().copied().any(is_renamed) {
            Raw(func).rename(block, def_use.site(node), dest, inputs.iter().map(|&input| values[input]));
        }
    }
    pass_outputs_to_exit(func);
    // Passes may now move a read to where the source had none.
    if func.unassigned() == Unassigned::NeverRead {
        Raw(func).set_unassigned(Unassigned::Zero);
    }
    Raw(func).set_form(Form::Ssa);
}

fn exact_after_spilling(func: &mut Function, context: &mut Context<'_>) -> Arc<DefUse> {
    loop {
        let def_use = func.analysis::<DefUse>();
        if def_use.pooled().is_empty() {
            return def_use;
        }
        for &var in def_use.pooled() {
            context.declined(func, At::Function, "variables left in memory", |say| {
                format!("{} is treated as memory: it would need too many phis", say.value(var))
            });
        }
        memory_variables::spill(func, def_use.pooled());
    }
}

/// The variable that each definition assigns in SSA.
fn name_values(func: &mut Function, def_use: &DefUse, nodes: &[Node]) -> Table<Node, Operand> {
    let mut definitions = func.var_table(0_u32);
    let defined = nodes.iter().filter_map(|&node| def_use.defines(node));
    for var in func.params().iter().chain(func.outputs()).copied().chain(defined) {
        definitions[var] += 1;
    }
    let mut values = def_use.table(Operand::ZERO);
    for &node in nodes {
        let Some(var) = def_use.defines(node) else { continue };
        // A name that several variables share is safe only while their lifetimes stay as written.
        let shares_name = func[var].origin != var && func[var].name.claim != Claim::Derived;
        let is_final = match def_use.site(node) {
            Site::Initial => true,
            Site::Merge => false,
            _ => def_use.block(node) == Block::EXIT,
        };
        let needs_version = (definitions[var] > 1 || shares_name) && !is_final;
        values[node] = if needs_version { func.new_version(var) } else { var }.into();
    }
    values
}

fn add_phi(func: &mut Function, def_use: &DefUse, values: &Table<Node, Operand>, merge: Node, param: Var) {
    let is_unobserved = |&input: &Node| {
        def_use.site(input) == Site::Initial && !func.params().iter().any(|&own| values[input] == own.into())
    };
    let inputs = def_use.inputs(merge);
    let unobserved = match func.unassigned() {
        Unassigned::NeverRead => inputs.iter().copied().find(is_unobserved),
        _ => None,
    };
    let undefined = unobserved.map(|input| (input, func.constant(Const::Undefined(func[param].ty))));
    let mut inputs = inputs.iter();
    func.add_param(def_use.block(merge), param, |_| match (inputs.next(), undefined) {
        (Some(&input), Some((unobserved, undefined))) if input == unobserved => undefined,
        (input, _) => values[*input.expect("a merge has an input for each edge")],
    });
}

fn pass_outputs_to_exit(func: &mut Function) {
    let mut outputs = func.outputs().to_vec();
    if outputs.is_empty() {
        return;
    }
    let mut merged = func.var_set();
    merged.extend(func.block_params(Block::EXIT).iter().copied());
    for output in &mut outputs {
        if !func.is_register(*output) {
            continue;
        }
        if !merged.contains(*output) {
            let value = std::mem::replace(output, func.new_version(*output));
            func.add_param(Block::EXIT, *output, |_| value.into());
        }
        let name = func[func[*output].origin].name;
        Raw(func).set_name(*output, name);
    }
    Raw(func).set_outputs(outputs);

    // The outputs are not observed where the fragment returns or throws.
    let params = func.block_params(Block::EXIT).to_vec();
    let undefined: Vec<Operand> =
        params.iter().map(|&param| func.constant(Const::Undefined(func[param].ty))).collect();
    for edge in func.preds(Block::EXIT).to_vec() {
        if func.terminator(func.source(edge)).skips_outputs() {
            func.set_args(edge, &undefined);
        }
    }
}
