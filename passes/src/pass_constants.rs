//! Hands a function that is called over and over the constants that it needs as extra arguments.
//!
//! In Bril a `const` costs an instruction on every call and an argument costs nothing, so this makes
//! each constant once, outside the loop or the recursion. It does nothing for other targets, or
//! where there is no `main` and callers are unknown. Needs SSA. Linear.

use cfgopt_analysis::{Frequencies, Loops};
use cfgopt_ir::{
    BinaryOp, Block, Call, Condition, Declaration, Function, Inst, Module, Operand, Raw, Table, Terminator,
    Type,
};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::{Context, Needs, Pass, Target};

const MAX_EXTRA_PARAMS: usize = 8;
/// A constant that fewer calls than this share are expected to use stays where it is.
const MIN_USE: f32 = 0.2;

pub(crate) fn pass() -> Pass {
    Pass::on_module("pass-constants", "For Bril: pass constants to recursive and often-called functions", run)
        .needs(Needs::Ssa)
}

fn run(module: &mut Module, context: &mut Context<'_>) {
    if context.target != Target::Bril || module.start().is_none() {
        return;
    }
    let mut is_repeated = Table::new(module.symbols.count(), false);
    for func in &module.functions {
        let loops = func.analysis::<Loops>();
        for block in func.blocks() {
            for stmt in func.stmts(block) {
                if let Inst::Call(call) = stmt.inst
                    && let Some(callee) = func.symbol_of(call.callee)
                {
                    is_repeated[callee] |= Some(callee) == func.symbol() || loops.innermost(block).is_some();
                }
            }
        }
    }
    let mut extras = Table::new(module.symbols.count(), Vec::new());
    for func in module.functions.iter().filter(|func| func.name() != "main") {
        if let Some(symbol) = func.symbol().filter(|&symbol| is_repeated[symbol]) {
            extras[symbol] =
                often_used(func).into_iter().filter_map(|constant| func.const_of(constant)).collect();
        }
    }

    for func in &mut module.functions {
        for id in func.blocks().flat_map(|block| func.inst_ids(block)).collect::<Vec<_>>() {
            let Inst::Call(call) = func[id].inst else { continue };
            let Some(extra) =
                func.symbol_of(call.callee).map(|callee| &extras[callee]).filter(|extra| !extra.is_empty())
            else {
                continue;
            };
            let mut args = func.operands(call.args).to_vec();
            args.extend(extra.iter().map(|&constant| func.constant(constant)));
            let args = func.new_operands(&args);
            func.replace(id, Inst::Call(Call { args, ..call }));
        }
        let Some(symbol) = func.symbol().filter(|&symbol| !extras[symbol].is_empty()) else { continue };
        let mut params = func.params().to_vec();
        let mut replacements = IndexMap::<_, _, FxBuildHasher>::default();
        for &constant in &extras[symbol] {
            let constant = func.constant(constant);
            params.push(crate::bril::variable_for(func, constant));
            replacements.insert(constant, Operand::from(params[params.len() - 1]));
        }
        if let Declaration::Function(signature) = &mut module.symbols[symbol] {
            signature.params = params.iter().map(|&param| func[param].ty).collect();
        }
        Raw(func).set_params(params);
        context.count("parameters added", replacements.len());
        let replace = |operand| replacements.get(&operand).copied().unwrap_or(operand);
        for block in func.blocks().collect::<Vec<Block>>() {
            func.inst_ids(block).for_each(|id| {
                if needs_variables(func[id].inst) {
                    func.map_operands(id, replace)
                }
            });
            if terminator_needs_variables(func, block) {
                func.map_terminator_operands(block, replace);
            }
        }
    }
}

/// Whether Bril needs each constant operand of `inst` in a variable.
fn needs_variables(inst: Inst) -> bool {
    !matches!(
        inst,
        Inst::Copy { .. }
            | Inst::Load { .. }
            | Inst::Store { .. }
            | Inst::Binary { op: BinaryOp::Shl | BinaryOp::Shr, .. }
    )
}

fn terminator_needs_variables(func: &Function, block: Block) -> bool {
    match func.terminator(block) {
        Terminator::Branch(Condition::Compare(_, lhs, _)) => func.type_of(lhs) != Type::BOOL,
        terminator => matches!(terminator, Terminator::Return(_)),
    }
}

/// The literals worth passing, the most used first.
fn often_used(func: &Function) -> Vec<Operand> {
    let frequencies = func.analysis::<Frequencies>();
    let mut uses = IndexMap::<Operand, f32, FxBuildHasher>::default();
    for block in func.blocks() {
        let mut note = |operand| {
            if func.word_of(operand).is_some() {
                *uses.entry(operand).or_default() += frequencies.blocks[block];
            }
        };
        func.stmts(block)
            .iter()
            .filter(|stmt| needs_variables(stmt.inst))
            .for_each(|stmt| func.each_operand(&stmt.inst, &mut note));
        if terminator_needs_variables(func, block) {
            func.each_terminator_operand(block, &mut note);
        }
    }
    uses.sort_by(|_, a, _, b| b.total_cmp(a));
    uses.into_iter()
        .filter(|&(_, used)| used >= MIN_USE)
        .map(|(constant, _)| constant)
        .take(MAX_EXTRA_PARAMS)
        .collect()
}
