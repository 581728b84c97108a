//! Restates a module in Bril's terms, so that its writer only has to write. What Bril cannot express
//! is left alone, for the writer to name.
//!
//! Code that came from Bril and has not been through SSA is already in those terms and stays as it
//! is. Works in either form, and leaves SSA by way of `set` and `get`. Near-linear.

mod constants;
mod operations;
mod pointers;
mod variables;

use cfgopt_ir::{Block, Declaration, Function, Inst, Module, Operand, Pos, Raw, Terminator, map_in_parallel};

pub(crate) use self::constants::variable_for;
use crate::Pass;

pub(crate) const NAME: &str = "lower-bril";

/// One of Bril's interpreters reads integers as doubles, so it rounds literals beyond this.
pub(crate) const MAX_EXACT_LITERAL: u64 = 1 << 53;

/// The language that a module was written in, which says what its code may rely on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Bril,
    /// New cells are 0, and any integer may be a literal.
    Tac,
}

pub(crate) fn pass() -> Pass {
    Pass::on_module(NAME, "Restate the code in Bril's terms; added whenever Bril is written", |module, _| {
        run(module)
    })
}

fn run(module: &mut Module) {
    let source = if module.conventions.promises.needs_no_zeros { Source::Bril } else { Source::Tac };
    settle_results(module);
    pointers::infer(module);
    let work = module.size();
    map_in_parallel(module.functions.iter_mut().collect(), work, |func| {
        variables::phis_to_shadows(func);
        operations::lower(func, &module.symbols, source);
        constants::place(func);
        variables::initialise(func);
    });
}

/// In Bril a function either always returns a value or never does, and `main` never does.
fn settle_results(module: &mut Module) {
    let main = module.symbols.lookup("main");
    let is_called = |func: &Function| {
        func.all_stmts().any(|stmt| matches!(stmt.inst, Inst::Call(call) if main.is_some() && func.symbol_of(call.callee) == main))
    };
    let main_is_called = module.functions.iter().any(is_called);
    for func in &mut module.functions {
        let blocks: Vec<Block> = func.blocks().collect();
        if func.is_fragment() {
            print_result(func, &blocks);
        } else if func.symbol() == main && func.unassigned() != cfgopt_ir::Unassigned::NeverRead {
            for block in blocks {
                let terminator = func.terminator(block);
                if terminator == Terminator::Return(Some(Operand::ZERO))
                    || terminator == Terminator::Halt && !main_is_called
                {
                    func.terminate(
                        block,
                        Terminator::Return(None),
                        func.terminator_pos(block),
                        &[Block::EXIT],
                    );
                }
            }
        }
        if let Some(symbol) = func.symbol()
            && let Declaration::Function(signature) = &mut module.symbols[symbol]
            && !module.conventions.promises.needs_no_zeros
            && (Some(symbol) == main
                || !func.blocks().any(|block| matches!(func.terminator(block), Terminator::Return(Some(_)))))
        {
            signature.result = None;
        }
    }
}

/// Makes a fragment a `main` that takes its inputs as arguments and prints its result.
fn print_result(func: &mut Function, blocks: &[Block]) {
    let inputs = func.analysis::<cfgopt_analysis::DefUse>().live_on_entry().collect();
    Raw(func).set_params(inputs);
    let print = |func: &mut Function, block: Block, values: &[Operand], pos: Pos| {
        if !values.is_empty() {
            let args = func.new_operands(values);
            func.push(block, Inst::Print { format: Default::default(), args }, pos);
        }
    };
    let ends = func.preds(Block::EXIT).to_vec();
    for &block in blocks {
        if let Terminator::Return(value) = func.terminator(block) {
            print(func, block, value.as_slice(), func.terminator_pos(block));
            func.replace_terminator(block, Terminator::Return(None));
        }
    }
    let (outputs, params) = (func.outputs().to_vec(), func.block_params(Block::EXIT).to_vec());
    let end = func.new_block_before(Block::EXIT);
    params.iter().for_each(|&param| func.add_param(end, param, |_| Operand::ZERO));
    for edge in ends {
        let (source, args) = (func.source(edge), func.args(edge).to_vec());
        if func.terminator(source) == Terminator::Halt {
            func.jump(source, end, &args);
        } else {
            // A `return` cannot be moved, and has printed its own result.
            _ = func.redirect(edge, end, &args);
        }
    }
    func.retain_params(Block::EXIT, |_, _| false);
    Raw(func).set_outputs(Vec::new());
    func.jump(end, Block::EXIT, &[]);
    print(func, end, &outputs.into_iter().map(Operand::from).collect::<Vec<_>>(), Pos::NONE);
}
