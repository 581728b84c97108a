//! What stands above a function's code: its header, its directives and its `var` lines.

use std::borrow::Cow;

use cfgopt_analysis::DefUse;
use cfgopt_ir::{Block, Form, Function, Raw, Set, Storage, Type, Unassigned, Var};

use super::declarations::linkage_word;
use super::printer::Printer;
use crate::Names;
use crate::names::namesake;
use crate::names::spelling::is_value_word;
use crate::tac::common::directives::{FRAGMENT, FRAGMENT_BEFORE_MAIN, INPUTS, LIVE_OUT};
use crate::tac::common::interface::{has_implicit_outputs, needs_marking};
use crate::tac::common::typing::as_written;

/// `shows_label` says which blocks have a label in the text.
pub(super) fn write(out: &mut Printer<'_>, indent: &str, shows_label: impl Fn(Block) -> bool) {
    let (func, names) = (out.func, out.names);
    let symbols = names.symbols.symbols;
    for note in &func.notes {
        out.text(if note.is_empty() { "#" } else { "# " }).text(note).text("\n");
    }
    if let Some(symbol) = func.symbol() {
        out.text(linkage_word(symbols.linkage(symbol)))
            .text("func ")
            .text(names.symbols.of(symbol))
            .text("(");
        for (index, &param) in func.params().iter().enumerate() {
            out.separator(index).var(param).stated_unless(func[param].ty, Type::INT);
        }
        if symbols[symbol].signature().is_some_and(|signature| signature.is_variadic) {
            out.separator(func.params().len()).text("...");
        }
        out.text(")").stated_unless(symbols.result_of(func).unwrap_or_default(), Type::INT).text(" {\n");
    } else {
        let names_main = |main| names.mentions.calls_main || names.mentions.symbols.contains(&main);
        if func.precedes_main && symbols.lookup("main").is_some_and(|main| !names_main(main)) {
            out.text("# ").text(FRAGMENT_BEFORE_MAIN).text("\n");
        } else if needs_marking(func, symbols, |block| shows_label(block).then(|| names.block(block))) {
            out.text("# ").text(FRAGMENT).text("\n");
        }
    }
    let has_inputs = func.unassigned() == Unassigned::Input;
    let is_typed = |&var: &Var| func[var].ty != Type::INT && !func.params().contains(&var);
    let needs_first_values = has_inputs || !out.has_only_ints() && names.mentions.vars.iter().any(is_typed);
    let first_values = if needs_first_values { first_values(func, names) } else { Set::new(0) };
    if has_inputs && (!func.inputs().is_empty() || first_values.iter().next().is_some()) {
        inputs(out, &first_values);
    }
    if func.is_fragment() && (!func.outputs().is_empty() || has_implicit_outputs(func)) {
        out.text("# ").text(LIVE_OUT);
        for (index, &output) in func.outputs().iter().enumerate() {
            out.text(if index == 0 { " " } else { ", " }).var(output);
        }
        out.text("\n");
    }
    for (&array, &is_indexed_first) in &names.mentions.arrays {
        let element = out.element(array);
        let size = func.array_size(array).map(|size| size.to_string());
        if element != Type::INT || !is_indexed_first || size.is_some() {
            out.text(indent).text("var ").text(&names.array(array));
            out.text("[").text(&size.unwrap_or_default()).text("]");
            out.stated_unless(element, Type::INT).text("\n");
        }
    }
    for var in declared(func, names, &first_values) {
        out.text(indent).text("var ").var(var).stated_unless(func[var].ty, Type::INT).text("\n");
    }
}

fn inputs(out: &mut Printer<'_>, first_values: &Set<Var>) {
    let (func, mentions) = (out.func, &out.names.mentions);
    out.text(if func.is_fragment() { "# " } else { "    # " }).text(INPUTS);
    for (index, input) in func.inputs().iter().enumerate() {
        out.text(if index == 0 { " " } else { ", " }).var(input.var);
        let is_optional = !input.is_required || mentions.assigned.contains(input.var);
        if is_optional && first_values.contains(input.var) {
            out.text(" = 0");
        }
    }
    out.text("\n");
}

/// The local variables, other than parameters, whose first value the text may read.
fn first_values(func: &Function, names: &Names<'_>) -> Set<Var> {
    // In the text, a local is in memory only if its address is taken.
    let (mut values, mut text) = (func.var_set(), Cow::Borrowed(func));
    for &var in &names.mentions.vars {
        match func[var].storage {
            Storage::Register | Storage::Global(_) => {}
            _ if names.mentions.addressed.contains(var) => values.extend([var]),
            _ => Raw(text.to_mut()).set_storage(var, Storage::Register),
        }
    }
    if let Cow::Owned(text) = &mut text {
        Raw(text).set_form(Form::Mutable);
        for id in func.blocks().flat_map(|block| func.inst_ids(block)) {
            text.replace(id, as_written(func, func[id].inst));
        }
    }
    values.extend(text.analysis::<DefUse>().live_on_entry());
    // A `return` or `throw` passes by the phis that assign the outputs.
    let passes_by = |block| func.terminator(block).skips_outputs();
    let outputs = func.block_params(Block::EXIT);
    if !outputs.is_empty() && func.reverse_postorder().into_iter().any(passes_by) {
        values.extend(outputs.iter().map(|&output| namesake(func, output).unwrap_or(output)));
    }
    for &param in func.params() {
        values.remove(param);
    }
    values
}

/// The variables whose first mention would not show what they are.
fn declared(func: &Function, names: &Names<'_>, first_values: &Set<Var>) -> Vec<Var> {
    let (mentions, symbols) = (&names.mentions, names.symbols.symbols);
    let is_local = |var: &Var| !matches!(func[*var].storage, Storage::Global(_));
    if names.are_all_own() && !mentions.early.keys().any(is_local) && first_values.iter().next().is_none() {
        return Vec::new();
    }
    let mut inputs = func.var_set();
    inputs.extend(func.inputs().iter().map(|input| input.var));
    let hidden = |var: Var| {
        symbols
            .lookup(func.var_name(var))
            .filter(|own| names.symbols.of(*own) == names.var(var) && !names.symbols.removed.contains(own))
    };
    let is_unclear = |var: Var| {
        let (is_typed, is_assigned) = (func[var].ty != Type::INT, mentions.assigned.contains(var));
        let early = mentions.early.get(&var);
        is_typed && (early.is_some() || first_values.contains(var) || !is_assigned)
            || early == Some(&true)
            || !is_assigned && (!inputs.contains(var) || is_value_word(names.var(var)))
            || func.is_fragment() && mentions.addressed.contains(var)
            || hidden(var)
                .is_some_and(|own| early.is_some() || !is_assigned || symbols[own].signature().is_none())
    };
    let locals = mentions.vars[func.params().len()..].iter().copied();
    let mut vars: Vec<Var> = locals.filter(|var| is_local(var) && is_unclear(*var)).collect();
    vars.sort_unstable_by_key(|&var| names.var(var));
    vars
}
