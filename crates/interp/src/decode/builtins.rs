//! Decodes the [`Builtin`]s.

use cfgopt_ir::{Builtin, Operand, Var};

use super::append;
use super::routine::Decoder;
use crate::code::{Op, Rare, Reg, Slot, Width};

impl Decoder<'_, '_> {
    /// `dest` is the register that stands for `result`.
    pub(super) fn builtin(&mut self, op: Builtin, args: &[Operand], result: Option<Var>, dest: Reg) {
        let ty = result.map(|var| self.func[var].ty).unwrap_or_default();
        let width = Width::of(ty.representation());
        let rare = match op {
            Builtin::Select => {
                let select = Op::Select { dest, test: self.read(args[0]), choices: self.list(&args[1..]) };
                return self.emit(select);
            }
            Builtin::Slot => {
                let [size, align] =
                    [0, 1].map(|index| self.func.word_of(args[index]).expect("it is a literal"));
                Rare::Slot { dest, slot: self.slot(size as u32, align as u32) }
            }
            Builtin::Alloca => Rare::Alloca { dest, size: self.read(args[0]) },
            Builtin::AllocaRelease => Rare::AllocaRelease { address: self.read(args[0]) },
            Builtin::MemCopy => Rare::MemCopy { operands: self.list(args) },
            Builtin::MemFill => Rare::MemFill { operands: self.list(args) },
            Builtin::VaStart => {
                Rare::VaStart { list: self.read(args[0]), area: self.func.params().len() as Reg }
            }
            Builtin::VaArg if let Some(layout) = ty.layout() => {
                let next = Rare::VaStruct { list: self.read(args[0]), ty: ty.representation() };
                self.emit(Op::Rare(next));
                return self.take_struct(layout, dest);
            }
            Builtin::VaArg => Rare::VaArg { width, dest, list: self.read(args[0]) },
            Builtin::Cas => Rare::Cas { width, dest, operands: self.list(args) },
            // There is one thread.
            Builtin::Fence => return,
            Builtin::Opaque => unreachable!("a module with one is refused"),
        };
        self.emit(Op::Rare(rare));
    }

    pub(super) fn slot(&mut self, size: u32, align: u32) -> u32 {
        append(&mut self.context.program.slots, Slot { size, align, index: self.frame.fresh() })
    }
}
