//! Spells out the statements and terminators that need the runtime, once the legaliser has done the rest.

use cfgopt_ir::{
    Address, BinaryOp, Block, Call, Condition, Const, Cursor, Declaration, EntityRef, Function, Inst, Module,
    Operand, Pos, Raw, Symbol, Symbols, Terminator, Type, Var,
};
use rustc_hash::FxHashSet;

use super::boundary::call_c;
use super::exceptions::Exceptions;
use super::runtime::{Runtime, assign_word, line};

const ZERO: Operand = Operand::ZERO;
/// An undeclared array has this many cells on each side of cell 0. Only those that are used take memory.
const OPEN_ARRAY_REACH: i64 = 1 << 24;
/// The largest object that is cut from a chunk.
const MAX_SMALL_CELLS: i64 = 256;

pub(super) struct Lowering<'a> {
    runtime: &'a Runtime,
    exceptions: Exceptions,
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
        own_functions: usize,
        is_library: bool,
    ) -> Self {
        let frees = |func: &Function| func.all_stmts().any(|stmt| matches!(stmt.inst, Inst::Free { .. }));
        let is_foreign = |(symbol, _, declared): (_, _, &Declaration)| {
            matches!(declared, Declaration::Extern { .. }) && runtime.c_name(symbol).is_none()
        };
        let never_frees = !(is_library
            || module.functions[..own_functions].iter().any(frees)
            || module.symbols.iter().any(is_foreign));
        Self {
            runtime,
            exceptions,
            never_frees,
            own: module.functions[..own_functions].iter().filter_map(Function::symbol).collect(),
        }
    }

    fn is_own(&self, func: &Function) -> bool {
        func.symbol().is_some_and(|symbol| self.own.contains(&symbol))
    }

    pub(super) fn function(&self, func: &mut Function, symbols: &Symbols) {
        // Every way out becomes a `return`, before which the undeclared arrays can be freed.
        for edge in func.preds(Block::EXIT).to_vec() {
            if !func.terminator(func.source(edge)).leaves() {
                let end = Raw(func).block_ending(edge);
                func.terminate(end, Terminator::Return(None), Pos::NONE, &[Block::EXIT]);
            }
        }
        Cursor::rewrite(func, |at, inst| self.inst(at, symbols, inst), |at| self.terminator(at, symbols));
        Raw(func).recount_taken_addresses(&[]);
        self.open_arrays(func, symbols);
    }

    fn open_arrays(&self, func: &mut Function, symbols: &Symbols) {
        for array in
            func.pooled_consts().filter(|constant| matches!(constant, Const::Array(_))).collect::<Vec<_>>()
        {
            let (name, base) = (func.constant(array), func.new_temp(Type::INT));
            func.map_all_operands(|operand| if operand == name { base.into() } else { operand });
            let entry = func.succs(Block::ENTRY)[0];
            let mut at = Cursor { block: Raw(func).interpose(entry), pos: func.pos, func };
            let args = [at.func.int(2 * OPEN_ARRAY_REACH), line(&mut at)];
            let cells = self.runtime.call(&mut at, "rt.alloc", &args);
            let middle = at.compute_with(BinaryOp::Add, cells, OPEN_ARRAY_REACH);
            at.copy(base, middle);
            for block in at.func.pred_blocks(Block::EXIT).collect::<Vec<_>>() {
                if let Terminator::Return(_) = at.func.terminator(block) {
                    at.block = block;
                    self.inst(&mut at, symbols, Inst::Free { pointer: cells });
                }
            }
        }
    }

    fn inst(&self, at: &mut Cursor<'_>, symbols: &Symbols, inst: Inst) {
        let runtime = self.runtime;
        match inst {
            Inst::Nop => {}
            Inst::Binary { op: op @ (BinaryOp::Div | BinaryOp::Rem), dest, lhs, rhs } => {
                self.divide(at, op, dest, lhs, rhs)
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
            Inst::Free { pointer } => {
                let (callee, args) = (runtime.address(at, "c.free"), at.func.new_operands(&[pointer]));
                self.plain_call(at, symbols, Call { dest: None.into(), callee, args });
            }
            Inst::Call(call) => self.call(at, symbols, call, None),
            Inst::Catch { dest } => {
                let thrown = runtime.global(at, "rt.thrown");
                assign_word(at, dest, thrown.into());
            }
            Inst::Read { dest } => {
                let args = [runtime.parser(at, at.func[dest].ty), line(at)];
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
                self.call(at, symbols, call, Some(targets[1]));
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
            _ => {}
        }
    }

    /// If the callee throws, the destination keeps its value, and control goes to `handler` or out.
    fn call(&self, at: &mut Cursor<'_>, symbols: &Symbols, call: Call, handler: Option<Block>) {
        if !self.exceptions.may_throw(at.func, call) || !self.is_own(at.func) {
            return self.plain_call(at, symbols, call);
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

    fn plain_call(&self, at: &mut Cursor<'_>, symbols: &Symbols, call: Call) {
        match at.func.symbol_of(call.callee).map(|symbol| (symbol, &symbols[symbol])) {
            Some((symbol, Declaration::Extern { signature, .. })) => {
                call_c(
                    at,
                    self.runtime,
                    self.runtime.c_name(symbol).unwrap_or(symbols.name(symbol)),
                    signature,
                    call,
                );
            }
            _ => at.push(Inst::Call(call)),
        }
    }

    /// A machine faults on a divisor of 0, and of -1 if the quotient overflows.
    fn divide(&self, at: &mut Cursor<'_>, op: BinaryOp, dest: Var, lhs: Operand, rhs: Operand) {
        let minus_one = at.func.int(-1);
        let by_minus_one = Inst::Binary {
            op: BinaryOp::Sub,
            dest,
            lhs: ZERO,
            rhs: if op == BinaryOp::Div { lhs } else { ZERO },
        };
        match at.func.word_of(rhs) {
            Some(-1) => at.push(by_minus_one),
            Some(1.. | ..-1) => at.push(Inst::Binary { op, dest, lhs, rhs }),
            _ if rhs.is_const() => {
                at.when(Condition::NonZero(Operand::ONE), |at| self.runtime.fault(at, "division by zero"))
            }
            _ => {
                at.when(Condition::Compare(BinaryOp::Eq, rhs, ZERO), |at| {
                    self.runtime.fault(at, "division by zero")
                });
                let is_ordinary = Condition::Compare(BinaryOp::Ne, rhs, minus_one);
                at.branch(
                    is_ordinary,
                    |at| at.push(Inst::Binary { op, dest, lhs, rhs }),
                    |at| {
                        Raw(at.func).set_cold(at.block);
                        at.push(by_minus_one);
                    },
                );
            }
        }
    }

    fn alloc(&self, at: &mut Cursor<'_>, dest: Var, cells: Operand) {
        let (runtime, line) = (self.runtime, line(at));
        let Some(count) =
            at.func.word_of(cells).filter(|count| self.never_frees && (0..=MAX_SMALL_CELLS).contains(count))
        else {
            let address = runtime.call(at, "rt.alloc", &[cells, line]);
            return at.copy(dest, address);
        };
        let [next, limit] = ["rt.next", "rt.limit"].map(|name| runtime.global(at, name));
        let end = at.compute_with(BinaryOp::Add, next.into(), count.max(1));
        at.when(Condition::Compare(BinaryOp::Gt, end, limit.into()), |at| {
            Raw(at.func).set_cold(at.block);
            runtime.call(at, "rt.new_chunk", &[line]);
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
