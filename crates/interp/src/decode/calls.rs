//! Decodes calls, and the copies of the structs that they pass.

use cfgopt_ir::{Builtin, Call, Edge, Function, Inst, Layout, Operand, Terminator, Type, UnaryOp};

use super::append;
use super::routine::Decoder;
use crate::code::{CallSite, Op, Rare, Reg, Width};

impl Decoder<'_, '_> {
    /// Adds the operands' registers to [`Program::lists`](crate::code::Program::lists).
    pub(super) fn list(&mut self, operands: &[Operand]) -> u32 {
        let regs: Vec<Reg> = operands.iter().map(|&operand| self.read(operand)).collect();
        let lists = &mut self.context.program.lists;
        lists.extend(&regs);
        (lists.len() - regs.len()) as u32
    }

    pub(super) fn call(&mut self, call: Call, dest: Reg, unwind: Option<Edge>) {
        let (func, operands) = (self.func, self.func.operands(call.args));
        let result = call.dest.expand().map(|var| func[var].ty);
        let args = self.list(operands);
        let direct =
            self.context.symbols.direct_callee(func, call).filter(|(_, signature)| !signature.is_variadic);
        let routine = direct.and_then(|(symbol, _)| self.context.routine(symbol));
        let op = match routine {
            Some(callee) => Op::Call { callee: callee as u32, args, dest },
            None => {
                let types: Box<[Type]> = operands.iter().map(|&arg| func.type_of(arg)).collect();
                let (callee, shape) = (self.read(call.callee), self.context.shape(&types));
                let site = CallSite { callee, args, types, shape, dest, result };
                Op::CallIndirect { callee, site: append(&mut self.context.program.sites, site), dest }
            }
        };
        self.emit(op);
        if let Some(edge) = unwind {
            let handler = self.place(edge);
            self.handlers.push((self.here(), handler));
        }
        match result.map(|ty| (ty.layout(), Width::of(ty.representation()))) {
            Some((Some(layout), _)) => self.take_struct(layout, dest),
            None | Some((_, Width::Int)) => {}
            Some(_) if routine.is_some() => {}
            // The callee may have returned a wider value.
            Some((_, width)) => {
                let op = if width == Width::F32 { UnaryOp::ResizeFloat } else { UnaryOp::AsInt };
                self.emit(Op::unary(op, Width::Int, width, dest, dest));
            }
        }
    }

    /// Copies the struct whose address is in `address` out of the frame, for [`Self::take_struct`].
    pub(super) fn hold_struct(&mut self, address: Reg, layout: Layout) {
        self.emit(Op::Rare(Rare::HoldStruct { address, ty: Type::from(layout).representation() }));
    }

    pub(super) fn take_struct(&mut self, layout: Layout, dest: Reg) {
        let slot = self.slot(layout.size(), layout.align());
        self.emit(Op::Rare(Rare::TakeStruct { dest, slot }));
    }
}

/// Whether a statement or a parameter of the function puts an object of bytes in its frame.
pub(super) fn makes_bytes(func: &Function) -> bool {
    let is_struct = |var| func.type_of(Operand::from(var)).layout().is_some();
    let makes = |inst: Inst| match inst {
        Inst::Builtin { op: Builtin::Slot | Builtin::Alloca, .. } => true,
        Inst::Call(call) => call.dest.expand().is_some_and(is_struct),
        Inst::Builtin { op: Builtin::VaArg, dest, .. } => dest.expand().is_some_and(is_struct),
        _ => false,
    };
    func.params().iter().copied().any(is_struct)
        || func.all_stmts().any(|stmt| makes(stmt.inst))
        || func.blocks().any(
            |block| matches!(func.terminator(block), Terminator::Invoke(call) if makes(Inst::Call(call))),
        )
}
