//! The text of single operands and statements.

use std::borrow::Cow;
use std::io::Write as _;

use cfgopt_ir::{
    Address, Addressing, Block, Call, Condition, Const, Format, Function, Inst, Literal, Operand, Operands,
    Text, Type, UnaryOp, Var,
};

use crate::Names;
use crate::tac::common::literal;
use crate::tac::common::typing::{Typing, as_written, gives_c_float, named_type};

/// Appends TAC to a string, with the names of one function.
pub(super) struct Printer<'a> {
    pub(super) func: &'a Function,
    pub(super) names: &'a Names<'a>,
    /// Without it no type is stated, which suits a piece of a statement in a view.
    typing: Option<Typing<'a>>,
    /// Whether even an indirect call that has only `int`s states its types.
    pub(super) states_all_calls: bool,
    /// The label of the end of the function, if the text needs one.
    pub(super) end_label: Option<Cow<'a, str>>,
    pub(super) out: Vec<u8>,
}

impl<'a> Printer<'a> {
    pub(super) fn new(func: &'a Function, names: &'a Names<'a>, typing: Option<Typing<'a>>) -> Self {
        Self { func, names, typing, states_all_calls: false, end_label: None, out: Vec::new() }
    }

    /// The text so far. The printer starts afresh.
    pub(super) fn take(&mut self) -> String {
        String::from_utf8(std::mem::take(&mut self.out)).expect("only strings were written")
    }

    pub(super) fn has_only_ints(&self) -> bool {
        self.typing.as_ref().is_some_and(|typing| typing.has_only_ints)
    }

    /// The type that an undeclared array's cells are declared with.
    pub(super) fn element(&self, array: Text) -> Type {
        self.typing.as_ref().and_then(|typing| typing.element(Const::Array(array))).unwrap_or_default()
    }

    /// The type that the text of `operand` has.
    #[inline]
    pub(super) fn type_of(&self, operand: Operand) -> Type {
        self.typing.as_ref().map_or(Type::INT, |typing| typing.value(self.func, operand))
    }

    #[inline(always)]
    pub(super) fn text(&mut self, text: &str) -> &mut Self {
        self.out.extend_from_slice(text.as_bytes());
        self
    }

    /// What comes before this item of a list.
    #[inline]
    pub(super) fn separator(&mut self, index: usize) -> &mut Self {
        if index == 0 { self } else { self.text(", ") }
    }

    #[inline(always)]
    pub(super) fn var(&mut self, var: Var) -> &mut Self {
        self.names.push_var(var, &mut self.out);
        self
    }

    #[inline]
    pub(super) fn label(&mut self, block: Block) -> &mut Self {
        let label = self
            .end_label
            .as_deref()
            .filter(|_| block == Block::EXIT)
            .unwrap_or_else(|| self.names.block(block));
        self.out.extend_from_slice(label.as_bytes());
        self
    }

    #[cold]
    pub(super) fn stated(&mut self, ty: Type) -> &mut Self {
        if self.typing.is_some() {
            write!(self.out, ": {ty}").expect("a vector takes any text");
        }
        self
    }

    #[inline(always)]
    pub(super) fn stated_unless(&mut self, ty: Type, implied: Type) -> &mut Self {
        if ty == implied { self } else { self.stated(ty) }
    }

    /// An operand that goes to a parameter or result of type `place`.
    #[inline]
    pub(super) fn argument(&mut self, operand: Operand, place: Type) -> &mut Self {
        let own = self.type_of(operand);
        self.operand_as(operand, place).stated_unless(place, own)
    }

    /// An operand that keeps its type where one of type `place` is expected.
    #[inline]
    pub(super) fn sent(&mut self, operand: Operand, place: Type) -> &mut Self {
        let own = self.type_of(operand);
        self.operand(operand).stated_unless(own, place)
    }

    #[inline(always)]
    pub(super) fn operand(&mut self, operand: Operand) -> &mut Self {
        match operand.var() {
            Some(var) => self.var(var),
            None => self.constant(self.func.const_of(operand).expect("it is no variable")),
        }
    }

    /// An address or a case, where a truth value or character counts as its number.
    pub(super) fn word(&mut self, operand: Operand) -> &mut Self {
        match self.func.const_of(operand) {
            Some(Const::Undefined(_)) => self.text("0"),
            Some(constant) => self.constant(constant.word().map_or(constant, Const::Int)),
            None => self.operand(operand),
        }
    }

    pub(super) fn constant(&mut self, constant: Const) -> &mut Self {
        let value = match constant {
            Const::Int(value) => return self.text(itoa::Buffer::new().format(value)),
            Const::Symbol(symbol) | Const::Function(symbol) => {
                return self.text(self.names.symbols.of(symbol));
            }
            Const::External(name) => return self.text(&self.names.external(name)),
            Const::Array(name) => return self.text(&self.names.array(name)),
            Const::Str(text) => Some(Literal::Str(self.func.text(text).into())),
            Const::Undefined(Type::STR) => Some(Literal::Str("".into())),
            Const::Undefined(ty) => Const::from_word(0, ty).and_then(Literal::of),
            Const::Float(_) | Const::Bool(_) | Const::Char(_) | Const::Narrow(..) => Literal::of(constant),
        };
        self.text(&literal::text(&value.unwrap_or(Literal::Int(0))))
    }

    #[inline]
    fn place(&mut self, addressing: Addressing, base: Operand, index: Operand) -> &mut Self {
        // An undeclared name is an array only where it is indexed.
        let must_index = || matches!(self.func.const_of(base), Some(Const::Array(_)));
        if addressing == Addressing::Pointer && index == Operand::ZERO && !must_index() {
            self.text("*").operand(base)
        } else {
            self.word(base).text("[").operand(index).text("]")
        }
    }

    fn is_indirect(&self, call: Call) -> bool {
        self.names.symbols.symbols.direct_callee(self.func, call).is_none()
            && !matches!(self.func.const_of(call.callee), Some(Const::External(_)))
    }

    fn call(&mut self, call: Call) -> &mut Self {
        let func = self.func;
        let signature = self.names.symbols.symbols.direct_callee(func, call).map(|(_, signature)| signature);
        let is_indirect = signature.is_none() && self.is_indirect(call);
        let result = call.dest.expand().map(|dest| func[dest].ty);
        let states_all = is_indirect
            && self.typing.as_ref().is_some_and(|typing| {
                self.states_all_calls || typing.call_states_types(func, call, result.unwrap_or_default())
            });
        self.text(if is_indirect { "call *" } else { "call " }).operand(call.callee).text("(");
        let args = func.operands(call.args);
        let fixed = func.fixed_arguments(call.args).filter(|_| signature.is_none());
        for (index, &arg) in args.iter().enumerate() {
            let own = self.type_of(arg);
            self.separator(index).text(if fixed == Some(index) { "..., " } else { "" });
            match signature.and_then(|signature| signature.params.get(index)) {
                Some(&param) => self.argument(arg, param),
                None if states_all => self.operand(arg).stated(own),
                None => self.operand(arg),
            };
        }
        if fixed == Some(args.len()) {
            self.separator(args.len()).text("...");
        }
        match result.filter(|_| states_all) {
            Some(result) => self.text(")").stated(result),
            None => self.text(")"),
        }
    }

    /// `+` joins only from where it meets a string, so an empty one is added where the first two are none.
    fn print(&mut self, format: Format, args: Operands) -> &mut Self {
        let func = self.func;
        let is_text =
            |operand| matches!(func.const_of(operand), Some(Const::Str(_) | Const::Undefined(Type::STR)));
        let mut is_joining = false;
        self.text("print");
        for (index, (is_joined, operand)) in func.printed(format, args).enumerate() {
            let gap = match is_joined {
                _ if index == 0 => " ",
                false => ", ",
                true if is_joining || is_text(operand) => " + ",
                true => " + \"\" + ",
            };
            is_joining = is_joined && index > 0 || is_text(operand);
            self.text(gap).operand(operand);
        }
        self
    }

    #[inline(always)]
    pub(super) fn condition(&mut self, condition: Condition) -> &mut Self {
        match condition {
            Condition::NonZero(value) => self.operand(value),
            Condition::Compare(op, lhs, rhs)
                if op.is_machine()
                    || !self.has_only_ints()
                        && [lhs, rhs].iter().any(|&side| self.func.type_of(side).is_machine()) =>
            {
                self.machine_binary(op, lhs, rhs)
            }
            Condition::Compare(op, lhs, rhs) => {
                self.operand(lhs).text(" ").text(op.symbol()).text(" ").operand(rhs)
            }
        }
    }

    /// A whole statement, without a line end.
    #[inline(always)]
    pub(super) fn inst(&mut self, inst: Inst) -> &mut Self {
        let (func, inst) = (self.func, as_written(self.func, inst));
        let Some(dest) = inst.dest() else { return self.computation(inst) };
        let ty = func[dest].ty;
        let Some(typing) = &self.typing else { return self.var(dest).text(" = ").computation(inst) };
        let is_implied = match inst {
            _ if inst.states_type() => named_type(inst, ty) == ty,
            Inst::Call(call) if gives_c_float(func, call, |arg| func.type_of(arg)) => false,
            _ => typing.natural(func, inst) == ty,
        };
        match inst {
            Inst::Copy { src, .. } if is_implied => self.var(dest).text(" = ").operand(src),
            Inst::Binary { op, lhs, rhs, .. } if is_implied => {
                self.var(dest).text(" = ").condition(Condition::Compare(op, lhs, rhs))
            }
            _ if is_implied => self.var(dest).text(" = ").computation(inst),
            Inst::Call(call) if self.is_indirect(call) => self.var(dest).text(" = ").computation(inst),
            // `x: i32 = 1` could also be a label, and a variable named `i32`.
            _ if typing.receives(func, inst) || ty.representation().is_machine() => {
                self.var(dest).text(" = ").computation(inst).stated(ty)
            }
            _ => self.var(dest).stated(ty).text(" = ").computation(inst),
        }
    }

    /// A statement without its destination.
    #[inline]
    pub(super) fn computation(&mut self, inst: Inst) -> &mut Self {
        match inst {
            Inst::Nop => self.text("nop"),
            Inst::Copy { src, .. } => self.operand(src),
            Inst::Unary { op, dest, arg } => {
                let prefix = match op {
                    // A minus that touched the digits would become part of the literal.
                    UnaryOp::Neg | UnaryOp::FNeg if arg.is_const() => "- ",
                    UnaryOp::Neg | UnaryOp::FNeg => "-",
                    UnaryOp::Not => "!",
                    UnaryOp::BitNot => "~",
                    _ if op.converts() && self.func.scalar_of(dest).is_machine() => {
                        return self.machine_unary(op, dest, arg);
                    }
                    UnaryOp::IntToFloat | UnaryOp::ResizeFloat => "(float) ",
                    UnaryOp::AsInt if self.func.type_of(arg) == Type::STR => "bitcast ",
                    UnaryOp::FloatToInt | UnaryOp::AsInt => "(int) ",
                    UnaryOp::AsChar => "(char) ",
                    UnaryOp::Bitcast => "bitcast ",
                    _ => return self.machine_unary(op, dest, arg),
                };
                self.text(prefix).operand(arg)
            }
            Inst::Binary { op, lhs, rhs, .. } => self.condition(Condition::Compare(op, lhs, rhs)),
            Inst::AddressOf { target: Address::Var(var), .. } => self.text("&").var(var),
            Inst::AddressOf { target: Address::Label(block), .. } => self.text("&&").label(block),
            Inst::AddressOf { target: Address::Symbol(symbol), .. } => {
                self.text("&").constant(Const::Symbol(symbol))
            }
            Inst::Load { addressing, dest, base, index } if addressing.counts_bytes() => {
                self.bytes_at("load", addressing, self.func.scalar_of(dest), [base, index])
            }
            Inst::Store { addressing, base, index, value } if addressing.counts_bytes() => {
                let ty = self.func.type_of(value);
                self.bytes_at("store", addressing, ty.representation(), [base, index])
                    .text(", ")
                    .operand_as(value, ty)
            }
            Inst::Load { addressing, base, index, .. } => self.place(addressing, base, index),
            Inst::Store { addressing, base, index, value } => {
                let cells = self.typing.as_ref().and_then(|typing| typing.cells(self.func, base));
                self.place(addressing, base, index).text(" = ").sent(value, cells.unwrap_or_default())
            }
            Inst::LoadVar { cell, .. } => self.var(cell),
            Inst::StoreVar { cell, value } => self.var(cell).text(" = ").operand(value),
            Inst::Alloc { cells, .. } => self.text("alloc ").operand(cells),
            Inst::Free { pointer } => self.text("free ").operand(pointer),
            Inst::Call(call) => self.call(call),
            Inst::Catch { .. } => self.text("catch"),
            Inst::Read { .. } => self.text("read"),
            Inst::Print { format, args } => self.print(format, args),
            Inst::Builtin { op, dest, args } => self.builtin(op, dest.expand(), self.func.operands(args)),
        }
    }
}
