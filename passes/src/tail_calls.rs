//! Turns calls of a function to itself in tail position into a loop.
//!
//! ```text
//!   f(n):  …  r = call f(m);  return n * r   ⇒   f(n):  top(n, total):  …  goto top(m, total * n)
//! ```
//!
//! `return n * f(…)` and `return n + f(…)` count too, since wrapping sums and products may be
//! reordered: they collect in an accumulator. A function with objects in its frame is left alone,
//! because each call needs its own. Needs SSA. Linear.

use cfgopt_ir::{
    BinaryOp, Block, Builtin, Call, Const, Function, Inst, Operand, Raw, Stmt, Storage, Symbols, Table,
    Terminator, Type, Unassigned, Var,
};

use crate::{Context, Needs, Pass, copyprop};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("tail-calls", "Turn self tail calls into loops, with an accumulator if need be", run)
        .needs(Needs::Ssa)
        .then(copyprop::pass())
}

struct TailCall {
    block: Block,
    /// Its index in the block.
    index: usize,
    call: Call,
    /// What is done to its result before that is returned.
    then: Option<(BinaryOp, Operand)>,
}

impl TailCall {
    fn stmt(&self, func: &Function) -> Stmt {
        func.stmts(self.block)[self.index]
    }
}

#[derive(Clone, Copy)]
struct Accumulator {
    op: BinaryOp,
    so_far: Var,
}

impl Accumulator {
    /// Takes `value` in, at the end of `block`.
    fn with(self, func: &mut Function, block: Block, value: Operand) -> Operand {
        let dest = func.new_version(self.so_far);
        func.push(
            block,
            Inst::Binary { op: self.op, dest, lhs: self.so_far.into(), rhs: value },
            func.terminator_pos(block),
        );
        dest.into()
    }
}

fn run(func: &mut Function, symbols: &Symbols, context: &mut Context<'_>) {
    let mut calls: Vec<TailCall> = func.blocks().filter_map(|block| find(func, symbols, block)).collect();
    if context.explains() {
        tell_other_calls(func, &calls, context);
    }
    if calls.is_empty() {
        return;
    }
    if func.unassigned() == Unassigned::Input
        || func.vars().any(|var| matches!(func[var].storage, Storage::Addressed | Storage::Spilled))
        || func.pooled_consts().any(|constant| matches!(constant, Const::Array(_)))
        || func
            .all_stmts()
            .any(|stmt| matches!(stmt.inst, Inst::Builtin { op: Builtin::Slot | Builtin::Alloca, .. }))
        // A struct that a call returns lies in the frame too.
        || func.vars().any(|var| func[var].ty.layout().is_some())
        || func.returns_twice
    {
        for call in calls {
            let stmt = call.stmt(func);
            context.declined(func, stmt.pos, "calls kept because each needs its own memory", |say| {
                format!("{} stays a call: each call needs objects of its own", say.code(stmt.inst))
            });
        }
        return;
    }
    let op = calls.iter().find_map(|call| call.then).map(|(op, _)| op);
    calls.retain(|call| call.then.is_none_or(|(own, _)| Some(own) == op));
    for call in &calls {
        let stmt = call.stmt(func);
        context.changed(func, stmt.pos, "calls turned into jumps", |say| {
            let reason = match call.then {
                None => "its result is returned at once",
                Some(_) => "only one operation follows, and an accumulator can do that beforehand",
            };
            format!("turned {} into a jump to the start: {reason}", say.code(stmt.inst))
        });
    }

    let entry = func.succs(Block::ENTRY)[0];
    let start = Raw(func).block_ending(entry);
    let header = func.split_block(start, 0);
    let accumulator = op.map(|op| Accumulator { op, so_far: func.new_temp(Type::INT) });
    let params = func.params().to_vec();
    let versions: Vec<Var> = params.iter().map(|&param| func.new_version(param)).collect();
    for &version in versions.iter().chain(accumulator.as_ref().map(|accumulator| &accumulator.so_far)) {
        func.add_param(header, version, |_| Operand::ZERO);
    }
    for TailCall { block, index, call, then } in calls {
        let mut args = func.operands(call.args).to_vec();
        func.truncate(block, index);
        args.extend(accumulator.map(|accumulator| match then {
            Some((_, value)) => accumulator.with(func, block, value),
            None => accumulator.so_far.into(),
        }));
        func.jump(block, header, &args);
    }
    if let Some(accumulator) = accumulator {
        accumulate_results(func, accumulator);
    }

    // Only the way in still reads the parameters themselves.
    let mut renamed: Table<Var, Var> = func.vars().collect();
    for (&param, version) in params.iter().zip(versions) {
        renamed[param] = version;
    }
    Raw(func).map_vars(|var| renamed[var]);
    let neutral = op.map(|op| if op == BinaryOp::Mul { Operand::ONE } else { Operand::ZERO });
    func.set_args(
        func.succs(start)[0],
        &params.into_iter().map(Operand::from).chain(neutral).collect::<Vec<_>>(),
    );
}

/// Tells of the function's calls to itself that are not among `tail_calls`.
fn tell_other_calls(func: &Function, tail_calls: &[TailCall], context: &Context<'_>) {
    let mut last = func.block_table(None);
    for call in tail_calls {
        last[call.block] = Some(call.index);
    }
    for block in func.blocks() {
        for (index, stmt) in func.stmts(block).iter().enumerate() {
            if let Inst::Call(call) = stmt.inst
                && func.symbol_of(call.callee).is_some_and(|callee| Some(callee) == func.symbol())
                && last[block] != Some(index)
            {
                context.declined(func, stmt.pos, None, |say| {
                    format!("{} stays a call: the function has more to do after it", say.code(stmt.inst))
                });
            }
        }
    }
}

/// Running off the end returns 0, which the accumulator has to see too.
fn accumulate_results(func: &mut Function, accumulator: Accumulator) {
    for edge in func.preds(Block::EXIT).to_vec() {
        let (block, value) = match func.terminator(func.source(edge)) {
            Terminator::Return(value) => (func.source(edge), value),
            other if other.leaves() => continue,
            _ => (Raw(func).block_ending(edge), None),
        };
        let total = accumulator.with(func, block, value.unwrap_or(Operand::ZERO));
        func.terminate(block, Terminator::Return(Some(total)), func.terminator_pos(block), &[Block::EXIT]);
    }
}

/// The call to the function itself with which `block` ends it, if there is one.
fn find(func: &Function, symbols: &Symbols, block: Block) -> Option<TailCall> {
    let stmts = func.stmts(block);
    let index = (stmts.len().saturating_sub(2)..stmts.len())
        .rfind(|&index| matches!(stmts[index].inst, Inst::Call(_)))?;
    let Inst::Call(call) = stmts[index].inst else { return None };
    let (_, signature) =
        symbols.direct_callee(func, call).filter(|&(callee, _)| Some(callee) == func.symbol())?;
    if signature.is_variadic || signature.has_structs() {
        return None;
    }
    let (returned, result) = (returned_value(func, block)?, call.dest.map(Operand::from));
    let then = match stmts.get(index + 1).map(|stmt| stmt.inst) {
        // A function that returns one constant everywhere returns it from the call too.
        None if returned == result && result.is_some() || returns_only(func, returned) => None,
        Some(Inst::Binary { op: op @ (BinaryOp::Add | BinaryOp::Mul), dest, lhs, rhs })
            if returned == Some(dest.into()) && lhs != rhs && signature.result == Some(Type::INT) =>
        {
            Some((op, [(lhs, rhs), (rhs, lhs)].into_iter().find(|&(own, _)| Some(own) == result)?.1))
        }
        _ => return None,
    };
    Some(TailCall { block, index, call, then })
}

/// What the function returns, if it does so straight after the statements of `block`.
fn returned_value(func: &Function, block: Block) -> Option<Option<Operand>> {
    let edge = match func.terminator(block) {
        Terminator::Return(value) => return Some(value),
        _ => func.jump_edge(block).filter(|&edge| !func.is_preserved(edge))?,
    };
    let next = func.target(edge);
    match func.terminator(next) {
        _ if !func.stmts(next).is_empty() => None,
        Terminator::Return(value) => Some(value.map(|value| {
            func.block_params(next)
                .iter()
                .position(|&param| value == param.into())
                .map_or(value, |index| func.args(edge)[index])
        })),
        Terminator::Open => Some(None),
        _ => func.jump_edge(next).filter(|&onward| func.target(onward) == Block::EXIT).map(|_| None),
    }
}

fn returns_only(func: &Function, value: Option<Operand>) -> bool {
    const MAX_RETURNS: usize = 64;
    let value = value.unwrap_or(Operand::ZERO);
    let agrees = |block| match func.terminator(block) {
        Terminator::Return(Some(other)) => other == value,
        Terminator::Halt | Terminator::Throw(_) | Terminator::Unreachable => true,
        _ => value == Operand::ZERO,
    };
    value.is_const()
        && func.preds(Block::EXIT).len() <= MAX_RETURNS
        && func.pred_blocks(Block::EXIT).all(agrees)
}
