//! Runs the calls whose arguments are all literals, and a `main` that needs none of its own, and leaves only
//! their output and result.
//!
//! ```text
//!   x = call gcd(12, 18)    ⇒    x = 6
//! ```
//!
//! It is for targets where each instruction counts. Needs SSA. Linear, besides a fixed number of steps for
//! the whole module.

mod machine;

use cfgopt_ir::{Block, Format, Function, Inst, InstId, Module, Pos, Stmt, Terminator, Type};
use cfgopt_target::Description;

use self::machine::{Machine, Outcome, Value};
use crate::{At, Context, Needs, Param, Pass};

const STEPS: Param = Param {
    name: "steps",
    default: 400_000,
    max: 1 << 24,
    summary: "the most statements to run in all; one call may take half of what is left",
};

pub(crate) fn pass() -> Pass {
    Pass::on_module("precompute", "Where instructions are counted: run the calls that need no input", run)
        .param(STEPS)
        .needs(Needs::Ssa)
        .only_for(|target| target.costs.counts_instructions)
}

fn run(module: &mut Module, context: &mut Context<'_>) {
    let mut machine = Machine::new(module, context.target, context.get(STEPS));
    let main = module.functions.iter().position(|func| func.name() == "main" && !func.is_fragment());
    let whole = main.and_then(|main| {
        let func = &module.functions[main];
        let outcome = machine.run(func.symbol()?, &vec![Value::Unknown; func.params().len()])?;
        Some((main, outcome))
    });
    let mut calls = Vec::new();
    for (index, func) in module.functions.iter().enumerate() {
        for block in func.blocks() {
            let outcome = |id: InstId| Some((id, run_call(&mut machine, module, func, func[id].inst)?));
            let known: Vec<(InstId, Outcome)> = func.inst_ids(block).filter_map(outcome).collect();
            calls.extend((!known.is_empty()).then_some((index, block, known)));
        }
    }
    let replaced = whole.filter(|(main, outcome)| {
        let result = module.symbols.result_of(&module.functions[*main]);
        replace_body(&mut module.functions[*main], result, outcome, context).is_some()
    });
    for (index, block, known) in calls {
        if replaced.as_ref().is_none_or(|&(main, _)| main != index) {
            replace_calls(&mut module.functions[index], block, &known, context);
        }
    }
}

fn run_call(machine: &mut Machine<'_>, module: &Module, func: &Function, inst: Inst) -> Option<Outcome> {
    let Inst::Call(call) = inst else { return None };
    let (callee, _) = module.symbols.direct_callee(func, call)?;
    let args = func.operands(call.args).iter().map(|&arg| func.word_of(arg).map(Value::Word));
    machine.run(callee, &args.collect::<Option<Vec<_>>>()?)
}

/// The statements that print the output, if the target can write all its values.
fn prints(func: &mut Function, outcome: &Outcome, pos: Pos, target: &Description) -> Option<Vec<Stmt>> {
    let print = |line: &Vec<(i64, Type)>| {
        let args =
            line.iter().map(|&(word, ty)| target.literal(func, word, ty)).collect::<Option<Vec<_>>>()?;
        Some(Stmt { inst: Inst::Print { format: Format::default(), args: func.new_operands(&args) }, pos })
    };
    outcome.lines.iter().map(print).collect()
}

fn replace_body(
    func: &mut Function,
    result: Option<Type>,
    outcome: &Outcome,
    context: &Context<'_>,
) -> Option<()> {
    if func.blocks().count() <= 1 && func.all_stmts().all(|stmt| matches!(stmt.inst, Inst::Print { .. })) {
        return None;
    }
    let stmts = prints(func, outcome, func.pos, context.target)?;
    let result = match outcome.result {
        Some(value) => Some(context.target.literal(func, value.word()?, result?)?),
        None => None,
    };
    context.changed(func, At::Function, "programs run", |_| {
        format!("replaced all its code by its output: it needs no input, and ends in {} steps", outcome.steps)
    });
    let (old, block) = (func.blocks().collect::<Vec<_>>(), func.new_block_before(Block::EXIT));
    func.set_stmts(block, &stmts);
    let end = result.map_or(Terminator::Jump, |result| Terminator::Return(Some(result)));
    func.terminate(block, end, func.pos, &[Block::EXIT]);
    func.jump(Block::ENTRY, block, &[]);
    func.remove_blocks(&old);
    Some(())
}

fn replace_calls(func: &mut Function, block: Block, known: &[(InstId, Outcome)], context: &Context<'_>) {
    let (mut stmts, mut known) = (Vec::new(), known.iter().peekable());
    for id in func.inst_ids(block) {
        let outcome = known.next_if(|&&(own, _)| own == id);
        match outcome.and_then(|(_, outcome)| replacement(func, func[id], outcome, context.target)) {
            Some(new) => {
                context.changed(func, id, "calls run", |say| {
                    format!(
                        "ran {}, and left its output and result: it needs no input",
                        say.code(func[id].inst)
                    )
                });
                stmts.extend(new);
            }
            None => stmts.push(func[id]),
        }
    }
    func.set_stmts(block, &stmts);
}

fn replacement(
    func: &mut Function,
    call: Stmt,
    outcome: &Outcome,
    target: &Description,
) -> Option<Vec<Stmt>> {
    let mut stmts = prints(func, outcome, call.pos, target)?;
    if let Some(dest) = call.inst.dest() {
        let src = target.literal(func, outcome.result?.word()?, func[dest].ty)?;
        stmts.push(Stmt { inst: Inst::Copy { dest, src }, ..call });
    }
    Some(stmts)
}
