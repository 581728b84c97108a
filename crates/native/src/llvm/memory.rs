//! The frame, loads and stores, and the other statements that touch memory.

use cfgopt_ir::{Addressing, Builtin, Inst, Operand, Storage, Type, Var};

use super::body::{Body, Value};
use super::type_name;
use crate::CELL_SHIFT;

impl Body<'_> {
    /// Gives the variables that live in memory their cells and first values.
    pub(super) fn make_cells(&mut self) {
        let func = self.func;
        for var in
            func.vars().filter(|&var| matches!(func[var].storage, Storage::Addressed | Storage::Spilled))
        {
            let cell = self.cell(var);
            self.frame += &format!("  {cell} = alloca i64\n");
            if func.scalar_of(var).is_narrow() {
                self.line(format!("store i64 0, ptr {cell}"));
            }
            self.inst(Inst::StoreVar { cell: var, value: var.into() });
        }
    }

    pub(super) fn cell(&self, var: Var) -> String {
        match self.func[var].storage {
            Storage::Global(symbol) => self.program.name(symbol),
            _ => format!("%cell{}", var.as_u32()),
        }
    }

    /// Gives the value if it is a load, of a `ty`.
    pub(super) fn access(&mut self, inst: Inst, ty: Type) -> Option<String> {
        let stored = match inst {
            Inst::Store { value, .. } => Some(self.typed(value)),
            Inst::StoreVar { cell, value } => Some(self.typed_as(value, self.func[cell].ty)),
            _ => None,
        };
        let (addressing, pointer) = match inst {
            Inst::Load { addressing, base, index, .. } | Inst::Store { addressing, base, index, .. } => {
                let indexed = if addressing.counts_bytes() { Self::byte_at } else { Self::cell_at };
                (addressing, indexed(self, base, index))
            }
            Inst::LoadVar { cell, .. } | Inst::StoreVar { cell, .. } => (Addressing::Index, self.cell(cell)),
            _ => unreachable!("{inst:?} is no access"),
        };
        // Nothing else keeps LLVM from holding in a register what must outlive a `longjmp`.
        let volatile =
            if addressing == Addressing::Volatile || self.func.returns_twice { " volatile" } else { "" };
        let align = if addressing.counts_bytes() { ", align 1" } else { "" };
        let Some(value) = stored else {
            return Some(self.define(format!("load{volatile} {}, ptr {pointer}{align}", type_name(ty))));
        };
        self.line(format!("store{volatile} {value}, ptr {pointer}{align}"));
        None
    }

    fn byte_at(&mut self, base: Operand, index: Operand) -> String {
        // An element belongs to the object of its base. Of two plain numbers, either may be the address.
        if !matches!(self.value(base), Value::Bytes(_)) && self.func.word_of(index).is_none() {
            let (base, index) = (self.number(base), self.number(index));
            let sum = self.convert(format!("add i64 {base}, {index}"));
            return self.convert(format!("inttoptr i64 {sum} to ptr"));
        }
        let start = self.pointer(base);
        self.element("i8", start, index)
    }

    fn cell_at(&mut self, base: Operand, index: Operand) -> String {
        let start = match self.value(base) {
            Value::Cell(pointer) => pointer,
            _ => {
                let cells = self.number(base);
                let bytes = self.convert(format!("shl i64 {cells}, {CELL_SHIFT}"));
                self.convert(format!("inttoptr i64 {bytes} to ptr"))
            }
        };
        self.element("i64", start, index)
    }

    pub(super) fn element(&mut self, ty: &str, start: String, index: Operand) -> String {
        let index = self.number(index);
        self.element_at(ty, start, &index)
    }

    pub(super) fn element_at(&mut self, ty: &str, start: String, index: &str) -> String {
        if index == "0" {
            start
        } else {
            self.convert(format!("getelementptr {ty}, ptr {start}, i64 {index}"))
        }
    }

    pub(super) fn memory_builtin(&mut self, op: Builtin, args: &[Operand]) -> Option<Value> {
        let is_volatile = format!("i1 {}", self.func.returns_twice);
        let pointer = |body: &mut Self, address| format!("ptr {}", body.pointer(address));
        let text = match (op, args) {
            (Builtin::Slot, &[size, align]) => {
                let (size, align) = (self.func.word_of(size).unwrap_or(0).max(1), self.number(align));
                let name = self.new_name();
                self.frame += &format!("  {name} = alloca [{size} x i8], align {align}\n");
                return Some(Value::Bytes(name));
            }
            (Builtin::Cas, &[address, expected, new]) => {
                let ty = type_name(self.func.type_of(new));
                let operands = [pointer(self, address), self.typed(expected), self.typed(new)].join(", ");
                let pair = self.define(format!("cmpxchg {operands} seq_cst seq_cst"));
                return Some(Value::Number(self.define(format!("extractvalue {{ {ty}, i1 }} {pair}, 0"))));
            }
            (Builtin::MemCopy, &[to, from, size]) => {
                let args = [pointer(self, to), pointer(self, from), self.typed(size), is_volatile];
                self.intrinsic("void", "memmove.p0.p0.i64", &args)
            }
            (Builtin::MemFill, &[to, byte, size]) => {
                let byte = format!("i8 {}", self.resize(byte, Type::I8));
                let args = [pointer(self, to), byte, self.typed(size), is_volatile];
                self.intrinsic("void", "memset.p0.i64", &args)
            }
            (Builtin::VaStart, &[list]) => {
                let args = [pointer(self, list)];
                self.intrinsic("void", "va_start", &args)
            }
            (Builtin::Fence, _) => "fence seq_cst".to_owned(),
            _ => unreachable!("{op:?} has been lowered"),
        };
        self.line(text);
        None
    }
}
