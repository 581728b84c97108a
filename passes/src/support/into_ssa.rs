//! Gives each definition a variable of its own, and each merge of definitions a phi.

use cfgopt_analysis::{DefUse, Dominators, Node};
use cfgopt_ir::{
    Block, Claim, Const, Form, Function, Operand, PackedOption, Raw, Set, Site, Table, Unassigned, Var,
};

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
    let (unsettled, def_use) = &exact_after_spilling(func, context);

    // Merges are found in no order. Numbering them by block keeps neighbours together in memory.
    let mut nodes: Vec<Node> = def_use.nodes().collect();
    let code = nodes.partition_point(|&node| !matches!(def_use.site(node), Site::Merge | Site::Initial));
    nodes[code..].sort_by_key(|&node| def_use.block(node));
    let values = name_values(func, def_use, &nodes);

    for node in nodes {
        let (block, site, dest) = (def_use.block(node), def_use.site(node), values[node].var());
        if let (Site::Merge, Some(param)) = (site, dest) {
            context.changed(func, At::Phi(block), "phis placed", |say| {
                format!("placed a phi for {}: several of its assignments meet here", say.value(param))
            });
            add_phi(func, def_use, &values, node, param);
        } else {
            let reads = def_use.inputs(node).iter().map(|&input| values[input]);
            Raw(func).rename_among(Some(unsettled), block, site, dest, reads);
        }
    }
    pass_outputs_to_exit(func);
    // Passes may now move a read to where the source had none.
    if func.unassigned() == Unassigned::NeverRead {
        Raw(func).set_unassigned(Unassigned::Zero);
    }
    Raw(func).set_form(Form::Ssa);
}

/// The variables that do not obey SSA yet. Most do: they are assigned once, above all their uses.
fn unsettled(func: &Function) -> Set<Var> {
    let (dominators, mut unsettled) = (func.analysis::<Dominators>(), func.var_set());
    // Where each is assigned, and `ENTRY` for one whose first value is read.
    let mut homes: Table<Var, PackedOption<Block>> = func.var_table(None.into());
    for &param in func.params() {
        homes[param] = Block::ENTRY.into();
    }
    for &block in dominators.preorder() {
        let mut walk =
            Walk { func, dominators: &dominators, block, homes: &mut homes, unsettled: &mut unsettled };
        for &param in func.block_params(block) {
            walk.assign(param);
        }
        for stmt in func.stmts(block) {
            func.each_operand(&stmt.inst, |operand| walk.read(operand));
            if let Some(dest) = stmt.inst.dest() {
                walk.assign(dest);
            }
        }
        func.each_end_operand(block, |operand| walk.read(operand));
        unsettled.extend(func.terminator(block).dest());
    }
    let at_the_end = func.outputs().iter().chain(func.block_params(Block::EXIT));
    unsettled.extend(at_the_end.copied().filter(|&var| func.is_register(var)));
    unsettled
}

struct Walk<'a> {
    func: &'a Function,
    dominators: &'a Dominators,
    block: Block,
    homes: &'a mut Table<Var, PackedOption<Block>>,
    unsettled: &'a mut Set<Var>,
}

impl Walk<'_> {
    #[inline(always)]
    fn read(&mut self, operand: Operand) {
        let Some(var) = operand.var() else { return };
        match self.homes[var].expand() {
            Some(home) if home == self.block || self.dominators.dominates(home, self.block) => {}
            Some(_) => self.unsettle(var),
            None => self.homes[var] = Block::ENTRY.into(),
        }
    }

    #[inline(always)]
    fn assign(&mut self, var: Var) {
        if std::mem::replace(&mut self.homes[var], self.block.into()).is_some() || shares_name(self.func, var)
        {
            self.unsettle(var);
        }
    }

    #[inline]
    fn unsettle(&mut self, var: Var) {
        if self.func.is_register(var) {
            self.unsettled.insert(var);
        }
    }
}

/// A name that several variables share is safe only while their lifetimes stay as written.
#[inline]
fn shares_name(func: &Function, var: Var) -> bool {
    func[var].origin != var && func[var].name.claim != Claim::Derived
}

fn exact_after_spilling(func: &mut Function, context: &mut Context<'_>) -> (Set<Var>, DefUse) {
    loop {
        let unsettled = unsettled(func);
        let def_use = DefUse::of_only(func, &unsettled);
        if def_use.pooled().is_empty() {
            return (unsettled, def_use);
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

        let is_final = match def_use.site(node) {
            Site::Initial => true,
            Site::Merge => false,
            _ => def_use.block(node) == Block::EXIT,
        };
        let needs_version = (definitions[var] > 1 || shares_name(func, var)) && !is_final;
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
