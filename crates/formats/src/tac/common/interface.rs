//! The inputs and outputs of code, and what marks a fragment as one.

use cfgopt_analysis::DefUse;
use cfgopt_ir::{Block, Function, Input, Inst, Raw, Storage, Symbols, Terminator, Unassigned, Var};

use crate::names::spelling::is_temporary;

/// Whether a fragment would have outputs if no `live-out` line named them.
pub(crate) fn has_implicit_outputs(func: &Function) -> bool {
    let ends_silently = |block: Block| {
        !func.terminator(block).skips_outputs() && func.succ_blocks(block).any(|succ| succ == Block::EXIT)
    };
    !func.all_stmts().any(|stmt| matches!(stmt.inst, Inst::Print { .. }))
        && func.reverse_postorder().into_iter().any(ends_silently)
}

/// Gives a fragment the outputs that are `named`, or else its own.
pub(crate) fn set_outputs(func: &mut Function, named: Option<Vec<Var>>) {
    let mut seen = func.var_set();
    let mut outputs = named.unwrap_or_else(|| implicit_outputs(func));
    outputs.retain(|&output| seen.insert(output));
    Raw(func).set_outputs(outputs);
}

/// Everything assigned but temporaries; failing that, the temporaries that nothing reads.
fn implicit_outputs(func: &Function) -> Vec<Var> {
    if !has_implicit_outputs(func) {
        return Vec::new();
    }
    let mut assigned = func.var_set();
    for block in func.blocks() {
        func.each_block_dest(block, |dest| assigned.extend([dest]));
    }
    let named = || assigned.iter().filter(|&var| !func[var].name.is_none());
    let outputs: Vec<Var> = named().filter(|&var| !is_temporary(func.var_name(var))).collect();
    if !outputs.is_empty() {
        return outputs;
    }
    // A reused temporary counts if its last value is never read.
    let def_use = DefUse::exact(func);
    let mut is_read = def_use.table(false);
    for &input in def_use.nodes().flat_map(|node| def_use.inputs(node)) {
        is_read[input] = true;
    }
    let mut unread = func.var_set();
    unread.extend(def_use.nodes().filter(|&node| !is_read[node]).filter_map(|node| def_use.defines(node)));
    named().filter(|&var| unread.contains(var)).collect()
}

/// Finds the inputs, if the code has any. A `list` names them all, except those that nothing assigns
/// or declares. Since it is a comment, it cannot make a run need a value that no code reads.
pub(crate) fn set_inputs(func: &mut Function, list: Option<Vec<Input>>, is_declared: impl Fn(Var) -> bool) {
    if list.is_some() {
        Raw(func).set_unassigned(Unassigned::Input);
    } else if func.unassigned() != Unassigned::Input {
        return;
    }
    let found = func.analysis::<DefUse>().inputs_of(func);
    let Some(mut inputs) = list else { return Raw(func).set_inputs(found) };
    let (mut required, mut seen) = (func.var_set(), func.var_set());
    required.extend(found.iter().filter(|input| input.is_required).map(|input| input.var));
    seen.extend(func.params().iter().copied());
    inputs.extend(found.into_iter().filter(|input| input.is_required && !is_declared(input.var)));
    inputs.retain(|input| seen.insert(input.var) && !matches!(func[input.var].storage, Storage::Global(_)));
    for input in &mut inputs {
        input.is_required &= required.contains(input.var);
    }
    Raw(func).set_inputs(inputs);
}

/// Notes the size that a local array is declared with. It is enforced only where that saves time, which is
/// in a function that may be called often.
pub(crate) fn declare_array_size(func: &mut Function, name: &str, size: u64) {
    const MAX_ENFORCED: u64 = 1 << 20;
    if func.name() != "main" && size <= MAX_ENFORCED {
        let array = func.intern(name);
        func.set_array_size(array, size.max(func.array_size(array).unwrap_or(0)));
    }
}

/// Whether a fragment that has just been read names `main`.
pub(crate) fn names_main(func: &Function, symbols: &Symbols) -> bool {
    let main = symbols.lookup("main");
    main.is_some() && func.pooled_consts().any(|constant| constant.symbol() == main)
}

/// Whether a fragment has to say that it is one, because it is all but empty, or because a label in it
/// could start a function. `label` gives those that the text shows.
pub(crate) fn needs_marking<'a>(
    func: &Function,
    symbols: &Symbols,
    label: impl Fn(Block) -> Option<&'a str>,
) -> bool {
    let ends = || func.blocks().map(|block| func.terminator(block));
    let has_code =
        func.all_blocks().any(|block| func.stmts(block).len() + func.block_params(block).len() > 0);
    let only_jumps = ends().all(|end| end == Terminator::Jump);
    let has_dead_label = || {
        let mut reached = func.block_set();
        reached.extend(func.reverse_postorder());
        func.blocks().any(|block| !reached.contains(block) && label(block).is_some())
    };
    !has_code && (only_jumps || symbols.lookup("main").is_some())
        || func.blocks().any(|block| label(block) == Some("main"))
        || ends().any(|end| matches!(end, Terminator::Return(_))) && has_dead_label()
}
