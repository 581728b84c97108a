//! Restates a function in what a target has. Each rule spells one thing out in terms of others, which go
//! through the rules again. Needs ordinary variables. Linear.

mod machine;
mod operators;
mod zeros;

use cfgopt_ir::{Addressing, BinaryOp, Block, Call, Condition, Cursor, Function, Inst, Operand, Operands};
use cfgopt_ir::{Promises, Raw, Set, Symbols, Terminator, Type, Var};

use self::operators::Operators;
use crate::{Description, Truth};

pub fn legalise(func: &mut Function, symbols: &Symbols, promises: Promises, target: &Description) {
    let truths = truths(func);
    if target.truth == Truth::Bool {
        make_bools(func, &truths);
    }
    let needs_zeros = !target.has_zeros && !promises.needs_no_zeros;
    if needs_zeros && let Some(result) = symbols.result_of(func) {
        zeros::return_at_the_end(func, result);
    }
    let operators = Operators { target, truths, splits_literals: !promises.tolerates_rounded_literals };
    let rules = Rules { symbols, target, operators, zeroes_cells: needs_zeros };
    Cursor::rewrite(func, |at, inst| rules.inst(at, inst), |at| rules.terminator(at));
    if !target.has_zeros {
        zeros::initialise_variables(func, target);
    }
}

/// The variables that only ever hold 0 or 1. A `bool` need not: one that is loaded holds whatever was stored.
fn truths(func: &Function) -> Set<Var> {
    let mut truths = func.var_set();
    let defs = || func.blocks().flat_map(|block| func.insts_and_call(block)).map(|(inst, _)| inst);
    truths.extend(
        defs().filter(Inst::gives_truth).filter_map(|inst| inst.dest()).filter(|&var| func.is_register(var)),
    );
    let others = defs().filter(|inst| !inst.gives_truth()).filter_map(|inst| inst.dest());
    let inputs = func.inputs().iter().map(|input| input.var);
    for var in others.chain(inputs).chain(func.params().iter().copied()) {
        truths.remove(var);
    }
    truths
}

/// Makes a `bool` of each of `truths` that is only tested, and never used as a number.
fn make_bools(func: &mut Function, truths: &Set<Var>) {
    let mut numbers = func.var_set();
    let mut number = |operand: Operand| numbers.extend(operand.var());
    for block in func.blocks() {
        for stmt in func.stmts(block) {
            let compares = matches!(stmt.inst, Inst::Binary { op, .. } if op.is_comparison());
            if compares || !stmt.inst.gives_truth() {
                func.each_operand(&stmt.inst, &mut number);
            }
        }
        match func.terminator(block) {
            Terminator::Branch(test)
                if let (BinaryOp::Eq | BinaryOp::Ne, _, Operand::ZERO) = test.comparison() => {}
            _ => func.each_terminator_operand(block, &mut number),
        }
    }
    for var in truths.iter().filter(|&var| !numbers.contains(var)) {
        Raw(func).set_type(var, Type::BOOL);
    }
}

struct Rules<'a> {
    symbols: &'a Symbols,
    target: &'a Description,
    operators: Operators<'a>,
    zeroes_cells: bool,
}

impl Rules<'_> {
    fn inst(&self, at: &mut Cursor<'_>, inst: Inst) {
        let operators = &self.operators;
        let legal = match inst {
            Inst::Unary { op, dest, arg } => return operators.unary(at, op, dest, arg),
            Inst::Binary { op, dest, lhs, rhs } => return operators.binary(at, op, dest, lhs, rhs),
            Inst::Copy { dest, src } => Inst::Copy { dest, src: operators.value(at, src) },
            Inst::Load { dest, base, index, .. } if !self.target.has_indexing => {
                let base = self.address(at, base, index);
                Inst::Load { addressing: Addressing::Pointer, dest, base, index: Operand::ZERO }
            }
            Inst::Store { base, index, value, .. } if !self.target.has_indexing => {
                let (base, value) = (self.address(at, base, index), operators.value(at, value));
                Inst::Store { addressing: Addressing::Pointer, base, index: Operand::ZERO, value }
            }
            Inst::Alloc { dest, cells }
                if self.zeroes_cells
                    && let Some(cell) = at.func[dest].ty.pointee() =>
            {
                return self.alloc_zeroed(at, dest, cells, cell);
            }
            Inst::Print { format, args } => Inst::Print { format, args: self.values(at, args) },
            Inst::Call(call) => return self.call(at, call),
            _ => inst,
        };
        at.push(legal);
    }

    fn values(&self, at: &mut Cursor<'_>, list: Operands) -> Operands {
        if at.func.operands(list).iter().all(|operand| !operand.is_const()) {
            return list;
        }
        let mut values = at.func.operands(list).to_vec();
        for value in &mut values {
            *value = self.operators.value(at, *value);
        }
        at.func.new_arguments(&values, at.func.fixed_arguments(list))
    }

    fn address(&self, at: &mut Cursor<'_>, base: Operand, index: Operand) -> Operand {
        if index == Operand::ZERO { base } else { self.operators.compute(at, BinaryOp::Add, base, index) }
    }

    /// A call has a destination exactly if its callee has a result.
    fn call(&self, at: &mut Cursor<'_>, call: Call) {
        let call = Call { args: self.values(at, call.args), ..call };
        let signature = at.func.symbol_of(call.callee).and_then(|callee| self.symbols[callee].signature());
        match (call.dest.expand(), signature.map(|signature| signature.result)) {
            (None, Some(Some(ty))) if self.target.truth == Truth::Bool => {
                let unused = at.func.new_temp(ty);
                at.push(Inst::Call(call).with_dest(unused));
            }
            (Some(dest), Some(None)) => {
                at.push(Inst::Call(Call { dest: None.into(), ..call }));
                let zero = at.func.zero(at.func[dest].ty);
                at.copy(dest, zero);
            }
            _ => at.push(Inst::Call(call)),
        }
    }

    /// One cell more is allocated, since a target may refuse none. There is no zero to put in a pointer.
    fn alloc_zeroed(&self, at: &mut Cursor<'_>, dest: Var, cells: Operand, cell: Type) {
        let index = at.func.new_temp(Type::INT);
        self.operators.binary(at, BinaryOp::Add, index, cells, Operand::ONE);
        at.push(Inst::Alloc { dest, cells: index.into() });
        if cell.is_pointer() {
            return;
        }
        let value = at.func.zero(cell);
        at.repeat_while(
            |at| self.operators.condition(at, (BinaryOp::Gt, index.into(), Operand::ZERO)).0,
            |at| {
                self.operators.binary(at, BinaryOp::Sub, index, index.into(), Operand::ONE);
                self.inst(
                    at,
                    Inst::Store {
                        addressing: Addressing::Index,
                        base: dest.into(),
                        index: index.into(),
                        value,
                    },
                );
            },
        );
    }

    fn terminator(&self, at: &mut Cursor<'_>) {
        match at.func.terminator(at.block) {
            Terminator::Branch(test) if self.target.truth == Truth::Bool => {
                match self.operators.condition(at, test.comparison()) {
                    (test, false) => at.func.replace_terminator(at.block, Terminator::Branch(test)),
                    (opposite, true) => Raw(at.func).invert_branch(at.block, opposite),
                }
            }
            Terminator::Return(Some(value)) => {
                let value = self.operators.value(at, value);
                at.func.replace_terminator(at.block, Terminator::Return(Some(value)));
            }
            Terminator::Switch { value, cases } if !self.target.has_switch => self.switch(at, value, cases),
            _ => {}
        }
    }

    /// ```text
    ///   switch x [1: A, 2: B] default C   ⇒   if x == 1 goto A; if x == 2 goto B; goto C
    /// ```
    fn switch(&self, at: &mut Cursor<'_>, value: Operand, cases: Operands) {
        let (value, cases) = (self.operators.number(at, value), at.func.operands(cases).to_vec());
        let targets: Vec<Block> = at.func.succ_blocks(at.block).collect();
        for (&case, &target) in cases.iter().zip(&targets) {
            let (matches, _): (Condition, _) = self.operators.condition(at, (BinaryOp::Eq, value, case));
            let next = at.func.new_block_after(at.block);
            at.terminate(Terminator::Branch(matches), &[target, next]);
            at.block = next;
        }
        at.terminate(Terminator::Jump, &targets[cases.len()..]);
    }
}
