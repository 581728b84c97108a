//! The frame, loads and stores, and the other statements that touch memory.

use cfgopt_ir::{Addressing, Builtin, Inst, Operand, Storage, Type, Var};

use super::body::{Body, Value};
use super::spell::{Number, Spell};
use super::terms::{Operation, POINTER, Term, Typed, type_name};
use crate::CELL_SHIFT;

impl<'a> Body<'a> {
    /// Gives the variables that live in memory their cells and first values.
    pub(super) fn make_cells(&mut self) {
        let func = self.func;
        for var in
            func.vars().filter(|&var| matches!(func[var].storage, Storage::Addressed | Storage::Spilled))
        {
            let cell = self.cell(var);
            ("  ", cell, " = alloca i64\n").spell(&mut self.frame);
            if func.scalar_of(var).is_narrow() {
                self.line(("store i64 0, ptr ", cell));
            }
            self.inst(Inst::StoreVar { cell: var, value: var.into() });
        }
    }

    pub(super) fn cell(&self, var: Var) -> Term<'a> {
        match self.func[var].storage {
            Storage::Global(symbol) => self.program.name(symbol),
            _ => Term::Cell(var),
        }
    }

    /// Gives the value if it is a load, of a `ty`.
    pub(super) fn access(&mut self, inst: Inst, ty: Type) -> Option<Term<'a>> {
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
        let volatile = (addressing == Addressing::Volatile || self.func.returns_twice).then_some("volatile ");
        let align = addressing.counts_bytes().then_some(", align 1");
        let Some(value) = stored else {
            return Some(self.define(("load ", volatile, type_name(ty), ", ptr ", pointer, align)));
        };
        self.line(("store ", volatile, value, ", ptr ", pointer, align));
        None
    }

    fn byte_at(&mut self, base: Operand, index: Operand) -> Term<'a> {
        // An element belongs to the object of its base. Of two plain numbers, either may be the address.
        if !matches!(self.value(base), Value::Bytes(_)) && self.func.word_of(index).is_none() {
            let (base, index) = (self.number(base), self.number(index));
            let sum = self.convert(Operation::Binary("add", base.typed("i64"), index));
            return self.pointer_to(sum);
        }
        let start = self.pointer(base);
        self.element("i8", start, index)
    }

    fn cell_at(&mut self, base: Operand, index: Operand) -> Term<'a> {
        let start = match self.value(base) {
            Value::Cell(pointer) => pointer,
            _ => {
                let cells = self.number(base).typed("i64");
                let bytes = self.convert(Operation::Binary("shl", cells, Term::Integer(CELL_SHIFT)));
                self.pointer_to(bytes)
            }
        };
        self.element("i64", start, index)
    }

    pub(super) fn element(&mut self, ty: &'static str, start: Term<'a>, index: Operand) -> Term<'a> {
        let index = self.number(index);
        self.element_at(ty, start, index)
    }

    pub(super) fn element_at(&mut self, ty: &'static str, start: Term<'a>, index: Term<'a>) -> Term<'a> {
        if index == Term::Integer(0) { start } else { self.convert(Operation::Element { ty, start, index }) }
    }

    pub(super) fn memory_builtin(&mut self, op: Builtin, args: &[Operand]) -> Option<Value<'a>> {
        let is_volatile = Typed::flag(self.func.returns_twice);
        let pointer = |body: &mut Self, address| body.pointer(address).typed(POINTER);
        let text = match (op, args) {
            (Builtin::Slot, &[size, align]) => {
                let (size, align) = (self.func.word_of(size).unwrap_or(0).max(1), self.number(align));
                let name = self.new_name();
                ("  ", name, " = alloca [", Number(size), " x i8], align ", align, "\n")
                    .spell(&mut self.frame);
                return Some(Value::Bytes(name));
            }
            (Builtin::Cas, &[address, expected, new]) => {
                let (address, expected, new) =
                    (pointer(self, address), self.typed(expected), self.typed(new));
                let pair = self.define(("cmpxchg ", address, ", ", expected, ", ", new, " seq_cst seq_cst"));
                let old = self.define(("extractvalue { ", new.ty, ", i1 } ", pair, ", 0"));
                return Some(Value::Number(old));
            }
            (Builtin::MemCopy, &[to, from, size]) => {
                let args = [pointer(self, to), pointer(self, from), self.typed(size), is_volatile];
                self.intrinsic("void", "memmove.p0.p0.i64", &args)
            }
            (Builtin::MemFill, &[to, byte, size]) => {
                let byte = self.resize(byte, Type::I8).typed("i8");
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
