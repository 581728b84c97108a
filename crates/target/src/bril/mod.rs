//! What Bril needs beyond the legaliser: typed pointers, results that are always or never there, shadows for
//! phis, and constants in variables.
//!
//! Code that came from Bril and has not been through SSA stays as it is. Near-linear.

pub(crate) mod constants;
mod phis;
mod pointers;

use cfgopt_ir::{
    Block, Declaration, Format, Function, Inst, Module, Operand, Raw, Terminator, map_functions,
};

use crate::fragment::{Shown, show_result};
use crate::{Description, legalise};

pub(crate) fn lower(module: &mut Module, target: &Description) {
    settle_results(module);
    for func in &mut module.functions {
        phis::unspill(func);
    }
    pointers::infer(module);
    let promises = module.conventions.promises;
    map_functions(&mut module.functions, |func| {
        phis::replace_by_shadows(func);
        legalise(func, &module.symbols, promises, target);
        constants::place(func);
    });
}

/// A function that returns no value gets no result, and `main` has none if it only ever returns 0.
fn settle_results(module: &mut Module) {
    let (main, promises) = (module.symbols.lookup("main"), module.conventions.promises);
    let mentions_main = |func: &Function| func.pooled_consts().any(|constant| constant.symbol() == main);
    let is_main_called = main.is_some() && module.functions.iter().any(mentions_main);
    // Bril has no such calls, but the module has to stay valid until the writer says so.
    let unwinds =
        |func: &Function| func.blocks().any(|block| matches!(func.terminator(block), Terminator::Invoke(_)));
    let keeps_results = promises.needs_no_zeros || module.functions.iter().any(unwinds);
    for func in &mut module.functions {
        let Some(symbol) = func.symbol() else {
            make_main(func);
            continue;
        };
        let gives_status = Some(symbol) == main && !promises.needs_no_exit_status;
        let ways_out: Vec<Block> = func.pred_blocks(Block::EXIT).collect();
        for &block in ways_out.iter().filter(|_| gives_status) {
            let end = func.terminator(block);
            if end == Terminator::Return(Some(Operand::ZERO)) || end == Terminator::Halt && !is_main_called {
                func.terminate(block, Terminator::Return(None), func.terminator_pos(block), &[Block::EXIT]);
            }
        }
        let returns_value =
            ways_out.iter().any(|&block| matches!(func.terminator(block), Terminator::Return(Some(_))));
        if let Declaration::Function(signature) = &mut module.symbols[symbol]
            && !(returns_value || keeps_results)
        {
            signature.result = None;
        }
        // Where it can, `main` takes the inputs that it needs as further arguments.
        let required =
            func.inputs().iter().filter(|input| input.is_required && Some(symbol) == main && !is_main_called);
        let params = func.params().iter().copied().chain(required.map(|input| input.var)).collect();
        Raw(func).set_params(params);
        Raw(func).set_inputs(Vec::new());
        module.symbols.adopt_params(func);
    }
}

/// Makes a fragment take its inputs as arguments, and print its result.
fn make_main(func: &mut Function) {
    let inputs = func.inputs().iter().map(|input| input.var).collect();
    Raw(func).set_params(inputs);
    show_result(func, |at, shown| {
        let values: Vec<Operand> = match shown {
            Shown::Returned(value) => Vec::from_iter(value),
            Shown::Outputs(outputs) => outputs.iter().map(|&output| output.into()).collect(),
        };
        if !values.is_empty() {
            let args = at.func.new_operands(&values);
            at.push(Inst::Print { format: Format::default(), args });
        }
    });
}
