//! Parameters, calls and results, with what Cranelift lacks: variadic functions and calls.

use cfgopt_ir::{Block, Builtin, Call, Inst, Operand, Type};
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{self, AbiParam, ArgumentPurpose, InstBuilder, MemFlagsData, Value};

use super::memory::BYTES;
use super::{Known, Translator, machine_type};
use crate::clif::Name;
use crate::clif::stubs::Stub;
use crate::convention::{Arguments, Class, Convention, MachineCall, Returned};
use crate::lower::Linkage;

/// The saved frame pointer and the return address lie between the frame pointer and the arguments.
const FIRST_STACK_ARGUMENT: u64 = 16;
const MAX_STRUCT_BY_WORDS: u32 = 64;

/// Where a variadic function finds the arguments for its `...`.
#[derive(Clone, Copy)]
pub(super) struct Unnamed {
    named: Arguments,
    /// For each class, the offset in the frame at which its saved registers end.
    ends: [i32; 2],
}

/// Callers may rely on the extension of a narrow result to 32 bits, and callees on that of an argument.
fn extended(ty: ir::Type) -> ir::Type {
    if matches!(ty, I8 | I16) { I32 } else { ty }
}

fn results(returned: &Returned) -> Vec<ir::Type> {
    match returned {
        Returned::Nothing | Returned::ThroughX8(_) => Vec::new(),
        Returned::Value(ty) => vec![machine_type(*ty)],
        Returned::Pieces(pieces) => pieces.iter().map(|piece| machine_type(piece.ty)).collect(),
    }
}

/// Describes parameter number `index`, and says whether it is in a register.
fn place(arguments: &mut Arguments, index: usize, ty: Type, returned: &Returned) -> (AbiParam, bool) {
    if index == 0 && matches!(returned, Returned::ThroughX8(_)) {
        return (AbiParam::special(I64, ArgumentPurpose::StructReturn), true);
    }
    let copied = ty.layout().map(|layout| ArgumentPurpose::StructArgument(layout.size().next_multiple_of(8)));
    (AbiParam::special(machine_type(ty), copied.unwrap_or(ArgumentPurpose::Normal)), arguments.place(ty))
}

impl Translator<'_> {
    fn signature(&self, params: Vec<AbiParam>, results: impl Iterator<Item = ir::Type>) -> ir::Signature {
        let returns = results.map(AbiParam::new).collect();
        ir::Signature { params, returns, call_conv: self.isa.default_call_conv() }
    }

    /// Gives the function its signature. One with a `va_start` also takes every register that is left.
    pub(super) fn receive_parameters(&mut self, returned: &Returned) {
        let (func, convention, entry) = (self.func, self.program.convention(), self.blocks[Block::ENTRY]);
        let (mut arguments, mut params) = (Arguments::new(convention), Vec::new());
        for (index, &var) in func.params().iter().enumerate() {
            let (param, _) = place(&mut arguments, index, func[var].ty, returned);
            self.values[var] = Some(Known::Value(self.builder.append_block_param(entry, param.value_type)));
            params.push(param);
        }
        if func.all_stmts().any(|stmt| matches!(stmt.inst, Inst::Builtin { op: Builtin::VaStart, .. })) {
            arguments.end_fixed();
            let (mut ends, mut to_save) = ([0; 2], Vec::new());
            // The two areas follow each other, as x86-64 needs.
            for class in Class::ALL {
                let Some(saved) = convention.saved(class) else { continue };
                let size = convention.registers(class) * saved.step;
                ends[class as usize] = self.frame.reserve(size.into(), 16) + size as i32;
                for left in (1..=arguments.free(class)).rev() {
                    let ty = machine_type(class.word());
                    let offset = ends[class as usize] - (left * saved.step) as i32;
                    to_save.push((self.builder.append_block_param(entry, ty), offset));
                    params.push(AbiParam::new(ty));
                }
            }
            for (value, offset) in to_save {
                let base = self.frame.base(&mut self.builder);
                self.builder.ins().store(MemFlagsData::trusted(), value, base, offset);
            }
            self.unnamed = Some(Unnamed { named: arguments, ends });
        }
        self.builder.func.signature = self.signature(params, results(returned).into_iter().map(extended));
    }

    /// `va_start`.
    pub(super) fn start_list(&mut self, list: Operand) {
        let Unnamed { named, ends } = self.unnamed.expect("the function has a `va_start`");
        let (convention, frame_pointer) =
            (self.program.convention(), self.builder.ins().get_frame_pointer(I64));
        let stack =
            self.builder.ins().iadd_imm_u(frame_pointer, (FIRST_STACK_ARGUMENT + named.next_word()) as i64);
        let mut fields = vec![(convention.stack_field(), stack)];
        for class in Class::ALL {
            let Some(saved) = convention.saved(class) else { continue };
            let cursor = saved.end - (named.free(class) * saved.step) as i32;
            fields.push((saved.base_field, self.frame_address(ends[class as usize] - saved.end)));
            fields.push((saved.cursor_field, self.literal(I32, cursor.into())));
        }
        let (list, offset) = self.bytes(list);
        for (field, value) in fields {
            self.builder.ins().store(BYTES, value, list, offset + field as i32);
        }
    }

    pub(super) fn give_back(&mut self, value: Operand, returned: &Returned) {
        let mut values = match returned {
            Returned::Nothing | Returned::ThroughX8(_) => Vec::new(),
            Returned::Value(ty) => vec![self.value_as(value, *ty)],
            Returned::Pieces(pieces) => {
                let (base, offset) = self.bytes(value);
                let places =
                    pieces.iter().map(|piece| (machine_type(piece.ty), offset + piece.offset as i32));
                places.map(|(ty, offset)| self.builder.ins().load(ty, BYTES, base, offset)).collect()
            }
        };
        for value in &mut values {
            *value = self.resize(*value, extended(self.type_of(*value)));
        }
        self.builder.ins().return_(&values);
    }

    pub(super) fn call(&mut self, call: Call) -> Option<Value> {
        let convention = self.program.convention();
        let machine = MachineCall::of(self.func, call, &self.program.module.symbols, convention);
        let mut passed = self.arguments(&machine);

        let needs_al = convention == Convention::SystemV && machine.fixed.is_some();
        let direct = match self.func.symbol_of(call.callee).filter(|&symbol| self.is_function(symbol)) {
            // Our own variadic functions save the vector registers whatever `al` says.
            Some(symbol) if needs_al && self.program.link_of(Name::Symbol(symbol)).1 == Linkage::Import => {
                Some(Name::Stub(Stub::Direct(symbol)))
            }
            Some(symbol) => Some(Name::Symbol(symbol)),
            None if needs_al => {
                self.use_up_integer_registers(&mut passed);
                passed.on_stack.push((AbiParam::new(I64), self.value(call.callee)));
                Some(Name::Stub(Stub::Indirect(passed.arguments.next_word() as u32)))
            }
            None => None,
        };
        let (params, values): (_, Vec<_>) = passed.in_registers.into_iter().chain(passed.on_stack).unzip();
        let signature = self.signature(params, results(&machine.returned).into_iter());
        let signature = self.builder.import_signature(signature);
        let made = if let Some(name) = direct {
            let callee = self.function(name, signature);
            self.builder.ins().call(callee, &values)
        } else {
            let callee = self.value(call.callee);
            self.builder.ins().call_indirect(signature, callee, &values)
        };
        let (Returned::Pieces(pieces), Some(room)) = (&machine.returned, machine.room) else {
            return self.builder.inst_results(made).first().copied();
        };
        let (base, offset) = self.bytes(room);
        for (piece, value) in pieces.iter().zip(self.builder.inst_results(made).to_vec()) {
            self.builder.ins().store(BYTES, value, base, offset + piece.offset as i32);
        }
        None
    }

    /// Cranelift calls `memcpy` for a struct, so a small one goes as words. It puts those on the stack only
    /// once the registers are taken, and so all that belongs there comes last.
    fn spell_out_structs(&mut self, passed: &mut Passed) {
        let size_if_small = |param: &AbiParam| match param.purpose {
            ArgumentPurpose::StructArgument(size @ ..=MAX_STRUCT_BY_WORDS) => Some(size),
            _ => None,
        };
        if !passed.on_stack.iter().any(|(param, _)| size_if_small(param).is_some()) {
            return;
        }
        self.use_up_integer_registers(passed);
        for (param, value) in std::mem::take(&mut passed.on_stack) {
            let Some(size) = size_if_small(&param) else {
                passed.on_stack.push((param, value));
                continue;
            };
            for offset in (0..size as i32).step_by(8) {
                passed
                    .on_stack
                    .push((AbiParam::new(I64), self.builder.ins().load(I64, BYTES, value, offset)));
            }
        }
    }

    fn arguments(&mut self, call: &MachineCall<'_>) -> Passed {
        let convention = self.program.convention();
        let mut passed =
            Passed { arguments: Arguments::new(convention), in_registers: Vec::new(), on_stack: Vec::new() };
        for (index, &arg) in call.args.iter().enumerate() {
            let mut value = self.value(arg);
            if convention == Convention::Apple && call.fixed.is_some_and(|fixed| index >= fixed) {
                // Cranelift puts an integer on the stack once it has no register for it.
                self.use_up_integer_registers(&mut passed);
                let ty = self.type_of(value);
                if ty.is_float() {
                    value = self.builder.ins().bitcast(ty.as_int(), MemFlagsData::new(), value);
                }
                passed.on_stack.push((AbiParam::new(I64), self.resize(value, I64)));
                continue;
            }
            let (mut param, is_in_register) =
                place(&mut passed.arguments, index, self.func.type_of(arg), &call.returned);
            if is_in_register {
                param.value_type = extended(param.value_type);
            } else if convention != Convention::Apple && param.value_type.is_int() {
                // Cranelift's callees load the whole word, which stalls after a store to a part of it.
                param.value_type = I64;
            }
            let list = if is_in_register { &mut passed.in_registers } else { &mut passed.on_stack };
            list.push((param, self.resize(value, param.value_type)));
        }
        self.spell_out_structs(&mut passed);
        passed
    }

    fn use_up_integer_registers(&mut self, passed: &mut Passed) {
        for _ in 0..passed.arguments.free(Class::Integer) {
            passed.arguments.place(Type::INT);
            passed.in_registers.push((AbiParam::new(I64), self.literal(I64, 0)));
        }
    }
}

/// The arguments of a call, so far.
struct Passed {
    arguments: Arguments,
    in_registers: Vec<(AbiParam, Value)>,
    on_stack: Vec<(AbiParam, Value)>,
}
