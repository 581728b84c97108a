//! One function as Cranelift's IR. A value has the width of its type.

mod calls;
mod frame;
mod memory;
mod operators;
mod order;
mod origins;
mod switch;

use cfgopt_ir::{
    Address, Block, Builtin, Condition, Const, Edge, Function, Inst, Operand, Pos, Scalar, Symbol,
};
use cfgopt_ir::{Table, Terminator, Type, Var};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::types::{F32, F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{self, BlockArg, InstBuilder, Value};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::FunctionBuilder;
use rustc_hash::FxHashMap;

use self::calls::Unnamed;
use self::frame::Frame;
use self::order::Order;
use self::origins::Origins;
use super::Name;
use crate::convention::Returned;
use crate::lower::Linkage;
use crate::{Error, Program};

pub(super) fn translate(
    program: &Program,
    func: &Function,
    mut builder: FunctionBuilder<'_>,
    isa: &dyn TargetIsa,
) -> Result<(), Error> {
    let returned = program.convention().returned(program.module.symbols.result_of(func));
    let blocks = (0..func.block_capacity()).map(|_| builder.create_block()).collect();
    let mut translator = Translator {
        program,
        func,
        isa,
        frame: Frame::new(&mut builder),
        builder,
        blocks,
        block: Block::ENTRY,
        values: func.var_table(None),
        cells: func.var_table(None),
        data_in_loops: FxHashMap::default(),
        order: Order::of(func),
        origins: Origins::of(func),
        unnamed: None,
    };
    translator.locate(func.pos);
    for block in func.reverse_postorder().into_iter().filter(|&block| block != Block::EXIT) {
        translator.enter(block, &returned);
        for stmt in func.stmts(block) {
            translator.locate(stmt.pos);
            translator.inst(stmt.inst);
        }
        translator.locate(func.terminator_pos(block));
        translator.terminator(block, &returned);
    }
    let Translator { mut builder, frame, .. } = translator;
    frame.finish(&mut builder).ok_or_else(|| Error::FrameTooLarge(func.name().to_owned()))?;
    builder.seal_all_blocks();
    builder.finalize(isa.frontend_config());
    Ok(())
}

fn machine_type(ty: Type) -> ir::Type {
    match ty.representation() {
        Scalar::I8 => I8,
        Scalar::I16 => I16,
        Scalar::I32 => I32,
        Scalar::F32 => F32,
        Scalar::Float => F64,
        _ => I64,
    }
}

/// What a variable holds. An address in the frame is worked out at each use, and so takes no register.
#[derive(Clone, Copy)]
enum Known {
    Value(Value),
    /// The byte address at this offset in the frame.
    Bytes(i32),
    /// The address of the cell there.
    Cell(i32),
}

struct Translator<'a> {
    program: &'a Program,
    func: &'a Function,
    isa: &'a dyn TargetIsa,
    builder: FunctionBuilder<'a>,
    blocks: Table<Block, ir::Block>,
    /// The one that is being translated.
    block: Block,
    /// `None` for a variable that is never assigned, and so is 0.
    values: Table<Var, Option<Known>>,
    /// The offset of each variable that lives in the frame.
    cells: Table<Var, Option<i32>>,
    frame: Frame,
    data_in_loops: FxHashMap<Name, ir::GlobalValue>,
    order: Order,
    origins: Origins,
    /// `None` unless the function has a `va_start`.
    unnamed: Option<Unnamed>,
}

impl Translator<'_> {
    fn locate(&mut self, pos: Pos) {
        self.builder.set_srcloc(pos.known_line().map_or_else(ir::SourceLoc::default, ir::SourceLoc::new));
    }

    fn enter(&mut self, block: Block, returned: &Returned) {
        let func = self.func;
        self.block = block;
        self.builder.switch_to_block(self.blocks[block]);
        if block == Block::ENTRY {
            self.receive_parameters(returned);
            return self.make_cells();
        }
        for &param in func.block_params(block) {
            let value = self.builder.append_block_param(self.blocks[block], machine_type(func[param].ty));
            self.values[param] = Some(Known::Value(value));
        }
        if self.program.is_cold(func, block) {
            self.builder.set_cold_block(self.blocks[block]);
        }
    }

    fn inst(&mut self, inst: Inst) {
        let ty = inst.dest().map_or(Type::INT, |dest| self.func[dest].ty);
        let known = self.in_frame(inst).or_else(|| {
            Some(Known::Value(match inst {
                Inst::Copy { src, .. } => self.value_as(src, ty),
                Inst::Unary { op, arg, .. } => self.unary(op, arg, machine_type(ty)),
                Inst::Binary { op, lhs, rhs, .. } if op.is_comparison() => {
                    let truth = self.compare(op, lhs, rhs);
                    self.builder.ins().uextend(I64, truth)
                }
                Inst::Binary { op, lhs, rhs, .. } => self.binary(op, lhs, rhs),
                Inst::AddressOf { target: Address::Var(var), .. } => {
                    let (base, offset) = self.cell(var);
                    self.cell_address(base, offset)
                }
                Inst::Load { .. } | Inst::LoadVar { .. } | Inst::Store { .. } | Inst::StoreVar { .. } => {
                    self.access(inst)?
                }
                Inst::Call(call) => self.call(call)?,
                Inst::Builtin { op, args, .. } => self.builtin(op, self.func.operands(args), ty)?,
                other => unreachable!("{other:?} has been lowered"),
            }))
        });
        if let Some(dest) = inst.dest() {
            self.values[dest] = known;
        }
    }

    fn builtin(&mut self, op: Builtin, args: &[Operand], ty: Type) -> Option<Value> {
        match (op, args) {
            (Builtin::Select, &[condition, yes, no]) => {
                let (condition, yes, no) =
                    (self.value(condition), self.value_as(yes, ty), self.value_as(no, ty));
                return Some(self.builder.ins().select(condition, yes, no));
            }
            (Builtin::Cas, &[address, expected, new]) => {
                let [address, expected, new] = [address, expected, new].map(|operand| self.value(operand));
                return Some(self.builder.ins().atomic_cas(ir::MemFlagsData::new(), address, expected, new));
            }
            (Builtin::Slot, &[size, align]) => return Some(self.overaligned_slot(size, align)),
            (Builtin::MemCopy, &[to, from, size]) => self.copy(to, from, size),
            (Builtin::MemFill, &[to, byte, size]) => self.fill(to, byte, size),
            (Builtin::VaStart, &[list]) => self.start_list(list),
            (Builtin::Fence, _) => _ = self.builder.ins().fence(),
            _ => unreachable!("{op:?} has been lowered"),
        }
        None
    }

    fn terminator(&mut self, block: Block, returned: &Returned) {
        let func = self.func;
        let succs = func.succs(block);
        match func.terminator(block) {
            Terminator::Jump => self.jump(succs[0]),
            Terminator::Branch(condition) => self.branch(condition, [succs[0], succs[1]]),
            Terminator::Switch { value, cases } => self.switch(value, func.operands(cases), succs),
            Terminator::Return(value) => self.give_back(value.unwrap_or(Operand::ZERO), returned),
            Terminator::Halt => _ = self.builder.ins().trap(ir::TrapCode::unwrap_user(1)),
            other => unreachable!("{other:?} has been lowered"),
        }
    }

    fn branch(&mut self, condition: Condition, [yes, no]: [Edge; 2]) {
        let (op, lhs, rhs) = condition.comparison();
        let (op, edges) = match op.negated() {
            Some(opposite) if self.order.prefers_opposite(self.program, self.func, [yes, no]) => {
                (opposite, [no, yes])
            }
            _ => (op, [yes, no]),
        };
        let truth = self.compare(op, lhs, rhs);
        let [(yes, yes_args), (no, no_args)] = edges.map(|edge| self.target(edge));
        self.builder.ins().brif(truth, yes, &yes_args, no, &no_args);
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

    /// Also whether it is in this object file.
    fn name(&mut self, name: Name) -> (ir::ExternalName, bool) {
        let is_import = matches!(name, Name::Symbol(_)) && self.program.link_of(name).1 == Linkage::Import;
        (
            ir::ExternalName::user(self.builder.func.declare_imported_user_function(name.external())),
            !is_import,
        )
    }

    fn function(&mut self, name: Name, signature: ir::SigRef) -> ir::FuncRef {
        let (name, colocated) = self.name(name);
        self.builder.import_function(ir::ExtFuncData { name, signature, colocated, patchable: false })
    }

    /// Cranelift works out each global value once, and before any loop. So loops share theirs, and every
    /// other use gets a new one, which then holds no register.
    fn data(&mut self, name: Name) -> Value {
        let is_in_loop = self.order.is_in_loop(self.block);
        let global = self.data_in_loops.get(&name).copied().filter(|_| is_in_loop).unwrap_or_else(|| {
            let (name, colocated) = self.name(name);
            let symbol = ir::GlobalValueData::Symbol { name, offset: 0.into(), colocated, tls: false };
            self.builder.create_global_value(symbol)
        });
        if is_in_loop {
            self.data_in_loops.insert(name, global);
        }
        self.builder.ins().symbol_value(I64, global)
    }

    fn is_function(&self, symbol: Symbol) -> bool {
        self.program.module.symbols[symbol].signature().is_some()
    }

    /// In bytes.
    fn symbol(&mut self, symbol: Symbol) -> Value {
        if !self.is_function(symbol) {
            return self.data(Name::Symbol(symbol));
        }
        let signature = self.builder.import_signature(ir::Signature::new(self.isa.default_call_conv()));
        let function = self.function(Name::Symbol(symbol), signature);
        self.builder.ins().func_addr(I64, function)
    }

    fn known(&self, operand: Operand) -> Option<Known> {
        self.values[operand.var()?]
    }

    fn value(&mut self, operand: Operand) -> Value {
        self.value_as(operand, self.func.type_of(operand))
    }

    /// A literal takes the type `ty`.
    fn value_as(&mut self, operand: Operand, ty: Type) -> Value {
        match (self.known(operand), self.func.const_of(operand)) {
            (Some(Known::Value(value)), _) => value,
            (Some(Known::Bytes(offset)), _) => self.frame_address(offset),
            (Some(Known::Cell(offset)), _) => {
                let base = self.frame.base(&mut self.builder);
                self.cell_address(base, offset)
            }
            (_, Some(Const::Str(text)))
                if let Some(index) = self.program.texts.get_index_of(self.func.text(text)) =>
            {
                self.data(Name::Text(index))
            }
            (_, Some(Const::Symbol(symbol) | Const::Function(symbol))) => {
                let bytes = self.symbol(symbol);
                if self.program.is_array(symbol) { self.cell_address(bytes, 0) } else { bytes }
            }
            (_, constant) => {
                let bits = ty.representation().bytes_of(constant.and_then(Const::word).unwrap_or(0));
                self.literal(machine_type(ty), bits as i64)
            }
        }
    }

    /// The value whose bytes are the low ones of `bits`.
    fn literal(&mut self, ty: ir::Type, bits: i64) -> Value {
        match ty {
            F32 => self.builder.ins().f32const(Ieee32::with_bits(bits as u32)),
            F64 => self.builder.ins().f64const(Ieee64::with_bits(bits as u64)),
            _ => self.builder.ins().iconst(ty, (bits as u64 & u64::MAX >> (64 - ty.bits())) as i64),
        }
    }

    fn type_of(&self, value: Value) -> ir::Type {
        self.builder.func.dfg.value_type(value)
    }
}
