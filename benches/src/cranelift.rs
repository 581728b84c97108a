//! Integer TAC as a front end would give it to Cranelift: with variables, for Cranelift to put into SSA.

use cfgopt::ir::{self, BinaryOp, Inst, Operand, Terminator};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Signature, Value};
use cranelift_codegen::isa::{self, CallConv};
use cranelift_frontend::{FunctionBuilder, Switch, Variable};

use crate::Result;

fn signature(params: usize) -> Signature {
    Signature {
        params: vec![AbiParam::new(I64); params],
        returns: vec![AbiParam::new(I64)],
        call_conv: CallConv::SystemV,
    }
}

pub(crate) fn translate(
    func: &ir::Function,
    mut builder: FunctionBuilder<'_>,
    isa: &dyn isa::TargetIsa,
) -> Result<()> {
    builder.func.signature = signature(func.params().len());
    let vars: ir::Table<ir::Var, Variable> = func.vars().map(|_| builder.declare_var(I64)).collect();
    let blocks: ir::Table<ir::Block, _> =
        (0..func.block_capacity()).map(|_| builder.create_block()).collect();
    builder.append_block_params_for_function_params(blocks[ir::Block::ENTRY]);
    let mut translator = Translator { func, builder, vars };
    for block in func.all_blocks() {
        translator.builder.switch_to_block(blocks[block]);
        if block == ir::Block::ENTRY {
            let Translator { builder, vars, .. } = &mut translator;
            for (index, &param) in func.params().iter().enumerate() {
                builder.def_var(vars[param], builder.block_params(blocks[block])[index]);
            }
        }
        func.stmts(block).iter().try_for_each(|stmt| translator.inst(stmt.inst))?;
        let target = |slot: usize| blocks[func.target(func.succs(block)[slot])];
        match func.terminator(block) {
            Terminator::Jump => _ = translator.builder.ins().jump(target(0), &[]),
            Terminator::Branch(condition) => {
                let truth = match condition {
                    ir::Condition::NonZero(value) => translator.value(value),
                    ir::Condition::Compare(op, lhs, rhs) => translator.binary(op, lhs, rhs)?,
                };
                translator.builder.ins().brif(truth, target(0), &[], target(1), &[]);
            }
            Terminator::Switch { value, cases } => {
                let (mut switch, value) = (Switch::new(), translator.value(value));
                for (slot, &case) in func.operands(cases).iter().enumerate() {
                    switch.set_entry((func.word_of(case).unwrap_or(0) as u64).into(), target(slot));
                }
                switch.emit(&mut translator.builder, value, target(func.operands(cases).len()));
            }
            terminator => {
                let result = if let Terminator::Return(result) = terminator { result } else { None };
                let value = translator.value(result.unwrap_or(Operand::ZERO));
                translator.builder.ins().return_(&[value]);
            }
        }
    }
    translator.builder.seal_all_blocks();
    translator.builder.finalize(isa.frontend_config());
    Ok(())
}

struct Translator<'a> {
    func: &'a ir::Function,
    builder: FunctionBuilder<'a>,
    vars: ir::Table<ir::Var, Variable>,
}

impl Translator<'_> {
    /// A symbol stands as a number, which spares Cranelift the work of declaring it.
    fn value(&mut self, operand: Operand) -> Value {
        let symbol = self.func.symbol_of(operand).map(|symbol| i64::from(symbol.as_u32()) << 12);
        match operand.var() {
            Some(var) => self.builder.use_var(self.vars[var]),
            None => self.builder.ins().iconst(I64, self.func.word_of(operand).or(symbol).unwrap_or(0)),
        }
    }

    fn binary(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Result<Value> {
        let (a, b) = (self.value(lhs), self.value(rhs));
        let ins = self.builder.ins();
        let code = match op {
            BinaryOp::Add => return Ok(ins.iadd(a, b)),
            BinaryOp::Sub => return Ok(ins.isub(a, b)),
            BinaryOp::Mul => return Ok(ins.imul(a, b)),
            BinaryOp::Div => return Ok(ins.sdiv(a, b)),
            BinaryOp::Rem => return Ok(ins.srem(a, b)),
            BinaryOp::BitAnd => return Ok(ins.band(a, b)),
            BinaryOp::BitOr => return Ok(ins.bor(a, b)),
            BinaryOp::BitXor => return Ok(ins.bxor(a, b)),
            BinaryOp::Shl => return Ok(ins.ishl(a, b)),
            BinaryOp::Shr => return Ok(ins.sshr(a, b)),
            BinaryOp::Eq => IntCC::Equal,
            BinaryOp::Ne => IntCC::NotEqual,
            BinaryOp::Lt => IntCC::SignedLessThan,
            BinaryOp::Le => IntCC::SignedLessThanOrEqual,
            BinaryOp::Gt => IntCC::SignedGreaterThan,
            BinaryOp::Ge => IntCC::SignedGreaterThanOrEqual,
            _ => return Err(format!("{op:?} is not translated").into()),
        };
        let truth = ins.icmp(code, a, b);
        Ok(self.builder.ins().uextend(I64, truth))
    }

    fn call(&mut self, callee: Operand, args: &[Operand]) -> Value {
        let (callee, args): (_, Vec<Value>) =
            (self.value(callee), args.iter().map(|&arg| self.value(arg)).collect());
        let signature = self.builder.import_signature(signature(args.len()));
        let call = self.builder.ins().call_indirect(signature, callee, &args);
        self.builder.inst_results(call)[0]
    }

    fn inst(&mut self, inst: Inst) -> Result<()> {
        let result = match inst {
            Inst::Copy { src, .. } => self.value(src),
            Inst::Binary { op, lhs, rhs, .. } => self.binary(op, lhs, rhs)?,
            Inst::AddressOf { .. } => self.value(Operand::ONE),
            Inst::Load { base, index: Operand::ZERO, .. } => {
                let address = self.value(base);
                self.builder.ins().load(I64, MemFlagsData::trusted(), address, 0)
            }
            Inst::Store { base, index: Operand::ZERO, value, .. } => {
                let (address, value) = (self.value(base), self.value(value));
                self.builder.ins().store(MemFlagsData::trusted(), value, address, 0);
                value
            }
            Inst::Alloc { cells, .. } => self.call(Operand::ONE, &[cells]),
            Inst::Print { args, .. } => self.call(Operand::ONE, self.func.operands(args)),
            Inst::Call(call) => self.call(call.callee, self.func.operands(call.args)),
            _ => return Err(format!("{inst:?} is not translated").into()),
        };
        if let Some(dest) = inst.dest() {
            self.builder.def_var(self.vars[dest], result);
        }
        Ok(())
    }
}
