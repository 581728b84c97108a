//! Spells out the statements and terminators that need the runtime, once the legaliser has done the rest.

use cfgopt_ir::{
    Address, BinaryOp, Block, Builtin, Call, Condition, Const, Cursor, Declaration, EntityRef, Function,
    Inst, Module, Operand, Pos, Raw, Symbol, Symbols, Terminator, Type, UnaryOp, Var,
};
use rustc_hash::FxHashSet;

use super::boundary::c_string;
use super::exceptions::Exceptions;
use super::runtime::{Runtime, assign_word};
use super::variadic;
use crate::convention::Convention;

const ZERO: Operand = Operand::ZERO;

/// The largest object that is cut from a chunk.
const MAX_SMALL_CELLS: i64 = 256;

pub(super) struct Lowering<'a> {
    runtime: &'a Runtime,
    exceptions: Exceptions,
    convention: Convention,
    /// Whether neither the program nor any function of C could free what it allocates.
    never_frees: bool,
    /// The program's functions. Exceptions pass through no others.
    own: FxHashSet<Symbol>,
}

impl<'a> Lowering<'a> {
    /// The first `own_functions` of the module are the program's.
    pub(super) fn new(
        module: &Module,
        runtime: &'a Runtime,
        exceptions: Exceptions,
        convention: Convention,
        own_functions: usize,
        is_library: bool,
    ) -> Self {
        let frees = |func: &Function| func.all_stmts().any(|stmt| matches!(stmt.inst, Inst::Free { .. }));
        let is_foreign = |(symbol, _, declared): (_, _, &Declaration)| {
            matches!(declared, Declaration::Extern { .. }) && runtime.c_name(symbol).is_none()
        };
        let never_frees = !(is_library
            || module.symbols.iter().any(is_foreign)
            || module.functions[..own_functions].iter().any(frees));
        Self {
            runtime,
            exceptions,
            convention,
            never_frees,
            own: module.functions[..own_functions].iter().filter_map(Function::symbol).collect(),
        }
    }

    fn is_own(&self, func: &Function) -> bool {
        func.symbol().is_some_and(|symbol| self.own.contains(&symbol))
    }

    pub(super) fn function(&self, func: &mut Function, symbols: &Symbols) {
        // Every way out becomes a `return`, before which the call's memory can be freed.
        for edge in func.preds(Block::EXIT).to_vec() {
            if !func.terminator(func.source(edge)).leaves() {
                let end = Raw(func).block_ending(edge);
                func.terminate(end, Terminator::Return(None), Pos::NONE, &[Block::EXIT]);
            }
        }
        Cursor::rewrite(func, |at, inst| self.inst(at, inst, symbols), |at| self.terminator(at, symbols));
        Raw(func).recount_taken_addresses(&[]);
    }

    fn inst(&self, at: &mut Cursor<'_>, inst: Inst, symbols: &Symbols) {
        let runtime = self.runtime;
        match inst {
            Inst::Nop => {}
            Inst::Binary { op, dest, lhs, rhs } if op.divides() => self.divide(at, op, dest, lhs, rhs),
            Inst::Unary { op: UnaryOp::Bytes, dest, arg } if at.func.type_of(arg) == Type::STR => {
                let bytes = c_string(at, runtime, arg);
                at.copy(dest, bytes);
            }
            Inst::Builtin { op: Builtin::VaArg, dest, args } => {
                let (dest, list) = (dest.expect("`va_arg` has a result"), at.func.operands(args)[0]);
                variadic::next_argument(at, self.convention, dest, list);
            }

            Inst::AddressOf { dest, target: Address::Label(block) } => {
                let src = label_address(at.func, block);
                at.copy(dest, src);
            }
            Inst::AddressOf { dest, target: Address::Symbol(symbol) } => {
                let src = at.func.constant(Const::Symbol(symbol));
                at.copy(dest, src);
            }
            Inst::Alloc { dest, cells } => self.alloc(at, dest, cells),
            Inst::Free { pointer } => runtime.free(at, pointer),
            // C's own is needed only to set `errno`, which it does where the result is NaN.
            Inst::Call(call) if let Some((dest, arg)) = square_root(at.func, symbols, call) => {
                let root = at.unary(UnaryOp::Sqrt, at.func[dest].ty, arg);
                let is_nan = Condition::Compare(BinaryOp::FNe, root, root);
                at.branch(is_nan, |at| self.call(at, call, None), |at| at.copy(dest, root));
            }
            Inst::Call(call) => self.call(at, call, None),
            Inst::Catch { dest } => {
                let thrown = runtime.global(at, "rt.thrown");
                assign_word(at, dest, thrown.into());
            }
            Inst::Read { dest } => {
                let args = [runtime.parser(at, at.func[dest].ty), runtime.place(at)];
                let word = runtime.call(at, "rt.read", &args);
                assign_word(at, dest, word);
            }
            Inst::Print { format, args } => {
                for (index, (is_joined, value)) in
                    at.func.printed(format, args).collect::<Vec<_>>().into_iter().enumerate()
                {
                    if index > 0 && !is_joined {
                        runtime.put(at, b' ');
                    }
                    runtime.print(at, value);
                }
                runtime.put(at, b'\n');
            }
            _ => at.push(inst),
        }
    }

    fn terminator(&self, at: &mut Cursor<'_>, symbols: &Symbols) {
        let targets: Vec<Block> = at.func.succ_blocks(at.block).collect();
        match at.func.terminator(at.block) {
            Terminator::Invoke(call) => {
                at.terminate(Terminator::Jump, &targets[..1]);
                self.call(at, call, Some(targets[1]));
            }
            Terminator::ComputedJump(value) => {
                let mut targets = Vec::from_iter(indexmap::IndexSet::<Block>::from_iter(targets));
                let cases: Vec<Operand> =
                    targets.iter().map(|&target| label_address(at.func, target)).collect();
                let (cases, stray) = (at.func.new_operands(&cases), at.func.new_block_after(at.block));
                targets.push(stray);
                at.terminate(Terminator::Switch { value, cases }, &targets);
                at.block = stray;
                self.runtime.fault(at, "computed jump to an address that is none of its labels");
            }
            Terminator::Throw(value) => self.exceptions.throw(at, self.runtime, value),
            Terminator::Halt => self.runtime.leave(at, "rt.exit", &[ZERO]),
            Terminator::Unreachable if self.follows_exit(at, symbols) => {
                at.terminate(Terminator::Halt, &targets)
            }
            Terminator::Unreachable => self.runtime.fault(at, "`unreachable` was reached"),
            _ => {}
        }
    }

    /// Whether the block ends by calling a function of C that has no result. An `unreachable` then says that
    /// it never returns, as `exit` does not, and needs no message.
    fn follows_exit(&self, at: &Cursor<'_>, symbols: &Symbols) -> bool {
        let Some(Inst::Call(call)) = at.func.stmts(at.block).last().map(|stmt| stmt.inst) else {
            return false;
        };
        at.func.symbol_of(call.callee).is_some_and(|callee| {
            matches!(&symbols[callee], Declaration::Extern { signature, .. } if signature.result.is_none())
                && self.runtime.c_name(callee).is_none()
        })
    }

    /// If the callee throws, the destination keeps its value, and control goes to `handler` or out.
    fn call(&self, at: &mut Cursor<'_>, call: Call, handler: Option<Block>) {
        if !self.exceptions.may_throw(at.func, call) || !self.is_own(at.func) {
            return at.push(Inst::Call(call));
        }
        let result = call.dest.map(|dest| at.func.new_temp(at.func[dest].ty));
        at.push(Inst::Call(Call { dest: result.into(), ..call }));
        self.exceptions.when_thrown(at, self.runtime, |at| match handler {
            Some(handler) => {
                let flag = self.runtime.global(at, "rt.is_unwinding");
                at.copy(flag, ZERO);
                at.terminate(Terminator::Jump, &[handler]);
            }
            None => at.terminate(Terminator::Return(None), &[Block::EXIT]),
        });
        if let Some((dest, result)) = call.dest.expand().zip(result) {
            at.copy(dest, result.into());
        }
    }

    /// A machine faults on a divisor of 0, and on a signed one of -1 if the quotient overflows.
    fn divide(&self, at: &mut Cursor<'_>, op: BinaryOp, dest: Var, lhs: Operand, rhs: Operand) {
        let zero = at.func.int_as(0, at.func.scalar_of(lhs));
        let ordinary = Inst::Binary { op, dest, lhs, rhs };
        let by_minus_one = Inst::Binary {
            op: BinaryOp::Sub,
            dest,
            lhs: zero,
            rhs: if op == BinaryOp::Div { lhs } else { zero },
        };
        let refuse_zero = |at: &mut Cursor<'_>| {
            at.when(Condition::Compare(BinaryOp::Eq, rhs, ZERO), |at| {
                self.runtime.fault(at, "division by zero")
            });
        };
        let is_signed = matches!(op, BinaryOp::Div | BinaryOp::Rem);
        match at.func.word_of(rhs) {
            Some(-1) if is_signed => at.push(by_minus_one),
            Some(divisor) if divisor != 0 => at.push(ordinary),
            _ if is_signed => {
                // One test finds both.
                let successor = at.compute_with(BinaryOp::Add, rhs, 1);
                let rarely = |at: &mut Cursor<'_>| {
                    Raw(at.func).set_cold(at.block);
                    refuse_zero(at);
                    Raw(at.func).set_cold(at.block);
                    at.push(by_minus_one);
                };
                at.branch(
                    Condition::Compare(BinaryOp::UGt, successor, Operand::ONE),
                    |at| at.push(ordinary),
                    rarely,
                );
            }
            _ => {
                refuse_zero(at);
                at.push(ordinary);
            }
        }
    }

    fn alloc(&self, at: &mut Cursor<'_>, dest: Var, cells: Operand) {
        let runtime = self.runtime;
        let Some(count) =
            at.func.word_of(cells).filter(|count| self.never_frees && (0..=MAX_SMALL_CELLS).contains(count))
        else {
            let place = runtime.place(at);
            let address = runtime.call(at, "rt.alloc", &[cells, place]);
            return at.copy(dest, address);
        };
        let [next, limit] = ["rt.next", "rt.limit"].map(|name| runtime.global(at, name));
        let end = at.compute_with(BinaryOp::Add, next.into(), count.max(1));
        at.when(Condition::Compare(BinaryOp::Gt, end, limit.into()), |at| {
            Raw(at.func).set_cold(at.block);
            let place = runtime.place(at);
            runtime.call(at, "rt.new_chunk", &[place]);
        });
        let address = at.func.new_temp(Type::INT);
        at.copy(address, next.into());
        let rhs = at.func.int(count.max(1));
        at.push(Inst::Binary { op: BinaryOp::Add, dest: next, lhs: address.into(), rhs });
        at.copy(dest, address.into());
    }
}

/// A number that no other label of the program has.
fn label_address(func: &mut Function, block: Block) -> Operand {
    func.int(((func.symbol().map_or(0, Symbol::index) as i64 + 1) << 32) + block.index() as i64)
}

/// The destination and the argument, if this is a call of C's `sqrt` or `sqrtf`.
fn square_root(func: &Function, symbols: &Symbols, call: Call) -> Option<(Var, Operand)> {
    let callee = func
        .symbol_of(call.callee)
        .filter(|&callee| matches!(symbols[callee], Declaration::Extern { .. }))?;
    let ty = match symbols.name(callee) {
        "sqrt" => Type::FLOAT,
        "sqrtf" => Type::F32,
        _ => return None,
    };
    let (dest, &[arg]) = (call.dest.expand()?, func.operands(call.args)) else { return None };
    (func[dest].ty == ty && func.type_of(arg) == ty).then_some((dest, arg))
}
