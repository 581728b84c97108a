//! One function as Cranelift's IR. Every value is an `i64` or an `f64`.

use cfgopt_ir::{
    Address, BinaryOp, Block, Call, Const, Edge, Function, Inst, Operand, Storage, Symbol, Table, Terminator,
    Type, UnaryOp, Var,
};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{self, AbiParam, BlockArg, InstBuilder, MemFlagsData, Value};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, Switch};

use super::{Name, stubs};
use crate::lower::Linkage;
use crate::{CELL_SHIFT, Program};

pub(super) fn translate(
    program: &Program,
    func: &Function,
    mut builder: FunctionBuilder<'_>,
    isa: &dyn TargetIsa,
) {
    let result = program.module.symbols.result_of(func).unwrap_or_default();
    builder.func.signature =
        machine_signature(func.params().iter().map(|&param| func[param].ty), result, isa);
    let blocks = (0..func.block_capacity()).map(|_| builder.create_block()).collect();
    let (values, frame) = (func.var_table(None), Frame::of(func, &mut builder));
    let mut translator = Translator { program, func, isa, builder, blocks, values, frame };
    for block in func.reverse_postorder().into_iter().filter(|&block| block != Block::EXIT) {
        translator.enter(block);
        for stmt in func.stmts(block) {
            translator.place(stmt.pos);
            translator.inst(stmt.inst);
        }
        translator.place(func.terminator_pos(block));
        translator.terminator(block, result);
    }
    translator.builder.seal_all_blocks();
    translator.builder.finalize(isa.frontend_config());
}

fn machine_type(ty: Type) -> ir::Type {
    if ty == Type::FLOAT { F64 } else { I64 }
}

fn machine_signature(params: impl Iterator<Item = Type>, result: Type, isa: &dyn TargetIsa) -> ir::Signature {
    let param = |ty| AbiParam::new(machine_type(ty));
    ir::Signature {
        params: params.map(param).collect(),
        returns: vec![param(result)],
        call_conv: isa.default_call_conv(),
    }
}

/// The cells of a function's own variables. They share a slot, or Cranelift would keep an address for each.
struct Frame {
    slot: ir::StackSlot,
    offsets: Table<Var, Option<i32>>,
}

impl Frame {
    fn of(func: &Function, builder: &mut FunctionBuilder<'_>) -> Self {
        let (mut offsets, mut size) = (func.var_table(None), 0);
        for var in
            func.vars().filter(|&var| matches!(func[var].storage, Storage::Addressed | Storage::Spilled))
        {
            offsets[var] = Some(size);
            size += 1 << CELL_SHIFT;
        }
        let slot = ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, size as u32, CELL_SHIFT as u8);
        Self { slot: builder.create_sized_stack_slot(slot), offsets }
    }
}

struct Translator<'a> {
    program: &'a Program,
    func: &'a Function,
    isa: &'a dyn TargetIsa,
    builder: FunctionBuilder<'a>,
    blocks: Table<Block, ir::Block>,
    /// `None` for a variable that is never assigned, and so is 0.
    values: Table<Var, Option<Value>>,
    frame: Frame,
}

impl Translator<'_> {
    fn place(&mut self, pos: cfgopt_ir::Pos) {
        self.builder.set_srcloc(pos.known_line().map_or_else(ir::SourceLoc::default, ir::SourceLoc::new));
    }

    fn enter(&mut self, block: Block) {
        let func = self.func;
        for &param in if block == Block::ENTRY { func.params() } else { func.block_params(block) } {
            self.values[param] =
                Some(self.builder.append_block_param(self.blocks[block], machine_type(func[param].ty)));
        }
        self.builder.switch_to_block(self.blocks[block]);
        if self.program.is_cold(func, block) {
            self.builder.set_cold_block(self.blocks[block]);
        }
        if block == Block::ENTRY {
            for var in func.vars() {
                if self.frame.offsets[var].is_some() {
                    self.inst(Inst::StoreVar { cell: var, value: var.into() });
                }
            }
        }
    }

    fn inst(&mut self, inst: Inst) {
        let ty = inst.dest().map_or(Type::INT, |dest| self.func[dest].ty);
        let flags = MemFlagsData::trusted();
        let value = match inst {
            Inst::Copy { src, .. } => self.value_as(src, ty),
            Inst::Unary { op, arg, .. } => self.unary(op, arg, ty),
            Inst::Binary { op, lhs, rhs, .. } => {
                let result = self.binary(op, lhs, rhs);
                if op.is_comparison() { self.builder.ins().uextend(I64, result) } else { result }
            }
            Inst::AddressOf { target: Address::Var(var), .. } => {
                let (base, offset) = self.cell(var);
                let bytes = self.builder.ins().iadd_imm_u(base, i64::from(offset));
                self.builder.ins().ushr_imm_u(bytes, CELL_SHIFT)
            }
            Inst::Load { .. } | Inst::LoadVar { .. } => {
                let (base, offset) = self.address(inst);
                self.builder.ins().load(machine_type(ty), flags, base, offset)
            }
            Inst::Store { value, .. } | Inst::StoreVar { value, .. } => {
                let (value, (base, offset)) = (self.value(value), self.address(inst));
                self.builder.ins().store(flags, value, base, offset);
                return;
            }
            Inst::Call(call) => self.call(call),
            other => unreachable!("{other:?} has been lowered"),
        };
        if let Some(dest) = inst.dest() {
            self.values[dest] = Some(value);
        }
    }

    fn terminator(&mut self, block: Block, result: Type) {
        let func = self.func;
        let succs = func.succs(block);
        match func.terminator(block) {
            Terminator::Jump => self.jump(succs[0]),
            Terminator::Branch(condition) => {
                let (op, lhs, rhs) = condition.comparison();
                let truth = self.binary(op, lhs, rhs);
                let [(yes, yes_args), (no, no_args)] = [succs[0], succs[1]].map(|edge| self.target(edge));
                self.builder.ins().brif(truth, yes, &yes_args, no, &no_args);
            }
            Terminator::Switch { value, cases } => {
                // A switch passes no arguments, so an edge that has some gets a block of its own.
                let stop = |&edge: &Edge| match func.args(edge) {
                    [] => self.blocks[func.target(edge)],
                    _ => self.builder.create_block(),
                };
                let stops: Vec<ir::Block> = succs.iter().map(stop).collect();
                let (value, mut switch) = (self.value(value), Switch::new());
                for (&case, &stop) in func.operands(cases).iter().zip(&stops) {
                    switch.set_entry((func.word_of(case).expect("a case is a literal") as u64).into(), stop);
                }
                switch.emit(&mut self.builder, value, stops[stops.len() - 1]);
                for (&edge, stop) in succs.iter().zip(stops).filter(|&(&edge, _)| !func.args(edge).is_empty())
                {
                    self.builder.switch_to_block(stop);
                    self.jump(edge);
                }
            }
            Terminator::Return(value) => {
                let value = self.value_as(value.unwrap_or(Operand::ZERO), result);
                self.builder.ins().return_(&[value]);
            }
            Terminator::Halt => {
                self.builder.ins().trap(ir::TrapCode::unwrap_user(1));
            }
            other => unreachable!("{other:?} has been lowered"),
        }
    }

    fn jump(&mut self, edge: Edge) {
        let (target, args) = self.target(edge);
        self.builder.ins().jump(target, &args);
    }

    fn target(&mut self, edge: Edge) -> (ir::Block, Vec<BlockArg>) {
        let (func, target) = (self.func, self.func.target(edge));
        let args = func.args(edge).iter().zip(func.block_params(target));
        (self.blocks[target], args.map(|(&arg, &param)| self.value_as(arg, func[param].ty).into()).collect())
    }

    fn unary(&mut self, op: UnaryOp, arg: Operand, ty: Type) -> Value {
        let arg = self.value(arg);
        let ins = self.builder.ins();
        match op {
            UnaryOp::Neg => ins.ineg(arg),
            UnaryOp::FNeg => ins.fneg(arg),
            UnaryOp::BitNot => ins.bnot(arg),
            UnaryOp::IntToFloat => ins.fcvt_from_sint(F64, arg),
            UnaryOp::FloatToInt => ins.fcvt_to_sint_sat(I64, arg),
            UnaryOp::Bitcast => ins.bitcast(machine_type(ty), MemFlagsData::new(), arg),
            UnaryOp::AsInt | UnaryOp::AsChar => arg,
            UnaryOp::Not => unreachable!("`!` has been lowered"),
            _ => todo!(),
        }
    }

    /// A comparison gives an `i8`.
    fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Value {
        use BinaryOp::*;
        let (a, b) = (self.value(lhs), self.value(rhs));
        let ins = self.builder.ins();
        match op {
            Add => ins.iadd(a, b),
            Sub => ins.isub(a, b),
            Mul => ins.imul(a, b),
            Div => ins.sdiv(a, b),
            Rem => ins.srem(a, b),
            BitAnd => ins.band(a, b),
            BitOr => ins.bor(a, b),
            BitXor => ins.bxor(a, b),
            Shl => ins.ishl(a, b),
            Shr => ins.sshr(a, b),
            Lt => ins.icmp(IntCC::SignedLessThan, a, b),
            Le => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
            Gt => ins.icmp(IntCC::SignedGreaterThan, a, b),
            Ge => ins.icmp(IntCC::SignedGreaterThanOrEqual, a, b),
            Eq => ins.icmp(IntCC::Equal, a, b),
            Ne => ins.icmp(IntCC::NotEqual, a, b),
            FAdd => ins.fadd(a, b),
            FSub => ins.fsub(a, b),
            FMul => ins.fmul(a, b),
            FDiv => ins.fdiv(a, b),
            FLt => ins.fcmp(FloatCC::LessThan, a, b),
            FLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            FGt => ins.fcmp(FloatCC::GreaterThan, a, b),
            FGe => ins.fcmp(FloatCC::GreaterThanOrEqual, a, b),
            FEq => ins.fcmp(FloatCC::Equal, a, b),
            FNe => ins.fcmp(FloatCC::NotEqual, a, b),
            FloorDiv | And | Or => unreachable!("{op:?} has been lowered"),
            _ => todo!(),
        }
    }

    fn call(&mut self, call: Call) -> Value {
        let func = self.func;
        let args: Vec<Value> = func.operands(call.args).iter().map(|&arg| self.value(arg)).collect();
        let types = func.operands(call.args).iter().map(|&arg| func.type_of(arg));
        let signature =
            machine_signature(types, call.dest.map(|dest| func[dest].ty).unwrap_or_default(), self.isa);
        let signature = self.builder.import_signature(signature);
        let made = match func.symbol_of(call.callee).filter(|&symbol| self.is_function(symbol)) {
            Some(symbol) => {
                let callee = self.function(symbol, signature);
                self.builder.ins().call(callee, &args)
            }
            _ => {
                let callee = self.value(call.callee);
                self.builder.ins().call_indirect(signature, callee, &args)
            }
        };
        self.builder.inst_results(made)[0]
    }

    fn is_function(&self, symbol: Symbol) -> bool {
        self.program.module.symbols[symbol].signature().is_some()
    }

    fn name(&mut self, name: Name) -> ir::ExternalName {
        ir::ExternalName::user(self.builder.func.declare_imported_user_function(name.external()))
    }

    fn function(&mut self, symbol: Symbol, signature: ir::SigRef) -> ir::FuncRef {
        let name = stubs::for_callee(self.program, symbol).unwrap_or(Name::Symbol(symbol));
        let (colocated, name) = (self.program.link_of(name).1 != Linkage::Import, self.name(name));
        self.builder.import_function(ir::ExtFuncData { name, signature, colocated, patchable: false })
    }

    fn data(&mut self, name: Name) -> Value {
        let name = self.name(name);
        let symbol = ir::GlobalValueData::Symbol { name, offset: 0.into(), colocated: true, tls: false };
        let global = self.builder.create_global_value(symbol);
        self.builder.ins().symbol_value(I64, global)
    }

    /// In bytes.
    fn symbol(&mut self, symbol: Symbol) -> Value {
        if !self.is_function(symbol) {
            return self.data(Name::Symbol(symbol));
        }
        let signature =
            self.builder.import_signature(machine_signature(std::iter::empty(), Type::INT, self.isa));
        let function = self.function(symbol, signature);
        self.builder.ins().func_addr(I64, function)
    }

    /// The byte address of a variable in memory, as a base and an offset.
    fn cell(&mut self, var: Var) -> (Value, i32) {
        match self.func[var].storage {
            Storage::Global(symbol) => (self.symbol(symbol), 0),
            _ => {
                let offset = self.frame.offsets[var].expect("it has a cell");
                (self.builder.ins().stack_addr(I64, self.frame.slot, 0), offset)
            }
        }
    }

    /// The same for a load or store.
    fn address(&mut self, access: Inst) -> (Value, i32) {
        let parts = match access {
            Inst::Load { base, index, .. } | Inst::Store { base, index, .. } => [base, index],
            Inst::LoadVar { cell, .. } | Inst::StoreVar { cell, .. } => return self.cell(cell),
            _ => unreachable!("{access:?} is no access"),
        };
        // They are scaled apart, so that the base can leave a loop and the index join the access.
        let [base, index] = parts.map(|part| match self.func.symbol_of(part) {
            Some(array) if self.program.is_array(array) => self.symbol(array),
            _ => {
                let cells = self.value(part);
                self.builder.ins().ishl_imm_u(cells, CELL_SHIFT)
            }
        });
        (self.builder.ins().iadd(base, index), 0)
    }

    fn value(&mut self, operand: Operand) -> Value {
        self.value_as(operand, self.func.type_of(operand))
    }

    fn value_as(&mut self, operand: Operand, ty: Type) -> Value {
        let word = match (operand.var().and_then(|var| self.values[var]), self.func.const_of(operand)) {
            (Some(value), _) => return value,
            (_, Some(Const::Str(text)))
                if let Some(index) = self.program.texts.get_index_of(self.func.text(text)) =>
            {
                return self.data(Name::Text(index));
            }
            (_, Some(Const::Symbol(symbol) | Const::Function(symbol))) => {
                let bytes = self.symbol(symbol);
                return if self.program.is_array(symbol) {
                    self.builder.ins().ushr_imm_u(bytes, CELL_SHIFT)
                } else {
                    bytes
                };
            }
            (_, constant) => constant.and_then(Const::word).unwrap_or(0),
        };
        if ty == Type::FLOAT {
            self.builder.ins().f64const(f64::from_bits(word as u64))
        } else {
            self.builder.ins().iconst(I64, word)
        }
    }
}
