//! Hands a function that is called over and over the constants that it needs as extra arguments.
//!
//! Where a literal cannot be an operand, it costs an instruction on every call, while an argument costs
//! nothing. So this makes each constant once, outside the loop or the recursion. It does nothing for other
//! targets, or where there is no `main` and callers are unknown. Needs SSA. Linear.

use cfgopt_analysis::{Frequencies, Loops};
use cfgopt_ir::{BinaryOp, Block, Call, Condition, Const, Function, Inst, Module, Operand, Raw, Set, Symbol};
use cfgopt_ir::{Table, Terminator, Type};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{At, Context, Needs, Pass};

const MAX_EXTRA_PARAMS: usize = 8;
/// A constant that fewer calls than this share are expected to use stays where it is.
const MIN_USE: f32 = 0.2;

pub(crate) fn pass() -> Pass {
    let summary = "Where literals cost an instruction: pass them to recursive and often-called functions";
    Pass::on_module("pass-constants", summary, run)
        .needs(Needs::Ssa)
        .only_for(|target| !target.has_literal_operands)
}

fn run(module: &mut Module, context: &mut Context<'_>) {
    if module.start().is_none() || module.first_machine_feature().is_some() {
        return;
    }
    let repeated = called_repeatedly(module);
    let mut extras = Table::new(module.symbols.count(), Vec::new());
    for func in module.functions.iter().filter(|func| func.name() != "main") {
        if let Some(symbol) = func.symbol().filter(|&symbol| repeated.contains(symbol)) {
            extras[symbol] =
                often_used(func).into_iter().filter_map(|constant| func.const_of(constant)).collect();
        }
    }
    for func in &mut module.functions {
        add_arguments(func, &extras, context);
        if let Some(own) = func.symbol().map(|symbol| &extras[symbol]).filter(|own| !own.is_empty()) {
            add_parameters(func, own, context);
            module.symbols.adopt_params(func);
        }
    }
}

/// The functions that call themselves or are called in a loop, and whose every call can be changed.
fn called_repeatedly(module: &Module) -> Set<Symbol> {
    let (mut repeated, mut fixed) =
        (Set::new(module.symbols.count()), Vec::from_iter(module.symbols.roots()));
    for func in &module.functions {
        let loops = func.analysis::<Loops>();
        for block in func.blocks() {
            for stmt in func.stmts(block) {
                match stmt.inst {
                    Inst::Call(call)
                        if let Some(callee) = func.symbol_of(call.callee)
                            && (Some(callee) == func.symbol() || loops.innermost(block).is_some()) =>
                    {
                        _ = repeated.insert(callee)
                    }
                    Inst::AddressOf { target: cfgopt_ir::Address::Symbol(symbol), .. } => fixed.push(symbol),
                    _ => {}
                }
            }
            if let Terminator::Invoke(call) = func.terminator(block) {
                fixed.extend(func.symbol_of(call.callee));
            }
        }
        fixed.extend(
            func.pooled_consts().filter(|each| matches!(each, Const::Function(_))).filter_map(Const::symbol),
        );
    }
    for symbol in fixed {
        repeated.remove(symbol);
    }
    repeated
}

fn add_arguments(func: &mut Function, extras: &Table<Symbol, Vec<Const>>, context: &Context<'_>) {
    for id in func.blocks().flat_map(|block| func.inst_ids(block)).collect::<Vec<_>>() {
        if let Inst::Call(call) = func[id].inst
            && let Some(callee) = func.symbol_of(call.callee).filter(|&callee| !extras[callee].is_empty())
        {
            context.changed(func, id, None, |say| {
                format!("added arguments to {}: the callee now takes its constants", say.code(func[id].inst))
            });
            let mut args = func.operands(call.args).to_vec();
            args.extend(extras[callee].iter().map(|&constant| func.constant(constant)));
            let args = func.new_operands(&args);
            func.replace(id, Inst::Call(Call { args, ..call }));
        }
    }
}

fn add_parameters(func: &mut Function, constants: &[Const], context: &Context<'_>) {
    let (mut params, mut replacements) = (func.params().to_vec(), FxHashMap::default());
    for &constant in constants {
        let constant = func.constant(constant);
        context.changed(func, At::Function, "parameters added", |say| {
            format!("added a parameter for {}: each call would otherwise make it again", say.value(constant))
        });
        let param = cfgopt_target::variable_for(func, constant);
        params.push(param);
        replacements.insert(constant, Operand::from(param));
    }
    Raw(func).set_params(params);
    let replace = |operand| replacements.get(&operand).copied().unwrap_or(operand);
    for block in func.blocks().collect::<Vec<Block>>() {
        for id in func.inst_ids(block) {
            if needs_variables(func[id].inst) {
                func.map_operands(id, replace);
            }
        }
        if terminator_needs_variables(func, block) {
            func.map_terminator_operands(block, replace);
        }
    }
}

/// Whether each constant operand of `inst` will have to be in a variable.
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
        for stmt in func.stmts(block).iter().filter(|stmt| needs_variables(stmt.inst)) {
            func.each_operand(&stmt.inst, &mut note);
        }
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
