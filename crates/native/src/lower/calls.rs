//! Restates the structs that calls pass and return as the [convention](crate::convention) has them, and
//! marks the `...` of every variadic call.
//!
//! Afterwards a call whose destination is a struct has a first argument more, which says where to put it.

use cfgopt_ir::{Block, Builtin, Call, Cursor, Declaration, Function, Inst, Layout, Module, Operand, Raw};
use cfgopt_ir::{Signature, Symbols, Terminator, Type, UnaryOp, Var};

use super::frame::lasting_temp;
use super::variadic;
use crate::convention::{Arguments, Convention, Passed, Piece, stack_words};

/// What a lowered function is declared to give for `result`, and whether a first parameter says where to
/// write that.
fn lowered_result(convention: Convention, result: Option<Type>) -> (Option<Type>, bool) {
    let is_written = result.and_then(Type::layout).is_some_and(|layout| convention.pieces(layout).is_none());
    (if is_written && convention.returns_address() { Some(Type::INT) } else { result }, is_written)
}

/// What is in use before the first argument, of a function that gives `result`.
fn first_arguments(convention: Convention, result: Option<Type>) -> Arguments {
    let mut arguments = Arguments::new(convention);
    if convention.returns_address() && lowered_result(convention, result).1 {
        arguments.place(Type::INT);
    }
    arguments
}

/// Places the next argument, and says how if it is a struct.
fn place(arguments: &mut Arguments, ty: Type) -> Option<(Layout, Passed)> {
    let Some(layout) = ty.layout() else {
        arguments.place(ty);
        return None;
    };
    Some((layout, arguments.place_struct(layout)))
}

/// The types of what stands for a struct.
fn types(passed: &Passed) -> Vec<Type> {
    match passed {
        Passed::Pieces { padding, pieces } => {
            padding.iter().copied().chain(pieces.iter().map(|piece| piece.ty)).collect()
        }
        &Passed::OnStack { words, is_padded } => {
            is_padded.then(|| stack_words(8, 8)).into_iter().chain([words]).map(Type::from).collect()
        }
        Passed::Address => vec![Type::INT],
    }
}

/// Makes the signatures agree with the functions and calls, once all those are lowered.
pub(super) fn signatures(module: &mut Module, convention: Convention) {
    for symbol in module.symbols.iter().map(|(symbol, ..)| symbol).collect::<Vec<_>>() {
        if let Declaration::Function(signature) | Declaration::Extern { signature, .. } =
            &mut module.symbols[symbol]
            && (signature.has_structs() || takes_list(signature, convention))
        {
            let (result, is_written) = lowered_result(convention, signature.result);
            let mut arguments = first_arguments(convention, signature.result);
            let mut params = Vec::from_iter(is_written.then_some(Type::INT));
            for &ty in &signature.params {
                params.extend(place(&mut arguments, ty).map_or(vec![ty], |(_, passed)| types(&passed)));
            }
            let takes_list = takes_list(signature, convention);
            params.extend(takes_list.then_some(Type::INT));
            *signature = Signature { params, result, is_variadic: signature.is_variadic && !takes_list };
        }
    }
}

/// Whether its `...` becomes one more parameter.
fn takes_list(signature: &Signature, convention: Convention) -> bool {
    signature.is_variadic && convention == Convention::Wasm
}

/// Every way out of the function must be a `return`.
pub(super) fn function(func: &mut Function, symbols: &Symbols, convention: Convention) {
    let changes = |call: Call| {
        let mut values = func.operands(call.args).iter().copied().chain(call.dest.map(Operand::from));
        values.any(|value| func.type_of(value).layout().is_some())
            || convention == Convention::Wasm && func.fixed_arguments(call.args).is_some()
            || declared(func, call, symbols).is_some_and(|callee| callee.is_variadic || callee.has_structs())
    };
    if func.all_stmts().any(|stmt| matches!(stmt.inst, Inst::Call(call) if changes(call))) {
        let inst = |at: &mut Cursor<'_>, inst| match inst {
            Inst::Call(call) => lower_call(at, call, symbols, convention),
            _ => at.push(inst),
        };
        Cursor::rewrite(func, inst, |_| {});
    }
    let Some(signature) = func.symbol().and_then(|own| symbols[own].signature()) else { return };
    if signature.has_structs() {
        lower_definition(func, signature.result, convention);
    }
    if takes_list(signature, convention) {
        variadic::receive_list(func);
    }
}

fn declared<'a>(func: &Function, call: Call, symbols: &'a Symbols) -> Option<&'a Signature> {
    symbols[func.symbol_of(call.callee)?].signature()
}

fn lower_call(at: &mut Cursor<'_>, call: Call, symbols: &Symbols, convention: Convention) {
    let (given, declared) = (at.func.operands(call.args).to_vec(), declared(at.func, call, symbols));
    let variadic = declared.filter(|signature| signature.is_variadic);
    let fixed = at.func.fixed_arguments(call.args).or(variadic.map(|signature| signature.params.len()));
    let result = call.dest.map(|dest| at.func[dest].ty).or(declared.and_then(|signature| signature.result));
    let room = result.and_then(Type::layout).map(|layout| room_for(at, layout));

    let (named, unnamed) = given.split_at(fixed.unwrap_or(usize::MAX).min(given.len()));
    let (mut arguments, mut args) = (first_arguments(convention, result), Vec::from_iter(room));
    for &arg in named {
        pass(at, &mut arguments, arg, &mut args);
    }
    let mut fixed = fixed.map(|_| args.len());
    arguments.end_fixed();
    for &arg in unnamed {
        pass(at, &mut arguments, arg, &mut args);
    }
    if let Some(fixed) = fixed.take_if(|_| convention == Convention::Wasm) {
        let list = variadic::list_of(at, &args.split_off(fixed));
        args.push(list);
    }
    let args = at.func.new_arguments(&args, fixed);
    let Some(room) = room else { return at.push(Inst::Call(Call { args, ..call })) };
    let unread = lowered_result(convention, result).0.map(|ty| at.func.new_temp(ty));
    at.push(Inst::Call(Call { dest: unread.into(), args, ..call }));
    if let Some(dest) = call.dest.expand() {
        at.push(Inst::Unary { op: UnaryOp::AsInt, dest, arg: room });
    }
}

/// Adds to `args` what stands for `arg`.
fn pass(at: &mut Cursor<'_>, arguments: &mut Arguments, arg: Operand, args: &mut Vec<Operand>) {
    let Some((layout, passed)) = place(arguments, at.func.type_of(arg)) else { return args.push(arg) };
    match passed {
        Passed::Pieces { padding, pieces } => {
            args.extend(padding.into_iter().map(|ty| at.func.zero(ty)));
            let source = readable(at, arg, layout, reach(&pieces));
            for Piece { offset, ty } in pieces {
                let offset = at.func.int(offset.into());
                args.push(at.load(ty, source, offset));
            }
        }
        Passed::OnStack { words, is_padded } => {
            let source = readable(at, arg, layout, layout.size().next_multiple_of(8));
            for words in is_padded.then(|| stack_words(8, 8)).into_iter().chain([words]) {
                args.push(at.unary(UnaryOp::AsInt, words.into(), source));
            }
        }
        Passed::Address => args.push(copy_of(at, arg, layout)),
    }
}

fn lower_definition(func: &mut Function, result: Option<Type>, convention: Convention) {
    let room = lowered_result(convention, result).1.then(|| lasting_temp(func));
    let entry = func.succs(Block::ENTRY)[0];
    let mut at = Cursor { block: Raw(func).interpose(entry), pos: func.pos, func };
    let (mut arguments, mut params) = (first_arguments(convention, result), Vec::from_iter(room));
    for param in at.func.params().to_vec() {
        match place(&mut arguments, at.func[param].ty) {
            Some((layout, passed)) => params.extend(receive(&mut at, param, layout, &passed)),
            None => params.push(param),
        }
    }
    Raw(at.func).set_params(params);

    let Some(layout) = result.and_then(Type::layout) else { return };
    // What `alloca` gave is freed before the back end loads the pieces.
    let allocates =
        at.func.all_stmts().any(|stmt| matches!(stmt.inst, Inst::Builtin { op: Builtin::Alloca, .. }));
    for block in at.func.pred_blocks(Block::EXIT).collect::<Vec<_>>() {
        let Terminator::Return(value) = at.func.terminator(block) else { continue };
        (at.block, at.pos) = (block, at.func.terminator_pos(block));
        let value = match (value.filter(|value| !value.is_const()), room) {
            (Some(value), Some(room)) => {
                copy(&mut at, room.into(), value, layout);
                room.into()
            }
            (None, Some(room)) => room.into(),
            (Some(value), None) if allocates => copy_of(&mut at, value, layout),
            (Some(value), None) => {
                readable(&mut at, value, layout, reach(&convention.pieces(layout).unwrap_or_default()))
            }
            (None, None) => room_for(&mut at, layout),
        };
        at.func.replace_terminator(block, Terminator::Return(Some(value)));
    }
}

/// Makes the parameters that stand for a struct, and gives `dest` its address.
fn receive(at: &mut Cursor<'_>, dest: Var, layout: Layout, passed: &Passed) -> Vec<Var> {
    let params: Vec<Var> = types(passed).into_iter().map(|ty| at.func.new_temp(ty)).collect();
    let arg = match passed {
        Passed::Pieces { padding, pieces } => {
            let room = room_for(at, layout);
            for (piece, &param) in pieces.iter().zip(&params[padding.len()..]) {
                let offset = at.func.int(piece.offset.into());
                at.store(room, offset, param.into());
            }
            room
        }
        Passed::OnStack { .. } | Passed::Address => params[params.len() - 1].into(),
    };
    at.push(Inst::Unary { op: UnaryOp::AsInt, dest, arg });
    params
}

/// A new slot that holds a struct, and the whole of its last piece.
pub(super) fn room_for(at: &mut Cursor<'_>, layout: Layout) -> Operand {
    at.slot(layout.size().next_multiple_of(8), layout.align().max(8))
}

pub(super) fn copy(at: &mut Cursor<'_>, to: Operand, from: Operand, layout: Layout) {
    let size = at.func.int(layout.size().into());
    at.builtin(Builtin::MemCopy, None, &[to, from, size]);
}

fn copy_of(at: &mut Cursor<'_>, value: Operand, layout: Layout) -> Operand {
    let room = room_for(at, layout);
    copy(at, room, value, layout);
    room
}

fn reach(pieces: &[Piece]) -> u32 {
    pieces.last().map_or(0, |piece| piece.end())
}

/// An address at which the struct is, and `bytes` may be read. The struct itself may end where a page does.
fn readable(at: &mut Cursor<'_>, value: Operand, layout: Layout, bytes: u32) -> Operand {
    if bytes > layout.size() { copy_of(at, value, layout) } else { value }
}
