//! One function as instructions: its control flow, its variables and its calls.

use std::ops::RangeInclusive;

use cfgopt_ir::{Address, Block, Builtin, Call, Const, Declaration, Function, Inst, InstId, Operand, Scalar};
use cfgopt_ir::{Terminator, Type, Var};
use cfgopt_support::budget;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use wasm_encoder::Instruction::{self, *};
use wasm_encoder::{BlockType, Ieee32, Ieee64, NameMap, ValType};

use super::layout::{Home, Layout};
use super::locals::Locals;
use super::memory::Frame;
use super::structure::{self, Step};
use super::trees::Trees;
use super::value_type;

/// Engines take 50,000 locals, but their time grows with the locals times the blocks. The rest go in the
/// frame.
const MAX_LOCALS_TIMES_BLOCKS: usize = budget(1 << 20, 0);
const LOCALS: RangeInclusive<usize> = budget(16, 3)..=10_000;
/// A shared local is named after so many of its variables.
const MAX_NAMES: usize = 3;

pub(super) struct Code {
    pub(super) function: wasm_encoder::Function,
    pub(super) local_names: NameMap,
    /// The most that a call takes of the stack in memory.
    pub(super) frame_size: u64,
}

pub(super) fn write(layout: &Layout<'_>, func: &Function) -> Code {
    let (steps, trees) = (structure::steps(func), Trees::of(func));
    let types = func.vars().map(|var| value_type(func[var].ty)).chain(Frame::LOCALS);
    let types: Vec<ValType> = types.collect();
    let params: Vec<u32> = func.params().iter().map(|param| param.as_u32()).collect();

    let translate = |evicted: &[Var]| {
        let frame = Frame::of(func, &trees, evicted);
        let mut body = Body { layout, func, trees: &trees, frame, code: Vec::new() };
        body.enter_frame();
        body.steps(&steps);
        let locals = Locals::share(&mut body.code, &types, &params);
        (body, locals)
    };
    let (mut body, mut locals) = translate(&[]);
    let limit = (MAX_LOCALS_TIMES_BLOCKS / func.all_blocks().count()).clamp(*LOCALS.start(), *LOCALS.end());
    let evicted = locals.beyond(limit).into_iter().filter(|&var| (var as usize) < func.var_count());
    let evicted: Vec<Var> = evicted.map(Var::from_u32).collect();
    if !evicted.is_empty() {
        (body, locals) = translate(&evicted);
    }
    locals.renumber(&mut body.code, types.len());
    let mut function = wasm_encoder::Function::new_with_locals_types(locals.declared());
    // Variables that now share a local need no copies between them.
    std::mem::take(&mut body.code).into_iter().for_each(|instruction| body.push(instruction));
    for instruction in &body.code {
        function.instruction(instruction);
    }
    Code { function, local_names: names(func, &locals), frame_size: body.frame.reach() }
}

fn names(func: &Function, locals: &Locals) -> NameMap {
    let (mut names, mut counts) = (NameMap::new(), FxHashMap::<String, u32>::default());
    for (index, local) in (0..).zip(&locals.all) {
        let vars = local.variables.iter().filter(|&&var| (var as usize) < func.var_count());
        let own = vars.map(|&var| func.var_name(Var::from_u32(var))).filter(|name| !name.is_empty());
        let name = Vec::from_iter(IndexSet::<&str>::from_iter(own).into_iter().take(MAX_NAMES)).join("/");
        match *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
            _ if name.is_empty() => {}
            1 => names.append(index, &name),
            count => names.append(index, &format!("{name}#{count}")),
        }
    }
    names
}

pub(super) struct Body<'a> {
    pub(super) layout: &'a Layout<'a>,
    pub(super) func: &'a Function,
    pub(super) trees: &'a Trees,
    pub(super) frame: Frame,
    /// Each local that it names is still the number of a variable.
    pub(super) code: Vec<Instruction<'static>>,
}

impl Body<'_> {
    pub(super) fn push(&mut self, instruction: Instruction<'static>) {
        match (self.code.last_mut(), instruction) {
            (Some(last @ &mut LocalSet(set)), LocalGet(var)) if set == var => *last = LocalTee(var),
            (Some(last @ &mut LocalTee(held)), LocalSet(var)) if held == var => *last = LocalSet(var),
            (Some(&mut LocalGet(held)), LocalSet(var)) if held == var => _ = self.code.pop(),
            (Some(&mut (LocalGet(held) | LocalTee(held))), LocalTee(var)) if held == var => {}
            (Some(I64ExtendI32S | I64ExtendI32U), I32WrapI64) => _ = self.code.pop(),
            (_, instruction) => self.code.push(instruction),
        }
    }

    pub(super) fn extend<const N: usize>(&mut self, instructions: [Instruction<'static>; N]) {
        instructions.into_iter().for_each(|instruction| self.push(instruction));
    }

    fn steps(&mut self, steps: &[Step]) {
        let func = self.func;
        // How deep the inside of the `block` or `loop` is that names each block.
        let (mut levels, mut depth) = (func.block_table(0), 0);
        for &step in steps {
            match step {
                Step::Open(block) | Step::Loop(block) => {
                    depth += 1;
                    levels[block] = depth;
                    let kind = if let Step::Open(_) = step { Instruction::Block } else { Loop };
                    self.push(kind(BlockType::Empty));
                }
                Step::If(test) => {
                    depth += 1;
                    self.test(test.condition, test.is_negated);
                    self.push(If(BlockType::Empty));
                }
                Step::Else => self.push(Else),
                Step::Close(_) | Step::End => {
                    depth -= 1;
                    self.push(End);
                }
                Step::Statements(block) => func.inst_ids(block).for_each(|id| self.statement(id)),
                Step::Jump(target) => self.push(Br(depth - levels[target])),
                Step::JumpIf(test, target) => {
                    self.test(test.condition, test.is_negated);
                    self.push(BrIf(depth - levels[target]));
                }
                Step::Terminator(block) => self.terminator(block, |target| depth - levels[target]),
            }
        }
        match self.code.last() {
            Some(Return) => _ = self.code.pop(),
            Some(Unreachable) => {}
            // Validation cannot tell that nothing comes here.
            _ => self.push(Unreachable),
        }
        self.push(End);
    }

    fn terminator(&mut self, block: Block, label: impl Fn(Block) -> u32) {
        let returned = match self.func.terminator(block) {
            Terminator::Switch { value, .. } => {
                self.value(value);
                let mut labels: Vec<u32> = self.func.succ_blocks(block).map(label).collect();
                let default = labels.pop().expect("a switch has a default");
                return self.push(BrTable(labels.into(), default));
            }
            Terminator::Halt => return self.push(Unreachable),
            Terminator::Return(value) => value,
            Terminator::Jump => None,
            other => unreachable!("{other:?} has been lowered"),
        };
        match (self.layout.program.module.symbols.result_of(self.func), returned) {
            (Some(ty), _) => self.value_as(returned.unwrap_or(Operand::ZERO), ty),
            (None, Some(unread)) if self.tree(unread).is_some() => {
                self.value(unread);
                self.push(Drop);
            }
            (None, _) => {}
        }
        self.leave_frame();
        self.push(Return);
    }

    fn statement(&mut self, id: InstId) {
        let (func, trees) = (self.func, self.trees);
        match func[id].inst.dest() {
            Some(dest) if trees.stacked[dest].is_some() || self.frame.addresses[dest].is_some() => {}
            Some(dest) if trees.uses[dest] == 0 && func.is_register(dest) => {
                self.compute(id);
                self.push(Drop);
            }
            Some(dest) => self.assign(dest, |body| body.compute(id)),
            None => self.compute(id),
        }
    }

    /// Pushes the result of a statement, if it has a destination.
    fn compute(&mut self, id: InstId) {
        let (func, inst) = (self.func, self.func[id].inst);
        let ty = inst.dest().map_or(Type::INT, |dest| func[dest].ty);
        match inst {
            Inst::Nop => {}
            Inst::Copy { src, .. } => self.value_as(src, ty),
            Inst::Unary { op, arg, .. } => self.unary(op, arg, ty),
            Inst::Binary { op, lhs, rhs, .. } => self.binary(op, lhs, rhs),
            Inst::AddressOf { target: Address::Var(var), .. } => self.cell_address(var),
            Inst::Load { addressing, base, index, .. } => self.load(addressing, [base, index], ty),
            Inst::Store { addressing, base, index, value } => self.store(addressing, [base, index], value),
            Inst::Call(call) => self.call(call),
            Inst::Builtin { op: Builtin::Select, args, .. } => self.select(func.three_operands(args), ty),
            Inst::Builtin { op: Builtin::Slot, .. } => self.frame_address(self.frame.slots[&id]),
            Inst::Builtin { op: op @ (Builtin::MemCopy | Builtin::MemFill), args, .. } => {
                func.operands(args).iter().for_each(|&arg| self.resized(arg, Type::I32));
                self.push(if op == Builtin::MemCopy {
                    MemoryCopy { src_mem: 0, dst_mem: 0 }
                } else {
                    MemoryFill(0)
                });
            }
            other => unreachable!("{other:?} has been lowered"),
        }
    }

    fn call(&mut self, call: Call) {
        let (func, layout) = (self.func, self.layout);
        func.operands(call.args).iter().for_each(|&arg| self.value(arg));
        let callee =
            func.symbol_of(call.callee).map(|callee| (layout.homes[callee], &layout.symbols()[callee]));
        let has_result = match callee {
            Some((Home::Function { index, .. }, declared)) => {
                self.push(Instruction::Call(index));
                let result = declared.signature().and_then(|signature| signature.result);
                if let (Declaration::Extern { .. }, Some(ty)) = (declared, result) {
                    self.extend_sign(ty);
                }
                result.is_some()
            }
            Some((Home::Grow, _)) => {
                self.push(MemoryGrow(0));
                true
            }
            _ => {
                self.resized(call.callee, Type::I32);
                self.push(CallIndirect { type_index: layout.type_of_call(func, call), table_index: 0 });
                true
            }
        };
        if has_result && call.dest.is_none() {
            self.push(Drop);
        }
    }

    /// The statement that gives the operand, if that stays on the stack.
    pub(super) fn tree(&self, operand: Operand) -> Option<Inst> {
        Some(self.func[self.trees.stacked[operand.var()?]?].inst)
    }

    /// That of a literal, or of the address of a global or function.
    pub(super) fn word(&self, operand: Operand) -> Option<i64> {
        Some(match self.func.const_of(operand)? {
            Const::Str(text) => self.layout.text_address(self.func.text(text)),
            Const::Symbol(symbol) | Const::Function(symbol) => self.layout.value_of(symbol),
            other => other.word().unwrap_or(0),
        })
    }

    pub(super) fn value(&mut self, operand: Operand) {
        self.value_as(operand, self.func.type_of(operand));
    }

    /// A literal takes the type `ty`.
    pub(super) fn value_as(&mut self, operand: Operand, ty: Type) {
        match operand.var() {
            Some(var) if let Some(id) = self.trees.stacked[var] => self.compute(id),
            Some(var) if let Some(offset) = self.frame.addresses[var] => self.frame_address(offset),
            Some(var) => self.read(var),
            None => self.push(literal(self.word(operand).expect("it is a constant"), ty)),
        }
    }
}

pub(super) fn literal(word: i64, ty: Type) -> Instruction<'static> {
    match ty.representation() {
        Scalar::F32 => F32Const(Ieee32::new(Scalar::F32.bytes_of(word) as u32)),
        Scalar::Float => F64Const(Ieee64::new(word as u64)),
        narrow if narrow.is_narrow() => I32Const(narrow.wrap(word) as i32),
        _ => I64Const(word),
    }
}
